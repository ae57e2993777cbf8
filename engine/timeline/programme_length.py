"""Inference of the term of study in which students graduate, for a source with no degrees."""

import numpy as np
from scipy.special import bdtrc

from engine.tables.arrays import IntArray
from engine.timeline.states import LEFT, UNDETERMINED, Timeline

# At the programme's length, the exit rate is at least this multiple of the two earlier terms'.
# Both are compared because exits often alternate with the season.
_MIN_JUMP_RATIO = 2
_MIN_GRADUATION_RATE = 0.2
# Term 2 has no earlier term of its own season, and is where first-year dropout peaks.
_MIN_SECOND_TERM_RATE = 0.6
_MIN_REFERENCE_RATE = 0.02
_SIGNIFICANCE_LEVEL = 0.001


def infer_programme_lengths(timeline: Timeline, programme_codes: IntArray) -> IntArray | None:
    """Return `Timeline.programme_lengths`, or `None` if exits jump in no term of study.

    `programme_codes` gives every record a non-negative code. A programme with no jump of its own
    takes the overall length, or else one that nobody reaches.
    """
    known_mask = timeline.enrolled_mask & (timeline.term_outcomes != UNDETERMINED)
    if timeline.truncated_mask is not None:
        known_mask[timeline.truncated_mask] = False
    cell_programmes = programme_codes[timeline.record_indices]
    number_count = timeline.current_index + 2
    cell_codes = (cell_programmes * number_count + timeline.term_numbers)[known_mask]
    cell_count = (int(programme_codes.max()) + 1) * number_count
    student_counts, exit_counts = (
        np.bincount(codes, minlength=cell_count).reshape(-1, number_count)
        for codes in (cell_codes, cell_codes[timeline.term_outcomes[known_mask] == LEFT])
    )
    overall_length = _find_jump(student_counts.sum(axis=0), exit_counts.sum(axis=0), 1)
    lengths = np.array(
        [
            _find_jump(*counts, len(student_counts)) or overall_length or number_count
            for counts in zip(student_counts, exit_counts, strict=True)
        ]
    )
    return None if lengths.min() == number_count else lengths[programme_codes]


def _find_jump(student_counts: IntArray, exit_counts: IntArray, test_count: int) -> int | None:
    """Return the first term of study whose exit rate jumps. The counts are indexed by that term."""
    rates = exit_counts / np.maximum(student_counts, 1)
    for number in range(2, len(rates)):
        reference_rate = max(*rates[number - 2 : number], _MIN_REFERENCE_RATE)
        min_rate = _MIN_SECOND_TERM_RATE if number == 2 else _MIN_GRADUATION_RATE
        if rates[number] >= max(min_rate, _MIN_JUMP_RATIO * reference_rate):
            p_value = bdtrc(exit_counts[number] - 1, student_counts[number], reference_rate)
            if p_value * test_count < _SIGNIFICANCE_LEVEL:
                return number
    return None
