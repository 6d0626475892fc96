"""This module finds the data sets of a comparison, names them, and gives each its own target and positive class."""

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
from auc45cli.files import PARQUET_SUFFIXES, files_below
from auc45cli.options import flag_name

# An option for the data sets can be one value for all, a list of values in order, or a mapping from names to values.
PerSet: TypeAlias = str | int | Sequence[str | int | None] | Mapping[str, str | int] | None

# KEEL stores each fold as a training file ("tra") and a test file ("tst"). This matches their names, such as
# ecoli1-5-1tra.dat, ecoli1-5dobscv-1tst.dat and ecoli1-5x2-10tra.dat.
_PARTITION_FILE = re.compile(r"(?P<name>.+)-(?P<scheme>\d+(?:x\d+|[a-z]*))-(?P<fold>\d+)(?P<part>tra|tst)\.\w+")
# This matches the paths that Parquet writers give to the files of a single table, such as year=2024/part-0.parquet.
_PARQUET_PART = re.compile(r"=|^(part|data)[-_.]\d|^[0-9a-f]{32}")
_TABLE_SUFFIXES = (".csv", ".tsv", ".arff", ".dat", ".data", ".xlsx", ".jsonl", ".ndjson", *PARQUET_SUFFIXES)


@dataclass
class Partitions:
    """A Partitions lists the files of a data set that comes already split into folds, as KEEL's data sets do."""

    path: Path  # The part of the path that all the files share, which ends before the number of the fold.
    scheme: str  # KEEL's name for the kind of cross-validation, such as "5", "5x2" or "5dobscv".
    files: dict[int, dict[str, Path]] = field(default_factory=dict)  # The files by fold, then by "tra" or "tst".


@dataclass
class StudySet:
    """A StudySet is one data set of a comparison."""

    data: "Data | Partitions"
    names: tuple[str, ...]  # The possible names, from short to long. The first that no other set has is used.
    inputs: dict[int, str | None]  # The index and the path of each input that led to this set. A table has no path.

    @property
    def paths(self) -> list[str]:
        """Return the paths that the data set is read from. A table in memory has none."""
        if isinstance(self.data, Partitions):
            return [str(path) for fold_files in self.data.files.values() for path in fold_files.values()]
        if isinstance(self.data, str | os.PathLike):
            return [os.fspath(self.data)]
        return []


def named_sets(data: Any) -> dict[str, StudySet]:
    """Return the data sets by name, given one input, a sequence of inputs, or a mapping from names to inputs.

    A file is named by its stem, or by as much of its path as tells it apart from the others.
    """
    if isinstance(data, Mapping):
        sets = _sets_in_mapping(data)
    else:
        # An Arrow stream is an iterator too, but it is a single table.
        is_several = isinstance(data, list | tuple | Iterator) and not hasattr(data, "__arrow_c_stream__")
        sets = _sets_in_inputs(list(enumerate(data if is_several else [data])))

    name_counts = Counter(name for study_set in sets for name in set(study_set.names))
    names = []
    for study_set in sets:
        unique_names = [name for name in study_set.names if name_counts[name] == 1]
        names.append(unique_names[0] if unique_names else study_set.names[-1])

    by_name = {}
    for number, (name, study_set) in enumerate(zip(names, sets, strict=True), 1):
        by_name[name if names.count(name) == 1 else f"{name} ({number})"] = study_set
    return by_name


def _sets_in_mapping(inputs_by_name: Mapping[str, Any]) -> list[StudySet]:
    """Return the data sets of a mapping. A key names its value only if that value holds exactly one data set."""
    sets = []
    for index, (name, value) in enumerate(inputs_by_name.items()):
        inputs = value if isinstance(value, list | tuple) else [value]
        sets_of_value = _sets_in_inputs([(index, given) for given in inputs])
        if len(sets_of_value) == 1:
            sets_of_value[0].names = (name,)
        sets += sets_of_value
    return sets


def _sets_in_inputs(inputs: list[tuple[int, Any]]) -> list[StudySet]:
    """Return the data sets in some (index, input) pairs. The partition files of one data set are gathered together."""
    sets: list[StudySet] = []
    partitioned_sets: dict[Path, StudySet] = {}
    for index, given in inputs:
        if not isinstance(given, str | os.PathLike):
            sets.append(StudySet(given, (f"set {index + 1}",), {index: None}))
            continue
        given_path = os.fspath(given)
        for file in _expand_path(given_path):
            path = _without_compression_suffix(file)
            match = _PARTITION_FILE.fullmatch(path.name)
            if match is None or not os.path.isfile(file):
                sets.append(StudySet(file, (path.stem or file, Path(file).name, file), {index: given_path}))
                continue
            shared_path = path.with_name(f"{match['name']}-{match['scheme']}")
            if shared_path not in partitioned_sets:
                names = (match["name"], shared_path.name, str(shared_path))
                partitioned_sets[shared_path] = StudySet(Partitions(shared_path, match["scheme"]), names, {})
                sets.append(partitioned_sets[shared_path])
            study_set = partitioned_sets[shared_path]
            assert isinstance(study_set.data, Partitions)
            fold_files = study_set.data.files.setdefault(int(match["fold"]), {})
            fold_files[match["part"]] = Path(file)
            study_set.inputs[index] = given_path
    return [_single_partition_as_table(study_set) for study_set in sets]


def _single_partition_as_table(study_set: StudySet) -> StudySet:
    """Treat a partition file that was given without the others as an ordinary table."""
    if isinstance(study_set.data, Partitions) and len(study_set.paths) == 1:
        path = study_set.paths[0]
        return StudySet(path, (Path(path).stem, path), study_set.inputs)
    return study_set


def _expand_path(given: str) -> list[str]:
    """Return the paths that a file name, a pattern or a folder stands for.

    Patterns are expanded here because the shells of Windows do not expand them. A folder stands for its partition
    files, or for its tables if it has no partitions. A folder that holds a single Parquet table stands for itself.
    """
    if not os.path.exists(given):
        matches = sorted(glob.glob(given))
        if matches:
            return [file for match in matches for file in _expand_path(match)]
    if not os.path.isdir(given):
        return [given]
    tables = [
        path
        for path in files_below(Path(given))
        if _without_compression_suffix(path.name).suffix.lower() in _TABLE_SUFFIXES
    ]
    if all(path.suffix in PARQUET_SUFFIXES and _PARQUET_PART.search(str(path.relative_to(given))) for path in tables):
        return [given]
    partitions = [path for path in tables if _PARTITION_FILE.fullmatch(_without_compression_suffix(path.name).name)]
    return [str(path) for path in partitions or tables]


def _without_compression_suffix(path: str) -> Path:
    return Path(split_compression(path)[0])


def per_set(given: PerSet, sets: Mapping[str, StudySet], option: str) -> dict[str, str | None]:
    """Return an option's value for each data set, or None where it has none.

    `given` is one value for all, a list with a value for each set or each input, or a mapping by name or path.
    """
    values: list[Any]
    n_inputs = len({index for study_set in sets.values() for index in study_set.inputs})
    if isinstance(given, Mapping):
        by_alias = {str(alias): value for alias, value in given.items()}
        unknown = by_alias.keys() - all_aliases(sets)
        if unknown:
            raise UsageError(f"{flag_name(option)} names {min(unknown)!r}, which is not among the sets.")
        values = values_by_alias(sets, by_alias)
    elif not isinstance(given, list | tuple):
        values = [given] * len(sets)
    elif len(given) == len(sets):
        values = list(given)
    elif len(given) == n_inputs:
        values = [given[min(study_set.inputs)] for study_set in sets.values()]
    else:
        raise UsageError(f"Give {flag_name(option)} once, or once for each of the {len(sets)} sets.")
    return {name: None if value in (None, "") else str(value) for name, value in zip(sets, values, strict=True)}


def all_aliases(sets: Mapping[str, StudySet]) -> set[str]:
    """Return every name or path by which a user may refer to one of the data sets."""
    return {alias for name, study_set in sets.items() for alias in _aliases(name, study_set)}


def values_by_alias(sets: Mapping[str, StudySet], by_alias: Mapping[str, Any], default: Any = None) -> list[Any]:
    """Return, for each data set, the value of its first alias that `by_alias` has, or else the default."""
    values = []
    for name, study_set in sets.items():
        matches = [by_alias[alias] for alias in _aliases(name, study_set) if alias in by_alias]
        values.append(matches[0] if matches else default)
    return values


def _aliases(name: str, study_set: StudySet) -> list[str]:
    """Return the ways to refer to a data set: its name, its own file, and the folder or pattern that led to it."""
    input_paths = [path for path in study_set.inputs.values() if path]
    return [str(name), *study_set.names[1:], *input_paths]
