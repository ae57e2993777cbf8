"""Inference of the default outcome rule. It prefers no suggestion to a wrong one."""

import numpy as np

from engine.config.rules import (
    AllocationRule,
    CutoffRule,
    HistoryRule,
    HorizonRule,
    OutcomeRule,
    ValuesRule,
)
from engine.config.study import ColumnType
from engine.outcomes.rules.allocation_domains import DEFAULT_DOMAINS
from engine.outcomes.rules.allocation_parser import TOTAL_WEIGHT, AllocationParser
from engine.outcomes.suggestions.timed_rules import (
    is_enrolment_history,
    suggest_history_rule,
    suggest_horizon_rule,
    supports_every_term,
)
from engine.tables.table import Column, Table
from engine.tables.vocabulary import (
    AMBIGUOUS_DROPOUT_PATTERN,
    DROPOUT_PATTERN,
    HYPOTHETICAL_PATTERN,
    RETENTION_PATTERN,
    STATUS_PATTERN,
    StatusPolarity,
    classify_polarity,
    compile_keywords,
    matches_only,
    normalize_words,
    parse_boolean_levels,
)

_MAX_STATUS_COUNT = 20
_ANSWER_SAMPLE_SIZE = 40
_MAX_SCALE_POINTS = 11
_INTENTION_PATTERN = compile_keywords("inten[tc]* consider* thought pens[aoe]*")
_SCALE_LEVEL_PATTERN = compile_keywords("medi[oa] moderad[oa] right")


def suggest_column_rule(table: Table) -> ValuesRule | AllocationRule | None:
    """Return the rule for the most likely outcome column, or `None` if no column qualifies.

    The last column wins a tie, because outcomes tend to come last.
    """
    scored_indices = [
        (_score_outcome_column(column), index) for index, column in enumerate(table.columns)
    ]
    score, index = max(scored_indices, default=(0, 0))
    return _infer_rule_from_values(table.columns[index]) if score else None


def suggest_outcome_rule(
    table: Table, student_column: Column | None, term_column: Column | None
) -> OutcomeRule | None:
    """Return the default outcome rule for `table`, or `None`.

    A register or a history gets a timed rule, unless it has a yes/no or allocation outcome column.
    The rule predicts in every term if the table spans enough terms.
    """
    column_rule = suggest_column_rule(table)
    if column_rule and (
        isinstance(column_rule, AllocationRule)
        or _is_boolean_column(table.get_column(column_rule.column))
    ):
        return column_rule
    if timed_rule := suggest_timed_rule(table, student_column, term_column):
        return timed_rule.model_copy(update={"each_term": supports_every_term(table, timed_rule)})
    return column_rule


def suggest_timed_rule(
    table: Table, student_column: Column | None, term_column: Column | None
) -> HorizonRule | HistoryRule | None:
    """Return the rule of a register or a history, or `None` if `table` is neither."""
    horizon_rule = suggest_horizon_rule(table, term_column)
    if (
        horizon_rule.term
        and horizon_rule.exit
        and (horizon_rule.left or not (suggest_column_rule(table) or horizon_rule.status))
    ):
        return horizon_rule
    history_rule = suggest_history_rule(table, student_column, term_column)
    return history_rule if is_enrolment_history(table, history_rule) else None


def suggest_cutoff_rule(column: Column) -> CutoffRule:
    """Return a cut-off at 70% of the range of a short integer scale, or else at the median."""
    limit = 0.0
    if column.numbers is not None and not column.missing_mask.all():
        numbers = column.numbers[~column.missing_mask]
        limit = float(np.quantile(numbers, 0.5, method="higher"))
        if len(column.values.levels) <= _MAX_SCALE_POINTS and not (numbers % 1).any():
            limit = float(np.ceil(numbers.min() + 0.7 * np.ptp(numbers)))
    return CutoffRule(column=column.name, limit=limit)


def suggest_rule_for_column(column: Column) -> ValuesRule | AllocationRule | CutoffRule:
    """Return the default rule for `column` as the outcome column."""
    level_count = len(column.values.levels)
    is_intention_scale = level_count > 3 and _INTENTION_PATTERN.search(normalize_words(column.name))
    if column.column_type is ColumnType.NUMBER and (
        level_count > _MAX_SCALE_POINTS or is_intention_scale
    ):
        return suggest_cutoff_rule(column)
    return _infer_rule_from_values(column)


def _is_boolean_column(column: Column) -> bool:
    return None not in parse_boolean_levels(column.values.levels)


def _infer_rule_from_values(column: Column) -> ValuesRule | AllocationRule:
    if _is_allocation_column(column):
        return AllocationRule(column=column.name)
    return ValuesRule(column=column.name, positive=_infer_positive_values(column))


def classify_status_levels(column: Column) -> list[StatusPolarity | None]:
    """Return the polarity of each level, or [] if `column` does not hold statuses."""
    levels = column.values.levels
    if len(levels) > _MAX_STATUS_COUNT or any(
        _SCALE_LEVEL_PATTERN.fullmatch(normalize_words(level)) for level in levels
    ):
        return []
    return [classify_polarity(level) for level in levels]


def _infer_positive_values(column: Column) -> tuple[str, ...]:
    """Return the levels that mean dropout, by their text or as yes/no answers to the name."""
    levels = column.values.levels
    polarities = classify_status_levels(column)
    if StatusPolarity.LEFT in polarities:
        return tuple(
            level
            for level, polarity in zip(levels, polarities, strict=True)
            if polarity is StatusPolarity.LEFT
        )
    if not polarities or (name_polarity := classify_polarity(column.name)) is None:
        return ()
    answers = parse_boolean_levels(levels)
    # With codes 1 and 2, or 0, 1 and 2, it cannot be assumed that 1 means yes.
    if any(
        answer is None and level[:1] in "-0123456789"
        for level, answer in zip(levels, answers, strict=True)
    ):
        return ()
    event_answer = name_polarity is StatusPolarity.LEFT
    return tuple(
        level for level, answer in zip(levels, answers, strict=True) if answer is event_answer
    )


def _score_outcome_column(column: Column) -> int:
    """Return the evidence, from 0 to 6, that `column` is the outcome. 0 is never suggested."""
    if column.derived_from or len(column.values.levels) < 2:
        return 0
    if _is_allocation_column(column):
        return 2
    words = normalize_words(column.name)
    has_outcome_name = matches_only(
        words, DROPOUT_PATTERN, AMBIGUOUS_DROPOUT_PATTERN, RETENTION_PATTERN, STATUS_PATTERN
    )
    positive_values = _infer_positive_values(column)
    if not 0 < len(positive_values) < len(column.values.levels):
        return 0
    polarities = classify_status_levels(column)
    has_both_polarities = StatusPolarity.LEFT in polarities and StatusPolarity.STAYED in polarities
    has_dropout_value = any(
        DROPOUT_PATTERN.search(normalize_words(value)) for value in positive_values
    )
    if has_outcome_name:
        return 4 + has_both_polarities + bool(has_dropout_value or DROPOUT_PATTERN.search(words))
    if HYPOTHETICAL_PATTERN.search(words):
        return 1 if DROPOUT_PATTERN.search(words) and _INTENTION_PATTERN.search(words) else 0
    if has_both_polarities and has_dropout_value and 2 * polarities.count(None) <= len(polarities):
        return 3
    return 3 if DROPOUT_PATTERN.search(words) and not any(polarities) else 0


def _is_allocation_column(column: Column) -> bool:
    """Return whether most rows with a frequent answer allocate 100 to the default domains."""
    if column.column_type in (ColumnType.NUMBER, ColumnType.DATE, ColumnType.TERM):
        return False
    row_counts = column.raw_values.count_rows_per_level()
    sample_indices = np.argsort(-row_counts, kind="stable")[:_ANSWER_SAMPLE_SIZE]
    parser = AllocationParser(DEFAULT_DOMAINS["en"])
    allocation_count = 0
    for index in sample_indices:
        weights = parser.parse_audited(column.raw_values.levels[index]).weights
        if abs(sum(weights) - TOTAL_WEIGHT) <= 1:
            allocation_count += row_counts[index]
    return bool(2 * allocation_count > row_counts[sample_indices].sum())
