"""Suggested outcome rules, joins and aggregations: the defaults of the pages and the flags."""

import numpy as np

from engine.api.responses.preparation import AggregationSuggestion, DegreeSuggestion, JoinSuggestion
from engine.checks.review import find_student_column, find_term_column
from engine.config.inclusion import AnalysisUnit
from engine.config.rules import (
    AllocationRule,
    ColumnRule,
    NoOutcomeRule,
    OutcomeRule,
    TimedRule,
    ValuesRule,
)
from engine.config.study import ColumnType, StudyConfig
from engine.core.errors import create_input_error
from engine.core.finding_codes import FindingCode
from engine.core.messages import _
from engine.outcomes.suggestions.aggregates import (
    suggest_aggregates,
    suggest_day_column,
    suggest_grade_points,
    suggest_time_column,
)
from engine.outcomes.suggestions.column_rules import (
    suggest_column_rule,
    suggest_cutoff_rule,
    suggest_outcome_rule,
    suggest_rule_for_column,
    suggest_timed_rule,
)
from engine.outcomes.suggestions.timed_rules import (
    is_degree_name,
    suggest_history_rule,
    suggest_horizon_rule,
)
from engine.services.views.import_summary import count_levels
from engine.tables.combining.assembly import factorize_combinations
from engine.tables.combining.joining import encode_join_keys, suggest_join_keys
from engine.tables.layout.split_terms import is_term_component
from engine.tables.table import Table

_ONE_TO_MANY_RATIO = 1.2
_MAX_UNDATED_DEGREE_SHARE = 0.1


def resolve_outcome_rule(table: Table, config: StudyConfig) -> OutcomeRule | None:
    """Return `config.outcome`, or a suggested rule if it is None or its column is missing."""
    rule = config.outcome
    if rule and (not isinstance(rule, ColumnRule) or table.find_column(rule.column)):
        return rule
    base_config = config.apply_patch({"outcome": None})
    return suggest_outcome_rule(
        table, find_student_column(table, base_config), find_term_column(table, base_config)
    )


def suggest_rule_of_type(table: Table, config: StudyConfig, rule_type: str) -> OutcomeRule:
    """Return a rule whose `rule` field is `rule_type`, with suggested values for its fields.

    "timed" is whichever of "horizon" and "history" fits; raises `InputError` if neither does.
    """
    base_config = config.apply_patch({"outcome": None})
    if rule_type == "timed":
        key_columns = find_student_column(table, base_config), find_term_column(table, base_config)
        if timed_rule := suggest_timed_rule(table, *key_columns):
            return timed_rule
        message = _(
            "Predicting in every term needs a register with each student's entry and exit, or a "
            "row for each student and term. This file seems to be neither. If it is one, add "
            "--left-within or --absent-for and name its columns."
        )
        raise create_input_error(FindingCode.INCOMPLETE_RULE, message)
    if rule_type == "none":
        return NoOutcomeRule()
    if rule_type == "horizon":
        return suggest_horizon_rule(table, find_term_column(table, base_config))
    if rule_type == "history":
        return suggest_history_rule(
            table, find_student_column(table, base_config), find_term_column(table, base_config)
        )
    base_rule = config.outcome
    if (
        isinstance(base_rule, NoOutcomeRule)
        or base_rule is None
        or (isinstance(base_rule, TimedRule) and not base_rule.status)
    ):
        base_rule = suggest_column_rule(table)
    column = (base_rule and table.find_column(base_rule.column)) or table.columns[-1]
    if rule_type == "allocation":
        return AllocationRule(column=column.name)
    if rule_type == "cutoff":
        numeric_columns = [
            candidate
            for candidate in (*table.columns, column)
            if candidate.column_type is ColumnType.NUMBER
        ]
        return suggest_cutoff_rule(numeric_columns[-1] if numeric_columns else column)
    suggested_rule = suggest_rule_for_column(column)
    return (
        suggested_rule if isinstance(suggested_rule, ValuesRule) else ValuesRule(column=column.name)
    )


def suggest_join(table: Table, other_table: Table) -> JoinSuggestion:
    """Return suggested keys for joining `other_table`, and whether the join is one-to-many."""
    main_columns = [column for column in table.columns if not column.derived_from]
    other_columns = [column for column in other_table.columns if not column.derived_from]
    key_pairs = suggest_join_keys(main_columns, other_columns)
    is_one_to_many = False
    if key_pairs:
        other_key_codes = encode_join_keys(
            [
                (table.get_column(main_name), other_table.get_column(other_name))
                for main_name, other_name in key_pairs
            ]
        )[1]
        other_key_codes = other_key_codes[other_key_codes >= 0]
        is_one_to_many = len(other_key_codes) > _ONE_TO_MANY_RATIO * len(np.unique(other_key_codes))
    return JoinSuggestion(
        tuple(column.name for column in table.columns),
        other_table.layouts[0],
        key_pairs,
        is_one_to_many,
        suggest_degrees(table, other_table),
    )


def suggest_degrees(table: Table, degree_table: Table) -> DegreeSuggestion:
    """Return the student key and the term column of `degree_table`, read as a table of degrees."""
    main_columns = [column for column in table.columns if not column.derived_from]
    time_columns = [
        column
        for column in degree_table.columns
        if column.column_type in (ColumnType.TERM, ColumnType.DATE)
    ]
    named_column = next((column for column in time_columns if is_degree_name(column.name)), None)
    term_column = named_column or suggest_time_column(time_columns)
    layout = degree_table.layouts[0]
    # A table of all students may date their degrees too, but leaves most cells blank.
    is_degree_table = term_column is not None and (
        float(term_column.missing_mask.mean()) < _MAX_UNDATED_DEGREE_SHARE
        and (named_column is not None or is_degree_name(layout.sheet_name or layout.file_name))
    )
    return DegreeSuggestion(
        suggest_join_keys(main_columns, degree_table.columns)[:1],
        term_column.name if term_column else None,
        is_degree_table,
    )


def suggest_aggregation(
    table: Table, detail_table: Table, config: StudyConfig
) -> AggregationSuggestion:
    """Return suggested keys, term column and aggregates for `detail_table`.

    If `detail_table` is `table`, the key is the student (and the programme, if the unit is the
    enrolment), and the outcome's source columns are excluded.
    """
    student_column = find_student_column(table, config)
    key_pairs: tuple[tuple[str, str], ...]
    if detail_table is table:
        key_pairs = ((student_column.name, student_column.name),) if student_column else ()
    else:
        key_pairs = suggest_join_keys(
            [column for column in table.columns if not column.derived_from], detail_table.columns
        )[:1]
        if key_pairs and not config.counts_terms and config.analysis_unit is AnalysisUnit.ENROLMENT:
            key_pairs += _suggest_enrolment_keys(table, detail_table, key_pairs[0][0])
    programme = getattr(config.outcome, "programme", None)
    if detail_table is table and programme and config.unit is AnalysisUnit.ENROLMENT:
        key_pairs += ((programme, programme),)
    key_columns = [detail_table.get_column(detail_name) for _main_name, detail_name in key_pairs]
    outcome_names = (
        config.outcome.source_columns if config.outcome and detail_table is table else ()
    )
    columns = [
        column
        for column in detail_table.columns
        if column not in key_columns and column.name not in outcome_names
    ]
    if time_column := suggest_time_column(columns):
        columns = [
            column for column in columns if not is_term_component(column.name, time_column.name)
        ]
    day_column = None if detail_table is table else suggest_day_column(columns)
    return AggregationSuggestion(
        tuple(column.name for column in table.columns),
        {
            column.name: count_levels(column)
            for column in detail_table.columns
            if column.name not in outcome_names
        },
        key_pairs,
        time_column.name if time_column else None,
        suggest_aggregates(columns),
        day_column.name if day_column else None,
        suggest_grade_points(columns),
    )


def _suggest_enrolment_keys(
    table: Table, detail_table: Table, student_name: str
) -> tuple[tuple[str, str], ...]:
    """Return the shared categories, such as the course, that tell one student's rows apart.

    The term needs no key, because each aggregate covers only its own terms.
    """
    student_codes = table.get_column(student_name).values.codes
    student_count = len(np.unique(student_codes))
    return tuple(
        (column.name, detail_column.name)
        for column in table.columns
        if column.column_type is ColumnType.CATEGORY
        and (detail_column := detail_table.find_column(column.name))
        and factorize_combinations([student_codes, column.values.codes]).max() + 1 > student_count
    )


def require_join_keys(
    key_pairs: tuple[tuple[str, str], ...], table_name: str
) -> tuple[tuple[str, str], ...]:
    """Return `key_pairs`, or raise `InputError` naming `table_name` if it is empty."""
    if not key_pairs:
        message = _(
            "No column seems to link “{name}” to the table. Name the key columns.", name=table_name
        )
        raise create_input_error(FindingCode.NO_JOIN_KEYS, message)
    return key_pairs
