"""The probability at or above which a student is flagged."""

import math

import numpy as np

from engine.config.protocol import ThresholdObjective, ThresholdRule
from engine.tables.arrays import BoolArray, FloatArray, IntArray

_THRESHOLD_GRID = np.arange(5, 96) / 100


def choose_threshold(rule: ThresholdRule, labels: IntArray, probabilities: FloatArray) -> float:
    """Return the threshold that meets `rule` on `labels` and `probabilities`."""
    if rule.aim is ThresholdObjective.FIXED:
        return rule.target
    if rule.aim is ThresholdObjective.BALANCED_ACCURACY:
        return _maximize_balanced_accuracy(labels, probabilities)
    if rule.aim is ThresholdObjective.SENSITIVITY:
        event_scores = np.sort(probabilities[labels == 1])
        return float(event_scores[-math.ceil(round(rule.target * len(event_scores), 9))])
    # The lowest threshold that flags no more than the capacity, even if scores tie.
    max_flagged_count = math.floor(round(rule.target * len(probabilities), 9))
    highest_unflagged_score = np.sort(probabilities)[-1 - max_flagged_count]
    return float(np.nextafter(highest_unflagged_score, 2))


def compute_g_mean(labels: IntArray, flagged_mask: BoolArray) -> float:
    """Return the geometric mean of sensitivity and specificity."""
    return math.sqrt(flagged_mask[labels == 1].mean() * (1 - flagged_mask[labels == 0].mean()))


def _maximize_balanced_accuracy(labels: IntArray, probabilities: FloatArray) -> float:
    """Return the best threshold. The lowest wins a tie, since it has the highest sensitivity."""
    candidates = np.union1d(_THRESHOLD_GRID, probabilities)
    event_scores = np.sort(probabilities[labels == 1])
    non_event_scores = np.sort(probabilities[labels == 0])
    true_positive_counts = len(event_scores) - np.searchsorted(event_scores, candidates)
    true_negative_counts = np.searchsorted(non_event_scores, candidates)
    # Proportional to the balanced accuracy, and in integers so that equal values compare equal.
    scores = true_positive_counts * len(non_event_scores) + true_negative_counts * len(event_scores)
    return float(candidates[np.argmax(scores)])
