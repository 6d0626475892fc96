"""From a file to a schema and the arrays to learn from."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

import numpy as np

from auc45cli.arrays import Floats, Ints
from auc45cli.data import arrow
from auc45cli.data.column import Cells
from auc45cli.data.dataset import Dataset
from auc45cli.data.formats.opening import Data, rereadable
from auc45cli.data.kinds.amounts import costs_in, row_costs
from auc45cli.data.kinds.category import Category
from auc45cli.data.kinds.conventions import Convention, settle
from auc45cli.data.kinds.number import DECIMAL, Number, NumberGuess
from auc45cli.data.kinds.predictor import Spelling
from auc45cli.data.loading.copies import find_originals
from auc45cli.data.loading.notes import reading_notes, suggested_flags, word_warning
from auc45cli.data.loading.predictors import define_predictors
from auc45cli.data.loading.recognise import Recogniser
from auc45cli.data.loading.roles import Roles
from auc45cli.data.loading.table import Table, read_table
from auc45cli.data.loading.target import Target, find_target, read_target
from auc45cli.data.schema import LABEL_TYPES, Column, Schema
from auc45cli.data.source import ExpectedColumns
from auc45cli.errors import DataError, UsageError, count_noun, quoted, shell_flag
from auc45cli.options import Options, as_text, as_texts


@dataclass(frozen=True)
class TrainingData:
    name: str
    schema: Schema
    data: Dataset
    unlabelled: int  # Rows left out for having no label.
    rows: Ints  # Where each of the others is among the file's rows, from 0.
    notes: list[str]  # How the file was read.
    skipped: list[str]  # The lines that were taken for no rows. They are among the notes too.
    warnings: list[str]  # Guesses that a user should check.
    suggestions: list[str]  # Flags that would make the figures more like those of real use.
    locate: Callable[[Sequence[str], str], list[int]]  # The file's own `Source.locate`.
    time: Column | None = None  # The column of `data.times`.

    def assumptions(self) -> list[str]:
        """Sentences on what was left out."""
        aside = "; ".join(f"{quoted(name)} ({why})" for name, why in self.schema.ignored.items())
        sentences = [f"Set aside {aside}."] if aside else []
        sentences += [f"Skipped {what}." for what in self.skipped]
        if self.unlabelled:
            sentences.append(f"Left out {count_noun(self.unlabelled, 'row')} with no label.")
        return sentences

    def with_costs(self, options: Options) -> Dataset:
        """The rows under other costs than they were read with: numbers, or columns that are among the predictors."""
        schema, data = self.schema, self.data
        numbers = {
            one.name: values
            for one, values in zip(schema.columns, data.values, strict=True)
            if one.kind == "numeric" and not one.is_derived
        }

        def amounts(cost: float | str) -> float | Floats:
            name = schema.names[self.locate([cost], "cost-miss")[0]] if isinstance(cost, str) else None
            if name is not None and name not in numbers:
                raise UsageError(
                    f"One algorithm's own costs must be numbers, or a predictor that is: not {quoted(name)}."
                )
            return float(cost) if name is None else numbers[name]

        prices = list(map(amounts, costs_in(options)))
        return replace(data, costs=row_costs(prices, data.labels, data.positive, lambda row: f"labelled row {row + 1}"))

    def directions(self, options: Options) -> tuple[int, ...]:
        """[columns]: 1 for those given to `--increasing`, -1 for those given to `--decreasing`, and else 0."""
        schema, signs = self.schema, dict[str, int]()
        nominal = [column.name for column in schema.columns if column.kind == "nominal"]
        for flag, sign in (("increasing", 1), ("decreasing", -1)):
            for name in (schema.names[at] for at in self.locate(as_texts(cast(Any, options).get(flag)), flag)):
                if name == schema.target.name:
                    raise UsageError(f"{quoted(name)} is the target, so it cannot be given to --{flag}.")
                if name in nominal:
                    order = shell_flag("--ordinal", f"{name}=LOW,MIDDLE,HIGH")
                    raise UsageError(f"--{flag} needs an order, and {quoted(name)} has none. Give it, as in {order}.")
                if signs.setdefault(name, sign) != sign:
                    raise UsageError(f"{quoted(name)} is given to both --increasing and --decreasing.")
        return tuple(signs.get(column.name, 0) for column in schema.columns)


def load_training(
    data: Data,
    options: Options,
    progress: Callable[[str], None] = lambda _: None,
    *,
    complete: Callable[[Sequence[str]], Options] | None = None,
) -> TrainingData:
    """`complete` gives the options once the columns' names are known."""
    with rereadable(data, options, ExpectedColumns(as_texts(options.get("target")))) as open_source:
        with open_source() as source:
            options = complete(source.names) if complete else options
            roles = Roles.of(source, find_target(source, options), options)
            aside = roles.not_predictors(source)
            positions = [at for at in range(len(source.fields)) if at not in aside or at in roles.about_rows]
            declared = [at for at, field in enumerate(source.fields) if field.kind in ("nominal", "category", "date")]
            table = read_table(
                source, positions, {roles.target, *roles.as_categories, *roles.group, *declared}, options, progress
            )

        def read_as_text(positions: Sequence[int]) -> None:
            if positions:
                with open_source() as again:
                    table.take_texts(read_table(again, positions, positions, options, progress))

        read_as_text(table.misjudged())
        progress("Reading: deciding what each column is")
        loader = _Loader(table, roles, options)
        decimal = loader.decimal_if_as_guessed()
        if decimal is None:
            read_as_text(sorted(table.plain))
            loader = _Loader(table, roles, options)
            decimal = loader.decimal()
    return loader.training(decimal)


class _Loader:
    """The labelled rows of a table, on their way to being a `Training`."""

    def __init__(self, table: Table, roles: Roles, options: Options) -> None:
        self.table, self.source, self.roles, self.options = table, table.source, roles, options
        self.spelling = Spelling(na=as_texts(options.get("na")), case_sensitive=bool(options.get("case_sensitive")))
        self.rows: Ints | None = (
            np.flatnonzero(table.lines != self.source.total_line) if self.source.total_line else None
        )
        positive = as_text(options["positive"]) if "positive" in options else None
        self.target: Target = read_target(
            self._cells(roles.target), positive, self.spelling, as_codes=roles.target in roles.nominal
        )
        self.unlabelled = len(table.lines if self.rows is None else self.rows) - len(self.target.rows)
        if self.unlabelled:
            self.rows = self.target.rows if self.rows is None else self.rows[self.target.rows]
        others = [
            at
            for at in table.chunks
            if at != roles.target and (at not in roles.group or at in roles.weight + roles.time)
        ]
        texts = {at: self._cells(at) for at in others if table.has_text(at)}
        self.recogniser = Recogniser(texts, roles, self.spelling, options.get("date_order"))

    def _cells(self, position: int, *, release: bool = False) -> Cells:
        cells = self.table.cells(position, release=release)
        return cells if self.rows is None else cells.take(self.rows)

    def decimal(self) -> Convention:
        columns = [guess.readings for guess in self.recogniser.numbers.values()]
        if self.table.witness:
            columns.insert(0, NumberGuess.of(self.table.witness, self.spelling.na).readings)
        given = self.options.get("decimal") or self.source.declared_decimal
        return settle(
            DECIMAL, columns, given=given, default=self.source.usual_decimal, firm=self.source.is_comma_separated
        )

    def decimal_if_as_guessed(self) -> Convention | None:
        """None unless the file's mark is the one under which its plain columns were read."""
        if not self.table.plain or self.table.mark is None:
            return self.decimal()
        with suppress(DataError):  # The plain columns' own cells may yet settle it.
            if (decimal := self.decimal()).answer == self.table.mark:
                return decimal
        return None

    def training(self, decimal: Convention) -> TrainingData:
        source, target, roles = self.source, self.target, self.roles
        lines = self.table.lines if self.rows is None else self.table.lines[self.rows]
        weights = self._weights(decimal, lines)
        prices = [
            self.recogniser.as_amounts(self._cells(one), decimal) if isinstance(one, int) else one
            for one in roles.costs
        ]
        costs = (
            row_costs(prices, target.labels, target.positive, lambda row: source.where(lines[row])) if prices else None
        )
        groups = _groups([self._cells(at) for at in roles.group], self.spelling) if roles.group else None
        time, times = self.recogniser.as_times(self._cells(roles.time[0]), decimal) if roles.time else (None, None)
        predictors = define_predictors(
            source,
            roles,
            self.recogniser,
            partial(self._cells, release=True),
            decimal=decimal,
            n_rows=len(lines),
            jobs=self.options.get("jobs"),
        )
        columns, values, aside = predictors.columns, predictors.values, predictors.ignored
        copies = []
        if times is None and (original := find_originals(values, target.labels, len(target.classes))) is not None:
            groups = original if groups is None else groups[original]
            n_copies = int(np.count_nonzero(original != np.arange(len(original))))
            copies.append(f"{count_noun(n_copies, 'copied row')}, each kept in its original's fold")
        arrow.release_memory()
        uses_mark = (
            decimal.witness or decimal.is_given or any(_has_fractions(one) and source.is_text for one in columns)
        )
        schema = Schema(
            columns=tuple(columns),
            target=target.column,
            classes=target.classes,
            label_class=target.label_class,
            positive=target.positive,
            names=tuple(source.names),
            ignored=aside,
            spelling=replace(
                self.spelling, decimal=decimal.answer if uses_mark else None, comma_separated=source.is_comma_separated
            ),
            label_type=_label_type(source.label_types.get(roles.target, "text"), target.column.values),
        )
        data = Dataset(
            values=values,
            n_categories=schema.n_categories,
            labels=target.labels,
            n_classes=len(target.classes),
            positive=target.positive,
            weights=weights,
            groups=groups,
            times=times,
            costs=costs,
            in_date_order=predictors.in_date_order,
            declared_classes=target.n_declared,
        )
        totals = [f"the row of totals at {source.unit} {source.total_line}"] if source.total_line else []
        skipped = [*source.skipped, *totals]
        notes = reading_notes(schema, [source.names[at] for at in roles.as_categories])
        return TrainingData(
            name=source.name,
            schema=schema,
            data=data,
            unlabelled=self.unlabelled,
            rows=np.arange(len(lines)) if self.rows is None else self.rows,
            notes=[*source.notes, *(f"skipped {what}" for what in skipped), *notes, *copies],
            skipped=skipped,
            warnings=[*source.warnings, *word_warning(columns)],
            suggestions=suggested_flags(aside, roles),
            locate=source.locate,
            time=time,
        )

    def _weights(self, decimal: Convention, lines: Ints) -> Floats | None:
        weights = self.table.weights
        if self.roles.weight:
            weights = self.recogniser.as_amounts(self._cells(self.roles.weight[0]), decimal)
        elif weights is None:
            return None
        elif self.rows is not None:
            weights = weights[self.rows]
        if (bad := ~((weights >= 0) & (weights < 1e100))).any():
            raise DataError(
                f"{self.source.where(int(lines[bad.argmax()]))}: a row's weight must be a number, 0 or more."
            )
        if not (totals := np.bincount(self.target.labels, weights)).all():
            weightless = self.target.classes[int(totals.argmin())]
            raise DataError(f"{self.source.name}: every row of class {quoted(weightless)} has weight 0.")
        return weights


def _label_type(declared: str, labels: Sequence[str]) -> str:
    """JSON shows a type only in its first rows, and later labels may not have it."""
    try:
        restored = set(map(LABEL_TYPES[declared], labels))
    except ValueError:
        return "text"
    are_truths = {label.lower() for label in labels} <= {"true", "false"}
    return declared if len(restored) == len(labels) and (are_truths or declared != "bool") else "text"


def _has_fractions(column: Column) -> bool:
    return isinstance(column, Number) and column.domain == "any"


def _groups(columns: list[Cells], spelling: Spelling) -> Ints:
    """Rows that agree in all these columns are one group. A row with a gap in any is a group of its own."""
    codes = np.array([Category.gather(cells, spelling)[1] for cells in columns])
    group = np.zeros(codes.shape[1], np.intp)
    for column in np.nan_to_num(codes).astype(np.intp):
        group = np.unique(group * (column.max() + 1) + column, return_inverse=True)[1]
    return np.where(np.isnan(codes).any(axis=0), len(group) + np.arange(len(group)), group)
