"""This module finds the data sets of a comparison, names them, and gives each its own target and positive class."""

import glob
import os
import re
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

from auc45cli.data.formats.opening import Data
from auc45cli.data.streams.compression import split_compression
from auc45cli.errors import UsageError
from auc45cli.experiment.study.folders import scan_folder
from auc45cli.options import flag_name

# An option for the data sets can be one value for all, a list of values in order, or a mapping from names to values.
PerSet: TypeAlias = str | int | Sequence[str | int | None] | Mapping[str, str | int] | None

# KEEL stores each fold as a training file ("tra") and a test file ("tst"). This matches their names, such as
# ecoli1-5-1tra.dat, ecoli1-5dobscv-1tst.dat and ecoli1-5x2-10tra.dat.
_PARTITION_FILE = re.compile(r"(?P<name>.+)-(?P<scheme>\d+(?:x\d+|[a-z]*))-(?P<fold>\d+)(?P<part>tra|tst)\.\w+")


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

    A file is named by its stem, or by as much of its path as tells it apart from the others. A warning names any
    file that is left out.
    """
    left_out: dict[Path, str] = {}
    if isinstance(data, Mapping):
        sets = _sets_in_mapping(data, left_out)
    else:
        # An Arrow stream is an iterator too, but it is a single table.
        is_several = isinstance(data, list | tuple | Iterator) and not hasattr(data, "__arrow_c_stream__")
        sets = _sets_in_inputs(list(enumerate(data if is_several else [data])), left_out)
    _warn_of_left_out(left_out, sets)

    name_counts = Counter(name for study_set in sets for name in set(study_set.names))
    names = []
    for study_set in sets:
        unique_names = [name for name in study_set.names if name_counts[name] == 1]
        names.append(unique_names[0] if unique_names else study_set.names[-1])

    by_name = {}
    for number, (name, study_set) in enumerate(zip(names, sets, strict=True), 1):
        by_name[name if names.count(name) == 1 else f"{name} ({number})"] = study_set
    return by_name


def _warn_of_left_out(left_out: Mapping[Path, str], sets: Sequence[StudySet]) -> None:
    """Issue one warning for each reason, which names all its files but those that were also given by name."""
    compared = {Path(path) for study_set in sets for path in study_set.paths}
    paths_by_reason: dict[str, list[str]] = {}
    for path, reason in left_out.items():
        if path not in compared:
            paths_by_reason.setdefault(reason, []).append(repr(str(path)))
    for reason, paths in paths_by_reason.items():
        warnings.warn(f"Left out {', '.join(paths)}: {reason}.", stacklevel=1)


def _sets_in_mapping(inputs_by_name: Mapping[str, Any], left_out: dict[Path, str]) -> list[StudySet]:
    """Return the data sets of a mapping. A key names its value only if that value holds exactly one data set."""
    sets = []
    for index, (name, value) in enumerate(inputs_by_name.items()):
        inputs = value if isinstance(value, list | tuple) else [value]
        sets_of_value = _sets_in_inputs([(index, given) for given in inputs], left_out)
        if len(sets_of_value) == 1:
            sets_of_value[0].names = (name,)
        sets += sets_of_value
    return sets


def _sets_in_inputs(inputs: list[tuple[int, Any]], left_out: dict[Path, str]) -> list[StudySet]:
    """Return the data sets in some (index, input) pairs. The partition files of one data set are gathered together.

    Each file that is not used is added to `left_out`, with the reason.
    """
    sets: list[StudySet] = []
    partitioned_sets: dict[Path, StudySet] = {}
    for index, given in inputs:
        if not isinstance(given, str | os.PathLike):
            sets.append(StudySet(given, (f"set {index + 1}",), {index: None}))
            continue
        given_path = os.fspath(given)
        for file in _expand_path(given_path, left_out):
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
            first_file = fold_files.setdefault(match["part"], Path(file))
            if first_file != Path(file):
                left_out[Path(file)] = f"{first_file} is the same part of the same fold"
            study_set.inputs[index] = given_path
    return [_single_partition_as_table(study_set) for study_set in sets]


def _single_partition_as_table(study_set: StudySet) -> StudySet:
    """Treat a partition file that was given without the others as an ordinary table."""
    if isinstance(study_set.data, Partitions) and len(study_set.paths) == 1:
        path = study_set.paths[0]
        return StudySet(path, (Path(path).stem, path), study_set.inputs)
    return study_set


def _expand_path(given: str, left_out: dict[Path, str]) -> list[str]:
    """Return the paths that a file name, a pattern or a folder stands for, and add any others to `left_out`.

    Patterns are expanded here because the shells of Windows do not expand them.
    """
    paths = [given] if os.path.exists(given) else sorted(glob.glob(given)) or [given]
    return [file for path in paths for file in (_tables_in_folder(path, left_out) if os.path.isdir(path) else [path])]


def _tables_in_folder(given: str, left_out: dict[Path, str]) -> list[str]:
    """Return a folder's tables. A folder that has none stands for itself, so that reading it gives an error."""
    contents = scan_folder(Path(given))
    left_out |= contents.left_out
    if contents.tables in ([], [Path(given)]):
        return [given]

    # KEEL offers a data set both whole and in folds. To compare both would count the set twice.
    uncompressed = {path: _without_compression_suffix(str(path)) for path in contents.tables}
    matches = [_PARTITION_FILE.fullmatch(plain.name) for plain in uncompressed.values()]
    partitioned = {match["name"] for match in matches if match}
    tables = []
    for path, plain in uncompressed.items():
        if plain.stem in partitioned:
            left_out[path] = "the partition files of the same name are compared in its place"
        else:
            tables.append(str(path))
    return tables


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
