"""Detection of terms that an export covers only in part, overall or for one group of students."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import bdtr

from engine.tables.arrays import BoolArray, FloatArray, IntArray
from engine.timeline.states import Timeline

# A term is incomplete if the share who continue into it is under this fraction of the usual one.
_MAX_INCOMPLETE_RATIO = 0.7
# A group explains an overall shortfall if the other students continue at this fraction or more.
_MIN_NORMAL_RATIO = 0.85
# A group stays unobserved while it has under this fraction of its former enrolment.
_MAX_VANISHED_RATIO = 0.1
# Students continue less often in their first two terms, so each is compared with its like.
_STRATUM_COUNT = 3
_MIN_REFERENCE_COUNT = 20
_SIGNIFICANCE_LEVEL = 0.05


@dataclass(frozen=True)
class CoverageGap:
    """A term into which too few students of one group continue."""

    # An index into the groupings and the group's code, or `None` for all students.
    group: tuple[int, int] | None
    term_index: int
    continuing_share: float
    usual_share: float


class _Continuation(NamedTuple):
    """Matrices of shape (groups, terms), by the term from which students continue."""

    student_counts: IntArray
    continuing_counts: IntArray
    usual_shares: FloatArray
    low_mask: BoolArray


def detect_coverage_gaps(
    timeline: Timeline,
    groupings: Sequence[IntArray],
    season_codes: IntArray,
    complete_term_indices: Sequence[int],
) -> tuple[list[CoverageGap], BoolArray]:
    """Return the gaps, and the mask for `Timeline.uncovered_mask`.

    Each of `groupings` gives every record a non-negative group code, and an earlier grouping takes
    precedence. `season_codes` has one item per term. No gap is found in `complete_term_indices`.
    """
    expected_mask = timeline.enrolled_mask & (
        timeline.term_indices + timeline.absent_term_count < timeline.degree_indices[:, None]
    )
    expected_mask[:, -1] = False
    unit_codes, term_indices = np.nonzero(expected_mask)
    continued_mask = timeline.enrolled_mask[unit_codes, term_indices + 1]
    record_indices = timeline.record_indices[unit_codes, term_indices]
    strata = timeline.term_numbers[unit_codes, term_indices].clip(1, _STRATUM_COUNT) - 1
    single_group = np.zeros(timeline.record_indices.max() + 1, np.int64)
    term_count = timeline.current_index + 1
    test_count = sum(
        len(np.unique(codes[record_indices] * term_count + term_indices))
        for codes in (*groupings, single_group)
    )
    testable_mask = ~np.isin(timeline.term_indices + 1, complete_term_indices)
    uncovered_mask = np.zeros(expected_mask.shape, bool)

    def measure_continuation(group_codes: IntArray) -> _Continuation:
        cell_mask = ~uncovered_mask[unit_codes, term_indices + 1]
        shape = int(group_codes.max()) + 1, _STRATUM_COUNT, term_count
        cell_codes = np.ravel_multi_index(
            (group_codes[record_indices], strata, term_indices), shape
        )
        cell_codes = cell_codes[cell_mask]
        student_counts, continuing_counts = (
            np.bincount(codes, minlength=math.prod(shape)).reshape(shape)
            for codes in (cell_codes, cell_codes[continued_mask[cell_mask]])
        )
        return _test_continuation(student_counts, continuing_counts, season_codes, test_count)

    gaps = []
    for grouping_index, group_codes in enumerate((*groupings, single_group)):
        continuation = measure_continuation(group_codes)
        gap_mask = continuation.low_mask & testable_mask
        is_overall = grouping_index == len(groupings)
        if gap_mask.any() and not is_overall:
            overall_low_mask = measure_continuation(single_group).low_mask[0]
            gap_mask &= ~overall_low_mask | _are_other_groups_normal(continuation)
        for group_code, term_index in np.argwhere(gap_mask).tolist():
            cell = group_code, term_index
            gap = CoverageGap(
                None if is_overall else (grouping_index, group_code),
                term_index + 1,
                float(continuation.continuing_counts[cell] / continuation.student_counts[cell]),
                float(continuation.usual_shares[cell]),
            )
            gaps.append(gap)
            _mark_gap(uncovered_mask, timeline, group_codes == group_code, term_index)
    return gaps, uncovered_mask


def _test_continuation(
    student_counts: IntArray, continuing_counts: IntArray, season_codes: IntArray, test_count: int
) -> _Continuation:
    """Compare each term with its group's other terms of that season or, if too few, of any.

    The counts have shape (groups, strata, terms). A stratum with no reference is not tested.
    """
    other_term_mask = ~np.eye(len(season_codes), dtype=bool)
    same_season_mask = other_term_mask & (season_codes[:, None] == season_codes)
    has_season_mask = student_counts @ same_season_mask >= _MIN_REFERENCE_COUNT
    reference_counts, reference_continuing_counts = (
        np.where(has_season_mask, counts @ same_season_mask, counts @ other_term_mask)
        for counts in (student_counts, continuing_counts)
    )
    # Laplace's rule, because under a usual share of 1 a single leaver would be significant.
    stratum_shares = (reference_continuing_counts + 1) / (reference_counts + 2)
    student_counts, continuing_counts, expected_counts = (
        (counts * (reference_counts >= _MIN_REFERENCE_COUNT)).sum(axis=1)
        for counts in (student_counts, continuing_counts, student_counts * stratum_shares)
    )
    usual_shares = expected_counts / np.maximum(student_counts, 1)
    low_mask = (continuing_counts < _MAX_INCOMPLETE_RATIO * expected_counts) & (
        bdtr(continuing_counts, student_counts, usual_shares) * test_count < _SIGNIFICANCE_LEVEL
    )
    return _Continuation(student_counts, continuing_counts, usual_shares, low_mask)


def _are_other_groups_normal(continuation: _Continuation) -> BoolArray:
    """Return, for each term, whether the groups that are not low continue about as usual."""
    other_mask = ~continuation.low_mask
    expected_counts = continuation.usual_shares * continuation.student_counts
    normal_mask: BoolArray = (continuation.continuing_counts * other_mask).sum(
        axis=0
    ) > _MIN_NORMAL_RATIO * (expected_counts * other_mask).sum(axis=0)
    return normal_mask


def _mark_gap(
    uncovered_mask: BoolArray, timeline: Timeline, group_record_mask: BoolArray, term_index: int
) -> None:
    """Mark the group as uncovered after `term_index`, for as long as it has almost no records."""
    group_cell_mask = timeline.enrolled_mask & group_record_mask[timeline.record_indices]
    enrolment_counts = group_cell_mask.sum(axis=0)
    later_counts = enrolment_counts[term_index + 1 :]
    vanished_mask = later_counts < _MAX_VANISHED_RATIO * enrolment_counts[term_index]
    gap_length = max(1, int(np.logical_and.accumulate(vanished_mask).sum()))
    last_indices = timeline.last_enrolled_indices[:, term_index].astype(np.int64)
    member_mask = timeline.get_cells(group_cell_mask, np.arange(len(last_indices)), last_indices)
    uncovered_mask[member_mask, term_index + 1 : term_index + 1 + gap_length] = True
