"""From pruned trees or draft scorecards to classifiers that flag what the policy asks for, and their answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from auc45cli.arrays import Floats, Ints
from auc45cli.data.dataset import Dataset
from auc45cli.learn.leaves import Pruned
from auc45cli.learn.policies.policy import Stance
from auc45cli.learn.settings import Settings
from auc45cli.learn.splitter import TrainingPlan
from auc45cli.learn.validate import Chosen
from auc45cli.model.classifier import Classifier

if TYPE_CHECKING:
    from auc45cli.learn.cards.points import DraftCard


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
        answers = classifier.answer(data.values, rows)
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
    of_trials: list[Classifier]  # Of those that are reported.
    held_out: HeldOut | None


def decide(
    chosen: "Chosen[Pruned] | Chosen[DraftCard]", data: Dataset, plan: TrainingPlan, settings: Settings
) -> Decided:
    """The model takes the stance that all the trials allow, and each trial that which its judges do."""
    policy, trials = settings.policy, range(len(plan.trials))

    @cache
    def classifier(draft: "Pruned | DraftCard", stance: Stance) -> Classifier:
        if isinstance(draft, Pruned):
            return policy.classifier(draft, data, settings, stance)
        return draft.scorecard(policy.least_total(draft, data, stance.leeway), data)

    @cache
    def answers(trial: int, stance: Stance) -> HeldOut:
        return HeldOut.of(classifier(chosen.of_trials[trial], stance), data, plan.trials[trial].held)

    def stance_from(judges: Sequence[int]) -> Stance:
        def pooled(stance: Stance) -> HeldOut:
            return HeldOut.pool([answers(judge, stance) for judge in judges])

        return policy.stance(pooled, data.positive or 0, settings) if judges else Stance()

    stances = {trial: stance_from(plan.trials[trial].judges) for trial in trials if plan.trials[trial].is_reported}
    parts = [answers(trial, stance) for trial, stance in stances.items()]
    return Decided(
        final=classifier(chosen.final, stance_from(trials)),
        of_trials=[classifier(chosen.of_trials[trial], stance) for trial, stance in stances.items()],
        held_out=HeldOut.pool(parts, plan.method) if parts else None,
    )
