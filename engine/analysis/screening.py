"""Finds the most important predictors with a quick model, before any run."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from engine.core.errors import InputError
from engine.models.predictors.classifier import Classifier
from engine.models.preprocessing.training_set import TrainingSet
from engine.models.registry import XGBOOST
from engine.pipeline.dataset import Dataset
from engine.tables.arrays import FloatArray, IntArray
from engine.validation.auc import compute_roc_auc
from engine.validation.permutation_importance import (
    compute_auc_drops,
    plan_permutations,
    predict_permuted,
)
from engine.validation.protocols import QUICK_PROTOCOL
from engine.validation.splits import Split, build_repeated_folds

_MAX_PREDICTOR_COUNT = 4
_MIN_AUC_DROP = 0.02
# These bound the time, whatever the size of the study.
_MAX_ROW_COUNT, _MAX_CELL_COUNT = 6000, 300_000
_FOLD_COUNT = 3
# With more rows than this, one fold is precise enough.
_MAX_CROSS_VALIDATED_ROW_COUNT = 2000
_HYPERPARAMETERS = {"n_estimators": 40, "learning_rate": 0.2, "max_depth": 3}


@dataclass(frozen=True)
class PredictorEffect:
    """A predictor, and the quick model's held-out ROC AUC with it and without it."""

    feature_index: int
    auc: float
    auc_without: float


def screen_predictors(dataset: Dataset, candidate_indices: Sequence[int]) -> list[PredictorEffect]:
    """Return the candidates whose permutation lowers the AUC most, and always the first of them.

    The result is empty if there is no candidate, or too few students to test a model.
    """
    if not candidate_indices:
        return []
    dataset = _sample_rows(dataset)
    try:
        splits = build_repeated_folds(dataset, _FOLD_COUNT, 1, QUICK_PROTOCOL.seed)
    except InputError:
        return []
    splits = splits[:1] if len(dataset) > _MAX_CROSS_VALIDATED_ROW_COUNT else splits
    with threadpool_limits(1):
        results = [_test_model(dataset, split) for split in splits]
        auc = float(np.mean([split_auc for split_auc, _drops in results]))
        drops = np.mean([split_drops for _auc, split_drops in results], axis=0)
        ranked_indices = sorted(candidate_indices, key=lambda index: -drops[index])
        return [
            PredictorEffect(index, auc, _compute_auc_without(dataset, splits, index))
            for rank, index in enumerate(ranked_indices[:_MAX_PREDICTOR_COUNT])
            if not rank or drops[index] >= _MIN_AUC_DROP
        ]


def _sample_rows(dataset: Dataset) -> Dataset:
    """Return a bounded sample with equally many rows of each class, where it has them."""
    max_row_count = max(500, min(_MAX_ROW_COUNT, _MAX_CELL_COUNT // dataset.encoded_column_count))
    if len(dataset) <= max_row_count:
        return dataset
    generator = np.random.default_rng(QUICK_PROTOCOL.seed)
    samples = [
        generator.permutation(np.flatnonzero(dataset.labels == label))[: max_row_count // 2]
        for label in (0, 1)
    ]
    return dataset.take_rows(np.sort(np.concatenate(samples)))


def _fit_model(
    dataset: Dataset, values: FloatArray, train_indices: IntArray
) -> tuple[TrainingSet, Classifier]:
    protocol = QUICK_PROTOCOL
    training_set = TrainingSet(
        dataset.features,
        values[train_indices],
        dataset.labels[train_indices],
        protocol.preprocessing,
        protocol.seed,
    )
    predictor = XGBOOST.learner([_HYPERPARAMETERS], training_set.x, training_set.y, protocol.seed)
    return training_set, Classifier(training_set.selector, predictor)


def _test_model(dataset: Dataset, split: Split) -> tuple[float, FloatArray]:
    """Return the held-out AUC, and each feature's permutation importance."""
    training_set, classifier = _fit_model(dataset, dataset.values, split.train_indices)
    values, labels = dataset.values[split.test_indices], dataset.labels[split.test_indices]
    scores = classifier.predict_encoded(training_set.encoder.encode_values(values))
    permutations = plan_permutations(labels, QUICK_PROTOCOL.seed, split.index).permutations[:2]
    permuted_scores = predict_permuted(
        classifier.predict_encoded, training_set.encoder, values, scores, permutations
    )
    return compute_roc_auc(labels, scores), compute_auc_drops(labels, scores, permuted_scores)


def _compute_auc_without(dataset: Dataset, splits: Sequence[Split], feature_index: int) -> float:
    values = dataset.values.copy()
    values[:, feature_index] = 0
    aucs = []
    for split in splits:
        training_set, classifier = _fit_model(dataset, values, split.train_indices)
        encoded_values = training_set.encoder.encode_values(values[split.test_indices])
        scores = classifier.predict_encoded(encoded_values)
        aucs.append(compute_roc_auc(dataset.labels[split.test_indices], scores))
    return float(np.mean(aucs))
