"""This module defines what the reader of every file format returns: named columns, and then the rows in batches."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from typing import TYPE_CHECKING, Any, Literal

from auc45cli.arrays import Floats, Ints
from auc45cli.data.cells.spelling import LooseMatcher
from auc45cli.errors import DataError, map_collecting_errors, quoted, suggest_name
from auc45cli.limits import MAX_COLUMNS

if TYPE_CHECKING:
    from auc45cli.data.arrow import Array

# These flags take a single column, so a comma in their value is part of the name.
_SINGLE_COLUMN_FLAGS = ("target", "cost-miss", "cost-alarm")


@dataclass(frozen=True)
class Field:
    """A Field holds a column's name, and whatever the file declares about the column."""

    name: str
    # Both "nominal" and "category" are categorical, but only a nominal column declares all its values.
    kind: Literal["numeric", "nominal", "category", "string", "date"] | None = None
    values: tuple[str, ...] = ()  # The declared categories, in their declared order.
    is_ordered: bool = False  # This is true if the file says that the order of the values is meaningful.
    date_pattern: str | None = None  # The declared date format, in Java's notation.
    arff_type: str | None = None  # The type as an ARFF header spells it, unless it is nominal.
    ignore_reason: str | None = None  # This is set if the file itself says that the column is not a predictor.


@dataclass(frozen=True)
class ExpectedColumns:
    """An ExpectedColumns holds what the caller knows of a file, which helps to detect its header and encoding."""

    names: Sequence[str] = ()  # The names that a header is likely to hold.
    layouts: Sequence[Sequence[str]] = ()  # The column names for a file with no header, one list for each likely width.
    # These columns had missing values in training, so a JSON object may omit them.
    optional_columns: Sequence[str] = ()
    encoding: str | None = None  # The training file's encoding, if the model has one.


@dataclass
class Decoding:
    """A Decoding records how a file's bytes become text. It is filled in at the first letter outside ASCII."""

    # This is Python's name for the encoding. It is None for ASCII, and for a file that is not text.
    encoding: str | None = None
    is_guess: bool = False  # This is true if the encoding was detected and is not Unicode, so that it may be wrong.


@dataclass(frozen=True)
class Batch:
    """A Batch holds the requested columns of some consecutive rows."""

    columns: "dict[int, Array]"  # The cells by column position, as text, or as numbers if the reader parsed them.
    line_numbers: Ints  # [rows]. Each row's line in the file, for messages.
    weights: Floats | None = None  # [rows]. The row weights, if the file format has them.
    raw_rows: "Callable[[], Array] | None" = None  # A function that returns each row's text without its line break.
    arrow_batch: Any = None  # The original Arrow record batch, if the rows came from a table with types.
    skipped: int = 0  # The number of rows that were dropped for being blank or for repeating the header.
    # A spreadsheet's columns are given as text. This holds, by position, the [rows] cells that it stores as numbers.
    numbers: dict[int, Floats] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.line_numbers)


@dataclass
class ReadRequest:
    """A ReadRequest tells a reader which columns the caller needs.

    The caller may set `numeric` and `decimal` after it has seen the first batch, to speed up the later ones.
    """

    columns: Sequence[int]  # The positions of the columns to read.
    numeric: Collection[int] = ()  # The positions of the columns that may be parsed straight to floats.
    decimal: str = "."  # The decimal mark of those columns.
    keep_text: bool = False  # If this is true, every cell must keep its original text.
    wants_all_columns: bool = False  # If this is true, a JSON key that the first rows did not have is an error.
    output_names: Collection[str] = ()  # The output adds these columns, so a late JSON key among them is an error.
    keep_leading_zeros: bool = False  # If this is true, a cell such as 007 stays text even in a `numeric` column.
    keep_blank_rows: bool = False  # If this is true, a row of empty fields is kept as missing values, and not skipped.


@dataclass
class Source:
    """A Source is an open table. Its rows can be read once."""

    name: str  # The file's name, for messages.
    fields: list[Field]
    # This function yields jobs in file order. Each job parses one batch, and may run on any thread.
    chunks: Callable[[ReadRequest], Iterator[Callable[[], Batch]]]
    has_names: bool = True  # This is false if the names were made up from the columns' positions.
    has_header: bool = True
    declared_target: int | None = None  # The position of the target, if the file declares one.
    is_text: bool = True  # This is false if the cells have types.
    is_json: bool = False
    arrow_schema: Any = None  # The schema of `Batch.arrow_batch`.
    is_ready: Callable[[], bool] = field(default=lambda: True)  # It returns false while a pipe's writer has paused.
    separator: str | None = None  # The field separator, if the file is delimited text.
    quote: str = '"'
    declared_decimal: str | None = None  # The decimal mark that the format prescribes.
    usual_decimal: str | None = "."  # The mark to assume if no cell shows one, or None if both are common.
    raw_header: str | None = None  # The original text of the header.
    python_types: dict[int, str] = field(default_factory=dict)  # For typed columns, a key of `schema.LABEL_TYPES`.
    # The remaining fields may change as the rows are read.
    decoding: Decoding = field(default_factory=Decoding)
    notes: list[str] = field(default_factory=list)  # Phrases that say how the file was read.
    skipped: list[str] = field(default_factory=list)  # Phrases for the lines below the header that are not rows.
    warnings: list[str] = field(default_factory=list)
    total_line: int | None = None  # The line of the last row, if that row holds totals.

    def __post_init__(self) -> None:
        if len(self.fields) > MAX_COLUMNS:
            raise DataError(f"{self.name} has {len(self.fields):,} columns; the limit is {MAX_COLUMNS:,}.")
        self._rename_duplicates()

    def _rename_duplicates(self) -> None:
        """Give each repeat of a column name the first free suffix, as in `age_2`."""
        taken = {column.name for column in self.fields}
        suffixes: dict[str, Iterator[int]] = {}
        for position, column in enumerate(self.fields):
            if column.name not in suffixes:
                suffixes[column.name] = count(2)
                continue
            new_name = column.name
            while new_name in taken:
                new_name = f"{column.name}_{next(suffixes[column.name])}"
            taken.add(new_name)
            self.fields[position] = replace(column, name=new_name)
            self.notes.append(f"column {position + 1}, a second {column.name}, as {new_name}")

    @cached_property
    def names(self) -> list[str]:
        """Return the column names in order."""
        return [column.name for column in self.fields]

    @property
    def unit(self) -> str:
        """Return the word for what `Batch.line_numbers` counts."""
        return "line" if self.is_text else "row"

    @property
    def is_comma_separated(self) -> bool:
        """Return whether commas separate the fields, which makes a decimal comma unlikely."""
        return self.separator == "," and len(self.fields) > 1

    def locate(self, given: Sequence[str], flag: str) -> list[int]:
        """Return the positions of the columns that were given to a flag, or raise DataError.

        Each value is a name, a position from 1, or several of those with commas between them.
        """
        # A matcher is slow to build for a wide file, and most flags are not given.
        matcher = LooseMatcher(self.names if given else ())

        def find_position(name: str) -> int:
            position = matcher.find(name)
            if position is not None:
                return position
            if name.strip().isdecimal() and 1 <= int(name) <= len(self.fields):
                return int(name) - 1
            if self.has_names:
                advice = suggest_name(name, self.names)
            else:
                advice = f"It has no header, so give a position from 1 to {len(self.fields)}, or add --header."
            raise DataError(f"{self.name} has no column {quoted(name)} for --{flag}. {advice}")

        names = []
        for value in given:
            is_one_name = matcher.find(value) is not None or flag in _SINGLE_COLUMN_FLAGS
            names += [value] if is_one_name else value.split(",")
        return map_collecting_errors(names, find_position)

    def where(self, line: int, column: int | None = None) -> str:
        """Describe the location of a row or a cell, for a message."""
        location = f"{self.name}, {self.unit} {line}"
        return location if column is None else f"{location}, column {quoted(self.fields[column].name)}"
