"""Scorecards: how they are learnt, and that every way of adding one up gives `predict`'s answer."""

import json
import re
from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn.isotonic import isotonic_regression
from sklearn.linear_model import LogisticRegression
from tables import AWKWARD, DATASETS, hard_rows, holds, mixed_frame

import auc45cli
from auc45cli.learn.calibrate import shrink_to_observed_rates
from auc45cli.learn.scorecards import choose, logistic
from auc45cli.sklearn import AUC45Classifier

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def card(data, **options):
    return auc45cli.train(data, algorithm="scorecard", **{"estimate": False} | options)


@cache
def mixed_card(gaps=0.1):
    return card(mixed_frame(gaps=gaps))


def drawn(chance_of, rows=3000, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 5)).round(3), columns=list("abcde"))
    return frame.assign(y=np.where(rng.random(rows) < chance_of(frame), "yes", "no"))


def additive(frame):
    return 1 / (1 + np.exp(5 - 3 * (frame.a > 0.5) - 1.5 * (frame.b < 0) - 3 * (frame.c > 1)))


@pytest.mark.parametrize("gaps", [0, 0.1])
def test_the_json_adds_up_to_predicts_answer(cli, gaps):
    model = mixed_card(gaps)
    model.save("model.json")
    printed = json.loads(cli("rules", "-m", "model.json", "-f", "json").out)
    rows = hard_rows(model, mixed_frame(1, rows=150))
    for row, answer in zip(rows.to_dict("records"), model.predict(rows, explain=True).itertuples(), strict=True):
        applied = [line for line in printed["rules"] if holds(one := line["conditions"][0], row[one["column"]])]
        total = sum(line["points"] for line in applied)
        assert (answer.points, answer.prediction) == (total, "yes" if total >= printed["threshold"] else "no")
        assert answer.score == printed["totals"][total]["score"]
        assert pd.isna(answer.rule)
        expected = "; ".join(f"{line['conditions'][0]['text']} (+{line['points']})" for line in applied)
        assert answer.reason == (expected or "no line holds")


def by_eye(text, row):
    """A printed line, read as a person would: a gap passes only if the line says so."""
    name, sign, rest = re.fullmatch(r"(\w+) (<=|>|=|!=|in|not in|is) (.*?)(?: or missing)?", text).groups()
    if pd.isna(row[name]) or sign == "is":
        return pd.isna(row[name]) == (text.endswith("missing") and not text.endswith("not missing"))
    if sign in ("<=", ">"):
        return (row[name] <= float(rest)) == (sign == "<=")
    return (row[name] in rest.strip("{}").split(", ")) == (sign in ("=", "in"))


@pytest.mark.parametrize("gaps", [0, 0.1])
def test_the_printed_card_adds_up_too_with_gaps_and_new_categories(cli, gaps):
    model = mixed_card(gaps)
    model.save("model.json")
    out = cli("rules", "-m", "model.json").out
    lines = re.findall(r"(?m)^ *\d+  (.*?) +\+(\d) ", out)
    rows = hard_rows(model, mixed_frame(1, rows=150))
    totals = np.array([sum(int(n) * by_eye(text, row) for text, n in lines) for row in rows.to_dict("records")])
    answers = model.predict(rows)
    assert len(lines) == model.leaves > 3
    assert totals.tolist() == answers.points.tolist()
    assert np.array_equal(totals >= int(re.search(r"Flag as yes at (\d+) point", out)[1]), answers.prediction == "yes")


@pytest.mark.parametrize("fresh", [False, True])
def test_the_tables_count_real_rows(cli, write, fresh):
    model, frame = mixed_card(), mixed_frame(5 if fresh else 0)
    model.save("model.json")
    arguments = ["rules", "-m", "model.json", *([write(frame.to_csv(index=False))] if fresh else [])]
    printed, answers = json.loads(cli(*arguments, "-f", "json").out), model.predict(frame).assign(yes=frame.y == "yes")
    for line in printed["rules"]:
        passes = frame[line["conditions"][0]["column"]].map(
            lambda value, line=line: holds(line["conditions"][0], value)
        )
        assert (line["rows"], line["correct"]) == (passes.sum(), answers.yes[passes].sum())
        assert line["lift"] == pytest.approx(answers.yes[passes].mean() / answers.yes.mean())
    shown = re.findall(r"(?m) \+(\d) +(\d+) +([\d.]+) +([\d.]+)$", cli(*arguments).out)
    for line, figures in zip(printed["rules"], shown, strict=True):
        expected = [line["points"], line["rows"], line["correct"] / line["rows"], line["lift"]]
        assert list(map(float, figures)) == pytest.approx(expected, rel=0.05)
    for total in printed["totals"]:
        own = answers.yes[answers.points == total["points"]]
        assert (total["rows"], total["positives"]) == (len(own), own.sum())
        assert total["rate"] == (pytest.approx(own.mean()) if len(own) else None)
    bands = re.findall(r"(?m)^(\d+)(?:-(\d+))? +(yes|no) +(\d+) +(\d+) +([\d.]+) +([\d.-]+)", cli(*arguments).out)
    assert 4 <= len(bands) <= 10 and sum(int(band[3]) for band in bands) == len(frame)
    for low, high, label, rows, positives, rate, score in bands:
        own = answers[answers.points.between(int(low), int(high or low))]
        assert (set(own.prediction), len(own), own.yes.sum()) == ({label}, int(rows), int(positives))
        assert float(rate) == pytest.approx(own.yes.mean(), abs=0.005)
        for shown, total in zip((score.split("-")[0], score.split("-")[-1]), (low, high or low), strict=True):
            assert float(shown) == pytest.approx(printed["totals"][int(total)]["score"], rel=0.05)


def test_its_form():
    model = card(DATASETS / "pima.csv")
    columns = [rule.conditions[0].column for rule in model.rules]
    assert 6 <= len(model.rules) <= 12
    assert all(1 <= rule.points <= 9 and len(rule.conditions) == 1 for rule in model.rules)
    assert columns == sorted(columns, key=columns.index)
    assert np.all(np.diff([total["score"] for total in model.totals]) > 0)
    assert model.predict(DATASETS / "pima.csv").score.mean() == pytest.approx(268 / 768, abs=0.002)
    assert next(iter(model.importance())) == "Plas" and sum(model.importance().values()) == pytest.approx(1)


@pytest.mark.parametrize("most", [1, 3, 15])
def test_max_rules_sets_the_lines(most):
    assert len(card(DATASETS / "german.arff", max_rules=most, no_prune=True).rules) == most


def test_it_finds_the_lines_that_made_the_rows_and_no_more():
    lines = {rule.text.split()[1]: rule for rule in card(drawn(additive, rows=6000)).rules}
    bounds = {name: rule.to_dict()["conditions"][0] for name, rule in lines.items()}
    assert {name: one["operator"] for name, one in bounds.items()} == {"a": ">", "b": "<=", "c": ">"}
    assert [bounds[name]["value"] for name in "abc"] == pytest.approx([0.5, 0, 1], abs=0.06)
    assert [lines[name].points / lines["b"].points for name in "ac"] == pytest.approx([2, 2], abs=0.4)


def test_one_perfect_line_is_one_line():
    (line,) = card(drawn(lambda frame: frame.a > 1.234)).rules
    assert (line.points, line.precision) == (1, 1)


def test_noise_gets_no_lines_and_says_so(cli, write):
    assert np.median([card(drawn(lambda frame: 0.1, seed=seed)).leaves for seed in range(3)]) == 0
    path = write(drawn(lambda frame: 0.1, seed=1).to_csv(index=False))
    found = cli("train", path, "-a", "scorecard", "-m", "model.json", "--report", "report.html")
    assert "has no lines" in found.err and "no better than chance" in found.err
    assert set(auc45cli.load("model.json").predict(path, explain=True).reason) == {"no line holds"}
    assert cli("drift", path, "-m", "model.json").out and cli("export", "-m", "model.json").out


@pytest.mark.parametrize("is_telling", [False, True])
def test_many_categories_count_only_if_they_tell_something(is_telling):
    def rows(seed):
        zips = np.random.default_rng(seed + 9).integers(0, 100, 3000)
        frame = drawn(lambda frame: 0.04 + 0.4 * (frame.a > 1) + 0.4 * is_telling * (zips < 10), seed=seed)
        return frame.assign(zip=[f"z{one}" for one in zips])

    model = card(rows(0), target="y", estimate=True)
    assert ("zip" in model.importance()) == is_telling
    assert model.estimate.auc == pytest.approx(model.evaluate(rows(1)).auc, abs=0.04)
    assert "..." not in "".join(rule.premise(plain=True) for rule in model.rules)


def test_plenty_of_rare_rows_need_no_teacher(monkeypatch):
    monkeypatch.setattr("auc45cli.learn.learners.scorecard.RARE_ROWS_TO_SKIP_DISTILLATION", 100)
    monkeypatch.delattr(choose, "with_teacher")
    assert card(drawn(additive), estimate=True).estimate.auc > 0.78


@pytest.mark.parametrize("flag", ["increasing", "decreasing"])
@pytest.mark.parametrize("gaps", [0, 0.2])
def test_a_direction_holds_and_keeps_the_lines_that_follow_it(flag, gaps):
    frame = drawn(lambda frame: 0.03 + 0.5 * (frame.a < -1) + 0.3 * (frame.a > 1) + 0.1 * (frame.b > 0))
    frame["a"] = frame.a.mask(np.random.default_rng(0).random(len(frame)) < gaps)
    sweep = frame.head(1).loc[[0] * 200].assign(a=np.linspace(-4, 4, 200))
    free, held = (np.diff(card(frame, **one).predict(sweep).score) for one in ({}, {flag: "a"}))
    assert free.min() < 0 < free.max()
    assert set(np.sign(held)) == {0, 1 if flag == "increasing" else -1}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--increasing x", "Try -a scorecard"),
        ("-a c45 --decreasing x", "setting of scorecard"),
        ("-a scorecard --increasing colour", "--ordinal"),
        ("-a scorecard --increasing x --decreasing 1", "both"),
        ("-a scorecard --increasing y", "target"),
        ("-a scorecard --rule-list", "the trees"),
        ("-a scorecard --show-splits", "no splits"),
    ],
)
def test_refusals(cli, write, flags, message):
    assert message in cli("train", write(mixed_frame().to_csv(index=False)), *flags.split(), status=2).err


def test_an_ordered_column_takes_a_direction(tmp_path):
    model = card(DATASETS / "car.csv", positive="vgood", ordinal="Safety=low,med,high", increasing=["Safety"])
    model.save(tmp_path / "model.json")
    assert "IF Safety >= high THEN" in " ".join(rule.text for rule in auc45cli.load(tmp_path / "model.json").rules)


@pytest.mark.parametrize("limit", [{"max_fpr": 0.03}, {"max_flagged": 0.08}, {"min_precision": 0.7}], ids=str)
def test_budgets_set_the_threshold(limit):
    def smooth(frame):
        return 1 / (1 + np.exp(3.5 - 1.5 * frame.a - frame.b + frame.c))

    fresh = card(drawn(smooth), **limit).evaluate(drawn(smooth, rows=20_000, seed=1))
    assert fresh.fpr <= 1.2 * limit.get("max_fpr", 1) and fresh.flagged <= 1.15 * limit.get("max_flagged", 1)
    assert fresh.precision >= limit.get("min_precision", 0) - 0.05
    assert fresh.tpr > (0.12 if "min_precision" in limit else 0.25)


def test_dearer_misses_lower_the_threshold():
    frame = pd.read_csv(DATASETS / "pima.csv")
    flagged = [card(frame, cost_miss=cost).evaluate(frame).flagged for cost in (0.5, 2, 8)]
    assert flagged[0] < 0.25 < flagged[1] < 0.6 < flagged[2]


def test_weights_decide_which_rows_matter():
    frame = pd.concat(
        [drawn(lambda rows: rows.a > 1, seed=0).assign(w=1), drawn(lambda rows: rows.b > 1).assign(w=1e-4)]
    )
    assert list(card(frame, target="y", weight="w", max_rules=1).importance()) == ["a"]


def test_the_logistic_fit_is_scikit_learns_and_foresees_its_gains():
    rng = np.random.default_rng(0)
    terms = (rng.random((4, 2000)) < 0.4).astype(float)
    terms[3] = np.where(rng.random(2000) < 0.7, terms[0], terms[3])
    is_positive = rng.random(2000) < logistic.sigmoid(np.array([1, -1, 0.5, 0.5]) @ terms - 1)
    weights = np.array([~is_positive, is_positive]) / 2000
    fit, oracle = logistic.fit_logistic(terms, weights), LogisticRegression(C=1e6).fit(terms.T, is_positive)
    assert fit.coefficients == pytest.approx([*oracle.intercept_, *oracle.coef_[0]], abs=0.01)
    shorter = logistic.fit_logistic(terms[:3], weights)
    assert shorter.gains(terms[3:])[0] == pytest.approx(shorter.loss - fit.loss, rel=0.05)


def test_drift_compares_the_totals(cli, write):
    model, frame = mixed_card(), mixed_frame()
    moved = frame.assign(x=frame.x + 2)
    same, found, totals = model.drift(frame), model.drift(moved), model.predict(moved).points
    assert same["psi"] == pytest.approx(0) and not same["moved"]
    assert found["psi"] > 0.25 and any(one.startswith("the total is") for one in found["moved"])
    for band, before in zip(found["totals"], same["totals"], strict=True):
        assert band["share"] == pytest.approx(totals.between(band["from"], band["to"]).mean())
        assert band["share_in_training"] == pytest.approx(before["share"])
    assert [line["share"] * 600 for line in found["rules"]] == pytest.approx(
        [one.rows for one in model.rules_on(moved)]
    )
    assert [line["share_in_training"] * 600 for line in found["rules"]] == pytest.approx([r.rows for r in model.rules])
    model.save("model.json")
    out = cli("drift", write(moved.to_csv(index=False)), "-m", "model.json").out
    shown = np.array(re.findall(r"(?m)^[\d-]+ +([\d.]+) +([\d.]+)$", out), float)
    expected = np.array([[band["share_in_training"], band["share"]] for band in found["totals"]])
    assert "over the totals" in out and shown == pytest.approx(expected, abs=5e-4)


@pytest.mark.parametrize("seed", range(4))
def test_an_unedited_card_reads_back(cli, write, seed):
    words = np.random.default_rng(seed).permutation([*AWKWARD, "a = b", "at 3 points"]).tolist()
    frame = mixed_frame(seed, colours=words[:4]).replace({"yes": words[9]}).set_axis(words[4:9], axis=1)
    model = card(frame)
    model.save("model.json")
    again = auc45cli.train(frame.iloc[:, ::-1], from_rules=write(cli("rules", "-m", "model.json", "-f", "text").out))
    rows, columns = hard_rows(model, frame), ["prediction", "points"]
    assert again.predict(rows)[columns].equals(model.predict(rows)[columns])


def test_an_edited_card(write):
    frame = mixed_frame(classes=3)
    text = (
        "if x >= 1 then 20 points\nIF colour in {red, green} THEN +3\n2. if 3 <= n <= 5 then 1 point\nflag y = c at 4"
    )
    model = auc45cli.train(frame, from_rules=write(text))
    totals = 20 * (frame.x >= 1) + 3 * frame.colour.isin(["red", "green"]) + frame.n.between(3, 5)
    answers = model.predict(frame)
    assert answers.points.tolist() == totals.tolist()
    assert answers.prediction.tolist() == np.where(totals >= 4, "c", "not c").tolist()
    assert answers.score.mean() == pytest.approx((frame.y == "c").mean(), abs=0.02)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("IF x > 1 THEN 2 points", "must end with a line like: FLAG y = yes AT"),
        ("IF x > 1 THEN -2 points\nFLAG y = yes AT 1", "line 1: points must be whole.*opposite"),
        ("IF x > 1 THEN 1.5 points\nFLAG y = yes AT 1", "line 1: points must be whole"),
        ("IF x > 1 and n > 2 THEN 2 points\nFLAG y = yes AT 1", "line 1: .*one column"),
        ("IF x > 1 THEN y = yes\nFLAG y = yes AT 1", "line 1: expected points"),
        ("FLAG y = yes AT 1\nIF x > 1 THEN 2 points", "line 2: this comes after the FLAG"),
    ],
)
def test_faults_in_a_written_card(write, text, message):
    with pytest.raises(auc45cli.DataError, match=message):
        auc45cli.train(mixed_frame(), from_rules=write(text))


def test_the_other_ways_in_and_out(cli, write, tmp_path):
    frame = mixed_frame().assign(day=lambda rows: rows.index // 10, shop=lambda rows: rows.index % 40)
    data = write(frame.to_csv(index=False))
    cli("train", data, "-t", "y", "-a", "scorecard", "--time", "day", "-m", "model.json", "--report", "page.html")
    model, page = auc45cli.load("model.json"), (tmp_path / "page.html").read_text()
    assert page.partition('class="form"')[2].partition("</table>")[0].count("<tr>") == model.leaves + 2
    assert f"at {model.threshold} points or more" in page
    assert (
        f"{model.threshold} points or more" in model.export("svg") and model.export("dot").count("\\l+") == model.leaves
    )
    cli("predict", data, "-m", "model.json", "--explain", "-o", "out.arff")
    assert "@attribute points numeric" in (tmp_path / "out.arff").read_text()
    assert cli("rules", "-m", "model.json", "-f", "csv").out.startswith("id,conditions,class,points,rows")
    assert "Flag as yes" in cli("rules", "-m", "model.json", "-f", "markdown").out
    flags = ["-t", "y", "--group", "shop", "--cv", "2", "--increasing", "x"]
    assert float(cli("evaluate", data, "-a", "scorecard", *flags, "--metric", "auc").out) > 0.75
    assert "scorecard" in cli("compare", data, "-a", "auc45,scorecard", *flags).out
    fitted = AUC45Classifier("scorecard", max_rules=4, increasing="x").fit(frame[["x", "n", "colour"]], frame.y)
    assert fitted.model_.leaves == 4 and fitted.score(frame[["x", "n", "colour"]], frame.y) > 0.7


def test_weights_of_1_change_nothing():
    assert card(mixed_frame().assign(w=1.0), target="y", weight="w").totals == mixed_card().totals


def test_scores_follow_the_observed_rates_where_one_factor_a_point_cannot():
    frame = drawn(
        lambda rows: np.where(rows.a > 0, 0.2 + 0.02 * (rows.b > 0), 0.002 + 0.05 * (rows.b > 0)), rows=20_000
    )
    seen = [total for total in card(frame).totals if total["rows"] > 1000]
    assert [total["score"] for total in seen] == pytest.approx([total["rate"] for total in seen], abs=0.008)


def test_isotonic_risks_are_scikit_learns():
    rng, risk = np.random.default_rng(0), np.linspace(0.3, 0.7, 30)
    sizes = rng.integers(0, 200, 30)
    found = rng.binomial(sizes, rng.random(30)).astype(float)
    expected = isotonic_regression((found + 20 * risk) / (sizes + 20), sample_weight=sizes + 20)
    assert shrink_to_observed_rates(risk, found, sizes) == pytest.approx(0.95 * expected + 0.05 * risk)


def test_the_table_has_only_totals_that_can_occur(cli, write):
    rules = write("IF x > 0 THEN +4 points\nFLAG y = yes AT 3 POINTS OR MORE", "card.txt")
    out = cli("rules", write(mixed_frame().to_csv(index=False)), "--from-rules", rules).out
    assert re.findall(r"(?m)^([\d-]+) +(yes|no) ", out) == [("0", "no"), ("4", "yes")]


def test_a_columns_importance_is_the_points_by_which_it_puts_positives_ahead(write):
    frame = mixed_frame(gaps=0)
    text = "IF x > 0 THEN +5 points\nIF x > 1 THEN +1 point\nIF n <= 5 THEN +2 points\nFLAG y = yes AT 6"
    points = pd.DataFrame({"x": 5 * (frame.x > 0) + (frame.x > 1), "n": 2 * (frame.n <= 5)})
    lead = points[frame.y == "yes"].mean() - points[frame.y == "no"].mean()
    assert auc45cli.train(frame, from_rules=write(text)).importance() == pytest.approx(dict(lead / lead.sum()))
