"""From pruned trees or draft scorecards to classifiers that flag what the policy asks for, and their answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from auc45cli.arrays import Floats, Ints
from auc45cli.data.dataset import Dataset
from auc45cli.learn.folds import TrainingPlan
from auc45cli.learn.leaves import PrunedTree
from auc45cli.learn.policies.policy import Stance
from auc45cli.learn.settings import Settings
from auc45cli.learn.validate import Selection
from auc45cli.model.forms.classifier import Classifier

if TYPE_CHECKING:
    from auc45cli.learn.scorecards.points import DraftScorecard

if TYPE_CHECKING:
    pass


@dataclass(frozen=True)
class HeldOut:
    """Answers for rows, each from a model that did not see it."""

    rows: Ints
    actual: Ints
    predicted: Ints
    scores: Floats
    part_sizes: Ints  # The rows are in order of the fold that held them out.
    costs: Floats | None = None  # Of a mistake on each row.
    method: str = ""
    training_recalls: Floats | None = None  # [models, classes]. They show how much one training differs from another.
    is_recut: bool = False  # Whether the answers were moved to the final model's false positive rate.

    @staticmethod
    def of(classifier: Classifier, data: Dataset, rows: Ints) -> "HeldOut":
        answers = classifier.predict(data.values, rows)
        costs = None if data.costs is None else data.costs[rows]
        return HeldOut(rows, data.labels[rows], answers.label, answers.scores, np.array([len(rows)]), costs)

    @staticmethod
    def pool(parts: list["HeldOut"], method: str = "") -> "HeldOut":
        costs = [part.costs for part in parts if part.costs is not None]
        return HeldOut(
            costs=np.concatenate(costs) if costs else None,
            rows=np.concatenate([part.rows for part in parts]),
            part_sizes=np.concatenate([part.part_sizes for part in parts]),
            actual=np.concatenate([part.actual for part in parts]),
            predicted=np.concatenate([part.predicted for part in parts]),
            scores=np.concatenate([part.scores for part in parts]),
            method=method,
        )


@dataclass(frozen=True)
class Decided:
    final: Classifier
    of_inner_folds: list[Classifier]  # Of those that are reported.
    held_out: HeldOut | None


def decide(
    chosen: "Selection[PrunedTree] | Selection[DraftScorecard]", data: Dataset, plan: TrainingPlan, settings: Settings
) -> Decided:
    """The model takes the stance that all the trials allow, and each trial that which its judges do."""
    policy, inner_folds = settings.policy, range(len(plan.inner_folds))

    @cache
    def classifier(draft: "PrunedTree | DraftScorecard", stance: Stance) -> Classifier:
        if isinstance(draft, PrunedTree):
            return policy.classifier(draft, data, settings, stance)
        return draft.scorecard(policy.least_total(draft, data, stance.leeway), data)

    @cache
    def answers(trial: int, stance: Stance) -> HeldOut:
        return HeldOut.of(classifier(chosen.of_inner_folds[trial], stance), data, plan.inner_folds[trial].held)

    def stance_from(validating_folds: Sequence[int]) -> Stance:
        def pooled(stance: Stance) -> HeldOut:
            return HeldOut.pool([answers(judge, stance) for judge in validating_folds])

        return policy.stance(pooled, data.positive or 0, settings) if validating_folds else Stance()

    stances = {
        trial: stance_from(plan.inner_folds[trial].validating_folds)
        for trial in inner_folds
        if plan.inner_folds[trial].is_reported
    }
    parts = [answers(trial, stance) for trial, stance in stances.items()]
    return Decided(
        final=classifier(chosen.final, stance_from(inner_folds)),
        of_inner_folds=[classifier(chosen.of_inner_folds[trial], stance) for trial, stance in stances.items()],
        held_out=HeldOut.pool(parts, plan.method) if parts else None,
    )
