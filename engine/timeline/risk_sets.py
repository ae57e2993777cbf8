"""The risk set: who can still leave at a prediction point."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from engine.config.prediction_point import PredictionPoint, TermPhase
from engine.tables.arrays import BoolArray, FloatArray, IntArray
from engine.timeline.states import LEFT, Timeline


@dataclass(frozen=True, eq=False)
class TermEvidence:
    """What the sources say about each row's student within the term of the prediction point."""

    # The day of leaving, counted from the start of that term; NaN if no exit is dated.
    exit_days: FloatArray
    # Whether the student has gone for certain before that term's end.
    early_exit_mask: BoolArray
    # Whether the term has a result that is not withdrawn, zero or blank. `None` without results.
    result_mask: BoolArray | None = None
    # The same for the term before.
    previous_result_mask: BoolArray | None = None


class RiskMasks(NamedTuple):
    at_risk_mask: BoolArray
    # The rows whose prediction point is today. They are the ones to list.
    current_mask: BoolArray


def get_point_term_indices(point: PredictionPoint, row_term_indices: IntArray) -> IntArray:
    """Return the term of each row's prediction point, given its entry term or its own term."""
    offset = (point.term_number or 1) - 1
    return np.where(row_term_indices < 0, row_term_indices, row_term_indices + offset)


def select_risk_set(
    point: PredictionPoint,
    evidence: TermEvidence,
    timeline: Timeline | None,
    unit_codes: IntArray,
    row_term_indices: IntArray,
    *,
    are_exits_recorded: bool,
) -> RiskMasks:
    """Return the rows at risk at `point`. No record later than the point affects `at_risk_mask`.

    Without a `timeline`, every row is enrolled, and current unless an exit is dated. If
    `are_exits_recorded`, a student with results and no exit is expected in the next term, so a
    source taken between two terms can be scored.
    """
    at_risk_mask = np.ones(len(unit_codes), bool)
    if point.phase is TermPhase.DAY:
        at_risk_mask = ~(evidence.exit_days <= (point.day or 0))
    elif point.phase is TermPhase.END:
        at_risk_mask = ~evidence.early_exit_mask
        if evidence.result_mask is not None:
            at_risk_mask &= evidence.result_mask
    if timeline is None:
        return RiskMasks(at_risk_mask, at_risk_mask & np.isnan(evidence.exit_days))
    term_indices = get_point_term_indices(point, row_term_indices)
    at_risk_mask &= timeline.get_cells(timeline.enrolled_mask, unit_codes, term_indices)
    if point.term_number is not None:
        # A student who left and came back has already had a cohort study's event.
        has_left_mask = np.logical_or.accumulate(timeline.term_outcomes == LEFT, axis=1)
        at_risk_mask &= ~timeline.get_cells(has_left_mask, unit_codes, term_indices - 1)
    # No model can tell a student who leaves from one who graduates unrecorded.
    at_risk_mask &= ~timeline.get_cells(timeline.may_graduate_mask, unit_codes, term_indices)
    current_mask = at_risk_mask & (term_indices == timeline.current_index)
    if (
        are_exits_recorded
        and point.phase is TermPhase.DURING
        and evidence.previous_result_mask is not None
    ):
        expected_mask = evidence.previous_result_mask & (term_indices == timeline.current_index + 1)
        current_mask |= expected_mask
    return RiskMasks(at_risk_mask, current_mask & timeline.present_mask[unit_codes])
