"""This module tests whether a scorecard's bins have captured all that each column says about the class.

They have not if the risk still rises gradually within the bins, or if columns that the scorecard leaves out go with the
class too. Such effects may each be too small for a bin of their own, and yet together be far beyond chance.
"""

from collections.abc import Iterator
from math import sqrt

import numpy as np

from auc45cli.arrays import TINY, Floats, Ints, sum_by
from auc45cli.learn.scorecards.regression import BinnedRegression
from auc45cli.learn.search.ranks import MISSING

_MAX_TESTED_CATEGORIES = 4  # Each of a column's commonest categories is tested against the rest.
_NEGLIGIBLE_VARIANCE = 1e-12


def remaining_signal(regression: BinnedRegression) -> float:
    """Return the evidence, as a standard normal deviate, that the class depends on the columns within their bins.

    The regression must be fitted to real rows. Each column gets stratified trend tests, as in the method of Cochran,
    Mantel and Haenszel, and their squares are added up. The tests are correlated, so the sum is compared with a scaled
    chi-squared distribution, as Satterthwaite proposed.
    """
    examples = regression.examples
    weights = examples.weights.sum(axis=0)
    scores = []
    standardised = []  # Each test gets an array of length 1, and their dot products are the tests' correlations.
    for column, (codes, n_categories) in enumerate(
        zip(examples.real.codes, examples.real.data.n_categories, strict=True)
    ):
        strata = regression.columns[column].bins + 1 if column in regression.columns else (codes != MISSING) * 1
        stratum_weights = np.maximum(sum_by(strata, weights, 0), TINY)
        rate = (sum_by(strata, examples.weights[1], 0) / stratum_weights).take(strata)
        deviation = np.sqrt(np.abs(weights * rate * (1 - rate)))
        for feature in _features(codes, is_nominal=bool(n_categories)):
            centred = feature - (sum_by(strata, weights * feature, 0) / stratum_weights).take(strata)
            variance = np.square(centred * deviation).sum()
            if variance > _NEGLIGIBLE_VARIANCE:
                scores.append(centred @ examples.weights[1] * sqrt(examples.n_effective / variance))
                standardised.append(centred * deviation / sqrt(variance))
    if not scores:
        return 0.0
    tests = np.array(standardised)
    degrees_of_freedom = len(scores) ** 2 / np.square(tests @ tests.T).sum()
    # By Wilson and Hilferty, the cube root of a chi-squared variable over its mean is nearly normal.
    variance = 2 / (9 * degrees_of_freedom)
    return float(np.cbrt(np.square(scores).mean()) - 1 + variance) / sqrt(variance)


def _features(codes: Ints, *, is_nominal: bool) -> Iterator[Floats]:
    """Yield each row's rank in an ordered column, or else an indicator of each of the commonest categories."""
    counts = np.bincount(codes)
    counts[MISSING] = 0
    if is_nominal:
        for code in (-counts).argsort(kind="stable")[: min(np.count_nonzero(counts) - 1, _MAX_TESTED_CATEGORIES)]:
            yield (codes == code).astype(float)
    else:
        yield ((counts.cumsum() - counts / 2) / len(codes)).take(codes)
