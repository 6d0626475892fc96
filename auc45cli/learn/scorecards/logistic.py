"""This module fits a logistic regression on a few features, to rows that each have a weight for both classes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from auc45cli.arrays import Floats

_RIDGE = 1e-5  # This L2 penalty keeps the coefficients finite when the classes are separable.
_INTERCEPT_RIDGE = 1e-9  # The intercept is penalised only enough to keep the Hessian invertible.
_MAX_ITERATIONS = 40
_MAX_STEP = 2.0  # A Newton step can overshoot far from the optimum, so no coefficient moves by more than this at once.
_CONVERGED_STEP = 0.1  # Newton's method converges quadratically, so little error remains after a step this small.
_MAX_LOG_ODDS = 30  # This keeps probabilities away from 0 and 1, so that their logarithms are finite.


@dataclass(frozen=True)
class LogisticFit:
    """This class holds a fitted regression, with the derivatives that are needed to evaluate further features."""

    design: Floats  # Shape [1 + features, rows]. The transposed design matrix, which starts with the intercept's ones.
    coefficients: Floats  # Shape [1 + features]. The intercept comes first.
    log_odds: Floats  # Shape [rows].
    gradient: Floats  # Shape [rows]. How fast the loss falls as each row's log odds rise.
    curvature: Floats  # Shape [rows]. The second derivative of the loss in each row's log odds.
    hessian: Floats  # Shape [1 + features, 1 + features]. It and `curvature` are from before the last Newton step.
    loss: float  # The weighted log loss, plus the ridge penalty.

    def estimate_gains(self, candidates: Floats) -> Floats:
        """Estimate the loss that each candidate feature would save if it were added, from one Newton step.

        `candidates` has the shape [candidates, rows]. The estimate is half of Rao's score
        statistic, so it allows for the other coefficients to change without refitting them.
        """
        cross_hessian = (candidates * self.curvature) @ self.design.T  # Shape [candidates, 1 + features].
        gradient = candidates @ self.gradient
        diagonal = np.square(candidates) @ self.curvature + _RIDGE
        # The Schur complement is the part of a candidate's curvature that the existing features do not explain.
        explained = (np.linalg.solve(self.hessian, cross_hessian.T).T * cross_hessian).sum(axis=1)
        gains: Floats = gradient**2 / (diagonal - explained) / 2
        return gains


def sigmoid(log_odds: Floats) -> Floats:
    """Convert log odds into probabilities."""
    probabilities: Floats = 1 / (1 + np.exp(-np.clip(log_odds, -_MAX_LOG_ODDS, _MAX_LOG_ODDS)))
    return probabilities


def fit_logistic(
    features: Floats | Sequence[Floats], weights: Floats, warm_start: Floats | None = None, ridge: float = _RIDGE
) -> LogisticFit:
    """Fit a logistic regression with an intercept, by a damped Newton's method.

    `features` has the shape [features, rows]. `weights` has the shape [2, rows], and holds each row's weight as a
    negative and as a positive. `warm_start` gives initial values for the leading coefficients; the rest start at 0.
    """
    design = np.array([np.ones(weights.shape[1]), *features])
    row_weights = weights.sum(axis=0)
    penalties = np.append(_INTERCEPT_RIDGE, np.full(len(features), ridge))
    coefficients = np.zeros(len(design))
    if warm_start is not None:
        coefficients[: len(warm_start)] = warm_start

    for _ in range(_MAX_ITERATIONS):
        probabilities = sigmoid(coefficients @ design)
        curvature = row_weights * probabilities * (1 - probabilities)
        hessian = (design * curvature) @ design.T + np.diag(penalties)
        negative_gradient = design @ (weights[1] - row_weights * probabilities) - penalties * coefficients
        step = np.linalg.solve(hessian, negative_gradient)
        step_size = np.abs(step).max()
        coefficients += step / max(1, step_size / _MAX_STEP)
        if step_size < _CONVERGED_STEP:
            break

    log_odds = np.clip(coefficients @ design, -_MAX_LOG_ODDS, _MAX_LOG_ODDS)
    odds = np.exp(log_odds)
    loss = penalties @ coefficients**2 / 2 + row_weights @ np.log1p(odds) - weights[1] @ log_odds
    gradient = weights[1] - row_weights * odds / (1 + odds)
    return LogisticFit(design, coefficients, log_odds, gradient, curvature, hessian, float(loss))
