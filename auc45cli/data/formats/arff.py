"""This module reads ARFF files as Weka does, and also KEEL's dialect of ARFF.

It parses the header, and leaves the rows below `@data` to `arff_rows`.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain

from auc45cli.data.formats.arff_rows import RowParser, ends_with_weight, split_large_sparse_blocks, tokenize, unquote
from auc45cli.data.source import Batch, Field, ReadRequest, Source
from auc45cli.data.streams.text import Block
from auc45cli.errors import DataError, quoted, suggest_name
from auc45cli.limits import MAX_COLUMNS

# ARFF starts with @relation or @attribute, after any comments. A file that starts with a thousand comment lines is
# taken for ARFF too, because the comments may fill the whole first block.
STARTS_LIKE_ARFF = re.compile(
    rb"(?:\s*+%[^\n]*+)*+\s*+(?:@relation|@attribute)\s|(?:\s*+%[^\n]*+\n){1000}", re.IGNORECASE
)
_NUMERIC_TYPES = ("numeric", "real", "integer")
_KEEL_ROLE_KEYWORDS = ("@input", "@inputs", "@output", "@outputs")


def open_arff(name: str, blocks: Iterator[Block]) -> Source:
    """Read an ARFF file's header, and return a Source for its rows. Raise DataError if the header is invalid."""
    fields: list[Field] = []
    names_by_role: dict[str, list[str]] = {}  # The attributes that KEEL lists under "@input" and "@output".
    for block in blocks:
        for line_number, line in enumerate(block.lines(), block.first_line):
            # The relation's name is not used, so it is not tokenised, and a stray quote in it does no harm.
            if line.lstrip()[: len("@relation")].lower() == "@relation":
                continue
            location = f"{name}, line {line_number}"
            tokens = tokenize(line, location)
            if not tokens:
                continue
            keyword = tokens[0].lower()
            if keyword == "@attribute" and len(fields) <= MAX_COLUMNS:
                fields.append(_parse_attribute(tokens[1:], location))
            elif keyword in _KEEL_ROLE_KEYWORDS:
                names_by_role[keyword.removesuffix("s")] = [unquote(token) for token in tokens[1:]]
            elif keyword in ("@data", "@attribute"):
                # An attribute gets here only when there are too many columns, which Source then reports.
                data_blocks = chain([block.after_line(line_number)], blocks)
                return _make_source(name, fields, names_by_role, data_blocks)
            else:
                raise DataError(f"{location}: expected @attribute or @data, found {quoted(tokens[0])}.")
    raise DataError(f"{name} has no @data line.")


def _make_source(
    name: str, fields: list[Field], names_by_role: dict[str, list[str]], data_blocks: Iterator[Block]
) -> Source:
    """Return the Source for a parsed header, applying KEEL's lists of input and output attributes."""
    if not fields:
        raise DataError(f"{name} declares no attributes.")
    position_by_name = {field.name: position for position, field in enumerate(fields)}
    for keyword, attribute_names in names_by_role.items():
        for attribute_name in attribute_names:
            if attribute_name not in position_by_name:
                advice = suggest_name(attribute_name, position_by_name)
                raise DataError(
                    f"{name}: {keyword} names {quoted(attribute_name)}, which is not a declared attribute. {advice}"
                )

    input_names = set(names_by_role.get("@input", ()))
    if input_names:
        reason = "not among the file's @inputs"
        fields = [field if field.name in input_names else replace(field, ignore_reason=reason) for field in fields]
    output_names = names_by_role.get("@output")
    target_position = position_by_name[output_names[0]] if output_names else None
    parser = RowParser(name, fields)

    def parse_jobs(request: ReadRequest) -> Iterator[Callable[[], Batch]]:
        for block in split_large_sparse_blocks(name, data_blocks, len(fields)):
            yield partial(parser.parse, block, request)

    return Source(name, fields, parse_jobs, declared_target=target_position, declared_decimal=".")


def _parse_attribute(tokens: list[str], location: str) -> Field:
    """Return the field that the tokens after `@attribute` declare."""
    if len(tokens) < 2:
        raise DataError(f"{location}: @attribute needs a name and a type.")
    # A weight may follow the name and the type, and is not used. In `name {a}` the braces are the type instead.
    if ends_with_weight(tokens[1:]):
        tokens = tokens[:-3]
    name = unquote(tokens[0])
    type_name = tokens[1].partition("[")[0].lower()  # KEEL adds a range, as in real[0,1].

    if type_name == "{":
        if tokens[-1] != "}":
            raise DataError(f"{location}: the values of {quoted(name)} do not end with }}.")
        values = tuple(map(unquote, tokens[2:-1]))
        if len(set(values)) < len(values):
            raise DataError(f"{location}: {quoted(name)} declares a value twice. A value with spaces needs quotes.")
        return Field(name, "nominal", values)
    if type_name in _NUMERIC_TYPES:
        return Field(name, "numeric", arff_type=type_name)
    if type_name == "string":
        return Field(name, "string", arff_type=type_name)
    if type_name == "date":
        pattern = " ".join(map(unquote, tokens[2:])) or None
        return Field(name, "date", date_pattern=pattern, arff_type=" ".join([type_name, *tokens[2:]]))
    if type_name == "relational":
        raise DataError(f"{location}: {quoted(name)} is relational. Only flat tables can be read.")
    raise DataError(
        f"{location}: {quoted(name)} has the invalid type {quoted(tokens[1])}. "
        "Use numeric, string, date or {a,b}; a name with spaces needs quotes."
    )
