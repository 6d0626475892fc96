"""The data sets of a comparison: what each is called, and which target and positive class it gets."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from auc45cli.data.formats.opening import Data
from auc45cli.errors import UsageError
from auc45cli.options import flag_name

PerSet: TypeAlias = str | int | Sequence[str | int | None] | Mapping[str, str | int] | None


def named_sets(data: Any) -> dict[str, Data]:
    """Name files by their stems, or by as much of their paths as tells them apart."""
    if isinstance(data, Mapping):
        return dict(data)
    sets = list(data) if isinstance(data, list | tuple | Iterator) else [data]
    paths = [str(one) if isinstance(one, str | os.PathLike) else f"set {at}" for at, one in enumerate(sets, 1)]
    spellings = [(Path(path.removesuffix(".gz")).stem, Path(path).name, path) for path in paths]
    taken = Counter(name for some in spellings for name in set(some))
    names = [next((name for name in some if taken[name] == 1), some[-1]) for some in spellings]
    return {name if names.count(name) == 1 else f"{name} ({at + 1})": sets[at] for at, name in enumerate(names)}


def per_set(given: PerSet, sets: Mapping[str, Data], what: str) -> dict[str, str | None]:
    if isinstance(given, Mapping):
        paths = {str(one): name for name, one in sets.items() if isinstance(one, str | os.PathLike)}
        by_name = {paths.get(str(key), key): value for key, value in given.items()}
        if unknown := by_name.keys() - sets.keys():
            raise UsageError(f"{flag_name(what)} names {min(unknown)!r}, which is not among the sets.")
        values = [by_name.get(name) for name in sets]
    else:
        values = list(given) if isinstance(given, list | tuple) else [given] * len(sets)  # type: ignore[list-item]
    if len(values) != len(sets):
        raise UsageError(f"Give {flag_name(what)} once, or once for each of the {len(sets)} files.")
    return {name: None if value in (None, "") else str(value) for name, value in zip(sets, values, strict=True)}
