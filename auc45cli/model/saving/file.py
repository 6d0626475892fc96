"""Saving and loading a model: versioned, flat JSON, which `records` describes and checks."""

import json
import os

from pydantic import ValidationError

from auc45cli.errors import ModelError
from auc45cli.files import replacing
from auc45cli.limits import MAX_MODEL_BYTES
from auc45cli.model.saving.migrations import migrated
from auc45cli.model.saving.records import FORMAT, VERSION, ModelRecord
from auc45cli.model.trained import TrainedModel


def save_model(model: TrainedModel, path: str | os.PathLike[str]) -> None:
    """One line for each key."""
    record = ModelRecord.of(model).model_dump(mode="json")
    lines = [f'"{key}": {json.dumps(value, ensure_ascii=False)}' for key, value in record.items() if value is not None]
    content = ("{\n" + ",\n".join(lines) + "\n}\n").encode()
    if len(content) > MAX_MODEL_BYTES:
        raise ModelError(f"The model is over the limit of {MAX_MODEL_BYTES >> 20} MB. Try --max-leaves or --min-leaf.")
    with replacing(path) as stream:
        stream.write(content)


def load_model(path: str | os.PathLike[str]) -> TrainedModel:
    try:
        with open(path, "rb") as stream:
            content = b"" if os.fstat(stream.fileno()).st_size > MAX_MODEL_BYTES else stream.read(MAX_MODEL_BYTES)
            if stream.read(1):
                raise ModelError(f"{path} is over the limit of {MAX_MODEL_BYTES >> 20} MB for a model.")
    except OSError as error:
        raise ModelError(f"Cannot read the model {path}: {error.strerror}.") from None
    return parse_model(content, str(path))


def parse_model(content: bytes, name: str) -> TrainedModel:
    try:
        record = json.loads(content)
    except (ValueError, RecursionError):
        raise ModelError(f"{name} is not an auc45 model, or is damaged: it is not valid JSON.") from None
    if not isinstance(record, dict) or record.get("format") != FORMAT:
        raise ModelError(f"{name} is not an auc45 model. `auc45 train DATA -m FILE` writes one.")
    if isinstance(version := record.get("version"), int) and version > VERSION:
        raise ModelError(f"{name} has model format {version}, newer than this auc45's {VERSION}. Upgrade auc45.")
    try:
        return ModelRecord.model_validate_json(json.dumps(migrated(record))).model()
    except ValidationError as error:
        fault = error.errors()[0]
        where = f" at {'.'.join(map(str, fault['loc']))}" if fault["loc"] else ""
        if fault["type"] in ("extra_forbidden", "unexpected_keyword_argument", "union_tag_invalid"):
            raise ModelError(
                f"The model {name} holds something{where} that is new or damaged. Upgrade auc45."
            ) from None
        what = fault["msg"].removeprefix("Value error, ")
        raise ModelError(f"The model {name} is damaged{where}: {what}. Train it again.") from None
