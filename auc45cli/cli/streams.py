"""This module handles standard input, output and error in the way that a shell pipeline expects."""

import io
import os
import shutil
import stat
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from math import inf
from typing import TYPE_CHECKING

import typer

from auc45cli.files import STDOUT_DESCRIPTOR, atomic_write, is_closed_pipe

if TYPE_CHECKING:
    from auc45cli.api import Model
    from auc45cli.options import ModelOptions
    from auc45cli.render.page import Page

_REQUIREMENT_FAILED_STATUS = 3  # A command exits with this status if a `--require` does not hold.
_PROGRESS_DELAY_SECONDS = 0.7  # Work that ends sooner than this shows no progress line.
_PROGRESS_INTERVAL_SECONDS = 0.1  # The progress line is redrawn no more often than this.
_MIN_TERMINAL_WIDTH = 40  # Reports are laid out for at least this many characters, even on a narrower terminal.


class _Pipe(io.FileIO):
    """A _Pipe says that it cannot seek. On Windows, Python's own file object says that it can, and then does not."""

    def seekable(self) -> bool:
        """Return False, because a pipe cannot be rewound."""
        return False


def set_up_streams() -> None:
    """Make the standard streams behave alike on every system. Call this once, before any of them is used."""
    _reopen_closed_streams()
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    if stat.S_ISFIFO(os.fstat(sys.stdin.fileno()).st_mode):
        pipe = _Pipe(sys.stdin.fileno(), closefd=False)
        sys.stdin = io.TextIOWrapper(io.BufferedReader(pipe), sys.stdin.encoding)
    if sys.platform == "win32":
        from colorama import just_fix_windows_console

        sys.stderr.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
        just_fix_windows_console()  # Without this, the classic console prints colour codes as text.


def _reopen_closed_streams() -> None:
    """Open the null device for each closed standard stream, so that the next file does not get its descriptor.

    Standard input is then empty, and messages are discarded. Standard output is opened read-only, so that writing to
    it still fails, as writing to a closed stream should.
    """
    for name, mode, access in (("stdin", "r", os.O_RDONLY), ("stdout", "w", os.O_RDONLY), ("stderr", "w", os.O_WRONLY)):
        if getattr(sys, name) is None:
            descriptor = os.open(os.devnull, access)
            setattr(sys, name, open(descriptor, mode, errors="backslashreplace"))  # noqa: SIM115


def data_or_stdin(data: str | None) -> str:
    """Return the path of the data, or `-` for standard input. On a terminal, show the usage instead of waiting."""
    if data is not None:
        return data
    if sys.stdin.isatty():
        raise typer.BadParameter("Name a data file, or pipe one in.", param_hint="DATA")
    return "-"


def load_or_train(
    data: str | None, model_path: str | None, options: "ModelOptions", without: list[str] | None
) -> "Model":
    """Load the saved model if a path is given. Otherwise train one on the data, and print its warnings."""
    from auc45cli import api

    if model_path is not None:
        return api.load(model_path)
    with progress() as show_progress:
        model = api.train(data_or_stdin(data), estimate=False, without=without, progress=show_progress, **options)
    assert model.record is not None
    if model.record.inherited:
        warn(f"These options came from {model.record.inherited.summary}", kind="note")
    warn(*model.record.assumed, *model.record.warnings)
    return model


def exit_unless_met(failures: list[str | None]) -> None:
    """Print the failed `--require` conditions and exit, if there are any. A condition that holds is given as None."""
    messages = [failure for failure in failures if failure]
    if messages:
        warn(*messages, kind="not met")
        raise SystemExit(_REQUIREMENT_FAILED_STATUS)


def page() -> "Page":
    """Return an empty report whose width, colour and characters suit standard output."""
    from auc45cli.render.page import UNLIMITED_WIDTH, Page

    is_terminal = sys.stdout.isatty()
    use_colour = is_terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    width = max(shutil.get_terminal_size().columns, _MIN_TERMINAL_WIDTH) if is_terminal else UNLIMITED_WIDTH
    return Page(width, use_colour, unicode=sys.stdout.encoding.lower().startswith("utf"))


@contextmanager
def until_closed() -> Iterator[None]:
    """End the block quietly if the reader of the output, such as `head`, closes the pipe."""
    try:
        yield
        sys.stdout.flush()
    except OSError as error:
        if not is_closed_pipe(error):
            raise
        discard_output()


def discard_output() -> None:
    """Send standard output to the null device, so that Python does not retry the failed write when it exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), STDOUT_DESCRIPTOR)


def print_report(text: str) -> None:
    """Print text that people will read, in the locale's encoding, or on Windows in UTF-8.

    For a file or a pipe, Python on Windows picks a legacy code page, which lacks the letters of most languages.
    """
    if sys.platform == "win32" and not sys.stdout.isatty():
        write_data(text)
        return
    with until_closed():
        sys.stdout.write(text)


def write_data(text: str, path: str | None = None) -> None:
    """Write text that programs will read, as UTF-8 in any locale, to a file or else to standard output."""
    is_stdout = path is None or path == "-"
    with until_closed(), nullcontext(sys.stdout.buffer) if is_stdout else atomic_write(str(path)) as stream:
        stream.write(text.encode("utf-8", "replace"))


def warn(*messages: object, kind: str = "warning") -> None:
    """Print each message to standard error, after the program's name and the kind of message."""
    for message in messages:
        text = "".join(map(_escape_unprintable, str(message)))
        with suppress(OSError):  # If standard error fails, there is nowhere left to report that.
            print(f"auc45: {kind}:", text, file=sys.stderr, flush=True)


def _escape_unprintable(character: str) -> str:
    """Return a control character as its escape, so that text from a file cannot send commands to the terminal."""
    if character.isprintable() or character == "\n":
        return character
    return ascii(character)[1:-1]


@contextmanager
def progress(*, enabled: bool = True) -> Iterator[Callable[[str], None]]:
    """Yield a function that shows a line of progress on standard error, and erase that line at the end.

    The line appears only on a terminal, and only after a short delay.
    """
    start = time.monotonic()
    next_update = start + _PROGRESS_DELAY_SECONDS if enabled and sys.stderr.isatty() else inf
    shown_length = 0

    def update(message: str) -> None:
        nonlocal next_update, shown_length
        now = time.monotonic()
        if now < next_update:
            return
        # In ASCII each character takes one column, so the line can be cut to keep it from wrapping.
        line = ascii(f"[{now - start:.0f} s] {message}")[1:-1]
        line = line[: shutil.get_terminal_size().columns - 1]
        print("\r" + line.ljust(shown_length), end="", file=sys.stderr, flush=True)
        next_update = now + _PROGRESS_INTERVAL_SECONDS
        shown_length = len(line)

    try:
        yield update
    finally:
        if shown_length:
            print("\r" + " " * shown_length + "\r", end="", file=sys.stderr, flush=True)
