"""This module finds what a user should be warned of after a training: too few rows, and a useless model."""

from auc45cli.errors import count_noun
from auc45cli.learn.folds import FoldSplitter
from auc45cli.learn.plan import N_INNER_FOLDS
from auc45cli.metrics.evaluation import Evaluation
from auc45cli.model.trained import TrainedModel
from auc45cli.options import format_as_flags

_OPERATING_POINT_TITLES = {"precision": "precision", "fpr": "FPR", "flagged": "share flagged", "tpr": "TPR"}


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
