"""Where rows end in a block whose quoted fields may hold line breaks, without reading it row by row."""

import numpy as np

from auc45cli.arrays import Bools


def row_ends(data: bytes, separator: str, quote: str) -> Bools | None:
    """For each line, whether a row ends with it. None unless each quote opens a field, closes one, or is doubled."""
    text = np.frombuffer(data, np.uint8)
    quotes, beside = np.flatnonzero(text == ord(quote)), [ord(separator), ord("\n"), ord(quote)]
    # The block ends in a line feed, so that is also what index -1 finds before its first field.
    if not (np.isin(text[quotes[::2] - 1], beside).all() and np.isin(text[quotes[1::2] + 1], beside).all()):
        return None
    ends: Bools = quotes.searchsorted(np.flatnonzero(text == ord("\n"))) % 2 == 0
    return ends
