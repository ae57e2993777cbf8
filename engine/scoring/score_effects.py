"""The change in a student's score when predictors are replaced by training values."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import logit
from threadpoolctl import threadpool_limits

from engine.core.warning_filters import ignore_data_warnings
from engine.scoring.final_model import FinalModel
from engine.scoring.predictor_groups import (
    UNKNOWN_TERM_NUMBER,
    PredictorGroups,
    select_quantile_rows,
)
from engine.tables.arrays import BoolArray, FloatArray, IntArray

_MAX_CANDIDATE_ROW_COUNT = 256
_MAX_BATCH_ROW_COUNT = 2000
_MAX_PROBABILITY = 1 - 1e-9


class Replacement(NamedTuple):
    """The distinct training values that replace one feature, or several at once."""

    encoded_indices: IntArray
    # Shape (value count, len(encoded_indices)), and the weight of each row; the weights sum to 1.
    encoded_values: FloatArray
    weights: FloatArray


def build_feature_replacements(
    model: FinalModel, predictors: PredictorGroups, term_number: int = UNKNOWN_TERM_NUMBER
) -> list[Replacement]:
    """Return a replacement for each feature: evenly spaced quantiles of its training values.

    Aggregates of earlier terms take those of the students in term of study `term_number`.
    """
    quantile_values, aggregate_mask = predictors.quantile_values.copy(), predictors.per_term_mask
    if aggregate_mask.any():
        row_mask = predictors.find_peer_mask(term_number)
        peer_values = predictors.dataset.values[np.ix_(row_mask, aggregate_mask)]
        quantile_values[:, aggregate_mask] = select_quantile_rows(np.sort(peer_values, axis=0))
    encoded_values = model.encoder.encode_values(quantile_values)
    return [
        _create_replacement(model, encoded_values, [index]) for index in range(len(aggregate_mask))
    ]


def build_group_replacement(
    model: FinalModel, predictors: PredictorGroups, feature_indices: IntArray, row_mask: BoolArray
) -> Replacement:
    """Return `feature_indices` of rows in `row_mask`, evenly spaced by effect on the score."""
    rows = predictors.sample_rows(_MAX_CANDIDATE_ROW_COUNT, row_mask)
    candidates = np.tile(predictors.median_values, (len(rows), 1))
    candidates[:, feature_indices] = rows[:, feature_indices]
    order = np.argsort(model.predict(candidates), kind="stable")
    encoded_values = model.encoder.encode_values(select_quantile_rows(candidates[order]))
    return _create_replacement(model, encoded_values, feature_indices.tolist())


def compute_score_decreases(
    model: FinalModel, values: FloatArray, replacements: Sequence[Replacement]
) -> FloatArray:
    """Return the mean decrease in score, of shape (len(values), len(replacements))."""
    batches = np.array_split(values, 1 + len(values) // _MAX_BATCH_ROW_COUNT)
    # Trees and matrix products release the GIL. The warning filters that the worker threads set
    # are not thread-safe, so they are restored here.
    with (
        threadpool_limits(1),
        ignore_data_warnings(),
        ThreadPoolExecutor(os.process_cpu_count()) as executor,
    ):
        compute_batch = partial(_compute_batch_decreases, model, replacements)
        return np.concatenate(list(executor.map(compute_batch, batches)))


def _compute_batch_decreases(
    model: FinalModel, replacements: Sequence[Replacement], values: FloatArray
) -> FloatArray:
    decreases = np.zeros((len(values), len(replacements)))
    encoded_values = model.encoder.encode_values(values)
    scores = _predict_scores(model, encoded_values)
    for index, (encoded_indices, new_values, weights) in enumerate(replacements):
        value_indices, row_indices = np.nonzero(
            (encoded_values[:, encoded_indices] != new_values[:, np.newaxis]).any(axis=2)
        )
        if len(row_indices):
            perturbed_values = encoded_values[row_indices]
            perturbed_values[:, encoded_indices] = new_values[value_indices]
            differences = scores[row_indices] - _predict_scores(model, perturbed_values)
            decreases[:, index] = np.bincount(
                row_indices, differences * weights[value_indices], len(values)
            )
    return decreases


def _predict_scores(model: FinalModel, encoded_values: FloatArray) -> FloatArray:
    """Return the probabilities, continued above 0.5 by the log-odds at the same slope.

    A probability near 1 hardly moves, which would leave the highest scores without reasons.
    """
    probabilities = model.predict_encoded(encoded_values)
    log_odds = logit(probabilities.clip(0.5, _MAX_PROBABILITY))
    scores: FloatArray = np.minimum(probabilities, 0.5) + log_odds / 4
    return scores


def _create_replacement(
    model: FinalModel, encoded_values: FloatArray, feature_indices: Sequence[int]
) -> Replacement:
    slices = [model.encoder.feature_slices.get(index, slice(0, 0)) for index in feature_indices]
    encoded_indices = np.concatenate([np.arange(item.start, item.stop) for item in slices])
    distinct_values, counts = np.unique(
        encoded_values[:, encoded_indices], axis=0, return_counts=True
    )
    return Replacement(encoded_indices, distinct_values, counts / counts.sum())
