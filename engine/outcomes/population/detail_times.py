"""Placement of a detail table's rows, and of dated exits, in terms and in days of a term."""

from typing import NamedTuple

import numpy as np

from engine.config.study import AggregationConfig, ColumnType, StudyConfig
from engine.core.errors import InputError, create_input_error
from engine.core.finding_codes import FindingCode
from engine.core.messages import _
from engine.outcomes.population.population import Population
from engine.tables.arrays import BoolArray, FloatArray, IntArray
from engine.tables.table import MISSING_CODE, Column, Table
from engine.tables.vocabulary import ENTRY_PATTERN, normalize_words
from engine.timeline.calendar import TermCalendar, build_calendar
from engine.timeline.small_terms import (
    flag_low_enrolment,
    flag_low_enrolment_and_intake,
    flag_no_terms,
)
from engine.timeline.states import EnrolmentState
from engine.timeline.term_keys import get_epoch_days

_MAX_TERM_NUMBER = 60
# The calendar knows only when terms begin. Exams and holidays take about the last third.
_TEACHING_FRACTION = 2 / 3


class DetailTimes(NamedTuple):
    # For each detail row, as in `TermCalendar.compute_positions`.
    positions: FloatArray
    # For each study row, the term of entry or, in an every-term study, its own; or MISSING_CODE.
    reference_indices: IntArray
    # For each detail row, its day within its term, or NaN. `None` without a prediction day.
    days: FloatArray | None


def locate_detail_rows(
    population: Population,
    config: StudyConfig,
    aggregation: AggregationConfig,
    detail_table: Table,
    study_keys: IntArray,
    detail_keys: IntArray,
) -> DetailTimes:
    """Raises `InputError` if days are needed, and the day column cannot give them."""
    day_column = None
    if aggregation.day and config.prediction_day is not None:
        day_column = detail_table.get_column(aggregation.day)
    epoch_days = get_epoch_days(day_column) if day_column else None
    if epoch_days is not None and (start_days := _find_start_days(population, config)) is not None:
        start_day_by_key = np.full(max(study_keys.max(), detail_keys.max()) + 2, np.nan)
        np.fmin.at(start_day_by_key, study_keys, start_days)
        days = epoch_days - start_day_by_key[detail_keys]
        entry_indices = population.row_term_indices * config.counts_terms
        entry_index_by_key = np.zeros(len(start_day_by_key))
        entry_index_by_key[study_keys] = entry_indices
        return DetailTimes(entry_index_by_key[detail_keys], entry_indices, days)
    calendar, positions, reference_indices = _compute_term_positions(
        population, config, aggregation, detail_table, study_keys, detail_keys
    )
    if day_column is None:
        return DetailTimes(positions, reference_indices, None)
    return DetailTimes(
        positions, reference_indices, _compute_term_days(day_column, calendar, positions)[0]
    )


def locate_exits(
    population: Population, config: StudyConfig, term_indices: IntArray
) -> tuple[FloatArray, BoolArray] | None:
    """Return `TermEvidence.exit_days` and `.early_exit_mask` for each row in its `term_indices`.

    Returns `None` if no column gives the day of leaving.
    """
    records, record_indices = population.records, population.record_indices
    rule_exit_name = config.outcome.exit_column_name if config.outcome else ""
    column = records.find_column(config.exit_day or rule_exit_name or "")
    if column is None or (config.exit_day is None and get_epoch_days(column) is None):
        return None
    calendar, exit_mask = population.calendar, np.ones(len(record_indices), bool)
    if rule_timeline := population.rule_timeline:
        timeline = rule_timeline.timeline
        cells = population.row_unit_codes, term_indices.clip(0, timeline.current_index)
        record_indices = rule_timeline.ending_record_indices[cells]
        exit_mask = record_indices >= 0
        if rule_exit_name:
            exit_mask &= timeline.recorded_next_states[cells] != EnrolmentState.ENROLLED
    epoch_days, start_days = get_epoch_days(column), _find_start_days(population, config)
    if calendar is None and population.term_column and epoch_days is not None:
        calendar = build_calendar([population.term_column, column], config.terms, flag_no_terms)
        term_indices = calendar.compute_entry_indices(population.term_column)[record_indices]
    if epoch_days is not None and start_days is not None and config.prediction_day is not None:
        days = np.where(exit_mask, epoch_days[record_indices] - start_days, np.nan)
        return days, np.zeros(len(days), bool)
    days, term_lengths = _compute_term_days(column, calendar, term_indices, record_indices)
    days = np.where(exit_mask, days, np.nan)
    return days, days < _TEACHING_FRACTION * term_lengths


def _compute_term_days(
    column: Column,
    calendar: TermCalendar | None,
    positions: FloatArray | IntArray,
    row_indices: IntArray | None = None,
) -> tuple[FloatArray, FloatArray]:
    """Return the day within the term at `positions`, and that term's length or else 0.

    A date in a later term is infinite. `row_indices` selects the rows of `column`.
    """
    selection = slice(None) if row_indices is None else row_indices
    epoch_days = get_epoch_days(column)
    if epoch_days is None and column.numbers is not None:
        return column.numbers[selection], np.zeros(len(positions))
    if epoch_days is None or calendar is None:
        raise _create_no_days_error(column)
    days, term_lengths = calendar.parser.locate_dates_in_terms(epoch_days[selection])
    offsets = calendar.compute_positions(column)[selection] - positions
    return np.select([offsets > 0, offsets < 0], [np.inf, -np.inf], days), term_lengths


def _create_no_days_error(column: Column) -> InputError:
    message = _(
        "“{column}” does not give a day of the term or course. It needs day numbers, or dates "
        "together with a column of terms or of starting dates.",
        column=column.name,
    )
    return create_input_error(FindingCode.NO_DAYS, message)


def _find_start_days(population: Population, config: StudyConfig) -> FloatArray | None:
    """Return each study row's own date of entry, as days since 1970-01-01, if a column has it."""
    if config.is_per_term:
        return None
    candidates = [population.term_column] if population.term_column else []
    if not config.counts_terms:
        candidates += [
            column
            for column in population.records.columns
            if ENTRY_PATTERN.search(normalize_words(column.name))
        ]
    for column in candidates:
        if (epoch_days := get_epoch_days(column)) is not None:
            return epoch_days[population.record_indices]
    return None


def _compute_term_positions(
    population: Population,
    config: StudyConfig,
    aggregation: AggregationConfig,
    detail_table: Table,
    study_keys: IntArray,
    detail_keys: IntArray,
) -> tuple[TermCalendar | None, FloatArray, IntArray]:
    """Return the calendar used, then `DetailTimes.positions` and `.reference_indices`."""
    zero_indices = np.zeros(len(study_keys), np.int64)
    if aggregation.term is None:
        return None, np.zeros(len(detail_table)), zero_indices
    detail_term_column = detail_table.get_column(aggregation.term)
    cohort_column, timeline = population.term_column, population.timeline
    if _has_relative_term_numbers(detail_term_column) and not _has_relative_term_numbers(
        cohort_column
    ):
        assert detail_term_column.numbers is not None
        if not (config.is_per_term and timeline):
            return None, detail_term_column.numbers - 1, zero_indices
        entry_index_by_key = np.full(max(study_keys.max(), detail_keys.max()) + 2, np.nan)
        entry_index_by_key[study_keys] = timeline.entry_indices[population.row_unit_codes]
        positions = entry_index_by_key[detail_keys] + detail_term_column.numbers - 1
        return None, positions, population.row_term_indices
    if config.counts_terms and (calendar := population.calendar):
        return calendar, calendar.compute_positions(detail_term_column), population.row_term_indices
    if cohort_column:
        calendar = build_calendar(
            [cohort_column, detail_term_column], config.terms, flag_low_enrolment_and_intake
        )
        entry_indices = calendar.compute_entry_indices(cohort_column)[population.record_indices]
        return calendar, calendar.compute_positions(detail_term_column), entry_indices
    calendar = build_calendar([detail_term_column], config.terms, flag_low_enrolment)
    positions = calendar.compute_positions(detail_term_column)
    entry_index_by_key = np.full(max(study_keys.max(), detail_keys.max()) + 2, np.nan)
    np.fmin.at(entry_index_by_key, detail_keys, np.ceil(positions))
    entry_indices = np.nan_to_num(entry_index_by_key[study_keys], nan=MISSING_CODE).astype(np.int64)
    return calendar, positions, entry_indices


def _has_relative_term_numbers(column: Column | None) -> bool:
    """Return whether `column` holds term numbers counted from entry, and not calendar terms."""
    if column is None or column.column_type is not ColumnType.NUMBER or column.numbers is None:
        return False
    numbers = column.numbers[~column.missing_mask]
    return bool(((numbers % 1 == 0) & (numbers >= 0) & (numbers <= _MAX_TERM_NUMBER)).all())
