"""What a many-valued column's test gains on rows that did not choose its groups of values.

On the rows that chose them, such a column can part the classes by memory alone.
"""

import numpy as np

from auc45cli.arrays import TINY, Floats, Ints, crosstab
from auc45cli.learn.folds import split_in_halves
from auc45cli.learn.search.criteria import Criterion
from auc45cli.learn.search.keys import tally
from auc45cli.learn.search.nominal import best_values
from auc45cli.learn.search.ranks import RankedColumns
from auc45cli.learn.search.segments import Segments
from auc45cli.learn.search.tally import Frontier
from auc45cli.learn.settings import GrowthSettings


def crossed_gain(ranks: RankedColumns, column: int, frontier: Frontier, settings: GrowthSettings) -> Floats:
    """[nodes]. Each half of a node's rows groups the values for the other or, in time, the earlier for the later."""
    data, flow, n_halves = ranks.data, frontier.flow, 2 * frontier.n_nodes
    half = flow.with_nodes(2 * flow.node + split_in_halves(data, flow))
    weights = crosstab(half.node, frontier.labels, (n_halves, data.n_classes), flow.weight).T.copy()
    criterion = Criterion(frontier.criterion.name, weights, frontier.criterion.root.repeat(2, axis=1))
    divided = Frontier(half, frontier.labels, criterion)
    best = best_values(Segments(tally(ranks, np.array([column]), divided), divided, settings))
    bins = best.bins

    # A value that the other half lacks takes its larger branch, as an unseen one does.
    branch = crosstab(bins.segment, bins.branch, (n_halves, 2), bins.size).argmax(axis=1)[bins.segment ^ 1]
    keys: Ints = bins.segment * ranks.n_codes[column] + bins.code
    wanted = (bins.segment ^ 1) * ranks.n_codes[column] + bins.code
    twin = np.minimum(keys.searchsorted(wanted), len(keys) - 1)
    branch = np.where(keys[twin] == wanted, bins.branch[twin], branch)

    every = np.arange(n_halves)
    sides, as_chosen = (
        np.array([crosstab(bins.segment, grouping, (n_halves, 2), own) for own in bins.weights])
        for grouping in (branch, bins.branch)
    )
    gain = criterion.impurity(weights, every) - sum(criterion.impurity(sides[..., side], every) for side in (0, 1))
    gain *= np.sign((_leaning(sides) * _leaning(as_chosen)[:, every ^ 1]).sum(axis=0))  # The wrong way round is a loss.
    gain = np.where(np.isin(every ^ 1, best.segment), gain, 0).reshape(-1, 2)
    crossed: Floats = gain.mean(axis=1) if data.times is None else gain[:, 1]
    return crossed


def _leaning(sides: Floats) -> Floats:
    """[classes, halves]. How much more than the others each class takes the first of [classes, halves, 2] branches."""
    first = sides[..., 0] / np.maximum(sides.sum(axis=2), TINY)
    leaning: Floats = first - first.mean(axis=0)
    return leaning
