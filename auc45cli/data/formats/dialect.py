"""This module detects the separator and the quote character of a delimited file, and splits its lines into records."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from auc45cli.data.formats.fast_path import find_row_ends
from auc45cli.data.formats.layout import SAMPLE_ROWS, filled_width
from auc45cli.data.streams.text import Block
from auc45cli.errors import DataError
from auc45cli.limits import MAX_LINE_BYTES

_CANDIDATE_SEPARATORS = ",;\t|"
# This matches a whole field in quotes, once the quote character is filled in.
_QUOTED_FIELD_TEMPLATE = r"(?m)(?:^|[,;\t|]) *{quote}[^{quote}\n]*{quote} *(?=$|[,;\t|])"
# This matches a line that is one field in double quotes. Any quote within the field is doubled.
_WRAPPED_LINE = re.compile(r'"((?:[^"]++|"")*+)" *')
# Splitting `1,5;2,5` at its decimal commas gives at most one more field than splitting it at the true separator.
# A bonus of more than one field therefore makes semicolons and tabs win.
_WIDTH_BONUS_OVER_COMMAS = 1.5


class UnclosedQuoteError(DataError):
    """An UnclosedQuoteError reports a quoted field that does not end within the lines that were read."""


@dataclass(frozen=True)
class Record:
    """A Record holds one row of a delimited file. It spans several lines if a quoted field has line breaks."""

    cells: list[str]
    first_line: int
    last_line: int
    text: str  # The row before it was split into cells, without its final line feed.


@dataclass(frozen=True)
class Dialect:
    """A Dialect holds the separator and the quote character of one file, and splits that file's lines with them."""

    file_name: str
    separator: str  # One character. A space stands for any run of spaces and tabs.
    quote: str

    def parse_records(self, lines: Sequence[str], first_line: int) -> Iterator[Record]:
        """Yield the records in some lines. Raise UnclosedQuoteError if a quoted field does not end.

        This is the slow path. Unlike Arrow, it allows spaces around quotes, and it knows each row's line numbers.
        """
        if self.separator == " ":
            lines = [line.replace("\t", " ").strip() for line in lines]
        # The lenient reader accepts an unclosed quote. The extra line makes such a record span several lines, even
        # at the very end, and each record that spans several lines is checked again by a strict reader.
        reader = self._csv_reader([*lines, ""], strict=False)
        start = 0
        try:
            for cells in reader:
                stop = reader.line_num
                if stop - start > 1:
                    list(self._csv_reader(lines[start:stop], strict=True))
                if start < len(lines):  # The extra line is not a record.
                    yield Record(cells, first_line + start, first_line + stop - 1, "\n".join(lines[start:stop]))
                start = stop
        except csv.Error:
            message = f"{self.file_name}, line {first_line + start}: a quote opens and is not closed."
            raise UnclosedQuoteError(message) from None

    def check_quotes(self, lines: Sequence[str], first_line: int) -> None:
        """Raise UnclosedQuoteError, which names the line, if a quoted field in these lines does not end."""
        list(self.parse_records(lines, first_line))

    def check_not_wrapped(self, record: Record, n_columns: int) -> None:
        """Raise DataError if a record is one quoted field that holds a whole row of `n_columns` fields."""
        if len(record.cells) == 1 and record.text.lstrip().startswith(self.quote):
            inner_records = self.sample_records(record.cells[0].split("\n"), record.first_line)
            if [len(inner.cells) for inner in inner_records] == [n_columns]:
                raise _wrapped_row_error(self.file_name, record.first_line)

    def sample_records(self, lines: Sequence[str], first_line: int) -> list[Record]:
        """Return up to SAMPLE_ROWS of the first records that are not blank, stopping at any unclosed quote."""
        records = []
        with suppress(UnclosedQuoteError):
            for record in self.parse_records(lines, first_line):
                if filled_width(record.cells):
                    records.append(record)
                if len(records) == SAMPLE_ROWS:
                    break
        return records

    def last_rows(self, block: Block, max_lines: int) -> list[list[str]]:
        """Return the cells of up to `max_lines` of a block's last lines, as far back as each line is a whole row."""
        lines = block.tail(max_lines).lines()
        start = 0
        for index, line in enumerate(lines):
            if line.count(self.quote) % 2:  # This line may be part of a row that spans several lines.
                start = index + 1
        try:
            return [record.cells for record in self.parse_records(lines[start:], 1)]
        except UnclosedQuoteError:
            return []

    def join_split_records(self, blocks: Iterator[Block]) -> Iterator[Block]:
        """Yield blocks of whole records, by joining each block that ends inside a quoted field to the next."""
        for block in blocks:
            while self._ends_inside_quotes(block):
                next_block = next(blocks, None) if len(block.data) <= MAX_LINE_BYTES else None
                if next_block is None:
                    self.check_quotes(block.lines(), block.first_line)
                    break
                block += next_block
            yield block

    def _ends_inside_quotes(self, block: Block) -> bool:
        """Return whether a block ends in the middle of a quoted field."""
        quote = self.quote.encode()
        if quote not in block.data or block.data.count(quote) % 2 == 0:  # Searching is faster than counting.
            return False
        if find_row_ends(block.data, self.separator, self.quote) is not None:
            return True
        # Some quote is in the middle of a field, as an inch mark is, so the odd count proves nothing.
        try:
            self.check_quotes(block.lines(), block.first_line)
        except UnclosedQuoteError:
            return True
        return False

    def _csv_reader(self, lines: Sequence[str], *, strict: bool) -> Any:
        """Return a `csv.reader` over lines that have no line feeds."""
        ended_lines = (line + "\n" for line in lines)
        return csv.reader(
            ended_lines, delimiter=self.separator, quotechar=self.quote, skipinitialspace=True, strict=strict
        )


class _SeparatorScore(NamedTuple):
    """A _SeparatorScore says how well a separator fits a file. Scores compare field by field, and higher is better."""

    consistency: float  # The share of rows that have the most common width, or 0 if that width is one field.
    adjusted_width: float  # The most common width, plus any bonus for this separator.
    width: int  # The most common number of fields in a row.


def detect_dialect(file_name: str, lines: list[str], separator: str | None, expected_names: Collection[str]) -> Dialect:
    """Return the dialect of a file's first lines. Unless `separator` is given, choose the one that fits best.

    The best separator gives the most rows the same width. `csv.Sniffer` is not used, because titles and decimal
    commas mislead it.
    """
    text = "\n".join(lines)
    quote = _detect_quote(text, len(lines))
    if separator is not None:
        return Dialect(file_name, separator, quote)
    if lines and lines[0].strip().strip(quote) in expected_names:
        return Dialect(file_name, ",", quote)  # The whole first line is one column's name, so there is one column.

    def score(candidate: str) -> _SeparatorScore:
        records = Dialect(file_name, candidate, quote).sample_records(lines, 1) if candidate in text else []
        return _score_separator(candidate, [len(record.cells) for record in records])

    scores = {candidate: score(candidate) for candidate in _CANDIDATE_SEPARATORS}
    # A row in C4.5's format is comma-separated, and may end with a full stop and a comment, as in `1,2,yes.|17`.
    if scores["|"].width == 2 and scores[","].consistency > 0.5 and ".|" in text:
        del scores["|"]
    best = max(scores, key=lambda candidate: scores[candidate])
    if scores[best].consistency == 0:
        # Spaces are the last resort, because they also occur within values.
        best = " " if score(" ").consistency > 0 else ","
    return Dialect(file_name, best, quote)


def check_rows_not_wrapped(file_name: str, lines: list[str], first_line: int, separator: str | None) -> None:
    """Raise DataError if half or more of a file's first lines are whole rows in quotes.

    Such lines would mislead the search for the separator and the header. `Dialect.check_not_wrapped` finds rarer ones.
    """
    matches = [_WRAPPED_LINE.fullmatch(line) for line in lines]
    wrapped_indices = [index for index, match in enumerate(matches) if match]
    if not wrapped_indices or 2 * len(wrapped_indices) < sum(1 for line in lines if line.strip()):
        return
    unwrapped = [match[1].replace('""', '"') if match else line for match, line in zip(matches, lines, strict=True)]
    dialect = detect_dialect(file_name, unwrapped, separator, ())
    widths = {len(record.cells) for record in dialect.sample_records(unwrapped, first_line)}
    # The cells of a single column may hold separators too, but they would not all have as many as its name has.
    if len(widths) == 1 and widths != {1} and dialect.separator != " ":
        raise _wrapped_row_error(file_name, first_line + wrapped_indices[0])


def _wrapped_row_error(file_name: str, line: int) -> DataError:
    return DataError(
        f"{file_name}, line {line}: the whole row is wrapped in quotes, so it is read as one field. A spreadsheet "
        "saves each row so if it opened the file as one column. Use the original file, or split that column "
        "(Data > Text to Columns) and save it again."
    )


def _detect_quote(text: str, n_lines: int) -> str:
    """Return the quote character, which is the double quote unless the text clearly uses single quotes.

    That takes a single-quoted field for every two lines, and no double-quoted field at all.
    """
    if "'" not in text:
        return '"'
    n_single_quoted = len(re.findall(_QUOTED_FIELD_TEMPLATE.format(quote="'"), text))
    if 2 * n_single_quoted < n_lines or re.search(_QUOTED_FIELD_TEMPLATE.format(quote='"'), text):
        return '"'
    return "'"


def _score_separator(separator: str, row_widths: list[int]) -> _SeparatorScore:
    """Score a separator by the number of fields that it gives each row of the sample."""
    bonus = _WIDTH_BONUS_OVER_COMMAS if separator in ";\t" else 0.0
    if not row_widths:
        return _SeparatorScore(0, bonus, 0)
    # Counting from the end gives a tie to the later rows, which are less likely to be titles.
    common_width, n_common = Counter(reversed(row_widths)).most_common(1)[0]
    # A row that is off by one field, as with a trailing separator, counts as half.
    n_off_by_one = sum(width > 1 and abs(width - common_width) == 1 for width in row_widths)
    consistency = (n_common + n_off_by_one / 2) / len(row_widths) if common_width > 1 else 0
    return _SeparatorScore(consistency, common_width + bonus, common_width)
