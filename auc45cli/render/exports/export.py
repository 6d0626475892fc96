"""Choose an export's writer."""

from typing import get_args

from auc45cli.errors import ModelError, UsageError, quoted, suggest_name
from auc45cli.model.trained import TrainedModel
from auc45cli.options import Dialect, ExportFormat
from auc45cli.render.exports.pictures import dot, svg


def export(model: TrainedModel, format: str, table: str, dialect: str) -> str:
    for what, given, known in (("format", format, get_args(ExportFormat)), ("dialect", dialect, get_args(Dialect))):
        if given not in known:
            raise UsageError(f"There is no {what} {quoted(given)}. {suggest_name(given, known)}")
    if format in ("dot", "svg"):
        return dot(model) if format == "dot" else svg(model, full=True)
    if model.blends:
        raise ModelError(
            f"A {model.algorithm} tree blends several leaves when a value is missing, which one rule per row cannot "
            f"express. Train it with --rule-list to export it as {format}."
        )
    if format == "python":
        from auc45cli.render.exports.python import python

        return python(model)
    from auc45cli.render.exports.sql.engines import ENGINES
    from auc45cli.render.exports.sql.query import sql

    return sql(model, table, ENGINES[dialect])
