"""The data sets of a comparison: which there are, what each is called, and its target and positive class."""

import glob
import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

from auc45cli.data.formats.opening import Data
from auc45cli.data.streams.compression import split_compression
from auc45cli.errors import UsageError
from auc45cli.file_names import PARQUET_SUFFIXES, files_below
from auc45cli.options import flag_name

PerSet: TypeAlias = str | int | Sequence[str | int | None] | Mapping[str, str | int] | None
# As in ecoli1-5-1tra.dat, ecoli1-5dobscv-1tst.dat and ecoli1-5x2-10tra.dat.
_PARTITION = re.compile(r"(?P<name>.+)-(?P<scheme>\d+(?:x\d+|[a-z]*))-(?P<fold>\d+)(?P<part>tra|tst)\.\w+")
_PART_OF_ONE = re.compile(r"=|^(part|data)[-_.]\d|^[0-9a-f]{32}")  # How writers name the files of one Parquet table.
_TABLES = (".csv", ".tsv", ".arff", ".dat", ".data", ".xlsx", ".jsonl", ".ndjson", *PARQUET_SUFFIXES)


@dataclass
class Partitions:
    """A set that comes with its own folds, as KEEL's do."""

    path: Path  # Up to the number of the fold.
    scheme: str
    files: dict[int, dict[str, Path]] = field(default_factory=dict)  # By fold, then by tra or tst.


@dataclass
class StudySet:
    data: "Data | Partitions"
    names: tuple[str, ...]  # Ever longer ones, of which the first that is its alone is used.
    inputs: dict[int, str | None]  # The places, and the paths, of what was given for it.

    @property
    def paths(self) -> list[str]:
        if isinstance(self.data, Partitions):
            return [str(path) for pair in self.data.files.values() for path in pair.values()]
        return [os.fspath(self.data)] if isinstance(self.data, str | os.PathLike) else []


def named_sets(data: Any) -> dict[str, StudySet]:
    """Name files by their stems, or by as much of their paths as tells them apart."""
    if isinstance(data, Mapping):
        sets = []
        for at, (name, one) in enumerate(data.items()):
            found = _sets_in([(at, part) for part in (one if isinstance(one, list | tuple) else [one])])
            sets += [StudySet(own.data, (name,), own.inputs) for own in found] if len(found) == 1 else found
    else:
        is_several = isinstance(data, list | tuple | Iterator) and not hasattr(data, "__arrow_c_stream__")
        sets = _sets_in(list(enumerate(data if is_several else [data])))
    taken = Counter(name for one in sets for name in set(one.names))
    names = [next((name for name in one.names if taken[name] == 1), one.names[-1]) for one in sets]
    return {name if names.count(name) == 1 else f"{name} ({at + 1})": sets[at] for at, name in enumerate(names)}


def _sets_in(inputs: list[tuple[int, Any]]) -> list[StudySet]:
    sets, partitioned = list[StudySet](), dict[Path, StudySet]()
    for at, given in inputs:
        if not isinstance(given, str | os.PathLike):
            sets.append(StudySet(given, (f"set {at + 1}",), {at: None}))
            continue
        for file in _files_of(os.fspath(given)):
            path = Path(split_compression(file)[0])
            found = _PARTITION.fullmatch(path.name)
            if found is None or not os.path.isfile(file):
                sets.append(StudySet(file, (path.stem or file, Path(file).name, file), {at: os.fspath(given)}))
                continue
            stem = path.with_name(f"{found['name']}-{found['scheme']}")
            if stem not in partitioned:
                partitioned[stem] = StudySet(
                    Partitions(stem, found["scheme"]), (found["name"], stem.name, str(stem)), {}
                )
                sets.append(partitioned[stem])
            own = partitioned[stem]
            assert isinstance(own.data, Partitions)
            own.data.files.setdefault(int(found["fold"]), {})[found["part"]] = Path(file)
            own.inputs[at] = os.fspath(given)
    return list(map(_plain_if_alone, sets))


def _plain_if_alone(one: StudySet) -> StudySet:
    """A single file of a partition is a table like any other."""
    if isinstance(one.data, Partitions) and len(one.paths) == 1:
        return StudySet(one.paths[0], (Path(one.paths[0]).stem, one.paths[0]), one.inputs)
    return one


def _files_of(given: str) -> list[str]:
    """A folder stands for its partitions or else its tables. Patterns are expanded, as Windows leaves that undone."""
    if not os.path.exists(given) and (matches := sorted(glob.glob(given))):
        return [file for match in matches for file in _files_of(match)]
    if not os.path.isdir(given):
        return [given]
    files = {path: Path(split_compression(path.name)[0]) for path in files_below(Path(given))}
    tables = [path for path, name in files.items() if name.suffix.lower() in _TABLES]
    if all(path.suffix in PARQUET_SUFFIXES and _PART_OF_ONE.search(str(path.relative_to(given))) for path in tables):
        return [given]
    return list(map(str, [path for path in tables if _PARTITION.fullmatch(files[path].name)] or tables))


def per_set(given: PerSet, sets: Mapping[str, StudySet], what: str) -> dict[str, str | None]:
    """From one value, a list with one for each input or each set, or a mapping by a set's name or path."""
    values: list[Any]
    n_inputs = len({at for one in sets.values() for at in one.inputs})
    if isinstance(given, Mapping):
        by_key, keys = {str(key): value for key, value in given.items()}, keys_of(sets)
        if unknown := by_key.keys() - {key for some in keys.values() for key in some}:
            raise UsageError(f"{flag_name(what)} names {min(unknown)!r}, which is not among the sets.")
        values = [next((by_key[key] for key in some if key in by_key), None) for some in keys.values()]
    elif not isinstance(given, list | tuple):
        values = [given] * len(sets)
    elif len(given) == len(sets):
        values = list(given)
    elif len(given) == n_inputs:
        values = [given[min(one.inputs)] for one in sets.values()]
    else:
        raise UsageError(f"Give {flag_name(what)} once, or once for each of the {len(sets)} sets.")
    return {name: None if value in (None, "") else str(value) for name, value in zip(sets, values, strict=True)}


def keys_of(sets: Mapping[str, StudySet]) -> dict[str, list[str]]:
    """What each set may be called by: its name, its own file, or the path that it was found by."""
    return {name: [str(name), *one.names[1:], *filter(None, one.inputs.values())] for name, one in sets.items()}
