"""This module describes each SQL engine, and builds expressions in its dialect.

sqlglot spells names, strings and common functions. The table `ENGINES` holds what sqlglot does not know.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, reduce
from typing import Literal

import sqlglot
from sqlglot import exp

from auc45cli.errors import ModelError, quoted
from auc45cli.model.wording import printable

NEVER = "1 = 0"  # This condition is always false. Not every engine has the literal FALSE.

# These are the control characters, apart from the tab and the line feed.
_CONTROL_CHARACTER = re.compile(r"([\x00-\x08\x0b-\x1f\x7f-\x9f])")
_UNQUOTED_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_CAST_ERROR = "CAST({message} AS INTEGER)"  # The cast fails, and the engine's error quotes the message.


@dataclass(frozen=True, kw_only=True)
class Engine:
    """An Engine writes SQL for one database.

    Fields that hold SQL are templates, in which `{cell}` stands for a column and `{message}` for an error's text.
    Unless a method says otherwise, its arguments and its result are SQL expressions.
    """

    dialect: str  # sqlglot's name for the dialect, which is empty for standard SQL.
    # The kind of query that computes intermediate values for each row without returning them. See `query.sql`.
    form: Literal["except", "lateral", "json_table", "subquery"]
    fence: str = ""  # An optimisation fence. It ends a step, so that the planner does not inline it into every use.
    text: str | None = None  # The cell as text that compares byte for byte, if an ordinary cast does not give that.
    is_text: str | None  # A condition that the cell's column holds text, or None if the engine cannot tell.
    native_number: str | None = None  # The cell if it is stored as a number, for engines that print numbers inexactly.
    hides_zone: str | None = None  # A condition that timestamps are printed in a zone that is neither shown nor UTC.
    failure: str  # An expression that stops the query when, and only when, a row evaluates it.

    @property
    def is_portable(self) -> bool:
        """Return whether this is standard SQL, which may use only what SQLite, DuckDB and PostgreSQL share."""
        return not self.dialect

    def _fill(self, template: str, *arguments: object) -> str:
        """Translate a template from DuckDB's dialect, and put the arguments in place of `_0`, `_1` and so on."""
        translated = template if self.is_portable else _transpile(template, self.dialect)
        return re.sub(r"\b_(\d)\b", lambda match: str(arguments[int(match[1])]), translated)

    def name(self, name: str) -> str:
        """Quote the name of a column or a table."""
        if _CONTROL_CHARACTER.search(name):
            raise ModelError(f"SQL cannot name {quoted(name)}, which holds a control character. Rename it.")
        # Snowflake stores a name in upper case if it was loaded without quotes.
        if self.dialect == "snowflake" and _UNQUOTED_NAME.fullmatch(name):
            name = name.upper()
        return exp.to_identifier(name, quoted=True).sql(self.dialect)

    def string(self, text: str) -> str:
        """Return a Python string as SQL. Control characters are written by code, since a terminal would obey them."""
        pieces = _CONTROL_CHARACTER.split(text)
        if len(pieces) == 1:
            literal = exp.Literal.string(text).sql(self.dialect)
            return f"N{literal}" if self.dialect == "tsql" and not text.isascii() else literal
        if self.is_portable:
            raise ModelError(
                f"Engines differ on how to write the control character in {quoted(text)}. Name a --dialect."
            )
        # Splitting on a captured group puts the control characters at the odd indices.
        parts = [self._character(piece) if index % 2 else self.string(piece) for index, piece in enumerate(pieces)]
        return self.concat(*parts)

    def _character(self, character: str) -> str:
        return self._fill(f"CHR({ord(character)})")

    def number(self, value: float) -> str:
        """Return a Python float as SQL. A fraction gets an exponent, so that it is read as a float, not a DECIMAL."""
        text = repr(value)
        if "e" in text:
            return text
        return text.removesuffix(".0") if value.is_integer() else f"{text}e0"

    def as_text(self, cell: str) -> str:
        """Cast a cell of any type to text."""
        return self.text.format(cell=cell) if self.text else self._fill("CAST(_0 AS VARCHAR)", cell)

    def as_float(self, text: str) -> str:
        """Cast a text to a 64-bit float."""
        return self._fill("CAST(_0 AS DOUBLE PRECISION)", text)

    def as_integer(self, number: str) -> str:
        """Cast a number to an integer."""
        return self._fill("CAST(_0 AS INTEGER)", number)

    def concat(self, *parts: str) -> str:
        """Concatenate texts."""
        joined = reduce(lambda left, right: self._fill("_0 || _1", left, right), parts)
        return f"({joined})"

    def substring(self, text: str, start: str | int, length: str | int) -> str:
        """Take part of a text. Positions count from 1."""
        return self._fill("SUBSTRING(_0, _1, _2)", text, start, length)

    def length(self, text: str) -> str:
        """Return the length of a text."""
        return self._fill("LENGTH(_0)", text)

    def star_without(self, names: Iterable[str]) -> str:
        """Select all the columns of the table `t` except these."""
        return self._fill("SELECT t.* EXCLUDE (_0)", ", ".join(names)).removeprefix("SELECT ")

    def replace_all(self, text: str, replacements: Mapping[str, str]) -> str:
        """Apply some replacements, which are Python strings, one after another."""
        for old, new in replacements.items():
            text = f"REPLACE({text}, {self.string(old)}, {self.string(new)})"
        return text

    def trim(self, text: str) -> str:
        """Remove outer spaces and, where the dialect can name them, outer tabs and all carriage returns.

        A loader may leave a carriage return on the last cell of each row.
        """
        if not self.is_portable:
            carriage_return = self._character("\r")
            tab = self._character("\t")
            text = f"REPLACE(REPLACE({text}, {carriage_return}, ''), {tab}, ' ')"
        return f"TRIM({text})"

    def digit_shape(self, text: str) -> str:
        """Replace every digit with 9. LIKE can then test the result, which is called the text's shape."""
        return self.replace_all(text, dict.fromkeys("012345678", "9"))

    def is_in(self, value: str, texts: Iterable[str]) -> str:
        """Return a condition that a value is one of some Python strings."""
        listed = ", ".join(map(self.string, dict.fromkeys(texts)))
        return f"{value} IN ({listed})" if listed else NEVER

    def case(self, cases: Sequence[tuple[str, str]], otherwise: str) -> str:
        """Build a CASE from pairs of a condition and a value. A pair whose condition is NEVER is left out."""
        whens = "".join(f"\n  WHEN {condition} THEN {value}" for condition, value in cases if condition != NEVER)
        return f"CASE{whens}\n  ELSE {otherwise}\nEND" if whens else otherwise


@cache
def _transpile(template: str, dialect: str) -> str:
    """Translate SQL from DuckDB's dialect. The result is cached because sqlglot is slow."""
    return sqlglot.transpile(template, read="duckdb", write=dialect, unsupported_level=sqlglot.ErrorLevel.RAISE)[0]


ENGINES = {
    "standard": Engine(
        dialect="",
        form="subquery",
        fence=" LIMIT 1",
        is_text=None,
        # Standard SQL cannot raise an error, so this causes an integer overflow.
        failure="ABS(-9223372036854775807 - CASE WHEN {message} = '' THEN 0 ELSE 1 END)",
    ),
    "postgres": Engine(
        dialect="postgres",
        form="lateral",
        fence=" OFFSET 0",
        is_text="jsonb_typeof(to_jsonb({cell})) = 'string'",
        failure=_CAST_ERROR,
    ),
    "mysql": Engine(
        dialect="mysql",
        form="json_table",
        text="CONVERT({cell} USING utf8mb4) COLLATE utf8mb4_bin",
        is_text="JSON_TYPE(JSON_EXTRACT(JSON_ARRAY({cell}), '$[0]')) = 'STRING'",
        hides_zone="NOW() <> UTC_TIMESTAMP()",
        failure="EXP(1000 + LENGTH({message}))",  # This overflows, and MySQL's error quotes the expression.
    ),
    "sqlite": Engine(
        dialect="sqlite",
        form="subquery",
        fence=" LIMIT 1",
        is_text="typeof({cell}) = 'text'",
        native_number="CASE WHEN typeof({cell}) IN ('integer', 'real') THEN {cell} END",
        failure="json_extract('{{}}', {message})",
    ),
    "duckdb": Engine(
        dialect="duckdb",
        form="except",
        is_text="(typeof({cell}) = 'VARCHAR' OR typeof({cell}) LIKE 'ENUM%')",
        failure="error({message})",
    ),
    "spark": Engine(
        dialect="spark",
        form="except",
        is_text="typeof({cell}) = 'string'",
        hides_zone="current_timezone() NOT IN ('UTC', 'Etc/UTC', 'GMT', 'Z', '+00:00')",
        failure="raise_error({message})",
    ),
    "bigquery": Engine(
        dialect="bigquery",
        form="except",
        is_text="""FORMAT('%T', {cell}) LIKE '"%'""",
        failure="ERROR({message})",
    ),
    "snowflake": Engine(
        dialect="snowflake",
        form="except",
        is_text="IS_VARCHAR(TO_VARIANT({cell}))",
        native_number="AS_DOUBLE(TO_VARIANT({cell}))",
        failure=_CAST_ERROR,
    ),
    "tsql": Engine(
        dialect="tsql",
        form="lateral",
        text="CONVERT(NVARCHAR(4000), {cell}, 126) COLLATE Latin1_General_BIN2",
        is_text="CAST(SQL_VARIANT_PROPERTY({cell}, 'BaseType') AS VARCHAR(30)) LIKE '%char'",
        failure=_CAST_ERROR,
    ),
}
ValueType = Literal["text", "number"]


@dataclass
class Steps:
    """A Steps collects the named expressions that turn one column's cell into its value.

    Later steps can refer to earlier ones by name.
    """

    engine: Engine
    column: str  # The name of the input column.
    prefix: str  # The prefix of every step's name.
    computed_cell: str | None = None  # The step that holds the cell, if the column is derived.
    steps: list[tuple[str, str, ValueType]] = field(default_factory=list)  # Each step's name, expression and type.

    def __post_init__(self) -> None:
        engine = self.engine
        cell = self.computed_cell or f"t.{engine.name(self.column)}"
        self.untrimmed = engine.as_text(cell)  # The cell as text, exactly as it is stored.
        if engine.dialect == "postgres" and not self.computed_cell and self.column != self.column.lower():
            cell = self.add("cell", self._postgres_cell_in_either_case())
            self.untrimmed = f"({cell} #>> '{{}}')"
        # These are the engine's templates of the same names, filled in for this cell.
        self.is_text = engine.is_text and engine.is_text.format(cell=cell)
        self.native_number = engine.native_number and engine.native_number.format(cell=cell)
        # This step holds the trimmed text, which is empty for NULL.
        self.text = self.add("text", f"COALESCE({engine.trim(self.untrimmed)}, '')")

    def _postgres_cell_in_either_case(self) -> str:
        """Return SQL for the cell as JSON, which fails if the table has no such column.

        PostgreSQL lowers a column's name unless it was created in quotes, so each spelling is looked up in the row.
        """
        ascii_lowered = self.column.encode().lower().decode()
        names = dict.fromkeys([self.column, ascii_lowered, self.column.lower()])
        lookups = [f"to_jsonb(t.*) -> {self.engine.string(name)}" for name in names]
        message = self.engine.string(f"auc45: the table has no column {printable(self.column)}")
        # The empty text from the row keeps the planner from evaluating the failing cast as a constant.
        failure = f"to_jsonb(CAST({message} || LEFT(CAST(t.* AS TEXT), 0) AS INTEGER))"
        return f"COALESCE({', '.join(lookups)}, {failure})"

    def add(self, suffix: str, expression: str, value_type: ValueType = "text") -> str:
        """Add a step, and return its name."""
        name = self.prefix + suffix
        self.steps.append((name, expression, value_type))
        return name

    def failure(self, problem: str, value_type: ValueType = "number") -> str:
        """Return an expression of the given type that stops the query with a message about this cell."""
        engine = self.engine
        message = engine.concat(engine.string(printable(f"auc45: a cell of {self.column} {problem}: ")), self.text)
        # This value is never returned. It only gives the expression its type.
        placeholder = "0" if value_type == "number" else "''"
        return f"CASE WHEN {engine.failure.format(message=message)} = 0 THEN {placeholder} END"
