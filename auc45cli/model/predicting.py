"""This module applies a model to a source of rows, one batch at a time and on several threads."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import TypeVar

import numpy as np

from auc45cli.arrays import Floats, Ints
from auc45cli.data.amounts import WEIGHT_AND_COUNT_REASONS
from auc45cli.data.encoder import Encoded, Encoder
from auc45cli.data.source import Batch, ReadRequest, Source
from auc45cli.errors import DataError, count_noun, quoted, shell_flag
from auc45cli.model.drift import Drift, DriftCounts
from auc45cli.model.forms.classifier import Predictions
from auc45cli.model.trained import TrainedModel
from auc45cli.model.wording import has_rare_categories
from auc45cli.options import Options
from auc45cli.threads import parallel_map

Result = TypeVar("Result")


@dataclass(frozen=True)
class PredictedBatch:
    """This class holds one batch of rows together with the model's predictions for them."""

    batch: Batch
    encoded: Encoded  # The values that the model was given.
    predictions: Predictions


@dataclass(frozen=True)
class LabelledPredictions:
    """This class holds a model's predictions for labelled rows. Each array has an entry for each row."""

    labels: Ints  # The true classes.
    predictions: Predictions
    weights: Floats | None
    costs: Floats | None  # The cost of a mistake on each row, if costs were given.


class BatchPredictor:
    """A batch predictor streams one source through a model, and counts the rows and their drift as it goes."""

    def __init__(
        self,
        model: TrainedModel,
        source: Source,
        options: Options,
        progress: Callable[[str], None],
        costs: Sequence[float | str] = (),
    ) -> None:
        """Match the source's columns to the model's.

        `costs` holds the cost of a false negative and that of a false positive, each as a number or a column's name.
        It is empty if mistakes have no costs.
        """
        self.model = model
        self.source = source
        self.jobs = options.get("jobs")
        self.progress = progress
        self.encoder = Encoder(model.schema, model.classifier.used_columns(), source, options, costs)
        self.drift = Drift(model)
        self.rows = 0  # The number of rows predicted so far.
        self.unlabelled = 0  # The number of rows that were left out for having no label.
        self.skipped = 0  # The number of rows that were empty or repeated the header.

    def run(
        self,
        process: Callable[[PredictedBatch], Result],
        *,
        target: bool = False,
        read_all_columns: bool = False,
        output_names: Collection[str] = (),
        on_first_batch: Callable[[Batch], None] = lambda _: None,
    ) -> Iterator[Result]:
        """Predict each batch, and yield what `process` makes of it, in the source's order.

        process: This runs on the thread that parsed the batch, so that formatting the output is parallel too.
        target: Read the target column as well as the columns that the model uses.
        read_all_columns: Read every column of the source.
        output_names: These are the names of the columns that the caller will add to the rows.
        on_first_batch: This is called once, with the first batch that has rows, before that batch is predicted.
        """

        def predict_batch(parse: Callable[[], Batch]) -> tuple[Batch, Counter[str], DriftCounts, Result]:
            batch = parse()
            encoded = self.encoder.encode(batch)
            predictions = self.model.classifier.predict(encoded.values)
            drift_counts = self.drift.count(encoded, predictions)
            result = process(PredictedBatch(batch, encoded, predictions))
            # Only the batch's row counts are still needed, so its cells can be freed while the result waits its turn.
            batch_without_cells = replace(batch, columns={}, arrow_batch=None)
            return batch_without_cells, encoded.unseen, drift_counts, result

        request = replace(
            self.encoder.read_request(target=target, read_all_columns=read_all_columns), output_names=output_names
        )
        parsers = self._batch_parsers(request, on_first_batch)
        for batch, unseen, counts, result in parallel_map(predict_batch, parsers, self.jobs, self.source.is_ready):
            self.rows += len(batch)
            self.skipped += batch.skipped
            self.drift.add(counts, unseen)
            self.progress(f"Predicting: {self.rows:,} rows")
            yield result

    def _batch_parsers(
        self, request: ReadRequest, on_first_batch: Callable[[Batch], None]
    ) -> Iterator[Callable[[], Batch]]:
        """Yield a function for each batch of the source, which returns that batch when a worker thread calls it.

        The first batch that has rows decides the file's decimal mark and date order, which all later batches need.
        The batches up to that one are therefore parsed here, and their functions only hand them over.
        """
        parsers = self.source.chunks(request)
        for parse in parsers:
            batch = parse()
            if len(batch):
                self.encoder.infer_conventions(batch, request)
                on_first_batch(batch)
            yield partial(replace, batch)
            if len(batch):
                break
        yield from parsers

    def predict_labelled_rows(self) -> LabelledPredictions:
        """Predict every row that has a label, as often as its count says. Raise DataError if no row has a label."""

        def add_labels(predicted: PredictedBatch) -> tuple[Ints, Predictions, Encoded, Floats | None]:
            labels = self.encoder.labels(predicted.batch)
            costs = self.encoder.costs(predicted.batch, predicted.encoded.values, labels)
            return labels, predicted.predictions, predicted.encoded.without_values(), costs

        results = list(self.run(add_labels, target=True))
        if not results:
            raise DataError(f"{self.source.name} has no rows.")
        label_parts, prediction_parts, encoded_parts, cost_parts = zip(*results, strict=True)
        labels = np.concatenate(label_parts)
        self.unlabelled = int((labels < 0).sum())
        rows, weights = self.encoder.repeat_labelled_rows(
            encoded_parts, labels, n_columns=len(self.model.schema.classes)
        )
        costs = None if cost_parts[0] is None else np.concatenate(cost_parts)[rows]
        return LabelledPredictions(labels[rows], _concatenate(prediction_parts, rows), weights, costs)

    def unused_amount_warnings(self) -> list[str]:
        """Warn if the source has the column that held the weights or counts in training, and no option names it."""
        warnings = []
        for option, reason in WEIGHT_AND_COUNT_REASONS.items():
            for name, why in self.model.schema.ignored.items():
                is_unused = not any(self.encoder.options.get(other) for other in WEIGHT_AND_COUNT_REASONS)
                if why == reason and name in self.source.names and is_unused:
                    flag = shell_flag(f"--{option}", name)
                    warnings.append(
                        f"Each row counted once, although {quoted(name)} held {reason} in training. {flag} uses them."
                    )
        return warnings

    def warnings(self) -> list[str]:
        """Return warnings about the rows that have been read. `self.drift` has the warning about drift."""
        source = self.source
        pooled = {column.name for column in self.model.schema.columns if has_rare_categories(column)}
        warnings = [
            f"{count_noun(n_rows, 'row')} had a value of {quoted(name)} that training "
            f"{'seldom or never' if name in pooled else 'never'} saw."
            for name, n_rows in self.drift.unseen.items()
        ]
        warnings += source.warnings
        warnings += self.encoder.warnings
        warnings += [f"Skipped {description}." for description in source.skipped]
        if source.total_line:
            warnings.append(
                f"{source.where(source.total_line)} looks like a row of totals, but was given a prediction."
            )
        if not source.has_header:
            warnings.append(
                f"{source.name} has no header, so its columns were taken to be in the training file's order."
            )
        if self.skipped:
            warnings.append(f"Skipped {count_noun(self.skipped, 'row')} that held nothing or repeated the header.")
        if self.unlabelled:
            warnings.append(f"Left out {count_noun(self.unlabelled, 'row')} with no label.")
        return warnings


def _concatenate(parts: Sequence[Predictions], rows: Ints) -> Predictions:
    """Join the predictions of several batches, and return those of the given rows."""
    arrays = {}
    for field in fields(Predictions):
        arrays[field.name] = np.concatenate([getattr(part, field.name) for part in parts])[rows]
    return Predictions(**arrays)
