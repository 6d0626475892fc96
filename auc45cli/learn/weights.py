"""This module turns the user's row weights into the weights that a learner fits by.

A row's weight says how many rows of the population it stands for. It says nothing about how much evidence the row is,
yet minimum leaf sizes, shrinkage and noise penalties all read weight as a number of rows. So the weights are rescaled
for fitting, and `Dataset.population` keeps the population's proportions for everything that depends on them.
"""

from dataclasses import replace
from typing import Literal, TypeAlias

import numpy as np

from auc45cli.arrays import TINY, Floats
from auc45cli.data.dataset import Dataset

# "per-class" scales the weights to average 1 within each class, which suits a learner that balances the classes anyway.
# A sample of the common class is then fitted exactly as the same rows without weights would be. "overall" scales them
# to average 1 over all rows. "none" keeps them, as C4.5 does, for which a weight of 2 is two rows.
WeightScaling: TypeAlias = Literal["per-class", "overall", "none"]

_SIGNIFICANT_BITS = 24


def scale_for_fitting(data: Dataset, scaling: WeightScaling) -> Dataset:
    """Return the rows with their weights scaled for fitting. Unless `scaling` is "none", their unit does not matter."""
    if data.weights is None:
        return data
    if scaling == "none":
        return replace(data, weights=_none_if_all_one(data.weights))
    population_weights = _round(data.weights / data.weights.mean())
    if (population_weights == 1).all():
        return replace(data, weights=None)
    if scaling == "overall":  # These are not rounded, so that whole weights tie exactly where repeated rows would.
        return replace(data, weights=data.weights / data.weights.mean())
    fitting_weights = _round(data.weights / np.maximum(data.mean_class_weights(), TINY)[data.labels])
    return replace(data, weights=_none_if_all_one(fitting_weights), population_weights=population_weights)


def _round(weights: Floats) -> Floats:
    """Round away the floating-point error of scaling, which could otherwise break a tie between two splits."""
    mantissa, exponent = np.frexp(weights)
    rounded: Floats = np.ldexp(np.rint(np.ldexp(mantissa, _SIGNIFICANT_BITS)), exponent - _SIGNIFICANT_BITS)
    return rounded


def _none_if_all_one(weights: Floats) -> Floats | None:
    """Return None for weights that are all 1, because growing is faster without weights."""
    return None if (weights == 1).all() else weights
