"""A trained model, as the API hands it out."""

import os
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any, TypeAlias, Unpack, overload

import numpy as np

from auc45cli.errors import DataError
from auc45cli.keywords import check_options, with_option_keywords
from auc45cli.model.rules import Rule
from auc45cli.model.trained import TrainedModel
from auc45cli.options import (
    Dialect,
    ExportFormat,
    PredictOptions,
    RecountOptions,
    ScoreOptions,
)

if TYPE_CHECKING:
    import pandas as pd

    from auc45cli.data.formats.opening import Data
    from auc45cli.experiment.record import TrainingRecord
    from auc45cli.metrics.evaluation import Evaluation
    from auc45cli.model.predicting import BatchPredictor

Progress: TypeAlias = Callable[[str], None]


def quiet(_: str) -> None:
    pass


def warn(*messages: object) -> None:
    """As from the line that called the API."""
    for message in messages:
        warnings.warn(str(message), stacklevel=4)


@dataclass(frozen=True, repr=False, eq=False)
class Model(TrainedModel):
    """A tree, a rule list or a scorecard. `train` and `load` make one."""

    record: "TrainingRecord | None" = None  # What happened in training. It is not saved.

    @staticmethod
    def of(model: TrainedModel, record: "TrainingRecord | None" = None) -> "Model":
        return Model(**{one.name: getattr(model, one.name) for one in fields(TrainedModel) if one.init}, record=record)

    @property
    def estimate(self) -> "Evaluation | None":
        """Figures from rows that the tree did not see; None for a loaded model, or with too few rows."""
        return self.record.estimate if self.record else None

    def save(self, path: str | os.PathLike[str]) -> None:
        from auc45cli.model.saving import save_model

        save_model(self, path)

    @contextmanager
    def open_predictor(
        self, data: "Data", options: Mapping[str, object], progress: Progress = quiet
    ) -> Iterator["BatchPredictor"]:
        """Open data for this model, to be read a batch at a time."""
        from auc45cli.data.formats.opening import open_source
        from auc45cli.model.predicting import BatchPredictor

        given = check_options(options)
        with open_source(data, given, self.schema.expected()) as source:
            yield BatchPredictor(self, source, given, progress)

    @overload
    def predict(
        self, data: Mapping[str, object], *, explain: bool = False, **options: Unpack[PredictOptions]
    ) -> dict[str, Any]: ...

    @overload
    def predict(self, data: "Data", *, explain: bool = False, **options: Unpack[PredictOptions]) -> "pd.DataFrame": ...

    @with_option_keywords
    def predict(self, data: Any, *, explain: bool = False, **options: Unpack[PredictOptions]) -> Any:
        """The columns that `auc45 predict` adds, as a DataFrame on a DataFrame's own index. A dict gets a dict.

        data: A path, a table, or one row as a dict.
        explain: Add the reason for each prediction.
        """
        from auc45cli.render.predictions.frame import prediction_frame

        with self.open_predictor(data, options) as predictor:
            frame = prediction_frame(predictor, explain)
        warn(*predictor.warnings(), *predictor.drift.warnings())
        if isinstance(data, Mapping):
            return frame.to_dict("records")[0]
        return frame.set_axis(data.index) if hasattr(data, "iloc") else frame

    @with_option_keywords
    def evaluate(self, data: "Data", *, progress: Progress = quiet, **options: Unpack[ScoreOptions]) -> "Evaluation":
        """The model's figures on labelled rows.

        data: A path or a table.
        progress: Is called with a line of text as the work goes on.
        """
        from auc45cli.experiment.scoring import score

        return score(self, data, check_options(options), progress)

    @with_option_keywords
    def rules_on(self, data: "Data", **options: Unpack[RecountOptions]) -> list[Rule]:
        """The rules, and a list's default, with their figures on fresh labelled rows.

        data: A path or a table.
        """
        return self.counted_on(data, options).all_rules

    def counted_on(self, data: "Data", options: Mapping[str, object]) -> "Model":
        """The model with the counts of other labelled rows."""
        with self.open_predictor(data, options) as predictor:
            actual, answers, _ = predictor.labelled()
        warn(*predictor.warnings())
        totals = np.bincount(actual, minlength=len(self.schema.classes))
        return replace(self, classifier=self.classifier.with_counts(answers, actual), class_counts=totals)

    @with_option_keywords
    def drift(self, data: "Data", *, progress: Progress = quiet, **options: Unpack[PredictOptions]) -> dict[str, Any]:
        """How far some rows, which need no labels, have moved from training's: the keys of `auc45 drift --json`.

        data: A path or a table.
        progress: Is called with a line of text as the work goes on.
        """
        with self.open_predictor(data, options, progress) as predictor:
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
        from auc45cli.render.terminal.page import Page
        from auc45cli.render.views.view import view_of

        page = Page()
        view_of(self).show_alone(page)
        return str(page).rstrip("\n")

    def _repr_html_(self) -> str:
        from auc45cli.render.html.notebook import notebook_html

        return notebook_html(self, self.estimate)

    def __repr__(self) -> str:
        from auc45cli.render.views.view import view_of

        size = f"{len(self.rules)} {view_of(self).rules_noun}"
        return f"<Model {self.algorithm} for {self.schema.target.name!r}: {size}>"
