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


def to_numpy(array: Array, kind: type, null: float = 0) -> NDArray[Any]:
    """A read-only view, or a copy with nulls filled in, of an array of this type."""
    if not len(array):
        return np.empty(0, kind)
    values: NDArray[Any] = np.frombuffer(array.buffers()[1], kind, len(array) + array.offset)[array.offset :]
    return np.where(flags(array.is_null()), kind(null), values) if array.null_count else values


def floats(array: Array) -> Floats:
    """Numbers, or plain text of numbers, with NaN for null. Raises ArrowInvalid on other text."""
    return to_numpy(array.cast(pa.float64(), safe=False), np.float64, np.nan)


def flags(array: Array) -> Bools:
    """Booleans, with null as false."""
    return to_numpy(array.cast(pa.uint8()), np.uint8).view(bool)


def matches(array: Array, pattern: str) -> Bools:
    return flags(pc.match_substring_regex(array, pattern))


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
    if not len(array):
        return b""
    bounds = np.frombuffer(array.buffers()[1], np.int32)
    return bytes(array.buffers()[2][bounds[array.offset] : bounds[array.offset + len(array)]])
