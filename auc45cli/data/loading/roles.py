"""This module resolves the flags that name columns, such as --ignore and --weight, to positions in the file."""

import csv
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any, cast

from auc45cli.data.amounts import WEIGHT_AND_COUNT_REASONS, costs_in
from auc45cli.data.cells.spelling import LooseMatcher
from auc45cli.data.loading.name_hints import NameHints
from auc45cli.data.source import Source
from auc45cli.errors import UsageError, map_collecting_errors, quoted
from auc45cli.options import Options, as_texts

# Each of these options is just a list of columns, and has a field of the same name in `Roles`.
_COLUMN_LIST_OPTIONS = (
    "ignore",
    "keep",
    "nominal",
    "numeric",
    "weight",
    "count",
    "group",
    "time",
    "increasing",
    "decreasing",
)


@dataclass(frozen=True, kw_only=True)
class Roles:
    """A Roles holds the positions, counted from 0, of the columns that have each role.

    Most fields are named after the flag that gives the role. `keep` lists columns to use even if they look like
    identifiers or dates.
    """

    target: int | None  # This is None only if the columns are merely being described.
    ignore: list[int]
    keep: list[int]
    nominal: list[int]
    numeric: list[int]
    weight: list[int]
    count: list[int]
    group: list[int]
    time: list[int]
    increasing: list[int]
    decreasing: list[int]
    # This holds any costs of a miss and of a false alarm. An int is a column's position, and a float is a fixed cost.
    costs: list[int | float]
    ordinal: dict[int, Sequence[str]]  # This maps each ordinal column to the order given for it, if any.
    inputs: Sequence[int] = ()  # The columns that --derive reads.

    @staticmethod
    def from_options(source: Source, target: int | None, options: Options) -> "Roles":
        """Locate the columns that the options name. Raise UsageError if a column has conflicting roles."""

        def locate(option: str) -> list[int]:
            return source.locate(as_texts(cast(Any, options).get(option)), option)

        positions = map_collecting_errors(_COLUMN_LIST_OPTIONS, locate)
        costs = [
            source.locate([cost], flag)[0] if isinstance(cost, str) else float(cost)
            for cost, flag in zip(costs_in(options), ("cost-miss", "cost-alarm"), strict=False)
        ]
        roles = Roles(
            target=target,
            costs=costs,
            ordinal=_parse_orders(source, options),
            **dict(zip(_COLUMN_LIST_OPTIONS, positions, strict=True)),
        )
        # A column that the file declares as ordered is ordinal, unless a flag gives it another kind or use.
        has_other_role = {target, *roles.nominal, *roles.numeric, *roles.metadata_columns}
        declared_ordinal: dict[int, Sequence[str]] = {
            position: ()
            for position, field in enumerate(source.fields)
            if field.is_ordered and position not in has_other_role
        }
        roles = replace(roles, ordinal=declared_ordinal | roles.ordinal)
        roles._check_conflicts(source.names)
        return roles

    def _check_conflicts(self, names: Sequence[str]) -> None:
        target_name = "" if self.target is None else quoted(names[self.target])
        for option in ("ignore", "numeric", "weight", "count", "group", "time", "ordinal"):
            if self.target in getattr(self, option):
                raise UsageError(f"{target_name} is the target, so it cannot be given to --{option}.")
        if self.target in self.cost_columns:
            raise UsageError(f"{target_name} is the target, so it cannot be a cost.")
        for option in ("weight", "count", "time"):
            if len(getattr(self, option)) > 1:
                raise UsageError(f"--{option} takes one column.")
        for first, second in (*combinations(("nominal", "numeric", "ordinal"), 2), ("weight", "count")):
            shared = set(getattr(self, first)) & set(getattr(self, second))
            if shared:
                raise UsageError(f"{quoted(names[min(shared)])} is given to both --{first} and --{second}.")

    @cached_property
    def categorical(self) -> set[int]:
        """Return the columns that must be read as categories, ordered or not."""
        return {*self.nominal, *self.ordinal}

    @property
    def cost_columns(self) -> list[int]:
        """Return the columns that hold costs."""
        return [cost for cost in self.costs if isinstance(cost, int)]

    @property
    def quantities(self) -> list[int]:
        """Return the columns whose numbers a flag treats as amounts or as ordered, so that they cannot be codes."""
        return [*self.increasing, *self.decreasing, *self.cost_columns]

    @property
    def metadata_columns(self) -> list[int]:
        """Return the columns of weights, counts, groups, times and costs, which are read even if not predictors."""
        return [*self.weight, *self.count, *self.group, *self.time, *self.cost_columns]

    def ignored_identifiers(self, source: Source) -> list[int]:
        """Return the columns given to --ignore that are named like identifiers. They may still define groups."""
        hints = {position: NameHints(source.names[position]) for position in self.ignore}
        has_other_role = set(self.metadata_columns)
        return [
            position
            for position, hint in hints.items()
            if (hint.is_identifier or hint.is_person) and position not in has_other_role
        ]

    def ignored_columns(self, source: Source) -> dict[int, str]:
        """Return the columns that the flags or the header exclude from the predictors, each with the reason."""
        overridable = {
            position: field.ignore_reason for position, field in enumerate(source.fields) if field.ignore_reason
        }
        overridable |= dict.fromkeys(self.time, "the time of each row")
        reasons = {
            position: reason
            for position, reason in overridable.items()
            if position != self.target and position not in self.keep
        }
        reasons |= dict.fromkeys(self.ignore, "--ignore")
        reasons |= dict.fromkeys(self.group, "the groups of rows")
        reasons |= dict.fromkeys(self.weight, WEIGHT_AND_COUNT_REASONS["weight"])
        reasons |= dict.fromkeys(self.count, WEIGHT_AND_COUNT_REASONS["count"])
        return reasons


def _parse_orders(source: Source, options: Options) -> dict[int, Sequence[str]]:
    """Parse --ordinal, which takes `COLUMN`, `COLUMN=LOW,...,HIGH` or, in Python, a mapping from column to order."""
    given = options.get("ordinal")
    orders: dict[str, Sequence[str]] = {}
    if isinstance(given, Mapping):
        orders = {str(name): as_texts(order) for name, order in given.items()}
    else:
        for text in as_texts(given):
            if LooseMatcher(source.names).find(text) is not None:  # A column's name may itself contain "=".
                orders[text] = []
            else:
                name, _, listed = text.partition("=")
                orders[name] = [value.strip() for value in next(csv.reader([listed], skipinitialspace=True))]
    for name, values in orders.items():
        if len(set(values)) < len(values) or "" in values:
            raise UsageError(f"The order given for {quoted(name)} has a value twice, or an empty one.")
    return {position: values for name, values in orders.items() for position in source.locate([name], "ordinal")}
