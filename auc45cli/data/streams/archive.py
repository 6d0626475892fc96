"""Zip files: an archive of one table, and what a workbook would expand to."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import IO
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile, is_zipfile
from zlib import error as ZlibError

import numpy as np

from auc45cli.errors import DataError, quoted, quoted_list
from auc45cli.limits import EXPANSION_LIMIT, FREE_SHEET_CELLS, MAX_EMPTY_CELLS, expands_too_far

_MARKS_A_WORKBOOK = {"[Content_Types].xml", "xl/workbook.xml", "mimetype"}
_NOT_A_TABLE = re.compile(
    r"(?i)(.*/)?(__MACOSX/.*|\..*|(readme|licen[cs]e|index)(\.\w+)?|.*\.(names|md|pdf|html?|docx?))"
)
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>')
_SHARED_CELL = re.compile(rb' t="s"[^>]*>\s*<(?:\w+:)?v>\s*(\d{1,9})')


@contextmanager
def _opened(stream: IO[bytes], name: str) -> Iterator[ZipFile]:
    try:
        yield ZipFile(stream)
    except (BadZipFile, ZlibError, EOFError, RuntimeError, ElementTree.ParseError) as error:
        raise DataError(f"{name} is not a spreadsheet or a zip file that can be read: {error}.") from None


def only_table(stream: IO[bytes], name: str) -> tuple[IO[bytes], int] | None:
    """An archive's one table and its packed size, or None if the archive is a workbook."""
    with _opened(stream, name) as archive:
        if not _MARKS_A_WORKBOOK.isdisjoint(archive.namelist()):
            return None
        tables = [one for one in archive.infolist() if not one.is_dir() and not _NOT_A_TABLE.fullmatch(one.filename)]
        if len(tables) != 1:
            found = f"{len(tables)} files: {quoted_list(one.filename for one in tables)}" if tables else "no table"
            raise DataError(f"{name} holds {found}. Unpack the table that you want, or pipe it in with `unzip -p`.")
        return archive.open(tables[0]), tables[0].compress_size


def oversized_sheets(stream: IO[bytes], name: str) -> dict[str, str]:
    """By title, why an xlsx sheet must not be loaded: the reader would lay out every cell before we could stop it."""
    if not is_zipfile(stream):
        return {}
    with _opened(stream, name) as archive:
        packed = sum(one.compress_size for one in archive.infolist())
        if expands_too_far(sum(one.file_size for one in archive.infolist()), packed):
            raise DataError(f"{name} expands too far: {EXPANSION_LIMIT}.")
        parts = {PurePosixPath(part).name.lower(): part for part in archive.namelist()}
        shared = archive.read(parts["sharedstrings.xml"]) if "sharedstrings.xml" in parts else b""
        lengths = np.diff([*(found.start() for found in re.finditer(rb"<(?:\w+:)?si[ />]", shared)), len(shared)])
        faults = {}
        for title, part in _sheet_parts(archive, parts).items():
            sheet = archive.read(part)
            used = np.array(_SHARED_CELL.findall(sheet), "S9").astype(np.intp)
            if expands_too_far(int(lengths[used[used < len(lengths)]].sum()), packed):
                faults[title] = f"{name}: the text of sheet {quoted(title)} expands too far: {EXPANSION_LIMIT}."
            elif stray := _stray_cell(sheet):
                faults[title] = (
                    f"{name}: sheet {quoted(title)} is nearly empty, but reaches as far as cell {stray}. Delete that "
                    f"cell; the limit is {FREE_SHEET_CELLS:,} cells, or {MAX_EMPTY_CELLS} for each that is filled."
                )
        return faults


def _sheet_parts(archive: ZipFile, parts: dict[str, str]) -> dict[str, str]:
    """The member that holds each sheet, by title. `parts` has all the members by their file names in lower case."""
    if not {"workbook.xml", "workbook.xml.rels"} <= parts.keys():
        return {}
    book, links = (ElementTree.fromstring(archive.read(parts[one])) for one in ("workbook.xml", "workbook.xml.rels"))
    targets = {link.get("Id"): parts.get(PurePosixPath(link.get("Target", "")).name.lower()) for link in links}
    found = {
        sheet.get("name", ""): targets.get(value)
        for sheet in book.iterfind(".//{*}sheet")
        for key, value in sheet.items()
        if key.endswith("}id")
    }
    return {title: part for title, part in found.items() if part}


def _stray_cell(sheet: bytes) -> str | None:
    """The farthest cell, if the filled ones are too few for the area that they span."""
    cells = _FILLED_CELL.findall(sheet)
    if not cells:
        return None
    letters, digits = zip(*cells, strict=True)
    column_of = {
        one: sum((letter - 64) * 26**at for at, letter in enumerate(reversed(one[:7]))) for one in set(letters)
    }
    rows, columns = np.array(digits, "S9").astype(float), np.array(list(map(column_of.get, letters)), float)
    if (np.ptp(rows) + 1) * (np.ptp(columns) + 1) <= max(FREE_SHEET_CELLS, MAX_EMPTY_CELLS * len(cells)):
        return None
    return str(b"".join(cells[int((rows / np.median(rows) * columns / np.median(columns)).argmax())]).decode())
