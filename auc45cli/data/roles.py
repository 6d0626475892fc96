"""Which columns the user has given a part to play."""

from dataclasses import dataclass

from auc45cli.data.source import Source
from auc45cli.errors import UsageError, all_or_faults, quoted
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

    @staticmethod
    def of(source: Source, target: int, options: Options) -> "Roles":
        given: dict[str, object] = dict(options)
        names = [name for name in Roles.__annotations__ if name != "target"]
        found = all_or_faults(names, lambda role: source.locate(as_texts(given.get(role)), role))  # type: ignore[arg-type]
        roles = Roles(target=target, **dict(zip(names, found, strict=True)))
        for role in ("ignore", "numeric", "weight", "group", "time"):
            if target in getattr(roles, role):
                raise UsageError(f"{quoted(source.names[target])} is the target, so it cannot be given to --{role}.")
        if len(roles.weight) > 1 or len(roles.time) > 1:
            raise UsageError(f"--{'weight' if len(roles.weight) > 1 else 'time'} takes one column.")
        if both := set(roles.nominal) & set(roles.numeric):
            raise UsageError(f"{quoted(source.names[min(both)])} is given to both --nominal and --numeric.")
        return roles

    @property
    def about_rows(self) -> list[int]:
        """The columns that are read for what they say about the rows, even if they are no predictors."""
        return [*self.weight, *self.group, *self.time]

    def not_predictors(self, source: Source) -> dict[int, str]:
        """The columns that are set aside before they are read, with the reason."""
        aside = {at: field.aside for at, field in enumerate(source.fields) if field.aside}
        aside |= dict.fromkeys(self.time, "the time of each row")
        aside = {at: reason for at, reason in aside.items() if at != self.target and at not in self.keep}
        aside |= dict.fromkeys(self.ignore, "--ignore")
        aside |= dict.fromkeys(self.group, "the groups of rows")
        return aside | dict.fromkeys(self.weight, "the row weights")
