"""ARFF, as Weka reads it, and KEEL's dialect of it."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice

import numpy as np

from auc45cli.arrays import Ints, expand_runs
from auc45cli.data import arrow
from auc45cli.data.formats.dense import parse_dense
from auc45cli.data.source import Batch, Field, ReadRequest, Source
from auc45cli.data.streams.text import BLOCK_BYTES, Block
from auc45cli.errors import DataError, quoted, suggest_name
from auc45cli.limits import CELL_LIMIT, FREE_CELLS, MAX_CELLS_A_BYTE, MAX_COLUMNS, has_too_many_cells

STARTS_LIKE_ARFF = re.compile(
    rb"(?:\s*+%[^\n]*+)*+\s*+(?:@relation|@attribute)\s|(?:\s*+%[^\n]*+\n){1000}", re.IGNORECASE
)
# A quoted value, a brace, a bare word, a comment, or a quote left open. Commas count as spaces, as in Weka.
_TOKEN = re.compile(r"""'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+"|[{}]|[^ \t,{}%'"][^ \t,{}%]*+|%.*|['"].*""")
_CLOSED = re.compile(r"""'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+\"""")
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|[0-3][0-7]{2}|.)")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f"}
_NUMERIC = ("numeric", "real", "integer")
_SPARSE_ROW = re.compile(rb"(?m)^[ \t]*\{")
_BATCH_CELLS = 2**22  # A few sparse lines stand for many cells, so a block of them is parsed in pieces.
_MISSING = ("?", "<null>")


def open_arff(name: str, blocks: Iterator[Block]) -> Source:
    fields: list[Field] = []
    roles: dict[str, list[str]] = {}
    for block in blocks:
        for number, line in enumerate(block.lines(), block.first_line):
            where = f"{name}, line {number}"
            if line.lstrip()[:9].lower() == "@relation":
                continue
            tokens = _tokens(line, where)
            keyword = tokens[0].lower() if tokens else ""
            if keyword == "@attribute" and len(fields) <= MAX_COLUMNS:
                fields.append(_attribute(tokens[1:], where))
            elif keyword in ("@input", "@inputs", "@output", "@outputs"):
                roles[keyword.removesuffix("s")] = [_unquote(token) for token in tokens[1:]]
            elif keyword in ("@data", "@attribute"):  # Past the limit on columns, Source refuses.
                return _source(name, fields, roles, chain([block.after(number)], blocks))
            elif tokens:
                raise DataError(f"{where}: expected @attribute or @data, found {quoted(tokens[0])}.")
    raise DataError(f"{name} has no @data line.")


def _source(name: str, fields: list[Field], roles: dict[str, list[str]], blocks: Iterator[Block]) -> Source:
    if not fields:
        raise DataError(f"{name} declares no attributes.")
    position = {field.name: at for at, field in enumerate(fields)}
    for keyword, names in roles.items():
        for one in names:
            if one not in position:
                raise DataError(
                    f"{name}: {keyword} names {quoted(one)}, which is no attribute. {suggest_name(one, position)}"
                )
    reader = _Reader(name, fields)

    def chunks(wanted: ReadRequest) -> Iterator[Callable[[], Batch]]:
        return (partial(reader.parse, block, wanted) for block in _within_limit(name, blocks, len(fields)))

    if roles.get("@input"):
        inputs = set(roles["@input"])
        fields = [one if one.name in inputs else replace(one, aside="not among the file's @inputs") for one in fields]
    output = position[roles["@output"][0]] if roles.get("@output") else None
    return Source(name, fields, chunks, output=output, declared_decimal=".")


def _within_limit(name: str, blocks: Iterator[Block], width: int) -> Iterator[Block]:
    """Refuse sparse rows that stand for too many cells, before the work of reading them, and cut them into pieces."""
    n_rows = n_bytes = 0
    for first in blocks:
        if b"{" not in first.data:
            n_bytes += len(first.data)
            yield first
            continue
        ahead = [first, *islice(blocks, FREE_CELLS // MAX_CELLS_A_BYTE // BLOCK_BYTES)]
        n_rows += sum(len(_SPARSE_ROW.findall(block.data)) for block in ahead)
        n_bytes += sum(len(block.data) for block in ahead)
        if has_too_many_cells(n_rows * width, n_bytes):
            raise DataError(f"{name}: its sparse rows expand to {n_rows * width:,} cells or more; {CELL_LIMIT}.")
        for block in ahead:
            yield from block.pieces(max(1, _BATCH_CELLS // width))


def _tokens(line: str, where: str) -> list[str]:
    tokens: list[str] = _TOKEN.findall(line)
    if tokens and tokens[-1][0] == "%":
        tokens.pop()
    elif tokens and tokens[-1][0] in "'\"" and not _CLOSED.fullmatch(tokens[-1]):
        raise DataError(f"{where}: a quote opens and is not closed.")
    return tokens


def _unquote(token: str) -> str:
    def unescape(found: re.Match[str]) -> str:
        code = found[1]
        if len(code) == 1:
            return _ESCAPES.get(code, code)
        return chr(int(code[1:], 16) if code[0] == "u" else int(code, 8))

    if token[0] not in "'\"":
        return token
    text = _ESCAPE.sub(unescape, token[1:-1])
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace") if "\\u" in token else text


def _attribute(tokens: list[str], where: str) -> Field:
    if len(tokens) < 2:
        raise DataError(f"{where}: @attribute needs a name and a type.")
    if len(tokens) > 4 and tokens[-3] == "{" and tokens[-1] == "}":  # An attribute's weight, which trees do not use.
        tokens = tokens[:-3]
    name, kind = _unquote(tokens[0]), tokens[1].partition("[")[0].lower()
    if kind == "{":
        if tokens[-1] != "}":
            raise DataError(f"{where}: the values of {quoted(name)} do not end with }}.")
        values = tuple(map(_unquote, tokens[2:-1]))
        if len(set(values)) < len(values):
            raise DataError(f"{where}: {quoted(name)} declares a value twice. A value with spaces needs quotes.")
        return Field(name, "nominal", values)
    if kind == "relational":
        raise DataError(f"{where}: {quoted(name)} is relational. Only flat tables can be read.")
    if kind in _NUMERIC or kind == "string":
        return Field(name, "string" if kind == "string" else "numeric", arff_type=kind)
    if kind != "date":
        raise DataError(
            f"{where}: {quoted(name)} has the invalid type {quoted(tokens[1])}. "
            "Use numeric, string, date or {a,b}; a name with spaces needs quotes."
        )
    pattern = " ".join(map(_unquote, tokens[2:])) or None
    return Field(name, "date", date_pattern=pattern, arff_type=" ".join([kind, *tokens[2:]]))


@dataclass(frozen=True)
class _Reader:
    name: str
    fields: list[Field]

    def parse(self, block: Block, wanted: ReadRequest) -> Batch:
        block = block.without_tail(b"%")
        if quote := _plain_quote(block.data):
            nulls = [pad + marker for marker in _MISSING for pad in ("", " ")]
            columns = parse_dense(
                block.data,
                block.n_lines,
                len(self.fields),
                wanted,
                separator=",",
                quote=quote,
                nulls=nulls,
                null_text=True,
            )
            if columns:
                return Batch(columns, block.first_line + np.arange(block.n_lines))

        width, places, tokens, lengths, lines, weights = len(self.fields), list[int](), list[str](), [], [], []
        for number, line in enumerate(block.lines(), block.first_line):
            where = f"{self.name}, line {number}"
            if row := _tokens(line, where):
                weights.append(_pop_weight(row, where))
                if row[0] != "{" and len(row) != width:
                    raise DataError(f"{where}: {len(row)} values where the header declares {width}.")
                own = _sparse_places(row, width, where) if row[0] == "{" else range(width)
                places += own
                tokens += row[2::2] if row[0] == "{" else row
                lengths.append(len(own))
                lines.append(number)
        columns = self._spread(tokens, np.array(places, np.intp), np.array(lengths, np.intp), wanted)
        return Batch(columns, np.array(lines, np.intp), np.array(weights) if set(weights) - {1.0} else None)

    def _spread(self, tokens: list[str], places: Ints, lengths: Ints, wanted: ReadRequest) -> dict[int, arrow.Array]:
        """From the rows' values, end to end, and the column of each. What is left out is 0, or a first category."""
        width, zeros = len(self.fields), [field.values[0] if field.values else "0" for field in self.fields]
        texts = arrow.texts([*zeros, *(None if token in _MISSING else _unquote(token) for token in tokens)])
        index = np.arange(width, dtype=np.int32).repeat(len(lengths)).reshape(width, len(lengths))  # Into texts.
        index[places, expand_runs(lengths)[0]] = width + np.arange(len(tokens))
        of_numbers = np.flatnonzero(np.isin(np.append(np.arange(width), places), list(wanted.numeric)))
        plain = arrow.plain_numbers(texts.take(arrow.from_numpy(of_numbers)), ".", ()) if len(of_numbers) else None
        numbers = np.zeros(len(texts))
        numbers[of_numbers] = 0 if plain is None else arrow.floats(plain)
        return {
            at: arrow.from_numpy(numbers.take(index[at]))
            if plain is not None and at in wanted.numeric
            else texts.take(arrow.from_numpy(index[at]))
            for at in wanted.columns
        }


def _plain_quote(data: bytes) -> str | None:
    """The quote with which a block can be read as CSV, or None if it uses more of ARFF than that."""
    if not data or any(mark in data for mark in (b"%", b"{", b"\\")):
        return None
    quotes = [quote for quote in (b"'", b'"') if quote in data]
    if not quotes:
        return "'"
    padded = len(quotes) > 1 or b"\t" in data or any(pair in data for pair in (b" " + quotes[0], quotes[0] + b" "))
    return None if padded or data.count(quotes[0]) % 2 else quotes[0].decode()


def _pop_weight(tokens: list[str], where: str) -> float:
    if len(tokens) < 4 or tokens[-3] != "{" or tokens[-1] != "}":
        return 1.0
    text = tokens[-2]
    del tokens[-3:]
    try:
        return float(text)
    except ValueError:
        raise DataError(f"{where}: the row's weight {quoted(text)} is not a number.") from None


def _sparse_places(tokens: list[str], width: int, where: str) -> list[int]:
    """The indexes in a row of `{index value, ...}`."""
    if tokens[-1] != "}" or len(tokens) % 2:
        raise DataError(f"{where}: a sparse row must be pairs of index and value between braces.")
    places = [int(index) if index.isdecimal() and len(index) < 10 else width for index in tokens[1:-1:2]]
    if max(places, default=0) >= width:
        index = tokens[1 + 2 * places.index(max(places))]
        raise DataError(f"{where}: {quoted(index)} is not an attribute index from 0 to {width - 1}.")
    return places
