"""This module implements distillation: a random forest labels synthetic rows, and one small model learns from them.

The forest is the teacher, and the small model is the student. When the rare class has few rows, each greedy choice of a
split is noisy. The forest averages that noise away, and the synthetic rows show the student as many of the forest's
predictions as it needs. The student is a tree here, but scorecards use the same teacher.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from auc45cli.arrays import Floats, Ints, normalize
from auc45cli.data.dataset import Dataset
from auc45cli.learn.growth.grow import Level, at_roots, grow_tree
from auc45cli.learn.growth.monitor import GrowthMonitor
from auc45cli.learn.search.ranks import MISSING, RankedColumns, rank_columns
from auc45cli.learn.settings import GrowthSettings
from auc45cli.model.tree import LEAF, RoutedRows, Tree
from auc45cli.threads import parallel_map

# A student tree learns from this many synthetic rows. Classes with a lower probability than this add rows to its
# training set but hardly any weight, so they are left out.
_N_SYNTHETIC_ROWS = 10_000
_MIN_PROBABILITY = 0.01

# Of more columns than this, only those that gain most near the root of a shallow tree are used.
_MAX_COLUMNS = 60
_SCREENING_SETTINGS = GrowthSettings(impurity="gini", max_depth=3, jobs=1)

# The teacher is a forest of extremely randomised trees.
_TEACHER_SETTINGS = GrowthSettings(
    impurity="gini", threshold_by="random", threshold_placement="midpoint", min_leaf=3, jobs=1
)
_N_TREES = 100
_TREES_PER_BATCH = 10  # Routing the rows down this many trees at a time keeps the arrays in the cache.
# Each tree draws this many rows of every class for each row of the rare class, within the next two limits.
_DRAWS_PER_RARE_ROW = 1.5
_MIN_DRAWS_PER_CLASS = 12
_MAX_DRAWS_PER_TREE = 1000

# The synthetic rows of a class are made from at most this many real rows, because all their distances are computed.
_MAX_BASE_ROWS = 1000
_DRAWS_PER_WEIGHTED_ROW = 4  # Weighted rows are drawn with replacement, and extra draws follow the weights better.
_N_NEIGHBOURS = 25
_MAX_EXTRAPOLATION = 0.5  # A value may also move away from the neighbour's, by up to this share of their distance.
_RESAMPLED_SHARE = 0.25  # This share of the cells is copied from a random row of the class.
_DISTANCE_GRID_SIZE = 256  # To measure distances, the ranks of each column are scaled to integers below this.


def grow_students(
    ranks: RankedColumns, samples: Sequence[Ints], settings: GrowthSettings, monitor: GrowthMonitor
) -> list[Tree]:
    """Return a distilled tree for each sample. Each has its own teacher, which sees no label outside that sample."""

    def grow_student(index: int) -> Tree:
        columns = screen_columns(ranks, samples[index])
        rng = np.random.default_rng([settings.seed, index])
        transfer_set = _transfer_set(ranks.select_columns(columns), samples[index], rng)
        routed = at_roots(transfer_set, [np.arange(len(transfer_set))])
        on_level = partial(monitor, has_final_tree=index == 0, columns=columns)
        constraints = settings.monotonic_constraints
        if constraints:
            constraints = tuple(constraints[column] for column in columns)
        student_settings = replace(settings, jobs=1, monotonic_constraints=constraints)
        tree = grow_tree(rank_columns(transfer_set, 1), routed, student_settings, on_level)
        # The columns get back their indexes in the table. LEAF is -1, so it selects the LEAF that is appended.
        table_column = np.append(columns, LEAF)[tree.splits.column]
        return replace(tree, splits=replace(tree.splits, column=table_column))

    return list(parallel_map(grow_student, range(len(samples)), settings.jobs))


def _transfer_set(ranks: RankedColumns, rows: Ints, rng: np.random.Generator) -> Dataset:
    """Return a student's training set, in which a synthetic row appears once per class, weighted by its probability."""
    data = ranks.data
    values, probabilities = synthetic_rows(ranks, rows, _N_SYNTHETIC_ROWS, rng)
    row, label = np.nonzero(probabilities > _MIN_PROBABILITY)
    weights = probabilities[row, label]
    transfer_set = Dataset(values.take(row, axis=1), data.n_categories, label, data.n_classes, data.positive, weights)
    return replace(transfer_set, class_importance=data.class_importance)


def screen_columns(ranks: RankedColumns, rows: Ints) -> Ints:
    """Return the columns to use, in rising order: all of them if they are few, and otherwise those that gain most."""
    total_gain = np.zeros(len(ranks.codes))

    def add_gains(level: Level) -> None:
        total_gain[:] += (np.nan_to_num(level.column_splits.gain) * level.frontier.criterion.node_size).sum(axis=1)

    if len(total_gain) > _MAX_COLUMNS:
        grow_tree(ranks, at_roots(ranks.data, [rows], balance=True), _SCREENING_SETTINGS, add_gains)
    return np.sort((-total_gain).argsort(kind="stable")[:_MAX_COLUMNS])


def synthetic_rows(
    ranks: RankedColumns, rows: Ints, n_synthetic: int, rng: np.random.Generator, n_trees: int = _N_TREES
) -> tuple[Floats, Floats]:
    """Return synthetic rows that resemble the given rows, and a teacher's predictions.

    The classes get equally many rows, or as many as their importance says. The values have the shape
    [columns, synthetic rows], and the probabilities the shape [synthetic rows, classes].
    """
    data = ranks.data
    present = np.flatnonzero(np.bincount(data.labels[rows]))
    rows_by_class = [rows[data.labels[rows] == label] for label in present]
    importance = data.importance()[present]
    importance = importance / importance.max()
    teacher = _grow_teacher(ranks, rows_by_class, importance, n_trees, rng)
    sizes = zip(rows_by_class, _scaled_counts(int(n_synthetic / importance.sum()), importance), strict=True)
    codes = np.hstack([_synthesise_codes(ranks, class_rows, size, rng) for class_rows, size in sizes])
    values = _decode_rows(ranks, codes)
    return values, _predict_probabilities(teacher, values)


def _scaled_counts(full_count: int, importance: Floats) -> list[int]:
    """Return a number of rows for each class, which is `full_count` at an importance of 1, and never 0."""
    return [max(1, round(full_count * share)) for share in importance.tolist()]


def _draw_rows(data: Dataset, rows: Ints, shape: int | tuple[int, int], rng: np.random.Generator) -> Ints:
    """Draw from the rows with replacement, in proportion to their weights."""
    return rng.choice(rows, shape, p=None if data.weights is None else normalize(data.weights[rows]))


def _grow_teacher(
    ranks: RankedColumns, rows_by_class: list[Ints], importance: Floats, n_trees: int, rng: np.random.Generator
) -> Tree:
    """Grow a balanced random forest, in which each tree draws rows of every class in proportion to its importance."""
    # The median is weighted by importance. Of two classes, it is the size of the rare one.
    class_sizes = np.array([len(class_rows) for class_rows in rows_by_class])
    by_size = class_sizes.argsort(kind="stable")
    median_class_size = class_sizes[by_size[importance[by_size].cumsum().searchsorted(importance.sum() / 2)]]
    draws_per_class = int(min(_DRAWS_PER_RARE_ROW * median_class_size, _MAX_DRAWS_PER_TREE / importance.sum()))
    draws_per_class = max(draws_per_class, _MIN_DRAWS_PER_CLASS)
    sizes = zip(rows_by_class, _scaled_counts(draws_per_class, importance), strict=True)
    draws = [_draw_rows(ranks.data, class_rows, (n_trees, size), rng) for class_rows, size in sizes]
    rows = np.hstack(draws)  # This has the shape [trees, rows of a tree].
    routed = RoutedRows(np.repeat(np.arange(n_trees), rows.shape[1]), rows.ravel())
    return grow_tree(ranks, routed, replace(_TEACHER_SETTINGS, seed=int(rng.integers(2**31))))


def _predict_probabilities(teacher: Tree, values: Floats) -> Floats:
    """Return the mean of the trees' class shares, in the shape [rows, classes]."""
    n_rows = values.shape[1]
    class_shares = teacher.class_shares().T.copy()  # This has the shape [classes, nodes].
    totals = np.zeros((len(class_shares), n_rows))
    for roots in np.arange(teacher.n_roots).reshape(-1, _TREES_PER_BATCH):
        at_each_root = RoutedRows(np.repeat(roots, n_rows), np.tile(np.arange(n_rows), len(roots)))
        at_leaves = teacher.route(values, at_each_root)
        totals += [np.bincount(at_leaves.row, shares.take(at_leaves.node), n_rows) for shares in class_shares]
    return totals.T / teacher.n_roots


def _synthesise_codes(ranks: RankedColumns, rows: Ints, n_synthetic: int, rng: np.random.Generator) -> Ints:
    """Return the codes of synthetic rows that resemble the rows of one class, in the shape [columns, synthetic rows].

    Much as in SMOTE, a real base row is mixed with one of its nearest neighbours, but each cell is mixed separately.
    Mixing ranks and not values gives only values that occur, whatever the scale or skew of a column is.
    """
    if ranks.data.weights is None:
        base_rows = rng.permutation(rows)[:_MAX_BASE_ROWS]
    else:
        base_rows = _draw_rows(ranks.data, rows, min(_DRAWS_PER_WEIGHTED_ROW * len(rows), _MAX_BASE_ROWS), rng)
    codes = ranks.codes.take(base_rows, axis=1).astype(np.intp)
    neighbours = _nearest_neighbours(ranks, codes)
    base = np.arange(n_synthetic) % len(base_rows)
    neighbour = neighbours[base, rng.integers(neighbours.shape[1], size=n_synthetic)]

    # The remaining arrays have the shape [columns, synthetic rows].
    base_code = codes[:, base]
    neighbour_code = codes[:, neighbour]
    fraction = rng.uniform(-_MAX_EXTRAPOLATION, 1, base_code.shape)  # 0 gives the base row, and 1 the neighbour.
    interpolated = np.rint(base_code + fraction * (neighbour_code - base_code))
    interpolated = np.clip(interpolated, 1, ranks.n_codes[:, None] - 1).astype(np.intp)
    # Categories and missing values cannot be interpolated, so such a cell is copied from the nearer of the two rows.
    can_interpolate = (ranks.data.n_categories == 0)[:, None] & (base_code != MISSING) & (neighbour_code != MISSING)
    nearer_code = np.where(fraction < 0.5, base_code, neighbour_code)
    mixed = np.where(can_interpolate, interpolated, nearer_code)
    resampled = np.take_along_axis(codes, rng.integers(len(base_rows), size=base_code.shape), axis=1)
    return np.where(rng.random(base_code.shape) < _RESAMPLED_SHARE, resampled, mixed)


def _nearest_neighbours(ranks: RankedColumns, codes: Ints) -> Ints:
    """Return the nearest rows to each row of `codes`, in the shape [rows, neighbours]. A row is its own neighbour too.

    The coordinates are whole numbers, so no sum is rounded, and every platform finds the same distances.
    """
    is_numeric = ranks.data.n_categories == 0
    n_rows = codes.shape[1]
    coordinates = (codes[is_numeric] * _DISTANCE_GRID_SIZE // ranks.n_codes[is_numeric, None]).astype(float)
    squared_norm = (coordinates**2).sum(axis=0)
    squared_distance = squared_norm[:, None] + squared_norm - 2 * coordinates.T @ coordinates
    for categories in codes[~is_numeric]:  # Different categories are half the range of a numeric column apart.
        squared_distance += (categories[:, None] != categories) * (_DISTANCE_GRID_SIZE / 2) ** 2
    # Each key includes the row's index, which breaks ties, so the result does not depend on how a platform sorts.
    keys = squared_distance.astype(np.int64) * n_rows + np.arange(n_rows)
    keys.partition(min(_N_NEIGHBOURS, n_rows - 1), axis=1)
    nearest: Ints = np.sort(keys[:, : _N_NEIGHBOURS + 1], axis=1) % n_rows
    return nearest


def _decode_rows(ranks: RankedColumns, codes: Ints) -> Floats:
    """Return the values that codes of shape [columns, rows] stand for."""
    values = codes - 1.0  # This is already right for the nominal columns.
    has_numbers = (ranks.data.n_categories == 0) & (ranks.n_codes > 1)
    for column in np.flatnonzero(has_numbers).tolist():
        values[column] = ranks.data.values[column].take(ranks.example_rows[column].take(codes[column] - 1))
    return np.where(codes == MISSING, np.nan, values)
