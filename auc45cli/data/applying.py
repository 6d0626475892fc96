"""New rows as arrays, by a model's schema. Nothing about a column is guessed again."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from auc45cli.arrays import Floats, Ints
from auc45cli.data.kinds import convert
from auc45cli.data.kinds.dates import date_order
from auc45cli.data.kinds.spelling import Matcher
from auc45cli.data.schema import NO_UNIT, Schema
from auc45cli.data.source import Batch, Source, Wanted
from auc45cli.data.table import Cells
from auc45cli.errors import DataError, listing, quoted, suggestion
from auc45cli.options import Options, as_texts


@dataclass(frozen=True)
class Encoded:
    values: Floats  # [the schema's columns, rows]. Only the used columns are filled in.
    unseen: Counter[str]  # By column, the rows whose category training never met.


class Encoder:
    """Finds a model's columns in a source, by name, and converts batches of them."""

    def __init__(self, schema: Schema, used: Collection[int], source: Source, reading: Options) -> None:
        self.schema, self.source, self.target = schema, source, as_texts(reading.get("target"))
        self.reading = reading | {"na": (*schema.na, *as_texts(reading.get("na")))}
        self._names = Matcher(source.names)
        self.position = {column: self._find(schema.columns[column].name, "the model needs") for column in sorted(used)}
        self._matchers = {column: Matcher(schema.columns[column].values, schema.case_sensitive) for column in used}

    def _find(self, name: str, why: str) -> int:
        found = self._names.find(name)
        if found is not None and (
            self.source.names[found] == name or self.source.names[found] not in self.schema.names
        ):
            return found
        if not self.source.has_names:
            advice = (
                f"It has no header, and {len(self.source.fields)} columns where training had {len(self.schema.names)}."
            )
        else:
            advice = suggestion(name, self.source.names).replace("Choose from", "It has")
        raise DataError(f"{self.source.name} has no column {quoted(name)}, which {why}. {advice}")

    def wanted(self, *, target: bool = False, everything: bool = False) -> Wanted:
        columns = self.schema.columns
        plain = (self.reading.get("decimal") or self.source.decimal) == "." and not everything
        numeric = {
            at
            for column, at in self.position.items()
            if plain and columns[column].kind == "numeric" and columns[column].unit == NO_UNIT
        }
        positions = {*self.position.values(), *([self._target()] if target else [])}
        # With nothing but predictors, a row of blanks is a row of gaps; with a label or key blank too, it is no row.
        only_predictors = {column.name for column in columns}.issuperset(self.source.names)
        return Wanted(
            range(len(self.source.fields)) if everything else sorted(positions) or [0], numeric, only_predictors
        )

    def _target(self) -> int:
        if self.target:
            return self.source.locate(self.target, "target")[0]
        return self._find(self.schema.target.name, "holds the true labels")

    def encode(self, batch: Batch) -> Encoded:
        values = np.empty((max(self.position, default=0) + 1, len(batch)))
        unseen: Counter[str] = Counter()
        for column, at in self.position.items():
            known, cells = self.schema.columns[column], Cells.of(self.source, at, batch.lines, batch.columns[at])
            if known.kind == "numeric":
                values[column] = convert.as_numbers(cells, known.unit, self.reading)
                continue
            texts, index = cells.as_texts()
            if known.kind == "date":
                order = self.reading.get("date_order") or self.source.fields[at].date_order
                order = order or (known.date_order if known.date_order != "ymd" else date_order(texts.to_pylist()))
                if order is None:
                    raise cells.fault(
                        np.ones(len(texts), bool), "may have the day or the month first. Add --date-order."
                    )
                values[column] = convert.as_dates(cells, order, self.reading)
            else:
                codes = convert.category_codes(
                    texts.to_pylist(), self._matchers[column], as_texts(self.reading.get("na")), len(known.values)
                )
                values[column] = convert.spread(codes, index)
                unseen[known.name] = int(np.count_nonzero(values[column] == len(known.values)))
        return Encoded(values, +unseen)

    def labels(self, batch: Batch) -> Ints:
        """Each row's class, or -1 if it has no label."""
        target, at = self.schema.target, self._target()
        cells = Cells.of(self.source, at, batch.lines, batch.columns[at])
        texts, index = cells.as_texts()
        matcher = Matcher(target.values, self.schema.case_sensitive)
        codes = convert.category_codes(texts.to_pylist(), matcher, as_texts(self.reading.get("na")), unseen=-1)
        if (codes < 0).any():
            known = listing(target.values)
            raise cells.fault(
                codes < 0, f"is a label that the model never saw; it knows {known}. --na marks one as missing."
            )
        classes = np.array([*self.schema.label_class, -1])
        return classes[np.nan_to_num(convert.spread(codes, index), nan=-1).astype(np.intp)]
