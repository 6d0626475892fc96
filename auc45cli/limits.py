"""This module sets the sizes above which input is refused. docs/input.md lists them for users."""

MAX_COLUMNS = 100_000
MAX_CLASSES = 256
MAX_LINE_BYTES = 16 * 2**20
MAX_BLANK_LINES = 1_000_000  # This limits consecutive blank lines, not their total.
MAX_MODEL_BYTES = 256 * 2**20

# A small file could expand until it fills the memory. Each pair of limits below prevents that. Any file may reach
# the first limit, and beyond it a file may grow only in proportion to its own size.
ALWAYS_ALLOWED_BYTES = 128 * 2**20  # Any compressed file may unpack to this many bytes.
MAX_EXPANSION = 300  # Beyond that, it may unpack to this many times its size.

ALWAYS_ALLOWED_CELLS = 100_000_000  # Any sparse ARFF file or Parquet file may hold this many cells.
MAX_CELLS_PER_BYTE = 10  # Beyond that, it may hold this many cells for each of its bytes.

ALWAYS_ALLOWED_SHEET_CELLS = 2_000_000  # Any sheet of a workbook may span this many cells.
MAX_EMPTY_CELLS = 20  # Beyond that, it may have this many empty cells for each filled one.


def expands_too_far(unpacked_bytes: int, packed_bytes: int) -> bool:
    """Return whether a compressed file unpacks to more bytes than its size allows."""
    return unpacked_bytes > max(ALWAYS_ALLOWED_BYTES, MAX_EXPANSION * packed_bytes)


def has_too_many_cells(cells: int, packed_bytes: int) -> bool:
    """Return whether a file holds more cells than its size allows."""
    return cells > max(ALWAYS_ALLOWED_CELLS, MAX_CELLS_PER_BYTE * packed_bytes)


# Error messages describe those two limits with these phrases.
EXPANSION_LIMIT = (
    f"the limit is {ALWAYS_ALLOWED_BYTES >> 20} MB, or {MAX_EXPANSION} times the file's size if that is more"
)
CELL_LIMIT = (
    f"the limit is {ALWAYS_ALLOWED_CELLS:,} cells, or {MAX_CELLS_PER_BYTE} for each byte of the file if that is more"
)
