"""This module reads a whole source into memory, before the kind of any column is decided.

A column that begins with plain numbers (see `arrow.try_parse_floats`) is stored as floats, which is fast but loses its
text. That is a guess from the first batch. The table reports the columns for which the guess was wrong, and the
caller reads those again as text, so the guess never affects the result.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from auc45cli.arrays import Floats, Ints
from auc45cli.data import arrow
from auc45cli.data.cells.spelling import MISSING_NUMBER
from auc45cli.data.column import Cells
from auc45cli.data.derivation import Derivation
from auc45cli.data.kinds.number import has_fractions
from auc45cli.data.markers import markers_by_column, naming_unknown_columns
from auc45cli.data.source import Batch, ReadRequest, Source
from auc45cli.errors import DataError
from auc45cli.options import Options, as_texts
from auc45cli.threads import parallel_map

_FLOAT_TYPE_IDS = {pa.float32().id, pa.float64().id}
_MIN_LONG_CODE = 9e15  # A whole number this large may be a code, which a float would merge with its neighbours.


@dataclass
class Table:
    """A Table holds the raw cells of some columns of a source. Columns are identified by their positions."""

    source: Source
    line_numbers: Ints  # [rows]. Each row's line in the file.
    weights: Floats | None  # [rows]. The row weights, if the file format has them.
    chunks: dict[int, list[arrow.Array]]  # Each column's cells, with one array for each batch.
    sheet_numbers: dict[int, Floats]  # The `Batch.numbers` of a spreadsheet, which is always a single batch.
    float_columns: set[int] = field(default_factory=set)  # The columns whose text was converted to floats.
    whole_columns: set[int] = field(default_factory=set)  # The float columns that began whole, and so may be codes.
    decimal_mark: str | None = None  # The mark used for that conversion, or None if it took only whole numbers.
    decimal_example: Cells | None = None  # The first batch, as text, of a float column that shows that mark.
    unconfirmed_markers: bool = False  # This is true if the first batch lacks some value of --na.
    derivations: tuple[Derivation, ...] = ()  # The source's last columns are computed by these.
    first_markers: set[str] = field(default_factory=set)  # The values of --na that the first batch has.

    def columns_needing_text(self) -> list[int]:
        """Return the columns that began as plain numbers, but later held other text or long codes.

        A missing value may have been a marker of --na, so its text is needed too if that marker has not been seen.
        """
        return [
            position
            for position in sorted(self.float_columns)
            if self.has_text(position)
            or (position in self.whole_columns and _has_long_codes(self.chunks[position]))
            or (self.unconfirmed_markers and any(chunk.null_count for chunk in self.chunks[position]))
        ]

    def replace_columns(self, as_text: "Table") -> None:
        """Replace some columns with those of a second table, which read them as text from the same file."""
        if not np.array_equal(self.line_numbers, as_text.line_numbers):
            raise DataError(f"{self.source.name} changed while it was being read.")
        self.chunks |= as_text.chunks
        self.float_columns -= as_text.chunks.keys()
        if self.decimal_example and self.decimal_example.position in as_text.chunks:
            self.decimal_example = None

    def has_text(self, position: int) -> bool:
        """Return whether any batch of a column is stored as something other than floats."""
        return any(chunk.type.id not in _FLOAT_TYPE_IDS for chunk in self.chunks[position])

    def cells(self, position: int, *, release: bool = False) -> Cells:
        """Return a whole column. With `release` the table drops its own copy, to save memory."""
        chunks = self.chunks.pop(position) if release else self.chunks[position]
        array = chunks[0] if len(chunks) == 1 else pa.chunked_array(chunks).combine_chunks()
        return Cells.from_array(self.source, position, self.line_numbers, array, self.sheet_numbers.get(position))


def read_table(
    source: Source,
    positions: Sequence[int],
    text_positions: Collection[int],
    options: Options,
    progress: Callable[[str], None] = lambda _: None,
) -> Table:
    """Read the columns at `positions`. Those among `text_positions` are never converted to floats."""
    request = ReadRequest(positions, wants_all_columns=True)
    na = as_texts(options.get("na"))
    missing_markers = [*MISSING_NUMBER, *na]
    parse_jobs = source.chunks(request)
    parsed = (parse() for parse in parse_jobs)
    first_batch = next((batch for batch in parsed if len(batch)), None)
    if first_batch is None:
        apart = "".join(f", apart from {lines}" for lines in source.skipped if options.get("where"))
        raise DataError(f"{source.name} has no rows{apart}.")

    candidates = {}
    # Only the cells' text can show whether a value of --na such as `n=0` is a marker, or has a misspelt column.
    if source.is_text and not naming_unknown_columns(na, source.names):
        # A column with markers of its own stays text, because the fast path knows only those of every column.
        column_na = markers_by_column(na, source.names)
        candidates = {
            position: first_batch.columns[position]
            for position in positions
            if position not in text_positions and source.names[position] not in column_na
        }
    texts = [pc.utf8_trim_whitespace(array) for array in candidates.values()] if na else []
    first_markers = {marker for marker in na if any(arrow.is_among(array, [marker]).any() for array in texts)}
    given_mark = options.get("decimal") or source.declared_decimal
    mark, example_position = _guess_decimal_mark(source, candidates, given_mark, missing_markers)
    first_floats = {}
    for position, texts in candidates.items():
        floats = arrow.try_parse_floats(texts, mark, missing_markers)
        if floats is not None and floats.null_count < len(floats):
            first_floats[position] = floats
    if mark is not None:
        request.numeric = set(first_floats)
        request.decimal = mark
    # A column with a fraction cannot be codes, so leading zeros matter only if some column is whole so far.
    whole_columns = {position for position, floats in first_floats.items() if not has_fractions(arrow.floats(floats))}
    request.keep_leading_zeros = bool(whole_columns)

    def compact_array(position: int, array: arrow.Array) -> arrow.Array:
        """Convert text to floats where the guess allows it, and dictionary-encode any other text."""
        if not arrow.is_text(array):
            return array
        floats = arrow.try_parse_floats(array, mark, missing_markers) if position in first_floats else None
        return array.dictionary_encode() if floats is None else floats

    def compact_batch(batch: Batch) -> Batch:
        columns = {position: compact_array(position, array) for position, array in batch.columns.items()}
        return replace(batch, columns=columns, raw_rows=None, arrow_batch=None)

    batches = [compact_batch(replace(first_batch, columns=first_batch.columns | first_floats))]
    n_rows = len(first_batch)
    for batch in parallel_map(lambda parse: compact_batch(parse()), parse_jobs, options.get("jobs")):
        n_rows += len(batch)
        progress(f"Reading: {n_rows:,} rows")
        batches.append(batch)

    weights = None
    if any(batch.weights is not None for batch in batches):
        weights = np.concatenate([np.ones(len(batch)) if batch.weights is None else batch.weights for batch in batches])
    return Table(
        source=source,
        line_numbers=np.concatenate([batch.line_numbers for batch in batches]),
        weights=weights,
        chunks={position: [batch.columns[position] for batch in batches if len(batch)] for position in positions},
        sheet_numbers=first_batch.numbers,
        float_columns=set(first_floats),
        whole_columns=whole_columns,
        first_markers=first_markers,
        unconfirmed_markers=any(
            marker not in first_markers and not markers_by_column([marker], source.names) for marker in na
        ),
        decimal_mark=mark,
        decimal_example=None if example_position is None else Cells.from_batch(source, example_position, first_batch),
    )


def _guess_decimal_mark(
    source: Source, columns: dict[int, arrow.Array], given: str | None, missing_markers: Sequence[str]
) -> tuple[str | None, int | None]:
    """Return the likely decimal mark, and the position of the first column of plain numbers that shows it, if any."""
    if given:
        return given, None
    marks = (".",) if source.is_comma_separated else (".", ",")
    for mark in marks:
        for position, texts in columns.items():
            if (
                arrow.shows_decimal_mark(texts, mark)
                and arrow.try_parse_floats(texts, mark, missing_markers) is not None
            ):
                return mark, position
    return source.usual_decimal, None


def _has_long_codes(chunks: list[arrow.Array]) -> bool:
    magnitudes = np.abs(np.concatenate(list(map(arrow.floats, chunks))))
    return bool(np.isfinite(magnitudes[magnitudes >= _MIN_LONG_CODE]).any())
