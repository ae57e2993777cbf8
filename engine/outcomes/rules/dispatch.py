"""Dispatch on the outcome rule's class, for each step that needs tables and differs by rule."""

from typing import TYPE_CHECKING

from engine.config.inclusion import AnalysisUnit, TermConfig
from engine.config.rules import (
    AllocationRule,
    CutoffRule,
    HistoryRule,
    HorizonRule,
    NoOutcomeRule,
)
from engine.config.study import ColumnType, StudyConfig
from engine.core.errors import create_input_error
from engine.core.finding_codes import FindingCode
from engine.core.messages import _
from engine.outcomes.outcome import RuleResult
from engine.outcomes.person_labels import aggregate_labels_by_person
from engine.outcomes.population.units import UnitAssignments, assign_units
from engine.outcomes.rules.allocation import apply_allocation_rule
from engine.outcomes.rules.cutoff import apply_cutoff_rule
from engine.outcomes.rules.history import (
    apply_history_rule,
    assign_history_units,
    build_history_calendar,
)
from engine.outcomes.rules.history_timeline import build_history_timeline
from engine.outcomes.rules.horizon import apply_horizon_rule, build_horizon_calendar
from engine.outcomes.rules.no_outcome import apply_no_outcome_rule
from engine.outcomes.rules.register_timeline import build_register_timeline
from engine.outcomes.rules.timeline_input import RuleTimeline, TimelineInput
from engine.outcomes.rules.values import apply_values_rule
from engine.tables.arrays import IntArray
from engine.tables.table import Column, Table
from engine.timeline.calendar import TermCalendar, build_calendar
from engine.timeline.small_terms import flag_no_terms

if TYPE_CHECKING:
    from engine.outcomes.population.population import Population


def build_rule_calendar(
    records: Table, config: StudyConfig, term_column: Column
) -> TermCalendar | None:
    """Return the calendar for the outcome rule, or `None` if the column's levels suffice."""
    match rule := config.outcome:
        case HistoryRule():
            return build_history_calendar(records, rule, term_column, config.terms)
        case HorizonRule():
            return build_horizon_calendar(records, rule, term_column, config.terms)
    if term_column.column_type is ColumnType.DATE or config.terms != TermConfig():
        return build_calendar([term_column], config.terms, flag_no_terms)
    return None


def assign_rule_units(
    records: Table,
    config: StudyConfig,
    student_column_name: str | None,
    term_column: Column | None,
    calendar: TermCalendar | None,
    term_indices: IntArray,
) -> UnitAssignments:
    """Assign each record to a unit of `config.analysis_unit`, as the outcome rule requires."""
    rule = config.outcome
    if isinstance(rule, HistoryRule) and student_column_name and term_column and calendar:
        return assign_history_units(
            records,
            rule,
            config,
            student_column_name,
            term_column,
            calendar,
            term_indices,
        )
    return assign_units(records, config, student_column_name, term_indices)


def build_rule_timeline(timeline_input: TimelineInput) -> RuleTimeline | None:
    """Return the outcome rule's timeline, or `None` if it has none or lacks a column for it."""
    match rule := timeline_input.config.outcome:
        case HistoryRule(student=str()):
            return build_history_timeline(timeline_input, rule)
        case HorizonRule():
            return build_register_timeline(timeline_input, rule)
    return None


def apply_rule(population: Population, config: StudyConfig) -> RuleResult:
    """Apply the outcome rule to the rows of `population.table`."""
    rule = config.outcome
    records = population.records
    is_person_unit = config.analysis_unit is AnalysisUnit.PERSON
    match rule:
        case None:
            raise create_input_error(
                FindingCode.NO_OUTCOME, _("Choose the column that holds the outcome.")
            )
        case HorizonRule():
            return apply_horizon_rule(population, rule, is_person_unit)
        case HistoryRule():
            return apply_history_rule(population, rule, is_person_unit)
        case NoOutcomeRule():
            return apply_no_outcome_rule(records, rule).take_rows(population.record_indices)
        case AllocationRule():
            result = apply_allocation_rule(records, rule)
        case CutoffRule():
            result = apply_cutoff_rule(records, rule)
        case _:
            result = apply_values_rule(records, rule)
    if is_person_unit:
        result = aggregate_labels_by_person(result, population.units.unit_codes)
    return result.take_rows(population.record_indices)
