"""Sizes past which input is refused. docs/input.md lists them for users."""

MAX_COLUMNS = 100_000
MAX_CLASSES = 256
MAX_LINE_BYTES = 16 * 2**20
MAX_MODEL_BYTES = 256 * 2**20
