"""What files' names say: their formats, and their order in a folder."""

import os
import re
from collections.abc import Collection
from pathlib import Path

from auc45cli.errors import UsageError

PARQUET_SUFFIXES = (".parquet", ".parq", ".pq")
_FORMATS = set(
    """
    arff csv tsv jsonl ndjson parquet json yaml yml xml xls xlsx xlsm xlsb ods feather arrow ipc orc avro h5 hdf5
    npy npz pkl pickle rds rdata sav dta sas7bdat mat db sqlite sqlite3 duckdb sql py pmml onnx html htm md tex
    pdf doc docx dot svg png jpg jpeg gif gz gzip bz2 xz lzma zst zstd zip tar tgz 7z rar lz4 br snappy
    """.split()  # noqa: SIM905
)


def files_below(folder: Path) -> list[Path]:
    """In natural order, so part-2 is before part-10. What begins with a dot or an underscore is hidden."""

    def place(path: Path) -> list[int | str]:
        return [int(piece) if at % 2 else piece for at, piece in enumerate(re.split(r"(\d{1,18})", path.as_posix()))]

    paths = (path for path in folder.rglob("*") if path.is_file())
    return sorted(
        (path for path in paths if not any(one[0] in "._" for one in path.relative_to(folder).parts)), key=place
    )


def check_suffix(path: str | None, written: Collection[str], advice: str) -> None:
    """Refuse a name that promises some other format than those that are written."""
    suffix = os.path.splitext(path or "")[1].lower()
    if suffix[1:] in _FORMATS and suffix not in written:
        raise UsageError(f"{path} would be misnamed, since it would not hold {suffix[1:]}. {advice}")
