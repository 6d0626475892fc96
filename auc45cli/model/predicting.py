"""A model applied to a source, batch by batch."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

import numpy as np

from auc45cli.arrays import Floats, Ints
from auc45cli.data.encoder import Encoder
from auc45cli.data.source import Batch, ReadRequest, Source
from auc45cli.errors import DataError, count_noun, quoted
from auc45cli.model.drift import Drift, DriftCounts
from auc45cli.model.forms.classifier import Predictions
from auc45cli.model.trained import TrainedModel
from auc45cli.options import Options
from auc45cli.threads import parallel_map

Result = TypeVar("Result")


@dataclass(frozen=True)
class PredictedBatch:
    batch: Batch
    values: Floats
    predictions: Predictions


class BatchPredictor:
    def __init__(
        self,
        model: TrainedModel,
        source: Source,
        options: Options,
        progress: Callable[[str], None],
        costs: Sequence[float | str] = (),
    ) -> None:
        """`costs` are those of a miss and of a false alarm, if rows are to be costed."""
        self.model, self.source, self.jobs, self.progress = model, source, options.get("jobs"), progress
        self.encoder = Encoder(model.schema, model.classifier.used_columns(), source, options, costs)
        self.drift = Drift(model)
        self.rows = self.unlabelled = self.skipped = 0

    def run(
        self,
        finish: Callable[[PredictedBatch], Result],
        *,
        target: bool = False,
        everything: bool = False,
        reserved: Collection[str] = (),
        settle: Callable[[Batch], None] = lambda _: None,
    ) -> Iterator[Result]:
        """`finish` each batch on the thread that read it. `settle` sees the first that has rows, before that."""

        def work(parse: Callable[[], Batch]) -> tuple[Batch, Counter[str], DriftCounts, Result]:
            batch = parse()
            encoded = self.encoder.encode(batch)
            answers = self.model.classifier.predict(encoded.values)
            counts = self.drift.count(encoded.values, answers)
            return (
                replace(batch, columns={}, typed=None),
                encoded.unseen,
                counts,
                finish(PredictedBatch(batch, encoded.values, answers)),
            )

        wanted = replace(self.encoder.wanted(target=target, everything=everything), reserved=reserved)
        chunks = self._settled(wanted, settle)
        for batch, unseen, counts, result in parallel_map(work, chunks, self.jobs, self.source.is_ready):
            self.rows += len(batch)
            self.skipped += batch.skipped
            self.drift.add(counts, unseen)
            self.progress(f"Predicting: {self.rows:,} rows")
            yield result

    def _settled(self, wanted: ReadRequest, settle: Callable[[Batch], None]) -> Iterator[Callable[[], Batch]]:
        """The source's jobs, once the first batch with any rows has settled its conventions."""
        chunks = self.source.chunks(wanted)
        for parse in chunks:
            batch = parse()
            if len(batch):
                self.encoder.settle(batch, wanted)
                settle(batch)
            yield partial(replace, batch)
            if len(batch):
                break
        yield from chunks

    def labelled(self) -> tuple[Ints, Predictions, Floats | None]:
        """For the rows that have a label: their true classes, the answers, and what a mistake on each costs."""

        def finish(done: PredictedBatch) -> tuple[Ints, Predictions, Floats | None]:
            labels = self.encoder.labels(done.batch)
            return labels, done.predictions, self.encoder.costs(done.batch, done.values, labels)

        parts = list(self.run(finish, target=True))
        actual = np.concatenate([np.empty(0, np.intp), *(labels for labels, _, _ in parts)])
        known = actual >= 0
        self.unlabelled = int((~known).sum())
        if not known.any():
            raise DataError(f"{self.source.name} has no {'rows with a label' if len(actual) else 'rows'}.")
        joined = (
            np.concatenate([getattr(answers, name) for _, answers, _ in parts])[known] for name in vars(parts[0][1])
        )
        costs = [some for _, _, some in parts if some is not None]
        return actual[known], Predictions(*joined), np.concatenate(costs)[known] if costs else None

    def warnings(self) -> list[str]:
        notes = [
            f"{count_noun(rows, 'row')} had a value of {quoted(name)} that training never saw."
            for name, rows in self.drift.unseen.items()
        ]
        notes += [*self.source.warnings, *(f"Skipped {what}." for what in self.source.skipped)]
        if self.source.total_line:
            notes.append(f"{self.source.where(self.source.total_line)} looks like a row of totals, but was answered.")
        if not self.source.has_header:
            notes.append(
                f"{self.source.name} has no header, so its columns were taken to be in the training file's order."
            )
        if self.skipped:
            notes.append(f"Skipped {self.skipped:,} rows that were empty or repeated the header.")
        if self.unlabelled:
            notes.append(f"Left out {count_noun(self.unlabelled, 'row')} with no label.")
        return notes
