"""From pruned trees to classifiers that flag what the policy asks for, and their answers on held-out rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from auc45cli.arrays import Floats, Ints
from auc45cli.data.dataset import Dataset
from auc45cli.learn.leaves import Pruned
from auc45cli.learn.settings import Settings
from auc45cli.learn.splitter import TrainingPlan
from auc45cli.learn.validate import Chosen
from auc45cli.model.classifier import Classifier


@dataclass(frozen=True)
class HeldOut:
    """Answers for rows, each from a model that did not see it."""

    rows: Ints
    actual: Ints
    predicted: Ints
    scores: Floats
    part_sizes: Ints  # The rows are in order of the fold that held them out.
    method: str = ""
    training_recalls: Floats | None = None  # [models, classes]. They show how much one training differs from another.
    is_recut: bool = False  # Whether the answers were moved to the final model's false positive rate.

    @staticmethod
    def of(classifier: Classifier, data: Dataset, rows: Ints) -> "HeldOut":
        answers = classifier.answer(data.values, rows)
        return HeldOut(rows, data.labels[rows], answers.label, answers.scores, np.array([len(rows)]))

    @staticmethod
    def pool(parts: list["HeldOut"], method: str = "") -> "HeldOut":
        return HeldOut(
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
    of_trials: list[Classifier]
    held_out: HeldOut | None


def decide(chosen: Chosen, data: Dataset, plan: TrainingPlan, settings: Settings) -> Decided:
    """The model takes the leeway that all the trials allow, and each trial that which its judges do."""
    policy, trials = settings.policy, range(len(plan.trials))

    @cache
    def classifier(pruned: Pruned, leeway: float) -> Classifier:
        if settings.rule_list:
            return policy.rule_list(pruned, data, settings, leeway)
        return policy.tree(pruned, settings.max_leaves, leeway)

    @cache
    def answers(trial: int, leeway: float) -> HeldOut:
        return HeldOut.of(classifier(chosen.of_trials[trial], leeway), data, plan.trials[trial].held)

    def leeway_from(judges: Sequence[int]) -> float:
        if not judges:
            return 1.0
        return policy.leeway(lambda leeway: HeldOut.pool([answers(judge, leeway) for judge in judges]), data.positive)

    leeways = [leeway_from(trial.judges) for trial in plan.trials]
    parts = [answers(trial, leeways[trial]) for trial in trials if plan.trials[trial].is_reported]
    return Decided(
        final=classifier(chosen.final, leeway_from(trials)),
        of_trials=[classifier(pruned, leeway) for pruned, leeway in zip(chosen.of_trials, leeways, strict=True)],
        held_out=HeldOut.pool(parts, plan.method) if parts else None,
    )
