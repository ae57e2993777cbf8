"""Makes explicit what a study infers from its files, so that a later file is read the same way."""

from collections.abc import Callable, Sequence

import numpy as np

from engine.checks.sensitive_columns import is_sensitive
from engine.config.aggregate_names import (
    build_aggregate_names,
    list_aggregates,
    list_per_term_suffixes,
)
from engine.config.rules import HistoryRule, TimedRule
from engine.config.study import AggregationConfig, AvailabilityTime, ColumnRole, StudyConfig
from engine.outcomes.population.population import Population
from engine.outcomes.population.units import get_programme_column
from engine.outcomes.suggestions.aggregates import (
    suggest_aggregates,
    suggest_day_column,
    suggest_exit_day_column,
    suggest_grade_points,
    suggest_history_aggregates,
)
from engine.outcomes.suggestions.timed_rules import find_degree_column
from engine.tables.layout.split_terms import is_term_component
from engine.tables.table import Column, Table
from engine.tables.vocabulary import CAMPUS_PATTERN, compile_keywords, normalize_words
from engine.timeline.history_predictors import list_history_predictor_names

_AGE_PATTERN = compile_keywords("age edad idade")


def create_derived_name_test(config: StudyConfig) -> Callable[[str], bool]:
    """Return a function that says whether a name may be that of a column that the study adds."""
    names, suffixes = set(build_aggregate_names(config)), tuple[str, ...]()
    if isinstance(rule := config.outcome, TimedRule) and rule.each_term:
        names |= {rule.row_term_column_name, *list_history_predictor_names(rule.language)}
        suffixes = list_per_term_suffixes(rule.language)
    return lambda name: name in names or name.endswith(suffixes)


def resolve_degree_column(table: Table, config: StudyConfig) -> StudyConfig:
    """Return `config` with the column of `table` that dates degrees, if it has one."""
    rule = config.outcome
    if not isinstance(rule, TimedRule) or rule.degree_term is not None:
        return config
    column = find_degree_column(
        [column for column in table.columns if column.name not in rule.required_columns]
    )
    if column is None:
        return config
    return config.model_copy(
        update={"outcome": rule.model_copy(update={"degree_term": column.name})}
    )


def resolve_config(
    population: Population, config: StudyConfig, detail_tables: Sequence[Table]
) -> StudyConfig:
    """Return `config` with its day columns, a history's aggregates and late columns filled in.

    `detail_tables` holds one table for each item of `config.details`.
    """
    records = population.records
    details = [
        aggregation.model_copy(
            update={"day": aggregation.day or _get_name(suggest_day_column(table.columns))}
        )
        if aggregation.source
        else aggregation
        for aggregation, table in zip(config.details, detail_tables, strict=True)
    ]
    exit_day = config.exit_day
    if not config.counts_terms and (details or config.prediction_day is not None):
        exit_day = exit_day or _get_name(suggest_exit_day_column(records.columns))
    result_columns = _select_result_columns(population, config)
    is_history_inferred = config.is_per_term and all(item.source for item in details)
    if is_history_inferred:
        details += _infer_history_aggregation(population, config, result_columns)
    resolved_config = config.model_copy(update={"details": tuple(details), "exit_day": exit_day})
    columns = dict(config.columns)

    def set_default(name: str, field: str, value: object) -> None:
        column_config = columns.get(name) or config.get_column_config(name)
        if getattr(column_config, field) is None:
            columns[name] = column_config.model_copy(update={field: value})

    for column in result_columns:
        if column not in population.subject_level_columns:
            set_default(column.name, "known", AvailabilityTime.FIRST_TERM)
    for column in _select_degree_columns(records, config):
        set_default(column.name, "known", AvailabilityTime.LATER)
    for aggregate in list_aggregates(resolved_config)[len(list_aggregates(config)) :]:
        if config.get_column_config(aggregate.spec.column or "").role is ColumnRole.PREDICTOR:
            set_default(aggregate.name, "role", ColumnRole.PREDICTOR)
    return resolved_config.model_copy(update={"columns": columns})


def _get_name(column: Column | None) -> str | None:
    return column.name if column else None


def _select_result_columns(population: Population, config: StudyConfig) -> list[Column]:
    """Return a history's columns that are known only once their term is over."""
    rule = config.outcome
    if not isinstance(rule, HistoryRule) or population.timeline is None:
        return []
    programme_column = get_programme_column(population.records, config)
    return [
        column
        for column in population.term_level_columns
        if column is not programme_column
        and column.name not in rule.required_columns
        and not is_term_component(column.name, rule.term_column_name)
        and not CAMPUS_PATTERN.search(words := normalize_words(column.name))
        and not _AGE_PATTERN.search(words)
    ]


def _infer_history_aggregation(
    population: Population, config: StudyConfig, result_columns: list[Column]
) -> list[AggregationConfig]:
    """Return the aggregation of a history's own results, or none if it has no usable ones."""
    rule = config.outcome
    if not isinstance(rule, HistoryRule) or rule.student is None:
        return []
    columns = [
        column
        for column in result_columns
        if config.get_column_config(column.name).role in (None, ColumnRole.PREDICTOR)
        and not is_sensitive(column)
    ]
    subject_columns = [column for column in columns if column in population.subject_level_columns]
    specs = (
        *(suggest_aggregates(subject_columns) if subject_columns else ()),
        *suggest_history_aggregates([item for item in columns if item not in subject_columns]),
    )
    if not specs:
        return []
    key_names = [rule.student]
    if rule.programme and config.unit is not None and config.unit != rule.default_unit:
        key_names.append(rule.programme)
    aggregation = AggregationConfig(
        keys=tuple((name, name) for name in key_names),
        term=rule.term,
        summaries=specs,
        points=suggest_grade_points(columns),
        language=rule.language,
    )
    return [aggregation]


def _select_degree_columns(records: Table, config: StudyConfig) -> list[Column]:
    """Return the columns that are filled only for graduates, such as the name of the degree."""
    rule = config.outcome
    if not isinstance(rule, TimedRule) or not rule.degree_term:
        return []
    no_degree_mask = records.get_column(rule.degree_term).missing_mask
    return [
        column
        for column in records.columns
        if no_degree_mask.any() and np.mean(column.missing_mask[no_degree_mask]) > 0.99
    ]
