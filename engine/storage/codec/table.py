"""Converts a table, with its columns and provenance."""

from engine.api.table_provenance import ExcludedRows, JoinReport, SourceLayout
from engine.outcomes.population.aggregates import AggregateColumn
from engine.storage.codec.common import Decoder, Encoder
from engine.storage.codec.enums import AVAILABILITY_TIMES, COLUMN_TYPES
from engine.storage.codec.number_format import decode_number_format, encode_number_format
from engine.storage.schema.preparation import (
    StoredAggregation,
    StoredCategoricalArray,
    StoredColumn,
    StoredExcludedRows,
    StoredJoinReport,
    StoredSourceLayout,
    StoredTable,
)
from engine.tables.table import CategoricalArray, Column, Table


def encode_table(table: Table, encoder: Encoder) -> StoredTable:
    return StoredTable(
        columns=tuple(_encode_column(column, encoder) for column in table.columns),
        row_numbers=encoder.encode_array(table.row_numbers),
        source_indices=encoder.encode_array(table.source_indices),
        layouts=tuple(_encode_source_layout(layout) for layout in table.layouts),
        excluded_rows=tuple(
            encode_excluded_rows(exclusion, encoder) for exclusion in table.excluded_rows
        ),
        join_reports=tuple(_encode_join_report(report) for report in table.join_reports),
    )


def decode_table(stored: StoredTable, decoder: Decoder) -> Table:
    return Table(
        columns=tuple(_decode_column(column, decoder) for column in stored.columns),
        row_numbers=decoder.decode_array(stored.row_numbers),
        source_indices=decoder.decode_array(stored.source_indices),
        layouts=tuple(_decode_source_layout(layout) for layout in stored.layouts),
        excluded_rows=tuple(
            decode_excluded_rows(exclusion, decoder) for exclusion in stored.excluded_rows
        ),
        join_reports=tuple(_decode_join_report(report) for report in stored.join_reports),
        findings=(),
    )


def encode_excluded_rows(exclusion: ExcludedRows, encoder: Encoder) -> StoredExcludedRows:
    return StoredExcludedRows(
        code=exclusion.code,
        reason=encoder.encode_message(exclusion.reason),
        row_count=exclusion.row_count,
        is_student_data=exclusion.is_student_data,
        row_addresses=exclusion.row_addresses,
    )


def decode_excluded_rows(stored: StoredExcludedRows, decoder: Decoder) -> ExcludedRows:
    return ExcludedRows(
        code=stored.code,
        reason=decoder.decode_message(stored.reason),
        row_count=stored.row_count,
        is_student_data=stored.is_student_data,
        row_addresses=stored.row_addresses,
    )


def _encode_column(column: Column, encoder: Encoder) -> StoredColumn:
    aggregation = None
    if isinstance(column, AggregateColumn):
        aggregation = StoredAggregation(
            availability_time=AVAILABILITY_TIMES.encode(column.availability_time),
            term_count=column.term_count,
            has_sensitive_input=column.has_sensitive_input,
        )
    return StoredColumn(
        name=column.name,
        column_type=COLUMN_TYPES.encode(column.column_type),
        raw_values=_encode_categorical_array(column.raw_values, encoder),
        values=_encode_categorical_array(column.values, encoder),
        numbers=encoder.encode_optional_array(column.numbers),
        is_ordered=column.is_ordered,
        unit=column.unit,
        has_integer_codes=column.has_integer_codes,
        is_added=column.is_added,
        derived_from=column.derived_from,
        aggregation=aggregation,
        number_format=encode_number_format(column.number_format),
    )


def _decode_column(stored: StoredColumn, decoder: Decoder) -> Column:
    column = Column(
        name=stored.name,
        column_type=COLUMN_TYPES.decode(stored.column_type),
        raw_values=_decode_categorical_array(stored.raw_values, decoder),
        values=_decode_categorical_array(stored.values, decoder),
        numbers=decoder.decode_optional_array(stored.numbers),
        is_ordered=stored.is_ordered,
        unit=stored.unit,
        has_integer_codes=stored.has_integer_codes,
        is_added=stored.is_added,
        derived_from=stored.derived_from,
        number_format=decode_number_format(stored.number_format),
    )
    if stored.aggregation is None:
        return column
    return AggregateColumn(
        name=column.name,
        column_type=column.column_type,
        raw_values=column.raw_values,
        values=column.values,
        numbers=column.numbers,
        is_ordered=column.is_ordered,
        unit=column.unit,
        has_integer_codes=column.has_integer_codes,
        is_added=column.is_added,
        derived_from=column.derived_from,
        number_format=column.number_format,
        availability_time=AVAILABILITY_TIMES.decode(stored.aggregation.availability_time),
        term_count=stored.aggregation.term_count,
        has_sensitive_input=stored.aggregation.has_sensitive_input,
    )


def _encode_categorical_array(array: CategoricalArray, encoder: Encoder) -> StoredCategoricalArray:
    return StoredCategoricalArray(
        codes=encoder.encode_array(array.codes), levels=encoder.encode_strings(array.levels)
    )


def _decode_categorical_array(stored: StoredCategoricalArray, decoder: Decoder) -> CategoricalArray:
    return CategoricalArray(
        codes=decoder.decode_array(stored.codes), levels=decoder.decode_strings(stored.levels)
    )


def _encode_source_layout(layout: SourceLayout) -> StoredSourceLayout:
    return StoredSourceLayout(
        file_name=layout.file_name,
        sheet_names=layout.sheet_names,
        sheet_name=layout.sheet_name,
        separator=layout.separator,
        first_row=layout.first_row,
        header_row_count=layout.header_row_count,
        last_row=layout.last_row,
        column_names=layout.column_names,
        row_count=layout.row_count,
        is_synthetic=layout.is_synthetic,
    )


def _decode_source_layout(stored: StoredSourceLayout) -> SourceLayout:
    return SourceLayout(
        file_name=stored.file_name,
        sheet_names=stored.sheet_names,
        sheet_name=stored.sheet_name,
        separator=stored.separator,
        first_row=stored.first_row,
        header_row_count=stored.header_row_count,
        last_row=stored.last_row,
        column_names=stored.column_names,
        row_count=stored.row_count,
        is_synthetic=stored.is_synthetic,
    )


def _encode_join_report(report: JoinReport) -> StoredJoinReport:
    return StoredJoinReport(
        matched_count=report.matched_count,
        unmatched_count=report.unmatched_count,
        unused_count=report.unused_count,
        unmatched_keys=report.unmatched_keys,
        unused_keys=report.unused_keys,
    )


def _decode_join_report(stored: StoredJoinReport) -> JoinReport:
    return JoinReport(
        matched_count=stored.matched_count,
        unmatched_count=stored.unmatched_count,
        unused_count=stored.unused_count,
        unmatched_keys=stored.unmatched_keys,
        unused_keys=stored.unused_keys,
    )
