"""Calibration of a model's scores into probabilities that match observed rates."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from engine.tables.arrays import FloatArray, IntArray

# With a weak signal, an unbounded slope can be negative, which reverses the ranking.
MIN_SLOPE = 0.1
_PROBABILITY_EPSILON = 1e-6


@dataclass(frozen=True)
class Calibration:
    """A linear transformation of the logit of a probability (Platt scaling)."""

    slope: float
    intercept: float

    def calibrate_probabilities(self, probabilities: FloatArray) -> FloatArray:
        calibrated: FloatArray = expit(
            self.slope * _compute_clipped_logit(probabilities) + self.intercept
        )
        return calibrated


IDENTITY_CALIBRATION = Calibration(1.0, 0.0)


def fit_calibration(
    labels: IntArray, probabilities: FloatArray, min_slope: float | None = MIN_SLOPE
) -> Calibration:
    """Fit an unpenalised logistic regression of `labels` on the logit of `probabilities`.

    The slope is at least `min_slope`, or unbounded if that is None.
    """
    logits = _compute_clipped_logit(probabilities)

    def compute_loss_and_gradient(coefficients: FloatArray) -> tuple[float, FloatArray]:
        log_odds = coefficients[0] * logits + coefficients[1]
        residuals = expit(log_odds) - labels
        loss = float(np.mean(np.logaddexp(0, log_odds) - labels * log_odds))
        return loss, np.array([np.mean(residuals * logits), np.mean(residuals)])

    solution = minimize(
        compute_loss_and_gradient,
        np.array([1.0, 0.0]),
        jac=True,
        method="L-BFGS-B",
        bounds=[(min_slope, None), (None, None)],
        tol=1e-12,
    )
    return Calibration(float(solution.x[0]), float(solution.x[1]))


def _compute_clipped_logit(probabilities: FloatArray) -> FloatArray:
    logits: FloatArray = logit(
        np.clip(probabilities, _PROBABILITY_EPSILON, 1 - _PROBABILITY_EPSILON)
    )
    return logits
