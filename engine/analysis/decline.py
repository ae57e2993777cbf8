"""Detection of a model that ranks the latest tested terms worse than the earlier ones."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from engine.analysis.intervals import ReplicatedMetric
from engine.analysis.metrics import bootstrap_metrics
from engine.analysis.performance import ModelPerformance
from engine.analysis.significance import SIGNIFICANCE_LEVEL
from engine.config.protocol import ValidationScheme
from engine.core.messages import Message, Text, _
from engine.pipeline.dataset import Dataset
from engine.tables.arrays import FloatArray, IntArray
from engine.validation.auc import compute_auc_variance, compute_roc_auc
from engine.validation.term_splits import TermPeriod, merge_small_terms


@dataclass(frozen=True, eq=False)
class Decline:
    """The latest periods, in which the AUC is significantly lower than in those before them."""

    # Chronological. Their `row_indices` index the tested rows.
    periods: tuple[TermPeriod, ...]
    term_names: tuple[str, ...]
    auc: ReplicatedMetric
    earlier_auc: float

    @property
    def row_indices(self) -> IntArray:
        """The ascending indices, into the tested rows, of the rows of `periods`."""
        return np.sort(np.concatenate([period.row_indices for period in self.periods]))

    @property
    def title(self) -> Text:
        """The first and last of `term_names`."""
        low, high = self.term_names[0], self.term_names[-1]
        return low if low == high else _("{low} to {high}", low=low, high=high)

    @property
    def message(self) -> Message:
        return _(
            "The model ranks the latest students clearly worse: a ROC AUC of {latest:.3f} in "
            "{terms}, against {earlier:.3f} before. The verdict rests on those students alone.",
            latest=self.auc.value,
            terms=self.title,
            earlier=self.earlier_auc,
        )


def detect_decline(model: ModelPerformance, test_dataset: Dataset) -> Decline | None:
    """Return the decline of `model` on `test_dataset`, the plan's tested rows, or None.

    Held-out scores are compared within periods, so any validation scheme will do.
    """
    if len(periods := _list_periods(model, test_dataset)) < 2:
        return None
    labels, scores = test_dataset.labels, model.probabilities
    period_rows = [period.row_indices for period in periods]
    aucs = np.array([compute_roc_auc(labels[rows], scores[rows]) for rows in period_rows])
    variances = np.array(
        [
            compute_auc_variance(labels[rows], scores[rows], test_dataset.student_codes[rows])
            for rows in period_rows
        ]
    )
    sizes = np.array([len(rows) for rows in period_rows], dtype=float)
    if not (start_index := find_decline_start(aucs, variances, sizes)):
        return None
    latest_periods = tuple(periods[start_index:])
    term_codes = np.unique(test_dataset.terms.codes[np.concatenate(period_rows[start_index:])])
    return Decline(
        latest_periods,
        tuple(test_dataset.terms.names[code] for code in term_codes),
        _bootstrap_auc(model, test_dataset, latest_periods),
        float(np.average(aucs[:start_index], weights=sizes[:start_index])),
    )


def find_decline_start(aucs: FloatArray, variances: FloatArray, sizes: FloatArray) -> int:
    """Return the index of the first period after the last significant drop, or 0 if there is none.

    Each cut is tested, with a Bonferroni correction, and the search is repeated after the most
    significant one (binary segmentation). The arrays have one item per period, oldest first.
    """
    if len(aucs) < 2:
        return 0

    def compute_z_score(cut_index: int) -> float:
        earlier_sizes, later_sizes = sizes[:cut_index], sizes[cut_index:]
        contrast = np.r_[earlier_sizes / earlier_sizes.sum(), -later_sizes / later_sizes.sum()]
        standard_error = math.sqrt(contrast**2 @ variances)
        return float(contrast @ aucs) / max(standard_error, 1e-6)

    z_scores = [compute_z_score(cut_index) for cut_index in range(1, len(aucs))]
    if max(z_scores) <= ndtri(1 - SIGNIFICANCE_LEVEL / 2 / len(z_scores)):
        return 0
    cut_index = 1 + int(np.argmax(z_scores))
    return cut_index + find_decline_start(
        aucs[cut_index:], variances[cut_index:], sizes[cut_index:]
    )


def compute_mean_auc(periods: Sequence[TermPeriod], labels: IntArray, scores: FloatArray) -> float:
    """Return the mean of the AUCs within `periods`, weighted by their row counts."""
    period_rows = [period.row_indices for period in periods]
    aucs = [compute_roc_auc(labels[rows], scores[rows]) for rows in period_rows]
    return float(np.average(aucs, weights=[len(rows) for rows in period_rows]))


def _list_periods(model: ModelPerformance, test_dataset: Dataset) -> list[TermPeriod]:
    """Return the tested periods, oldest first, with indices into `test_dataset`."""
    plan = model.plan
    if not plan.validation.is_term_based:
        return merge_small_terms(test_dataset)
    return [
        TermPeriod(
            split.name,
            int(plan.dataset.terms.codes[split.test_indices].min()),
            np.searchsorted(plan.test_indices, split.test_indices),
        )
        for split in plan.splits
    ]


def _bootstrap_auc(
    model: ModelPerformance, test_dataset: Dataset, periods: Sequence[TermPeriod]
) -> ReplicatedMetric:
    """Return `compute_mean_auc`, with replicates from resampling students within each period."""
    plan, labels, scores = model.plan, test_dataset.labels, model.probabilities
    sizes = [len(period.row_indices) for period in periods]
    replicates = [
        bootstrap_metrics(
            labels[period.row_indices],
            scores[period.row_indices],
            model.flagged_mask[period.row_indices],
            test_dataset.student_codes[period.row_indices],
            generator=np.random.default_rng([plan.protocol.seed, period.first_term_index]),
            total_row_count=len(test_dataset),
        )["roc_auc"]
        for period in periods
    ]
    variance_factor = model.metrics["roc_auc"].variance_factor
    if plan.validation is ValidationScheme.FOLDS:
        # These rows also train each other's models, in proportion to their share of all rows.
        variance_factor = 1 + sum(sizes) / len(test_dataset)
    return ReplicatedMetric(
        compute_mean_auc(periods, labels, scores),
        np.average(replicates, axis=0, weights=sizes),
        variance_factor,
        math.inf,
    )
