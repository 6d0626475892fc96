"""This module turns a user's options into a learner, and refuses the options that do not apply to it."""

from dataclasses import replace
from importlib import import_module
from typing import TYPE_CHECKING, Any

from auc45cli.errors import UsageError
from auc45cli.learn.learners.learner import Learner
from auc45cli.learn.policy import policy_for
from auc45cli.options import BudgetOptions, CostOptions, LearnOptions, Options, flag_name
from auc45cli.registry import DEFAULT_ALGORITHM, TREE_ALGORITHMS, form_to_learn

if TYPE_CHECKING:
    from auc45cli.data.training import TrainingData

LEARNING_OPTIONS = (*BudgetOptions.__annotations__, *CostOptions.__annotations__, *LearnOptions.__annotations__)
_DIRECTION_OPTIONS = ("increasing", "decreasing")
_ALGORITHMS_WITH_DIRECTIONS = ("auc45", "auc45-paper", "auc45-distilled", "scorecard")
# Each of these options applies only to the algorithms listed for it. Every other option applies to all algorithms.
_ALGORITHMS_BY_OPTION: dict[str, tuple[str, ...]] = {
    "criterion": ("c45", "c45-cost"),
    "confidence": ("c45", "c45-cost"),
    "valid_fraction": ("auc45-paper",),
    "increasing": _ALGORITHMS_WITH_DIRECTIONS,
    "decreasing": _ALGORITHMS_WITH_DIRECTIONS,
    "pdo": ("scorecard",),
    "base_points": ("scorecard",),
    "base_odds": ("scorecard",),
    "rule_list": TREE_ALGORITHMS,
}


def applies(option: str, algorithm: str) -> bool:
    """Return whether an option means anything to an algorithm."""
    return option not in _ALGORITHMS_BY_OPTION or algorithm in _ALGORITHMS_BY_OPTION[option]


def algorithm_of(options: Options) -> str:
    """Return the name of the algorithm that the options ask for."""
    return options.get("algorithm") or DEFAULT_ALGORITHM


def configure(options: Options, training: "TrainingData | None" = None) -> Learner[Any]:
    """Return the learner for a user's checked options. Options that name columns take effect only with `training`."""
    algorithm = algorithm_of(options)
    for option, value in options.items():
        if value is not False and not applies(option, algorithm):
            others = _ALGORITHMS_BY_OPTION[option]
            owners = "the trees" if others == TREE_ALGORITHMS else _join_names(others)
            raise UsageError(f"{flag_name(option)} is a setting of {owners}, not of {algorithm}. Try -a {others[0]}.")
    form = form_to_learn(algorithm, options)
    direction_options = [option for option in _DIRECTION_OPTIONS if option in options]
    if direction_options and form == "rule_list":
        list_flag = flag_name("rule_list" if options.get("rule_list") else "max_rules")
        raise UsageError(
            f"{flag_name(direction_options[0])} cannot be combined with {list_flag}, because a rule list cannot keep "
            "a direction. For a small model that can, use --max-leaves or -a scorecard."
        )
    constraints = training.directions(options) if training and direction_options else ()
    learner_type: type[Learner[Any]] = import_module(f"auc45cli.learn.learners.{form}").LEARNER
    learner = learner_type.from_options(algorithm, options, constraints)
    return replace(learner, algorithm=algorithm, policy=policy_for(options), seed=options.get("seed") or 0)


def _join_names(names: tuple[str, ...]) -> str:
    """Return names as a list in words, such as "a, b and c"."""
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
