"""This module adds bins that break a tie, so that a scorecard can fill a budget of flagged rows or false positives.

A threshold flags all the rows with one total or none of them. If the rows with the highest unflagged total are many,
much of the budget stays unused. One more point lifts the best part of them over the threshold, and changes the
label of no other row.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from auc45cli.arrays import TINY, Bools, Floats, Ints, normalize, sum_by
from auc45cli.data.dataset import Dataset
from auc45cli.learn.growth.thresholds import place_threshold
from auc45cli.learn.policy import Policy
from auc45cli.learn.scorecards.binning import AVERAGE, Binning
from auc45cli.learn.scorecards.draft import DraftScorecard, refit_log_odds, threshold_finder
from auc45cli.learn.scorecards.examples import balanced_weights
from auc45cli.learn.scorecards.points import ScoredColumn, in_reading_order, table_of
from auc45cli.learn.settings import ScorecardSettings
from auc45cli.model.conditions import Condition
from auc45cli.model.lines import MAX_POINTS_PER_LINE

Columns: TypeAlias = tuple[ScoredColumn, ...]

_FULL_SHARE = 0.95  # A budget counts as filled once this share of it is used.
_MIN_RELATIVE_GAIN = 0.02  # A bin is worth reading only if it raises what the scorecard finds or saves by this much.
_MAX_STEPS = 6  # One numeric column can split a tie anywhere, but it takes several columns of two values.
_DISCOUNT_FOR_ANOTHER_LINE = 0.5  # A condition that lifts too many rows is worth less, because it needs a further bin.
_ROUNDING_SHARE = 0.05  # A threshold may give up this share of the values that it lifts, in order to have fewer digits.
_MAX_CATEGORIES = 20  # A list of categories that is picked from more would only memorise the training rows.
_MIN_CATEGORY_ROWS = 5  # A category with fewer rows is not named.
_WIDEST_RANGE = 9  # Small points are multiplied up to about this, so that one more point moves the scores little.
_PRIOR_ROWS = 20  # A category's gain for each row is shrunk towards that of the whole tie, as if by this many rows.


def fill_budget(
    draft: DraftScorecard, data: Dataset, policy: Policy, settings: ScorecardSettings, multiplier: float
) -> DraftScorecard:
    """Return the draft with any bins that it needs to fill the policy's budget, times the multiplier."""
    has_budget = policy.limits.max_fpr is not None or policy.limits.max_flagged is not None
    if not draft.columns or not has_budget or not multiplier:
        return draft
    budget = _Budget(data, draft.rows, policy, settings, multiplier)
    best = draft
    best_gain = budget.gain_of(draft)
    columns = draft.columns
    for _ in range(_MAX_STEPS):
        tie = budget.tie_of(columns)
        if tie is None or tie.is_full or tie.reachable_gain <= best_gain * (1 + _MIN_RELATIVE_GAIN):
            break
        has_room = table_of(columns).size < settings.max_size
        longer = budget.break_tie(columns if has_room else budget.without_weakest(columns))
        if longer is None:
            break
        columns = longer
        candidate = replace(refit_log_odds(table_of(columns), data, draft.rows), columns=columns)
        gain = budget.gain_of(candidate)
        if gain > best_gain * (1 + _MIN_RELATIVE_GAIN):
            best = candidate
            best_gain = gain
    return best


@dataclass(frozen=True)
class _Tie:
    """A tie is the set of the rows with the highest total that does not fit into the budget."""

    members: Ints  # The positions of the tied rows among the training rows.
    room: Floats  # Shape [limits]. The share of each limit that the higher totals leave unused.
    reachable_gain: float  # The gain of the higher totals, plus that of filling the room with tied rows at random.

    @property
    def is_full(self) -> bool:
        """Return whether the higher totals already fill the budget."""
        return bool(self.room.min() <= 1 - _FULL_SHARE)


class _Budget:
    """This class holds what flagging each training row gains, and how much of each limit it uses."""

    def __init__(
        self, data: Dataset, rows: Ints, policy: Policy, settings: ScorecardSettings, multiplier: float
    ) -> None:
        self.data = data
        self.rows = rows
        self.policy = policy
        self.settings = settings
        self.multiplier = multiplier
        positive = data.positive or 0

        # A gain is TPR, less any cost of the FPR. It follows the fitting weights, which include the rows' costs.
        fpr_cost = policy.fpr_cost(normalize(data.population.class_totals(rows)), positive, multiplier) or 0
        as_negative, as_positive = balanced_weights(data, rows)
        self.gains = as_positive - fpr_cost * as_negative  # Shape [rows].

        weights = data.population.row_weights()[rows]
        weights_by_limit = [
            (policy.limits.max_flagged, weights),
            (policy.limits.max_fpr, weights * (data.labels[rows] != positive)),
        ]
        self.loads = np.array(  # Shape [limits, rows]. The flagged rows' loads may add up to 1.
            [
                normalize(counted) / max(limit * min(multiplier, 1), TINY)
                for limit, counted in weights_by_limit
                if limit is not None
            ]
        )

    def gain_of(self, draft: DraftScorecard) -> float:
        """Return the gain of the rows that a draft flags under the policy."""
        threshold = threshold_finder(draft, self.data, self.policy)(self.multiplier)
        return max(float(self.gains[draft.totals(self.data, self.rows) >= threshold].sum()), 0)

    def tie_of(self, columns: Columns) -> _Tie | None:
        """Return the tie at which the budget runs out, or None if every row fits."""
        totals = table_of(columns).risk_totals(self.data.values, self.rows)
        loads_from_top = np.array([np.bincount(totals, loads)[::-1].cumsum() for loads in self.loads])
        is_over = loads_from_top.max(axis=0) > 1
        if not is_over.any():
            return None
        tied_total = totals.max() - is_over.argmax()
        members = np.flatnonzero(totals == tied_total)
        is_above = totals > tied_total
        room = 1 - self.loads[:, is_above].sum(axis=1)
        fitting_share = _fitting_share(self.loads[:, members].sum(axis=1), room)
        return _Tie(members, room, float(self.gains[is_above].sum() + fitting_share * self.gains[members].sum()))

    def without_weakest(self, columns: Columns) -> Columns:
        """Merge two of the bins whose points differ least: the two that add least within the budget.

        A larger difference may add nothing near the threshold, but the scores of the other rows depend on it.
        """

        def reachable_gain(shorter: Columns) -> float:
            tie = self.tie_of(shorter)
            return tie.reachable_gain if tie else 0

        by_difference: dict[int, list[Columns]] = {}
        for index, column in enumerate(columns):
            binning = column.binning
            pairs = binning.neighbours(column.points) or [(0, binning.n_known_bins)]
            for first, second in pairs:
                shorter = in_reading_order([*columns[:index], column.merged(first, second), *columns[index + 1 :]])
                by_difference.setdefault(abs(column.points[second] - column.points[first]), []).append(shorter)
        return max(by_difference[min(by_difference)], key=reachable_gain)

    def break_tie(self, columns: Columns) -> Columns | None:
        """Return the columns with one more point for the best part of their tie, or None if no column splits it."""
        tie = self.tie_of(columns)
        if tie is None:
            return None
        tied_rows = self.rows[tie.members]
        gains = self.gains[tie.members]
        loads = self.loads[:, tie.members]

        def gain_of_lifting(condition: Condition) -> float:
            is_lifted = condition.holds(self.data.values[condition.column].take(tied_rows))
            if is_lifted.all():
                return 0
            share = _fitting_share(loads[:, is_lifted].sum(axis=1), tie.room)
            gain = float(gains[is_lifted].sum()) * (1 if share == 1 else share * _DISCOUNT_FOR_ANOTHER_LINE)
            return round(gain, 12)  # Rounding stops floating-point error from choosing between equal conditions.

        scored = [(gain_of_lifting(condition), condition) for condition in self._conditions(tie)]
        for gain, condition in sorted(scored, key=lambda pair: -pair[0]):
            longer = self._with_point_for(condition, columns) if gain > 0 else None
            if longer is not None:
                return longer
        return None

    def _conditions(self, tie: _Tie) -> Iterator[Condition]:
        """Yield the conditions of each column that best fill the room, and keep to its monotonic constraint."""
        tied_rows = self.rows[tie.members]
        for column, n_categories in enumerate(self.data.n_categories.tolist()):
            values = self.data.values[column].take(tied_rows)
            is_known = ~np.isnan(values)
            if n_categories > _MAX_CATEGORIES or not is_known.any():
                continue
            distinct, rank = np.unique(values[is_known], return_inverse=True)
            known = tie.members[is_known]
            gains = sum_by(rank, self.gains[known], len(distinct))
            loads = np.array([sum_by(rank, loads[known], len(distinct)) for loads in self.loads])
            if n_categories:
                is_chosen = _best_categories(gains, loads, np.bincount(rank), tie.room)
                categories = frozenset(distinct[is_chosen].astype(int).tolist())
                yield Condition(column, False, values=categories)
            elif len(distinct) > 1:
                constraint = self.settings.monotonic_constraints[column] if self.settings.monotonic_constraints else 0
                if constraint <= 0:
                    yield Condition(column, False, high=_best_threshold(distinct, gains, loads, tie.room))
                if constraint >= 0:
                    threshold = _best_threshold(distinct[::-1], gains[::-1], loads[:, ::-1], tie.room)
                    yield Condition(column, False, low=threshold)

    def _with_point_for(self, condition: Condition, columns: Columns) -> Columns | None:
        """Return the columns with one more point for a condition, or None if that would break a rule of scorecards."""
        scale = max(1, _WIDEST_RANGE // max((column.points.max() for column in columns), default=1))
        scaled = {column.binning.column: replace(column, points=column.points * scale) for column in columns}
        values = self.data.values[condition.column].take(self.rows)
        present = scaled.get(condition.column) or self._unused_column(condition.column, values)

        if present.binning.groups is None:
            threshold = condition.high if condition.low is None else condition.low
            assert threshold is not None
            binning = present.binning.with_threshold(threshold)
        else:
            groups = np.array(present.binning.groups)
            is_lifted = condition.holds(np.arange(len(groups), dtype=float)) & (groups != AVERAGE)
            binning = present.binning.with_groups(groups + is_lifted * len(groups))
        bins = binning.assign(values) + 1  # AVERAGE is -1, so it is counted first, and then dropped.
        counts = np.bincount(bins, minlength=binning.n_bins + 1)[1:]
        if counts.min() < self.settings.min_leaf:
            return None

        # All the rows of a new bin have the same new points.
        points = np.zeros(binning.n_bins + 1, np.intp)
        points[bins] = present.points.take(present.binning.assign(values)) + condition.holds(values)
        weights = sum_by(bins, self.data.population.row_weights()[self.rows], binning.n_bins + 1)
        scaled[condition.column] = ScoredColumn(binning, points[1:] - points[1:].min(), normalize(weights[1:]))
        longer = in_reading_order(scaled.values())
        is_allowed = points.max() <= MAX_POINTS_PER_LINE and table_of(longer).size <= self.settings.max_size
        return longer if is_allowed else None

    def _unused_column(self, column: int, values: Floats) -> ScoredColumn:
        """Return a column with a single bin, which holds every value that has enough rows."""
        groups = None
        if n_categories := int(self.data.n_categories[column]):
            counts = np.bincount(values[~np.isnan(values)].astype(np.intp), minlength=n_categories + 1)
            groups = tuple(np.where(counts >= min(_MIN_CATEGORY_ROWS, counts.max()), 0, AVERAGE).tolist())
        return ScoredColumn(Binning(column, groups=groups), np.zeros(1, np.intp), np.ones(1))


def _fitting_share(loads: Floats, room: Floats) -> float:
    """Return the share of some rows that fits into the room. Both arrays have the shape [limits]."""
    return float(np.where(loads > room, room / np.maximum(loads, TINY), 1).min())


def _best_categories(gains: Floats, loads: Floats, counts: Ints, room: Floats) -> Bools:
    """Return which categories to lift: in order of their gain for each row, all that fit, or else just the best.

    `loads` has the shape [limits, categories], and `gains` and `counts` have the shape [categories].
    """
    prior_share = _PRIOR_ROWS / counts.sum()
    sizes = loads.sum(axis=0)
    rates = (gains + prior_share * gains.sum()) / np.maximum(sizes + prior_share * sizes.sum(), 1e-12)
    order = (-rates.round(12)).argsort(kind="stable")
    is_chosen = np.zeros(len(gains), bool)
    for category in order.tolist():
        if gains[category] > 0 and (loads[:, category] <= room).all():
            is_chosen[category] = True
            room = room - loads[:, category]
    if not is_chosen.any():
        is_chosen[order[0]] = True
    return is_chosen


def _best_threshold(values: Floats, gains: Floats, loads: Floats, room: Floats) -> float:
    """Return a threshold that lifts as many of the leading values as fit and gain, and at least the first.

    `values` holds two or more distinct values in rising or falling order. `loads` has the shape [limits, values].
    """
    fits = (loads[:, :-1].cumsum(axis=1) <= room[:, None]).all(axis=0)
    cumulative_gains = np.where(fits, gains.cumsum()[:-1].round(12), -np.inf)
    last_lifted = int(np.flatnonzero(cumulative_gains == cumulative_gains.max())[-1]) if fits.any() else 0
    below, above = np.sort(values[[last_lifted - int(_ROUNDING_SHARE * last_lifted), last_lifted + 1]])[:, None]
    threshold = place_threshold(below, above, "short")[0]
    is_whole = (values == np.floor(values)).all()
    return float(np.floor(threshold) if is_whole else threshold)
