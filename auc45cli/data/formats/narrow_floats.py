"""This module widens float32 and float16 columns to the float64 values that a text file of them would give.

The float32 nearest to 0.3 is 0.30000001192..., so after a plain cast it would pass the test `> 0.3`. Each value is
therefore taken to be the shortest decimal that rounds to it, which is what pandas and Arrow write in a CSV file.
"""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from auc45cli.arrays import Floats
from auc45cli.data import arrow

# Rounding a float32 to six significant digits recovers any decimal that has six or fewer, and nine always suffice.
_SIGNIFICANT_DIGITS = (6, 7, 8, 9)
_POWERS_OF_TEN = np.array([float(10**exponent) for exponent in range(23)])  # A float64 holds these exactly.
# Between these magnitudes, rounding needs no other power of ten.
_MIN_ROUNDED = 1e-13
_MAX_ROUNDED = 2.0**24


def widen(array: arrow.Array) -> arrow.Array:
    """Return an array of any floats as float64."""
    if pa.types.is_float32(array.type):
        return arrow.with_nulls(_widen_float32(arrow.to_numpy(array, np.float32, np.nan)))
    if pa.types.is_float16(array.type):
        distinct, index = np.unique(arrow.to_numpy(array, np.float16, np.nan), return_inverse=True)
        return arrow.with_nulls(distinct.astype(str).astype(float)[index])
    return array


def _widen_float32(narrow: NDArray[np.float32]) -> Floats:
    """Round each value to more and more digits, until the result converts back to the same float32.

    That is several times as fast as printing and parsing the values, which only the extreme magnitudes need.
    """
    with np.errstate(invalid="ignore"):  # Some bit patterns of NaN would raise a warning.
        wide = narrow.astype(float)
    magnitudes = np.abs(wide)
    is_moderate = (magnitudes >= _MIN_ROUNDED) & (magnitudes < _MAX_ROUNDED)
    extreme = np.flatnonzero(~is_moderate & (magnitudes > 0))
    wide[extreme] = arrow.floats(arrow.as_text(arrow.from_numpy(narrow[extreme])))

    pending = np.flatnonzero(is_moderate)
    n_whole_digits = np.floor(np.log10(magnitudes[pending])).astype(np.intp) + 1  # [pending]. It is -1 for 0.05.
    for n_digits in _SIGNIFICANT_DIGITS:
        values = narrow[pending]
        # The clipping rounds a large value to a whole number, and never to tens or hundreds.
        scales = _POWERS_OF_TEN.take(n_digits - n_whole_digits, mode="clip")
        rounded = np.rint(values * scales) / scales
        wide[pending] = rounded
        unfinished = np.flatnonzero(rounded.astype(np.float32) != values)
        pending = pending[unfinished]
        n_whole_digits = n_whole_digits[unfinished]
    return wide
