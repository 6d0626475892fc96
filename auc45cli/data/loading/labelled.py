"""This module selects a table's labelled rows, and reads their weights, costs, groups and times."""

from contextlib import suppress
from functools import partial

import numpy as np

from auc45cli.arrays import Floats, Ints
from auc45cli.data.column import Cells
from auc45cli.data.costs import is_valid_amount, row_costs
from auc45cli.data.kinds.category import Category
from auc45cli.data.kinds.conventions import Convention, infer_convention
from auc45cli.data.kinds.number import DECIMAL, NumberCandidate
from auc45cli.data.kinds.predictor import Spelling
from auc45cli.data.loading.predictors import Predictors, define_predictors
from auc45cli.data.loading.recognise import DefinedColumn, Recogniser
from auc45cli.data.loading.roles import Roles
from auc45cli.data.loading.table import Table
from auc45cli.data.loading.target import Target, read_target
from auc45cli.errors import DataError, quoted
from auc45cli.options import Options, as_text, as_texts


class LabelledTable:
    """A LabelledTable is a view of a table without its unlabelled rows and without any row of totals."""

    def __init__(self, table: Table, roles: Roles, options: Options) -> None:
        self.table = table
        self.source = table.source
        self.roles = roles
        self.options = options
        self.spelling = Spelling(na=as_texts(options.get("na")), case_sensitive=bool(options.get("case_sensitive")))

        # These are the indices of the selected rows. None selects them all, which avoids copying each column.
        self.rows: Ints | None = None
        if self.source.total_line:
            self.rows = np.flatnonzero(table.lines != self.source.total_line)
        target_cells = self._cells(roles.target)
        positive = as_text(options["positive"]) if "positive" in options else None
        is_nominal = roles.target in roles.nominal
        self.target: Target = read_target(target_cells, positive, self.spelling, is_nominal=is_nominal)
        self.n_unlabelled = len(target_cells) - len(self.target.rows)
        if self.n_unlabelled:
            self.rows = self.target.rows if self.rows is None else self.rows[self.target.rows]
        self.lines = table.lines if self.rows is None else table.lines[self.rows]

        # The target and the group keys are only ever categories, so they give no evidence of the conventions.
        group_keys = set(roles.group).difference(roles.weight, roles.time)
        text_columns = {
            position: self._cells(position)
            for position in table.chunks
            if position != roles.target and position not in group_keys and table.has_text(position)
        }
        self._recogniser = Recogniser(text_columns, roles, self.spelling, options.get("date_order"))

    def _cells(self, position: int, *, release: bool = False) -> Cells:
        cells = self.table.cells(position, release=release)
        return cells if self.rows is None else cells.take(self.rows)

    def infer_decimal(self) -> Convention:
        """Infer the decimal mark from the text columns, and from the example that the float columns left."""
        columns = [candidate.interpretations for candidate in self._recogniser.number_candidates.values()]
        if self.table.decimal_example:
            columns.insert(0, NumberCandidate.from_cells(self.table.decimal_example, self.spelling.na).interpretations)
        return infer_convention(
            DECIMAL,
            columns,
            given=self.options.get("decimal") or self.source.declared_decimal,
            default=self.source.usual_decimal,
            is_default_strong=self.source.is_comma_separated,
        )

    def confirm_guessed_decimal(self) -> Convention | None:
        """Infer the decimal mark, but return None unless it is the one under which the float columns were parsed."""
        if not self.table.float_columns or self.table.decimal_mark is None:
            return self.infer_decimal()
        # A conflict is not final here, because the float columns' own text may still resolve it.
        with suppress(DataError):
            decimal = self.infer_decimal()
            if decimal.choice == self.table.decimal_mark:
                return decimal
        return None

    def weights(self, decimal: Convention) -> Floats | None:
        """Return the row weights from --weight, or else from the file format, or None if there are none."""
        if self.roles.weight:
            weights = self._recogniser.as_amounts(self._cells(self.roles.weight[0]), decimal)
        elif self.table.weights is not None:
            weights = self.table.weights if self.rows is None else self.table.weights[self.rows]
        else:
            return None
        is_invalid = ~is_valid_amount(weights)
        if is_invalid.any():
            location = self._describe_row(int(is_invalid.argmax()))
            raise DataError(f"{location}: a row's weight must be a number, 0 or more.")
        class_totals = np.bincount(self.target.labels, weights)
        if not class_totals.all():
            weightless_class = self.target.classes[int(class_totals.argmin())]
            raise DataError(f"{self.source.name}: every row of class {quoted(weightless_class)} has weight 0.")
        return weights

    def costs(self, decimal: Convention) -> Floats | None:
        """Return the cost of misclassifying each row, or None if no costs were given."""
        if not self.roles.costs:
            return None
        costs = [
            self._recogniser.as_amounts(self._cells(cost), decimal) if isinstance(cost, int) else cost
            for cost in self.roles.costs
        ]
        return row_costs(costs, self.target.labels, self.target.positive, self._describe_row)

    def _describe_row(self, row: int) -> str:
        return self.source.where(int(self.lines[row]))

    def groups(self) -> Ints | None:
        """Return each row's group, or None without --group.

        Rows that agree in all the group columns share a group. A row that lacks any of the values is its own group.
        """
        if not self.roles.group:
            return None
        codes = np.array([Category.from_cells(self._cells(column), self.spelling)[1] for column in self.roles.group])
        n_rows = len(self.lines)
        groups = np.zeros(n_rows, np.intp)
        for column_codes in np.nan_to_num(codes).astype(np.intp):
            # Renumbering after each column keeps the combined codes from overflowing.
            _, groups = np.unique(groups * (column_codes.max() + 1) + column_codes, return_inverse=True)
        return np.where(np.isnan(codes).any(axis=0), n_rows + np.arange(n_rows), groups)

    def time(self, decimal: Convention) -> DefinedColumn | None:
        """Return the --time column with its values, or None if there is none."""
        if not self.roles.time:
            return None
        return self._recogniser.as_times(self._cells(self.roles.time[0]), decimal)

    def take_predictors(self, decimal: Convention) -> Predictors:
        """Define the predictors. This releases their columns from the table, so it must be called last."""
        return define_predictors(
            self.source,
            self.roles,
            self._recogniser,
            partial(self._cells, release=True),
            decimal=decimal,
            n_rows=len(self.lines),
            jobs=self.options.get("jobs"),
        )
