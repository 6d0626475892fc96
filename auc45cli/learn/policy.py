"""This module defines policies, which say what a model should flag when the user has a budget or knows the costs.

A policy does two things. It scores candidate models, and it chooses an operating point from held-out predictions.
The learners build the models. Without a policy, a model flags whatever is best for its AUC or accuracy.
"""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self, TypeAlias, TypeVar

import numpy as np

from auc45cli.arrays import TINY, Floats, sum_by
from auc45cli.data.amounts import costs_in
from auc45cli.data.dataset import Dataset
from auc45cli.metrics.held_out import HeldOutPredictions
from auc45cli.options import Options

Amount = TypeVar("Amount", float, Floats)
# Such a function takes a budget multiplier, and returns the held-out predictions of the models built with it.
HeldOutByMultiplier: TypeAlias = Callable[[float], HeldOutPredictions]

_TOLERANCE = 1e-9
# These multipliers are tried from the largest down, under limits and under costs.
_MULTIPLIERS = (4.0, 3.0, 2.5, 2.0, 1.8, 1.6, 1.45, 1.3, 1.2, 1.1, 1.0, 0.9, 0.8, 0.7, 0.6, 0.5, 0.35, 0.2, 0.1, 0.0)
_MULTIPLIERS_UNDER_COSTS = (4.0, 2.0, 1.45, 1.0, 0.7, 0.5, 0.35, 0.2)
# Under a precision limit, a multiplier above 1 adds nothing, and the steps below 1 must be finer.
_MULTIPLIERS_UNDER_PRECISION = (*(step / 20 for step in range(20, 1, -1)), 0.07, 0.045, 0.03)
_SEARCH_STEP = 3  # Under a precision limit, the first pass tries one in this many multipliers.
# Held-out precision may fall this far short of its limit. Where the best precision is near the limit, a strict test
# lets one row decide between a useful model and none. The folds' models also learn from fewer rows than the final one.
_PRECISION_TOLERANCE_IN_STANDARD_ERRORS = 0.5
_MIN_TRUE_POSITIVES = 2  # Fewer held-out true positives than this are no evidence of any precision.
_MULTIPLIER_PENALTY = 0.003  # Doubling or halving the multiplier must save this fraction of the held-out cost.
_EXCESS_FPR_PENALTY = 2.0  # A candidate's score loses this much TPR for each unit of FPR beyond the limits.
_SMALLEST_USUAL_BUDGET = 0.05  # Leaves of the usual minimum size are small enough to fill a budget of this size.
_MIN_RELATIVE_COST = 1e-6  # A row whose mistake would cost nothing still gets this much weight.
# This much of a row's weight comes from its cost. With more, the costliest leaves can all be too imprecise to flag.
_COST_SHARE_UNDER_PRECISION = 0.25
_OPTIMISM = 0.7  # This factor is explained in `extra_false_positives`.


class OperatingPoint(NamedTuple):
    """An operating point says which of a learner's ways to build a model to use, and how much that model may flag.

    A model that exactly fills its budget on the training rows uses more or less of it on new rows. So the builder is
    given the budget times a multiplier, and held-out rows decide the multiplier. Under costs, the multiplier divides
    the cost of a false positive. The budget of a precision limit is the number of rows that could be flagged if every
    positive were found. That number means the same in every fold, whereas a precision on training rows does not.
    """

    budget_multiplier: float = 1.0
    builder: int = 0  # This is an index into `Learner.builders`.


@dataclass(frozen=True)
class Limits:
    """Each limit is an inequality in the numbers of true and false positives. All the given limits must hold."""

    max_fpr: float | None = None
    max_flagged: float | None = None  # This is a share of all the rows.
    min_precision: float | None = None

    def __bool__(self) -> bool:
        """Return whether there is any limit."""
        return any(limit is not None for limit in (self.max_fpr, self.max_flagged, self.min_precision))

    @cached_property
    def without_precision(self) -> "Limits":
        """Return the other limits, which flagging fewer rows can never break."""
        return replace(self, min_precision=None)

    def max_false_positives(self, tp: Amount, *, positives: float, negatives: float, multiplier: float = 1.0) -> Any:
        """Return how many false positives the limits, times the multiplier, allow beside `tp` true positives."""
        allowed: Any = tp + np.inf  # This has the shape of `tp`.
        if self.max_fpr is not None:
            allowed = np.minimum(allowed, multiplier * self.max_fpr * negatives)
        if self.max_flagged is not None:
            allowed = np.minimum(allowed, multiplier * self.max_flagged * (positives + negatives) - tp)
        if self.min_precision is not None:
            allowed = np.minimum(allowed, np.minimum(tp, multiplier * positives) / self.min_precision - tp)
        return allowed

    def allow(self, tp: Amount, fp: Amount, *, positives: float, negatives: float, multiplier: float = 1.0) -> Any:
        """Return whether so many true and false positives are within the limits, given the size of each class."""
        allowed = self.max_false_positives(tp, positives=positives, negatives=negatives, multiplier=multiplier)
        return fp <= allowed + _TOLERANCE

    def allow_with_margin(
        self, tp: Amount, fp: Amount, extra_fp: Amount, *, positives: float, negatives: float, multiplier: float
    ) -> Any:
        """Return whether training counts are within the limits, and within the multiplied limits with `extra_fp`.

        A precision limit takes no margin, which would bar the small leaves at the top of the ranking.
        """
        holds_in_training = self.allow(tp, fp, positives=positives, negatives=negatives, multiplier=min(multiplier, 1))
        holds_on_new_rows = self.without_precision.allow(
            tp, fp + extra_fp, positives=positives, negatives=negatives, multiplier=multiplier
        )
        return holds_in_training & holds_on_new_rows


@dataclass(frozen=True)
class Policy:
    """This policy finds as many positives as possible within some limits."""

    limits: Limits
    # `prepare` fills this in: the mean population weight of a positive training row, and that of a negative one.
    mean_weights: tuple[float, float] = (1.0, 1.0)

    @property
    def options(self) -> dict[str, float | str]:
        """Return the user's options that define the policy. The model file keeps them."""
        return {name: limit for name, limit in asdict(self.limits).items() if limit is not None}

    @property
    def has_costs(self) -> bool:
        """Return whether mistakes have costs."""
        return False

    @property
    def costs_vary(self) -> bool:
        """Return whether rows of one class can have different costs."""
        return False

    @property
    def leaf_size_divisor(self) -> float:
        """Return how many times smaller than usual a leaf may be. Leaves must be small beside the budget they fill."""
        smallest_budget = min(self.limits.max_fpr or 1, self.limits.max_flagged or 1)
        return max(1.0, _SMALLEST_USUAL_BUDGET / smallest_budget)

    def prepare(self, data: Dataset) -> tuple[Self, Dataset]:
        """Return the policy with what it needs to know of the training rows, and the rows to learn from."""
        positive = data.positive or 0
        positive_weight, negative_weight = data.population.mean_class_weights()[[positive, 1 - positive]].tolist()
        return replace(self, mean_weights=(max(positive_weight, TINY), negative_weight)), data

    def extra_false_positives(self, tp: Floats) -> Floats:
        """Estimate how many more false positives a leaf or rule gives on new rows than on its training rows.

        A leaf is fitted closely round its positives, so its training count is optimistic. Without this correction,
        small pure leaves would seem to use none of the budget. `tp` and the result are population weights, but the
        optimism depends on the number of real rows.
        """
        positive_weight, negative_weight = self.mean_weights
        extra: Floats = _OPTIMISM * np.sqrt(tp / positive_weight) * negative_weight
        return extra

    def class_costs(self, prior: Floats) -> Floats | None:
        """Return the mean cost per row of misclassifying the whole of each class, or None if there are no costs."""
        return None

    def fpr_cost(self, prior: Floats, positive: int, multiplier: float) -> float | None:
        """Return how much TPR it takes to pay for one unit of FPR, or None if FPR is free within the limits."""
        costs = self.class_costs(prior)
        return None if costs is None else float(costs[1 - positive] / costs[positive] / max(multiplier, 1e-9))

    def score(self, flagged_shares: Floats, prior: Floats, positive: int, row_shares: Floats | None = None) -> Floats:
        """Score candidates by their TPR, less a penalty for exceeding the limits. A higher score is better.

        `flagged_shares` has the shape [candidates, classes], and holds the share of each class that is flagged.
        If those are shares of the costs, `row_shares` holds the shares of the rows, on which the limits are tested.
        """
        row_shares = flagged_shares if row_shares is None else row_shares
        tpr = row_shares[:, positive]
        fpr = row_shares[:, 1 - positive]
        positives = prior[positive]
        negatives = max(prior[1 - positive], TINY)
        max_fpr = self.limits.max_false_positives(tpr * positives, positives=positives, negatives=negatives) / negatives
        scores: Floats = flagged_shares[:, positive] - _EXCESS_FPR_PENALTY * np.maximum(fpr - max_fpr, 0)
        return scores

    def choose_operating_point(self, held_out: Sequence[HeldOutByMultiplier], positive: int) -> OperatingPoint:
        """Return the operating point that finds the most held-out positives within the limits.

        `held_out` has a function for each of the learner's builders. A tie goes to the later builder.
        """

        points = [
            OperatingPoint(self._largest_multiplier(predictions, positive), builder)
            for builder, predictions in enumerate(held_out)
        ]
        best = max(
            reversed(points),
            key=lambda point: _true_positives(held_out[point.builder](point.budget_multiplier), positive),
        )
        if self.limits.min_precision is None:
            return best
        return OperatingPoint(self._tighten(best.budget_multiplier, held_out[best.builder], positive), best.builder)

    def _tighten(self, multiplier: float, held_out: HeldOutByMultiplier, positive: int) -> float:
        """Lower a multiplier for as long as that loses no held-out positive, and so only raises the precision."""
        true_positives = _true_positives(held_out(multiplier), positive)
        for smaller in [candidate for candidate in _MULTIPLIERS_UNDER_PRECISION if candidate < multiplier]:
            predictions = held_out(smaller)
            if _true_positives(predictions, positive) < true_positives or not self._holds(predictions, positive):
                break
            multiplier = smaller
        return multiplier

    def _largest_multiplier(self, held_out: HeldOutByMultiplier, positive: int) -> float:
        """Return the largest multiplier at which the held-out predictions are within the limits, or else 0."""

        def holds(multiplier: float) -> bool:
            return self._holds(held_out(multiplier), positive)

        if self.limits.min_precision is None:
            return _MULTIPLIERS[bisect_left(_MULTIPLIERS, True, hi=len(_MULTIPLIERS) - 1, key=holds)]
        # The precision of a few rows is noisy, so a failure at a small multiplier says nothing about the larger ones.
        # That rules out bisection. The search goes down in long steps, and then looks within the last step.
        multipliers = _MULTIPLIERS_UNDER_PRECISION
        if self.limits.without_precision:
            multipliers = (*(multiplier for multiplier in _MULTIPLIERS if multiplier > 1), *multipliers)
        for end in range(0, len(multipliers), _SEARCH_STEP):
            if holds(multipliers[end]):
                return next(filter(holds, multipliers[max(end - _SEARCH_STEP + 1, 0) : end + 1]))
        return 0.0

    def _holds(self, held_out: HeldOutPredictions, positive: int) -> bool:
        """Return whether held-out predictions are within the limits."""
        matrix = held_out.weighted_confusion_matrix()
        tp, fp = matrix[[positive, 1 - positive], positive].tolist()
        other_limits = self.limits.without_precision
        if not other_limits.allow(tp, fp, positives=matrix[positive].sum(), negatives=matrix[1 - positive].sum()):
            return False
        return self.limits.min_precision is None or _reaches_precision(held_out, positive, self.limits.min_precision)


def _true_positives(held_out: HeldOutPredictions, positive: int) -> float:
    """Return the weight of the positives that held-out predictions find."""
    return float(held_out.weighted_confusion_matrix()[positive, positive])


def _reaches_precision(held_out: HeldOutPredictions, positive: int, min_precision: float) -> bool:
    """Return whether held-out predictions flag more than a stray row, and reach a precision to within its noise."""
    is_flagged = held_out.predicted == positive
    is_positive = held_out.labels == positive
    if np.sum(is_flagged & is_positive) < min(_MIN_TRUE_POSITIVES * _repeats(held_out), is_positive.sum() / 2):
        return False
    weights = 1.0 if held_out.weights is None else held_out.weights[is_flagged]
    # The sum of these terms is 0 if the precision is exactly at the limit.
    surplus = weights * (is_positive[is_flagged] - min_precision)
    standard_error = np.sqrt(np.square(surplus).sum() * _repeats(held_out))
    return bool(surplus.sum() + _PRECISION_TOLERANCE_IN_STANDARD_ERRORS * standard_error >= -_TOLERANCE)


def _repeats(held_out: HeldOutPredictions) -> float:
    """Return how many times each row was predicted. Repeating a cross-validation adds no new rows."""
    return 1.0 if held_out.rows is None else len(held_out) / np.count_nonzero(np.bincount(held_out.rows))


@dataclass(frozen=True, kw_only=True)
class CostPolicy(Policy):
    """This policy minimises the total cost of misses and false alarms, within any limits.

    Within each class, rows are weighted by their cost. The mean costs of the two classes then decide what is flagged.
    """

    cost_miss: float | str  # Each cost is a number, or the name of a column.
    cost_alarm: float | str
    # `prepare` fills in these two fields.
    mean_costs: tuple[float, ...] = (1.0, 1.0)  # The mean cost of a mistake on a row of each class.
    cost_ratio: float = 1.0  # The cost of flagging every row, divided by that of flagging none.

    @property
    def options(self) -> dict[str, float | str]:
        return super().options | {"cost_miss": self.cost_miss, "cost_alarm": self.cost_alarm}

    @property
    def has_costs(self) -> bool:
        return True

    @property
    def costs_vary(self) -> bool:
        """Return whether rows of one class can have different costs."""
        return isinstance(self.cost_miss, str) or isinstance(self.cost_alarm, str)

    @property
    def leaf_size_divisor(self) -> float:
        """Allow smaller leaves when false alarms are expensive, because only a few rows will then be flagged."""
        return max(super().leaf_size_divisor, self.cost_ratio)

    def prepare(self, data: Dataset) -> tuple[Self, Dataset]:
        """Measure the mean cost of each class, and weight each row by its cost relative to that mean."""
        assert data.costs is not None
        positive = data.positive or 0
        weights = data.population.row_weights()
        class_weights = np.maximum(sum_by(data.labels, weights, 2), TINY)
        mean_costs = sum_by(data.labels, weights * data.costs, 2) / class_weights
        mean_costs = np.maximum(mean_costs, _MIN_RELATIVE_COST * max(mean_costs.max(), TINY))
        total_costs = (mean_costs * class_weights).tolist()
        policy, _ = super().prepare(data)
        policy = replace(
            policy, mean_costs=tuple(mean_costs.tolist()), cost_ratio=total_costs[1 - positive] / total_costs[positive]
        )
        if self.costs_vary:
            data = replace(data, weights=data.row_weights() * policy.relative_costs(data), population_weights=weights)
        return policy, data

    def relative_costs(self, data: Dataset) -> Floats:
        """Return the cost of a mistake on each row, divided by the mean cost in its class.

        Under a precision limit, even a cheap positive is worth finding, because it makes room for false positives.
        So the costs are then drawn towards their mean.
        """
        assert data.costs is not None
        relative: Floats = np.maximum(data.costs / np.array(self.mean_costs)[data.labels], _MIN_RELATIVE_COST)
        if self.limits.min_precision is not None:
            return 1 + _COST_SHARE_UNDER_PRECISION * (relative - 1)
        return relative

    def class_costs(self, prior: Floats) -> Floats:
        costs: Floats = np.maximum(prior, 1e-12) * self.mean_costs
        return costs

    def score(self, flagged_shares: Floats, prior: Floats, positive: int, row_shares: Floats | None = None) -> Floats:
        """Score candidates by the cost that they save, as a share of the cheaper of flagging nothing and everything."""
        costs = self.class_costs(prior)
        penalised_tpr = super().score(flagged_shares, prior, positive, row_shares)
        saving = penalised_tpr * costs[positive] - flagged_shares[:, 1 - positive] * costs[1 - positive]
        scores: Floats = saving / costs.min()
        return scores

    def choose_operating_point(self, held_out: Sequence[HeldOutByMultiplier], positive: int) -> OperatingPoint:
        """Return the operating point with the lowest held-out cost within the limits, using the first builder."""

        def penalised_cost(multiplier: float) -> float:
            # The penalty keeps the multiplier near 1, which the costs imply, unless held-out rows clearly disagree.
            penalty = _MULTIPLIER_PENALTY * np.log2(max(multiplier, 0.1)) ** 2
            return float(held_out[0](multiplier).total_cost() * (1 + penalty))

        largest = self._largest_multiplier(held_out[0], positive)
        if self.limits.min_precision is not None and largest >= 1 and not self.limits.without_precision:
            largest = np.inf  # Above 1, the multiplier changes only the cost of a false positive.
        multipliers = [min(multiplier, largest) for multiplier in _MULTIPLIERS_UNDER_COSTS]
        if self.limits.min_precision is not None:
            holding = [multiplier for multiplier in multipliers if self._holds(held_out[0](multiplier), positive)]
            multipliers = holding or [largest]
        return OperatingPoint(min(multipliers, key=penalised_cost))


def policy_for(options: Options) -> Policy | None:
    """Return the policy that a user's options ask for, or None if they give no budget and no costs."""
    limits = Limits(options.get("max_fpr"), options.get("max_flagged"), options.get("min_precision"))
    costs = costs_in(options)
    if costs:
        return CostPolicy(limits, cost_miss=costs[0], cost_alarm=costs[1])
    return Policy(limits) if limits else None
