"""The model that scores new students. It is plain data, so that a study can store it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from engine.config.protocol import ValidationScheme
from engine.models.calibration import Calibration, fit_calibration
from engine.models.learners.neighbours import fit_deterministic_neighbours, fit_nearest_neighbours
from engine.models.predictors.classifier import Classifier
from engine.models.preprocessing.encoding import FeatureEncoder
from engine.models.registry import BlendSpec, ModelSpec
from engine.tables.arrays import FloatArray, IntArray
from engine.validation.plan import ValidationPlan
from engine.validation.runner import BenchmarkResult
from engine.validation.splits import Split, build_split
from engine.validation.task import FittedModel, TaskResult, ValidationTask, fit_model
from engine.validation.term_splits import select_training_rows

_REFERENCE_ROW_COUNT = 200
# Below the precision of the list, and above the rounding differences between processors.
_SCORE_TOLERANCE = 5e-4


@dataclass(frozen=True, eq=False)
class FinalModel:
    """The calibrated mean of its members' calibrated probabilities. Only a blend has several."""

    # All members are fitted on the same rows, so they share one encoder.
    encoder: FeatureEncoder
    members: tuple[tuple[Classifier, Calibration], ...]
    calibration: Calibration

    def predict(self, values: FloatArray) -> FloatArray:
        """Return calibrated probabilities for `values`, which has the dataset's columns."""
        # One thread, as in a worker, so that the order of summation is the same on any machine.
        with threadpool_limits(1):
            return self.predict_encoded(self.encoder.encode_values(values))

    def predict_encoded(self, encoded_values: FloatArray) -> FloatArray:
        """Return calibrated probabilities for the output of `encoder.encode_values`."""
        member_probabilities = [
            calibration.calibrate_probabilities(classifier.predict_encoded(encoded_values))
            for classifier, calibration in self.members
        ]
        return self.calibration.calibrate_probabilities(np.mean(member_probabilities, axis=0))


def fit_final_model(benchmark: BenchmarkResult, spec: ModelSpec | BlendSpec) -> FinalModel:
    """Fit `spec` with the hyperparameters that tuning chose most often.

    It is fitted on the rows that a test of the next term would train on or, if the plan has a final
    test, on that test's training rows.
    """
    plan = benchmark.plan
    train_indices: IntArray = np.arange(len(plan.dataset))
    if plan.validation is ValidationScheme.FORWARD:
        train_indices = select_training_rows(plan.dataset, np.ones(len(plan.dataset), bool))
    split = plan.final_split or build_split(
        plan.dataset, 0, train_indices, train_indices[:0], plan.protocol.seed
    )
    labels = plan.dataset.labels[split.train_indices]
    members, inner_probabilities = [], []
    for member_spec in _get_members(benchmark, spec):
        final_result = benchmark.final_results.get(member_spec.name)
        # Latest first, so that a tie goes to the split that trained on the most terms.
        results = [final_result] if final_result else benchmark.results[member_spec.name][::-1]
        if member_spec.learner is fit_nearest_neighbours:
            # Also in the inner folds, so that the calibration suits the stored model's ties.
            member_spec = replace(member_spec, learner=fit_deterministic_neighbours)
        fitted = _fit_with_results(plan, member_spec, split, results)
        calibration = fit_calibration(labels, fitted.inner_probabilities)
        members.append((fitted.classifier, calibration))
        inner_probabilities.append(calibration.calibrate_probabilities(fitted.inner_probabilities))
    calibration = fit_calibration(labels, np.mean(inner_probabilities, axis=0))
    return FinalModel(fitted.encoder, tuple(members), calibration)


def compute_reference_scores(benchmark: BenchmarkResult, model: FinalModel) -> FloatArray:
    """Return the scores of evenly spaced dataset rows, for comparison with a later model."""
    values = benchmark.plan.dataset.values
    return model.predict(values[:: max(1, len(values) // _REFERENCE_ROW_COUNT)])


def matches_reference(stored: FloatArray, current: FloatArray) -> bool:
    """Return whether no score differs by more than `_SCORE_TOLERANCE`."""
    return bool(np.abs(stored - current).max() <= _SCORE_TOLERANCE)


def reproduces_test(benchmark: BenchmarkResult, model: ModelSpec | BlendSpec) -> bool:
    """Return whether refitting `model` on its last split repeats the stored predictions."""
    plan = benchmark.plan
    split = plan.final_split or plan.splits[-1]
    for spec in _get_members(benchmark, model):
        result = benchmark.final_results.get(spec.name) or benchmark.results[spec.name][-1]
        fitted = _fit_with_results(plan, spec, split, [result])
        with threadpool_limits(1):
            probabilities = fitted.predict_probabilities(plan.dataset.values[split.test_indices])
        if plan.protocol.is_calibrated:
            labels = plan.dataset.labels[split.train_indices]
            calibration = fit_calibration(labels, fitted.inner_probabilities)
            probabilities = calibration.calibrate_probabilities(probabilities)
        if not matches_reference(result.probabilities, probabilities):
            return False
    return True


def _get_members(benchmark: BenchmarkResult, model: ModelSpec | BlendSpec) -> list[ModelSpec]:
    names = model.member_names if isinstance(model, BlendSpec) else (model.name,)
    return [spec for spec in benchmark.plan.protocol.model_specs if spec.name in names]


def _fit_with_results(
    plan: ValidationPlan, spec: ModelSpec, split: Split, results: Sequence[TaskResult]
) -> FittedModel:
    """Fit on `split` with the most frequent hyperparameters in `results`; the first wins a tie."""
    counts = Counter(tuple((result.hyperparameters or {}).items()) for result in results)
    hyperparameter_items = counts.most_common(1)[0][0]
    tuned_spec = spec.replace_grid(**{key: (value,) for key, value in hyperparameter_items})
    record = results[0].preprocessing_record
    selected_features = record.selected_features if split is plan.final_split and record else None
    task = ValidationTask(tuned_spec, split, plan.protocol, selected_features)
    with threadpool_limits(1):
        return fit_model(plan.dataset, task)
