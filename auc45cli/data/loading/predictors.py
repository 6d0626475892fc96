"""This module chooses which training columns become predictors, and collects their values."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from auc45cli.arrays import Floats, Ints
from auc45cli.data.column import Cells
from auc45cli.data.kinds.category import Category
from auc45cli.data.kinds.conventions import InferredFormat
from auc45cli.data.kinds.number import Number
from auc45cli.data.loading.clocks import (
    REASON_CLOCK,
    REASON_DATES,
    find_clocks,
    find_sorted_dates,
    has_date_in_every_row,
    sample_dates,
    sample_rows,
)
from auc45cli.data.loading.identifiers import (
    REASON_COUNTER,
    REASON_IDENTIFIER,
    REASON_MANY_VALUES,
    entity_numbers,
    names_labelled_entities,
)
from auc45cli.data.loading.labelled_codes import find_labelled_codes, reason_for_codes_of
from auc45cli.data.loading.recognise import DefinedColumn, Recogniser
from auc45cli.data.loading.roles import Roles
from auc45cli.data.schema import Column
from auc45cli.data.source import Source
from auc45cli.errors import DataError, raise_together
from auc45cli.threads import parallel_map

_MIN_ROWS_FOR_THREADS = 50_000  # With fewer rows, a column is finished before a thread has started.


@dataclass(frozen=True)
class Predictors:
    """A Predictors holds the chosen columns and their training values."""

    columns: list[Column]
    values: Floats  # [columns, rows]
    ignored: dict[str, str]  # The reason why each other column is not a predictor, by column name.
    identifiers: dict[str, Floats]  # For each ignored identifier, a number that stands for each row's value.
    times: list[str]  # The ignored dates and clocks that have a value in every row, as --time requires.
    is_sorted_by_date: bool  # This is true if the rows are sorted by some date column.


def define_predictors(
    source: Source,
    roles: Roles,
    recogniser: Recogniser,
    take_cells: Callable[[int], Cells],
    *,
    decimal: InferredFormat,
    n_rows: int,
    labels: Ints | None,
    jobs: int | None,
) -> Predictors:
    """Define every usable column. `labels` holds each row's class, unless the table has no target.

    `take_cells` returns the cells at a position. It is called at most once for each, so it may free them.
    """
    reasons = roles.ignored_columns(source)
    positions = [
        position for position in range(len(source.fields)) if position != roles.target and position not in reasons
    ]
    # A file's only candidate is meant as a measurement, however much it looks like a counter or a clock.
    is_only_candidate = len(positions) == 1
    values = np.empty((len(positions), n_rows))
    numeric_date_samples: dict[int, Floats] = {}
    identifiers: dict[int, Floats] = {}
    complete_dates: set[int] = set()

    def cells_at(position: int) -> Cells:
        return recogniser.text_columns[position] if position in recogniser.text_columns else take_cells(position)

    def would_be_memorised(position: int, defined: DefinedColumn) -> bool:
        is_exempt = is_only_candidate or position in roles.keep or position in roles.nominal
        if is_exempt or labels is None or not isinstance(defined.column, Category):
            return False
        return names_labelled_entities(defined.values, defined.column.n_categories, defined.column.name, labels)

    def define(index: int) -> Column | str | DataError:
        """Fill in `values[index]` and return the column, or else return the reason to ignore it or its error."""
        position = positions[index]
        cells = cells_at(position)
        try:
            result = recogniser.define(cells, decimal, keep=position in roles.keep)
        except DataError as error:
            return error
        if result == REASON_COUNTER and is_only_candidate:
            result = recogniser.define(cells, decimal, keep=True)
        if isinstance(result, DefinedColumn) and would_be_memorised(position, result):
            result = REASON_IDENTIFIER
        if result in (REASON_IDENTIFIER, REASON_MANY_VALUES):
            identifiers[position] = entity_numbers(cells)
        if result == REASON_DATES and has_date_in_every_row(cells, recogniser.spelling.missing_in(cells.name)):
            complete_dates.add(position)
        if result == REASON_DATES and not cells.has_text and cells.numbers is not None:
            numeric_date_samples[position] = cells.numbers[sample_rows(n_rows)]
        if isinstance(result, str):
            return result
        values[index] = result.values
        return result.column

    results = list(parallel_map(define, range(len(positions)), jobs if n_rows >= _MIN_ROWS_FOR_THREADS else 1))
    raise_together([result for result in results if isinstance(result, DataError)])
    for position in roles.ignored_identifiers(source):
        identifiers[position] = entity_numbers(cells_at(position))

    date_samples = []
    for position in sorted(recogniser.date_positions):
        date_samples += sample_dates(recogniser.text_columns[position])
    date_samples += [numeric_date_samples[position] for position in sorted(numeric_date_samples)]
    sorted_dates = find_sorted_dates(date_samples)
    exempt = {*positions} if is_only_candidate else {*roles.keep, *roles.numeric}
    numeric_indices = [
        index for index, result in enumerate(results) if isinstance(result, Number) and positions[index] not in exempt
    ]
    names = [source.names[positions[index]] for index in numeric_indices]
    time_positions = sorted(complete_dates)
    for clock in find_clocks(names, values[:, sample_rows(n_rows)][numeric_indices], sorted_dates):
        index = numeric_indices[clock]
        results[index] = REASON_CLOCK
        if not np.isnan(values[index]).any():
            time_positions.append(positions[index])

    categories = {index: result for index, result in enumerate(results) if isinstance(result, Category)}
    for index, label_name in find_labelled_codes(categories, values).items():
        if positions[index] not in roles.keep and positions[index] not in roles.nominal:
            results[index] = reason_for_codes_of(label_name)

    columns: list[Column] = []
    for index, result in enumerate(results):
        if isinstance(result, str):
            reasons[positions[index]] = result
        elif not isinstance(result, DataError):
            if index > len(columns):  # The values are compacted in place, to avoid a second copy of the table.
                values[len(columns)] = values[index]
            columns.append(result)
    return Predictors(
        columns=columns,
        values=values[: len(columns)],
        ignored={source.names[position]: reasons[position] for position in sorted(reasons)},
        identifiers={source.names[position]: identifiers[position] for position in sorted(identifiers)},
        times=[source.names[position] for position in time_positions],
        is_sorted_by_date=sorted_dates is not None,
    )
