"""Applies the risk set to a study's rows, for training and for scoring alike."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from engine.config.aggregate_names import list_aggregates
from engine.config.patches import create_fix
from engine.config.prediction_point import PredictionPoint, TermPhase
from engine.config.study import AggregateFunction, OutcomeBasis, StudyConfig
from engine.core.finding_codes import FindingCode
from engine.core.findings import Finding, Severity
from engine.core.messages import Message, _, ngettext
from engine.outcomes.current_status import find_finished_rows, find_levelled_rows
from engine.outcomes.outcome import EVENT, NON_EVENT, UNKNOWN, Outcome, RiskSet
from engine.outcomes.population.aggregates import AggregateColumn, AggregatedPopulation
from engine.outcomes.population.detail_times import locate_exits
from engine.pipeline.current_students import check_current_students
from engine.pipeline.point_selection import get_result_term_counts
from engine.tables.arrays import BoolArray, IntArray
from engine.tables.table import Column
from engine.timeline.grades import is_grade_name
from engine.timeline.history_predictors import compute_term_number_codes
from engine.timeline.risk_sets import (
    RiskMasks,
    TermEvidence,
    get_point_term_indices,
    select_risk_set,
)

# The statistics whose expected value does not grow with the number of rows.
_AVERAGE_STATISTICS = (AggregateFunction.MEAN, AggregateFunction.SHARE, AggregateFunction.RATIO)
_SUGGESTED_DAYS = (30, 60, 90)
_MIN_UNMATCHED_EVENT_COUNT = 10


def compute_risk_masks(
    aggregated: AggregatedPopulation, config: StudyConfig, point: PredictionPoint
) -> RiskMasks:
    """Gather the evidence about each row's term at `point`, and call `select_risk_set`."""
    population = aggregated.population
    row_count = len(population.table)
    term_indices = get_point_term_indices(point, population.row_term_indices)
    exits = (
        None if point.phase is TermPhase.DURING else locate_exits(population, config, term_indices)
    )
    term_count = point.availability_time.completed_term_count
    if point.term_number is not None:
        term_count = point.term_number - (point.phase is not TermPhase.END)
    result_mask = _find_result_mask(aggregated, config, term_count) if term_count else None
    is_term_end = point.phase is TermPhase.END
    exit_days, early_exit_mask = exits or (np.full(row_count, np.nan), np.zeros(row_count, bool))
    evidence = TermEvidence(
        exit_days,
        early_exit_mask,
        result_mask=result_mask if is_term_end else None,
        previous_result_mask=None if is_term_end else result_mask,
    )
    return select_risk_set(
        point,
        evidence,
        population.timeline,
        population.row_unit_codes,
        population.row_term_indices,
        are_exits_recorded=not (config.outcome and config.outcome.has_term_records),
    )


def apply_risk_set(
    aggregated: AggregatedPopulation,
    outcome: Outcome,
    config: StudyConfig,
    point: PredictionPoint | None,
    term_column: Column | None,
) -> Outcome:
    """Return `outcome` with its `risk_set` at `point`, and the students to list today."""
    population, timeline = aggregated.population, aggregated.population.timeline
    at_risk_mask = np.ones(len(outcome.labels), bool)
    current_mask = _select_pending_rows(aggregated, outcome, config, term_column)
    definition, findings, has_probabilities = None, [], True
    if point is not None:
        masks = compute_risk_masks(aggregated, config, point)
        at_risk_mask, definition = masks.at_risk_mask, _describe_risk_set(point)
        current_mask = masks.current_mask & (timeline is not None or current_mask)
    if point is not None and point.phase is TermPhase.DAY:
        term_indices = get_point_term_indices(point, population.row_term_indices)
        if (exits := locate_exits(population, config, term_indices)) is None:
            findings.append(_NO_EXIT_DAY_FINDING)
        elif timeline is None:
            undated_mask = (outcome.labels == EVENT) & np.isnan(exits[0])
            at_risk_mask = at_risk_mask & ~undated_mask
            findings += _report_undated_exits(int(undated_mask.sum()))
    if outcome.follow_up_term_counts is not None and term_column is not None:
        levelled_mask = find_levelled_rows(term_column, outcome.labels)
        has_probabilities = levelled_mask is not None
        if levelled_mask is None:
            findings.append(RANKS_ONLY_FINDING)
        elif (~levelled_mask & (outcome.labels != UNKNOWN)).any():
            at_risk_mask = at_risk_mask & levelled_mask
            definition = _("The model learns from the older cohorts, whose rate has levelled off.")
    model_labels = np.where(at_risk_mask, outcome.labels, UNKNOWN)
    withheld_columns, withheld_findings = _find_withheld_columns(aggregated, config, model_labels)
    term_number_codes = None
    if config.is_per_term and timeline:
        term_number_codes = compute_term_number_codes(
            timeline, population.row_unit_codes, population.row_term_indices
        )
    return replace(
        outcome,
        current_student_mask=current_mask,
        findings=(*outcome.findings, *findings, *withheld_findings),
        risk_set=RiskSet(
            point,
            at_risk_mask,
            definition,
            withheld_columns,
            term_number_codes,
            has_probabilities,
            tuple(check_current_students(population, point, current_mask)),
        ),
    )


_NO_EXIT_DAY_FINDING = Finding(
    FindingCode.NO_EXIT_DAY,
    Severity.WARNING,
    _(
        "No column gives the day on which each student left, so those who had gone by the day of "
        "the prediction cannot be taken out. The model will look better than it is."
    ),
)
RANKS_ONLY_FINDING = Finding(
    FindingCode.RANKS_ONLY,
    Severity.INFO,
    _(
        "The rate of the older cohorts has not levelled off, so the list ranks students and gives "
        "no probabilities."
    ),
)


def _select_pending_rows(
    aggregated: AggregatedPopulation,
    outcome: Outcome,
    config: StudyConfig,
    term_column: Column | None,
) -> BoolArray:
    """Return the rows whose outcome is still to come, going by the outcome's column alone."""
    unknown_mask = outcome.variants[outcome.variant_key].labels == UNKNOWN
    pending_mask: BoolArray = (outcome.current_student_mask | unknown_mask) & (
        outcome.labels == UNKNOWN
    )
    if outcome.follow_up_term_counts is not None and term_column is not None:
        newest_mask = term_column.values.codes == outcome.follow_up_term_counts.argmin()
        pending_mask |= newest_mask & (outcome.labels != EVENT)
    status_name = config.outcome.status_column_name if config.outcome else ""
    if status_name and config.outcome_basis is OutcomeBasis.OBSERVED:
        pending_mask &= ~find_finished_rows(aggregated.table.get_column(status_name))
    return pending_mask


def _find_result_mask(
    aggregated: AggregatedPopulation, config: StudyConfig, term_count: int
) -> BoolArray | None:
    """Return who has a grade above zero in their term `term_count`, or `None` without grades.

    In an every-term study, term 1 is the row's own.
    """
    masks = [aggregator.find_result_mask(term_count - 1) for aggregator in aggregated.aggregators]
    masks += [
        column.numbers > 0
        for column, count in get_result_term_counts(aggregated.table, config).items()
        if count == term_count
        and column.numbers is not None
        and not isinstance(column, AggregateColumn)
        and is_grade_name(column.name)
    ]
    result_masks = [mask for mask in masks if mask is not None]
    return np.logical_or.reduce(result_masks) if result_masks else None


def _find_withheld_columns(
    aggregated: AggregatedPopulation, config: StudyConfig, model_labels: IntArray
) -> tuple[dict[str, Message], list[Finding]]:
    """Return `RiskSet.withheld_columns`, and a request for the prediction day if one is needed."""
    reasons_by_name, needs_day = {}, False
    survivor_flags = [
        _covers_only_survivors(aggregator.unmatched_mask, model_labels)
        for aggregator in aggregated.aggregators
    ]
    for aggregate in list_aggregates(config):
        aggregation = config.details[aggregate.aggregation_index]
        if survivor_flags[aggregate.aggregation_index]:
            reasons_by_name[aggregate.name] = _("Its table lacks most of the students who left.")
        elif (
            aggregation.day
            and config.prediction_day is None
            and not config.counts_terms
            and config.outcome_basis is OutcomeBasis.OBSERVED
            and (config.exit_day or aggregate.spec.statistic not in _AVERAGE_STATISTICS)
        ):
            needs_day = True
            reasons_by_name[aggregate.name] = _("A student who leaves early has fewer of its rows.")
    if not needs_day:
        return reasons_by_name, []
    message = _(
        "The summarised rows are dated, and a student who leaves early has fewer of them. Say on "
        "which day of the term or course the list will be used, and only earlier rows will count."
    )
    fixes = tuple(
        create_fix(_("On day {day}", day=day), {"prediction_day": day}) for day in _SUGGESTED_DAYS
    )
    return reasons_by_name, [
        Finding(FindingCode.PREDICTION_DAY_NEEDED, Severity.WARNING, message, fixes=fixes)
    ]


def _covers_only_survivors(unmatched_mask: BoolArray, labels: IntArray) -> bool:
    """Return whether a table lacks nearly all leavers, or many of them and few of the others."""
    event_mask, non_event_mask = labels == EVENT, labels == NON_EVENT
    if unmatched_mask[event_mask].sum() < _MIN_UNMATCHED_EVENT_COUNT or not non_event_mask.any():
        return False
    event_share, other_share = (
        float(unmatched_mask[mask].mean()) for mask in (event_mask, non_event_mask)
    )
    if event_share >= 0.9:
        return event_share - other_share >= 0.2
    return event_share >= max(0.3, 5 * other_share)


def _report_undated_exits(row_count: int) -> Iterator[Finding]:
    message = ngettext(
        "{count} leaver has no day of leaving, may have gone already, and is left out of the "
        "model.",
        "{count} leavers have no day of leaving, may have gone already, and are left out of the "
        "model.",
        row_count,
    )
    if row_count:
        yield Finding(FindingCode.UNDATED_EXIT, Severity.WARNING, message)


def _describe_risk_set(point: PredictionPoint) -> Message:
    if point.phase is TermPhase.DAY:
        return _(
            "The model is for students who have not left by day {day}, and uses no later record.",
            day=point.day or 0,
        )
    if point.phase is TermPhase.END:
        return _(
            "The model is used {when}. It is for students who completed the term, and uses its "
            "results. Those who left during it, or have only withdrawn, zero or blank results, "
            "are out.",
            when=point.phrase,
        )
    if point.term_number == 1:
        return _("The model is for entrants, and uses only what is known at entry.")
    return _(
        "The model is used {when}. It is for students who are enrolled then, and uses the results "
        "of earlier terms. Those who had already left or graduated are out.",
        when=point.phrase,
    )
