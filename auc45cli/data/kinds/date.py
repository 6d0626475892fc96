"""Dates: how a column of them is recognised, and how it is read."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Literal

import numpy as np

from auc45cli.arrays import Floats
from auc45cli.data.cells.dates import LOOKS_LIKE_DATE, DateReader, date_text
from auc45cli.data.cells.spelling import MISSING_NUMBER
from auc45cli.data.kinds.conventions import Convention, Question, Readings
from auc45cli.data.kinds.predictor import GetCells, HasMissing, Predictor, ReadContext, ReadResult, Spelling
from auc45cli.errors import DataError, quoted

if TYPE_CHECKING:
    from auc45cli.data.column import Cells

DATE_ORDER = Question(
    "--date-order", {"dmy": "the day first", "mdy": "the month first"}, "may have the day or the month first"
)
_NEARLY_ALL = 0.9


def are_dates(cells: Cells, na: Sequence[str]) -> bool:
    """Whether nearly all the rows that have a value look like dates."""
    from auc45cli.data import arrow  # Commands that only print a saved model do not need pyarrow.

    if cells.field.kind == "date" or not cells.has_text:
        return cells.field.kind == "date"
    dated = cells.counts[cells.matches(LOOKS_LIKE_DATE)].sum()
    if not dated:
        return False
    return bool(dated >= _NEARLY_ALL * cells.counts[~arrow.is_among(cells.texts, [*MISSING_NUMBER, *na])].sum())


@dataclass(frozen=True, kw_only=True)
class Date(Predictor):
    name: str
    kind: Literal["date"] = "date"
    pattern: str | None = None  # The one that the training file declared, in Java's notation.
    order: str | None = None  # That of the training file's dates, if they had one.
    has_zones: bool = False  # Whether training met a time with a zone.
    has_missing: HasMissing = False

    values: ClassVar[tuple[str, ...]] = ()  # It has no categories.

    def __post_init__(self) -> None:
        DateReader(self.pattern, ())
        if self.order not in (None, "dmy", "mdy", "ymd"):
            raise ValueError("a date order is unknown")

    @staticmethod
    def of(cells: Cells) -> Date:
        has_zones = cells.matches(r"(?i):\d\d(\.\d+)? ?([-+]\d|z$|[a-z]{3})").any()
        _reader(cells, cells.field.date_pattern, ())
        return Date(name=cells.name, pattern=cells.field.date_pattern, has_zones=bool(has_zones))

    def threshold_text(self, threshold: float) -> str:
        return date_text(threshold)

    def readings(self, cells: Cells, spelling: Spelling, given_order: str | None) -> Readings:
        """What the file declares of its own dates comes before the model's pattern."""
        from auc45cli.data import arrow  # Commands that only print a saved model do not need pyarrow.

        pattern = cells.field.date_pattern if cells.field.kind == "date" else self.pattern
        reader = _reader(cells, pattern, spelling.na)
        is_gap = arrow.is_among(cells.texts, list(reader.missing_markers.texts))
        if pattern is None and (days := arrow.iso_days(cells.texts, is_gap)) is not None:
            return Readings(cells, dict.fromkeys(DATE_ORDER.answers, days), is_gap)
        is_gap = np.array([word in reader.missing_markers for word in cells.words], bool)
        orderless = [None if gap else reader.days(word, None) for word, gap in zip(cells.words, is_gap, strict=True)]

        def days_in(order: str) -> Floats:
            rows = zip(cells.words, orderless, is_gap, strict=True)
            return np.array(
                [reader.days(word, order) if days is None and not gap else days for word, days, gap in rows], float
            )

        values = {order: days_in("ymd" if given_order == "ymd" else order) for order in DATE_ORDER.answers}
        return Readings(cells, values, is_gap)

    def read(self, get_cells: GetCells, context: ReadContext) -> ReadResult:
        readings = self.readings(get_cells(self.name), context.spelling, context.given_date_order or self.order)
        return ReadResult(self.parse(readings, context.date_orders[self.order]))

    def date_order_evidence(
        self, get_cells: GetCells, spelling: Spelling, given_order: str | None
    ) -> list[tuple[str | None, Readings]]:
        return [(self.order, self.readings(get_cells(self.name), spelling, given_order or self.order))]

    def parse(self, readings: Readings, order: Convention) -> Floats:
        """[rows]"""
        order.refuse_conflicts(readings)
        days = order.read(readings)
        if (unread := np.isnan(days) & ~readings.is_gap).any():
            pattern = readings.cells.field.date_pattern or self.pattern
            kind = f"a date like {pattern}" if pattern else "a date"
            raise readings.cells.fault(unread, f"is not {kind}. Correct it, or name it as missing with --na.")
        return readings.cells.spread(days)


def _reader(cells: Cells, pattern: str | None, na: Sequence[str]) -> DateReader:
    try:
        return DateReader(pattern, na)
    except ValueError as error:
        raise DataError(f"{cells.source.name}, column {quoted(cells.name)}: {error}.") from None
