"""These tests check that a small file that would expand enormously is refused before it has used the memory."""

import gzip
import io
import resource
import subprocess
import sys
import zipfile

import openpyxl
import pytest

MEMORY_LIMIT_BYTES = 2**30


def make_workbook(rows_xml, shared_strings_xml=""):
    """Return the bytes of a valid workbook whose one sheet and whose shared strings have this XML."""
    template = io.BytesIO()
    workbook = openpyxl.Workbook()
    workbook.active["A1"] = "x"
    workbook.save(template)

    xml_by_file_name = {
        "sheet1.xml": f"<worksheet><sheetData>{rows_xml}</sheetData></worksheet>",
        "sharedStrings.xml": f"<sst>{shared_strings_xml}</sst>",
    }
    result = io.BytesIO()
    with zipfile.ZipFile(template) as source, zipfile.ZipFile(result, "w", zipfile.ZIP_DEFLATED) as destination:
        for path in {*source.namelist(), "xl/sharedStrings.xml"}:
            file_name = path.rpartition("/")[2]
            destination.writestr(path, xml_by_file_name.get(file_name) or source.read(path))
    return result.getvalue()


def row_xml(column, row, cell_type="n"):
    """Return the XML of a row with one cell: the number 0 or, if `cell_type` is "s", the first shared string."""
    return f'<row r="{row}"><c r="{column}{row}" t="{cell_type}"><v>0</v></c></row>'


def workbook_that_repeats_a_long_string():
    rows_xml = "".join(row_xml("A", row, "s") for row in range(1, 9000))
    return make_workbook(rows_xml, f"<si><t>{'a' * 10**6}</t></si>")


def workbook_with_a_distant_cell():
    return make_workbook(row_xml("A", 1) + row_xml("A", 2) + row_xml("XFD", 1048576))


def gzip_of_blank_lines():
    return gzip.compress(b"x,y\n1,p\n") + gzip.compress(b"\n" * 2**24) * 100


def gzip_of_one_repeated_row():
    row = b"1," + b"p" * 9000 + b"\n"
    return gzip.compress(b"x,y\n") + gzip.compress(row * 2**11, 9) * 200


def wide_sparse_arff():
    attributes = "".join(f"@attribute a{index} numeric\n" for index in range(20_000))
    return f"@relation r\n{attributes}@attribute y {{p,q}}\n@data\n" + "{5 1}\n{20000 q}\n" * 10_000


def limit_memory():
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_LIMIT_BYTES, MEMORY_LIMIT_BYTES))


@pytest.mark.parametrize(
    ("make_content", "message"),
    [
        (workbook_that_repeats_a_long_string, "expands too far"),
        (workbook_with_a_distant_cell, "cell XFD1048576"),
        (gzip_of_blank_lines, "blank lines"),
        (gzip_of_one_repeated_row, "expands too far"),
        (wide_sparse_arff, "400,020,000 cells"),
    ],
)
def test_an_expanding_file_is_refused_within_a_memory_limit(write, make_content, message):
    command = [sys.executable, "-m", "auc45cli", "train", write(make_content()), "--jobs", "1"]
    process = subprocess.run(command, preexec_fn=limit_memory, capture_output=True, text=True)
    assert process.returncode == 1
    assert message in process.stderr
    assert "the limit is" in process.stderr
