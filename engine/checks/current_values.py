"""Detection of a column that is not yet filled in for the students who would be scored now."""

import numpy as np

from engine.checks.leakage_sample import LeakageSample
from engine.checks.leakage_statistics import compute_fisher_p_value, compute_ordinal_auc
from engine.core.messages import Message, _
from engine.outcomes.outcome import UNKNOWN
from engine.tables.arrays import BoolArray, IntArray
from engine.tables.table import MISSING_CODE, Column

_MIN_TERM_ROW_COUNT = 10
# Enough terms to include the same season as the current one.
_REFERENCE_TERM_COUNT = 4
# The greatest share of filled rows now, relative to that of each reference term.
_MAX_RELATIVE_FILLED_SHARE = 0.2
_MIN_PLACEHOLDER_SHARE = 0.95
_MAX_REFERENCE_PLACEHOLDER_SHARE = 0.5
_MIN_SHIFT_AUC = 0.9
# A column that moves this much between past terms follows the calendar, like a year of birth.
_MIN_TREND_AUC = 0.75


class CurrentComparison:
    """Compares the rows to be scored now with those of each of the latest labelled terms."""

    def __init__(self, sample: LeakageSample, is_student_level: bool) -> None:
        """For a student-level column, each student counts once, in their earliest term."""
        outcome = sample.context.outcome
        row_indices = (
            sample.student_row_indices if is_student_level else np.arange(len(outcome.labels))
        )
        self._current_indices = row_indices[outcome.current_student_mask[row_indices]]
        labelled_indices = row_indices[outcome.model_labels[row_indices] != UNKNOWN]
        term_codes = sample.term_codes[labelled_indices]
        term_sizes = np.bincount(term_codes[term_codes != MISSING_CODE])
        self._reference_indices = [
            labelled_indices[term_codes == code]
            for code in np.flatnonzero(term_sizes >= _MIN_TERM_ROW_COUNT)[-_REFERENCE_TERM_COUNT:]
        ]

    def detect_difference(self, column: Column, significance_level: float) -> Message | None:
        """Return how the current rows of `column` differ from every reference term, or None."""
        if len(self._current_indices) < _MIN_TERM_ROW_COUNT or not self._reference_indices:
            return None
        # Shape (reference terms + 1, levels + 1). The last row is current, and column 0 is blank.
        counts = np.array(
            [
                np.bincount(
                    column.values.codes[indices] - MISSING_CODE,
                    minlength=len(column.values.levels) + 1,
                )
                for indices in (*self._reference_indices, self._current_indices)
            ]
        )
        if _is_blank_now(counts, significance_level):
            return _(
                "It is blank for nearly all the students who would be scored now, so it seems to "
                "be filled in later."
            )
        level_counts = counts[:, 1:]
        # A value that a whole cohort shares, such as an unemployment rate, is new in each term.
        if (
            level_counts.sum(axis=1).min() < _MIN_TERM_ROW_COUNT
            or np.count_nonzero(level_counts[:-1], axis=1).min() < 2
        ):
            return None
        if _has_placeholder_now(level_counts, significance_level):
            return _(
                "It has one value for nearly all the students who would be scored now, unlike "
                "for earlier students, so it seems to be updated later."
            )
        if column.numbers is not None and _is_shifted_now(level_counts, significance_level):
            return _("It is on another scale for the students who would be scored now.")
        return None


def _is_blank_now(counts: IntArray, significance_level: float) -> bool:
    filled_shares = 1 - counts[:, 0] / counts.sum(axis=1)
    return bool(
        filled_shares[-1] < _MAX_RELATIVE_FILLED_SHARE * filled_shares[:-1].min()
    ) and _is_rarer_now(counts, np.arange(counts.shape[1]) > 0, significance_level)


def _has_placeholder_now(level_counts: IntArray, significance_level: float) -> bool:
    mode_code = level_counts[-1].argmax()
    shares = level_counts[:, mode_code] / level_counts.sum(axis=1)
    return bool(
        shares[-1] >= _MIN_PLACEHOLDER_SHARE
        and shares[:-1].max() <= _MAX_REFERENCE_PLACEHOLDER_SHARE
    ) and _is_rarer_now(
        level_counts, np.arange(level_counts.shape[1]) != mode_code, significance_level
    )


def _is_shifted_now(level_counts: IntArray, significance_level: float) -> bool:
    reference_counts, current_counts = level_counts[:-1], level_counts[-1]
    if any(
        compute_ordinal_auc(np.column_stack([counts, current_counts])) < _MIN_SHIFT_AUC
        for counts in reference_counts
    ) or (compute_ordinal_auc(reference_counts[[0, -1]].T) >= _MIN_TREND_AUC):
        return False
    # Mood's median test, in both directions.
    cumulative_counts = np.cumsum(level_counts.sum(axis=0))
    median_code = cumulative_counts.searchsorted(cumulative_counts[-1] / 2)
    codes = np.arange(len(cumulative_counts))
    return any(
        _is_rarer_now(level_counts, level_mask, significance_level / 2)
        for level_mask in (codes >= median_code, codes <= median_code)
    )


def _is_rarer_now(counts: IntArray, level_mask: BoolArray, significance_level: float) -> bool:
    """Return whether the levels in `level_mask` are significantly rarer in the last row."""
    pooled_counts = np.array([counts[-1], counts[:-1].sum(axis=0)])
    group_counts = pooled_counts[:, level_mask].sum(axis=1)
    return compute_fisher_p_value(group_counts, pooled_counts.sum(axis=1), 0) < significance_level
