"""This module implements `--like`, which adds the options of a saved model to those that the user gave."""

import csv
import io
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, cast

from auc45cli.data.cells.spelling import LooseMatcher
from auc45cli.data.schema import Schema
from auc45cli.errors import Auc45Error, UsageError, quoted, shell_flag, suggest_name
from auc45cli.experiment.older_options import describe_unknowns, inferred_options
from auc45cli.experiment.recorded_options import RECORDED_OPTIONS, check_recorded
from auc45cli.learn.configure import LEARNING_OPTIONS, applies
from auc45cli.model.trained import TrainedModel
from auc45cli.options import CostOptions, Options, Texts, as_text, as_texts, flag_name


@dataclass(frozen=True)
class InheritedOptions:
    """An InheritedOptions says what `--like` took from a model, for the reports."""

    model_name: str
    options: dict[str, Any]  # The model's options that were used.
    dropped: dict[str, Any]  # The model's options that no longer applied, because of an option that was given.
    warnings: list[str]

    @property
    def summary(self) -> str:
        """Return the model's name, and the options that came from it as they would be typed."""
        return f"{self.model_name}: {_as_flags(self.options) or 'no option'}"

    def to_json(self) -> dict[str, Any]:
        """Return the value of the key `like` in the output of `--json`."""
        return {"model": self.model_name, "options": self.options, "dropped": self.dropped}


def inherit_options(given: Options, without: Texts | None) -> tuple[Options, InheritedOptions | None]:
    """Return the options to train with, and what came from the model of `like`, if there is one.

    An option that is given replaces all its recorded values. `without` names recorded options to leave out.
    """
    unwanted = _option_names(without)
    if "like" not in given:
        if unwanted:
            raise UsageError("--without leaves out an option of the model of --like. Add --like MODEL.")
        return given, None
    model, model_name = _open_model(given["like"])
    warnings = [] if model.provenance else [describe_unknowns(model, model_name)]
    stored = model.provenance.options if model.provenance else inferred_options(model)
    recorded = check_recorded(stored, model_name)
    if model.algorithm == "written" and "from_rules" not in given and "algorithm" not in given:
        raise UsageError(
            f"{model_name} was made from written rules, and their file is not recorded. "
            "Add --from-rules FILE to count them on these rows, or -a auc45 to learn a new model."
        )

    used = {}
    dropped = {}
    for name in RECORDED_OPTIONS:
        if name not in recorded or name in given or name in unwanted:
            continue
        reason = _reason_to_drop(name, given, model.schema)
        if reason:
            dropped[name] = recorded[name]
            warnings.append(f"Left out {_as_flags({name: recorded[name]})} of {model_name}, because {reason}.")
        else:
            used[name] = recorded[name]
    options = used | {name: value for name, value in given.items() if name != "like"}
    return cast(Options, options), InheritedOptions(model_name, used, dropped, warnings)


@contextmanager
def explaining_errors(inherited: InheritedOptions | None) -> Iterator[None]:
    """Add the inherited options to the message of any error, which may be about a flag that the user never typed."""
    try:
        yield
    except Auc45Error as error:
        if inherited is None or not inherited.options:
            raise
        advice = "Give a flag to replace its values, or leave it out with --without NAME."
        raise type(error)(f"{error}\nThese options came from {inherited.summary}\n{advice}") from None


def _option_names(without: Texts | None) -> set[str]:
    """Return the options that `--without` names. Raise UsageError for a name that no model can record."""
    name_by_spelling = {flag_name(name).removeprefix("--"): name for name in RECORDED_OPTIONS}
    name_by_spelling["no-header"] = "header"
    names = set()
    for text in as_texts(without):
        for word in text.split(","):
            spelling = word.strip().removeprefix("--").replace("_", "-")
            if spelling not in name_by_spelling:
                advice = suggest_name(spelling, name_by_spelling)
                raise UsageError(f"--without takes an option that models record, not {quoted(word)}. {advice}")
            names.add(name_by_spelling[spelling])
    return names


def _open_model(like: object) -> tuple[TrainedModel, str]:
    """Return the model that `like` gives, and its name for messages."""
    from auc45cli.model.saving import load_model

    if isinstance(like, TrainedModel):
        return like, "the given model"
    if not isinstance(like, str | os.PathLike):
        raise UsageError("like takes a Model, or the path of a model file.")
    return load_model(like), as_text(os.fspath(like))


def _reason_to_drop(name: str, given: Options, schema: Schema) -> str | None:
    """Return a clause that says why the given options make a recorded one meaningless, or None if it still applies."""
    steers_learning = name == "algorithm" or (name in LEARNING_OPTIONS and name not in CostOptions.__annotations__)
    if "from_rules" in given and steers_learning:
        return "--from-rules learns nothing"
    algorithm = given.get("algorithm")
    if algorithm and not applies(name, algorithm):
        return f"it does not apply to {algorithm}"
    if name == "positive" and "target" in given and _is_another_column(as_text(given["target"]), schema):
        return f"it is a class of {quoted(schema.target.name)}"
    return None


def _is_another_column(target: str, schema: Schema) -> bool:
    """Return whether a target names a column of the model's training file other than the model's own target.

    A position or a new name may well be the same target, moved or renamed, so it keeps its positive class.
    """
    position = LooseMatcher(schema.names).find(target)
    return position is not None and schema.names[position] != schema.target.name


def _as_flags(options: Mapping[str, Any]) -> str:
    """Return options as they would be typed in a shell."""
    words = []
    for name, value in options.items():
        if isinstance(value, bool):
            words.append(flag_name(name if value else f"no_{name}"))
        else:
            words += [shell_flag(flag_name(name), text) for text in _as_arguments(value)]
    return " ".join(words)


def _as_arguments(value: Any) -> list[str]:
    """Return the text that follows the flag, once for each time that the flag would be given."""
    if isinstance(value, Mapping):
        return [f"{key}={_as_csv_row(texts)}" if texts else key for key, texts in value.items()]
    if isinstance(value, float):
        return [repr(value).removesuffix(".0")]
    return list(as_texts(value))


def _as_csv_row(texts: list[str]) -> str:
    """Join texts with commas, and quote those that hold one, as `--ordinal` expects."""
    row = io.StringIO()
    csv.writer(row, lineterminator="").writerow(texts)
    return row.getvalue()
