"""A model as a Python module that needs nothing but the standard library."""

import ast
import inspect
from types import ModuleType

from auc45cli.data.cells import dates, numbers, spelling
from auc45cli.data.kinds.date import Date
from auc45cli.data.kinds.number import Number
from auc45cli.data.kinds.ordinal import Ordinal
from auc45cli.data.kinds.predictor import Spelling
from auc45cli.data.schema import Column
from auc45cli.model.conditions import Condition
from auc45cli.model.scorecard import Scorecard
from auc45cli.model.trained import Rule, TrainedModel
from auc45cli.model.wording import printable

_HEAD = '''"""A decision model exported by auc45. The model is at the end, after the code that reads cells.

predict(row) takes a mapping from column name to value, and returns the columns that `auc45 predict` adds.
It raises ValueError for a cell that it cannot read.
`decimal` and `date_order` are for rows written unlike the training file.
"""
'''


def python(model: TrainedModel) -> str:
    """The module begins with a copy of the very readers that `predict` uses."""
    schema, used = model.schema, sorted(model.classifier.columns())
    readers, values = [], []
    for at in used:
        reader, arguments = _reader_source(schema.columns[at], schema.spelling)
        readers.append(f"read_{at} = {reader}")
        values.append(f"    x{at} = read_{at}({arguments})")
    lines = [
        *readers,
        "",
        "",
        f"def predict(row, decimal={schema.spelling.decimal or '.'!r}, date_order=None):",
        *values,
    ]
    lines += _adding(model, model.card) if model.card else _first_that_holds(model)
    imports, bodies = zip(*map(_parted, (spelling, numbers, dates)), strict=True)
    standard = sorted(
        {line for some in imports for line in some if "auc45cli" not in line}, key=lambda line: (line[0] != "i", line)
    )
    return "\n".join([_HEAD, *standard, *bodies, "", *lines, ""])


def _reader_source(column: Column, spelling: Spelling) -> tuple[str, str]:
    """Return the source code that creates a column's reader, and the arguments that it is called with for a row."""
    (input_column,) = column.input_columns
    cell = f"row[{input_column!r}]"
    if isinstance(column, Number):
        return f"NumberReader{column.reader_arguments(spelling)!r}", f"{cell}, decimal"
    if isinstance(column, Date):
        return f"DateReader({column.pattern!r}, {spelling.na!r})", f"{cell}, date_order or {column.order!r}"
    reader_class = "RankReader" if isinstance(column, Ordinal) else "CategoryReader"
    return f"{reader_class}({column.values!r}, {spelling.case_sensitive}, {spelling.na!r})", cell


def _parted(module: ModuleType) -> tuple[list[str], str]:
    """A module's imports, and its source below them."""
    source = inspect.getsource(module)
    imports = [node for node in ast.parse(source).body if isinstance(node, ast.Import | ast.ImportFrom)]
    return list(map(ast.unparse, imports)), "\n".join(source.split("\n")[imports[-1].end_lineno :])


def _first_that_holds(model: TrainedModel) -> list[str]:
    *tested, last = model.all_rules
    lines = [line for rule in tested for line in _if(rule, _answer(rule))]
    return [*lines, f"    {_answer(last)}"]


def _answer(rule: Rule) -> str:
    return "return " + repr({"prediction": rule.label, "score": rule.score, "rule": rule.id})


def _adding(model: TrainedModel, card: Scorecard) -> list[str]:
    positive, negative = (model.schema.classes[label] for label in (card.positive, 1 - card.positive))
    return [
        "    points = 0",
        *(line for rule in model.all_rules for line in _if(rule, f"points += {rule.points}")),
        f"    prediction = {positive!r} if points >= {card.threshold} else {negative!r}",
        "    return {'prediction': prediction, 'score': SCORES[points], 'rule': None, 'points': points}",
        "",
        "",
        "SCORES = {",
        *(f"    {total['points']}: {total['score']!r}," for total in model.totals),
        "}",
    ]


def _if(rule: Rule, action: str) -> list[str]:
    tests = " and ".join(map(_test, rule.conditions)) or "True"
    return [f"    # {printable(rule.premise(plain=True))}", f"    if {tests}:", f"        {action}"]


def _test(condition: Condition) -> str:
    cell = f"x{condition.column}"
    if condition.values is not None:
        gap = [None] if condition.missing != condition.negated else []
        return f"{cell} {'not in' if condition.negated else 'in'} {(*sorted(condition.values), *gap)!r}"
    low = "" if condition.low is None else f"{condition.low!r} < "
    high = "" if condition.high is None else f" <= {condition.high!r}"
    known = f"{low}{cell}{high}" if low or high else "True"
    return f"({cell} is None or {known})" if condition.missing else f"{cell} is not None and {known}"
