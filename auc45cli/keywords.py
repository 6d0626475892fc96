"""Spell out a function's `**options: Unpack[...]` for `help`, for Typer and for scikit-learn, and check them."""

import ast
import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, wraps
from itertools import pairwise
from types import NoneType
from typing import Annotated, Any, Literal, ParamSpec, TypeVar, cast, get_args, get_origin

from pydantic import TypeAdapter, ValidationError

from auc45cli import options as declared
from auc45cli.errors import UsageError, quoted, suggest_name
from auc45cli.options import PANELS, Flag, Options, as_text, flag_name

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Option:
    """One declaration in `options`."""

    name: str
    annotation: Any
    meaning: str
    panel: str

    @property
    def bare_type(self) -> Any:
        """Without its range and its flag."""
        return get_args(self.annotation)[0] if get_origin(self.annotation) is Annotated else self.annotation

    @property
    def types(self) -> list[Any]:
        """The members of its union, apart from None."""
        return [one for one in get_args(self.bare_type) or [self.bare_type] if one is not NoneType]

    @property
    def flag(self) -> Flag:
        return next((one for one in get_args(self.annotation) if isinstance(one, Flag)), Flag())

    @property
    def choices(self) -> tuple[str, ...]:
        return get_args(self.types[0]) if get_origin(self.types[0]) is Literal else ()

    @property
    def is_repeatable(self) -> bool:
        return any(get_origin(one) is Sequence for one in self.types)

    def checked(self, value: Any) -> Any:
        if self.choices and value not in self.choices:
            advice = suggest_name(str(value), self.choices)
            raise UsageError(f"There is no {self.name.replace('_', ' ')} {quoted(str(value))}. {advice}")
        if self.types == [float, str]:
            return self._amount_or_column(value)
        if self.types not in ([bool], [int], [float], [str]):
            return value  # Names and labels are checked against the data.
        try:
            return _adapter(self.name).validate_python(value)
        except ValidationError as error:
            demand = error.errors()[0]["msg"].removeprefix("Input should ").partition(",")[0]
            raise UsageError(f"{flag_name(self.name)} must {demand}, not {value!r}.") from None

    def _amount_or_column(self, value: Any) -> float | str:
        try:
            amount = float(value)
        except (TypeError, ValueError):
            if re.fullmatch(r"\W*\d[\d.,\s]*\W*", str(value)):  # As in $5 or 2,500.
                raise UsageError(
                    f"{flag_name(self.name)} takes a bare number, such as 2.5 or 2500, not {value!r}."
                ) from None
            return as_text(value)
        if not 0 <= amount < 1e100:
            raise UsageError(f"{flag_name(self.name)} must be a column, or a number from 0 up, not {value!r}.")
        return amount


def _meanings() -> dict[str, str]:
    """The docstring below each option. Editors show these, but Python keeps them only in the source."""
    classes = [node for node in ast.parse(inspect.getsource(declared)).body if isinstance(node, ast.ClassDef)]
    return {
        ast.unparse(option.target): ast.literal_eval(below.value)
        for group in classes
        for option, below in pairwise(group.body)
        if isinstance(option, ast.AnnAssign) and isinstance(below, ast.Expr)
    }


_MEANINGS = _meanings()
OPTIONS = {
    name: Option(name, annotation, _MEANINGS[name], panel)
    for group, panel in PANELS.items()
    for name, annotation in group.__annotations__.items()
}


@cache
def _adapter(name: str) -> TypeAdapter[Any]:
    return TypeAdapter(OPTIONS[name].annotation)


def check_options(given: Mapping[str, Any]) -> Options:
    """The options that were given, with their values checked."""
    return cast(Options, {name: OPTIONS[name].checked(value) for name, value in given.items() if value is not None})


def unpacked(function: Callable[..., Any]) -> tuple[list[inspect.Parameter], list[Option]]:
    """A function's own parameters, and the options that its last one stands for."""
    *own, rest = inspect.signature(function).parameters.values()
    (group,) = get_args(rest.annotation)
    return own, [option for option in OPTIONS.values() if option.name in group.__annotations__]


def keyword(name: str, annotation: Any) -> inspect.Parameter:
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def with_option_keywords(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Put each option in the function's signature and docstring, and refuse any other keyword."""
    own, options = unpacked(function)
    signature = inspect.signature(function).replace(
        parameters=[*own, *(keyword(option.name, option.bare_type) for option in options)]
    )
    names = [name for name in signature.parameters if name != "self"]

    @wraps(function)
    def call(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Result:
        for name in keywords:
            if name in OPTIONS and name not in names:
                raise UsageError(f"{function.__qualname__} does not take {quoted(name)}. It takes {', '.join(names)}.")
            if name not in names:
                raise UsageError(f"{function.__qualname__} has no keyword {quoted(name)}. {suggest_name(name, names)}")
        return function(*arguments, **keywords)

    meanings = "".join(f"\n{name}: {OPTIONS[name].meaning}" for name in names if name in OPTIONS)
    call.__doc__ = (inspect.getdoc(function) or "") + meanings
    call.__signature__ = signature  # type: ignore[attr-defined]
    return call
