"""Selection of the study's rows from the file's records. No label is needed for it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from engine.api.table_provenance import ExcludedRows
from engine.config.patches import create_fix
from engine.config.study import ColumnType, StudyConfig
from engine.core.errors import InputError, create_input_error
from engine.core.finding_codes import FindingCode
from engine.core.findings import Finding, Severity, SuggestedFix
from engine.core.messages import Message, _
from engine.outcomes.population.filters import evaluate_filter
from engine.outcomes.population.units import (
    UnitAssignments,
    find_term_level_columns,
    find_varying_columns,
)
from engine.outcomes.rules.dispatch import (
    assign_rule_units,
    build_rule_calendar,
    build_rule_timeline,
)
from engine.outcomes.rules.timeline_input import RuleTimeline, TimelineInput
from engine.outcomes.rules.values import match_rows
from engine.tables.arrays import BoolArray, IntArray
from engine.tables.cells import MAX_LISTED_ITEMS, quote_texts
from engine.tables.subset import drop_unused_levels, format_first_addresses, gather_rows, take_rows
from engine.tables.table import MISSING_CODE, Column, Table
from engine.timeline.calendar import TermCalendar
from engine.timeline.states import Timeline


@dataclass(frozen=True, eq=False)
class Population:
    """The included rows of a study, and the records that they were selected from."""

    # One row for each included person, enrolment, or student and term.
    table: Table
    # The file's rows, included or not, because any of them may show that a student stayed.
    records: Table
    # For each row of `table`, the index of its representative record.
    record_indices: IntArray
    # For each row of `table`, its own term in an every-term study, and else its term of entry.
    row_term_indices: IntArray
    units: UnitAssignments
    # Each record's index among the counted terms, or MISSING_CODE.
    term_indices: IntArray
    # The term column of `records`, before the calendar is applied.
    term_column: Column | None = None
    calendar: TermCalendar | None = None
    # Rows of `table` in terms that lost over 10% of their students to a filter on the outcome.
    outcome_filtered_mask: BoolArray | None = None
    findings: tuple[Finding, ...] = ()
    rule_timeline: RuleTimeline | None = None
    # The columns of `records` that differ within one student and term. `table` lacks them.
    subject_level_columns: tuple[Column, ...] = ()

    @property
    def timeline(self) -> Timeline | None:
        return self.rule_timeline.timeline if self.rule_timeline else None

    @cached_property
    def row_unit_codes(self) -> IntArray:
        return self.units.unit_codes[self.record_indices]

    @cached_property
    def term_level_columns(self) -> list[Column]:
        """The columns of a history's `records` that describe one term, and not the student."""
        return find_term_level_columns(self.records, self.units.unit_codes, self.term_indices)


def build_population(
    table: Table,
    degree_table: Table | None,
    config: StudyConfig,
    student_column_name: str | None,
    term_column_name: str | None,
) -> Population:
    """Apply the calendar, the unit of analysis and the filters of `config` to `table`.

    `student_column_name` and `term_column_name` name the columns with those roles. Raises
    `InputError` if a filter is invalid or no row remains.
    """
    records = _drop_erased_rows(table, config)
    term_column = records.get_column(term_column_name) if term_column_name else None
    calendar = build_rule_calendar(records, config, term_column) if term_column else None
    term_indices = term_column.values.codes if term_column else np.full(len(records), MISSING_CODE)
    if calendar and term_column:
        if (sorted_column := calendar.sort_column_levels(term_column)) is not term_column:
            # Range filters compare by the order of the levels.
            columns = tuple(
                sorted_column if item is term_column else item for item in records.columns
            )
            records, term_column = replace(records, columns=columns), sorted_column
        term_indices = calendar.compute_entry_indices(term_column)
    units = assign_rule_units(
        records, config, student_column_name, term_column, calendar, term_indices
    )
    rule_timeline = None
    if calendar and term_column:
        rule_timeline = build_rule_timeline(
            TimelineInput(records, config, calendar, term_column, term_indices, units, degree_table)
        )
    # A register has no record for each term, so the rows of an every-term study repeat its records.
    added_term_name = config.outcome.row_term_column_name if config.outcome else ""
    expanded_timeline = rule_timeline.timeline if rule_timeline and added_term_name else None
    included_mask = units.representative_mask | (expanded_timeline is not None)
    exclusions = [] if expanded_timeline else list(units.exclusions)
    outcome_rejected_mask = np.zeros(len(records), bool)
    outcome_columns = (
        {records.find_column(name) for name in config.outcome.source_columns}
        if config.outcome
        else set()
    )
    for filter_index, column, pass_mask in _evaluate_filters(records, config, erase=False):
        exclusions.append(
            ("filtered", _describe_filter_exclusion(column), included_mask & ~pass_mask)
        )
        if column in outcome_columns:
            outcome_rejected_mask |= included_mask & ~pass_mask
        included_mask &= pass_mask
        _require_remaining_rows(included_mask, config, filter_index)
    record_indices: IntArray = np.flatnonzero(included_mask)
    row_term_indices = term_indices[record_indices]
    varying_columns = find_varying_columns(
        records, units, term_indices, exempt_columns={*outcome_columns, term_column}
    )
    columns = tuple(
        calendar.create_term_column(column, term_indices)
        if calendar and column is term_column
        else column
        for column in records.columns
        if column not in varying_columns
    )
    study_table = records
    if calendar or varying_columns or exclusions:
        excluded_rows = (*records.excluded_rows, *_count_exclusions(records, exclusions))
        study_table = replace(records, columns=columns, excluded_rows=excluded_rows)
    if expanded_timeline and calendar:
        record_indices, row_term_indices = _list_enrolled_terms(expanded_timeline, included_mask)
        study_table = _add_term_column(
            gather_rows(study_table, record_indices), added_term_name, row_term_indices, calendar
        )
    else:
        study_table = take_rows(study_table, record_indices)
    findings = (
        *(calendar.findings if calendar else ()),
        *(rule_timeline.findings if rule_timeline else ()),
        *_report_varying_columns(varying_columns, config),
        *(
            _report_outcome_filters(records, config, outcome_columns)
            if outcome_rejected_mask.any()
            else ()
        ),
    )
    # Shift the indices so that records without a term are counted in bin 0.
    term_bins = term_indices - MISSING_CODE
    bin_count = term_indices.max() + 2
    rejected_counts = np.bincount(term_bins[outcome_rejected_mask], minlength=bin_count)
    total_counts = np.bincount(
        term_bins[outcome_rejected_mask | included_mask], minlength=bin_count
    )
    outcome_filtered_mask = (10 * rejected_counts > total_counts)[term_bins[record_indices]]
    outcome_filtered_mask &= term_indices[record_indices] != MISSING_CODE
    return Population(
        table=study_table,
        records=records,
        record_indices=record_indices,
        row_term_indices=row_term_indices,
        units=units,
        term_indices=term_indices,
        term_column=term_column,
        calendar=calendar,
        outcome_filtered_mask=outcome_filtered_mask,
        findings=findings,
        rule_timeline=rule_timeline,
        subject_level_columns=tuple(varying_columns),
    )


def _list_enrolled_terms(timeline: Timeline, included_mask: BoolArray) -> tuple[IntArray, IntArray]:
    """Return the record and the term of each term of enrolment that an included record gives."""
    cell_mask = timeline.enrolled_mask & included_mask[timeline.record_indices]
    if not cell_mask.any():
        raise create_input_error(
            FindingCode.NOBODY_INCLUDED, _("No row has both a student and a term that counts.")
        )
    return timeline.record_indices[cell_mask], np.nonzero(cell_mask)[1]


def _add_term_column(
    table: Table, name: str, term_indices: IntArray, calendar: TermCalendar
) -> Table:
    values = drop_unused_levels(term_indices, calendar.counted_term_names)
    term_column = Column(name, ColumnType.TERM, values, values, is_ordered=True)
    other_columns = (column for column in table.columns if column.name != name)
    return replace(table, columns=(*other_columns, term_column))


def _drop_erased_rows(table: Table, config: StudyConfig) -> Table:
    """Drop the rows that are not enrolments, by an `erase` filter or by `absence_values`."""
    included_mask = np.ones(len(table), bool)
    exclusions = []
    for filter_index, column, pass_mask in _evaluate_filters(table, config, erase=True):
        exclusions.append(
            ("filtered", _describe_filter_exclusion(column), included_mask & ~pass_mask)
        )
        included_mask &= pass_mask
        _require_remaining_rows(included_mask, config, filter_index)
    rule = config.outcome
    if rule and rule.absence_values:
        absent_mask = included_mask & match_rows(
            table.get_column(rule.status_column_name), rule.absence_values, strict=False
        )
        exclusions.append(
            ("not_enrolled", _("The status says not enrolled in that term."), absent_mask)
        )
        included_mask &= ~absent_mask
        if not included_mask.any():
            raise create_input_error(
                FindingCode.NOBODY_INCLUDED, _("Every row has a status that means not enrolled.")
            )
    if included_mask.all():
        return table
    excluded_rows = (*table.excluded_rows, *_count_exclusions(table, exclusions))
    return take_rows(replace(table, excluded_rows=excluded_rows), np.flatnonzero(included_mask))


def _evaluate_filters(
    table: Table, config: StudyConfig, erase: bool
) -> Iterator[tuple[int, Column, BoolArray]]:
    """Yield (filter index, column, mask of kept rows) for the erasing or non-erasing filters."""
    # A filter on the outcome does not erase, because the rows that it removes from each term must
    # be counted. The status column is exempt if it describes one term and not the student.
    rule = config.outcome
    non_erasing_columns = (
        {table.find_column(name) for name in rule.source_columns}
        if rule and not rule.has_term_records
        else set()
    )
    for filter_index, row_filter in enumerate(config.filters):
        try:
            column = table.get_column(row_filter.column)
            if (row_filter.erase and column not in non_erasing_columns) == erase:
                yield filter_index, column, evaluate_filter(column, row_filter)
        except InputError as error:
            fix = _create_remove_filter_fix(config, filter_index)
            raise InputError(replace(error.finding, fixes=(fix,))) from error


def _require_remaining_rows(
    included_mask: BoolArray, config: StudyConfig, filter_index: int
) -> None:
    if not included_mask.any():
        column = config.filters[filter_index].column
        message = _("Nobody is left after the filter on “{column}”.", column=column)
        raise create_input_error(
            FindingCode.NOBODY_INCLUDED, message, _create_remove_filter_fix(config, filter_index)
        )


def _create_remove_filter_fix(config: StudyConfig, filter_index: int) -> SuggestedFix:
    other_filters = config.filters[:filter_index] + config.filters[filter_index + 1 :]
    return create_fix(_("Remove this filter"), {"filters": other_filters})


def _describe_filter_exclusion(column: Column) -> Message:
    return _("Not included, by the filter on “{column}”.", column=column.name)


def _count_exclusions(
    table: Table, exclusions: list[tuple[str, Message, BoolArray]]
) -> list[ExcludedRows]:
    return [
        ExcludedRows(
            code, reason, int(row_mask.sum()), True, format_first_addresses(table, row_mask)
        )
        for code, reason, row_mask in exclusions
        if row_mask.any()
    ]


def _report_outcome_filters(
    records: Table, config: StudyConfig, outcome_columns: set[Column | None]
) -> list[Finding]:
    return [
        Finding(
            FindingCode.OUTCOME_FILTERED,
            Severity.WARNING,
            _(
                "The filter on “{column}” chooses students by what became of them, which distorts "
                "every rate.",
                column=row_filter.column,
            ),
            fixes=(_create_remove_filter_fix(config, filter_index),),
        )
        for filter_index, row_filter in enumerate(config.filters)
        if records.find_column(row_filter.column) in outcome_columns
    ]


def _report_varying_columns(columns: list[Column], config: StudyConfig) -> list[Finding]:
    if (
        not columns
        or config.is_per_term
        or any(aggregation.source is None for aggregation in config.details)
    ):
        return []
    message = _(
        "These columns differ among one student’s rows of a term, so no one value of them is "
        "used: {columns}. Summaries of the table can use them.",
        columns=quote_texts(column.name for column in columns[:MAX_LISTED_ITEMS]),
    )
    return [Finding(FindingCode.NEEDS_SUMMARY, Severity.INFO, message)]
