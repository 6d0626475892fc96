"""This module computes the columns that `predict` adds, once for each distinct prediction in a batch."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from auc45cli.arrays import Bools, Ints
from auc45cli.model.forms.one_rule_per_row import reported_scores
from auc45cli.model.predicting import PredictedBatch
from auc45cli.model.trained import TrainedModel
from auc45cli.model.tree import BLEND


@dataclass(frozen=True)
class Added:
    """This class holds the added columns of a batch in dictionary-encoded form."""

    # The keys are the usual names in `TrainedModel.added_names`. Each list has a value for each distinct prediction.
    columns: dict[str, list[Any]]
    index: Ints  # Shape [rows]. The position in those lists of each row's prediction.


def added_columns(model: TrainedModel, batch: PredictedBatch, explain: bool, *, typed: bool = False) -> Added:
    """Return a batch's added columns. With `typed`, labels have their type from training, and otherwise are text."""
    predictions = batch.predictions
    # Rows with the same outcome get the same values. One outcome may have several reasons, so under `explain` the rows
    # are grouped by their reason.
    group = predictions.outcome
    n_groups = len(model.classifier.outcomes.label)
    if explain:
        from auc45cli.render.views.view import view_of

        reasons, group = view_of(model).reasons(batch.encoded.values, predictions)
        n_groups = len(reasons)
    examples, index = _example_rows(group, n_groups, is_alone=predictions.outcome == BLEND)

    schema = model.schema
    classes = schema.typed_classes if typed else schema.classes
    labels = predictions.label[examples]
    scores = predictions.scores[examples]
    outcomes = predictions.outcome[examples]
    columns: dict[str, list[Any]] = {
        "prediction": [classes[label] for label in labels.tolist()],
        "score": reported_scores(labels, scores, schema.positive).tolist(),
        "rule": [rule_id or None for rule_id in model.rule_ids[outcomes].tolist()],
        **model.classifier.added_columns(outcomes),
    }
    if explain:
        columns["reason"] = [reasons[position] for position in group[examples].tolist()]
    if schema.positive is None:
        for name, class_scores in zip(schema.classes, scores.T.tolist(), strict=True):
            columns[f"score_{name}"] = class_scores
    return Added(columns, index)


def _example_rows(group: Ints, n_groups: int, is_alone: Bools) -> tuple[Ints, Ints]:
    """Return one row of each group that occurs, and the position among those rows of each row's group.

    A row that `is_alone` marks forms a group of its own, as a blended row must, since its scores are its own.
    """
    group = np.where(is_alone, n_groups + np.cumsum(is_alone) - 1, group)
    example = np.full(n_groups + int(is_alone.sum()), -1)
    example[group] = np.arange(len(group))
    occurs = example >= 0
    return example[occurs], (np.cumsum(occurs) - 1)[group]
