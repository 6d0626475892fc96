"""This module finds the columns that only name a row or an entity, and the numbers that are codes of categories.

A key has a different value in every row, as a row number does. An identifier names an entity, such as a customer, and
may repeat. A model that tests either one memorises its training rows. The values decide first, and the column's name
breaks ties.
"""

import numpy as np

from auc45cli.arrays import Bools, Floats, Ints, is_run_start
from auc45cli.data import arrow
from auc45cli.data.column import Cells
from auc45cli.data.kinds.number import has_fractions
from auc45cli.data.loading.name_hints import NameHints
from auc45cli.data.loading.shared_labels import label_agreement

REASON_COUNTER = "a row counter or key"
REASON_IDENTIFIER = "an identifier"
REASON_MANY_VALUES = "too many values, with few rows each"

# Up to the first number of values are always categories. Up to the second are, if they have so many rows on average.
_FEW_VALUES = 20
_MAX_COMMON_VALUES = 50
_MANY_ROWS_PER_VALUE = 10
_NEARLY_ALL = 0.9  # A key may have a few duplicates or missing values.
_MIN_KEY_ROWS = 8  # In fewer rows than this, values may be all distinct, or consecutive, by chance.

# With no header, a first column is a key or an identifier if its median is at least the first of these
# values, and its share of distinct values is at least the second.
_MIN_UNNAMED_KEY_MEDIAN = 100_000
_MIN_UNNAMED_KEY_DISTINCT_SHARE = 0.8
# Shorter numbers than these are never taken for serial numbers. Long ones need no help from their column's name.
_MIN_SERIAL_DIGITS = 5
_MIN_LONG_SERIAL_DIGITS = 8
_MIN_SAME_WIDTH_SHARE = 0.95
_MAX_LAST_DIGIT_SHARE = 0.5  # If more of the numbers end in one digit, they are rounded, as prices are.
# A measurement repeats about half as often as it gives consecutive numbers, so chance cannot give this many pairs of
# consecutive numbers without any repeat.
_MIN_CONSECUTIVE_PAIRS = 30
# A measurement thins out towards its top: 18% of its values span this many times more there than in the middle.
_MIN_TAIL_RATIO = 1.8
_MAX_SMOOTH_GAP_SHARE = 0.1  # A wider gap, as a share of the range, lies between two prefixes such as area codes.

_FREE_TEXT_BYTES = 40  # Texts that are longer than this on average, and mostly distinct, are free text.
# A column has too many values if the common ones hold less than this share of its rows. Among values that have few rows
# on average, a common one has at least so many rows. Among very many values, the fifty commonest are.
_MIN_COMMON_SHARE = 0.25
_COMMON_VALUE_ROWS = 20
_VERY_MANY_VALUES = 500
_MAX_ROWS_PER_NAME = 50  # Texts that look like people's names, but have more rows each, are those of brands or places.
_MAX_SHAPE_SAMPLE = 500
# These match a phone or account number, an e-mail address, a web address, a hash or UUID, and a street address.
_CONTACT_SHAPE = (
    r"^\s*(\pL{0,4}[-+( #]*(\d[-.() /]*){7,}|\S+@\S+\.\S+|https?://\S+|[-0-9a-fA-F]{16,}|\d+\S*,?(\s+\S+){2,})\s*$"
)
_PERSON_NAME_SHAPE = r"^\s*\p{Lu}[\pL\pM.,'-]*(\s+[\pL\pM.'-]+){1,3}\s*$"
_MIN_PEOPLE = 10  # Fewer values than this are categories, even if each has only one label.
_MIN_AGREEMENT_TO_MEMORISE = 0.9


def are_codes(values: Floats, name: str) -> bool:
    """Return whether whole numbers stand for categories, as those of `admission_type_id` or `zip` do."""
    hints = NameHints(name)
    if not (hints.is_code or hints.is_identifier) or has_fractions(values):
        return False
    present = np.sort(values[~np.isnan(values)])
    n_distinct = int(np.count_nonzero(is_run_start(present)))
    if n_distinct <= 2 or n_distinct >= _NEARLY_ALL * len(present):  # Two values split alike as numbers.
        return False
    return not hints.is_identifier or _are_few_values(n_distinct, len(present))


def _are_few_values(n_distinct: int, n_rows: int) -> bool:
    """Return whether the values are few enough, with rows enough, to be categories under any name."""
    return n_distinct <= _FEW_VALUES or n_distinct <= min(_MAX_COMMON_VALUES, n_rows / _MANY_ROWS_PER_VALUE)


def reason_to_ignore_numbers(values: Floats, cells: Cells, line_span: int) -> str | None:
    """Return the reason to ignore a numeric column as a key or an identifier, or None if it is neither.

    `line_span` is the number of lines from the first row to the last.
    """
    if has_fractions(values):
        return None
    present = values[~np.isnan(values)]
    if not len(present) or not np.isfinite(present).all():
        return None
    hints = NameHints(cells.name)
    if _is_counter(present, cells, hints, line_span):
        return REASON_COUNTER
    is_unnamed_first = _is_unnamed_first_column(cells)
    if not (hints.is_identifier or is_unnamed_first or present.max() >= 10 ** (_MIN_SERIAL_DIGITS - 1)):
        return None  # This spares most columns the sorting.

    ordered = np.sort(present)
    distinct = ordered[is_run_start(ordered)]
    is_unnamed_key = (
        is_unnamed_first
        and len(present) >= _MIN_KEY_ROWS
        and np.median(ordered) >= _MIN_UNNAMED_KEY_MEDIAN
        and len(distinct) >= _MIN_UNNAMED_KEY_DISTINCT_SHARE * len(present)
    )
    has_many_values = not _are_few_values(len(distinct), len(present))
    if is_unnamed_key or (has_many_values and _are_serial_numbers(distinct, len(present), hints)):
        return REASON_COUNTER if len(distinct) == len(present) else REASON_IDENTIFIER
    return REASON_IDENTIFIER if has_many_values and hints.is_identifier else None


def _is_unnamed_first_column(cells: Cells) -> bool:
    return cells.position == 0 and not cells.source.has_names


def _is_counter(present: Floats, cells: Cells, hints: NameHints, line_span: int) -> bool:
    """Return whether whole numbers count the rows, or are nearly all distinct under the name of a key."""
    n_rows = len(cells)
    if not hints.is_key and len(present) < max(_MIN_KEY_ROWS, _NEARLY_ALL * n_rows):
        return False
    span = float(present.max()) - float(present.min()) + 1
    if span < _NEARLY_ALL * len(present):
        return False

    n_distinct = int(np.count_nonzero(is_run_start(np.sort(present))))
    if hints.is_key:
        return n_distinct >= _NEARLY_ALL * len(present)
    all_distinct = n_distinct == len(present)
    is_increasing = bool((present[1:] > present[:-1]).all())
    if _is_unnamed_first_column(cells):
        return all_distinct and (span <= n_rows or (is_increasing and span < 2 * n_rows))
    # Unlabelled rows were dropped, which leaves holes in a counter, so its span is compared with the number of lines.
    counts_lines = is_increasing and span <= line_span
    starts_at_origin = present.min() in (0, 1)
    if cells.position == 0:
        is_shuffled_counter = all_distinct and span <= n_rows and starts_at_origin
        return counts_lines or is_shuffled_counter
    return counts_lines and starts_at_origin


def _are_serial_numbers(distinct: Floats, n_rows: int, hints: NameHints) -> bool:
    """Return whether sorted whole numbers were issued, as phone, case and account numbers are, and not measured.

    Issued numbers are not rounded, and nearly all have the same number of digits. An amount seldom has both traits.
    """
    if distinct[0] < 0 or hints.is_quantity:
        return False
    digits = np.log10(np.maximum(distinct, 1)).astype(np.intp) + 1
    usual_digits = digits[len(digits) // 2]
    last_digit_shares = np.bincount((distinct % 10).astype(np.intp)) / len(distinct)
    is_rounded = last_digit_shares.max() > _MAX_LAST_DIGIT_SHARE or last_digit_shares[::2].sum() >= _NEARLY_ALL
    if usual_digits < _MIN_SERIAL_DIGITS or is_rounded:
        return False
    has_one_width = np.mean(digits == usual_digits) >= _MIN_SAME_WIDTH_SHARE
    is_long = usual_digits >= _MIN_LONG_SERIAL_DIGITS
    if hints.may_be_serial_number:
        return bool(has_one_width or is_long)
    never_repeats = len(distinct) == n_rows and np.count_nonzero(np.diff(distinct) == 1) >= _MIN_CONSECUTIVE_PAIRS
    return bool(never_repeats or (has_one_width and is_long and not _is_bell_shaped(distinct)))


def _is_bell_shaped(distinct: Floats) -> bool:
    """Return whether sorted numbers have no wide gap and thin out towards the top, as measurements do."""
    low, middle_start, middle_end, tail_start, tail_end = np.quantile(distinct, [0.02, 0.41, 0.59, 0.8, 0.98])
    has_thin_tail = tail_end - tail_start > _MIN_TAIL_RATIO * (middle_end - middle_start)
    widest_gap = np.diff(distinct[(distinct >= low) & (distinct <= tail_start)]).max()
    return bool(has_thin_tail and widest_gap <= _MAX_SMOOTH_GAP_SHARE * (tail_end - low))


def reason_to_ignore_categories(cells: Cells) -> str | None:
    """Return the reason why a column of text should not be a predictor, or None if it should."""
    is_present = present_texts(cells)
    counts = cells.counts[is_present]  # [values]
    n_rows = int(counts.sum())
    n_distinct = len(counts)
    hints = NameHints(cells.name)
    has_many_values = not _are_few_values(n_distinct, n_rows)
    if has_many_values and n_distinct < n_rows and (hints.is_identifier or hints.is_person):
        return REASON_IDENTIFIER
    if n_rows >= _MIN_KEY_ROWS and 2 * n_distinct > n_rows:
        if len(arrow.concatenated_bytes(cells.texts)) > _FREE_TEXT_BYTES * n_distinct:
            return "free text"
        if n_distinct >= _NEARLY_ALL * n_rows:
            return "a name or key: nearly every row has its own"
    if not has_many_values:
        return None

    def nearly_all_match(pattern: str) -> bool:
        sample = np.flatnonzero(is_present)[:: n_distinct // _MAX_SHAPE_SAMPLE + 1]
        return bool(arrow.matches(cells.texts.take(arrow.from_numpy(sample)), pattern).mean() >= _NEARLY_ALL)

    if hints.is_contact_detail:
        return REASON_IDENTIFIER
    if n_distinct <= _MAX_COMMON_VALUES:
        return None
    if nearly_all_match(_CONTACT_SHAPE) and not hints.is_code:
        return REASON_IDENTIFIER
    if n_rows < _MAX_ROWS_PER_NAME * n_distinct and nearly_all_match(_PERSON_NAME_SHAPE):
        return REASON_IDENTIFIER
    return REASON_MANY_VALUES if _are_mostly_rare(counts) else None


def present_texts(cells: Cells) -> Bools:
    """Return whether each of a column's distinct texts is a value, and not a blank or a question mark."""
    return ~cells.matches(r"^\s*\??\s*$")


def entity_numbers(cells: Cells) -> Floats:
    """Return a number for each row that is the same wherever the cell is, and NaN where the cell is blank."""
    if cells.numbers is not None and not cells.has_text:
        return cells.numbers
    return cells.expand_to_rows(np.where(present_texts(cells), np.arange(len(cells.texts)), np.nan))


def _are_mostly_rare(counts: Ints) -> bool:
    """Return whether most rows have a value that is too rare to be listed in a readable rule."""
    n_rows = counts.sum()
    if n_rows < _MANY_ROWS_PER_VALUE * len(counts):
        return bool(counts[counts >= _COMMON_VALUE_ROWS].sum() < _MIN_COMMON_SHARE * n_rows)
    if len(counts) > _VERY_MANY_VALUES:
        return bool(np.sort(counts)[-_MAX_COMMON_VALUES:].sum() < _MIN_COMMON_SHARE * n_rows)
    return False


def names_labelled_entities(codes: Floats, n_categories: int, name: str, labels: Ints) -> bool:
    """Return whether a column has many categories whose rows all share one label, as one patient's visits may.

    A model of such a column would be a list of the training entities, and would say nothing about a new one.
    """
    if n_categories <= (_MIN_PEOPLE if NameHints(name).is_person else _MAX_COMMON_VALUES):
        return False
    return label_agreement(codes, labels).exceeds(_MIN_AGREEMENT_TO_MEMORISE)
