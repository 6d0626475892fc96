"""This module reads the data files of SPSS, Stata and SAS through pyreadstat. The whole file is loaded into memory."""

import codecs
import io
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyreadstat

from auc45cli.data import arrow
from auc45cli.data.cells.spelling import cell_text
from auc45cli.data.formats import statistical_dates
from auc45cli.data.formats.signatures import StatisticalFormat
from auc45cli.data.formats.statistical_dates import TimeFormat, convert_times, find_time_format
from auc45cli.data.formats.typed import open_record_batches, rows_per_batch
from auc45cli.data.formats.value_labels import Code, LabelledColumn
from auc45cli.data.source import Source
from auc45cli.errors import DataError, UsageError, quoted, shell_flag
from auc45cli.limits import CELL_LIMIT, has_too_many_cells
from auc45cli.options import Options

_MAX_LISTED_CODES = 4
_MAX_LABEL_LENGTH = 30  # A warning cuts a longer label short.
_XPORT_MEMBER_HEADER = b"HEADER RECORD*******MEMB"  # Each table in a SAS transport file begins with this.


@dataclass(frozen=True)
class _Reader:
    """A _Reader says how one format is read."""

    description: str
    read: Callable[..., Any]
    time_formats: tuple[TimeFormat, ...]


_READERS: dict[StatisticalFormat, _Reader] = {
    "sav": _Reader("an SPSS file", pyreadstat.read_sav, statistical_dates.SPSS_FORMATS),
    "dta": _Reader("a Stata file", pyreadstat.read_dta, statistical_dates.STATA_FORMATS),
    "sas7bdat": _Reader("a SAS file", pyreadstat.read_sas7bdat, statistical_dates.SAS_FORMATS),
    "xpt": _Reader("a SAS transport file", pyreadstat.read_xport, statistical_dates.SAS_FORMATS),
}


@dataclass
class _CodeReport:
    """A _CodeReport collects phrases about the labelled codes in numeric and ordinal columns, for the warnings."""

    no_answers: list[str] = field(default_factory=list)
    outlying: list[str] = field(default_factory=list)
    example_flag: str = ""

    def add_no_answers(self, name: str, column: LabelledColumn) -> None:
        """Note a column's codes that are taken to be missing."""
        self.no_answers += [_describe_code(code, name, column) for code in column.no_answers()]

    def add_outlying(self, name: str, column: LabelledColumn) -> None:
        """Note a numeric column's codes that perhaps should be missing too."""
        for code in column.outlying_codes():
            self.outlying.append(_describe_code(code, name, column))
            self.example_flag = self.example_flag or shell_flag("--na", f"{name}={cell_text(code)}")

    def warnings(self) -> list[str]:
        """Return at most one sentence about each kind of code."""
        warnings = []
        if self.no_answers:
            warnings.append(
                f"Codes whose labels say that there is no answer count as missing: {_listed(self.no_answers)}."
            )
        if self.outlying:
            warnings.append(
                f"Some labelled codes lie apart from the other values, but count as numbers: {_listed(self.outlying)}. "
                f"A flag such as {self.example_flag} makes one missing."
            )
        return warnings


def _describe_code(code: Code, name: str, column: LabelledColumn) -> str:
    return f"{cell_text(code)} ({quoted(column.labels[code], _MAX_LABEL_LENGTH)}) in {quoted(name)}"


def _listed(phrases: list[str]) -> str:
    n_more = len(phrases) - _MAX_LISTED_CODES
    return "; ".join(phrases[:_MAX_LISTED_CODES]) + (f"; and {n_more:,} more" if n_more > 0 else "")


def open_statistical(
    name: str, content: bytes, file_format: StatisticalFormat, catalog: tuple[str, bytes] | None, options: Options
) -> Source:
    """Return a Source for a file of SPSS, Stata or SAS. The codes that the file declares as missing become nulls.

    SAS keeps value labels in a separate file. `catalog` is the name and the content of that file, if there is one.
    """
    reader = _READERS[file_format]
    encoding = _iconv_name(options.get("encoding"))
    cells_by_name, metadata = _load(name, content, file_format, encoding)
    label_sets = metadata.value_labels
    if catalog is not None:
        catalog_name, catalog_content = catalog
        with _as_data_error(catalog_name, "a SAS catalog"):
            _, catalog_metadata = pyreadstat.read_sas7bcat(io.BytesIO(catalog_content), encoding, output_format="dict")
        label_sets = catalog_metadata.value_labels

    report = _CodeReport()
    columns = []
    for column_name in metadata.column_names:
        array = _to_arrow(cells_by_name.pop(column_name), metadata.readstat_variable_types[column_name])
        time_format = find_time_format(metadata.original_variable_types[column_name] or "", reader.time_formats)
        labels = _usable_labels(column_name, metadata, label_sets)
        if time_format and not arrow.is_text(array):
            if labels:
                column = LabelledColumn(array, labels)
                array = column.as_codes()
                report.add_no_answers(column_name, column)
            array = convert_times(arrow.floats(array), time_format)
        elif labels:
            column = LabelledColumn(array, labels)
            measure = metadata.variable_measure[column_name]
            informative = column if measure in ("nominal", "ordinal") else column.without_repeated_codes()
            if informative.is_categorical():
                is_ordered = measure == "ordinal"
                array = column.as_categories(is_ordered=is_ordered)
                if is_ordered:
                    report.add_no_answers(column_name, column)
            else:
                array = column.as_codes()
                report.add_no_answers(column_name, column)
                report.add_outlying(column_name, informative)
        columns.append(array)

    table = pa.Table.from_arrays(columns, metadata.column_names)
    source = open_record_batches(name, table.schema, table.to_batches(rows_per_batch(table.schema)))
    for position, array in enumerate(columns):
        if pa.types.is_dictionary(array.type):  # With these values, --ordinal takes the order of the codes.
            source.fields[position] = replace(source.fields[position], values=tuple(array.dictionary.to_pylist()))
    if catalog is not None and not label_sets.keys().isdisjoint(metadata.variable_to_label.values()):
        source.notes.append(f"value labels from {catalog[0]}")
    source.warnings += report.warnings()
    return source


def _load(
    name: str, content: bytes, file_format: StatisticalFormat, encoding: str | None
) -> tuple[dict[str, list[Any]], Any]:
    """Return each column's cells as Python values, with None for every kind of missing value, and the metadata."""
    if file_format == "xpt" and content.count(_XPORT_MEMBER_HEADER) > 1:  # pyreadstat would read the rest as rows.
        raise DataError(f"{name} is a SAS transport file of several tables. Export the one that you want by itself.")
    reader = _READERS[file_format]
    read = partial(reader.read, encoding=encoding, disable_datetime_conversion=True, output_format="dict")
    with _as_data_error(name, reader.description):
        # SPSS's ranges of missing codes are reported only when pyreadstat is told not to apply them.
        header_options = {"user_missing": True} if file_format == "sav" else {}
        _, header = read(io.BytesIO(content), metadataonly=True, **header_options)
        n_cells = (header.number_rows or 0) * header.number_columns
        if has_too_many_cells(n_cells, len(content)):
            raise DataError(f"{name} expands to {n_cells:,} cells; {CELL_LIMIT}.")
        cells_by_name, metadata = read(io.BytesIO(content))
    metadata.missing_ranges = header.missing_ranges
    return cells_by_name, metadata


def _iconv_name(encoding: str | None) -> str | None:
    """Return the name that iconv, which pyreadstat uses, is most likely to know for one of Python's encodings."""
    if encoding is None:
        return None
    try:
        return codecs.lookup(encoding).name.removesuffix("-sig").replace("iso8859", "iso-8859").replace("euc_", "euc-")
    except LookupError:
        raise UsageError(f"There is no encoding {quoted(encoding)}. Try utf-8 or cp1252.") from None


@contextmanager
def _as_data_error(name: str, description: str) -> Iterator[None]:
    """Turn an error from pyreadstat, within the `with` block, into a DataError."""
    try:
        yield
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeDecodeError) as error:
        is_about_text = isinstance(error, UnicodeDecodeError) or "encoding" in str(error) or "character" in str(error)
        advice = " Give the encoding of its text, as in --encoding cp1252." if is_about_text else ""
        raise DataError(f"{name} is not {description} that can be read: {error}.{advice}") from None


def _to_arrow(cells: list[Any], storage_type: str) -> arrow.Array:
    """Convert a column to an Arrow array of the type that the file stores. An empty string is a missing value."""
    if storage_type == "string":
        return arrow.texts([cell or None for cell in cells])
    numbers = arrow.with_nulls(np.array(cells, float))
    if storage_type.startswith("int"):
        return numbers.cast(pa.int64())
    return numbers.cast(pa.float32()) if storage_type == "float" else numbers


def _usable_labels(name: str, metadata: Any, label_sets: Mapping[str, Mapping[Code, str]]) -> dict[Code, str]:
    """Return a column's value labels, without blank ones and those of the codes that the file declares as missing."""
    is_text = metadata.readstat_variable_types[name] == "string"
    missing_ranges = metadata.missing_ranges.get(name, ())
    labels = {}
    for code, label in label_sets.get(metadata.variable_to_label.get(name), {}).items():
        # In a column of numbers, a letter stands for a missing value such as Stata's .a, and NaN for a plain one.
        is_value = isinstance(code, str) == is_text and code == code and code != ""
        if is_value and label.strip() and not any(bounds["lo"] <= code <= bounds["hi"] for bounds in missing_ranges):
            labels[code] = label.strip()
    return labels
