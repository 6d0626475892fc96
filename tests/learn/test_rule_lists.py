"""The four steps from leaves to a list, each on a table that shows it."""

import numpy as np
import pytest
from tables import DATASETS, load

import auc45cli
from auc45cli.data.dataset import Dataset
from auc45cli.learn.rules.cover import Cover, DraftRule
from auc45cli.learn.rules.measures import AucMeasure, C45Measure
from auc45cli.learn.rules.steps import choose_subset, drop_conditions, drop_harmful, order_classes
from auc45cli.model.conditions import Condition
from auc45cli.model.forms.rule_list import first_matching_rule

X_HIGH, X_LOW, Z_HIGH = Condition(0, False, low=0.5), Condition(0, False, high=0.5), Condition(1, False, low=0.5)


def cover_of(counts):
    """`counts` gives the (negatives, positives) of each (x, z)."""
    x, z, label = np.array([(*key, label) for key in counts for label in (0, 1) for _ in range(counts[key][label])]).T
    data = Dataset(np.array([x, z], float), np.zeros(2, int), label, n_classes=2, positive=1)
    return Cover(data, np.arange(len(data)), np.ones(2))


ONLY_X_MATTERS = cover_of({(0, 0): (30, 0), (0, 1): (30, 2), (1, 0): (1, 20), (1, 1): (0, 20)})
both_measures = pytest.mark.parametrize("measure", [C45Measure(ONLY_X_MATTERS, 0.25), AucMeasure(ONLY_X_MATTERS)])


@both_measures
def test_step_1_drops_a_condition_that_does_not_help(measure):
    assert drop_conditions([DraftRule(1, (X_HIGH, Z_HIGH))], ONLY_X_MATTERS, measure) == [DraftRule(1, (X_HIGH,))]


@both_measures
def test_step_2_drops_a_rule_that_adds_nothing(measure):
    rules = [DraftRule(1, (X_HIGH, Z_HIGH)), DraftRule(1, (X_HIGH,)), DraftRule(1, (Z_HIGH,))]
    assert choose_subset(rules, ONLY_X_MATTERS, measure, np.random.default_rng(0)) == [rules[1]]


def test_step_3_puts_first_the_class_with_fewer_false_positives():
    negative, positive = DraftRule(0, (X_LOW,)), DraftRule(1, (X_HIGH,))
    assert order_classes([[negative], [positive]], ONLY_X_MATTERS) == ([positive, negative], 0)


def test_step_4_drops_a_rule_that_spoils_more_than_it_saves():
    good, bad, idle = DraftRule(1, (X_HIGH,)), DraftRule(1, (Z_HIGH,)), DraftRule(0, (X_LOW,))
    assert drop_harmful([good, bad, idle], 0, ONLY_X_MATTERS, keep_neutral=True) == [good, idle]
    assert drop_harmful([good, bad, idle], 0, ONLY_X_MATTERS, keep_neutral=False) == [good]


@pytest.mark.parametrize("name", ["german.arff", "contraceptive.csv", "haberman.csv", "ecoli.csv", "pima.csv"])
@pytest.mark.parametrize("algorithm", ["c45", "id3"])
def test_no_rule_of_a_finished_list_does_harm(name, algorithm):
    data = load(DATASETS / name).data
    rules = auc45cli.train(DATASETS / name, algorithm=algorithm, rule_list=True, estimate=False).classifier

    def right(kept):
        fired = first_matching_rule(tuple(rules.conditions[at] for at in kept), data.values, None)
        return (rules.outcomes.label[kept][fired] == data.labels).sum()

    every = list(range(rules.leaves))
    assert max(right([at for at in every if at != gone]) for gone in every[:-1]) <= right(every)
