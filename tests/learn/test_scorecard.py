"""These tests check how scorecards are learnt, and that every way of adding one up agrees with `predict`."""

import json
import re
from functools import cache, partial
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from sklearn.isotonic import isotonic_regression
from sklearn.linear_model import LogisticRegression
from tables import AWKWARD_TEXTS, DATASETS, edge_case_rows, holds, mixed_frame

import auc45cli
from auc45cli.learn.calibrate import shrink_to_observed_rates
from auc45cli.learn.scorecards import choose, logistic
from auc45cli.sklearn import AUC45Classifier

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def train_scorecard(data, **options):
    """Train a scorecard, by default without the cross-validated estimate."""
    return auc45cli.train(data, algorithm="scorecard", **{"estimate": False} | options)


@cache
def mixed_scorecard(missing_share=0.1):
    """Return a scorecard for a table of numeric and nominal columns."""
    return train_scorecard(mixed_frame(missing_share=missing_share))


def random_frame(risk_of, rows=3000, seed=0):
    """Return five normal columns, and a target that is "yes" with the probability that `risk_of(frame)` gives."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 5)).round(3), columns=list("abcde"))
    return frame.assign(y=np.where(rng.random(rows) < risk_of(frame), "yes", "no"))


def additive_risk(frame):
    """Return the risk under a true scorecard, whose lines on a, b and c have points in the ratio 2:1:2."""
    return 1 / (1 + np.exp(5 - 3 * (frame.a > 0.5) - 1.5 * (frame.b < 0) - 3 * (frame.c > 1)))


@pytest.mark.parametrize("missing_share", [0, 0.1])
def test_the_json_lines_add_up_to_the_predictions(cli, missing_share):
    model = mixed_scorecard(missing_share)
    model.save("model.json")
    printed = json.loads(cli("rules", "-m", "model.json", "-f", "json").out)
    rows = edge_case_rows(model, mixed_frame(1, rows=150))
    columns = [line["conditions"][0]["column"] for line in printed["rules"]]
    for row, predicted in zip(rows.to_dict("records"), model.predict(rows, explain=True).itertuples(), strict=True):
        applied = []
        for line in printed["rules"]:
            (condition,) = line["conditions"]
            if holds(condition, row[condition["column"]]):
                applied.append(line)
        total = sum(line["points"] for line in applied)
        assert (predicted.points, predicted.prediction) == (total, "yes" if total >= printed["threshold"] else "no")
        assert predicted.score == printed["totals"][total]["score"]
        assert pd.isna(predicted.rule)
        assert [line["conditions"][0]["column"] for line in applied] == list(dict.fromkeys(columns))
        riskiest = sorted((line for line in applied if line["points"]), key=lambda line: -line["points"])[:4]
        expected = [(line["conditions"][0]["column"], str(line["points"])) for line in riskiest]
        assert re.findall(r"\b([a-z]+) [^;]*\(\+(\d+)\)", predicted.reason) == expected


def printed_bin_holds(text, row):
    """Apply a printed bin as a person would, who has found that no earlier bin of its column holds."""
    text = text.removesuffix(" (average)").strip("()")
    name = re.search(r"[a-z]+", text)[0]
    if pd.isna(row[name]) or text.endswith("is missing"):
        return pd.isna(row[name]) and text.endswith("missing")
    text = text.removesuffix(" or missing")
    if isinstance(row[name], str):
        return text.endswith("any other value") or row[name] in re.split(r"[{}, ]+", text)[2:]
    return eval(text.replace(" = ", " == "), {name: row[name]})


@pytest.mark.parametrize("missing_share", [0, 0.1])
def test_the_printed_bins_add_up_with_missing_values_and_unseen_categories(cli, missing_share):
    model = mixed_scorecard(missing_share)
    model.save("model.json")
    out = cli("rules", "-m", "model.json").out
    bins = re.findall(r"(?m)^ *\d+  (.*?)  +\+?(\d+) ", out.partition("Flag")[0])
    rows = edge_case_rows(model, mixed_frame(1, rows=150)).query("n % 1 == 0 or n != n")
    totals = []
    for row in rows.to_dict("records"):
        points = {}
        for text, bin_points in bins:
            if printed_bin_holds(text, row):
                points.setdefault(re.search(r"[a-z]+", text)[0], int(bin_points))
        totals.append(sum(points.values()))
    predictions = model.predict(rows)
    assert len(bins) == len(model.rules) > 3
    assert totals == predictions.points.tolist()
    threshold = int(re.search(r"Flag as yes at (\d+) point", out)[1])
    assert np.array_equal(np.array(totals) >= threshold, predictions.prediction == "yes")


@pytest.mark.parametrize("on_new_rows", [False, True])
def test_the_tables_count_real_rows(cli, write, on_new_rows):
    model = mixed_scorecard()
    frame = mixed_frame(5 if on_new_rows else 0)
    model.save("model.json")
    arguments = ["rules", "-m", "model.json"]
    if on_new_rows:
        arguments.append(write(frame.to_csv(index=False)))
    printed = json.loads(cli(*arguments, "-f", "json").out)
    predictions = model.predict(frame).assign(yes=frame.y == "yes")
    for line in printed["rules"]:
        (condition,) = line["conditions"]
        passes = frame[condition["column"]].map(partial(holds, condition))
        assert (line["rows"], line["correct"]) == (passes.sum(), predictions.yes[passes].sum())
        lift = predictions.yes[passes].mean() / predictions.yes.mean()
        assert line["lift"] == (pytest.approx(lift) if passes.any() else None)

    shown = re.findall(
        r"(?m)^ *\d+  .*[a-z].*  \+?(\d+) +(\d+) +([\d.]+) +([\d.]+)$", cli(*arguments).out.partition("Flag")[0]
    )
    for line, figures in zip([line for line in printed["rules"] if line["rows"]], shown, strict=True):
        expected = [line["points"], line["rows"], line["correct"] / line["rows"], line["lift"]]
        assert list(map(float, figures)) == pytest.approx(expected, rel=0.05)
    for total in printed["totals"]:
        is_yes = predictions.yes[predictions.points == total["points"]]
        assert (total["rows"], total["positives"]) == (len(is_yes), is_yes.sum())
        assert total["rate"] == (pytest.approx(is_yes.mean()) if len(is_yes) else None)

    bands = re.findall(r"(?m)^(\d+)(?:-(\d+))? +(yes|no) +(\d+) +(\d+) +([\d.]+) +([\d.-]+)", cli(*arguments).out)
    assert 4 <= len(bands) <= 10 and sum(int(band[3]) for band in bands) == len(frame)
    for low, high, label, rows, positives, rate, score in bands:
        in_band = predictions[predictions.points.between(int(low), int(high or low))]
        assert (set(in_band.prediction), len(in_band), in_band.yes.sum()) == ({label}, int(rows), int(positives))
        assert float(rate) == pytest.approx(in_band.yes.mean(), abs=0.0051)
        score_range = score.split("-")
        assert float(score_range[0]) == pytest.approx(printed["totals"][int(low)]["score"], rel=0.05)
        assert float(score_range[-1]) == pytest.approx(printed["totals"][int(high or low)]["score"], rel=0.05)


def test_a_scorecard_has_small_points_grouped_lines_and_calibrated_scores():
    model = train_scorecard(DATASETS / "pima.csv")
    columns = [rule.conditions[0].column for rule in model.rules]
    assert 6 <= model.leaves <= 12
    assert all(0 <= rule.points <= 25 and len(rule.conditions) == 1 for rule in model.rules)
    assert columns == sorted(columns, key=columns.index)
    assert np.all(np.diff([total["score"] for total in model.totals]) > 0)
    assert model.predict(DATASETS / "pima.csv").score.mean() == pytest.approx(268 / 768, abs=0.002)
    assert next(iter(model.importance())) == "Plas" and sum(model.importance().values()) == pytest.approx(1)


@pytest.mark.parametrize("max_rules", [1, 3, 15, 40])
def test_max_rules_sets_the_number_of_bins_less_one_for_each_column(max_rules):
    model = train_scorecard(DATASETS / "german.arff", max_rules=max_rules)
    assert sum(not rule.average for rule in model.rules) - len(model.importance()) == model.leaves
    assert 0.9 * max_rules <= model.leaves <= max_rules


def test_exactly_the_lines_that_generated_the_rows_are_found():
    model = train_scorecard(random_frame(additive_risk, rows=6000))
    lines = {rule.text.split()[1]: rule for rule in model.rules if rule.points and not rule.average}
    assert model.leaves == 3
    bounds = {name: rule.to_dict()["conditions"][0] for name, rule in lines.items()}
    assert {name: bound["operator"] for name, bound in bounds.items()} == {"a": ">", "b": "<=", "c": ">"}
    assert [bounds[name]["value"] for name in "abc"] == pytest.approx([0.5, 0, 1], abs=0.06)
    assert [lines[name].points / lines["b"].points for name in "ac"] == pytest.approx([2, 2], abs=0.4)


def test_no_lines_are_added_to_one_that_separates_the_classes():
    lines = train_scorecard(random_frame(lambda frame: frame.a > 1.234)).rules
    assert [(line.points, line.precision) for line in lines] == [(0, 0), (9, 1), (1, None)]


def test_noise_gets_no_lines_and_a_warning(cli, write):
    assert np.median([train_scorecard(random_frame(lambda frame: 0.1, seed=seed)).leaves for seed in range(3)]) == 0
    path = write(random_frame(lambda frame: 0.1, seed=1).to_csv(index=False))
    result = cli("train", path, "-a", "scorecard", "-m", "model.json", "--report", "report.html")
    assert "has no lines" in result.err and "no better than chance" in result.err
    assert set(auc45cli.load("model.json").predict(path, explain=True).reason) == {"no column adds risk"}
    assert cli("drift", path, "-m", "model.json").out and cli("export", "-m", "model.json").out


@pytest.mark.parametrize("is_informative", [False, True])
def test_a_high_cardinality_column_is_used_only_if_it_is_informative(is_informative):
    def rows(seed):
        zips = np.random.default_rng(seed + 9).integers(0, 100, 3000)
        frame = random_frame(lambda frame: 0.04 + 0.4 * (frame.a > 1) + 0.4 * is_informative * (zips < 10), seed=seed)
        return frame.assign(zip=[f"z{code}" for code in zips])

    model = train_scorecard(rows(0), target="y", estimate=True)
    assert ("zip" in model.importance()) == is_informative
    assert model.estimate.auc == pytest.approx(model.evaluate(rows(1)).auc, abs=0.04)
    assert "..." not in "".join(rule.premise(plain=True) for rule in model.rules)


def test_distillation_is_skipped_when_there_are_many_rare_rows(monkeypatch):
    monkeypatch.setattr("auc45cli.learn.learners.scorecard.RARE_ROWS_TO_SKIP_DISTILLATION", 100)
    monkeypatch.delattr(choose, "with_synthetic_rows")
    assert train_scorecard(random_frame(additive_risk), no_prune=True, estimate=True).estimate.auc > 0.78


@pytest.mark.parametrize("flag", ["increasing", "decreasing"])
@pytest.mark.parametrize("missing_share", [0, 0.2])
def test_a_monotonic_constraint_holds_and_keeps_the_lines_that_satisfy_it(flag, missing_share):
    frame = random_frame(lambda frame: 0.03 + 0.5 * (frame.a < -1) + 0.3 * (frame.a > 1) + 0.1 * (frame.b > 0))
    frame["a"] = frame.a.mask(np.random.default_rng(0).random(len(frame)) < missing_share)
    sweep = frame.head(1).loc[[0] * 200].assign(a=np.linspace(-4, 4, 200))
    unconstrained_steps = np.diff(train_scorecard(frame).predict(sweep).score)
    constrained_steps = np.diff(train_scorecard(frame, **{flag: "a"}).predict(sweep).score)
    assert unconstrained_steps.min() < 0 < unconstrained_steps.max()
    assert set(np.sign(constrained_steps)) == {0, 1 if flag == "increasing" else -1}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--increasing x --rule-list", "-a scorecard"),
        ("-a c45 --decreasing x", "and scorecard, not of c45"),
        ("-a scorecard --increasing colour", "--ordinal"),
        ("-a scorecard --increasing x --decreasing 1", "both"),
        ("-a scorecard --increasing y", "target"),
        ("-a scorecard --rule-list", "the trees"),
        ("-a scorecard --show-splits", "no splits"),
    ],
)
def test_incompatible_options_are_refused(cli, write, flags, message):
    assert message in cli("train", write(mixed_frame().to_csv(index=False)), *flags.split(), status=2).err


def test_an_ordinal_column_accepts_a_monotonic_constraint(tmp_path):
    model = train_scorecard(
        DATASETS / "car.csv", positive="vgood", ordinal="Safety=low,med,high", increasing=["Safety"]
    )
    model.save(tmp_path / "model.json")
    assert "IF Safety >= high THEN" in " ".join(rule.text for rule in auc45cli.load(tmp_path / "model.json").rules)


@pytest.mark.parametrize("limit", [{"max_fpr": 0.03}, {"max_flagged": 0.08}, {"min_precision": 0.7}], ids=str)
def test_budgets_set_the_threshold(limit):
    def smooth_risk(frame):
        return 1 / (1 + np.exp(3.5 - 1.5 * frame.a - frame.b + frame.c))

    on_new_rows = train_scorecard(random_frame(smooth_risk), **limit).evaluate(
        random_frame(smooth_risk, rows=20_000, seed=1)
    )
    assert on_new_rows.fpr <= 1.2 * limit.get("max_fpr", 1) and on_new_rows.flagged <= 1.15 * limit.get(
        "max_flagged", 1
    )
    assert on_new_rows.precision >= limit.get("min_precision", 0) - 0.05
    assert on_new_rows.tpr > (0.12 if "min_precision" in limit else 0.25)


def test_a_higher_cost_of_false_negatives_lowers_the_threshold():
    frame = pd.read_csv(DATASETS / "pima.csv")
    flagged = [train_scorecard(frame, cost_miss=cost).evaluate(frame).flagged for cost in (0.5, 2, 8)]
    assert flagged[0] < 0.25 < flagged[1] < 0.6 < flagged[2]


def test_weights_decide_which_rows_matter():
    frame = pd.concat(
        [
            random_frame(lambda rows: rows.a > 1, seed=0).assign(w=1),
            random_frame(lambda rows: rows.b > 1).assign(w=1e-4),
        ]
    )
    assert list(train_scorecard(frame, target="y", weight="w", max_rules=1).importance()) == ["a"]


def test_the_logistic_fit_matches_scikit_learn_and_estimates_the_gain_of_a_feature():
    rng = np.random.default_rng(0)
    features = (rng.random((4, 2000)) < 0.4).astype(float)
    features[3] = np.where(rng.random(2000) < 0.7, features[0], features[3])
    is_positive = rng.random(2000) < logistic.sigmoid(np.array([1, -1, 0.5, 0.5]) @ features - 1)
    weights = np.array([~is_positive, is_positive]) / 2000
    fit = logistic.fit_logistic(features, weights)
    oracle = LogisticRegression(C=1e6).fit(features.T, is_positive)
    assert fit.coefficients == pytest.approx([*oracle.intercept_, *oracle.coef_[0]], abs=0.01)
    shorter = logistic.fit_logistic(features[:3], weights)
    assert shorter.estimate_gains(features[3:])[0] == pytest.approx(shorter.loss - fit.loss, rel=0.05)


def test_drift_compares_the_totals(cli, write):
    model = mixed_scorecard()
    frame = mixed_frame()
    moved = frame.assign(x=frame.x + 2)
    same = model.drift(frame)
    drifted = model.drift(moved)
    totals = model.predict(moved).points
    assert same["psi"] == pytest.approx(0) and not same["moved"]
    assert drifted["psi"] > 0.25 and any(message.startswith("the total is") for message in drifted["moved"])
    for band, before in zip(drifted["totals"], same["totals"], strict=True):
        assert band["share"] == pytest.approx(totals.between(band["from"], band["to"]).mean())
        assert band["share_in_training"] == pytest.approx(before["share"])
    assert [line["share"] * 600 for line in drifted["rules"]] == pytest.approx(
        [rule.rows for rule in model.rules_on(moved)]
    )
    assert [line["share_in_training"] * 600 for line in drifted["rules"]] == pytest.approx(
        [rule.rows for rule in model.rules]
    )
    model.save("model.json")
    out = cli("drift", write(moved.to_csv(index=False)), "-m", "model.json").out
    shown = np.array(re.findall(r"(?m)^[\d-]+ +([\d.]+) +([\d.]+)$", out), float)
    expected = np.array([[band["share_in_training"], band["share"]] for band in drifted["totals"]])
    assert "over the totals" in out and shown == pytest.approx(expected, abs=5e-4)


@pytest.mark.parametrize("seed", range(4))
def test_an_exported_scorecard_reads_back_with_the_same_predictions(cli, write, seed):
    words = np.random.default_rng(seed).permutation([*AWKWARD_TEXTS, "a = b", "at 3 points"]).tolist()
    frame = mixed_frame(seed, colours=words[:4]).replace({"yes": words[9]}).set_axis(words[4:9], axis=1)
    model = train_scorecard(frame)
    model.save("model.json")
    reread = auc45cli.train(frame.iloc[:, ::-1], from_rules=write(cli("rules", "-m", "model.json", "-f", "text").out))
    rows = edge_case_rows(model, frame)
    columns = ["prediction", "points"]
    assert reread.predict(rows)[columns].equals(model.predict(rows)[columns])


def test_a_hand_written_scorecard_is_applied_as_written(write):
    frame = mixed_frame(classes=3)
    text = (
        "if x >= 1 then 20 points\nIF colour in {red, green} THEN +3\n2. if 3 <= n <= 5 then 1 point\nflag y = c at 4"
    )
    model = auc45cli.train(frame, from_rules=write(text))
    totals = 20 * (frame.x >= 1) + 3 * frame.colour.isin(["red", "green"]) + frame.n.between(3, 5)
    predictions = model.predict(frame)
    assert predictions.points.tolist() == totals.tolist()
    assert predictions.prediction.tolist() == np.where(totals >= 4, "c", "not c").tolist()
    assert predictions.score.mean() == pytest.approx((frame.y == "c").mean(), abs=0.02)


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
def test_errors_in_a_hand_written_scorecard_are_explained(write, text, message):
    with pytest.raises(auc45cli.DataError, match=message):
        auc45cli.train(mixed_frame(), from_rules=write(text))


def test_scorecards_work_with_reports_exports_evaluation_and_scikit_learn(cli, write, tmp_path):
    frame = mixed_frame().assign(day=lambda rows: rows.index // 10, shop=lambda rows: rows.index % 40)
    data = write(frame.to_csv(index=False))
    cli("train", data, "-t", "y", "-a", "scorecard", "--time", "day", "-m", "model.json", "--report", "page.html")
    model = auc45cli.load("model.json")
    page = (tmp_path / "page.html").read_text()
    assert page.partition('class="form"')[2].partition("</table>")[0].count("<tr>") == len(model.rules) + 2
    assert f"at {model.threshold} points or more" in page
    assert f"{model.threshold} points or more" in model.export("svg") and model.export("dot").count("\\l+") == len(
        model.rules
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
    assert train_scorecard(mixed_frame().assign(w=1.0), target="y", weight="w").totals == mixed_scorecard().totals


def test_scores_follow_the_observed_rates_when_log_odds_are_not_linear_in_the_total():
    frame = random_frame(
        lambda rows: np.where(rows.a > 0, 0.2 + 0.02 * (rows.b > 0), 0.002 + 0.05 * (rows.b > 0)), rows=20_000
    )
    common_totals = [total for total in train_scorecard(frame).totals if total["rows"] > 1000]
    assert [total["score"] for total in common_totals] == pytest.approx(
        [total["rate"] for total in common_totals], abs=0.008
    )


def test_isotonic_risks_match_scikit_learn():
    rng = np.random.default_rng(0)
    risk = np.linspace(0.3, 0.7, 30)
    sizes = rng.integers(0, 200, 30)
    positives = rng.binomial(sizes, rng.random(30)).astype(float)
    expected = isotonic_regression((positives + 20 * risk) / (sizes + 20), sample_weight=sizes + 20)
    assert shrink_to_observed_rates(risk, positives, sizes) == pytest.approx(0.95 * expected + 0.05 * risk)


def test_the_table_has_only_totals_that_can_occur(cli, write):
    rules = write("IF x > 0 THEN +4 points\nFLAG y = yes AT 3 POINTS OR MORE", "scorecard.txt")
    out = cli("rules", write(mixed_frame().to_csv(index=False)), "--from-rules", rules).out
    assert re.findall(r"(?m)^([\d-]+) +(yes|no) ", out) == [("0", "no"), ("4", "yes")]


def test_importance_is_the_difference_between_the_classes_in_mean_points(write):
    frame = mixed_frame(missing_share=0)
    text = "IF x > 0 THEN +5 points\nIF x > 1 THEN +1 point\nIF n <= 5 THEN +2 points\nFLAG y = yes AT 6"
    points = pd.DataFrame({"x": 5 * (frame.x > 0) + (frame.x > 1), "n": 2 * (frame.n <= 5)})
    lead = points[frame.y == "yes"].mean() - points[frame.y == "no"].mean()
    assert auc45cli.train(frame, from_rules=write(text)).importance() == pytest.approx(dict(lead / lead.sum()))


def two_step_risk(frame):
    """Return a risk that two lines describe fully, and whose highest value a quarter of the rows share."""
    return 1 / (1 + np.exp(5 - 2 * (frame.a > 0) - 2 * (frame.b > 0)))


@pytest.mark.parametrize(("limit", "figure"), [("max_flagged", "flagged"), ("max_fpr", "fpr")])
@pytest.mark.parametrize("has_categories", [False, True])
def test_a_budget_is_filled_when_the_highest_total_has_too_many_rows(limit, figure, has_categories):
    def rows(n_rows, seed):
        frame = random_frame(two_step_risk, rows=n_rows, seed=seed)
        if has_categories:
            frame[["a", "b"]] = frame[["a", "b"]] > 0
            frame[list("cde")] = (frame[list("cde")] * 3).round().clip(-5, 5).map("level {:.0f}".format)
        return frame

    model = train_scorecard(rows(6000, 0), **{limit: 0.05})
    on_new_rows = model.evaluate(rows(40_000, 1))
    assert 0.04 <= on_new_rows[figure] <= 0.056
    assert on_new_rows.precision == pytest.approx(1 / (1 + np.e), abs=0.03)


@pytest.mark.parametrize("max_rules", [1, 3])
def test_filling_a_budget_keeps_to_the_number_of_lines_and_to_monotonic_constraints(max_rules):
    frame = random_frame(two_step_risk)
    model = train_scorecard(frame, max_flagged=0.05, max_rules=max_rules, increasing=list("abcde"))
    assert 0.035 <= model.evaluate(frame).flagged <= 0.05
    assert model.leaves <= max_rules
    for lower, upper in pairwise(model.rules):
        assert lower.average or upper.average or lower.points < upper.points


def test_a_budget_is_not_filled_with_rows_that_add_no_positives():
    frame = random_frame(lambda rows: rows.a > 2)
    model = train_scorecard(frame, max_flagged=0.1)
    assert (model.leaves, model.evaluate(frame).precision, model.evaluate(frame).tpr) == (1, 1, 1)


def costly_frame(rows, seed):
    """Return rows with an amount that varies widely, and that is lower where the risk is higher."""
    frame = random_frame(lambda rows: 1 / (1 + np.exp(3.8 - 1.3 * rows.a - 0.8 * rows.b)), rows=rows, seed=seed)
    noise = np.random.default_rng([seed, 1]).normal(size=rows)
    return frame[["a", "b", "y"]].assign(amount=np.exp(3 + 1.3 * noise - 0.5 * frame.a).round(2))


def cost_on(model, frame):
    """Return the amounts of the missed rows, plus 2 for each false alarm."""
    is_flagged = model.predict(frame).prediction == "yes"
    return frame.amount[(frame.y == "yes") & ~is_flagged].sum() + 2 * ((frame.y == "no") & is_flagged).sum()


def test_a_cost_column_lowers_the_cost_and_scores_stay_probabilities_of_rows():
    frame = costly_frame(5000, 0)
    new_rows = costly_frame(40_000, 1)
    by_column = train_scorecard(frame, target="y", cost_miss="amount", cost_alarm=2)
    by_mean = train_scorecard(frame, target="y", cost_miss=frame.amount[frame.y == "yes"].mean(), cost_alarm=2)
    assert cost_on(by_column, new_rows) < 0.9 * cost_on(by_mean, new_rows)
    predictions = by_column.predict(new_rows).assign(rate=new_rows.y == "yes")
    means = predictions.groupby("prediction")[["score", "rate"]].mean()
    assert means.score.tolist() == pytest.approx(means.rate.tolist(), rel=0.25)


def test_costs_with_a_minimum_precision_keep_to_it_and_cost_less_than_the_limit_alone():
    frame = costly_frame(5000, 0)
    new_rows = costly_frame(40_000, 1)
    with_costs = train_scorecard(frame, target="y", min_precision=0.25, cost_miss="amount", cost_alarm=2)
    limit_alone = train_scorecard(frame, target="y", min_precision=0.25)
    assert with_costs.evaluate(new_rows).precision > 0.22
    assert cost_on(with_costs, new_rows) < cost_on(limit_alone, new_rows)


@pytest.mark.parametrize(
    "options", [{"max_flagged": 0.03}, {"min_precision": 0.25, "cost_miss": "amount", "cost_alarm": 2}], ids=str
)
def test_limits_and_scores_describe_the_population_whatever_the_unit_of_the_weights(options):
    population = costly_frame(60_000, 0)
    is_positive = population.y == "yes"
    sample = population.assign(w=np.where(is_positive, 1, 20))[is_positive | (population.index % 20 == 0)]
    model = train_scorecard(sample, target="y", weight="w", positive="yes", **options)
    new_rows = costly_frame(40_000, 1)
    on_new_rows = model.evaluate(new_rows)
    if "max_flagged" in options:
        assert 0.024 <= on_new_rows.flagged <= 0.035
    else:
        assert on_new_rows.precision > 0.22 and on_new_rows.tpr > 0.15
    assert model.predict(new_rows).score.mean() == pytest.approx(is_positive.mean(), rel=0.1)

    rescaled = train_scorecard(sample.assign(w=sample.w * 0.037), target="y", weight="w", positive="yes", **options)
    assert [rule.text for rule in rescaled.rules] == [rule.text for rule in model.rules]
    assert rescaled.threshold == model.threshold
    assert rescaled.predict(new_rows).score.tolist() == pytest.approx(model.predict(new_rows).score.tolist())
