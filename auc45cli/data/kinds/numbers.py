"""Numbers as people type them: with decimal commas, grouped digits, units and currency marks."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from auc45cli.arrays import Bools, Floats
from auc45cli.data import arrow
from auc45cli.data.kinds.spelling import MISSING_NUMBER

_CURRENCY = r"[A-Z]{0,2}[$€£¥₹₫₩₽]|(?:USD|EUR|GBP|CHF) "
_PARTS = (
    rf"^(?P<sign>[-+(]?) ?(?P<prefix>{_CURRENCY}|) ?(?P<inner>[-+(]?)(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?\.?)"
    r"(?P<exponent>[eE][-+]?\d+|)(?P<suffix> ?[\pL%°$€£¥₹₫₩₽][\pL/%° ]{0,11}[23]?\.?|)(?P<end>[-)]?)$"
)
PLAIN_NUMBER = r"^-?((0|[1-9]\d{0,14})(\.\d*)?|\.\d+)([eE][-+]?\d+)?$"
_EITHER_MARK = r"^[1-9]\d{0,2}[.,]\d{3}$"  # 1,200 or 1.200
_CODE = r"^\s*(0\d+|[-+]?(9\d{15}|\d{17,}))\s*$"  # 007, or an integer too long for a float.


def _valid(mark: str) -> str:
    """A pattern for digits with this decimal mark."""
    group = "," if mark == "." else r"\."
    return rf"^(\d*|[1-9]\d{{0,2}}([{group}' ]\d{{3}})+|[1-9]\d?(,\d\d)+,\d{{3}})([{mark}]\d*)?$"


@dataclass(frozen=True)
class Numbers:
    """A reading of some texts as numbers. All arrays are [texts]."""

    values: Floats  # NaN for what is missing or not a number.
    words: Bools  # Neither a number nor a missing value.
    doubtful: Bools  # A number whose size depends on which mark is the decimal one.
    units: list[str] | None = None  # Each as a template such as `${}` or `{}K`; None if no text has one.


def shown_mark(cells: Sequence[str]) -> str | None:
    """The decimal mark that a sample of a file's cells shows beyond doubt, if it shows one."""
    text = "\n".join(cells)

    def shown(mark: str, group: str) -> int:
        digits = rf"[\d{group} ]*\d[{mark}](?:\d\d?|\d{{4,}})|(?:0|\d{{4,}}|\d+[{group}]\d{{3}})[{mark}]\d+"
        return len(re.findall(rf"(?m)^[^\d\n]{{0,3}}(?:{digits})[^\d,.\n]*$", text)) if mark in text else 0

    commas, points = shown(",", "."), shown(".", ",")
    return "," if commas > points else "." if points else None


def usual_mark(cells: Sequence[str], separator: str) -> str | None:
    """The mark to assume if none is shown. Semicolons go with either, so there the likes of 1.200 are in doubt."""
    return None if separator == ";" and re.search(rf"(?m){_EITHER_MARK[1:-1]}(?!\d)", "\n".join(cells)) else "."


def plain_numbers(texts: arrow.Array, na: Sequence[str], decimal: str | None) -> Floats | None:
    """The quick reading: None unless every text is missing or a number with no unit or grouping."""
    texts = pc.utf8_trim_whitespace(texts)
    texts = pc.if_else(pc.is_in(texts, arrow.texts([*MISSING_NUMBER, *na])), arrow.text(None), texts)
    if decimal == ",":
        if b"." in arrow.concatenated_bytes(texts):
            return None
        texts = pc.replace_substring(texts, ",", ".")
    try:
        return arrow.floats(texts)
    except pa.ArrowInvalid:
        return None


def each_if_plain(texts: arrow.Array, na: Sequence[str]) -> tuple[Floats, Bools]:
    """The number that each text is, and whether it is missing or a number that can be nothing else."""
    texts = pc.utf8_trim_whitespace(texts)
    missing = arrow.flags(pc.is_in(texts, arrow.texts([*MISSING_NUMBER, *na])))
    number = arrow.matches(texts, PLAIN_NUMBER) & ~missing
    values = np.full(len(texts), np.nan)
    values[number] = arrow.floats(texts.take(arrow.from_numpy(np.flatnonzero(number))))
    return values, number | missing


def are_codes(texts: arrow.Array, values: Floats) -> bool:
    """Whether reading these whole numbers as quantities would merge some that differ as text."""
    return not (values != np.floor(values))[~np.isnan(values)].any() and bool(arrow.matches(texts, _CODE).any())


def read_numbers(texts: arrow.Array, na: Sequence[str], decimal: str | None, forced: bool) -> Numbers:
    """Read a column's texts. Unless it is `forced`, the file's decimal mark settles only what they do not."""
    none = np.zeros(len(texts), bool)
    values = plain_numbers(texts, na, decimal) if decimal else None
    if values is not None:
        return Numbers(values, none, none)

    texts = pc.utf8_trim_whitespace(pc.utf8_normalize(texts, "NFKC"))
    missing = arrow.flags(pc.is_in(texts, arrow.texts([*MISSING_NUMBER, *na])))
    texts = pc.replace_substring(pc.replace_substring(texts, "\u2212", "-"), "\u2019", "'")
    parts = dict(zip(re.findall(r"P<(\w+)", _PARTS), pc.extract_regex(texts, _PARTS).flatten(), strict=True))
    digits = parts["digits"]
    fits = {mark: arrow.matches(digits, _valid(mark)) & ~missing for mark in ".,"}
    either = arrow.matches(digits, _EITHER_MARK) & ~missing
    votes = Counter({mark: int((fits[mark] & ~fits[other]).sum()) for mark, other in (".,", ",.")})
    mark = decimal if forced or not votes.total() else votes.most_common(1)[0][0]
    doubtful = either & (mark is None)
    mark = mark or "."

    bare = pc.replace_substring(pc.replace_substring_regex(digits, rf"[^\d{mark}]", ""), ",", ".")
    joined = pc.binary_join_element_wise(bare, parts["exponent"], arrow.text(""))
    signs = pc.binary_join_element_wise(parts["sign"], parts["inner"], parts["end"], arrow.text(""))
    good = fits[mark] & arrow.matches(signs, r"^([-+]?|\(\))$")
    values = np.full(len(texts), np.nan)
    values[good] = arrow.floats(joined.take(arrow.from_numpy(np.flatnonzero(good))))
    values[arrow.matches(signs, "[-(]")] *= -1
    infinite = arrow.matches(texts, r"(?i)^[-+]?(inf|infinity|∞)$") & ~missing
    values[infinite] = np.where(arrow.matches(texts, "^-"), -np.inf, np.inf)[infinite]
    units = pc.binary_join_element_wise(parts["prefix"], parts["suffix"], arrow.text("{}"))
    has_unit = (good & arrow.matches(units, "...")).any()
    return Numbers(
        values,
        ~(good | missing | infinite),
        doubtful,
        [unit or "{}" for unit in units.to_pylist()] if has_unit else None,
    )
