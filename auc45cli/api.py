"""The Python API. Keywords are named as the flags are. Each function imports only what it needs."""

from __future__ import annotations

import os
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from auc45cli.data.options import Reading, Task, take
from auc45cli.errors import Auc45Error, UsageError
from auc45cli.model.classifier import count_rows
from auc45cli.model.file import load_model, save_model
from auc45cli.model.trained import Rule, Trained
from auc45cli.settings import COMPARED, applies, configure, flag

if TYPE_CHECKING:
    import pandas as pd

    from auc45cli.data.opening import Data
    from auc45cli.data.training import Training
    from auc45cli.experiment.record import TrainingRecord
    from auc45cli.metrics.evaluation import Evaluation
    from auc45cli.model.predicting import Predictor

Progress: TypeAlias = Callable[[str], None]
PerSet: TypeAlias = str | int | Sequence[str | int | None] | Mapping[str, str | int] | None


def _quiet(_: str) -> None:
    pass


@dataclass(frozen=True, repr=False, eq=False)
class Model(Trained):
    """A tree or a rule list. `train` and `load` make one."""

    record: TrainingRecord | None = None  # What happened in training. It is not saved.

    @staticmethod
    def of(model: Trained, record: TrainingRecord | None = None) -> Model:
        return Model(model.algorithm, model.settings, model.schema, model.classifier, model.class_counts, record)

    @property
    def estimate(self) -> Evaluation | None:
        """Figures from rows that the tree did not see; None for a loaded model, or with too few rows."""
        return self.record.estimate if self.record else None

    def save(self, path: str | os.PathLike[str]) -> None:
        save_model(self, path)

    @contextmanager
    def predictor(self, data: Data, progress: Progress = _quiet, **options: Any) -> Iterator[Predictor]:
        """Open data for this model, to be read a batch at a time. `target` names its label column."""
        from auc45cli.data.opening import open_source
        from auc45cli.model.predicting import Predictor

        reading, target = take(Reading, options), options.pop("target", None)
        jobs = configure(jobs=options.pop("jobs", None)).jobs
        refuse_settings(options)
        with open_source(data, reading, self.schema.expected()) as source:
            yield Predictor(self, source, reading, None if target is None else str(target), jobs, progress)

    def predict(self, data: Data, *, explain: bool = False, **options: Any) -> pd.DataFrame:
        """The columns that `auc45 predict` adds, on a DataFrame's own index."""
        from auc45cli.render.frame import prediction_frame

        with self.predictor(data, **options) as predictor:
            frame = prediction_frame(predictor, explain)
        for warning in predictor.warnings():
            warnings.warn(warning, stacklevel=2)
        return frame if isinstance(data, str | os.PathLike) else frame.set_axis(data.index)

    def evaluate(self, data: Data, *, beta: float | None = None, **options: Any) -> Evaluation:
        """The model's figures on labelled rows."""
        from auc45cli.metrics.evaluation import Evaluation

        with self.predictor(data, **options) as predictor:
            actual, answers = predictor.labelled()
        schema, method = self.schema, f"the rows of {predictor.source.name}"
        return Evaluation(
            schema.classes, schema.positive, actual, answers.label, answers.scores, method, beta, predictor.warnings()
        )

    def rules_on(self, data: Data, **options: Any) -> list[Rule]:
        """The rules, and a list's default, with their figures on fresh labelled rows."""
        with self.predictor(data, **options) as predictor:
            actual, answers = predictor.labelled()
        for warning in predictor.warnings():
            warnings.warn(warning, stacklevel=2)
        totals = np.bincount(actual, minlength=len(self.schema.classes))
        return list(self.counted_rules(count_rows(self.classifier, answers, actual), totals))

    def export(self, format: str, *, table: str = "data", dialect: str = "standard") -> str:
        """The model as `sql`, `python`, `dot` or `svg`."""
        from auc45cli.render.export import export

        return export(self, format, table, dialect)

    def __repr__(self) -> str:
        size = f"{self.leaves - 1} rules" if self.is_list else f"{self.leaves} leaves"
        return f"<Model {self.algorithm} for {self.schema.target.name!r}: {size}>"


def load(path: str | os.PathLike[str]) -> Model:
    return Model.of(load_model(path))


def refuse_settings(options: Mapping[str, Any]) -> None:
    if given := [name for name, value in options.items() if value is not None]:
        raise UsageError(f"{flag(given[0])} does not apply to a model that is already trained.")


def _loader(options: dict[str, Any], progress: Progress) -> Callable[..., Training]:
    """Take the options about data out of a user's keywords, leaving those about learning."""
    from auc45cli.data.training import load_training

    task, reading = take(Task, options), take(Reading, options)
    return lambda data, **changes: load_training(data, replace(task, **changes), reading, options.get("jobs"), progress)


def train(
    data: Data,
    target: str | int | None = None,
    positive: object = None,
    algorithm: str = "auc45",
    *,
    estimate: bool = True,
    beta: float | None = None,
    show_splits: int = 0,
    progress: Progress = _quiet,
    **options: Any,
) -> Model:
    """Learn a model from a DataFrame or a file. `estimate=False` skips folds that only the estimate needs."""
    from auc45cli.experiment.record import train_model

    options |= {"target": target, "positive": positive}
    read = _loader(options, progress)
    settings = configure(algorithm, **options)
    record = train_model(
        read(data), settings, options, estimate=estimate, beta=beta, show_levels=show_splits, progress=progress
    )
    return Model.of(record.model, record)


def evaluate(
    data: Data, target: str | int | None = None, positive: object = None, algorithm: str = "auc45", **options: Any
) -> Evaluation:
    """Estimate an algorithm's figures by stratified resampling: `cv` folds, 10 by default, or a `holdout` share."""
    return resample(data, algorithm=algorithm, target=target, positive=positive, **options)[0]


def resample(
    data: Data,
    *,
    algorithm: str = "auc45",
    cv: int | None = None,
    holdout: float | None = None,
    beta: float | None = None,
    progress: Progress = _quiet,
    **options: Any,
) -> tuple[Evaluation, Callable[[], Model]]:
    """`evaluate`'s figures, and a function that trains on all the rows without reading them again."""
    from auc45cli.experiment.record import train_model
    from auc45cli.experiment.resampling import held_out_answers, judge, make_splits

    read = _loader(options, progress)
    settings = configure(algorithm, **options)
    training = read(data)
    splits = make_splits(training, settings.seed, cv, holdout)

    def on_all_rows() -> Model:
        record = train_model(training, settings, options, estimate=False, progress=progress)
        return Model.of(record.model, record)

    held_out = held_out_answers(training, splits, settings, progress)
    return judge(held_out, training.schema, beta, [*training.assumptions(), *splits.warnings]), on_all_rows


def compare(
    data: Data | Sequence[Data] | Mapping[str, Data],
    algorithms: str | Sequence[str] = COMPARED,
    *,
    target: PerSet = None,
    positive: PerSet = None,
    cv: int | None = None,
    repeats: int = 1,
    beta: float | None = None,
    on_error: Callable[[Auc45Error], None] = lambda error: warnings.warn(str(error), stacklevel=4),
    progress: Progress = _quiet,
    **options: Any,
) -> pd.DataFrame:
    """Cross-validate algorithms on the same folds, and return one row for each set, algorithm, repeat and fold.

    `target` and `positive` are one value for all sets, a list with one for each, or a mapping by set name.
    A set that cannot be used goes to `on_error`, which warns, and the others go on.
    """
    from auc45cli.experiment.comparing import Design, run_comparison

    names = list(dict.fromkeys(map(str.strip, algorithms.split(",") if isinstance(algorithms, str) else algorithms)))
    read = _loader(options, _quiet)
    if repeats < 1 or not names:
        raise UsageError("compare needs at least one algorithm and one repeat.")
    jobs = configure(jobs=options.pop("jobs", None)).jobs
    # A setting goes to the algorithms that have it. If none has, each gets it, and the first refuses.
    unused = {key for key in options if not any(applies(key, name) for name in names)}
    rows = [
        configure(name, jobs=1, **{key: options[key] for key in options if applies(key, name) or key in unused})
        for name in names
    ]
    sets = _named(data)
    targets, positives = _per_set(target, sets, "target"), _per_set(positive, sets, "positive")
    loaders = {name: partial(read, one, target=targets[name], positive=positives[name]) for name, one in sets.items()}
    return run_comparison(dict(loaders), rows, Design(cv, repeats, rows[0].seed, beta, jobs), on_error, progress)


def _named(data: Any) -> dict[str, Data]:
    """Name files by their stems, or by as much of their paths as tells them apart."""
    if isinstance(data, Mapping):
        return dict(data)
    sets = list(data) if isinstance(data, list | tuple | Iterator) else [data]
    paths = [str(one) if isinstance(one, str | os.PathLike) else f"set {at}" for at, one in enumerate(sets, 1)]
    spellings = [(Path(path.removesuffix(".gz")).stem, Path(path).name, path) for path in paths]
    taken = Counter(name for some in spellings for name in set(some))
    names = [next((name for name in some if taken[name] == 1), some[-1]) for some in spellings]
    return {name if names.count(name) == 1 else f"{name} ({at + 1})": sets[at] for at, name in enumerate(names)}


def _per_set(given: PerSet, sets: Mapping[str, Data], what: str) -> dict[str, str | None]:
    if isinstance(given, Mapping):
        paths = {str(one): name for name, one in sets.items() if isinstance(one, str | os.PathLike)}
        by_name = {paths.get(str(key), key): value for key, value in given.items()}
        if unknown := by_name.keys() - sets.keys():
            raise UsageError(f"{flag(what)} names {min(unknown)!r}, which is not among the sets.")
        values = [by_name.get(name) for name in sets]
    else:
        values = list(given) if isinstance(given, list | tuple) else [given] * len(sets)  # type: ignore[list-item]
    if len(values) != len(sets):
        raise UsageError(f"Give {flag(what)} once, or once for each of the {len(sets)} files.")
    return {name: None if value in (None, "") else str(value) for name, value in zip(sets, values, strict=True)}
