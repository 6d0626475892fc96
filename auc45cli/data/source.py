"""What every reader gives: named columns, then the rows in batches."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from auc45cli.arrays import Floats, Ints
from auc45cli.data.kinds.spelling import Matcher
from auc45cli.errors import DataError, listing, quoted, suggestion
from auc45cli.limits import MAX_COLUMNS

if TYPE_CHECKING:
    from auc45cli.data.arrow import Array


@dataclass(frozen=True)
class Field:
    """A column's name, and whatever its file declares about it."""

    name: str
    kind: str | None = None  # numeric, nominal (values declared), category (not), string or date
    values: tuple[str, ...] = ()  # A nominal column's categories, in declared order.
    date_order: str | None = None


@dataclass(frozen=True)
class Expected:
    """What the caller knows of a file's columns, which settles whether its first row is a header."""

    names: Sequence[str] = ()  # Names that a header is likely to hold.
    layouts: Sequence[Sequence[str]] = ()  # The names of a file with no header, for each likely width.
    decimal: str | None = None  # The mark of the training file, for a file that shows none of its own.


@dataclass(frozen=True)
class Batch:
    columns: "dict[int, Array]"  # By position. Text, or numbers where the reader could parse them.
    lines: Ints  # [rows]. Where each row is in the file, for messages.
    weights: Floats | None = None
    records: "Callable[[], Array] | None" = None  # Gives each row as it was typed, without its line end.
    skipped: int = 0  # Rows of empty fields, and repeats of the header.

    def __len__(self) -> int:
        return len(self.lines)


@dataclass(frozen=True)
class Wanted:
    """Which columns a caller needs, and which of them it will take as numbers if that is quicker."""

    columns: Sequence[int]
    numeric: Collection[int] = ()
    blank_rows: bool = False  # Whether a row of empty fields is a row of missing values, or nothing.


@dataclass
class Source:
    """An open table. Its rows can be read once."""

    name: str
    fields: list[Field]
    # Jobs that each parse one batch, in order; they may run on any thread.
    chunks: Callable[[Wanted], Iterator[Callable[[], Batch]]]
    has_names: bool = True  # False if the names are made up from positions.
    has_header: bool = True
    output: int | None = None  # The declared target.
    inputs: Collection[int] | None = None  # The declared predictors.
    separator: str | None = None  # Of delimited text.
    quote: str = '"'
    decimal: str | None = "."  # The mark that the file as a whole suggests; None if it may be either.
    settled_decimal: str | None = None  # The mark, if known, of a file whose separator leaves it open.
    header_record: str | None = None  # The header as it was typed.
    unit: str = "line"  # What `Batch.lines` counts.
    notes: list[str] = field(default_factory=list)  # What was assumed.
    label_types: dict[int, str] = field(default_factory=dict)  # For typed columns: bool, int or float.

    def __post_init__(self) -> None:
        if len(self.fields) > MAX_COLUMNS:
            raise DataError(f"{self.name} has {len(self.fields):,} columns; the limit is {MAX_COLUMNS:,}.")
        seen: dict[str, int] = {}
        for position, name in enumerate(self.names, 1):
            if seen.setdefault(name, position) != position:
                raise DataError(
                    f"{self.name}: the header names columns {seen[name]} and {position} both {listing([name])}. "
                    "Rename one or, if that line is data, add --no-header."
                )

    @property
    def names(self) -> list[str]:
        return [one.name for one in self.fields]

    def locate(self, names: Sequence[str], role: str) -> list[int]:
        """The positions of columns given by name or else by position, singly or with commas between."""
        matcher = Matcher(self.names)
        found = []
        for given in names:
            for name in [given] if matcher.find(given) is not None or role == "target" else given.split(","):
                at = matcher.find(name)
                if at is None and name.strip().isdecimal() and 1 <= int(name) <= len(self.fields):
                    at = int(name) - 1
                if at is None:
                    advice = suggestion(name, self.names)
                    if not self.has_names:
                        advice = f"It has no header, so give a position from 1 to {len(self.fields)}, or add --header."
                    raise DataError(f"{self.name} has no column {quoted(name)} for --{role}. {advice}")
                found.append(at)
        return found

    def where(self, line: int, column: int | None = None) -> str:
        place = f"{self.name}, {self.unit} {line}"
        return place if column is None else f"{place}, column {listing([self.fields[column].name])}"
