"""Cached summary statistics of a column over the labelled rows."""

from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from weakref import WeakKeyDictionary

import numpy as np

from engine.checks.leakage_statistics import (
    LeakageSignal,
    count_rows_by_level,
    detect_leakage_signal,
)
from engine.outcomes.outcome import EVENT, UNKNOWN
from engine.tables.arrays import IntArray
from engine.tables.table import Column

RARE_LEVEL_THRESHOLD = 10


class LabelledRows:
    """The rows whose outcome is known.

    `row_indices` indexes the table, and `event_mask` has one item per labelled row.
    """

    def __init__(self, labels: IntArray) -> None:
        self.row_indices = np.flatnonzero(labels != UNKNOWN)
        self.event_mask = np.equal(labels[self.row_indices], EVENT)
        self._labels = labels

    def __len__(self) -> int:
        return len(self.row_indices)

    @cached_property
    def cache_key(self) -> bytes:
        """A digest of the labels of all rows."""
        return blake2b(self._labels.astype(np.int8).tobytes()).digest()


@dataclass(frozen=True)
class ColumnProfile:
    """The counts and the leakage signal of a column. Only labelled rows are counted."""

    level_count: int
    non_missing_count: int
    rare_level_count: int
    leakage_signal: LeakageSignal | None


# The checks run after every edit in the GUI, and an edit rarely changes more than one column.
_PROFILE_CACHE: WeakKeyDictionary[Column, tuple[bytes, ColumnProfile]] = WeakKeyDictionary()


def get_column_profile(column: Column, labelled_rows: LabelledRows) -> ColumnProfile:
    """Return the profile of `column`, recomputing it only when the labels change."""
    cache_entry = _PROFILE_CACHE.get(column)
    if cache_entry is None or cache_entry[0] != labelled_rows.cache_key:
        profile = _compute_column_profile(column, labelled_rows)
        cache_entry = _PROFILE_CACHE[column] = labelled_rows.cache_key, profile
    return cache_entry[1]


def _compute_column_profile(column: Column, labelled_rows: LabelledRows) -> ColumnProfile:
    contingency_table = count_rows_by_level(
        column, labelled_rows.row_indices, labelled_rows.event_mask
    )
    missing_counts = contingency_table[0]
    level_counts = contingency_table[1:][contingency_table[1:].any(axis=1)]
    level_sizes = level_counts.sum(axis=1)
    return ColumnProfile(
        level_count=len(level_counts),
        non_missing_count=int(level_sizes.sum()),
        rare_level_count=int((level_sizes < RARE_LEVEL_THRESHOLD).sum()),
        leakage_signal=detect_leakage_signal(
            level_counts, missing_counts, column.numbers is not None or column.is_ordered
        ),
    )
