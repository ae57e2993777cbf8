"""ROC and precision-recall curves in steps of several students."""

from dataclasses import dataclass

import numpy as np

from engine.tables.arrays import FloatArray, IntArray

_MAX_POINT_COUNT = 400


@dataclass(frozen=True, eq=False)
class RankingCurve:
    """Cumulative rates at each step down the ranking, excluding the origin."""

    false_positive_rate: FloatArray
    sensitivity: FloatArray
    precision: FloatArray


def compute_ranking_curve(
    labels: IntArray, scores: FloatArray, student_codes: IntArray, min_step_size: int
) -> RankingCurve:
    """Return a curve whose steps each add at least `min_step_size` distinct students.

    A step never splits tied scores.
    """
    order = np.argsort(-scores, kind="stable")
    student_codes, row_count = student_codes[order], len(order)
    tie_end_indices = np.concatenate((np.flatnonzero(np.diff(scores[order])) + 1, [row_count]))
    stride = max(min_step_size, row_count // _MAX_POINT_COUNT)
    # The largest index that leaves `min_step_size` distinct students after it.
    last_row_offsets = np.sort(np.unique(student_codes[::-1], return_index=True)[1])
    max_end_index = (
        row_count - 1 - last_row_offsets[min_step_size - 1]
        if len(last_row_offsets) >= min_step_size
        else 0
    )
    end_indices = [0]
    min_end_index = stride
    while min_end_index < row_count:
        end_index = int(tie_end_indices[np.searchsorted(tie_end_indices, min_end_index)])
        if shortfall := max(
            0, min_step_size - len(np.unique(student_codes[end_indices[-1] : end_index]))
        ):
            min_end_index = end_index + shortfall
        elif end_index > max_end_index:
            break
        else:
            end_indices.append(end_index)
            min_end_index = end_index + stride
    flagged_counts = np.array([*end_indices[1:], row_count])
    true_positive_counts = np.cumsum(labels[order])[flagged_counts - 1]
    return RankingCurve(
        (flagged_counts - true_positive_counts) / (row_count - true_positive_counts[-1]),
        true_positive_counts / true_positive_counts[-1],
        true_positive_counts / flagged_counts,
    )
