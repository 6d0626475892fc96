"""SQL engines: sqlglot spells names, strings and functions for each, and a table has what it does not know."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, reduce
from typing import Literal

import sqlglot
from sqlglot import exp

from auc45cli.errors import ModelError, quoted
from auc45cli.model.wording import printable

_CONTROL = re.compile(r"([\x00-\x08\x0b-\x1f\x7f-\x9f])")
_PLAIN_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_CAST_ERROR = "CAST({message} AS INTEGER)"


@dataclass(frozen=True, kw_only=True)
class Engine:
    """The templates take a `cell`, its `text` or a `message`."""

    dialect: str  # sqlglot's name for it.
    # How a query works out values for each row without returning them. See `sql`.
    form: Literal["except", "lateral", "json_table", "subquery"]
    fence: str = ""  # Ends a step, so that the planner does not repeat its work wherever it is used.
    text: str | None = None  # Any cell as text that compares exactly, where a plain cast does not give that.
    is_text: str | None  # Whether the cell's column holds text. None if there is no way to ask.
    native_number: str | None = None  # The cell if it is a number, where a number's text is not exact.
    hides_zone: str | None = None  # Whether timestamps are printed in a zone that is neither shown nor UTC.
    failure: str  # Stops the query when, and only when, a row gets to it.

    @property
    def is_portable(self) -> bool:
        """Whether it stands for no one engine, and so may use only what SQLite, DuckDB and PostgreSQL share."""
        return not self.dialect

    def _call(self, template: str, *arguments: object) -> str:
        """A template in DuckDB's dialect, with `_0`, `_1` and so on for SQL that is already in this one."""
        spelt = template if self.is_portable else _transpiled(template, self.dialect)
        return re.sub(r"\b_(\d)\b", lambda found: str(arguments[int(found[1])]), spelt)

    def name(self, name: str) -> str:
        if _CONTROL.search(name):
            raise ModelError(f"SQL cannot name {quoted(name)}, which holds a control character. Rename it.")
        if self.dialect == "snowflake" and _PLAIN_NAME.fullmatch(name):  # As a name that was loaded unquoted.
            name = name.upper()
        return exp.to_identifier(name, quoted=True).sql(self.dialect)

    def string(self, text: str) -> str:
        """With no raw control character, which a terminal would obey."""
        pieces = _CONTROL.split(text)
        if len(pieces) == 1:
            literal = exp.Literal.string(text).sql(self.dialect)
            return f"N{literal}" if self.dialect == "tsql" and not text.isascii() else literal
        if self.is_portable:
            raise ModelError(
                f"Engines differ on how to write the control character in {quoted(text)}. Name a --dialect."
            )
        return self.concat(*(self._character(one) if at % 2 else self.string(one) for at, one in enumerate(pieces)))

    def _character(self, character: str) -> str:
        return self._call(f"CHR({ord(character)})")

    def number(self, value: float) -> str:
        """With an exponent, so that engines read it as a float and not as a decimal."""
        text = repr(value)
        return text if "e" in text else text.removesuffix(".0") if value.is_integer() else f"{text}e0"

    def as_text(self, cell: str) -> str:
        return self.text.format(cell=cell) if self.text else self._call("CAST(_0 AS VARCHAR)", cell)

    def as_float(self, text: str) -> str:
        return self._call("CAST(_0 AS DOUBLE PRECISION)", text)

    def concat(self, *parts: str) -> str:
        return f"({reduce(lambda left, right: self._call('_0 || _1', left, right), parts)})"

    def substring(self, text: str, start: str | int, length: str | int) -> str:
        return self._call("SUBSTRING(_0, _1, _2)", text, start, length)

    def length(self, text: str) -> str:
        return self._call("LENGTH(_0)", text)

    def as_integer(self, number: str) -> str:
        return self._call("CAST(_0 AS INTEGER)", number)

    def star_without(self, names: Iterable[str]) -> str:
        return self._call("SELECT t.* EXCLUDE (_0)", ", ".join(names)).removeprefix("SELECT ")

    def replacing(self, text: str, changes: Mapping[str, str]) -> str:
        """One change after another."""
        for old, new in changes.items():
            text = f"REPLACE({text}, {self.string(old)}, {self.string(new)})"
        return text

    def trimmed(self, text: str) -> str:
        """Without outer spaces, or the carriage return that a loader may leave on a row's last cell."""
        if not self.is_portable:
            text = f"REPLACE(REPLACE({text}, {self._character(chr(13))}, ''), {self._character(chr(9))}, ' ')"
        return f"TRIM({text})"

    def shape(self, text: str) -> str:
        """With every digit a 9."""
        return self.replacing(text, dict.fromkeys("012345678", "9"))

    def is_in(self, value: str, texts: Iterable[str]) -> str:
        listed = ", ".join(map(self.string, dict.fromkeys(texts)))
        return f"{value} IN ({listed})" if listed else "1 = 0"

    def case(self, cases: Sequence[tuple[str, str]], otherwise: str) -> str:
        whens = "".join(f"\n  WHEN {condition} THEN {value}" for condition, value in cases if condition != "1 = 0")
        return f"CASE{whens}\n  ELSE {otherwise}\nEND" if whens else otherwise


@cache
def _transpiled(template: str, dialect: str) -> str:
    return sqlglot.transpile(template, read="duckdb", write=dialect, unsupported_level=sqlglot.ErrorLevel.RAISE)[0]


ENGINES = {
    "standard": Engine(
        dialect="",
        form="subquery",
        fence=" LIMIT 1",
        is_text=None,
        failure="ABS(-9223372036854775807 - CASE WHEN {message} = '' THEN 0 ELSE 1 END)",  # An overflow.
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
        failure="EXP(1000 + LENGTH({message}))",  # An overflow, whose message quotes ours.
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
    """The way from one column's cell to its value. Each step has a name, which later ones can use."""

    engine: Engine
    column: str  # Its name.
    prefix: str  # Of the steps' names.
    steps: list[tuple[str, str, ValueType]] = field(default_factory=list)

    def __post_init__(self) -> None:
        engine = self.engine
        cell = f"t.{engine.name(self.column)}"
        self.untrimmed = engine.as_text(cell)
        if engine.dialect == "postgres" and self.column != self.column.lower():
            cell = self.add("cell", self._in_either_case())
            self.untrimmed = f"({cell} #>> '{{}}')"
        self.is_text = engine.is_text and engine.is_text.format(cell=cell)
        self.native_number = engine.native_number and engine.native_number.format(cell=cell)
        self.text = self.add("text", f"COALESCE({engine.trimmed(self.untrimmed)}, '')")

    def _in_either_case(self) -> str:
        """PostgreSQL has lowered the name unless the table's maker quoted it, so it is looked up in the row."""
        names = [self.column, self.column.encode().lower().decode(), self.column.lower()]
        absent = self.engine.string(f"auc45: the table has no column {printable(self.column)}")
        found = [f"to_jsonb(t.*) -> {self.engine.string(name)}" for name in dict.fromkeys(names)]
        return f"COALESCE({', '.join(found)}, to_jsonb(CAST({absent} || LEFT(CAST(t.* AS TEXT), 0) AS INTEGER)))"

    def add(self, step: str, expression: str, value_type: ValueType = "text") -> str:
        self.steps.append((self.prefix + step, expression, value_type))
        return self.steps[-1][0]

    def failure(self, problem: str, value_type: ValueType = "number") -> str:
        """An expression that stops the query with a message about this cell."""
        engine = self.engine
        message = engine.concat(engine.string(printable(f"auc45: a cell of {self.column} {problem}: ")), self.text)
        never = "0" if value_type == "number" else "''"
        return f"CASE WHEN {engine.failure.format(message=message)} = 0 THEN {never} END"
