"""A source read into memory, with no column's kind decided yet."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from auc45cli.arrays import Bools, Floats, Ints
from auc45cli.data import arrow
from auc45cli.data.kinds.numbers import each_if_plain
from auc45cli.data.source import Batch, Source, Wanted
from auc45cli.errors import DataError, quoted
from auc45cli.options import Options, as_texts
from auc45cli.threads import in_order

_EXACT_INTEGERS = 2**53  # From here on, floats merge neighbouring integers.


@dataclass(frozen=True)
class Cells:
    """One column of some rows: numbers, or each row's index among the distinct texts."""

    source: Source
    position: int
    lines: Ints  # [rows]
    numbers: Floats | None = None  # [rows]
    texts: arrow.Array = None
    index: Ints | None = None  # [rows]. -1 where the file itself says that there is no value.

    @staticmethod
    def of(source: Source, position: int, lines: Ints, array: arrow.Array) -> "Cells":
        if not arrow.is_text(array) and not pa.types.is_dictionary(array.type):
            numbers = arrow.floats(array)
            if pa.types.is_floating(array.type) or not (np.abs(numbers) >= _EXACT_INTEGERS).any():
                return Cells(source, position, lines, numbers)
            array = arrow.as_text(array)
        return Cells(source, position, lines, None, *arrow.distinct(array))

    @property
    def name(self) -> str:
        return self.source.fields[self.position].name

    def as_texts(self) -> tuple[arrow.Array, Ints]:
        if self.index is not None:
            return self.texts, self.index
        assert self.numbers is not None
        numbers, index = arrow.distinct(arrow.from_numpy(self.numbers + 0.0))
        return arrow.texts([repr(number).removesuffix(".0") for number in numbers.to_pylist()]), index

    def take(self, rows: Ints) -> "Cells":
        if self.numbers is not None:
            return replace(self, lines=self.lines[rows], numbers=self.numbers[rows])
        texts, index = self.as_texts()
        used, index = np.unique(index[rows], return_inverse=True)
        texts = texts.take(arrow.from_numpy(used[used >= 0]))
        return replace(self, lines=self.lines[rows], texts=texts, index=index - int((used < 0).any()))

    def fault(self, flagged: Bools, problem: str) -> DataError:
        """An error about the first row whose text is flagged."""
        texts, index = self.as_texts()
        row = int(np.append(flagged, False)[index].argmax())
        where = self.source.where(int(self.lines[row]), self.position)
        return DataError(f"{where}: {quoted(texts[int(index[row])].as_py())} {problem}")


@dataclass
class Table:
    source: Source
    lines: Ints
    weights: Floats | None
    _chunks: dict[int, list[arrow.Array]]

    def pop(self, position: int) -> Cells:
        """Hand over a column, and let go of its chunks so that the table is never in memory twice."""
        chunks = self._chunks.pop(position)
        if len({chunk.type for chunk in chunks}) > 1:
            chunks = [
                chunk if pa.types.is_dictionary(chunk.type) else _encoded(arrow.as_text(chunk)) for chunk in chunks
            ]
        whole = chunks[0] if len(chunks) == 1 else pa.chunked_array(chunks).combine_chunks()
        return Cells.of(self.source, position, self.lines, whole)


def read_table(
    source: Source,
    positions: Sequence[int],
    as_text: Collection[int],
    reading: Options,
    jobs: int | None = None,
    progress: Callable[[str], None] = lambda _: None,
) -> Table:
    """Read some columns. Those that the first batch shows to be plain numbers are parsed as such from then on."""
    numeric: set[int] = set()
    work = source.chunks(Wanted(positions, numeric))

    def compact(parse: Callable[[], Batch], plain: dict[int, Floats] | None = None) -> Batch:
        batch = parse()
        # One untidy line makes a reader give a whole batch as text; win back its numeric columns.
        plain = _plain_columns(batch, numeric, reading) if plain is None else plain
        columns = {
            at: arrow.from_numpy(plain[at]) if at in plain else _encoded(one) for at, one in batch.columns.items()
        }
        return Batch(columns, batch.lines, batch.weights)

    first = next((batch for batch in (parse() for parse in work) if len(batch)), None)
    if first is None:
        raise DataError(f"{source.name} has no rows.")
    n_rows = len(first)
    undecided = (
        [] if (reading.get("decimal") or source.decimal) != "." else [at for at in positions if at not in as_text]
    )
    plain = _plain_columns(first, undecided, reading)
    numeric.update(at for at, values in plain.items() if not np.isnan(values).all())
    batches = [compact(lambda: first, {at: plain[at] for at in numeric})]
    for batch in in_order(compact, work, jobs):
        n_rows += len(batch)
        progress(f"Reading: {n_rows:,} rows")
        batches.append(batch)

    weights = None
    if any(batch.weights is not None for batch in batches):
        weights = np.concatenate([np.ones(len(batch)) if batch.weights is None else batch.weights for batch in batches])
    chunks = {at: [batch.columns[at] for batch in batches if len(batch)] for at in positions}
    return Table(source, np.concatenate([batch.lines for batch in batches]), weights, chunks)


def _encoded(array: arrow.Array) -> arrow.Array:
    return array.dictionary_encode() if arrow.is_text(array) else array


def _plain_columns(batch: Batch, positions: Collection[int], reading: Options) -> dict[int, Floats]:
    """Of some columns, the text ones that hold only plain numbers and gaps. They are read all at once."""
    textual = [at for at in positions if arrow.is_text(batch.columns[at])]
    if not textual:
        return {}
    texts, index = arrow.distinct(pa.concat_arrays([batch.columns[at] for at in textual]))
    values, plain = each_if_plain(texts, as_texts(reading.get("na")))
    rows = index.reshape(len(textual), len(batch))
    all_plain = np.flatnonzero(np.append(plain, True).take(rows).all(axis=1))
    values = np.append(values, np.nan)
    return {textual[place]: values.take(rows[place]) for place in all_plain.tolist()}
