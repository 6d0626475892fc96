"""Which rows each tree is grown on, and which are held out to judge it."""

from dataclasses import dataclass

import numpy as np

from auc45cli.arrays import Ints
from auc45cli.data.dataset import Dataset
from auc45cli.learn.folds import assign_folds, scarcity
from auc45cli.settings import Settings

FOLDS = 5
_LARGE = 2_000_000  # Cells. From here on, every extra tree is felt.
_FOLDS_WHEN_LARGE = 3
PLENTY, _PLENTY_WHEN_LARGE = 2500, 1000  # Minority rows that make one held-out fifth as good as five folds.
_ABUNDANT = 5000  # Minority rows past which the held-out fifth would not change the tests.


@dataclass(frozen=True)
class Trial:
    sample: int
    held: Ints


@dataclass(frozen=True)
class Plan:
    samples: list[Ints]  # The rows of each tree. The first is the model's.
    trials: list[Trial]
    method: str


def plan_trials(data: Dataset, settings: Settings, estimate: bool) -> Plan:
    everything = np.arange(len(data))
    scarce = scarcity(data)
    if scarce < 2 or not (estimate or settings.pruner == "folds" or settings.max_fpr):
        return Plan([everything], [], "none")
    large = data.values.size >= _LARGE
    if scarce >= (_PLENTY_WHEN_LARGE if large else PLENTY):
        # Two halves, so that each can be scored at the size that the other chooses.
        half = assign_folds(data, 2 * FOLDS, settings.seed)
        shared = scarce >= _ABUNDANT and settings.pruner == "folds" and settings.labelling == "root"
        samples = [everything] * (not shared) + [np.flatnonzero(half > 1)]
        return Plan(samples, [Trial(len(samples) - 1, np.flatnonzero(half == at)) for at in (0, 1)], "20% holdout")
    n_folds = min(_FOLDS_WHEN_LARGE if large else FOLDS, scarce)
    fold = assign_folds(data, n_folds, settings.seed)
    return Plan(
        [everything, *(np.flatnonzero(fold != at) for at in range(n_folds))],
        [Trial(at + 1, np.flatnonzero(fold == at)) for at in range(n_folds)],
        f"{n_folds}-fold cross-validation",
    )
