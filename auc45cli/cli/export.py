"""This module defines the command `auc45 export`."""

import os
from typing import Annotated, Unpack, get_args

from auc45cli.cli import streams
from auc45cli.cli.options import (
    Data,
    Output,
    SavedModel,
    Without,
    input_files,
    option_in_output_panel,
    refuse_training_options,
    with_options,
)
from auc45cli.errors import UsageError
from auc45cli.files import check_suffix
from auc45cli.keywords import check_options
from auc45cli.options import Dialect, ExportFormat, ModelOptions

_FORMAT_BY_SUFFIX: dict[str, ExportFormat] = {
    ".sql": "sql",
    ".py": "python",
    ".dot": "dot",
    ".gv": "dot",
    ".svg": "svg",
}


@with_options
def export(
    data: Data = None,
    model_path: SavedModel = None,
    format: Annotated[
        ExportFormat | None,
        option_in_output_panel(
            "--format",
            "-f",
            metavar="NAME",
            help="Write sql, python, dot or svg. The default follows the output's name, or else is sql.",
        ),
    ] = None,
    table: Annotated[str, option_in_output_panel(metavar="NAME", help="Make the SQL read from this table.")] = "data",
    dialect: Annotated[
        Dialect,
        option_in_output_panel(
            metavar="NAME", help=f"Write the SQL in one of these dialects: {', '.join(get_args(Dialect))}."
        ),
    ] = "standard",
    explain: Annotated[
        bool, option_in_output_panel("--explain", help="Make a scorecard's SQL or Python also give the reasons.")
    ] = False,
    output: Output = None,
    without: Without = None,
    **options: Unpack[ModelOptions],
) -> None:
    """Write a model as SQL, a Python function, DOT or SVG.

    auc45 export -m model.json --format sql --table claims
    auc45 export -m model.json -o tree.svg
    auc45 export data.csv --target Cheat --format python   (trains first)
    """
    from auc45cli.files import check_outputs

    given = check_options(options)
    if model_path and data:
        raise UsageError("Give a model to export, or data to train one on, not both.")
    if model_path:
        refuse_training_options(given, without)
    check_outputs([output], [model_path or data or "-", *input_files(options)])
    output_suffix = os.path.splitext(output or "")[1].lower()
    format = format or _FORMAT_BY_SUFFIX.get(output_suffix, "sql")
    allowed_suffixes = [suffix for suffix in _FORMAT_BY_SUFFIX if _FORMAT_BY_SUFFIX[suffix] == format]
    check_suffix(output, allowed_suffixes, "Use .sql, .py, or for a picture .svg or .dot, to match any --format.")
    model = streams.load_or_train(data, model_path, options, without)
    streams.write_data(model.export(format, table=table, dialect=dialect, explain=explain), output)
