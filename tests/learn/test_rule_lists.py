"""These tests check the four steps from a tree's leaves to a rule list, and lists under weights, costs and limits."""

import numpy as np
import pandas as pd
import pytest
from tables import DATASETS, load

import auc45cli
from auc45cli.data.dataset import Dataset
from auc45cli.learn.rules.bitmaps import DraftRule, RowBitmaps
from auc45cli.learn.rules.build import BudgetedListBuilder, score_rule_list
from auc45cli.learn.rules.measures import AucMeasure, C45Measure
from auc45cli.learn.rules.steps import choose_subset, drop_conditions, drop_harmful_rules, order_classes
from auc45cli.model.conditions import Condition
from auc45cli.model.forms.rule_list import first_matching_rule

X_HIGH = Condition(0, False, low=0.5)
X_LOW = Condition(0, False, high=0.5)
Z_HIGH = Condition(1, False, low=0.5)


def bitmaps_of(counts):
    """Return the bitmaps of a table. `counts` maps each (x, z) to its numbers of negative and positive rows."""
    rows = []
    for (x, z), (n_negatives, n_positives) in counts.items():
        rows += [(x, z, 0)] * n_negatives + [(x, z, 1)] * n_positives
    x, z, labels = np.array(rows).T
    data = Dataset(np.array([x, z], float), np.zeros(2, int), labels, n_classes=2, positive=1)
    return RowBitmaps(data, np.arange(len(data)), np.ones(2))


ONLY_X_MATTERS = bitmaps_of({(0, 0): (30, 0), (0, 1): (30, 2), (1, 0): (1, 20), (1, 1): (0, 20)})
both_measures = pytest.mark.parametrize("measure", [C45Measure(ONLY_X_MATTERS, 0.25), AucMeasure(ONLY_X_MATTERS)])


@both_measures
def test_step_1_drops_a_condition_that_does_not_help(measure):
    assert drop_conditions([DraftRule(1, (X_HIGH, Z_HIGH))], ONLY_X_MATTERS, measure) == [DraftRule(1, (X_HIGH,))]


@both_measures
def test_step_2_drops_a_rule_that_adds_nothing(measure):
    rules = [DraftRule(1, (X_HIGH, Z_HIGH)), DraftRule(1, (X_HIGH,)), DraftRule(1, (Z_HIGH,))]
    assert choose_subset(rules, ONLY_X_MATTERS, measure, np.random.default_rng(0)) == [rules[1]]


def test_step_3_puts_first_the_class_with_fewer_false_positives():
    negative = DraftRule(0, (X_LOW,))
    positive = DraftRule(1, (X_HIGH,))
    assert order_classes([[negative], [positive]], ONLY_X_MATTERS) == ([positive, negative], 0)


def test_step_4_drops_a_rule_that_causes_more_errors_than_it_prevents():
    helpful = DraftRule(1, (X_HIGH,))
    harmful = DraftRule(1, (Z_HIGH,))
    neutral = DraftRule(0, (X_LOW,))
    rules = [helpful, harmful, neutral]
    assert drop_harmful_rules(rules, 0, ONLY_X_MATTERS, keep_neutral=True) == [helpful, neutral]
    assert drop_harmful_rules(rules, 0, ONLY_X_MATTERS, keep_neutral=False) == [helpful]


@pytest.mark.parametrize("name", ["german.arff", "contraceptive.csv", "haberman.csv", "ecoli.csv", "pima.csv"])
@pytest.mark.parametrize("algorithm", ["c45", "id3"])
def test_removing_a_rule_never_improves_a_finished_list(name, algorithm):
    data = load(DATASETS / name).data
    rules = auc45cli.train(DATASETS / name, algorithm=algorithm, rule_list=True, estimate=False).classifier

    def count_correct(kept):
        rule_of_row = first_matching_rule(tuple(rules.conditions[index] for index in kept), data.values, None)
        return (rules.outcomes.label[kept][rule_of_row] == data.labels).sum()

    all_rules = list(range(rules.leaves))
    assert len(all_rules) > 1
    for removed in all_rules[:-1]:  # The default rule cannot be removed.
        assert count_correct([index for index in all_rules if index != removed]) <= count_correct(all_rules)


def weighted_table(weights, population_weights=None):
    """Return a table of two random columns, whose third class has no rows."""
    rng = np.random.default_rng(0)
    values = rng.random((2, len(weights)))
    labels = (rng.random(len(weights)) < values[0] / 2).astype(np.intp)
    return Dataset(values, np.zeros(2, int), labels, 3, None, weights, population_weights=population_weights)


@pytest.mark.parametrize(
    ("draw", "tolerance"),
    [
        (lambda rng: rng.integers(0, 100, 5000).astype(float), 0),
        (lambda rng: rng.choice([1e-6, 0.3, 0.31, 1e6], 5000), 1e-12),
        (lambda rng: rng.lognormal(0, 2, 100), 1e-12),
        (lambda rng: rng.lognormal(0, 2, 5000) * (rng.random(5000) < 0.9), 0.005),
    ],
    ids=["whole", "few", "few rows", "continuous"],
)
def test_bitmaps_count_the_weights_to_fit_by_and_those_of_the_population(draw, tolerance):
    rng = np.random.default_rng(1)
    data = weighted_table(draw(rng), draw(rng))
    rows = rng.permutation(len(data))[10:]
    bitmaps = RowBitmaps(data, rows, np.ones(3))
    passing = rows[data.values[0, rows] > 0.5]
    for counter, table in ((bitmaps, data), (bitmaps.population, data.population)):
        assert counter.count(counter.all_rows) == pytest.approx(table.class_totals(rows), rel=1e-12)
        assert counter.count(counter.rows_passing(X_HIGH)) == pytest.approx(table.class_totals(passing), rel=tolerance)


def test_scores_are_probabilities_in_the_population_whatever_the_costs():
    table = weighted_table(np.ones(5000))
    population_weights = np.where(table.labels == 0, 20.0, 1.0)
    relative_costs = np.where((table.labels == 1) & (table.values[1] > 0.5), 1.9, 0.1)
    data = weighted_table(relative_costs, population_weights)
    scores = score_rule_list([DraftRule(1, (Z_HIGH,))], 0, data, np.arange(len(data))).outcomes.scores
    matches = data.values[1] > 0.5
    expected = [np.average(data.labels[rows], weights=population_weights[rows]) for rows in (matches, ~matches)]
    assert scores[:, 1] == pytest.approx(expected, rel=0.01)


def payments(n_rows, seed):
    """Return payments of which about 7% are bad, whatever their log-normal amount."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(n_rows, 3)), columns=["a", "b", "c"])
    frame["amount"] = rng.lognormal(3.5, 1.2, n_rows)
    frame["y"] = (rng.logistic(size=n_rows) < 1.3 * frame.a + frame.b - 3.6).astype(int)
    return frame


COSTS = {"cost_miss": "amount", "cost_alarm": 2}


@pytest.mark.parametrize("is_sampled", [False, True])
@pytest.mark.parametrize(("limit", "value"), [("min_precision", 0.3), ("max_fpr", 0.05), ("max_flagged", 0.05)])
def test_a_limit_holds_on_rows_while_costs_lower_the_cost(limit, value, is_sampled):
    training = payments(12_000, 0)
    options = {"target": "y", "positive": 1, "max_rules": 5, "estimate": False, limit: value}
    if is_sampled:
        training = training[(training.y == 1) | (training.index % 4 == 0)]
        training = training.assign(w=np.where(training.y == 1, 1, 4))
        options["weight"] = "w"
    fresh = payments(50_000, 1)
    is_bad = (fresh.y == 1).to_numpy()

    def flags(**costs):
        return auc45cli.train(training, **options, **costs).predict(fresh)["prediction"].astype(int).to_numpy() == 1

    def cost(flagged):
        return fresh.amount[is_bad & ~flagged].sum() + 2 * (flagged & ~is_bad).sum()

    flagged = flags(**COSTS)
    if limit == "min_precision":
        assert is_bad[flagged].mean() >= 0.9 * value
    else:
        assert flagged[~is_bad if limit == "max_fpr" else ...].mean() <= 1.2 * value
    assert cost(flagged) <= 1.05 * cost(flags())


@pytest.mark.parametrize("options", [COSTS, {"max_fpr": 0.03}, {**COSTS, "min_precision": 0.3}])
def test_sharing_work_between_multipliers_changes_no_list(options, monkeypatch):
    table = payments(2000, 0)

    def rules():
        return [rule.text for rule in auc45cli.train(table, "y", 1, rule_list=True, estimate=False, **options).rules]

    shared = rules()
    assert shared

    def start_afresh(*arguments):
        return lambda multiplier: BudgetedListBuilder(*arguments)(multiplier)

    monkeypatch.setattr("auc45cli.learn.learners.rule_list.BudgetedListBuilder", start_afresh)
    assert rules() == shared
