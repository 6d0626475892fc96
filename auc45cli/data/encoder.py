"""This module converts new rows to arrays. It follows a model's schema, and never infers a column's kind again."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import TYPE_CHECKING, Literal

import numpy as np

from auc45cli.arrays import Floats, Ints
from auc45cli.data import arrow
from auc45cli.data.amounts import (
    WEIGHT_AND_COUNT_REASONS,
    check_total_count,
    check_weights,
    costs_in,
    row_costs,
    whole_counts,
)
from auc45cli.data.cells.spelling import MISSING_NUMBER, LooseMatcher, without_full_stop
from auc45cli.data.column import Cells
from auc45cli.data.dataset import Dataset
from auc45cli.data.kinds.conventions import InferredFormat, Interpretations, infer_convention
from auc45cli.data.kinds.date import DATE_ORDER
from auc45cli.data.kinds.number import DECIMAL, Number
from auc45cli.data.kinds.predictor import GetCells, Predictor, ReadContext, Spelling
from auc45cli.data.markers import describe_unknown_column, markers_by_column, naming_unknown_columns
from auc45cli.data.schema import Schema
from auc45cli.data.source import Batch, ReadRequest, Source
from auc45cli.errors import DataError, UsageError, map_collecting_errors, quoted, quoted_list, suggest_name
from auc45cli.options import Options, as_texts

if TYPE_CHECKING:
    from auc45cli.data.selection import RowSelector


@dataclass(frozen=True)
class Encoded:
    """An Encoded holds the predictors' values for one batch."""

    # Shape [columns, rows]. A predictor has its index in the schema, and only the used ones are filled in. Columns of
    # costs, weights and counts that are not predictors come after the schema's columns.
    values: Floats
    unseen: Counter[str]  # For each predictor's name, the number of rows whose category did not occur in training.
    weights: Floats | None = None  # [rows]. The weights from --weight, or else from the file format.
    counts: Ints | None = None  # [rows]. Under --count, this is how many times each row is repeated.

    def without_values(self) -> "Encoded":
        """Return the rows' weights and counts without their values, so that the caller need not keep those."""
        weights = None if self.weights is None else self.weights.copy()
        return Encoded(np.empty((0, self.values.shape[1])), self.unseen, weights, self.counts)

    @property
    def total_weights(self) -> Floats | None:
        """Return the weight of each row together with all its repeats, or None if every row counts once."""
        if self.counts is None:
            return self.weights
        return self.counts.astype(float) if self.weights is None else self.counts * self.weights


class Encoder:
    """An Encoder finds a model's input columns in a source by name, and converts batches of them.

    The file's decimal mark and date order are inferred from the first batch. A later cell that conflicts with them
    is an error, so no value depends on where a batch ends.
    """

    def __init__(
        self, schema: Schema, used: Collection[int], source: Source, options: Options, costs: Sequence[float | str] = ()
    ) -> None:
        """Find the input columns of the `used` predictors, and any columns of costs, weights or counts."""
        self.schema = schema
        self.source = source
        self.options = options
        self.warnings: list[str] = []
        self.decimal: str | None = None  # The file's decimal mark, once it has been inferred.
        self._context: ReadContext | None = None
        self._float_positions: set[int] = set()  # The positions of the columns that may be parsed straight to floats.
        self._name_matcher = LooseMatcher(source.names)
        self.spelling = self._spelling_with_markers(as_texts(options.get("na")))
        self.selector = self._row_selector() if options.get("where") else None

        # The key is the predictor's index in `Encoded.values`.
        self._predictors: dict[int, Predictor] = {index: schema.predictor(index) for index in sorted(used)}
        purposes = dict.fromkeys(self._input_names(), "the model needs")
        # Each cost is an int if it is an index in `Encoded.values`, and a float if it is a fixed amount.
        self._costs = [self._add_number_column(cost) if isinstance(cost, str) else float(cost) for cost in costs]
        for name in self._input_names():
            purposes.setdefault(name, "holds the costs")
        self._weight_index = self._add_column_of_option("weight")
        self._count_index = self._add_column_of_option("count")
        if self._weight_index is not None and self._weight_index == self._count_index:
            raise UsageError("One column cannot be given to both --weight and --count.")
        purposes = dict.fromkeys(self._input_names(), "an option names") | purposes
        positions = map_collecting_errors(purposes, lambda name: self._find_column(name, purposes[name]))
        self._positions = dict(zip(purposes, positions, strict=True))

    def _row_selector(self) -> "RowSelector":
        """Apply --where to the source. A column that the model reads as categories is text there too."""
        from auc45cli.data.selection import RowSelector  # This imports sqlglot, which is slow.

        derivations = self.schema.derivations
        columns = [*self.schema.columns, *(column for derivation in derivations for column in derivation.inputs)]
        nominal = [column.name for column in columns if column.kind == "nominal" and column.name in self.source.names]
        options: Options = self.options | {"nominal": nominal, "numeric": None, "derive": None}
        formulas = {derivation.name: derivation.formula for derivation in derivations}
        return RowSelector(self.source, options, self.spelling, formulas)

    def _spelling_with_markers(self, given: Sequence[str]) -> Spelling:
        """Return the model's spelling with further values of --na, and warn of any that names an unknown column."""
        spelling = self.schema.spelling
        if not given:
            return spelling
        # The source's columns come first, so that positions refer to it. Each has the name that it had in training.
        matcher = LooseMatcher(self.schema.names)
        names = [
            name if (index := matcher.find(name)) is None else self.schema.names[index] for name in self.source.names
        ]
        names = list(dict.fromkeys([*names, *self.schema.names]))
        for value in naming_unknown_columns([value for value in given if value not in spelling.na], names):
            problem = describe_unknown_column(value, self.source.name, names)
            self.warnings.append(f"{problem} Only a cell that is the whole of {quoted(value)} counts as missing.")
        column_na = dict(spelling.column_na)
        for name, markers in markers_by_column(given, names).items():
            column_na[name] = (*column_na.get(name, ()), *markers)
        return replace(spelling, na=(*spelling.na, *given), column_na=column_na)

    def _input_names(self) -> list[str]:
        """Return the names of the input columns that must be read."""
        return [name for predictor in self._predictors.values() for name in predictor.input_columns]

    def _add_column_of_option(self, option: Literal["weight", "count"]) -> int | None:
        """Add the column that an option names, if it is given, and return its index in `Encoded.values`."""
        positions = self.source.locate(as_texts(self.options.get(option)), option)
        if len(positions) > 1:
            raise UsageError(f"--{option} takes one column.")
        return self._add_number_column(self.source.names[positions[0]]) if positions else None

    def _add_number_column(self, name: str) -> int:
        """Add a column of numbers to those that are read, and return its index in `Encoded.values`.

        A numeric predictor keeps its own index and definition. Any other column comes after the schema's columns.
        """
        columns = self.schema.columns
        index = LooseMatcher([column.name for column in columns]).find(name)
        if index is not None and isinstance(columns[index], Number) and not columns[index].is_derived:
            self._predictors[index] = self.schema.predictor(index)
            return index
        for index, predictor in self._predictors.items():
            if index >= len(columns) and predictor.name == name:
                return index
        index = max(len(columns) - 1, *self._predictors, 0) + 1
        self._predictors[index] = Number(name=name)
        return index

    def _find_column(self, name: str, purpose: str) -> int:
        """Return a column's position in the source, or raise a DataError that gives its `purpose`."""
        source_names = self.source.names
        training_names = self.schema.names
        position = self._name_matcher.find(name)
        # A loose match is refused if training knew the matched name as a different column.
        if position is not None and (source_names[position] == name or source_names[position] not in training_names):
            return position
        if self.source.has_names:
            # Only a name that training did not have can be a misspelling of this one.
            new_names = [other for other in source_names if other not in training_names]
            advice = suggest_name(name, new_names).replace("Choose from", "It has") if new_names else ""
        else:
            advice = f"It has no header, and {len(source_names)} columns where training had {len(training_names)}."
        raise DataError(f"{self.source.name} has no column {quoted(name)}, which {purpose}. {advice}".rstrip())

    def _target_position(self) -> int:
        given = as_texts(self.options.get("target"))
        if given:
            return self.source.locate(given, "target")[0]
        return self._find_column(self.schema.target.name, "holds the true labels")

    def read_request(self, *, target: bool = False, read_all_columns: bool = False) -> ReadRequest:
        """Request the model's input columns. `target` adds the labels, and `read_all_columns` all the others."""
        needed = set(self._positions.values())
        if target:
            needed.add(self._target_position())
        # A model with no splits needs no column, but one must be read to count the rows.
        positions = sorted(needed) or [0]
        # If a file has only input columns, a blank row is a row of missing values. If it has other columns too, such
        # as a label, then a row that is blank throughout is skipped.
        input_names = {
            name for index in range(len(self.schema.columns)) for name in self.schema.predictor(index).input_columns
        }
        return ReadRequest(
            range(len(self.source.fields)) if read_all_columns else positions,
            keep_text=read_all_columns,
            wants_all_columns=read_all_columns,
            keep_blank_rows=input_names.issuperset(self.source.names),
        )

    def infer_conventions(self, first_batch: Batch, request: ReadRequest) -> None:
        """Infer the file's decimal mark and date order. Call this once, before any rows are encoded.

        The request is updated so that later batches parse columns of numbers straight to floats where that is safe.
        """
        get_cells = partial(self._cells, first_batch)
        decimal = self._infer_decimal(get_cells)
        self.decimal = decimal.choice
        date_orders = self._infer_date_orders(get_cells)
        self._context = ReadContext(self.spelling, decimal, date_orders, self.options.get("date_order"))
        if decimal.choice and not decimal.differs_from_default and self.source.is_text:
            self._float_positions = self._positions_accepting_floats()
            request.numeric = () if request.keep_text else self._float_positions
            request.decimal = decimal.choice

    def _infer_decimal(self, get_cells: GetCells) -> InferredFormat:
        source = self.source
        evidence: list[Interpretations] = []
        for predictor in self._predictors.values():
            evidence += predictor.decimal_evidence(get_cells, self.spelling)
        model_mark = self.spelling.decimal
        # A decimal comma is so unusual in a comma-separated file that only a model from such a file expects one.
        if source.is_comma_separated and not self.spelling.comma_separated:
            model_mark = None
        return infer_convention(
            DECIMAL,
            evidence,
            given=self.options.get("decimal") or source.declared_decimal,
            default=model_mark or source.usual_decimal,
            prefer_default=source.is_comma_separated,
        )

    def _infer_date_orders(self, get_cells: GetCells) -> dict[str | None, InferredFormat]:
        """Infer one date order for each set of columns that shared an order in training."""
        given = self.options.get("date_order")
        evidence: dict[str | None, list[Interpretations]] = {}
        for predictor in self._predictors.values():
            for training_order, column in predictor.date_order_evidence(get_cells, self.spelling, given):
                evidence.setdefault(training_order, []).append(column)
        return {
            order: infer_convention(DATE_ORDER, columns, given=given, default=order, prefer_default=order is not None)
            for order, columns in evidence.items()
        }

    def _positions_accepting_floats(self) -> set[int]:
        """Return the positions of the input columns whose text no predictor needs."""
        # The fast path knows only the markers that apply to every column.
        positions = {position for name, position in self._positions.items() if name not in self.spelling.column_na}
        for predictor in self._predictors.values():
            if not predictor.accepts_floats:
                positions -= {self._positions[name] for name in predictor.input_columns}
        return positions

    def _cells(self, batch: Batch, name: str) -> Cells:
        """Return an input column's cells in a batch, as floats if the fast path can parse them."""
        position = self._positions[name]
        array = batch.columns[position]
        if position in self._float_positions and arrow.is_text(array):
            numbers = arrow.try_parse_floats(array, self.decimal, [*MISSING_NUMBER, *self.spelling.na])
            if numbers is not None:
                return Cells.from_array(self.source, position, batch.line_numbers, numbers)
        return Cells.from_batch(self.source, position, batch)

    def encode(self, batch: Batch) -> Encoded:
        """Return the used predictors' values for a batch. One DataError reports all the columns with a bad cell."""
        values = np.empty((max(self._predictors, default=0) + 1, len(batch)))
        unseen: Counter[str] = Counter()
        get_cells = cache(partial(self._cells, batch))  # Several derived columns may read one input.

        def read_predictor(index: int) -> None:
            assert self._context is not None
            predictor = self._predictors[index]
            result = predictor.read(get_cells, self._context)
            values[index] = result.values
            if result.n_unseen:
                unseen[predictor.name] = result.n_unseen

        if len(batch):
            map_collecting_errors(self._predictors, read_predictor)
        return Encoded(values, unseen, self._weights(batch, values), self._counts(batch, values))

    def _weights(self, batch: Batch, values: Floats) -> Floats | None:
        """Return the weights of a batch's rows, or raise DataError if one is missing or negative."""
        weights: Floats | None = batch.weights if self._weight_index is None else values[self._weight_index]
        if weights is not None:
            check_weights(weights, lambda row: self.source.where(batch.line_numbers[row]))
        return weights

    def _counts(self, batch: Batch, values: Floats) -> Ints | None:
        """Return how many times each of a batch's rows is repeated, or None without --count."""
        if self._count_index is None:
            return None
        name = self._predictors[self._count_index].name
        return whole_counts(
            values[self._count_index],
            name,
            lambda row: self.source.where(batch.line_numbers[row], self._positions[name]),
        )

    def repeat_labelled_rows(
        self, parts: Sequence[Encoded], labels: Ints, n_columns: int
    ) -> tuple[Ints, Floats | None]:
        """Return the rows of some batches that have a label, each as often as its count says, and their weights.

        `n_columns` is the number of values that the caller will keep for each of those rows.
        """
        rows = np.flatnonzero(labels >= 0)
        if not len(rows):
            raise DataError(f"{self.source.name} has no {'rows with a label' if len(labels) else 'rows'}.")
        if self._count_index is not None:
            counts = np.concatenate([part.counts for part in parts if part.counts is not None])[rows]
            check_total_count(counts, self._predictors[self._count_index].name, self.source.name, n_columns)
            rows = np.repeat(rows, counts)
        if all(part.weights is None for part in parts):
            return rows, None
        # An ARFF file may give weights in some of its batches only.
        weights = np.concatenate(
            [np.ones(part.values.shape[1]) if part.weights is None else part.weights for part in parts]
        )
        if not weights[rows].any():
            raise DataError(f"{self.source.name}: every row has weight 0.")
        return rows, weights[rows]

    def labels(self, batch: Batch) -> Ints:
        """Return each row's class, or -1 for a row with no label."""
        cells = Cells.from_batch(self.source, self._target_position(), batch)
        reader = self.schema.target.reader(self.spelling)

        def label_code(text: str) -> int | None:
            code = reader(text)
            # The rows of C4.5's files end with a full stop.
            return reader(without_full_stop(text)) if code == reader.unseen_index else code

        codes = np.array([label_code(text) for text in cells.unique_strings], float)
        is_unseen = codes == reader.unseen_index
        self.schema.target.check_decoded(cells, is_unseen, self.spelling)
        if is_unseen.any():
            known = quoted_list(self.schema.target.values)
            problem = f"is a label that the model never saw; it knows {known}. --na marks one as missing."
            raise cells.cell_error(is_unseen, problem)
        # A missing label gets the code -1, which selects the last element.
        class_of_code = np.array([*self.schema.label_class, -1])
        return class_of_code[np.nan_to_num(cells.expand_to_rows(codes), nan=-1).astype(np.intp)]

    def costs(self, batch: Batch, values: Floats, labels: Ints) -> Floats | None:
        """Return the cost of misclassifying each row of a batch, or None if no costs were given."""
        if not self._costs:
            return None
        costs = [values[cost] if isinstance(cost, int) else cost for cost in self._costs]
        return row_costs(costs, labels, self.schema.positive, lambda row: self.source.where(batch.line_numbers[row]))


def labelled_rows(schema: Schema, source: Source, options: Options) -> Dataset:
    """Read all the labelled rows of a source, with every predictor of a schema."""
    n_columns = len(schema.columns)
    encoder = Encoder(schema, range(n_columns), source, options, costs_in(options))
    request = encoder.read_request(target=True)
    parsed = (parse() for parse in source.chunks(request))
    batches = [batch for batch in parsed if len(batch)]
    if not batches:
        raise DataError(f"{source.name} has no rows.")
    encoder.infer_conventions(batches[0], request)
    parts = [encoder.encode(batch) for batch in batches]
    batch_labels = [encoder.labels(batch) for batch in batches]
    batch_costs = [
        encoder.costs(*arguments)
        for arguments in zip(batches, (part.values for part in parts), batch_labels, strict=True)
    ]
    labels = np.concatenate(batch_labels)
    rows, weights = encoder.repeat_labelled_rows(parts, labels, n_columns)
    return Dataset(
        values=np.hstack([part.values[:n_columns] for part in parts]).take(rows, axis=1),
        n_categories=schema.n_categories,
        labels=labels[rows],
        n_classes=len(schema.classes),
        positive=schema.positive,
        weights=weights,
        costs=np.concatenate([costs for costs in batch_costs if costs is not None])[rows]
        if costs_in(options)
        else None,
    )


def options_for_test_rows(options: Options, schema: Schema, source: Source) -> tuple[Options, list[str]]:
    """Adapt the options of a training to its test file, and return a note on each one that does not apply there.

    The options may give positions, which could differ in the test file. So the weights and the counts are given their
    names from training, and the target and the markers of missing values are left to the schema.

    A test file without a column of weights or counts is taken to be the population itself.
    """
    adapted: Options = options | {"target": None, "na": None}
    notes = []
    for option, reason in WEIGHT_AND_COUNT_REASONS.items():
        name = next((name for name, why in schema.ignored.items() if why == reason), None)
        if name is not None and LooseMatcher(source.names).find(name) is None:
            notes.append(f"{source.name} has no column {quoted(name)}, so each of its rows counts once.")
            name = None
        adapted[option] = name
    return adapted, notes
