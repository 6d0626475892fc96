"""A set's folds, dealt by the splitter or given as files."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from auc45cli.data.encoder import labelled_rows
from auc45cli.data.formats.opening import open_source
from auc45cli.data.training import TrainingData, load_training
from auc45cli.errors import DataError
from auc45cli.experiment.resampling import plan_resampling
from auc45cli.experiment.study.sets import Partitions, StudySet
from auc45cli.learn.folds import Fold
from auc45cli.options import Options


@dataclass(frozen=True)
class Round:
    """One training and its test."""

    repeat: int  # Both count from 1.
    number: int
    training: TrainingData  # With the rows to test on too.
    fold: Fold


@dataclass(frozen=True)
class Rounds:
    rounds: list[Round]
    warnings: list[str]
    are_given: bool

    def rows(self) -> Iterator[tuple[int, int, int]]:
        """(repeat, row, fold) for each row that is tested, in order. Folds that came as files have none."""
        for repeat in sorted({one.repeat for one in self.rounds if not self.are_given}):
            tested = (
                (repeat, row + 1, one.number)
                for one in self.rounds
                if one.repeat == repeat
                for row in one.training.rows[one.fold.held].tolist()
            )
            yield from sorted(tested)


def rounds_of(one: StudySet, options: Options, repeats: int) -> Rounds:
    if isinstance(one.data, Partitions):
        return _given(one.data, options, repeats)
    training = load_training(one.data, options)
    plans, warnings = zip(*(plan_resampling(training, options, repeat=at) for at in range(repeats)), strict=True)
    rounds = [
        Round(repeat, number, training, fold)
        for repeat, plan in enumerate(plans, 1)
        for number, fold in enumerate(plan.folds, 1)
    ]
    return Rounds(rounds, [*training.warnings, *warnings[0]], are_given=False)


def _given(partitions: Partitions, options: Options, repeats: int) -> Rounds:
    rounds = list[Round]()
    for number, pair in sorted(partitions.files.items()):
        if lacking := {"tra", "tst"} - pair.keys():
            raise DataError(f"{partitions.path}: fold {number} has no {lacking.pop()} file.")
        training = load_training(pair["tra"], options)
        if training.schema.positive_label is not None:  # Of two nearly equal classes, the rarer may differ by fold.
            options = options if "positive" in options else options | {"positive": training.schema.positive_label}
        rounds.append(_with_test_rows(number, training, pair["tst"], options))
    warnings = list(rounds[0].training.warnings)
    if partitions.scheme.isdecimal() and len(rounds) < int(partitions.scheme):
        warnings.append(f"Only {len(rounds)} of its {partitions.scheme} folds were given.")
    if repeats > 1 or options.get("cv", len(rounds)) != len(rounds):
        warnings.append(f"It has its own {len(rounds)} folds, so --cv and --repeats do not apply to it.")
    return Rounds(rounds, warnings, are_given=True)


def _with_test_rows(number: int, training: TrainingData, test: Path, options: Options) -> Round:
    """They are read by the training file's schema, just as under `train --test`."""
    with open_source(test, options, training.schema.expected()) as source:
        tested = labelled_rows(training.schema, source, options | {"target": None})
    part = np.repeat([0, 1], [len(training.data), len(tested)])
    return Round(1, number, replace(training, data=training.data.with_test_rows(tested)), Fold(part, (0,), 1))
