"""A source read into memory, with no column's kind decided yet.

A column of plain numbers is kept as floats, which loses its text. That is a guess from the first batch, so the
table says which columns it went wrong for, and those are read again. The guess then never shows in the result.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from auc45cli.arrays import Floats, Ints
from auc45cli.data import arrow
from auc45cli.data.cells.spelling import MISSING_NUMBER
from auc45cli.data.column import Cells
from auc45cli.data.source import Batch, ReadRequest, Source
from auc45cli.errors import DataError
from auc45cli.options import Options, as_texts
from auc45cli.threads import parallel_map

_FLOATS = {pa.float32().id, pa.float64().id}
_EXACT_INTEGERS = 9e15  # From here on a whole number may be a code, which floats would merge with its neighbours.


@dataclass
class Table:
    source: Source
    lines: Ints
    weights: Floats | None
    chunks: dict[int, list[arrow.Array]]
    sheet_numbers: dict[int, Floats]
    plain: set[int] = field(default_factory=set)  # The columns whose text was turned into floats.
    whole: set[int] = field(default_factory=set)  # Those of them that may yet turn out to be codes.
    mark: str | None = None  # The decimal mark under which that was done; None if only for whole numbers.
    witness: Cells | None = None  # The first batch of a plain column that shows that mark.

    def misjudged(self) -> list[int]:
        """The columns that began as plain numbers and did not go on so."""
        return [
            at
            for at in sorted(self.plain)
            if self.has_text(at) or (at in self.whole and _has_long_codes(self.chunks[at]))
        ]

    def take_texts(self, again: "Table") -> None:
        """Replace some columns by a second reading of them as text."""
        if not np.array_equal(self.lines, again.lines):
            raise DataError(f"{self.source.name} changed while it was being read.")
        self.chunks |= again.chunks
        self.plain -= again.chunks.keys()
        if self.witness and self.witness.position in again.chunks:
            self.witness = None

    def has_text(self, position: int) -> bool:
        return any(chunk.type.id not in _FLOATS for chunk in self.chunks[position])

    def cells(self, position: int, *, release: bool = False) -> Cells:
        """With `release` the table lets go of the column, so that it is never in memory twice."""
        chunks = self.chunks.pop(position) if release else self.chunks[position]
        whole = chunks[0] if len(chunks) == 1 else pa.chunked_array(chunks).combine_chunks()
        return Cells.of(self.source, position, self.lines, whole, self.sheet_numbers.get(position))


def read_table(
    source: Source,
    positions: Sequence[int],
    as_text: Collection[int],
    options: Options,
    progress: Callable[[str], None] = lambda _: None,
) -> Table:
    wanted, gaps = ReadRequest(positions, is_exhaustive=True), [*MISSING_NUMBER, *as_texts(options.get("na"))]
    work = source.chunks(wanted)
    first = next((batch for batch in (parse() for parse in work) if len(batch)), None)
    if first is None:
        raise DataError(f"{source.name} has no rows.")
    undecided = {at: first.columns[at] for at in positions if at not in as_text and source.is_text}
    mark, witness = _likely_mark(source, undecided, options.get("decimal") or source.declared_decimal, gaps)
    plain = {at: arrow.plain_numbers(texts, mark, gaps) for at, texts in undecided.items()}
    numbers = {at: floats for at, floats in plain.items() if floats is not None and floats.null_count < len(floats)}
    if mark is not None:
        wanted.numeric, wanted.decimal = set(numbers), mark
    whole = {at for at, floats in numbers.items() if not _has_fraction(arrow.floats(floats))}
    wanted.spot_codes = bool(whole)  # A column with a fraction is no column of codes.

    def compact(parse: Callable[[], Batch]) -> Batch:
        batch, columns = parse(), {}
        for at, array in batch.columns.items():
            floats = arrow.plain_numbers(array, mark, gaps) if at in numbers and arrow.is_text(array) else None
            columns[at] = floats if floats is not None else array.dictionary_encode() if arrow.is_text(array) else array
        return replace(batch, columns=columns, records=None, typed=None)

    batches, n_rows = [compact(lambda: replace(first, columns=first.columns | numbers))], len(first)
    for batch in parallel_map(compact, work, options.get("jobs")):
        n_rows += len(batch)
        progress(f"Reading: {n_rows:,} rows")
        batches.append(batch)

    weights = None
    if any(batch.weights is not None for batch in batches):
        weights = np.concatenate([np.ones(len(batch)) if batch.weights is None else batch.weights for batch in batches])
    return Table(
        source=source,
        lines=np.concatenate([batch.lines for batch in batches]),
        weights=weights,
        chunks={at: [batch.columns[at] for batch in batches if len(batch)] for at in positions},
        sheet_numbers=first.numbers,
        plain=set(numbers),
        whole=whole,
        mark=mark,
        witness=None if witness is None else Cells.in_batch(source, witness, first),
    )


def _likely_mark(
    source: Source, columns: dict[int, arrow.Array], given: str | None, gaps: Sequence[str]
) -> tuple[str | None, int | None]:
    """The decimal mark of the first plain column that shows one, and that column."""
    if given:
        return given, None
    for mark in "." if source.is_comma_separated else ".,":
        for at, texts in columns.items():
            if arrow.shows_mark(texts, mark) and arrow.plain_numbers(texts, mark, gaps) is not None:
                return mark, at
    return source.usual_decimal, None


def _has_fraction(values: Floats) -> bool:
    return bool((values > np.floor(values)).any())


def _has_long_codes(chunks: list[arrow.Array]) -> bool:
    sizes = np.abs(np.concatenate(list(map(arrow.floats, chunks))))
    return bool((sizes[sizes >= _EXACT_INTEGERS] < np.inf).any())
