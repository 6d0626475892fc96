"""Logistic regression on a few terms, for rows that each weigh something as a negative and as a positive."""

from dataclasses import dataclass

import numpy as np

from auc45cli.arrays import Floats

_RIDGE = 1e-5  # It keeps the coefficients finite where the classes can be parted.
_MOST_STEPS, _LONGEST_STEP, _CLOSE = 40, 2.0, 0.02


@dataclass(frozen=True)
class Fit:
    terms: Floats  # [1 + terms, rows]. The first is the constant.
    coefficients: Floats  # [1 + terms]
    residuals: Floats  # [2, rows]. Each class's weight, times the chance that the fit gives the other.
    curvature: Floats  # [rows]
    hessian: Floats
    loss: float

    def gains(self, more: Floats) -> Floats:
        """The loss that each of [candidates, rows] terms of 0 and 1 would save, by Newton's approximation."""
        sums = more @ np.vstack([self.terms * self.curvature, self.residuals[1] - self.residuals[0]]).T
        shared, slope = sums[:, :-1], sums[:, -1]
        own = shared[:, 0] + _RIDGE - (np.linalg.solve(self.hessian, shared.T).T * shared).sum(axis=1)
        gains: Floats = slope**2 / own / 2
        return gains


def sigmoid(log_odds: Floats) -> Floats:
    probability: Floats = 1 / (1 + np.exp(-np.clip(log_odds, -30, 30)))
    return probability


def fit_logistic(terms: Floats, weights: Floats, start: Floats | None = None) -> Fit:
    """By Newton's method, from any `start` that gives the leading coefficients."""
    terms, size = np.vstack([np.ones(terms.shape[1]), terms]), weights.sum(axis=0)
    coefficients, ridge = np.zeros(len(terms)), np.append(1e-9, np.full(len(terms) - 1, _RIDGE))
    if start is not None:
        coefficients[: len(start)] = start
    for _ in range(_MOST_STEPS):
        fitted = sigmoid(coefficients @ terms)
        curvature = size * fitted * (1 - fitted)
        hessian = (terms * curvature) @ terms.T + np.diag(ridge)
        step = np.linalg.solve(hessian, terms @ (weights[1] - size * fitted) - ridge * coefficients)
        coefficients += step / max(1, np.abs(step).max() / _LONGEST_STEP)
        if np.abs(step).max() < _CLOSE:
            break
    fitted = sigmoid(coefficients @ terms)
    chances = np.array([1 - fitted, fitted])
    loss = ridge @ coefficients**2 / 2 - (weights * np.log(chances)).sum()
    return Fit(terms, coefficients, weights * chances[::-1], curvature, hessian, float(loss))
