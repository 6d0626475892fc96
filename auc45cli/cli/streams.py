"""Standard input, output and error, used as a pipeline expects."""

import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import TYPE_CHECKING

import typer

from auc45cli.files import is_closed_pipe, replacing

_NOT_MET = 3

if TYPE_CHECKING:
    from auc45cli.api import Model
    from auc45cli.options import ModelOptions
    from auc45cli.render.terminal.page import Page

_PATIENCE, _REFRESH = 0.7, 0.1  # Seconds before progress shows, and between its updates.


def stand_in_for_closed() -> None:
    """Fill any closed standard stream's place, which the next file to be opened would otherwise take.

    Input is then empty and messages vanish, but output fails, as it would have.
    """
    for name, mode, access in (("stdin", "r", os.O_RDONLY), ("stdout", "w", os.O_RDONLY), ("stderr", "w", os.O_WRONLY)):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.open(os.devnull, access), mode, errors="backslashreplace"))  # noqa: SIM115


def data_or_stdin(data: str | None) -> str:
    """With no file and a person at the keyboard, show usage rather than wait."""
    if data is None and sys.stdin.isatty():
        raise typer.BadParameter("Name a data file, or pipe one in.", param_hint="DATA")
    return "-" if data is None else data


def saved_or_trained(data: str | None, path: str | None, options: "ModelOptions") -> "Model":
    from auc45cli import api

    if path is not None:
        return api.load(path)
    with progress() as show:
        model = api.train(data_or_stdin(data), estimate=False, progress=show, **options)
    assert model.record is not None
    warn(*model.record.assumed, *model.record.warnings)
    return model


def exit_unless_met(failures: list[str | None]) -> None:
    """Each is what a `--require` found, or None if it holds."""
    if unmet := [failure for failure in failures if failure]:
        warn(*unmet, kind="not met")
        raise SystemExit(_NOT_MET)


def page() -> "Page":
    from auc45cli.render.terminal.page import UNLIMITED, Page

    terminal = sys.stdout.isatty()
    colour = terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    width = max(shutil.get_terminal_size().columns, 40) if terminal else UNLIMITED
    return Page(width, colour, unicode=sys.stdout.encoding.lower().startswith("utf"))


@contextmanager
def until_closed() -> Iterator[None]:
    """A reader that has had enough, such as `head`, is no error."""
    try:
        yield
        sys.stdout.flush()
    except OSError as error:
        if not is_closed_pipe(error):
            raise
        discard_output()


def discard_output() -> None:
    """So that what could not be written is not tried again at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)


def show(text: str) -> None:
    """For people: in the locale's encoding."""
    with until_closed():
        sys.stdout.write(text)


def emit(text: str, path: str | None = None) -> None:
    """For programs: UTF-8 in any locale, to a file or to standard output."""
    with until_closed(), nullcontext(sys.stdout.buffer) if path is None or path == "-" else replacing(path) as stream:
        stream.write(text.encode("utf-8", "replace"))


def warn(*messages: object, kind: str = "warning") -> None:
    for message in messages:
        lines = (
            "".join(one if one.isprintable() else ascii(one)[1:-1] for one in line) for line in str(message).split("\n")
        )
        with suppress(OSError):  # There is nowhere left to say so.
            print(f"auc45: {kind}:", "\n".join(lines), file=sys.stderr, flush=True)


@contextmanager
def progress(*, enabled: bool = True) -> Iterator[Callable[[str], None]]:
    """One line on a terminal's standard error, once the work has taken long enough to wonder about."""
    start = time.monotonic()
    due = start + _PATIENCE if enabled and sys.stderr.isatty() else float("inf")
    width = 0

    def update(message: str) -> None:
        nonlocal due, width
        if (now := time.monotonic()) >= due:
            line = ascii(f"[{now - start:.0f} s] {message}")[1:-1][: shutil.get_terminal_size().columns - 1]
            print("\r" + line.ljust(width), end="", file=sys.stderr, flush=True)
            due, width = now + _REFRESH, len(line)

    try:
        yield update
    finally:
        if width:
            print("\r" + " " * width + "\r", end="", file=sys.stderr, flush=True)
