"""This module applies --where to a source, so that every command sees only the selected rows."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from threading import Lock

import numpy as np

from auc45cli.arrays import Ints
from auc45cli.data import arrow
from auc45cli.data.column import Cells
from auc45cli.data.derivation import Input, read_inputs
from auc45cli.data.expressions.compiler import compile_expression
from auc45cli.data.expressions.evaluation import Texts, run
from auc45cli.data.expressions.parsing import Expression, Scope
from auc45cli.data.expressions.program import Program
from auc45cli.data.kinds.category import Category
from auc45cli.data.kinds.conventions import InferredFormat, infer_convention
from auc45cli.data.kinds.date import Date
from auc45cli.data.kinds.number import DECIMAL, Number
from auc45cli.data.kinds.predictor import ReadContext, Spelling
from auc45cli.data.loading.derived import define_input, kinds_of, with_derived_fields
from auc45cli.data.loading.recognise import Recogniser
from auc45cli.data.loading.roles import Roles
from auc45cli.data.source import Batch, ReadRequest, Source
from auc45cli.errors import DataError, UsageError, count_noun
from auc45cli.options import Options, as_texts


class RowSelector:
    """A row selector makes a source drop the rows for which some --where is not true, and count them.

    The rows stream, so the first batch decides what kind each column is. A later cell of another kind is an error.
    """

    def __init__(self, source: Source, options: Options, spelling: Spelling, formulas: Mapping[str, str]) -> None:
        """`formulas` holds the expression of each derived column, by its name."""
        self._source = source
        self._options = options
        self._spelling = spelling
        self._scope = Scope(source.names, formulas)
        self._expressions = [Expression("--where", text) for text in as_texts(options.get("where"))]
        names = [name for expression in self._expressions for name in self._scope.inputs_of(expression)]
        self._positions = {name: source.names.index(name) for name in names}
        self._lock = Lock()
        self._n_dropped = 0
        self._selected_by_batch: dict[int, Ints] = {}
        self._all_chunks = source.chunks
        source.chunks = self._chunks

    @property
    def selected_lines(self) -> Ints:
        """Return the line numbers of the selected rows, if the source is not text."""
        parts = [self._selected_by_batch[line] for line in sorted(self._selected_by_batch)]
        return np.concatenate([np.empty(0, np.intp), *parts])

    def _chunks(self, request: ReadRequest) -> Iterator[Callable[[], Batch]]:
        wanted = list(request.columns)
        request.columns = sorted({*wanted, *self._positions.values()})
        select: Callable[[Batch], Batch] | None = None
        for parse in self._jobs(request):
            if select is None:
                batch = parse()
                if len(batch):
                    select = partial(self._select, *self._compile(batch), wanted)
                yield partial(select or replace, batch)
            else:
                yield partial(lambda select, parse: select(parse()), select, parse)
            # The caller may just have asked for floats, which would lose the text of the tested columns.
            request.numeric = set(request.numeric).difference(self._positions.values())

    def _jobs(self, request: ReadRequest) -> Iterator[Callable[[], Batch]]:
        """Yield the source's jobs one step late, since it finds a row of totals only at its end. A pipe never waits."""
        pending = []
        for job in self._all_chunks(request):
            pending.append(job)
            while len(pending) > self._source.is_ready():
                yield pending.pop(0)
        yield from pending

    def _cells(self, batch: Batch) -> dict[str, Cells]:
        return {name: self._cells_at(position, batch) for name, position in self._positions.items()}

    def _cells_at(self, position: int, batch: Batch) -> Cells:
        """Return a column's cells without any row of totals, which is always the last and is never tested."""
        cells = Cells.from_batch(self._source, position, batch)
        has_totals = batch.line_numbers[-1] == self._source.total_line
        return cells.take(np.arange(len(batch) - 1)) if has_totals else cells

    def _compile(self, batch: Batch) -> tuple[list[Program], list[Input], ReadContext]:
        """Infer the kinds of the tested columns from a batch, and compile the expressions for those."""
        options = self._options
        cells_by_name = self._cells(batch)
        # The other columns help to show the decimal mark and the order of dates, unless they contradict each other.
        try:
            recogniser, decimal = self._conventions([self._cells_at(position, batch) for position in batch.columns])
            defined = {name: define_input(recogniser, cells, decimal) for name, cells in cells_by_name.items()}
        except DataError:
            recogniser, decimal = self._conventions(list(cells_by_name.values()))
            defined = {name: define_input(recogniser, cells, decimal) for name, cells in cells_by_name.items()}

        def compile_with(make_column: Callable[..., Input]) -> tuple[list[Program], list[Input], ReadContext]:
            inputs = {name: pair[0] if pair else make_column(name=name) for name, pair in defined.items()}
            orders = {column.order: recogniser.date_order for column in inputs.values() if isinstance(column, Date)}
            context = ReadContext(self._spelling, decimal, orders, options.get("date_order"))
            return [self._program(expression, inputs) for expression in self._expressions], [*inputs.values()], context

        # A column that has no value so far is of the first kind that suits the expressions.
        for make_column in (Number, Date):
            with suppress(UsageError):
                return compile_with(make_column)
        return compile_with(partial(Category, values=()))

    def _conventions(self, columns: list[Cells]) -> tuple[Recogniser, InferredFormat]:
        """Return a recogniser of some columns of a batch, and the decimal mark that they show."""
        source = self._source
        options = self._options
        kind_flags: Options = {"nominal": options.get("nominal"), "numeric": options.get("numeric")}
        roles = Roles.from_options(with_derived_fields(source, options), None, kind_flags)
        text_columns = {cells.position: cells for cells in columns if cells.has_text}
        recogniser = Recogniser(text_columns, roles, self._spelling, options.get("date_order"), line_span=0)
        decimal = infer_convention(
            DECIMAL,
            [candidate.interpretations for candidate in recogniser.number_candidates.values()],
            given=options.get("decimal") or source.declared_decimal,
            default=source.usual_decimal
            if source.is_comma_separated
            else self._spelling.decimal or source.usual_decimal,
            prefer_default=source.is_comma_separated,
        )
        return recogniser, decimal

    def _program(self, expression: Expression, inputs: Mapping[str, Input]) -> Program:
        program, kind = compile_expression(
            expression, self._scope, kinds_of(inputs), case_sensitive=self._spelling.case_sensitive
        )
        if kind != "condition":
            raise expression.error("this must be a condition, such as income > 0.")
        return program

    def _select(
        self, programs: list[Program], inputs: list[Input], context: ReadContext, wanted: list[int], batch: Batch
    ) -> Batch:
        """Return the selected rows of a batch, with only the columns that the caller wanted."""
        if not len(batch):
            return batch
        is_selected = np.ones(len(batch), bool)
        n_tested = len(batch) - int(batch.line_numbers[-1] == self._source.total_line)
        values = read_inputs(inputs, self._cells(batch).__getitem__, context)
        for program in programs:
            result = run(program, values, n_tested)
            assert not isinstance(result, Texts)
            is_selected[:n_tested] &= result == 1
        rows = np.flatnonzero(is_selected)
        self._count(batch, rows)
        taken = arrow.from_numpy(rows)
        raw_rows = batch.raw_rows
        return replace(
            batch,
            columns={position: batch.columns[position].take(taken) for position in wanted},
            line_numbers=batch.line_numbers[rows],
            weights=None if batch.weights is None else batch.weights[rows],
            raw_rows=None if raw_rows is None else lambda: raw_rows().take(taken),
            arrow_batch=None if batch.arrow_batch is None else batch.arrow_batch.take(taken),
            numbers={position: numbers[rows] for position, numbers in batch.numbers.items()},
        )

    def _count(self, batch: Batch, rows: Ints) -> None:
        """Bring the source's account of the dropped rows up to date. Batches arrive on several threads."""
        skipped = self._source.skipped
        with self._lock:
            if self._n_dropped:
                skipped.remove(self._description)
            self._n_dropped += len(batch) - len(rows)
            if self._n_dropped:
                skipped.append(self._description)
            if not self._source.is_text:
                self._selected_by_batch[int(batch.line_numbers[0])] = batch.line_numbers[rows]

    @property
    def _description(self) -> str:
        return f"{count_noun(self._n_dropped, 'row')} that --where does not select"
