"""This module writes a model as one SQL query, in which each rule is one flat WHEN clause.

The query first reads each used column through a few named steps, then finds the row's rule or total, and finally
looks up the added columns. `layouts` arranges those steps in the way that each engine needs.
"""

import re
from collections.abc import Callable, Sequence
from itertools import zip_longest

from auc45cli.data.derivation import Derivation
from auc45cli.data.kinds.category import Category
from auc45cli.data.kinds.number import Number
from auc45cli.data.schema import Column
from auc45cli.model.conditions import Condition
from auc45cli.model.forms.scorecard import Scorecard
from auc45cli.model.reasons import possible_reasons
from auc45cli.model.rules import ClassRule, Rule
from auc45cli.model.trained import TrainedModel
from auc45cli.render.exports.sql.categories import category_keys, category_sql, ordinal_sql
from auc45cli.render.exports.sql.dates import date_sql
from auc45cli.render.exports.sql.engines import Engine, Steps
from auc45cli.render.exports.sql.formulas import formula_layers, text_input_sql
from auc45cli.render.exports.sql.layouts import LAYOUTS, Layer, Step
from auc45cli.render.exports.sql.numbers import number_sql
from auc45cli.render.exports.sql.reasons import reason_sql
from auc45cli.render.exports.sql.times import time_sql

# Each kind of column has a function that writes the SQL to read it.
_COLUMN_READERS: dict[str, Callable[..., str]] = {
    "numeric": number_sql,
    "date": date_sql,
    "time": time_sql,
    "nominal": category_sql,
    "ordinal": ordinal_sql,
}
_MAX_PREFIX_LENGTH = 40  # This keeps every step's name within the engines' limits on identifiers.


class SqlWriter:
    """This class implements `CodeWriter` for one SQL engine."""

    def __init__(self, model: TrainedModel, table: str, engine: Engine, *, explain: bool = False) -> None:
        self.explain = explain  # Whether a scorecard's query also gives the reasons.
        self.model = model
        self.table = table
        self.engine = engine
        self._column_layers: list[list[list[Step]]] = []  # The layers of steps that read each used column.
        self._value_names: dict[int, str] = {}  # The name of the step that holds each used column's final value.
        self._category_keys: dict[int, Sequence[Sequence[str]]] = {}  # The texts that stand for each category.
        self._condition_cache: dict[Condition, str] = {}

        schema = model.schema
        for index, prefix in _step_prefixes(model).items():
            column = schema.columns[index]
            derivation = schema.derivation_of(column.name)
            if derivation is None:
                steps = Steps(engine, column.name, prefix)
                self._value_names[index], layers = self._read(column, steps, _COLUMN_READERS[column.kind])
            else:
                self._value_names[index], layers = self._derive(column, derivation, prefix)
            self._column_layers.append(layers)
            if isinstance(column, Category):
                self._category_keys[index] = category_keys(column, schema.spelling)

    def _read(self, column: Column, steps: Steps, reader: Callable[..., str]) -> tuple[str, list[list[Step]]]:
        """Return the name of the step that holds a column's value, and the layers that lead to it."""
        expression = reader(column, steps, self.model.schema.spelling)
        name = steps.add("", expression, "text" if column.kind == "nominal" else "number")
        return name, [[step] for step in steps.steps]

    def _derive(self, column: Column, derivation: Derivation, prefix: str) -> tuple[str, list[list[Step]]]:
        """Do the work of `_read` for a derived column."""
        inputs = {}
        input_layers = []
        for position, own in enumerate(derivation.inputs):
            reader = text_input_sql if isinstance(own, Category) else _COLUMN_READERS[own.kind]
            inputs[own.name], layers = self._read(own, Steps(self.engine, own.name, f"{prefix}in{position}_"), reader)
            input_layers.append(layers)
        name = f"{prefix}formula"
        layers = _side_by_side(input_layers) + formula_layers(derivation.program, self.engine, inputs, name)
        if not isinstance(column, Category):
            return name, layers
        steps = Steps(self.engine, column.name, prefix, computed_cell=name)
        name, last_layers = self._read(column, steps, _COLUMN_READERS[column.kind])
        return name, layers + last_layers

    def first_matching_rule(self, rules: Sequence[ClassRule]) -> str:
        """Return a query that finds each row's rule with one CASE expression."""
        engine = self.engine
        step = "auc45_rule_id"
        *tested_rules, last_rule = rules
        rule_id = engine.case([(self._premise(rule), str(rule.id)) for rule in tested_rules], str(last_rule.id))
        added = {
            "prediction": self._lookup(step, {rule.id: engine.string(rule.label) for rule in rules}),
            "score": self._lookup(step, {rule.id: engine.number(rule.score) for rule in rules}),
            "rule": engine.as_integer(step),
        }
        return self._query([[(step, rule_id, "number")]], added)

    def sum_of_points(self, scorecard: Scorecard) -> str:
        """Return a query that adds up one CASE expression for each line."""
        engine = self.engine
        step = "auc45_total"
        terms = [
            f"CASE WHEN {self._premise(rule)} THEN {line.points} ELSE 0 END"
            for rule, line in zip(self.model.all_rules, scorecard.lines, strict=True)
            if line.points
        ]
        positive = engine.string(self.model.schema.classes[scorecard.positive])
        negative = engine.string(self.model.schema.classes[1 - scorecard.positive])
        scores = {total["points"]: engine.number(total["score"]) for total in self.model.totals}
        comparison = f"{'<=' if scorecard.table.higher_is_safer else '>='} {self.model.threshold}"
        added = {
            "prediction": engine.case([(f"{step} {comparison}", positive)], negative),
            "score": self._lookup(step, scores),
            "rule": engine.as_integer("NULL"),
            "points": engine.as_integer(step),
        }
        layers: list[Layer] = [[(step, "\n+ ".join(terms) or "0", "number")]]
        if self.explain:
            reasons = possible_reasons(scorecard.table, self.model.formatter)
            reason_layers, added["reason"] = reason_sql(reasons, engine, self._condition)
            layers += reason_layers
        return self._query(layers, added)

    def _query(self, last_layers: list[Layer], added: dict[str, str]) -> str:
        """Return the whole query, given the steps that find each row's outcome and the added columns' expressions."""
        engine = self.engine
        layers: list[Layer] = [*_side_by_side(self._column_layers), *last_layers]
        names = self.model.added_names(self.model.schema.names, explain=self.explain)
        named = {engine.name(names[usual_name]): expression for usual_name, expression in added.items()}
        table = ".".join(map(engine.name, self.table.split(".")))
        return LAYOUTS[engine.form](engine, table, layers, named) + ";\n"

    def _lookup(self, step: str, results: dict[int, str]) -> str:
        """Return a CASE expression that maps a step's value to a result. Equal results share one WHEN clause."""
        keys_by_result: dict[str, list[str]] = {}
        for key, result in results.items():
            keys_by_result.setdefault(result, []).append(str(key))
        *others, (last_result, _) = keys_by_result.items()
        return self.engine.case([(f"{step} IN ({', '.join(keys)})", result) for result, keys in others], last_result)

    def _premise(self, rule: Rule) -> str:
        """Return the expression that is true where a rule matches."""
        for condition in rule.conditions:
            if condition not in self._condition_cache:
                self._condition_cache[condition] = self._condition(condition)
        return " AND ".join(self._condition_cache[condition] for condition in rule.conditions) or "1 = 1"

    def _condition(self, condition: Condition) -> str:
        """Return the expression that is true where a condition holds."""
        value = self._value_names[condition.column]
        if condition.values is None:
            known_value_passes = self._range(condition, value)
        else:
            listed = [key for code in sorted(condition.values) for key in self._category_keys[condition.column][code]]
            is_listed = self.engine.is_in(value, listed)
            known_value_passes = f"{value} IS NOT NULL AND NOT {is_listed}" if condition.negated else is_listed
        return f"({value} IS NULL OR {known_value_passes})" if condition.missing else known_value_passes

    def _range(self, condition: Condition, value: str) -> str:
        """Return the comparisons of a range. Dates, times and ranks are numbers here, so a comment spells each."""
        column = self.model.schema.columns[condition.column]
        comparisons = []
        for operator, bound in ((">", condition.low), ("<=", condition.high)):
            if bound is not None:
                comment = "" if isinstance(column, Number) else _comment(column.threshold_text(bound))
                comparisons.append(f"{value} {operator} {self.engine.number(bound)}{comment}")
        return " AND ".join(comparisons) or f"{value} IS NOT NULL"


def _side_by_side(columns: Sequence[list[list[Step]]]) -> list[list[Step]]:
    """Join the first layers of all the columns into one, their second layers into the next, and so on."""
    return [[step for layer in layers for step in layer or ()] for layers in zip_longest(*columns)]


def _comment(text: str) -> str:
    """Return text as an SQL comment, without any character that could end the comment."""
    return " /* " + re.sub(r"[^\w .,:+<>=-]", "_", text) + " */"


def _step_prefixes(model: TrainedModel) -> dict[int, str]:
    """Return a prefix for the names of each used column's steps.

    It resembles the column's name, unless a step's name could then collide with an input column or another step.
    """
    prefixes = {}
    taken = [name.lower() for name in model.schema.names if name.startswith("_")]
    for index in sorted(model.classifier.used_columns()):
        letters = re.sub("[^a-z0-9]+", "_", model.schema.columns[index].name.lower()).strip("_")
        prefix = f"_{letters[:_MAX_PREFIX_LENGTH]}_"
        if not letters or any(name.startswith(prefix) or prefix.startswith(name) for name in taken):
            prefix = f"auc45_{index}_"
        prefixes[index] = prefix
        taken.append(prefix)
    return prefixes
