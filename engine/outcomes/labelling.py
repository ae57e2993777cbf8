"""Computation of each row's final label from the outcome rule, overrides and exclusions."""

from dataclasses import replace

import numpy as np

from engine.api.table_provenance import ExcludedRows
from engine.config.study import OutcomeBasis, StudyConfig
from engine.core.findings import Finding
from engine.core.messages import Message, _
from engine.outcomes.current_status import compute_follow_up_terms, report_open_follow_up
from engine.outcomes.exit_types import find_exit_type_columns, group_by_value
from engine.outcomes.label_overrides import apply_label_overrides
from engine.outcomes.outcome import (
    EVENT,
    NON_EVENT,
    UNKNOWN,
    CensoringInfo,
    LabelVariant,
    Outcome,
    RuleResult,
    SurvivalTimes,
)
from engine.outcomes.population.population import Population
from engine.outcomes.rules.dispatch import apply_rule
from engine.outcomes.rules.no_outcome import ONLY_LEAVERS_DEFINITION
from engine.outcomes.rules.values import compute_level_labels
from engine.outcomes.unfinished_cohorts import (
    check_incomplete_horizon,
    find_leaver_only_terms,
    find_terms_with_few_leavers,
    find_unfinished_terms,
)
from engine.tables.arrays import BoolArray, IntArray
from engine.tables.subset import format_first_addresses
from engine.tables.table import Column, Table

__all__ = ["compute_level_labels", "label_population"]

# The code, the reason and the row mask of one exclusion.
_Exclusion = tuple[str, Message, BoolArray]


def label_population(
    population: Population, config: StudyConfig, term_column: Column | None
) -> Outcome:
    """Return the outcome of each row of `population.table`.

    Applies the outcome rule, then the label overrides, then the exclusions. `term_column` is the
    column of `population.table` with the term role. Raises `InputError` if the rule is missing or
    does not fit the table.
    """
    table = population.table
    result = _relabel_if_only_leavers(apply_rule(population, config))
    censoring = result.censoring
    labels, override_indices, override_findings = apply_label_overrides(
        table, result.column_name, result.variants[result.variant_key].labels, config.decisions
    )
    empty_mask = np.zeros(len(table), bool)
    censored_mask = censoring.unfinished_mask if censoring else empty_mask
    rule_exclusions = censoring.exclusions if censoring else ()
    ineligible_mask = np.any(
        [empty_mask, *(mask for _code, _reason, mask in rule_exclusions)], axis=0
    )
    term_exclusions, term_findings = _find_incomplete_terms(
        population, config, term_column, labels, censoring, ~censored_mask & ~ineligible_mask
    )
    applied_term_exclusions = [] if config.keep_unfinished else term_exclusions
    excluded_term_mask = np.any(
        [empty_mask, *(mask for _code, _reason, mask in applied_term_exclusions)], axis=0
    )
    unknown_mask = labels == UNKNOWN
    exclusions = (
        (
            "short_of_horizon",
            _("Too few terms have passed to know the term’s outcomes."),
            censored_mask,
        ),
        *rule_exclusions,
        *applied_term_exclusions,
        ("unknown_outcome", result.unknown_reason, unknown_mask & (override_indices < 0)),
        (
            "decided_unknown",
            _("The outcome was marked as unknown in the label audit."),
            unknown_mask,
        ),
    )
    excluded_mask = censored_mask | ineligible_mask | excluded_term_mask
    final_labels = np.where(excluded_mask, UNKNOWN, labels).astype(np.int8)
    unfinished_mask = censored_mask | excluded_term_mask
    current_student_mask = unfinished_mask & (
        censoring.enrolled_mask if censoring else labels != EVENT
    )
    follow_up_term_counts = compute_follow_up_terms(table, config, term_column, labels)
    naive_variant = next(iter(result.variants.values()))
    survival_times = None
    if censoring:
        survival_times = _adjust_survival_times(
            censoring.survival_times, labels, override_indices >= 0, excluded_term_mask
        )
    assert config.outcome is not None
    assert result.exit_record_indices is not None
    return Outcome(
        column_name=result.column_name,
        definition=result.definition,
        variants=result.variants,
        variant_key=result.variant_key,
        labels=final_labels,
        override_indices=override_indices,
        disputed_mask=result.disputed_mask & ~ineligible_mask,
        audit_reasons=result.audit_reasons,
        groupings=result.groupings,
        excluded_rows=_count_exclusions(table, exclusions),
        changed_mask=(labels != naive_variant.labels) & ~excluded_mask,
        unfinished_mask=unfinished_mask,
        current_student_mask=current_student_mask,
        source_columns=tuple(table.get_column(name).name for name in config.outcome.source_columns),
        exit_groupings=(
            *result.exit_groupings,
            *(
                group_by_value(column, result.exit_record_indices)
                for column in find_exit_type_columns(population.records, config)
            ),
        ),
        survival_times=survival_times,
        as_of_term=censoring.as_of_term if censoring else None,
        annual_term_config=population.calendar.annual_term_config if population.calendar else None,
        domains=result.domains,
        findings=(
            *result.findings,
            *override_findings,
            *(
                check_incomplete_horizon(term_column, censored_mask, current_student_mask)
                if term_column
                else ()
            ),
            *term_findings,
            *report_open_follow_up(term_column, follow_up_term_counts),
        ),
        includes_unfinished_terms=bool(term_findings) and config.keep_unfinished,
        known_from_term_indices=_compute_known_from_indices(population, censoring),
        follow_up_term_counts=follow_up_term_counts,
    )


def _relabel_if_only_leavers(result: RuleResult) -> RuleResult:
    """Replace the labels with the naive ones if every student left at some time.

    Students who left after the horizon are not a valid substitute for those who stayed.
    """
    censoring = result.censoring
    if censoring is None or censoring.ever_left_mask is None or not censoring.ever_left_mask.all():
        return result
    naive_labels = next(iter(result.variants.values())).labels
    empty_mask = ~censoring.ever_left_mask
    return replace(
        result,
        definition=ONLY_LEAVERS_DEFINITION,
        variants={"audited": LabelVariant(_("As in the file"), naive_labels)},
        disputed_mask=empty_mask,
        audit_reasons=replace(
            result.audit_reasons,
            group_names=(ONLY_LEAVERS_DEFINITION,),
            codes=empty_mask.astype(int),
        ),
        censoring=replace(
            censoring, unfinished_mask=empty_mask, exclusions=(), ever_left_mask=None
        ),
    )


def _find_incomplete_terms(
    population: Population,
    config: StudyConfig,
    term_column: Column | None,
    labels: IntArray,
    censoring: CensoringInfo | None,
    eligible_mask: BoolArray,
) -> tuple[list[_Exclusion], tuple[Finding, ...]]:
    """Return the exclusions and findings for terms whose outcomes are too incomplete for a rate."""
    if term_column is None or not (labels == NON_EVENT).any():
        return [], ()
    unknown_mask = labels == UNKNOWN
    incomplete_mask = unknown_mask
    if population.outcome_filtered_mask is not None:
        incomplete_mask = unknown_mask | population.outcome_filtered_mask
    unfinished_mask, unfinished_findings = find_unfinished_terms(
        term_column, incomplete_mask, eligible_mask, config.keep_unfinished
    )
    left_mask = labels == EVENT
    known_mask = eligible_mask & ~unknown_mask & ~unfinished_mask
    if censoring and censoring.ever_left_mask is not None:
        left_mask = censoring.ever_left_mask
        known_mask = ~unfinished_mask
    leaver_only_mask, leaver_only_findings = find_leaver_only_terms(
        term_column, left_mask, known_mask, config.keep_unfinished
    )
    recent_mask = np.zeros(len(labels), bool)
    recent_findings: tuple[Finding, ...] = ()
    if censoring is None and config.outcome_basis is OutcomeBasis.OBSERVED:
        recent_mask, recent_findings = find_terms_with_few_leavers(
            term_column, left_mask, known_mask, config.keep_unfinished
        )
    exclusions = [
        ("few_leavers_yet", _("The cohort is too recent to have its leavers yet."), recent_mask),
        (
            "unfinished_cohort",
            _("Over a tenth of the term’s outcomes are unknown."),
            unfinished_mask,
        ),
        ("only_leavers", _("Nearly everyone in the term counts as a leaver."), leaver_only_mask),
    ]
    return exclusions, (*unfinished_findings, *leaver_only_findings, *recent_findings)


def _count_exclusions(table: Table, exclusions: tuple[_Exclusion, ...]) -> tuple[ExcludedRows, ...]:
    """Count the excluded rows by reason. Each row counts under the first exclusion it matches."""
    excluded_rows = []
    counted_mask = np.zeros(len(table), bool)
    for code, reason, row_mask in exclusions:
        if (new_mask := row_mask & ~counted_mask).any():
            addresses = format_first_addresses(table, new_mask)
            excluded_rows.append(ExcludedRows(code, reason, int(new_mask.sum()), True, addresses))
        counted_mask |= row_mask
    return tuple(excluded_rows)


def _adjust_survival_times(
    survival_times: SurvivalTimes,
    labels: IntArray,
    overridden_mask: BoolArray,
    excluded_mask: BoolArray,
) -> SurvivalTimes:
    """Apply overrides and exclusions to `survival_times`, so that curves agree with the rates."""
    dropped_mask = excluded_mask | (overridden_mask & (labels == UNKNOWN))
    durations = np.where(dropped_mask, 0, survival_times.duration_terms)
    event_mask = survival_times.event_mask
    if survival_times.horizon_terms is not None:
        within_horizon_mask = event_mask & (durations <= survival_times.horizon_terms)
        relabelled_mask = (
            overridden_mask
            & ~excluded_mask
            & (labels != UNKNOWN)
            & (within_horizon_mask != (labels == EVENT))
        )
        durations = np.where(relabelled_mask, survival_times.horizon_terms, durations)
        event_mask = np.where(relabelled_mask, labels == EVENT, event_mask)
    return SurvivalTimes(durations, event_mask & (durations > 0), survival_times.horizon_terms)


def _compute_known_from_indices(
    population: Population, censoring: CensoringInfo | None
) -> IntArray | None:
    """Return `Outcome.known_from_term_indices`, or `None` if the rule counts no terms."""
    if censoring is None:
        return None
    term_indices = np.unique(population.row_term_indices)
    term_indices = term_indices[term_indices >= 0]
    return np.searchsorted(term_indices, term_indices + censoring.label_delay_terms)
