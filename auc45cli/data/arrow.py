"""This module converts between Arrow, NumPy and Python, and holds the fast paths for parsing Arrow's strings.

`pyarrow.array`, `Array.to_numpy` and Python scalars in Arrow calls all import pandas, which is slow to load. The
functions here work on the buffers directly to avoid that.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from auc45cli.arrays import Bools, Floats, Ints

Array: TypeAlias = Any  # This stands for pyarrow.Array, which has no type stubs.

_MICROSECONDS_PER_DAY = 864e8


def texts(values: Sequence[str | None]) -> Array:
    """Return an array of strings, with null for None."""
    encoded = [(value or "").encode("utf-8", "replace") for value in values]
    validity = None
    if None in values:
        validity = np.packbits([value is not None for value in values], bitorder="little")
    return packed_texts(b"".join(encoded), np.cumsum([0, *map(len, encoded)]), validity)


def packed_texts(data: bytes, offsets: Ints, validity: Ints | None = None) -> Array:
    """Return the strings that lie between consecutive offsets in some UTF-8. `validity` is Arrow's null bitmap."""
    buffers = [
        None if validity is None else pa.py_buffer(validity),
        pa.py_buffer(offsets.astype(np.int32)),
        pa.py_buffer(data),
    ]
    return pa.Array.from_buffers(pa.string(), len(offsets) - 1, buffers)


def text(value: str | None) -> Any:
    """Return a string scalar to pass to Arrow's compute functions."""
    return texts([value])[0]


def from_numpy(values: NDArray[Any], is_null: Bools | None = None) -> Array:
    """Return an array with null wherever `is_null` is true. It shares the values' memory if that is contiguous."""
    validity = None if is_null is None else pa.py_buffer(np.packbits(~is_null, bitorder="little"))
    buffers = [validity, pa.py_buffer(np.ascontiguousarray(values))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def with_nulls(values: Floats) -> Array:
    """Return an array of floats, with null for NaN."""
    validity = pa.py_buffer(np.packbits(~np.isnan(values), bitorder="little"))
    return pa.Array.from_buffers(pa.float64(), len(values), [validity, pa.py_buffer(values)])


def to_numpy(array: Array, dtype: type, null: float = 0) -> NDArray[Any]:
    """Return a read-only view of an array of this dtype, or a copy in which `null` replaces any nulls."""
    if not len(array):
        return np.empty(0, dtype)
    values: NDArray[Any] = np.frombuffer(array.buffers()[1], dtype, len(array) + array.offset)[array.offset :]
    return np.where(bools(array.is_null()), dtype(null), values) if array.null_count else values


def floats(array: Array) -> Floats:
    """Convert numbers, or their text, to floats with NaN for null. Raise ArrowInvalid for any other text."""
    return to_numpy(array.cast(pa.float64(), safe=False), np.float64, np.nan)


def bools(array: Array) -> Bools:
    """Convert Booleans to NumPy, with False for null."""
    return to_numpy(array.cast(pa.uint8()), np.uint8).view(bool)


def is_text(array: Array) -> bool:
    """Return whether an array holds strings that are not dictionary-encoded."""
    return bool(array.type == pa.string())


def as_text(array: Array) -> Array:
    """Cast an array to strings."""
    return array if is_text(array) else array.cast(pa.string())


def matches(array: Array, pattern: str) -> Bools:
    """Return whether a regular expression, in RE2's syntax, is found in each string."""
    return bools(pc.match_substring_regex(array, pattern))


def is_among(array: Array, values: Sequence[str]) -> Bools:
    """Return whether each string, without its outer spaces, is one of the values."""
    return bools(pc.is_in(pc.utf8_trim_whitespace(array), texts(values)))


def distinct(array: Array) -> tuple[Array, Ints]:
    """Return an array's distinct values, and each row's index among them, which is -1 for null."""
    encoded = array.dictionary_encode()
    return encoded.dictionary, to_numpy(encoded.indices, np.int32, -1)


def concatenated_bytes(array: Array) -> bytes:
    """Return all the strings of an array, end to end."""
    if not len(array) or array.buffers()[2] is None:
        return b""
    offsets = np.frombuffer(array.buffers()[1], np.int32)
    return bytes(array.buffers()[2][offsets[array.offset] : offsets[array.offset + len(array)]])


def release_memory() -> None:
    """Return freed arrays' memory to the system. It would otherwise stay with the threads that allocated it."""
    pa.default_memory_pool().release_unused()


def try_parse_floats(array: Array, mark: str | None, missing_markers: Sequence[str]) -> Array | None:
    """Parse strings as floats, or return None unless each is a missing value or a plain number.

    A plain number has no unit, grouped digits or leading zero. If the decimal `mark` is None, it must be whole.
    """
    characters = concatenated_bytes(array)
    numbers = None
    if mark == "." or b"." not in characters:
        numbers = _try_cast_to_floats(array)
    if numbers is None or b" " in characters:
        array = pc.utf8_trim_whitespace(array)
        array = pc.if_else(pc.is_in(array, texts(missing_markers)), text(None), array)
        if mark != "." and matches(array, r"\.").any():
            return None
        numbers = _try_cast_to_floats(pc.replace_substring(array, ",", ".") if mark == "," else array)
    if numbers is None or _has_leading_zero(array):
        return None
    return numbers


def _try_cast_to_floats(array: Array) -> Array | None:
    try:
        return array.cast(pa.float64())
    except pa.ArrowInvalid:
        return None


def _has_leading_zero(array: Array) -> bool:
    """Return whether any string begins with a zero and then a digit, as a code such as 007 does."""
    offsets = np.frombuffer(array.buffers()[1], np.int32)[array.offset : array.offset + len(array) + 1]
    starts = offsets[:-1][np.diff(offsets) > 1]
    if not len(starts):
        return False
    characters = np.frombuffer(array.buffers()[2], np.uint8)
    zero_starts = starts[characters.take(starts) == ord("0")]
    # Unsigned subtraction wraps around, so one comparison tests both ends of the range of digits.
    is_digit = characters.take(zero_starts + 1) - np.uint8(ord("0")) < 10
    return bool(is_digit.any())


def shows_decimal_mark(array: Array, mark: str) -> bool:
    """Return whether some string is a number in which `mark` can only be the decimal mark."""
    return mark.encode() in concatenated_bytes(array) and bool(matches(array, _unambiguous_pattern(mark)).any())


def _unambiguous_pattern(mark: str) -> str:
    """Return a regular expression for a number whose one `mark` cannot be a thousands separator, unlike 1,200."""
    return rf"^ *-?(?:\d+[{mark}](?:\d\d?|\d{{4,}})|(?:0|\d{{4,}})[{mark}]\d+) *$"


def parse_unambiguous_numbers(array: Array) -> tuple[Floats, Floats]:
    """Parse the strings that are only digits, with at most one mark that must be a decimal mark.

    Return their values under a decimal point and under a decimal comma. Every other string is NaN, and is left for
    the slower parser in `cells.numbers`.
    """
    is_whole = matches(array, r"^ *-?\d+ *$")

    def parse(mark: str) -> Floats:
        indices = np.flatnonzero(is_whole | matches(array, _unambiguous_pattern(mark)))
        trimmed = pc.ascii_trim_whitespace(array.take(from_numpy(indices)))
        values = np.full(len(array), np.nan)
        values[indices] = floats(pc.replace_substring(trimmed, ",", "."))
        return values

    return parse("."), parse(",")


def parse_iso_dates(array: Array, is_missing: Bools) -> Floats | None:
    """Parse strings as days since 1970, or return None unless all that are present are ISO dates with no zone."""
    present = np.flatnonzero(~is_missing)
    try:
        timestamps = array.take(from_numpy(present)).cast(pa.timestamp("us"))
    except pa.ArrowInvalid:
        return None
    days = np.full(len(array), np.nan)
    days[present] = to_numpy(timestamps, np.int64) / _MICROSECONDS_PER_DAY
    return days
