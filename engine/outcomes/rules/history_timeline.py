"""The timeline of a history, which has a record for each student and term attended."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

import numpy as np

from engine.config.patches import create_fix
from engine.config.rules import HistoryRule
from engine.config.study import ColumnType
from engine.core.finding_codes import FindingCode
from engine.core.findings import Finding, Severity
from engine.core.messages import _
from engine.outcomes.population.units import get_programme_column, rank_study_records
from engine.outcomes.rules.degree_coverage import apply_degree_coverage
from engine.outcomes.rules.degree_timing import align_degree_dates, resolve_late_degrees
from engine.outcomes.rules.degrees import (
    check_degrees,
    date_undated_degrees,
    find_degree_indices,
)
from engine.outcomes.rules.timeline_input import RuleTimeline, TimelineInput
from engine.outcomes.rules.values import match_rows, quote_values
from engine.tables.arrays import BoolArray, FloatArray, IntArray
from engine.tables.cells import MAX_LISTED_ITEMS
from engine.tables.table import MISSING_CODE, Column
from engine.tables.vocabulary import CAMPUS_PATTERN, normalize_words
from engine.timeline.coverage import CoverageGap, detect_coverage_gaps
from engine.timeline.programme_length import infer_programme_lengths
from engine.timeline.states import EnrolmentState, Timeline, reduce_to_cells

_MIN_FIRST_TERM_SIZE = 30


class _Grouping(NamedTuple):
    """A division of the records for the coverage test."""

    column_name: str | None
    group_names: Sequence[str]
    codes: IntArray


def build_history_timeline(timeline_input: TimelineInput, rule: HistoryRule) -> RuleTimeline:
    """Return the timeline, with its coverage and, if no degree is recorded, programme lengths."""
    records, calendar = timeline_input.records, timeline_input.calendar
    counted_mask = timeline_input.units.unit_codes != MISSING_CODE
    unit_codes = timeline_input.units.unit_codes[counted_mask]
    term_indices = timeline_input.term_indices[counted_mask]
    current_index = int(term_indices.max())
    ranks = rank_study_records(records, timeline_input.config)
    shape = timeline_input.unit_count, current_index + 1
    top_ranks = reduce_to_cells(shape, unit_codes, term_indices, ranks[counted_mask])
    record_indices = np.where(top_ranks < 0, -1, np.argsort(ranks).astype(np.int32)[top_ranks])
    entry_indices = (record_indices >= 0).argmax(axis=1)
    last_indices = np.zeros(shape[0], np.int64)
    np.maximum.at(last_indices, unit_codes, term_indices)
    degree_indices = align_degree_dates(
        timeline_input,
        find_degree_indices(timeline_input, rule.degree_term, entry_indices, current_index),
        last_indices,
    )
    degree_indices = np.fmin(
        date_undated_degrees(degree_indices, record_indices),
        _find_graduation_statuses(timeline_input, rule),
    )
    degree_indices, late_degree_findings = resolve_late_degrees(
        timeline_input, degree_indices, last_indices, rule.absent
    )
    next_states = np.full(shape, EnrolmentState.ENROLLED, np.int8)
    # A status may be copied to all of a student's rows, so only the last term's is an exit.
    for values, state in (
        (rule.exited, EnrolmentState.ABSENT),
        (rule.unknown, EnrolmentState.EXCLUDED),
    ):
        ending_mask = _match_status(timeline_input, rule, values)[counted_mask]
        ending_mask &= term_indices == last_indices[unit_codes]
        next_states[unit_codes[ending_mask], term_indices[ending_mask]] = state
    truncated_mask, truncation_findings = _detect_left_truncation(
        entry_indices, (record_indices >= 0).any(axis=1), rule, calendar.counted_term_names
    )
    timeline = Timeline(
        record_indices, next_states, degree_indices, rule.absent, truncated_mask=truncated_mask
    )
    timeline, coverage_findings = _apply_coverage(timeline_input, timeline)
    findings = [
        *(() if rule.each_term else truncation_findings),
        *coverage_findings,
        *late_degree_findings,
        *check_degrees(timeline_input, timeline),
    ]
    if timeline.has_degrees:
        timeline, degree_findings = apply_degree_coverage(timeline_input, timeline)
        findings += degree_findings
    else:
        programme_column = get_programme_column(records, timeline_input.config)
        programme_codes: IntArray = np.zeros(len(records), np.int64)
        if programme_column:
            programme_codes = _group_by_column(programme_column).codes
        lengths = infer_programme_lengths(timeline, programme_codes)
        timeline = replace(timeline, programme_lengths=lengths)
        findings.append(_create_no_degrees_finding(lengths))
    current_name = calendar.counted_term_names[current_index]
    return RuleTimeline(timeline, current_name, record_indices, tuple(findings))


def _match_status(
    timeline_input: TimelineInput, rule: HistoryRule, values: Sequence[str]
) -> BoolArray:
    if rule.status is None:
        return np.zeros(len(timeline_input.records), bool)
    return match_rows(timeline_input.records.get_column(rule.status), values)


def _find_graduation_statuses(timeline_input: TimelineInput, rule: HistoryRule) -> FloatArray:
    """Return each unit's first term with a graduate's status, or infinity.

    If the unit has that status from its first term, it was copied to every row, and the last term
    is returned instead.
    """
    unit_codes = timeline_input.units.all_term_unit_codes
    terms = np.floor(timeline_input.calendar.compute_positions(timeline_input.term_column))
    valid_mask = (unit_codes != MISSING_CODE) & ~np.isnan(terms)
    graduated_mask = _match_status(timeline_input, rule, rule.graduated) & valid_mask

    def find_min_terms(values: FloatArray, record_mask: BoolArray) -> FloatArray:
        min_terms = np.full(timeline_input.unit_count, np.inf)
        np.minimum.at(min_terms, unit_codes[record_mask], values[record_mask])
        return min_terms

    first_terms = find_min_terms(terms, graduated_mask)
    copied_mask = np.isfinite(first_terms) & (first_terms == find_min_terms(terms, valid_mask))
    return np.where(copied_mask, -find_min_terms(-terms, graduated_mask), first_terms)


def _detect_left_truncation(
    entry_indices: IntArray, attended_mask: BoolArray, rule: HistoryRule, term_names: list[str]
) -> tuple[BoolArray | None, tuple[Finding, ...]]:
    """Return the mask of units that may have entered before the file begins, and a warning.

    A file's first term holds every student enrolled then, so it looks like an oversized intake.
    `rule.first_are_new` overrides the detection.
    """
    start_index = int(entry_indices[attended_mask].min())
    intake_counts = np.bincount(entry_indices[attended_mask] - start_index)
    first_intake_count, *later_intake_counts = intake_counts.tolist()
    is_oversized = (
        first_intake_count >= max(_MIN_FIRST_TERM_SIZE, 1.5 * max(later_intake_counts, default=0))
        and 5 * sum(later_intake_counts) > first_intake_count
    )
    if rule.first_are_new or (rule.first_are_new is None and not is_oversized):
        return None, ()
    message = _(
        "The file begins in {term}, whose {count} students probably include many who entered "
        "earlier. They are left out, as their entry is not known.",
        term=term_names[start_index],
        count=first_intake_count,
    )
    fix = create_fix(_("They are all new"), {"outcome": {"first_are_new": True}})
    finding = Finding(FindingCode.ALREADY_ENROLLED, Severity.WARNING, message, fixes=(fix,))
    return entry_indices == start_index, (finding,)


def _apply_coverage(
    timeline_input: TimelineInput, timeline: Timeline
) -> tuple[Timeline, list[Finding]]:
    """Return `timeline` with its incomplete terms marked, and a warning for each."""
    calendar, groupings = timeline_input.calendar, list(_iter_groupings(timeline_input))
    season_names = calendar.counted_season_names[: timeline.current_index + 1]
    complete_positions = [
        calendar.get_position(calendar.parser.parse_name(name))
        for name in timeline_input.config.terms.complete
    ]
    gaps, uncovered_mask = detect_coverage_gaps(
        timeline,
        [grouping.codes for grouping in groupings],
        np.unique(season_names, return_inverse=True)[1],
        [int(position) for position in complete_positions if position.is_integer()],
    )
    if not gaps:
        return timeline, []

    def get_finding_key(gap: CoverageGap) -> tuple[int, int]:
        return gap.term_index, gap.group[0] if gap.group else -1

    findings = [
        _create_coverage_finding(timeline_input, list(term_gaps), groupings)
        for _key, term_gaps in groupby(sorted(gaps, key=get_finding_key), get_finding_key)
    ]
    return replace(timeline, uncovered_mask=uncovered_mask), findings


def _iter_groupings(timeline_input: TimelineInput) -> Iterator[_Grouping]:
    """Yield the campuses, the source files and the programmes, where the records have them."""
    records = timeline_input.records
    for column in records.columns:
        is_campus = CAMPUS_PATTERN.search(normalize_words(column.name))
        if is_campus and column.column_type is ColumnType.CATEGORY:
            yield _group_by_column(column)
    if records.is_stacked:
        source_names = [
            " ".join(filter(None, (layout.file_name, layout.sheet_name)))
            for layout in records.layouts
        ]
        yield _Grouping(None, source_names, records.source_indices.astype(np.int64))
    if programme_column := get_programme_column(records, timeline_input.config):
        yield _group_by_column(programme_column)


def _group_by_column(column: Column) -> _Grouping:
    codes = column.values.codes.astype(np.int64) - MISSING_CODE
    return _Grouping(column.name, ("", *column.values.levels), codes)


def _create_coverage_finding(
    timeline_input: TimelineInput, gaps: list[CoverageGap], groupings: list[_Grouping]
) -> Finding:
    """Report `gaps`, which share a term and a grouping."""
    gap = gaps[0]
    term_name = timeline_input.calendar.counted_term_names[gap.term_index]
    column_names: tuple[str, ...] = ()
    if gap.group is None:
        message = _(
            "The export of {term} looks incomplete: {share:.0%} of the students continue into it, "
            "against the usual {usual:.0%}. Outcomes that depend on it are unknown.",
            term=term_name,
            share=gap.continuing_share,
            usual=gap.usual_share,
        )
    else:
        grouping = groupings[gap.group[0]]
        column_names = tuple(filter(None, [grouping.column_name]))
        group_names = [grouping.group_names[item.group[1]] for item in gaps if item.group]
        message = _(
            "The export looks incomplete for {groups} in {term}: far fewer of those students "
            "continue into it than usual. Their outcomes that depend on it are unknown.",
            groups=quote_values(group_names[:MAX_LISTED_ITEMS]),
            term=term_name,
        )
    complete_names = (*timeline_input.config.terms.complete, term_name)
    fix = create_fix(_("They really left"), {"terms": {"complete": complete_names}})
    return Finding(
        FindingCode.INCOMPLETE_TERM, Severity.WARNING, message, column_names, fixes=(fix,)
    )


def _create_no_degrees_finding(programme_lengths: IntArray | None) -> Finding:
    if programme_lengths is None:
        message = _(
            "Nothing in the data says who graduated, so a graduate counts as a leaver. If any of "
            "these students have finished, add the table of degrees."
        )
    else:
        message = _(
            "Nothing in the data says who graduated, and exits jump in term {number} of study. "
            "From a programme's last term on, nobody is counted or listed. Add the table of "
            "degrees to study those terms too.",
            number=int(programme_lengths.min()),
        )
    return Finding(FindingCode.NO_DEGREES, Severity.WARNING, message)
