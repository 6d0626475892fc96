"""This module saves and loads the model file, which is one versioned JSON object.

The keys that all models have are declared here. Each form adds one key of its own, and checks that part itself.
"""

import json
import os
from functools import cache
from typing import Annotated, Any, Final, Literal

import numpy as np
from pydantic import Field, ValidationError, create_model

from auc45cli.data.kinds.category import Category
from auc45cli.data.schema import Schema, count_categories
from auc45cli.errors import ModelError, require
from auc45cli.files import atomic_write
from auc45cli.limits import MAX_MODEL_BYTES
from auc45cli.model.forms.classifier import Outcomes, classifier_type
from auc45cli.model.forms.records import Index, Record, RowCount, Weight
from auc45cli.model.migrations import migrate
from auc45cli.model.profile import Profile
from auc45cli.model.provenance import Provenance
from auc45cli.model.trained import TrainedModel
from auc45cli.registry import FORMS

FORMAT: Final = "auc45-model"
VERSION: Final = 2
_SCORE_SUM_TOLERANCE = 1e-6
# pydantic gives these types of error for a key or a kind of column that a later release may have written.
_UNKNOWN_CONTENT_ERRORS = ("extra_forbidden", "unexpected_keyword_argument", "union_tag_invalid")


class _OutcomesRecord(Record):
    """This record stores `Outcomes`."""

    label: Annotated[list[Index], Field(min_length=1)]
    scores: list[list[Annotated[float, Field(ge=0, le=1)]]]
    counts: list[list[RowCount]]
    weights: list[list[Weight]] | None = None

    def to_outcomes(self, n_classes: int) -> Outcomes:
        """Return the stored outcomes. Raise ValueError if they are inconsistent."""
        require(len(self.label) == len(self.scores) == len(self.counts), "the outcomes' arrays differ in length")
        require({*map(len, self.scores), *map(len, self.counts)} == {n_classes}, "an outcome lacks a class")
        require(max(self.label) < n_classes, "an outcome has an unknown class")
        weights = None
        if self.weights is not None:
            require(list(map(len, self.weights)) == list(map(len, self.counts)), "the weights do not match the counts")
            weights = np.array(self.weights, float)
        outcomes = Outcomes(np.array(self.label), np.array(self.scores, float), np.array(self.counts), weights)
        largest_error = np.abs(outcomes.scores.sum(axis=1) - 1).max()
        require(largest_error < _SCORE_SUM_TOLERANCE, "an outcome's scores do not add up to 1")
        return outcomes


class _ModelRecord(Record):
    """This record stores the keys that models of every form have."""

    format: Literal["auc45-model"]
    version: Literal[2]
    algorithm: str
    settings: dict[str, bool | int | float | str]
    policy: dict[str, float | str]
    provenance: Provenance | None = None
    data_schema: Schema = Field(alias="schema")  # pydantic reserves the name `schema` for itself.
    class_counts: list[RowCount]
    class_weight_sums: list[Weight] | None = None
    outcomes: _OutcomesRecord
    profiles: tuple[Profile, ...] = ()


@cache
def _record_type(form: str) -> type[_ModelRecord]:
    """Return the record for a whole model file of one form."""
    form_field: dict[str, Any] = {FORMS[form].file_key: (classifier_type(form).record_type, ...)}
    return create_model("ModelFile", __base__=_ModelRecord, **form_field)


def save_model(model: TrainedModel, path: str | os.PathLike[str]) -> None:
    """Write a model file, with one line for each top-level key."""
    classifier = model.classifier
    provenance: dict[str, Any] = {"provenance": model.provenance} if model.provenance else {}
    record = _record_type(classifier.form)(
        format=FORMAT,
        version=VERSION,
        algorithm=model.algorithm,
        settings=model.settings,
        policy=model.policy,
        **provenance,
        schema=model.schema,
        **_lists(class_counts=model.class_counts, class_weight_sums=model.class_weight_sums),
        outcomes=_OutcomesRecord(**_lists(**vars(classifier.outcomes))),
        profiles=model.profiles,
        **{FORMS[classifier.form].file_key: classifier.to_record()},
    )
    _to_model(record, classifier.form)  # This makes sure that a file is never written that could not be loaded.
    lines = [
        f'"{key}": {json.dumps(value, ensure_ascii=False)}'
        for key, value in record.model_dump(mode="json", exclude_unset=True).items()
    ]
    content = ("{\n" + ",\n".join(lines) + "\n}\n").encode()
    if len(content) > MAX_MODEL_BYTES:
        raise ModelError(f"The model is over the limit of {MAX_MODEL_BYTES >> 20} MB. Try --max-leaves or --min-leaf.")
    with atomic_write(path) as stream:
        stream.write(content)


def _lists(**arrays: Any) -> dict[str, Any]:
    """Return the arrays as lists, and leave out those that are None."""
    return {name: array.tolist() for name, array in arrays.items() if array is not None}


def load_model(path: str | os.PathLike[str]) -> TrainedModel:
    """Read a model file. Raise ModelError if it is unreadable, too large, damaged or too new."""
    try:
        with open(path, "rb") as stream:
            # A pipe reports no size, so the limit is checked by trying to read past it.
            is_known_too_large = os.fstat(stream.fileno()).st_size > MAX_MODEL_BYTES
            content = b"" if is_known_too_large else stream.read(MAX_MODEL_BYTES)
            if stream.read(1):
                raise ModelError(f"{path} is over the limit of {MAX_MODEL_BYTES >> 20} MB for a model.")
    except OSError as error:
        raise ModelError(f"Cannot read the model {path}: {error.strerror}.") from None
    return parse_model(content, str(path))


def parse_model(content: bytes, name: str) -> TrainedModel:
    """Return the model in the bytes of a model file. Error messages call the file by `name`."""
    document = migrate(_parse_json(content, name))
    form_keys = {registration.file_key for registration in FORMS.values()}
    # The key of a form that the model does not have may be present, and null.
    document = {key: value for key, value in document.items() if value is not None or key not in form_keys}
    form = next((form for form, registration in FORMS.items() if registration.file_key in document), None)
    try:
        record = (_record_type(form) if form else _ModelRecord).model_validate_json(json.dumps(document))
        if form is None:
            raise ValueError("it holds no tree, rules or scorecard")
        return _to_model(record, form)
    except ValidationError as error:
        first_error = error.errors()[0]
        where = f" at {'.'.join(map(str, first_error['loc']))}" if first_error["loc"] else ""
        if first_error["type"] in _UNKNOWN_CONTENT_ERRORS:
            raise ModelError(
                f"The model {name} holds something{where} that is new or damaged. Upgrade auc45."
            ) from None
        reason = first_error["msg"].removeprefix("Value error, ")
        raise ModelError(f"The model {name} is damaged{where}: {reason}. Train it again.") from None
    except ValueError as error:
        raise ModelError(f"The model {name} is damaged: {error}. Train it again.") from None


def _parse_json(content: bytes, name: str) -> dict[str, Any]:
    """Return the file's JSON object. Raise ModelError unless it is a model in a format that this release knows."""
    try:
        document = json.loads(content)
    except (ValueError, RecursionError):
        raise ModelError(f"{name} is not an auc45 model, or is damaged: it is not valid JSON.") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ModelError(f"{name} is not an auc45 model. `auc45 train DATA -m FILE` writes one.")
    version = document.get("version")
    if isinstance(version, int) and version > VERSION:
        raise ModelError(f"{name} has model format {version}, newer than this auc45's {VERSION}. Upgrade auc45.")
    return document


def _to_model(record: _ModelRecord, form: str) -> TrainedModel:
    """Return the model that a record stores. Raise ValueError if its parts do not fit together."""
    schema = record.data_schema
    require(len(record.class_counts) == len(schema.classes), "the class counts lack a class")
    outcomes = record.outcomes.to_outcomes(len(schema.classes))
    weight_sums = record.class_weight_sums
    require((weight_sums is None) == (outcomes.weights is None), "some weights are absent")
    require(weight_sums is None or len(weight_sums) == len(schema.classes), "the class weights lack a class")
    classifier = classifier_type(form).from_record(getattr(record, FORMS[form].file_key), outcomes, schema)
    used_columns = classifier.used_columns()
    for column in (schema.columns[index] for index in used_columns):
        require(not isinstance(column, Category) or column.values, "a column has no categories")
    for profile in record.profiles:
        require(profile.column in used_columns, "a profile describes a column that the model does not use")
        n_categories = count_categories(schema.columns[profile.column])
        require((profile.categories is None) == (n_categories == 0), "a profile does not suit the kind of its column")
        require(all(0 <= code < n_categories for code in profile.categories or ()), "a profile has an unknown category")
    return TrainedModel(
        algorithm=record.algorithm,
        settings=record.settings,
        policy=record.policy,
        schema=schema,
        classifier=classifier,
        class_counts=np.array(record.class_counts),
        profiles=record.profiles,
        class_weight_sums=None if weight_sums is None else np.array(weight_sums, float),
        provenance=record.provenance,
    )
