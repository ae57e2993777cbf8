"""A fast ROC AUC from ranks, since a run computes it thousands of times."""

import numpy as np

from engine.tables.arrays import FloatArray, IntArray


def compute_roc_auc(labels: IntArray, scores: FloatArray) -> float:
    """Return the probability that an event scores above a non-event, a tie counting half.

    The result is NaN if `labels` has only one class.
    """
    event_scores = scores[labels == 1]
    non_event_scores = np.sort(scores[labels == 0])
    if not len(event_scores) or not len(non_event_scores):
        return float("nan")
    lower_count = np.searchsorted(non_event_scores, event_scores, "left").sum()
    lower_or_equal_count = np.searchsorted(non_event_scores, event_scores, "right").sum()
    pair_count = len(event_scores) * len(non_event_scores)
    return float((lower_count + lower_or_equal_count) / (2 * pair_count))


def compute_auc_variance(labels: IntArray, scores: FloatArray, student_codes: IntArray) -> float:
    """Return DeLong's variance of the AUC, with the rows of one student as a cluster.

    `labels` must have both classes.
    """
    influences = np.empty(len(labels))
    for label, sign in ((1, 1), (0, -1)):
        class_mask = labels == label
        other_scores = np.sort(scores[~class_mask])
        placements = (
            np.searchsorted(other_scores, scores[class_mask], "left")
            + np.searchsorted(other_scores, scores[class_mask], "right")
        ) / (2 * len(other_scores))
        class_size = len(placements)
        divisor = np.sqrt(class_size * max(class_size - 1, 1))
        influences[class_mask] = sign * (placements - placements.mean()) / divisor
    return float(np.sum(np.bincount(student_codes, influences) ** 2))
