"""Dates: how a column of them is recognised, and how it is read here, in SQL and in Python."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import TYPE_CHECKING, ClassVar, Literal

import numpy as np

from auc45cli.arrays import Floats
from auc45cli.data.cells.dates import LOOKS_LIKE_DATE, DateReader, date_text, mimics_iso, pattern_tokens
from auc45cli.data.cells.spelling import MISSING_NUMBER, Gaps
from auc45cli.data.kinds.conventions import Convention, Question, Readings
from auc45cli.errors import DataError, ModelError, quoted

if TYPE_CHECKING:
    from auc45cli.data.column import Cells
    from auc45cli.data.schema import Spelling
    from auc45cli.render.exports.engines import Steps

DATE_ORDER = Question(
    "--date-order", {"dmy": "the day first", "mdy": "the month first"}, "may have the day or the month first"
)
_NEARLY_ALL = 0.9
_ZONE_SHAPES = {"+99:99": 6, "+9999": 5, "+99": 3}  # And their lengths.


def are_dates(cells: Cells, na: Sequence[str]) -> bool:
    """Whether nearly all the rows that have a value look like dates."""
    from auc45cli.data import arrow

    if cells.field.kind == "date" or not cells.has_text:
        return cells.field.kind == "date"
    dated = cells.counts[cells.matches(LOOKS_LIKE_DATE)].sum()
    if not dated:
        return False
    return bool(dated >= _NEARLY_ALL * cells.counts[~arrow.is_among(cells.texts, [*MISSING_NUMBER, *na])].sum())


@dataclass(frozen=True, kw_only=True)
class Date:
    name: str
    kind: Literal["date"] = "date"
    pattern: str | None = None  # The one that the training file declared, in Java's notation.
    order: str | None = None  # That of the training file's dates, if they had one.
    has_zones: bool = False  # Whether training met a time with a zone.
    has_gaps: bool = False  # Whether training met a missing value.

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
        from auc45cli.data import arrow

        pattern = cells.field.date_pattern if cells.field.kind == "date" else self.pattern
        reader = _reader(cells, pattern, spelling.na)
        is_gap = arrow.is_among(cells.texts, list(reader.gaps.texts))
        if pattern is None and (days := arrow.iso_days(cells.texts, is_gap)) is not None:
            return Readings(cells, dict.fromkeys(DATE_ORDER.answers, days), is_gap)
        is_gap = np.array([word in reader.gaps for word in cells.words], bool)
        orderless = [None if gap else reader.days(word, None) for word, gap in zip(cells.words, is_gap, strict=True)]

        def days_in(order: str) -> Floats:
            rows = zip(cells.words, orderless, is_gap, strict=True)
            return np.array(
                [reader.days(word, order) if days is None and not gap else days for word, days, gap in rows], float
            )

        values = {order: days_in("ymd" if given_order == "ymd" else order) for order in DATE_ORDER.answers}
        return Readings(cells, values, is_gap)

    def read(self, readings: Readings, order: Convention) -> Floats:
        """[rows]"""
        order.refuse_conflicts(readings)
        days = order.read(readings)
        if (unread := np.isnan(days) & ~readings.is_gap).any():
            pattern = readings.cells.field.date_pattern or self.pattern
            kind = f"a date like {pattern}" if pattern else "a date"
            raise readings.cells.fault(unread, f"is not {kind}. Correct it, or name it as missing with --na.")
        return readings.cells.spread(days)

    def python(self, cell: str, spelling: Spelling) -> tuple[str, str]:
        """The source of a reader, and of its arguments for one cell."""
        return f"DateReader({self.pattern!r}, {spelling.na!r})", f"{cell}, date_order or {self.order!r}"

    def sql(self, steps: Steps, spelling: Spelling) -> str:
        """The cell as days since 1970. It is worked out from the text, so the session's zone plays no part."""
        if self.pattern and mimics_iso(self.pattern):
            raise ModelError(f"SQL cannot tell dates like {self.pattern} in {quoted(self.name)} from ISO dates.")
        engine, part = steps.engine, steps.engine.substring
        tidy = engine.replacing(
            f"UPPER({steps.text})", {" UTC": "Z", "GMT": "", "T": " ", "Z": "+00", " +": "+", " -": "-"}
        )
        iso = steps.add("tidy", tidy)
        if layouts := list(self._layouts()):
            like = steps.add("like", engine.replacing(engine.shape(iso), {"/": "-", ".": "-"}))
            iso = steps.add("iso", engine.case([_as_iso(steps, iso, like, layout) for layout in layouts], iso))
        shape = steps.add("shape", engine.shape(iso))
        after_date = f"REPLACE({part(shape, 11, 99)}, '-', '+')"
        zones = [(f"{after_date} LIKE ' %{zone}'", str(length)) for zone, length in _ZONE_SHAPES.items()]
        # The last place before the zone.
        end = engine.as_integer(steps.add("end", f"{engine.length(iso)} - {engine.case(zones, '0')}", "number"))

        def number(start: str | int, length: str | int) -> str:
            return engine.as_float(engine.concat("'0'", part(iso, start, length)))

        date_shape = engine.replacing(part(shape, 1, 10), {"/": "-", ".": "-"})
        time_shape = part(part(shape, 1, end), 11, 99)
        is_iso = (
            f"{date_shape} = '9999-99-99' AND {part(iso, 6, 2)} BETWEEN '01' AND '12' "
            f"AND {part(iso, 9, 2)} BETWEEN '01' AND '31' AND ({time_shape} IN ('', ' 99:99', ' 99:99:99') "
            f"OR ({time_shape} LIKE ' 99:99:99.9%' AND REPLACE({time_shape}, '9', '') = ' ::.'))"
        )
        # Months count from March of the year 0, so that a leap day comes last.
        months = steps.add(
            "months", engine.case([(is_iso, f"12 * {number(1, 4)} + {number(6, 2)} - 3")], "NULL"), "number"
        )
        years = f"FLOOR({months} / 12)"
        days = (
            f"365 * {years} + FLOOR({months} / 48) - FLOOR({months} / 1200) + FLOOR({months} / 4800) "
            f"+ FLOOR((153 * ({months} - 12 * {years}) + 2) / 5) + {number(9, 2)} - 719469"
        )
        seconds = engine.as_float(engine.concat("'0'", part(part(iso, 1, end), 18, 99)))
        zone_minutes = engine.as_float(engine.concat("'0'", f"REPLACE({part(iso, f'{end} + 4', 3)}, ':', '')"))
        sign = f"CASE WHEN {part(iso, f'{end} + 1', 1)} = '-' THEN -1 ELSE 1 END"
        ahead = f"{sign} * (60 * {number(f'{end} + 2', 2)} + {zone_minutes})"
        minutes = f"1440 * ({days}) + 60 * {number(12, 2)} + {number(15, 2)} - {ahead}"
        cases = [
            (engine.is_in(steps.text, Gaps(MISSING_NUMBER, spelling.na).texts), "NULL"),
            (f"{months} IS NULL", steps.failure("is not a date that SQL can read")),
        ]
        if self.has_zones and engine.hides_zone:
            cases.append(
                (f"{end} = {engine.length(iso)} AND {engine.hides_zone}", steps.failure("needs a session in UTC"))
            )
        return engine.case(cases, f"(6e7 * ({minutes}) + FLOOR(1e6 * {seconds} + 0.5)) / 864e8")

    def _layouts(self) -> Iterator[str]:
        """The training file's spellings that are all digits, with a letter for each: dd-M-yyyy."""
        if self.pattern:
            layout = "".join(letters or literal for letters, literal in pattern_tokens(self.pattern)).partition(" ")[0]
            layout = layout.replace("/", "-").replace(".", "-")
            if set(layout) <= set("yMd-") and "MMM" not in layout and not layout.startswith("yyyy-MM-dd"):
                yield layout
        elif self.order == "ymd":
            yield "yy-MM-dd"
        elif self.order:
            for day, month, year in product(("dd", "d"), ("MM", "M"), ("yyyy", "yy")):
                yield "-".join((day, month, year) if self.order == "dmy" else (month, day, year))


def _reader(cells: Cells, pattern: str | None, na: Sequence[str]) -> DateReader:
    try:
        return DateReader(pattern, na)
    except ValueError as error:
        raise DataError(f"{cells.source.name}, column {quoted(cells.name)}: {error}.") from None


def _as_iso(steps: Steps, text: str, like: str, layout: str) -> tuple[str, str]:
    """When a text is in a layout, and that text in ISO form, with any time that follows it."""
    engine = steps.engine

    def field(letter: str, absent: str) -> str:
        if letter not in layout:
            return f"'{absent}'"
        digits = engine.substring(text, layout.index(letter) + 1, layout.count(letter))
        if layout.count(letter) == len(absent):
            return digits
        return engine.concat(f"CASE WHEN {digits} < '69' THEN '20' ELSE '19' END" if letter == "y" else "'0'", digits)

    shape = layout.translate(str.maketrans("yMd", "999"))
    rest = engine.substring(text, len(layout) + 1, 99)
    iso = engine.concat(field("y", "1970"), "'-'", field("M", "01"), "'-'", field("d", "01"), rest)
    return f"{like} = '{shape}' OR {like} LIKE '{shape} %'", iso
