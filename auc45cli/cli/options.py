"""From the declared options to Typer's, and the parameters that several commands share."""

import inspect
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Annotated, Any, TypeVar

import typer

from auc45cli.errors import UsageError
from auc45cli.file_names import check_suffix
from auc45cli.keywords import Option, keyword_parameter, parameters_and_options
from auc45cli.options import flag_name

Command = TypeVar("Command", bound=Callable[..., None])
_DEFAULT_LEVELS = "2"
NO_VALUE = " "  # The metavar of a switch. Left to itself Typer shows <bool>, as if a value were wanted.


def output_option(*flags: str, help: str, metavar: str = NO_VALUE, **more: Any) -> Any:
    return typer.Option(*flags, help=help, metavar=metavar, rich_help_panel="Model and output", **more)


def completing(names: Iterable[str]) -> Callable[[str], list[str]]:
    """Offer names, after the last comma if there is one."""

    def complete(incomplete: str) -> list[str]:
        before, comma, _ = incomplete.rpartition(",")
        return [before + comma + name for name in names]

    return complete


Data = Annotated[
    str | None,
    typer.Argument(
        metavar="DATA", help="CSV, ARFF, KEEL, xlsx, JSON Lines or Parquet. - or nothing is standard input."
    ),
]
SavedModel = Annotated[str | None, output_option("--model", "-m", metavar="FILE", help="A saved model.")]
Output = Annotated[
    str | None, output_option("--output", "-o", metavar="FILE", help="Write here, not to standard output.")
]
Json = Annotated[bool, output_option("--json", help="Print one JSON object and nothing else.")]


def _as_page(path: str | None) -> str | None:
    check_suffix(path, (".html", ".htm"), "A report is a page: use .html.")
    return path


Report = Annotated[
    str | None, output_option("--report", metavar="FILE.html", help="Also write an HTML report.", callback=_as_page)
]


def with_options(command: Command) -> Command:
    """Show Typer each option that the command's `**options` stands for."""
    own, options = parameters_and_options(command)
    declared = {option.name: _typer_annotation(option) for option in options}
    parameters = [*own, *(keyword_parameter(name, annotation) for name, annotation in declared.items())]
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return command


def _typer_annotation(option: Option) -> Any:
    """Typer parses the value and offers the choices; `checked` checks it, just as for the API."""
    flag, name = option.flag, flag_name(option.name)
    spellings = [f"{name}/--no-{name[2:]}" if flag.has_opposite else name, *filter(None, [flag.short])]
    parsed: Any = option.types[0] if option.types in ([bool], [int], [float]) else str
    if option.is_repeatable:
        parsed = list[str]
    return Annotated[
        parsed | None,
        typer.Option(
            *spellings,
            metavar=flag.metavar or NO_VALUE,
            help=option.meaning,
            rich_help_panel=option.panel,
            autocompletion=completing(option.choices) if option.choices else None,
        ),
    ]


def input_files(options: Mapping[str, object]) -> list[str]:
    """Those that options name, which no output may replace."""
    return [str(options[name]) for name in ("test", "from_rules") if options.get(name)]


def refuse_training_options(options: Iterable[str], allowed: Collection[str] = ()) -> None:
    for name in options:
        if name not in allowed:
            raise UsageError(f"{flag_name(name)} does not apply to a model that is already trained.")


def with_default_depth(arguments: list[str]) -> list[str]:
    """Give a bare `--show-splits` its value. Typer would take a file name after it for the depth."""
    following = [*arguments[1:], ""]
    return [
        f"{one}={_DEFAULT_LEVELS}" if one == "--show-splits" and not after.isdecimal() else one
        for one, after in zip(arguments, following, strict=False)
    ]
