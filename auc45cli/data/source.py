"""What every reader gives: named columns, then the rows in batches."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from typing import TYPE_CHECKING, Any, Literal

from auc45cli.arrays import Floats, Ints
from auc45cli.data.cells.spelling import Matcher
from auc45cli.errors import DataError, map_collecting_errors, quoted, suggest_name
from auc45cli.limits import MAX_COLUMNS

if TYPE_CHECKING:
    from auc45cli.data.arrow import Array


_OF_ONE_COLUMN = ("target", "cost-miss", "cost-alarm")


@dataclass(frozen=True)
class Field:
    """A column's name, and whatever its file declares about it."""

    name: str
    kind: Literal["numeric", "nominal", "category", "string", "date"] | None = None  # A nominal one lists its values.
    values: tuple[str, ...] = ()  # In declared order.
    is_ordered: bool = False  # Whether the file says that that order means something.
    date_pattern: str | None = None
    arff_type: str | None = None  # As its ARFF header spells it, unless it is nominal.
    aside: str | None = None  # Why the file itself says that this is no predictor.


@dataclass(frozen=True)
class ExpectedColumns:
    """What the caller knows of a file's columns, which settles whether its first row is a header."""

    names: Sequence[str] = ()  # Names that a header is likely to hold.
    layouts: Sequence[Sequence[str]] = ()  # The names of a file with no header, for each likely width.
    optional: Sequence[str] = ()  # Those that had gaps in training, which a JSON object may leave out.


@dataclass(frozen=True)
class Batch:
    columns: "dict[int, Array]"  # By position. Text, or numbers where the reader could parse them.
    lines: Ints  # [rows]. Where each row is in the file, for messages.
    weights: Floats | None = None
    records: "Callable[[], Array] | None" = None  # Gives each row as it was typed, without its line end.
    typed: Any = None  # Arrow's record batch, if the rows came as one.
    skipped: int = 0  # Rows of empty fields, and repeats of the header.
    numbers: dict[int, Floats] = field(default_factory=dict)  # In a sheet's columns of text, the cells that are not.

    def __len__(self) -> int:
        return len(self.lines)


@dataclass
class ReadRequest:
    """Which columns a caller needs. After the first batch, it may name some that it will take as numbers."""

    columns: Sequence[int]
    numeric: Collection[int] = ()
    decimal: str = "."
    as_typed: bool = False  # Whether every cell must stay as it was typed.
    is_exhaustive: bool = False  # Whether a column that the first rows did not name is an error.
    reserved: Collection[str] = ()  # Such a column is an error anyway under these names, which the output has taken.
    spot_codes: bool = False  # Whether a number with a leading zero must come as text all the same.
    blank_rows: bool = False  # Whether a row of empty fields is a row of missing values, or nothing.


@dataclass
class Source:
    """An open table. Its rows can be read once."""

    name: str
    fields: list[Field]
    # Jobs that each parse one batch, in order; they may run on any thread.
    chunks: Callable[[ReadRequest], Iterator[Callable[[], Batch]]]
    has_names: bool = True  # False if the names are made up from positions.
    has_header: bool = True
    output: int | None = None  # The declared target.
    is_text: bool = True  # False if its cells have types.
    is_json: bool = False
    arrow_schema: Any = None  # That of the batches' `typed`.
    is_ready: Callable[[], bool] = field(default=lambda: True)  # False while the writer of a pipe has paused.
    separator: str | None = None  # Of delimited text.
    quote: str = '"'
    declared_decimal: str | None = None  # The mark that the format prescribes.
    usual_decimal: str | None = "."  # The mark to assume if no cell shows one; None where either is common.
    header_record: str | None = None  # The header as it was typed.
    label_types: dict[int, str] = field(default_factory=dict)  # For typed columns: bool, int or float.
    # These may grow as the rows are read.
    notes: list[str] = field(default_factory=list)  # How the file was read.
    skipped: list[str] = field(default_factory=list)  # Lines below the header that were taken for no rows.
    warnings: list[str] = field(default_factory=list)
    total_line: int | None = None  # That of a last row that holds totals.

    def __post_init__(self) -> None:
        if len(self.fields) > MAX_COLUMNS:
            raise DataError(f"{self.name} has {len(self.fields):,} columns; the limit is {MAX_COLUMNS:,}.")
        taken, suffixes = {one.name for one in self.fields}, dict[str, Iterator[int]]()
        for at, one in enumerate(self.fields):
            if one.name in suffixes:
                name = next(name for suffix in suffixes[one.name] if (name := f"{one.name}_{suffix}") not in taken)
                self.fields[at] = replace(one, name=name)
                taken.add(name)
                self.notes.append(f"column {at + 1}, a second {one.name}, as {name}")
            suffixes.setdefault(one.name, count(2))

    @cached_property
    def names(self) -> list[str]:
        return [one.name for one in self.fields]

    @property
    def unit(self) -> str:
        """What `Batch.lines` counts."""
        return "line" if self.is_text else "row"

    @property
    def is_comma_separated(self) -> bool:
        return self.separator == "," and len(self.fields) > 1

    def locate(self, given: Sequence[str], role: str) -> list[int]:
        """The positions of columns given by name or else by position, singly or with commas between."""
        matcher = Matcher(self.names if given else ())

        def position(name: str) -> int:
            at = matcher.find(name)
            if at is None and name.strip().isdecimal() and 1 <= int(name) <= len(self.fields):
                at = int(name) - 1
            if at is None:
                advice = suggest_name(name, self.names)
                if not self.has_names:
                    advice = f"It has no header, so give a position from 1 to {len(self.fields)}, or add --header."
                raise DataError(f"{self.name} has no column {quoted(name)} for --{role}. {advice}")
            return at

        whole = [[one] if matcher.find(one) is not None or role in _OF_ONE_COLUMN else one.split(",") for one in given]
        return map_collecting_errors([name for names in whole for name in names], position)

    def where(self, line: int, column: int | None = None) -> str:
        place = f"{self.name}, {self.unit} {line}"
        return place if column is None else f"{place}, column {quoted(self.fields[column].name)}"
