"""This module evaluates a trained model on the labelled rows of a file or table. It imports nothing from `learn`."""

from collections.abc import Callable

from auc45cli.data.amounts import costs_in
from auc45cli.data.encoder import options_for_test_rows
from auc45cli.data.formats.opening import Data, open_source
from auc45cli.metrics.evaluation import Evaluation
from auc45cli.metrics.held_out import HeldOutPredictions
from auc45cli.model.predicting import BatchPredictor
from auc45cli.model.trained import TrainedModel
from auc45cli.options import Options


def score(
    model: TrainedModel, data: Data, options: Options, progress: Callable[[str], None], *, is_test_file: bool = False
) -> Evaluation:
    """Return a model's figures on some rows. It uses the costs that the model was trained with, unless given others.

    With `is_test_file`, the options are those of the model's training, and name the columns of its training file.
    """
    schema = model.schema
    notes: list[str] = []
    with open_source(data, options, schema.expected()) as source:
        if is_test_file:
            options, notes = options_for_test_rows(options, schema, source)
        predictor = BatchPredictor(model, source, options, progress, costs_in({**model.policy, **options}))
        rows = predictor.predict_labelled_rows()
    held_out = HeldOutPredictions(
        labels=rows.labels,
        predicted=rows.predictions.label,
        scores=rows.predictions.scores,
        weights=rows.weights,
        costs=rows.costs,
        method=f"the rows of {source.name}",
    )
    warnings = [*predictor.warnings(), *predictor.unused_amount_warnings()]
    return Evaluation(schema.classes, schema.positive, held_out, options.get("beta"), warnings, notes)
