"""Estimates by resampling: the whole of training is repeated on each part, and judged on the rest."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from auc45cli.arrays import Flags
from auc45cli.data.dataset import Dataset
from auc45cli.data.schema import Schema
from auc45cli.data.training import Training
from auc45cli.errors import DataError, UsageError
from auc45cli.learn.fit import HeldOut, auc45
from auc45cli.learn.folds import assign_folds, hold_out, scarcity
from auc45cli.metrics.evaluation import Evaluation
from auc45cli.settings import Settings

DEFAULT_FOLDS = 10


@dataclass(frozen=True)
class Splits:
    method: str
    held: list[Flags]  # For each trial, the rows to test on.
    warnings: list[str]


def make_splits(training: Training, seed: int | list[int], cv: int | None, holdout: float | None = None) -> Splits:
    """They depend on the labels, the groups and the seed alone, so every algorithm gets the same."""
    if cv is not None and holdout is not None:
        raise UsageError("Give --cv or --holdout, not both.")
    if cv is not None and cv < 2:
        raise UsageError(f"--cv must be 2 or more, not {cv}.")
    if holdout is not None and not 0 < holdout < 1:
        raise UsageError(f"--holdout must be between 0 and 1, not {holdout}.")
    data = training.data
    scarce, unit = scarcity(data), "row" if data.groups is None else "group"
    if scarce < 2:
        raise DataError(
            f"{training.name}: the rare class has one {unit}, so it cannot be both learnt from and tested on."
        )
    if holdout is not None:
        held = hold_out(data, holdout, seed)
        if not held.any() or len(set(data.labels[~held].tolist())) < 2:
            raise DataError(f"{training.name} has too few {unit}s to hold out {holdout:g} of them.")
        return Splits(f"{holdout * 100:.3g}% holdout", [held], [])
    wanted = cv or DEFAULT_FOLDS
    n_folds = min(wanted, scarce)
    fold = assign_folds(data, n_folds, seed)
    warnings = [f"Used {n_folds} folds, not {wanted}: the rare class has only {scarce} {unit}s."] * (n_folds < wanted)
    return Splits(f"{n_folds}-fold cross-validation", [fold == at for at in range(n_folds)], warnings)


def run_trial(data: Dataset, held: Flags, settings: Settings) -> tuple[HeldOut, int]:
    """Train without some rows, then answer for them. Also gives the model's size."""
    classifier = auc45(data.take(np.flatnonzero(~held)), settings).classifier
    answers = classifier.answer(data.values, np.flatnonzero(held))
    return HeldOut("", data.labels[held], answers.label, answers.scores), classifier.leaves


def held_out_answers(
    training: Training, splits: Splits, settings: Settings, progress: Callable[[str], None]
) -> HeldOut:
    parts = []
    for at, held in enumerate(splits.held, 1):
        progress(f"Fold {at} of {len(splits.held)}")
        parts.append(run_trial(training.data, held, settings)[0])
    return HeldOut.pool(splits.method, parts)


def judge(
    held_out: HeldOut, schema: Schema, beta: float | None = None, warnings: list[str] | None = None
) -> Evaluation:
    return Evaluation(
        schema.classes, schema.positive, held_out.actual, held_out.predicted, held_out.scores, held_out.method, beta,
        warnings or [],
    )  # fmt: skip
