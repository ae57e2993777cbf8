"""Predictors that are a formula over arrays of coefficients."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from engine.tables.arrays import FloatArray

# Log-odds are unchanged up to the first bound, and approach the second. Calibration clips at 13.8.
_MAX_EXACT_LOG_ODDS, _MAX_LOG_ODDS = 10.0, 13.5
# The natural logarithm of the excess at which half of the distance between the bounds is used.
_HALF_COMPRESSION_LOG = 10.0


@dataclass(frozen=True, eq=False)
class LogisticPredictor:
    """Logistic regression, with one coefficient per column."""

    coefficients: FloatArray
    intercept: float

    def __call__(self, x: FloatArray) -> list[FloatArray]:
        return [expit(x @ self.coefficients + self.intercept)]


@dataclass(frozen=True, eq=False)
class NaiveBayesPredictor:
    """Gaussian naive Bayes. The first axis of each array is the class: non-event, then event."""

    priors: FloatArray
    # Shape (2, column_count).
    means: FloatArray
    variances: FloatArray
    # On one-hot columns log-odds reach 1e9, so plain probabilities round to 0 or 1 and tie.
    has_compressed_tails: bool

    def __call__(self, x: FloatArray) -> list[FloatArray]:
        non_event, event = (self._compute_log_likelihoods(x, label) for label in (0, 1))
        if self.has_compressed_tails:
            return [expit(_compress_log_odds(event - non_event))]
        # In scikit-learn's order of operations, since the last bit decides which values tie.
        larger, smaller = np.maximum(non_event, event), np.minimum(non_event, event)
        log_evidence = np.log1p(np.exp(smaller - larger)) + larger
        return [np.exp(event - log_evidence)]

    def _compute_log_likelihoods(self, x: FloatArray, label: int) -> FloatArray:
        """Return the joint log-likelihood of each row and the class `label`."""
        variances = self.variances[label]
        log_normalizer = -0.5 * np.sum(np.log(2.0 * np.pi * variances))
        squared_distances = np.sum((x - self.means[label]) ** 2 / variances, axis=1)
        log_densities = log_normalizer - 0.5 * squared_distances
        log_likelihoods: FloatArray = np.log(self.priors[label]) + log_densities
        return log_likelihoods


def _compress_log_odds(log_odds: FloatArray) -> FloatArray:
    """Map `log_odds` into ±`_MAX_LOG_ODDS` by a strictly increasing function."""
    log_excess = np.log1p(np.maximum(np.abs(log_odds) - _MAX_EXACT_LOG_ODDS, 0))
    fraction = 1 - _HALF_COMPRESSION_LOG / (log_excess + _HALF_COMPRESSION_LOG)
    tails = np.sign(log_odds) * fraction * (_MAX_LOG_ODDS - _MAX_EXACT_LOG_ODDS)
    compressed: FloatArray = log_odds.clip(-_MAX_EXACT_LOG_ODDS, _MAX_EXACT_LOG_ODDS) + tails
    return compressed


@dataclass(frozen=True, eq=False)
class NetworkPredictor:
    """A multilayer perceptron with ReLU hidden layers and one logistic output."""

    # For each layer, shapes (input_count, output_count) and (output_count,).
    weights: tuple[FloatArray, ...]
    biases: tuple[FloatArray, ...]

    def __call__(self, x: FloatArray) -> list[FloatArray]:
        activations = x
        for weights, biases in zip(self.weights[:-1], self.biases[:-1], strict=True):
            activations = np.maximum(activations @ weights + biases, 0)
        return [expit(activations @ self.weights[-1] + self.biases[-1])[:, 0]]
