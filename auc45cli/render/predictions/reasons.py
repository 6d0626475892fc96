"""Why each row got its answer, in words."""

import numpy as np

from auc45cli.arrays import Bools, Floats, Ints
from auc45cli.model.classifier import TreeClassifier
from auc45cli.model.predicting import PredictedBatch
from auc45cli.model.trained import TrainedModel
from auc45cli.model.tree import BLEND, at_root
from auc45cli.model.wording import is_like_training, name_text


def reasons(model: TrainedModel, done: PredictedBatch) -> tuple[list[str], Ints]:
    """Some texts, and for each row the index of its reason among them.

    Plain wording could be untrue of a value unlike any in training, so such a row gets exact wording.
    """
    unlike = {at: ~is_like_training(model.schema.columns[at], done.values[at]) for at in model.classifier.columns()}
    return _lines_that_apply(model, done, unlike) if model.card else _rules_that_answer(model, done, unlike)


def _lines_that_apply(model: TrainedModel, done: PredictedBatch, unlike: dict[int, Bools]) -> tuple[list[str], Ints]:
    applied, lines = done.answers.applied, model.all_rules
    exact = np.zeros(len(applied), bool)
    for line, holds in zip(lines, applied.T, strict=True):
        exact |= holds & unlike[line.conditions[0].column]
    index = exact.astype(np.intp)
    for byte in np.packbits(applied, axis=1).T:
        index = np.unique(index * 256 + byte, return_inverse=True)[1]
    _, examples, index = np.unique(index, return_index=True, return_inverse=True)
    words = {
        plain: np.array([f"{one.premise(plain=plain)} (+{one.points})" for one in lines]) for plain in (True, False)
    }
    texts = ["; ".join(words[not exact[row]][applied[row]].tolist()) or "no line holds" for row in examples.tolist()]
    return texts, index


def _rules_that_answer(model: TrainedModel, done: PredictedBatch, unlike: dict[int, Bools]) -> tuple[list[str], Ints]:
    index = model.rule_ids[done.answers.outcome] - 1
    ids, blended = np.flatnonzero(np.bincount(index + 1)[1:]), np.flatnonzero(done.answers.outcome == BLEND)
    texts = [model.all_rules[at].premise(plain=True) for at in ids.tolist()]
    index = ids.searchsorted(index)
    exact = np.zeros(len(index), bool)
    for column, rows in unlike.items():
        if len(ids) and rows.any():
            tests_it = [any(one.column == column for one in model.all_rules[at].conditions) for at in ids.tolist()]
            exact |= rows & np.array(tests_it)[index]
    if exact.any():
        index[exact] += len(texts)
        texts += [model.all_rules[at].premise() for at in ids.tolist()]
    if len(blended) and isinstance(model.classifier, TreeClassifier):
        columns, place = np.unique(_blending_column(model.classifier, done.values, blended), return_inverse=True)
        index[blended] = len(texts) + place
        names = [name_text(model.schema.columns[column].name) for column in columns.tolist()]
        texts += [f"{name} is missing or new, so C4.5 blends several leaves" for name in names]
    return texts, index


def _blending_column(classifier: TreeClassifier, values: Floats, rows: Ints) -> Ints:
    """The column of the first test at which each of these rows is blended."""
    tree, flow = classifier.tree, at_root(rows)
    column = np.zeros(values.shape[1], np.intp)
    while len(flow):
        branch = tree.splits.branch_of(flow, values)
        column[flow.row] = tree.splits.column[flow.node]
        flow = flow.moved(tree.first_child[flow.node] + branch).where(branch != BLEND)
    return column[rows]
