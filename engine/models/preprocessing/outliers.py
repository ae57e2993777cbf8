"""Outlier detection among training rows, by isolation forest."""

import numpy as np
from sklearn.ensemble import IsolationForest

from engine.tables.arrays import BoolArray, FloatArray, IntArray

# The forest's default threshold can flag half of a categorical table, and events are often the
# atypical rows.
MAX_OUTLIER_FRACTION, MAX_CLASS_OUTLIER_FRACTION = 0.05, 0.2


def find_outliers(x: FloatArray, y: IntArray, seed: int) -> BoolArray:
    """Return a mask of the most anomalous rows, within the overall and per-class limits."""
    inlier_scores = IsolationForest(random_state=seed).fit(x).decision_function(x)
    max_outlier_count = int(MAX_OUTLIER_FRACTION * len(y))
    candidate_indices = np.argsort(inlier_scores, kind="stable")[:max_outlier_count]
    candidate_indices = candidate_indices[inlier_scores[candidate_indices] < 0]
    outlier_mask = np.zeros(len(y), dtype=bool)
    for label, class_size in enumerate(np.bincount(y)):
        class_indices = candidate_indices[y[candidate_indices] == label]
        outlier_mask[class_indices[: int(MAX_CLASS_OUTLIER_FRACTION * class_size)]] = True
    return outlier_mask
