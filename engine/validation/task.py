"""Tunes, refits and tests one model on one split. No other module fits a learner to a dataset."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
import sklearn

from engine.core.warning_filters import ignore_data_warnings
from engine.models.calibration import IDENTITY_CALIBRATION, Calibration, fit_calibration
from engine.models.learners.estimators import Hyperparameters
from engine.models.predictors.classifier import Classifier, UndefinedProbabilityError
from engine.models.preprocessing.encoding import EncodedFeature, FeatureEncoder
from engine.models.preprocessing.training_set import PreprocessingRecord, TrainingSet
from engine.models.registry import ModelSpec
from engine.models.threshold import choose_threshold, compute_g_mean
from engine.pipeline.dataset import Dataset
from engine.tables.arrays import FloatArray, IntArray
from engine.validation.auc import compute_roc_auc
from engine.validation.permutation_importance import (
    compute_auc_drops,
    plan_permutations,
    predict_permuted,
)
from engine.validation.protocols import ProtocolSpec
from engine.validation.splits import INNER_FOLD_COUNT, Split


@dataclass(frozen=True, eq=False)
class ValidationTask:
    """One model on one split."""

    spec: ModelSpec
    split: Split
    protocol: ProtocolSpec
    # The encoded columns to use, if an earlier stage has selected them.
    selected_features: frozenset[EncodedFeature] | None = None


@dataclass(frozen=True, eq=False)
class TaskResult:
    """What one model learned on a split's training rows, and predicted for its test rows."""

    # From the training rows only. The probabilities are out-of-fold, one per training row.
    inner_probabilities: FloatArray
    inner_score: float
    threshold: float
    calibration: Calibration
    # From the test rows: one probability per row, and one permutation importance per feature.
    probabilities: FloatArray
    auc_drops: FloatArray
    # The result of `predict_permuted`, retained only until a blend has used it.
    permuted_probabilities: FloatArray | None
    # A blend has the defaults.
    hyperparameters: Hyperparameters | None = None
    preprocessing_record: PreprocessingRecord | None = None
    elapsed_seconds: float = 0.0


@dataclass(frozen=True, eq=False)
class FittedModel:
    """A tuned and refitted model. Its probabilities are uncalibrated."""

    encoder: FeatureEncoder
    classifier: Classifier
    preprocessing_record: PreprocessingRecord
    hyperparameters: Hyperparameters
    inner_probabilities: FloatArray

    def predict_probabilities(self, values: FloatArray) -> FloatArray:
        return self.predict_encoded(self.encoder.encode_values(values))

    def predict_encoded(self, encoded_values: FloatArray) -> FloatArray:
        with _skip_sklearn_validation():
            return self.classifier.predict_encoded(encoded_values)


def fit_model(dataset: Dataset, task: ValidationTask) -> FittedModel:
    """Tune and refit on the split's training rows. Its test rows are not read."""
    with _skip_sklearn_validation():
        training_set = _build_training_set(dataset, task, task.split.train_indices)
        record = training_set.record
        tuning_task = replace(task, selected_features=record.selected_features)
        hyperparameters, inner_probabilities = _tune_hyperparameters(dataset, tuning_task)
        predictor = task.spec.learner(
            [hyperparameters], training_set.x, training_set.y, task.protocol.seed
        )
    classifier = Classifier(training_set.selector, predictor)
    return FittedModel(
        training_set.encoder, classifier, record, hyperparameters, inner_probabilities
    )


def run_task(dataset: Dataset, task: ValidationTask) -> TaskResult:
    """Fit the model, predict the split's test rows and compute permutation importances."""
    start_time = time.perf_counter()
    split, protocol = task.split, task.protocol
    model = fit_model(dataset, task)
    test_values = dataset.values[split.test_indices]
    probabilities = model.predict_probabilities(test_values)
    plan = plan_permutations(dataset.labels[split.test_indices], protocol.seed, split.index)
    permuted_probabilities = predict_permuted(
        model.predict_encoded,
        model.encoder,
        test_values[plan.row_indices],
        probabilities[plan.row_indices],
        plan.permutations,
    )
    result = _build_task_result(
        dataset, split, protocol, model.inner_probabilities, probabilities, permuted_probabilities
    )
    return replace(
        result,
        hyperparameters=model.hyperparameters,
        preprocessing_record=model.preprocessing_record,
        elapsed_seconds=time.perf_counter() - start_time,
    )


@contextmanager
def _skip_sklearn_validation() -> Iterator[None]:
    """Skip input checks, which the encoder makes redundant, and ignore convergence warnings.

    The published protocols' iteration limits are meant to stop a fit early.
    """
    with (
        sklearn.config_context(assume_finite=True, skip_parameter_validation=True),
        ignore_data_warnings(),
    ):
        yield


def blend_results(
    dataset: Dataset, split: Split, protocol: ProtocolSpec, member_results: Sequence[TaskResult]
) -> TaskResult:
    """Return the result of the mean of the members' probabilities on `split`."""
    permuted_probabilities = [
        member.permuted_probabilities
        for member in member_results
        if member.permuted_probabilities is not None
    ]
    return _build_task_result(
        dataset,
        split,
        replace(protocol, blend=None),
        np.mean([member.inner_probabilities for member in member_results], axis=0),
        np.mean([member.probabilities for member in member_results], axis=0),
        np.mean(permuted_probabilities, axis=0),
    )


def _build_task_result(
    dataset: Dataset,
    split: Split,
    protocol: ProtocolSpec,
    inner_probabilities: FloatArray,
    probabilities: FloatArray,
    permuted_probabilities: FloatArray,
) -> TaskResult:
    """Return a result whose calibration and threshold come from `inner_probabilities`."""
    train_labels = dataset.labels[split.train_indices]
    test_labels = dataset.labels[split.test_indices]
    row_indices = plan_permutations(test_labels, protocol.seed, split.index).row_indices
    auc_drops = compute_auc_drops(
        test_labels[row_indices], probabilities[row_indices], permuted_probabilities
    )
    inner_score = _compute_inner_score(
        protocol, train_labels, inner_probabilities, split.inner_fold_indices
    )
    calibration = fit_calibration(train_labels, inner_probabilities)
    if protocol.is_calibrated:
        inner_probabilities = calibration.calibrate_probabilities(inner_probabilities)
        probabilities = calibration.calibrate_probabilities(probabilities)
        permuted_probabilities = calibration.calibrate_probabilities(permuted_probabilities)
        calibration = IDENTITY_CALIBRATION
    return TaskResult(
        inner_probabilities,
        inner_score,
        choose_threshold(protocol.threshold_rule, train_labels, inner_probabilities),
        calibration,
        probabilities,
        auc_drops,
        permuted_probabilities if protocol.blend else None,
    )


def _build_training_set(
    dataset: Dataset, task: ValidationTask, row_indices: IntArray
) -> TrainingSet:
    return TrainingSet(
        dataset.features,
        dataset.values[row_indices],
        dataset.labels[row_indices],
        task.protocol.resolve_preprocessing(task.spec),
        task.protocol.seed,
        task.selected_features,
    )


def _tune_hyperparameters(
    dataset: Dataset, task: ValidationTask
) -> tuple[Hyperparameters, FloatArray]:
    """Return the best candidate and its inner out-of-fold probabilities."""
    spec, split, candidates = task.spec, task.split, task.spec.candidates
    probabilities = np.full((len(candidates), len(split.train_indices)), np.nan)
    last_error: Exception = UndefinedProbabilityError()
    for fold_index in range(INNER_FOLD_COUNT):
        held_out_mask = split.inner_fold_indices == fold_index
        training_set = _build_training_set(dataset, task, split.train_indices[~held_out_mask])
        held_out_x = training_set.scale_and_select_features(
            training_set.encoder.encode_values(dataset.values[split.train_indices[held_out_mask]])
        )
        for candidate_indices in spec.candidate_groups:
            group = [candidates[index] for index in candidate_indices]
            try:
                predictor = spec.learner(group, training_set.x, training_set.y, task.protocol.seed)
                probabilities[np.ix_(candidate_indices, held_out_mask)] = predictor(held_out_x)
                # Otherwise this forest would stay in memory while the next is fitted.
                del predictor
            except ValueError as error:
                # One candidate may fail on these rows while others succeed.
                last_error = error
    valid_indices = np.flatnonzero(np.isfinite(probabilities).all(axis=1))
    if not len(valid_indices):
        raise last_error
    labels = dataset.labels[split.train_indices]
    scores = [
        _compute_inner_score(task.protocol, labels, probabilities[index], split.inner_fold_indices)
        for index in valid_indices
    ]
    # Rounded so that equal scores tie, and the first candidate wins.
    best_index = valid_indices[np.argmax(np.round(scores, 12))]
    return candidates[best_index], probabilities[best_index].copy()


def _compute_inner_score(
    protocol: ProtocolSpec, labels: IntArray, probabilities: FloatArray, fold_indices: IntArray
) -> float:
    """Return the mean of the protocol's primary metric over the inner folds."""
    fold_masks = [fold_indices == fold_index for fold_index in range(INNER_FOLD_COUNT)]
    if protocol.primary_metric_name == "roc_auc":
        scores = [compute_roc_auc(labels[mask], probabilities[mask]) for mask in fold_masks]
    else:
        threshold = choose_threshold(protocol.threshold_rule, labels, probabilities)
        flagged_mask = probabilities >= threshold
        scores = [compute_g_mean(labels[mask], flagged_mask[mask]) for mask in fold_masks]
    return float(np.mean(scores))
