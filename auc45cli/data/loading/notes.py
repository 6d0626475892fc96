"""What a user is told about how the training file was read."""

from collections.abc import Sequence

from auc45cli.data.kinds.category import Category
from auc45cli.data.kinds.number import Number
from auc45cli.data.loading.roles import Roles
from auc45cli.data.loading.screening import CLOCK, DATES, IDENTIFIER
from auc45cli.data.schema import Column, Schema
from auc45cli.errors import quoted_list, shell_flag

_MANY_CATEGORIES = 20


def reading_notes(schema: Schema, told_nominal: Sequence[str]) -> list[str]:
    notes = ["decimal commas"] if schema.spelling.decimal == "," else []
    for column in schema.columns:
        if note := column.training_note():
            notes.append(note)
        numeric_values = sum(value[:1].isdigit() for value in column.values)
        if 2 * numeric_values > len(column.values) > _MANY_CATEGORIES and column.name not in told_nominal:
            notes.append(f"{column.name} as categories, though most look like numbers (see --numeric)")
    for column in (schema.target, *schema.columns):
        if isinstance(column, Category):
            notes += [
                f"{word!r} as {column.values[code]!r} in {column.name}" for word, code in column.spellings.items()
            ]
    return notes


def suggested_flags(aside: dict[str, str], roles: Roles) -> list[str]:
    identifiers = [name for name, reason in aside.items() if reason == IDENTIFIER]
    times = [name for wanted in (DATES, CLOCK) for name, reason in aside.items() if reason == wanted]
    suggestions = []
    if identifiers and not roles.group:
        suggestions.append(f"{shell_flag('--group', identifiers[0])} tests on rows whose {identifiers[0]} is new")
    if times and not roles.time:
        suggestions.append(f"{shell_flag('--time', times[0])} trains on earlier rows and tests on later ones")
    return suggestions


def word_warning(columns: Sequence[Column]) -> list[str]:
    found = [f"{quoted_list(one.words)} in {one.name!r}" for one in columns if isinstance(one, Number) and one.words]
    if not found:
        return []
    return [f"Words among numbers count as missing: {'; '.join(found)}. --nominal reads a column as categories."]
