"""This module finds what a user should be warned of after a training: leaks, too few rows, and a useless model."""

import numpy as np

from auc45cli.data.dataset import Dataset
from auc45cli.data.schema import Schema
from auc45cli.errors import count_noun, quoted_list, shell_flag
from auc45cli.learn.folds import FoldSplitter
from auc45cli.learn.growth.grow import Level, at_roots, grow_tree
from auc45cli.learn.plan import N_INNER_FOLDS
from auc45cli.learn.search.criteria import BASELINE_AUC
from auc45cli.learn.search.ranks import rank_columns
from auc45cli.learn.settings import GrowthSettings
from auc45cli.metrics.evaluation import Evaluation
from auc45cli.metrics.held_out import training_recalls
from auc45cli.model.forms.classifier import Classifier
from auc45cli.model.trained import TrainedModel
from auc45cli.options import format_as_flags

# With fewer rows than these, a column may separate the classes by chance.
_MIN_ROWS_FOR_LEAK = 30
_MIN_RARE_ROWS_FOR_LEAK = 3
_MIN_ROWS_PER_CATEGORY_FOR_LEAK = 4
_LEAKING_AUC = 0.99  # A column that reaches this AUC, or this mean recall, by itself is suspected of leaking.
_MIN_RECALL_TO_SEEK_LEAKS = 0.95  # A model that does worse than this on its training rows has found no such column.
_MAX_ROWS_PER_CLASS = 5000
_ONE_SPLIT = GrowthSettings(impurity="auc", multiway=True, max_depth=1, jobs=1)
_MAX_NAMED_COLUMNS = 8
_OPERATING_POINT_TITLES = {"precision": "precision", "fpr": "FPR", "flagged": "share flagged", "tpr": "TPR"}


def leak_warnings(classifier: Classifier, data: Dataset, schema: Schema) -> list[str]:
    """Warn of columns that predict the target almost perfectly, as one filled in after the outcome would."""
    names = [schema.columns[index].name for index in _leaking_columns(classifier, data)]
    if not names:
        return []
    subject = quoted_list(names, _MAX_NAMED_COLUMNS)
    if len(names) > 1:
        subject = f"Each of {subject}"
    flags = " ".join(shell_flag("--ignore", name) for name in names[:_MAX_NAMED_COLUMNS])
    return [f"{subject} alone gives the target away. If it leaks, add {flags}"]


def _leaking_columns(classifier: Classifier, data: Dataset) -> list[int]:
    """Return the columns that by themselves separate the classes almost perfectly."""
    if len(data) < _MIN_ROWS_FOR_LEAK or np.sort(data.class_counts())[-2] < _MIN_RARE_ROWS_FOR_LEAK:
        return []
    all_rows = np.arange(len(data))
    mean_recall = training_recalls(classifier, data, all_rows).mean()
    if mean_recall < _MIN_RECALL_TO_SEEK_LEAKS:
        return []

    sample = data.take(data.subsample(all_rows, _MAX_ROWS_PER_CLASS))
    levels: list[Level] = []
    grow_tree(rank_columns(sample, 1), at_roots(sample, [np.arange(len(sample))]), _ONE_SPLIT, levels.append)
    leaks: set[int] = set()
    if levels:
        auc_by_column = BASELINE_AUC + levels[0].column_splits.gain[:, 0]
        leaks.update(np.flatnonzero(auc_by_column >= _LEAKING_AUC).tolist())
    # One column may need several splits to give the target away, as it does when there are many classes.
    if mean_recall >= _LEAKING_AUC and len(classifier.used_columns()) == 1:
        leaks |= classifier.used_columns()
    return sorted(
        column for column in leaks if data.n_categories[column] * _MIN_ROWS_PER_CATEGORY_FOR_LEAK <= len(data)
    )


def too_few_rows_warnings(splitter: FoldSplitter, estimate: Evaluation | None) -> list[str]:
    """Warn if the rows allowed fewer folds than usual, or no estimate at all."""
    if splitter.data.times is not None:
        return [] if estimate else [f"There are too few times, or too few later {splitter.unit}s, for an estimate."]
    if splitter.minority_size >= N_INNER_FOLDS:
        return []
    result = (
        f"so {splitter.minority_size} folds were used, not {N_INNER_FOLDS}" if estimate else "too few for an estimate"
    )
    return [f"The rare class has only {count_noun(splitter.minority_size, splitter.unit)}, {result}."]


def model_warnings(model: TrainedModel, estimate: Evaluation | None) -> list[str]:
    """Warn if the model is trivial, flags nothing, or is no better than chance."""
    classifier = model.classifier
    positive = model.schema.positive
    flags_nothing = positive is not None and positive not in classifier.predicted_classes()
    is_like_guessing = estimate is not None and not estimate.beats_chance

    warnings = []
    if model.policy and (flags_nothing or is_like_guessing):
        warnings.append(_unmet_policy_warning(model, estimate))
    if model.depth == 0:
        result = "gives every row the same prediction" + (" and flags nothing" if flags_nothing else "")
        warnings.append(f"The {classifier.noun} {classifier.trivial_description}, so it {result}.")
    elif flags_nothing:
        warnings.append(f"The {classifier.noun} flags nothing: no row is ever called positive.")
    if is_like_guessing and not (model.policy and flags_nothing):
        warnings.append(
            f"On rows that it did not see, the {classifier.noun} is no better than chance, "
            "as far as so many rows can tell."
        )
    return warnings


def _unmet_policy_warning(model: TrainedModel, estimate: Evaluation | None) -> str:
    """Say that no useful model meets the policy, and what the nearest useful operating point is."""
    flags = format_as_flags(model.policy)
    if "cost_miss" in model.policy and len(model.classifier.predicted_classes()) == 1:
        return f"Under {flags}, nothing was found that costs less than one prediction for every row."
    all_points = estimate["operating_points"] if estimate else []
    useful_points = [point for point in all_points if point["tpr"] > point["fpr"]]
    if not useful_points:
        return f"Nothing useful fits {flags}. Allow more, or add better columns."
    nearest = useful_points[0]
    if "min_precision" in model.policy:
        nearest = max(useful_points, key=lambda point: point["precision"])
    figures = ", ".join(f"{title} {nearest[key]:.2g}" for key, title in _OPERATING_POINT_TITLES.items())
    return f"Nothing useful fits {flags}. On held-out rows the nearest is: {figures}."
