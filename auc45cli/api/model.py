"""This module defines `Model`, the trained model that the Python API returns.

Its methods import what they need when they are called, which keeps the start-up of each command short.
"""

import os
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, TypeAlias, Unpack, overload

from auc45cli.errors import DataError
from auc45cli.keywords import check_options, with_option_keywords
from auc45cli.model.rules import Rule
from auc45cli.model.trained import TrainedModel
from auc45cli.options import (
    Dialect,
    DriftOptions,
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

Progress: TypeAlias = Callable[[str], None]  # A progress callback receives one line of text at a time.


def ignore_progress(_: str) -> None:
    """Ignore a progress message. This is the default progress callback."""


def warn(*messages: object) -> None:
    """Issue each message as a warning that points to the user's call of the API."""
    # The four levels are this function, the API function, its `with_option_keywords` wrapper, and the user's code.
    for message in messages:
        warnings.warn(str(message), stacklevel=4)


@dataclass(frozen=True, repr=False, eq=False)
class Model(TrainedModel):
    """A model is a trained tree, rule list or scorecard. `train` and `load` return one."""

    record: "TrainingRecord | None" = None  # The record of the training run, which is not saved to a file.

    @staticmethod
    def from_trained(model: TrainedModel, record: "TrainingRecord | None" = None) -> "Model":
        """Wrap a trained model, and the record of its training if there is one, in the API's class."""
        values = {field.name: getattr(model, field.name) for field in fields(TrainedModel) if field.init}
        return Model(**values, record=record)

    @property
    def estimate(self) -> "Evaluation | None":
        """Return the figures on held-out rows, or None if the model was loaded or had too few rows to hold any out."""
        return self.record.estimate if self.record else None

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to a JSON file, which `load` reads."""
        from auc45cli.model.saving import save_model

        save_model(self, path)

    @contextmanager
    def open_predictor(
        self, data: "Data", options: Mapping[str, object], progress: Progress = ignore_progress
    ) -> Iterator["BatchPredictor"]:
        """Open the data, and yield a predictor that applies this model to it one batch at a time."""
        from auc45cli.data.formats.opening import open_source
        from auc45cli.model.predicting import BatchPredictor

        checked_options = check_options(options)
        with open_source(data, checked_options, self.schema.expected()) as source:
            yield BatchPredictor(self, source, checked_options, progress)

    @overload
    def predict(
        self, data: Mapping[str, object], *, explain: bool = False, **options: Unpack[PredictOptions]
    ) -> dict[str, Any]: ...

    @overload
    def predict(self, data: "Data", *, explain: bool = False, **options: Unpack[PredictOptions]) -> "pd.DataFrame": ...

    @with_option_keywords
    def predict(self, data: Any, *, explain: bool = False, **options: Unpack[PredictOptions]) -> Any:
        """Return the columns that `auc45 predict` adds, as a DataFrame.

        If `data` is a DataFrame, the result has its index. If `data` is a dict, the result is a dict too. Rows
        that `where` does not select are left out.

        data: A path, a table, or one row as a dict.
        explain: Add the reason for each prediction.
        """
        from auc45cli.render.predictions.frame import prediction_frame

        with self.open_predictor(data, options) as predictor:
            frame = prediction_frame(predictor, explain)
        warn(*predictor.warnings(), *predictor.drift.warnings())
        if isinstance(data, Mapping):
            return next(iter(frame.to_dict("records")), {})
        if not hasattr(data, "iloc"):
            return frame
        selector = predictor.encoder.selector
        return frame.set_axis(data.index if selector is None else data.index[selector.selected_lines - 1])

    @with_option_keywords
    def evaluate(
        self, data: "Data", *, progress: Progress = ignore_progress, **options: Unpack[ScoreOptions]
    ) -> "Evaluation":
        """Return the model's metrics on labelled rows.

        data: A path or a table.
        progress: A function that is called with a line of text as the work goes on.
        """
        from auc45cli.experiment.scoring import score

        return score(self, data, check_options(options), progress)

    @with_option_keywords
    def rules_on(self, data: "Data", **options: Unpack[RecountOptions]) -> list[Rule]:
        """Return the rules, including a list's default rule, with their figures counted on new labelled rows.

        data: A path or a table.
        """
        return self.with_counts_from(data, options).all_rules

    def with_counts_from(self, data: "Data", options: Mapping[str, object]) -> "Model":
        """Return a copy of the model that predicts the same, but whose row counts come from other labelled rows."""
        with self.open_predictor(data, options) as predictor:
            rows = predictor.predict_labelled_rows()
        warn(*predictor.warnings(), *predictor.unused_amount_warnings())
        return self.counted_on(rows.predictions, rows.labels, rows.weights)

    @with_option_keywords
    def drift(
        self, data: "Data", *, progress: Progress = ignore_progress, **options: Unpack[DriftOptions]
    ) -> dict[str, Any]:
        """Measure how far new rows have drifted from the training rows. The rows need no labels.

        The result has the keys of `auc45 drift --json`.

        data: A path or a table.
        progress: A function that is called with a line of text as the work goes on.
        """
        with self.open_predictor(data, options, progress) as predictor:
            for _ in predictor.run(lambda _: None):
                pass  # The predictor counts the rows for drift as it goes.
            if not predictor.drift.bin_shift.new.any():
                raise DataError(
                    f"{predictor.source.name} has no rows{' with a weight above 0' if predictor.drift.rows else ''}."
                )
        return predictor.drift.figures() | {"warnings": [*predictor.warnings(), *predictor.unused_amount_warnings()]}

    def export(
        self, format: ExportFormat, *, table: str = "data", dialect: Dialect = "standard", explain: bool = False
    ) -> str:
        """Return the model as `sql`, `python`, `dot` or `svg`. The SQL reads from `table`, in the given `dialect`.

        With `explain`, a scorecard's SQL or Python also gives the reason for each prediction.
        """
        from auc45cli.render.exports.export import export

        return export(self, format, table, dialect, explain=explain)

    def rules_frame(self) -> "pd.DataFrame":
        """Return the rules, including a list's default rule, with the columns of `auc45 rules --format csv`."""
        import pandas as pd

        titles, *rows = self.rule_table()
        return pd.DataFrame(rows, columns=titles).set_index("id")

    def __str__(self) -> str:
        """Return the whole model as text, laid out as in the terminal report."""
        from auc45cli.render.page import Page
        from auc45cli.render.views.view import view_of

        page = Page()
        view_of(self).show_model_only(page)
        return str(page).rstrip("\n")

    def _repr_html_(self) -> str:
        """Return the HTML that a Jupyter notebook shows for the model."""
        from auc45cli.render.html.notebook import notebook_html

        return notebook_html(self, self.estimate)

    def __repr__(self) -> str:
        from auc45cli.render.views.view import view_of

        size = f"{len(self.rules)} {view_of(self).rules_noun}"
        return f"<Model {self.algorithm} for {self.schema.target.name!r}: {size}>"
