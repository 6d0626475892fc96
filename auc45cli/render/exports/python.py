"""This module writes a model as a Python module that needs only the standard library.

The exported module begins with a copy of the source of the cell readers that `auc45 predict` uses, so that both read
every cell in the same way.
"""

import ast
import inspect
from collections.abc import Sequence
from dataclasses import dataclass
from types import ModuleType

from auc45cli.data.cells import asian, dates, numbers, patterns, spelling, times
from auc45cli.data.kinds.category import Category
from auc45cli.data.kinds.date import Date
from auc45cli.data.kinds.number import Number
from auc45cli.data.kinds.ordinal import Ordinal
from auc45cli.data.kinds.predictor import Spelling
from auc45cli.data.kinds.time_of_day import TimeOfDay
from auc45cli.data.schema import Column
from auc45cli.errors import ModelError
from auc45cli.model.conditions import Condition
from auc45cli.model.forms.scorecard import Scorecard
from auc45cli.model.reasons import MAX_REASONS, NO_REASON, SEPARATOR, possible_reasons
from auc45cli.model.rules import ClassRule, Rule
from auc45cli.model.trained import TrainedModel
from auc45cli.model.wording import printable
from auc45cli.render.exports.python_formulas import HELPERS, formula_statements

_DOCSTRING = '''"""A decision model exported by auc45. The model is at the end, after the code that reads cells.

predict(row) takes a mapping from column name to value, and returns the columns that `auc45 predict` adds.
It raises ValueError for a cell that it cannot read.
`decimal` and `date_order` are for rows written unlike the training file.
"""
'''


@dataclass(frozen=True)
class PythonWriter:
    """This class implements `CodeWriter` for Python."""

    model: TrainedModel
    explain: bool = False  # Whether a scorecard's code also gives the reasons.

    def first_matching_rule(self, rules: Sequence[ClassRule]) -> str:
        """Return a module whose `predict` has one `if` statement for each rule but the last."""
        *tested_rules, last_rule = rules
        body = [line for rule in tested_rules for line in _if_statement(rule, _return_statement(rule))]
        return self._module([*body, f"    {_return_statement(last_rule)}"])

    def sum_of_points(self, scorecard: Scorecard) -> str:
        """Return a module whose `predict` adds up points, and looks up the score of the total."""
        positive = self.model.schema.classes[scorecard.positive]
        negative = self.model.schema.classes[1 - scorecard.positive]
        body = ["    points = 0"]
        for rule, line in zip(self.model.all_rules, scorecard.lines, strict=True):
            if line.points:
                body += _if_statement(rule, f"points += {line.points}")
        comparison = f"{'<=' if scorecard.table.higher_is_safer else '>='} {self.model.threshold}"
        body.append(f"    prediction = {positive!r} if points {comparison} else {negative!r}")
        results = "'prediction': prediction, 'score': SCORES[points], 'rule': None, 'points': points"
        if self.explain:
            body += self._reason_statements(scorecard)
            results += ", 'reason': reason"
        scores = [f"    {total['points']}: {total['score']!r}," for total in self.model.totals]
        return self._module([*body, f"    return {{{results}}}", "", "", "SCORES = {", *scores, "}"])

    def _reason_statements(self, scorecard: Scorecard) -> list[str]:
        """Return the statements that set `reason` to the columns that added the most risk."""
        statements = ["    reasons = []  # Each has a priority and a text."]
        for column in possible_reasons(scorecard.table, self.model.formatter):
            for reason in column:
                statements.append(f"    if {_expression(reason.condition)}:")
                statements.append(f"        reasons.append({(reason.priority, reason.text)!r})")
        texts = f"text for _, text in sorted(reasons, reverse=True)[:{MAX_REASONS}]"
        return [*statements, f"    reason = {SEPARATOR!r}.join({texts}) or {NO_REASON!r}"]

    def _module(self, body: list[str]) -> str:
        """Return the whole module. In the `body` of `predict`, the variable `x3` holds the value of column 3."""
        schema = self.model.schema
        readers = []
        assignments = []
        helpers = []
        for index in sorted(self.model.classifier.used_columns()):
            column = schema.columns[index]
            constructor, arguments = _reader_source(column, schema.spelling)
            derivation = schema.derivation_of(column.name)
            if derivation is None:
                readers.append(f"read_{index} = {constructor}")
                assignments.append(f"    x{index} = read_{index}({arguments})")
                continue
            helpers = [_split_off_imports(patterns)[1], HELPERS]
            expressions = {}
            for position, own in enumerate(derivation.inputs):
                if isinstance(own, Category):
                    expressions[own.name] = f"read_text(row[{own.name!r}], {schema.spelling.missing_in(own.name)!r})"
                else:
                    own_constructor, own_arguments = _reader_source(own, schema.spelling)
                    readers.append(f"read_{index}_{position} = {own_constructor}")
                    expressions[own.name] = f"read_{index}_{position}({own_arguments})"
            statements, result = formula_statements(derivation.program, f"x{index}_", expressions.__getitem__)
            if isinstance(column, Category):
                readers.append(f"read_{index} = {constructor}")
                result = f"read_{index}({result})"
            comment = f"    # {printable(column.name)} = {printable(derivation.formula)}"
            assignments += [comment, *statements, f"    x{index} = {result}"]
        signature = f"def predict(row, decimal={schema.spelling.decimal or '.'!r}, date_order=None):"
        return "\n".join(
            [_DOCSTRING, *_cell_reader_source(), *helpers, "", *readers, "", "", signature, *assignments, *body, ""]
        )


def _cell_reader_source() -> list[str]:
    """Return the imports from the standard library that the cell readers need, followed by the readers' source."""
    imports: set[str] = set()
    bodies = []
    for module in (spelling, numbers, asian, dates, times):
        module_imports, body = _split_off_imports(module)
        imports.update(line for line in module_imports if "auc45cli" not in line)
        bodies.append(body)
    return [*sorted(imports, key=lambda line: (line.startswith("from"), line)), *bodies]


def _split_off_imports(module: ModuleType) -> tuple[list[str], str]:
    """Return a module's import statements, and its source below them."""
    try:
        source = inspect.getsource(module)
    except OSError:
        raise ModelError("The Python export copies part of auc45's source, which this installation lacks.") from None
    imports = [node for node in ast.parse(source).body if isinstance(node, ast.Import | ast.ImportFrom)]
    return list(map(ast.unparse, imports)), "\n".join(source.split("\n")[imports[-1].end_lineno :])


def _reader_source(column: Column, spelling: Spelling) -> tuple[str, str]:
    """Return the source code that creates a column's reader, and the arguments that it is called with for a row."""
    (input_column,) = column.input_columns
    cell = f"row[{input_column!r}]"
    if isinstance(column, Number):
        return f"NumberReader{column.reader_arguments(spelling)!r}", f"{cell}, decimal"
    if isinstance(column, TimeOfDay):
        return f"TimeReader{column.reader_arguments(spelling)!r}", cell
    na = spelling.missing_in(input_column)
    if isinstance(column, Date):
        return f"DateReader({column.pattern!r}, {na!r})", f"{cell}, date_order or {column.order!r}"
    reader_class = "RankReader" if isinstance(column, Ordinal) else "CategoryReader"
    return f"{reader_class}({column.values!r}, {spelling.case_sensitive}, {na!r})", cell


def _return_statement(rule: ClassRule) -> str:
    return "return " + repr({"prediction": rule.label, "score": rule.score, "rule": rule.id})


def _if_statement(rule: Rule, action: str) -> list[str]:
    """Return the lines that run `action` if a rule matches, below a comment that gives the rule in words."""
    test = " and ".join(map(_expression, rule.conditions)) or "True"
    return [f"    # {printable(rule.premise(plain=True))}", f"    if {test}:", f"        {action}"]


def _expression(condition: Condition) -> str:
    """Return a condition as a Python expression. The readers give None for a missing value."""
    value = f"x{condition.column}"
    if condition.values is not None:
        listed: list[int | None] = [*sorted(condition.values)]
        if condition.missing != condition.negated:
            listed.append(None)
        return f"{value} {'not in' if condition.negated else 'in'} {tuple(listed)!r}"
    lower = "" if condition.low is None else f"{condition.low!r} < "
    upper = "" if condition.high is None else f" <= {condition.high!r}"
    in_range = f"{lower}{value}{upper}" if lower or upper else "True"
    return f"({value} is None or {in_range})" if condition.missing else f"{value} is not None and {in_range}"
