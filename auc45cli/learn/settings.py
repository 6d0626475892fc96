"""This module defines the settings of each stage of learning. An algorithm is one choice of them.

The defaults give a plain, unpruned tree. The modules in `learners` hold each algorithm's choices.
"""

from dataclasses import dataclass
from math import inf
from typing import Literal

DEFAULT_SCORECARD_SIZE = 12


@dataclass(frozen=True, kw_only=True)
class GrowthSettings:
    """These settings control how a tree is grown, and how the best split of a node is found."""

    # The rows
    balance_classes: bool = False  # Whether rows are weighted so that every class has the same total weight.
    discount_tiny_classes: bool = False  # Whether a tiny class among many counts less, unless it is separable.
    distil: bool = False  # Whether the tree is grown on synthetic rows that a random forest has labelled.

    # The choice of a split
    impurity: Literal["auc", "entropy", "gini"]
    # This picks the best split of one column. With "random", one threshold is drawn, as in extremely randomised trees.
    threshold_by: Literal["gain", "ratio", "random"] = "gain"
    # This picks the column. "filtered-ratio" is C4.5's rule: the best ratio among columns of at least average gain.
    column_by: Literal["gain", "ratio", "filtered-ratio"] = "gain"
    tolerance: float = 1e-11  # Gains that differ by less than this are tied.
    mdl_penalty: bool = False  # Whether a numeric column's gain is reduced by the bits needed to name its threshold.
    # Each column's gain is reduced by this fraction of the AUC gain that an uninformative column would get by chance.
    noise_penalty: float = 0.0
    # The gain of a column with more categories than this is cross-fitted: it is measured on other rows than those
    # which grouped the categories.
    high_cardinality: int | None = None
    # This has an entry for each column, or is empty. With 1 the risk may only rise with the column, with -1 only fall.
    monotonic_constraints: tuple[int, ...] = ()
    # Whether the search may skip a column's best split once it is sure to lose. The gain alone must pick the winner.
    winner_only: bool = False

    # The form of a split
    multiway: bool = False  # Whether a nominal column gets one branch for each category, and not two groups of them.
    blend_missing: bool = False  # Whether a row with a missing value sends a fraction of itself down every branch.
    # This places a threshold between two neighbouring values: at the shortest decimal, the midpoint or the lower value.
    threshold_placement: Literal["short", "midpoint", "value"] = "short"
    # The threshold is averaged over all those whose gain is within this many times (1/P + 1/N) of the best, where P
    # and N are the numbers of positive and negative rows.
    threshold_smoothing: float = 0.0

    # When to stop
    min_leaf: float = 0.0  # The minimum total weight of a branch.
    # A branch's shares of the classes must average at least this, so a few rows of a rare class can form a leaf.
    min_leaf_share: float = 0.0
    # This is C4.5's rule: each side of a threshold needs this fraction of the node's rows per class, or else 25 rows.
    min_side_share: float = 0.0
    max_depth: int | None = None

    seed: int = 0
    jobs: int | None = None  # The number of threads. None uses every core.


@dataclass(frozen=True, kw_only=True)
class PruningSettings:
    """These settings control how the nodes of a grown tree are labelled, and how it is pruned."""

    # A node predicts its majority class, or the class that is most over-represented against its parent or the root.
    labelling: Literal["majority", "parent", "root"] = "majority"
    # These are the amounts of hierarchical shrinkage among which validation chooses. A split of a node with this many
    # rows changes the class shares by half as much as its own rows suggest.
    shrinkages: tuple[float, ...] = (0.0,)
    collapse: bool = False  # Whether to undo the splits that remove no training error, as C4.5 does.
    # "pessimistic" is C4.5's error-based pruning, and "cost-complexity" is CART's weakest-link pruning.
    method: Literal["none", "pessimistic", "cost-complexity"] = "none"
    confidence: float = 0.25  # The confidence level of the pessimistic error estimates.
    brier_weight: float = 0.0  # The weight of the Brier score, beside that of the errors, in a node's loss.
    alpha: float = -inf  # The cost-complexity alpha that is used when no held-out rows choose one.
    max_leaves: int | None = None


@dataclass(frozen=True, kw_only=True)
class ValidationSettings:
    """These settings control how held-out rows choose among candidate models of different sizes."""

    method: Literal["none", "holdout", "folds"] = "none"
    holdout_fraction: float = 1 / 3
    repeats: int = 1  # On a small table, the cross-validation is repeated this many times.
    # If the rare class has very many rows, the model keeps the splits of the tree that was grown for validation.
    reuse_tree: bool = False
    metric: Literal["accuracy", "auc"] = "accuracy"  # Under "auc" each class counts equally, and not each row.
    use_probabilities: bool = False  # Whether a candidate's ROC AUC and Brier score count as well as its labels.
    size_penalty: float = 0.0  # This is subtracted from a candidate's validation score for each leaf or line.
    # The noise in a validation score falls with the square root of the number of rare rows, so the next two settings
    # are divided by that root before they are used.
    noise_size_penalty: float = 0.0  # This is added to `size_penalty`.
    size_averaging: float = 0.0  # The chosen size is an average of those that score within about this of the best.


@dataclass(frozen=True, kw_only=True)
class RuleListSettings:
    """These settings control how a pruned tree is simplified into a rule list."""

    # Rules are simplified by C4.5's error estimates and description length, or by AUC.
    measure: Literal["c45", "auc"] = "c45"
    confidence: float = 0.25  # The confidence level of C4.5's error estimates.
    balance_classes: bool = False  # Whether rows are weighted so that every class has the same total weight.
    max_rules: int | None = None  # The default rule is not counted.
    seed: int = 0


@dataclass(frozen=True, kw_only=True)
class ScorecardSettings:
    """These settings control how the bins and points of a scorecard are fitted."""

    max_size: int = DEFAULT_SCORECARD_SIZE  # The size is the number of bins less one for each column.
    prune: bool = True  # Whether the scorecard stays short if the rows show no effect beyond its significant bins.
    distil: bool = True  # Whether a longer scorecard also learns from rows that a random forest has labelled.
    # Smaller points are preferred if rounding to them loses no more than this share of what the bins gain.
    max_rounding_loss: float = 0.003
    min_leaf: float = 2  # Each bin needs this many real rows.
    monotonic_constraints: tuple[int, ...] = ()  # This has the meaning that it has in `GrowthSettings`.
