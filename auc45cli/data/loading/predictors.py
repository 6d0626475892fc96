"""Which columns a tree may test, and their values."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from auc45cli.arrays import Floats
from auc45cli.data.column import Cells
from auc45cli.data.kinds.conventions import Convention
from auc45cli.data.kinds.number import Number
from auc45cli.data.loading.recognise import Recogniser
from auc45cli.data.loading.roles import Roles
from auc45cli.data.loading.screening import CLOCK, COUNTER, DATES, find_clocks, find_timeline, sample_rows, sampled_days
from auc45cli.data.schema import Column
from auc45cli.data.source import Source
from auc45cli.errors import DataError, quoted, raise_together
from auc45cli.threads import parallel_map

_WORTH_THREADS = 50_000  # Rows. With fewer, a column is done before a thread has started.


@dataclass(frozen=True)
class Predictors:
    columns: list[Column]
    values: Floats  # [columns, rows]
    ignored: dict[str, str]  # The reason for each column that is set aside.
    in_date_order: bool


def define_predictors(
    source: Source,
    roles: Roles,
    recogniser: Recogniser,
    take_cells: Callable[[int], Cells],
    *,
    decimal: Convention,
    n_rows: int,
    jobs: int | None,
) -> Predictors:
    aside = roles.not_predictors(source)
    positions = [at for at in range(len(source.fields)) if at != roles.target and at not in aside]
    is_alone = len(positions) == 1  # Then it is meant as a measurement, however much it looks like a counter.
    values, serial_dates = np.empty((len(positions), n_rows)), dict[int, Floats]()

    def define(slot: int) -> Column | str | DataError:
        at = positions[slot]
        cells = recogniser.texts[at] if at in recogniser.texts else take_cells(at)
        try:
            found = recogniser.define(cells, decimal, keep=at in roles.keep)
        except DataError as error:
            return error
        if found == COUNTER and is_alone:
            found = recogniser.define(cells, decimal, keep=True)
        if found == DATES and not cells.has_text and cells.numbers is not None:
            serial_dates[at] = cells.numbers[sample_rows(n_rows)]
        if isinstance(found, str):
            return found
        values[slot] = found[1]
        return found[0]

    defined = list(parallel_map(define, range(len(positions)), jobs if n_rows >= _WORTH_THREADS else 1))
    raise_together([one for one in defined if isinstance(one, DataError)])

    dates = [days for at in sorted(recogniser.dates) for days in sampled_days(recogniser.texts[at])]
    timeline = find_timeline([*dates, *(serial_dates[at] for at in sorted(serial_dates))])
    trusted = {*positions} if is_alone else {*roles.keep, *roles.numeric}
    numbers = [slot for slot, one in enumerate(defined) if isinstance(one, Number) and positions[slot] not in trusted]
    names = [source.names[positions[slot]] for slot in numbers]
    for clock in find_clocks(names, values[:, sample_rows(n_rows)][numbers], timeline):
        defined[numbers[clock]] = CLOCK

    columns: list[Column] = []
    for slot, found in enumerate(defined):
        if isinstance(found, str):
            aside[positions[slot]] = found
        elif not isinstance(found, DataError):
            if slot > len(columns):
                values[len(columns)] = values[slot]
            columns.append(found)
    ignored = {source.names[at]: aside[at] for at in sorted(aside)}
    if not columns:
        reasons = "; ".join(f"{quoted(name)}: {why}" for name, why in list(ignored.items())[:5])
        raise DataError(f"{source.name} has no usable column ({reasons}). --keep COLUMN uses one anyway.")
    return Predictors(columns, values[: len(columns)], ignored, in_date_order=timeline is not None)
