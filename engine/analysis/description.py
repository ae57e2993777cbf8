"""Selection of the columns for the descriptive sections."""

from dataclasses import replace

from engine.config.study import ColumnRole
from engine.outcomes.suggestions.timed_rules import find_programme_column
from engine.pipeline.prepared_data import PreparedData


def list_comparable_columns(prepared_data: PreparedData) -> tuple[str, ...]:
    """Return the names of the columns by which the user may compare students."""
    return list_described_columns(
        prepared_data, ColumnRole.PREDICTOR, ColumnRole.DESCRIBE, ColumnRole.AUDIT
    )


def list_described_columns(prepared_data: PreparedData, *roles: ColumnRole) -> tuple[str, ...]:
    """Return the names of the columns that have one of `roles`.

    The option columns of a multiple-response question are excluded: they are reported together.
    """
    column_names = prepared_data.check_report.get_column_names(*roles)
    return tuple(
        name for name in column_names if not prepared_data.table.get_column(name).derived_from
    )


def select_comparison_column(prepared_data: PreparedData) -> str | None:
    """Return `config.compare_by` if it is comparable, else the programme column, else None."""
    table, names = prepared_data.table, list_comparable_columns(prepared_data)
    column = table.find_column(prepared_data.config.compare_by or "")
    if column is None or column.name not in names:
        column = find_programme_column(replace(table, columns=tuple(map(table.get_column, names))))
    return column.name if column else None
