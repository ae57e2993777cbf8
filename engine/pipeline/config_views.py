"""Reduces a `StudyConfig` to the fields that one stage reads, for use as its cache key.

The other fields are deleted, not reset: a stage that starts to read one raises AttributeError
instead of silently computing with a default.
"""

from engine.checks.key_columns import find_student_column, find_term_column
from engine.config.base import ConfigModel
from engine.config.study import ColumnConfig, ColumnRole, StudyConfig
from engine.outcomes.exit_types import find_exit_type_columns
from engine.tables.table import Table

_IGNORED_COLUMN_CONFIG = ColumnConfig(role=ColumnRole.IGNORE)


def select_population_config(config: StudyConfig) -> StudyConfig:
    """Return what `build_population` reads."""
    # Of the aggregations, it reads only whether any is of the main table.
    details = tuple(
        _select_fields(aggregation, "source")
        for aggregation in config.details
        if aggregation.source is None
    )
    fields = ("filters", "unit", "terms", "outcome", "degrees", "late_degrees", "degrees_missing")
    return _select_fields(config, *fields, details=details[:1])


def select_aggregation_config(config: StudyConfig) -> StudyConfig:
    """Return what `add_aggregate_columns` and the import findings read."""
    fields = ("source", "details", "degrees", "terms", "outcome", "unit", "prediction_day")
    return _select_fields(config, *fields, used_at=config.used_at if config.is_per_term else None)


def select_labelling_config(config: StudyConfig, records: Table) -> StudyConfig:
    """Return what `label_population` reads for a population with `records`."""
    # Of the column configs, it reads only which exit type columns are ignored.
    candidates = find_exit_type_columns(records, _select_fields(config, "outcome", columns={}))
    enabled_columns = find_exit_type_columns(records, config)
    columns = {
        column.name: _IGNORED_COLUMN_CONFIG
        for column in candidates
        if column not in enabled_columns
    }
    return _select_fields(
        config, "outcome", "unit", "decisions", "keep_unfinished", "measures", columns=columns
    )


def select_deduplication_config(config: StudyConfig, table: Table) -> StudyConfig:
    """Return what `exclude_duplicate_rows` reads for `table`."""
    # Of the column configs, it reads only which columns are the student and the term.
    columns = dict.fromkeys((column.name for column in table.columns), _IGNORED_COLUMN_CONFIG)
    if term_column := find_term_column(table, config):
        columns[term_column.name] = ColumnConfig(role=ColumnRole.TERM)
    if student_column := find_student_column(table, config):
        columns[student_column.name] = ColumnConfig(role=ColumnRole.STUDENT)
    return _select_fields(config, "outcome", "drop_duplicates", columns=columns)


def _select_fields[Model: ConfigModel](model: Model, *names: str, **replacements: object) -> Model:
    """Return a copy of `model` that has only the fields `names` and `replacements`."""
    view = model.model_copy(update=replacements)
    for name in vars(view).keys() - {*names, *replacements}:
        del vars(view)[name]
    return view
