"""This module selects a table's labelled rows, and reads their counts, weights, costs, groups and times."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from auc45cli.arrays import Floats, Ints
from auc45cli.data import arrow
from auc45cli.data.amounts import check_total_count, check_weights, row_costs, whole_counts
from auc45cli.data.cells.spelling import MissingMarkers
from auc45cli.data.column import Cells
from auc45cli.data.kinds.category import Category
from auc45cli.data.kinds.conventions import InferredFormat, infer_convention
from auc45cli.data.kinds.number import DECIMAL, Number, NumberCandidate
from auc45cli.data.loading.positive import default_positive
from auc45cli.data.loading.predictors import Predictors, define_predictors
from auc45cli.data.loading.recognise import DefinedColumn, Recogniser
from auc45cli.data.loading.roles import Roles
from auc45cli.data.loading.table import Table
from auc45cli.data.loading.target import Target, given_spelling, read_target
from auc45cli.data.markers import describe_unknown_column, markers_by_column, naming_unknown_columns
from auc45cli.errors import DataError, quoted, shell_flag
from auc45cli.options import Options, as_texts

_MIXED_MARKS_ADVICE = (
    "A file has one decimal mark. Correct one of the columns, or leave it out with --ignore. "
    "With --decimal . or --decimal , the cells that have the other mark are not read as numbers."
)


class LabelledTable:
    """A LabelledTable is a view of a table without its unlabelled rows and without any row of totals.

    With --count, the view repeats each row in place, so that every later step sees the expanded table.
    """

    def __init__(self, table: Table, roles: Roles, options: Options) -> None:
        self.table = table
        self.source = table.source
        self.roles = roles
        self.options = options
        derived = tuple(derivation.name for derivation in table.derivations)
        self.spelling = replace(given_spelling(self.source, options), derived=derived)
        if not self.spelling.column_na.keys().isdisjoint(derived):
            raise DataError("--na does not apply to a derived column. Use CASE in its formula.")
        self._check_markers()

        # These are the indices of the selected rows. None selects them all, which avoids copying each column.
        self.rows: Ints | None = None
        if self.source.total_line:
            self.rows = np.flatnonzero(table.line_numbers != self.source.total_line)
        self._decimal_example = table.decimal_example
        self.counts: Ints | None = None  # [rows of the file]. The number of times that --count repeats each row.
        if roles.count:
            self._repeat_rows()

        self._positive_labels = as_texts(options.get("positive"))
        self.n_unlabelled = 0
        if roles.target is not None:
            self._select_labelled_rows(roles.target)
        self.line_numbers = table.line_numbers if self.rows is None else table.line_numbers[self.rows]

        # The expanded table has no column of counts, so that column gives no evidence of the conventions.
        self.recogniser = self._new_recogniser(without=set(roles.count).difference(roles.time))

    def _check_markers(self) -> None:
        """Raise DataError for a value of --na that looks like COLUMN=TEXT, but is neither that nor any cell's text."""
        table = self.table
        for value in naming_unknown_columns(self.spelling.na, self.source.names):
            text_columns = (table.cells(position) for position in table.chunks if table.has_text(position))
            if not any(arrow.is_among(cells.texts, [value]).any() for cells in text_columns):
                raise DataError(describe_unknown_column(value, self.source.name, self.source.names))

    def unmatched_marker_warnings(self) -> list[str]:
        """Warn of each value of --na that no cell has, since it may be misspelt."""
        table = self.table
        names = self.source.names
        warnings = []
        for value in self.spelling.na:
            if value in table.first_markers:
                continue
            by_column = markers_by_column([value], names)
            searches = [(position, by_column.get(names[position], (value,))) for position in table.chunks]
            is_for_unread_column = any(names.index(name) not in table.chunks for name in by_column)
            if not is_for_unread_column and not any(self._has_marker(*search) for search in searches):
                warnings.append(f"No cell matches {shell_flag('--na', value)}, so it had no effect.")
        return warnings

    def _has_marker(self, position: int, markers: Sequence[str]) -> bool:
        cells = self.table.cells(position)
        missing = MissingMarkers((), markers)
        if cells.has_text:
            return any(text in missing for text in cells.unique_strings)
        return cells.numbers is not None and bool(np.isin(cells.numbers, missing.numbers).any())

    def _select_labelled_rows(self, position: int) -> None:
        """Read the target, and leave out the rows that have no label."""
        cells = self._cells(position)
        self._target = read_target(
            cells, self._positive_labels, self.spelling, is_nominal=position in self.roles.nominal
        )
        self.n_unlabelled = len(cells) - len(self._target.rows)
        if self.n_unlabelled:
            self.rows = self._target.rows if self.rows is None else self.rows[self._target.rows]

    def _new_recogniser(self, without: Collection[int] = ()) -> Recogniser:
        """Return a recogniser for the rows that are selected now. It does not see the columns in `without`."""
        roles = self.roles
        # The target, the group keys and the ignored columns are never parsed, so they show no conventions.
        group_keys = set(roles.group).difference(roles.weight, roles.time)
        excluded = {roles.target, *group_keys, *without, *set(roles.ignore).difference(roles.metadata_columns)}
        text_columns = {
            position: self._cells(position)
            for position in self.table.chunks
            if position not in excluded and self.table.has_text(position)
        }
        return Recogniser(text_columns, roles, self.spelling, self.options.get("date_order"), self._line_span())

    def _line_span(self) -> int:
        """Return the number of lines from the first selected row to the last, as if repeated rows were written out."""
        first, last = (0, len(self.table.line_numbers) - 1) if self.rows is None else self.rows[[0, -1]]
        span = int(self.table.line_numbers[last] - self.table.line_numbers[first]) + 1
        if self.counts is not None:
            span += int((self.counts[first : last + 1] - 1).sum())
        return span

    def _repeat_rows(self) -> None:
        """Select each row as many times as its count says."""
        cells = self._cells(self.roles.count[0])
        # The whole file is consulted only for a count such as 1,200, whose value depends on the decimal mark.
        interpretations = NumberCandidate.from_cells(cells, self.spelling).interpretations
        is_plain = np.array_equal(interpretations.values["."], interpretations.values[","], equal_nan=True)
        decimal = self._infer_decimal_from([] if is_plain else self._new_recogniser().number_candidates.values())
        values = Number(name=cells.name).parse(cells, self.spelling, decimal)

        row_counts = whole_counts(
            values, cells.name, lambda row: self.source.where(cells.line_numbers[row], cells.position)
        )
        check_total_count(row_counts, cells.name, self.source.name, len(self.table.chunks))
        counts = np.zeros(len(self.table.line_numbers), np.intp)
        counts[slice(None) if self.rows is None else self.rows] = row_counts
        self.counts = counts
        self.rows = np.repeat(np.arange(len(counts)), counts)
        if self._decimal_example:
            # The example holds the file's first rows. Those with a count of 0 must not show the decimal mark.
            self._decimal_example = self._decimal_example.take(np.flatnonzero(counts[: len(self._decimal_example)]))

    def _cells(self, position: int, *, release: bool = False) -> Cells:
        cells = self.table.cells(position, release=release)
        return cells if self.rows is None else cells.take(self.rows)

    def cells(self, position: int) -> Cells:
        """Return a column's cells in the selected rows."""
        text_columns = self.recogniser.text_columns
        return text_columns[position] if position in text_columns else self._cells(position)

    def kind_of(self, position: int) -> str:
        """Return what the cells of an unused column look like: "date", "time", "numeric" or "nominal"."""
        recogniser = self.recogniser
        if position not in recogniser.text_columns and self.table.has_text(position):
            # The file's recogniser leaves out the ignored columns and the group keys, so each gets one of its own.
            recogniser = replace(recogniser, text_columns={position: self._cells(position)})
        return recogniser.apparent_kind(position)

    def infer_decimal(self) -> InferredFormat:
        """Infer the decimal mark from the text columns, and from the example that the float columns left."""
        return self._infer_decimal_from(self.recogniser.number_candidates.values())

    def _infer_decimal_from(self, candidates: Iterable[NumberCandidate]) -> InferredFormat:
        columns = [candidate.interpretations for candidate in candidates]
        if self._decimal_example:
            columns.insert(0, NumberCandidate.from_cells(self._decimal_example, self.spelling).interpretations)
        return infer_convention(
            DECIMAL,
            columns,
            given=self.options.get("decimal") or self.source.declared_decimal,
            default=self.source.usual_decimal,
            prefer_default=self.source.is_comma_separated,
            conflict_advice=_MIXED_MARKS_ADVICE,
        )

    def confirm_guessed_decimal(self) -> InferredFormat | None:
        """Infer the decimal mark, but return None unless it is the one under which the float columns were parsed."""
        if not self.table.float_columns or self.table.decimal_mark is None:
            return self.infer_decimal()
        # A conflict is not final here, because the float columns' own text may still resolve it.
        with suppress(DataError):
            decimal = self.infer_decimal()
            if decimal.choice == self.table.decimal_mark:
                return decimal
        return None

    def weights(self, decimal: InferredFormat) -> Floats | None:
        """Return the row weights from --weight, or else from the file format, or None if there are none."""
        if self.roles.weight:
            weights = self.recogniser.as_amounts(self._cells(self.roles.weight[0]), decimal)
        elif self.table.weights is not None:
            weights = self.table.weights if self.rows is None else self.table.weights[self.rows]
        else:
            return None
        check_weights(weights, self._describe_row)
        class_totals = np.bincount(self._target.labels, weights)
        if not class_totals.all():
            weightless_class = self._target.classes[int(class_totals.argmin())]
            raise DataError(f"{self.source.name}: every row of class {quoted(weightless_class)} has weight 0.")
        return weights

    def target(self, weights: Floats | None) -> Target:
        """Return the target. Unless it was named, the positive class is the one that is rarer in the population."""
        target = self._target
        if weights is None or target.positive is None or self._positive_labels:
            return target
        return replace(target, positive=default_positive(target.classes, np.bincount(target.labels, weights)))

    def costs(self, target: Target, decimal: InferredFormat) -> Floats | None:
        """Return the cost of misclassifying each row, or None if no costs were given."""
        if not self.roles.costs:
            return None
        costs = [
            self.recogniser.as_amounts(self._cells(cost), decimal) if isinstance(cost, int) else cost
            for cost in self.roles.costs
        ]
        return row_costs(costs, target.labels, target.positive, self._describe_row)

    def _describe_row(self, row: int) -> str:
        return self.source.where(int(self.line_numbers[row]))

    def groups(self) -> Ints | None:
        """Return each row's group, or None without --group.

        Rows that agree in all the group columns share a group. A row that lacks any of the values is its own group.
        """
        if not self.roles.group:
            return None
        codes = np.array([Category.from_cells(self._cells(column), self.spelling)[1] for column in self.roles.group])
        n_rows = len(self.line_numbers)
        groups = np.zeros(n_rows, np.intp)
        for column_codes in np.nan_to_num(codes).astype(np.intp):
            # Renumbering after each column keeps the combined codes from overflowing.
            _, groups = np.unique(groups * (column_codes.max() + 1) + column_codes, return_inverse=True)
        return np.where(np.isnan(codes).any(axis=0), n_rows + np.arange(n_rows), groups)

    def time(self, decimal: InferredFormat) -> DefinedColumn | None:
        """Return the --time column with its values, or None if there is none."""
        if not self.roles.time:
            return None
        return self.recogniser.as_times(self._cells(self.roles.time[0]), decimal)

    def predictors(self, decimal: InferredFormat, *, release: bool) -> Predictors:
        """Define the predictors. With `release`, the table frees their cells, which can then not be read again."""
        return define_predictors(
            self.source,
            self.roles,
            self.recogniser,
            partial(self._cells, release=release),
            decimal=decimal,
            n_rows=len(self.line_numbers),
            labels=None if self.roles.target is None else self._target.labels,
            jobs=self.options.get("jobs"),
        )
