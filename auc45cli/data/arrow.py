"""Between Arrow, NumPy and Python without importing pandas, which `pyarrow.array` and `to_numpy` would do."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from auc45cli.arrays import Bools, Floats, Ints

Array: TypeAlias = Any  # A pyarrow.Array.


def texts(values: Sequence[str | None]) -> Array:
    encoded = [(value or "").encode("utf-8", "replace") for value in values]
    valid = np.packbits([value is not None for value in values], bitorder="little") if None in values else None
    return packed_texts(b"".join(encoded), np.cumsum([0, *map(len, encoded)]), valid)


def packed_texts(data: bytes, bounds: Ints, valid: Ints | None = None) -> Array:
    """The strings that lie between neighbouring bounds in some UTF-8."""
    buffers = [
        None if valid is None else pa.py_buffer(valid),
        pa.py_buffer(bounds.astype(np.int32)),
        pa.py_buffer(data),
    ]
    return pa.Array.from_buffers(pa.string(), len(bounds) - 1, buffers)


def text(value: str | None) -> Any:
    """A scalar for Arrow's functions."""
    return texts([value])[0]


def from_numpy(values: NDArray[Any]) -> Array:
    buffers = [None, pa.py_buffer(np.ascontiguousarray(values))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def with_nulls(values: Floats) -> Array:
    """With null for NaN."""
    valid = pa.py_buffer(np.packbits(~np.isnan(values), bitorder="little"))
    return pa.Array.from_buffers(pa.float64(), len(values), [valid, pa.py_buffer(values)])


def to_numpy(array: Array, kind: type, null: float = 0) -> NDArray[Any]:
    """A read-only view, or a copy with nulls filled in, of an array of this type."""
    if not len(array):
        return np.empty(0, kind)
    values: NDArray[Any] = np.frombuffer(array.buffers()[1], kind, len(array) + array.offset)[array.offset :]
    return np.where(bools(array.is_null()), kind(null), values) if array.null_count else values


def floats(array: Array) -> Floats:
    """Numbers, or plain text of numbers, with NaN for null. Raises ArrowInvalid on other text."""
    return to_numpy(array.cast(pa.float64(), safe=False), np.float64, np.nan)


def plain_numbers(array: Array, mark: str | None, gaps: Sequence[str]) -> Array | None:
    """Texts as floats, if each is a gap or a number with no unit, grouping or leading zero; else None.

    With no decimal `mark` they must be whole.
    """
    data = concatenated_bytes(array)
    numbers = _cast_or_none(array) if mark == "." or b"." not in data else None
    if numbers is None or b" " in data:
        array = pc.utf8_trim_whitespace(array)
        array = pc.if_else(pc.is_in(array, texts(gaps)), text(None), array)
        if mark != "." and matches(array, r"\.").any():
            return None
        numbers = _cast_or_none(pc.replace_substring(array, ",", ".") if mark == "," else array)
    return None if numbers is None or _has_leading_zero(array) else numbers


def _cast_or_none(array: Array) -> Array | None:
    try:
        return array.cast(pa.float64())
    except pa.ArrowInvalid:
        return None


def _has_leading_zero(array: Array) -> bool:
    bounds = np.frombuffer(array.buffers()[1], np.int32)[array.offset : array.offset + len(array) + 1]
    starts = bounds[:-1][np.diff(bounds) > 1]
    if not len(starts):
        return False
    data = np.frombuffer(array.buffers()[2], np.uint8)
    return bool((data.take(starts[data.take(starts) == ord("0")] + 1) - np.uint8(ord("0")) < 10).any())


def shows_mark(array: Array, mark: str) -> bool:
    """Whether some text is a number in which this can only be the decimal mark."""
    return mark.encode() in concatenated_bytes(array) and bool(matches(array, _only_with(mark)).any())


def _only_with(mark: str) -> str:
    return rf"^ *-?(?:\d+[{mark}](?:\d\d?|\d{{4,}})|(?:0|\d{{4,}})[{mark}]\d+) *$"


def unmistakable_numbers(array: Array) -> tuple[Floats, Floats]:
    """A quick start on reading texts: those that are bare digits with at most a mark that is sure to be decimal.

    It gives their values under a decimal point and under a decimal comma, with NaN for all the rest.
    """
    whole = matches(array, r"^ *-?\d+ *$")
    by_mark = []
    for mark in ".,":
        values, read = np.full(len(array), np.nan), np.flatnonzero(whole | matches(array, _only_with(mark)))
        values[read] = floats(pc.replace_substring(pc.ascii_trim_whitespace(array.take(from_numpy(read))), ",", "."))
        by_mark.append(values)
    return by_mark[0], by_mark[1]


def iso_days(array: Array, is_gap: Bools) -> Floats | None:
    """A quick reading of dates, as days since 1970, if all but the gaps are in ISO form with no zone."""
    known = np.flatnonzero(~is_gap)
    try:
        moments = array.take(from_numpy(known)).cast(pa.timestamp("us"))
    except pa.ArrowInvalid:
        return None
    days = np.full(len(array), np.nan)
    days[known] = to_numpy(moments, np.int64) / 864e8
    return days


def is_among(array: Array, values: Sequence[str]) -> Bools:
    """Without regard to outer spaces."""
    return bools(pc.is_in(pc.utf8_trim_whitespace(array), texts(values)))


def bools(array: Array) -> Bools:
    """Booleans, with null as false."""
    return to_numpy(array.cast(pa.uint8()), np.uint8).view(bool)


def matches(array: Array, pattern: str) -> Bools:
    return bools(pc.match_substring_regex(array, pattern))


def is_text(array: Array) -> bool:
    return bool(array.type == pa.string())


def as_text(array: Array) -> Array:
    return array if is_text(array) else array.cast(pa.string())


def distinct(array: Array) -> tuple[Array, Ints]:
    """An array's distinct values, and each row's index among them, or -1 for null."""
    encoded = array.dictionary_encode()
    return encoded.dictionary, to_numpy(encoded.indices, np.int32, -1)


def release_memory() -> None:
    """Give back what freed arrays held, which would otherwise stay with the threads that read them."""
    pa.default_memory_pool().release_unused()


def concatenated_bytes(array: Array) -> bytes:
    """All the strings of an array, end to end."""
    if not len(array) or array.buffers()[2] is None:
        return b""
    bounds = np.frombuffer(array.buffers()[1], np.int32)
    return bytes(array.buffers()[2][bounds[array.offset] : bounds[array.offset + len(array)]])
