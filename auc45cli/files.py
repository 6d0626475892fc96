"""This module handles files: it checks what their names promise, lists folders, and writes outputs safely."""

import errno
import os
import re
import stat
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, TypeAlias

from auc45cli.errors import Auc45Error, UsageError

_PathLike: TypeAlias = str | os.PathLike[str]

PARQUET_SUFFIXES = (".parquet", ".parq", ".pq")
# These suffixes promise a particular format. An output may have any other suffix, such as .txt or .out.
_FORMAT_SUFFIXES = set(
    """
    arff csv tsv jsonl ndjson parquet json yaml yml xml xls xlsx xlsm xlsb ods feather arrow ipc orc avro h5 hdf5
    npy npz pkl pickle rds rdata sav dta sas7bdat mat db sqlite sqlite3 duckdb sql py pmml onnx html htm md tex
    pdf doc docx dot svg png jpg jpeg gif gz gzip bz2 xz lzma zst zstd zip tar tgz 7z rar lz4 br snappy
    """.split()  # noqa: SIM905
)
_MAX_LINKS_FOLLOWED = 8  # This stops the search if symbolic links form a loop.
_MAX_TEMPORARY_STEM = 100  # A temporary name copies only this many characters, as file systems limit a name's length.
_ANY_WRITE_PERMISSION = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH
_STDIN_DESCRIPTOR = 0
STDOUT_DESCRIPTOR = 1


@contextmanager
def atomic_write(path: _PathLike) -> Iterator[IO[bytes]]:
    """Yield a stream whose contents replace a file only once they are complete.

    A symbolic link is followed. A device, a pipe or a stream that is already open is written directly.
    """
    descriptor = _descriptor_named_by(path)
    try:
        if descriptor is not None:  # Opening the path again would truncate a file that the shell opened with `>>`.
            with open(descriptor, "wb", closefd=False) as stream:
                yield stream
        elif os.path.exists(path) and not os.path.isfile(path):
            with open(path, "wb") as stream:
                yield stream
        else:
            _refuse_read_only(path)
            with _write_then_rename(Path(os.path.realpath(path))) as temporary_stream:
                yield temporary_stream
    except OSError as error:
        is_stream = (descriptor is not None or os.path.exists(path)) and not os.path.isfile(path)
        if is_stream and is_closed_pipe(error):
            raise  # The reader has stopped reading, which the caller does not treat as a failure.
        message = f"Cannot write {path}: {error.strerror}."
        if sys.platform == "win32" and isinstance(error, PermissionError) and os.path.isfile(path):
            # Windows does not replace a file that is open, and says only that access is denied.
            message += " If it is open in another program, such as Excel, close it there."
        raise Auc45Error(message) from None


@contextmanager
def _write_then_rename(target: Path) -> Iterator[IO[bytes]]:
    """Yield a temporary file beside the target, and rename it to the target if no exception is raised."""
    temporary = target.with_name(f".{target.name[:_MAX_TEMPORARY_STEM]}.{os.urandom(4).hex()}.tmp")
    try:
        with temporary.open("xb") as stream:
            if target.exists():
                temporary.chmod(stat.S_IMODE(target.stat().st_mode))
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        temporary.replace(target)
    finally:
        with suppress(OSError):
            temporary.unlink()


def is_closed_pipe(error: OSError) -> bool:
    """Return whether an error comes from writing to a closed pipe. Windows reports that as an invalid argument."""
    return isinstance(error, BrokenPipeError) or (sys.platform == "win32" and error.errno == errno.EINVAL)


def _descriptor_named_by(path: _PathLike) -> int | None:
    """Return the file descriptor that a path such as /dev/stdout or /dev/fd/3 stands for, or None for other paths."""
    link = os.fspath(path)
    for _ in range(_MAX_LINKS_FOLLOWED):
        folder, name = os.path.split(link)
        if name.isdecimal() and os.path.realpath(folder) == os.path.realpath("/dev/fd"):
            return int(name)
        if not os.path.islink(link):
            break
        link = os.path.join(folder, os.readlink(link))
    return None


def _refuse_read_only(path: _PathLike) -> None:
    """Raise Auc45Error if a file is read-only.

    The system would not stop the write: renaming over a file needs no permission on it, and root needs none at all.
    """
    if not os.path.isfile(path):
        return
    if not (os.stat(path).st_mode & _ANY_WRITE_PERMISSION and os.access(path, os.W_OK)):
        raise Auc45Error(f"Cannot write {path}: it is read-only.")


def check_outputs(outputs: Iterable[str | None], inputs: Collection[str | None]) -> None:
    """Raise an error if an output cannot be written, or would overwrite an input or another output.

    Commands call this before they start work. A path of None is skipped, and the input `-` is standard input.
    """
    input_paths = [path for path in inputs if path]
    role_by_file = {_input_identity(path): "an input" for path in input_paths}
    input_folders = tuple(os.path.join(os.path.realpath(path), "") for path in input_paths if os.path.isdir(path))
    for path in filter(None, outputs):
        real_path = os.path.realpath(path)
        is_report = os.path.splitext(path)[1] == ".html"  # A report is never read as a table.
        if real_path.startswith(input_folders) and not is_report:
            raise UsageError(f"{path} is inside an input folder, and would be read with it. Choose another place.")
        if os.path.isdir(path):
            raise Auc45Error(f"Cannot write {path}: it is a folder.")
        # A device of Windows, such as NUL, exists without being in any folder.
        if not os.path.exists(path) and not os.path.isdir(os.path.dirname(real_path)):
            raise Auc45Error(f"Cannot write {path}: no such folder.")
        if _descriptor_named_by(path) is None:
            _refuse_read_only(path)
        identity = _file_identity(path)
        if identity is not None and identity in role_by_file:
            raise UsageError(f"{path} is also {role_by_file[identity]}, and would be overwritten. Choose another name.")
        role_by_file[identity] = "another output"


def check_standard_output(inputs: Collection[str | None]) -> None:
    """Raise UsageError if standard output is redirected to an input, or to a file in an input folder.

    A command that writes while it reads would read its own output. The inputs are as for `check_outputs`.
    """
    output_identity = _file_identity(STDOUT_DESCRIPTOR)
    if output_identity is None:
        return
    for path in filter(None, inputs):
        if _input_identity(path) == output_identity:
            raise UsageError("Standard output is also an input, and would be overwritten. Choose another name.")
        if os.path.isdir(path) and output_identity in map(_file_identity, files_below(Path(path))):
            raise UsageError(
                "Standard output is inside an input folder, and would be read with it. Choose another place."
            )


def same_file(first: _PathLike, second: _PathLike) -> bool:
    """Return whether two paths are equal, or lead to the same regular file."""
    if first == second:
        return True
    identity = _file_identity(first)
    return identity is not None and identity == _file_identity(second)


def _input_identity(path: str) -> object:
    """Return the identity of an input's file. The input `-` is standard input."""
    return _file_identity(_STDIN_DESCRIPTOR if path == "-" else path)


def _file_identity(file: _PathLike | int) -> object:
    """Return a value that is equal for all the paths and descriptors of one file.

    A file that does not exist yet is identified by its real path. A device, a pipe or a folder gives None.
    """
    with suppress(OSError):
        status = os.stat(file)
        if not stat.S_ISREG(status.st_mode):
            return None
        if status.st_ino:  # A drive that does not number its files gives 0 for all of them.
            return status.st_dev, status.st_ino
    return None if isinstance(file, int) else os.path.normcase(os.path.realpath(file))


def files_below(folder: Path) -> list[Path]:
    """Return the files at any depth in a folder, in natural order, so that part-2 comes before part-10.

    A file or folder whose name begins with a dot or an underscore is hidden, and is left out.
    """
    files = []
    for path in folder.rglob("*"):
        is_hidden = any(name.startswith((".", "_")) for name in path.relative_to(folder).parts)
        if not is_hidden and path.is_file():
            files.append(path)
    return sorted(files, key=_natural_sort_key)


def _natural_sort_key(path: Path) -> list[int | str]:
    """Split a path into text and numbers, so that the numbers compare by value."""
    pieces = re.split(r"(\d{1,18})", path.as_posix())  # The numbers are at the odd indexes.
    return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)]


def check_suffix(path: str | None, allowed_suffixes: Collection[str], advice: str) -> None:
    """Raise UsageError if an output's suffix names a format other than the one that will be written."""
    suffix = os.path.splitext(path or "")[1].lower()
    format_name = suffix.removeprefix(".")
    if format_name in _FORMAT_SUFFIXES and suffix not in allowed_suffixes:
        raise UsageError(f"{path} would be misnamed, since it would not hold {format_name}. {advice}")


def is_parquet_file(path: Path) -> bool:
    """Return whether a file is named as Parquet, or begins as Parquet does. Hive gives its files no suffix."""
    if path.suffix.lower() in PARQUET_SUFFIXES:
        return True
    signature = b"PAR1"
    try:
        with path.open("rb") as stream:
            return stream.read(len(signature)) == signature
    except OSError:
        return False
