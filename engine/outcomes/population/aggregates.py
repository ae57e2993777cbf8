"""The columns that a study derives: aggregates of detail tables, and history predictors."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from engine.config.aggregate_names import (
    DAY_WINDOWS,
    AggregateWindow,
    NamedAggregate,
    list_aggregates,
)
from engine.config.patches import build_column_patch, create_fix
from engine.config.prediction_point import get_per_term_point
from engine.config.rules import TimedRule
from engine.config.study import AvailabilityTime, ColumnType, StudyConfig, get_time_after_terms
from engine.core.errors import create_input_error
from engine.core.finding_codes import FindingCode
from engine.core.findings import Finding, Severity
from engine.core.messages import _
from engine.outcomes.population.aggregate_formats import derive_aggregate_format
from engine.outcomes.population.detail_aggregator import DetailAggregator
from engine.outcomes.population.population import Population
from engine.outcomes.population.units import get_programme_column
from engine.tables.derived_columns import create_number_column
from engine.tables.layout.header import deduplicate_names
from engine.tables.sensitive_vocabulary import has_sensitive_name_or_levels
from engine.tables.subset import drop_unused_levels
from engine.tables.table import MISSING_CODE, Column, Table
from engine.timeline.history_predictors import iter_history_predictors


@dataclass(frozen=True, eq=False)
class AggregateColumn(Column):
    """A column computed from dated records."""

    availability_time: AvailabilityTime = AvailabilityTime.LATER
    # Number of terms aggregated, counted from the student's entry; 0 if not counted from entry.
    term_count: int = 0
    # Whether it is computed from a sensitive column of the detail table.
    has_sensitive_input: bool = False


@dataclass(frozen=True, eq=False)
class AggregatedPopulation:
    population: Population
    # `population.table` with the derived columns and all findings so far.
    table: Table
    # One for each item of `StudyConfig.details`.
    aggregators: tuple[DetailAggregator, ...]


def add_aggregate_columns(
    population: Population, config: StudyConfig, detail_tables: list[Table]
) -> AggregatedPopulation:
    """Add a column for each aggregate of `config`, and the history predictors.

    `detail_tables` holds one table for each item of `config.details`. Raises `InputError` if a
    column name is taken, or as `DetailAggregator` does.
    """
    columns, findings = list(population.table.columns), list(population.findings)
    aggregators = tuple(
        DetailAggregator(population, config, *pair)
        for pair in zip(config.details, detail_tables, strict=True)
    )
    aggregates = list_aggregates(config)
    for index, aggregator in enumerate(aggregators):
        own_aggregates = [
            aggregate
            for aggregate in aggregates
            if aggregate.aggregation_index == index
            and not (
                aggregate.window is AggregateWindow.CHANGE
                and aggregator.is_categorical(aggregate.spec)
            )
        ]
        for aggregate in own_aggregates:
            if population.records.find_column(aggregate.name):
                message = _("The table already has a column called “{name}”.", name=aggregate.name)
                raise create_input_error(FindingCode.SUMMARY_NAME_TAKEN, message)
            columns.append(_create_aggregate_column(aggregator, aggregate, config))
        if own_aggregates:
            findings += aggregator.iter_findings(own_aggregates[0].window)
        if aggregator.ends_early:
            findings.append(_create_early_end_finding(own_aggregates, aggregator, config))
    history_columns = list(_iter_history_columns(population, config))
    unique_names = deduplicate_names(
        (column.name for column in history_columns), (column.name for column in columns)
    )
    columns += [
        replace(column, name=name)
        for column, name in zip(history_columns, unique_names, strict=True)
    ]
    table = replace(population.table, columns=tuple(columns), findings=tuple(findings))
    return AggregatedPopulation(population, table, aggregators)


def _create_aggregate_column(
    aggregator: DetailAggregator, aggregate: NamedAggregate, config: StudyConfig
) -> AggregateColumn:
    numbers = aggregator.compute_aggregate(aggregate.spec, aggregate.window)
    if aggregator.is_categorical(aggregate.spec):
        levels = aggregator.detail_table.get_column(aggregate.spec.column or "").values.levels
        codes = np.nan_to_num(numbers, nan=MISSING_CODE).astype(np.int64)
        values = drop_unused_levels(codes, sorted(levels))
        column = Column(aggregate.name, ColumnType.CATEGORY, values, values, is_added=True)
    else:
        number_format = derive_aggregate_format(aggregator, aggregate.spec, numbers)
        column = replace(create_number_column(aggregate.name, numbers), number_format=number_format)
    input_names = filter(None, (aggregate.spec.column, aggregate.spec.per))
    is_from_entry = aggregate.window is AggregateWindow.FIRST_TERMS
    return AggregateColumn(
        **vars(column),
        availability_time=AvailabilityTime.LATER
        if aggregator.ends_early
        else _get_availability_time(aggregate.window, aggregator, config),
        term_count=aggregator.aggregation.terms if is_from_entry else 0,
        has_sensitive_input=any(
            has_sensitive_name_or_levels(aggregator.detail_table.get_column(name))
            for name in input_names
        ),
    )


def _get_availability_time(
    window: AggregateWindow, aggregator: DetailAggregator, config: StudyConfig
) -> AvailabilityTime:
    match window:
        case AggregateWindow.ALL:
            return AvailabilityTime.LATER
        case AggregateWindow.FIRST_TERMS:
            return get_time_after_terms(aggregator.aggregation.terms)
    if window in DAY_WINDOWS:
        # In an every-term study, day numbers with no term mix all of a student's terms.
        is_dated = aggregator.aggregation.term or not config.is_per_term
        return AvailabilityTime.DURING_TERM if is_dated else AvailabilityTime.LATER
    return get_per_term_point(config).availability_time


def _iter_history_columns(population: Population, config: StudyConfig) -> Iterator[Column]:
    rule, timeline, calendar = config.outcome, population.timeline, population.calendar
    if not (isinstance(rule, TimedRule) and rule.each_term and timeline and calendar):
        return
    programme_column = get_programme_column(population.records, config)
    for column in iter_history_predictors(
        timeline,
        population.row_unit_codes,
        population.row_term_indices,
        calendar.counted_season_names,
        programme_column.values.codes if programme_column else None,
        rule.language,
    ):
        yield AggregateColumn(**vars(column), availability_time=AvailabilityTime.DURING_TERM)


def _create_early_end_finding(
    aggregates: list[NamedAggregate], aggregator: DetailAggregator, config: StudyConfig
) -> Finding:
    layout = aggregator.detail_table.layouts[0]
    message = _(
        "“{source}” stops before the latest finished term, so it says nothing about today's "
        "students, and its summaries are not predictors. Use an export that is up to date.",
        source=layout.sheet_name or layout.file_name,
    )
    names = [aggregate.name for aggregate in aggregates]
    known = _get_availability_time(aggregates[0].window, aggregator, config)
    fix = create_fix(_("Use them, to score another file"), build_column_patch(*names, known=known))
    return Finding(FindingCode.DETAILS_END_EARLY, Severity.WARNING, message, fixes=(fix,))
