"""Detection of columns that may leak the outcome."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from engine.checks.availability_hints import infer_availability_time, is_available_after
from engine.checks.context import CheckContext
from engine.checks.data_evidence import (
    DataEvidence,
    can_leak_outcome,
    get_data_evidence,
    is_source_predictor,
)
from engine.checks.late_names import detect_later_outcome_name, detect_updated_value_name
from engine.checks.one_sided import SIGNAL_MESSAGES
from engine.checks.pair_reasons import find_pair_reasons
from engine.config.study import ColumnType, OutcomeBasis
from engine.core.messages import Message, _
from engine.outcomes.population.aggregates import AggregateColumn
from engine.outcomes.suggestions.column_rules import classify_status_levels
from engine.tables.arrays import FloatArray, take_with_fill
from engine.tables.parsing.terms import parse_terms
from engine.tables.table import Column
from engine.tables.vocabulary import (
    AMBIGUOUS_DROPOUT_PATTERN,
    DROPOUT_PATTERN,
    ENTRY_PATTERN,
    GRADUATION_PATTERN,
    HYPOTHETICAL_PATTERN,
    RETENTION_PATTERN,
    STATUS_PATTERN,
    StatusPolarity,
    compile_keywords,
    matches_only,
    normalize_words,
    parse_boolean_levels,
)

# Omits ambiguous words: "estado" is also a region, "result" a grade, and "graduation" may refer to
# secondary school.
_UNAMBIGUOUS_STATUS_PATTERN = compile_keywords(
    "status outcome estatus situacion situacao desfecho final_result"
)
_PRIOR_EDUCATION_PATTERN = compile_keywords("school previous prior")
_MAX_STATUS_COUNT = 20


@dataclass(frozen=True)
class SuspectedLeak:
    """Why a column may leak the outcome."""

    # Contains no cell values.
    reason: Message
    # The other column, if the evidence is about two.
    partner_name: str | None = None


def find_suspected_leaks(context: CheckContext) -> dict[str, SuspectedLeak]:
    """Return, by column name, the first reason to suspect each column of leaking the outcome."""
    config = context.config
    # An outcome without both classes cannot be leaked.
    if config.declares_no_outcome or (
        config.is_descriptive and not context.outcome.has_both_classes
    ):
        return {}
    evidence = get_data_evidence(context)
    leaks = {
        column.name: SuspectedLeak(reason)
        for column in context.non_outcome_columns
        if can_leak_outcome(context, column)
        and (reason := _find_column_reason(context, column, evidence))
    }
    for name, partner_name, reason in find_pair_reasons(context, evidence, set(leaks)):
        leaks.setdefault(name, SuspectedLeak(reason, partner_name))
    return leaks


def _find_column_reason(
    context: CheckContext, column: Column, evidence: DataEvidence
) -> Message | None:
    if isinstance(column, AggregateColumn):
        risk_set = context.outcome.risk_set
        return (
            (risk_set.withheld_columns.get(column.name) if risk_set else None)
            or _detect_aggregate_after_exit(context, column)
            or _detect_statistical_leakage(context, column)
            or evidence.one_sided_reasons.get(column.name)
        )
    return (
        _detect_shared_outcome_source(context, column)
        or evidence.growth_reasons.get(column.name)
        or _detect_statistical_leakage(context, column)
        # A group with no leavers is worth describing.
        or (None if context.config.is_descriptive else evidence.one_sided_reasons.get(column.name))
        or _detect_recoded_outcome(context, column)
        or _detect_leakage_by_name(context, column)
        or _detect_times_after_entry(context, column)
        or _detect_late_column(context, column, evidence)
    )


def _detect_late_column(
    context: CheckContext, column: Column, evidence: DataEvidence
) -> Message | None:
    """Detect a column recorded after the prediction point, by its name or its current values."""
    config, column_config = context.config, context.get_column_config(column)
    # A survey's answers are all given at once, and a description has no prediction point.
    if (
        config.is_descriptive
        or config.outcome_basis is OutcomeBasis.PERCEPTION
        or not is_source_predictor(column)
    ):
        return None
    if column_config.known is None:
        is_dated_by_row = context.term_column and column.name not in evidence.student_level_names
        if reason := detect_later_outcome_name(column) or (
            None if is_dated_by_row else detect_updated_value_name(column.name)
        ):
            return reason
    risk_set = context.outcome.risk_set
    availability_time = column_config.known or (
        None if column_config.role else infer_availability_time(column.name)
    )
    # A column that is excluded for its availability time is expected to be blank now.
    if (
        risk_set is None
        or risk_set.point is None
        or is_available_after(availability_time, risk_set.point.availability_time)
    ):
        return None
    return evidence.current_reasons.get(column.name)


def _detect_aggregate_after_exit(context: CheckContext, column: AggregateColumn) -> Message | None:
    """Detect an aggregate that covers terms after the exit of a student with the event."""
    survival_times = context.outcome.survival_times
    event_indices = context.labelled_rows.row_indices[context.labelled_rows.event_mask]
    if (
        survival_times is None
        or not (survival_times.event_mask & (survival_times.duration_terms < column.term_count))[
            event_indices
        ].any()
    ):
        return None
    return _("It covers terms by which some students had already left.")


def _detect_shared_outcome_source(context: CheckContext, column: Column) -> Message | None:
    source_columns = map(context.table.get_column, context.outcome.source_columns)
    if any(
        column.derived_from == source.name or source.derived_from == column.name
        for source in source_columns
    ):
        return _("It comes from the same cells as the outcome.")
    if _matches_allocation_weight(context, column):
        return _("It holds one of the weights that the outcome was made from.")
    return None


def _matches_allocation_weight(context: CheckContext, column: Column) -> bool:
    """Return whether `column` equals one of the outcome's weights in at least 80% of the rows.

    The column may hold the weight as a percentage or as a fraction.
    """
    weights = context.outcome.variants[context.outcome.variant_key].weights
    if (
        weights is None
        or column.numbers is None
        or context.get_column_profile(column).level_count < 3
    ):
        return False
    row_indices = context.labelled_rows.row_indices
    numbers = column.numbers[row_indices, np.newaxis]
    match_mask = np.isclose(numbers, weights[row_indices]) | np.isclose(
        100 * numbers, weights[row_indices]
    )
    return bool(match_mask.mean(axis=0).max() >= 0.8)


def _detect_statistical_leakage(context: CheckContext, column: Column) -> Message | None:
    signal = context.get_column_profile(column).leakage_signal
    return SIGNAL_MESSAGES[signal] if signal else None


def _detect_recoded_outcome(context: CheckContext, column: Column) -> Message | None:
    """Detect a column that is a function of the status column, such as "graduated: yes/no".

    This also works in a table that is too small for the statistical tests.
    """
    if not context.outcome.source_columns:
        return None
    statuses = context.table.get_column(context.outcome.source_columns[0]).values
    has_few_levels = (
        2
        <= context.get_column_profile(column).level_count
        <= len(statuses.levels)
        <= _MAX_STATUS_COUNT
    )
    if not has_few_levels or len(context.labelled_rows) < 4 * len(statuses.levels):
        return None
    row_indices = context.labelled_rows.row_indices
    status_codes = statuses.codes[row_indices]
    column_codes = column.values.codes[row_indices]
    code_by_status = np.empty(len(statuses.levels) + 1, column_codes.dtype)
    code_by_status[status_codes] = column_codes
    # Require three rows outside the most frequent level: one or two may share a status by chance.
    if (code_by_status[status_codes] != column_codes).any() or len(row_indices) - np.bincount(
        column_codes + 1
    ).max() < 3:
        return None
    return _("Each value of the outcome always goes with the same value of this column.")


def _detect_leakage_by_name(context: CheckContext, column: Column) -> Message | None:
    is_perception_outcome = context.config.outcome_basis is OutcomeBasis.PERCEPTION
    if context.get_column_profile(column).level_count and _has_exit_related_name(
        column, is_perception_outcome
    ):
        return _("Its name speaks of leaving or of the student’s status.")
    return None


def _has_exit_related_name(column: Column, is_perception_outcome: bool) -> bool:
    words = normalize_words(column.name)
    mentions_dropout, is_exit_name, is_retention_name, is_status_name = _classify_name_topics(words)
    # Every question of a survey on dropout mentions it, so a mention alone is no evidence there.
    if is_exit_name or (mentions_dropout and not is_perception_outcome):
        return True
    levels = column.values.levels
    if is_retention_name and len(levels) <= 2:
        return None not in parse_boolean_levels(levels)
    if not is_status_name:
        return False
    polarities = classify_status_levels(column)
    has_short_codes = len(levels) <= _MAX_STATUS_COUNT and all(len(level) <= 2 for level in levels)
    return StatusPolarity.LEFT in polarities or (
        has_short_codes and _UNAMBIGUOUS_STATUS_PATTERN.search(words) is not None
    )


@lru_cache(maxsize=8192)
def _classify_name_topics(normalized_name: str) -> tuple[bool, bool, bool, bool]:
    """Return (mentions dropout, is only about exit, only about retention, only about status)."""
    if HYPOTHETICAL_PATTERN.search(normalized_name):
        return False, False, False, False
    is_exit_name = matches_only(normalized_name, DROPOUT_PATTERN, AMBIGUOUS_DROPOUT_PATTERN) or (
        matches_only(normalized_name, GRADUATION_PATTERN)
        and not _PRIOR_EDUCATION_PATTERN.search(normalized_name)
    )
    mentions_dropout = DROPOUT_PATTERN.search(normalized_name) is not None
    return (
        mentions_dropout,
        is_exit_name,
        matches_only(normalized_name, RETENTION_PATTERN),
        matches_only(normalized_name, STATUS_PATTERN),
    )


def _detect_times_after_entry(context: CheckContext, column: Column) -> Message | None:
    """Detect a date or term column that is often later than the student's entry."""
    if column.column_type not in (ColumnType.DATE, ColumnType.TERM):
        return None
    entry_columns = [
        candidate
        for candidate in context.non_outcome_columns
        if candidate.column_type in (ColumnType.DATE, ColumnType.TERM)
        and (
            candidate is context.term_column
            or ENTRY_PATTERN.search(normalize_words(candidate.name))
        )
    ]
    if not entry_columns or column in entry_columns:
        return None
    # The column must follow every entry column: a date between registration and the start of
    # classes is still known at entry.
    comparable_columns = [
        entry_column
        for entry_column in entry_columns
        if entry_column.column_type is column.column_type
    ] or entry_columns
    if all(
        _is_often_after_entry(context, column, entry_column) for entry_column in comparable_columns
    ):
        return _("It holds dates or terms later than the student’s entry.")
    return None


def _is_often_after_entry(context: CheckContext, column: Column, entry_column: Column) -> bool:
    """Return whether `column` is later than `entry_column` in over 10% of the comparable rows."""
    is_full_precision = column.column_type is entry_column.column_type
    times = _compute_time_values(column, is_full_precision)
    entry_times = _compute_time_values(entry_column, is_full_precision)
    differences = (times - entry_times)[context.labelled_rows.row_indices]
    return bool((differences > 0).sum() > 0.1 * np.isfinite(differences).sum())


def _compute_time_values(column: Column, is_full_precision: bool) -> FloatArray:
    """Return a comparable time for each row, NaN where it is missing.

    With `is_full_precision`, a date is days since 1970-01-01 and a term is `year + index_in_year /
    100`. Otherwise both are years, so that a date is comparable with a term.
    """
    if column.numbers is not None:
        return (
            column.numbers
            if is_full_precision
            else np.floor(1970 + (column.numbers + 0.5) / 365.25)
        )
    terms = parse_terms(column.values.levels)
    level_times = [
        term.year + is_full_precision * term.index_in_year / 100 if term else np.nan
        for term in terms
    ]
    return take_with_fill(level_times, column.values.codes, np.nan)
