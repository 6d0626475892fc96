"""This module infers the kind of each training column from all its rows, or gives a reason to ignore the column."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from auc45cli.arrays import Floats
from auc45cli.data.cells.numbers import NO_UNIT
from auc45cli.data.column import Cells
from auc45cli.data.kinds.category import Category
from auc45cli.data.kinds.conventions import InferredFormat, Interpretations, infer_convention
from auc45cli.data.kinds.date import DATE_ORDER, Date, are_dates
from auc45cli.data.kinds.number import Number, NumberCandidate, domain_of
from auc45cli.data.kinds.ordinal import Ordinal
from auc45cli.data.kinds.predictor import Spelling
from auc45cli.data.kinds.time_of_day import TimeOfDay
from auc45cli.data.loading.clocks import REASON_DATES, are_numeric_dates
from auc45cli.data.loading.identifiers import are_codes, reason_to_ignore_categories, reason_to_ignore_numbers
from auc45cli.data.loading.name_hints import NameHints
from auc45cli.data.loading.roles import Roles
from auc45cli.data.schema import Column
from auc45cli.errors import DataError, quoted


class DefinedColumn(NamedTuple):
    """A DefinedColumn pairs a column's definition with its training values."""

    column: Column
    values: Floats  # [rows]


@dataclass(frozen=True)
class Recogniser:
    """A Recogniser defines the training columns.

    It holds all the columns of text at once, because together they determine the decimal mark and the date order.
    """

    text_columns: Mapping[int, Cells]  # The cells of each column of text, by position.
    roles: Roles
    spelling: Spelling
    given_date_order: str | None
    line_span: int  # The number of lines from the first row to the last, including those of dropped rows.

    @cached_property
    def date_positions(self) -> set[int]:
        """Return the positions of the text columns that hold dates."""
        return {
            position
            for position, cells in self.text_columns.items()
            if not self._must_be_categorical(cells)
            and position not in self.roles.numeric
            and cells.field.kind != "numeric"
            and are_dates(cells, self.spelling.missing_in(cells.name))
        }

    @cached_property
    def number_candidates(self) -> dict[int, NumberCandidate]:
        """Return, by position, the text columns that are numeric under one decimal mark or the other."""
        candidates = {}
        for position, cells in self.text_columns.items():
            may_be_numeric = position not in self.date_positions and not self._must_be_categorical(cells)
            if self._must_be_numeric(cells):
                candidates[position] = NumberCandidate.from_cells(cells, self.spelling)
            elif may_be_numeric and cells.matches(r"\pN").any():  # A column with no digit need not be parsed.
                counts_time = NameHints(cells.name).counts_time
                candidate = NumberCandidate.from_cells(cells, self.spelling, may_be_padded=counts_time)
                if candidate.is_numeric(candidate.interpretations.is_readable):
                    candidates[position] = candidate
        return candidates

    @cached_property
    def _date_interpretations(self) -> dict[int, Interpretations]:
        interpretations = {}
        for position in sorted(self.date_positions):
            cells = self.text_columns[position]
            interpretations[position] = Date.from_cells(cells).interpret(cells, self.spelling, self.given_date_order)
        return interpretations

    @cached_property
    def date_order(self) -> InferredFormat:
        """Return the file's date order. It is inferred on demand, so ambiguous dates that go unused raise no error."""
        columns = list(self._date_interpretations.values())
        return infer_convention(DATE_ORDER, columns, given=self.given_date_order, default=None, prefer_default=False)

    def apparent_kind(self, position: int) -> str:
        """Return the kind that a column's cells look like, whatever the decimal mark and the date order are."""
        if position not in self.text_columns:
            return "numeric"
        if position in self.date_positions:
            return "date"
        if self._try_as_times_of_day(self.text_columns[position]) is not None:
            return "time"
        return "numeric" if position in self.number_candidates else "nominal"

    def define(self, cells: Cells, decimal: InferredFormat, *, keep: bool) -> DefinedColumn | str:
        """Return a column's definition and values, or the reason to ignore it.

        With `keep`, a column is ignored only if every value is missing.
        """
        result = self._infer_kind(cells, decimal, keep=keep)
        if isinstance(result, str):
            return result
        column, values = result
        is_missing = np.isnan(values)
        if is_missing.all():
            return "every value is missing"
        has_missing = bool(is_missing.any())
        if not keep and not has_missing and (values == values[0]).all():
            return "the same in every row"
        return DefinedColumn(replace(column, has_missing=has_missing), values)

    def _infer_kind(self, cells: Cells, decimal: InferredFormat, *, keep: bool) -> DefinedColumn | str:
        """Read a column as the first kind that fits (ordinal, date, time, number or category), and screen it."""
        position = cells.position
        if position in self.roles.ordinal:
            return DefinedColumn(*Ordinal.from_ordered_cells(cells, self.spelling, self.roles.ordinal[position]))
        if position in self.date_positions:
            return self._as_dates(cells) if keep else REASON_DATES
        times = self._try_as_times_of_day(cells)
        if times is not None:
            return times
        numbers = self._try_as_numbers(cells, decimal)
        if numbers is not None:
            # Numbers with a unit are measurements, and never keys.
            has_unit = isinstance(numbers.column, Number) and numbers.column.unit != NO_UNIT
            if keep or has_unit or position in self.roles.numeric:
                return numbers
            if position in self.roles.quantities or not are_codes(numbers.values, cells.name):
                return self._screen_numbers(numbers, cells)
        if not keep and position not in self.roles.nominal:
            reason = reason_to_ignore_categories(cells)
            if reason:
                return reason
        return DefinedColumn(*Category.from_cells(cells, self.spelling))

    def _screen_numbers(self, numbers: DefinedColumn, cells: Cells) -> DefinedColumn | str:
        """Return a numeric column, or the reason to ignore it."""
        if are_numeric_dates(numbers.values, cells.name):
            return REASON_DATES
        return reason_to_ignore_numbers(numbers.values, cells, self.line_span) or numbers

    def as_times(self, cells: Cells, decimal: InferredFormat) -> DefinedColumn:
        """Read the --time column, which must have a date or a number in every row."""
        is_date = cells.position in self.date_positions
        times = self._as_dates(cells) if is_date else self._try_as_numbers(cells, decimal)
        if times is None:
            raise DataError(f"{cells.source.name}: --time needs dates or numbers, and {quoted(cells.name)} is neither.")
        is_missing = np.isnan(times.values)
        if is_missing.any():
            location = cells.source.where(int(cells.line_numbers[is_missing.argmax()]), cells.position)
            raise DataError(f"{location}: --time needs a time in every row, and {int(is_missing.sum()):,} lack one.")
        return times

    def as_amounts(self, cells: Cells, decimal: InferredFormat) -> Floats:
        """Read a column of weights or costs, in which any word is an error."""
        candidate = self.number_candidates.get(cells.position)
        column = Number(name=cells.name, unit=candidate.unit if candidate else NO_UNIT)
        return column.parse(cells, self.spelling, decimal)

    def _as_dates(self, cells: Cells) -> DefinedColumn:
        column = Date.from_cells(cells)
        days = column.parse(self._date_interpretations[cells.position], self.date_order)
        return DefinedColumn(replace(column, order=self.date_order.choice), days)

    def _try_as_times_of_day(self, cells: Cells) -> DefinedColumn | None:
        """Read a column as times of day, or return None if it holds none."""
        if self._must_be_categorical(cells) or cells.field.kind == "numeric":
            return None
        times = TimeOfDay.try_from_cells(cells, self.spelling)
        return None if times is None else DefinedColumn(*times)

    def _try_as_numbers(self, cells: Cells, decimal: InferredFormat) -> DefinedColumn | None:
        """Read a column as numbers, or return None if it is not numeric."""
        must_be_numeric = self._must_be_numeric(cells)
        column = Number(name=cells.name)
        interpretations = None
        if cells.has_text:
            candidate = self.number_candidates.get(cells.position)
            if candidate is None:
                return None
            # The candidate may have looked numeric only under the decimal mark that was not chosen.
            if not must_be_numeric and not candidate.is_numeric(~np.isnan(decimal.apply(candidate.interpretations))):
                return None
            if cells.field.kind == "numeric" and cells.position not in self.roles.numeric:
                # The file declares numbers, so a word is an error and not a missing value.
                column = replace(column, unit=candidate.unit)
                interpretations = candidate.interpretations
            else:
                column, interpretations = candidate.define(decimal)
        elif cells.position in self.roles.nominal or (cells.field.kind == "category" and not must_be_numeric):
            return None
        values = column.parse(cells, self.spelling, decimal, interpretations)
        if column.words and np.isnan(values).all():
            raise DataError(
                f"{cells.source.where(int(cells.line_numbers[0]), cells.position)}: no cell of it is a number."
            )
        return DefinedColumn(replace(column, domain=domain_of(values)), values)

    def _must_be_categorical(self, cells: Cells) -> bool:
        """Return whether a flag or the file says that a column is categorical."""
        return cells.position in self.roles.categorical or cells.field.kind in ("nominal", "category")

    def _must_be_numeric(self, cells: Cells) -> bool:
        """Return whether a flag or the file says that a column is numeric."""
        position = cells.position
        return (
            position in self.roles.numeric
            or position in self.roles.weight
            or position in self.roles.count
            or position in self.roles.cost_columns
            or (cells.field.kind == "numeric" and position not in self.roles.categorical)
        )
