"""This module removes from a new model the training values that it does not need, which may be personal data."""

from dataclasses import replace

import numpy as np

from auc45cli.data.dataset import Dataset, effective_weights
from auc45cli.data.kinds.category import Category
from auc45cli.data.schema import Schema
from auc45cli.learn.rare_categories import category_counts, rare_categories
from auc45cli.model.forms.classifier import Classifier
from auc45cli.model.profile import Profile


def keep_needed_values(
    classifier: Classifier, schema: Schema, data: Dataset
) -> tuple[Classifier, Schema, tuple[Profile, ...]]:
    """Return the classifier, the schema and the profiles to save. The predictions do not change.

    An unused column keeps only its name and kind. A used column forgets the rare categories that no test names. It
    keeps the common ones, so that `predict` can tell when a category is new.
    """
    used_columns = classifier.used_columns()
    weights = effective_weights(data.weights)
    columns = [column if index in used_columns else column.unused() for index, column in enumerate(schema.columns)]
    profiles = []
    old_codes = {}
    for index in sorted(used_columns):
        column = columns[index]
        values = data.values[index]
        if isinstance(column, Category) and column.n_categories:
            is_kept = ~rare_categories(category_counts(data, index), data.class_counts())
            is_kept[list(classifier.named_categories(index))] = True
            if not is_kept.all():
                columns[index] = column.with_only(is_kept)
                old_codes[index] = np.append(np.flatnonzero(is_kept), column.n_categories)
                new_codes = np.where(is_kept, np.cumsum(is_kept) - 1, is_kept.sum())
                values = np.append(new_codes, np.nan).take(np.nan_to_num(values, nan=-1).astype(np.intp))
        profiles.append(Profile.from_values(index, values, weights, columns[index].n_categories))
    used_names = {columns[index].name for index in used_columns}
    derivations = tuple(
        own if own.name in used_names else replace(own, inputs=tuple(column.unused() for column in own.inputs))
        for own in schema.derivations
    )
    saved_schema = replace(schema, columns=tuple(columns), derivations=derivations)
    return classifier.recoded(old_codes), saved_schema, tuple(profiles)
