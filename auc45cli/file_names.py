"""This module reads what the names of files say: their formats, and their order in a folder."""

import os
import re
from collections.abc import Collection
from pathlib import Path

from auc45cli.errors import UsageError

PARQUET_SUFFIXES = (".parquet", ".parq", ".pq")
# These suffixes promise a particular format. An output may have any other suffix, such as .txt or .out.
_FORMAT_SUFFIXES = set(
    """
    arff csv tsv jsonl ndjson parquet json yaml yml xml xls xlsx xlsm xlsb ods feather arrow ipc orc avro h5 hdf5
    npy npz pkl pickle rds rdata sav dta sas7bdat mat db sqlite sqlite3 duckdb sql py pmml onnx html htm md tex
    pdf doc docx dot svg png jpg jpeg gif gz gzip bz2 xz lzma zst zstd zip tar tgz 7z rar lz4 br snappy
    """.split()  # noqa: SIM905
)


def files_below(folder: Path) -> list[Path]:
    """Return the files at any depth in a folder, in natural order, so that part-2 comes before part-10.

    A file or folder whose name begins with a dot or an underscore is hidden, and is left out.
    """
    files = []
    for path in folder.rglob("*"):
        is_hidden = any(name.startswith((".", "_")) for name in path.relative_to(folder).parts)
        if not is_hidden and path.is_file():
            files.append(path)
    return sorted(files, key=_natural_sort_key)


def _natural_sort_key(path: Path) -> list[int | str]:
    """Split a path into text and numbers, so that the numbers compare by value."""
    pieces = re.split(r"(\d{1,18})", path.as_posix())  # The numbers are at the odd indexes.
    return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)]


def check_suffix(path: str | None, allowed_suffixes: Collection[str], advice: str) -> None:
    """Raise UsageError if an output's suffix names a format other than the one that will be written."""
    suffix = os.path.splitext(path or "")[1].lower()
    format_name = suffix.removeprefix(".")
    if format_name in _FORMAT_SUFFIXES and suffix not in allowed_suffixes:
        raise UsageError(f"{path} would be misnamed, since it would not hold {format_name}. {advice}")
