"""CSV and its relatives, as people save and type them."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from auc45cli.data import arrow
from auc45cli.data.cells.spelling import MISSING_NUMBER
from auc45cli.data.formats.dense import parse_dense, typed_lines
from auc45cli.data.formats.footer import MOST_FOOTER_ROWS, footer_note, footer_start, is_total
from auc45cli.data.formats.layout import SAMPLE_ROWS, filled_width, find_layout, is_filler
from auc45cli.data.formats.names import read_names
from auc45cli.data.formats.quotes import row_ends
from auc45cli.data.source import Batch, ExpectedColumns, ReadRequest, Source
from auc45cli.data.streams.text import Block
from auc45cli.errors import DataError, UsageError, count_noun, quoted
from auc45cli.limits import MAX_LINE_BYTES
from auc45cli.options import Options, as_texts

_SAMPLE_BYTES = 2**18
_SEPARATOR_LINE = re.compile(rb'"?sep=(.)"?[,;\t]*\n', re.IGNORECASE)
_NAMES = {";": "semicolons", "\t": "tabs", "|": "pipes", " ": "spaces"}


class _UnclosedQuote(DataError):
    pass


@dataclass(frozen=True)
class _Record:
    cells: list[str]
    line: int
    last_line: int
    text: str


@dataclass(frozen=True)
class _Dialect:
    name: str  # Of the file.
    separator: str
    quote: str

    def records(self, lines: Sequence[str], first_line: int) -> Iterator[_Record]:
        """The careful reading: it allows spaces round quotes, and knows each row's line."""
        if self.separator == " ":
            lines = [line.replace("\t", " ").strip() for line in lines]
        # The extra line is a row of its own, unless an open quote swallows it.
        reader = self._reader([*lines, ""], strict=False)
        start = 0
        try:
            for cells in reader:
                stop = reader.line_num
                if stop - start > 1:
                    list(self._reader([*lines[start:stop]], strict=True))
                if start < len(lines):
                    yield _Record(cells, first_line + start, first_line + stop - 1, "\n".join(lines[start:stop]))
                start = stop
        except csv.Error:
            raise _UnclosedQuote(f"{self.name}, line {first_line + start}: a quote opens and is not closed.") from None

    def _reader(self, lines: Sequence[str], *, strict: bool) -> Any:
        ended = (line + "\n" for line in lines)
        return csv.reader(ended, delimiter=self.separator, quotechar=self.quote, skipinitialspace=True, strict=strict)

    def sample(self, lines: Sequence[str], first_line: int) -> list[_Record]:
        """The first rows that hold anything, up to any broken quote."""
        found: list[_Record] = []
        with suppress(_UnclosedQuote):
            found.extend(
                islice((one for one in self.records(lines, first_line) if filled_width(one.cells)), SAMPLE_ROWS)
            )
        return found

    def whole_records(self, blocks: Iterator[Block]) -> Iterator[Block]:
        """Join blocks that were cut inside a quoted field."""
        for block in blocks:
            joined = block
            while self.quote.encode() in joined.data and joined.data.count(self.quote.encode()) % 2:
                if row_ends(joined.data, self.separator, self.quote) is None and self._closes_its_quotes(joined):
                    break
                if len(joined.data) > MAX_LINE_BYTES or (more := next(blocks, None)) is None:
                    list(self.records(joined.lines(), joined.first_line))  # It says where the quote opens.
                    break
                joined += more
            yield joined

    def _closes_its_quotes(self, block: Block) -> bool:
        try:
            list(self.records(block.lines(), block.first_line))
        except _UnclosedQuote:
            return False
        return True

    def last_rows(self, block: Block) -> list[list[str]]:
        """The cells of a block's last lines, as far back as each is a whole row."""
        lines = block.tail(MOST_FOOTER_ROWS).lines()
        start = max((at + 1 for at, line in enumerate(lines) if line.count(self.quote) % 2), default=0)
        with suppress(_UnclosedQuote):
            return [record.cells for record in self.records(lines[start:], 1)]
        return []

    def footer(self, block: Block, width: int) -> Block:
        """The notes at the end of a block, were it the last."""
        rows = self.last_rows(block)
        return block.tail(len(rows) - footer_start(rows, width))

    def above_footer(self, blocks: Iterator[Block], source: Source) -> Iterator[Block]:
        """What may be notes at the end of a block waits for the next, which shows whether the table goes on."""
        above = waiting = Block(b"", 1, 0)  # `above` is the last lines that were passed on.
        for block in blocks:
            if len(waiting.data) > MAX_LINE_BYTES:
                yield waiting
            elif waiting.n_lines:
                block = waiting + block
            footer = self.footer(above + block.tail(MOST_FOOTER_ROWS), len(source.fields))
            table, waiting = block.split_tail(footer.n_lines)
            above = (above + table.tail(MOST_FOOTER_ROWS)).tail(MOST_FOOTER_ROWS)
            above = replace(above, first_line=table.first_line + table.n_lines - above.n_lines)
            yield table
        source.skipped += footer_note(self.last_rows(waiting))
        if is_total(self.last_rows(filled := above.without_tail(b""))):
            source.total_line = filled.first_line + filled.n_lines - 1


def open_delimited(
    name: str, path: Path | None, blocks: Iterator[Block], options: Options, expected: ExpectedColumns
) -> Source:
    csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_LINE_BYTES))
    head = next(blocks)
    separator = _named_separator(options.get("separator"))
    if declared := _SEPARATOR_LINE.match(head.data):
        separator, head = separator or declared[1].decode(), head.after(head.first_line)
    enough = max(20, head.data.count(b"\n", 0, _SAMPLE_BYTES))
    lines = [line.decode() for line in head.data.split(b"\n", min(enough, 5 * SAMPLE_ROWS))[:-1]]
    dialect = _sniff(name, lines, separator, expected)
    sample = dialect.sample(lines, head.first_line)
    if len(lines) == head.n_lines and sample:  # Notes below a short table would mislead its layout.
        usual_width = Counter(len(record.cells) for record in sample).most_common(1)[0][0]
        end = head.first_line + head.n_lines - dialect.footer(head, usual_width).n_lines
        sample = [record for record in sample if record.line < end]
    if not sample:
        list(dialect.records(lines, head.first_line))  # If a quote is the cause, this says so.
        raise DataError(f"{name} is empty.")
    rows = [record.cells for record in sample]
    layout = find_layout(rows, name, options.get("header"), expected)
    fields, output, notes = layout.fields, layout.output, layout.notes()
    if not layout.has_names and path and (named := read_names(path, rows[layout.top :], len(fields))):
        fields, output = named
        notes.append("names from the .names file beside it")
    if dialect.separator in _NAMES:
        notes.insert(0, f"separated by {_NAMES[dialect.separator]}")

    top, body = sample[layout.top], rows[layout.first_data :]
    extra = max(0, min(map(len, body), default=0) - len(fields))
    reader = _Reader(dialect, len(fields), extra, top if layout.has_header else None, as_texts(options.get("na")))
    rest = chain([head.after(sample[layout.first_data - 1].last_line if layout.has_header else top.line - 1)], blocks)

    def chunks(wanted: ReadRequest) -> Iterator[Callable[[], Batch]]:
        return (
            partial(reader.parse, block, wanted) for block in dialect.above_footer(dialect.whole_records(rest), source)
        )

    source = Source(
        name,
        fields,
        chunks,
        has_names=layout.has_names or output is not None,
        has_header=layout.has_header,
        output=output,
        separator=dialect.separator,
        quote=dialect.quote,
        usual_decimal=None if dialect.separator == ";" else ".",  # Semicolons go with either mark.
        header_record=reader.trimmed(top) if layout.has_header else None,
        notes=notes,
        skipped=layout.skipped,
    )
    return source


def _named_separator(given: str | None) -> str | None:
    separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(given or "", given)
    if separator is not None and (len(separator) != 1 or not separator.isascii() or separator in '"\r\n'):
        raise UsageError(f"--separator must be one character, tab or space, not {quoted(separator)}.")
    return separator


def _sniff(name: str, lines: list[str], separator: str | None, expected: ExpectedColumns) -> _Dialect:
    """The separator that gives most rows one width. `csv.Sniffer` is misled by titles and decimal commas."""
    text = "\n".join(lines)
    quoted = r"(?m)(?:^|[,;\t|]) *{0}[^{0}\n]*{0} *(?=$|[,;\t|])"
    single = "'" in text and 2 * len(re.findall(quoted.format("'"), text)) >= len(lines)
    quote = "'" if single and not re.search(quoted.format('"'), text) else '"'
    if separator is None and lines and lines[0].strip().strip(quote) in expected.names:
        separator = ","  # A single column.
    if separator is not None:
        return _Dialect(name, separator, quote)

    def fit(mark: str) -> tuple[float, float, int]:
        rows = [record.cells for record in _Dialect(name, mark, quote).sample(lines, 1)] if mark in text else []
        width, n_rows = Counter(map(len, reversed(rows))).most_common(1)[0] if rows else (0, 0)
        agree = n_rows + sum(len(row) != width and abs(len(row) - width) == 1 and len(row) > 1 for row in rows) / 2
        # Decimal commas make at most one more field than the semicolons or tabs between the numbers do.
        return (agree / len(rows) if width > 1 else 0), width + 1.5 * (mark in ";\t"), width

    fits = {mark: fit(mark) for mark in ",;\t|"}
    if fits["|"][2] == 2 and fits[","][0] > 0.5 and ".|" in text:
        del fits["|"]  # It starts C4.5's comments.
    best = max(fits, key=lambda mark: fits[mark])
    if fits[best][0] == 0:
        best = " " if fit(" ")[0] > 0 else ","
    return _Dialect(name, best, quote)


@dataclass(frozen=True)
class _Reader:
    dialect: _Dialect
    width: int
    extra: int  # Trailing separators on each row.
    header: _Record | None
    na: Sequence[str]

    def parse(self, block: Block, wanted: ReadRequest) -> Batch:
        batch = self._densely(tidy, wanted) if (tidy := self._tidy(block)) else None
        return self._carefully(block, wanted) if batch is None else batch

    def _densely(self, block: Block, wanted: ReadRequest) -> Batch | None:
        separator, quote, lines = self.dialect.separator, self.dialect.quote, np.arange(block.n_lines)
        is_end = row_ends(block.data, separator, quote) if quote.encode() in block.data else None
        if is_end is None or is_end.all():
            is_end = None
        else:
            lines = np.flatnonzero(np.append(True, is_end[:-1]))
        nulls = [pad + marker for marker in (*MISSING_NUMBER, *self.na) for pad in ("", " ")]
        columns = parse_dense(
            block.data, len(lines), self.width, wanted, separator=separator, quote=quote, nulls=nulls, null_text=False
        )
        return (
            Batch(columns, block.first_line + lines, records=partial(typed_lines, block, is_end)) if columns else None
        )

    def _carefully(self, block: Block, wanted: ReadRequest) -> Batch:
        header = self.header.cells if self.header else [""] * self.width
        typed = [record for record in self.dialect.records(block.lines(), block.first_line) if record.text.strip(" ")]
        records = [
            record
            for record in typed
            if not is_filler(record.cells, header[: self.width], keep_blank=wanted.blank_rows)
        ]
        for record in records:
            if len(record.cells) < self.width or filled_width(record.cells) > self.width:
                raise DataError(
                    f"{self.dialect.name}, line {record.line}: {count_noun(len(record.cells), 'field')} "
                    f"where the {'header' if self.header else 'first row'} has "
                    f"{self.width}. Look for a missing separator, or one inside an unquoted value."
                )
        return Batch(
            {at: arrow.texts([record.cells[at] for record in records]) for at in wanted.columns},
            np.array([record.line for record in records], np.intp),
            records=lambda: arrow.texts([self.trimmed(record) for record in records]),
            skipped=len(typed) - len(records),
        )

    def trimmed(self, record: _Record) -> str:
        """A row's text without its trailing separators."""
        extra = len(record.cells) - self.width
        return record.text.rsplit(self.dialect.separator, max(extra, 0))[0]

    def _tidy(self, block: Block) -> Block | None:
        """The block as Arrow will read it rightly, or None."""
        block = block.without_tail(b"")
        data, separator, quote = block.data, self.dialect.separator.encode(), self.dialect.quote.encode()
        if quote in data and (separator == b" " or separator + b" " + quote in data or b"\n " in b"\n" + data):
            return None
        if separator == b" ":
            data = data.replace(b"\t", b" ")
            while b"  " in data:
                data = data.replace(b"  ", b" ")
            data = data.replace(b"\n ", b"\n").replace(b" \n", b"\n").lstrip(b" ")
        fillers = [separator * (self.width + self.extra - 1), *([self.header.text.encode()] if self.header else [])]
        if not data or any(data.startswith(line + b"\n") or b"\n" + line + b"\n" in data for line in fillers):
            return None
        if self.extra:
            ending = separator * self.extra + b"\n"
            if data.count(ending) != block.n_lines:
                return None
            data = data.replace(ending, b"\n")
        return Block(data, block.first_line, block.n_lines)
