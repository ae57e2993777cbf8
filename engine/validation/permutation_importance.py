"""Permutation importance: the drop in held-out AUC when one feature is permuted."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from engine.models.preprocessing.encoding import FeatureEncoder
from engine.tables.arrays import BoolArray, FloatArray, IntArray
from engine.validation.auc import compute_roc_auc

PERMUTATION_COUNT = 5
# More test rows than this would take much longer and barely change the result.
MAX_PERMUTED_ROW_COUNT = 5000
_BATCH_CELL_COUNT = 4_000_000


@dataclass(frozen=True, eq=False)
class PermutationPlan:
    """The rows and permutations that every model and feature of a split uses."""

    # Indices into the test rows.
    row_indices: IntArray
    # Shape (PERMUTATION_COUNT, len(row_indices)): the row from which each row takes its value.
    permutations: IntArray


def plan_permutations(labels: IntArray, seed: int, split_index: int) -> PermutationPlan:
    """Return the plan for test rows with `labels`, sampling them if there are too many."""
    generator = np.random.default_rng([seed, split_index])
    row_indices = np.arange(len(labels))
    if len(row_indices) > MAX_PERMUTED_ROW_COUNT:
        # AUC does not depend on the class sizes, and is most precise when they are equal.
        samples = [
            generator.permutation(row_indices[labels == label])[: MAX_PERMUTED_ROW_COUNT // 2]
            for label in (0, 1)
        ]
        row_indices = np.sort(np.concatenate(samples))
    permutations = [generator.permutation(len(row_indices)) for _ in range(PERMUTATION_COUNT)]
    return PermutationPlan(row_indices, np.stack(permutations))


def predict_permuted(
    predict: Callable[[FloatArray], FloatArray],
    encoder: FeatureEncoder,
    values: FloatArray,
    baseline_probabilities: FloatArray,
    permutations: IntArray,
) -> FloatArray:
    """Return probabilities of shape (feature_count, permutation_count, row_count).

    `predict` takes encoded rows. `baseline_probabilities` are those of the unpermuted `values`.
    """
    probabilities = np.tile(baseline_probabilities, (values.shape[1], len(permutations), 1))
    for batch in _iter_permuted_batches(encoder, values, permutations):
        predictions = predict(np.concatenate([feature.encoded_rows for feature in batch]))
        start = 0
        for feature in batch:
            changed_probabilities = predictions[start + feature.encoded_row_indices]
            probabilities[feature.feature_index][feature.changed_mask] = changed_probabilities
            start += len(feature.encoded_rows)
    return probabilities


def compute_auc_drops(
    labels: IntArray, baseline_probabilities: FloatArray, permuted_probabilities: FloatArray
) -> FloatArray:
    """Return each feature's mean drop in AUC over its permutations."""
    baseline_auc = compute_roc_auc(labels, baseline_probabilities)
    auc_drops = [
        np.mean([baseline_auc - compute_roc_auc(labels, scores) for scores in feature_scores])
        for feature_scores in permuted_probabilities
    ]
    return np.array(auc_drops)


@dataclass(frozen=True, eq=False)
class _PermutedFeature:
    """The encoded rows to predict for one feature's permutations."""

    feature_index: int
    # By permutation and row, whether the value changed; for each change, its row of `encoded_rows`.
    changed_mask: BoolArray
    encoded_row_indices: IntArray
    encoded_rows: FloatArray


def _iter_permuted_batches(
    encoder: FeatureEncoder, values: FloatArray, permutations: IntArray
) -> Iterator[list[_PermutedFeature]]:
    encoded = encoder.encode_values(values)
    batch: list[_PermutedFeature] = []
    for feature_index, columns in encoder.feature_slices.items():
        # Most permutations give a row its current value or one that an earlier permutation gave
        # it, so each distinct pair of a row and a new value is predicted once.
        _, first_row_indices, value_codes = np.unique(
            values[:, feature_index], return_index=True, return_inverse=True
        )
        value_count = len(first_row_indices)
        changed_mask = value_codes[permutations] != value_codes
        pairs = (np.arange(len(values)) * value_count + value_codes[permutations])[changed_mask]
        distinct_pairs, pair_indices = np.unique(pairs, return_inverse=True)
        encoded_rows = encoded[distinct_pairs // value_count]
        encoded_rows[:, columns] = encoded[first_row_indices[distinct_pairs % value_count], columns]
        if len(encoded_rows):
            batch.append(_PermutedFeature(feature_index, changed_mask, pair_indices, encoded_rows))
        if sum(feature.encoded_rows.size for feature in batch) >= _BATCH_CELL_COUNT:
            yield batch
            batch = []
    if batch:
        yield batch
