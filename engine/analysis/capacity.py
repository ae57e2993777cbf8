"""Selection of the students to invite at a given capacity."""

import numpy as np

from engine.pipeline.dataset import Dataset
from engine.tables.arrays import FloatArray

DEFAULT_CAPACITY = 0.1


def compute_invitation_quantiles(
    dataset: Dataset, probabilities: FloatArray, seed: int
) -> FloatArray:
    """Return each row's rank within its term as a quantile, highest probability first.

    A row is invited when the capacity exceeds its quantile, so each term invites the same share.
    Rows with no term are ranked together.
    """
    term_codes = dataset.terms.codes + 1
    # Break ties at random, because a file is often sorted by its outcome.
    tie_breakers = np.random.default_rng(seed).random(len(term_codes))
    order = np.lexsort((tie_breakers, -probabilities, term_codes))
    term_sizes = np.bincount(term_codes)
    ranks = np.argsort(order) - (np.cumsum(term_sizes) - term_sizes)[term_codes]
    quantiles: FloatArray = (ranks + 0.5) / term_sizes[term_codes]
    return quantiles
