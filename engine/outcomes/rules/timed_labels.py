"""The labels and follow-up times that both timed rules take from the timeline."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from engine.config.rules import HistoryRule, HorizonRule
from engine.core.messages import _
from engine.outcomes.outcome import EVENT, NON_EVENT, UNKNOWN, CensoringInfo, SurvivalTimes
from engine.tables.arrays import BoolArray, IntArray
from engine.tables.table import MISSING_CODE
from engine.timeline.states import LEFT, STAYED

if TYPE_CHECKING:
    from engine.outcomes.population.population import Population


@dataclass(frozen=True, eq=False)
class TimedLabels:
    """Arrays align with `Population.table`."""

    labels: IntArray
    # The term that decides the label: the row's own, or the last of a student's first spell.
    end_term_indices: IntArray
    # Whether the student left after that term, within the horizon or not.
    left_mask: BoolArray
    censoring: CensoringInfo


def label_timeline_rows(
    population: Population, rule: HistoryRule | HorizonRule, grace_term_count: int = 0
) -> TimedLabels:
    """Label each row by its own term or, in a cohort study, by the first `rule.horizon` terms.

    `grace_term_count` is as in `Timeline.compute_term_outcomes`.
    """
    assert population.rule_timeline is not None
    timeline = population.rule_timeline.timeline
    units, terms = population.row_unit_codes, population.row_term_indices
    outcomes = (
        timeline.compute_term_outcomes(grace_term_count)
        if grace_term_count
        else timeline.term_outcomes
    )
    entry_indices = timeline.entry_indices[units] if rule.each_term else terms
    follow_up_terms = timeline.current_index - timeline.absent_term_count + 1 - entry_indices
    follow_up_terms = np.where(entry_indices == MISSING_CODE, 0, follow_up_terms.clip(0))
    first_indices = (outcomes != STAYED).argmax(axis=1)[units]
    first_outcomes = outcomes[units, first_indices]
    left_mask = first_outcomes == LEFT
    # A graduate can no longer leave, and stays on the curves until the end of follow-up.
    duration_terms = np.select(
        [left_mask, first_outcomes != STAYED],
        [
            first_indices - entry_indices + 1,
            np.minimum(first_indices - entry_indices, follow_up_terms),
        ],
        follow_up_terms,
    )
    truncated_mask = np.zeros(len(units), bool)
    if timeline.truncated_mask is not None:
        truncated_mask = timeline.truncated_mask[units]
    horizon = 1 if rule.each_term else rule.horizon
    survival_times = SurvivalTimes(
        np.where((terms == entry_indices) & ~truncated_mask, duration_terms, 0),
        left_mask,
        None if rule.each_term else horizon,
    )
    label_delay_terms = horizon + timeline.absent_term_count - 1
    unfinished_mask = terms + label_delay_terms > timeline.current_index
    unfinished_mask &= terms != MISSING_CODE
    exclusions = [
        (
            "unobserved",
            _("The export is incomplete for a term that decides the outcome."),
            timeline.find_uncovered_rows(units, terms, label_delay_terms),
        )
    ]
    may_graduate_mask = np.zeros(len(units), bool)
    if rule.each_term:
        labels, end_term_indices = outcomes[units, terms], terms
        left_mask = labels == LEFT
        may_graduate_mask = timeline.may_graduate_mask[units, terms]
        reason = _("The term is after the student’s first degree.")
        exclusions.append(("after_degree", reason, ~timeline.enrolled_mask[units, terms]))
    else:
        labels = np.select(
            [unfinished_mask, left_mask & (duration_terms <= horizon), duration_terms >= horizon],
            [UNKNOWN, EVENT, NON_EVENT],
            UNKNOWN,
        )
        end_term_indices = np.where(
            first_outcomes == STAYED, timeline.last_enrolled_indices[units, -1], first_indices
        )
        if timeline.programme_lengths is not None:
            may_graduate_mask = timeline.programme_lengths[population.record_indices] <= horizon
        exclusions += [
            (
                "already_enrolled",
                _("The student may have entered before the file begins."),
                truncated_mask,
            ),
            (
                "left_earlier",
                _("The student had left before the term after which the scores are used."),
                left_mask & (duration_terms < rule.reached),
            ),
        ]
    reason = _("A graduation could not be told from leaving.")
    censoring = CensoringInfo(
        survival_times=survival_times,
        unfinished_mask=unfinished_mask,
        enrolled_mask=timeline.present_mask[units]
        & ((terms == timeline.current_index) | (not rule.each_term)),
        label_delay_terms=label_delay_terms,
        as_of_term=population.rule_timeline.current_term_name,
        exclusions=(*exclusions, ("may_have_graduated", reason, may_graduate_mask)),
    )
    return TimedLabels(labels.astype(np.int8), end_term_indices, left_mask, censoring)
