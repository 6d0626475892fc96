"""This module defines the learner of scorecards. The fitting itself is in the `scorecards` package."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self, cast

import numpy as np

from auc45cli.arrays import Floats, Ints, normalize, sum_by
from auc45cli.data.dataset import Dataset
from auc45cli.errors import UsageError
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
from auc45cli.learn.scorecards.bank_scale import BankScale, on_bank_scale
from auc45cli.learn.scorecards.choose import choose_scorecards
from auc45cli.learn.scorecards.costs import choose_cost_blend
from auc45cli.learn.scorecards.draft import DraftScorecard, refit_log_odds, threshold_finder
from auc45cli.learn.scorecards.ties import fill_budget
from auc45cli.learn.selection import Selection
from auc45cli.learn.settings import ScorecardSettings
from auc45cli.model.forms.classifier import Classifier
from auc45cli.model.forms.scorecard import Scorecard
from auc45cli.options import Options


@dataclass(frozen=True, kw_only=True)
class ScorecardLearner(Learner[DraftScorecard]):
    """This learner adds bins one at a time by logistic regression, and rounds their coefficients to points."""

    scorecard: ScorecardSettings
    bank_scale: BankScale | None = None
    jobs: int | None = None

    @classmethod
    def from_options(cls, algorithm: str, options: Options, constraints: tuple[int, ...]) -> Self:
        defaults = ScorecardSettings()
        max_size = options.get("max_rules") or defaults.max_size
        max_size = min(max_size, options.get("max_leaves") or max_size)
        # A larger scorecard is meant to be more accurate, so its points are finer.
        coarseness = min(1, defaults.max_size / max_size) ** 2
        return cls(
            scorecard=ScorecardSettings(
                max_size=0 if options.get("max_depth") == 0 else max_size,
                prune=not options.get("no_prune"),
                max_rounding_loss=defaults.max_rounding_loss * coarseness,
                min_leaf=options.get("min_leaf") or defaults.min_leaf,
                monotonic_constraints=constraints,
            ),
            bank_scale=_bank_scale(options),
            needs_two_classes=True,
            calibrate=True,
            jobs=options.get("jobs"),
        )

    @property
    def directions(self) -> tuple[int, ...]:
        return self.scorecard.monotonic_constraints

    def adapted_to(self, n_classes: int, n_rare_rows: int) -> Self:
        scorecard = replace(self.scorecard, distil=n_rare_rows < RARE_ROWS_TO_SKIP_DISTILLATION)
        if self.policy:
            # Finer points give more distinct totals, so the threshold can fit the budget better.
            scorecard = replace(
                scorecard, max_rounding_loss=scorecard.max_rounding_loss / SIZE_PENALTY_DIVISOR_UNDER_POLICY
            )
        return replace(self, scorecard=scorecard)

    def fit_and_choose_size(
        self, data: Dataset, plan: TrainingPlan, monitor: GrowthMonitor
    ) -> Selection[DraftScorecard]:
        def select_by(rows: Dataset) -> Selection[DraftScorecard]:
            return choose_scorecards(rows, plan, self.scorecard, self.policy, monitor, seed=self.seed, jobs=self.jobs)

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
            draft = refit_log_odds(draft.table, data.population, draft.rows)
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

    def convert(self, classifier: Classifier, data: Dataset) -> Classifier:
        """Put the scorecard on the bank's scale, if the user gave one."""
        assert isinstance(classifier, Scorecard)
        return classifier if self.bank_scale is None else on_bank_scale(classifier, data, self.bank_scale)


def _bank_scale(options: Options) -> BankScale | None:
    """Return the scale that the options ask for, if any."""
    given = {name: value for name, value in options.items() if name in ("pdo", "base_points", "base_odds")}
    if given and "pdo" not in given:
        raise UsageError("--base-points and --base-odds describe the scale of --pdo. Add it, as in --pdo 20.")
    return BankScale(**cast(dict[str, float], given)) if given else None


LEARNER = ScorecardLearner
