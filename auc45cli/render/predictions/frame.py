"""Predictions as a DataFrame."""

from typing import Any

import pandas as pd

from auc45cli.data.schema import LABEL_TYPES
from auc45cli.model.predicting import Predicted, Predictor
from auc45cli.render.predictions.columns import added_columns


def prediction_frame(predictor: Predictor, explain: bool) -> pd.DataFrame:
    """Labels come back in the type that they had in training, so that they compare equal to the target."""
    model = predictor.model
    names = model.added_names(predictor.source.names, explain=explain)
    one_against_rest = model.schema.classes != model.schema.target.values
    restore = LABEL_TYPES["text" if one_against_rest else model.schema.label_type]

    def finish(done: Predicted) -> pd.DataFrame:
        added = added_columns(model, done, explain)
        columns: dict[str, Any] = added.columns | {
            "prediction": [restore(label) for label in added.columns["prediction"]],
            "rule": pd.array(added.columns["rule"], dtype="Int64"),
        }
        return pd.DataFrame(columns).rename(columns=names).take(added.index)

    parts = list(predictor.run(finish))
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=list(names.values()))
