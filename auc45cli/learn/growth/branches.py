"""This module turns the search's results, which are in codes, into splits on real values.

Every split gets a branch for any row that may come later, even one with a missing value or an unseen category.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from auc45cli.arrays import Bools, Floats, Ints, crosstab, expand_runs, run_argmax, run_offsets
from auc45cli.learn.growth.thresholds import place_threshold
from auc45cli.learn.search.ranks import MISSING, RankedColumns
from auc45cli.learn.search.scoring import WEIGHT_TOLERANCE, BestSplits, CategoryBins
from auc45cli.learn.search.split import ColumnSplits
from auc45cli.learn.settings import GrowthSettings
from auc45cli.model.tree import BLEND, Splits

# In a multiway split of a column with more categories than this, those that the node has not seen share one branch.
_MAX_CATEGORIES_FOR_EMPTY_BRANCHES = 100


class _NominalBranches(NamedTuple):
    """These arrays describe the nominal splits of a level. Their elements for other nodes have no meaning."""

    n_branches: Ints  # Shape [nodes].
    missing: Ints  # Shape [nodes]. The branch of a missing value.
    other: Ints  # Shape [nodes]. The branch of a category that is not listed.
    listed: CategoryBins  # The categories that the splits list. Each segment is a node.


def build_splits(
    column_splits: ColumnSplits,
    column: Ints,
    ranks: RankedColumns,
    settings: GrowthSettings,
    smoothed: BestSplits | None = None,
) -> Splits:
    """Return the best split of the given column at each node. `column` has the shape [nodes], and may hold LEAF.

    If `smoothed` is given, its thresholds replace those of the numeric columns.
    """
    n_nodes = len(column)
    n_branches, missing, other = np.zeros((3, n_nodes), np.intp)
    threshold = np.full(n_nodes, np.nan)
    for best, index, node in _chosen_cuts(column_splits, column, ranks, smoothed):
        n_branches[node] = 2
        threshold[node], missing[node] = _numeric_splits(best, index, column[node], ranks, settings)

    bins = _chosen_bins(column_splits, column, ranks)
    is_nominal: Bools = np.bincount(bins.segment, minlength=n_nodes) > 0
    if settings.multiway:
        nominal = _multiway_branches(bins, ranks.data.n_categories[column] * is_nominal, settings)
    else:
        nominal = _two_way_branches(bins, n_nodes)
    n_branches[is_nominal] = nominal.n_branches[is_nominal]
    missing[is_nominal] = nominal.missing[is_nominal]
    other[is_nominal] = nominal.other[is_nominal]
    return Splits(
        column=column,
        branches=n_branches,
        threshold=threshold,
        missing=missing,
        other=other,
        n_listed=np.bincount(nominal.listed.segment, minlength=n_nodes),
        listed=nominal.listed.code - 1,  # Categories count from 0, and their codes from 1.
        listed_branch=nominal.listed.branch,
    )


def _find_chosen(segment: Ints, block_columns: Ints, column: Ints) -> tuple[Ints, Ints]:
    """Return the indexes of the elements of `segment` whose column is the one chosen at their node, and those nodes."""
    index_in_block, node = np.divmod(segment, len(column))
    index = np.flatnonzero(column[node] == block_columns[index_in_block])
    return index, node[index]


def _chosen_cuts(
    column_splits: ColumnSplits, column: Ints, ranks: RankedColumns, smoothed: BestSplits | None
) -> Iterator[tuple[BestSplits, Ints, Ints]]:
    """Yield each result of a numeric search that holds chosen splits, with their indexes in it and their nodes."""
    if smoothed is not None:
        if len(smoothed.segment):
            yield smoothed, np.arange(len(smoothed.segment)), smoothed.segment
        return
    for block_columns, best in column_splits.blocks:
        if not ranks.data.n_categories[block_columns[0]]:
            index, node = _find_chosen(best.segment, block_columns, column)
            if len(index):
                yield best, index, node


def _chosen_bins(column_splits: ColumnSplits, column: Ints, ranks: RankedColumns) -> CategoryBins:
    """Return the bins of the chosen nominal columns, in order of node. Each segment of the result is a node."""
    parts = [CategoryBins()]  # An empty part lets the arrays be concatenated even if no column is nominal.
    for block_columns, best in column_splits.blocks:
        if ranks.data.n_categories[block_columns[0]]:
            index, node = _find_chosen(best.bins.segment, block_columns, column)
            parts.append(CategoryBins(node, best.bins.code[index], best.bins.branch[index], best.bins.size[index]))
    node = np.concatenate([part.segment for part in parts])
    order = np.argsort(node, kind="stable")
    return CategoryBins(
        segment=node[order],
        code=np.concatenate([part.code for part in parts])[order],
        branch=np.concatenate([part.branch for part in parts])[order],
        size=np.concatenate([part.size for part in parts])[order],
    )


def _numeric_splits(
    best: BestSplits, index: Ints, column: Ints, ranks: RankedColumns, settings: GrowthSettings
) -> tuple[Floats, Ints]:
    """Return the threshold of each indexed split, and the branch that it gives to missing values."""
    code_below = best.code_below[index]
    code_above = best.code_above[index]
    # A cut with no value below it asks only whether the value is missing. A tree stores that as an infinite threshold,
    # with the missing values in the second branch.
    tests_missing = code_below == MISSING
    below = ranks.decode(column, np.where(tests_missing, code_above, code_below))
    above = ranks.decode(column, code_above)
    threshold = np.where(tests_missing, np.inf, place_threshold(below, above, settings.threshold_placement))
    return threshold, np.where(tests_missing, 1, best.missing_branch[index])


def _two_way_branches(bins: CategoryBins, n_nodes: int) -> _NominalBranches:
    """Describe splits into two groups of categories.

    Whatever a node has not seen takes the branch that got more of the weight of its known values.
    """
    is_known = bins.code != MISSING
    larger_branch = crosstab(bins.segment, bins.branch, (n_nodes, 2), bins.size * is_known).argmax(axis=1)
    missing = larger_branch.copy()
    missing[bins.segment[~is_known]] = bins.branch[~is_known]
    listed = CategoryBins(bins.segment[is_known], bins.code[is_known], bins.branch[is_known])
    return _NominalBranches(np.full(n_nodes, 2), missing, larger_branch, listed)


def _multiway_branches(bins: CategoryBins, n_categories: Ints, settings: GrowthSettings) -> _NominalBranches:
    """Describe splits with a branch for each category. `n_categories` has the shape [nodes], and is 0 at other nodes.

    The listed categories come first. Then come a branch for the unlisted categories, if there are any, and one for
    missing values, if the node has seen any and they are not blended.
    """
    n_nodes = len(n_categories)
    is_known = bins.code != MISSING
    # The arrays whose names begin with `seen` have one element for each category that a node has seen.
    seen_node = bins.segment[is_known]
    seen_code = bins.code[is_known]
    n_seen = np.bincount(seen_node, minlength=n_nodes)
    seen_index_in_node = np.arange(len(seen_node)) - run_offsets(n_seen)[seen_node]
    lists_all = n_categories <= _MAX_CATEGORIES_FOR_EMPTY_BRANCHES
    seen_branch = np.where(lists_all[seen_node], seen_code - 1, seen_index_in_node)

    n_listed = np.where(lists_all, n_categories, n_seen)
    listed_node, listed_branch = expand_runs(n_listed)
    listed_code = listed_branch + 1  # This is right where all are listed. The next line corrects the other nodes.
    listed_code[run_offsets(n_listed)[seen_node] + seen_branch] = seen_code
    listed = CategoryBins(listed_node, listed_code, listed_branch)
    has_unlisted = n_listed < n_categories
    n_branches = n_listed + has_unlisted
    if settings.blend_missing:
        return _NominalBranches(n_branches, np.full(n_nodes, BLEND), np.where(has_unlisted, n_listed, BLEND), listed)

    largest_branch = np.zeros(n_nodes, np.intp)
    largest_seen = run_argmax(bins.size[is_known], seen_node, n_nodes, WEIGHT_TOLERANCE)
    largest_branch[seen_node[largest_seen]] = seen_branch[largest_seen]
    has_missing = np.bincount(bins.segment[~is_known], minlength=n_nodes) > 0
    missing = np.where(has_missing, n_branches, largest_branch)
    other = np.where(has_unlisted, n_listed, largest_branch)
    return _NominalBranches(n_branches + has_missing, missing, other, listed)
