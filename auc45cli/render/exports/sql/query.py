"""A model as one SQL query. Each rule is one flat WHEN."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from itertools import zip_longest
from textwrap import indent

from auc45cli.data.kinds.category import Category
from auc45cli.data.kinds.number import Number
from auc45cli.model.conditions import Condition
from auc45cli.model.scorecard import Scorecard
from auc45cli.model.trained import TrainedModel
from auc45cli.render.exports.sql.categories import category_keys, category_sql, ordinal_sql
from auc45cli.render.exports.sql.dates import date_sql
from auc45cli.render.exports.sql.engines import Engine, Steps, ValueType
from auc45cli.render.exports.sql.numbers import number_sql

# Each kind of column has a function that writes the SQL to read it.
_COLUMN_READERS: dict[str, Callable[..., str]] = {
    "numeric": number_sql,
    "date": date_sql,
    "nominal": category_sql,
    "ordinal": ordinal_sql,
}
_Step = tuple[str, str, ValueType]  # A name, and its expression.
_Layer = Sequence[_Step]  # Steps that do not depend on each other.


def sql(model: TrainedModel, table: str, engine: Engine) -> str:
    schema, steps, value = model.schema, [], {}
    prefixes = _prefixes(model)
    for at in prefixes:
        column = schema.columns[at]
        (input_column,) = column.input_columns
        own = Steps(engine, input_column, prefix=prefixes[at])
        value[at] = own.add(
            "",
            _COLUMN_READERS[column.kind](column, own, schema.spelling),
            "text" if column.kind == "nominal" else "number",
        )
        steps.append(own.steps)
    keys = {at: category_keys(one, schema.spelling) for at in value if isinstance(one := schema.columns[at], Category)}

    @cache
    def test(condition: Condition) -> str:
        cell = value[condition.column]
        if condition.values is not None:
            listed = [key for code in sorted(condition.values) for key in keys[condition.column][code]]
            known = engine.is_in(cell, listed)
            known = f"{cell} IS NOT NULL AND NOT {known}" if condition.negated else known
        else:
            column = schema.columns[condition.column]
            bounds = [
                f"{cell} {sign} {engine.number(limit)}"
                + ("" if isinstance(column, Number) else _comment(column.threshold_text(limit)))
                for sign, limit in ((">", condition.low), ("<=", condition.high))
                if limit is not None
            ]
            known = " AND ".join(bounds) or f"{cell} IS NOT NULL"
        return f"({cell} IS NULL OR {known})" if condition.missing else known

    premises = [" AND ".join(map(test, rule.conditions)) or "1 = 1" for rule in model.all_rules]
    outcome, answers = _adding(model, model.card, premises, engine) if model.card else _first(model, premises, engine)
    layers: list[_Layer] = [[step for step in layer if step] for layer in zip_longest(*steps)]
    layers.append([outcome])
    names = model.added_names(schema.names)
    added = {engine.name(names[usual]): answer for usual, answer in answers.items()}
    table = ".".join(map(engine.name, table.split(".")))
    return _FORMS[engine.form](engine, table, layers, added) + ";\n"


def _first(model: TrainedModel, premises: list[str], engine: Engine) -> tuple[_Step, dict[str, str]]:
    """The step that finds the rule, and the added columns.

    A tree's rules leave no row out, so the last needs no test, just as a list's default has none.
    """
    step, rules = "auc45_rule_id", model.all_rules
    found = engine.case([(premise, str(at)) for at, premise in enumerate(premises[:-1], 1)], str(len(rules)))
    return (step, found, "number"), {
        "prediction": _looked_up(step, {rule.id: engine.string(rule.label) for rule in rules}, engine),
        "score": _looked_up(step, {rule.id: engine.number(rule.score or 0.0) for rule in rules}, engine),
        "rule": engine.as_integer(step),
    }


def _adding(model: TrainedModel, card: Scorecard, premises: list[str], engine: Engine) -> tuple[_Step, dict[str, str]]:
    """The step that adds up the points, and the added columns."""
    step = "auc45_total"
    terms = [f"CASE WHEN {one} THEN {line.points} ELSE 0 END" for one, line in zip(premises, card.lines, strict=True)]
    positive, negative = (engine.string(model.schema.classes[label]) for label in (card.positive, 1 - card.positive))
    return (step, "\n+ ".join(terms) or "0", "number"), {
        "prediction": engine.case([(f"{step} >= {card.threshold}", positive)], negative),
        "score": _looked_up(step, {total["points"]: engine.number(total["score"]) for total in model.totals}, engine),
        "rule": engine.as_integer("NULL"),
        "points": engine.as_integer(step),
    }


def _looked_up(step: str, answers: dict[int, str], engine: Engine) -> str:
    keys: dict[str, list[str]] = {}
    for key, answer in answers.items():
        keys.setdefault(answer, []).append(str(key))
    *others, (last, _) = keys.items()
    return engine.case([(f"{step} IN ({', '.join(some)})", answer) for answer, some in others], last)


def _comment(text: str) -> str:
    """A threshold as people write it, with no character that could end the comment."""
    return " /* " + re.sub(r"[^\w .,:+<>=-]", "_", text) + " */"


def _prefixes(model: TrainedModel) -> dict[int, str]:
    """For each used column, a name for its value that reads like its own, and begins no other name."""
    prefixes, taken = {}, [name.lower() for name in model.schema.names if name.startswith("_")]
    for at in sorted(model.classifier.columns()):
        prefix = "_" + re.sub("[^a-z0-9]+", "_", model.schema.columns[at].name.lower()).strip("_")[:40] + "_"
        if prefix == "__" or any(name.startswith(prefix) or prefix.startswith(name) for name in taken):
            prefix = f"auc45_{at}_"
        prefixes[at] = prefix
        taken.append(prefix)
    return prefixes


def _listed(items: Sequence[str]) -> str:
    """A select list. The line ends within strings are the data's own, so those lines are not indented."""
    text = ",\n".join(items)
    return "\n" + (indent(text, "  ") if all(line.count("'") % 2 == 0 for line in text.split("\n")) else text) + "\n"


def _named(layer: _Layer) -> list[str]:
    return [f"{expression} AS {name}" for name, expression, _ in layer]


def _added(added: dict[str, str]) -> list[str]:
    return [f"{expression} AS {name}" for name, expression in added.items()]


def _with_except(engine: Engine, table: str, layers: list[_Layer], added: dict[str, str]) -> str:
    """Each layer adds its columns to the rows, and the last select drops them."""
    sources = [table, *(f"auc45_step_{at}" for at in range(len(layers)))]
    steps = (
        f"{name} AS (SELECT t.*,{_listed(_named(layer))}FROM {source} AS t)"
        for source, name, layer in zip(sources, sources[1:], layers, strict=False)
    )
    own = engine.star_without([name for layer in layers for name, _, _ in layer])
    return "WITH " + ",\n".join(steps) + f"\nSELECT{_listed([own, *_added(added)])}FROM {sources[-1]} AS t"


def _with_laterals(engine: Engine, table: str, layers: list[_Layer], added: dict[str, str]) -> str:
    """Each layer is a table of one row, joined to the row that it is worked out from."""
    join = "CROSS APPLY" if engine.dialect == "tsql" else "CROSS JOIN LATERAL"
    steps = (
        f"\n{join} (SELECT{_listed(_named(layer))}{engine.fence.strip()}) AS step_{at}"
        for at, layer in enumerate(layers)
    )
    return f"SELECT{_listed(['t.*', *_added(added)])}FROM {table} AS t{''.join(steps)}"


def _with_json_tables(engine: Engine, table: str, layers: list[_Layer], added: dict[str, str]) -> str:
    """As `_with_laterals`, by the only kind of lateral join that MariaDB has."""
    types = {"text": "LONGTEXT /*! CHARACTER SET utf8mb4 COLLATE utf8mb4_bin */", "number": "DOUBLE"}
    steps = ""
    for at, layer in enumerate(layers):
        columns = [f"{name} {types[kind]} PATH '$[{place}]'" for place, (name, _, kind) in enumerate(layer)]
        values = _listed([expression for _, expression, _ in layer])
        steps += f"\nCROSS JOIN JSON_TABLE(JSON_ARRAY({values}), '$' COLUMNS ({_listed(columns)})) AS step_{at}"
    return f"SELECT{_listed(['t.*', *_added(added)])}FROM {table} AS t{steps}"


def _with_subqueries(engine: Engine, table: str, layers: list[_Layer], added: dict[str, str]) -> str:
    """Each added column works through the layers by itself, which is the one way that every engine has."""
    steps = [f"step_0 AS (SELECT{_listed(_named(layers[0]))})"]
    steps += [
        f"step_{at + 1} AS (SELECT *,{_listed(_named(layer))}FROM step_{at}{engine.fence})"
        for at, layer in enumerate(layers[1:])
    ]
    common = "WITH " + ",\n".join(steps)
    answers = {name: f"({common}\nSELECT {answer} FROM step_{len(layers) - 1})" for name, answer in added.items()}
    in_order = "\nORDER BY ROW_NUMBER() OVER ()" if engine.is_portable else ""  # DuckDB would shuffle the rows.
    return f"SELECT{_listed(['t.*', *_added(answers)])}FROM {table} AS t{in_order}"


_FORMS = {
    "except": _with_except,
    "lateral": _with_laterals,
    "json_table": _with_json_tables,
    "subquery": _with_subqueries,
}
