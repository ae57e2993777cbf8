"""Summaries of the outcome rule and the term calendar."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from engine.analysis.disclosure_control import NO_DISCLOSURE_CONTROL
from engine.api.report_model import CellFormat, ReportCell, ReportColumn, ReportTable
from engine.api.responses.preparation import OutcomeSummary, TermCalendarSummary
from engine.api.wording import OUTCOME_WORDINGS
from engine.checks.review import find_student_column, find_term_column
from engine.config.patches import create_fix
from engine.config.rules import EnrolmentStatus, TimedRule, ValuesRule
from engine.config.study import ColumnType, StudyConfig
from engine.core.errors import InputError
from engine.core.finding_codes import FindingCode
from engine.core.findings import Finding, Severity, sort_by_severity
from engine.core.messages import _
from engine.outcomes.labelling import compute_level_labels
from engine.outcomes.outcome import EVENT, LABEL_CODES, NON_EVENT, UNKNOWN, Outcome
from engine.outcomes.population.population import Population
from engine.outcomes.rules.values import match_rows
from engine.outcomes.suggestions.timed_rules import suggest_horizon_rule
from engine.outcomes.unfinished_cohorts import UNFINISHED_FINDING_CODES
from engine.reports.sections.labels import build_row_tally_table
from engine.services.views.import_summary import MAX_LISTED_LEVEL_COUNT
from engine.tables.table import Column, Table
from engine.timeline.term_keys import get_epoch_days

LABELS_BY_CODE = {code: label for label, code in LABEL_CODES.items()}


def build_outcome_summary(
    table: Table, config: StudyConfig, compute_labels: Callable[[], tuple[Population, Outcome]]
) -> OutcomeSummary:
    """Return the summary of `config.outcome` on `table`.

    If `compute_labels` raises `InputError`, return a partial summary with that finding, so that the
    user can correct the rule.
    """
    column_names = tuple(column.name for column in table.columns)
    summary = OutcomeSummary(
        column_names, has_student_column=find_student_column(table, config) is not None
    )
    rule = config.outcome
    if rule is None:
        return summary
    rule_column_names = set(rule.required_columns)
    import_findings = tuple(
        finding for finding in table.findings if not rule_column_names.isdisjoint(finding.columns)
    )
    column = table.find_column(rule.status_column_name)
    if column and len(column.values.levels) > MAX_LISTED_LEVEL_COUNT:
        message = _(
            "“{column}” has {count} different values, too many for an outcome. Choose a column "
            "that says who left.",
            column=column.name,
            count=len(column.values.levels),
        )
        return replace(
            summary, findings=(Finding(FindingCode.TOO_MANY_VALUES, Severity.ERROR, message),)
        )
    if column and isinstance(rule, TimedRule):
        summary = replace(summary, statuses=_summarize_statuses(column, rule))
    try:
        population, outcome = compute_labels()
    except InputError as error:
        if column and isinstance(rule, ValuesRule):
            summary = _add_value_labels(summary, column, ValuesRule(column=column.name))
        return replace(summary, findings=(error.finding, *import_findings))
    if isinstance(rule, ValuesRule):
        summary = _add_value_labels(summary, population.records.get_column(rule.column), rule)
    term_column = find_term_column(population.table, config)
    can_exclude_rows = len(population.table) != len(table) or config.drop_duplicates
    findings = (*_add_horizon_fix(outcome, table, config), *population.findings, *import_findings)
    return replace(
        summary,
        domains=outcome.domains,
        label_counts={
            label: int((outcome.labels == code).sum()) for label, code in LABEL_CODES.items()
        },
        definition=outcome.definition,
        current_term=outcome.as_of_term,
        term_table=None if term_column is None else _build_term_table(term_column, outcome, config),
        row_count_table=build_row_tally_table(
            population.table, outcome, config, NO_DISCLOSURE_CONTROL
        )
        if can_exclude_rows
        else None,
        findings=sort_by_severity(findings),
    )


def build_term_calendar_summary(
    table: Table, config: StudyConfig, get_population: Callable[[], Population]
) -> TermCalendarSummary:
    """Return the terms and their row counts. If `get_population` fails, list no terms."""
    term_column = find_term_column(table, config)
    candidate_names = tuple(
        column.name
        for column in table.columns
        if column.column_type in (ColumnType.TERM, ColumnType.DATE) or column is term_column
    )
    summary = TermCalendarSummary(term_column.name if term_column else None, candidate_names)
    try:
        population = get_population()
    except InputError:
        has_dates = any(get_epoch_days(column) is not None for column in table.columns)
        return replace(summary, start_months=(config.terms.starts or ()) if has_dates else None)
    if calendar := population.calendar:
        terms = zip(
            calendar.term_names,
            calendar.row_counts.sum(axis=0).tolist(),
            calendar.counted_mask.tolist(),
            strict=True,
        )
        start_months = calendar.parser.start_months if calendar.is_date_derived else None
        return replace(
            summary,
            terms=tuple(terms),
            start_months=start_months,
            year_offset=calendar.parser.year_offset,
        )
    if term_column and len(term_column.values.levels) <= MAX_LISTED_LEVEL_COUNT:
        level_counts = zip(
            term_column.values.levels,
            term_column.values.count_rows_per_level().tolist(),
            strict=True,
        )
        return replace(
            summary, terms=tuple((name, row_count, True) for name, row_count in level_counts)
        )
    return summary


def _add_horizon_fix(outcome: Outcome, table: Table, config: StudyConfig) -> list[Finding]:
    """Return the outcome's findings, adding a horizon rule as a fix for unfinished terms.

    The fix is added only if the rule is not timed already and `table` has term and exit columns.
    """
    findings = list(outcome.findings)
    unfinished_indices = [
        index for index, finding in enumerate(findings) if finding.code in UNFINISHED_FINDING_CODES
    ]
    if unfinished_indices and not config.counts_terms:
        rule = suggest_horizon_rule(table, find_term_column(table, config))
        if rule.term and rule.exit:
            fix = create_fix(_("Count leaving within a fixed number of terms"), {"outcome": rule})
            first_finding = findings[unfinished_indices[0]]
            findings[unfinished_indices[0]] = replace(
                first_finding, fixes=(fix, *first_finding.fixes)
            )
    return findings


def _add_value_labels(summary: OutcomeSummary, column: Column, rule: ValuesRule) -> OutcomeSummary:
    labels = [LABELS_BY_CODE[code] for code in compute_level_labels(column, rule).tolist()]
    value_labels = zip(
        column.values.levels, column.values.count_rows_per_level().tolist(), labels, strict=True
    )
    return replace(
        summary, value_labels=tuple(value_labels), missing_count=int(column.missing_mask.sum())
    )


def _summarize_statuses(
    column: Column, rule: TimedRule
) -> tuple[tuple[str, int, EnrolmentStatus], ...]:
    """Return (value, row count, status) for each level. Values in no list count as ENROLLED."""
    statuses_by_code = dict.fromkeys(range(len(column.values.levels)), EnrolmentStatus.ENROLLED)
    for status in EnrolmentStatus:
        row_mask = (
            match_rows(column, getattr(rule, status, ()), strict=False) & ~column.missing_mask
        )
        statuses_by_code |= dict.fromkeys(np.unique(column.values.codes[row_mask]).tolist(), status)
    row_counts = column.values.count_rows_per_level().tolist()
    return tuple(zip(column.values.levels, row_counts, statuses_by_code.values(), strict=True))


def _build_term_table(term: Column, outcome: Outcome, config: StudyConfig) -> ReportTable:
    wording, term_names = OUTCOME_WORDINGS[config.outcome_basis], term.values.levels
    row_masks = (
        *(outcome.labels == code for code in (EVENT, NON_EVENT, UNKNOWN)),
        outcome.unfinished_mask,
    )
    counts_by_mask = (
        np.bincount(
            term.values.codes[~term.missing_mask & row_mask], minlength=len(term_names)
        ).tolist()
        for row_mask in row_masks
    )
    has_rates = outcome.has_both_classes
    rows: list[tuple[ReportCell, ...]] = []
    for name, event_count, non_event_count, unknown_count, unfinished_count in zip(
        term_names, *counts_by_mask, strict=True
    ):
        labelled_count = event_count + non_event_count
        rate = event_count / labelled_count if labelled_count and has_rates else None
        rate_cell = _("unfinished") if unfinished_count else rate
        rows.append((name, event_count, non_event_count, unknown_count, rate_cell))
    headings = [
        ReportColumn(_("Term")),
        *(
            ReportColumn(title, CellFormat.COUNT)
            for title in (wording.event_label, wording.non_event_label, _("Left out"))
        ),
        ReportColumn(wording.rate_title, CellFormat.PERCENT),
    ]
    return ReportTable(_("By term"), headings, rows)
