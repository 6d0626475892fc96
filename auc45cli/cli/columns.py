"""This module defines the command `auc45 columns`."""

from typing import Unpack

from auc45cli.cli import streams
from auc45cli.cli.options import Data, Json, with_options
from auc45cli.options import ColumnsCommandOptions


@with_options
def columns(data: Data = None, as_json: Json = False, **options: Unpack[ColumnsCommandOptions]) -> None:
    """Show how each column is read, and how well it predicts by itself.

    auc45 columns data.csv --target Cheat
    auc45 columns data.csv --na -999 --json
    """
    from auc45cli import api
    from auc45cli.render.markup import json_text
    from auc45cli.render.terminal.columns import columns_report

    with streams.progress() as progress:
        figures = api.columns(streams.data_or_stdin(data), progress=progress, **options)
    if as_json:
        streams.write_data(json_text(figures))
    else:
        streams.print_report(columns_report(streams.page(), figures))
    streams.warn(*figures["warnings"])
