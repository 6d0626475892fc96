"""This module converts options to the form in which a model file records them, and checks them when they come back."""

from collections.abc import Mapping
from typing import Any, get_origin

from auc45cli.data.training import TrainingData
from auc45cli.errors import ModelError, UsageError, quoted
from auc45cli.keywords import OPTIONS, Option, check_options
from auc45cli.model.provenance import OptionValue, target_options
from auc45cli.options import Options, TrainCommandOptions, as_text, as_texts, flag_name
from auc45cli.registry import ALGORITHMS

# These are the options of `train`, in the order of `--help`, except for `jobs`, which never changes a result, and for
# those that name files.
RECORDED_OPTIONS = tuple(
    name
    for name, option in OPTIONS.items()
    if name in TrainCommandOptions.__annotations__ and name != "jobs" and not option.names_file
)


def options_to_record(options: Options, algorithm: str, training: TrainingData) -> dict[str, OptionValue]:
    """Return the options to save with a model, in a form that does not depend on how they were typed.

    The target, the positive class and the algorithm are recorded even if they were defaults.
    """
    values: dict[str, Any] = {**options, **target_options(training.schema), "algorithm": algorithm}
    if algorithm not in ALGORITHMS:  # The rules were written, and not learnt.
        del values["algorithm"]
    recorded = {}
    for name in RECORDED_OPTIONS:
        if name not in values:
            continue
        option = OPTIONS[name]
        value = _as_json(option, values[name])
        is_switched_off = value is False and not option.flag.has_opposite
        if is_switched_off or value in ([], {}):
            continue
        if option.flag.metavar == "COLUMN":
            value = _by_name(option, value, training)
        recorded[name] = value
    return recorded


def _as_json(option: Option, value: Any) -> OptionValue:
    """Return a checked value as JSON holds it. A repeatable option is a list, since its values may hold commas."""
    if isinstance(value, Mapping):
        return {as_text(key): list(as_texts(texts)) for key, texts in value.items()}
    if option.is_repeatable:
        return list(as_texts(value))
    if option.types in ([bool], [int], [float], [float, str]) and isinstance(value, bool | int | float):
        return value
    return ",".join(as_texts(value))


def _by_name(option: Option, value: Any, training: TrainingData) -> OptionValue:
    """Return the names of the columns that an option gives, since a position may mean another column in a new file."""
    positions = training.locate(as_texts(value), option.name)
    names = [training.names[position] for position in dict.fromkeys(positions)]
    return names if option.is_repeatable else ",".join(names)


def check_recorded(recorded: Mapping[str, OptionValue], model_name: str) -> dict[str, Any]:
    """Return a model's options, checked as if they had been typed. Raise ModelError if any is not acceptable.

    Anyone may have edited the file, so it must never be able to make a command read another one.
    """
    subject = f"Cannot train like {model_name}"
    for name, value in recorded.items():
        if name not in OPTIONS:
            raise ModelError(f"{subject}: its option {quoted(name)} is new or damaged. Upgrade auc45.")
        if name not in RECORDED_OPTIONS:
            raise ModelError(f"{subject}: it holds {flag_name(name)}, which auc45 never records.")
        if not _has_shape_for(OPTIONS[name], value):
            raise ModelError(f"{subject}: its value for {flag_name(name)} has the wrong type.")
    try:
        return dict(check_options(recorded))
    except UsageError as error:
        raise ModelError(f"{subject}: {error}") from None
    except OverflowError:
        raise ModelError(f"{subject}: one of its options has too large a number.") from None


def _has_shape_for(option: Option, value: OptionValue) -> bool:
    """Return whether an option takes a mapping, a list or a Boolean, if the value is one of those."""
    if isinstance(value, dict):
        return any(get_origin(member) is Mapping for member in option.types)
    if isinstance(value, list):
        return option.is_repeatable
    return isinstance(value, bool) == (option.types == [bool])
