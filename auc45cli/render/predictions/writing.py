"""This module chooses the output format of `predict`, from --format, the output's name or else the input."""

import os
from contextlib import nullcontext
from typing import IO

from auc45cli.data.streams.compression import split_compression
from auc45cli.errors import UsageError
from auc45cli.files import PARQUET_SUFFIXES, check_suffix
from auc45cli.model.predicting import BatchPredictor
from auc45cli.options import RowFormat

_FORMAT_BY_SUFFIX: dict[str, RowFormat] = {
    ".csv": "csv", ".tsv": "tsv", ".arff": "arff", ".jsonl": "jsonl", ".ndjson": "jsonl",
    **dict.fromkeys(PARQUET_SUFFIXES, "parquet"),
}  # fmt: skip


def format_of(output: str, given: RowFormat | None) -> RowFormat | None:
    """Return the format that --format or the output's name asks for, or None to follow the input.

    Raise UsageError if the name suggests a format other than the one that would be written.
    """
    name = split_compression(output)[0]
    check_suffix(name, _FORMAT_BY_SUFFIX, "Use .csv, .tsv, .arff, .jsonl or .parquet, and then .gz, .bz2, .xz or .zst.")
    suffix_format = _FORMAT_BY_SUFFIX.get(os.path.splitext(name)[1].lower())
    if given and suffix_format and given != suffix_format:
        raise UsageError(f"{output} would be misnamed, since --format is {given}.")
    return given or suffix_format


def write_rows(
    predictor: BatchPredictor, file: IO[bytes], output: str, *, format: RowFormat | None, explain: bool
) -> None:
    """Write the predictions to an open file, compressed if the name `output` asks for that.

    Each writer is imported only when it is used, to keep start-up fast.
    """
    compression = split_compression(output)[1]
    with compression.open(file, "wb") if compression else nullcontext(file) as stream:
        if format == "arff":
            from auc45cli.render.predictions.arff import write_arff

            write_arff(predictor, stream, explain)
        elif format == "parquet":
            from auc45cli.render.predictions.parquet import write_parquet

            write_parquet(predictor, stream, explain)
        elif format == "jsonl" or (format is None and predictor.source.is_json):
            from auc45cli.render.predictions.json_lines import write_json_lines

            write_json_lines(predictor, stream, explain)
        else:
            from auc45cli.render.predictions.delimited import write_delimited

            write_delimited(predictor, stream, explain, "\t" if format == "tsv" else None)
