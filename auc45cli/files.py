"""Writing a file so that it is either whole or as it was."""

import errno
import os
import stat
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from auc45cli.errors import Auc45Error, UsageError

_MOST_LINKS = 8


@contextmanager
def replacing(path: "str | os.PathLike[str]") -> Iterator[IO[bytes]]:
    """Write beside the file and rename. A link is followed; a device, a pipe or an open stream is written directly."""
    descriptor = _open_descriptor(path)
    try:
        if descriptor is not None:  # Opening it again would undo the shell's `>>`.
            with open(descriptor, "wb", closefd=False) as stream:
                yield stream
            return
        if os.path.exists(path) and not os.path.isfile(path):
            with open(path, "wb") as stream:
                yield stream
            return
        _refuse_read_only(path)
        target = Path(os.path.realpath(path))
        temporary = target.with_name(f".{target.name[:100]}.{os.urandom(4).hex()}.tmp")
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
    except OSError as error:
        if is_closed_pipe(error) and (descriptor is not None or os.path.exists(path)) and not os.path.isfile(path):
            raise
        raise Auc45Error(f"Cannot write {path}: {error.strerror}.") from None


def is_closed_pipe(error: OSError) -> bool:
    """Windows reports a write to one as an invalid argument."""
    return isinstance(error, BrokenPipeError) or (sys.platform == "win32" and error.errno == errno.EINVAL)


def _open_descriptor(path: "str | os.PathLike[str]") -> int | None:
    """The stream of this process that a path such as /dev/stdout or /dev/fd/3 stands for."""
    link = os.fspath(path)
    for _ in range(_MOST_LINKS):
        folder, name = os.path.split(link)
        if name.isdecimal() and os.path.realpath(folder) == os.path.realpath("/dev/fd"):
            return int(name)
        if not os.path.islink(link):
            break
        link = os.path.join(folder, os.readlink(link))
    return None


def _refuse_read_only(path: "str | os.PathLike[str]") -> None:
    """Renaming over a file needs no permission on it, and root needs none at all, so the mark is checked here."""
    if os.path.isfile(path) and not (os.stat(path).st_mode & 0o222 and os.access(path, os.W_OK)):
        raise Auc45Error(f"Cannot write {path}: it is read-only.")


def check_outputs(outputs: Iterable[str | None], inputs: Collection[str | None]) -> None:
    """Before any work: refuse an output that is an input, another output, read-only or in no folder.

    `-` is standard input.
    """
    taken = {_identity(0 if path == "-" else path): "an input" for path in inputs if path}
    folders = [os.path.join(os.path.realpath(path), "") for path in inputs if path and os.path.isdir(path)]
    for path in filter(None, outputs):
        if os.path.realpath(path).startswith(tuple(folders)) and os.path.splitext(path)[1] != ".html":
            raise UsageError(f"{path} is inside an input folder, and would be read with it. Choose another place.")
        if os.path.isdir(path) or not os.path.isdir(os.path.dirname(os.path.realpath(path))):
            raise Auc45Error(f"Cannot write {path}: {'it is a folder' if os.path.isdir(path) else 'no such folder'}.")
        if _open_descriptor(path) is None:
            _refuse_read_only(path)
        identity = _identity(path)
        if identity is not None and identity in taken:
            raise UsageError(f"{path} is also {taken[identity]}, and would be overwritten. Choose another name.")
        taken[identity] = "another output"


def same_file(one: "str | os.PathLike[str]", other: "str | os.PathLike[str]") -> bool:
    return one == other or _identity(os.fspath(one)) == (_identity(os.fspath(other)) or object())


def _identity(file: str | int) -> object:
    try:
        status = os.stat(file)
    except OSError:
        return os.path.realpath(str(file))
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None
