"""A ranking of the records that does not depend on their order in the file."""

from collections.abc import Collection, Sequence
from zlib import crc32

import numpy as np

from engine.config.study import ColumnType
from engine.tables.arrays import IntArray, take_with_fill
from engine.tables.table import Column, Table

# An odd constant with well-mixed bits, from the golden ratio.
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def rank_records(
    records: Table, programme_column: Column | None, outcome_column_names: Collection[str]
) -> IntArray:
    """Return each record's rank, from 0. Of a student's records of one term, the highest is used.

    A record with fewer blanks ranks higher, since a dormant one has no results. Ties go by the
    programme's name and then by a hash of the cells. The outcome's columns have no effect.
    """
    columns = [column for column in records.columns if column.name not in outcome_column_names]
    digests = np.zeros(len(records), np.uint64)
    for column in columns:
        if column.numbers is not None or column.column_type is ColumnType.CATEGORY:
            salted_values = _hash_values(column) ^ np.uint64(crc32(column.name.encode()))
            mixed_values = salted_values * _HASH_MULTIPLIER
            digests += mixed_values ^ (mixed_values >> np.uint64(29))
    programme_ranks: IntArray = np.zeros(len(records), np.int64)
    if programme_column is not None:
        programme_ranks = -rank_levels_by_name(programme_column)
    return np.argsort(np.lexsort((digests, programme_ranks, count_filled_cells(columns))))


def count_filled_cells(columns: Sequence[Column]) -> IntArray:
    filled_counts: IntArray = np.sum([~column.missing_mask for column in columns], axis=0)
    return filled_counts


def rank_levels_by_name(column: Column) -> IntArray:
    """Return the alphabetical rank of each row's level, or -1 where it is missing."""
    level_ranks = np.argsort(np.argsort(list(column.values.levels)))
    return take_with_fill(level_ranks, column.values.codes, -1).astype(np.int64)


def _hash_values(column: Column) -> np.typing.NDArray[np.uint64]:
    if column.numbers is not None:
        return np.nan_to_num(column.numbers).astype(np.float64).view(np.uint64)
    level_hashes = [crc32(level.encode()) for level in column.values.levels]
    return take_with_fill(level_hashes, column.values.codes, 0).astype(np.uint64)
