"""This module refuses a flag that takes one value and is given two. Typer alone would silently keep the last."""

from copy import copy
from typing import Any

from typer.core import TyperCommand, TyperOption

from auc45cli.errors import UsageError, quoted


class StrictCommand(TyperCommand):
    """A StrictCommand raises UsageError if any of its single-valued flags is given two different values."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Parse the arguments as Typer does, and then check the flags that were repeated."""
        remaining = super().parse_args(ctx, list(args))  # The parser empties the list that it is given.
        if not ctx.resilient_parsing:  # Shell completion parses unfinished lines, and must not fail.
            self._refuse_conflicts(ctx, list(args))
        return remaining

    def _refuse_conflicts(self, context: Any, arguments: list[str]) -> None:
        """Parse the arguments again as if every flag were repeatable, which reveals all the values of each."""
        options = [option for option in self.params if isinstance(option, TyperOption) and not option.multiple]
        parser = self.make_parser(context)
        for option in options:
            repeatable = copy(option)
            repeatable.multiple = True
            repeatable.add_to_parser(parser, context)
        values_by_name, _, _ = parser.parse_args(arguments)

        for option in options:
            first, *others = values_by_name.get(option.name or "", [None])
            for other in others:
                # The values are compared after conversion, so that 0.5 and .50 are the same number.
                if option.process_value(context, first) != option.process_value(context, other):
                    raise UsageError(_conflict_message(option, first, other))


def _conflict_message(option: TyperOption, first: str, second: str) -> str:
    if option.secondary_opts:
        return f"Give {option.opts[0]} or {option.secondary_opts[0]}, not both."
    long_spelling, *short_spellings = option.opts
    flag = f"{long_spelling} ({short_spellings[0]})" if short_spellings else long_spelling
    return f"{flag} takes one value, but was given both {quoted(first)} and {quoted(second)}. Leave one out."
