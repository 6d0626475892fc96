"""This module recognises the files of statistical programs by their first bytes."""

import re
from typing import Literal, TypeAlias

from auc45cli.errors import DataError

StatisticalFormat: TypeAlias = Literal["sav", "dta", "sas7bdat", "xpt"]

_READABLE_FORMATS: dict[StatisticalFormat, bytes] = {
    "sav": rb"\$FL[23]@\(#\)",
    # Before Stata 13, a file began with its format's number, its byte order, a one and a zero.
    "dta": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01\x00",
    "sas7bdat": rb"\x00{12}\xc2\xea\x81\x60",
    "xpt": rb"HEADER RECORD\*{7}LIB",
}
# Each of these formats has a pattern, and then the rest of a sentence that says how to convert it.
_UNREADABLE_FORMATS = (
    (
        # R's text form could be a table of one column, but for the two version numbers of R.
        rb"[XB]\n(\x00{3}[\x02\x03]|[\x02\x03]\x00{3})|A\r?\n[23]\r?\n(\d{6}\r?\n){2}",
        "an R data file (.rds), which only R reads. Convert it there with "
        'write.csv(readRDS(file.choose()), "table.csv", row.names = FALSE, na = "").',
    ),
    (
        rb"RD[ABX][23]\r?\n[ABX]\r?\n",
        "an R workspace (.RData or .rda), which only R reads. There, print(load(file.choose())) lists its tables, and "
        'write.csv(TABLE, "table.csv", row.names = FALSE, na = "") converts one.',
    ),
    (
        rb"\x00{12}\xc2\xea\x81\x63",
        "a SAS catalog, which holds only value labels. Give the .sas7bdat file, and keep the catalog beside it.",
    ),
    (
        rb"\*\*COMPRESSED\*\* ",
        "a SAS CPORT file, which only SAS reads. Convert it there to .sas7bdat with PROC CIMPORT.",
    ),
    (
        rb"\xc1\xe2\xc3\xc9\xc9@\xe2\xd7\xe2\xe2@|ASCII SPSS PORT",
        "an SPSS portable file. Save it as .sav in SPSS or PSPP.",
    ),
)


def detect_statistical_format(first_bytes: bytes, name: str) -> StatisticalFormat | None:
    """Return the statistical format that a file begins with, if any. Raise DataError for one that cannot be read."""
    for file_format, pattern in _READABLE_FORMATS.items():
        if re.match(pattern, first_bytes):
            return file_format
    for pattern, description in _UNREADABLE_FORMATS:
        if re.match(pattern, first_bytes):
            raise DataError(f"{name} is {description}")
    return None
