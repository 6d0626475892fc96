"""This module defines the learner of scorecards. The fitting itself is in the `scorecards` package."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from auc45cli.arrays import Floats, Ints, normalize, sum_by
from auc45cli.data.dataset import Dataset
from auc45cli.learn.calibrate import rescale_scores, shrink_to_observed_rates
from auc45cli.learn.growth.monitor import GrowthMonitor
from auc45cli.learn.learners.learner import (
    RARE_ROWS_TO_SKIP_DISTILLATION,
    SIZE_PENALTY_DIVISOR_UNDER_POLICY,
    Builder,
    Learner,
)
from auc45cli.learn.plan import TrainingPlan
from auc45cli.learn.policy import CostPolicy
from auc45cli.learn.scorecards.choose import choose_scorecards
from auc45cli.learn.scorecards.costs import choose_cost_blend
from auc45cli.learn.scorecards.points import DraftScorecard, refit_log_odds, threshold_finder
from auc45cli.learn.scorecards.ties import fill_budget
from auc45cli.learn.selection import Selection
from auc45cli.learn.settings import ScorecardSettings, ValidationSettings
from auc45cli.model.forms.scorecard import Scorecard
from auc45cli.options import Options

_SIZE_PENALTY = 0.0003  # A scorecard's validation score loses this much for each line.


@dataclass(frozen=True, kw_only=True)
class ScorecardLearner(Learner[DraftScorecard]):
    """This learner adds lines one at a time by logistic regression, and rounds their coefficients to points."""

    scorecard: ScorecardSettings
    jobs: int | None = None

    @classmethod
    def from_options(cls, algorithm: str, options: Options, constraints: tuple[int, ...]) -> Self:
        defaults = ScorecardSettings()
        # Each line counts as one rule, as one leaf, and as one level of depth.
        max_lines = options.get("max_rules") or defaults.max_lines
        max_lines = min(max_lines, options.get("max_leaves") or max_lines)
        if options.get("max_depth") == 0:
            max_lines = 0
        return cls(
            scorecard=ScorecardSettings(
                max_lines=max_lines,
                min_leaf=options.get("min_leaf") or defaults.min_leaf,
                monotonic_constraints=constraints,
            ),
            validation=ValidationSettings(
                method="none" if options.get("no_prune") else "folds", metric="auc", size_penalty=_SIZE_PENALTY
            ),
            needs_two_classes=True,
            calibrate=True,
            pool_rare_categories=True,
            jobs=options.get("jobs"),
        )

    def adapted_to(self, n_classes: int, n_rare_rows: int) -> Self:
        scorecard = self.scorecard
        validation = self.validation
        if self.policy:
            # More lines and larger points give more distinct totals, so the threshold can fit the budget better.
            scorecard = replace(
                scorecard, min_gain=scorecard.min_gain / SIZE_PENALTY_DIVISOR_UNDER_POLICY, max_rounding_loss=0
            )
            validation = replace(validation, size_penalty=validation.size_penalty / SIZE_PENALTY_DIVISOR_UNDER_POLICY)
        if n_rare_rows >= RARE_ROWS_TO_SKIP_DISTILLATION:
            scorecard = replace(scorecard, distil=False)
        return replace(self, scorecard=scorecard, validation=validation)

    def fit_and_choose_size(
        self, data: Dataset, plan: TrainingPlan, monitor: GrowthMonitor
    ) -> Selection[DraftScorecard]:
        def select_by(rows: Dataset) -> Selection[DraftScorecard]:
            return choose_scorecards(
                rows, plan, self.scorecard, self.validation, self.policy, monitor, seed=self.seed, jobs=self.jobs
            )

        policy = self._policy_with_cost_column
        if policy is None:
            return select_by(data)
        return choose_cost_blend(data, plan, policy, select_by, partial(self._build, data))

    def builders(self, draft: DraftScorecard, data: Dataset) -> Sequence[Builder]:
        return [partial(self._build, data, draft)]

    def _build(self, data: Dataset, draft: DraftScorecard, multiplier: float) -> Scorecard:
        """Finish a draft at a budget multiplier."""
        if self.policy:
            draft = fill_budget(draft, data, self.policy, self.scorecard, multiplier)
        threshold = threshold_finder(draft, data, self.policy)(multiplier)
        if self._policy_with_cost_column:
            # The threshold follows the odds of the costs, but a score is the probability of a row.
            draft = refit_log_odds(draft.lines, data.population, draft.rows)
        return draft.scorecard(threshold, data)

    @property
    def _policy_with_cost_column(self) -> CostPolicy | None:
        """Return the policy if it weights the rows by their costs, and otherwise None."""
        return self.policy if isinstance(self.policy, CostPolicy) and self.policy.costs_vary else None

    def refine_scores(self, scores: Floats, outcome: Ints, data: Dataset) -> Floats:
        """Move each total's score towards its observed rate, and then restore the mean score to the base rate."""
        positive = data.positive or 0
        weights = sum_by(outcome, data.weights, len(scores))
        positive_weights = sum_by(outcome, data.row_weights() * (data.labels == positive), len(scores))
        risk = shrink_to_observed_rates(scores[:, positive], positive_weights, weights)[:, None]
        prior = normalize(data.class_totals(np.arange(len(data))))
        return rescale_scores(np.where(np.arange(2) == positive, risk, 1 - risk), weights, prior, power=1)


LEARNER = ScorecardLearner
