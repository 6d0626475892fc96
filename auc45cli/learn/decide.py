"""From pruned trees to classifiers that flag what the policy asks for, and their answers on held-out rows."""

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

    actual: Ints
    predicted: Ints
    scores: Floats
    method: str = ""

    @staticmethod
    def of(classifier: Classifier, data: Dataset, rows: Ints) -> "HeldOut":
        answers = classifier.answer(data.values, rows)
        return HeldOut(data.labels[rows], answers.label, answers.scores)

    @staticmethod
    def pool(parts: list["HeldOut"], method: str = "") -> "HeldOut":
        return HeldOut(
            actual=np.concatenate([part.actual for part in parts]),
            predicted=np.concatenate([part.predicted for part in parts]),
            scores=np.concatenate([part.scores for part in parts]),
            method=method,
        )


def decide(chosen: Chosen, data: Dataset, plan: TrainingPlan, settings: Settings) -> tuple[Classifier, HeldOut | None]:
    """The model takes the leeway that all the trials allow, and each trial that which the others do."""
    policy, trials = settings.policy, range(len(plan.trials))

    @cache
    def classifier(pruned: Pruned, leeway: float) -> Classifier:
        if settings.rule_list:
            return policy.rule_list(pruned, data, settings, leeway)
        return policy.tree(pruned, settings.max_leaves, leeway)

    @cache
    def answers(trial: int, leeway: float) -> HeldOut:
        return HeldOut.of(classifier(chosen.of_trials[trial], leeway), data, plan.trials[trial].held)

    def leeway_from(judges: list[int]) -> float:
        if not judges:
            return 1.0
        return policy.leeway(lambda leeway: HeldOut.pool([answers(judge, leeway) for judge in judges]), data.positive)

    parts = [answers(trial, leeway_from([other for other in trials if other != trial])) for trial in trials]
    return classifier(chosen.final, leeway_from(list(trials))), HeldOut.pool(parts, plan.method) if parts else None
