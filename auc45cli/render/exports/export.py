"""This module checks a request for an export, and calls the writer for its format."""

from typing import get_args

from auc45cli.errors import ModelError, UsageError, quoted, suggest_name
from auc45cli.model.trained import TrainedModel
from auc45cli.options import Dialect, ExportFormat
from auc45cli.render.exports.pictures import to_dot, to_svg
from auc45cli.render.views.view import view_of


def export(model: TrainedModel, format: str, table: str, dialect: str, *, explain: bool = False) -> str:
    """Return a model in an export format. `table` and `dialect` apply to SQL, and `explain` to code."""
    for option, value, choices in (("format", format, get_args(ExportFormat)), ("dialect", dialect, get_args(Dialect))):
        if value not in choices:
            raise UsageError(f"There is no {option} {quoted(value)}. {suggest_name(value, choices)}")
    if explain and (format not in ("sql", "python") or not view_of(model).exports_reasons):
        raise UsageError("--explain is for a scorecard in SQL or Python. The reason of any other model is its rule.")
    if format == "dot":
        return to_dot(model)
    if format == "svg":
        return to_svg(model, full=True)
    if model.classifier.blends:
        raise ModelError(
            f"A {model.algorithm} tree blends several leaves when a value is missing, which one rule per row cannot "
            f"express. Train it with --rule-list to export it as {format}."
        )
    if format == "python":
        from auc45cli.render.exports.python import PythonWriter

        return view_of(model).write_code(PythonWriter(model, explain))
    from auc45cli.render.exports.sql.engines import ENGINES
    from auc45cli.render.exports.sql.query import SqlWriter

    return view_of(model).write_code(SqlWriter(model, table, ENGINES[dialect], explain=explain))
