"""What a rule asks of one column, and the conditions along a tree's paths."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from auc45cli.arrays import Bools, Floats
from auc45cli.model.tree import Splits, Tree


@dataclass(frozen=True)
class Condition:
    """Either a range, low < value <= high, or a set of categories. The empty set means `is missing`."""

    column: int
    missing: bool  # Whether a missing value passes.
    low: float | None = None
    high: float | None = None
    values: frozenset[int] | None = None
    negated: bool = False  # The categories that pass are those not in `values`, unseen ones included.

    def holds(self, values: Floats) -> Bools:
        """Test the values of this condition's column."""
        passes = np.ones(len(values), bool)
        if self.values is not None:
            passes = np.isin(values, list(self.values), invert=self.negated)
        if self.low is not None:
            passes &= values > self.low
        if self.high is not None:
            passes &= values <= self.high
        return np.where(np.isnan(values), self.missing, passes)

    def shorter_side(self, n_values: int) -> "Condition":
        """The same for all known categories, by whichever list of them is shorter: those that pass, or the rest."""
        if not self.values:
            return self
        rest = frozenset(range(n_values)) - self.values
        is_shorter = len(rest) < len(self.values) or (len(rest) == len(self.values) and self.negated)
        return replace(self, values=rest, negated=not self.negated) if rest and is_shorter else self

    def __and__(self, other: "Condition") -> "Condition":
        missing = self.missing and other.missing
        if self.values is None and other.values is None:
            low = max((bound for bound in (self.low, other.low) if bound is not None), default=None)
            high = min((bound for bound in (self.high, other.high) if bound is not None), default=None)
            if low is None or high is None or low < high:
                return Condition(self.column, missing, low, high)
        if self.values is None or other.values is None:
            return Condition(self.column, missing, values=frozenset())
        if self.negated and other.negated:
            return Condition(self.column, missing, values=self.values | other.values, negated=True)
        if self.negated:
            return other & self
        values = self.values - other.values if other.negated else self.values & other.values
        return Condition(self.column, missing, values=values)


Conditions = tuple[Condition, ...]


def merged(conditions: Conditions, more: Condition) -> Conditions:
    """Add a condition, joining it to the one on the same column if there is one."""
    if all(one.column != more.column for one in conditions):
        return (*conditions, more)
    return tuple(one & more if one.column == more.column else one for one in conditions)


def branch_conditions(tests: Splits, node: int) -> list[Condition]:
    """The condition for each branch of a node's test."""
    column, missing, threshold = int(tests.column[node]), int(tests.missing[node]), float(tests.threshold[node])
    if threshold == np.inf:
        return [Condition(column, False), Condition(column, True, values=frozenset())]
    if not np.isnan(threshold):
        return [Condition(column, missing == 0, high=threshold), Condition(column, missing == 1, low=threshold)]
    own = slice(tests.listed_start[node], tests.listed_start[node] + tests.n_listed[node])
    listed = tests.listed[own].tolist()
    groups: list[set[int]] = [set() for _ in range(tests.branches[node])]
    for category, branch in zip(listed, tests.listed_branch[own].tolist(), strict=True):
        groups[branch].add(category)
    return [
        Condition(column, branch == missing, values=frozenset(listed) - group, negated=True)
        if branch == tests.other[node]
        else Condition(column, branch == missing, values=frozenset(group))
        for branch, group in enumerate(groups)
    ]


def paths(tree: Tree, *, merge: bool = True, is_open: Bools | None = None) -> Iterator[tuple[int, int, Conditions]]:
    """Each node in reading order, its depth, and the conditions that lead to it: one a column, if they `merge`.

    With `is_open`, only the branches of those nodes are followed.
    """
    stack: list[tuple[int, int, Conditions]] = [(0, 0, ())]
    while stack:
        node, depth, path = stack.pop()
        yield node, depth, path
        if not tree.is_leaf[node] and (is_open is None or is_open[node]):
            branches = reversed(list(zip(tree.children(node), branch_conditions(tree.splits, node), strict=True)))
            stack += [(child, depth + 1, merged(path, own) if merge else (*path, own)) for child, own in branches]
