"""This module lets a model be trained on labels that must be taken exactly as they are, as scikit-learn's must.

The readers of data take "?" and "" for missing values, and "Yes" and "yes" for one label. So the model is trained on
codes that no reader changes, and gets the real labels afterwards.
"""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from auc45cli.api.model import Model
from auc45cli.data.kinds.category import Category
from auc45cli.errors import UsageError, quoted_list
from auc45cli.model.provenance import target_options

_CODE = re.compile(r"auc45 class (\d+)")
_LABEL_TYPE_BY_KIND = {"b": "bool", "i": "int", "u": "int", "f": "float"}  # The keys are NumPy's kinds of dtype.


class LabelCodes:
    """A LabelCodes has a code for each of an array of distinct labels. The codes sort in the order of the labels."""

    def __init__(self, labels: Any) -> None:
        self._labels = labels
        self._texts = tuple(map(str, labels))
        n_digits = len(str(len(labels)))
        self.codes = [f"auc45 class {index:0{n_digits}}" for index in range(len(labels))]

    def encode_positive(self, positive: Any) -> list[str]:
        """Return the codes of one label or of a collection of labels. Raise UsageError unless all are known."""
        is_several = isinstance(positive, set | frozenset) or np.ndim(positive) > 0
        given = list(positive) if is_several else [positive]
        labels = list(self._labels)
        if not given or any(label not in labels for label in given):
            raise UsageError(
                f"positive must be one or more of y's labels {quoted_list(self._texts)}, not {positive!r}."
            )
        return list(dict.fromkeys(self.codes[labels.index(label)] for label in given))

    def decode(self, text: str) -> str:
        """Return a class's name or a message with the real labels in place of their codes."""
        return _CODE.sub(lambda code: self._texts[int(code[1])], text)

    def relabel(self, model: Model, target_name: str) -> Model:
        """Return a model that was trained on the codes with the real labels, and with this name for its target."""
        schema = model.schema
        while target_name in schema.names:
            target_name += "_"
        classes = list(map(self.decode, schema.classes))
        if schema.positive is not None and classes[0] == classes[1]:  # The one negative label is itself "a or b".
            classes[1 - schema.positive] = f"not ({classes[schema.positive]})"
        schema = replace(
            schema,
            target=Category(name=target_name, values=tuple(map(self.decode, schema.target.values))),
            classes=tuple(classes),
            names=tuple(target_name if name == schema.target.name else name for name in schema.names),
            label_type=_LABEL_TYPE_BY_KIND.get(self._labels.dtype.kind, "text"),
        )
        record = model.record
        assert record is not None
        provenance = model.provenance
        assert provenance is not None
        provenance = provenance.model_copy(update={"options": provenance.options | target_options(schema)})
        relabelled = replace(record.model, schema=schema, provenance=provenance)
        record = replace(record, model=relabelled, warnings=list(map(self.decode, record.warnings)))
        return Model.from_trained(record.model, record)
