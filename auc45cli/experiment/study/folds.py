"""This module prepares the folds of one data set in a comparison, by splitting its rows or by reading its files."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from auc45cli.data.encoder import labelled_rows, options_for_test_rows
from auc45cli.data.formats.opening import open_source
from auc45cli.data.training import TrainingData, load_training
from auc45cli.errors import DataError
from auc45cli.experiment.resampling import plan_resampling
from auc45cli.experiment.study.sets import Partitions, StudySet
from auc45cli.learn.folds import Fold
from auc45cli.options import Options


@dataclass(frozen=True)
class Round:
    """A Round is one fold of one repeat of cross-validation. Each algorithm is trained and tested once on it."""

    repeat: int  # The number of the repeat, from 1.
    number: int  # The number of the fold within the repeat, from 1.
    training: TrainingData  # Both the training rows and the test rows.
    fold: Fold  # The split of those rows into the two.


@dataclass(frozen=True)
class Rounds:
    """A Rounds holds every fold of every repeat for one data set."""

    rounds: list[Round]
    warnings: list[str]
    are_given: bool  # True if the folds came as partition files.

    def rows(self) -> Iterator[tuple[int, int, int]]:
        """Yield (repeat, row, fold) for each tested row, in order, with all three counted from 1.

        Folds that came as partition files yield nothing, because their rows are not numbered in any one file.
        """
        if self.are_given:
            return
        for repeat in sorted({round.repeat for round in self.rounds}):
            tested = []
            for round in self.rounds:
                if round.repeat == repeat:
                    file_rows = round.training.rows[round.fold.test].tolist()
                    tested += [(repeat, row + 1, round.number) for row in file_rows]
            yield from sorted(tested)


def load_rounds(study_set: StudySet, options: Options, repeats: int) -> Rounds:
    """Read a data set, and return its folds for every repeat."""
    if isinstance(study_set.data, Partitions):
        return _read_partitions(study_set.data, options, repeats)
    training = load_training(study_set.data, options)
    rounds = []
    warnings = list(training.warnings)
    for repeat in range(repeats):
        plan, plan_warnings = plan_resampling(training, options, repeat=repeat)
        rounds += [Round(repeat + 1, number, training, fold) for number, fold in enumerate(plan.folds, 1)]
        if repeat == 0:  # Later repeats would give the same warnings again.
            warnings += plan_warnings
    return Rounds(rounds, warnings, are_given=False)


def _read_partitions(partitions: Partitions, options: Options, repeats: int) -> Rounds:
    """Return a fold for each pair of a training file and a test file."""
    rounds = []
    for number, files in sorted(partitions.files.items()):
        for part in ("tra", "tst"):
            if part not in files:
                raise DataError(f"{partitions.path}: fold {number} has no {part} file.")
        training = load_training(files["tra"], options)
        # If two classes are nearly equal, the rarer one can differ between folds. All folds use the first's choice.
        if training.schema.positive_label is not None and "positive" not in options:
            options = options | {"positive": training.schema.positive_label}
        rounds.append(_round_with_test_file(number, training, files["tst"], options))
    warnings = list(rounds[0].training.warnings)
    if partitions.scheme.isdecimal() and len(rounds) < int(partitions.scheme):
        warnings.append(f"Only {len(rounds)} of its {partitions.scheme} folds were given.")
    if repeats > 1 or options.get("cv", len(rounds)) != len(rounds):
        warnings.append(f"It has its own {len(rounds)} folds, so --cv and --repeats do not apply to it.")
    return Rounds(rounds, warnings, are_given=True)


def _round_with_test_file(number: int, training: TrainingData, test_file: Path, options: Options) -> Round:
    """Return a fold whose test rows are read with the training file's schema, as `train --test` reads them."""
    with open_source(test_file, options, training.schema.expected()) as source:
        test_options, _ = options_for_test_rows(options, training.schema, source)
        test_rows = labelled_rows(training.schema, source, test_options)
    part_of_row = np.repeat([0, 1], [len(training.data), len(test_rows)])
    fold = Fold(part_of_row, (0,), 1)  # It trains on part 0, and tests on part 1.
    return Round(1, number, replace(training, data=training.data.with_test_rows(test_rows)), fold)
