"""This module defines the syntax tree of written rules. Its columns are known, but its values are still text.

A name or a value may contain any character, so a line can have several parses. In `land = Trinidad and Tobago`, only
the column's categories show that the value goes on after the `and`. The tree therefore keeps every parse. They share
their parts, as in a packed parse forest: each place where a condition may begin has one `Choice`, whose `Step`s lead to
later places. `rule_binder` takes the first path whose values the data has.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, TypeAlias


@dataclass(frozen=True)
class Token:
    """A Token is a name or a value as it was written, with any quotes."""

    text: str
    start: int  # The position in the line.


@dataclass(frozen=True)
class Mistake:
    """A Mistake says why a parse failed. If all fail, the one that got furthest is most likely what was meant."""

    position: int
    message: str


@dataclass(frozen=True)
class Test:
    """A Test asks something of one column, such as `18 < age <= 30` or `job not in {clerk, nurse}`."""

    column: str
    start: int  # The position of the column's name.
    operator: str  # A comparison such as `<=`, or `in`, `not in`, `is missing`, `is not missing` or `is anything`.
    values: tuple[Token, ...] = ()  # A comparison has one value, and a list has any number.
    lower_bound: tuple[str, Token] | None = None  # In a range, this is `>` or `>=` with the value before the name.

    @property
    def needs_categories(self) -> bool:
        """Return whether only a nominal column can take this test."""
        return self.operator in ("!=", "in", "not in") and bool(self.values)


@dataclass(frozen=True)
class Figures:
    """Figures holds some of what `auc45 rules` prints in brackets after a numbered rule, if there are two classes."""

    lift: float
    tpr: float  # Both rates are cumulative over the rules so far.
    fpr: float


@dataclass(frozen=True)
class Conclusion:
    """A Conclusion names a class, as in `y = yes` or just `yes`."""

    target: str | None
    label: Token
    threshold: int | None = None  # Only a FLAG line has a threshold.
    flags_fewer: bool = False  # Whether that line flags the totals up to the threshold, and not from it on.
    figures: Figures | None = None


@dataclass(frozen=True)
class Ending:
    """An Ending holds the parses of all that follows THEN, OTHERWISE or FLAG."""

    start: int
    conclusions: tuple[Conclusion, ...]  # Those that name a target come first, and longer ones before shorter ones.
    points: Token | None  # The number, if the text can be a scorecard's points.
    says_points: bool  # Whether the word "points" follows that number.
    says_average: bool  # Whether "(average)" comes last.


# After a condition comes the position of the next `Choice`, or the rest of the line, or something that does not fit.
Sequel: TypeAlias = int | Ending | Mistake


@dataclass(frozen=True)
class Step:
    """A Step is one parse of a condition, with what comes after it."""

    test: Test
    or_missing: bool
    sequel: Sequel


@dataclass
class Choice:
    """A Choice holds the parses of the condition that begins at one position, with the likeliest first."""

    steps: list[Step] = field(default_factory=list)
    mistakes: list[Mistake] = field(default_factory=list)
    unknown_name: Token | None = None  # The text that stands where a column's name should, if it is not one.

    @property
    def likeliest_test(self) -> Test | None:
        """Return the first test after which the line can go on, preferring one whose values close no parenthesis."""

        def closes_parenthesis(test: Test) -> bool:
            return any(")" in value.text.partition("(")[0] for value in test.values)

        tests = [step.test for step in self.steps if not isinstance(step.sequel, Mistake)]
        return min(tests, key=closes_parenthesis, default=None)


@dataclass(frozen=True)
class Statement:
    """A Statement is one line of a file."""

    line_number: int
    text: str
    rule_number: int | None  # The number with which the line begins, if it has one.
    keyword: Literal["if", "otherwise", "flag"] | None  # This is None if the line begins with none of them.
    body: Sequel  # All that follows the keyword.
    choices: dict[int, Choice]  # The conditions by their positions.

    @cached_property
    def ending(self) -> Ending | None:
        """Return the first ending that names a target or awards points, or else the first of any kind.

        A line has several if a value ends in the word "then", or if its comment has that word.
        """
        sequels = [self.body, *(step.sequel for choice in self.choices.values() for step in choice.steps)]
        endings = [sequel for sequel in sequels if isinstance(sequel, Ending)]
        explicit = [
            ending for ending in endings if ending.points or any(conclusion.target for conclusion in ending.conclusions)
        ]
        return min(explicit or endings, key=lambda ending: ending.start, default=None)

    @property
    def conclusions(self) -> tuple[Conclusion, ...]:
        """Return the parses of the line's conclusion."""
        ending = self.ending
        return ending.conclusions if ending else ()

    @property
    def premise(self) -> list[Choice]:
        """Return the choices that come before the ending."""
        ending = self.ending
        end = ending.start if ending else len(self.text)
        return [choice for start, choice in self.choices.items() if start < end]


@dataclass(frozen=True)
class RuleFile:
    """A RuleFile is the syntax tree of a rule list or a scorecard."""

    name: str
    statements: tuple[Statement, ...]

    @property
    def is_scorecard(self) -> bool:
        """Return whether the file has a FLAG line, or a line that awards points."""
        endings = (statement.ending for statement in self.statements)
        has_flag_line = any(statement.keyword == "flag" for statement in self.statements)
        return has_flag_line or any(ending.says_points for ending in endings if ending)

    @property
    def tested_columns(self) -> list[str]:
        """Return the columns that any parse tests."""
        return list(dict.fromkeys(step.test.column for choice in self._choices for step in choice.steps))

    @property
    def nominal_columns(self) -> list[str]:
        """Return the columns whose tests show that they hold categories, even if those look like numbers."""
        likeliest_tests = [test for choice in self._choices if (test := choice.likeliest_test)]
        return list(dict.fromkeys(test.column for test in likeliest_tests if test.needs_categories))

    @property
    def target(self) -> str | None:
        """Return the column that most conclusions name. A tie goes to one that is not tested, then to the longest."""
        n_lines: dict[str, int] = {}
        for statement in self.statements:
            for name in dict.fromkeys(conclusion.target for conclusion in statement.conclusions):
                if name is not None:
                    n_lines[name] = n_lines.get(name, 0) + 1
        tested = set(self.tested_columns)
        return max(n_lines, key=lambda name: (n_lines[name], name not in tested, len(name)), default=None)

    @property
    def _choices(self) -> list[Choice]:
        return [choice for statement in self.statements for choice in statement.premise]
