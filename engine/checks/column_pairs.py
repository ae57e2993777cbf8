"""Detection of two columns whose equality reveals the outcome."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

import numpy as np

from engine.checks.enrolment_growth import MIN_CHANGE_GROWTH_RATIO, has_growth_with_enrolment
from engine.checks.leakage_sample import Contrast, LeakageSample
from engine.checks.leakage_statistics import (
    FAMILY_SIGNIFICANCE_LEVEL,
    compute_one_sided_p_value,
    list_one_sided_groups,
)
from engine.core.text_normalization import normalize_text
from engine.tables.arrays import BoolArray, FloatArray, IntArray, take_with_fill
from engine.tables.table import Column

_MAX_MAXIMUM_RATIO = 2
# Pairs are screened on this many rows of each class, with limits so far below those of the
# one-sided test that the choice of rows does not change the result.
_SCREENING_ROW_COUNT = 256
_MIN_SCREENING_SHARE = 0.03
_MIN_SCREENING_RATIO = 4
# Two columns are versions of one if they are equal for this share of the newest students.
_MIN_COPY_SHARE = 0.5


class PairSignal(Enum):
    """How the equality of two columns reveals the outcome."""

    EQUAL_FOR_NON_EVENTS = auto()
    EQUAL_FOR_EVENTS = auto()
    DIFFERENT_FOR_NON_EVENTS = auto()
    DIFFERENT_FOR_EVENTS = auto()
    DIVERGES_WITH_ENROLMENT = auto()


# Indexed by group (equal, different), then by class.
_ONE_SIDED_SIGNALS = (
    (PairSignal.EQUAL_FOR_NON_EVENTS, PairSignal.EQUAL_FOR_EVENTS),
    (PairSignal.DIFFERENT_FOR_NON_EVENTS, PairSignal.DIFFERENT_FOR_EVENTS),
)


@dataclass(frozen=True)
class LeakingPair:
    names: tuple[str, str]
    signal: PairSignal


@dataclass(frozen=True, eq=False)
class _ComparableColumns:
    """Numeric columns, or categorical ones, whose values can be compared for equality."""

    columns: Sequence[Column]

    @cached_property
    def comparable_mask(self) -> BoolArray:
        """An upper triangular matrix of the pairs with similar maxima, or mostly shared levels."""
        if self.columns[0].numbers is not None:
            maxima = np.array([np.nanmax(np.abs(self._get_numbers(c))) for c in self.columns])
            is_within_ratio = maxima[:, None] <= _MAX_MAXIMUM_RATIO * maxima
            return np.triu(is_within_ratio & is_within_ratio.T, 1)
        level_count = 1 + max(max(level_ids) for level_ids in self._level_ids)
        membership = np.zeros((len(self.columns), level_count), np.float32)
        for column_index, level_ids in enumerate(self._level_ids):
            membership[column_index, level_ids] = 1
        shared_counts = membership @ membership.T
        smaller_counts = np.minimum.outer(shared_counts.diagonal(), shared_counts.diagonal())
        return np.triu(shared_counts >= np.maximum(2, smaller_counts / 2), 1)

    def get_values(self, column_index: int, row_indices: IntArray) -> FloatArray:
        """Return numbers that are equal where the cells are, with NaN for a missing value."""
        column = self.columns[column_index]
        if column.numbers is not None:
            return column.numbers[row_indices]
        level_ids = np.array(self._level_ids[column_index], float)
        return take_with_fill(level_ids, column.values.codes[row_indices], np.nan)

    def compute_differences(self, pair: Sequence[int], row_indices: IntArray) -> FloatArray:
        """Return 1 where the two columns differ, 0 where they are equal and NaN otherwise."""
        first_values, second_values = (self.get_values(index, row_indices) for index in pair)
        return np.sign(np.abs(first_values - second_values))

    def estimate_shares(self, row_indices: IntArray) -> FloatArray:
        """Return the shares of equal and of different rows, with shape (2, columns, columns)."""
        if len(row_indices) > _SCREENING_ROW_COUNT:
            row_indices = np.random.default_rng(0).choice(row_indices, _SCREENING_ROW_COUNT, False)
        values = np.array([self.get_values(i, row_indices) for i in range(len(self.columns))])
        filled = np.isfinite(values).astype(np.float32)
        equal_counts = np.zeros(self.comparable_mask.shape)
        for index in np.flatnonzero(self.comparable_mask.any(axis=1)).tolist():
            equal_mask = values[index + 1 :] == values[index]
            equal_counts[index, index + 1 :] = equal_mask.sum(axis=1, dtype=np.int16)
        return np.array([equal_counts, filled @ filled.T - equal_counts]) / len(row_indices)

    @cached_property
    def _level_ids(self) -> list[list[int]]:
        """For each column, an ID of each level that is shared by equal levels of other columns."""
        id_by_text: dict[str, int] = {}
        return [
            [
                id_by_text.setdefault(normalize_text(level), len(id_by_text))
                for level in column.values.levels
            ]
            for column in self.columns
        ]

    @staticmethod
    def _get_numbers(column: Column) -> FloatArray:
        assert column.numbers is not None
        return column.numbers


def find_leaking_pairs(
    sample: LeakageSample, columns: Sequence[Column], student_level_names: set[str]
) -> list[LeakingPair]:
    """Test the equality of each comparable pair of `columns`, which must have several levels."""
    families = [
        _ComparableColumns(members)
        for is_numeric in (True, False)
        if len(members := [c for c in columns if (c.numbers is not None) == is_numeric]) > 1
    ]
    pair_count = sum(int(family.comparable_mask.sum()) for family in families)
    test_count = pair_count * (2 * len(sample.student_contrasts) + 1)
    significance_level = FAMILY_SIGNIFICANCE_LEVEL / max(1, test_count)
    signals_by_names: dict[tuple[str, str], PairSignal] = {}
    for family in families:
        student_level_mask = np.array([c.name in student_level_names for c in family.columns])
        for (first_index, second_index), signal in _iter_pair_signals(
            sample, family, np.outer(student_level_mask, student_level_mask), significance_level
        ):
            names = family.columns[first_index].name, family.columns[second_index].name
            signals_by_names.setdefault(names, signal)
    return [LeakingPair(names, signal) for names, signal in signals_by_names.items()]


def _iter_pair_signals(
    sample: LeakageSample,
    family: _ComparableColumns,
    student_pair_mask: BoolArray,
    significance_level: float,
) -> Iterator[tuple[list[int], PairSignal]]:
    for is_student_level in (True, False):
        pair_mask = family.comparable_mask & (student_pair_mask == is_student_level)
        if not pair_mask.any():
            continue
        for contrast in sample.get_contrasts(is_student_level):
            yield from _iter_one_sided_pairs(family, pair_mask, contrast, significance_level)
        if is_student_level:
            yield from _iter_diverging_pairs(sample, family, pair_mask, significance_level)


def _iter_one_sided_pairs(
    family: _ComparableColumns, pair_mask: BoolArray, contrast: Contrast, significance_level: float
) -> Iterator[tuple[list[int], PairSignal]]:
    shares = np.array(
        [
            family.estimate_shares(contrast.row_indices[class_mask])
            for class_mask in (~contrast.event_mask, contrast.event_mask)
        ]
    )
    min_shares = np.maximum(_MIN_SCREENING_SHARE, _MIN_SCREENING_RATIO * shares.min(axis=0))
    candidate_mask = pair_mask & (shares.max(axis=0) >= min_shares).any(axis=0)
    for pair in np.argwhere(candidate_mask).tolist():
        differences = family.compute_differences(pair, contrast.row_indices)
        for difference in (1, 0):
            counts = np.bincount(contrast.event_mask[differences == difference], minlength=2)
            for _index, common_class in list_one_sided_groups(counts[None], contrast.class_totals):
                p_value = compute_one_sided_p_value(
                    counts, contrast.class_totals, common_class, contrast.design_effect
                )
                if p_value < significance_level:
                    yield pair, _ONE_SIDED_SIGNALS[difference][common_class]


def _iter_diverging_pairs(
    sample: LeakageSample,
    family: _ComparableColumns,
    pair_mask: BoolArray,
    significance_level: float,
) -> Iterator[tuple[list[int], PairSignal]]:
    """Yield the pairs that are equal at entry, and differ more often with time enrolled."""
    row_indices = sample.student_row_indices
    term_codes = sample.term_codes[row_indices]
    if sample.context.term_column is None or not len(row_indices):
        return
    equal_shares, different_shares = family.estimate_shares(sample.newest_row_indices)
    older_shares = family.estimate_shares(row_indices[term_codes <= np.median(term_codes)])[1]
    candidate_mask = (
        pair_mask
        & (equal_shares >= _MIN_COPY_SHARE * (equal_shares + different_shares))
        & (older_shares >= np.maximum(_MIN_SCREENING_SHARE, 1.2 * different_shares))
    )
    for pair in np.argwhere(candidate_mask).tolist():
        differences = family.compute_differences(pair, row_indices)
        if has_growth_with_enrolment(
            sample, differences, significance_level, MIN_CHANGE_GROWTH_RATIO
        ):
            yield pair, PairSignal.DIVERGES_WITH_ENROLMENT
