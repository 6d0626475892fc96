"""This module finds the partial order that monotonic constraints put on the leaves of a tree.

One leaf is *above* another if a row can move from the other into it by changing one column in its riskier direction.
Leaves that no such move connects are not ordered. This restricts a tree less than bounds on whole subtrees would.

The values of a column are divided into *cells*: the missing value, and then either the categories or the intervals
between the tree's thresholds. A set of cells is stored as the bits of an integer. A negative integer has all its high
bits set, which stand for the highest interval, or for the categories that the tree has not seen.
"""

from collections.abc import Container, Iterator, Sequence
from typing import TypeAlias

import numpy as np

from auc45cli.arrays import Ints
from auc45cli.model.tree import Splits, Tree

# A region gives the cells of each column that can reach a node. A column that it lacks is not restricted.
_Region: TypeAlias = dict[int, int]

_MISSING_CELL = 1
_FIRST_KNOWN_CELL = 2
_ALL_CELLS = -1
_KNOWN_CELLS = ~_MISSING_CELL


class LeafOrder:
    """This class orders the leaves of any pruned version of one tree. The tree must not blend missing values."""

    def __init__(self, tree: Tree, directions: Sequence[int]) -> None:
        """`directions` has 1 for each column with which the risk may only rise, -1 if only fall, and otherwise 0."""
        splits = tree.splits
        self._directions = directions
        self._parent: list[int] = tree.parent.tolist()
        self._column: list[int] = splits.column.tolist()
        self._children = [tree.children(node) for node in range(len(tree))]
        self._cell_below = _cells_below_thresholds(splits)
        self._regions: list[_Region] = [{}]
        for node in np.flatnonzero(~tree.is_leaf).tolist():  # The children are appended in breadth-first order.
            region = self._regions[node]
            column = self._column[node]
            for cells in _cells_of_branches(splits, node, self._cell_below.get(node)):
                self._regions.append(region | {column: region.get(column, _ALL_CELLS) & cells})

    def edges(self, leaves: Ints) -> list[tuple[int, int]]:
        """Return the positions in `leaves` of each lower leaf and each leaf just above it.

        `leaves` holds all the leaves of a pruned tree. The edges have no cycle, and the whole order follows from them.
        """
        position = {leaf: index for index, leaf in enumerate(leaves.tolist())}
        return [(position[leaf], position[upper]) for leaf in position for upper in self._just_above(leaf, position)]

    def all_above(self, leaf: int, leaves: Container[int], excluded: Container[int]) -> Iterator[int]:
        """Yield the leaves above a leaf, apart from the `excluded`, which must include every leaf above themselves."""
        seen = set()
        pending = [leaf]
        while pending:
            for upper in self._just_above(pending.pop(), leaves):
                if upper not in seen and upper not in excluded:
                    seen.add(upper)
                    pending.append(upper)
                    yield upper

    def _just_above(self, leaf: int, leaves: Container[int]) -> Iterator[int]:
        """Yield the leaves that a row of this leaf can enter by crossing one threshold in its riskier direction."""
        region = self._regions[leaf]
        node = leaf
        while node != 0:
            node = self._parent[node]
            column = self._column[node]
            direction = self._directions[column]
            if not direction or node not in self._cell_below:
                continue
            cell_below = self._cell_below[node]
            cell_above = cell_below << 1
            safer_cell, riskier_cell = (cell_below, cell_above) if direction > 0 else (cell_above, cell_below)
            if region[column] & safer_cell:
                riskier_child = self._children[node][direction > 0]
                yield from self._leaves_within(riskier_child, region | {column: riskier_cell}, leaves)

    def _leaves_within(self, top: int, region: _Region, leaves: Container[int]) -> Iterator[int]:
        """Yield the leaves under a node that some row of a region can reach."""
        pending = [top]
        while pending:
            node = pending.pop()
            if node in leaves:
                yield node
                continue
            column = self._column[node]
            cells = region.get(column, _ALL_CELLS)
            pending += [child for child in self._children[node] if self._regions[child][column] & cells]


def _cells_below_thresholds(splits: Splits) -> dict[int, int]:
    """Return, for each node that has a finite threshold, the cell of its column that ends at that threshold."""
    has_threshold = np.isfinite(splits.threshold)
    cell_below = {}
    for column in set(splits.column[has_threshold].tolist()):
        nodes = np.flatnonzero(has_threshold & (splits.column == column))
        _, ranks = np.unique(splits.threshold[nodes], return_inverse=True)
        for node, rank in zip(nodes.tolist(), ranks.tolist(), strict=True):
            cell_below[node] = _FIRST_KNOWN_CELL << rank
    return cell_below


def _cells_of_branches(splits: Splits, node: int, cell_below: int | None) -> list[int]:
    """Return the cells that a node's test sends down each of its branches."""
    if cell_below is not None:
        low_cells = ((cell_below << 1) - 1) & _KNOWN_CELLS
        cells = [low_cells, _KNOWN_CELLS & ~low_cells]
    elif splits.n_listed[node]:
        cells = _cells_of_categories(splits, node)
    else:  # This test asks only whether the value is missing.
        cells = [_KNOWN_CELLS, 0]
    cells[splits.missing[node]] |= _MISSING_CELL
    return cells


def _cells_of_categories(splits: Splits, node: int) -> list[int]:
    """Return the known cells that a nominal test sends down each of its branches."""
    start = splits.listed_start[node]
    span = slice(start, start + splits.n_listed[node])
    cells = [0] * int(splits.branches[node])
    unlisted_cells = _KNOWN_CELLS
    for category, branch in zip(splits.listed[span].tolist(), splits.listed_branch[span].tolist(), strict=True):
        cell = _FIRST_KNOWN_CELL << category
        cells[branch] |= cell
        unlisted_cells &= ~cell
    cells[splits.other[node]] |= unlisted_cells
    return cells
