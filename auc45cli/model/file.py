"""The model file: versioned, flat JSON that is checked in full before it is used."""

import json
import os
from dataclasses import asdict
from typing import Any, TypeVar

import numpy as np

from auc45cli.arrays import Floats, Ints
from auc45cli.data.schema import LABEL_TYPES, Column, Schema
from auc45cli.errors import ModelError
from auc45cli.files import replacing
from auc45cli.limits import MAX_CLASSES, MAX_MODEL_BYTES
from auc45cli.model.classifier import Outcomes, RuleList, TreeClassifier
from auc45cli.model.conditions import Condition
from auc45cli.model.trained import Trained
from auc45cli.model.tree import BLEND, LEAF, Tests, Tree

FORMAT, VERSION = "auc45-model", 1
_HUGE = 2**53  # Above any count or weight of rows that arithmetic stays exact for.
_LARGEST = float(np.finfo(float).max)

Kind = TypeVar("Kind")


def save_model(model: Trained, path: "str | os.PathLike[str]") -> None:
    classifier = model.classifier
    record = {
        "format": FORMAT,
        "version": VERSION,
        "algorithm": model.algorithm,
        "settings": model.settings,
        "schema": asdict(model.schema),
        "class_counts": model.class_counts.tolist(),
        "outcomes": {name: array.tolist() for name, array in vars(classifier.outcomes).items()},
    }
    if isinstance(classifier, RuleList):
        record["rules"] = [[_condition_record(one) for one in rule] for rule in classifier.conditions]
    else:
        tests = classifier.tree.tests
        record["tree"] = {name: getattr(tests, name).tolist() for name in Tests.__annotations__} | {
            "threshold": [value if np.isfinite(value) else None for value in tests.threshold.tolist()],
            "weights": classifier.tree.weights.tolist(),
            "class_weights": classifier.class_weights.tolist(),
        }
    lines = (f'"{key}": {json.dumps(value, ensure_ascii=False, allow_nan=False)}' for key, value in record.items())
    content = ("{\n" + ",\n".join(lines) + "\n}\n").encode()
    if len(content) > MAX_MODEL_BYTES:
        raise ModelError(f"The model is over the limit of {MAX_MODEL_BYTES >> 20} MB. Try --max-leaves or --min-leaf.")
    with replacing(path) as stream:
        stream.write(content)


def _condition_record(condition: Condition) -> dict[str, Any]:
    return vars(condition) | {"values": None if condition.values is None else sorted(condition.values)}


class _Damage(Exception):
    pass


def load_model(path: "str | os.PathLike[str]") -> Trained:
    try:
        with open(path, "rb") as stream:
            content = b"" if os.fstat(stream.fileno()).st_size > MAX_MODEL_BYTES else stream.read(MAX_MODEL_BYTES)
            if stream.read(1):
                raise ModelError(f"{path} is over the limit of {MAX_MODEL_BYTES >> 20} MB for a model.")
    except OSError as error:
        raise ModelError(f"Cannot read the model {path}: {error.strerror}.") from None
    return parse_model(content, str(path))


def parse_model(content: bytes, name: str) -> Trained:
    try:
        record = json.loads(content)
    except (ValueError, RecursionError):
        raise ModelError(f"{name} is not an auc45 model, or is damaged: it is not valid JSON.") from None
    if not isinstance(record, dict) or record.get("format") != FORMAT:
        raise ModelError(f"{name} is not an auc45 model. `auc45 train DATA -m FILE` writes one.")
    try:
        version = _get(record, "version", int)
        if version > VERSION:
            raise ModelError(f"{name} has model format {version}, newer than this auc45's {VERSION}. Upgrade auc45.")
        _require(version == VERSION, "version")
        return _model(record)
    except _Damage as damage:
        raise ModelError(f"The model {name} is damaged: '{damage}' is absent or invalid. Train it again.") from None


def _require(condition: object, what: str) -> None:
    if not condition:
        raise _Damage(what)


def _checked(value: Any, kind: type[Kind], what: str) -> Kind:
    _require(type(value) is kind, what)
    if isinstance(value, str) and not value.isascii():
        _require(value.encode("utf-8", "ignore").decode() == value, what)  # No half of a surrogate pair.
    checked: Kind = value
    return checked


def _get(record: Any, key: str, kind: type[Kind]) -> Kind:
    return _checked(_checked(record, dict, key).get(key), kind, key)


def _texts(record: Any, key: str) -> tuple[str, ...]:
    return tuple(_checked(one, str, key) for one in _get(record, key, list))


def _array(values: Any, what: str, shape: tuple[int, ...], low: float, high: float, *, whole: bool = True) -> Ints:
    """An array of this shape with every element from `low` to `high`."""
    _require(len(_checked(values, list, what)) == shape[0], what)
    flat = [one for row in values for one in _checked(row, list, what)] if len(shape) == 2 else values
    _require(len(shape) == 1 or all(len(row) == shape[1] for row in values), what)
    _require(
        set(map(type, flat)) <= ({int} if whole else {int, float}) and all(low <= one <= high for one in flat), what
    )
    return np.array(flat, np.intp if whole else float).reshape(shape)


def _model(record: dict[str, Any]) -> Trained:
    schema = _schema(_get(record, "schema", dict))
    n_classes, stored = len(schema.classes), _get(record, "outcomes", dict)
    size = len(_get(stored, "label", list))
    outcomes = Outcomes(
        _array(stored["label"], "label", (size,), 0, n_classes - 1),
        _array(stored.get("scores"), "scores", (size, n_classes), 0, 1, whole=False),
        _array(stored.get("counts"), "counts", (size, n_classes), 0, _HUGE // max(size, 1)),
    )
    _require(size and np.abs(outcomes.scores.sum(axis=1) - 1).max() < 1e-6, "scores")
    classifier: RuleList | TreeClassifier
    if "rules" in record:
        rules = tuple(
            tuple(_condition(one, schema) for one in _checked(rule, list, "rules"))
            for rule in _get(record, "rules", list)
        )
        _require(len(rules) == size and not rules[-1], "rules")
        classifier = RuleList(rules, outcomes)
    else:
        stored = _get(record, "tree", dict)
        class_weights = _array(stored.get("class_weights"), "class_weights", (n_classes,), 1e-150, 1e150, whole=False)
        classifier = TreeClassifier(_tree(stored, size, schema), outcomes, class_weights)
    class_counts = _array(record.get("class_counts"), "class_counts", (n_classes,), 0, _HUGE)
    settings = _get(record, "settings", dict)
    _require(all(type(value) in (int, float, str, bool) for value in settings.values()), "settings")
    return Trained(_get(record, "algorithm", str), settings, schema, classifier, class_counts)


def _schema(record: dict[str, Any]) -> Schema:
    columns = tuple(map(_column, _get(record, "columns", list)))
    target, classes, positive = _column(record.get("target")), _texts(record, "classes"), record.get("positive")
    _require(columns and len({column.name for column in (*columns, target)}) == len(columns) + 1, "columns")
    _require(2 <= len(set(classes)) == len(classes) <= MAX_CLASSES, "classes")
    _require(_checked(positive, int, "positive") in (0, 1) if len(classes) == 2 else positive is None, "positive")
    label_class = _array(record.get("label_class"), "label_class", (len(target.values),), 0, len(classes) - 1)
    ignored = {
        _checked(name, str, "ignored"): _checked(why, str, "ignored")
        for name, why in _get(record, "ignored", dict).items()
    }
    label_type = _get(record, "label_type", str)
    _require(label_type in LABEL_TYPES, "label_type")
    try:
        list(map(LABEL_TYPES[label_type], target.values))
    except ValueError:
        raise _Damage("label_type") from None
    _require(record.get("decimal") in (None, ".", ","), "decimal")
    return Schema(
        columns, target, classes, tuple(label_class.tolist()), positive, _texts(record, "names"), ignored,
        _texts(record, "na"), _get(record, "case_sensitive", bool), label_type, record.get("decimal"),
    )  # fmt: skip


def _column(record: Any) -> Column:
    kind, values, unit = _get(record, "kind", str), _texts(record, "values"), _get(record, "unit", str)
    _require(kind in ("numeric", "nominal", "date") and (kind == "nominal") == bool(values), "kind")
    _require(len(set(values)) == len(values), "values")
    _require("{}" in unit, "unit")
    order = record.get("date_order")
    _require(order in (("dmy", "mdy", "ymd") if kind == "date" else (None,)), "date_order")
    spellings = {_checked(word, str, "spellings"): code for word, code in _get(record, "spellings", dict).items()}
    _array(list(spellings.values()), "spellings", (len(spellings),), 0, len(values) - 1)
    return Column(_get(record, "name", str), kind, values, spellings, unit, order, _get(record, "has_gaps", bool))


def _condition(record: Any, schema: Schema) -> Condition:
    column = _get(record, "column", int)
    _require(0 <= column < len(schema.columns), "column")
    n_values, values, negated = len(schema.columns[column].values), record.get("values"), _get(record, "negated", bool)
    low, high = (
        None if np.isnan(bound) else bound for bound in _thresholds([record.get("low"), record.get("high")], 2).tolist()
    )
    if values is not None:
        values = frozenset(_array(values, "values", (len(_checked(values, list, "values")),), 0, n_values - 1).tolist())
    _require((not n_values and not negated) if values is None else (low is None and high is None), "rules")
    return Condition(column, _get(record, "missing", bool), low, high, values, negated)


def _thresholds(values: Any, size: int) -> Floats:
    """With NaN for null."""
    numbers = [0 if one is None else one for one in _checked(values, list, "threshold")]
    thresholds = _array(numbers, "threshold", (size,), -_LARGEST, _LARGEST, whole=False)
    return np.where([one is None for one in values], np.nan, thresholds)


def _tree(record: dict[str, Any], size: int, schema: Schema) -> Tree:
    def per_node(key: str, low: int, high: int) -> Ints:
        return _array(record.get(key), key, (size,), low, high)

    column, branches = per_node("column", LEAF, len(schema.columns) - 1), per_node("branches", 0, size)
    missing, other = per_node("missing", BLEND, size), per_node("other", BLEND, size)
    n_listed, threshold = per_node("n_listed", 0, MAX_MODEL_BYTES), _thresholds(record.get("threshold"), size)
    listed, listed_branch = (
        _array(record.get(key), key, (int(n_listed.sum()),), 0, _HUGE) for key in ("listed", "listed_branch")
    )
    inner = column != LEAF
    n_values = np.array([len(one.values) for one in schema.columns])[column] * inner
    ordered = inner & (n_values == 0)
    _require(
        np.array_equal(inner, branches > 0) and (branches[inner] >= 2).all() and (branches[ordered] == 2).all(),
        "branches",
    )
    _require(np.isnan(threshold[~ordered]).all() and (missing[ordered & np.isnan(threshold)] == 1).all(), "threshold")
    _require((np.maximum(missing, other) < np.maximum(branches, 1)).all() and (missing[~inner] == 0).all(), "missing")
    _require((missing[other == BLEND] == BLEND).all(), "other")
    _require(np.array_equal(n_listed > 0, n_values > 0), "n_listed")
    owner = np.repeat(np.arange(size), n_listed)
    _require((listed < n_values[owner]).all() and (np.diff(listed)[np.diff(owner) == 0] > 0).all(), "listed")
    _require((listed_branch < branches[owner]).all(), "listed_branch")
    threshold[ordered & np.isnan(threshold)] = np.inf
    tests = Tests(column, branches, threshold, missing, other, n_listed, listed, listed_branch)
    tree = Tree(tests, _array(record.get("weights"), "weights", (size, len(schema.classes)), 0, 1e150, whole=False))
    # Children follow from the counts of branches. If each comes after its parent, there is no cycle.
    _require(tree.n_roots == 1 and (tree.first_child > np.arange(size))[inner].all(), "branches")
    return tree
