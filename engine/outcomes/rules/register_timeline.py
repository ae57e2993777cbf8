"""The timeline of a register, whose records each give an entry, an exit and a status."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from engine.config.inclusion import AnalysisUnit
from engine.config.patches import create_fix
from engine.config.rules import HorizonRule
from engine.core.errors import create_input_error
from engine.core.finding_codes import FindingCode
from engine.core.findings import Finding, Severity
from engine.core.messages import _, ngettext
from engine.outcomes.population.units import rank_study_records
from engine.outcomes.rules.degrees import (
    check_degrees,
    date_undated_degrees,
    find_degree_indices,
)
from engine.outcomes.rules.timeline_input import RuleTimeline, TimelineInput
from engine.outcomes.rules.values import match_rows
from engine.tables.arrays import BoolArray, FloatArray, IntArray, take_with_fill
from engine.tables.table import MISSING_CODE, Table
from engine.tables.vocabulary import find_leave_statuses
from engine.timeline.calendar import TermCalendar
from engine.timeline.states import EnrolmentState, Timeline, reduce_to_cells
from engine.timeline.term_keys import find_stated_times

# Where a unit's records end in one term, the last of these prevails. ENROLLED is not ending.
_NEXT_STATE_PRECEDENCE = (
    EnrolmentState.MOVED,
    EnrolmentState.ABSENT,
    EnrolmentState.EXCLUDED,
    EnrolmentState.UNOBSERVED,
    EnrolmentState.ON_LEAVE,
    EnrolmentState.GRADUATED,
    EnrolmentState.ENROLLED,
)


@dataclass(frozen=True, eq=False)
class EnrolmentRecords:
    """The entry, exit and status of each record."""

    entry_term_indices: IntArray
    # The last counted term attended; NaN if the record has no exit.
    exit_term_indices: FloatArray
    left_mask: BoolArray
    moved_mask: BoolArray
    graduated_mask: BoolArray
    unknown_mask: BoolArray
    # The status is in none of the rule's lists, and names a leave of absence.
    on_leave_mask: BoolArray

    @property
    def enrolled_mask(self) -> BoolArray:
        """Whether the enrolment is still open, with the student attending or on leave."""
        return ~(self.left_mask | self.moved_mask | self.graduated_mask | self.unknown_mask)

    @property
    def dated_mask(self) -> BoolArray:
        """Whether the record has an exit that does not precede its entry."""
        return self.exit_term_indices >= self.entry_term_indices


def parse_enrolments(
    records: Table, entry_indices: IntArray, calendar: TermCalendar, rule: HorizonRule
) -> EnrolmentRecords:
    """Classify each record. Without a status column, every record with an exit is a leaver.

    Raises `InputError` if a listed status is in no row or in two lists.
    """
    empty_mask = np.zeros(len(records), bool)
    exit_indices, left_mask = np.full(len(records), np.nan), empty_mask
    if rule.exit:
        exit_column = records.get_column(rule.exit)
        exit_positions = calendar.compute_positions(exit_column)
        # A student who entered and left within one uncounted term still has a first term.
        exit_indices = np.where(
            np.ceil(exit_positions) == entry_indices, entry_indices, np.floor(exit_positions)
        )
        if rule.exit_means == "first_missed":
            exit_indices = exit_indices - (exit_indices > entry_indices)
        left_mask = find_stated_times(exit_column)
    masks = [left_mask, empty_mask, empty_mask, empty_mask]
    on_leave_mask = empty_mask
    if rule.status:
        status_column = records.get_column(rule.status)
        status_lists = (rule.left, rule.moved, rule.graduated, rule.unknown)
        masks = [match_rows(status_column, values) for values in status_lists]
        match_counts = np.sum(masks, axis=0)
        if match_counts.max() > 1:
            message = _(
                "“{value}” is given two meanings. Keep it in one list.",
                value=status_column.values.get_text(int(match_counts.argmax())),
            )
            raise create_input_error(FindingCode.VALUE_LISTED_TWICE, message)
        blank_mask = status_column.missing_mask & (match_counts == 0)
        leave_statuses = find_leave_statuses(status_column.values.levels)
        on_leave_mask = match_rows(status_column, leave_statuses, strict=False) & (
            match_counts == 0
        )
        if not (~status_column.missing_mask & ~on_leave_mask & (match_counts == 0)).any():
            # No value means "enrolled", so the column holds exit reasons and is blank for current
            # students. A blank is then unknown only if the record has an exit.
            blank_mask &= ~np.isnan(exit_indices)
        masks[-1] |= blank_mask
    if rule.undated == "left":
        exit_indices = np.where(
            masks[0] & ~(exit_indices >= entry_indices), entry_indices, exit_indices
        )
    left_mask, moved_mask, graduated_mask, unknown_mask = masks
    return EnrolmentRecords(
        entry_indices,
        exit_indices,
        left_mask,
        moved_mask,
        graduated_mask,
        unknown_mask,
        on_leave_mask,
    )


def build_register_timeline(timeline_input: TimelineInput, rule: HorizonRule) -> RuleTimeline:
    """Return the timeline up to `rule.as_of`, or else the register's latest term."""
    calendar, unit_codes = timeline_input.calendar, timeline_input.units.unit_codes
    enrolments = parse_enrolments(
        timeline_input.records, timeline_input.term_indices, calendar, rule
    )
    entry_indices = enrolments.entry_term_indices
    latest_index = as_of_index = _find_latest_term_index(enrolments)
    if rule.as_of:
        as_of_key = calendar.parser.parse_term_or_date(rule.as_of)
        as_of_index = max(0, int(calendar.get_position(as_of_key)))
    current_index = as_of_index
    if not (enrolments.enrolled_mask | enrolments.graduated_mask).any():
        # A file with only leavers gives counts and no rates, so every exit in it is observed.
        current_index = len(calendar.counted_term_names)
    entered_mask = (entry_indices != MISSING_CODE) & (entry_indices <= current_index)
    unit_entry_indices = np.full(timeline_input.unit_count, current_index)
    np.minimum.at(unit_entry_indices, unit_codes[entered_mask], entry_indices[entered_mask])
    degree_indices = find_degree_indices(
        timeline_input, rule.degree_term, unit_entry_indices, current_index
    )
    undated_graduate_mask = (
        enrolments.graduated_mask
        & ~enrolments.dated_mask
        & ~np.isfinite(degree_indices[unit_codes])
    )
    usual_length = _estimate_programme_length(enrolments, current_index)
    end_indices = np.select(
        [
            enrolments.enrolled_mask & ~enrolments.on_leave_mask,
            enrolments.dated_mask,
            enrolments.on_leave_mask,
            undated_graduate_mask,
            enrolments.graduated_mask,
        ],
        [
            np.inf,
            enrolments.exit_term_indices,
            current_index,
            np.minimum(entry_indices + usual_length, current_index) - 1,
            degree_indices[unit_codes],
        ],
        entry_indices,
    ).clip(entry_indices)
    graduation_mask = enrolments.graduated_mask & entered_mask
    np.fmin.at(degree_indices, unit_codes[graduation_mask], end_indices[graduation_mask])
    record_indices, ending_record_indices, recorded_next_states = _fill_terms(
        timeline_input, enrolments, entered_mask, end_indices, current_index
    )
    timeline = Timeline(
        record_indices,
        recorded_next_states,
        date_undated_degrees(degree_indices, record_indices),
        absent_term_count=1,
    )
    findings = (
        *_check_as_of_term(calendar, latest_index, as_of_index),
        *_report_undated_graduates(int(undated_graduate_mask.sum()) * rule.each_term, usual_length),
        *_report_students_on_leave(timeline),
        *check_degrees(timeline_input, timeline),
    )
    as_of_name = calendar.counted_term_names[as_of_index]
    return RuleTimeline(timeline, as_of_name, ending_record_indices, findings)


def _fill_terms(
    timeline_input: TimelineInput,
    enrolments: EnrolmentRecords,
    entered_mask: BoolArray,
    end_indices: FloatArray,
    current_index: int,
) -> tuple[IntArray, IntArray, IntArray]:
    """Return the matrices of describing records, ending records and recorded next states."""
    entry_indices = enrolments.entry_term_indices
    term_counts = (np.minimum(end_indices, current_index) - entry_indices + 1) * entered_mask
    term_counts = term_counts.astype(np.int64)
    # These arrays have one item for each term of each record.
    cell_records = np.repeat(np.arange(len(entry_indices)), term_counts)
    first_cell_indices = np.cumsum(term_counts) - term_counts
    cell_terms = np.arange(len(cell_records)) + (entry_indices - first_cell_indices)[cell_records]
    cell_units = timeline_input.units.unit_codes[cell_records]
    ranks = rank_study_records(timeline_input.records, timeline_input.config)
    records_by_rank = np.argsort(ranks).astype(np.int32)

    def select_records(priorities: IntArray) -> tuple[IntArray, IntArray]:
        """Return each cell's record with the highest priority and then rank, and that priority."""
        keys = reduce_to_cells(
            (timeline_input.unit_count, current_index + 1),
            cell_units,
            cell_terms,
            priorities.astype(np.int64) * len(ranks) + ranks[cell_records],
        )
        return np.where(keys < 0, -1, records_by_rank[keys % len(ranks)]), keys // len(ranks)

    is_person_unit = timeline_input.config.analysis_unit is AnalysisUnit.PERSON
    next_states = np.select(
        [
            enrolments.graduated_mask,
            enrolments.on_leave_mask,
            enrolments.moved_mask & is_person_unit,
            ~enrolments.dated_mask,
            enrolments.unknown_mask,
        ],
        [
            EnrolmentState.GRADUATED,
            EnrolmentState.ON_LEAVE,
            EnrolmentState.MOVED,
            EnrolmentState.UNOBSERVED,
            EnrolmentState.EXCLUDED,
        ],
        EnrolmentState.ABSENT,
    )
    cell_states = np.where(
        cell_terms == end_indices[cell_records], next_states[cell_records], EnrolmentState.ENROLLED
    )
    precedence_by_state = np.zeros(len(EnrolmentState), np.int64)
    precedence_by_state[list(_NEXT_STATE_PRECEDENCE)] = range(len(_NEXT_STATE_PRECEDENCE))
    ending_record_indices, precedences = select_records(precedence_by_state[cell_states])
    recorded_next_states = take_with_fill(
        _NEXT_STATE_PRECEDENCE, precedences, EnrolmentState.ENROLLED
    )
    # The latest entry describes the term. Choosing by the exit would use later information.
    record_indices = select_records(entry_indices[cell_records])[0]
    return record_indices, ending_record_indices, recorded_next_states.astype(np.int8)


def _estimate_programme_length(enrolments: EnrolmentRecords, current_index: int) -> int:
    """Return the dated graduates' median number of terms, or else nearly the longest stay."""
    end_indices = np.where(enrolments.enrolled_mask, current_index, enrolments.exit_term_indices)
    term_counts = end_indices - enrolments.entry_term_indices + 1
    valid_mask = (term_counts > 0) & (enrolments.entry_term_indices != MISSING_CODE)
    if (graduate_mask := valid_mask & enrolments.graduated_mask).any():
        return round(float(np.median(term_counts[graduate_mask])))
    return round(float(np.quantile(term_counts[valid_mask], 0.99))) if valid_mask.any() else 1


def _find_latest_term_index(enrolments: EnrolmentRecords) -> int:
    """Return the last term whose entries or exits reach 10% of the median for non-empty terms."""
    exit_indices = enrolments.exit_term_indices[enrolments.left_mask]
    latest_index = 0
    for term_indices in (
        enrolments.entry_term_indices,
        np.nan_to_num(exit_indices, nan=MISSING_CODE).astype(np.int64),
    ):
        row_counts = np.bincount(term_indices[term_indices >= 0])
        if row_counts.any():
            substantial_mask = 10 * row_counts >= np.median(row_counts[row_counts > 0])
            latest_index = max(latest_index, int(np.flatnonzero(substantial_mask)[-1]))
    return latest_index


def _check_as_of_term(
    calendar: TermCalendar, latest_term_index: int, as_of_index: int
) -> Iterator[Finding]:
    """Warn if the as-of term is more than one term after the latest entry or exit."""
    if as_of_index > latest_term_index + 1:
        message = _(
            "The data is said to be from {now}, but the file shows nobody entering or leaving "
            "after {latest}. If the file is older, its last cohorts will show too low a rate.",
            now=calendar.counted_term_names[as_of_index],
            latest=calendar.counted_term_names[latest_term_index],
        )
        fix = create_fix(_("Go by the file's latest term"), {"outcome": {"as_of": None}})
        yield Finding(FindingCode.OLDER_THAN_STATED, Severity.WARNING, message, fixes=(fix,))


def _report_students_on_leave(timeline: Timeline) -> Iterator[Finding]:
    last_states = np.take_along_axis(
        timeline.recorded_next_states, timeline.last_enrolled_indices[:, -1:].clip(0), axis=1
    )
    if student_count := int(np.count_nonzero(last_states == EnrolmentState.ON_LEAVE)):
        message = ngettext(
            "{count} student is on leave. They count as not having left, and are not listed.",
            "{count} students are on leave. They count as not having left, and are not listed.",
            student_count,
        )
        yield Finding(FindingCode.ON_LEAVE, Severity.INFO, message)


def _report_undated_graduates(graduate_count: int, term_count: int) -> Iterator[Finding]:
    message = ngettext(
        "{count} graduate has no last term, and is taken to have studied for {terms} terms. A "
        "table of degrees with their dates would make the rates exact.",
        "{count} graduates have no last term, and are taken to have studied for {terms} terms. A "
        "table of degrees with their dates would make the rates exact.",
        graduate_count,
        terms=term_count,
    )
    if graduate_count:
        yield Finding(FindingCode.UNDATED_GRADUATES, Severity.WARNING, message)
