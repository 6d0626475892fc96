"""From older model files to the current format. Each step takes and gives the file's plain JSON."""

from typing import Any


def migrated(record: dict[str, Any]) -> dict[str, Any]:
    """A record that is too damaged to migrate is left as it is, for the check to refuse."""
    try:
        return _from_1(record) if record.get("version") == 1 else record
    except (KeyError, TypeError, AttributeError):
        return record


def _from_1(record: dict[str, Any]) -> dict[str, Any]:
    """Format 1 gave every column the fields of every kind, and kept a policy's cutoff in the class weights.

    Those weights blend and label rows just as the cutoff would, so they stay.
    """
    schema = dict(record["schema"])
    spelling = {key: schema.pop(key) for key in ("na", "case_sensitive", "decimal")}
    schema |= {"spelling": spelling, "target": _column_from_1(schema["target"])}
    schema["columns"] = [_column_from_1(column) for column in schema["columns"]]
    policy = {key: value for key, value in record["settings"].items() if key == "max_fpr"}
    return record | {"version": 2, "schema": schema, "policy": policy}


def _column_from_1(column: dict[str, Any]) -> dict[str, Any]:
    own = {
        "numeric": {"unit": column["unit"]},
        "nominal": {"values": column["values"], "spellings": column["spellings"]},
        "date": {"order": None if column["date_order"] == "ymd" else column["date_order"]},  # It meant ISO dates.
    }
    return {key: column[key] for key in ("name", "kind", "has_gaps")} | own[column["kind"]]
