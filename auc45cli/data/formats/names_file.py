"""This module reads column names from a C4.5 `.names` file that lies beside a data file with no header.

Such a file lists the classes, as in `no, yes.`, and then declares each attribute, as in `dose: continuous.` Most
`.names` files hold only prose, so one that does not fit the data is ignored.
"""

import re
from pathlib import Path

from auc45cli.data.cells.spelling import match_key, without_full_stop
from auc45cli.data.formats.header import Rows
from auc45cli.data.source import Field
from auc45cli.data.streams.compression import split_compression

_MAX_FILE_BYTES = 2**22  # The user did not ask for this file, so no more of it is read.
_ATTRIBUTE_DECLARATION = re.compile(r"(?P<name>[^:]+):(?P<type>.+)\.")


def read_names_file(data_path: Path, rows: Rows, n_columns: int) -> tuple[list[Field], int] | None:
    """Return the fields and the target's position, or None if no `.names` file fits the data's first rows."""
    data_name = split_compression(data_path.name)[0] or data_path.name
    path = data_path.with_name(data_name).with_suffix(".names")
    try:
        with path.open("rb") as stream:
            lines = stream.read(_MAX_FILE_BYTES).decode("utf-8-sig", "replace").splitlines()
    except OSError:
        return None

    statements = _split_statements(lines)
    if len(statements) < n_columns:
        return None
    class_list, *declarations = statements[-n_columns:]  # Any prose comes before these.
    fields = []
    for declaration in declarations:
        if match := _ATTRIBUTE_DECLARATION.fullmatch(declaration):
            fields.append(Field(match["name"].strip(), None if "continuous" in match["type"] else "category"))
    names = {field.name for field in fields}
    if len(names) != n_columns - 1:
        return None

    # C4.5 has the class in the last column, but some data sets have it in the first.
    label_keys = {match_key(label) for label in class_list.removesuffix(".").split(",")} | {"?"}
    full_rows = [row for row in rows if len(row) >= n_columns]
    for position in (n_columns - 1, 0):
        if all(match_key(without_full_stop(row[position])) in label_keys for row in full_rows):
            target_name = "the class" if "class" in names else "class"
            fields.insert(position, Field(target_name, "category"))
            return fields, position
    return None


def _split_statements(lines: list[str]) -> list[str]:
    """Return the statements, without their `|` comments.

    A statement runs to a line that ends in a full stop. A blank line discards any text that has not yet ended so.
    """
    statements = []
    pending_lines: list[str] = []
    for line in lines:
        if not line.strip():
            pending_lines = []
            continue
        text = line.partition("|")[0].strip()
        pending_lines.append(text)
        if text.endswith("."):
            statements.append(" ".join(pending_lines).strip())
            pending_lines = []
    return statements
