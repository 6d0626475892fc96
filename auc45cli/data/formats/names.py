"""Column names from a C4.5 `.names` file. Most such files are prose, and are passed over."""

import re
from pathlib import Path

from auc45cli.data.cells.spelling import match_key, without_full_stop
from auc45cli.data.formats.layout import Rows
from auc45cli.data.source import Field
from auc45cli.data.streams.compression import split_compression

_MOST_BYTES = 2**22
_ATTRIBUTE = re.compile(r"([^:]+):(.+)\.")


def read_names(data_path: Path, rows: Rows, width: int) -> tuple[list[Field], int] | None:
    """The fields and the class's position, if a `.names` file lies beside the data and fits its first rows."""
    path = data_path.with_name(split_compression(data_path.name)[0] or data_path.name).with_suffix(".names")
    try:
        with path.open("rb") as stream:
            lines = stream.read(_MOST_BYTES).decode("utf-8-sig", "replace").splitlines()
    except OSError:
        return None
    statements = _statements(lines)
    if len(statements) < width:
        return None
    classes, *declared = statements[-width:]
    attributes = [found for found in map(_ATTRIBUTE.fullmatch, declared) if found]
    fields = [Field(found[1].strip(), None if "continuous" in found[2] else "category") for found in attributes]
    names = {field.name for field in fields}
    if len(names) != width - 1:
        return None
    labels = {match_key(label) for label in classes.removesuffix(".").split(",")} | {"?"}
    for position in (width - 1, 0):
        if all(match_key(without_full_stop(row[position])) in labels for row in rows if len(row) >= width):
            fields.insert(position, Field("class" if "class" not in names else "the class", "category"))
            return fields, position
    return None


def _statements(lines: list[str]) -> list[str]:
    """Each runs to a line that ends in a full stop, or else to a blank line."""
    statements: list[str] = []
    pending: list[str] = []
    for line in lines:
        text = line.partition("|")[0].strip()
        pending = [*pending, text] if line.strip() else []
        if text.endswith("."):
            statements.append(" ".join(pending).strip())
            pending = []
    return statements
