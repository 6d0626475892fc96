"""The warnings that a training can earn, in words."""

from auc45cli.errors import count_noun, quoted_list, shell_flag
from auc45cli.learn.folds import TRAINING_FOLDS, FoldSplitter
from auc45cli.metrics.evaluation import Evaluation
from auc45cli.model.trained import TrainedModel
from auc45cli.options import format_as_flags

_MOST_NAMED = 8
_OF_A_POINT = {"precision": "precision", "fpr": "FPR", "flagged": "share flagged", "tpr": "TPR"}


def leak_warning(names: list[str]) -> list[str]:
    if not names:
        return []
    flags = " ".join(shell_flag("--ignore", name) for name in names[:_MOST_NAMED])
    subject = (
        f"{quoted_list(names, _MOST_NAMED)} alone gives"
        if len(names) == 1
        else f"Each of {quoted_list(names, _MOST_NAMED)} alone gives"
    )
    return [f"{subject} the target away. If it leaks, add {flags}"]


def too_few_warning(splitter: FoldSplitter, figures: Evaluation | None) -> list[str]:
    if splitter.data.times is not None:
        return [] if figures else [f"There are too few times, or too few later {splitter.unit}s, for an estimate."]
    if splitter.minority >= TRAINING_FOLDS:
        return []
    outcome = f"so {splitter.minority} folds were used, not {TRAINING_FOLDS}" if figures else "too few for an estimate"
    return [f"The rare class has only {count_noun(splitter.minority, splitter.unit)}, {outcome}."]


def model_warnings(model: TrainedModel, estimate: Evaluation | None) -> list[str]:
    form, positive = model.classifier.noun, model.schema.positive
    flags_nothing = positive is not None and positive not in model.classifier.predicted_classes()
    by_chance = estimate is not None and not estimate.beats_chance
    warnings = [_futility(model, estimate)] if model.policy and (flags_nothing or by_chance) else []
    if model.depth == 0:
        shape = model.classifier.trivial_description
        outcome = (
            "gives every row the same answer and flags nothing" if flags_nothing else "gives every row the same answer"
        )
        warnings.append(f"The {form} {shape}, so it {outcome}.")
    elif flags_nothing:
        warnings.append(f"The {form} flags nothing: no row is ever called positive.")
    if by_chance and not (model.policy and flags_nothing):
        warnings.append(
            f"On rows that it did not see, the {form} is no better than chance, as far as so many rows can tell."
        )
    return warnings


def _futility(model: TrainedModel, estimate: Evaluation | None) -> str:
    """A policy that cannot be met, and what can."""
    if "cost_miss" in model.policy and len(model.classifier.predicted_classes()) == 1:
        return (
            f"Under {format_as_flags(model.policy)}, nothing was found that costs less than one answer for every row."
        )
    message = f"Nothing useful fits {format_as_flags(model.policy)}."
    points = [point for point in (estimate["operating_points"] if estimate else ()) if point["tpr"] > point["fpr"]]
    if not points:
        return f"{message} Allow more, or add better columns."
    best = max(points, key=lambda point: point["precision"]) if "min_precision" in model.policy else points[0]
    figures = ", ".join(f"{name} {best[key]:.2g}" for key, name in _OF_A_POINT.items())
    return f"{message} On held-out rows the nearest is: {figures}."
