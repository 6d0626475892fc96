"""A column's cells as numbers, dates or categories: the one conversion, for training and prediction alike."""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from auc45cli.arrays import Bools, Floats, Ints
from auc45cli.data.kinds.dates import read_dates
from auc45cli.data.kinds.numbers import Numbers, read_numbers
from auc45cli.data.kinds.spelling import MISSING, MISSING_NUMBER, Matcher, fold
from auc45cli.data.schema import NO_UNIT
from auc45cli.data.table import Cells
from auc45cli.options import Options, as_texts

_SCALES = {"{}k", "{}m", "{}b", "{}%", "${}k", "${}m"}  # A bare number is not clearly in these units.


def spread(per_text: Floats, index: Ints) -> Floats:
    """From a value for each distinct text to one for each row."""
    return np.append(per_text, np.nan).take(index)


def text_counts(cells: Cells) -> Ints:
    texts, index = cells.as_texts()
    return np.bincount(index + 1, minlength=len(texts) + 1)[1:]


def parse_numbers(cells: Cells, reading: Options) -> Numbers:
    decimal = reading.get("decimal") or cells.source.decimal
    return read_numbers(cells.texts, as_texts(reading.get("na")), decimal, forced=reading.get("decimal") is not None)


def _unit_key(unit: str) -> str:
    return unit.replace(" ", "").lower()


def usual_unit(numbers: Numbers, counts: Ints) -> str:
    tally: Counter[str] = Counter()
    for unit, count in zip(numbers.units or (), (counts * ~np.isnan(numbers.values)).tolist(), strict=False):
        tally[unit] += count
    return tally.most_common(1)[0][0] if tally else NO_UNIT


def strays(numbers: Numbers, unit: str) -> Bools:
    """Flag the texts that are no number in this unit. Zero is the same in any."""
    accepted = {_unit_key(unit)} | ({NO_UNIT} if _unit_key(unit) not in _SCALES else set())
    if numbers.units is None:
        wrong = np.full(len(numbers.values), NO_UNIT not in accepted)
    else:
        wrong = np.array([_unit_key(one) not in accepted for one in numbers.units])
    flagged: Bools = numbers.words | (wrong & np.isfinite(numbers.values) & (numbers.values != 0))
    return flagged


def as_numbers(cells: Cells, unit: str, reading: Options, parsed: Numbers | None = None, advice: str = "") -> Floats:
    values = cells.numbers
    if values is None or _unit_key(unit) in _SCALES:
        texts, index = cells.as_texts()
        cells = Cells(cells.source, cells.position, cells.lines, None, texts, index)
        numbers = parsed or parse_numbers(cells, reading)
        if (flagged := strays(numbers, unit)).any():
            kind = "a number" if unit == NO_UNIT else f"a number written like {unit.replace('{}', '12')}"
            raise cells.fault(flagged, f"is not {kind}. Correct it, or name it as missing with --na{advice}.")
        if numbers.doubtful.any():
            raise cells.fault(
                numbers.doubtful, "may have a decimal comma or grouped digits. Add --decimal , or --decimal ."
            )
        values = spread(numbers.values, index)
    for marker in as_texts(reading.get("na")):
        try:
            values = np.where(values == float(marker), np.nan, values)
        except ValueError:
            continue
    return values


def as_dates(cells: Cells, order: str, reading: Options) -> Floats:
    texts, index = cells.as_texts()
    gaps = {*MISSING_NUMBER, *as_texts(reading.get("na"))}
    words = ["" if word.strip() in gaps else word for word in texts.to_pylist()]
    days = read_dates(words, order)
    if (flagged := np.isnan(days) & np.array(list(map(bool, words)), bool)).any():
        raise cells.fault(flagged, "is not a date. Correct it, or name it as missing with --na.")
    return spread(days, index)


def category_codes(words: Sequence[str], matcher: Matcher, na: Sequence[str], unseen: float) -> Floats:
    """Each text's category: NaN if it is missing, or `unseen`."""
    gaps = {*MISSING, *na}

    def code(word: str) -> float:
        if word not in matcher.exact and word.strip() in gaps:
            return np.nan
        found = matcher.find(word)
        return unseen if found is None else found

    return np.array(list(map(code, words)), float)


def gather_categories(
    words: Sequence[str], counts: Ints, na: Sequence[str], case_sensitive: bool, clean: Callable[[str], str] = str.strip
) -> tuple[tuple[str, ...], dict[str, int], Floats]:
    """The categories in order, each in its commonest spelling; their other spellings; each text's category."""
    gaps = {*MISSING, *na}
    groups: dict[str, dict[str, int]] = {}
    keys = []
    for word, count in zip(map(clean, words), counts.tolist(), strict=True):
        keys.append(None if word in gaps else fold(word, case_sensitive))
        if (key := keys[-1]) is not None:
            group = groups.setdefault(key, {})
            group[word] = group.get(word, 0) + count
    code = {key: at for at, key in enumerate(sorted(groups, key=_natural))}
    values = tuple(min(groups[key], key=lambda word: (-groups[key][word], word)) for key in code)
    others = {word: at for key, at in code.items() for word in sorted(groups[key]) if word != values[at]}
    return values, others, np.array([np.nan if key is None else code[key] for key in keys], float)


def _natural(word: str) -> tuple[bool, int, str]:
    """Whole numbers first, by size."""
    return not word.isdecimal(), len(word) * word.isdecimal(), word
