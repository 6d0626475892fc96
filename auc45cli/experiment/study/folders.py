"""This module finds the tables in a folder, and accounts for every other file that might be one."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from auc45cli.data.streams.compression import split_compression
from auc45cli.files import PARQUET_SUFFIXES, is_parquet_file

_TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".arff", ".dat", ".data", ".xlsx", ".jsonl", ".ndjson", *PARQUET_SUFFIXES)
# This matches the names of documents, pictures and programs, which nobody expects to be compared.
_NOT_A_TABLE = re.compile(
    r"(?i)(readme|licen[cs]e|copying|changelog|index|makefile)(\.(txt|text))?"
    r"|.*\.(md|rst|pdf|html?|docx?|tex|bib|png|jpe?g|gif|svg|py|pyc|ipynb|r|sh)"
)
# This matches the names that Parquet writers give to the files of a single table, such as part-0.parquet.
_PARQUET_PART = re.compile(r"(part|data)[-_.]\d|[0-9a-f]{32}")
_HIDDEN_PREFIXES = (".", "_")
_ADVICE = "To compare such a file, give its path too"


@dataclass
class FolderContents:
    """A FolderContents lists what a folder and its subfolders hold."""

    tables: list[Path] = field(default_factory=list)  # Each is a file, or a folder that is one Parquet table.
    left_out: dict[Path, str] = field(default_factory=dict)  # The reason why each other file is not compared.


def scan_folder(folder: Path) -> FolderContents:
    """Return the tables at any depth in a folder, in natural order, and the files that are left out."""
    contents = FolderContents()
    files = list(_walk(folder, contents.left_out))
    visible = [path for path in files if not _is_hidden(path, folder)]
    parquet_tables = _parquet_tables(folder, visible)
    data_stems = {_uncompressed(path).with_suffix("") for path in visible if _has_table_suffix(path)}
    for path in files:
        parquet_table = next((parent for parent in path.parents if parent in parquet_tables), None)
        is_names_file = path.suffix.lower() == ".names" and path.with_suffix("") in data_stems
        if _is_hidden(path, folder):
            # Parquet writers keep their own records in hidden files.
            if _has_table_suffix(path) and parquet_table is None:
                contents.left_out[path] = f"a name that begins with a dot or an underscore is hidden. {_ADVICE}"
        elif is_names_file or _NOT_A_TABLE.fullmatch(path.name):
            continue
        elif parquet_table is not None:
            contents.tables.append(parquet_table)
            if not is_parquet_file(path):
                contents.left_out[path] = f"only the Parquet files are read as the table {parquet_table}"
        elif _has_table_suffix(path) or is_parquet_file(path):
            contents.tables.append(path)
        else:
            contents.left_out[path] = f"the name does not end in a table's suffix, such as .csv. {_ADVICE}"
    contents.tables = list(dict.fromkeys(contents.tables))
    return contents


def _walk(folder: Path, left_out: dict[Path, str]) -> Iterator[Path]:
    """Yield the files below a folder, following links. Add to `left_out` what cannot be listed or is not a file."""
    visited: dict[str, Path] = {}
    pending = [folder]
    while pending:
        path = pending.pop()
        if not os.path.isdir(path):
            if os.path.exists(path) and not os.path.isfile(path):
                left_out[path] = "it is a pipe or a device"
            else:
                yield path  # This may be a broken link, or a file that cannot be read. Reading it will say so.
        elif (first_path := visited.setdefault(os.path.realpath(path), path)) != path:
            left_out[path] = f"it is the same folder as {first_path}"
        else:
            try:
                pending += sorted(path.iterdir(), key=_natural_sort_key, reverse=True)
            except OSError as error:
                left_out[path] = f"the folder cannot be read ({error.strerror})"


def _parquet_tables(root: Path, files: list[Path]) -> set[Path]:
    """Return the folders that are one Parquet table each, as `sales` is if it has just sales/year=2024/part-0.parquet.

    Such a folder has only Parquet tables, which are named as parts or lie in subfolders that are named as partitions.
    """
    candidates = set()
    has_other_tables: set[Path] = set()
    for path in files:
        is_parquet = is_parquet_file(path)
        if not is_parquet and not _has_table_suffix(path):
            continue
        folder = path.parent
        while folder != root and "=" in folder.name:
            folder = folder.parent
        if is_parquet and (folder != path.parent or _PARQUET_PART.match(path.name)):
            candidates.add(folder)
            has_other_tables.update(folder.parents)
        else:
            has_other_tables.update(path.parents)
    return candidates - has_other_tables


def _is_hidden(path: Path, root: Path) -> bool:
    return any(name.startswith(_HIDDEN_PREFIXES) for name in path.relative_to(root).parts)


def _has_table_suffix(path: Path) -> bool:
    return _uncompressed(path).suffix.lower() in _TABLE_SUFFIXES


def _uncompressed(path: Path) -> Path:
    return path.with_name(split_compression(path.name)[0] or path.name)


def _natural_sort_key(path: Path) -> list[int | str]:
    """Split a name into text and numbers, so that set-2 comes before set-10."""
    pieces = re.split(r"(\d{1,18})", path.name + ("/" if os.path.isdir(path) else ""))  # Numbers are at odd indexes.
    return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)]
