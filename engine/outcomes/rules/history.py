"""The history rule, for rows of student and term: the event is absence in consecutive terms."""

from typing import TYPE_CHECKING

import numpy as np

from engine.config.inclusion import AnalysisUnit, TermConfig
from engine.config.patches import create_fix
from engine.config.rules import HistoryRule
from engine.config.study import StudyConfig
from engine.core.errors import create_input_error
from engine.core.finding_codes import FindingCode
from engine.core.messages import Message, _, ngettext
from engine.outcomes.outcome import (
    EVENT,
    NON_EVENT,
    UNKNOWN,
    LabelVariant,
    RuleResult,
    group_by_first_match,
)
from engine.outcomes.population.units import (
    UnitAssignments,
    compute_earliest_mask,
    compute_student_codes,
)
from engine.outcomes.rules.timed_labels import label_timeline_rows
from engine.tables.arrays import IntArray, take_with_fill
from engine.tables.combining.assembly import factorize_combinations
from engine.tables.table import MISSING_CODE, Column, Table
from engine.timeline.calendar import TermCalendar
from engine.timeline.calendar_fit import fit_history_calendar

if TYPE_CHECKING:
    from engine.outcomes.population.population import Population

_NAIVE_DESCRIPTION = _(
    "The naive reading counts whoever has no row in the very next term, of whatever kind."
)


def build_history_calendar(
    records: Table, rule: HistoryRule, term_column: Column, term_config: TermConfig
) -> TermCalendar:
    """Return the calendar of `term_column`, by default not counting terms with low enrolment."""
    return fit_history_calendar(term_column, records.find_column(rule.student or ""), term_config)


def assign_history_units(
    records: Table,
    rule: HistoryRule,
    config: StudyConfig,
    student_column_name: str,
    term_column: Column,
    calendar: TermCalendar,
    term_indices: IntArray,
) -> UnitAssignments:
    """Assign units in a history. With `rule.each_term`, a unit has a representative per term.

    Raises `InputError` if the unit needs a programme column that is not set, or no record has both
    a student and a counted term.
    """
    unit_codes = compute_student_codes(records.get_column(student_column_name))
    blank_mask = (unit_codes == MISSING_CODE) | term_column.missing_mask
    if config.analysis_unit is AnalysisUnit.ENROLMENT:
        if rule.programme is None:
            message = _("Choose the column of programmes, which tells enrolments apart.")
            fix = create_fix(_("Count each person"), {"unit": AnalysisUnit.PERSON})
            raise create_input_error(FindingCode.INCOMPLETE_RULE, message, fix)
        unit_codes = factorize_combinations(
            [unit_codes, records.get_column(rule.programme).values.codes]
        )
    uncounted_mask = ~blank_mask & (calendar.compute_positions(term_column) != term_indices)
    all_term_unit_codes = unit_codes
    unit_codes = np.where(blank_mask | uncounted_mask, MISSING_CODE, unit_codes)
    if (unit_codes == MISSING_CODE).all():
        raise create_input_error(
            FindingCode.NOBODY_INCLUDED, _("No row has both a student and a term that counts.")
        )
    group_codes = (
        factorize_combinations([unit_codes, term_indices]) if rule.each_term else unit_codes
    )
    representative_mask = compute_earliest_mask(records, config, group_codes, term_indices)
    representative_mask &= unit_codes != MISSING_CODE
    duplicate_reason = _("Further rows of a student who is counted once.")
    if rule.each_term:
        duplicate_reason = _("Further rows of the same student and term.")
    exclusions = (
        ("no_student_or_term", _("The student or the term is blank."), blank_mask),
        ("uncounted_term", _("The term is not counted."), uncounted_mask),
        ("same_person", duplicate_reason, (unit_codes != MISSING_CODE) & ~representative_mask),
    )
    return UnitAssignments(unit_codes, representative_mask, all_term_unit_codes, exclusions)


def apply_history_rule(
    population: Population, rule: HistoryRule, is_person_unit: bool
) -> RuleResult:
    """Label each row of `population.table` by the gaps in its unit's sequence of counted terms.

    `is_person_unit` affects only the wording of the definition. Raises `InputError` if the student
    or term column is not set.
    """
    calendar, timeline = population.calendar, population.timeline
    if calendar is None or timeline is None or population.term_column is None:
        raise create_input_error(
            FindingCode.INCOMPLETE_RULE, _("Choose the columns of student and of term.")
        )
    timed_labels = label_timeline_rows(population, rule)
    labels = timed_labels.labels
    units, terms = population.row_unit_codes, population.row_term_indices
    naive_labels = _compute_naive_labels(population, calendar)[population.record_indices]
    continued_mask = timeline.get_cells(timeline.enrolled_mask, units, terms + 1)
    cases = (
        (_("Too few terms have passed"), timed_labels.censoring.unfinished_mask),
        (_("The data cannot show the outcome"), labels == UNKNOWN),
        (_("The readings agree"), labels == naive_labels),
        (_("Left later, within the horizon"), labels == EVENT),
        (_("Absent only in a term that is not counted"), continued_mask),
        (_("Graduated"), timeline.degree_indices[units] <= terms + rule.absent),
        (_("Came back in time"), labels != naive_labels),
    )
    returned_mask = timeline.last_enrolled_indices[units, -1] > timed_labels.end_term_indices
    exit_cases = [(_("Came back later"), returned_mask), (_("Not seen again"), ~returned_mask)]
    return RuleResult(
        column_name=population.term_column.name,
        definition=_describe_rule(rule, is_person_unit, timeline.has_degrees),
        variants={
            "naive": LabelVariant(_("Naive reading"), naive_labels, description=_NAIVE_DESCRIPTION),
            "audited": LabelVariant(_("Audited reading"), labels),
        },
        variant_key="audited",
        disputed_mask=np.zeros(len(labels), bool),
        audit_reasons=group_by_first_match(_("Why"), cases),
        groupings=(),
        unknown_reason=_("The outcome is blank or marked as unknown."),
        exit_groupings=(group_by_first_match(_("What followed"), exit_cases),),
        exit_record_indices=population.record_indices,
        censoring=timed_labels.censoring,
    )


def _compute_naive_labels(population: Population, calendar: TermCalendar) -> IntArray:
    """Label as a look-up formula would: every term counts, and no row in the next is an event."""
    assert population.term_column is not None
    parsed_column = calendar.parser.parse_column(population.term_column)
    level_indices = [calendar.index_by_key[key] for key in parsed_column.keys]
    calendar_indices = take_with_fill(level_indices, parsed_column.codes, MISSING_CODE)
    term_ranks = np.unique(calendar_indices, return_inverse=True)[1]
    unit_codes = population.units.all_term_unit_codes.astype(np.int64)
    pair_keys = unit_codes * (term_ranks.max() + 2) + term_ranks
    return np.where(np.isin(pair_keys + 1, pair_keys), NON_EVENT, EVENT).astype(np.int8)


def _describe_rule(rule: HistoryRule, is_person_unit: bool, has_degrees: bool) -> Message:
    absence = ngettext(
        "The event is absence from {place} for one term",
        "The event is absence from {place} for {count} terms in a row",
        rule.absent,
        place=_("the institution") if is_person_unit else _("the programme"),
    )
    if rule.each_term:
        start = _("starting in the next term. Each student counts once for every term enrolled")
    else:
        start = ngettext(
            "starting in the term after entry",
            "starting within the {count} terms after entry",
            rule.horizon,
        )
    if has_degrees:
        return _("{absence}, {start}. Graduates count as stayed.", absence=absence, start=start)
    return _("{absence}, {start}. Graduates are not told apart.", absence=absence, start=start)
