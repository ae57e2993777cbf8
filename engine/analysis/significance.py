"""Wilcoxon's signed-rank test and Holm's correction for multiple comparisons."""

from collections.abc import Sequence

import numpy as np
from scipy.stats import rankdata

from engine.tables.arrays import FloatArray

SIGNIFICANCE_LEVEL = 0.05


def compute_wilcoxon_p_value(differences: FloatArray) -> float:
    """Return the two-sided p-value, exact under ties, with zeros ranked and then dropped (Pratt).

    Small test folds give many tied AUCs, for which scipy falls back on an approximation.
    """
    differences = np.round(differences, 12)
    # Ranks are doubled so that the midranks of ties are integers.
    ranks = np.rint(2 * rankdata(np.abs(differences))).astype(int)
    null_distribution = np.ones(1)
    for rank in ranks[differences != 0]:
        null_distribution = (
            np.pad(null_distribution, (0, rank)) + np.pad(null_distribution, (rank, 0))
        ) / 2
    smaller_sum = min(ranks[differences > 0].sum(), ranks[differences < 0].sum())
    return min(1.0, float(2 * null_distribution[: smaller_sum + 1].sum()))


def apply_holm_correction(p_values: Sequence[float]) -> list[float]:
    """Return the adjusted p-values, in the order of `p_values`."""
    order = np.argsort(p_values)
    scaled_p_values = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)
    adjusted_p_values = np.minimum(np.maximum.accumulate(scaled_p_values), 1)
    return [float(p_value) for p_value in adjusted_p_values[np.argsort(order)]]
