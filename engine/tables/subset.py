"""Selects rows of a typed table."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from engine.tables.arrays import BoolArray, IntArray
from engine.tables.lazy_levels import build_levels
from engine.tables.table import MISSING_CODE, CategoricalArray, Column, Table

_MAX_ADDRESS_COUNT = 10


def take_rows(table: Table, row_indices: IntArray) -> Table:
    """Return the rows at `row_indices`, which must be strictly ascending.

    Returns `table` itself if every row is selected.
    """
    if len(row_indices) == len(table):
        return table
    return gather_rows(table, row_indices)


def gather_rows(table: Table, row_indices: IntArray) -> Table:
    """Return the rows at `row_indices`, which may repeat and be in any order."""
    columns = tuple(_take_column_rows(column, row_indices) for column in table.columns)
    return replace(
        table,
        columns=columns,
        row_numbers=table.row_numbers[row_indices],
        source_indices=table.source_indices[row_indices],
    )


def format_first_addresses(table: Table, row_mask: BoolArray) -> tuple[str, ...]:
    """Return the addresses of the first ten rows in `row_mask`."""
    return tuple(
        table.format_row_address(int(row_index))
        for row_index in np.flatnonzero(row_mask)[:_MAX_ADDRESS_COUNT]
    )


def drop_unused_levels(codes: IntArray, levels: Sequence[str]) -> CategoricalArray:
    """Return `codes` renumbered over only the `levels` that occur."""
    used_mask = np.bincount(codes - MISSING_CODE, minlength=len(levels) + 1)[1:] > 0
    used_levels = build_levels(np.flatnonzero(used_mask), levels.__getitem__)
    new_codes = np.concatenate((np.cumsum(used_mask) - 1, [MISSING_CODE])).astype(np.int32)
    return CategoricalArray(new_codes[codes], used_levels)


def _take_column_rows(column: Column, row_indices: IntArray) -> Column:
    return replace(
        column,
        raw_values=drop_unused_levels(
            column.raw_values.codes[row_indices], column.raw_values.levels
        ),
        values=drop_unused_levels(column.values.codes[row_indices], column.values.levels),
        numbers=None if column.numbers is None else column.numbers[row_indices],
    )
