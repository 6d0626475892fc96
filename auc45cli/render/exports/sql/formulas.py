"""This module writes the SQL that computes a derived column, so that every engine gives the answer of `predict`.

A condition is a number, which is 1, 0 or NULL, because not every engine can hold a Boolean as a value.
"""

from collections import Counter
from collections.abc import Mapping

from auc45cli.data.cells.spelling import MISSING, MissingMarkers
from auc45cli.data.expressions.program import Instruction, Program
from auc45cli.data.kinds.category import Category
from auc45cli.data.kinds.predictor import Spelling
from auc45cli.errors import ModelError, quoted
from auc45cli.render.exports.sql.engines import Engine, Steps
from auc45cli.render.exports.sql.layouts import Step


def _as_number(condition: str) -> str:
    return f"CASE WHEN {condition} THEN 1 WHEN NOT ({condition}) THEN 0 END"


_TEMPLATES = {
    "add": "({0} + {1})",
    "subtract": "({0} - {1})",
    "multiply": "({0} * {1})",
    "divide": "({0} / NULLIF({1}, 0))",
    "least": "CASE WHEN {1} IS NULL OR {0} <= {1} THEN {0} ELSE {1} END",
    "greatest": "CASE WHEN {1} IS NULL OR {0} >= {1} THEN {0} ELSE {1} END",
    "abs": "ABS({0})",
    "floor": "FLOOR({0})",
    "equal": _as_number("{0} = {1}"),
    "text_equal": _as_number("{0} = {1}"),
    "less": _as_number("{0} < {1}"),
    "less_or_equal": _as_number("{0} <= {1}"),
    "like": _as_number("{0} LIKE {pattern}"),
    "and": _as_number("{0} = 1 AND {1} = 1"),
    "or": _as_number("{0} = 1 OR {1} = 1"),
    "not": "(1 - {0})",
    "ln": "{ln}(CASE WHEN {0} > 0 THEN {0} END)",
    **dict.fromkeys(("is_missing", "text_is_missing"), "CASE WHEN {0} IS NULL THEN 1 ELSE 0 END"),
    **dict.fromkeys(("if", "text_if"), "CASE WHEN {0} = 1 THEN {1} ELSE {2} END"),
}
_ARITHMETIC = ("add", "subtract", "multiply", "divide", "ln", "floor")
# These give floats if their arguments are floats. Other numbers are cast, so that no arithmetic is on integers.
_KEEPING_FLOATS = (*_ARITHMETIC, "number")
_MAX_INLINE_LENGTH = 400  # A longer expression gets a step of its own, which keeps the nesting shallow.


def text_input_sql(column: Category, steps: Steps, spelling: Spelling) -> str:
    """Return SQL for a cell's trimmed text, or NULL if it is missing."""
    markers = MissingMarkers(MISSING, spelling.missing_in(column.name))
    return steps.engine.case([(steps.engine.is_in(steps.text, markers.texts), "NULL")], steps.text)


def formula_layers(program: Program, engine: Engine, inputs: Mapping[str, str], name: str) -> list[list[Step]]:
    """Return layers of steps whose last is the result, with the given name. `inputs` names each input column's step."""
    n_uses: Counter[int] = Counter()
    for instruction in program:
        template = _TEMPLATES.get(instruction.operation, "{0}")
        for index, argument in enumerate(instruction.arguments):
            n_uses[argument] += template.count(f"{{{index}}}")

    layers: list[list[Step]] = []
    expressions: list[str] = []
    n_layers_needed: list[int] = []
    for position, instruction in enumerate(program):
        arguments = [expressions[argument] for argument in instruction.arguments]
        if instruction.operation in _ARITHMETIC:
            arguments = [
                expressions[argument]
                if program[argument].operation in _KEEPING_FLOATS
                else engine.as_float(expressions[argument])
                for argument in instruction.arguments
            ]
        expression = inputs[instruction.column] if instruction.column else _sql(instruction, arguments, program, engine)
        depth = max((n_layers_needed[argument] for argument in instruction.arguments), default=0)
        is_result = position == len(program) - 1
        if is_result or (arguments and (n_uses[position] > 1 or len(expression) > _MAX_INLINE_LENGTH)):
            step_name = name if is_result else f"{name}_{position}"
            if depth == len(layers):
                layers.append([])
            layers[depth].append((step_name, expression, instruction.type))
            expression = step_name
            depth += 1
        expressions.append(expression)
        n_layers_needed.append(depth)
    return layers


def _sql(instruction: Instruction, arguments: list[str], program: Program, engine: Engine) -> str:
    operation = instruction.operation
    constant = instruction.constant
    if operation == "number":
        return engine.as_float("NULL" if constant is None else engine.number(float(constant)))
    if operation == "text":
        return engine.as_text("NULL") if constant is None else engine.string(str(constant))
    if operation == "length":
        return engine.length(arguments[0])
    if operation == "lower":
        # Some engines lower only ASCII, so the other letters that the formula mentions are lowered by hand.
        constants = "".join(str(step.constant) for step in program if step.operation in ("text", "like"))
        letters = [letter for letter in dict.fromkeys(constants) if not letter.isascii()]
        capitals = {letter.upper(): letter for letter in letters if letter.upper() != letter == letter.upper().lower()}
        return f"LOWER({engine.replace_all(arguments[0], capitals)})"
    pattern = ""
    if operation == "like":
        _check_pattern(str(constant), program[instruction.arguments[0]], engine)
        pattern = engine.string(str(constant))
    return _TEMPLATES[operation].format(*arguments, pattern=pattern, ln="LOG" if engine.dialect == "tsql" else "LN")


def _check_pattern(pattern: str, text: Instruction, engine: Engine) -> None:
    """Raise ModelError if an engine's LIKE would not match as `predict` does."""
    if "\\" in pattern or ("[" in pattern and engine.dialect == "tsql"):
        raise ModelError(f"SQL engines differ on what the pattern {quoted(pattern)} means. Use _ for that character.")
    if text.operation not in ("lower", "text") and engine.dialect in ("", "sqlite"):
        raise ModelError("SQLite's LIKE ignores case, which --case-sensitive must not. Name another --dialect.")
