"""This module reads a training file's columns, and reads again as text any that were wrongly taken for numbers."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from auc45cli.data import arrow
from auc45cli.data.formats.opening import Opener
from auc45cli.data.kinds.conventions import InferredFormat
from auc45cli.data.loading.derived import add_derived_columns, with_derived_fields
from auc45cli.data.loading.identifiers import are_codes
from auc45cli.data.loading.labelled import LabelledTable
from auc45cli.data.loading.roles import Roles
from auc45cli.data.loading.table import Table, read_table
from auc45cli.data.source import Source
from auc45cli.options import Options


def needed_positions(source: Source, roles: Roles, options: Options) -> list[int]:
    """Return the positions of the target, the row metadata, the inputs of formulas, and every possible predictor."""
    extended = with_derived_fields(source, options)
    unneeded = set(roles.ignored_columns(extended))
    unneeded.difference_update(roles.metadata_columns, roles.ignored_identifiers(extended), roles.inputs)
    return [position for position in range(len(source.fields)) if position not in unneeded]


def read_columns(
    source: Source, positions: Sequence[int], roles: Roles, options: Options, progress: Callable[[str], None]
) -> Table:
    """Read the columns at some positions. Those whose role or declared kind needs their text keep it."""
    text_positions = {*roles.categorical, *roles.group, *roles.count}
    for position, field in enumerate(source.fields):
        if position == roles.target or field.kind in ("nominal", "category", "date"):
            text_positions.add(position)
    return read_table(source, positions, text_positions, options, progress)


def label_table(
    table: Table, roles: Roles, open_source: Opener, options: Options, progress: Callable[[str], None]
) -> tuple[LabelledTable, InferredFormat]:
    """Return a table's labelled rows and its decimal mark. `open_source` opens its file again, if that is needed."""
    if not roles.inputs:
        return _label_read_columns(table, roles, open_source, options, progress)
    # The formulas are computed first, on a view of all the rows in which their inputs are not ignored.
    ignore = [position for position in (*roles.ignore, *roles.group) if position not in roles.inputs]
    if roles.target is not None:
        ignore.append(roles.target)
    view_roles = replace(roles, target=None, ignore=ignore, group=[], count=[])
    view, decimal = _label_read_columns(table, view_roles, open_source, options, progress)
    table = add_derived_columns(table, view.recogniser, decimal, view.rows, options)
    return LabelledTable(table, roles, options), decimal


def _label_read_columns(
    table: Table, roles: Roles, open_source: Opener, options: Options, progress: Callable[[str], None]
) -> tuple[LabelledTable, InferredFormat]:
    def reread_as_text(positions: Sequence[int]) -> None:
        if positions:
            with open_source() as reopened:
                table.replace_columns(read_table(reopened, positions, positions, options, progress))

    reread_as_text(sorted({*table.columns_needing_text(), *_codes_needing_text(table, options)}))
    progress("Reading: deciding what each column is")
    labelled = LabelledTable(table, roles, options)
    decimal = labelled.confirm_guessed_decimal()
    if decimal is None:  # The float columns may have been parsed under the wrong decimal mark.
        reread_as_text(sorted(table.float_columns))
        labelled = LabelledTable(table, roles, options)
        decimal = labelled.infer_decimal()
    return labelled, decimal


def _codes_needing_text(table: Table, options: Options) -> list[int]:
    """Return the columns of codes whose conversion to floats may have lost a category, such as `NA` or `1.0`."""
    positions = []
    for position in table.float_columns:
        has_missing = any(chunk.null_count for chunk in table.chunks[position])
        if (has_missing or options.get("case_sensitive")) and not table.has_text(position):
            values = np.concatenate(list(map(arrow.floats, table.chunks[position])))
            if are_codes(values, table.source.names[position]):
                positions.append(position)
    return positions
