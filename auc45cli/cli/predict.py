"""This module defines the command `auc45 predict`."""

import sys
from contextlib import ExitStack
from typing import Annotated, Unpack

from auc45cli.cli import streams
from auc45cli.cli.options import Data, Output, RequiredModel, option_in_output_panel, with_options
from auc45cli.options import PredictOptions, RowFormat


@with_options
def predict(
    data: Data = None,
    *,
    model_path: RequiredModel,
    output: Output = None,
    format: Annotated[
        RowFormat | None,
        option_in_output_panel(
            "--format",
            "-f",
            metavar="NAME",
            help="Write csv, tsv, arff, jsonl or parquet. The default follows the output's name, or else the input.",
        ),
    ] = None,
    explain: Annotated[bool, option_in_output_panel("--explain", help="Add the reason for each prediction.")] = False,
    **options: Unpack[PredictOptions],
) -> None:
    """Add a prediction, a score and a rule to each row.

    auc45 predict new.csv -m model.json --explain
    zcat huge.csv.gz | auc45 predict -m model.json | head
    auc45 predict new.csv -m model.json -o scored.parquet
    """
    from auc45cli import api
    from auc45cli.files import atomic_write, check_outputs, check_standard_output
    from auc45cli.render.predictions.writing import format_of, write_rows

    data = streams.data_or_stdin(data)
    if output == "-":
        output = None
    format = format_of(output or "", format)
    if output:
        check_outputs([output], [data, model_path])
    else:
        check_standard_output([data, model_path])
    model = api.load(model_path)
    with streams.until_closed(), ExitStack() as stack:
        # A progress line would get mixed with rows that are printed to the terminal.
        progress = stack.enter_context(streams.progress(enabled=output is not None))
        predictor = stack.enter_context(model.open_predictor(data, options, progress))
        stream = stack.enter_context(atomic_write(output)) if output else sys.stdout.buffer
        write_rows(predictor, stream, output or "", format=format, explain=explain)
    streams.warn(*predictor.warnings(), *predictor.drift.warnings())
