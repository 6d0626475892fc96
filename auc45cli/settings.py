"""Each algorithm as a row of settings on the one grower."""

from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any, Literal

from auc45cli.errors import UsageError, quoted, suggestion


@dataclass(frozen=True)
class Settings:
    """How to learn. The defaults give a plain unpruned tree; ALGORITHMS departs from them."""

    algorithm: str
    # Growing
    impurity: Literal["auc", "entropy", "gini"]
    # What picks the test. filtered-ratio is C4.5's way: the cut by gain, then the column by ratio
    # among those of at least average gain.
    choice: Literal["gain", "ratio", "filtered-ratio"] = "gain"
    smoothing: float = 0.0  # Thresholds within this many times (1/P + 1/N) of the best gain vote on where to cut.
    multiway: bool = False  # One branch per nominal value, rather than two groups of values.
    c45_rules: bool = False  # Fractional rows, the penalty on cuts, and C4.5's tolerance.
    chance_penalty: float = 0.0  # Share of the AUC gain of a useless column that each column forfeits.
    placement: Literal["short", "midpoint", "value"] = "short"  # Where in a gap the threshold goes.
    min_leaf: float = 0.0
    min_leaf_share: float = 0.0  # A branch's least mean share of the classes: a few rare rows make a leaf.
    max_depth: int | None = None
    balance: bool = False  # Weigh the rows so that every class counts the same.
    distil: bool = False  # Grow on rows that a forest labels.
    random_cut: bool = False  # Try one threshold of each column, drawn at random.
    # Labelling and pruning
    labelling: Literal["majority", "parent", "root"] = "majority"  # Whose class totals a leaf is held against.
    shrinkages: tuple[float, ...] = (0.0,)  # A split of this many rows is half believed. Validation picks one.
    leaf_cost: float = 0.0  # What a leaf must earn: in validation merit or, if pruning is by price, in loss.
    pruner: Literal["none", "pessimistic", "holdout", "folds", "price"] = "none"
    brier_weight: float = 0.0  # Weight of the Brier score, beside errors, in the order of collapses.
    confidence: float = 0.25
    valid_fraction: float = 1 / 3
    # Form and budgets
    rule_list: bool = False
    max_leaves: int | None = None
    max_rules: int | None = None
    max_fpr: float | None = None
    seed: int = 0
    jobs: int | None = None

    @property
    def tolerance(self) -> float:
        """Gains closer than this are tied: C4.5's own figure, or else just rounding error."""
        return 1e-6 if self.c45_rules else 1e-11

    @property
    def seeks_auc(self) -> bool:
        """Whether the aim is AUC, in which every class counts the same, rather than accuracy."""
        return self.labelling != "majority" or self.balance


_AUC45 = Settings(
    "auc45", "auc", smoothing=1.3, chance_penalty=0.5, min_leaf=2, min_leaf_share=0.003,
    labelling="root", shrinkages=(30, 90, 270), leaf_cost=0.00045, pruner="folds", brier_weight=1,
)  # fmt: skip
_C45 = Settings(
    "c45", "entropy", "filtered-ratio", multiway=True, c45_rules=True, placement="value",
    min_leaf=2, pruner="pessimistic",
)  # fmt: skip
_ROWS = (
    _AUC45,
    Settings("auc45-paper", "auc", "ratio", multiway=True, labelling="parent", pruner="holdout"),
    Settings(
        "auc45-distilled",
        "gini",
        min_leaf=2,
        min_leaf_share=0.003,
        distil=True,
        labelling="root",
        leaf_cost=0.00053,
        pruner="price",
        brier_weight=2,
    ),
    _C45,
    replace(_C45, algorithm="c45-cost", balance=True),
    Settings("id3", "entropy", multiway=True),
    Settings("gini", "gini", placement="midpoint", pruner="folds"),
)
ALGORITHMS = {row.algorithm: row for row in _ROWS}
COMPARED = ("auc45", "c45", "c45-cost", "gini")  # By default.

_LEAST = {"max_depth": 0, "max_leaves": 1, "max_rules": 1, "min_leaf": 1, "seed": 0, "jobs": 1}
_FRACTIONS = {"confidence": 0.5, "valid_fraction": 0.9, "max_fpr": 1.0}  # Above 0 and at most this.
_ONLY_WITH = {"criterion": "pessimistic", "confidence": "pessimistic", "valid_fraction": "holdout"}
_CRITERIA = {"gain-ratio": "filtered-ratio", "gain": "gain"}
USER_SETTINGS = (*_LEAST, *_FRACTIONS, "criterion", "no_prune", "rule_list")


def flag(name: str) -> str:
    """The command-line spelling of a setting."""
    return "--" + name.replace("_", "-")


def applies(name: str, algorithm: str) -> bool:
    """Whether a user's setting means anything to an algorithm."""
    return name not in _ONLY_WITH or _row(algorithm).pruner == _ONLY_WITH[name]


def configure(algorithm: str = "auc45", **given: Any) -> Settings:
    """An algorithm's row with a user's settings, checked, laid over it. None means not given."""
    row = _row(algorithm)
    changes = {name: value for name, value in given.items() if value is not None}
    for name, value in changes.items():
        _check(name, value, algorithm)
    if "criterion" in changes:
        changes["choice"] = _CRITERIA[changes.pop("criterion")]
    if changes.pop("no_prune", False):
        changes["pruner"] = "none"
    if "min_leaf" in changes:
        changes["min_leaf_share"] = 0.0
    elif "max_fpr" in changes:  # Leaves must be small beside the budget that they fill.
        changes["min_leaf_share"] = min(row.min_leaf_share, changes["max_fpr"] / 10)
    if "max_rules" in changes:
        changes["rule_list"] = True
    return replace(row, **changes)


def for_many_classes(settings: Settings) -> Settings:
    """In the default, every class needs leaves of its own, and the smallest may have a single row.

    A class so small would also widen the smoothing of thresholds until they were blurred for all the others.
    """
    if settings.labelling != "root" or settings.distil:
        return settings
    return replace(
        settings,
        min_leaf=1 if settings.min_leaf_share else settings.min_leaf,  # A user's own minimum has no share beside it.
        min_leaf_share=settings.min_leaf_share / 3,
        smoothing=0,
        shrinkages=(3, *settings.shrinkages),
        leaf_cost=settings.leaf_cost / 2,
    )


def undistilled(settings: Settings) -> Settings:
    """For data with so many rare rows that a teacher has nothing to add: the default, allowed more leaves."""
    method = ("impurity", "choice", "smoothing", "chance_penalty", "distil", "shrinkages", "brier_weight")
    pruner: Any = "none" if settings.pruner == "none" else _AUC45.pruner
    return replace(settings, **{name: getattr(_AUC45, name) for name in method}, pruner=pruner, leaf_cost=0.0001)


def _row(algorithm: str) -> Settings:
    if algorithm not in ALGORITHMS:
        raise UsageError(f"There is no algorithm {quoted(algorithm)}. {suggestion(algorithm, ALGORITHMS)}")
    return ALGORITHMS[algorithm]


def _check(name: str, value: Any, algorithm: str) -> None:
    if name not in USER_SETTINGS:
        raise UsageError(f"There is no setting {quoted(name)}. {suggestion(name, USER_SETTINGS)}")
    if name in _LEAST and not (isinstance(value, Integral) and int(value) >= _LEAST[name]):
        raise UsageError(f"{flag(name)} must be a whole number, {_LEAST[name]} or more, not {value}.")
    if name in _FRACTIONS and not (isinstance(value, Real) and 0 < float(value) <= _FRACTIONS[name]):
        raise UsageError(f"{flag(name)} must be above 0 and at most {_FRACTIONS[name]:g}, not {value}.")
    if name == "criterion" and value not in _CRITERIA:
        raise UsageError(f"There is no criterion {quoted(str(value))}. {suggestion(str(value), _CRITERIA)}")
    if not applies(name, algorithm):
        takers = " and ".join(other for other in ALGORITHMS if applies(name, other))
        raise UsageError(f"{flag(name)} is a setting of {takers}, not of {algorithm}.")
