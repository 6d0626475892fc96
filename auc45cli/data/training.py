"""From a file to a schema and the arrays to learn from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from auc45cli.arrays import Floats, Ints
from auc45cli.data import arrow
from auc45cli.data.dataset import Dataset
from auc45cli.data.formats.opening import Data, open_source
from auc45cli.data.kinds import convert
from auc45cli.data.kinds.recognise import COUNTER, Hints, categories, decide
from auc45cli.data.schema import NO_UNIT, Column, Schema
from auc45cli.data.source import Expected, Source
from auc45cli.data.table import Cells, Table, read_table
from auc45cli.data.target import read_target
from auc45cli.errors import DataError, UsageError, count, quoted
from auc45cli.options import Options, as_text, as_texts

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
        sentences = [f"Set aside {aside}."] if aside else []
        if self.unlabelled:
            sentences.append(f"Left out {count(self.unlabelled, 'row')} with no label.")
        return sentences


def load_training(data: Data, reading: Options, progress: Callable[[str], None] = lambda _: None) -> Training:
    with open_source(data, reading, Expected(as_texts(reading.get("target")))) as source:
        target = _target_position(source, reading)
        roles = {role: source.locate(as_texts(names), role) for role, names in _roles(reading)}
        aside = _set_aside_unread(source, target, roles)
        wanted = [
            at
            for at in range(len(source.fields))
            if at not in aside or at in roles.get("weight", []) + roles.get("group", [])
        ]
        declared = [at for at, field in enumerate(source.fields) if field.kind in ("nominal", "category", "date")]
        as_text = {target, *roles["nominal"], *roles.get("group", []), *declared}
        table = read_table(source, wanted, as_text, reading, reading.get("jobs"), progress)
    progress("Reading: deciding what each column is")
    return _assemble(table, target, roles, aside, reading)


def _roles(options: Options) -> list[tuple[str, Any]]:
    return [(role, options.get(role)) for role in ("ignore", "keep", "nominal", "weight", "group")]


def _target_position(source: Source, reading: Options) -> int:
    if len(source.fields) < 2:
        raise DataError(
            f"{source.name} has only one column, and a tree needs a target and something to test. "
            "If it has more, name what separates them with --separator."
        )
    if "target" in reading:
        return source.locate(as_texts(reading["target"]), "target")[0]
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
            likely.append(f"{at + 1} ({', '.join(map(quoted, values[:3]))}{', ...' if len(values) > 3 else ''})")
    raise DataError(
        f"{source.name} has no header, so say which column is the class with --target POSITION. "
        f"Likely columns: {'; '.join(likely) or 'none, as no column has just a few values'}."
    )


def _set_aside_unread(source: Source, target: int, roles: dict[str, list[int]]) -> dict[int, str]:
    if len(roles["weight"]) > 1:
        raise UsageError("--weight takes one column.")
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
    table: Table, target_at: int, roles: dict[str, list[int]], aside: dict[int, str], reading: Options
) -> Training:
    source = table.source

    def hints(at: int) -> Hints:
        return Hints(reading, at in roles["nominal"], at in roles["keep"], bool(reading.get("case_sensitive")))

    target = read_target(
        table.pop(target_at), as_text(reading["positive"]) if "positive" in reading else None, hints(target_at)
    )

    shared = {at: table.pop(at) for at in {*roles["weight"], *roles["group"]}}

    def labelled(at: int) -> Cells:
        cells = shared.get(at) or table.pop(at)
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
    if roles["weight"]:
        weights = convert.as_numbers(labelled(roles["weight"][0]), NO_UNIT, reading)
    groups = _groups([labelled(at) for at in roles["group"]], hints(-1)) if roles["group"] else None
    levels = np.array([len(column.values) for column in columns])
    dataset = Dataset(
        values[: len(columns)], levels, target.labels, len(target.classes), target.positive, weights, groups,
        target.n_declared,
    )  # fmt: skip
    _check_weights(dataset, source, table.lines[target.rows], target.classes)
    schema = Schema(
        tuple(columns), target.column, target.classes, target.label_class, target.positive, tuple(source.names),
        ignored, as_texts(reading.get("na")), bool(reading.get("case_sensitive")),
        source.label_types.get(target_at, "text"),
        source.settled_decimal,
    )  # fmt: skip
    arrow.release_memory()
    notes = [*source.notes, "decimal commas"] if (reading.get("decimal") or source.decimal) == "," else source.notes
    notes += [
        f"{one.name} as categories, though most look like numbers" for one in columns if _number_like(one, reading)
    ]
    return Training(source.name, schema, dataset, len(table.lines) - len(target.rows), notes)


def _number_like(column: Column, reading: Options) -> bool:
    many = len(column.values) > _MOST_LIKELY_CLASSES and column.name not in as_texts(reading.get("nominal"))
    return many and 2 * sum(value[:1].isdigit() for value in column.values) > len(column.values)


def _groups(columns: list[Cells], hints: Hints) -> Ints:
    """Rows that agree in all these columns are one group. A row with a gap in any is a group of its own."""
    codes = np.array([categories(cells, hints)[1] for cells in columns])
    group = np.zeros(codes.shape[1], np.intp)
    for column in np.nan_to_num(codes).astype(np.intp):
        group = np.unique(group * (column.max() + 1) + column, return_inverse=True)[1]
    return np.where(np.isnan(codes).any(axis=0), len(group) + np.arange(len(group)), group)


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
