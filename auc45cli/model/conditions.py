"""This module defines a rule's condition on one column, and finds the conditions along a tree's paths."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from auc45cli.arrays import Bools, Floats, Ints
from auc45cli.model.tree import Splits, Tree

# A recoding gives some nominal columns new codes. For each such column it has the old code of every new category, and
# last the old code as which an unseen category is to be treated.
Recoding: TypeAlias = Mapping[int, Ints]


@dataclass(frozen=True)
class Condition:
    """A condition asks for either a range, `low < value <= high`, or a set of categories.

    No known value passes an empty set of categories, so that set expresses `is missing` on a column of any kind.
    """

    column: int
    missing: bool  # Whether a missing value passes.
    low: float | None = None
    high: float | None = None
    values: frozenset[int] | None = None  # The codes of the categories.
    negated: bool = False  # If this is set, the categories outside `values` pass, and so do unseen ones.

    def holds(self, values: Floats) -> Bools:
        """Return whether each value of this condition's column passes."""
        is_missing = np.isnan(values)
        passes: Bools = ~is_missing
        if self.values is not None:
            passes &= np.isin(values, list(self.values), invert=self.negated)
        if self.low is not None:
            passes &= values > self.low
        if self.high is not None:
            passes &= values <= self.high
        return passes | is_missing if self.missing else passes

    def negated_if_shorter(self, n_categories: int) -> "Condition":
        """Return the condition that lists either the passing or the failing categories, whichever are fewer.

        The result agrees with this condition on every known category, but may treat unseen ones differently.
        """
        if not self.values:
            return self
        others = frozenset(range(n_categories)) - self.values
        # On a tie, the version without a negation is easier to read.
        is_better = len(others) < len(self.values) or (len(others) == len(self.values) and self.negated)
        return replace(self, values=others, negated=not self.negated) if others and is_better else self

    def recoded(self, recoding: Recoding) -> "Condition":
        """Return the same condition on the new codes."""
        if self.column not in recoding:
            return self
        passes = self.holds(recoding[self.column].astype(float))
        unseen_passes = bool(passes[-1])
        return replace(self, values=frozenset(np.flatnonzero(passes != unseen_passes).tolist()), negated=unseen_passes)

    def __and__(self, other: "Condition") -> "Condition":
        """Return the condition that holds where both hold. Both must be on the same column."""
        missing = self.missing and other.missing
        if self.values is None and other.values is None:
            low = max((bound for bound in (self.low, other.low) if bound is not None), default=None)
            high = min((bound for bound in (self.high, other.high) if bound is not None), default=None)
            if low is None or high is None or low < high:
                return Condition(self.column, missing, low, high)
        if self.values is None or other.values is None:
            # The ranges do not overlap, or one of the conditions is `is missing`. No known value passes.
            return Condition(self.column, missing, values=frozenset())
        if self.negated and other.negated:
            return Condition(self.column, missing, values=self.values | other.values, negated=True)
        if self.negated:
            return other & self
        values = self.values - other.values if other.negated else self.values & other.values
        return Condition(self.column, missing, values=values)


Conditions = tuple[Condition, ...]


def add_condition(conditions: Conditions, new: Condition) -> Conditions:
    """Return the conditions with one more. If one is on the same column already, the two are merged."""
    if all(condition.column != new.column for condition in conditions):
        return (*conditions, new)
    return tuple(condition & new if condition.column == new.column else condition for condition in conditions)


def branch_conditions(splits: Splits, node: int) -> list[Condition]:
    """Return the condition that leads into each branch of a node."""
    column = int(splits.column[node])
    missing_branch = int(splits.missing[node])
    threshold = float(splits.threshold[node])
    if threshold == np.inf:
        return [Condition(column, False), Condition(column, True, values=frozenset())]
    if not np.isnan(threshold):
        return [
            Condition(column, missing_branch == 0, high=threshold),
            Condition(column, missing_branch == 1, low=threshold),
        ]

    positions = slice(splits.listed_start[node], splits.listed_start[node] + splits.n_listed[node])
    listed = splits.listed[positions].tolist()
    categories_by_branch: list[set[int]] = [set() for _ in range(splits.branches[node])]
    for category, branch in zip(listed, splits.listed_branch[positions].tolist(), strict=True):
        categories_by_branch[branch].add(category)
    conditions = []
    for branch, categories in enumerate(categories_by_branch):
        # The branch that takes unlisted categories is described by the categories that it does not take.
        takes_unlisted = bool(branch == splits.other[node])
        values = frozenset(listed) - categories if takes_unlisted else frozenset(categories)
        conditions.append(Condition(column, branch == missing_branch, values=values, negated=takes_unlisted))
    return conditions


def walk_paths(
    tree: Tree, *, merge: bool = True, is_expanded: Bools | None = None
) -> Iterator[tuple[int, int, Conditions]]:
    """Yield each node in depth-first order, with its depth and the conditions that lead to it.

    With `merge`, the conditions on one column are merged into one. With `is_expanded`, only the children of the marked
    nodes are visited.
    """
    stack: list[tuple[int, int, Conditions]] = [(0, 0, ())]
    while stack:
        node, depth, path = stack.pop()
        yield node, depth, path
        if tree.is_leaf[node] or (is_expanded is not None and not is_expanded[node]):
            continue
        branches = list(zip(tree.children(node), branch_conditions(tree.splits, node), strict=True))
        for child, condition in reversed(branches):
            stack.append((child, depth + 1, add_condition(path, condition) if merge else (*path, condition)))
