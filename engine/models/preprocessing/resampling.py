"""Class balancing for training rows. It is never applied to rows that are scored."""

import numpy as np

from engine.config.protocol import ResamplingMethod
from engine.tables.arrays import FloatArray, IntArray

_MAX_NEIGHBOUR_COUNT = 5


def resample_classes(
    x: FloatArray, y: IntArray, method: ResamplingMethod, seed: int
) -> tuple[FloatArray, IntArray]:
    """Return `x` and `y` with the classes balanced by `method`."""
    if method is ResamplingMethod.NONE:
        return x, y
    # Slow to import, and most runs never need it.
    from imblearn.over_sampling import ADASYN, SMOTE
    from imblearn.under_sampling import RandomUnderSampler

    neighbour_count = min(_MAX_NEIGHBOUR_COUNT, int(np.bincount(y).min()) - 1)
    resampled: tuple[FloatArray, IntArray]
    if method is ResamplingMethod.UNDERSAMPLE:
        resampled = RandomUnderSampler(random_state=seed).fit_resample(x, y)
    elif method is ResamplingMethod.SMOTE:
        resampled = SMOTE(k_neighbors=neighbour_count, random_state=seed).fit_resample(x, y)
    else:
        try:
            resampled = ADASYN(n_neighbors=neighbour_count, random_state=seed).fit_resample(x, y)
        except ValueError, RuntimeError:
            # ADASYN generates no rows if the classes are nearly balanced or do not overlap.
            resampled = x, y
    return resampled
