"""`auc45 predict`"""

import sys
from contextlib import ExitStack
from typing import Annotated, Unpack

from auc45cli.cli import streams
from auc45cli.cli.options import Data, Output, output_option, with_options
from auc45cli.options import PredictOptions, RowFormat


@with_options
def predict(
    data: Data = None,
    *,
    model_path: Annotated[str, output_option("--model", "-m", metavar="FILE", help="The model that `train -m` saved.")],
    output: Output = None,
    format: Annotated[
        RowFormat | None,
        output_option(
            "--format",
            "-f",
            metavar="NAME",
            help="csv, tsv, arff, jsonl or parquet. By default what the output's name says, else like the input.",
        ),
    ] = None,
    explain: Annotated[bool, output_option("--explain", help="Add the reason for each prediction.")] = False,
    **options: Unpack[PredictOptions],
) -> None:
    """Add a prediction, a score and a rule to each row.

    auc45 predict new.csv -m model.json --explain
    zcat huge.csv.gz | auc45 predict -m model.json | head
    auc45 predict new.csv -m model.json -o scored.parquet
    """
    from auc45cli import api
    from auc45cli.files import check_outputs, replacing
    from auc45cli.render.predictions.writing import format_of, write_rows

    data, output = streams.data_or_stdin(data), None if output == "-" else output
    format = format_of(output or "", format)
    check_outputs([output or "/dev/stdout"], [data, model_path])
    model = api.load(model_path)
    with streams.until_closed(), ExitStack() as stack:
        progress = stack.enter_context(streams.progress(enabled=output is not None))
        predictor = stack.enter_context(model.open_predictor(data, options, progress))
        stream = stack.enter_context(replacing(output)) if output else sys.stdout.buffer
        write_rows(predictor, stream, output or "", format=format, explain=explain)
    streams.warn(*predictor.warnings(), *predictor.drift.warnings())
