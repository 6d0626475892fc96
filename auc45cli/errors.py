"""Errors that a user can fix, and the wording that messages share. Anything else that escapes is a bug."""

import shlex
from collections.abc import Callable, Iterable
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_FAULTS = 20


class Auc45Error(ValueError):
    """Says what is wrong, where, and what to do about it."""

    status = 1


class DataError(Auc45Error):
    """The data cannot be read, or cannot be learnt from."""


class ModelError(Auc45Error):
    """The model file is damaged, or the model cannot do what was asked."""


class UsageError(Auc45Error):
    """A setting is out of range, or does not go with another."""

    status = 2


def map_collecting_errors(items: Iterable[Item], work: Callable[[Item], Result]) -> list[Result]:
    """Like `map`, but it goes on past a DataError, so that one run names all that is at fault."""
    results, faults = [], []
    for item in items:
        try:
            results.append(work(item))
        except DataError as error:
            faults.append(error)
    raise_together(faults)
    return results


def raise_together(faults: Iterable[DataError]) -> None:
    """If there are any, as one error with a line for each."""
    lines = list(dict.fromkeys(map(str, faults)))
    if len(lines) > _MOST_FAULTS:
        lines[_MOST_FAULTS:] = [f"... and {len(lines) - _MOST_FAULTS:,} more."]
    if lines:
        raise DataError("\n".join(lines))


def shell_flag(flag: str, value: str) -> str:
    """A flag and its whole value, as a shell needs them."""
    return f"{flag}{'=' if value.startswith('-') else ' '}{shlex.quote(value)}"


def require(holds: object, fault: str) -> None:
    """State an invariant of something that is read from a model file. pydantic reports the fault and its place."""
    if not holds:
        raise ValueError(fault)


def count_noun(number: float, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def quoted_list(names: Iterable[str], most: int = 8) -> str:
    """Quote the first few names for a message."""
    names = list(names)
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(quoted(name) for name in names[:most]) + more


def quoted(text: str, most: int = 60) -> str:
    """Quote a user's text for a message, with control characters escaped."""
    return repr(text if len(text) <= most else text[:most] + "...")


def suggest_name(typed: str, names: Iterable[str]) -> str:
    """Offer the name nearest to a typo, or else list the names."""
    import difflib

    by_lower = {name.lower(): name for name in names}
    near = difflib.get_close_matches(typed.lower(), by_lower, n=1)
    if near:
        return f"Did you mean {by_lower[near[0]]!r}?"
    return f"Choose from {quoted_list(by_lower.values())}."
