"""This module registers the forms that a model can take, and the algorithms that learn each of them.

A form called NAME consists of three modules, each of which is imported only when the form is used:

- `model/forms/NAME.py` defines `CLASSIFIER`, which predicts rows and saves itself.
- `learn/learners/NAME.py` defines `LEARNER`, which fits such a classifier.
- `render/views/NAME.py` defines `VIEW`, which presents it in reports and exports.

To add a form, write those three modules and list the form here.
"""

from collections.abc import Mapping
from typing import Literal, NamedTuple, TypeAlias, get_args

Algorithm: TypeAlias = Literal["auc45", "auc45-paper", "auc45-distilled", "scorecard", "c45", "c45-cost", "id3", "gini"]
ALGORITHMS: tuple[Algorithm, ...] = get_args(Algorithm)
DEFAULT_ALGORITHM: Algorithm = "auc45"
TREE_ALGORITHMS: tuple[Algorithm, ...] = ("auc45", "auc45-paper", "auc45-distilled", "c45", "c45-cost", "id3", "gini")


class Registration(NamedTuple):
    """A registration says how a form is saved, and which options lead to it."""

    file_key: str  # The model file stores the form under this key.
    algorithms: tuple[Algorithm, ...]  # These algorithms can learn the form.
    selected_by: tuple[str, ...] = ()  # If any options are listed here, one of them must be given as well.


# Training learns the first form that matches the options.
FORMS = {
    "rule_list": Registration("rules", TREE_ALGORITHMS, selected_by=("rule_list", "max_rules")),
    "tree": Registration("tree", TREE_ALGORITHMS),
    "scorecard": Registration("scorecard", ("scorecard",)),
}


def form_to_learn(algorithm: str, options: Mapping[str, object]) -> str:
    """Return the name of the form that an algorithm learns under these options."""
    for name, form in FORMS.items():
        is_selected = not form.selected_by or any(options.get(option) for option in form.selected_by)
        if algorithm in form.algorithms and is_selected:
            return name
    raise LookupError(f"No form is registered for the algorithm {algorithm!r}.")
