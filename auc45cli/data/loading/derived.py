"""This module adds the columns of --derive to a training table, after which they are treated like any other column."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from auc45cli.arrays import Ints
from auc45cli.data import arrow
from auc45cli.data.cells.spelling import LooseMatcher
from auc45cli.data.column import Cells
from auc45cli.data.derivation import Derivation, Input, formulas_in, texts_of
from auc45cli.data.expressions.evaluation import Values
from auc45cli.data.kinds.category import Category
from auc45cli.data.kinds.conventions import InferredFormat
from auc45cli.data.kinds.number import Number
from auc45cli.data.loading.recognise import Recogniser
from auc45cli.data.loading.roles import Roles
from auc45cli.data.loading.table import Table
from auc45cli.data.source import Field, Source
from auc45cli.errors import UsageError, quoted
from auc45cli.options import Options

if TYPE_CHECKING:
    from auc45cli.data.expressions.compiler import Kind

_KINDS: dict[str, "Kind"] = {"numeric": "number", "nominal": "text", "date": "date", "time": "time"}


def with_derived_fields(source: Source, options: Options) -> Source:
    """Return a copy of a source that lists the derived columns after its own, so that flags can name them."""
    names = formulas_in(options)
    matcher = LooseMatcher(source.names)
    for name in names:
        if matcher.find(name) is not None:
            raise UsageError(f"--derive: {source.name} has a column {quoted(name)} already. Choose another name.")
    return replace(source, fields=[*source.fields, *map(Field, names)]) if names else source


def roles_with_derived(source: Source, target: int | None, options: Options) -> Roles:
    """Return the roles of a file's own columns and of the derived ones, which are never ignored for their values."""
    extended = with_derived_fields(source, options)
    roles = Roles.from_options(extended, target, options)
    if extended is source:
        return roles
    from auc45cli.data.expressions.parsing import Scope  # This imports sqlglot, which is slow.

    derived = range(len(source.fields), len(extended.fields))
    for option in ("weight", "count"):
        if any(position in derived for position in getattr(roles, option)):
            raise UsageError(f"--{option} needs a column of the file, and not a derived one.")
    scope = Scope(source.names, formulas_in(options))
    inputs: set[int] = set()
    for name, formula in scope.formulas.items():
        names = scope.inputs_of(formula)
        if not names:
            raise formula.error(f"{quoted(name)} uses no column.")
        if target is not None and source.names[target] in names:
            target_name = source.names[target]
            raise formula.error(f"{quoted(name)} uses the target, which new rows do not have.", target_name)
        inputs.update(map(source.names.index, names))
    return replace(roles, keep=[*roles.keep, *derived], inputs=sorted(inputs))


def define_input(recogniser: Recogniser, cells: Cells, decimal: InferredFormat) -> tuple[Input, Values] | None:
    """Return the definition and the values of a column as an expression sees it, or None if it has no value."""
    defined = recogniser.define(cells, decimal, keep=True)
    if isinstance(defined, str):
        return None
    column = defined.column
    if isinstance(column, Category):
        return Category(name=column.name, values=(), has_missing=column.has_missing), texts_of(
            cells, recogniser.spelling
        )
    return column, defined.values


def kinds_of(inputs: Mapping[str, Input]) -> dict[str, "Kind"]:
    """Return the kind of value that each input column gives an expression."""
    return {name: _KINDS[column.kind] for name, column in inputs.items()}


def add_derived_columns(
    table: Table, recogniser: Recogniser, decimal: InferredFormat, rows: Ints | None, options: Options
) -> Table:
    """Return the table with the derived columns. The recogniser has seen the given rows, or all if that is None."""
    from auc45cli.data.expressions.compiler import compile_expression
    from auc45cli.data.expressions.parsing import Scope

    source = table.source
    n_rows = len(table.line_numbers) if rows is None else len(rows)
    inputs: dict[str, Input] = {}
    values: dict[str, Values] = {}
    for position in recogniser.roles.inputs:
        name = source.names[position]
        cells = recogniser.text_columns.get(position) or table.cells(position)
        cells = cells if len(cells) == n_rows or rows is None else cells.take(rows)
        all_missing = (Number(name=name, has_missing=True), np.full(n_rows, np.nan))
        inputs[name], values[name] = define_input(recogniser, cells, decimal) or all_missing

    scope = Scope(source.names, formulas_in(options))
    fields = list(source.fields)
    chunks = dict(table.chunks)
    derivations = []
    for name, formula in scope.formulas.items():
        program, kind = compile_expression(
            formula, scope, kinds_of(inputs), case_sensitive=bool(options.get("case_sensitive"))
        )
        own_inputs = tuple(inputs[column] for step in program if (column := step.column) is not None)
        derivation = Derivation(name=name, formula=formula.text, program=program, inputs=own_inputs)
        array = derivation.as_array(values, n_rows, kind)
        if rows is not None:  # A row of totals gets the value of some other row, and is left out later.
            array = array.take(
                arrow.from_numpy(rows.searchsorted(np.arange(len(table.line_numbers))).clip(max=n_rows - 1))
            )
        chunks[len(fields)] = [array]
        fields.append(
            Field(name, "category") if kind == "text" else Field(name, "date") if kind == "date" else Field(name)
        )
        derivations.append(derivation)
    return replace(table, source=replace(source, fields=fields), chunks=chunks, derivations=tuple(derivations))
