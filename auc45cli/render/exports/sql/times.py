"""This module writes the SQL that reads a column of times of day.

The query works on the cell's text, so it serves a column of text and a column of the type TIME alike.
"""

from auc45cli.data.cells.times import TimeReader
from auc45cli.data.kinds.predictor import Spelling
from auc45cli.data.kinds.time_of_day import TimeOfDay
from auc45cli.render.exports.sql.engines import Steps
from auc45cli.render.exports.sql.words import starts_like_word

_REST = 99  # A substring of this length reaches the end of any time.
_AM_PM_REPLACEMENTS = {"a.m.": "am", "p.m.": "pm", " am": "am", " pm": "pm"}


def time_sql(column: TimeOfDay, steps: Steps, spelling: Spelling) -> str:
    """Return SQL for the cell as seconds since midnight, or NULL if it is missing."""
    engine = steps.engine
    tidy = steps.add("tidy", engine.replace_all(f"LOWER({steps.text})", _AM_PM_REPLACEMENTS))
    is_morning = f"{tidy} LIKE '%am'"
    is_afternoon = f"{tidy} LIKE '%pm'"
    has_am_pm = f"({is_morning} OR {is_afternoon})"
    before_am_pm = engine.substring(tidy, 1, f"{engine.length(tidy)} - 2")
    clock_cases = [
        (f"{has_am_pm} AND {tidy} LIKE '%:%'", before_am_pm),
        (has_am_pm, engine.concat(before_am_pm, "':00'")),
    ]
    clock = steps.add("clock", engine.case(clock_cases, tidy))
    # This text is `HH:mm:ss.SSSSSS`, so the minutes begin at position 4 and the seconds at 7.
    padded = steps.add("padded", engine.case([(f"{clock} LIKE '_:%'", engine.concat("'0'", clock))], clock))
    shape = steps.add("shape", engine.digit_shape(padded))

    def number_at(start: int, length: int) -> str:
        # The leading zero makes an absent part count as 0.
        return engine.as_float(engine.concat("'0'", engine.substring(padded, start, length)))

    hour_text = engine.substring(padded, 1, 2)
    has_fraction = f"{shape} LIKE '99:99:99.9%' AND REPLACE({shape}, '9', '') = '::.'"
    nonzero_digits = engine.replace_all(engine.substring(padded, 3, _REST), dict.fromkeys("0:.", ""))
    is_end_of_day = f"{hour_text} = '24' AND {nonzero_digits} = ''"
    conditions = [
        f"({shape} IN ('99:99', '99:99:99') OR ({has_fraction}))",
        f"{engine.substring(padded, 4, 2)} < '60'",
        f"{engine.substring(padded, 7, 2)} < '60'",
        f"({hour_text} < '24' OR ({is_end_of_day} AND NOT {has_am_pm}))",
        f"({hour_text} < '13' OR NOT {is_morning})",
    ]
    hour_cases = [(f"{is_morning} AND {hour_text} = '12'", "-12"), (f"{is_afternoon} AND {hour_text} < '12'", "12")]
    minutes = f"60 * ({number_at(1, 2)} + {engine.case(hour_cases, '0')}) + {number_at(4, 2)}"
    # Whole microseconds are divided once, which gives the float that `predict` parses from the same digits.
    seconds = f"(6e7 * ({minutes}) + FLOOR(1e6 * {number_at(7, 9)} + 0.5)) / 1e6"

    markers = TimeReader(*column.reader_arguments(spelling)).missing_markers
    cases = [(engine.is_in(steps.text, markers.texts), "NULL"), (" AND ".join(conditions), seconds)]
    if column.words:
        cases.append((starts_like_word(steps), "NULL"))
    return engine.case(cases, steps.failure("is not a time of day that SQL can read"))
