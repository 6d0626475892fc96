"""This module inspects an xlsx workbook for what the spreadsheet library does not tell: size, formats and formulas.

An xlsx workbook is a zip file of XML parts. Each sheet is one part, and a text cell is usually an index into a part
of shared strings.
"""

import re
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import IO
from xml.etree import ElementTree
from zipfile import ZipFile, is_zipfile

import numpy as np

from auc45cli.arrays import Ints
from auc45cli.data.streams.archive import open_zip
from auc45cli.errors import DataError, quoted
from auc45cli.limits import ALWAYS_ALLOWED_SHEET_CELLS, EXPANSION_LIMIT, MAX_EMPTY_CELLS, expands_too_far

# This captures the column letters and the row number of each cell that has content.
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>')
# This captures the index of the shared string that a cell refers to.
_SHARED_STRING_REFERENCE = re.compile(rb' t="s"[^>]*>\s*<(?:\w+:)?v>\s*(\d{1,9})')
_SHARED_STRING_START = re.compile(rb"<(?:\w+:)?si[ />]")
_MAX_COLUMN_LETTERS = 7  # Real columns have at most three. The cap keeps a damaged file's column numbers small.

_BUILT_IN_PERCENT_FORMATS = ("9", "10")  # These are the IDs of the formats 0% and 0.00%.
# This matches the parts of a number format in which a percent sign is only text, and does not multiply by 100.
_FORMAT_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[[^]]*]')
_ROW_OR_CELL_TAG = re.compile(rb"<(?:\w+:)?(row|c)(?=[\s/>])([^>]*)>")
_CELL_WITHOUT_ADDRESS = re.compile(rb'<(?:\w+:)?c(?=[\s/>])(?![^>]*\sr=")')
_ADDRESS = re.compile(rb'\sr="([A-Z]*)(\d{1,9})"')
_FORMULA_START = re.compile(rb"<(?:\w+:)?f[\s/>]")
# This captures the attributes of a cell that has a formula, and its saved value if there is one.
_FORMULA_CELL = re.compile(
    rb"<(?:\w+:)?c(\s[^>]*)(?<!/)>\s*<(?:\w+:)?f\b[^>]*?(?:/>|>[^<]*</[\w:]+>)\s*(?:<(?:\w+:)?(?:v|is><t)\b[^>/]*>([^<]*))?"
)
_ASKS_FOR_CALCULATION = re.compile(rb'\sfullCalcOnLoad="(1|true)"')


@dataclass(frozen=True)
class SpecialCells:
    """A SpecialCells lists some cells of a sheet, each by its row and its column. Both are counted from 0."""

    percentages: list[tuple[int, int]] = field(default_factory=list)  # The cells that have a percent format.
    unsaved_formulas: list[tuple[int, int]] = field(default_factory=list)  # The formulas that have no saved value.


def find_oversized_sheets(stream: IO[bytes], name: str) -> dict[str, str]:
    """Return an error message for each xlsx sheet that is too large to load, by the sheet's title.

    The check must come first, because the spreadsheet library allocates every cell before it can be stopped.
    Raise DataError if the workbook as a whole expands too far.
    """
    if not is_zipfile(stream):
        return {}
    with open_zip(stream, name) as archive:
        compressed_size = sum(member.compress_size for member in archive.infolist())
        expanded_size = sum(member.file_size for member in archive.infolist())
        if expands_too_far(expanded_size, compressed_size):
            raise DataError(f"{name} expands too far: {EXPANSION_LIMIT}.")

        path_by_file_name = _path_by_file_name(archive)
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


def find_special_cells(stream: IO[bytes], name: str, title: str) -> SpecialCells:
    """Return a sheet's percentages and uncalculated formulas. A workbook that is not xlsx is taken to have none."""
    if not is_zipfile(stream):
        return SpecialCells()
    with open_zip(stream, name) as archive:
        path_by_file_name = _path_by_file_name(archive)
        path = _sheet_paths(archive, path_by_file_name).get(title)
        if path is None:
            return SpecialCells()
        sheet_xml = archive.read(path)
        workbook_xml = archive.read(path_by_file_name["workbook.xml"])
        styles_path = path_by_file_name.get("styles.xml")
        percent_styles = _percent_styles(archive.read(styles_path)) if styles_path else []
    has_formulas = _FORMULA_START.search(sheet_xml) is not None
    if (percent_styles or has_formulas) and _CELL_WITHOUT_ADDRESS.search(sheet_xml):
        sheet_xml = _add_addresses(sheet_xml)

    percent_cells = []
    if percent_styles:
        styles = "|".join(map(str, percent_styles)).encode()
        percent_cells = re.findall(rb'<(?:\w+:)?c(?=[^>]*\ss="(?:%b)")(\s[^>]*)(?<!/)>' % styles, sheet_xml)
    unsaved_cells = _unsaved_formulas(sheet_xml, workbook_xml) if has_formulas else []
    return SpecialCells(_positions(percent_cells), _positions(unsaved_cells))


def _percent_styles(styles_xml: bytes) -> list[int]:
    """Return the indices of the cell styles that show a number as a percentage."""
    styles = ElementTree.fromstring(styles_xml)
    is_percent = dict.fromkeys(_BUILT_IN_PERCENT_FORMATS, True)
    for number_format in styles.iterfind("{*}numFmts/{*}numFmt"):
        is_percent[number_format.get("numFmtId", "")] = "%" in _FORMAT_LITERAL.sub(
            "", number_format.get("formatCode", "")
        )
    cell_styles = styles.iterfind("{*}cellXfs/{*}xf")
    return [index for index, style in enumerate(cell_styles) if is_percent.get(style.get("numFmtId", "0"))]


def _unsaved_formulas(sheet_xml: bytes, workbook_xml: bytes) -> list[bytes]:
    """Return the XML attributes of each cell whose formula was never calculated.

    Libraries that write workbooks do not calculate. openpyxl leaves the value out. XlsxWriter saves 0 for every
    formula, and asks the spreadsheet program to calculate them all when it opens the file.
    """
    formulas = _FORMULA_CELL.findall(sheet_xml)
    if _ASKS_FOR_CALCULATION.search(workbook_xml) and all(value == b"0" for _, value in formulas):
        return [attributes for attributes, _ in formulas]
    # The type `str` shows that a formula was calculated, and gave the empty text.
    return [attributes for attributes, value in formulas if not value and b' t="str"' not in attributes]


def _add_addresses(sheet_xml: bytes) -> bytes:
    """Give an address to each cell that has none, which a writer may leave out if the cell follows the last one."""
    row = 0
    column = 0

    def with_address(tag: re.Match[bytes]) -> bytes:
        nonlocal row, column
        address = _ADDRESS.search(tag[2])
        if tag[1] == b"row":
            row = int(address[2]) if address else row + 1
            column = 0
            return tag[0]
        column = _column_number(address[1]) if address else column + 1
        return tag[0] if address else b'<c r="%b"%b>' % (cell_address(row - 1, column - 1).encode(), tag[2])

    return _ROW_OR_CELL_TAG.sub(with_address, sheet_xml)


def _positions(cell_attributes: list[bytes]) -> list[tuple[int, int]]:
    """Return the row and the column of some cells, counted from 0, given the XML attributes of each."""
    addresses = _ADDRESS.findall(b"".join(cell_attributes))
    return [(int(digits) - 1, _column_number(letters) - 1) for letters, digits in addresses]


def cell_address(row: int, column: int) -> str:
    """Return an address such as B7 for a row and a column that are counted from 0."""
    letters = ""
    while column >= 0:
        letters = chr(ord("A") + column % 26) + letters
        column = column // 26 - 1
    return f"{letters}{row + 1}"


def _path_by_file_name(archive: ZipFile) -> dict[str, str]:
    return {PurePosixPath(path).name.lower(): path for path in archive.namelist()}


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
