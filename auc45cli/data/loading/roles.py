"""Which columns the user has given a part to play."""

import csv
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

from auc45cli.data.cells.spelling import Matcher
from auc45cli.data.kinds.amounts import costs_in
from auc45cli.data.source import Source
from auc45cli.errors import UsageError, map_collecting_errors, quoted
from auc45cli.options import Options, as_texts


@dataclass(frozen=True, kw_only=True)
class Roles:
    """Positions, from 0."""

    target: int
    ignore: list[int]
    keep: list[int]
    nominal: list[int]
    numeric: list[int]
    weight: list[int]
    group: list[int]
    time: list[int]
    costs: list[int | float]  # Of a miss and a false alarm, if given: a position, or an amount as a float.
    ordinal: dict[int, Sequence[str]]  # Each with the order that was given for it, if one was.

    @staticmethod
    def of(source: Source, target: int, options: Options) -> "Roles":
        given: dict[str, object] = dict(options)
        names = [name for name in Roles.__annotations__ if name not in ("target", "costs", "ordinal")]
        found = map_collecting_errors(names, lambda role: source.locate(as_texts(given.get(role)), role))  # type: ignore[arg-type]
        costs = [
            source.locate([one], flag)[0] if isinstance(one, str) else float(one)
            for one, flag in zip(costs_in(options), ("cost-miss", "cost-alarm"), strict=False)
        ]
        roles = Roles(
            costs=costs, target=target, ordinal=_orders(source, options), **dict(zip(names, found, strict=True))
        )
        own = (at for at, field in enumerate(source.fields) if field.is_ordered and at != target)
        declared = {at: () for at in own if at not in (*roles.nominal, *roles.numeric, *roles.about_rows)}
        roles = replace(roles, ordinal=declared | roles.ordinal)
        for role in ("ignore", "numeric", "weight", "group", "time", "ordinal"):
            if target in getattr(roles, role):
                raise UsageError(f"{quoted(source.names[target])} is the target, so it cannot be given to --{role}.")
        if target in roles.cost_columns:
            raise UsageError(f"{quoted(source.names[target])} is the target, so it cannot be a cost.")
        if len(roles.weight) > 1 or len(roles.time) > 1:
            raise UsageError(f"--{'weight' if len(roles.weight) > 1 else 'time'} takes one column.")
        for one, other in combinations(("nominal", "numeric", "ordinal"), 2):
            if both := set(getattr(roles, one)) & set(getattr(roles, other)):
                raise UsageError(f"{quoted(source.names[min(both)])} is given to both --{one} and --{other}.")
        return roles

    @cached_property
    def as_categories(self) -> set[int]:
        return {*self.nominal, *self.ordinal}

    @property
    def cost_columns(self) -> list[int]:
        return [one for one in self.costs if isinstance(one, int)]

    @property
    def about_rows(self) -> list[int]:
        """The columns that are read for what they say about the rows, even if they are no predictors."""
        return [*self.weight, *self.group, *self.time, *self.cost_columns]

    def not_predictors(self, source: Source) -> dict[int, str]:
        """The columns that are set aside before they are read, with the reason."""
        aside = {at: field.aside for at, field in enumerate(source.fields) if field.aside}
        aside |= dict.fromkeys(self.time, "the time of each row")
        aside = {at: reason for at, reason in aside.items() if at != self.target and at not in self.keep}
        aside |= dict.fromkeys(self.ignore, "--ignore")
        aside |= dict.fromkeys(self.group, "the groups of rows")
        return aside | dict.fromkeys(self.weight, "the row weights")


def _orders(source: Source, options: Options) -> dict[int, Sequence[str]]:
    """From `COLUMN`, `COLUMN=LOW,...,HIGH` or, in Python, a mapping from a column to its order."""
    given, orders = options.get("ordinal"), dict[str, Sequence[str]]()
    if isinstance(given, Mapping):
        orders = {str(name): as_texts(order) for name, order in given.items()}
    else:
        for text in as_texts(given):
            name, _, order = (text, "", "") if Matcher(source.names).find(text) is not None else text.partition("=")
            orders[name] = [value.strip() for value in next(csv.reader([order], skipinitialspace=True))]
    for name, values in orders.items():
        if len(set(values)) < len(values) or "" in values:
            raise UsageError(f"The order given for {quoted(name)} has a value twice, or an empty one.")
    return {at: values for name, values in orders.items() for at in source.locate([name], "ordinal")}
