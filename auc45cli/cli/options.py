"""This module presents the declared options to Typer, and defines the parameters that several commands share."""

import inspect
from collections.abc import Callable, Collection, Iterable, Mapping
from itertools import pairwise
from typing import Annotated, Any, TypeVar

import typer

from auc45cli.errors import UsageError
from auc45cli.files import check_suffix
from auc45cli.keywords import OPTIONS, Option, keyword_parameter, parameters_and_options
from auc45cli.options import PANELS, LikeOption, flag_name

Command = TypeVar("Command", bound=Callable[..., None])

DEFAULT_SPLITS_DEPTH = 2  # `--show-splits` shows this many levels of the tree if it is given no value.
_SWITCH_METAVAR = " "  # Without this blank, Typer shows <bool> after a switch, as if it took a value.


def option_in_output_panel(*flags: str, help: str, metavar: str = _SWITCH_METAVAR, **settings: Any) -> Any:
    """Return a Typer option that `--help` lists in its "Model and output" panel."""
    return typer.Option(*flags, help=help, metavar=metavar, rich_help_panel="Model and output", **settings)


def name_completer(names: Iterable[str]) -> Callable[[str], list[str]]:
    """Return a function that offers these names for shell completion, after the last comma if there is one."""

    def complete(incomplete: str) -> list[str]:
        earlier_names, comma, _ = incomplete.rpartition(",")
        return [earlier_names + comma + name for name in names]

    return complete


def _check_report_path(path: str | None) -> str | None:
    check_suffix(path, (".html", ".htm"), "A report is a web page, so use .html.")
    return path


Data = Annotated[
    str | None,
    typer.Argument(
        metavar="DATA",
        help="Read this CSV, ARFF, KEEL, xlsx, JSON Lines or Parquet file. Give - or nothing to read standard input.",
    ),
]
_MODEL_OPTION = option_in_output_panel("--model", "-m", metavar="FILE", help="Use this model, which `train -m` saved.")
SavedModel = Annotated[str | None, _MODEL_OPTION]
RequiredModel = Annotated[str, _MODEL_OPTION]
Output = Annotated[
    str | None,
    option_in_output_panel("--output", "-o", metavar="FILE", help="Write to this file instead of standard output."),
]
Json = Annotated[bool, option_in_output_panel("--json", help="Print one JSON object and nothing else.")]
Report = Annotated[
    str | None,
    option_in_output_panel(
        "--report", metavar="FILE.html", help="Also write an HTML report.", callback=_check_report_path
    ),
]
Without = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME",
        help="With --like, leave out this option of the model, such as max-fpr or rule-list. It can be repeated.",
        rich_help_panel=PANELS[LikeOption],
    ),
]


def with_options(command: Command) -> Command:
    """Replace `**options` in a command's signature with one parameter for each option, so that Typer sees them."""
    named_parameters, options = parameters_and_options(command)
    option_parameters = [keyword_parameter(option.name, _typer_annotation(option)) for option in options]
    command.__signature__ = inspect.Signature([*named_parameters, *option_parameters])  # type: ignore[attr-defined]
    return command


def _typer_annotation(option: Option) -> Any:
    """Return the annotation with which Typer parses an option and completes its choices.

    Typer does not check the value. `Option.check` does that later, exactly as it does for the API.
    """
    flag = option.flag
    long_spelling = flag_name(option.name)
    if flag.has_opposite:
        long_spelling += "/" + flag_name(f"no_{option.name}")
    spellings = [long_spelling, flag.short] if flag.short else [long_spelling]

    parsed_type: Any = str
    if option.is_repeatable:
        parsed_type = list[str]
    elif option.types in ([bool], [int], [float]):
        parsed_type = option.types[0]
    return Annotated[
        parsed_type | None,
        typer.Option(
            *spellings,
            metavar=flag.metavar or _SWITCH_METAVAR,
            help=option.help_text,
            rich_help_panel=option.panel,
            autocompletion=name_completer(option.choices) if option.choices else None,
        ),
    ]


def input_files(options: Mapping[str, object]) -> list[str]:
    """Return the input files that the options name. No output may overwrite them."""
    return [str(value) for name, value in options.items() if value and OPTIONS[name].names_file]


def refuse_training_options(options: Iterable[str], without: list[str] | None, allowed: Collection[str] = ()) -> None:
    """Raise UsageError if a command that uses a saved model was given an option that is not `allowed`."""
    for name in [*options, "without"] if without else options:
        if name not in allowed:
            raise UsageError(f"{flag_name(name)} does not apply to a model that is already trained.")


def with_default_depth(arguments: list[str]) -> list[str]:
    """Give `--show-splits` its default value if no number follows it. Typer would read a file name as the depth."""
    completed = []
    for argument, next_argument in pairwise([*arguments, ""]):
        if argument == "--show-splits" and not next_argument.isdecimal():
            argument += f"={DEFAULT_SPLITS_DEPTH}"
        completed.append(argument)
    return completed
