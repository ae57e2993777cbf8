"""Detection of duplicate rows, and grouping of rows that must stay in the same split."""

from dataclasses import replace
from math import sqrt
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from engine.api.table_provenance import ExcludedRows
from engine.checks.context import CheckContext
from engine.checks.unidentified_students import InferredStudents, infer_students
from engine.config.study import StudyConfig
from engine.core.messages import _
from engine.outcomes.outcome import EVENT, UNKNOWN, Outcome
from engine.outcomes.population.aggregates import AggregateColumn
from engine.tables.arrays import BoolArray, IntArray
from engine.tables.subset import format_first_addresses
from engine.tables.table import MISSING_CODE, Column, Table

DUPLICATE_ROWS_CODE = "duplicate_rows"
_MAX_NEAR_MATCH_COLUMN_COUNT = 12
# A row without an identifier is a duplicate only if a random match is less probable than this.
_MAX_RANDOM_MATCH_PROBABILITY = 0.05

_ORIGINAL_INDEX_CACHE: WeakKeyDictionary[Table, tuple[tuple[bytes, str], IntArray]] = (
    WeakKeyDictionary()
)
_INFERRED_STUDENT_CACHE: WeakKeyDictionary[Table, tuple[object, InferredStudents | None]] = (
    WeakKeyDictionary()
)


def compute_split_groups(table: Table, outcome: Outcome, config: StudyConfig) -> IntArray | None:
    """Return a group code for each table row; a split must not separate the rows of a group.

    A group holds the rows of one student, or a row and its duplicates. Return None if no group has
    more than one labelled row.
    """
    return compute_row_groups(CheckContext(table, outcome, config))


def compute_row_groups(context: CheckContext) -> IntArray | None:
    """Return the result of `compute_split_groups` for an existing `context`."""
    row_indices = context.labelled_rows.row_indices
    representative_indices: IntArray = np.arange(len(context.table))
    representative_indices[row_indices] = row_indices[_get_original_indices(context)]
    identified_mask = context.student_codes != MISSING_CODE
    if context.config.is_per_term and not identified_mask.all():
        representative_indices = find_source_row_occurrences(context.table)
    if inferred_students := get_inferred_students(context):
        representative_indices = inferred_students.first_indices[representative_indices]
    if context.repeated_student_mask.any():
        # Duplicates share their identifier, so only unidentified rows need grouping by content.
        representative_indices = np.where(
            identified_mask, _find_first_occurrences(context.student_codes), representative_indices
        )
    group_codes = (np.cumsum(np.bincount(representative_indices) > 0) - 1)[representative_indices]
    return group_codes if np.bincount(group_codes[row_indices]).max(initial=0) > 1 else None


def get_inferred_students(context: CheckContext) -> InferredStudents | None:
    """Return the groups of labelled rows with no identifier that are one student, or None.

    `first_indices` has one item per table row. The result is cached per table.
    """
    labels = context.outcome.labels
    row_indices = np.flatnonzero((labels != UNKNOWN) & (context.student_codes == MISSING_CODE))
    if not len(row_indices):
        return None
    cache_key = (labels.tobytes(), row_indices.tobytes(), context.outcome.source_columns)
    cache_entry = _INFERRED_STUDENT_CACHE.get(context.table)
    if cache_entry is None or cache_entry[0] != cache_key:
        students = _infer_table_students(context, row_indices)
        cache_entry = _INFERRED_STUDENT_CACHE[context.table] = cache_key, students
    return cache_entry[1]


def _infer_table_students(context: CheckContext, row_indices: IntArray) -> InferredStudents | None:
    """Call `infer_students` with one table row for each source row among `row_indices`."""
    first_indices = find_source_row_occurrences(context.table)
    event_mask = np.zeros(len(first_indices), bool)
    event_mask[first_indices[context.outcome.labels == EVENT]] = True
    distinct_indices = np.flatnonzero(np.bincount(first_indices[row_indices]))
    columns = [
        column for column in context.non_outcome_columns if not isinstance(column, AggregateColumn)
    ]
    students = infer_students(columns, distinct_indices, event_mask[distinct_indices])
    if students is None:
        return None
    student_indices = np.arange(len(first_indices))
    student_indices[distinct_indices] = distinct_indices[students.first_indices]
    return replace(students, first_indices=student_indices[first_indices])


def find_source_row_occurrences(table: Table) -> IntArray:
    """Return, for each row, the first row that comes from the same row of the source.

    An every-term study of a register repeats a source row for each of the student's terms.
    """
    return _find_first_occurrences(
        table.row_numbers.astype(np.int64) * (table.source_indices.max(initial=0) + 1)
        + table.source_indices
    )


def exclude_duplicate_rows(table: Table, outcome: Outcome, config: StudyConfig) -> Outcome:
    """Return `outcome` with duplicate rows unlabelled, if `config.drop_duplicates` is set.

    These are exactly the rows that `check_duplicates` reports.
    """
    if not config.drop_duplicates:
        return outcome
    context = CheckContext(table, outcome, config)
    duplicate_mask = np.zeros(len(table), bool)
    duplicate_mask[context.labelled_rows.row_indices] = compute_duplicate_mask(context)
    if not duplicate_mask.any():
        return outcome
    reason = _("Exact copies of an earlier row")
    row_addresses = format_first_addresses(table, duplicate_mask)
    exclusion = ExcludedRows(
        DUPLICATE_ROWS_CODE, reason, int(duplicate_mask.sum()), True, row_addresses
    )
    survival_times = outcome.survival_times
    return replace(
        outcome,
        labels=np.where(duplicate_mask, UNKNOWN, outcome.labels).astype(np.int8),
        excluded_rows=(*outcome.excluded_rows, exclusion),
        changed_mask=outcome.changed_mask & ~duplicate_mask,
        disputed_mask=outcome.disputed_mask & ~duplicate_mask,
        survival_times=survival_times
        and replace(
            survival_times,
            duration_terms=np.where(duplicate_mask, 0, survival_times.duration_terms),
            event_mask=survival_times.event_mask & ~duplicate_mask,
        ),
    )


def compute_duplicate_mask(context: CheckContext) -> BoolArray:
    """Return, for each labelled row, whether it duplicates an earlier row of the same source.

    An identical row in another term's sheet is a separate enrolment, not a duplicate.
    """
    source_indices = context.table.source_indices[context.labelled_rows.row_indices].astype(
        np.int64
    )
    first_indices = _find_first_occurrences(
        source_indices * len(source_indices) + _get_original_indices(context)
    )
    return np.not_equal(first_indices, np.arange(len(first_indices)))


def _get_original_indices(context: CheckContext) -> IntArray:
    """Return, for each labelled row, the index of the row that it duplicates, or its own index.

    The indices are relative to the labelled rows. The result is cached per table.
    """
    cache_key = (
        context.labelled_rows.cache_key,
        context.student_column.name if context.student_column else "",
    )
    cache_entry = _ORIGINAL_INDEX_CACHE.get(context.table)
    if cache_entry is None or cache_entry[0] != cache_key:
        cache_entry = _ORIGINAL_INDEX_CACHE[context.table] = (
            cache_key,
            _compute_original_indices(context),
        )
    return cache_entry[1]


def _compute_original_indices(context: CheckContext) -> IntArray:
    row_indices = context.labelled_rows.row_indices
    identity_indices = np.arange(len(row_indices))
    columns = [column for column in context.table.columns if not column.is_added]
    row_hashes = np.zeros(len(row_indices), np.uint64)
    for seed, column in enumerate(columns):
        row_hashes += _hash_column(column, seed)[row_indices]
    first_indices = _find_first_occurrences(row_hashes)
    if (first_indices == identity_indices).all():
        return identity_indices
    # Identical rows with an identifier cannot be different students who match by chance.
    identified_mask = context.student_codes[row_indices] != MISSING_CODE
    eligible_mask = identified_mask.copy()
    if not identified_mask.all():
        eligible_mask[~identified_mask] = _compute_unlikely_match_mask(
            columns, row_indices[~identified_mask], row_hashes[~identified_mask]
        )
    return np.where(eligible_mask, first_indices, identity_indices)


def _compute_unlikely_match_mask(
    columns: list[Column], row_indices: IntArray, row_hashes: NDArray[np.uint64]
) -> BoolArray:
    """Return a mask over `row_indices` of the rows for which a match is unlikely to be random.

    In a table with few columns, different students can have identical rows.
    """
    row_probabilities = np.ones(len(row_indices))
    match_probabilities = []
    for column in columns:
        codes = column.raw_values.codes[row_indices] - MISSING_CODE
        level_shares = np.bincount(codes) / len(row_indices)
        row_probabilities *= level_shares[codes]
        match_probabilities.append(float((level_shares**2).sum()))
    pair_count = _count_matching_pairs(row_hashes)
    expected_pair_count = (
        len(row_indices) * (len(row_indices) - 1) / 2 * float(np.prod(match_probabilities))
    )
    # The estimate above assumes independent columns. Correlation makes matches more frequent, and
    # also near matches (rows that differ in one column), so use those to raise the estimate.
    for column_index in np.argsort(match_probabilities, kind="stable")[
        :_MAX_NEAR_MATCH_COLUMN_COUNT
    ].tolist():
        if match_probabilities[column_index] < 0.75:
            near_match_count = (
                _count_matching_pairs(
                    row_hashes - _hash_column(columns[column_index], column_index)[row_indices]
                )
                - pair_count
            )
            expected_pair_count = max(
                expected_pair_count,
                near_match_count
                * match_probabilities[column_index]
                / (1 - match_probabilities[column_index]),
            )
    has_excess_matches = pair_count > 2 * expected_pair_count + 4 * sqrt(expected_pair_count)
    return np.logical_and(
        has_excess_matches, len(row_indices) * row_probabilities < _MAX_RANDOM_MATCH_PROBABILITY
    )


def _hash_column(column: Column, seed: int) -> NDArray[np.uint64]:
    """Return a 64-bit hash of each row's raw text. The sum over columns is the row hash."""
    generator = np.random.default_rng(seed)
    level_hashes = generator.integers(
        2**64, size=len(column.raw_values.levels) + 1, dtype=np.uint64
    )
    return level_hashes[column.raw_values.codes]


def _find_first_occurrences(values: IntArray | NDArray[np.uint64]) -> IntArray:
    """Return, for each item of `values`, the index of the first equal item."""
    _distinct_values, distinct_indices, inverse_indices = np.unique(
        values, return_index=True, return_inverse=True
    )
    first_indices: IntArray = distinct_indices[inverse_indices]
    return first_indices


def _count_matching_pairs(row_hashes: NDArray[np.uint64]) -> int:
    group_sizes = np.unique(row_hashes, return_counts=True)[1]
    return int((group_sizes * (group_sizes - 1) // 2).sum())
