"""A small file that expands is refused before it has taken the memory."""

import gzip
import io
import resource
import subprocess
import sys
import zipfile

import openpyxl
import pytest


def workbook(sheet_rows, shared=""):
    """A valid workbook, with its one sheet's rows and its shared strings put in by hand."""
    plain, changed = io.BytesIO(), io.BytesIO()
    book = openpyxl.Workbook()
    book.active["A1"] = "x"
    book.save(plain)
    parts = {
        "sheet1.xml": f"<worksheet><sheetData>{sheet_rows}</sheetData></worksheet>",
        "sharedStrings.xml": f"<sst>{shared}</sst>",
    }
    with zipfile.ZipFile(plain) as old, zipfile.ZipFile(changed, "w", zipfile.ZIP_DEFLATED) as new:
        for name in {*old.namelist(), "xl/sharedStrings.xml"}:
            new.writestr(name, parts.get(name.rpartition("/")[2]) or old.read(name))
    return changed.getvalue()


def cell(column, row, kind="n"):
    return f'<row r="{row}"><c r="{column}{row}" t="{kind}"><v>0</v></c></row>'


def sparse():
    attributes = "".join(f"@attribute a{at} numeric\n" for at in range(20_000))
    return f"@relation r\n{attributes}@attribute y {{p,q}}\n@data\n" + "{5 1}\n{20000 q}\n" * 10_000


CASES = {
    "one long shared string": (
        lambda: workbook("".join(cell("A", row, "s") for row in range(1, 9000)), f"<si><t>{'a' * 10**6}</t></si>"),
        "expands too far",
    ),
    "a far cell": (lambda: workbook(cell("A", 1) + cell("A", 2) + cell("XFD", 1048576)), "cell XFD1048576"),
    "blank lines": (lambda: gzip.compress(b"x,y\n1,p\n") + gzip.compress(b"\n" * 2**24) * 100, "blank lines"),
    "one row again and again": (
        lambda: gzip.compress(b"x,y\n") + gzip.compress((b"1," + b"p" * 9000 + b"\n") * 2**11, 9) * 200,
        "expands too far",
    ),
    "sparse rows": (sparse, "400,020,000 cells"),
}


@pytest.mark.parametrize("case", CASES)
def test_refused_under_a_memory_cap(write, case):
    make, message = CASES[case]
    run = subprocess.run(
        [sys.executable, "-m", "auc45cli", "train", write(make()), "--jobs", "1"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30)),
        capture_output=True,
        text=True,
    )
    assert run.returncode == 1
    assert message in run.stderr
    assert "the limit is" in run.stderr
