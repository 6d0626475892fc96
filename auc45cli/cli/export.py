"""`auc45 export`"""

from typing import Annotated, Any, Literal

import typer

from auc45cli.cli import streams
from auc45cli.cli.options import TRAINING, Data, Output, SavedModel, given, with_options
from auc45cli.errors import UsageError

_BY_SUFFIX = {"py": "python", "dot": "dot", "gv": "dot", "svg": "svg"}


@with_options(TRAINING)
def export(
    context: typer.Context,
    data: Data = None,
    model_path: SavedModel = None,
    format: Annotated[
        Literal["sql", "python", "dot", "svg"] | None,
        typer.Option("--format", "-f", help="By default what the output's name suggests, else sql."),
    ] = None,
    table: Annotated[str, typer.Option(metavar="NAME", help="The table that the SQL reads.")] = "data",
    dialect: Annotated[Literal["standard", "mysql"], typer.Option(help="Of the SQL.")] = "standard",
    output: Output = None,
    **options: Any,
) -> None:
    """Write a model as SQL, a Python function, DOT or SVG.

    \b
    auc45 export -m model.json --format sql --table claims
    auc45 export -m model.json -o tree.svg
    auc45 export data.csv --target Cheat --format python   (trains first)
    """
    from auc45cli import api
    from auc45cli.files import check_outputs

    options = given(options)
    if model_path and data:
        raise UsageError("Give a model to export, or data to train one on, not both.")
    if model_path:
        api.refuse_settings(options)
    check_outputs([output], [model_path or data or "-"])
    model = streams.saved_or_trained(context, data, model_path, options)
    chosen = format or _BY_SUFFIX.get((output or "").rpartition(".")[2].lower(), "sql")
    streams.emit(model.export(chosen, table=table, dialect=dialect), output)
