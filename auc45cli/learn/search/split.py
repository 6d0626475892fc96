"""AUCsplit, and its counterparts in the baselines: search every column, then choose one for each node."""

from dataclasses import dataclass

import numpy as np

from auc45cli.arrays import Bools, Floats, Ints, sum_by
from auc45cli.learn.search.criteria import Criterion, auc_gain_ratio
from auc45cli.learn.search.crossed import crossed_gain
from auc45cli.learn.search.keys import tally
from auc45cli.learn.search.nominal import best_values
from auc45cli.learn.search.numeric import CHANCE_OF_MANY, best_thresholds
from auc45cli.learn.search.ranks import MISSING, WORTH_THREADS, RankedColumns
from auc45cli.learn.search.segments import Best, Segments
from auc45cli.learn.search.sparse import SparseBlock
from auc45cli.learn.search.tally import Frontier
from auc45cli.learn.settings import GrowthSettings
from auc45cli.model.tree import LEAF
from auc45cli.threads import parallel_map

_BLOCK_KEYS = 2**20  # Columns are searched together up to this many keys: few calls, yet still in cache.
_WORTH_SPARSE = 10  # Rows for each class at each node. With fewer, working out the usual value's weights saves nothing.
_AVERAGE_SLACK = 1e-3  # C4.5 lets a gain this far below the average pass.
_MANY_VALUED = 0.3  # C4.5 leaves a column with this many values per training row out of the average.
_NEARLY_PERFECT = 0.35  # Of the greatest AUC gain, 0.5.
_MEMORY_MARGIN = 0.45  # Three standard deviations of a useless column's gain, in units of `chance_spread`.


@dataclass(frozen=True)
class ColumnTests:
    """Every column's best test at every node of a level."""

    blocks: list[tuple[Ints, Best]]  # The columns searched together, and what was found.
    gain: Floats  # [columns, nodes]. NaN where a column has no valid test.
    split_info: Floats  # [columns, nodes]
    merit: Floats  # [columns, nodes]. What the columns are compared by; -inf where one is not eligible.
    chosen: Ints  # [nodes]. The winning column, or LEAF.

    def penalty(self, column: int, node: int) -> float:
        """C4.5's for the choice of a cut, which `gain` is less by."""
        columns, best = next(block for block in self.blocks if column in block[0])
        segment = columns.tolist().index(column) * len(self.chosen) + node
        return 0.0 if best.penalty is None else float(best.penalty[segment])


def auc_split(ranks: RankedColumns, frontier: Frontier, root_rows: Ints, settings: GrowthSettings) -> ColumnTests:
    """AUCsplit, for all the nodes of a level. `root_rows` counts the training rows of each node's tree."""
    large = len(frontier.flow) * len(ranks.codes) > 2 * WORTH_THREADS
    blocks = list(
        parallel_map(
            lambda block: (block[0], _search(ranks, block[0], frontier, settings, sparse=block[1])),
            _blocks(ranks, frontier),
            settings.jobs if large else 1,
        )
    )
    gain, info, chance = np.full((3, len(ranks.codes), frontier.n_nodes), np.nan)
    for columns, best in blocks:
        place, node = np.divmod(best.segment, frontier.n_nodes)
        at = columns[place], node
        gain[at], info[at], chance[at] = best.gain, best.split_info, best.chance

    merit = gain
    if settings.noise_penalty:
        merit = _less_chance(gain, chance, ranks.data.n_categories, frontier.criterion, settings)
    if settings.high_cardinality and not settings.multiway:
        merit, least = merit.copy(), _MEMORY_MARGIN * frontier.criterion.chance_spread()
        for column in np.flatnonzero(ranks.data.n_categories > settings.high_cardinality).tolist():
            crossed = np.minimum(crossed_gain(ranks, column, frontier, settings), gain[column])
            merit[column] = np.where(crossed > least, crossed - settings.noise_penalty * least, np.nan)
    eligible = (gain > settings.tolerance) & ~np.isnan(merit)
    if settings.column_by == "filtered-ratio":
        eligible &= _at_least_average(merit, ranks.data.n_categories[:, None] >= _MANY_VALUED * root_rows)
    merit = np.where(eligible, merit if settings.column_by == "gain" else auc_gain_ratio(merit, info), -np.inf)
    first = (merit >= merit.max(axis=0) - settings.tolerance).argmax(axis=0)
    return ColumnTests(blocks, gain, info, merit, np.where(eligible.any(axis=0), first, LEAF))


def _less_chance(gain: Floats, chance: Floats, levels: Ints, criterion: Criterion, settings: GrowthSettings) -> Floats:
    """Each gain less a penalty for luck, or NaN where luck explains it all.

    A column with more values than any threshold search tries can memorise, so it pays for those in full.
    """
    spread = criterion.chance_spread()
    excess = np.maximum(chance - CHANCE_OF_MANY * spread, 0)
    earned = gain - excess - np.minimum(excess, _MEMORY_MARGIN * spread)
    too_fine = (levels[:, None] > criterion.size) & (chance > _NEARLY_PERFECT)
    return np.where(
        (earned > settings.tolerance) & ~too_fine, earned - settings.noise_penalty * (chance - excess), np.nan
    )


def smoothed(ranks: RankedColumns, frontier: Frontier, chosen: Ints, settings: GrowthSettings) -> Best | None:
    """Search each node's chosen column again, if it is ordered, for a steadier threshold. Segments are nodes."""
    ordered = (chosen != LEAF) & (ranks.data.n_categories[chosen] == 0)
    if not settings.threshold_smoothing or not ordered.any():
        return None
    kept = np.flatnonzero(ordered.take(frontier.flow.node))
    theirs = (
        frontier
        if ordered.all()
        else Frontier(frontier.flow.take(kept), frontier.labels.take(kept), frontier.criterion)
    )
    return _search(
        ranks,
        np.where(ordered, chosen, chosen[ordered][0])[None],
        theirs,
        settings,
        smoothing=settings.threshold_smoothing,
    )


def _at_least_average(gain: Floats, many_valued: Bools) -> Bools:
    counted = ~np.isnan(gain) & (~many_valued | many_valued.all(axis=0))
    n_counted = counted.sum(axis=0)
    average = np.where(counted, gain, 0).sum(axis=0) / np.maximum(n_counted, 1)
    passes: Bools = (gain >= average - _AVERAGE_SLACK) & (n_counted > 0)
    return passes


def _blocks(ranks: RankedColumns, frontier: Frontier) -> list[tuple[Ints, SparseBlock | None]]:
    """Group columns of one kind and of like width."""
    n_rows, is_dense = len(frontier.flow), np.ones(len(ranks.codes), bool)
    sparse = ranks.sparse if n_rows >= _WORTH_SPARSE * frontier.criterion.whole.size else []
    for block in sparse:
        is_dense[block.columns] = False
    kinds, n_dense = [kind[is_dense[kind]] for kind in ranks.by_kind], int(is_dense.sum())
    most = max(1, _BLOCK_KEYS // n_rows)
    if n_rows * n_dense > 2 * WORTH_THREADS:  # Leave something for a second thread.
        most = min(most, (n_dense + 1) // 2)
    dense = [block for kind in kinds if len(kind) for block in np.array_split(kind, -(-len(kind) // most))]
    return [*((columns, None) for columns in dense), *((block.columns, block) for block in sparse)]


def _search(
    ranks: RankedColumns,
    columns: Ints,
    frontier: Frontier,
    settings: GrowthSettings,
    *,
    smoothing: float = 0,
    sparse: SparseBlock | None = None,
) -> Best:
    data, flow = ranks.data, frontier.flow
    segments = Segments(tally(ranks, columns, frontier, sparse), frontier, settings)
    if data.n_categories[columns].all():
        return best_values(segments)
    if settings.monotonic_constraints:
        segments.direction = np.array(settings.monotonic_constraints)[columns].repeat(frontier.n_nodes)
    known_rows, (_, first_known, end) = None, segments.tally.bounds
    if settings.mdl_penalty and flow.weight is not None and len(segments.tally.keys) == len(flow) * len(columns):
        known_rows = (end - first_known).astype(float)
    elif settings.mdl_penalty and flow.weight is not None:
        known = (ranks.codes[column].take(flow.row) != MISSING for column in columns)
        known_rows = np.concatenate([sum_by(flow.node, flags, frontier.n_nodes) for flags in known])
    n_distinct = np.broadcast_to(
        ranks.n_codes[columns].reshape(len(columns), -1) - 1, (len(columns), frontier.n_nodes)
    ).ravel()
    return best_thresholds(segments, n_distinct, max(data.declared_classes, data.n_classes), known_rows, smoothing)
