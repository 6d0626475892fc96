"""This module matches a text against a pattern of SQL's LIKE."""

import re


def is_like(text: str, pattern: str) -> bool:
    """Return whether a text fits a pattern, in which % stands for any characters and _ for one."""
    # Each part between two % signs takes its first match. Unlike one regular expression, that never backtracks.
    first, *others = (".".join(map(re.escape, part.split("_"))) for part in pattern.split("%"))
    if not others:
        return re.fullmatch(first, text, re.DOTALL) is not None
    match = re.match(first, text, re.DOTALL)
    for part in (*others[:-1], others[-1] + r"\Z"):
        match = match and re.compile(part, re.DOTALL).search(text, match.end())
    return match is not None
