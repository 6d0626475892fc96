"""`auc45 predict`"""

import sys
from contextlib import ExitStack
from typing import Annotated, Any, Unpack

from auc45cli.cli import streams
from auc45cli.cli.options import Data, Output, output_option, with_options
from auc45cli.errors import UsageError
from auc45cli.options import PredictOptions


@with_options
def predict(
    data: Data = None,
    *,
    model_path: Annotated[str, output_option("--model", "-m", metavar="FILE", help="The model that `train -m` saved.")],
    output: Output = None,
    explain: Annotated[bool, output_option("--explain", help="Add the reason for each prediction.")] = False,
    **options: Unpack[PredictOptions],
) -> None:
    """Add a prediction, a score and a rule to each row.

    auc45 predict new.csv -m model.json --explain
    zcat huge.csv.gz | auc45 predict -m model.json | head
    auc45 predict new.csv -m model.json -o scored.arff
    """
    from auc45cli import api
    from auc45cli.files import check_outputs, replacing
    from auc45cli.render.predictions.rows import write_arff, write_delimited

    data, output = streams.data_or_stdin(data), None if output == "-" else output
    name = (output or "").lower().removesuffix(".gz")
    if name.endswith((".xlsx", ".xls", ".parquet", ".json")):
        raise UsageError(f"predict writes delimited text or ARFF, so {output} would be misnamed. Use .csv or .arff.")
    check_outputs([output or "/dev/stdout"], [data, model_path])
    model = api.load(model_path)
    with streams.until_closed(), ExitStack() as stack:
        progress = stack.enter_context(streams.progress(enabled=output is not None))
        predictor = stack.enter_context(model.predictor(data, options, progress))
        stream: Any = stack.enter_context(replacing(output)) if output else sys.stdout.buffer
        if output and output.lower().endswith(".gz"):
            import gzip

            stream = stack.enter_context(gzip.GzipFile("", "wb", 6, stream, mtime=0))
        if name.endswith(".arff"):
            write_arff(predictor, stream, explain)
        else:
            write_delimited(predictor, stream, explain, "\t" if name.endswith(".tsv") else ",")
    streams.warn(*predictor.warnings(), *predictor.drift.warnings())
