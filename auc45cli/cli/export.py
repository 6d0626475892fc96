"""`auc45 export`"""

from typing import Any

import click

from auc45cli.cli import streams
from auc45cli.cli.options import DATA, DATA_HELP, OUTPUT, SAVED_MODEL, TRAINING, given, with_options
from auc45cli.errors import UsageError

_BY_SUFFIX = {"py": "python", "dot": "dot", "gv": "dot", "svg": "svg"}


@click.command(epilog=DATA_HELP)
@DATA
@SAVED_MODEL
@click.option(
    "--format",
    "-f",
    type=click.Choice(["sql", "python", "dot", "svg"]),
    help="By default what the output's name suggests, else sql.",
)
@click.option("--table", default="data", show_default=True, metavar="NAME", help="The table that the SQL reads.")
@click.option("--dialect", type=click.Choice(["standard", "mysql"]), default="standard", help="Of the SQL.")
@OUTPUT
@with_options(TRAINING)
def export(
    data: str | None,
    model_path: str | None,
    format: str | None,
    table: str,
    dialect: str,
    output: str | None,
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
    suffix = (output or "").rpartition(".")[2].lower()
    if suffix in ("png", "jpg", "jpeg", "pdf", "html"):
        raise UsageError(f"export does not write {suffix}. For a picture, use .svg or .dot.")
    check_outputs([output], [model_path or data or "-"])
    model = streams.saved_or_trained(data, model_path, options)
    chosen = format or _BY_SUFFIX.get(suffix, "sql")
    streams.emit(model.export(chosen, table=table, dialect=dialect), output)
