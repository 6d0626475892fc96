"""This module decodes a stream of text, and chooses among the readers of ARFF, JSON Lines and delimited files."""

import codecs
import re
from itertools import chain
from pathlib import Path
from typing import IO, cast

from auc45cli.data.formats.arff import STARTS_LIKE_ARFF, open_arff
from auc45cli.data.formats.delimited import open_delimited
from auc45cli.data.source import Decoding, ExpectedColumns, Source
from auc45cli.data.streams.stream import PeekableStream
from auc45cli.data.streams.text import blocks, is_unicode
from auc45cli.errors import DataError
from auc45cli.options import Options

# This matches the start of a JSON object. It allows an array around it, so that the JSON reader can explain the fix.
_STARTS_LIKE_JSON = re.compile(rb"""\s*+(?:\[\s*+)?\{\s*+(?:"(?:[^"\\\n]|\\.)*+"\s*+:|\}|$)""")


def open_text(
    stream: PeekableStream, name: str, path: Path | None, options: Options, expected: ExpectedColumns
) -> Source:
    """Open text as ARFF, JSON Lines or a delimited file, according to its first block that is not blank."""
    warnings: list[str] = []
    decoding = Decoding()

    def record_detected(encoding: str) -> None:
        decoding.encoding = codecs.lookup(encoding).name
        decoding.is_guess = not is_unicode(decoding.encoding)
        if not decoding.encoding.startswith("utf-8"):
            warnings.append(f"Read {name} as {encoding}. If its letters look wrong, name its encoding with --encoding.")

    given_encoding = options.get("encoding")
    text_blocks = blocks(cast(IO[bytes], stream), name, given_encoding, record_detected, expected.encoding)
    first_block = next((block for block in text_blocks if not block.data.isspace()), None)
    if first_block is None:
        raise DataError(f"{name} is empty.")
    if given_encoding is not None:  # Reading the first block has shown that the name is valid.
        decoding.encoding = codecs.lookup(given_encoding).name
    all_blocks = chain([first_block], text_blocks)

    if STARTS_LIKE_ARFF.match(first_block.data):
        source = open_arff(name, all_blocks)
    elif _STARTS_LIKE_JSON.match(first_block.data):
        from auc45cli.data.formats.json_lines import open_json_lines

        source = open_json_lines(name, all_blocks, expected)
    else:
        source = open_delimited(name, path, all_blocks, options, expected)

    # The source must share these objects with the decoder, because a later block may show the encoding.
    source.decoding = decoding
    warnings += source.warnings
    source.warnings = warnings
    return source
