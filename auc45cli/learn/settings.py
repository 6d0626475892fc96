"""Each algorithm as a row of settings on the one pipeline. Each setting decides one thing."""

from dataclasses import dataclass, field, replace
from math import inf, sqrt
from typing import TYPE_CHECKING, Any, Literal

from auc45cli.errors import UsageError
from auc45cli.learn.policies.costs import policy_for
from auc45cli.learn.policies.policy import Policy
from auc45cli.learn.pruning.weakest_link import NO_GAIN
from auc45cli.options import BudgetOptions, CostOptions, LearnOptions, Options, flag_name

if TYPE_CHECKING:
    pass

if TYPE_CHECKING:
    from auc45cli.data.training import TrainingData

_USUAL_LINES = 12
_NO_NEED_OF_TEACHER = 2500  # With this many rare rows, a forest knows no more than the rows themselves show.


@dataclass(frozen=True, kw_only=True)
class Settings:
    """How to learn. The defaults give a plain unpruned tree; ALGORITHMS departs from them."""

    name: str = ""  # Of the algorithm.

    # The rows
    balance: bool = False  # Weigh the rows so that every class counts the same.
    scale_weights: bool = True  # Scale up row weights that average less than 1, since leaf sizes are in weight.
    distil: bool = False  # Grow on rows that a forest labels.
    many_classes: Literal["refuse", "same", "ease"] = "same"  # What more than two classes change.
    # Grow
    impurity: Literal["auc", "entropy", "gini"]
    cut_by: Literal["gain", "ratio", "chance"] = "gain"  # What picks a column's test. By chance, one cut is drawn.
    column_by: Literal["gain", "ratio", "filtered-ratio"] = "gain"  # Filtered: among those of at least average gain.
    tolerance: float = 1e-11  # Gains closer than this are tied.
    smoothing: float = 0.0  # Thresholds within this many times (1/P + 1/N) of the best gain vote on where to cut.
    multiway: bool = False  # One branch for each nominal value, rather than two groups of values.
    blend_missing: bool = False  # Send a share of a row that lacks the value down every branch.
    cut_penalty: bool = False  # Take from a numeric column's gain the bits that name its cut.
    chance_penalty: float = 0.0  # The share of a useless column's AUC gain that each column forfeits.
    many_values: int | None = None  # With more categories, a column's gain is measured on rows that did not group them.
    placement: Literal["short", "midpoint", "value"] = "short"  # Where in a gap the threshold goes.
    min_leaf: float = 0.0  # A branch's least weight.
    min_leaf_share: float = 0.0  # A branch's least mean share of the classes: a few rare rows make a leaf.
    min_side_share: float = 0.0  # Each side of a threshold needs this much of an even class share, up to 25 rows.
    max_depth: int | None = None
    winner_only: bool = False  # Leave a column's best test unfound once it is sure to lose. Only the gain may decide.
    # Or, in place of a tree
    scorecard: bool = False
    line_price: float = 0.0  # The log loss that a line must save.
    rounding_loss: float = 0.0  # That which smaller points may cost.
    directions: tuple[int, ...] = ()  # [columns], if any is held: 1 if the risk may only rise with it, -1 if only fall.

    # Prune
    labelling: Literal["majority", "parent", "root"] = "majority"  # Whose class totals a leaf is held against.
    shrinkages: tuple[float, ...] = (0.0,)  # A split of this many rows is half believed. Validation picks one.
    collapse: bool = False  # Undo the splits that save no training error.
    pruner: Literal["none", "pessimistic", "weakest-link"] = "none"
    confidence: float = 0.25  # Of the pessimistic error estimates.
    brier_weight: float = 0.0  # The weight of the Brier score, beside errors, in a node's loss.
    leaf_price: float = -inf  # The loss that a leaf must save, where no held-out rows choose the size.
    max_leaves: int | None = None
    # Validate
    validation: Literal["none", "holdout", "folds"] = "none"  # Which rows choose the size.
    valid_fraction: float = 1 / 3  # The share of rows in the holdout.
    reuse_tree: bool = False  # With rare rows in abundance, take the tests of the tree that validation grew.
    aim: Literal["accuracy", "auc"] = "accuracy"  # Whether held-out rows count equally, or their classes do.
    judge_scores: bool = False  # Judge a candidate's scores as well as its labels.
    leaf_cost: float = 0.0  # The merit on held-out rows that a leaf must earn.
    noise_cost: float = 0.0  # It must earn this much more over sqrt(rare rows), which is how the merits' noise goes.
    size_vote: float = 0.0  # Sizes within about this much over sqrt(rare rows) of the best merit vote on the size.
    fold_repeats: int = 1  # How often the folds that choose the size are dealt, on a small table.
    # Decide
    policy: Policy = field(default_factory=Policy)
    try_stump: bool = False  # Under a budget, let a single threshold compete with the tree.
    rule_list: bool = False
    rule_measure: Literal["c45", "auc"] = "c45"  # What the steps from a tree to a rule list are judged by.
    max_rules: int | None = None
    # Calibrate
    calibrate: bool = False
    # Running
    seed: int = 0
    jobs: int | None = None
    fixed: frozenset[str] = frozenset()  # The settings that a user gave, which nothing adapts.

    @property
    def max_lines(self) -> int:
        """Of a scorecard. Each line counts as a leaf, and as one test deep."""
        most = self.max_rules or min(self.max_leaves or _USUAL_LINES, _USUAL_LINES)
        return 0 if self.max_depth == 0 else min(most, self.max_leaves or most)

    def adapted(self, **changes: Any) -> "Settings":
        return replace(self, **{name: value for name, value in changes.items() if name not in self.fixed})

    def unpruned(self) -> "Settings":
        return replace(
            self, pruner="none", validation="none", try_stump=False, fixed=self.fixed | {"pruner", "validation"}
        )

    def suited_to(self, n_classes: int, minority: int) -> "Settings":
        """Adapted to the policy, to the number of classes, and to the number of rare rows."""
        settings = self.policy.adapt(self)
        if settings.distil and minority >= _NO_NEED_OF_TEACHER:
            settings = settings.adapted(**({"distil": False} if settings.scorecard else _UNDISTILLED))
        if n_classes > 2 and settings.many_classes == "ease":
            # Every class needs leaves of its own, and the smallest may have a single row. A class so small
            # would also widen the smoothing of thresholds until they were blurred for all the others.
            settings = settings.adapted(
                min_leaf=1,
                min_leaf_share=settings.min_leaf_share / 3,
                smoothing=0,
                shrinkages=(3, *settings.shrinkages),
                leaf_cost=settings.leaf_cost / 2,
                noise_cost=settings.noise_cost / n_classes**2,
                size_vote=settings.size_vote / n_classes,
            )
        noise = 1 / sqrt(max(minority, 1))
        return replace(
            settings, leaf_cost=settings.leaf_cost + settings.noise_cost * noise, size_vote=settings.size_vote * noise
        )


_FOR_AUC: dict[str, Any] = {"aim": "auc", "rule_measure": "auc", "pruner": "weakest-link"}
_AUC45 = Settings(
    **_FOR_AUC, many_classes="ease",
    impurity="auc", smoothing=2, chance_penalty=0.5, many_values=20, min_leaf=2, min_leaf_share=0.003,
    labelling="root", shrinkages=(30, 90, 270), brier_weight=0.5, leaf_price=NO_GAIN,
    validation="folds", reuse_tree=True, judge_scores=True, calibrate=True,
    leaf_cost=0.0005, noise_cost=0.0115, size_vote=0.05, fold_repeats=3, try_stump=True,
)  # fmt: skip
_UNDISTILLED = {"leaf_cost": 0.0001} | {  # The default, allowed more leaves.
    name: getattr(_AUC45, name)
    for name in (
        "distil", "many_classes", "impurity", "smoothing", "chance_penalty", "many_values", "shrinkages",
        "brier_weight", "validation", "reuse_tree", "judge_scores",
    )
}  # fmt: skip
_C45 = Settings(
    scale_weights=False,
    impurity="entropy", column_by="filtered-ratio", tolerance=1e-6, multiway=True, blend_missing=True,
    cut_penalty=True, placement="value", min_leaf=2, min_side_share=0.1,
    collapse=True, pruner="pessimistic",
)  # fmt: skip
ALGORITHMS = {
    "auc45": _AUC45,
    "auc45-paper": Settings(
        **_FOR_AUC, many_classes="refuse",
        impurity="auc", cut_by="ratio", column_by="ratio", multiway=True, labelling="parent", validation="holdout",
    ),
    "auc45-distilled": Settings(
        **_FOR_AUC, distil=True,
        impurity="gini", min_leaf=2, min_leaf_share=0.003,
        labelling="root", brier_weight=2, leaf_price=0.00053, calibrate=True,
    ),
    "scorecard": Settings(
        scorecard=True, distil=True, many_classes="refuse", impurity="gini", many_values=20, min_leaf=2,
        line_price=0.001, rounding_loss=0.0003, aim="auc", validation="folds", leaf_cost=0.0003, calibrate=True,
    ),
    "c45": _C45,
    "c45-cost": replace(_C45, balance=True, aim="auc"),
    "id3": Settings(impurity="entropy", multiway=True),
    "gini": Settings(
        impurity="gini", placement="midpoint", pruner="weakest-link", leaf_price=NO_GAIN, validation="folds"
    ),
}  # fmt: skip

LEARNING_OPTIONS = (*BudgetOptions.__annotations__, *CostOptions.__annotations__, *LearnOptions.__annotations__)
_TAKERS = {
    "criterion": ("c45", "c45-cost"),
    "confidence": ("c45", "c45-cost"),
    "valid_fraction": ("auc45-paper",),
    "increasing": ("scorecard",),
    "decreasing": ("scorecard",),
    "rule_list": tuple(name for name, row in ALGORITHMS.items() if not row.scorecard),
}


def applies(option: str, algorithm: str) -> bool:
    """Whether a user's option means anything to an algorithm."""
    return algorithm in _TAKERS.get(option, ALGORITHMS)


def algorithm_of(options: Options) -> str:
    return options.get("algorithm") or "auc45"


def configure(options: Options, training: "TrainingData | None" = None) -> Settings:
    """The algorithm's row, with a user's checked options laid over it. Those that name columns need the `training`."""
    algorithm, row = algorithm_of(options), ALGORITHMS[algorithm_of(options)]
    for option, value in options.items():
        if value is not False and not applies(option, algorithm):
            takers = _TAKERS[option]
            whose = " and ".join(takers) if len(takers) <= 2 else "the trees"
            raise UsageError(f"{flag_name(option)} is a setting of {whose}, not of {algorithm}. Try -a {takers[0]}.")
    changes: dict[str, Any] = {name: value for name, value in options.items() if hasattr(row, name)}
    if options.get("criterion") == "gain":
        changes["column_by"] = "gain"
    if "max_rules" in options and not row.scorecard:
        changes["rule_list"] = True
    if training and ("increasing" in options or "decreasing" in options):
        changes["directions"] = training.directions(options)
    settings = replace(row, **changes, name=algorithm, policy=policy_for(options), fixed=frozenset(changes))
    return settings.unpruned() if options.get("no_prune") else settings
