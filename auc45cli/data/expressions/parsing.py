"""This module parses the text of an expression with sqlglot, and words the errors that point into that text."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import sqlglot
from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from auc45cli.data.cells.spelling import LooseMatcher
from auc45cli.errors import UsageError, quoted, suggest_name

FUNCTIONS = (
    "abs",
    "coalesce",
    "day",
    "dayofweek",
    "greatest",
    "hour",
    "least",
    "length",
    "ln",
    "lower",
    "month",
    "year",
)
_WORDS_BEFORE_PARENTHESIS = ("and", "or", "not", "in", "between", "case", "when", "then", "else", "like")
MAX_CHARACTERS = 2000
MAX_NESTING = 20


@dataclass(frozen=True)
class Expression:
    """An Expression is the text that was given to a flag."""

    flag: str
    text: str

    def error(self, problem: str, word: str = "", position: int | None = None) -> UsageError:
        """Return an error that shows the text, with a mark under a position, or under the first use of a word."""
        if position is None:
            match = re.search(rf"(?i)(?<!\w){re.escape(word)}(?!\w)", self.text) if word else None
            position = match.start() if match else None
        mark = "" if position is None else f"\n  {' ' * position}{'^' * max(len(word), 1)}"
        return UsageError(f"{self.flag}: {problem}\n  {self.text[:MAX_CHARACTERS]}{mark}")

    @cached_property
    def tree(self) -> exp.Expr:
        """Return the syntax tree. Raise UsageError if the text is not one expression within the limits."""
        if len(self.text) > MAX_CHARACTERS:
            raise UsageError(f"{self.flag}: an expression is too long; the limit is {MAX_CHARACTERS:,} characters.")
        try:
            self._check_tokens()
            trees = sqlglot.parse(self.text, error_level=sqlglot.ErrorLevel.IMMEDIATE)
        except sqlglot.TokenError:
            raise self.error("a quote or a comment is not closed.") from None
        except sqlglot.ParseError as error:
            word = str(error.errors[0].get("highlight") or "") if error.errors else ""
            position = len(error.errors[0].get("start_context") or "") if error.errors else None
            advice = "A name with spaces, or one that is a word of SQL, takes double quotes."
            raise self.error(f"this is not an expression, near {quoted(word)}. {advice}", word, position) from None
        except RecursionError:
            raise self.error("the expression is nested too deeply.") from None
        if len(trees) != 1 or trees[0] is None:
            raise self.error("this must be one expression.")
        return trees[0]

    def _check_tokens(self) -> None:
        """Refuse deep nesting, and other functions than ours, which sqlglot might rename to one of ours."""
        tokens = sqlglot.tokenize(self.text)
        depth = 0
        for index, token in enumerate(tokens):
            depth += token.token_type in (TokenType.L_PAREN, TokenType.CASE)
            depth -= token.token_type in (TokenType.R_PAREN, TokenType.END)
            if depth > MAX_NESTING:
                raise self.error(f"the expression is nested too deeply; the limit is {MAX_NESTING}.", "", token.start)
            is_called = index + 1 < len(tokens) and tokens[index + 1].token_type == TokenType.L_PAREN
            name = token.text.lower()
            if is_called and name.isidentifier() and name not in (*FUNCTIONS, *_WORDS_BEFORE_PARENTHESIS):
                problem = f"there is no function {quoted(token.text)}. {suggest_name(name, FUNCTIONS)}"
                raise self.error(problem, token.text, token.start)


class Scope:
    """A scope knows the file's columns and the derived columns, and finds the one that a name means."""

    def __init__(self, columns: Sequence[str], formulas: Mapping[str, str]) -> None:
        self.formulas = {name: Expression("--derive", text) for name, text in formulas.items()}
        self._names = list(dict.fromkeys([*formulas, *columns]))
        self._matcher = LooseMatcher(self._names)

    def resolve(self, node: exp.Column, expression: Expression) -> str:
        """Return the real name of a column in an expression."""
        written = ".".join(part.name for part in node.parts)  # A name such as Sepal.Length has two parts.
        index = self._matcher.find(written)
        if index is None:
            advice = suggest_name(written, self._names)
            if node.this.args.get("quoted"):
                advice += " A text takes single quotes."
            raise expression.error(f"there is no column {quoted(written)}. {advice}", written)
        name = self._names[index]
        derived = list(self.formulas.values())
        if name in self.formulas and any(expression is own for own in derived[: index + 1]):
            raise expression.error(f"{quoted(name)} must be derived before it is used.", written)
        return name

    def inputs_of(self, expression: Expression) -> list[str]:
        """Return the file's columns that an expression needs, also through the derived columns that it uses."""
        inputs: dict[str, None] = {}
        pending = [expression]
        seen = set()
        while pending:
            current = pending.pop()
            for node in current.tree.find_all(exp.Column):
                name = self.resolve(node, current)
                if name not in self.formulas:
                    inputs[name] = None
                elif name not in seen:
                    seen.add(name)
                    pending.append(self.formulas[name])
        return list(inputs)
