"""Summaries and previews of an imported table."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np

from engine.api.report_model import CellFormat, ReportCell, ReportColumn, ReportTable
from engine.api.responses.preparation import ColumnLevels, ColumnSummary, ImportSummary
from engine.config.study import ColumnType
from engine.core.findings import Finding
from engine.core.messages import Text, _
from engine.tables.table import Column, Table

MAX_LISTED_LEVEL_COUNT = 200
_HISTOGRAM_BIN_COUNT, _EXAMPLE_ROW_COUNT = 12, 20
_SUMMARY_CACHE: WeakKeyDictionary[Column, ColumnSummary] = WeakKeyDictionary()


def build_import_summary(table: Table, findings: tuple[Finding, ...]) -> ImportSummary:
    columns = tuple(map(summarize_column, table.columns))
    return ImportSummary(
        len(table),
        columns,
        table.layouts,
        table.join_reports,
        _build_row_count_table(table),
        findings,
        table.is_synthetic,
    )


def get_preview_rows(
    table: Table, start_index: int, row_count: int, use_raw_values: bool
) -> list[Sequence[Text]]:
    """Return up to `row_count` rows from `start_index`, each as its address and then its cells."""
    column_values = [
        column.raw_values if use_raw_values else column.values for column in table.columns
    ]
    return [
        [
            table.format_row_address(row_index),
            *(values.get_text(row_index) for values in column_values),
        ]
        for row_index in range(start_index, min(start_index + row_count, len(table)))
    ]


def summarize_column(column: Column) -> ColumnSummary:
    """Return the summary of `column`, which is cached for the lifetime of the column."""
    if column not in _SUMMARY_CACHE:
        levels = column.values.levels
        value_range: tuple[float | str | None, float | str | None] = None, None
        if len(levels) and column.column_type is ColumnType.NUMBER and column.numbers is not None:
            value_range = float(np.nanmin(column.numbers)), float(np.nanmax(column.numbers))
        elif len(levels) and column.column_type in (ColumnType.DATE, ColumnType.TERM):
            value_range = levels[0], levels[len(levels) - 1]
        example_row_indices = range(min(_EXAMPLE_ROW_COUNT, len(column.missing_mask)))
        _SUMMARY_CACHE[column] = ColumnSummary(
            column.name,
            column.column_type,
            int(column.missing_mask.sum()),
            len(levels),
            *value_range,
            _compute_histogram(column),
            max(map(column.values.get_text, example_row_indices), key=len, default=""),
        )
    return _SUMMARY_CACHE[column]


def count_levels(column: Column) -> ColumnLevels:
    """Return the row count of each level, or no counts above `MAX_LISTED_LEVEL_COUNT` levels."""
    counts = {}
    if len(column.values.levels) <= MAX_LISTED_LEVEL_COUNT:
        counts = dict(
            zip(column.values.levels, column.values.count_rows_per_level().tolist(), strict=True)
        )
    return ColumnLevels(
        column.column_type, counts, column.is_ordered, int(column.missing_mask.sum())
    )


def _compute_histogram(column: Column) -> tuple[int, ...]:
    """Return at most `_HISTOGRAM_BIN_COUNT` row counts, or none for text and identifiers.

    A column with more levels than that gives equal-width bins if it has numbers, and otherwise the
    counts of its most frequent levels.
    """
    counts = column.values.count_rows_per_level()
    if column.column_type in (ColumnType.TEXT, ColumnType.IDENTIFIER):
        return ()
    if len(counts) <= _HISTOGRAM_BIN_COUNT:
        return tuple(counts.tolist())
    if column.numbers is None:
        return tuple(sorted(counts.tolist(), reverse=True)[:_HISTOGRAM_BIN_COUNT])
    numbers = column.numbers[~column.missing_mask]
    # `np.histogram` raises an error for a range that is too narrow to divide into bins.
    bin_positions = (numbers - numbers.min()) / (np.ptp(numbers) or 1) * _HISTOGRAM_BIN_COUNT
    return tuple(
        np.bincount(np.minimum(bin_positions.astype(int), _HISTOGRAM_BIN_COUNT - 1)).tolist()
    )


def _build_row_count_table(table: Table) -> ReportTable:
    rows: list[tuple[ReportCell, ...]] = [
        (
            _("Read"),
            len(table) + sum(exclusion.row_count for exclusion in table.excluded_rows),
            None,
        ),
        *(
            (
                _("Set aside: {reason}", reason=exclusion.reason),
                exclusion.row_count,
                ", ".join(
                    [*exclusion.row_addresses, "…"]
                    if 0 < len(exclusion.row_addresses) < exclusion.row_count
                    else exclusion.row_addresses
                ),
            )
            for exclusion in table.excluded_rows
        ),
        (_("In the table"), len(table), None),
    ]
    headings = [
        ReportColumn(_("What happened"), CellFormat.PROSE),
        ReportColumn(_("Rows"), CellFormat.COUNT),
        ReportColumn(_("Which rows"), CellFormat.PROSE),
    ]
    return ReportTable(_("Every row accounted for"), headings, rows)
