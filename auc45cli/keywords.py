"""This module checks the values of options, and expands a function's `**options: Unpack[...]` into named keywords.

Python's `help`, Typer and scikit-learn all read a function's signature, so each option has to appear there by name.
"""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, wraps
from types import NoneType
from typing import Any, Literal, ParamSpec, TypeVar, cast, get_args, get_origin

from pydantic import TypeAdapter, ValidationError

from auc45cli.errors import UsageError, quoted, suggest_name
from auc45cli.options import PANELS, CommandLineStyle, Help, Options, as_text, flag_name

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

_MAX_COST = 1e100  # Sums and squares of smaller costs cannot overflow.
_FORMATTED_NUMBER = r"\W*\d[\d.,\s]*\W*"  # This matches text such as $5 or 2,500, which is not meant as a column.


@dataclass(frozen=True)
class Option:
    """An Option gives access to the parts of one declaration in `options`."""

    name: str
    annotation: Any  # The option's `Annotated[...]` type, with its range, its CommandLineStyle and its Help.
    panel: str  # The title of the panel of `--help` that lists the option.

    @property
    def bare_type(self) -> Any:
        """Return the option's type without its range, its CommandLineStyle and its Help."""
        return get_args(self.annotation)[0]

    @property
    def types(self) -> list[Any]:
        """Return the types that the option accepts, apart from None."""
        members = get_args(self.bare_type) or [self.bare_type]
        return [member for member in members if member is not NoneType]

    @property
    def flag(self) -> CommandLineStyle:
        """Return how the command line shows the option."""
        return next(
            (item for item in get_args(self.annotation) if isinstance(item, CommandLineStyle)), CommandLineStyle()
        )

    @property
    def help_text(self) -> str:
        """Return the option's help text."""
        return next(item.text for item in get_args(self.annotation) if isinstance(item, Help))

    @property
    def choices(self) -> tuple[str, ...]:
        """Return the values that the option accepts, or an empty tuple if it has no fixed list."""
        return get_args(self.types[0]) if get_origin(self.types[0]) is Literal else ()

    @property
    def is_repeatable(self) -> bool:
        """Return whether the option takes several values."""
        return any(get_origin(member) is Sequence for member in self.types)

    @property
    def names_file(self) -> bool:
        """Return whether the option names a file. The API may also take an object in the file's place."""
        return self.types == [object]

    def check(self, value: Any) -> Any:
        """Return the value converted to the option's type. Raise UsageError if it is not valid.

        Column names and labels are returned as they are, because only the data can show whether they are valid.
        """
        if self.choices and value not in self.choices:
            advice = suggest_name(str(value), self.choices)
            raise UsageError(f"There is no {self.name.replace('_', ' ')} {quoted(str(value))}. {advice}")
        if self.types == [float, str]:
            return self._check_cost(value)
        if self.types not in ([bool], [int], [float], [str]):
            return value  # Column names and class labels are checked later, against the data.
        try:
            return _validator(self.name).validate_python(value)
        except ValidationError as error:
            # pydantic words its messages as "Input should be a valid integer, got a number with a fractional part".
            message = error.errors()[0]["msg"]
            requirement = message.removeprefix("Input should ").partition(",")[0]
            raise UsageError(f"{flag_name(self.name)} must {requirement}, not {value!r}.") from None

    def _check_cost(self, value: Any) -> float | str:
        """Return a cost as a number, or else as the name of the column that holds each row's cost."""
        flag = flag_name(self.name)
        try:
            cost = float(value)
        except (TypeError, ValueError):
            if re.fullmatch(_FORMATTED_NUMBER, str(value)):
                raise UsageError(f"{flag} takes a bare number, such as 2.5 or 2500, not {value!r}.") from None
            return as_text(value)
        if not 0 <= cost < _MAX_COST:
            raise UsageError(f"{flag} must be a column, or a number from 0 up to {_MAX_COST:g}, not {value!r}.")
        return cost


# This holds every option by name, in the order of `--help`.
OPTIONS = {
    name: Option(name, annotation, panel)
    for group, panel in PANELS.items()
    for name, annotation in group.__annotations__.items()
}


@cache
def _validator(name: str) -> TypeAdapter[Any]:
    """Return pydantic's validator for an option. It is built on first use, to keep start-up fast."""
    return TypeAdapter(OPTIONS[name].annotation)


def check_options(given: Mapping[str, Any]) -> Options:
    """Return the options that are not None, with their values checked and converted."""
    return cast(Options, {name: OPTIONS[name].check(value) for name, value in given.items() if value is not None})


def parameters_and_options(function: Callable[..., Any]) -> tuple[list[inspect.Parameter], list[Option]]:
    """Return a function's named parameters, and the options that its final `**options: Unpack[...]` accepts."""
    *named_parameters, options_parameter = inspect.signature(function).parameters.values()
    (group,) = get_args(options_parameter.annotation)
    options = [option for option in OPTIONS.values() if option.name in group.__annotations__]
    return named_parameters, options


def keyword_parameter(name: str, annotation: Any) -> inspect.Parameter:
    """Return a keyword-only parameter whose default is None."""
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def with_option_keywords(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Add each option to a function's signature and docstring, and make the function refuse any other keyword."""
    named_parameters, options = parameters_and_options(function)
    option_parameters = [keyword_parameter(option.name, option.bare_type) for option in options]
    signature = inspect.signature(function).replace(parameters=[*named_parameters, *option_parameters])
    names = [name for name in signature.parameters if name != "self"]

    @wraps(function)
    def call(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Result:
        for name in keywords:
            if name in names:
                continue
            if name in OPTIONS:
                raise UsageError(f"{function.__qualname__} does not take {quoted(name)}. It takes {', '.join(names)}.")
            raise UsageError(f"{function.__qualname__} has no keyword {quoted(name)}. {suggest_name(name, names)}")
        return function(*arguments, **keywords)

    help_lines = "".join(f"\n{name}: {OPTIONS[name].help_text}" for name in names if name in OPTIONS)
    call.__doc__ = (inspect.getdoc(function) or "") + help_lines
    call.__signature__ = signature  # type: ignore[attr-defined]
    return call
