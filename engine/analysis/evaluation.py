"""Observed labels paired with one model's predictions."""

import math
from dataclasses import dataclass, replace

import numpy as np

from engine.analysis.intervals import ReplicatedMetric
from engine.analysis.metrics import METRIC_SPECS, bootstrap_metrics, compute_metrics
from engine.core.estimates import Estimate
from engine.models.calibration import Calibration, fit_calibration
from engine.tables.arrays import BoolArray, FloatArray, IntArray


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Labels and predictions for rows that the model was not trained on.

    Every array has shape (row_count,). The rows are a study's test rows or a follow-up cohort.
    """

    labels: IntArray
    # Rows with the same code belong to one student.
    student_codes: IntArray
    scores: FloatArray
    calibrated_probabilities: FloatArray
    # Each row's rank within its term as a quantile, highest probability first.
    rank_quantiles: FloatArray
    # The invited rows, and their share of each term.
    flagged_mask: BoolArray
    capacity: float
    # False if the scores only rank students, and may be neither shown nor judged as probabilities.
    has_probabilities: bool

    def __len__(self) -> int:
        return len(self.labels)

    def take_rows(self, row_indices: IntArray) -> Evaluation:
        return replace(
            self,
            labels=self.labels[row_indices],
            student_codes=self.student_codes[row_indices],
            scores=self.scores[row_indices],
            calibrated_probabilities=self.calibrated_probabilities[row_indices],
            rank_quantiles=self.rank_quantiles[row_indices],
            flagged_mask=self.flagged_mask[row_indices],
        )

    @property
    def event_rate(self) -> float:
        return float(self.labels.mean())

    def compute_expected_rate(self, row_indices: IntArray) -> float | None:
        """Return the mean calibrated probability of `row_indices`, or None if it is empty."""
        if not len(row_indices):
            return None
        return float(self.calibrated_probabilities[row_indices].mean())

    def estimate_metrics(self, seed: int) -> dict[str, Estimate]:
        """Return each metric with its 95% bootstrap interval, treating the rows as one test set.

        For the rows of several splits use `ModelPerformance.estimates`, which does not pool them.
        """
        values = compute_metrics(self.labels, self.scores, self.flagged_mask)
        replicates = bootstrap_metrics(
            self.labels,
            self.scores,
            self.flagged_mask,
            self.student_codes,
            # The random stream that a holdout study uses for its only split.
            generator=np.random.default_rng([seed, 0]),
            total_row_count=len(self),
        )
        return {
            key: ReplicatedMetric(values[key], replicates[key], 1.0, math.inf).compute_interval(
                spec.min_value
            )
            for key, spec in METRIC_SPECS.items()
        }

    def fit_calibration_line(self) -> Calibration:
        """Fit `labels` to the logit of `calibrated_probabilities`, with no bound on the slope."""
        return fit_calibration(self.labels, self.calibrated_probabilities, None)

    def compute_brier_score(self) -> float:
        """Return the Brier score of `calibrated_probabilities`."""
        return float(np.mean((self.calibrated_probabilities - self.labels) ** 2))
