"""This module lets a caller look at the names and labels of training data before it decides how to load that data."""

import os
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa

from auc45cli.data.formats.opening import Data
from auc45cli.data.kinds.predictor import Spelling
from auc45cli.data.loading.table import read_table
from auc45cli.data.loading.target import _read_labels
from auc45cli.data.source import Source
from auc45cli.errors import Auc45Error, DataError
from auc45cli.options import Options, as_texts


@contextmanager
def rereadable(data: Data) -> Iterator[tuple[Data, Callable[[str], str]]]:
    """Yield data that can be opened more than once. A pipe is copied to a file, and an Arrow stream to a table.

    Also yield a function that puts the pipe's name in place of the copy's in a message. Errors are corrected here.
    """
    if not isinstance(data, str | os.PathLike):
        is_stream = hasattr(data, "__arrow_c_stream__") and not hasattr(data, "iloc")
        yield (pa.table(data) if is_stream else data), str
        return
    is_stdin = data == "-"
    if not is_stdin and not Path(data).is_fifo():
        yield data, str
        return

    name = "standard input" if is_stdin else os.fspath(data)
    with TemporaryDirectory() as folder:
        copy = Path(folder, "data")

        def restore_name(message: str) -> str:
            return message.replace(str(copy), name)

        try:
            with nullcontext(sys.stdin.buffer) if is_stdin else open(data, "rb") as pipe, copy.open("wb") as file:
                shutil.copyfileobj(pipe, file)
        except OSError as error:
            raise DataError(f"Cannot read {name}: {error.strerror}.") from None
        try:
            yield copy, restore_name
        except Auc45Error as error:
            raise type(error)(restore_name(str(error))) from None


def read_distinct_labels(source: Source, target: int, options: Options) -> list[str]:
    """Read the target column alone, and return the labels that some row has, spelt as training spells them."""
    table = read_table(source, [target], [target], options)
    cells = table.cells(target)
    if source.total_line:
        cells = cells.take(np.flatnonzero(table.lines != source.total_line))
    spelling = Spelling(na=as_texts(options.get("na")), case_sensitive=bool(options.get("case_sensitive")))
    # Whether the column can be a target at all is checked when the data is loaded.
    column, codes = _read_labels(cells, spelling, is_nominal=True, has_positive=True)
    return [column.values[int(code)] for code in np.unique(codes[~np.isnan(codes)])]
