"""This module words the notes, warnings and suggestions about how the training file was read."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from auc45cli.data.cells.numbers import parse_numeral, unit_key
from auc45cli.data.kinds.category import Category
from auc45cli.data.kinds.number import Number
from auc45cli.data.kinds.time_of_day import TimeOfDay
from auc45cli.data.loading.identifiers import REASON_IDENTIFIER
from auc45cli.data.loading.name_hints import NameHints
from auc45cli.data.loading.predictors import Predictors
from auc45cli.data.loading.roles import Roles
from auc45cli.data.schema import Column, Schema
from auc45cli.errors import quoted_list, shell_flag

_MAX_NUMERIC_CATEGORIES = 20  # A column with more categories that look like numbers may be meant as numeric.
_MAX_NUMERAL_SAMPLE = 500
_MAX_MISSING_GROUP_SHARE = 0.5  # An identifier that more of the rows lack would hardly change the folds.


def reading_notes(schema: Schema, given_as_categories: Sequence[str]) -> list[str]:
    """Return phrases that say how columns were read: their units, their orders and any merged spellings."""
    notes = ["decimal commas"] if schema.spelling.decimal == "," else []
    codes = []
    like_numbers = []
    for column in schema.columns:
        if note := column.training_note():
            notes.append(note)
        n_values = len(column.values)
        mostly_numeric = 2 * sum(value[:1].isdigit() for value in column.values) > n_values
        if not mostly_numeric or column.name in given_as_categories:
            continue
        hints = NameHints(column.name)
        if hints.is_code or hints.is_identifier:
            codes.append(column.name)
        elif n_values > _MAX_NUMERIC_CATEGORIES and _are_mostly_numerals(column.values):
            like_numbers.append(column.name)
    if like_numbers:
        notes.append(f"{', '.join(like_numbers)} as categories, though most look like numbers (see --numeric)")
    if codes:
        notes.append(f"the codes in {', '.join(codes)} as categories")
    for column in (schema.target, *schema.columns):
        if isinstance(column, Category):
            for text, code in column.spellings.items():
                notes.append(f"{text!r} as {column.values[code]!r} in {column.name}")
    return notes


def _are_mostly_numerals(texts: Sequence[str]) -> bool:
    """Return whether --numeric could read most texts. It cannot read a range such as 8-18, or numbers in many units."""
    sample = texts[:: len(texts) // _MAX_NUMERAL_SAMPLE + 1]
    unit_counts = Counter(unit_key(numeral.unit) for numeral in map(parse_numeral, sample) if numeral)
    return 2 * max(unit_counts.values(), default=0) > len(sample)


def suggested_flags(predictors: Predictors, roles: Roles, *, has_groups: bool) -> list[str]:
    """Suggest --group for an ignored identifier that most rows have, and --time for a complete date or clock."""
    identifiers = [
        name
        for name, entities in predictors.identifiers.items()
        if predictors.ignored[name] == REASON_IDENTIFIER and np.isnan(entities).mean() < _MAX_MISSING_GROUP_SHARE
    ]
    times = predictors.times
    suggestions = []
    if identifiers and not has_groups:
        suggestions.append(f"{shell_flag('--group', identifiers[0])} tests on rows whose {identifiers[0]} is new")
    if times and not roles.time:
        suggestions.append(f"{shell_flag('--time', times[0])} trains on earlier rows and tests on later ones")
    return suggestions


def word_warnings(columns: Sequence[Column]) -> list[str]:
    """Return one warning that lists the words found among numbers or times, or none if there were no words."""
    phrases = [
        f"{quoted_list(column.words)} in {column.name!r}"
        for column in columns
        if isinstance(column, Number | TimeOfDay) and column.words
    ]
    if not phrases:
        return []
    return [f"Words among numbers count as missing: {'; '.join(phrases)}. --nominal reads a column as categories."]
