"""This module sorts the values of --na into markers for every column, and markers for one column.

A value of the form COLUMN=TEXT gives a marker to that column. A marker may itself contain `=`, so the whole value is
a marker too, in every column.
"""

from collections.abc import Sequence

from auc45cli.data.cells.spelling import LooseMatcher
from auc45cli.errors import quoted, shell_flag, suggest_name


def markers_by_column(given: Sequence[str], names: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """Return the markers that the values of --na give to single columns, by the columns' names."""
    markers: dict[str, tuple[str, ...]] = {}
    for value in given:
        columns, marker = _split(value, names)
        for column in columns:
            markers[column] = (*markers.get(column, ()), marker)
    return markers


def naming_unknown_columns(given: Sequence[str], names: Sequence[str]) -> list[str]:
    """Return the values of --na that have the form COLUMN=TEXT, but name no column. `<=5` does not have that form."""
    return [value for value in given if "=" in value and value[0].isalnum() and not _split(value, names)[0]]


def describe_unknown_column(value: str, file_name: str, names: Sequence[str]) -> str:
    """Return sentences that say which column a value of --na fails to name."""
    name = value.partition("=")[0]
    return f"{file_name} has no column {quoted(name)} for {shell_flag('--na', value)}. {suggest_name(name, names)}"


def _split(value: str, names: Sequence[str]) -> tuple[list[str], str]:
    """Return the columns that a value names before an `=`, and its marker. The longest name wins.

    As with other flags, a column may be given by its position from 1, and several with commas between them.
    """
    if "=" not in value:
        return [], value
    matcher = LooseMatcher(names)

    def find(text: str) -> str | None:
        position = matcher.find(text)
        if position is None and text.strip().isdecimal() and 1 <= int(text) <= len(names):
            position = int(text) - 1
        return None if position is None else names[position]

    end = len(value)
    while (end := value.rfind("=", 0, end)) > 0:
        for texts in ([value[:end]], value[:end].split(",")):
            columns = [column for column in map(find, texts) if column is not None]
            if len(columns) == len(texts):
                return columns, value[end + 1 :].strip()
    return [], value
