"""This module writes the SQL that recognises a new word, in a column that had words among its numbers or times."""

import string

from auc45cli.data.cells.numbers import BOOLEANS, CURRENCY_CODES, CURRENCY_SIGNS
from auc45cli.render.exports.sql.engines import Steps

_WIDE_CURRENCY_SIGNS = "\ufe69\uff04\uffe1\uffe5\uffe6"  # `predict` reads these as the ordinary signs.
# A text that `predict` reads as a number may begin with these letters.
_STARTS_OF_NUMBERS = ("inf", *BOOLEANS, *map(str.lower, CURRENCY_CODES))
_FIRST_LETTERS_OF_WORDS = string.ascii_lowercase + "<>"


def starts_like_word(steps: Steps) -> str:
    """Return a condition that holds only if `predict` would take the cell for a word, as it does V67 or <5.

    Some words, such as those in other scripts, do not meet it. They stop the query.
    """
    engine = steps.engine
    text = f"LOWER({steps.text})"
    without_currency = engine.replace_all(steps.text, dict.fromkeys(CURRENCY_SIGNS + _WIDE_CURRENCY_SIGNS, ""))
    conditions = [
        engine.is_in(engine.substring(text, 1, 1), _FIRST_LETTERS_OF_WORDS),
        f"{engine.length(without_currency)} = {engine.length(steps.text)}",
        *(f"{text} NOT LIKE '{start}%'" for start in _STARTS_OF_NUMBERS),
    ]
    return " AND ".join(conditions)
