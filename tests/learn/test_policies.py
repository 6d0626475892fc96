"""These tests check budgets and costs, on tables whose best decision is known."""

import json

import numpy as np
import pandas as pd
import pytest
from tables import mixed_frame

import auc45cli
from auc45cli.learn.policy import Limits, Policy
from auc45cli.metrics.curves import operating_points
from auc45cli.metrics.held_out import HeldOutPredictions

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
FORMS = [{}, {"max_rules": 3}, {"max_leaves": 6}, {"algorithm": "c45"}, {"algorithm": "gini", "rule_list": True}]


def payments(seed, rows=6000):
    """Return payments whose probability of fraud is 1% or 10%, depending on `risk` alone.

    If a false alarm costs 5 and a miss costs the amount, it is cheapest to flag high-risk payments of over 45.
    """
    rng = np.random.default_rng(seed)
    risk = rng.choice(["low", "high"], rows)
    amount = rng.choice([10, 20, 100, 200], rows)
    fraud = rng.random(rows) < np.where(risk == "high", 0.1, 0.01)
    return pd.DataFrame({"risk": risk, "amount": amount, "fraud": np.where(fraud, "yes", "no")})


@pytest.mark.parametrize("form", FORMS, ids=str)
@pytest.mark.parametrize(
    "budget", [{"max_flagged": 0.08}, {"min_precision": 0.8}, {"max_flagged": 0.1, "max_fpr": 0.01}], ids=str
)
def test_budgets_hold_on_fresh_rows(budget, form):
    model = auc45cli.train(mixed_frame(rows=2500), estimate=False, **budget, **form)
    fresh = model.evaluate(mixed_frame(1, rows=8000))
    assert model.policy == budget
    assert fresh.flagged <= 1.2 * budget.get("max_flagged", 1)
    assert fresh.fpr <= 1.7 * budget.get("max_fpr", 1)
    assert fresh.precision >= budget.get("min_precision", 0) - 0.08
    assert fresh.tpr > 0.15


def noisy_frame(seed, rows, intercept=-2.3):
    """Return rows whose log-odds rise with `a` and `b`. The cost `amount` has a long tail, and predicts nothing."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 4)).round(3), columns=list("abcd"))
    probability = 1 / (1 + np.exp(-(1.5 * frame.a + frame.b + intercept)))
    return frame.assign(amount=rng.lognormal(3, 1.4, rows).round(2), y=rng.random(rows) < probability)


def test_a_precision_limit_is_steady_on_a_small_table():
    fresh = noisy_frame(100, 5000)
    models = [auc45cli.train(noisy_frame(0, 300), "y", min_precision=0.6, seed=seed) for seed in range(4)]
    results = [model.evaluate(fresh) for model in models]
    assert min(result.tpr for result in results) > 0.3
    assert np.ptp([result.tpr for result in results]) < 0.15
    assert min(result.precision for result in results) > 0.5


def test_a_precision_limit_is_a_budget_of_rows_under_a_multiplier():
    # With 30 positives, a precision of 0.6 allows at most 50 rows. Half of that budget is 25 rows.
    allowed = Limits(min_precision=0.6).max_false_positives(
        np.array([3.0, 15, 21]), positives=30, negatives=500, multiplier=0.5
    )
    assert allowed == pytest.approx([2, 10, 4])


def predictions_with(tp, fp, repeats=1):
    """Return held-out predictions for 100 positives and 900 negatives, each predicted `repeats` times."""
    rows = np.tile(np.arange(1000), repeats)
    predicted = ((rows < tp) | (rows >= 1000 - fp)).astype(int)
    return HeldOutPredictions(
        labels=(rows < 100).astype(int), predicted=predicted, scores=np.eye(2)[predicted], rows=rows
    )


@pytest.mark.parametrize("repeats", [1, 3])
@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        pytest.param(lambda m: (100 * m, 40 * m if 0.7 <= m <= 0.8 else 200 * m), 0.8, id="only a band holds"),
        pytest.param(lambda m: (1, 0) if m < 0.2 else (10, 50), 0, id="a stray row is no evidence"),
        pytest.param(lambda m: (min(200 * m, 90), 50 * m), 0.45, id="more rows find no more positives"),
        pytest.param(lambda m: (29, 21) if m == 1 else (0, 0), 1, id="0.58 is within the noise"),
        pytest.param(lambda m: (27, 23) if m == 1 else (0, 0), 0, id="0.54 is not"),
    ],
)
def test_held_out_rows_choose_the_multiplier_of_a_precision_limit(counts, expected, repeats):
    policy = Policy(Limits(min_precision=0.6))
    point = policy.choose_operating_point([lambda m: predictions_with(*counts(m), repeats)], positive=1)
    assert point.budget_multiplier == expected


def test_one_threshold_replaces_the_tree_if_it_finds_as_many_positives():
    rng = np.random.default_rng(0)
    y = rng.random(3000) < 0.1
    frame = pd.DataFrame(rng.normal(size=(3000, 4)).round(3), columns=list("abcd")).assign(y=y)
    frame["b"] -= 1.5 * y
    model = auc45cli.train(frame, max_fpr=0.05)
    assert model.leaves == 2
    assert model.rules[0].to_dict()["conditions"][0]["value"] == pytest.approx(-1.645, abs=0.1)


@pytest.mark.parametrize("form", FORMS, ids=str)
def test_the_model_makes_the_cheapest_decisions(form):
    model = auc45cli.train(payments(0, rows=20_000), cost_miss="amount", cost_alarm=5, estimate=False, **form)
    kinds = pd.DataFrame({"risk": ["high"] * 4 + ["low"] * 4, "amount": [10, 20, 100, 200] * 2})
    predictions = model.predict(kinds)
    assert predictions.prediction.tolist() == ["no", "no", "yes", "yes", "no", "no", "no", "no"]
    assert predictions.score[3] == pytest.approx(0.1, abs=0.025)


@pytest.mark.parametrize("ignore", [[], ["--ignore", "amount"]])
def test_a_saved_model_reports_its_cost_on_new_rows(cli, write, ignore):
    fresh = payments(1)
    old = write(payments(0).to_csv(index=False), "old.csv")
    new = write(fresh.to_csv(index=False), "new.csv")
    report = cli("train", old, "--cost-miss", "amount", "--cost-alarm", 5, *ignore, "-m", "m.json").out
    assert "flagging nothing costs" in report
    assert "this model" in report
    flagged = auc45cli.load("m.json").predict(fresh).prediction == "yes"
    fraud = fresh.fraud == "yes"
    result = json.loads(cli("evaluate", new, "-m", "m.json", "--json").out)
    assert result["cost"] == fresh.amount[fraud & ~flagged].sum() + 5 * (flagged & ~fraud).sum()
    assert result["cost_of_nothing"] == fresh.amount[fraud].sum()
    assert result["cost_of_everything"] == 5 * (~fraud).sum()
    assert result["flagged"] == pytest.approx(flagged.mean())
    cost, nothing, everything = (f"{result[name]:,.0f}" for name in ("cost", "cost_of_nothing", "cost_of_everything"))
    line = f"Cost {cost}; flagging nothing costs {nothing}, and flagging everything {everything}."
    assert line in cli("evaluate", new, "-m", "m.json").out
    cli("evaluate", new, "-m", "m.json", "--require", f"cost<{result['cost']}", status=3)
    assert float(cli("evaluate", new, "-m", "m.json", "--cost-miss", 2, "--metric", "cost").out) == (
        2 * result["fn"] + 5 * result["fp"]
    )


@pytest.mark.parametrize("limit", [{"min_precision": 0.5}, {"max_flagged": 0.1}, {"max_fpr": 0.05}], ids=str)
def test_limits_count_rows_when_costs_vary(limit):
    costs = {"cost_miss": "amount", "cost_alarm": 2}
    frame = noisy_frame(0, 5000)
    fresh = noisy_frame(100, 20_000)
    with_costs = auc45cli.train(frame, "y", estimate=False, **limit, **costs).evaluate(fresh)
    limit_alone = auc45cli.train(frame, "y", estimate=False, **limit).evaluate(fresh, **costs)
    assert with_costs.cost < limit_alone.cost
    assert with_costs.precision >= limit.get("min_precision", 0) - 0.04
    assert with_costs.flagged <= 1.15 * limit.get("max_flagged", 1)
    assert with_costs.fpr <= 1.2 * limit.get("max_fpr", 1)


def test_costs_keep_within_a_budget():
    model = auc45cli.train(payments(0), cost_miss="amount", cost_alarm=5, max_flagged=0.15)
    assert model.rules[0].premise(plain=True) in ("risk = high and amount > 150", "amount > 150 and risk = high")
    assert model.evaluate(payments(1)).flagged < 0.15


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cost_miss": -1}, "from 0 up"),
        ({"cost_miss": "2,5"}, "takes a bare number"),
        ({"cost_miss": "amount,risk"}, "no column 'amount,risk'"),
        ({"cost_miss": "amont"}, "Did you mean 'amount'"),
        ({"cost_miss": "fraud"}, "is the target"),
        ({"cost_alarm": "amount"}, "row 1: --cost-alarm needs a number"),
        ({"cost_miss": 3, "target": "amount", "nominal": "amount"}, "two classes"),
    ],
)
def test_bad_costs_are_refused(options, message):
    frame = payments(0, rows=200)
    frame.loc[0, ["amount", "fraud"]] = None, "no"
    with pytest.raises(auc45cli.Auc45Error, match=message):
        auc45cli.train(frame, **options)


def test_a_budget_that_cannot_be_met_says_what_can():
    warning = auc45cli.train(payments(0), min_precision=0.9).record.warnings[0]
    start = "Nothing useful fits --min-precision 0.9. On held-out rows the nearest is: precision "
    assert float(warning.removeprefix(start).partition(",")[0]) == pytest.approx(0.1, abs=0.02)


def test_operating_points_match_a_worked_example():
    scores = np.repeat([0.9, 0.5, 0.2, 0.1], [2, 2, 4, 8])
    is_positive = np.isin(np.arange(16), [0, 1, 2, 4])
    held_out = HeldOutPredictions(
        labels=is_positive.astype(int),
        predicted=(scores >= 0.5).astype(int),
        scores=np.column_stack([1 - scores, scores]),
        costs=np.where(is_positive, 10.0, 1),
    )
    points = operating_points(held_out, positive=1)
    assert [list(point.values()) for point in points] == [
        [2 / 16, 0.5, 0, 1, 20, False],
        [4 / 16, 0.75, 1 / 12, 0.75, 11, True],
        [8 / 16, 1, 4 / 12, 0.5, 4, False],
    ]


def test_a_budget_works_when_an_early_period_has_no_positives():
    frame = mixed_frame(missing_share=0).assign(day=range(600))
    frame.loc[240:300, "y"] = "no"
    assert auc45cli.train(frame, "y", time="day", max_fpr=0.1).estimate.tpr > 0.3
