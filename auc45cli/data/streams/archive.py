"""This module finds the table in a zip file."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import IO
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile, ZipInfo
from zlib import error as ZlibError

from auc45cli.data.streams.stream import PeekableStream
from auc45cli.errors import DataError, quoted, quoted_list, shell_flag, suggest_name

# A zip file with any of these members is an Excel or OpenDocument workbook.
_WORKBOOK_MEMBERS = {"[Content_Types].xml", "xl/workbook.xml", "mimetype"}
# This matches the hidden files, the documentation and the SAS catalogs that are often packed beside a table.
_NOT_A_TABLE = re.compile(
    r"(?i)(.*/)?(__MACOSX/.*|\..*|(readme|licen[cs]e|index)(\.\w+)?|.*\.(names|md|pdf|html?|docx?|sas7bcat))"
)


@dataclass(frozen=True)
class ZippedTable:
    """A ZippedTable is the member that was chosen from a zip file."""

    name: str  # The zip file's name, for messages.
    archive: ZipFile
    member: ZipInfo
    sheet: str | None = None  # What is left of the value of --sheet, once any member's name is taken from it.
    is_one_of_several: bool = False  # This is true if the zip file holds other tables too.

    @contextmanager
    def open(self, member: ZipInfo) -> Iterator[PeekableStream]:
        """Yield the unpacked content of this or another member."""
        with _as_data_error(self.name):
            stream = self.archive.open(member)
        with stream:
            yield PeekableStream(stream, self.name, lambda: member.compress_size)

    def read_sibling(self, file_name: str) -> bytes | None:
        """Return the content of a file in the table's own folder, or None if there is no such file."""
        path = PurePosixPath(self.member.filename).with_name(file_name).as_posix()
        if path not in self.archive.namelist():
            return None
        with self.open(self.archive.getinfo(path)) as stream:
            return stream.read_all()


def find_zipped_table(stream: IO[bytes], name: str, requested: str | None) -> ZippedTable | None:
    """Return the member of a zip file that --sheet names, or else its one table. Return None for a workbook.

    `requested` is a member's path or file name. For a workbook, a slash and the title of a sheet may follow. If the
    zip file has one table, the title is enough. Raise DataError if that does not settle the member.
    """
    with open_zip(stream, name) as archive:
        if not _WORKBOOK_MEMBERS.isdisjoint(archive.namelist()):
            return None
    files = [member for member in archive.infolist() if not member.is_dir()]
    tables = [member for member in files if not _NOT_A_TABLE.fullmatch(member.filename)]
    if requested is not None:
        workbook_name, _, title = requested.rpartition("/")  # The title of a sheet cannot have a slash.
        for member_name, sheet in ((requested, None), (workbook_name, title)):
            member = _find_member(files, member_name, name)
            if member is not None:
                return ZippedTable(name, archive, member, sheet, is_one_of_several=len(tables) > 1)

    paths = [table.filename for table in tables]
    if len(tables) == 1:
        return ZippedTable(name, archive, tables[0], requested)
    if not tables:
        raise DataError(f"{name} holds no table. If one of its files is a table after all, name it with --sheet.")
    if requested is not None:
        raise DataError(f"{name} has no file {quoted(requested)} for --sheet. {suggest_name(requested, paths)}")
    example = shell_flag("--sheet", paths[0])
    raise DataError(f"{name} holds {len(tables)} files: {quoted_list(paths)}. Pick one, as in {example}.")


def _find_member(files: list[ZipInfo], member_name: str, name: str) -> ZipInfo | None:
    """Return the member that has a path, or else a file name. Raise DataError if several have that file name."""
    matches = [member for member in files if member.filename == member_name]
    matches = matches[-1:] or [member for member in files if PurePosixPath(member.filename).name == member_name]
    if len(matches) > 1:
        paths = quoted_list(member.filename for member in matches)
        raise DataError(f"{name} has several files named {quoted(member_name)}. Give --sheet one of {paths}.")
    return matches[0] if matches else None


@contextmanager
def open_zip(stream: IO[bytes], name: str) -> Iterator[ZipFile]:
    """Open a zip file, and turn any sign of damage within the `with` block into a DataError. The file stays open."""
    with _as_data_error(name):
        yield ZipFile(stream)


@contextmanager
def _as_data_error(name: str) -> Iterator[None]:
    try:
        yield
    except (BadZipFile, ZlibError, EOFError, RuntimeError, ElementTree.ParseError) as error:
        raise DataError(f"{name} is not a spreadsheet or a zip file that can be read: {error}.") from None
