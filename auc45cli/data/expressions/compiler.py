"""This module checks the types in an expression, and compiles it into a program.

Whatever can be said with simpler operations, such as `between` or `year`, is rewritten here. Prediction and every
export then share one definition of it.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from math import isfinite
from typing import Literal, NamedTuple, TypeAlias

from sqlglot import exp

from auc45cli.data.cells.dates import DateReader
from auc45cli.data.cells.spelling import as_decimal, cell_text
from auc45cli.data.cells.times import parse_time
from auc45cli.data.expressions.builder import ProgramBuilder
from auc45cli.data.expressions.parsing import Expression, Scope
from auc45cli.data.expressions.program import MAX_INSTRUCTIONS, Program
from auc45cli.errors import UsageError, quoted

Kind: TypeAlias = Literal["number", "text", "date", "time", "condition", "null"]

_NOUNS = {"number": "a number", "text": "text", "date": "a date", "time": "a time of day", "condition": "a condition"}
_ARITHMETIC: dict[type, str] = {
    exp.Add: "add",
    exp.Sub: "subtract",
    exp.Mul: "multiply",
    exp.Div: "divide",
    exp.Mod: "remainder",
}
# Each comparison is an operation, and says whether its arguments are swapped.
_ORDERINGS: dict[type, tuple[str, bool]] = {
    exp.LT: ("less", False),
    exp.LTE: ("less_or_equal", False),
    exp.GT: ("less", True),
    exp.GTE: ("less_or_equal", True),
}
_DATE_ARITHMETIC: dict[tuple[Kind, str, Kind], Kind] = {
    ("date", "subtract", "date"): "number",
    ("time", "subtract", "time"): "number",
    ("date", "subtract", "number"): "date",
    ("date", "add", "number"): "date",
    ("number", "add", "date"): "date",
}


class Value(NamedTuple):
    """A value is the result of part of an expression."""

    position: int  # The instruction that computes it.
    kind: Kind
    node: exp.Expr


def compile_expression(
    expression: Expression, scope: Scope, kinds: Mapping[str, Kind], *, case_sensitive: bool
) -> tuple[Program, Kind]:
    """Return an expression's program and the kind of its result, given the kind of each input column."""
    builder = ProgramBuilder()
    try:
        result = _Compiler(expression, scope, kinds, builder, {}, case_sensitive).compile(expression.tree)
    except RecursionError:
        raise expression.error("the expression is nested too deeply.") from None
    program = builder.finish(result.position)
    if len(program) > MAX_INSTRUCTIONS:
        raise expression.error(f"the expression is too long; the limit is {MAX_INSTRUCTIONS:,} operations.")
    return program, result.kind


class _Compiler(NamedTuple):
    expression: Expression
    scope: Scope
    kinds: Mapping[str, Kind]
    builder: ProgramBuilder
    derived: dict[str, Value]  # The derived columns that have been compiled already.
    case_sensitive: bool

    def compile(self, node: exp.Expr) -> Value:
        """Return the value of a node of the syntax tree."""
        position, kind = self._compile(node)
        if node.args.get("negate"):
            position = self.builder.add("not", position)
        return Value(position, kind, node)

    def _compile(self, node: exp.Expr) -> tuple[int, Kind]:
        add = self.builder.add
        if isinstance(node, exp.Paren):
            return self.compile(node.this)[:2]
        if isinstance(node, exp.Column):
            return self._column(node)
        if isinstance(node, exp.Literal | exp.Boolean | exp.Null):
            return self._literal(node)
        if isinstance(node, exp.Neg):
            return add("subtract", self.builder.number(0), self._argument(node.this, "number")), "number"
        if type(node) in _ARITHMETIC:
            return self._arithmetic(node)
        if isinstance(node, exp.Case):
            return self._case(node)
        if isinstance(node, exp.Func) and not isinstance(node, exp.Connector):
            return self._function(node)
        return self._condition(node), "condition"

    def _column(self, node: exp.Column) -> tuple[int, Kind]:
        name = self.scope.resolve(node, self.expression)
        if name in self.scope.formulas:
            if name not in self.derived:
                formula = self.scope.formulas[name]
                self.derived[name] = self._replace(expression=formula).compile(formula.tree)
            return self.derived[name][:2]
        kind = self.kinds[name]
        return self.builder.add("text_column" if kind == "text" else "number_column", constant=name), kind

    def _literal(self, node: exp.Expr) -> tuple[int, Kind]:
        if isinstance(node, exp.Null):
            return self.builder.add("number"), "null"
        if isinstance(node, exp.Boolean):
            return self.builder.number(node.this), "condition"
        if node.is_string:
            return self.builder.add("text", constant=node.name), "text"
        number = as_decimal(node.name)
        if number is None or not isfinite(float(number)):
            raise self._error(node, "is not a number that can be used")
        return self.builder.number(float(number)), "number"

    def _arithmetic(self, node: exp.Expr) -> tuple[int, Kind]:
        operation = _ARITHMETIC[type(node)]
        left = self.compile(node.this)
        right = self.compile(node.expression)
        if operation == "subtract" and "text" in (left.kind, right.kind) and "date" in (left.kind, right.kind):
            left, right = self._alike([left, right])
        kind = _DATE_ARITHMETIC.get((left.kind, operation, right.kind))
        if kind is None:
            left = self._convert(left, "number")
            right = self._convert(right, "number")
        if operation == "remainder":
            return self.builder.remainder(left.position, right.position), "number"
        return self.builder.add(operation, left.position, right.position), kind or "number"

    def _condition(self, node: exp.Expr) -> int:
        add = self.builder.add
        if isinstance(node, exp.And | exp.Or):
            return add(node.key, self._argument(node.this, "condition"), self._argument(node.expression, "condition"))
        if isinstance(node, exp.Not):
            return add("not", self._argument(node.this, "condition"))
        if isinstance(node, exp.EQ | exp.NEQ):
            is_equal = self._equal(node.this, node.expression)
            return is_equal if isinstance(node, exp.EQ) else add("not", is_equal)
        if type(node) in _ORDERINGS:
            operation, is_swapped = _ORDERINGS[type(node)]
            left, right = self._ordered([node.this, node.expression])[0]
            return add(operation, right, left) if is_swapped else add(operation, left, right)
        if isinstance(node, exp.Between) and not node.args.get("symmetric"):
            value, low, high = self._ordered([node.this, node.args["low"], node.args["high"]])[0]
            return add("and", add("less_or_equal", low, value), add("less_or_equal", value, high))
        if isinstance(node, exp.In) and node.expressions:
            return self.builder.any_of([self._equal(node.this, listed) for listed in node.expressions])
        if isinstance(node, exp.Is) and isinstance(node.expression, exp.Null):
            return self._is_missing(self.compile(node.this))
        if isinstance(node, exp.Like):
            if not node.expression.is_string:
                raise self._error(node.expression, "must be a pattern in single quotes")
            pattern = node.expression.name
            text = self._folded(self._argument(node.this, "text"))
            return add("like", text, constant=pattern if self.case_sensitive else pattern.lower())
        if isinstance(node, exp.Alias):
            raise self._error(node.args["alias"], "is not expected here. A name with spaces takes double quotes")
        raise self._error(node, "is not among the expressions that can be used")

    def _equal(self, first: exp.Expr, second: exp.Expr) -> int:
        left, right = self._alike([self.compile(first), self.compile(second)])
        if left.kind != "text":
            return self.builder.add("equal", left.position, right.position)
        return self.builder.add("text_equal", self._folded(left.position), self._folded(right.position))

    def _folded(self, text: int) -> int:
        return text if self.case_sensitive else self.builder.lower(text)

    def _is_missing(self, value: Value) -> int:
        return self.builder.add("text_is_missing" if value.kind == "text" else "is_missing", value.position)

    def _case(self, node: exp.Case) -> tuple[int, Kind]:
        branches = node.args["ifs"]
        tests = [
            self._argument(branch.this, "condition") if node.this is None else self._equal(node.this, branch.this)
            for branch in branches
        ]
        results = [*(branch.args["true"] for branch in branches), node.args.get("default") or exp.Null()]
        return self._first_that_holds(tests, self._alike(list(map(self.compile, results))))

    def _first_that_holds(self, tests: Sequence[int], results: Sequence[Value]) -> tuple[int, Kind]:
        """Choose the result of the first test that is true. The last result has no test."""
        kind = results[0].kind
        position = results[-1].position
        for test, result in zip(reversed(tests), reversed(results[:-1]), strict=True):
            position = self.builder.add("text_if" if kind == "text" else "if", test, result.position, position)
        return position, kind

    def _function(self, node: exp.Func) -> tuple[int, Kind]:
        add = self.builder.add
        name = (node.name if isinstance(node, exp.Anonymous) else node.key).lower()
        arguments = list(node.iter_expressions())
        if name in ("least", "greatest"):
            positions, kind = self._ordered(arguments)
            return reduce(lambda left, right: add(name, left, right), positions), kind
        if name == "coalesce":
            values = self._alike(list(map(self.compile, arguments)))
            return self._first_that_holds([add("not", self._is_missing(value)) for value in values[:-1]], values)
        if name not in ("abs", "ln", "length", "lower", "year", "month", "day", "dayofweek", "hour"):
            raise self._error(node, "is not among the expressions that can be used")
        if len(arguments) != 1:
            raise self.expression.error(f"{name} takes one argument.", name)
        argument = self.compile(arguments[0])
        if name in ("abs", "ln"):
            return add(name, self._convert(argument, "number").position), "number"
        if name in ("length", "lower"):
            return add(name, self._convert(argument, "text").position), "number" if name == "length" else "text"
        if name == "hour" and argument.kind == "time":
            return self.builder.whole_quotient(argument.position, 3600), "number"
        return self.builder.part_of_date(name, self._convert(argument, "date").position), "number"

    # Types

    def _argument(self, node: exp.Expr, kind: Kind) -> int:
        return self._convert(self.compile(node), kind).position

    def _ordered(self, nodes: Sequence[exp.Expr]) -> tuple[list[int], Kind]:
        """Compile values that must have an order, and return their positions and their kind."""
        values = self._alike(list(map(self.compile, nodes)))
        if values[0].kind == "text":
            raise self._error(values[0].node, "is text, which has no order. Use = or in, or read it with --numeric")
        return [value.position for value in values], values[0].kind

    def _alike(self, values: Sequence[Value]) -> list[Value]:
        """Give some values one kind. It is that of the first that is not a literal, if there is one."""
        known = [value for value in values if value.kind != "null"]
        known.sort(key=lambda value: (isinstance(value.node, exp.Literal | exp.Boolean), value.kind == "condition"))
        return [self._convert(value, known[0].kind if known else "number") for value in values]

    def _convert(self, value: Value, kind: Kind) -> Value:
        """Return a value as another kind. Only a literal can change its type, but a condition counts as 1 or 0."""
        node = value.node
        if value.kind == kind or (value.kind, kind) == ("condition", "number"):
            return value._replace(kind=kind)
        if value.kind == "null":
            return Value(self.builder.add("text" if kind == "text" else "number"), kind, node)
        if isinstance(node, exp.Literal | exp.Boolean):
            text = cell_text(node.this).lower() if isinstance(node, exp.Boolean) else node.name
            if kind == "text":
                return Value(self.builder.add("text", constant=text), kind, node)
            if (number := _LITERAL_READERS[kind](text)) is not None:
                return Value(self.builder.number(float(number)), kind, node)
        problem = f"is {_NOUNS[value.kind]}, where {_NOUNS[kind]} is needed"
        if isinstance(node, exp.Column) and {value.kind, kind} == {"text", "number"}:
            problem += f". {'--nominal' if kind == 'text' else '--numeric'} changes how a column is read"
        elif kind == "date":
            problem += ", such as '2024-03-31'"
        raise self._error(node, problem)

    def _error(self, node: exp.Expr, problem: str) -> UsageError:
        word = node.name if isinstance(node, exp.Column | exp.Literal | exp.Identifier) else node.sql()
        return self.expression.error(f"{quoted(word)} {problem}.", word)


def _finite_number(text: str) -> float | None:
    number = as_decimal(text)
    return float(number) if number is not None and isfinite(float(number)) else None


_LITERAL_READERS: dict[Kind, Callable[[str], float | None]] = {
    "number": _finite_number,
    "condition": lambda text: {"0": 0.0, "1": 1.0}.get(text),
    "date": lambda text: DateReader(None, ()).days(text, None),
    "time": parse_time,
}
