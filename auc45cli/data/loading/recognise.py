"""Decide what each training column is, from all its rows, or why it is set aside."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from auc45cli.arrays import Floats
from auc45cli.data.cells.numbers import NO_UNIT
from auc45cli.data.column import Cells
from auc45cli.data.kinds.category import Category
from auc45cli.data.kinds.conventions import Convention, Readings, settle
from auc45cli.data.kinds.date import DATE_ORDER, Date, are_dates
from auc45cli.data.kinds.number import Number, NumberGuess, domain_of
from auc45cli.data.kinds.ordinal import Ordinal
from auc45cli.data.kinds.predictor import Spelling
from auc45cli.data.loading.roles import Roles
from auc45cli.data.loading.screening import DATES, why_not_categories, why_not_numbers
from auc45cli.data.schema import Column
from auc45cli.errors import DataError, quoted

Defined = tuple[Column, Floats]  # A column, and its value in each row.


@dataclass(frozen=True)
class Recogniser:
    """It first looks at all the columns that hold text, since they settle the file's conventions together."""

    texts: Mapping[int, Cells]  # By position.
    roles: Roles
    spelling: Spelling
    given_order: str | None

    @cached_property
    def dates(self) -> set[int]:
        free = (at for at in self.texts if at not in self.roles.as_categories and at not in self.roles.numeric)
        return {
            at
            for at in free
            if self.texts[at].field.kind not in ("nominal", "category", "numeric")
            and are_dates(self.texts[at], self.spelling.na)
        }

    @cached_property
    def numbers(self) -> dict[int, NumberGuess]:
        """The columns that are numbers under one decimal mark or the other."""
        found = {}
        for at, cells in self.texts.items():
            free = (
                at not in self.dates
                and at not in self.roles.as_categories
                and cells.field.kind not in ("nominal", "category")
            )
            if self._must_be_number(cells) or (free and cells.matches(r"\pN").any()):
                guess = NumberGuess.of(cells, self.spelling.na)
                if self._must_be_number(cells) or guess.is_likely(guess.readings.readable):
                    found[at] = guess
        return found

    @cached_property
    def _date_readings(self) -> dict[int, Readings]:
        return {
            at: Date.of(self.texts[at]).readings(self.texts[at], self.spelling, self.given_order)
            for at in sorted(self.dates)
        }

    @cached_property
    def _date_order(self) -> Convention:
        return settle(DATE_ORDER, list(self._date_readings.values()), given=self.given_order, default=None, firm=False)

    def define(self, cells: Cells, decimal: Convention, *, keep: bool) -> Defined | str:
        """The column and its values, or the reason to set it aside."""
        found: Defined | str
        if cells.position in self.roles.ordinal:
            found = Ordinal.in_order(cells, self.spelling, self.roles.ordinal[cells.position])
        elif cells.position in self.dates:
            found = self.as_dates(cells) if keep else DATES
        elif numbers := self._as_numbers_if_so(cells, decimal):
            is_bare = isinstance(numbers[0], Number) and numbers[0].unit == NO_UNIT
            found = (
                why_not_numbers(numbers[1], cells)
                if is_bare and not keep and cells.position not in self.roles.numeric
                else None
            ) or numbers
        else:
            is_meant = keep or cells.position in self.roles.nominal
            found = (None if is_meant else why_not_categories(cells)) or Category.gather(cells, self.spelling)
        if isinstance(found, str):
            return found
        column, values = found
        gaps = np.isnan(values)
        if gaps.all():
            return "every value is missing"
        if not keep and not gaps.any() and (values == values[0]).all():
            return "the same in every row"
        return replace(column, has_missing=bool(gaps.any())), values

    def as_dates(self, cells: Cells) -> Defined:
        column, readings, order = Date.of(cells), self._date_readings[cells.position], self._date_order
        return replace(column, order=order.answer), column.parse(readings, order)

    def as_times(self, cells: Cells, decimal: Convention) -> Defined:
        found = self.as_dates(cells) if cells.position in self.dates else self._as_numbers_if_so(cells, decimal)
        if found is None:
            raise DataError(f"{cells.source.name}: --time needs dates or numbers, and {quoted(cells.name)} is neither.")
        if (gaps := np.isnan(found[1])).any():
            where = cells.source.where(int(cells.lines[gaps.argmax()]), cells.position)
            raise DataError(f"{where}: --time needs a time in every row, and {int(gaps.sum()):,} lack one.")
        return found

    def as_amounts(self, cells: Cells, decimal: Convention) -> Floats:
        """Weights or costs."""
        guess = self.numbers.get(cells.position)
        return Number(name=cells.name, unit=guess.unit if guess else NO_UNIT).parse(cells, self.spelling, decimal)

    def _must_be_number(self, cells: Cells) -> bool:
        at = cells.position
        return (
            at in self.roles.numeric
            or at in self.roles.weight
            or at in self.roles.cost_columns
            or (cells.field.kind == "numeric" and at not in self.roles.as_categories)
        )

    def _as_numbers_if_so(self, cells: Cells, decimal: Convention) -> Defined | None:
        column, readings = Number(name=cells.name), None
        if cells.has_text:
            guess = self.numbers.get(cells.position)
            if guess is None:
                return None
            if not self._must_be_number(cells) and not guess.is_likely(~np.isnan(decimal.read(guess.readings))):
                return None
            if cells.field.kind == "numeric" and cells.position not in self.roles.numeric:  # The file allows no words.
                column, readings = replace(column, unit=guess.unit), guess.readings
            else:
                column, readings = guess.define(decimal)
        elif cells.position in self.roles.nominal or (
            cells.field.kind == "category" and not self._must_be_number(cells)
        ):
            return None
        values = column.parse(cells, self.spelling, decimal, readings)
        if column.words and np.isnan(values).all():
            raise DataError(f"{cells.source.where(int(cells.lines[0]), cells.position)}: no cell of it is a number.")
        return replace(column, domain=domain_of(values)), values
