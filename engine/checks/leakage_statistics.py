"""Statistical tests of whether a single column leaks the outcome.

A count array has shape (level_count, 2), with non-events in column 0 and events in column 1;
`missing_counts` has shape (2,). No model is fitted and nothing is sampled, so the result does not
depend on row order.
"""

from enum import Enum, auto
from math import exp, lgamma, log

import numpy as np

from engine.tables.arrays import BoolArray, FloatArray, IntArray
from engine.tables.table import MISSING_CODE, Column

_MIN_LEAK_COLUMN_AUC = 0.97
_MIN_LEAK_MISSINGNESS_AUC = 0.90
_MIN_GROUP_ROW_COUNT = 10
MIN_CLASS_SHARE = 0.1
_MIN_CLASS_SHARE_RATIO = 50
# For all tests of one kind on one table. It is divided by their number (Bonferroni).
FAMILY_SIGNIFICANCE_LEVEL = 0.01
# With fewer distinct label permutations than this, any column may match the labels by chance.
_MIN_LABEL_PERMUTATION_COUNT = 200
_QUANTILE_BIN_COUNT = 20


class LeakageSignal(Enum):
    """How a column reveals the outcome."""

    PREDICTS = auto()  # its values separate the classes almost perfectly
    BLANKS = auto()  # its missingness reveals the class


def count_rows_by_level(column: Column, row_indices: IntArray, event_mask: BoolArray) -> IntArray:
    """Return the count array of `column` over `row_indices`, after a row for missing values."""
    shifted_codes = column.values.codes[row_indices].astype(np.intp) - MISSING_CODE
    cell_count = 2 * len(column.values.levels) + 2
    return np.bincount(2 * shifted_codes + event_mask, minlength=cell_count).reshape(-1, 2)


def detect_leakage_signal(
    level_counts: IntArray, missing_counts: IntArray, is_ordered: bool
) -> LeakageSignal | None:
    """Return the first signal that the counts show, or None if there is none or too few rows."""
    filled_counts = level_counts.sum(axis=0)
    class_totals = filled_counts + missing_counts
    if _compute_log_binomial(class_totals.sum(), class_totals[1]) < log(
        _MIN_LABEL_PERMUTATION_COUNT
    ):
        return None
    if compute_ordinal_auc(np.vstack([missing_counts, filled_counts])) >= _MIN_LEAK_MISSINGNESS_AUC:
        return LeakageSignal.BLANKS
    if compute_column_auc(level_counts, missing_counts, is_ordered) >= _MIN_LEAK_COLUMN_AUC:
        return LeakageSignal.PREDICTS
    return None


def compute_column_auc(level_counts: IntArray, missing_counts: IntArray, is_ordered: bool) -> float:
    """Return the out-of-sample AUC of the column as the only predictor.

    For an ordered column this is the maximum over its own order, its levels and its quantile bins.
    """
    if not is_ordered or not len(level_counts):
        return compute_leave_pair_out_auc(np.vstack([missing_counts, level_counts]))
    # The column's own order needs no fitting. Quantile bins detect a class that is concentrated in
    # the middle of the range.
    ordinal_aucs = (
        compute_ordinal_auc(np.vstack(blocks))
        for blocks in ([missing_counts, level_counts], [level_counts, missing_counts])
    )
    level_sizes = level_counts.sum(axis=1)
    bin_indices = (np.cumsum(level_sizes) - level_sizes) * _QUANTILE_BIN_COUNT // level_sizes.sum()
    binned_counts = np.add.reduceat(level_counts, np.unique(bin_indices, return_index=True)[1])
    held_out_aucs = (
        compute_leave_pair_out_auc(np.vstack([missing_counts, counts]))
        for counts in (level_counts, binned_counts)
    )
    return max(*ordinal_aucs, *held_out_aucs)


def compute_leave_pair_out_auc(counts: IntArray) -> float:
    """Return the AUC of per-level event rates, holding out each (event, non-event) pair in turn."""
    non_event_counts = counts[:, 0].astype(float)
    event_counts = counts[:, 1].astype(float)
    prevalence = event_counts.sum() / counts.sum()
    # Replace the held-out row with a pseudo-observation equal to the prevalence.
    level_sizes = np.maximum(non_event_counts + event_counts, 1)
    event_scores = (event_counts - 1 + prevalence) / level_sizes
    non_event_scores = (event_counts + prevalence) / level_sizes
    # Round so that mathematically equal scores tie despite floating-point error.
    event_scores, non_event_scores = event_scores.round(12), non_event_scores.round(12)
    outranked_counts = _sum_weights_below(non_event_scores, non_event_counts, event_scores)
    # A pair within one level is a tie, but was counted above as discordant, so add half of it.
    concordant_count = (event_counts * (outranked_counts + non_event_counts / 2)).sum()
    return float(concordant_count / (event_counts.sum() * non_event_counts.sum()))


def _sum_weights_below(
    scores: FloatArray, weights: FloatArray, thresholds: FloatArray
) -> FloatArray:
    """Return, for each threshold, the total weight of lower `scores` plus half that of ties."""
    sorted_indices = np.argsort(scores)
    sorted_scores = scores[sorted_indices]
    cumulative_weights = np.concatenate(([0.0], np.cumsum(weights[sorted_indices])))
    left_indices = sorted_scores.searchsorted(thresholds, "left")
    right_indices = sorted_scores.searchsorted(thresholds, "right")
    return np.asarray((cumulative_weights[left_indices] + cumulative_weights[right_indices]) / 2)


def compute_ordinal_auc(counts: IntArray) -> float:
    """Return the AUC of the level order, ascending or descending, whichever is higher."""
    non_event_counts = counts[:, 0].astype(float)
    event_counts = counts[:, 1].astype(float)
    concordant_count = (event_counts * (np.cumsum(non_event_counts) - non_event_counts / 2)).sum()
    auc = float(concordant_count / (event_counts.sum() * non_event_counts.sum()))
    return max(auc, 1 - auc)


def list_one_sided_groups(
    group_counts: IntArray, class_totals: IntArray, min_non_event_share: float = MIN_CLASS_SHARE
) -> list[list[int]]:
    """Return [group index, class] where a group has much of that class, and little of the other.

    `group_counts` is a count array, and `class_totals` has shape (2,). Significance is not tested.
    """
    shares = group_counts / class_totals
    min_shares = np.maximum(
        [min_non_event_share, MIN_CLASS_SHARE], _MIN_CLASS_SHARE_RATIO * shares[:, ::-1]
    )
    one_sided_mask = (shares >= min_shares) & (group_counts >= _MIN_GROUP_ROW_COUNT)
    index_pairs: list[list[int]] = np.argwhere(one_sided_mask).tolist()
    return index_pairs


def compute_one_sided_p_value(
    group_counts: IntArray,
    class_totals: IntArray,
    common_class: int,
    design_effect: float,
    null_ratio: float = 1.0,
) -> float:
    """Test that a group's share of `common_class` is over `null_ratio` times that of the other.

    Both arrays have shape (2,), and are divided by `design_effect`. The test is Fisher's, with the
    other class thinned by `null_ratio`.
    """
    divisors = np.where(np.arange(2) == common_class, 1, null_ratio)
    counts = np.round(group_counts / design_effect).astype(int)
    totals = np.round(class_totals / design_effect / divisors).astype(int)
    return compute_fisher_p_value(counts, np.maximum(totals, counts), 1 - common_class)


def compute_fisher_p_value(
    group_counts: IntArray, class_totals: IntArray, rare_class: int
) -> float:
    """Return the probability that a random group of that size has as few rows of `rare_class`.

    Both arrays have shape (2,).
    """
    group_size = int(group_counts.sum())
    rare_class_total = int(class_totals[rare_class])
    other_class_total = int(class_totals[1 - rare_class])
    log_combination_count = _compute_log_binomial(rare_class_total + other_class_total, group_size)
    return sum(
        exp(
            _compute_log_binomial(rare_class_total, rare_count)
            + _compute_log_binomial(other_class_total, group_size - rare_count)
            - log_combination_count
        )
        for rare_count in range(
            max(0, group_size - other_class_total), int(group_counts[rare_class]) + 1
        )
    )


def _compute_log_binomial(n: int, k: int) -> float:
    return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1)
