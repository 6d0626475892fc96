"""What a user can say about a file, and about the task that it holds."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, TypeVar

from auc45cli.errors import UsageError, quoted


@dataclass(frozen=True)
class Reading:
    """How a file is written. None means: tell from the file."""

    header: bool | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    na: Sequence[str] = ()  # More spellings of a missing value.
    date_order: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise UsageError(f"--decimal must be . or , not {quoted(str(self.decimal))}.")
        if self.date_order not in (None, "dmy", "mdy", "ymd"):
            raise UsageError(f"--date-order must be dmy, mdy or ymd, not {quoted(str(self.date_order))}.")
        separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(self.separator or "", self.separator)
        if separator is not None and (len(separator.encode()) != 1 or separator in '"\r\n'):
            raise UsageError(f"--separator must be one character, tab or space, not {quoted(separator)}.")
        object.__setattr__(self, "separator", separator)


@dataclass(frozen=True)
class Task:
    """Which columns play which part. Each is a name, or else a position from 1."""

    target: str | None = None
    positive: str | None = None
    ignore: Sequence[str] = ()
    keep: Sequence[str] = ()
    nominal: Sequence[str] = ()
    weight: str | None = None
    group: str | None = None
    case_sensitive: bool = False


Options = TypeVar("Options", Reading, Task)


def take(kind: type[Options], given: dict[str, Any]) -> Options:
    """Remove one kind of option from a user's keywords. Numbers may stand for text, and one value for a list."""
    found: dict[str, Any] = {}
    for field in fields(kind):
        value = given.pop(field.name, None)
        if value is None:
            continue
        if field.default == ():
            value = tuple(map(_text, [value] if isinstance(value, str | int | float) else value))
        elif field.name not in ("header", "case_sensitive"):
            value = _text(value)
        found[field.name] = value
    return kind(**found)


def _text(value: object) -> str:
    """In an ASCII locale, Python hands over the UTF-8 bytes of an argument as surrogates."""
    return str(value).encode("utf-8", "surrogateescape").decode("utf-8", "replace")
