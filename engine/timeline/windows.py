"""Reduction of a detail table's rows over a window of time for each row of a study."""

from typing import NamedTuple

import numpy as np

from engine.tables.arrays import BoolArray, FloatArray, IntArray

# Time is counted in steps. A counted term has two: up to the prediction day, and after it. The
# uncounted terms that follow it take the next two.
STEPS_PER_TERM = 4
# Makes the step of position -1, which precedes the calendar, non-negative.
_STEP_OFFSET = STEPS_PER_TERM


class RowWindows(NamedTuple):
    """For each study row, a half-open range of `WindowReducer.row_indices`."""

    start_indices: IntArray
    end_indices: IntArray

    @property
    def empty_mask(self) -> BoolArray:
        return self.start_indices >= self.end_indices


class WindowReducer:
    """Sorts the detail rows by student and time, so that every window is a contiguous range.

    Keys are non-negative, or -1 for none. `positions` are as in `TermCalendar.compute_positions`,
    and `late_mask` marks the rows dated after the prediction day of their term.
    """

    def __init__(
        self,
        study_keys: IntArray,
        detail_keys: IntArray,
        positions: FloatArray,
        late_mask: BoolArray,
    ) -> None:
        usable_indices = np.flatnonzero(~np.isnan(positions) & (detail_keys >= 0))
        steps = (STEPS_PER_TERM * positions[usable_indices]).astype(np.int64)
        steps += late_mask[usable_indices] + _STEP_OFFSET
        self._key_stride = 2 * (int(steps.max(initial=0)) // 2 + 1)
        sort_keys = detail_keys[usable_indices].astype(np.int64) * self._key_stride + steps
        sort_indices = np.argsort(sort_keys, kind="stable")
        self._sort_keys = sort_keys[sort_indices]
        self._study_offsets = study_keys.astype(np.int64) * self._key_stride
        self.row_indices = usable_indices[sort_indices]

    @property
    def term_start_mask(self) -> BoolArray:
        """For each of `row_indices`, whether it is a student's first row in a term."""
        return np.not_equal(np.diff(self._sort_keys // 2, prepend=-1), 0)

    def find_windows(self, first_steps: IntArray | None, last_steps: IntArray) -> RowWindows:
        """Return the rows from `first_steps`, or the earliest, to `last_steps` inclusive."""

        def search_steps(steps: IntArray | int) -> IntArray:
            offsets = np.clip(steps + _STEP_OFFSET, 0, self._key_stride)
            return np.asarray(np.searchsorted(self._sort_keys, self._study_offsets + offsets))

        start_indices = search_steps(-_STEP_OFFSET if first_steps is None else first_steps)
        return RowWindows(start_indices, np.maximum(start_indices, search_steps(last_steps + 1)))

    def find_term_windows(self, term_indices: IntArray) -> RowWindows:
        """Return the rows of one counted term for each study row; none where its index is -1."""
        first_steps = STEPS_PER_TERM * term_indices
        return self.find_windows(first_steps, first_steps + np.where(term_indices < 0, -1, 1))


def reduce_windows(ufunc: np.ufunc, values: FloatArray, windows: RowWindows) -> FloatArray:
    """Reduce `values`, ordered as `WindowReducer.row_indices`. An empty window gives NaN."""
    # Sort the windows, because `reduceat` also reduces the gap between consecutive windows.
    sort_indices = np.argsort(windows.start_indices, kind="stable")
    boundaries = np.column_stack([indices[sort_indices] for indices in windows]).ravel()
    result = np.empty(len(sort_indices))
    result[sort_indices] = ufunc.reduceat(np.concatenate((values, [0])), boundaries)[::2]
    return np.where(windows.empty_mask, np.nan, result)


def compute_group_medians(
    values: FloatArray, group_codes: IntArray, group_count: int
) -> FloatArray:
    """Return the lower median of each group's `values`, or NaN for an empty group."""
    sizes = np.bincount(group_codes, minlength=group_count)
    sorted_values = np.concatenate((values[np.lexsort((values, group_codes))], [np.nan]))
    return np.where(sizes > 0, sorted_values[np.cumsum(sizes) - sizes // 2 - 1], np.nan)
