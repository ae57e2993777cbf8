"""Grouping of records into units of analysis, and selection of each unit's representative."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from engine.config.inclusion import AnalysisUnit
from engine.config.patches import create_fix
from engine.config.study import StudyConfig
from engine.core.errors import create_input_error
from engine.core.finding_codes import FindingCode
from engine.core.messages import Message, _
from engine.outcomes.population.record_order import count_filled_cells, rank_records
from engine.outcomes.suggestions.timed_rules import find_programme_column
from engine.tables.arrays import BoolArray, IntArray
from engine.tables.combining.assembly import factorize_combinations
from engine.tables.table import MISSING_CODE, Column, Table

# An ID with over this multiple of the median row count per ID is a placeholder, such as 99999.
_MAX_ID_FREQUENCY_RATIO = 30


@dataclass(frozen=True, eq=False)
class UnitAssignments:
    """The person or enrolment of each record. Arrays align with `Population.records`."""

    # Each record's unit, or MISSING_CODE if it shows no student enrolled in a counted term.
    unit_codes: IntArray
    # The records that become rows of the study.
    representative_mask: BoolArray
    # Like `unit_codes`, but also set for records in uncounted terms.
    all_term_unit_codes: IntArray
    # The other records, as (code, reason, record mask).
    exclusions: tuple[tuple[str, Message, BoolArray], ...] = ()


def compute_student_codes(student_column: Column) -> IntArray:
    """Return each row's student code, or MISSING_CODE where the ID is blank or a placeholder."""
    codes = student_column.values.codes
    row_counts = student_column.values.count_rows_per_level()
    median_row_count = np.median(row_counts) if len(row_counts) else 1
    placeholder_mask = np.concatenate(
        (row_counts > _MAX_ID_FREQUENCY_RATIO * median_row_count, [False])
    )
    return np.where(placeholder_mask[codes], MISSING_CODE, codes)


def assign_units(
    records: Table, config: StudyConfig, student_column_name: str | None, term_indices: IntArray
) -> UnitAssignments:
    """Assign each record to a unit of `config.analysis_unit`.

    A unit's representative is its earliest record. Raises `InputError` if the unit needs a student
    column that is not set.
    """
    record_indices = np.arange(len(records))
    if student_column_name is None and config.unit is AnalysisUnit.PERSON:
        message = _("Counting each person once needs a column with the role of student ID.")
        fix = create_fix(_("Count each row"), {"unit": AnalysisUnit.ENROLMENT})
        raise create_input_error(FindingCode.NO_STUDENT, message, fix)
    if student_column_name is None or config.analysis_unit is AnalysisUnit.ENROLMENT:
        return UnitAssignments(record_indices, np.ones(len(records), bool), record_indices)
    student_codes = compute_student_codes(records.get_column(student_column_name))
    # Each record without a student ID is a separate person.
    fallback_codes = student_codes.max() + 1 + record_indices
    unit_codes = factorize_combinations(
        [np.where(student_codes == MISSING_CODE, fallback_codes, student_codes)]
    )
    representative_mask = compute_earliest_mask(records, config, unit_codes, term_indices)
    reason = _("Further rows of a person who is counted once.")
    exclusions = (("same_person", reason, ~representative_mask),)
    return UnitAssignments(unit_codes, representative_mask, unit_codes, exclusions)


def find_varying_columns(
    records: Table,
    units: UnitAssignments,
    term_indices: IntArray,
    exempt_columns: Collection[Column | None],
) -> list[Column]:
    """Return the columns that vary within one unit and term, for over 2% of the study's rows.

    In a table with a row for each subject, these describe the subject and not the student. Returns
    no column unless at least half the study's rows have another record in the same term.
    """
    if units.representative_mask.all():
        return []
    group_codes = factorize_combinations([units.unit_codes, term_indices])
    representative_by_group = np.full(group_codes.max() + 1, MISSING_CODE)
    representative_mask = units.representative_mask
    representative_by_group[group_codes[representative_mask]] = np.flatnonzero(representative_mask)
    other_indices = np.flatnonzero(
        (representative_by_group[group_codes] != MISSING_CODE) & ~representative_mask
    )
    representative_indices = representative_by_group[group_codes[other_indices]]
    # A record with fewer cells filled is a dormant programme's, and not a subject's.
    filled_counts = count_filled_cells(records.columns)
    peer_mask = filled_counts[other_indices] >= filled_counts[representative_indices]
    other_indices = other_indices[peer_mask]
    representative_indices = representative_indices[peer_mask]
    row_count = int(representative_mask.sum())
    if 2 * len(np.unique(representative_indices)) < row_count:
        return []

    def is_varying(codes: IntArray) -> bool:
        differs_mask = codes[other_indices] != codes[representative_indices]
        return 50 * len(np.unique(representative_indices[differs_mask])) > row_count

    return [
        column
        for column in records.columns
        if column not in exempt_columns and is_varying(column.values.codes)
    ]


def compute_earliest_mask(
    records: Table, config: StudyConfig, group_codes: IntArray, term_indices: IntArray
) -> BoolArray:
    """Return the mask of one record of each group's earliest term. Missing terms sort last."""
    term_keys = np.where(term_indices == MISSING_CODE, term_indices.max() + 1, term_indices)
    sort_indices = np.lexsort((-rank_study_records(records, config), term_keys, group_codes))
    earliest_mask = np.zeros(len(group_codes), bool)
    group_start_mask = np.diff(group_codes[sort_indices], prepend=MISSING_CODE - 1) != 0
    earliest_mask[sort_indices[group_start_mask]] = True
    return earliest_mask


def rank_study_records(records: Table, config: StudyConfig) -> IntArray:
    """Return `rank_records` with the columns of `config.outcome`."""
    source_names = config.outcome.source_columns if config.outcome else ()
    return rank_records(records, get_programme_column(records, config), source_names)


def get_programme_column(records: Table, config: StudyConfig) -> Column | None:
    """Return the rule's programme column, or else the one named like a programme."""
    name = config.outcome.programme_column_name if config.outcome else ""
    return records.find_column(name) if name else find_programme_column(records)


def find_term_level_columns(
    records: Table, unit_codes: IntArray, term_indices: IntArray
) -> list[Column]:
    """Return the columns that differ between two terms for over 1% of the units with several."""
    counted_indices = np.flatnonzero(unit_codes != MISSING_CODE)
    sorted_indices = counted_indices[
        np.lexsort((term_indices[counted_indices], unit_codes[counted_indices]))
    ]
    sorted_units = unit_codes[sorted_indices]
    same_unit_mask = np.diff(sorted_units) == 0
    next_term_mask = same_unit_mask & (np.diff(term_indices[sorted_indices]) != 0)

    def count_units(pair_mask: BoolArray) -> int:
        return int(np.count_nonzero(np.bincount(sorted_units[1:][pair_mask])))

    unit_count = count_units(next_term_mask)
    return [
        column
        for column in records.columns
        if 100 * count_units(same_unit_mask & (np.diff(column.values.codes[sorted_indices]) != 0))
        > unit_count
    ]
