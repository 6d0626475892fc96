"""This module returns predictions as a DataFrame. It is separate because the file writers must not import pandas."""

from typing import Any

import pandas as pd

from auc45cli.model.predicting import BatchPredictor, PredictedBatch
from auc45cli.render.predictions.columns import added_columns


def prediction_frame(predictor: BatchPredictor, explain: bool) -> pd.DataFrame:
    """Return the columns that `predict` adds, with one row for each input row."""
    model = predictor.model
    names = model.added_names(predictor.source.names, explain=explain)

    def batch_frame(predicted: PredictedBatch) -> pd.DataFrame:
        added = added_columns(model, predicted, explain, typed=True)
        # A row may have no rule, so that column needs pandas' nullable integers.
        columns: dict[str, Any] = added.columns | {"rule": pd.array(added.columns["rule"], dtype="Int64")}
        return pd.DataFrame(columns).rename(columns=names).take(added.index)

    frames = [frame for frame in predictor.run(batch_frame) if len(frame)]
    if not frames:
        return pd.DataFrame(columns=list(names.values()))
    return pd.concat(frames, ignore_index=True)
