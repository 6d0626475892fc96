"""This module writes the SQL that reads a column of dates.

Engines differ in their date functions, and those depend on the session's time zone. So the query rewrites the cell's
text in ISO form, checks that text, and computes the days since 1970 by arithmetic.
"""

import re
from collections.abc import Iterator
from itertools import product

from auc45cli.data.cells.dates import mimics_iso, pattern_tokens
from auc45cli.data.cells.spelling import MISSING_NUMBER, MissingMarkers
from auc45cli.data.kinds.date import TEMPLATE_PART, Date
from auc45cli.data.kinds.predictor import Spelling
from auc45cli.errors import ModelError, quoted
from auc45cli.render.exports.sql.engines import Engine, Steps

# These replacements, in this order, put a space before the time and a numeric offset straight after it.
_ZONE_REPLACEMENTS = {" UTC": "Z", "GMT": "", "T": " ", "Z": "+00", " +": "+", " -": "-"}
_DASH_SEPARATORS = {"/": "-", ".": "-"}
_ZONE_SHAPES = ("+99:99", "+9999", "+99")
_REST = 99  # A substring of this length reaches the end of any date.
_DAYS_BEFORE_1970 = 719469  # This is the number of 1970-01-01, if 1 March of the year 0 is day 1.


def date_sql(column: Date, steps: Steps, spelling: Spelling) -> str:
    """Return SQL for the cell as days since 1970, or NULL if it is missing."""
    if column.pattern and mimics_iso(column.pattern):
        raise ModelError(f"SQL cannot tell dates like {column.pattern} in {quoted(column.name)} from ISO dates.")
    if column.pattern and "k" in re.sub("'[^']*'", "", column.pattern):
        raise ModelError(
            f"SQL cannot read hours from 1 to 24, as the pattern {column.pattern} of {quoted(column.name)} has them."
        )
    engine = steps.engine
    # This text is `yyyy-MM-dd HH:mm:ss+zz`, so the month begins at position 6, the day at 9 and the hour at 12.
    iso = _add_iso_steps(column, steps)
    shape = steps.add("shape", engine.digit_shape(iso))
    after_date = f"REPLACE({engine.substring(shape, 11, _REST)}, '-', '+')"
    zone_length = engine.case([(f"{after_date} LIKE ' %{zone}'", str(len(zone))) for zone in _ZONE_SHAPES], "0")
    # This is the position of the last character before the zone.
    end = engine.as_integer(steps.add("end", f"{engine.length(iso)} - {zone_length}", "number"))

    def to_number(digits: str) -> str:
        # The leading zero makes an absent part count as 0.
        return engine.as_float(engine.concat("'0'", digits))

    def number_at(start: str | int, length: int) -> str:
        return to_number(engine.substring(iso, start, length))

    # Months are counted from March of the year 0, so that a leap day is the last day of its year.
    month_count = f"12 * {number_at(1, 4)} + {number_at(6, 2)} - 3"
    months = steps.add("months", engine.case([(_is_iso(engine, iso, shape, end), month_count)], "NULL"), "number")
    years = f"FLOOR({months} / 12)"
    leap_days = f"FLOOR({months} / 48) - FLOOR({months} / 1200) + FLOOR({months} / 4800)"
    # From March on, every five months have 153 days.
    days_before_month = f"FLOOR((153 * ({months} - 12 * {years}) + 2) / 5)"
    days = f"365 * {years} + {leap_days} + {days_before_month} + {number_at(9, 2)} - {_DAYS_BEFORE_1970}"

    zone_sign = f"CASE WHEN {engine.substring(iso, f'{end} + 1', 1)} = '-' THEN -1 ELSE 1 END"
    zone_hours = number_at(f"{end} + 2", 2)
    zone_minutes = to_number(f"REPLACE({engine.substring(iso, f'{end} + 4', 3)}, ':', '')")
    zone_offset = f"{zone_sign} * (60 * {zone_hours} + {zone_minutes})"
    minutes = f"1440 * ({days}) + 60 * {number_at(12, 2)} + {number_at(15, 2)} - {zone_offset}"
    seconds = to_number(engine.substring(engine.substring(iso, 1, end), 18, _REST))

    cases = [
        (engine.is_in(steps.text, MissingMarkers(MISSING_NUMBER, spelling.missing_in(column.name)).texts), "NULL"),
        (f"{months} IS NULL", steps.failure("is not a date that SQL can read")),
    ]
    if column.has_zones and engine.hides_zone:
        cases.append((f"{end} = {engine.length(iso)} AND {engine.hides_zone}", steps.failure("needs a session in UTC")))
    # Whole microseconds are divided once, as in `predict`, so that both get the same float.
    return engine.case(cases, f"(6e7 * ({minutes}) + FLOOR(1e6 * {seconds} + 0.5)) / 864e8")


def _add_iso_steps(column: Date, steps: Steps) -> str:
    """Add the steps that rewrite the cell in ISO form, and return the name of the last."""
    engine = steps.engine
    text = _add_template_steps(column, steps) if column.templates else steps.text
    text = steps.add("tidy", engine.replace_all(f"UPPER({text})", _ZONE_REPLACEMENTS))
    layouts = list(_numeric_layouts(column))
    if not layouts:
        return text
    shape = steps.add("like", engine.replace_all(engine.digit_shape(text), _DASH_SEPARATORS))
    return steps.add("iso", engine.case([_layout_case(engine, text, shape, layout) for layout in layouts], text))


def _add_template_steps(column: Date, steps: Steps) -> str:
    """Add the steps that rewrite the Asian spellings that training had, and return the name of the last."""
    engine = steps.engine
    shape = steps.add("spelt", engine.digit_shape(steps.text))
    rewritings = {}
    for template, month_width, day_width in product(column.templates, (2, 1), (2, 1)):
        widths = {"year": 4, "month": month_width, "day": day_width}
        parts = {"day": "'01'"}
        date_shape = ""
        # Splitting on a captured group puts the names of the parts at the odd indices.
        for index, piece in enumerate(TEMPLATE_PART.split(template)):
            if index % 2:
                digits = engine.substring(steps.text, len(date_shape) + 1, widths[piece])
                parts[piece] = engine.concat("'0'", digits) if widths[piece] == 1 else digits
                date_shape += "9" * widths[piece]
            else:
                date_shape += re.sub("[0-9]", "9", piece)
        time = engine.substring(steps.text, len(date_shape) + 1, _REST)
        rewritings[date_shape] = engine.concat(parts["year"], "'-'", parts["month"], "'-'", parts["day"], time)
    # One shape may begin another, so the longest is tried first.
    cases = [
        (f"{engine.substring(shape, 1, len(date_shape))} = {engine.string(date_shape)}", rewritings[date_shape])
        for date_shape in sorted(rewritings, key=len, reverse=True)
    ]
    return steps.add("western", engine.case(cases, steps.text))


def _is_iso(engine: Engine, iso: str, shape: str, end: str) -> str:
    """Return a condition that the text is an ISO date, with an optional time that runs up to position `end`."""
    date_shape = engine.replace_all(engine.substring(shape, 1, 10), _DASH_SEPARATORS)
    time_shape = engine.substring(engine.substring(shape, 1, end), 11, _REST)
    has_fraction = f"{time_shape} LIKE ' 99:99:99.9%' AND REPLACE({time_shape}, '9', '') = ' ::.'"
    conditions = [
        f"{date_shape} = '9999-99-99'",
        f"{engine.substring(iso, 6, 2)} BETWEEN '01' AND '12'",
        f"{engine.substring(iso, 9, 2)} BETWEEN '01' AND '31'",
        # The hour 24 is valid only as 24:00, which is the end of the day.
        f"({engine.substring(iso, 12, 2)} < '24' OR {engine.substring(iso, 12, 5)} = '24:00')",
        f"({time_shape} IN ('', ' 99:99', ' 99:99:99') OR ({has_fraction}))",
    ]
    return " AND ".join(conditions)


def _numeric_layouts(column: Date) -> Iterator[str]:
    """Yield the all-digit layouts, other than ISO, that the training file may have used.

    A layout has one letter for each digit, as in `dd-M-yyyy`.
    """
    if column.pattern:
        unquoted = "".join(letters or literal for letters, literal in pattern_tokens(column.pattern))
        layout = unquoted.partition(" ")[0].replace("/", "-").replace(".", "-")
        if set(layout) <= set("yMd-") and "MMM" not in layout and not layout.startswith("yyyy-MM-dd"):
            yield layout
    elif column.order == "ymd":
        yield "yy-MM-dd"
    elif column.order:
        for day, month, year in product(("dd", "d"), ("MM", "M"), ("yyyy", "yy")):
            yield "-".join((day, month, year) if column.order == "dmy" else (month, day, year))


def _layout_case(engine: Engine, text: str, shape: str, layout: str) -> tuple[str, str]:
    """Return a condition that the text has a layout, and SQL for that text in ISO form with any time that follows."""

    def iso_part(letter: str, default: str) -> str:
        """Return the year, month or day, padded to the width of the `default` that stands in if it is absent."""
        if letter not in layout:
            return f"'{default}'"
        digits = engine.substring(text, layout.index(letter) + 1, layout.count(letter))
        if layout.count(letter) == len(default):
            return digits
        # A two-digit year lies between 1969 and 2068, as in POSIX.
        padding = f"CASE WHEN {digits} < '69' THEN '20' ELSE '19' END" if letter == "y" else "'0'"
        return engine.concat(padding, digits)

    layout_shape = layout.translate(str.maketrans("yMd", "999"))
    time = engine.substring(text, len(layout) + 1, _REST)
    iso = engine.concat(iso_part("y", "1970"), "'-'", iso_part("M", "01"), "'-'", iso_part("d", "01"), time)
    return f"{shape} = '{layout_shape}' OR {shape} LIKE '{layout_shape} %'", iso
