"""A model as a Python module that needs nothing but the standard library."""

import inspect
from pprint import pformat

from auc45cli.data.kinds import spelling
from auc45cli.model.conditions import Condition
from auc45cli.model.trained import Rule, Trained

_HEAD = '''"""A decision model exported by auc45.

predict(row) takes a mapping from column name to value, and returns its prediction, score and rule.
"""

'''
_READERS = '''

def _is_missing(value, markers):
    return value is None or str(value).strip() in (*markers, *NA, "<NA>" if type(value) is not str else "", "NaT")


def _number(value, unit):
    if _is_missing(value, MISSING_NUMBER):
        return None
    if isinstance(value, str):
        value = value.lower().replace(" ", "")
        for mark in unit.lower().replace(" ", "").split("{}"):
            value = value.replace(mark, "", 1)
        value = re.sub(r"^([-+]?[1-9]\\d{0,2})((,\\d{3})+)(?!\\d)", lambda found: found[0].replace(",", ""), value)
    number = float(value)
    return None if number != number or number in NA_NUMBERS else number


def _date(value):
    if _is_missing(value, MISSING_NUMBER):
        return None
    when = datetime.fromisoformat(str(value).strip())
    return (when.replace(tzinfo=None) - (when.utcoffset() or timedelta()) - datetime(1970, 1, 1)) / timedelta(days=1)


def _category(value, column):
    """The category as training spelt it, None if it is missing, or UNSEEN."""
    matcher = MATCHERS[column]
    if value is None or (not (isinstance(value, str) and value in matcher.exact) and _is_missing(value, MISSING)):
        return None
    found = matcher.find(str(value))
    return UNSEEN if found is None else CATEGORIES[column][found]

'''


def python(model: Trained) -> str:
    """The module begins with a copy of `spelling`, so that it matches categories just as `predict` does."""
    schema, used = model.schema, sorted(model.classifier.columns())
    categories = {schema.columns[at].name: schema.columns[at].values for at in used if schema.columns[at].values}
    lines = [
        "",
        f"NA = {schema.na!r}",
        f"NA_NUMBERS = {[float(one) for one in schema.na if one.lstrip('-').replace('.', '', 1).isdecimal()]!r}",
        "UNSEEN = object()",
        f"CATEGORIES = {pformat(categories, compact=True, width=110)}",
        f"MATCHERS = {{name: Matcher(values, {schema.case_sensitive}) for name, values in CATEGORIES.items()}}",
        "",
        "",
        "def predict(row):",
    ]
    for at in used:
        column = schema.columns[at]
        extra = {"numeric": f", {column.unit!r}", "nominal": f", {column.name!r}"}.get(column.kind, "")
        reader = {"numeric": "_number", "nominal": "_category"}.get(column.kind, "_date")
        lines.append(f"    x{at} = {reader}(row[{column.name!r}]{extra})")
    *tested, last = model.all_rules
    for rule in tested:
        lines.append(f"    if {' and '.join(_test(one, model) for one in rule.conditions) or 'True'}:")
        lines.append(f"        {_answer(rule)}")
    lines.append(f"    {_answer(last)}")
    matching = inspect.getsource(spelling).partition("\n\n")[2]
    return _HEAD + "from datetime import datetime, timedelta\n" + matching + _READERS + "\n".join(lines) + "\n"


def _answer(rule: Rule) -> str:
    return "return " + repr({"prediction": rule.label, "score": rule.score, "rule": rule.id})


def _test(condition: Condition, model: Trained) -> str:
    cell, names = f"x{condition.column}", model.schema.columns[condition.column].values
    if condition.values is not None:
        listed = [names[code] for code in sorted(condition.values)]
        gap = [None] if condition.missing != condition.negated else []
        return f"{cell} {'not in' if condition.negated else 'in'} {(*listed, *gap)!r}"
    low, high = (
        "" if bound is None else text.format(bound)
        for bound, text in ((condition.low, "{!r} < "), (condition.high, " <= {!r}"))
    )
    known = f"{low}{cell}{high}" if low or high else "True"
    return f"({cell} is None or {known})" if condition.missing else f"{cell} is not None and {known}"
