"""From pruned trees to classifiers: as a tree or a rule list, and within any budget of false alarms."""

from bisect import bisect_left
from dataclasses import replace
from functools import cache

import numpy as np

from auc45cli.arrays import shares
from auc45cli.data.dataset import Dataset
from auc45cli.learn.budgets import ALLOWANCES, flag_within
from auc45cli.learn.sizing import Pruned
from auc45cli.learn.trials import Plan
from auc45cli.model.classifier import Answers, Classifier
from auc45cli.settings import Settings


def finish_all(
    model: Pruned, tried: list[Pruned], data: Dataset, plan: Plan, settings: Settings
) -> tuple[Classifier, list[Answers]]:
    """The model, and each trial's answers. Under an FPR budget, each takes the cut that other rows allow."""

    @cache
    def finished(pruned: Pruned, allowance: float | None) -> Classifier:
        return _finish(pruned, data, settings, allowance)

    @cache
    def answers(at: int, allowance: float | None) -> Answers:
        return finished(tried[at], allowance).answer(data.values, plan.trials[at].held)

    def allowance(judges: list[int]) -> float | None:
        if (budget := settings.max_fpr) is None:
            return None
        if not judges:
            return 1.0
        negative = [data.labels[plan.trials[at].held] != data.positive for at in judges]

        def fits(share: float) -> bool:
            flagged = (
                answers(at, share).label[flags] == data.positive for at, flags in zip(judges, negative, strict=True)
            )
            return bool(sum(map(np.count_nonzero, flagged)) <= budget * sum(map(np.count_nonzero, negative)))

        return ALLOWANCES[bisect_left(ALLOWANCES, True, hi=len(ALLOWANCES) - 1, key=fits)]

    trials = list(range(len(tried)))
    held = [answers(at, allowance([other for other in trials if other != at])) for at in trials]
    return finished(model, allowance(trials)), held


def _finish(pruned: Pruned, data: Dataset, settings: Settings, allowance: float | None) -> Classifier:
    labelled = pruned.labelled
    if settings.rule_list:
        from auc45cli.learn.rules.build import build_rule_list

        return build_rule_list(pruned, data, settings, allowance)
    if allowance is None:
        return labelled.classifier(pruned.split)
    flagged, split = flag_within(labelled, pruned.split, allowance, settings)
    label = np.full(len(labelled.label), 1 - labelled.positive)
    label[flagged] = labelled.positive
    classifier = labelled.classifier(split, label)
    # A blended row is flagged if it is as likely as the least likely flagged leaf.
    least = np.clip(
        shares(labelled.rates / classifier.class_weights)[flagged, labelled.positive].min(initial=1), 1e-9, 1 - 1e-9
    )
    return replace(classifier, class_weights=np.where(np.arange(2) == labelled.positive, 1 - least, least))
