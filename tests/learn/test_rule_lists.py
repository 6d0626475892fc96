"""These tests check each of the four steps from a tree's leaves to a rule list, on a table that shows its effect."""

import numpy as np
import pytest
from tables import DATASETS, load

import auc45cli
from auc45cli.data.dataset import Dataset
from auc45cli.learn.rules.bitmaps import DraftRule, RowBitmaps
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
