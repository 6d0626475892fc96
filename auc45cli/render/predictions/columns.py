"""The columns that `predict` adds, worked out once for each distinct answer in a batch."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from auc45cli.arrays import Ints
from auc45cli.model.predicting import PredictedBatch
from auc45cli.model.trained import TrainedModel
from auc45cli.model.tree import BLEND
from auc45cli.render.predictions.reasons import reasons


@dataclass(frozen=True)
class Added:
    columns: dict[str, list[Any]]  # By the keys of `added_names`, each with one value for each distinct answer.
    index: Ints  # [rows]. Each row's answer.


def added_columns(model: TrainedModel, done: PredictedBatch, explain: bool, *, typed: bool = False) -> Added:
    """Predictions are text unless they are `typed`."""
    classes = model.schema.typed_classes if typed else model.schema.classes
    answers, n_outcomes = done.answers, len(model.classifier.outcomes.label)
    blended = answers.outcome == BLEND
    texts, reason = reasons(model, done) if explain else ([], answers.outcome)
    n_shared = len(texts) if explain else n_outcomes  # A reason is of one outcome, but an outcome may have several.
    key = np.where(blended, n_shared + np.cumsum(blended) - 1, reason)  # Each blended row is its own answer.
    example = np.full(n_shared + int(blended.sum()), -1)
    example[key] = np.arange(len(key))
    rows = example[example >= 0]
    label, scores = answers.label[rows], answers.scores[rows]
    columns: dict[str, list[Any]] = {
        "prediction": [classes[one] for one in label.tolist()],
        "score": model.headline_scores(label, scores).tolist(),
        "rule": [rule or None for rule in model.rule_ids[answers.outcome[rows]].tolist()],
    }
    if model.card:
        columns["points"] = answers.outcome[rows].tolist()
    if explain:
        columns["reason"] = [texts[at] for at in reason[rows].tolist()]
    if model.schema.positive is None:
        columns |= {f"score_{name}": own for name, own in zip(model.schema.classes, scores.T.tolist(), strict=True)}
    return Added(columns, (np.cumsum(example >= 0) - 1)[key])
