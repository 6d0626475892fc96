"""This module writes the SQL that reads a column of numbers."""

import sys
from functools import reduce

from auc45cli.data.cells.numbers import BOOLEANS, NO_UNIT, NumberReader, is_scale, unit_key
from auc45cli.data.kinds.number import Number
from auc45cli.data.kinds.predictor import Spelling
from auc45cli.render.exports.sql.engines import Steps

# What is left of a number in SQL once its digits are gone.
_SKELETONS = [sign + point + power for sign in ("", "-") for point in ("", ".") for power in ("", "e", "e-")]


def number_sql(column: Number, steps: Steps, spelling: Spelling) -> str:
    """The cell as a float. It goes through its text, so a REAL is the decimal that was loaded into it."""
    engine, text = steps.engine, steps.text
    gaps = NumberReader(*column.reader_arguments(spelling)).missing_markers
    marks = list("$€£") if column.unit == NO_UNIT else unit_key(column.unit).split("{}")
    # Brackets, spaces and apostrophes become a sign and the usual mark of a group.
    group = "." if spelling.decimal == "," else ","
    bare = engine.replacing(f"LOWER({text})", {**dict.fromkeys(filter(None, marks), ""), "+": "", ")": ""})
    bare = engine.replacing(f"TRIM({bare})", {"(": "-", "\u2212": "-", "- ": "-", " ": group, "'": group})
    bare = steps.add("bare", bare)
    cases = [(engine.is_in(text, gaps.texts), "NULL")]
    if spelling.decimal == ",":
        bare, in_doubt = _with_decimal_point(steps, bare)
        cases.append((in_doubt, steps.failure("may have a decimal point or grouped digits; name a --dialect")))
    shape = steps.add("shape", engine.shape(bare))
    if is_scale(column.unit):
        suffix = engine.string(unit_key(column.unit)[-1])
        is_bare = f"REPLACE(LOWER({text}), {suffix}, '') = LOWER({text}) AND {shape} LIKE '%9%'"
        cases.append(
            (
                f"{is_bare} AND {engine.replacing(bare, dict.fromkeys('0.-', ''))} <> ''",
                steps.failure(f"is not like {column.threshold_text(12)}"),
            )
        )
    if steps.native_number:
        cases.append((f"{steps.native_number} IS NOT NULL", steps.native_number))
    misplaced = " OR ".join(f"{shape} LIKE '{like}'" for like in ("%,9999%", "%9999,%", "%.%,%", ",%", "%9-%", "%.-%"))
    skeleton = engine.replacing(shape, {",99,99,": ",", ",99,": ",", ",999": "", "9": ""})
    is_number = (
        f"{engine.is_in(skeleton, _SKELETONS)} AND ({shape} LIKE '%9' OR {shape} LIKE '%9.') "
        f"AND NOT ({misplaced} OR {shape} LIKE 'e%' OR REPLACE({bare}, '-', '') LIKE '0,%')"
    )
    cases.append((is_number, engine.as_float(f"REPLACE({bare}, ',', '')")))
    for sign in ("", "-"):  # Not every engine has an infinity.
        cases.append((f"{bare} IN ('{sign}inf', '{sign}infinity')", sign + engine.number(sys.float_info.max)))
    if column.domain == "binary":
        cases += [(f"{bare} = '{word}'", engine.number(value)) for word, value in BOOLEANS.items()]
    value = engine.case(cases, steps.failure("is not a number"))
    return reduce(lambda known, gap: f"NULLIF({known}, {engine.number(gap)})", gaps.numbers, value)


def _with_decimal_point(steps: Steps, bare: str) -> tuple[str, str]:
    """For a model with decimal commas: the text with its marks exchanged, and when it is not known whether to.

    A column of a numeric type prints a decimal point, so 1.200 is grouped only in a column of text.
    """
    engine = steps.engine
    shape = engine.shape(f"REPLACE({bare}, '-', '')")
    like = steps.add("like", f"CASE WHEN REPLACE({bare}, '-', '') LIKE '0%' THEN '' ELSE {shape} END")
    either = f"{like} IN ('9.999', '99.999', '999.999')"
    is_comma = f"{bare} LIKE '%,%' OR {bare} LIKE '%.%.%' OR ({either} AND {steps.is_text or '1 = 0'})"
    exchanged = engine.replacing(bare, {",": "|", ".": ",", "|": "."})
    return steps.add("pointed", engine.case([(is_comma, exchanged)], bare)), "1 = 0" if steps.is_text else either
