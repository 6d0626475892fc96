"""From a file to a schema and the arrays to learn from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from auc45cli.arrays import Floats, Ints
from auc45cli.data import arrow, convert
from auc45cli.data.dataset import Dataset
from auc45cli.data.kinds import COUNTER, Hints, categories, decide
from auc45cli.data.opening import Data, open_source
from auc45cli.data.options import Reading, Task
from auc45cli.data.schema import NO_UNIT, Column, Schema
from auc45cli.data.source import Expected, Source
from auc45cli.data.table import Cells, Table, read_table
from auc45cli.data.target import read_target
from auc45cli.errors import DataError, UsageError, quoted

_MOST_LIKELY_CLASSES = 20


@dataclass(frozen=True)
class Training:
    name: str
    schema: Schema
    data: Dataset
    unlabelled: int  # Rows left out for having no label.
    notes: list[str]  # What was assumed about the file.

    def assumptions(self) -> list[str]:
        """Sentences on what was left out."""
        aside = "; ".join(f"{quoted(name)} ({why})" for name, why in self.schema.ignored.items())
        return [f"Set aside {aside}."] * bool(aside) + [f"Left out {self.unlabelled:,} rows with no label."] * bool(
            self.unlabelled
        )


def load_training(
    data: Data, task: Task, reading: Reading, jobs: int | None = None, progress: Callable[[str], None] = lambda _: None
) -> Training:
    with open_source(data, reading, Expected([task.target] if task.target else [])) as source:
        target = _target_position(source, task, reading)
        roles = {role: source.locate(getattr(task, role), role) for role in ("ignore", "keep", "nominal")}
        roles |= {role: source.locate([name], role) for role in ("weight", "group") if (name := getattr(task, role))}
        aside = _set_aside_unread(source, target, roles)
        wanted = [
            at
            for at in range(len(source.fields))
            if at not in aside or at in roles.get("weight", []) + roles.get("group", [])
        ]
        declared = [at for at, field in enumerate(source.fields) if field.kind in ("nominal", "category", "date")]
        as_text = {target, *roles["nominal"], *roles.get("group", []), *declared}
        table = read_table(source, wanted, as_text, reading, jobs, progress)
    progress("Reading: deciding what each column is")
    return _assemble(table, target, roles, aside, task, reading)


def _target_position(source: Source, task: Task, reading: Reading) -> int:
    if len(source.fields) < 2:
        raise DataError(
            f"{source.name} has only one column, and a tree needs a target and something to test. "
            "If it has more, name what separates them with --separator."
        )
    if task.target is not None:
        return source.locate([task.target], "target")[0]
    if source.output is not None:
        return source.output
    if source.has_names:
        return len(source.fields) - 1
    everything = range(len(source.fields))
    table = read_table(source, everything, everything, reading)
    likely: list[str] = []
    for at in dict.fromkeys([everything[-1], *everything]):
        values = categories(table.pop(at), Hints(reading))[0].values
        if 2 <= len(values) <= _MOST_LIKELY_CLASSES and len(likely) < 6:
            likely.append(f"{at + 1} ({', '.join(map(quoted, values[:3]))}{', ...' * (len(values) > 3)})")
    raise DataError(
        f"{source.name} has no header, so say which column is the class with --target POSITION. "
        f"Likely columns: {'; '.join(likely) or 'none, as no column has just a few values'}."
    )


def _set_aside_unread(source: Source, target: int, roles: dict[str, list[int]]) -> dict[int, str]:
    aside = {}
    if source.inputs is not None:
        wanted = {*source.inputs, target, *roles["keep"]}
        aside = {at: "not among the file's @inputs" for at in range(len(source.fields)) if at not in wanted}
    for role, reason in (("ignore", "--ignore"), ("group", "the groups of rows"), ("weight", "the row weights")):
        if target in roles.get(role, []):
            raise UsageError(f"{quoted(source.names[target])} is the target, so it cannot be given to --{role}.")
        aside |= dict.fromkeys(roles.get(role, []), reason)
    return aside


def _assemble(
    table: Table, target_at: int, roles: dict[str, list[int]], aside: dict[int, str], task: Task, reading: Reading
) -> Training:
    source = table.source

    def hints(at: int) -> Hints:
        return Hints(reading, at in roles["nominal"], at in roles["keep"], task.case_sensitive)

    target = read_target(table.pop(target_at), task.positive, hints(target_at))

    def labelled(at: int) -> Cells:
        cells = table.pop(at)
        return cells if len(target.rows) == len(table.lines) else cells.take(target.rows)

    positions = [at for at in range(len(source.fields)) if at != target_at and at not in aside]
    values = np.empty((len(positions), len(target.rows)))
    columns: list[Column] = []
    counter = None
    for at in positions:
        cells = labelled(at)
        found = decide(cells, hints(at))
        if isinstance(found, str):
            aside[at], counter = found, cells if found == COUNTER else counter
        else:
            values[len(columns)] = found[1]
            columns.append(found[0])
    if not columns and counter is not None and len(positions) == 1:  # The only column is meant as a measurement.
        found = decide(counter, replace(hints(counter.position), keep=True))
        assert not isinstance(found, str)
        columns, values[0], aside = [found[0]], found[1], {at: why for at, why in aside.items() if why != COUNTER}
    ignored = {source.names[at]: aside[at] for at in sorted(aside)}
    if not columns:
        reasons = "; ".join(f"{quoted(name)}: {why}" for name, why in list(ignored.items())[:5])
        raise DataError(f"{source.name} has no usable column ({reasons}). --keep COLUMN uses one anyway.")

    weights = None if table.weights is None else table.weights[target.rows]
    if "weight" in roles:
        weights = convert.as_numbers(labelled(roles["weight"][0]), NO_UNIT, reading)
    groups = _groups(labelled(roles["group"][0]), hints(-1)) if "group" in roles else None
    levels = np.array([len(column.values) for column in columns])
    dataset = Dataset(
        values[: len(columns)], levels, target.labels, len(target.classes), target.positive, weights, groups,
        target.n_declared,
    )  # fmt: skip
    _check_weights(dataset, source, table.lines[target.rows], target.classes)
    schema = Schema(
        tuple(columns), target.column, target.classes, target.label_class, target.positive, tuple(source.names),
        ignored, tuple(reading.na), task.case_sensitive, source.label_types.get(target_at, "text"),
        source.settled_decimal,
    )  # fmt: skip
    arrow.release_memory()
    notes = source.notes + ["decimal commas"] * ((reading.decimal or source.decimal) == ",")
    notes += [f"{one.name} as categories, though most look like numbers" for one in columns if _number_like(one, task)]
    return Training(source.name, schema, dataset, len(table.lines) - len(target.rows), notes)


def _number_like(column: Column, task: Task) -> bool:
    many = len(column.values) > _MOST_LIKELY_CLASSES and column.name not in task.nominal
    return many and 2 * sum(value[:1].isdigit() for value in column.values) > len(column.values)


def _groups(cells: Cells, hints: Hints) -> Ints:
    """A row with no group is a group of its own."""
    column, codes = categories(cells, hints)
    return np.where(np.isnan(codes), len(column.values) + np.arange(len(codes)), codes).astype(np.intp)


def _check_weights(data: Dataset, source: Source, lines: Ints, classes: Sequence[str]) -> None:
    weights: Floats | None = data.weights
    if weights is None:
        return
    bad = ~((weights >= 0) & (weights < 1e100))
    if bad.any():
        raise DataError(f"{source.where(int(lines[bad.argmax()]))}: a row's weight must be a number, 0 or more.")
    totals = np.bincount(data.labels, weights)
    if not totals.all():
        raise DataError(f"{source.name}: every row of class {quoted(classes[int(totals.argmin())])} has weight 0.")
