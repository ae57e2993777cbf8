"""The one-sided test: a group of rows holds many of one class and almost none of the other."""

from collections.abc import Iterator
from math import inf

import numpy as np

from engine.checks.leakage_sample import Contrast, LeakageSample
from engine.checks.leakage_statistics import (
    MIN_CLASS_SHARE,
    LeakageSignal,
    compute_leave_pair_out_auc,
    compute_one_sided_p_value,
    compute_ordinal_auc,
    count_rows_by_level,
    detect_leakage_signal,
    list_one_sided_groups,
)
from engine.config.study import ColumnType
from engine.core.messages import Message, _
from engine.outcomes.population.aggregates import AggregateColumn
from engine.tables.arrays import IntArray
from engine.tables.table import Column

SIGNAL_MESSAGES = {
    LeakageSignal.PREDICTS: _("On its own it tells the outcome almost perfectly."),
    LeakageSignal.BLANKS: _("Whether it is blank gives the outcome away."),
}
# Each pair is indexed by the class that holds the group: non-events, then events.
_LEVEL_MESSAGES = (
    _("One of its values is common among students who stayed, and almost absent among leavers."),
    _("One of its values is common among leavers, and almost absent among students who stayed."),
)
_LOWEST_MESSAGES = (
    _("It is zero, or at its lowest, for many students who stayed and for almost no leaver."),
    _("It is zero, or at its lowest, for many leavers and for almost nobody who stayed."),
)
_ABOVE_LOWEST_MESSAGES = (
    _("It is zero, or at its lowest, for almost every leaver, unlike for students who stayed."),
    _("It is zero, or at its lowest, for almost everyone who stayed, unlike for leavers."),
)
# No more levels than this can each hold `MIN_CLASS_SHARE` of one of the two classes.
_MAX_TESTED_LEVEL_COUNT = round(2 / MIN_CLASS_SHARE)
_MIN_DATED_NON_EVENT_SHARE = 0.25
# An honours programme may have no leaver by chance, so its ratio must be shown to exceed this.
_MIN_NON_EVENT_NULL_RATIO = 2.0
# A band of a graded category is more extreme than the zero of a number with the same AUC.
_LEVEL_NULL_RATIO_EXPONENT = 3
_NUMBER_NULL_RATIO_EXPONENT = 2


def count_one_sided_tests(sample: LeakageSample, column: Column) -> int:
    """Return an upper bound on the number of groups that `detect_one_sided_group` tests."""
    group_count = (
        min(len(column.values.levels), _MAX_TESTED_LEVEL_COUNT) if column.numbers is None else 4
    )
    return (group_count + 2) * len(sample.student_contrasts)


def detect_one_sided_group(
    sample: LeakageSample, column: Column, is_student_level: bool, significance_level: float
) -> Message | None:
    """Test the blanks of `column`, and each of its levels or else its zero and its minimum."""
    min_non_event_share = MIN_CLASS_SHARE
    if sample.context.config.is_per_term and not is_student_level:
        # Almost nobody leaves in the last terms of a programme, which a dated column may indicate.
        is_derived = isinstance(column, AggregateColumn)
        min_non_event_share = inf if is_derived else _MIN_DATED_NON_EVENT_SHARE
    for contrast in sample.get_contrasts(is_student_level):
        counts = count_rows_by_level(column, contrast.row_indices, contrast.event_mask)
        if signal := _detect_signal_among_students(sample, column, contrast, counts):
            return SIGNAL_MESSAGES[signal]
        for message, p_value in _iter_group_tests(column, counts, contrast, min_non_event_share):
            if p_value < significance_level:
                return message
    return None


def _detect_signal_among_students(
    sample: LeakageSample, column: Column, contrast: Contrast, counts: IntArray
) -> LeakageSignal | None:
    """Apply the AUC tests to a contrast that `ColumnProfile` does not cover."""
    if (
        sample.context.outcome.survival_times is None
        or contrast.is_early_exit
        or np.array_equal(contrast.event_mask, sample.row_contrast.event_mask)
    ):
        return None
    is_ordered = column.numbers is not None or column.is_ordered
    return detect_leakage_signal(counts[1:][counts[1:].any(axis=1)], counts[0], is_ordered)


def _iter_group_tests(
    column: Column, counts: IntArray, contrast: Contrast, min_non_event_share: float
) -> Iterator[tuple[Message, float]]:
    """Yield the message and p-value of each one-sided group. Row 0 of `counts` is the blanks."""
    totals, level_counts = contrast.class_totals, counts[1:]
    filled_counts = level_counts.sum(axis=0)
    blank_groups = np.array([counts[0], filled_counts])
    for index, common_class in list_one_sided_groups(blank_groups, totals, min_non_event_share):
        p_value = compute_one_sided_p_value(
            blank_groups[index], totals, common_class, contrast.design_effect
        )
        yield SIGNAL_MESSAGES[LeakageSignal.BLANKS], p_value
    if column.numbers is None:
        codes = np.arange(len(level_counts))
        group_sets = [(level_counts, _LEVEL_MESSAGES)]
    elif column.column_type is ColumnType.NUMBER:
        present_codes = np.flatnonzero(level_counts[:, 0] + level_counts[:, 1])
        codes = np.append(present_codes[:1], column.values.codes[column.numbers == 0][:1])
        group_sets = [
            (level_counts[codes], _LOWEST_MESSAGES),
            (filled_counts - level_counts[codes], _ABOVE_LOWEST_MESSAGES),
        ]
    else:
        return
    for groups, messages in group_sets:
        for index, common_class in list_one_sided_groups(groups, totals, min_non_event_share):
            other_counts = np.delete(level_counts, codes[index], axis=0)
            null_ratio = _estimate_null_ratio(column, other_counts, common_class)
            p_value = compute_one_sided_p_value(
                groups[index], totals, common_class, contrast.design_effect, null_ratio
            )
            yield messages[common_class], p_value


def _estimate_null_ratio(column: Column, other_counts: IntArray, common_class: int) -> float:
    """Return the ratio of class shares that the column's other levels would explain in one level.

    The extreme level of a strong predictor is one-sided too, but as the end of a gradient. The
    ratio is a power of the odds of the AUC in `other_counts`: 1 at 0.5, and 9 or 27 at 0.75.
    """
    min_ratio = 1.0 if common_class else _MIN_NON_EVENT_NULL_RATIO
    if not other_counts.sum(axis=0).all():
        return min_ratio
    if column.numbers is None:
        auc, exponent = compute_leave_pair_out_auc(other_counts), _LEVEL_NULL_RATIO_EXPONENT
    else:
        auc, exponent = compute_ordinal_auc(other_counts), _NUMBER_NULL_RATIO_EXPONENT
    return max(min_ratio, (auc / max(0.01, 1 - auc)) ** exponent)
