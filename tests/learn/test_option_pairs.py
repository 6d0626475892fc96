"""This test trains with every pair of options, and checks each model against the population that its rows came from.

To cover a new option, add its levels to FACTORS, and teach `options_for` and `draw` what they mean.
"""

import random
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest

import auc45cli

FACTORS = {
    "form": ("tree", "rule list", "scorecard"),
    "weights": (False, True),
    "limit": (None, "max_fpr", "max_flagged", "min_precision"),
    "max_leaves": (None, 8),
    "costs": (None, "constant", "column"),
    "groups": (False, True),
    "time": (False, True),
    "missing": (False, True),
    "classes": ("two", "three", "one of three"),
}
FORMS = {"tree": {}, "rule list": {"rule_list": True}, "scorecard": {"algorithm": "scorecard"}}
LIMITS = {"max_fpr": 0.05, "max_flagged": 0.08, "min_precision": 0.4}
COSTS = {None: {}, "constant": {"cost_miss": 5}, "column": {"cost_miss": "amount", "cost_alarm": 20}}
TRAINING_ROWS = 8000
POPULATION_ROWS = 40_000
ROWS_PER_GROUP = 4


def needs_two_classes(case):
    return bool(case.get("form") == "scorecard" or case.get("limit") or case.get("costs"))


def is_refused(case):
    return case.get("classes") == "three" and needs_two_classes(case)


def pairs_in(case):
    return set(combinations(case.items(), 2))


def covering_cases():
    """Return a few cases that together hold every pair of levels that is not refused. Each adds the most new pairs."""
    cases = [dict(zip(FACTORS, levels, strict=True)) for levels in product(*FACTORS.values())]
    random.Random(0).shuffle(cases)
    candidates = [(case, pairs_in(case)) for case in cases if not is_refused(case)]
    uncovered = set().union(*(pairs for _, pairs in candidates))
    chosen = []
    while uncovered:
        case, pairs = max(candidates, key=lambda candidate: len(candidate[1] & uncovered))
        chosen.append(case)
        uncovered -= pairs
    # A bank's scale applies only to a scorecard, so each such case is run on it as well.
    return chosen + [case | {"pdo": 20} for case in chosen if case["form"] == "scorecard"]


def draw(case, n_rows, seed):
    """Return rows of the population. About 8% are `bad`, and with three classes a further 20% are `other`."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(n_rows, 3)).round(2), columns=["x", "z", "noise"])
    table["colour"] = rng.choice(["red", "green", "blue", "grey"], n_rows)
    table["amount"] = rng.lognormal(4.3, 0.8, n_rows).round()
    log_odds = -4 + 1.5 * table.x + 1.2 * (table.z > 0.5) + 1.0 * (table.colour == "red")
    if case["groups"]:
        # A customer's rows share a risk and a fingerprint, which a model can memorise but which tells nothing new.
        customer = rng.permutation(n_rows) // ROWS_PER_GROUP
        table["customer"] = customer
        table["noise"] = rng.normal(size=n_rows).round(4)[customer]
        log_odds += rng.normal(size=n_rows)[customer] * 0.7
    if case["time"]:
        table["day"] = rng.integers(365, size=n_rows)
    labels = np.where(rng.random(n_rows) < 1 / (1 + np.exp(-log_odds)), "bad", "good")
    if case["classes"] != "two":
        is_other = rng.random(n_rows) < np.where(table.z < -0.7, 0.75, 0.05)
        labels = np.where((labels == "good") & is_other, "other", labels)
    if case["missing"]:
        table["x"] = table.x.mask(rng.random(n_rows) < 0.08)
        table["colour"] = table.colour.mask(rng.random(n_rows) < 0.15)
    return table.assign(y=labels)


def sample_with_weights(table):
    """Keep all the `bad` rows. Keep one in three of the others that have a high `x`, and one in eight of the rest."""
    weights = np.where(table.y == "bad", 1, np.where(table.x > 0, 3, 8))
    return table.assign(w=weights)[np.random.default_rng(0).random(len(table)) * weights < 1]


def options_for(case):
    options = {"target": "y", "max_leaves": case["max_leaves"], **FORMS[case["form"]], **COSTS[case["costs"]]}
    options["pdo"] = case.get("pdo")
    if case["limit"]:
        options[case["limit"]] = LIMITS[case["limit"]]
    if case["groups"]:
        options["group"] = "customer"
    if case["time"]:
        options["time"] = "day"
    if case["classes"] == "one of three":
        options["positive"] = "bad"
    return options


def name_of(case):
    return ", ".join(name if level is True else f"{name}={level}" for name, level in case.items() if level)


def assert_limit_holds(limit, truth):
    """A limit holds on average, so one model may miss it by a little."""
    if limit == "max_fpr":
        assert truth.fpr <= 1.3 * LIMITS[limit]
    elif limit == "max_flagged":
        assert truth.flagged <= 1.25 * LIMITS[limit]
    elif limit == "min_precision":
        assert truth.precision >= 0.85 * LIMITS[limit]


def assert_figures_match(estimate, truth):
    """The slack of 0.02 allows for the population's own noise, and for one interval in twenty being meant to miss."""
    for name, interval in estimate.intervals.items():
        if interval is not None:
            assert interval[0] - 0.02 <= truth[name] <= interval[1] + 0.02, name
    assert estimate.accuracy == pytest.approx(truth.accuracy, abs=0.08)
    if truth.cost is not None:
        saving = [figures.cost / figures["cost_of_nothing"] for figures in (estimate, truth)]
        assert saving[0] == pytest.approx(saving[1], abs=0.15)


def assert_calibrated(model, population):
    """The flagged rows' scores rest on few held-out rows, so they may miss by as much as the precision's margin."""
    predictions = model.predict(population)
    scores = predictions["score_bad" if "score_bad" in predictions else "score"]
    is_bad = population.y == "bad"
    assert scores.mean() == pytest.approx(is_bad.mean(), rel=0.15)
    is_flagged = predictions.prediction == "bad"
    low, high = model.estimate.intervals.get("precision") or (0, 0)
    assert scores[is_flagged].mean() == pytest.approx(is_bad[is_flagged].mean(), rel=0.25, abs=(high - low) / 2)


@pytest.mark.parametrize("case", covering_cases(), ids=name_of)
def test_every_pair_of_options_is_right_on_the_population(case):
    table = draw(case, TRAINING_ROWS, seed=1)
    population = draw(case, POPULATION_ROWS, seed=2)
    options = options_for(case)
    if case["weights"]:
        model = auc45cli.train(sample_with_weights(table), weight="w", **options)
    else:
        model = auc45cli.train(table, **options)
    truth = model.evaluate(population)

    assert model.schema.positive_label == (None if case["classes"] == "three" else "bad")
    assert 2 <= model.leaves <= (case["max_leaves"] or 30)
    assert truth.auc > (0.55 if case["costs"] else 0.6)
    assert_limit_holds(case["limit"], truth)
    if case["costs"]:
        assert truth.cost < 0.9 * min(truth["cost_of_nothing"], truth["cost_of_everything"])
    assert_figures_match(model.estimate, truth)
    assert_calibrated(model, population)
    assert model.drift(population)["moved"] == []

    if case["weights"]:
        unsampled = auc45cli.train(table, estimate=False, **options).evaluate(population)
        if case["costs"]:
            assert truth.cost <= 1.12 * unsampled.cost
        else:
            assert truth.auc >= unsampled.auc - 0.05


@pytest.mark.parametrize(
    "change",
    [{"form": "scorecard"}, *({"limit": limit} for limit in LIMITS), {"costs": "constant"}, {"costs": "column"}],
    ids=name_of,
)
def test_the_pairs_that_need_two_classes_are_refused(change):
    case = {name: levels[0] for name, levels in FACTORS.items()} | {"classes": "three"} | change
    assert is_refused(case)
    with pytest.raises(auc45cli.UsageError, match=r"two classes.*--positive"):
        auc45cli.train(draw(case, 300, seed=1), **options_for(case))
