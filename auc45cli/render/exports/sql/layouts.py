"""This module arranges a query's steps. Engines differ in how one expression can refer to the result of another."""

from collections.abc import Sequence
from textwrap import indent

from auc45cli.render.exports.sql.engines import Engine, ValueType

Step = tuple[str, str, ValueType]  # A step has a name, an expression and a type.
Layer = Sequence[Step]  # The steps of one layer refer only to earlier layers.


def _select_list(items: Sequence[str]) -> str:
    """Return a list of expressions, one to a line."""
    text = ",\n".join(items)
    # A line break inside a string literal is part of the data, so indenting the line after it would change the string.
    has_broken_string = any(line.count("'") % 2 for line in text.split("\n"))
    return "\n" + (text if has_broken_string else indent(text, "  ")) + "\n"


def _select_steps(layer: Layer) -> str:
    """Return the select list that computes a layer."""
    return _select_list([f"{expression} AS {name}" for name, expression, _ in layer])


def _select_result(input_columns: str, added: dict[str, str]) -> str:
    """Return the final SELECT clause, which has the input columns and then the added ones."""
    return "SELECT" + _select_list([input_columns, *(f"{expression} AS {name}" for name, expression in added.items())])


def _with_except(engine: Engine, table: str, layers: list[Layer], added: dict[str, str]) -> str:
    """Make each layer a common table expression that adds its columns to the rows. The final select drops them."""
    source = table
    expressions = []
    for number, layer in enumerate(layers):
        expressions.append(f"auc45_step_{number} AS (SELECT t.*,{_select_steps(layer)}FROM {source} AS t)")
        source = f"auc45_step_{number}"
    input_columns = engine.star_without([name for layer in layers for name, _, _ in layer])
    return "WITH " + ",\n".join(expressions) + f"\n{_select_result(input_columns, added)}FROM {source} AS t"


def _with_lateral_joins(engine: Engine, table: str, layers: list[Layer], added: dict[str, str]) -> str:
    """Make each layer a table of one row, which is joined to the row that it is computed from."""
    join = "CROSS APPLY" if engine.dialect == "tsql" else "CROSS JOIN LATERAL"
    joins = [
        f"\n{join} (SELECT{_select_steps(layer)}{engine.fence.strip()}) AS step_{number}"
        for number, layer in enumerate(layers)
    ]
    return f"{_select_result('t.*', added)}FROM {table} AS t{''.join(joins)}"


def _with_json_tables(engine: Engine, table: str, layers: list[Layer], added: dict[str, str]) -> str:
    """Join each layer through JSON_TABLE, which is the only lateral join that MariaDB has."""
    sql_types = {"text": "LONGTEXT /*! CHARACTER SET utf8mb4 COLLATE utf8mb4_bin */", "number": "DOUBLE"}
    joins = ""
    for number, layer in enumerate(layers):
        values = _select_list([expression for _, expression, _ in layer])
        columns = _select_list(
            [f"{name} {sql_types[value_type]} PATH '$[{index}]'" for index, (name, _, value_type) in enumerate(layer)]
        )
        joins += f"\nCROSS JOIN JSON_TABLE(JSON_ARRAY({values}), '$' COLUMNS ({columns})) AS step_{number}"
    return f"{_select_result('t.*', added)}FROM {table} AS t{joins}"


def _with_subqueries(engine: Engine, table: str, layers: list[Layer], added: dict[str, str]) -> str:
    """Make each added column a subquery that computes all the layers itself. Every engine accepts this layout."""
    expressions = [f"step_0 AS (SELECT{_select_steps(layers[0])})"]
    for number, layer in enumerate(layers[1:], 1):
        expressions.append(f"step_{number} AS (SELECT *,{_select_steps(layer)}FROM step_{number - 1}{engine.fence})")
    with_clause = "WITH " + ",\n".join(expressions)
    subqueries = {
        name: f"({with_clause}\nSELECT {expression} FROM step_{len(layers) - 1})" for name, expression in added.items()
    }
    # The portable dialect may run on DuckDB, which would otherwise shuffle the rows.
    order_clause = "\nORDER BY ROW_NUMBER() OVER ()" if engine.is_portable else ""
    return f"{_select_result('t.*', subqueries)}FROM {table} AS t{order_clause}"


LAYOUTS = {
    "except": _with_except,
    "lateral": _with_lateral_joins,
    "json_table": _with_json_tables,
    "subquery": _with_subqueries,
}
