"""Each model's metrics over the validation splits."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.analysis.intervals import ReplicatedMetric, aggregate_fold_values
from engine.analysis.metrics import (
    METRIC_SPECS,
    bootstrap_metrics,
    compute_metrics,
)
from engine.config.protocol import ValidationScheme
from engine.core.estimates import Estimate
from engine.models.calibration import Calibration, fit_calibration
from engine.models.registry import BlendSpec, ModelSpec
from engine.tables.arrays import BoolArray, FloatArray
from engine.validation.auc import compute_roc_auc
from engine.validation.plan import ValidationPlan
from engine.validation.runner import BenchmarkResult
from engine.validation.splits import Split
from engine.validation.task import TaskResult

# Each left-out term also trains the other terms' models. With no signal, that doubles the variance
# relative to a bootstrap of the test rows alone.
_TERM_LEFT_OUT_VARIANCE_FACTOR = 2.0


@dataclass(frozen=True, eq=False)
class ModelPerformance:
    """One model's held-out results, in the order of `plan.splits`."""

    spec: ModelSpec | BlendSpec
    plan: ValidationPlan
    results: tuple[TaskResult, ...]

    @cached_property
    def metrics_by_split(self) -> Mapping[str, FloatArray]:
        split_metrics = [
            compute_split_metrics(self.plan, *pair) for pair in self._iter_split_results()
        ]
        return {key: np.array([values[key] for values in split_metrics]) for key in METRIC_SPECS}

    @cached_property
    def metrics(self) -> Mapping[str, ReplicatedMetric]:
        """Each metric's mean over the splits, with the replicates that give its interval."""
        if self.plan.validation is ValidationScheme.FOLDS:
            ratio = self.plan.test_train_ratio
            return {
                key: aggregate_fold_values(values, ratio)
                for key, values in self.metrics_by_split.items()
            }
        # Never pool over terms: with a drifting event rate, pure noise would appear predictive.
        samples_by_split = [self._bootstrap_metrics(*pair) for pair in self._iter_split_results()]
        variance_factor = 1.0
        if self.plan.validation is ValidationScheme.TERM_LEFT_OUT:
            variance_factor = _TERM_LEFT_OUT_VARIANCE_FACTOR
        elif self.plan.validation is ValidationScheme.FORWARD:
            # Early terms train on few rows, a source of variance that the bootstrap cannot measure.
            variance_factor += self.plan.test_train_ratio
        return {
            key: ReplicatedMetric(
                float(self._compute_weighted_mean(values[:, np.newaxis])[0]),
                self._compute_weighted_mean(
                    np.array([samples[key] for samples in samples_by_split])
                ),
                variance_factor,
                math.inf,
            )
            for key, values in self.metrics_by_split.items()
        }

    @cached_property
    def estimates(self) -> Mapping[str, Estimate]:
        return {
            key: value.compute_interval(METRIC_SPECS[key].min_value)
            for key, value in self.metrics.items()
        }

    @property
    def auc(self) -> Estimate:
        return self.estimates["roc_auc"]

    @property
    def primary_metric(self) -> ReplicatedMetric:
        """The metric by which the protocol ranks models."""
        return self.metrics[self.plan.protocol.primary_metric_name]

    @property
    def thresholds(self) -> FloatArray:
        return np.array([result.threshold for result in self.results])

    @cached_property
    def probabilities(self) -> FloatArray:
        """For each of `plan.test_indices`, the mean score over the splits that tested it."""
        return self._average_by_row([result.probabilities for result in self.results])

    @cached_property
    def calibrated_probabilities(self) -> FloatArray:
        return self._average_by_row(
            [
                result.calibration.calibrate_probabilities(result.probabilities)
                for result in self.results
            ]
        )

    @cached_property
    def flagged_mask(self) -> BoolArray:
        """Whether at least half of the splits that tested each row flagged it."""
        return (
            self._average_by_row(
                [result.probabilities >= result.threshold for result in self.results]
            )
            >= 0.5
        )

    @cached_property
    def calibration_line(self) -> Calibration:
        """The line fitted to the held-out scores. Slope 1 and intercept 0 are ideal."""
        labels = np.concatenate(
            [self.plan.dataset.labels[split.test_indices] for split in self.plan.splits]
        )
        return fit_calibration(
            labels, np.concatenate([result.probabilities for result in self.results]), None
        )

    def _iter_split_results(self) -> Iterator[tuple[Split, TaskResult]]:
        return zip(self.plan.splits, self.results, strict=True)

    def _average_by_row(self, values_by_split: Sequence[FloatArray | BoolArray]) -> FloatArray:
        row_indices = np.concatenate([split.test_indices for split in self.plan.splits])
        test_positions = np.searchsorted(self.plan.test_indices, row_indices)
        return np.bincount(test_positions, weights=np.concatenate(values_by_split)) / np.bincount(
            test_positions
        )

    def _compute_weighted_mean(self, values: FloatArray) -> FloatArray:
        """Average `values` over axis 0, the splits, ignoring NaN."""
        weights = np.array(self.plan.split_weights)[:, np.newaxis] * ~np.isnan(values)
        with np.errstate(invalid="ignore"):
            means: FloatArray = np.nansum(values * weights, axis=0) / weights.sum(axis=0)
        return means

    def _bootstrap_metrics(self, split: Split, result: TaskResult) -> dict[str, FloatArray]:
        """Bootstrap one split. Every model gets the same samples, so comparisons are paired."""
        dataset = self.plan.dataset
        return bootstrap_metrics(
            dataset.labels[split.test_indices],
            result.probabilities,
            result.probabilities >= result.threshold,
            dataset.student_codes[split.test_indices],
            generator=np.random.default_rng([self.plan.protocol.seed, split.index]),
            total_row_count=len(self.plan.test_indices),
        )


def compute_split_metrics(
    plan: ValidationPlan, split: Split, result: TaskResult
) -> dict[str, float]:
    flagged_mask = result.probabilities >= result.threshold
    metrics = compute_metrics(
        plan.dataset.labels[split.test_indices], result.probabilities, flagged_mask
    )
    if _is_auc_stratified(plan):
        metrics["roc_auc"] = compute_split_auc(plan, split, result.probabilities)
    return metrics


def compute_split_auc(plan: ValidationPlan, split: Split, scores: FloatArray) -> float:
    """Return the ROC AUC of `scores`; in a stratified dataset's folds, the mean within terms."""
    labels = plan.dataset.labels[split.test_indices]
    term_codes = plan.dataset.terms.codes[split.test_indices]
    term_masks = [
        mask
        for code in (np.unique(term_codes) if _is_auc_stratified(plan) else ())
        if np.ptp(labels[mask := term_codes == code])
    ]
    if not term_masks:
        return compute_roc_auc(labels, scores)
    aucs = [compute_roc_auc(labels[mask], scores[mask]) for mask in term_masks]
    return float(np.average(aucs, weights=[mask.sum() for mask in term_masks]))


def _is_auc_stratified(plan: ValidationPlan) -> bool:
    return plan.dataset.terms.is_stratified and plan.validation is ValidationScheme.FOLDS


def rank_models(benchmark: BenchmarkResult) -> tuple[ModelPerformance, ...]:
    """Sort the finished models by primary metric, best first; ties go to the simpler model."""
    models = (
        ModelPerformance(model, benchmark.plan, benchmark.results[model.name])
        for model in benchmark.plan.protocol.models
        if model.name in benchmark.results
    )
    return tuple(sorted(models, key=lambda model: -round(model.primary_metric.value, 12)))


def evaluate_model_selection(benchmark: BenchmarkResult, leader: ModelPerformance) -> Estimate:
    """Estimate the primary metric of selecting a model by inner score within each split.

    The leader's own estimate is biased upwards, because it was selected on the test rows.
    """
    results_by_split = zip(*benchmark.results.values(), strict=True)
    selected_results = tuple(
        max(results, key=lambda result: result.inner_score) for results in results_by_split
    )
    return ModelPerformance(
        leader.spec, benchmark.plan, selected_results
    ).primary_metric.compute_interval()
