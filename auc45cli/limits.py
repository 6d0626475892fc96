"""Sizes past which input is refused. docs/input.md lists them for users."""

MAX_COLUMNS = 100_000
MAX_CLASSES = 256
MAX_LINE_BYTES = 16 * 2**20
MAX_BLANK_LINES = 1_000_000  # In a row.
MAX_MODEL_BYTES = 256 * 2**20

# A small file may expand freely up to these sizes, and past them only in proportion to its own.
FREE_BYTES, MAX_EXPANSION = 128 * 2**20, 300  # Of unpacked text.
FREE_CELLS, MAX_CELLS_A_BYTE = 100_000_000, 10  # Of a sparse ARFF or Parquet file.
FREE_SHEET_CELLS, MAX_EMPTY_CELLS = 2_000_000, 20  # Of a sheet's area; empty cells for each that is filled.


def expands_too_far(unpacked_bytes: int, packed_bytes: int) -> bool:
    return unpacked_bytes > max(FREE_BYTES, MAX_EXPANSION * packed_bytes)


def has_too_many_cells(cells: int, packed_bytes: int) -> bool:
    return cells > max(FREE_CELLS, MAX_CELLS_A_BYTE * packed_bytes)


EXPANSION_LIMIT = f"the limit is {FREE_BYTES >> 20} MB, or {MAX_EXPANSION} times the file's size if that is more"
CELL_LIMIT = f"the limit is {FREE_CELLS:,} cells, or {MAX_CELLS_A_BYTE} for each byte of the file if that is more"
