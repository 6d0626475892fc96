"""The forms of a model: a tree, an ordered rule list and a scorecard."""

from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from auc45cli.arrays import Floats, Ints, crosstab, normalize, sum_by
from auc45cli.model.conditions import Conditions, paths
from auc45cli.model.outcomes import Outcomes, Predictions
from auc45cli.model.scorecard import Scorecard
from auc45cli.model.tree import BLEND, Tree, at_root

_TIE_BREAK = 1e-9  # Class shares this close are tied, and the first wins.


@dataclass(frozen=True)
class Cutoff:
    """A policy's verdict on a blended row: it is positive from this score on."""

    positive: int
    score: float


@dataclass(frozen=True)
class TreeClassifier:
    tree: Tree
    outcomes: Outcomes
    class_weights: Floats  # [classes]. What each class was worth in training.
    cutoff: Cutoff | None = None

    @property
    def blend_weights(self) -> Floats:
        """[classes]. The weights under which leaves are blended, and the likeliest class is the answer."""
        if self.cutoff is None:
            return self.class_weights
        return np.where(np.arange(2) == self.cutoff.positive, 1 - self.cutoff.score, self.cutoff.score)

    @property
    def leaves(self) -> int:
        return int(self.tree.is_leaf.sum())

    @property
    def depth(self) -> int:
        return len(self.tree.levels) - 1

    def columns(self) -> set[int]:
        return set(self.tree.splits.column[~self.tree.is_leaf].tolist())

    def rules(self) -> list[tuple[int, Conditions]]:
        return [(node, conditions) for node, _, conditions in paths(self.tree) if self.tree.is_leaf[node]]

    def predict(self, values: Floats, rows: Ints | None = None) -> Predictions:
        """Answer for some rows, or for all."""
        rows = np.arange(values.shape[1]) if rows is None else rows
        flow = self.tree.route(values, at_root(rows))
        outcome = np.zeros(values.shape[1], np.intp)
        outcome[flow.row] = flow.node
        answers = self.outcomes.answers(outcome.take(rows))
        if flow.weight is not None:
            blends = np.flatnonzero(np.bincount(flow.row, minlength=values.shape[1]).take(rows) > 1)
            weighted = normalize(self.outcomes.scores * self.blend_weights)[flow.node] * flow.weight[:, None]
            mixed = np.column_stack([sum_by(flow.row, part, values.shape[1])[rows[blends]] for part in weighted.T])
            answers.outcome[blends], answers.label[blends] = BLEND, majority(mixed)
            answers.scores[blends] = normalize(mixed / self.blend_weights)
        return answers


@dataclass(frozen=True)
class RuleList:
    """The first rule whose conditions hold answers. The last has none: it is the default."""

    conditions: tuple[Conditions, ...]
    outcomes: Outcomes

    @property
    def leaves(self) -> int:
        return len(self.conditions)

    @property
    def depth(self) -> int:
        return max(map(len, self.conditions))

    def columns(self) -> set[int]:
        return {condition.column for conditions in self.conditions for condition in conditions}

    def rules(self) -> list[tuple[int, Conditions]]:
        return list(enumerate(self.conditions))

    def predict(self, values: Floats, rows: Ints | None = None) -> Predictions:
        """Answer for some rows, or for all."""
        return self.outcomes.answers(first_rule(self.conditions, values, rows))


Classifier: TypeAlias = TreeClassifier | RuleList | Scorecard


def majority(rates: Floats) -> Ints:
    """The likeliest class in each of [n, classes]."""
    label: Ints = (rates > rates.max(axis=1, keepdims=True) - _TIE_BREAK).argmax(axis=1)
    return label


def first_rule(rules: tuple[Conditions, ...], values: Floats, rows: Ints | None) -> Ints:
    """The first of some rules that holds for each row."""
    outcome = np.zeros(values.shape[1], np.intp)
    waiting = np.arange(values.shape[1]) if rows is None else rows
    for number, conditions in enumerate(rules):
        fired = waiting
        for condition in conditions:
            fired = fired[condition.holds(values[condition.column].take(fired))]
        outcome[fired] = number + 1
        waiting = waiting[outcome.take(waiting) == 0]
    return (outcome if rows is None else outcome[rows]) - 1


def recounted(classifier: Classifier, answers: Predictions, labels: Ints) -> Classifier:
    """With the counts of the rows that got these answers. Blended rows reach no outcome."""
    whole = answers.outcome != BLEND
    counts = crosstab(answers.outcome[whole], labels[whole], classifier.outcomes.scores.shape)
    if isinstance(classifier, TreeClassifier):
        counts = classifier.tree.add_up(counts)
    if isinstance(classifier, Scorecard):
        by_line = [np.bincount(labels[holds], minlength=2) for holds in answers.applied.T]
        classifier = replace(classifier, line_counts=np.array(by_line, np.intp).reshape(-1, 2))
    return replace(classifier, outcomes=replace(classifier.outcomes, counts=counts.astype(np.intp)))
