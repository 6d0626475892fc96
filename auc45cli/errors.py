"""This module defines the errors that a user can fix, and the helpers that word their messages.

Any other exception that reaches the user is a bug.
"""

import re
import shlex
import sys
from collections.abc import Callable, Iterable
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_MAX_LISTED_ERRORS = 20  # A longer list would push the first errors off the screen.
_PLAIN_WINDOWS_ARGUMENT = re.compile(r"[\w./\\:=+-]+")  # Neither cmd.exe nor PowerShell needs this to be quoted.


class Auc45Error(ValueError):
    """An Auc45Error says what is wrong, where it is, and what to do about it."""

    status = 1  # The command line exits with this status.


class DataError(Auc45Error):
    """The data cannot be read, or cannot be learnt from."""


class ModelError(Auc45Error):
    """The model file is damaged, or the model cannot do what was asked."""


class UsageError(Auc45Error):
    """An option is out of range, or cannot be combined with another."""

    status = 2


def map_collecting_errors(items: Iterable[Item], work: Callable[[Item], Result]) -> list[Result]:
    """Apply `work` to every item, and raise any DataErrors together at the end, so that one run reports them all."""
    results = []
    errors = []
    for item in items:
        try:
            results.append(work(item))
        except DataError as error:
            errors.append(error)
    raise_together(errors)
    return results


def raise_together(errors: Iterable[DataError]) -> None:
    """Raise one DataError that has a line for each distinct error. Do nothing if there are no errors."""
    lines = list(dict.fromkeys(map(str, errors)))
    if len(lines) > _MAX_LISTED_ERRORS:
        lines[_MAX_LISTED_ERRORS:] = [f"... and {len(lines) - _MAX_LISTED_ERRORS:,} more."]
    if lines:
        raise DataError("\n".join(lines))


def shell_flag(flag: str, value: str) -> str:
    """Return a flag and its value, quoted so that the user can paste them into a shell."""
    separator = "=" if value.startswith("-") else " "  # After a space, such a value would look like another flag.
    return f"{flag}{separator}{shell_quote(value)}"


def shell_quote(argument: str) -> str:
    """Quote one argument of a command, if that is needed, for the shells of this system.

    On Windows only double quotes suit both cmd.exe and PowerShell. `subprocess.list2cmdline` is not enough there,
    because it quotes for the program and not for the shell, and so leaves characters such as & and > bare.
    """
    if sys.platform != "win32":
        return shlex.quote(argument)
    if _PLAIN_WINDOWS_ARGUMENT.fullmatch(argument):
        return argument
    # Backslashes are escapes only before a double quote, which includes the closing one.
    escaped = re.sub(r'(\\+)(?="|\Z)', r"\1\1", argument)
    return '"' + escaped.replace('"', '""') + '"'


def require(condition: object, message: str) -> None:
    """Raise ValueError unless a condition on a model file holds. pydantic adds the place in the file to the message."""
    if not condition:
        raise ValueError(message)


def count_noun(number: float, noun: str, plural: str | None = None) -> str:
    """Return a number with its noun, such as "1 row" or "1,200 rows". The default plural adds an s."""
    if number != 1:
        noun = plural or noun + "s"
    return f"{number:,} {noun}"


def quoted_list(names: Iterable[str], max_names: int = 8) -> str:
    """Quote the first few names for a message, and say how many more there are."""
    names = list(names)
    text = ", ".join(quoted(name) for name in names[:max_names])
    if len(names) > max_names:
        text += f" and {len(names) - max_names:,} more"
    return text


def quoted(text: str, max_length: int = 60) -> str:
    """Quote a user's text for a message. Escape its control characters, and cut it after `max_length` characters."""
    return repr(text if len(text) <= max_length else text[:max_length] + "...")


def suggest_name(typed: str, names: Iterable[str]) -> str:
    """Return a sentence that suggests the name closest to a typo, or that lists the names if none is close."""
    import difflib

    by_lower_case = {name.lower(): name for name in names}
    closest = difflib.get_close_matches(typed.lower(), by_lower_case, n=1)
    if closest:
        return f"Did you mean {by_lower_case[closest[0]]!r}?"
    return f"Choose from {quoted_list(by_lower_case.values())}."
