"""This module writes the SQL that reads a column of dates."""

from collections.abc import Iterator
from itertools import product

from auc45cli.data.cells.dates import mimics_iso, pattern_tokens
from auc45cli.data.cells.spelling import MISSING_NUMBER, MissingMarkers
from auc45cli.data.kinds.date import Date
from auc45cli.data.kinds.predictor import Spelling
from auc45cli.errors import ModelError, quoted
from auc45cli.render.exports.sql.engines import Steps

_ZONE_SHAPES = {"+99:99": 6, "+9999": 5, "+99": 3}  # And their lengths.


def date_sql(column: Date, steps: Steps, spelling: Spelling) -> str:
    """The cell as days since 1970. It is worked out from the text, so the session's zone plays no part."""
    if column.pattern and mimics_iso(column.pattern):
        raise ModelError(f"SQL cannot tell dates like {column.pattern} in {quoted(column.name)} from ISO dates.")
    engine, part = steps.engine, steps.engine.substring
    tidy = engine.replacing(
        f"UPPER({steps.text})", {" UTC": "Z", "GMT": "", "T": " ", "Z": "+00", " +": "+", " -": "-"}
    )
    iso = steps.add("tidy", tidy)
    if layouts := list(_layouts(column)):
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
    months = steps.add("months", engine.case([(is_iso, f"12 * {number(1, 4)} + {number(6, 2)} - 3")], "NULL"), "number")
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
        (engine.is_in(steps.text, MissingMarkers(MISSING_NUMBER, spelling.na).texts), "NULL"),
        (f"{months} IS NULL", steps.failure("is not a date that SQL can read")),
    ]
    if column.has_zones and engine.hides_zone:
        cases.append((f"{end} = {engine.length(iso)} AND {engine.hides_zone}", steps.failure("needs a session in UTC")))
    return engine.case(cases, f"(6e7 * ({minutes}) + FLOOR(1e6 * {seconds} + 0.5)) / 864e8")


def _layouts(column: Date) -> Iterator[str]:
    """The training file's spellings that are all digits, with a letter for each: dd-M-yyyy."""
    if column.pattern:
        layout = "".join(letters or literal for letters, literal in pattern_tokens(column.pattern)).partition(" ")[0]
        layout = layout.replace("/", "-").replace(".", "-")
        if set(layout) <= set("yMd-") and "MMM" not in layout and not layout.startswith("yyyy-MM-dd"):
            yield layout
    elif column.order == "ymd":
        yield "yy-MM-dd"
    elif column.order:
        for day, month, year in product(("dd", "d"), ("MM", "M"), ("yyyy", "yy")):
            yield "-".join((day, month, year) if column.order == "dmy" else (month, day, year))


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
