"""The Python API. Keywords are named as the flags are. Each function imports only what it needs."""

import os
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from functools import cache
from typing import TYPE_CHECKING, Any, TypeAlias, Unpack, overload

import numpy as np

from auc45cli.errors import Auc45Error, DataError, UsageError
from auc45cli.files import check_suffix, replacing, same_file
from auc45cli.keywords import checked, spelt_out
from auc45cli.model.classifier import recounted
from auc45cli.model.trained import Rule, Trained
from auc45cli.options import (
    COMPARED,
    Algorithm,
    CompareOptions,
    Dialect,
    EvaluateOptions,
    ExportFormat,
    Options,
    PredictOptions,
    RecountOptions,
    ScoreOptions,
    Text,
    TrainOptions,
    flag_name,
)

if TYPE_CHECKING:
    import pandas as pd

    from auc45cli.data.formats.opening import Data
    from auc45cli.experiment.record import TrainingRecord
    from auc45cli.experiment.study.sets import PerSet
    from auc45cli.experiment.study.variants import Algorithms
    from auc45cli.metrics.evaluation import Evaluation
    from auc45cli.model.predicting import Predictor

Progress: TypeAlias = Callable[[str], None]


def _quiet(_: str) -> None:
    pass


def _warn(*messages: object) -> None:
    """As from the line that called the API."""
    for message in messages:
        warnings.warn(str(message), stacklevel=4)


@dataclass(frozen=True, repr=False, eq=False)
class Model(Trained):
    """A tree, a rule list or a scorecard. `train` and `load` make one."""

    record: "TrainingRecord | None" = None  # What happened in training. It is not saved.

    @staticmethod
    def of(model: Trained, record: "TrainingRecord | None" = None) -> "Model":
        return Model(**{one.name: getattr(model, one.name) for one in fields(Trained) if one.init}, record=record)

    @property
    def estimate(self) -> "Evaluation | None":
        """Figures from rows that the tree did not see; None for a loaded model, or with too few rows."""
        return self.record.estimate if self.record else None

    def save(self, path: str | os.PathLike[str]) -> None:
        from auc45cli.model.saving.file import save_model

        save_model(self, path)

    @contextmanager
    def predictor(
        self, data: "Data", options: Mapping[str, object], progress: Progress = _quiet
    ) -> Iterator["Predictor"]:
        """Open data for this model, to be read a batch at a time."""
        from auc45cli.data.formats.opening import open_source
        from auc45cli.model.predicting import Predictor

        given = checked(options)
        with open_source(data, given, self.schema.expected()) as source:
            yield Predictor(self, source, given, progress)

    @overload
    def predict(
        self, data: Mapping[str, object], *, explain: bool = False, **options: Unpack[PredictOptions]
    ) -> dict[str, Any]: ...

    @overload
    def predict(self, data: "Data", *, explain: bool = False, **options: Unpack[PredictOptions]) -> "pd.DataFrame": ...

    @spelt_out
    def predict(self, data: Any, *, explain: bool = False, **options: Unpack[PredictOptions]) -> Any:
        """The columns that `auc45 predict` adds, as a DataFrame on a DataFrame's own index. A dict gets a dict.

        data: A path, a table, or one row as a dict.
        explain: Add the reason for each prediction.
        """
        from auc45cli.render.predictions.frame import one_row, prediction_frame

        with self.predictor(one_row(data) if isinstance(data, Mapping) else data, options) as predictor:
            frame = prediction_frame(predictor, explain)
        _warn(*predictor.warnings(), *predictor.drift.warnings())
        if isinstance(data, Mapping):
            return frame.to_dict("records")[0]
        return frame.set_axis(data.index) if hasattr(data, "iloc") else frame

    @spelt_out
    def evaluate(self, data: "Data", *, progress: Progress = _quiet, **options: Unpack[ScoreOptions]) -> "Evaluation":
        """The model's figures on labelled rows.

        data: A path or a table.
        progress: Is called with a line of text as the work goes on.
        """
        from auc45cli.experiment.scoring import score

        return score(self, data, checked(options), progress)

    @spelt_out
    def rules_on(self, data: "Data", **options: Unpack[RecountOptions]) -> list[Rule]:
        """The rules, and a list's default, with their figures on fresh labelled rows.

        data: A path or a table.
        """
        return self.counted_on(data, options).all_rules

    def counted_on(self, data: "Data", options: Mapping[str, object]) -> Trained:
        """The model with the counts of other labelled rows."""
        with self.predictor(data, options) as predictor:
            actual, answers, _ = predictor.labelled()
        _warn(*predictor.warnings())
        totals = np.bincount(actual, minlength=len(self.schema.classes))
        return replace(self, classifier=recounted(self.classifier, answers, actual), class_counts=totals)

    @spelt_out
    def drift(self, data: "Data", *, progress: Progress = _quiet, **options: Unpack[PredictOptions]) -> dict[str, Any]:
        """How far some rows, which need no labels, have moved from training's: the keys of `auc45 drift --json`.

        data: A path or a table.
        progress: Is called with a line of text as the work goes on.
        """
        with self.predictor(data, options, progress) as predictor:
            if not sum(predictor.run(lambda done: len(done.batch))):
                raise DataError(f"{predictor.source.name} has no rows.")
        return predictor.drift.figures() | {"warnings": predictor.warnings()}

    def export(self, format: ExportFormat, *, table: str = "data", dialect: Dialect = "standard") -> str:
        """The model as `sql`, `python`, `dot` or `svg`. SQL reads from `table`, in the given `dialect`."""
        from auc45cli.render.exports.export import export

        return export(self, format, table, dialect)

    def rules_frame(self) -> "pd.DataFrame":
        """The rules, and a list's default, with the columns of `auc45 rules --format csv`."""
        import pandas as pd

        titles, *rows = self.rule_table()
        return pd.DataFrame(rows, columns=titles).set_index("id")

    def __str__(self) -> str:
        from auc45cli.render.terminal.model import model_text

        return model_text(self)

    def _repr_html_(self) -> str:
        from auc45cli.render.html.notebook import notebook_html

        return notebook_html(self, self.estimate)

    def __repr__(self) -> str:
        size = f"{len(self.rules)} {'lines' if self.card else 'rules' if self.is_list else 'leaves'}"
        return f"<Model {self.algorithm} for {self.schema.target.name!r}: {size}>"


def load(path: str | os.PathLike[str]) -> Model:
    """Open a model that `Model.save` or `auc45 train -m` wrote."""
    from auc45cli.model.saving.file import load_model

    return Model.of(load_model(path))


@spelt_out
def train(
    data: "Data",
    target: Text | None = None,
    positive: object = None,
    algorithm: Algorithm | None = "auc45",
    *,
    estimate: bool = True,
    show_splits: int = 0,
    progress: Progress = _quiet,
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
    from auc45cli.learn.settings import configure

    given = checked({**options, "target": target, "positive": positive, "algorithm": algorithm})
    if configure(given).scorecard and show_splits:  # This also refuses bad options before a long read.
        raise UsageError("A scorecard has no splits to show. --verbose shows what each further line adds.")
    _check_testing(data, given)
    if "from_rules" in given:
        record = written_model(data, given, progress)
    else:
        training = load_training(data, given, progress)
        record = train_model(training, given, estimate=estimate, progress=progress, show_levels=show_splits)
    return Model.of(record.model, record)


@spelt_out
def evaluate(
    data: "Data",
    target: Text | None = None,
    positive: object = None,
    algorithm: Algorithm | None = "auc45",
    *,
    progress: Progress = _quiet,
    **options: Unpack[EvaluateOptions],
) -> "Evaluation":
    """Estimate an algorithm's figures by repeating the whole of training on stratified folds, a holdout or `test`.

    data: A path or a table.
    progress: Is called with a line of text as the work goes on.
    """
    given = checked({**options, "target": target, "positive": positive, "algorithm": algorithm})
    return resample(data, given, progress)[0]


def resample(data: "Data", options: Options, progress: Progress) -> tuple["Evaluation", Callable[[], Model]]:
    """`evaluate`'s figures, and a function that trains on all the rows without reading them again."""
    from auc45cli.data.training import load_training
    from auc45cli.experiment.record import train_model, written_model
    from auc45cli.experiment.resampling import held_out_answers, judge_in_full, plan_resampling
    from auc45cli.learn.settings import configure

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
        figures = judge_in_full(
            held_out_answers(training.data, plan, configure(options, training), progress), training, options.get("beta")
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


@spelt_out
def compare(
    data: "Data | Sequence[Data] | Mapping[str, Data]",
    algorithms: "Algorithms" = COMPARED,
    *,
    target: "PerSet" = None,
    positive: "PerSet" = None,
    repeats: int = 1,
    save_folds: str | os.PathLike[str] | None = None,
    on_error: Callable[[Auc45Error], None] = _warn,
    progress: Progress = _quiet,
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
    given = checked(options)
    learners = learners_of(algorithms, given)
    sets = named_sets(data)
    targets, positives = per_set(target, sets, "target"), per_set(positive, sets, "positive")
    tasks = {name: (one, checked({"target": targets[name], "positive": positives[name]})) for name, one in sets.items()}
    results, folds = run_comparison(tasks, learners, given, repeats=repeats, on_error=on_error, progress=progress)
    if save_folds is not None:
        rows = ([name, *row] for name, one in folds.items() for row in one.rows())
        with replacing(save_folds) as stream:
            stream.write(csv_text([["set", "repeat", "row", "fold"], *rows]).encode())
    return results
