"""The Python API. Keywords are named as the flags are. Each function imports only what it needs."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Unpack

from auc45cli.api.model import Model, Progress, quiet, warn
from auc45cli.errors import Auc45Error, UsageError, quoted_list
from auc45cli.file_names import check_suffix
from auc45cli.files import replacing, same_file
from auc45cli.keywords import check_options, with_option_keywords
from auc45cli.options import (
    COMPARED,
    CompareOptions,
    EvaluateOptions,
    Options,
    Text,
    TrainOptions,
    flag_name,
)
from auc45cli.registry import Algorithm

__all__ = ["Model", "compare", "evaluate", "load", "resample", "train"]

if TYPE_CHECKING:
    import pandas as pd

    from auc45cli.data.formats.opening import Data
    from auc45cli.experiment.study.sets import PerSet
    from auc45cli.experiment.study.variants import Algorithms
    from auc45cli.metrics.evaluation import Evaluation


def load(path: str | os.PathLike[str]) -> Model:
    """Open a model that `Model.save` or `auc45 train -m` wrote."""
    from auc45cli.model.saving import load_model

    return Model.of(load_model(path))


@with_option_keywords
def train(
    data: "Data",
    target: Text | None = None,
    positive: object = None,
    algorithm: Algorithm | None = "auc45",
    *,
    estimate: bool = True,
    show_splits: int = 0,
    progress: Progress = quiet,
    **options: Unpack[TrainOptions],
) -> Model:
    """Learn a model that finds the `positive` class of the `target` column.

    data: A path or a table.
    estimate: False skips any folds that only `model.estimate` needs. The model is the same.
    show_splits: Keep every column's best test, at this many levels, in `model.record.searches`.
    progress: Is called with a line of text as the work goes on.
    """
    from auc45cli.data.training import load_training
    from auc45cli.experiment.record import train_model, written_model
    from auc45cli.learn.configure import configure

    given = check_options({**options, "target": target, "positive": positive, "algorithm": algorithm})
    if not configure(given).has_splits and show_splits:  # This also refuses bad options before a long read.
        raise UsageError("A scorecard has no splits to show. --verbose shows what each further line adds.")
    _check_testing(data, given)
    if "from_rules" in given:
        record = written_model(data, given, progress)
    else:
        training = load_training(data, given, progress)
        record = train_model(training, given, estimate=estimate, progress=progress, show_levels=show_splits)
    return Model.of(record.model, record)


@with_option_keywords
def evaluate(
    data: "Data",
    target: Text | None = None,
    positive: object = None,
    algorithm: Algorithm | None = "auc45",
    *,
    progress: Progress = quiet,
    **options: Unpack[EvaluateOptions],
) -> "Evaluation":
    """Estimate an algorithm's figures by repeating the whole of training on stratified folds, a holdout or `test`.

    data: A path or a table.
    progress: Is called with a line of text as the work goes on.
    """
    given = check_options({**options, "target": target, "positive": positive, "algorithm": algorithm})
    return resample(data, given, progress)[0]


def resample(data: "Data", options: Options, progress: Progress) -> tuple["Evaluation", Callable[[], Model]]:
    """`evaluate`'s figures, and a function that trains on all the rows without reading them again."""
    from auc45cli.data.training import load_training
    from auc45cli.experiment.record import train_model, written_model
    from auc45cli.experiment.resampling import cross_validate, evaluate_folds, plan_resampling
    from auc45cli.learn.configure import configure

    configure(options)  # Refuse bad options before a long read.
    _check_testing(data, options)
    if "from_rules" in options:
        written = written_model(data, options, progress)
        found = written.estimate or written.recount
        assert found is not None
        return replace(found, warnings=written.warnings), lambda: Model.of(written.model, written)
    training = load_training(data, options, progress)

    @cache
    def on_all_rows() -> Model:
        record = train_model(training, options, estimate=False, progress=progress)
        return Model.of(record.model, record)

    if (figures := on_all_rows().estimate if "test" in options else None) is not None:
        cautions = list(figures.warnings)
    else:
        plan, cautions = plan_resampling(training, options)
        figures = evaluate_folds(
            cross_validate(training.data, plan, configure(options, training), progress), training, options.get("beta")
        )
    return replace(figures, warnings=[*training.warnings, *training.assumptions(), *cautions]), on_all_rows


def _check_testing(data: "Data", options: Options) -> None:
    ways = [flag_name(name) for name in ("cv", "holdout", "test") if name in options]
    if len(ways) > 1:
        raise UsageError(f"Give {ways[0]} or {ways[1]}, not both.")
    test = options.get("test")
    if test is data or (
        isinstance(test, str | os.PathLike) and isinstance(data, str | os.PathLike) and same_file(test, data)
    ):
        raise UsageError("--test must be other rows than those to train on.")


@with_option_keywords
def compare(
    data: "Data | Sequence[Data] | Mapping[str, Data]",
    algorithms: "Algorithms" = COMPARED,
    *,
    target: "PerSet" = None,
    positive: "PerSet" = None,
    repeats: int = 1,
    save_folds: str | os.PathLike[str] | None = None,
    on_error: Callable[[Auc45Error], None] = warn,
    progress: Progress = quiet,
    **options: Unpack[CompareOptions],
) -> "pd.DataFrame":
    """Cross-validate algorithms on the same folds, and return one row for each set, algorithm, repeat and fold.

    `target` and `positive` are one value for all sets, a list with one for each, or a mapping by set name.

    data: One set, a list of them, or a mapping from names to sets. Each is a table, or a path or folder.
    algorithms: A list, or a mapping from names, of variants such as `c45:no-prune` and of scikit-learn classifiers.
    repeats: How often to repeat the whole cross-validation, on new folds.
    save_folds: Where to write, as CSV, the fold in which each row is tested.
    on_error: Is called for a set that cannot be used, and the others go on. By default it warns.
    progress: Is called with a line of text as the work goes on.
    """
    from auc45cli.experiment.study.comparing import run_comparison
    from auc45cli.experiment.study.sets import named_sets, per_set
    from auc45cli.experiment.study.variants import learners_of
    from auc45cli.render.markup import csv_text

    if repeats < 1:
        raise UsageError("compare needs at least one repeat.")
    check_suffix(os.fspath(save_folds or ""), [".csv"], "The folds are written as CSV.")
    given = check_options(options)
    learners = learners_of(algorithms, given)
    sets = named_sets(data)
    targets, positives = per_set(target, sets, "target"), per_set(positive, sets, "positive")
    tasks = {
        name: (one, check_options({"target": targets[name], "positive": positives[name]})) for name, one in sets.items()
    }
    results, folds = run_comparison(tasks, learners, given, repeats=repeats, on_error=on_error, progress=progress)
    if save_folds is not None:
        if given_folds := [name for name, one in folds.items() if one.are_given]:
            warn(f"The folds of {quoted_list(given_folds)} are files already, so {save_folds} leaves them out.")
        rows = ([name, *row] for name, one in folds.items() for row in one.rows())
        with replacing(save_folds) as stream:
            stream.write(csv_text([["set", "repeat", "row", "fold"], *rows]).encode())
    return results
