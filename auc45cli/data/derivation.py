"""This module defines a derived column: a formula, and the definitions of the input columns that it reads."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, TypeAlias

import numpy as np
from pydantic import Field

from auc45cli.data.cells.dates import date_text
from auc45cli.data.cells.spelling import MISSING, MissingMarkers, match_key
from auc45cli.data.cells.times import time_text
from auc45cli.data.expressions.evaluation import Texts, Values, run
from auc45cli.data.expressions.program import Program, check_program
from auc45cli.data.kinds.category import Category
from auc45cli.data.kinds.conventions import Interpretations
from auc45cli.data.kinds.date import Date
from auc45cli.data.kinds.number import Number
from auc45cli.data.kinds.predictor import GetCells, Predictor, ReadContext, ReadResult, Spelling
from auc45cli.data.kinds.time_of_day import TimeOfDay
from auc45cli.errors import UsageError, quoted, require
from auc45cli.options import Options, as_texts

if TYPE_CHECKING:
    from auc45cli.data import arrow
    from auc45cli.data.column import Cells

# An input that is text is a Category with no values, because a formula sees the cell's own text.
Input: TypeAlias = Number | Category | Date | TimeOfDay


def formulas_in(options: Options) -> dict[str, str]:
    """Return the expression of each --derive by its name. A name that has an equals sign takes double quotes."""
    formulas: dict[str, str] = {}
    for text in as_texts(options.get("derive")):
        name, _, expression = text.strip().partition("=")
        if name.startswith('"'):
            name, _, rest = text.strip()[1:].partition('"')
            expression = rest.lstrip()[1:] if rest.lstrip().startswith("=") else ""
        name = name.strip()
        if not name or not expression.strip() or name[-1] in "<>!":
            raise UsageError(
                f"--derive takes a name and an expression, as in burden = debt / income, not {quoted(text)}."
            )
        if match_key(name) in map(match_key, formulas):
            raise UsageError(f"--derive defines {quoted(name)} twice.")
        formulas[name] = expression.strip()
    return formulas


@dataclass(frozen=True, kw_only=True)
class Derivation:
    """A derivation says how one column is computed. Its field names are keys of the model file."""

    name: str
    formula: str  # The expression as the user wrote it.
    program: Program
    inputs: tuple[Annotated[Input, Field(discriminator="kind")], ...]

    def __post_init__(self) -> None:
        check_program(self.program)
        read = {(step.column, step.type == "text") for step in self.program if step.column is not None}
        defined = {(column.name, isinstance(column, Category)) for column in self.inputs}
        require(read and read == defined, "a formula's columns are not those that it defines")

    def as_array(self, inputs: Mapping[str, Values], n_rows: int, kind: str) -> arrow.Array:
        """Return the result as a file would hold it. `kind` is "date" or "time" if the numbers stand for those."""
        from auc45cli.data import arrow  # Commands that only print a saved model do not need pyarrow.

        result = run(self.program, inputs, n_rows)
        if not isinstance(result, Texts) and kind not in ("date", "time"):
            return arrow.with_nulls(result)
        if not isinstance(result, Texts):
            distinct, index = np.unique(np.where(np.isfinite(result), result, np.nan), return_inverse=True)
            to_text = date_text if kind == "date" else time_text
            result = Texts(["" if np.isnan(value) else to_text(value) for value in distinct.tolist()], index)
        index = np.where(result.index < 0, len(result.distinct), result.index)
        return arrow.texts([*result.distinct, ""]).take(arrow.from_numpy(index))


def texts_of(cells: Cells, spelling: Spelling) -> Texts:
    """Return a column as a formula sees text: without outer spaces, and with its missing values marked."""
    markers = MissingMarkers(MISSING, spelling.missing_in(cells.name))
    is_missing = np.array([*(text in markers for text in cells.unique_strings), True])
    return Texts([text.strip() for text in cells.unique_strings], np.where(is_missing[cells.index], -1, cells.index))


def read_inputs(inputs: Sequence[Input], get_cells: GetCells, context: ReadContext) -> dict[str, Values]:
    """Return the values of some input columns in a batch."""
    return {
        column.name: texts_of(get_cells(column.name), context.spelling)
        if isinstance(column, Category)
        else column.read(get_cells, context).values
        for column in inputs
    }


@dataclass(frozen=True)
class DerivedPredictor(Predictor):
    """This predictor computes a column, and then reads it as the model's definition of that column says."""

    name: str
    column: Predictor
    derivation: Derivation

    @property
    def input_columns(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.derivation.inputs)

    @property
    def accepts_floats(self) -> bool:
        return all(column.accepts_floats for column in self.derivation.inputs)

    def read(self, get_cells: GetCells, context: ReadContext) -> ReadResult:
        from auc45cli.data.column import Cells
        from auc45cli.data.source import Field as SourceField

        inputs = read_inputs(self.derivation.inputs, get_cells, context)
        example = get_cells(self.input_columns[0])
        if not isinstance(self.column, Category):
            values = run(self.derivation.program, inputs, len(example))
            assert not isinstance(values, Texts)
            return ReadResult(values)
        source = replace(example.source, fields=[SourceField(self.name)])
        array = self.derivation.as_array(inputs, len(example), "number")
        cells = Cells.from_array(source, 0, example.line_numbers, array)
        return self.column.read(lambda _: cells, context)

    def threshold_text(self, threshold: float) -> str:
        return self.column.threshold_text(threshold)

    def decimal_evidence(self, get_cells: GetCells, spelling: Spelling) -> list[Interpretations]:
        return [
            evidence for column in self.derivation.inputs for evidence in column.decimal_evidence(get_cells, spelling)
        ]

    def date_order_evidence(
        self, get_cells: GetCells, spelling: Spelling, given_order: str | None
    ) -> list[tuple[str | None, Interpretations]]:
        inputs = self.derivation.inputs
        return [
            evidence for column in inputs for evidence in column.date_order_evidence(get_cells, spelling, given_order)
        ]
