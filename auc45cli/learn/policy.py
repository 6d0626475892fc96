"""This module defines policies, which say what a model should flag when the user has a budget or knows the costs.

A policy does two things. It scores candidate models, and it chooses an operating point from held-out predictions.
The learners build the models. Without a policy, a model flags whatever is best for its AUC or accuracy.
"""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple, Self, TypeAlias, TypeVar

import numpy as np

from auc45cli.arrays import TINY, Floats, sum_by
from auc45cli.data.costs import costs_in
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
_MULTIPLIER_PENALTY = 0.003  # Doubling or halving the multiplier must save this fraction of the held-out cost.
_EXCESS_FPR_PENALTY = 2.0  # A candidate's score loses this much TPR for each unit of FPR beyond the limits.
_SMALLEST_USUAL_BUDGET = 0.05  # Leaves of the usual minimum size are small enough to fill a budget of this size.
_MIN_RELATIVE_COST = 1e-6  # A row whose mistake would cost nothing still gets this much weight.
_OPTIMISM = 0.7  # This factor is explained in `extra_false_positives`.


class OperatingPoint(NamedTuple):
    """An operating point says which of a learner's ways to build a model to use, and how much that model may flag.

    A model that exactly fills its budget on the training rows uses more or less of it on new rows. So the builder is
    given the budget times a multiplier, and held-out rows decide the multiplier. Under costs, the multiplier divides
    the cost of a false positive.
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

    def max_false_positives(self, tp: Amount, *, positives: float, negatives: float, multiplier: float = 1.0) -> Any:
        """Return how many false positives the limits, times the multiplier, allow beside `tp` true positives."""
        allowed: Any = tp + np.inf  # This has the shape of `tp`.
        if self.max_fpr is not None:
            allowed = np.minimum(allowed, multiplier * self.max_fpr * negatives)
        if self.max_flagged is not None:
            allowed = np.minimum(allowed, multiplier * self.max_flagged * (positives + negatives) - tp)
        if self.min_precision is not None:
            allowed = np.minimum(allowed, multiplier * tp * (1 / self.min_precision - 1))
        return allowed

    def allow(self, tp: Amount, fp: Amount, *, positives: float, negatives: float, multiplier: float = 1.0) -> Any:
        """Return whether so many true and false positives are within the limits, given the size of each class."""
        allowed = self.max_false_positives(tp, positives=positives, negatives=negatives, multiplier=multiplier)
        return fp <= allowed + _TOLERANCE

    def allow_with_margin(
        self, tp: Amount, fp: Amount, extra_fp: Amount, *, positives: float, negatives: float, multiplier: float
    ) -> Any:
        """Return whether training counts are within the limits, and within the multiplied limits with `extra_fp`."""
        holds_in_training = self.allow(tp, fp, positives=positives, negatives=negatives)
        holds_on_new_rows = self.allow(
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

    def score(self, flagged_shares: Floats, prior: Floats, positive: int) -> Floats:
        """Score candidates by their TPR, less a penalty for exceeding the limits. A higher score is better.

        `flagged_shares` has the shape [candidates, classes], and holds the share of each class that is flagged.
        """
        tpr = flagged_shares[:, positive]
        fpr = flagged_shares[:, 1 - positive]
        positives = prior[positive]
        negatives = max(prior[1 - positive], TINY)
        max_fpr = self.limits.max_false_positives(tpr * positives, positives=positives, negatives=negatives) / negatives
        scores: Floats = tpr - _EXCESS_FPR_PENALTY * np.maximum(fpr - max_fpr, 0)
        return scores

    def choose_operating_point(self, held_out: Sequence[HeldOutByMultiplier], positive: int) -> OperatingPoint:
        """Return the operating point that finds the most held-out positives within the limits.

        `held_out` has a function for each of the learner's builders. A tie goes to the later builder.
        """
        points = [
            OperatingPoint(self._largest_multiplier(predictions, positive), builder)
            for builder, predictions in enumerate(held_out)
        ]

        def true_positives(point: OperatingPoint) -> float:
            return float(
                held_out[point.builder](point.budget_multiplier).weighted_confusion_matrix()[positive, positive]
            )

        return max(reversed(points), key=true_positives)

    def _largest_multiplier(self, held_out: HeldOutByMultiplier, positive: int) -> float:
        """Return the largest multiplier at which the held-out predictions are within the limits, by bisection."""

        def is_within_limits(multiplier: float) -> bool:
            matrix = held_out(multiplier).weighted_confusion_matrix()
            tp, fp = matrix[[positive, 1 - positive], positive].tolist()
            return bool(
                self.limits.allow(tp, fp, positives=matrix[positive].sum(), negatives=matrix[1 - positive].sum())
            )

        return _MULTIPLIERS[bisect_left(_MULTIPLIERS, True, hi=len(_MULTIPLIERS) - 1, key=is_within_limits)]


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
        """Return the cost of a mistake on each row, divided by the mean cost in its class."""
        assert data.costs is not None
        relative: Floats = np.maximum(data.costs / np.array(self.mean_costs)[data.labels], _MIN_RELATIVE_COST)
        return relative

    def class_costs(self, prior: Floats) -> Floats:
        costs: Floats = np.maximum(prior, 1e-12) * self.mean_costs
        return costs

    def score(self, flagged_shares: Floats, prior: Floats, positive: int) -> Floats:
        """Score candidates by the cost that they save, as a share of the cheaper of flagging nothing and everything."""
        costs = self.class_costs(prior)
        penalised_tpr = super().score(flagged_shares, prior, positive)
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
        multipliers = [min(multiplier, largest) for multiplier in _MULTIPLIERS_UNDER_COSTS]
        return OperatingPoint(min(multipliers, key=penalised_cost))


def policy_for(options: Options) -> Policy | None:
    """Return the policy that a user's options ask for, or None if they give no budget and no costs."""
    limits = Limits(options.get("max_fpr"), options.get("max_flagged"), options.get("min_precision"))
    costs = costs_in(options)
    if costs:
        return CostPolicy(limits, cost_miss=costs[0], cost_alarm=costs[1])
    return Policy(limits) if limits else None
