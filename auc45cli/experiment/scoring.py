"""A model's figures on labelled rows that had no part in its training."""

from collections.abc import Callable

from auc45cli.data.formats.opening import Data, open_source
from auc45cli.data.kinds.amounts import costs_in
from auc45cli.metrics.evaluation import Evaluation
from auc45cli.model.predicting import BatchPredictor
from auc45cli.model.trained import TrainedModel
from auc45cli.options import Options


def score(model: TrainedModel, data: Data, options: Options, progress: Callable[[str], None]) -> Evaluation:
    with open_source(data, options, model.schema.expected()) as source:
        predictor = BatchPredictor(model, source, options, progress, costs_in({**model.policy, **options}))
        actual, answers, costs = predictor.labelled()
    return Evaluation(
        classes=model.schema.classes,
        positive_class=model.schema.positive,
        actual=actual,
        predicted=answers.label,
        scores=answers.scores,
        method=f"the rows of {source.name}",
        costs=costs,
        beta=options.get("beta"),
        warnings=predictor.warnings(),
    )
