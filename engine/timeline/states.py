"""The timeline: the state of each student in each counted term, up to the current one."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np

from engine.tables.arrays import BoolArray, FloatArray, IntArray

# The outcome of one term of enrolment. The values are those of the labels.
LEFT, STAYED, UNDETERMINED = 1, 0, -1


class EnrolmentState(IntEnum):
    NOT_ENTERED = 0
    ENROLLED = 1
    # Not enrolled, and with no degree. It is a stop-out if the student returns.
    ABSENT = 2
    GRADUATED = 3
    # Death and the like.
    EXCLUDED = 4
    # In another programme, of which the file has no record.
    MOVED = 5
    UNOBSERVED = 6
    # A register's leave of absence, which has not ended yet.
    ON_LEAVE = 7


@dataclass(frozen=True, eq=False)
class Timeline:
    """Matrices have shape (units, terms), and their last term is the current one.

    A unit is a person or an enrolment.
    """

    # The record that describes the unit in each term that it attended, or -1.
    record_indices: IntArray
    # The state that a record says follows each attended term, or ENROLLED if none does.
    recorded_next_states: IntArray
    # For each unit, the term of its first degree, or infinity.
    degree_indices: FloatArray
    # The number of consecutive terms of absence that make a leaver.
    absent_term_count: int
    # Terms in which the source is incomplete for the unit, even if the unit has a record in them.
    uncovered_mask: BoolArray | None = None
    # If the source records no degrees: for each record, the term of study in which its programme
    # appears to end.
    programme_lengths: IntArray | None = None
    # For each unit, whether it may have entered before the source begins.
    truncated_mask: BoolArray | None = None

    @property
    def current_index(self) -> int:
        return int(self.record_indices.shape[1]) - 1

    @property
    def has_degrees(self) -> bool:
        return bool(np.isfinite(self.degree_indices).any())

    @cached_property
    def term_indices(self) -> IntArray:
        return np.arange(self.current_index + 1, dtype=np.int16)

    @cached_property
    def enrolled_mask(self) -> BoolArray:
        """A unit is enrolled through the term of its first degree, and never later."""
        return (self.record_indices >= 0) & (self.term_indices <= self.degree_indices[:, None])

    @cached_property
    def entry_indices(self) -> IntArray:
        """For each unit, its first term. It is 0 for a unit that is never enrolled."""
        entry_indices: IntArray = self.enrolled_mask.argmax(axis=1)
        return entry_indices

    @cached_property
    def last_enrolled_indices(self) -> IntArray:
        """The latest term of enrolment up to and including each term, or -1."""
        return np.maximum.accumulate(np.where(self.enrolled_mask, self.term_indices, -1), axis=1)

    @cached_property
    def term_numbers(self) -> IntArray:
        """The term of study: the number of terms of enrolment up to and including each term."""
        return np.cumsum(self.enrolled_mask, axis=1, dtype=np.int16)

    @cached_property
    def states(self) -> IntArray:
        """The `EnrolmentState` of each unit in each term."""
        states = np.take_along_axis(
            self.recorded_next_states, self.last_enrolled_indices.clip(0), axis=1
        )
        states[states == EnrolmentState.ENROLLED] = EnrolmentState.ABSENT
        if self.uncovered_mask is not None:
            states[self.uncovered_mask] = EnrolmentState.UNOBSERVED
        states[self.last_enrolled_indices < 0] = EnrolmentState.NOT_ENTERED
        states[self.enrolled_mask] = EnrolmentState.ENROLLED
        states[self.term_indices > self.degree_indices[:, None]] = EnrolmentState.GRADUATED
        return states

    @cached_property
    def may_graduate_mask(self) -> BoolArray:
        """The terms after which an absence may be a graduation that the source does not record."""
        if self.programme_lengths is None:
            return np.zeros(self.record_indices.shape, bool)
        final_term_mask = self.term_numbers >= self.programme_lengths[self.record_indices]
        if self.truncated_mask is not None:
            # Their term of study is unknown.
            final_term_mask[self.truncated_mask] = True
        return final_term_mask & self.enrolled_mask

    @cached_property
    def present_mask(self) -> BoolArray:
        """For each unit, whether it is enrolled now, with no exit or degree on record."""
        present_mask: BoolArray = (
            self.enrolled_mask[:, -1]
            & (self.recorded_next_states[:, -1] == EnrolmentState.ENROLLED)
            & (self.degree_indices > self.current_index)
        )
        return present_mask

    @cached_property
    def term_outcomes(self) -> IntArray:
        return self.compute_term_outcomes()

    def compute_term_outcomes(self, grace_term_count: int = 0) -> IntArray:
        """Return LEFT, STAYED or UNDETERMINED for each enrolled term, and STAYED for the others.

        A unit left if it is absent for the next `absent_term_count` terms, with no degree by then.
        A return within `grace_term_count` terms after entry also cancels an absence. Where some
        units' outcomes cannot be seen, even the returners' are undetermined, so no rate is biased.
        """
        deadlines = np.maximum(
            self.term_indices + self.absent_term_count,
            (self.entry_indices + grace_term_count).astype(np.int16)[:, None],
        )
        next_states = np.roll(self.states, -1, axis=1)
        stayed_mask = (
            (self._count_in_window(self.enrolled_mask, deadlines) > 0)
            | (self.degree_indices[:, None] <= deadlines)
            | np.isin(next_states, (EnrolmentState.MOVED, EnrolmentState.ON_LEAVE))
        )
        outcomes = np.full(stayed_mask.shape, UNDETERMINED, np.int8)
        outcomes[next_states == EnrolmentState.ABSENT] = LEFT
        outcomes[stayed_mask] = STAYED
        outcomes[:, self.term_indices + self.absent_term_count > self.current_index] = UNDETERMINED
        if self.uncovered_mask is not None:
            outcomes[self._count_in_window(self.uncovered_mask, deadlines) > 0] = UNDETERMINED
        outcomes[self.may_graduate_mask] = UNDETERMINED
        outcomes[~self.enrolled_mask] = STAYED
        return outcomes

    def get_cells(
        self, matrix: BoolArray | None, unit_codes: IntArray, term_indices: IntArray
    ) -> BoolArray:
        """Return `matrix` at each (unit, term); False outside the timeline or without `matrix`."""
        if matrix is None:
            return np.zeros(len(unit_codes), bool)
        inside_mask = (term_indices >= 0) & (term_indices <= self.current_index)
        cells: BoolArray = matrix[unit_codes, np.where(inside_mask, term_indices, 0)]
        return cells & inside_mask

    def find_uncovered_rows(
        self, unit_codes: IntArray, term_indices: IntArray, term_count: int
    ) -> BoolArray:
        """Return whether the source is incomplete in any of the next `term_count` terms."""
        return np.logical_or.reduce(
            [
                self.get_cells(self.uncovered_mask, unit_codes, term_indices + offset)
                for offset in range(1, term_count + 1)
            ]
        )

    def find_previous_terms(self, unit_codes: IntArray, term_indices: IntArray) -> IntArray:
        """Return each unit's last term of enrolment before the given term, or -1."""
        previous_indices = (term_indices - 1).clip(0, self.current_index)
        last_indices = self.last_enrolled_indices[unit_codes, previous_indices]
        return np.where(term_indices > 0, last_indices, -1).astype(np.int64)

    def _count_in_window(self, mask: BoolArray, deadlines: IntArray) -> IntArray:
        """Count the true cells of `mask` after each term, up to and including its deadline."""
        running_counts = np.cumsum(mask, axis=1, dtype=np.int16)
        end_indices = np.minimum(deadlines, self.current_index)
        return np.take_along_axis(running_counts, end_indices, axis=1) - running_counts


def reduce_to_cells(
    shape: tuple[int, int], unit_codes: IntArray, term_indices: IntArray, priorities: IntArray
) -> IntArray:
    """Return a matrix with the highest non-negative priority of each (unit, term), or -1."""
    matrix = np.full(shape, -1, priorities.dtype)
    np.maximum.at(matrix, (unit_codes, term_indices), priorities)
    return matrix
