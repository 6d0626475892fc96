"""This module defines the decision tree as a form of model. The tree's arrays and routing are in `model.tree`."""

from collections.abc import Sized
from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np
from pydantic import Field

from auc45cli.arrays import TINY, Floats, Ints, normalize, sum_by
from auc45cli.data.schema import Schema
from auc45cli.errors import require
from auc45cli.model.conditions import Conditions, Recoding, walk_paths
from auc45cli.model.forms.classifier import Outcomes, Predictions
from auc45cli.model.forms.one_rule_per_row import OneRulePerRowClassifier, reported_scores
from auc45cli.model.forms.records import Index, Record, Weight
from auc45cli.model.tree import BLEND, LEAF, Splits, Tree, at_root

_TIE_TOLERANCE = 1e-9  # Class shares that differ by less than this are tied, and the first class wins.
_INTEGER_ARRAYS = [name for name in Splits.__annotations__ if name != "threshold"]

_IndexOrMinusOne = Annotated[int, Field(ge=-1, lt=2**31)]  # LEAF and BLEND are both -1.


class _TreeRecord(Record):
    """This record stores the arrays of `Splits` and `Tree`. JSON has no NaN or infinity, so both become null."""

    column: list[_IndexOrMinusOne]
    branches: list[Index]
    threshold: list[float | None]
    missing: list[_IndexOrMinusOne]
    other: list[_IndexOrMinusOne]
    n_listed: list[Index]
    listed: list[Index]
    listed_branch: list[Index]
    weights: list[list[Weight]]
    class_weights: list[Annotated[Weight, Field(ge=1e-150)]]
    cutoff: Annotated[float, Field(gt=0, lt=1)] | None = None


@dataclass(frozen=True)
class Cutoff:
    """Under a budget or costs, a blended row is predicted positive if its score is at least this cutoff."""

    positive: int  # The positive class.
    score: float


@dataclass(frozen=True, kw_only=True)
class TreeClassifier(OneRulePerRowClassifier):
    """A tree has one outcome for each node, and one rule for each leaf."""

    tree: Tree
    class_weights: Floats  # Shape [classes]. The weight that each class had in training.
    cutoff: Cutoff | None = None

    form = "tree"
    noun = "tree"
    trivial_description = "is a single leaf"
    record_type = _TreeRecord

    @property
    def leaves(self) -> int:
        return int(self.tree.is_leaf.sum())

    @property
    def depth(self) -> int:
        return len(self.tree.levels) - 1

    def used_columns(self) -> set[int]:
        return set(self.tree.splits.column[~self.tree.is_leaf].tolist())

    def named_categories(self, column: int) -> set[int]:
        splits = self.tree.splits
        node = np.repeat(np.arange(len(splits)), splits.n_listed)
        is_named = (splits.column[node] == column) & (splits.listed_branch != splits.other[node])
        return set(splits.listed[is_named].tolist())

    def recoded(self, recoding: Recoding) -> Self:
        splits = self.tree.splits
        nodes = np.flatnonzero(np.isin(splits.column, list(recoding))).tolist()
        if not nodes:
            return self
        listed = np.split(splits.listed, splits.listed_start[1:])
        listed_branch = np.split(splits.listed_branch, splits.listed_start[1:])
        other = splits.other.copy()
        for node in nodes:
            old_codes = recoding[int(splits.column[node])]
            branch = splits.category_branch(np.full(len(old_codes), node), old_codes)
            other[node] = branch[-1]
            is_listed = branch[:-1] != other[node]
            is_listed[0] |= not is_listed.any()  # A nominal test is known by its having a listed category.
            listed[node] = np.flatnonzero(is_listed)
            listed_branch[node] = branch[listed[node]]
        splits = replace(
            splits,
            other=other,
            n_listed=np.array(list(map(len, listed))),
            listed=np.concatenate(listed),
            listed_branch=np.concatenate(listed_branch),
        )
        return replace(self, tree=replace(self.tree, splits=splits))

    def predict(self, values: Floats, rows: Ints | None = None) -> Predictions:
        n_rows = values.shape[1]
        if rows is None:
            rows = np.arange(n_rows)
        routed = self.tree.route(values, at_root(rows))
        leaf_of_row = np.zeros(n_rows, np.intp)
        leaf_of_row[routed.row] = routed.node
        predictions = self.outcomes.predictions_for(leaf_of_row.take(rows))
        if routed.weight is None:
            return predictions

        # A row that reached several leaves gets the mean of their scores, weighted by its share in each.
        blended = np.flatnonzero(np.bincount(routed.row, minlength=n_rows).take(rows) > 1)
        class_weights = self._class_weights_for_blending
        leaf_scores = normalize(self.outcomes.scores * class_weights)[routed.node] * routed.weight[:, None]
        mean_scores = np.column_stack([sum_by(routed.row, scores, n_rows)[rows[blended]] for scores in leaf_scores.T])
        predictions.outcome[blended] = BLEND
        predictions.label[blended] = majority_class(mean_scores)
        predictions.scores[blended] = normalize(mean_scores / class_weights)
        return predictions

    @property
    def _class_weights_for_blending(self) -> Floats:
        """Return class weights under which the class with the highest weighted score is the one to predict."""
        if self.cutoff is None:
            return self.class_weights
        return np.where(np.arange(2) == self.cutoff.positive, 1 - self.cutoff.score, self.cutoff.score)

    @property
    def blends(self) -> bool:
        return bool((self.tree.splits.missing == BLEND).any())

    def with_counts(self, predictions: Predictions, labels: Ints, weights: Floats | None) -> Self:
        """Count the rows at the leaves, and give each inner node the sum of the leaves below it."""
        at_leaves = super().with_counts(predictions, labels, weights).outcomes
        counts = self.tree.subtree_sums(at_leaves.counts.astype(float)).astype(np.intp)
        sums = None if at_leaves.weights is None else self.tree.subtree_sums(at_leaves.weights)
        return replace(self, outcomes=replace(at_leaves, counts=counts, weights=sums))

    def rule_conditions(self) -> dict[int, Conditions]:
        return {node: conditions for node, _, conditions in walk_paths(self.tree) if self.tree.is_leaf[node]}

    def rule_order(self, positive: int | None) -> Ints:
        """Order the leaves by class, with the positive class first, and then by falling score.

        Within a class, the leaves that no training row reached come last.
        """
        leaves = np.flatnonzero(self.tree.is_leaf)
        labels = self.outcomes.label[leaves]
        scores = reported_scores(labels, self.outcomes.scores[leaves], positive)
        is_empty = self.tree.weights[leaves].sum(axis=1) == 0
        class_order = labels if positive is None else labels != positive
        return leaves[np.lexsort((-scores, is_empty, class_order))]

    def importances(self, n_columns: int, class_totals: Floats) -> Floats:
        """Add up the decrease in class-balanced Gini impurity over each column's tests."""
        tree = self.tree
        balanced_weights = tree.weights / np.maximum(tree.weights[0], TINY)
        purity = (balanced_weights * normalize(balanced_weights)).sum(axis=1)
        impurity_decrease = tree.child_sums(purity) - purity
        importances = np.zeros(n_columns)
        np.add.at(importances, tree.splits.column[~tree.is_leaf], impurity_decrease[~tree.is_leaf])
        return importances

    def to_record(self) -> _TreeRecord:
        splits = self.tree.splits
        return _TreeRecord(
            **{name: getattr(splits, name).tolist() for name in _INTEGER_ARRAYS},
            threshold=[value if np.isfinite(value) else None for value in splits.threshold.tolist()],
            weights=self.tree.weights.tolist(),
            class_weights=self.class_weights.tolist(),
            cutoff=self.cutoff.score if self.cutoff else None,
        )

    @classmethod
    def from_record(cls, record: _TreeRecord, outcomes: Outcomes, schema: Schema) -> Self:
        _check_lengths(record, len(outcomes.label), len(schema.classes))
        require(max(record.column) < len(schema.columns), "a test refers to an unknown column")
        require(record.cutoff is None or schema.positive is not None, "a cutoff has no positive class")
        integer_arrays = {name: np.array(getattr(record, name), np.intp) for name in _INTEGER_ARRAYS}
        splits = Splits(**integer_arrays, threshold=np.array(record.threshold, float))
        n_categories = np.where(splits.column == LEAF, 0, schema.n_categories[splits.column])
        # A test on an ordered column that has no threshold asks only whether the value is missing.
        tests_missingness = (splits.column != LEAF) & (n_categories == 0) & np.isnan(splits.threshold)
        splits.threshold[tests_missingness] = np.inf
        tree = Tree(splits, np.array(record.weights, float))
        _check_structure(tree, n_categories)
        return cls(
            tree=tree,
            outcomes=outcomes,
            class_weights=np.array(record.class_weights, float),
            cutoff=None if record.cutoff is None else Cutoff(schema.positive or 0, record.cutoff),
        )


def majority_class(shares: Floats) -> Ints:
    """Return the class with the largest share in each row of `shares`, which has the shape [n, classes]."""
    label: Ints = (shares > shares.max(axis=1, keepdims=True) - _TIE_TOLERANCE).argmax(axis=1)
    return label


def _check_lengths(record: _TreeRecord, n_nodes: int, n_classes: int) -> None:
    """Raise ValueError unless the stored arrays have the right lengths."""
    node_arrays: tuple[Sized, ...] = (
        record.column,
        record.branches,
        record.threshold,
        record.missing,
        record.other,
        record.n_listed,
        record.weights,
    )
    require(set(map(len, node_arrays)) == {n_nodes}, "the tree's arrays differ in length")
    n_listed = sum(record.n_listed)
    require(len(record.listed) == len(record.listed_branch) == n_listed, "the listed categories are miscounted")
    require({len(record.class_weights), *map(len, record.weights)} == {n_classes}, "a node lacks a class")


def _check_structure(tree: Tree, n_categories: Ints) -> None:
    """Raise ValueError unless rows can be routed safely. `n_categories` is that of each node's column."""
    splits = tree.splits
    is_inner = splits.column != LEAF
    is_ordered = is_inner & (n_categories == 0)
    require((splits.branches[is_ordered] == 2).all(), "a threshold does not have two branches")
    require((splits.branches[is_inner] >= 2).all(), "a test has fewer than two branches")
    require((splits.branches[~is_inner] == 0).all(), "a leaf has branches")

    # The children's positions follow from the numbers of branches. If each comes after its parent, there is no cycle.
    is_one_tree = tree.n_roots == 1 and (tree.first_child > np.arange(len(tree)))[is_inner].all()
    require(is_one_tree, "the branches do not form a tree")
    require(np.isnan(splits.threshold[~is_ordered]).all(), "a threshold is not on an ordered column")

    require((splits.missing[splits.threshold == np.inf] == 1).all(), "a test for missing values is reversed")
    last_default = np.maximum(splits.missing, splits.other)
    require((last_default < np.maximum(splits.branches, 1)).all(), "missing or unseen values go to an unknown branch")
    require((splits.missing[~is_inner] == 0).all(), "a leaf has a branch for missing values")
    blends_missing = splits.missing[splits.other == BLEND] == BLEND
    require(blends_missing.all(), "a test blends unseen values but not missing ones")

    require(np.array_equal(splits.n_listed > 0, n_categories > 0), "categories are listed at the wrong nodes")
    node_of_listed = np.repeat(np.arange(len(tree)), splits.n_listed)
    is_sorted = (np.diff(splits.listed)[np.diff(node_of_listed) == 0] > 0).all()
    is_known = (splits.listed < n_categories[node_of_listed]).all()
    require(is_sorted and is_known, "a listed category is unknown or out of order")
    require((splits.listed_branch < splits.branches[node_of_listed]).all(), "a listed category has no branch")


CLASSIFIER = TreeClassifier
