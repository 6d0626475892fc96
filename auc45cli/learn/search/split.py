"""This module implements AUCsplit and its counterparts: it searches every column, and chooses one for each node."""

from dataclasses import dataclass
from math import ceil
from typing import NamedTuple

import numpy as np

from auc45cli.arrays import Bools, Floats, Ints, sum_by
from auc45cli.learn.search.criteria import Criterion, auc_gain_ratio
from auc45cli.learn.search.frontier import Frontier, build_histogram
from auc45cli.learn.search.histogram import Histogram
from auc45cli.learn.search.nominal import best_groupings, cross_fitted_gain
from auc45cli.learn.search.numeric import MAX_THRESHOLD_NOISE_GAIN, best_thresholds
from auc45cli.learn.search.ranks import MIN_ELEMENTS_FOR_THREADS, MISSING, RankedColumns, SparseBlock
from auc45cli.learn.search.scoring import BestSplits, SplitScorer
from auc45cli.learn.settings import GrowthSettings
from auc45cli.model.tree import LEAF
from auc45cli.threads import parallel_map

# Columns are searched together up to this many keys. That takes few NumPy calls, and the arrays still fit in the cache.
_MAX_KEYS_PER_BLOCK = 2**20
# With fewer rows for each class at each node, finding a usual value's weights by subtraction saves nothing.
_MIN_ROWS_PER_CLASS_FOR_SPARSE = 10
_AVERAGE_GAIN_TOLERANCE = 1e-3  # C4.5 accepts a gain that is this far below the average.
# C4.5 leaves a column out of the average gain if it has this many categories for each training row.
_IDENTIFIER_CATEGORIES_PER_ROW = 0.3
_NEARLY_PERFECT_GAIN = 0.35  # For comparison, a perfect split has an AUC gain of 0.5.
# This is three standard deviations of an uninformative column's gain, in units of `Criterion.noise_scale`.
_NOISE_THRESHOLD = 0.45


class _Block(NamedTuple):
    """A block holds columns that are searched together. They are all numeric or all nominal."""

    columns: Ints  # Shape [block columns] or, to give each node a column of its own, [1, nodes].
    sparse: SparseBlock | None = None


@dataclass(frozen=True)
class ColumnSplits:
    """This class holds every column's best split at every node of a level, and the column that wins each node."""

    blocks: list[tuple[Ints, BestSplits]]  # The columns of each block, with their best splits.
    gain: Floats  # Shape [columns, nodes]. It is NaN where a column has no valid split.
    split_info: Floats  # Shape [columns, nodes].
    score: Floats  # Shape [columns, nodes]. The score that picks the winner, or -inf where a column is not eligible.
    best_column: Ints  # Shape [nodes]. The winning column, or LEAF.

    def mdl_penalty(self, column: int, node: int) -> float:
        """Return C4.5's penalty for choosing among a column's thresholds, which has been subtracted from `gain`."""
        columns, best = next((columns, best) for columns, best in self.blocks if column in columns)
        segment = columns.tolist().index(column) * len(self.best_column) + node
        return 0.0 if best.mdl_penalty is None else float(best.mdl_penalty[segment])


def auc_split(ranks: RankedColumns, frontier: Frontier, n_root_rows: Ints, settings: GrowthSettings) -> ColumnSplits:
    """Run the paper's AUCsplit, or the baseline that the settings describe, at all the nodes of a level.

    `n_root_rows` has the shape [nodes], and counts the training rows of each node's tree.
    """
    n_columns = len(ranks.codes)
    n_categories = ranks.data.n_categories

    def search(block: _Block) -> tuple[Ints, BestSplits]:
        return block.columns, _search_block(ranks, block, frontier, settings)

    use_threads = len(frontier.routed) * n_columns > 2 * MIN_ELEMENTS_FOR_THREADS
    blocks = list(parallel_map(search, _plan_blocks(ranks, frontier), settings.jobs if use_threads else 1))
    gain, split_info, noise_gain = np.full((3, n_columns, frontier.n_nodes), np.nan)
    for columns, best in blocks:
        index_in_block, node = np.divmod(best.segment, frontier.n_nodes)
        column = columns[index_in_block]
        gain[column, node] = best.gain
        split_info[column, node] = best.split_info
        noise_gain[column, node] = best.noise_gain

    adjusted_gain = gain  # An adjustment sets this to NaN in order to rule a column out.
    if settings.noise_penalty:
        adjusted_gain = _penalise_noise(gain, noise_gain, n_categories, frontier.criterion, settings)
    if settings.high_cardinality and not settings.multiway:
        adjusted_gain = adjusted_gain.copy()
        min_gain = _NOISE_THRESHOLD * frontier.criterion.noise_scale()
        for index in np.flatnonzero(n_categories > settings.high_cardinality).tolist():
            held_out = np.minimum(cross_fitted_gain(ranks, index, frontier, settings), gain[index])
            adjusted_gain[index] = np.where(held_out > min_gain, held_out - settings.noise_penalty * min_gain, np.nan)

    is_eligible = (gain > settings.tolerance) & ~np.isnan(adjusted_gain)
    if settings.column_by == "filtered-ratio":
        is_identifier = n_categories[:, None] >= _IDENTIFIER_CATEGORIES_PER_ROW * n_root_rows
        is_eligible &= _has_average_gain(adjusted_gain, is_identifier)
    score = adjusted_gain if settings.column_by == "gain" else auc_gain_ratio(adjusted_gain, split_info)
    score = np.where(is_eligible, score, -np.inf)
    # A tie goes to the first column, so the winner depends neither on the blocks nor on the threads.
    first_best = (score >= score.max(axis=0) - settings.tolerance).argmax(axis=0)
    return ColumnSplits(blocks, gain, split_info, score, np.where(is_eligible.any(axis=0), first_best, LEAF))


def smooth_thresholds(
    ranks: RankedColumns, frontier: Frontier, best_column: Ints, settings: GrowthSettings
) -> BestSplits | None:
    """Search each node's winning column again, if it is numeric, for the median of its nearly best thresholds.

    Each segment of the result is a node. Return None if smoothing is turned off, or if no numeric column won.
    """
    is_numeric = (best_column != LEAF) & (ranks.data.n_categories[best_column] == 0)
    if not settings.threshold_smoothing or not is_numeric.any():
        return None
    if not is_numeric.all():
        entries = np.flatnonzero(is_numeric.take(frontier.routed.node))
        frontier = Frontier(frontier.routed.take(entries), frontier.labels.take(entries), frontier.criterion)
    # The other nodes are left with no rows, so any numeric column serves as their placeholder.
    column_of_node = np.where(is_numeric, best_column, best_column[is_numeric][0])
    return _search_block(ranks, _Block(column_of_node[None]), frontier, settings, settings.threshold_smoothing)


def _plan_blocks(ranks: RankedColumns, frontier: Frontier) -> list[_Block]:
    """Divide the columns into blocks, each of one kind and with similar numbers of codes."""
    n_entries = len(frontier.routed)
    use_sparse = n_entries >= _MIN_ROWS_PER_CLASS_FOR_SPARSE * frontier.criterion.node_weights.size
    sparse_blocks = ranks.sparse_blocks if use_sparse else []
    is_dense = np.ones(len(ranks.codes), bool)
    for sparse in sparse_blocks:
        is_dense[sparse.columns] = False

    n_dense = int(is_dense.sum())
    max_columns = max(1, _MAX_KEYS_PER_BLOCK // n_entries)
    if n_entries * n_dense > 2 * MIN_ELEMENTS_FOR_THREADS:  # A second thread needs a block of its own.
        max_columns = min(max_columns, (n_dense + 1) // 2)
    blocks: list[_Block] = []
    for columns in ranks.columns_by_kind:
        dense = columns[is_dense[columns]]
        if len(dense):
            blocks += [_Block(part) for part in np.array_split(dense, ceil(len(dense) / max_columns))]
    return blocks + [_Block(sparse.columns, sparse) for sparse in sparse_blocks]


def _search_block(
    ranks: RankedColumns, block: _Block, frontier: Frontier, settings: GrowthSettings, smoothing: float = 0
) -> BestSplits:
    """Return the best split of each of a block's columns at each node."""
    data = ranks.data
    columns = block.columns
    histogram = build_histogram(ranks, columns, frontier, block.sparse)
    scorer = SplitScorer(histogram, frontier, settings)
    if data.n_categories[columns].all():
        return best_groupings(scorer)

    monotonic_sign = _monotonic_signs(settings.monotonic_constraints, columns, frontier.n_nodes, data.positive)
    n_known_rows = None
    if settings.mdl_penalty and frontier.routed.weight is not None:
        n_known_rows = _count_known_rows(ranks, columns, frontier, histogram)
    n_distinct = ranks.n_codes[columns].reshape(len(columns), -1) - 1  # The code of a missing value is not counted.
    return best_thresholds(
        scorer,
        n_distinct=np.broadcast_to(n_distinct, (len(columns), frontier.n_nodes)).ravel(),
        n_declared_classes=max(data.declared_classes, data.n_classes),
        n_known_rows=n_known_rows,
        monotonic_sign=monotonic_sign,
        smoothing=smoothing,
    )


def _monotonic_signs(constraints: tuple[int, ...], columns: Ints, n_nodes: int, positive: int | None) -> Ints | None:
    """Return the way in which the second class's share may move in each segment, or None if it is free in them all."""
    if not constraints:
        return None
    signs = np.array(constraints)[columns].reshape(len(columns), -1)
    if not signs.any():
        return None
    if positive == 0:  # The constraints are on the share of the positive class.
        signs = -signs
    return np.broadcast_to(signs, (len(columns), n_nodes)).ravel()


def _count_known_rows(ranks: RankedColumns, columns: Ints, frontier: Frontier, histogram: Histogram) -> Floats:
    """Return the number of rows in each segment whose value is not missing, whatever their weights are."""
    routed = frontier.routed
    if len(histogram.keys) == len(routed) * len(columns):  # No keys were merged, so each key is one row.
        return (histogram.bounds.end - histogram.bounds.first_known).astype(float)
    counts = []
    for column in columns:
        is_known = ranks.codes[column].take(routed.row) != MISSING
        counts.append(sum_by(routed.node, is_known, frontier.n_nodes))
    return np.concatenate(counts)


def _penalise_noise(
    gain: Floats, noise_gain: Floats, n_categories: Ints, criterion: Criterion, settings: GrowthSettings
) -> Floats:
    """Return each gain minus a penalty for what noise would gain, or NaN where noise explains all of it.

    Both gains have the shape [columns, nodes]. A column with many categories can memorise rows, and so fit more noise
    than any threshold can. That excess is subtracted in full, and again up to the noise threshold. Of the remaining
    noise gain, only the fraction `settings.noise_penalty` is subtracted.
    """
    noise_scale = criterion.noise_scale()
    excess = np.maximum(noise_gain - MAX_THRESHOLD_NOISE_GAIN * noise_scale, 0)
    unexplained_gain = gain - excess - np.minimum(excess, _NOISE_THRESHOLD * noise_scale)
    # A column that has more categories than the node has rows may separate any classes almost perfectly.
    identifies_rows = (n_categories[:, None] > criterion.node_size) & (noise_gain > _NEARLY_PERFECT_GAIN)
    is_informative = (unexplained_gain > settings.tolerance) & ~identifies_rows
    return np.where(is_informative, unexplained_gain - settings.noise_penalty * (noise_gain - excess), np.nan)


def _has_average_gain(gain: Floats, is_identifier: Bools) -> Bools:
    """Return whether each column has at least the average gain at each node, which C4.5 requires of a winner.

    Both arguments have the shape [columns, nodes]. Identifiers are left out of the average, unless every column is one.
    """
    is_counted = ~np.isnan(gain) & (~is_identifier | is_identifier.all(axis=0))
    n_counted = is_counted.sum(axis=0)
    average = np.where(is_counted, gain, 0).sum(axis=0) / np.maximum(n_counted, 1)
    has_average: Bools = (gain >= average - _AVERAGE_GAIN_TOLERANCE) & (n_counted > 0)
    return has_average
