"""This module evaluates a trained model on the labelled rows of a file or table. It imports nothing from `learn`."""

from collections.abc import Callable

from auc45cli.data.costs import costs_in
from auc45cli.data.formats.opening import Data, open_source
from auc45cli.metrics.evaluation import Evaluation
from auc45cli.metrics.held_out import HeldOutPredictions
from auc45cli.model.predicting import BatchPredictor
from auc45cli.model.trained import TrainedModel
from auc45cli.options import Options


def score(model: TrainedModel, data: Data, options: Options, progress: Callable[[str], None]) -> Evaluation:
    """Return a model's figures on some rows. It uses the costs that the model was trained with, unless given others."""
    schema = model.schema
    with open_source(data, options, schema.expected()) as source:
        predictor = BatchPredictor(model, source, options, progress, costs_in({**model.policy, **options}))
        labels, predictions, costs = predictor.predict_labelled_rows()
    held_out = HeldOutPredictions(
        labels=labels,
        predicted=predictions.label,
        scores=predictions.scores,
        costs=costs,
        method=f"the rows of {source.name}",
    )
    return Evaluation(schema.classes, schema.positive, held_out, options.get("beta"), predictor.warnings())
