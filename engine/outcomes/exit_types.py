"""Exit types: the columns that record how or why a student left."""

import numpy as np

from engine.config.study import ColumnRole, ColumnType, StudyConfig
from engine.core.messages import _
from engine.outcomes.outcome import RowGrouping, create_grouping
from engine.tables.arrays import IntArray
from engine.tables.table import Column, Table
from engine.tables.vocabulary import (
    AMBIGUOUS_DROPOUT_PATTERN,
    DROPOUT_PATTERN,
    compile_keywords,
    normalize_words,
)

_REASON_PATTERN = compile_keywords(
    "reasons? causes? type kind motivos? causas? causal tipo razon razao forma"
)


def group_by_value(column: Column, row_indices: IntArray) -> RowGrouping:
    """Group the rows at `row_indices` by their value in `column`, with missing values last."""
    levels = column.values.levels
    codes = np.where(column.missing_mask, len(levels), column.values.codes)[row_indices]
    return create_grouping(_("{value}", value=column.name), (*levels, _("Blank or missing")), codes)


def find_exit_type_columns(records: Table, config: StudyConfig) -> list[Column]:
    """Return the categorical columns of `records` that classify exits.

    These are the outcome columns of a values or horizon rule, and any column that is named like an
    exit reason and is not ignored.
    """
    outcome_columns: set[Column | None] = set()
    if config.outcome and config.outcome.rule in ("values", "horizon"):
        outcome_columns = set(map(records.find_column, config.outcome.source_columns))
    return [
        column
        for column in records.columns
        if column.column_type is ColumnType.CATEGORY
        and (
            column in outcome_columns
            or (_is_exit_reason_column(column) and _is_column_enabled(column, config))
        )
    ]


def _is_exit_reason_column(column: Column) -> bool:
    words = normalize_words(column.name)
    dropout_match = DROPOUT_PATTERN.search(words) or AMBIGUOUS_DROPOUT_PATTERN.search(words)
    return bool(dropout_match and _REASON_PATTERN.search(words) and not column.derived_from)


def _is_column_enabled(column: Column, config: StudyConfig) -> bool:
    return config.get_column_config(column.name).role is not ColumnRole.IGNORE
