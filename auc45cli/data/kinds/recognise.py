"""Decide what one column is, from all its training rows, or why it is set aside."""

import re
from dataclasses import dataclass, replace

import numpy as np

from auc45cli.arrays import Floats, Ints, run_firsts
from auc45cli.data import arrow
from auc45cli.data.kinds import convert
from auc45cli.data.kinds.dates import date_order, looks_like_date
from auc45cli.data.kinds.numbers import are_codes
from auc45cli.data.kinds.spelling import MISSING_NUMBER, Matcher
from auc45cli.data.schema import NO_UNIT, Column
from auc45cli.data.table import Cells
from auc45cli.errors import DataError, listing, quoted
from auc45cli.options import Options, as_texts

COUNTER = "a row counter or key"
_KEY_NAME = re.compile(
    r"(?i:t?id|uid|pid|idx|index|key|row|rownames|no\.?|nr|#|unnamed: \d+|__index_level_\d+__|.*[ _.-](id|key)"
    r"|id[ _.-].*|(row|serial|record|case|sl|s)[ _.]*(no\.?|num|number))|.*[a-z](Id|ID)"
)
_FEW_NUMBERS = 10  # Up to this many distinct numbers among words are categories: 2, 3, 4, 5more.
_STRAY_SHARE = 0.05  # Words in fewer rows than this, among many numbers, are slips.
_FEW_WORDS = 3  # So are this few distinct words, or a tenth as many as the numbers, in any number of rows.
_NEARLY_ALL = 0.9
_FEW_ROWS = 8  # In fewer rows than this, values are all distinct, or consecutive, by chance.
_SENTENCE = 40  # Characters. Texts this long on average, and mostly distinct, are free text.


@dataclass(frozen=True)
class Hints:
    reading: Options
    nominal: bool = False
    keep: bool = False
    case_sensitive: bool = False


def decide(cells: Cells, hints: Hints) -> tuple[Column, Floats] | str:
    """The column and its values, or the reason to set it aside."""
    declared = cells.source.fields[cells.position].kind
    found: tuple[Column, Floats] | str | None = None
    if not hints.nominal and declared not in ("nominal", "category"):
        found = _ordered(cells, declared, hints)
    if found is None:
        found = _why_not_categories(cells) if not (hints.keep or hints.nominal) else None
        found = found or categories(cells, hints)
    if isinstance(found, str):
        return found
    column, values = found
    gaps = np.isnan(values)
    if gaps.all():
        return "every value is missing"
    if not hints.keep and not gaps.any() and (values == values[0]).all():
        return "the same in every row"
    return replace(column, has_gaps=bool(gaps.any())), values


def categories(cells: Cells, hints: Hints) -> tuple[Column, Floats]:
    field = cells.source.fields[cells.position]
    texts, index = cells.as_texts()
    words = texts.to_pylist()
    if field.kind != "nominal":
        values, spellings, codes = convert.gather_categories(
            words, convert.text_counts(cells), as_texts(hints.reading.get("na")), hints.case_sensitive
        )
        return Column(field.name, "nominal", values, spellings), convert.spread(codes, index)
    values = tuple(value for value in field.values if value not in as_texts(hints.reading.get("na")))
    codes = convert.category_codes(words, Matcher(values), [*as_texts(hints.reading.get("na")), "<null>"], unseen=-1)
    if (codes < 0).any():
        raise cells.fault(codes < 0, f"is not among the declared values {listing(values)}.")
    return Column(field.name, "nominal", values), convert.spread(codes, index)


def _ordered(cells: Cells, declared: str | None, hints: Hints) -> tuple[Column, Floats] | str | None:
    """The column as numbers or dates, or None if it is neither."""
    unit, parsed = NO_UNIT, None
    if declared == "date" or (cells.numbers is None and _are_dates(cells)):
        return _dates(cells, hints) if hints.keep else "dates"
    if cells.numbers is None:
        if declared != "numeric" and not arrow.matches(cells.texts, r"\pN").any():
            return None
        parsed, counts = convert.parse_numbers(cells, hints.reading), convert.text_counts(cells)
        unit = convert.usual_unit(parsed, counts)
        strays = convert.strays(parsed, unit)
        n_numbers = int((~strays & ~np.isnan(parsed.values)).sum())
        slips = counts[strays].sum() < _STRAY_SHARE * counts.sum() or strays.sum() <= max(_FEW_WORDS, n_numbers // 10)
        mixed = strays.any() and not (slips and n_numbers > _FEW_NUMBERS)
        if declared != "numeric" and (mixed or are_codes(cells.texts, parsed.values)):
            return None
    advice = f", or read the column as categories with --nominal {quoted(cells.name)}"
    values = convert.as_numbers(cells, unit, hints.reading, parsed, advice)
    if not hints.keep and unit == NO_UNIT and _is_counter(values, cells):
        return COUNTER
    return Column(cells.name, "numeric", unit=unit), values


def _are_dates(cells: Cells) -> bool:
    words = [word for word in cells.texts[:50].to_pylist() if word.strip() not in MISSING_NUMBER]
    return bool(words) and sum(map(looks_like_date, words)) >= _NEARLY_ALL * len(words)


def _dates(cells: Cells, hints: Hints) -> tuple[Column, Floats]:
    words = cells.as_texts()[0].to_pylist()
    order = hints.reading.get("date_order") or cells.source.fields[cells.position].date_order or date_order(words)
    if order is None:
        raise DataError(
            f"{cells.source.where(int(cells.lines[0]), cells.position)}: dates such as {quoted(words[0])} may have "
            "the day or the month first. Add --date-order dmy or --date-order mdy."
        )
    return Column(cells.name, "date", date_order=order), convert.as_dates(cells, order, hints.reading)


def _is_counter(values: Floats, cells: Cells) -> bool:
    """Whole numbers that count the rows, or that are nearly all distinct under the name of a key."""
    if (values[:100] != np.floor(values[:100])).any() or not np.isfinite(values).all():
        return False
    named = _KEY_NAME.fullmatch(cells.name) is not None
    leads = cells.position == 0 and not cells.source.has_names
    span = float(values.max()) - float(values.min()) + 1
    if span < _NEARLY_ALL * len(values) or (len(values) < _FEW_ROWS and not named) or (values % 1).any():
        return False
    steps = run_firsts(np.sort(values))[1:]
    if named:
        return bool(np.count_nonzero(steps) + 1 >= _NEARLY_ALL * len(values))
    in_file_order = bool((values[1:] > values[:-1]).all())
    if leads:
        return bool(steps.all() and (span == len(values) or (in_file_order and span < 2 * len(values))))
    # Rows left out for want of a label leave holes in a counter.
    counts_rows = in_file_order and span <= cells.lines[-1] - cells.lines[0] + 1
    shuffled = cells.position == 0 and steps.all() and span == len(values)
    return bool((counts_rows and cells.position == 0) or ((counts_rows or shuffled) and values.min() in (0, 1)))


def _why_not_categories(cells: Cells) -> str | None:
    texts, _ = cells.as_texts()
    counts: Ints = convert.text_counts(cells)
    known = ~arrow.matches(texts, r"^\s*\??\s*$")
    n_rows, n_distinct = int(counts[known].sum()), int(known.sum())
    if n_rows < _FEW_ROWS or 2 * n_distinct <= n_rows:
        return None
    if len(arrow.concatenated_bytes(texts)) > _SENTENCE * n_distinct:
        return "free text"
    return "a name or key: nearly every row has its own" if n_distinct >= _NEARLY_ALL * n_rows else None
