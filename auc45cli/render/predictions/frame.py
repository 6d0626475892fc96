"""Predictions as a DataFrame."""

from typing import Any

import pandas as pd

from auc45cli.model.predicting import BatchPredictor, PredictedBatch
from auc45cli.render.predictions.columns import added_columns


def prediction_frame(predictor: BatchPredictor, explain: bool) -> pd.DataFrame:
    model = predictor.model
    names = model.added_names(predictor.source.names, explain=explain)

    def finish(done: PredictedBatch) -> pd.DataFrame:
        added = added_columns(model, done, explain, typed=True)
        columns: dict[str, Any] = added.columns | {"rule": pd.array(added.columns["rule"], dtype="Int64")}
        return pd.DataFrame(columns).rename(columns=names).take(added.index)

    parts = [part for part in predictor.run(finish) if len(part)]
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=list(names.values()))
