"""This module inspects zip files: it finds the table in an archive, and checks that a workbook is safe to load.

An xlsx workbook is a zip file of XML parts. Each sheet is one part, and a text cell is usually an index into a part
of shared strings.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import IO
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile, is_zipfile
from zlib import error as ZlibError

import numpy as np

from auc45cli.arrays import Ints
from auc45cli.errors import DataError, quoted, quoted_list
from auc45cli.limits import ALWAYS_ALLOWED_SHEET_CELLS, EXPANSION_LIMIT, MAX_EMPTY_CELLS, expands_too_far

# A zip file with any of these members is an Excel or OpenDocument workbook.
_WORKBOOK_MEMBERS = {"[Content_Types].xml", "xl/workbook.xml", "mimetype"}
# This matches the hidden files and the documentation that are often packed beside a table.
_NOT_A_TABLE = re.compile(
    r"(?i)(.*/)?(__MACOSX/.*|\..*|(readme|licen[cs]e|index)(\.\w+)?|.*\.(names|md|pdf|html?|docx?))"
)
# This captures the column letters and the row number of each cell that has content.
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>')
# This captures the index of the shared string that a cell refers to.
_SHARED_STRING_REFERENCE = re.compile(rb' t="s"[^>]*>\s*<(?:\w+:)?v>\s*(\d{1,9})')
_SHARED_STRING_START = re.compile(rb"<(?:\w+:)?si[ />]")
_MAX_COLUMN_LETTERS = 7  # Real columns have at most three. The cap keeps a damaged file's column numbers small.


def open_zipped_table(stream: IO[bytes], name: str) -> tuple[IO[bytes], int] | None:
    """Open the one table in a zip file, and return it with its compressed size. Return None for a workbook.

    Raise DataError if the archive holds no table, or several.
    """
    with _open_zip(stream, name) as archive:
        if not _WORKBOOK_MEMBERS.isdisjoint(archive.namelist()):
            return None
        files = [member for member in archive.infolist() if not member.is_dir()]
        tables = [member for member in files if not _NOT_A_TABLE.fullmatch(member.filename)]
        if len(tables) == 1:
            return archive.open(tables[0]), tables[0].compress_size
        contents = f"{len(tables)} files: {quoted_list(table.filename for table in tables)}" if tables else "no table"
        raise DataError(f"{name} holds {contents}. Unpack the table that you want, or pipe it in with `unzip -p`.")


def find_oversized_sheets(stream: IO[bytes], name: str) -> dict[str, str]:
    """Return an error message for each xlsx sheet that is too large to load, by the sheet's title.

    The check must come first, because the spreadsheet library allocates every cell before it can be stopped.
    Raise DataError if the workbook as a whole expands too far.
    """
    if not is_zipfile(stream):
        return {}
    with _open_zip(stream, name) as archive:
        compressed_size = sum(member.compress_size for member in archive.infolist())
        expanded_size = sum(member.file_size for member in archive.infolist())
        if expands_too_far(expanded_size, compressed_size):
            raise DataError(f"{name} expands too far: {EXPANSION_LIMIT}.")

        path_by_file_name = {PurePosixPath(path).name.lower(): path for path in archive.namelist()}
        string_sizes = _shared_string_sizes(archive, path_by_file_name)
        messages = {}
        for title, path in _sheet_paths(archive, path_by_file_name).items():
            sheet_xml = archive.read(path)
            # Every cell that refers to a shared string gets a copy of it when the sheet is loaded.
            references = np.array(_SHARED_STRING_REFERENCE.findall(sheet_xml), "S9").astype(np.intp)
            references = references[references < len(string_sizes)]
            if expands_too_far(int(string_sizes[references].sum()), compressed_size):
                messages[title] = f"{name}: the text of sheet {quoted(title)} expands too far: {EXPANSION_LIMIT}."
            elif cell := _find_outlying_cell(sheet_xml):
                messages[title] = (
                    f"{name}: sheet {quoted(title)} is nearly empty, but reaches as far as cell {cell}. Delete that "
                    f"cell; the limit is {ALWAYS_ALLOWED_SHEET_CELLS:,} cells, "
                    f"or {MAX_EMPTY_CELLS} for each that is filled."
                )
        return messages


@contextmanager
def _open_zip(stream: IO[bytes], name: str) -> Iterator[ZipFile]:
    """Open a zip file, and turn any sign of damage within the `with` block into a DataError."""
    try:
        yield ZipFile(stream)
    except (BadZipFile, ZlibError, EOFError, RuntimeError, ElementTree.ParseError) as error:
        raise DataError(f"{name} is not a spreadsheet or a zip file that can be read: {error}.") from None


def _shared_string_sizes(archive: ZipFile, path_by_file_name: dict[str, str]) -> Ints:
    """Return the size in bytes of each shared string's XML element, with shape [shared strings]."""
    path = path_by_file_name.get("sharedstrings.xml")
    xml = b"" if path is None else archive.read(path)
    starts = [match.start() for match in _SHARED_STRING_START.finditer(xml)]
    return np.diff([*starts, len(xml)])


def _sheet_paths(archive: ZipFile, path_by_file_name: dict[str, str]) -> dict[str, str]:
    """Return the path of the member that holds each sheet, by the sheet's title.

    `path_by_file_name` has the path of every member, by its file name in lower case. The workbook's own part gives
    each sheet a relationship ID, and the part of relationships gives each ID a path.
    """
    if not {"workbook.xml", "workbook.xml.rels"} <= path_by_file_name.keys():
        return {}
    workbook = ElementTree.fromstring(archive.read(path_by_file_name["workbook.xml"]))
    relationships = ElementTree.fromstring(archive.read(path_by_file_name["workbook.xml.rels"]))

    path_by_id = {}
    for relationship in relationships:
        file_name = PurePosixPath(relationship.get("Target", "")).name.lower()
        path_by_id[relationship.get("Id")] = path_by_file_name.get(file_name)

    path_by_title = {}
    for sheet in workbook.iterfind(".//{*}sheet"):
        for attribute, value in sheet.items():
            if attribute.endswith("}id"):  # The attribute is `id` in any XML namespace.
                path_by_title[sheet.get("name", "")] = path_by_id.get(value)
    return {title: path for title, path in path_by_title.items() if path}


def _find_outlying_cell(sheet_xml: bytes) -> str | None:
    """Return the address of the farthest cell if the filled cells are too few for the area they span, or else None."""
    addresses = _FILLED_CELL.findall(sheet_xml)
    if not addresses:
        return None
    column_letters, row_digits = zip(*addresses, strict=True)
    number_by_letters = {letters: _column_number(letters) for letters in set(column_letters)}
    rows = np.array(row_digits, "S9").astype(float)  # [filled cells]
    columns = np.array(list(map(number_by_letters.get, column_letters)), float)  # [filled cells]
    area = (np.ptp(rows) + 1) * (np.ptp(columns) + 1)
    if area <= max(ALWAYS_ALLOWED_SHEET_CELLS, MAX_EMPTY_CELLS * len(addresses)):
        return None
    relative_distance = rows / np.median(rows) * columns / np.median(columns)
    farthest = addresses[int(relative_distance.argmax())]
    return b"".join(farthest).decode()


def _column_number(letters: bytes) -> int:
    """Return the number of a spreadsheet column: 1 for A, and 27 for AA."""
    number = 0
    for letter in letters[:_MAX_COLUMN_LETTERS]:
        number = 26 * number + letter - ord("A") + 1
    return number
