"""This package is the Python API. Its keywords have the same names as the command line's flags.

Each function imports what it needs when it is called, which keeps start-up quick.
"""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any, Unpack

from auc45cli import __version__
from auc45cli.api.model import Model, Progress, ignore_progress, warn
from auc45cli.errors import Auc45Error, UsageError, quoted_list
from auc45cli.files import atomic_write, check_suffix, same_file
from auc45cli.keywords import check_options, with_option_keywords
from auc45cli.options import (
    DEFAULT_COMPARED_ALGORITHMS,
    ColumnsOptions,
    CompareOptions,
    EvaluateOptions,
    Options,
    Text,
    Texts,
    TrainOptions,
    as_texts,
    flag_name,
)
from auc45cli.registry import Algorithm

__all__ = ["Model", "columns", "compare", "evaluate", "load", "resample", "train"]

if TYPE_CHECKING:
    import pandas as pd

    from auc45cli.data.formats.opening import Data
    from auc45cli.experiment.record import TrainingRecord
    from auc45cli.experiment.study.sets import PerSet, StudySet
    from auc45cli.experiment.study.variants import Algorithms
    from auc45cli.metrics.evaluation import Evaluation


def load(path: str | os.PathLike[str]) -> Model:
    """Open a model that `Model.save` or `auc45 train -m` wrote."""
    from auc45cli.model.saving import load_model

    return Model.from_trained(load_model(path))


@with_option_keywords
def columns(
    data: "Data",
    target: Text | None = None,
    positive: object = None,
    *,
    progress: Progress = ignore_progress,
    **options: Unpack[ColumnsOptions],
) -> dict[str, Any]:
    """Describe each column as `train` would read it. The result is the object that `auc45 columns --json` prints.

    data: The rows, as a path or a table.
    progress: A function that is called with a line of text as the work goes on.
    """
    from auc45cli.experiment.columns import describe_columns

    return describe_columns(data, check_options({"target": target, "positive": positive, **options}), progress)


@with_option_keywords
def train(
    data: "Data",
    target: Text | None = None,
    positive: object = None,
    algorithm: Algorithm | None = None,
    *,
    estimate: bool = True,
    show_splits: int = 0,
    without: Texts | None = None,
    progress: Progress = ignore_progress,
    **options: Unpack[TrainOptions],
) -> Model:
    """Learn a model that finds the `positive` class of the `target` column.

    A list of labels, as in `positive=["late", "default"]`, makes one positive class of them.
    `like` takes a `Model` or the path of one.

    data: The rows, as a path or a table.
    estimate: With False, the folds that only `model.estimate` needs are skipped. The model is the same.
    show_splits: The number of levels at which each column's best split is kept, in `model.record.searches`.
    without: The names of options of the `like` model that are not to be used.
    progress: A function that is called with a line of text as the work goes on.
    """
    from auc45cli.experiment.fingerprint import fingerprinting
    from auc45cli.experiment.like import explaining_errors, inherit_options

    given = check_options({**options, "target": target, "positive": positive, "algorithm": algorithm})
    given, inherited = inherit_options(given, without)
    with explaining_errors(inherited), fingerprinting(data, given.get("jobs")) as fingerprint:
        record = _train(data, given, estimate, show_splits, progress)
    record = record.with_provenance(__version__, fingerprint).with_inherited(inherited)
    return Model.from_trained(record.model, record)


def _train(data: "Data", given: Options, estimate: bool, show_splits: int, progress: Progress) -> "TrainingRecord":
    """Check that the options fit together, and then learn a model or make one from written rules."""
    from auc45cli.data.training import load_training
    from auc45cli.experiment.record import train_model, written_model
    from auc45cli.learn.configure import configure

    learner = configure(given)  # This refuses bad options before a long read.
    if show_splits and not learner.has_splits:
        raise UsageError(f"{learner.algorithm} has no splits to show. --verbose shows how the model's size was chosen.")
    _check_test_options(data, given)
    if "from_rules" in given:
        record = written_model(data, given, progress)
    else:
        training = load_training(data, given, progress)
        record = train_model(training, given, estimate=estimate, progress=progress, show_levels=show_splits)
    return record


@with_option_keywords
def evaluate(
    data: "Data",
    target: Text | None = None,
    positive: object = None,
    algorithm: Algorithm | None = None,
    *,
    without: Texts | None = None,
    progress: Progress = ignore_progress,
    **options: Unpack[EvaluateOptions],
) -> "Evaluation":
    """Estimate an algorithm's figures by repeating the whole of training on stratified folds, a holdout or `test`.

    data: The rows, as a path or a table.
    without: The names of options of the `like` model that are not to be used.
    progress: A function that is called with a line of text as the work goes on.
    """
    from auc45cli.experiment.like import explaining_errors, inherit_options

    given = check_options({**options, "target": target, "positive": positive, "algorithm": algorithm})
    given, inherited = inherit_options(given, without)
    with explaining_errors(inherited):
        figures, _ = resample(data, given, progress)
    return replace(figures, warnings=[*inherited.warnings, *figures.warnings]) if inherited else figures


def resample(data: "Data", options: Options, progress: Progress) -> tuple["Evaluation", Callable[[], Model]]:
    """Return the figures of `evaluate`, and a function that trains on all the rows without reading them again.

    That model is only for a report, so it does not record how it was made.
    """
    from auc45cli.data.training import load_training
    from auc45cli.experiment.record import train_model, written_model
    from auc45cli.experiment.resampling import evaluate_folds, plan_resampling
    from auc45cli.learn.configure import configure
    from auc45cli.learn.fit import cross_validate

    configure(options)  # This refuses bad options before a long read.
    _check_test_options(data, options)
    if "from_rules" in options:
        written = written_model(data, options, progress)
        written_figures = written.estimate or written.recount
        assert written_figures is not None
        return replace(written_figures, warnings=written.warnings), lambda: Model.from_trained(written.model, written)
    training = load_training(data, options, progress)

    @cache
    def train_on_all_rows() -> Model:
        record = train_model(training, options, estimate=False, progress=progress)
        return Model.from_trained(record.model, record)

    # With test rows, the model of all the training rows is tested on them. Otherwise the training rows are resampled.
    figures = train_on_all_rows().estimate if "test" in options else None
    if figures is not None:
        test_warnings = list(figures.warnings)
    else:
        plan, test_warnings = plan_resampling(training, options)
        fold_results = cross_validate(training.data, plan, configure(options, training), progress)
        figures = evaluate_folds(fold_results, training, options.get("beta"))
    warnings = [*training.warnings, *training.assumptions(), *test_warnings]
    return replace(figures, warnings=warnings), train_on_all_rows


def _check_test_options(data: "Data", options: Options) -> None:
    """Raise UsageError if the options choose the test rows in more than one way, or test on the training rows."""
    flags = [flag_name(name) for name in ("cv", "holdout", "test") if name in options]
    if len(flags) > 1:
        raise UsageError(f"Give {flags[0]} or {flags[1]}, not both.")
    test = options.get("test")
    is_same_file = isinstance(test, str | os.PathLike) and isinstance(data, str | os.PathLike) and same_file(test, data)
    if test is data or is_same_file:
        raise UsageError("--test must give other rows than the training rows.")


@with_option_keywords
def compare(
    data: "Data | Sequence[Data] | Mapping[str, Data]",
    algorithms: "Algorithms" = DEFAULT_COMPARED_ALGORITHMS,
    *,
    target: "PerSet" = None,
    positive: "PerSet | Sequence[Texts | None] | Mapping[str, Texts]" = None,
    repeats: int = 1,
    save_folds: str | os.PathLike[str] | None = None,
    on_error: Callable[[Auc45Error], None] = warn,
    progress: Progress = ignore_progress,
    **options: Unpack[CompareOptions],
) -> "pd.DataFrame":
    """Cross-validate algorithms on the same folds, and return one row for each set, algorithm, repeat and fold.

    `target` and `positive` are one value for all sets, a list with one for each, or a mapping by set name.
    Within that list or mapping, a list of labels makes one positive class, as in `positive={"loans": ["a", "b"]}`.

    data: One set, a list of them, or a mapping from names to sets. Each is a table, or a path or folder.
    algorithms: A list, or a mapping from names, of variants such as `c45:no-prune` and of scikit-learn classifiers.
    repeats: The number of times that the whole cross-validation is run, each time on new folds.
    save_folds: The path of a CSV file to write, which gives the fold in which each row is tested.
    on_error: A function that is called for a set that cannot be used, while the others go on. The default warns.
    progress: A function that is called with a line of text as the work goes on.
    """
    from auc45cli.experiment.study.comparing import run_comparison
    from auc45cli.experiment.study.sets import named_sets, per_set
    from auc45cli.experiment.study.variants import parse_algorithms

    if repeats < 1:
        raise UsageError("compare needs at least one repeat.")
    check_suffix(os.fspath(save_folds or ""), [".csv"], "The folds are written as CSV.")
    given = check_options(options)
    parsed_algorithms = parse_algorithms(algorithms, given)
    sets = named_sets(data)
    targets = per_set(target, sets, "target")
    positives = _positives_per_set(positive, sets)
    sets_with_options = {
        name: (study_set, check_options({"target": targets[name], "positive": positives[name]}))
        for name, study_set in sets.items()
    }
    results, folds_by_set = run_comparison(
        sets_with_options, parsed_algorithms, given, repeats=repeats, on_error=on_error, progress=progress
    )
    if save_folds is not None:
        from auc45cli.render.markup import csv_text

        partitioned_sets = [name for name, folds in folds_by_set.items() if folds.are_given]
        if partitioned_sets:
            warn(f"The folds of {quoted_list(partitioned_sets)} are files already, so {save_folds} leaves them out.")
        rows = ([name, *row] for name, folds in folds_by_set.items() for row in folds.rows())
        with atomic_write(save_folds) as stream:
            stream.write(csv_text([["set", "repeat", "row", "fold"], *rows]).encode())
    return results


def _positives_per_set(positive: object, sets: Mapping[str, "StudySet"]) -> dict[str, object]:
    """Return each set's positive label, or its list of labels.

    `per_set` turns every value into text, so it is given the index of each value in place of the value.
    """
    from auc45cli.experiment.study.sets import per_set

    if isinstance(positive, Mapping):
        values = list(positive.values())
        indices = per_set({alias: index for index, alias in enumerate(positive)}, sets, "positive")
    elif isinstance(positive, list | tuple):
        values = list(positive)
        indices = per_set(list(range(len(values))), sets, "positive")
    else:
        values = [positive]
        indices = per_set(0, sets, "positive")
    chosen = {name: None if index is None else values[int(index)] for name, index in indices.items()}
    return {name: value if any(as_texts(value)) else None for name, value in chosen.items()}
