"""This module writes the SQL that reads a column of numbers.

Not every engine has regular expressions, and some cast any text to a number without an error. So the query checks
the text's shape with REPLACE and LIKE before it casts.
"""

import sys

from auc45cli.data.cells.numbers import BOOLEANS, NO_UNIT, NumberReader, is_scale, unit_key
from auc45cli.data.kinds.number import Number
from auc45cli.data.kinds.predictor import Spelling
from auc45cli.render.exports.sql.engines import NEVER, Engine, Steps
from auc45cli.render.exports.sql.words import starts_like_word

# One of these is left of a valid number once its digits and thousands separators are removed.
_VALID_PUNCTUATION = [
    sign + point + exponent for sign in ("", "-") for point in ("", ".") for exponent in ("", "e", "e-")
]
# A shape that matches one of these LIKE patterns has a misplaced thousands separator, sign or exponent.
_INVALID_SHAPES = ("%,9999%", "%9999,%", "%.%,%", ",%", "%9-%", "%.-%", "e%")


def number_sql(column: Number, steps: Steps, spelling: Spelling) -> str:
    """Return SQL for the cell as a float, or NULL if it is missing.

    The value is parsed from the cell's text, so a 32-bit REAL gives the decimal number that was loaded into it.
    """
    engine = steps.engine
    markers = NumberReader(*column.reader_arguments(spelling)).missing_markers
    cases = [(engine.is_in(steps.text, markers.texts), "NULL")]
    if column.words:
        cases += _new_word_cases(column, steps)
    numeral = steps.add("bare", _strip_unit(column, steps, spelling))
    if spelling.decimal == ",":
        numeral, is_ambiguous = _convert_decimal_comma(steps, numeral)
        cases.append((is_ambiguous, steps.failure("may have a decimal point or grouped digits; name a --dialect")))
    shape = steps.add("shape", engine.digit_shape(numeral))
    if is_scale(column.unit):
        # In a unit such as `{}K`, any number but zero must have the suffix.
        suffix = engine.string(unit_key(column.unit)[-1])
        lacks_suffix = f"REPLACE(LOWER({steps.text}), {suffix}, '') = LOWER({steps.text}) AND {shape} LIKE '%9%'"
        is_nonzero = f"{engine.replace_all(numeral, dict.fromkeys('0.-', ''))} <> ''"
        cases.append((f"{lacks_suffix} AND {is_nonzero}", steps.failure(f"is not like {column.threshold_text(12)}")))
    if steps.native_number:
        cases.append((f"{steps.native_number} IS NOT NULL", steps.native_number))
    cases.append((_is_number(engine, numeral, shape), engine.as_float(f"REPLACE({numeral}, ',', '')")))
    for sign in ("", "-"):  # Not every engine has an infinity, so the largest float stands in for it.
        cases.append((f"{numeral} IN ('{sign}inf', '{sign}infinity')", sign + engine.number(sys.float_info.max)))
    if column.domain == "binary":
        cases += [(f"{numeral} = '{word}'", engine.number(value)) for word, value in BOOLEANS.items()]
    value = engine.case(cases, steps.failure("is not a number"))
    for missing_number in markers.numbers:
        value = f"NULLIF({value}, {engine.number(missing_number)})"
    return value


def _new_word_cases(column: Number, steps: Steps) -> list[tuple[str, str]]:
    """Return the cases for texts that `predict` counts as missing, in a column that had words in training.

    `_strip_unit` would turn some of them, such as 100+ or 1$2, into numbers. So the query stops unless every sign and
    unit is in its usual place.
    """
    engine = steps.engine
    prefix, suffix = unit_key(column.unit).split("{}", 1)
    marks = dict.fromkeys("$€£", "$") if column.unit == NO_UNIT else {prefix: "$", suffix: "#"}
    # An exponent's plus sign and any spaces say nothing here, and the mark # must stand for the suffix alone.
    text = engine.replace_all(f"LOWER({steps.text})", {"#": "?", "e+": "e", " ": ""})
    text = engine.replace_all(text, {part: mark for part, mark in marks.items() if part})
    digits = {"e-": "e", **dict.fromkeys(".,'e", "9"), "\u2212": "-"}
    outline = steps.add("outline", engine.replace_all(engine.digit_shape(text), digits))
    # What is left of a usual number is the marks before its digits, and those after them.
    starts = ("", "-", "+", "$", "-$", "$-", "+$")
    usual = [f"{start}{end}" for start in starts for end in ("", "#")] + ["()", "($)", "$()", "(#)", "($#)"]
    is_misplaced = " OR ".join(
        f"{outline} LIKE '{pattern}'" for pattern in ("%9%+%", "%9%(%", "%#%9%", "%)%9%", "%9%$%9%")
    )
    is_usual = engine.is_in(f"REPLACE({outline}, '9', '')", usual)
    has_digits = f"{engine.digit_shape(steps.text)} LIKE '%9%'"
    return [
        (f"({starts_like_word(steps)}) OR {outline} LIKE '%9+'", "NULL"),
        (f"{has_digits} AND ({is_misplaced} OR NOT {is_usual})", steps.failure("is not a number")),
    ]


def _strip_unit(column: Number, steps: Steps, spelling: Spelling) -> str:
    """Return SQL for the cell's text in lower case, without its unit or currency sign.

    An opening bracket becomes a minus sign. Spaces and apostrophes become the usual thousands separator.
    """
    engine = steps.engine
    unit_parts = list("$€£") if column.unit == NO_UNIT else unit_key(column.unit).split("{}")
    removed = [part for part in (*unit_parts, "+", ")") if part]
    text = engine.replace_all(f"LOWER({steps.text})", dict.fromkeys(removed, ""))
    separator = "." if spelling.decimal == "," else ","
    return engine.replace_all(f"TRIM({text})", {"(": "-", "\u2212": "-", "- ": "-", " ": separator, "'": separator})


def _is_number(engine: Engine, numeral: str, shape: str) -> str:
    """Return a condition that a text with a decimal point and commas between its groups of digits is a number."""
    # Groups of two digits, as in the Indian 12,34,567, are removed before the groups of three.
    punctuation = engine.replace_all(shape, {",99,99,": ",", ",99,": ",", ",999": "", "9": ""})
    faults = [f"{shape} LIKE '{pattern}'" for pattern in _INVALID_SHAPES]
    faults.append(f"REPLACE({numeral}, '-', '') LIKE '0,%'")
    ends_with_digit = f"{shape} LIKE '%9' OR {shape} LIKE '%9.'"
    return f"{engine.is_in(punctuation, _VALID_PUNCTUATION)} AND ({ends_with_digit}) AND NOT ({' OR '.join(faults)})"


def _convert_decimal_comma(steps: Steps, numeral: str) -> tuple[str, str]:
    """Add steps that swap commas and points, for a model that was trained with decimal commas.

    A column of a numeric type prints a decimal point, so 1.200 has grouped digits only in a column of text. Return
    the last step's name, and a condition for the cells that stay ambiguous because the column's type is unknown.
    """
    engine = steps.engine
    unsigned = f"REPLACE({numeral}, '-', '')"
    shape = steps.add("like", f"CASE WHEN {unsigned} LIKE '0%' THEN '' ELSE {engine.digit_shape(unsigned)} END")
    may_be_grouped = f"{shape} IN ('9.999', '99.999', '999.999')"
    is_grouped = f"{may_be_grouped} AND {steps.is_text or NEVER}"
    needs_swap = f"{numeral} LIKE '%,%' OR {numeral} LIKE '%.%.%' OR ({is_grouped})"
    swapped = engine.replace_all(numeral, {",": "|", ".": ",", "|": "."})
    converted = steps.add("pointed", engine.case([(needs_swap, swapped)], numeral))
    return converted, NEVER if steps.is_text else may_be_grouped
