"""This module defines the part of a model file that says how the model was made.

It holds no path and no time, so the same input gives the same bytes.
"""

from typing import Annotated, TypeAlias

from pydantic import Field

from auc45cli.data.schema import Schema
from auc45cli.model.forms.records import Record, RowCount

OptionValue: TypeAlias = bool | int | float | str | list[str] | dict[str, list[str]]


class TrainingFile(Record):
    """This record identifies the data that a model was trained on."""

    name: str | None  # The name of the file or folder, without its path. A pipe or a table in memory has none.
    rows: RowCount  # The number of training rows, as the report counts them.
    sha256: Annotated[str, Field(pattern="^[0-9a-f]{64}$")] | None  # Only a regular file has one.


class Provenance(Record):
    """This record says how a model was made.

    Loading checks only the types of the options, so that a model with an option of a later release can still predict.
    """

    release: str
    options: dict[str, OptionValue]
    data: TrainingFile


def target_options(schema: Schema) -> dict[str, OptionValue]:
    """Return the options that select a schema's target and positive class by name, however they were first chosen."""
    options: dict[str, OptionValue] = {"target": schema.target.name}
    if schema.positive is not None:
        labelled = zip(schema.target.values, schema.label_class, strict=True)
        labels = [label for label, label_class in labelled if label_class == schema.positive]
        # The name of a merged class, such as "b or a", lists its labels in the order in which they were given.
        padded_name = f" or {schema.positive_label} or "
        options["positive"] = sorted(labels, key=lambda label: padded_name.find(f" or {label} or "))
    return options
