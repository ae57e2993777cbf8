"""Recursive feature elimination, with the column count chosen by cross-validation."""

from collections.abc import Iterator

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold

from engine.config.protocol import ResamplingMethod
from engine.models.preprocessing.resampling import resample_classes
from engine.models.threshold import compute_g_mean
from engine.tables.arrays import FloatArray, IntArray

ELIMINATION_FOLD_COUNT = 5


def select_features(
    x: FloatArray, y: IntArray, resampling: ResamplingMethod, seed: int
) -> IntArray:
    """Return the indices of the columns to keep. A tie goes to fewer columns.

    Resampling is applied within each fold, to its training rows.
    """
    # The sum of the folds' G-means, indexed by the number of columns.
    scores = np.zeros(x.shape[1] + 1)
    splitter = StratifiedKFold(ELIMINATION_FOLD_COUNT, shuffle=True, random_state=seed)
    for train_indices, test_indices in splitter.split(x, y):
        train_x, train_y = resample_classes(x[train_indices], y[train_indices], resampling, seed)
        test_x, test_y = x[test_indices], y[test_indices]
        for column_indices, model in _iter_elimination_steps(train_x, train_y):
            flagged_mask = model.predict(test_x[:, column_indices]) == 1
            scores[len(column_indices)] += compute_g_mean(test_y, flagged_mask)
    best_count = 1 + int(np.argmax(np.round(scores[1:], 12)))
    steps = _iter_elimination_steps(*resample_classes(x, y, resampling, seed))
    return next(indices for indices, _model in steps if len(indices) == best_count)


def _iter_elimination_steps(
    x: FloatArray, y: IntArray
) -> Iterator[tuple[IntArray, LogisticRegression]]:
    """Yield column indices and their model. Each step drops the smallest absolute coefficient."""
    column_indices, model = np.arange(x.shape[1]), LogisticRegression(max_iter=2000)
    while len(column_indices):
        yield column_indices, model.fit(x[:, column_indices], y)
        column_indices = np.delete(column_indices, np.abs(model.coef_[0]).argmin())
