"""This module reads CSV and other delimited text, as people save and type it.

It finds the dialect and the header from the first lines, keeps any footer out of the rows, and parses each block on
the fast path if it can.
"""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from auc45cli.data import arrow
from auc45cli.data.cells.spelling import MISSING_NUMBER
from auc45cli.data.formats.dialect import Dialect, Record, check_rows_not_wrapped, detect_dialect
from auc45cli.data.formats.fast_path import find_row_ends, parse_csv_with_arrow, raw_row_texts
from auc45cli.data.formats.footer import MAX_FOOTER_ROWS, describe_footer, ends_with_totals, find_footer_start
from auc45cli.data.formats.layout import SAMPLE_ROWS, filled_width, find_layout, is_blank_or_repeated_header
from auc45cli.data.formats.names_file import read_names_file
from auc45cli.data.source import Batch, ExpectedColumns, ReadRequest, Source
from auc45cli.data.streams.text import Block
from auc45cli.errors import DataError, UsageError, count_noun, quoted
from auc45cli.limits import MAX_LINE_BYTES
from auc45cli.options import Options, as_texts

# The dialect and the layout are detected from the lines in the first _SAMPLE_BYTES, within these bounds. The upper
# bound leaves room for blank lines, and for rows that span several lines.
_SAMPLE_BYTES = 2**18
_MIN_SAMPLE_LINES = 20
_MAX_SAMPLE_LINES = 5 * SAMPLE_ROWS

# Excel accepts a first line such as `sep=;`, which declares the separator.
_SEPARATOR_DECLARATION = re.compile(rb'"?sep=(.)"?[,;\t]*\n', re.IGNORECASE)
_SEPARATOR_BY_ALIAS = {"tab": "\t", "\\t": "\t", "space": " "}
_SEPARATOR_DESCRIPTIONS = {";": "semicolons", "\t": "tabs", "|": "pipes", " ": "spaces"}


def open_delimited(
    name: str, path: Path | None, blocks: Iterator[Block], options: Options, expected: ExpectedColumns
) -> Source:
    """Detect a delimited file's dialect and header from its first block, and return a Source for its rows.

    `path` is used only to look for a C4.5 `.names` file, and is None for standard input.
    """
    # The csv module's own limit on a field is far below this package's limit on a line.
    csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_LINE_BYTES))
    first_block = next(blocks)
    separator = _parse_separator_option(options.get("separator"))
    if declaration := _SEPARATOR_DECLARATION.match(first_block.data):
        separator = separator or declaration[1].decode()
        first_block = first_block.after_line(first_block.first_line)

    lines = _sample_lines(first_block)
    if all(len(names) > 1 for names in expected.layouts):  # A model of one predictor may be given a single column.
        check_rows_not_wrapped(name, lines, first_block.first_line, separator)
    dialect = detect_dialect(name, lines, separator, expected.names)
    sample = _sample_table_records(dialect, first_block, lines)
    rows = [record.cells for record in sample]
    layout = find_layout(rows, name, options.get("header"), expected)

    fields = layout.fields
    target_position = layout.target_position
    notes = layout.notes()
    if not layout.has_names and path:
        declared = read_names_file(path, rows[layout.top_row :], len(fields))
        if declared:
            fields, target_position = declared
            notes.append("names from the .names file beside it")
    if dialect.separator in _SEPARATOR_DESCRIPTIONS:
        notes.insert(0, f"separated by {_SEPARATOR_DESCRIPTIONS[dialect.separator]}")

    if layout.has_header:
        header = sample[layout.top_row]
        line_before_data = sample[layout.first_data_row - 1].last_line
    else:
        header = None
        line_before_data = sample[layout.top_row].first_line - 1
    data_blocks = chain([first_block.after_line(line_before_data)], blocks)

    min_row_width = min(map(len, rows[layout.first_data_row :]), default=0)
    n_trailing_separators = max(0, min_row_width - len(fields))
    parser = _BlockParser(dialect, len(fields), n_trailing_separators, header, as_texts(options.get("na")))

    def parse_jobs(request: ReadRequest) -> Iterator[Callable[[], Batch]]:
        for block in _drop_footer(dialect, dialect.join_split_records(data_blocks), source):
            yield partial(parser.parse, block, request)

    source = Source(
        name,
        fields,
        parse_jobs,
        has_names=layout.has_names or target_position is not None,  # A .names file gives both names and a target.
        has_header=layout.has_header,
        declared_target=target_position,
        separator=dialect.separator,
        quote=dialect.quote,
        usual_decimal=None if dialect.separator == ";" else ".",  # Semicolons are common with either decimal mark.
        raw_header=None if header is None else parser.without_trailing_separators(header),
        notes=notes,
        skipped=layout.skipped,
    )
    return source


def _parse_separator_option(option: str | None) -> str | None:
    """Return the character that --separator names, or None if it was not given. Raise UsageError if it is invalid."""
    if option is None:
        return None
    separator = _SEPARATOR_BY_ALIAS.get(option, option)
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n':
        raise UsageError(f"--separator must be one character, tab or space, not {quoted(separator)}.")
    return separator


def _sample_lines(first_block: Block) -> list[str]:
    """Return the lines from which the dialect and the layout are detected."""
    n_lines = first_block.data.count(b"\n", 0, _SAMPLE_BYTES)
    n_lines = min(max(n_lines, _MIN_SAMPLE_LINES), _MAX_SAMPLE_LINES)
    return [line.decode() for line in first_block.data.split(b"\n", n_lines)[:-1]]


def _sample_table_records(dialect: Dialect, first_block: Block, lines: list[str]) -> list[Record]:
    """Return the first records in the sampled lines, without blank rows or a footer. Raise DataError if none remain."""
    records = dialect.sample_records(lines, first_block.first_line)
    if records and len(lines) == first_block.n_lines:
        # The sample may reach the end of a short file, where a footer would mislead the search for the header.
        common_width = Counter(len(record.cells) for record in records).most_common(1)[0][0]
        n_table_lines = first_block.n_lines - _count_footer_lines(dialect, first_block, common_width)
        records = [record for record in records if record.first_line < first_block.first_line + n_table_lines]
    if not records:
        dialect.check_quotes(lines, first_block.first_line)  # An unclosed quote also leaves the sample empty.
        raise DataError(f"{dialect.file_name} is empty.")
    return records


def _count_footer_lines(dialect: Dialect, block: Block, n_columns: int) -> int:
    """Return how many of a block's last lines would be a footer, if the file ended with this block."""
    rows = dialect.last_rows(block, MAX_FOOTER_ROWS)
    return len(rows) - find_footer_start(rows, n_columns)


def _drop_footer(dialect: Dialect, blocks: Iterator[Block], source: Source) -> Iterator[Block]:
    """Yield the blocks without the file's footer. At the end, record the footer and any row of totals in `source`.

    The end of the file is not known in advance. So lines that look like a footer are held back until the next block
    shows whether the table goes on.
    """
    held_back = Block(b"", 1, 0)
    table_tail = Block(b"", 1, 0)  # The last lines that were yielded, which a footer would lie below.
    for block in blocks:
        if len(held_back.data) > MAX_LINE_BYTES:  # This much text is not a footer, and must not pile up.
            yield held_back
        elif held_back.n_lines:
            block = held_back + block
        n_footer_lines = _count_footer_lines(dialect, table_tail + block.tail(MAX_FOOTER_ROWS), len(source.fields))
        table, held_back = block.split_tail(n_footer_lines)
        table_tail = (table_tail + table.tail(MAX_FOOTER_ROWS)).tail(MAX_FOOTER_ROWS)
        table_tail = replace(table_tail, first_line=table.first_line + table.n_lines - table_tail.n_lines)
        yield table

    source.skipped += describe_footer(dialect.last_rows(held_back, MAX_FOOTER_ROWS))
    table_tail = table_tail.without_trailing_blanks()
    if ends_with_totals(dialect.last_rows(table_tail, MAX_FOOTER_ROWS)):
        source.total_line = table_tail.first_line + table_tail.n_lines - 1


@dataclass(frozen=True)
class _BlockParser:
    """A _BlockParser turns blocks of a delimited file's data rows into batches."""

    dialect: Dialect
    n_columns: int
    n_trailing_separators: int  # The number of extra separators that end every row of the sample.
    header: Record | None
    na: Sequence[str]  # The texts that the user gave with --na.

    def parse(self, block: Block, request: ReadRequest) -> Batch:
        """Return the requested columns of a block's rows. Raise DataError if a row is malformed."""
        batch = self._parse_fast(block, request)
        return self._parse_slow(block, request) if batch is None else batch

    def without_trailing_separators(self, record: Record) -> str:
        """Return a record's text without any separators after its last column."""
        n_extra_cells = max(len(record.cells) - self.n_columns, 0)
        return record.text.rsplit(self.dialect.separator, n_extra_cells)[0]

    def _parse_fast(self, raw_block: Block, request: ReadRequest) -> Batch | None:
        """Parse a block with Arrow, or return None if it needs the slow path."""
        block = self._normalise_for_arrow(raw_block)
        if block is None:
            return None
        separator = self.dialect.separator
        quote = self.dialect.quote

        is_row_end = find_row_ends(block.data, separator, quote) if quote.encode() in block.data else None
        if is_row_end is None or is_row_end.all():
            # Each line is taken for a row. If that is wrong, Arrow finds another number of rows, and gives up.
            is_row_end = None
            row_starts = np.arange(block.n_lines)
        else:
            row_starts = np.flatnonzero(np.append(True, is_row_end[:-1]))

        columns = parse_csv_with_arrow(
            block.data,
            len(row_starts),
            self.n_columns,
            request,
            separator=separator,
            quote=quote,
            missing_markers=(*MISSING_NUMBER, *self.na),
            text_can_be_missing=False,
        )
        if not columns:
            return None
        return Batch(columns, block.first_line + row_starts, raw_rows=partial(raw_row_texts, block, is_row_end))

    def _normalise_for_arrow(self, block: Block) -> Block | None:
        """Return the block without runs of spaces or trailing separators, or None if Arrow would still misread it."""
        block = block.without_trailing_blanks()
        data = block.data
        separator = self.dialect.separator.encode()
        quote = self.dialect.quote.encode()

        if quote in data:
            # Arrow does not recognise a quote after a space, and collapsing spaces would change quoted values.
            if separator == b" " or separator + b" " + quote in data or b"\n " in b"\n" + data:
                return None
        elif separator == b" ":
            data = _collapse_spaces(data)

        # Only the slow path skips and counts rows of empty fields and repeats of the header.
        empty_row = separator * (self.n_columns + self.n_trailing_separators - 1)
        if not data or _contains_line(data, empty_row):
            return None
        if self.header and _contains_line(data, self.header.text.encode()):
            return None

        if self.n_trailing_separators:
            row_ending = separator * self.n_trailing_separators + b"\n"
            if data.count(row_ending) != block.n_lines:
                return None
            data = data.replace(row_ending, b"\n")
        return Block(data, block.first_line, block.n_lines)

    def _parse_slow(self, block: Block, request: ReadRequest) -> Batch:
        """Parse a block record by record, skipping rows of empty fields and repeats of the header."""
        header_cells = self.header.cells[: self.n_columns] if self.header else [""] * self.n_columns
        all_records = self.dialect.parse_records(block.lines(), block.first_line)
        nonblank_records = [record for record in all_records if record.text.strip(" ")]
        records = [
            record
            for record in nonblank_records
            if not is_blank_or_repeated_header(record.cells, header_cells, keep_blank=request.keep_blank_rows)
        ]
        for record in records:
            if len(record.cells) < self.n_columns or filled_width(record.cells) > self.n_columns:
                self.dialect.check_not_wrapped(record, self.n_columns)
                reference_row = "header" if self.header else "first row"
                raise DataError(
                    f"{self.dialect.file_name}, line {record.first_line}: {count_noun(len(record.cells), 'field')} "
                    f"where the {reference_row} has {self.n_columns}. "
                    "Look for a missing separator, or one inside an unquoted value."
                )

        columns = {}
        for position in request.columns:
            columns[position] = arrow.texts([record.cells[position] for record in records])
        return Batch(
            columns,
            np.array([record.first_line for record in records], np.intp),
            raw_rows=lambda: arrow.texts([self.without_trailing_separators(record) for record in records]),
            skipped=len(nonblank_records) - len(records),
        )


def _collapse_spaces(data: bytes) -> bytes:
    """Turn each run of spaces and tabs into one space, and remove those at either end of a line."""
    data = data.replace(b"\t", b" ")
    while b"  " in data:
        data = data.replace(b"  ", b" ")
    return data.replace(b"\n ", b"\n").replace(b" \n", b"\n").lstrip(b" ")


def _contains_line(data: bytes, line: bytes) -> bool:
    """Return whether some whole line of a block's data equals `line`."""
    return data.startswith(line + b"\n") or b"\n" + line + b"\n" in data
