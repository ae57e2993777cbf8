"""Detection of the students who lack the predictors that carry the model."""

import numpy as np
from scipy.stats import binomtest

from engine.scoring.final_model import FinalModel
from engine.scoring.predictor_groups import PredictorGroups
from engine.scoring.score_effects import (
    build_feature_replacements,
    build_group_replacement,
    compute_score_decreases,
)
from engine.scoring.shared_values import find_term_level_mask
from engine.tables.arrays import BoolArray, FloatArray, IntArray

# A student has too little data if their blank predictors have this share of the total weight.
_MIN_MISSING_WEIGHT_SHARE = 0.5
# A training row is comparable if it lacks this share of the weight that the student lacks.
_MIN_OVERLAP_SHARE = 0.8
_MIN_COMPARABLE_ROW_COUNT = 30
# Blanks are normal if this share of the training rows at the same point is comparable.
_MIN_NORMAL_SHARE = 0.2
_SIGNIFICANCE_LEVEL = 0.01
_WEIGHT_SAMPLE_ROW_COUNT = 128


def compute_missing_weights(
    model: FinalModel,
    predictors: PredictorGroups,
    values: FloatArray,
    term_numbers: IntArray,
    probabilities: FloatArray,
) -> FloatArray:
    """Return, in the shape of `values`, the weight of each predictor that a student lacks.

    The row of a student who has enough data is all zero. `term_numbers` and `probabilities` have
    one item per row.
    """
    missing_weights = np.zeros(values.shape)
    missing_mask = _find_missing_mask(predictors, values)
    weights = None
    for term_number in np.unique(term_numbers[missing_mask.any(axis=1)]).tolist():
        expected_mask = ~(predictors.find_undefined_mask(term_number) | predictors.timeline_mask)
        row_indices = np.flatnonzero(
            (term_numbers == term_number) & (missing_mask & expected_mask).any(axis=1)
        )
        if not len(row_indices):
            continue
        if weights is None:
            weights = _compute_feature_weights(model, predictors)
        term_weights = weights * expected_mask
        lacking_weights = missing_mask[row_indices] * term_weights
        candidate_mask = _find_candidate_mask(lacking_weights.sum(axis=1), term_weights)
        if not candidate_mask.any():
            continue
        row_indices, lacking_weights = row_indices[candidate_mask], lacking_weights[candidate_mask]
        learned_mask = _find_learned_mask(
            predictors, term_number, term_weights, lacking_weights, probabilities[row_indices]
        )
        missing_weights[row_indices[~learned_mask]] = lacking_weights[~learned_mask]
    return missing_weights


def _find_missing_mask(predictors: PredictorGroups, values: FloatArray) -> BoolArray:
    """Return the blank cells of `values`. A count of zero records is a blank too."""
    aggregates = (predictors.aggregates.get(feature.name) for feature in predictors.features)
    count_mask = np.array([bool(item and item.spec.column is None) for item in aggregates])
    missing_mask: BoolArray = np.isnan(values) | (count_mask & (values == 0))
    return missing_mask


def _find_candidate_mask(missing_totals: FloatArray, weights: FloatArray) -> BoolArray:
    return np.logical_and(
        missing_totals > 0, missing_totals >= _MIN_MISSING_WEIGHT_SHARE * weights.sum()
    )


def _compute_feature_weights(model: FinalModel, predictors: PredictorGroups) -> FloatArray:
    """Return each feature's mean squared effect on the scores of a sample of training rows.

    The features of one source column share the effect of replacing them all at once. So do all
    the summaries of a history, which are correlated. A feature that describes the term has none.
    """
    rows = predictors.sample_rows(_WEIGHT_SAMPLE_ROW_COUNT)
    replacements = build_feature_replacements(model, predictors)
    student_level_mask = ~find_term_level_mask(predictors.dataset)
    groups = [group for group in predictors.list_groups(student_level_mask) if len(group) > 1]
    summary_mask = predictors.history_mask & ~predictors.timeline_mask & student_level_mask
    if summary_mask.sum() > 1:
        groups.append(np.flatnonzero(summary_mask))
    replacements += [
        build_group_replacement(model, predictors, group, predictors.later_term_mask)
        for group in groups
    ]
    effects = (compute_score_decreases(model, rows, replacements) ** 2).mean(axis=0)
    weights: FloatArray = effects[: rows.shape[1]] * student_level_mask
    for group, group_effect in zip(groups, effects[rows.shape[1] :], strict=True):
        if weights[group].any():
            weights[group] *= group_effect / weights[group].sum()
    return weights


def _find_learned_mask(
    predictors: PredictorGroups,
    term_number: int,
    weights: FloatArray,
    lacking_weights: FloatArray,
    probabilities: FloatArray,
) -> BoolArray:
    """Return the rows of `lacking_weights` whose blanks the model has learned from.

    Enough comparable training rows must exist. They must also be common, or else have more events
    than the others, with the student scored accordingly: the blank is then itself the warning.
    """
    dataset, peer_mask = predictors.dataset, predictors.find_peer_mask(term_number)
    peer_missing_mask = _find_missing_mask(predictors, dataset.values[peer_mask])
    peer_labels = dataset.labels[peer_mask]
    event_rate = float(peer_labels.mean())
    # No other training row can be comparable with a candidate.
    sparse_mask = _find_candidate_mask(peer_missing_mask @ weights / _MIN_OVERLAP_SHARE, weights)
    sparse_rows, sparse_labels = (
        peer_missing_mask[sparse_mask].astype(float),
        peer_labels[sparse_mask],
    )
    patterns, pattern_codes = np.unique(lacking_weights, axis=0, return_inverse=True)
    min_probabilities = np.full(len(patterns), np.inf)
    for pattern_index, pattern in enumerate(patterns):
        labels = sparse_labels[sparse_rows @ pattern >= _MIN_OVERLAP_SHARE * pattern.sum()]
        if len(labels) < _MIN_COMPARABLE_ROW_COUNT:
            continue
        if len(labels) >= _MIN_NORMAL_SHARE * len(peer_labels):
            min_probabilities[pattern_index] = 0
        elif (
            binomtest(int(labels.sum()), len(labels), event_rate, "greater").pvalue
            < _SIGNIFICANCE_LEVEL
        ):
            min_probabilities[pattern_index] = event_rate
    return probabilities >= min_probabilities[pattern_codes]
