"""These tests check a scorecard's bins: their number, their thresholds, and what missing and unseen values get."""

import json

import numpy as np
import pandas as pd
import pytest
from printed import html_tables
from tables import DATASETS, mixed_frame

import auc45cli

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def train(data, **options):
    return auc45cli.train(data, algorithm="scorecard", estimate=False, **options)


def with_labels(frame, log_odds, rng):
    return frame.assign(y=np.where(rng.random(len(frame)) < 1 / (1 + np.exp(-log_odds)), "bad", "good"))


def bins_of(model, column):
    return [rule for rule in model.rules if rule.to_dict()["conditions"][0]["column"] == column]


def test_nine_cards_in_ten_have_at_most_two_bins_more_than_the_truth():
    excess = []
    for seed in range(32):
        rng = np.random.default_rng(seed)
        frame = pd.DataFrame(rng.normal(size=(1500, 8)).round(2)).add_prefix("x")
        n_steps = 1 + seed % 4
        has_risky_missing = seed >= 16
        log_odds = sum(1.5 * (frame[f"x{step % 3}"] > rng.uniform(-1, 1)) for step in range(n_steps))
        log_odds -= log_odds.mean() + 2.2
        if has_risky_missing:
            frame["x0"] = frame.x0.mask(rng.random(1500) < 0.12)
            log_odds = log_odds.mask(frame.x0.isna(), 0)
        excess.append(train(with_labels(frame, log_odds, rng)).leaves - n_steps - has_risky_missing)
    assert np.mean(np.array(excess) <= 2) >= 0.9
    assert abs(np.median(excess)) <= 0.5


def test_a_risk_that_differs_on_both_sides_and_when_missing_gets_three_bins():
    cards = []
    for rng in map(np.random.default_rng, range(10)):
        months = pd.Series(rng.integers(1, 60, 1500)).mask(rng.random(1500) < 0.2)
        log_odds = np.select([months.isna(), months <= 10], [0.7, -0.8], -2.8)
        rules = train(with_labels(pd.DataFrame({"months": months}), log_odds, rng)).rules
        cards.append([rule.premise() for rule in sorted(rules, key=lambda rule: rule.points) if not rule.average])
    assert cards.count(["months > 10", "months <= 10", "months is missing"]) >= 8


@pytest.mark.parametrize("n_missing", [0, 4, 600])
@pytest.mark.parametrize("options", [{}, {"pdo": 20}, {"max_flagged": 0.05}], ids=str)
def test_an_uninformative_blank_or_an_unseen_category_gets_the_average_and_never_the_safest(n_missing, options):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"income": rng.integers(10, 100, 4000) * 1000.0, "job": rng.choice(list("abcdefgh"), 4000)})
    frame = with_labels(frame, -3 + 2.5 * (frame.income < 20_000) + 2 * (frame.job == "a"), rng)
    frame.loc[: n_missing - 1, "income"] = np.nan
    model = train(frame, **options)
    for column in ("income", "job"):
        *others, average = bins_of(model, column)
        points = [rule.points for rule in others]
        assert average.average and average.points != (max if "pdo" in options else min)(points)
        assert average.points == pytest.approx(np.average(points, weights=[rule.rows for rule in others]), abs=1)
    scores = model.predict(
        pd.DataFrame({"income": [80_000, None, 80_000, 80_000], "job": ["b", "b", "new", None]})
    ).score
    assert scores[0] < scores[1:].min()


def test_thresholds_are_round_and_in_a_column_of_few_values_they_occur():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"pay": rng.lognormal(10.5, 0.5, 3000).round(2), "term": rng.choice([6, 12, 36, 72], 3000)})
    model = train(with_labels(frame, -2.5 - 2 * np.log(frame.pay / 36_000) + 1.5 * (frame.term > 12), rng))
    assert [rule.premise() for rule in bins_of(model, "term")][:2] == ["term <= 12", "term > 12"]
    thresholds = [rule.conditions[0].high for rule in bins_of(model, "pay")[:-2]]
    assert len(thresholds) >= 3 and all(threshold % 100 == 0 for threshold in thresholds)


def test_a_time_of_day_gets_thresholds_of_whole_minutes():
    rng = np.random.default_rng(0)
    minutes = rng.integers(1440, size=1500)
    frame = pd.DataFrame({"at": [f"{minute // 60:02}:{minute % 60:02}" for minute in minutes]})
    model = train(with_labels(frame, -4 + minutes / 300, rng))
    assert model.leaves >= 3 and all((rule.conditions[0].high or 0) % 60 == 0 for rule in model.rules)


def test_of_many_categories_only_the_common_and_the_clearly_different_are_listed():
    rng = np.random.default_rng(0)
    codes = rng.zipf(1.25, 30_000) % 200
    frame = pd.DataFrame({"kind": [f"k{code}" for code in codes]})
    model = train(with_labels(frame, -3 + 2 * np.isin(codes, [2, 7, 60]), rng), keep="kind")
    listed = {value for rule in model.rules for value in rule.to_dict()["conditions"][0].get("values", ())}
    assert {"k2", "k7", "k60"} <= listed and len(listed) <= 30


@pytest.mark.parametrize("is_lasting", [False, True])
def test_a_month_is_used_only_if_its_effect_holds_in_both_halves_of_the_file(is_lasting):
    rng = np.random.default_rng(0)
    period = np.arange(12_000) // 500
    frame = pd.DataFrame({"month": [f"m{month}" for month in period % 12], "x": rng.normal(size=12_000)})
    is_rife = np.isin(period, [2, 5, 14, 17] if is_lasting else [2, 5, 19, 22])
    model = train(with_labels(frame, -3 + 1.2 * is_rife + 1.5 * (frame.x > 0), rng))
    assert ("month" in model.importance()) == is_lasting


def test_the_rows_of_a_group_are_not_separate_evidence():
    rng = np.random.default_rng(0)
    people = with_labels(pd.DataFrame(rng.normal(size=(300, 6))).add_prefix("x"), -1.5, rng)
    visits = people.rename_axis("who").reset_index().loc[np.repeat(range(300), 15)]
    assert train(visits, group="who").leaves <= 2


@pytest.mark.parametrize("weight", [None, "w"])
def test_each_bin_has_its_weight_of_evidence_and_its_columns_information_value(cli, write, weight):
    frame = mixed_frame(rows=1500).assign(w=lambda rows: 1 + rows.index % 3 if weight else 1)
    flags = ["--weight" if weight else "--ignore", "w", "-t", "y", "-a", "scorecard"]
    cli("train", write(frame.to_csv(index=False)), *flags, "-m", "card.json", "--report", "card.html")
    rules = json.loads(cli("rules", "-m", "card.json", "-f", "json").out)["rules"]
    rules = [rule for rule in rules if rule["conditions"][0]["column"] == "x"]
    edges = [rule["conditions"][0].get("high", rule["conditions"][0].get("value")) for rule in rules[:-2]]
    bins = np.where(frame.x.isna(), len(edges) + 1, np.searchsorted(edges, frame.x))
    shares = pd.crosstab(bins, frame.y, frame.w, aggfunc="sum", normalize="columns")
    woe = np.log(shares.no / shares.yes)
    information_value = ((shares.no - shares.yes) * woe).sum()
    assert [rule["woe"] for rule in rules] == pytest.approx(woe.tolist())
    assert [rule["information_value"] for rule in rules] == pytest.approx([information_value] * len(rules))
    (table,) = [table for table in html_tables("card.html") if "Weight of evidence" in table[0]]
    assert table[rules[0]["id"]][-2:] == [f"{woe.iloc[0]:.3f}", f"{information_value:.3f}"]
    assert table[rules[1]["id"]][-2:] == [f"{woe.iloc[1]:.3f}", ""]


@pytest.mark.parametrize("scale", [{"pdo": 20}, {"pdo": 50, "base_points": 0, "base_odds": 1}], ids=str)
def test_on_a_banks_scale_the_points_give_the_odds_in_every_output(cli, write, scale):
    frame = pd.read_csv(DATASETS / "pima.csv")
    train(frame, **scale).save("card.json")
    model = auc45cli.load("card.json")
    scored = model.predict(frame)
    doublings = np.log2((1 - scored.score) / scored.score / scale.get("base_odds", 50))
    assert scored.points.tolist() == pytest.approx((scale.get("base_points", 600) + scale["pdo"] * doublings).tolist())
    assert scored.score.mean() == pytest.approx(268 / 768, abs=0.01)
    assert ((scored.points <= model.threshold) == (scored.prediction == "positive")).all()
    assert (scored.prediction == train(frame).predict(frame).prediction).mean() > 0.99
    assert sum(rule.points * rule.rows for rule in model.rules) == scored.points.sum()
    assert {total["points"]: total["rows"] for total in model.totals if total["rows"]} == dict(
        scored.points.value_counts()
    )
    for band in model.drift(frame)["totals"]:
        assert band["share"] == pytest.approx(scored.points.between(band["from"], band["to"]).mean())
    assert f"at {model.threshold} points or fewer." in str(model)
    reread = auc45cli.train(frame, from_rules=write(cli("rules", "-m", "card.json", "-f", "text").out))
    assert reread.predict(frame)[["prediction", "points"]].equals(scored[["prediction", "points"]])
    assert (reread.leaves, reread.record.warnings) == (model.leaves, [])


def test_a_bank_scorecard_with_no_useful_column_gives_the_points_of_the_base_rate():
    frame = pd.DataFrame({"x": np.arange(1020) // 51 % 2, "y": np.arange(1020) % 51 == 0})
    model = train(frame, pdo=20)
    assert (model.leaves, set(model.predict(frame).points)) == (0, {600})


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train --pdo 20", "Try -a scorecard"),
        ("train -a scorecard --base-odds 20", "as in --pdo 20"),
        ("export --explain", "for a scorecard in SQL or Python"),
        ("export -a scorecard --explain -f svg", "for a scorecard in SQL or Python"),
    ],
)
def test_a_flag_that_cannot_apply_is_refused(cli, command, message):
    assert message in cli(*command.split(), DATASETS / "haberman.csv", status=2).err


@pytest.mark.parametrize(
    ("points", "warning"),
    [
        ((0, 2, 4), None),
        ((4, 2, 0), "The points of 'x' run against the outcome"),
        ((0, 4, 3), "The points of 'x' run against the outcome"),
    ],
)
def test_a_mistaken_edit_gets_a_warning(write, points, warning):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(3000, 2)), columns=["x", "z"])
    frame = with_labels(frame, -3 + 1.5 * (frame.x > 0) + 1.5 * (frame.x > 1) + (frame.z > 0), rng)
    bins = [*zip(["x <= 0", "0 < x <= 1", "x > 1"], points, strict=True), ("x is missing", 1)]
    bins += [("z <= 0", 0), ("z > 0 or missing", 1)]
    text = "".join(f"IF {condition} THEN {number} points\n" for condition, number in bins)
    warnings = auc45cli.train(frame, from_rules=write(f"{text}FLAG y = bad AT 2 POINTS OR MORE")).record.warnings
    assert [message.split(":")[0].split(".")[0] for message in warnings] == ([warning] if warning else [])


def test_an_edit_that_leaves_values_in_no_bin_gets_a_warning(write):
    text = "IF x <= 0 THEN 0 points\nIF x > 0.5 THEN 3 points\nIF x is missing THEN 1\nFLAG y = yes AT 2 POINTS OR MORE"
    (warning,) = auc45cli.train(mixed_frame(), from_rules=write(text)).record.warnings
    assert warning.startswith("The lines of 'x' overlap, or leave some values out.")


def test_a_bank_scorecard_must_give_points_to_every_value(write):
    text = "IF x <= 0 THEN 300 points\nIF x > 0 THEN 250 points\nFLAG y = yes AT 250 POINTS OR FEWER"
    with pytest.raises(auc45cli.DataError, match=r"every value must meet exactly one line .* not so for 'x'"):
        auc45cli.train(mixed_frame(), from_rules=write(text))
