"""Selection of the prediction point from the user's choice and the predictors' availability."""

from engine.checks.availability_hints import infer_availability_time
from engine.checks.key_columns import resolve_column_configs
from engine.config.prediction_point import PredictionPoint, TermPhase, get_per_term_point
from engine.config.rules import HistoryRule, HorizonRule
from engine.config.study import AvailabilityTime, ColumnRole, ColumnType, StudyConfig
from engine.outcomes.population.aggregates import AggregateColumn
from engine.tables.table import Column, Table

# LATER also describes undated columns, so only the user can move the point beyond this term.
_MAX_DEFAULT_TERM_COUNT = 2


def select_prediction_point(table: Table, config: StudyConfig) -> PredictionPoint | None:
    """Return the point, or `None` if the data cannot say who is at risk at any.

    A cohort study that uses the results of k terms predicts during term k + 1. If its horizon ends
    with term k, it predicts at the end of that term.
    """
    rule = config.outcome
    if config.is_per_term:
        return get_per_term_point(config)
    if config.prediction_day is not None:
        return PredictionPoint(phase=TermPhase.DAY, term_number=1, day=config.prediction_day)
    if not isinstance(rule, HistoryRule | HorizonRule):
        return None
    match config.used_at:
        case None | AvailabilityTime.DURING_TERM | AvailabilityTime.TERM_END:
            term_count = _count_result_terms(table, config, rule.horizon)
        case AvailabilityTime.LATER:
            term_count = max([3, *(aggregation.terms for aggregation in config.details)])
        case used_at:
            term_count = used_at.completed_term_count
    term_count = min(term_count, rule.horizon - (config.used_at is AvailabilityTime.DURING_TERM))
    if config.used_at is AvailabilityTime.TERM_END or term_count == rule.horizon:
        return PredictionPoint(phase=TermPhase.END, term_number=max(term_count, rule.reached))
    return PredictionPoint(phase=TermPhase.DURING, term_number=max(term_count + 1, rule.reached))


def get_result_term_counts(table: Table, config: StudyConfig) -> dict[Column, int]:
    """Return the columns that may be predictors, each with the number of terms that it needs."""
    column_configs = resolve_column_configs(table, config)
    roles = (ColumnRole.PREDICTOR, None) if config.suggest_predictors else (ColumnRole.PREDICTOR,)
    source_names = config.outcome.source_columns if config.outcome else ()
    return {
        column: time.completed_term_count
        for column in table.columns
        if column.column_type in (ColumnType.NUMBER, ColumnType.CATEGORY)
        and column.name not in source_names
        and column_configs[column.name].role in roles
        and (time := column_configs[column.name].known or infer_availability_time(column.name))
    }


def _count_result_terms(table: Table, config: StudyConfig, horizon: int) -> int:
    """Return the number of terms of results that the predictors use by default.

    A column that the user marked as late does not count. Nor does one that is only named after the
    horizon's last term, unless that is the first: it would turn the study into another.
    """

    def is_counted(column: Column, term_count: int) -> bool:
        if term_count <= 1:
            return True
        if config.get_column_config(column.name).known or term_count > _MAX_DEFAULT_TERM_COUNT:
            return False
        return term_count < horizon + isinstance(column, AggregateColumn)

    term_counts = get_result_term_counts(table, config)
    return max(
        (count for column, count in term_counts.items() if is_counted(column, count)), default=0
    )
