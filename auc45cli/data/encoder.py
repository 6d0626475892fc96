"""New rows as arrays, by a model's schema. Nothing about a column is guessed again."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from auc45cli.arrays import Floats, Ints
from auc45cli.data import arrow
from auc45cli.data.cells.spelling import MISSING_NUMBER, Matcher, without_full_stop
from auc45cli.data.column import Cells
from auc45cli.data.dataset import Dataset
from auc45cli.data.kinds.amounts import costs_in, row_costs
from auc45cli.data.kinds.category import Category
from auc45cli.data.kinds.conventions import Convention, Readings, settle
from auc45cli.data.kinds.date import DATE_ORDER, Date
from auc45cli.data.kinds.number import DECIMAL, Number
from auc45cli.data.kinds.ordinal import Ordinal
from auc45cli.data.schema import Schema
from auc45cli.data.source import Batch, ReadRequest, Source
from auc45cli.errors import DataError, map_collecting_errors, quoted, quoted_list, suggest_name
from auc45cli.options import Options, as_texts


@dataclass(frozen=True)
class Encoded:
    values: Floats  # [the schema's columns, rows]. Only the used columns are filled in.
    unseen: Counter[str]  # By column, the rows whose category training never met.


class Encoder:
    """Finds a model's columns in a source, by name, and converts batches of them.

    The first batch settles the file's conventions. A later cell that conflicts is an error, so no value depends on
    where a batch ends.
    """

    def __init__(
        self, schema: Schema, used: Collection[int], source: Source, options: Options, costs: Sequence[float | str] = ()
    ) -> None:
        self.schema, self.source, self.options = schema, source, options
        self.spelling = replace(schema.spelling, na=(*schema.spelling.na, *as_texts(options.get("na"))))
        self.columns = {index: schema.columns[index] for index in sorted(used)}
        needed = list(self.columns.values())
        self._costs = [self._cost_column(one) if isinstance(one, str) else float(one) for one in costs]
        self._names = Matcher(source.names)
        found = map_collecting_errors(
            self.columns.values(),
            lambda column: self._find(column.name, "the model needs" if column in needed else "holds the costs"),
        )
        self.position = dict(zip(self.columns, found, strict=True))
        self._readers = {at: one.reader(self.spelling) for at, one in self.columns.items() if isinstance(one, Category)}
        self._conventions: dict[int, Convention] = {}  # For each column of numbers or dates.
        self.decimal: str | None = None
        self._plain: set[int] = set()  # The positions at which a quick reading of plain numbers is worth a try.

    def _cost_column(self, name: str) -> int:
        """Its index among the columns that are read: the schema's own, or one after them if it is no predictor."""
        known = Matcher([column.name for column in self.schema.columns]).find(name)
        if known is None or not isinstance(self.schema.columns[known], Number):
            index = max(len(self.schema.columns) - 1, *self.columns, 0) + 1
            self.columns[index] = Number(name=name)
            return index
        self.columns[known] = self.schema.columns[known]
        return known

    def _find(self, name: str, why: str) -> int:
        found, names = self._names.find(name), self.source.names
        if found is not None and (names[found] == name or names[found] not in self.schema.names):
            return found
        if not self.source.has_names:
            advice = f"It has no header, and {len(names)} columns where training had {len(self.schema.names)}."
        else:
            others = [one for one in names if one not in self.schema.names]  # Only these can be it, misspelt.
            advice = suggest_name(name, others).replace("Choose from", "It has") if others else ""
        raise DataError(f"{self.source.name} has no column {quoted(name)}, which {why}. {advice}".rstrip())

    def _target(self) -> int:
        if given := as_texts(self.options.get("target")):
            return self.source.locate(given, "target")[0]
        return self._find(self.schema.target.name, "holds the true labels")

    def wanted(self, *, target: bool = False, everything: bool = False) -> ReadRequest:
        positions = sorted({*self.position.values(), *([self._target()] if target else [])}) or [0]
        # With nothing but predictors, a row of blanks is a row of gaps; with a label or key blank too, it is no row.
        only_predictors = {column.name for column in self.schema.columns}.issuperset(self.source.names)
        return ReadRequest(
            range(len(self.source.fields)) if everything else positions,
            as_typed=everything,
            is_exhaustive=everything,
            blank_rows=only_predictors,
        )

    def settle(self, first: Batch, wanted: ReadRequest) -> None:
        """Settle the conventions, and ask for plain numbers to be parsed as such from now on."""
        source, own = self.source, self.schema.spelling
        numbers = {at: one for at, one in self.columns.items() if isinstance(one, Number)}
        cells = {at: self._cells(at, first) for at in numbers}
        # Between commas a decimal comma is so unusual that only a model from such a file expects it.
        default = None if source.is_comma_separated and not own.comma_separated else own.decimal
        decimal = settle(
            DECIMAL,
            [numbers[at].readings(cells[at], self.spelling) for at in numbers if cells[at].has_text],
            given=self.options.get("decimal") or source.declared_decimal,
            default=default or source.usual_decimal,
            firm=source.is_comma_separated,
        )
        self.decimal, self._conventions = decimal.answer, dict.fromkeys(numbers, decimal)
        dates = {at: one for at, one in self.columns.items() if isinstance(one, Date)}
        for order in dict.fromkeys(column.order for column in dates.values()):
            alike = {at: self._date_readings(one, at, first) for at, one in dates.items() if one.order == order}
            given = self.options.get("date_order")
            settled = settle(DATE_ORDER, list(alike.values()), given=given, default=order, firm=order is not None)
            self._conventions |= dict.fromkeys(alike, settled)
        if decimal.answer and not decimal.is_unexpected and source.is_text:
            self._plain = {self.position[at] for at, one in numbers.items() if one.is_plain}
            wanted.numeric, wanted.decimal = () if wanted.as_typed else self._plain, decimal.answer

    def _cells(self, index: int, batch: Batch) -> Cells:
        position = self.position[index]
        if position in self._plain and arrow.is_text(texts := batch.columns[position]):
            numbers = arrow.plain_numbers(texts, self.decimal, [*MISSING_NUMBER, *self.spelling.na])
            if numbers is not None:
                return Cells.of(self.source, position, batch.lines, numbers)
        return Cells.in_batch(self.source, position, batch)

    def _date_readings(self, column: Date, index: int, batch: Batch) -> Readings:
        return column.readings(self._cells(index, batch), self.spelling, self.options.get("date_order") or column.order)

    def encode(self, batch: Batch) -> Encoded:
        values = np.empty((max(self.columns, default=0) + 1, len(batch)))
        unseen: Counter[str] = Counter()

        def fill(index: int) -> None:
            column = self.columns[index]
            if isinstance(column, Number):
                values[index] = column.read(self._cells(index, batch), self.spelling, self._conventions[index])
            elif isinstance(column, Date):
                values[index] = column.read(self._date_readings(column, index, batch), self._conventions[index])
            else:
                cells, reader = self._cells(index, batch), self._readers[index]
                values[index] = cells.spread(np.array(list(map(reader, cells.words)), float))
                unseen[column.name] = int(np.count_nonzero(values[index] == reader.unseen))
                if isinstance(column, Ordinal):
                    values[index, values[index] == reader.unseen] = np.nan

        map_collecting_errors(self.columns if len(batch) else (), fill)
        return Encoded(values, +unseen)

    def labels(self, batch: Batch) -> Ints:
        """Each row's class, or -1 if it has no label."""
        cells, reader = Cells.in_batch(self.source, self._target(), batch), self.schema.target.reader(self.spelling)
        codes = np.array(
            [reader(word if reader(word) != reader.unseen else without_full_stop(word)) for word in cells.words], float
        )
        if (codes == reader.unseen).any():
            known = quoted_list(self.schema.target.values)
            raise cells.fault(
                codes == reader.unseen,
                f"is a label that the model never saw; it knows {known}. --na marks one as missing.",
            )
        classes = np.array([*self.schema.label_class, -1])
        return classes[np.nan_to_num(cells.spread(codes), nan=-1).astype(np.intp)]

    def costs(self, batch: Batch, values: Floats, labels: Ints) -> Floats | None:
        costs = [values[one] if isinstance(one, int) else one for one in self._costs]
        if not costs:
            return None
        return row_costs(costs, labels, self.schema.positive, lambda row: self.source.where(batch.lines[row]))


def labelled_rows(schema: Schema, source: Source, options: Options) -> Dataset:
    """All of a source that has a label, in every column of a schema."""
    encoder = Encoder(schema, range(len(schema.columns)), source, options, costs_in(options))
    wanted = encoder.wanted(target=True)
    batches = [batch for parse in source.chunks(wanted) if len(batch := parse())]
    if not batches:
        raise DataError(f"{source.name} has no rows.")
    encoder.settle(batches[0], wanted)
    parts = []
    for batch in batches:
        values, labels = encoder.encode(batch).values, encoder.labels(batch)
        rows = Dataset(values[: len(schema.columns)], schema.n_categories, labels, len(schema.classes), schema.positive)
        parts.append(replace(rows, costs=encoder.costs(batch, values, labels)).take(np.flatnonzero(labels >= 0)))
    if not any(map(len, parts)):
        raise DataError(f"{source.name} has no rows with a label.")
    return reduce(Dataset.with_test_rows, parts)
