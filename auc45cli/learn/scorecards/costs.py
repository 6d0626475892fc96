"""This module decides how much a cost column should shape a scorecard that must also keep to a minimum precision.

A scorecard that is fitted by the rows' costs ranks them by their expected loss. Its highest totals may then hold rows
that are costly but seldom positive, so that no threshold is precise enough. In the Lagrangian of the problem, the limit
adds a constant to the cost of every row in a class. So scorecards are fitted by several blends of the rows' costs with
a constant cost, and held-out rows choose the one that costs least within the limits.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from auc45cli.data.dataset import Dataset
from auc45cli.learn.plan import TrainingPlan
from auc45cli.learn.policy import CostPolicy
from auc45cli.learn.scorecards.draft import DraftScorecard, threshold_finder
from auc45cli.learn.selection import Selection
from auc45cli.learn.weights import scale_for_fitting
from auc45cli.metrics.held_out import HeldOutPredictions
from auc45cli.model.forms.classifier import Classifier

# These are the shares that the rows' own costs have in the blends. At 0, the rows count as under the limits alone.
_COST_SHARES = (0.5, 0.2, 0.0)


def choose_cost_blend(
    data: Dataset,
    plan: TrainingPlan,
    policy: CostPolicy,
    select: Callable[[Dataset], Selection[DraftScorecard]],
    build: Callable[[DraftScorecard, float], Classifier],
) -> Selection[DraftScorecard]:
    """Return the scorecards of the blend with the lowest held-out cost.

    `select` fits scorecards by a data set's weights, and `build` finishes a draft at a budget multiplier. The final
    scorecard takes the choice of all the inner folds, and each inner fold takes that of the folds that validate it.
    """
    by_costs = select(data)
    if not plan.inner_folds or not _is_held_back_by_precision(by_costs.final, data, policy):
        return by_costs
    row_weights = scale_for_fitting(data.population, "per-class").row_weights()
    blends = [replace(data, weights=share * data.row_weights() + (1 - share) * row_weights) for share in _COST_SHARES]
    selections = [by_costs, *map(select, blends)]

    @cache
    def predict_fold(blend: int, fold: int, multiplier: float) -> HeldOutPredictions:
        classifier = build(selections[blend].of_inner_folds[fold], multiplier)
        return HeldOutPredictions.from_classifier(classifier, data, plan.inner_folds[fold].test)

    def held_out_cost(blend: int, folds: Sequence[int]) -> float:
        def predict_folds(multiplier: float) -> HeldOutPredictions:
            return HeldOutPredictions.concatenate([predict_fold(blend, fold, multiplier) for fold in folds])

        point = policy.choose_operating_point([predict_folds], data.positive or 0)
        return predict_folds(point.budget_multiplier).total_cost()

    def choose_on(folds: Sequence[int]) -> Selection[DraftScorecard]:
        return selections[int(np.argmin([held_out_cost(blend, folds) for blend in range(len(selections))]))]

    of_inner_folds = [
        choose_on(fold.validating_folds or [index]).of_inner_folds[index] for index, fold in enumerate(plan.inner_folds)
    ]
    return replace(choose_on(range(len(plan.inner_folds))), of_inner_folds=of_inner_folds)


def _is_held_back_by_precision(draft: DraftScorecard, data: Dataset, policy: CostPolicy) -> bool:
    """Return whether a draft would flag more if the policy had no minimum precision."""
    relaxed = replace(policy, limits=replace(policy.limits, min_precision=None))
    return threshold_finder(draft, data, relaxed)(1) < threshold_finder(draft, data, policy)(1)
