"""This module finds the identifiers whose rows share their labels, as the lines of one order do.

If such rows were in different folds, a model could recognise the order by its other columns, and recall its label.
So the rows form groups, which the folds keep together.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from auc45cli.arrays import Floats, Ints, is_run_start

_MIN_AGREEMENT_TO_GROUP = 0.1  # A weaker correlation than this hardly inflates a cross-validation.
_MIN_STANDARD_ERRORS = 4
# A value or a group with more than this share of the rows is no single entity. It may be a placeholder for "unknown".
_MAX_GROUP_SHARE = 0.1


@dataclass(frozen=True)
class Agreement:
    """An Agreement measures how much more often two rows share a label if they share a value."""

    correlation: float  # The intraclass correlation of the labels. It is 0 by chance, and 1 if they always agree.
    standard_error: float  # This is the standard error if the labels were unrelated to the values.

    def exceeds(self, correlation: float) -> bool:
        """Return whether the correlation is at least this large, and too large to be chance."""
        return self.correlation >= max(correlation, _MIN_STANDARD_ERRORS * self.standard_error)


def label_agreement(values: Floats, labels: Ints) -> Agreement:
    """Return the agreement of the labels, over pairs of rows that have the same value. NaN equals no value.

    Each row is paired only with the next one that has its value, so that no single large group decides the result.
    """
    # A file may be sorted by its label, so the rows of each value are put in an order that ignores that.
    shuffled = np.random.default_rng(0).permutation(len(values))
    order = shuffled[np.argsort(values[shuffled], kind="stable")]
    repeats = np.flatnonzero(~is_run_start(values[order]))
    if not len(repeats):
        return Agreement(0, np.inf)
    first = labels[order[repeats - 1]]
    second = labels[order[repeats]]
    shares = np.bincount(np.append(first, second)) / (2 * len(repeats))
    chance = float(shares @ shares)
    if chance == 1:
        return Agreement(0, np.inf)
    return Agreement((float(np.mean(first == second)) - chance) / (1 - chance), 1 / np.sqrt(len(repeats)))


def groups_that_share_labels(identifiers: Mapping[str, Floats], labels: Ints) -> tuple[Ints | None, list[str]]:
    """Return each row's group, and the names of the identifiers that define the groups. There may be none.

    `identifiers` holds a number for each row, which is NaN if it is missing. Rows are in one group if any chosen
    identifier links them. An identifier is passed over if it would join too many rows.
    """
    max_group_rows = _MAX_GROUP_SHARE * len(labels)
    candidates = []
    for name, values in identifiers.items():
        _, entities, sizes = np.unique(values, return_inverse=True, return_counts=True, equal_nan=False)
        is_placeholder = sizes[entities] > max_group_rows
        entities = np.where(is_placeholder, len(sizes) + np.arange(len(labels)), entities)
        agreement = label_agreement(entities.astype(float), labels)
        if agreement.exceeds(_MIN_AGREEMENT_TO_GROUP):
            candidates.append((agreement.correlation, name, entities))

    groups: Ints | None = None
    names = []
    for _, name, entities in sorted(candidates, key=lambda candidate: -candidate[0]):
        joined = entities if groups is None else _connected_groups(groups, entities)
        is_coarser = groups is None or np.count_nonzero(np.bincount(joined)) < np.count_nonzero(np.bincount(groups))
        if is_coarser and np.bincount(joined).max() <= max_group_rows:
            groups = joined
            names.append(name)
    return groups, names


def _connected_groups(first: Ints, second: Ints) -> Ints:
    """Return the connected components of rows that are linked by a value of either grouping.

    Each row repeatedly takes the lowest row number among those that it is linked to.
    """
    component = np.arange(len(first))
    while True:
        before = component
        for grouping in (first, second):
            lowest = np.full(grouping.max() + 1, len(first))
            np.minimum.at(lowest, grouping, component)
            component = lowest[grouping]
        component = component[component]  # This shortcut makes long chains collapse in a few rounds.
        if np.array_equal(component, before):
            return component
