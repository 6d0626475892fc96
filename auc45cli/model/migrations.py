"""This module converts older model files to the current format. Each step takes and returns the file's JSON object."""

from typing import Any


def migrate(document: dict[str, Any]) -> dict[str, Any]:
    """Return the document in the current format.

    A document that is too damaged to convert is returned unchanged, and the loader's checks then refuse it.
    """
    try:
        return _from_format_1(document) if document.get("version") == 1 else document
    except (KeyError, TypeError, AttributeError):
        return document


def _from_format_1(document: dict[str, Any]) -> dict[str, Any]:
    """Convert format 1, in which every column had the fields of every kind, to format 2.

    Format 1 expressed a budget's cutoff through the class weights. Those weights blend and label rows exactly as the
    cutoff would, so they are kept.
    """
    schema = dict(document["schema"])
    schema["spelling"] = {key: schema.pop(key) for key in ("na", "case_sensitive", "decimal")}
    schema["target"] = _column_from_format_1(schema["target"])
    schema["columns"] = [_column_from_format_1(column) for column in schema["columns"]]
    policy = {key: value for key, value in document["settings"].items() if key == "max_fpr"}
    return document | {"version": 2, "schema": schema, "policy": policy}


def _column_from_format_1(column: dict[str, Any]) -> dict[str, Any]:
    """Keep only the fields that belong to the column's kind."""
    # In format 1 the order "ymd" stood for ISO dates, which need no order.
    date_order = None if column["date_order"] == "ymd" else column["date_order"]
    fields_by_kind = {
        "numeric": {"unit": column["unit"]},
        "nominal": {"values": column["values"], "spellings": column["spellings"]},
        "date": {"order": date_order},
    }
    return {key: column[key] for key in ("name", "kind", "has_gaps")} | fields_by_kind[column["kind"]]
