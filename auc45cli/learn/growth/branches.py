"""From the search's codes to tests on real values, with a branch for every row that may ever come."""

import numpy as np

from auc45cli.arrays import Ints, crosstab, expand_runs, run_argmax, run_offsets
from auc45cli.learn.growth.thresholds import place
from auc45cli.learn.search.ranks import MISSING, RankedColumns
from auc45cli.learn.search.segments import Best, Bins
from auc45cli.learn.search.split import ColumnTests
from auc45cli.learn.settings import GrowthSettings
from auc45cli.model.tree import BLEND, Splits

_MOST_EMPTY_BRANCHES = 100  # Past this many values, those that a node has not seen share one branch.


def make_tests(
    offered: ColumnTests, chosen: Ints, ranks: RankedColumns, settings: GrowthSettings, smoothed: Best | None = None
) -> Splits:
    """The best test of the chosen column at each node, or its `smoothed` threshold."""
    n_nodes = len(chosen)
    branches, missing, other = np.zeros((3, n_nodes), np.intp)
    threshold = np.full(n_nodes, np.nan)

    def winners(columns: Ints, segment: Ints) -> tuple[Ints, Ints]:
        column_place, node = np.divmod(segment, n_nodes)
        won = np.flatnonzero(chosen[node] == columns[column_place])
        return won, node[won]

    parts = [Bins()]
    ordered: list[tuple[Best, Ints, Ints]] = (
        [(smoothed, np.arange(len(smoothed.segment)), smoothed.segment)] if smoothed else []
    )
    for columns, best in offered.blocks:
        if ranks.data.n_categories[columns[0]]:
            won, node = winners(columns, best.bins.segment)
            parts.append(Bins(node, best.bins.code[won], best.bins.branch[won], best.bins.size[won]))
        elif smoothed is None:
            ordered.append((best, *winners(columns, best.segment)))
    for best, won, node in ordered:
        if len(won):
            branches[node] = 2
            threshold[node], missing[node] = _numeric(best, won, chosen[node], ranks, settings)

    node, code, branch, size = (
        np.concatenate([getattr(part, name) for part in parts]) for name in ("segment", "code", "branch", "size")
    )
    order = np.argsort(node, kind="stable")
    bins = Bins(node[order], code[order], branch[order], size[order])
    nominal = np.bincount(node, minlength=n_nodes) > 0
    if settings.multiway:
        listed, n_branches, gap, rest = _multiway(bins, ranks.data.n_categories[chosen] * nominal, settings)
    else:
        listed, n_branches, gap, rest = _two_way(bins, n_nodes)
    branches[nominal], missing[nominal], other[nominal] = n_branches[nominal], gap[nominal], rest[nominal]
    n_listed = np.bincount(listed.segment, minlength=n_nodes)
    return Splits(chosen, branches, threshold, missing, other, n_listed, listed.code - 1, listed.branch)


def _numeric(best: Best, won: Ints, column: Ints, ranks: RankedColumns, settings: GrowthSettings) -> tuple[Ints, Ints]:
    below, above = best.below[won], best.above[won]
    gaps_only = below == MISSING
    values = ranks.value(column, np.where(gaps_only, above, below)), ranks.value(column, above)
    threshold = place(*values, settings.threshold_placement)
    return np.where(gaps_only, np.inf, threshold), np.where(gaps_only, 1, best.missing[won])


def _two_way(bins: Bins, n_nodes: int) -> tuple[Bins, Ints, Ints, Ints]:
    """The listed values, and each node's count of branches, missing branch and other branch.

    What a node has not seen follows the larger share of the values that it has.
    """
    known = bins.code != MISSING
    larger = crosstab(bins.segment, bins.branch, (n_nodes, 2), bins.size * known).argmax(axis=1)
    missing = larger.copy()
    missing[bins.segment[~known]] = bins.branch[~known]
    listed = Bins(bins.segment[known], bins.code[known], bins.branch[known])
    return listed, np.full(n_nodes, 2), missing, larger


def _multiway(bins: Bins, levels: Ints, settings: GrowthSettings) -> tuple[Bins, Ints, Ints, Ints]:
    """As `_two_way`, with a branch for each value, and one for missing values if some were seen."""
    n_nodes, known = len(levels), bins.code != MISSING
    node, code = bins.segment[known], bins.code[known]
    few = levels <= _MOST_EMPTY_BRANCHES
    n_seen = np.bincount(node, minlength=n_nodes)
    seen_branch = np.where(few[node], code - 1, np.arange(len(node)) - run_offsets(n_seen)[node])
    n_listed = np.where(few, levels, n_seen)
    owner, branch = expand_runs(n_listed)
    listed_code = branch + 1
    listed_code[run_offsets(n_listed)[node] + seen_branch] = code
    listed = Bins(owner, listed_code, branch)
    has_rest = n_listed < levels
    n_branches = n_listed + has_rest
    if settings.blend_missing:
        return listed, n_branches, np.full(n_nodes, BLEND), np.where(has_rest, n_listed, BLEND)

    largest = np.zeros(n_nodes, np.intp)
    top = run_argmax(bins.size[known], node, n_nodes, 1e-6)
    largest[node[top]] = seen_branch[top]
    has_missing = np.bincount(bins.segment[~known], minlength=n_nodes) > 0
    missing = np.where(has_missing, n_branches, largest)
    return listed, n_branches + has_missing, missing, np.where(has_rest, n_listed, largest)
