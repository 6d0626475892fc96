"""The teacher of a distilled tree or a scorecard: a forest, which labels rows made up from the real ones.

With few rare rows, each greedy choice is noisy. The forest averages that noise away, and the made-up
rows let a small model see as much of the forest's verdict as it needs.
"""

from dataclasses import replace

import numpy as np

from auc45cli.arrays import Floats, Ints, normalize
from auc45cli.data.dataset import Dataset
from auc45cli.learn.growth.grow import Level, at_roots, grow_tree
from auc45cli.learn.search.ranks import MISSING, RankedColumns
from auc45cli.learn.settings import GrowthSettings
from auc45cli.model.tree import RoutedRows, Tree

_TEACHER = GrowthSettings(impurity="gini", threshold_by="random", threshold_placement="midpoint", min_leaf=3, jobs=1)
_TREES, _TREES_AT_ONCE = 100, 10  # The second keeps the arrays of routing in cache.
_DRAWS_PER_RARE_ROW, _LEAST_DRAWS, _MOST_DRAWS = 1.5, 12, 1000  # The least is for a class, the most for a tree.
_MOST_COLUMNS = 60  # Of more, only those that do best near the root of a plain tree are used.
_SCOUT = GrowthSettings(impurity="gini", max_depth=3, jobs=1)
_MOST_ANCHORS = 1000  # Real rows of a class to make rows from.
_NEIGHBOURS = 25
_OVERSHOOT = 0.5  # A value may lie this share of the way to the neighbour's on the far side of its own.
_REDRAWN = 0.25  # The share of cells taken from any row of the class.


def promising_columns(ranks: RankedColumns, rows: Ints) -> Ints:
    promise = np.zeros(len(ranks.codes))

    def add(level: Level) -> None:
        promise[:] += (np.nan_to_num(level.offered.gain) * level.frontier.criterion.size).sum(axis=1)

    if len(promise) > _MOST_COLUMNS:
        grow_tree(ranks, at_roots(ranks.data, [rows], balance=True), _SCOUT, add)
    return np.sort((-promise).argsort(kind="stable")[:_MOST_COLUMNS])


def taught_rows(ranks: RankedColumns, rows: Ints, size: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """The [columns, size] values of made-up rows, as many like each class, and the forest's [size, classes] votes."""
    data = ranks.data
    by_class = [own for label in range(data.n_classes) if len(own := rows[data.labels[rows] == label])]
    forest = _teacher(ranks, by_class, rng)
    values = _decoded(ranks, np.hstack([_made_up(ranks, own, size // len(by_class), rng) for own in by_class]))
    return values, _votes(forest, values)


def _drawn(data: Dataset, rows: Ints, size: int | tuple[int, int], rng: np.random.Generator) -> Ints:
    return rng.choice(rows, size, p=None if data.weights is None else normalize(data.weights[rows]))


def _teacher(ranks: RankedColumns, by_class: list[Ints], rng: np.random.Generator) -> Tree:
    """Randomised trees, each grown on equally many rows of every class."""
    typical = sorted(map(len, by_class))[(len(by_class) - 1) // 2]
    each = max(min(int(_DRAWS_PER_RARE_ROW * typical), _MOST_DRAWS // len(by_class)), _LEAST_DRAWS)
    rows = np.hstack([_drawn(ranks.data, own, (_TREES, each), rng) for own in by_class])
    flow = RoutedRows(np.repeat(np.arange(_TREES), rows.shape[1]), rows.ravel())
    return grow_tree(ranks, flow, replace(_TEACHER, seed=int(rng.integers(2**31))))


def _votes(forest: Tree, values: Floats) -> Floats:
    """[rows, classes]: the mean of the trees' class shares."""
    n_rows, rates = values.shape[1], forest.class_shares().T.copy()
    votes = np.zeros((len(rates), n_rows))
    for roots in np.arange(_TREES).reshape(-1, _TREES_AT_ONCE):
        flow = forest.route(values, RoutedRows(np.repeat(roots, n_rows), np.tile(np.arange(n_rows), len(roots))))
        votes += [np.bincount(flow.row, rate.take(flow.node), n_rows) for rate in rates]
    return votes.T / _TREES


def _made_up(ranks: RankedColumns, rows: Ints, size: int, rng: np.random.Generator) -> Ints:
    """[columns, size] codes: each row is a real one, mixed cell by cell with a near one of its class.

    Mixing ranks rather than values gives only values that occur, whatever a column's scale or skew.
    """
    if ranks.data.weights is None:
        rows = rng.permutation(rows)[:_MOST_ANCHORS]
    else:
        rows = _drawn(ranks.data, rows, min(4 * len(rows), _MOST_ANCHORS), rng)
    codes = ranks.codes.take(rows, axis=1).astype(np.intp)
    near = _nearest(ranks, codes)
    anchor = np.arange(size) % len(rows)
    own, other = codes[:, anchor], codes[:, near[anchor, rng.integers(near.shape[1], size=size)]]
    towards = rng.uniform(-_OVERSHOOT, 1, own.shape)
    between = np.clip(np.rint(own + towards * (other - own)), 1, ranks.n_codes[:, None] - 1).astype(np.intp)
    ordered = (ranks.data.n_categories == 0)[:, None] & (own != MISSING) & (other != MISSING)
    mixed = np.where(ordered, between, np.where(towards < 0.5, own, other))
    anywhere = np.take_along_axis(codes, rng.integers(len(rows), size=own.shape), axis=1)
    return np.where(rng.random(own.shape) < _REDRAWN, anywhere, mixed)


def _nearest(ranks: RankedColumns, codes: Ints) -> Ints:
    """[rows, neighbours], each row among its own. Places are whole numbers, so that no sum is rounded."""
    span, ordered = 256, ranks.data.n_categories == 0
    places = (codes[ordered] * span // ranks.n_codes[ordered, None]).astype(float)
    squares = (places**2).sum(axis=0)
    distance = squares[:, None] + squares - 2 * places.T @ places
    for categories in codes[~ordered]:
        distance += (categories[:, None] != categories) * (span / 2) ** 2
    # Ties go by row, so that the choice does not depend on how a platform sorts.
    keys = distance.astype(np.int64) * len(distance) + np.arange(len(distance))
    nearest: Ints = np.sort(keys, axis=1)[:, : _NEIGHBOURS + 1] % len(distance)
    return nearest


def _decoded(ranks: RankedColumns, codes: Ints) -> Floats:
    values = codes - 1.0
    for column in np.flatnonzero((ranks.data.n_categories == 0) & (ranks.n_codes > 1)).tolist():
        values[column] = ranks.data.values[column].take(ranks.examples[column].take(codes[column] - 1))
    return np.where(codes == MISSING, np.nan, values)
