"""The horizon rule, for a register: the event is leaving within a number of terms of entry."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from engine.config.inclusion import TermConfig
from engine.config.patches import create_fix
from engine.config.rules import HorizonRule
from engine.core.errors import create_input_error
from engine.core.finding_codes import FindingCode
from engine.core.findings import Finding, Severity
from engine.core.messages import Message, _, join_sentences, ngettext
from engine.outcomes.exit_types import group_by_value
from engine.outcomes.outcome import (
    EVENT,
    NON_EVENT,
    UNKNOWN,
    LabelVariant,
    RuleResult,
    group_by_first_match,
)
from engine.outcomes.rules.register_timeline import EnrolmentRecords, parse_enrolments
from engine.outcomes.rules.timed_labels import label_timeline_rows
from engine.tables.arrays import BoolArray
from engine.tables.subset import format_first_addresses
from engine.tables.table import MISSING_CODE, Column, Table
from engine.timeline.calendar import TermCalendar
from engine.timeline.calendar_fit import fit_register_calendar

if TYPE_CHECKING:
    from engine.outcomes.population.population import Population

_NAIVE_DESCRIPTION = _(
    "The naive reading counts whoever left at any time, and drops those still enrolled."
)
_MIN_SECOND_TERM_EXITS = 30
_MAX_UNDATED_COUNT, _MAX_UNDATED_FRACTION = 2, 0.02


def build_horizon_calendar(
    records: Table, rule: HorizonRule, term_column: Column, term_config: TermConfig
) -> TermCalendar:
    """Return the calendar of entries and exits, by default not counting terms with few of them."""
    columns = [term_column, *filter(None, [records.find_column(rule.exit_column_name)])]
    return fit_register_calendar(columns, term_config, rule.as_of)


def apply_horizon_rule(
    population: Population, rule: HorizonRule, is_person_unit: bool
) -> RuleResult:
    """Label each row of `population.table` by whether its unit left within `rule.horizon` terms.

    With `rule.each_term`, the label is whether it left in the row's term. A change of programme is
    an exit only if `is_person_unit` is false. Raises `InputError` if the entry or exit column is
    not set.
    """
    calendar, records = population.calendar, population.records
    rule_timeline = population.rule_timeline
    if calendar is None or rule_timeline is None or rule.exit is None:
        raise create_input_error(
            FindingCode.INCOMPLETE_RULE, _("Choose the columns of entry and of exit.")
        )
    status_column = records.get_column(rule.status) if rule.status else None
    exit_column = records.get_column(rule.exit)
    enrolments = parse_enrolments(records, population.term_indices, calendar, rule)
    timed_labels = label_timeline_rows(population, rule, 0 if rule.each_term else rule.horizon)
    labels, censoring = timed_labels.labels, timed_labels.censoring
    timeline, own_records = rule_timeline.timeline, population.record_indices
    ending_records = rule_timeline.ending_record_indices[
        population.row_unit_codes, timed_labels.end_term_indices
    ]
    ending_records = np.where(ending_records < 0, own_records, ending_records)
    unknown_mask = (labels == UNKNOWN) & ~censoring.unfinished_mask
    record_exit_mask = enrolments.left_mask | (enrolments.moved_mask & (not is_person_unit))
    undated_mask = unknown_mask & (record_exit_mask & ~enrolments.dated_mask)[ending_records]
    naive_labels = np.select(
        [enrolments.left_mask | enrolments.moved_mask, enrolments.graduated_mask],
        [EVENT, NON_EVENT],
        UNKNOWN,
    )[own_records]
    enrolled_with_exit_mask = (enrolments.enrolled_mask & ~enrolments.on_leave_mask) & (
        enrolments.exit_term_indices < timeline.current_index
    )
    reversed_mask = enrolments.exit_term_indices < enrolments.entry_term_indices
    later_exit_mask = enrolments.exit_term_indices[own_records] > population.row_term_indices
    cases = (
        (_("The entry is blank or cannot be read"), population.row_term_indices == MISSING_CODE),
        (_("Too few terms have passed"), censoring.unfinished_mask),
        (_("The exit comes before the entry"), undated_mask & reversed_mask[ending_records]),
        (_("The student left, but the file does not say when"), undated_mask),
        (_("The status is blank or marked as unknown"), unknown_mask),
        (_("Enrolled, although the file gives an exit"), enrolled_with_exit_mask[own_records]),
        (
            _("On leave, which is not leaving"),
            enrolments.on_leave_mask[own_records] & (labels != EVENT),
        ),
        (_("The readings agree"), labels == naive_labels),
        (_("Left in a later term"), (naive_labels == EVENT) & later_exit_mask & rule.each_term),
        (
            _("Changed programme, or came back in time"),
            (naive_labels == EVENT) & ~(timed_labels.left_mask & (ending_records == own_records)),
        ),
        (_("Left, but after the horizon"), timed_labels.left_mask & (labels != EVENT)),
        (
            _("Still enrolled, and so did not leave within the horizon"),
            enrolments.enrolled_mask[own_records],
        ),
        (_("Decided by another of the person’s rows"), labels != naive_labels),
    )
    stayed_counts = np.bincount(
        population.units.unit_codes, enrolments.enrolled_mask | enrolments.graduated_mask
    )
    ever_left_mask = ((stayed_counts == 0) & np.isinf(timeline.degree_indices))[
        population.row_unit_codes
    ]
    if rule.each_term and ever_left_mask.all():
        message = _("Everyone in this file left, so it cannot say who will leave in a term.")
        fix = create_fix(_("Count each student once"), {"outcome": {"each_term": False}})
        raise create_input_error(FindingCode.ONLY_LEAVERS, message, fix)
    return RuleResult(
        column_name=(status_column or exit_column).name,
        definition=_describe_rule(rule, censoring.as_of_term, is_person_unit),
        variants={
            "naive": LabelVariant(
                _("Naive reading"), naive_labels.astype(np.int8), description=_NAIVE_DESCRIPTION
            ),
            "audited": LabelVariant(_("Audited reading"), labels),
        },
        variant_key="audited",
        disputed_mask=unknown_mask
        | (~censoring.unfinished_mask & enrolled_with_exit_mask[own_records]),
        audit_reasons=group_by_first_match(_("Why"), cases),
        groupings=(group_by_value(status_column, ending_records),) if status_column else (),
        unknown_reason=_("The entry, exit or status is missing or does not make sense."),
        findings=(
            *_check_undated_leavers(population, exit_column, undated_mask, labels == EVENT, rule),
            *_check_enrolments(population, enrolments, exit_column, enrolled_with_exit_mask, rule),
        ),
        exit_record_indices=ending_records,
        censoring=replace(censoring, ever_left_mask=None if rule.each_term else ever_left_mask),
    )


def _describe_rule(rule: HorizonRule, as_of_term: str, is_person_unit: bool) -> Message:
    scope = _("the institution") if is_person_unit else _("the programme")
    definition = ngettext(
        "The event is leaving {place} in the term of entry. Those who left later, graduated or "
        "are still enrolled count as having stayed. The data was taken during {term}.",
        "The event is leaving {place} within {count} terms of entry. Those who left later, "
        "graduated or are still enrolled count as having stayed. The data was taken during {term}.",
        rule.horizon,
        place=scope,
        term=as_of_term,
    )
    if rule.each_term:
        definition = _(
            "The event is leaving {place} in a term, and not enrolling in the next. Each student "
            "counts once for every term enrolled, and graduates count as stayed. The data was "
            "taken during {term}.",
            place=scope,
            term=as_of_term,
        )
    assumption_by_policy = {
        "left": _("Leavers with no usable exit are taken to have left in their first term."),
        "out": _("Leavers with no usable exit are left out, which makes the rates too low."),
    }
    if rule.undated:
        return join_sentences(definition, assumption_by_policy[rule.undated])
    return definition


def _check_undated_leavers(
    population: Population,
    exit_column: Column,
    undated_mask: BoolArray,
    event_mask: BoolArray,
    rule: HorizonRule,
) -> Iterator[Finding]:
    """Report the leavers without a valid exit; as a question if many and `rule.undated` is unset.

    All of them left, so excluding more than a few lowers every rate.
    """
    if not (undated_count := int(undated_mask.sum())):
        return
    message = ngettext(
        "{count} row of a leaver has no exit, or one before the entry. Leaving it out lowers the "
        "rate.",
        "{count} rows of leavers have no exit, or one before the entry. Leaving them out lowers "
        "the rates.",
        undated_count,
    )
    fixes = (
        create_fix(_("They left in their first term"), {"outcome": {"undated": "left"}}),
        create_fix(_("Leave them out"), {"outcome": {"undated": "out"}}),
    )
    cells = format_first_addresses(population.table, undated_mask)
    max_undated_count = max(_MAX_UNDATED_COUNT, _MAX_UNDATED_FRACTION * event_mask.sum())
    if rule.undated is None and undated_count > max_undated_count:
        yield Finding(
            FindingCode.UNDATED_LEAVERS,
            Severity.QUESTION,
            message,
            (exit_column.name,),
            cells,
            fixes,
        )
    else:
        yield Finding(
            FindingCode.UNDATED_EXIT,
            Severity.WARNING,
            message,
            (exit_column.name,),
            cells,
            fixes[:1],
        )


def _check_enrolments(
    population: Population,
    enrolments: EnrolmentRecords,
    exit_column: Column,
    enrolled_with_exit_mask: BoolArray,
    rule: HorizonRule,
) -> Iterator[Finding]:
    """Warn about signs that the exit or status column is misinterpreted or incomplete."""

    def create_warning(
        code: FindingCode, message: Message, record_mask: BoolArray | None = None
    ) -> Finding:
        cells = (
            () if record_mask is None else format_first_addresses(population.records, record_mask)
        )
        return Finding(code, Severity.WARNING, message, (exit_column.name,), cells)

    if enrolled_with_exit_mask.any():
        message = ngettext(
            "{count} row has an exit but a status that counts as still enrolled. Check what each "
            "status means.",
            "{count} rows have an exit but a status that counts as still enrolled. Check what "
            "each status means.",
            int(enrolled_with_exit_mask.sum()),
        )
        yield create_warning(FindingCode.ENROLLED_WITH_EXIT, message, enrolled_with_exit_mask)
    exit_offsets = enrolments.exit_term_indices - enrolments.entry_term_indices
    exit_offsets = exit_offsets[enrolments.left_mask]
    if (
        rule.exit_means is None
        and (exit_offsets == 1).sum() >= _MIN_SECOND_TERM_EXITS
        and not (exit_offsets == 0).any()
    ):
        message = _(
            "Nobody left in their term of entry, and {count} left in the next. Does “{column}” "
            "give the last term attended, or the first term missed?",
            count=int((exit_offsets == 1).sum()),
            column=exit_column.name,
        )
        fixes = (
            create_fix(_("The first term missed"), {"outcome": {"exit_means": "first_missed"}}),
            create_fix(_("The last term attended"), {"outcome": {"exit_means": "last_attended"}}),
        )
        yield Finding(
            FindingCode.EXIT_TERM_LATER, Severity.QUESTION, message, (exit_column.name,), (), fixes
        )
    if not enrolments.enrolled_mask.any() and enrolments.graduated_mask.any():
        message = _(
            "Nobody in the file is still enrolled. If current students were left out of the "
            "export, every cohort that still has some will show too high a rate."
        )
        yield create_warning(FindingCode.NOBODY_ENROLLED, message)
    if rule.status is None:
        message = _(
            "There is no status, so everyone with an exit in “{column}” counts as a leaver. Check "
            "that graduates have none.",
            column=exit_column.name,
        )
        yield create_warning(FindingCode.NO_STATUS, message)
