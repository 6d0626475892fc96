"""This module recognises and reads a column of dates."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np
from pydantic import SerializerFunctionWrapHandler, model_serializer

from auc45cli.arrays import Floats
from auc45cli.data.cells.asian import MAY_BE_ASIAN, asian_date_template
from auc45cli.data.cells.dates import LOOKS_LIKE_DATE, DateReader, date_text
from auc45cli.data.cells.spelling import MISSING_NUMBER
from auc45cli.data.kinds.conventions import Ambiguity, InferredFormat, Interpretations
from auc45cli.data.kinds.predictor import (
    GetCells,
    HasMissing,
    Predictor,
    ReadContext,
    ReadResult,
    Spelling,
    without_empty,
)
from auc45cli.errors import DataError, quoted, require

if TYPE_CHECKING:
    from auc45cli.data.column import Cells

DATE_ORDER = Ambiguity(
    "--date-order", {"dmy": "the day first", "mdy": "the month first"}, "may have the day or the month first"
)
_MIN_DATE_SHARE = 0.9  # A column with a few bad cells is still taken for dates, so that those cells are reported.
TEMPLATE_PART = re.compile(r"\{(year|month|day)\}")
_MAX_TEMPLATES = 14  # Each template lengthens the SQL export. This allows two spellings with every weekday.
_YYYYMMDD = r"^\s*(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])\s*$"
_TIME_WITH_ZONE = r"(?i):\d\d(\.\d+)? ?([-+]\d|z$|[a-z]{3})"


def are_dates(cells: Cells, na: Sequence[str]) -> bool:
    """Return whether the file declares a date column, or nearly all the rows that have a value look like dates."""
    if cells.field.kind == "date":
        return True
    if not cells.has_text:
        return False
    # By itself 20240301 may be an ordinary number, but among dates such as 2024-03-01 it is one of them.
    pattern = rf"{LOOKS_LIKE_DATE}|{_YYYYMMDD}" if cells.matches(LOOKS_LIKE_DATE).any() else LOOKS_LIKE_DATE
    return cells.mostly_match(pattern, [*MISSING_NUMBER, *na], min_share=_MIN_DATE_SHARE)


@dataclass(frozen=True, kw_only=True)
class Date(Predictor):
    """A Date is a column of dates or timestamps. A row's value is the number of days since 1970."""

    name: str
    kind: Literal["date"] = "date"
    pattern: str | None = None  # The format that the training file declared, in Java's notation.
    order: str | None = None  # The order of day, month and year in the training file, if it had one.
    has_zones: bool = False  # This is true if a training cell had a time zone.
    # These are the Asian spellings that training had, such as `{year}년 {month}월 {day}일`. Only SQL needs them.
    templates: tuple[str, ...] = ()
    has_missing: HasMissing = False

    values: ClassVar[tuple[str, ...]] = ()  # A date column has no categories.

    def __post_init__(self) -> None:
        DateReader(self.pattern, ())  # This raises ValueError for an unsupported pattern.
        require(self.order in (None, "dmy", "mdy", "ymd"), "a date order is unknown")
        for template in self.templates:
            parts = sorted(TEMPLATE_PART.findall(template))
            require(parts in (["month", "year"], ["day", "month", "year"]), "a date's template lacks or repeats a part")

    @model_serializer(mode="wrap")
    def _to_record(self, serialise: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return without_empty(serialise(self), "templates")

    @staticmethod
    def from_cells(cells: Cells) -> Date:
        """Return a training column's definition, still without its order."""
        pattern = cells.field.date_pattern
        _date_reader(cells, pattern, ())  # An unsupported pattern must be reported with the column's name.
        has_zones = bool(cells.matches(_TIME_WITH_ZONE).any())
        templates = () if pattern else _asian_templates(cells)
        return Date(name=cells.name, pattern=pattern, has_zones=has_zones, templates=templates)

    def read(self, get_cells: GetCells, context: ReadContext) -> ReadResult:
        """Return each row's days since 1970."""
        column = self.interpret(get_cells(self.name), context.spelling, context.given_date_order or self.order)
        return ReadResult(self.parse(column, context.date_orders[self.order]))

    def threshold_text(self, threshold: float) -> str:
        """Format a threshold as an ISO date."""
        return date_text(threshold)

    def date_order_evidence(
        self, get_cells: GetCells, spelling: Spelling, given_order: str | None
    ) -> list[tuple[str | None, Interpretations]]:
        """Return this column, read in both orders, after its order in training."""
        return [(self.order, self.interpret(get_cells(self.name), spelling, given_order or self.order))]

    def interpret(self, cells: Cells, spelling: Spelling, given_order: str | None) -> Interpretations:
        """Parse each distinct text with the day first and with the month first, or year first if that is given.

        What the file declares about its own dates takes precedence over the model's pattern.
        """
        from auc45cli.data import arrow  # Commands that only print a saved model do not need pyarrow.

        pattern = cells.field.date_pattern if cells.field.kind == "date" else self.pattern
        reader = _date_reader(cells, pattern, spelling.missing_in(self.name))
        if pattern is None:
            # This is the fast path, in which Arrow parses a column of ISO dates.
            is_missing = arrow.is_among(cells.texts, list(reader.missing_markers.texts))
            iso_days = arrow.parse_iso_dates(cells.texts, is_missing)
            if iso_days is not None:
                return Interpretations(cells, dict.fromkeys(DATE_ORDER.choices, iso_days), is_missing)

        texts = cells.unique_strings
        is_missing = np.array([text in reader.missing_markers for text in texts], bool)
        # A date such as `4 March 2021` needs no order, so it is parsed only once.
        orderless_days = np.array(
            [None if missing else reader.days(text, None) for text, missing in zip(texts, is_missing, strict=True)],
            float,
        )
        needs_order = np.flatnonzero(np.isnan(orderless_days) & ~is_missing).tolist()
        values = {}
        for choice in DATE_ORDER.choices:
            order = "ymd" if given_order == "ymd" else choice
            days = orderless_days.copy()
            days[needs_order] = np.array([reader.days(texts[index], order) for index in needs_order], float)
            values[choice] = days
        return Interpretations(cells, values, is_missing)

    def parse(self, column: Interpretations, order: InferredFormat) -> Floats:
        """Return each row's days since 1970 under a known order. Raise DataError for a cell that is not a date."""
        cells = column.cells
        order.check_conflicts(column)
        days = order.apply(column)
        is_unreadable = np.isnan(days) & ~column.is_missing
        if is_unreadable.any():
            pattern = cells.field.date_pattern or self.pattern
            expected = f"a date like {pattern}" if pattern else "a date"
            raise cells.cell_error(is_unreadable, f"is not {expected}. Correct it, or name it as missing with --na.")
        return cells.expand_to_rows(days)


def _asian_templates(cells: Cells) -> tuple[str, ...]:
    """Return the templates of a column's commonest Asian spellings of a date."""
    n_rows: Counter[str] = Counter()
    for index in np.flatnonzero(cells.matches(MAY_BE_ASIAN)).tolist():
        if template := asian_date_template(cells.unique_strings[index].strip()):
            n_rows[template] += int(cells.counts[index])
    return tuple(sorted(n_rows, key=lambda template: (-n_rows[template], template))[:_MAX_TEMPLATES])


def _date_reader(cells: Cells, pattern: str | None, na: Sequence[str]) -> DateReader:
    """Return a reader, or raise a DataError that names the column if its pattern is unsupported."""
    try:
        return DateReader(pattern, na)
    except ValueError as error:
        raise DataError(f"{cells.source.name}, column {quoted(cells.name)}: {error}.") from None
