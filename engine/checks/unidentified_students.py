"""Grouping of the rows of one student in a table that has no identifier.

The student-level columns are unknown, so they are searched for. Starting from one column, the
search repeatedly adds the column on which rows that match so far agree most. Rows that match by
chance become rarer with each column, whereas the rows of one student keep matching.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import sqrt

import numpy as np

from engine.tables.arrays import BoolArray, FloatArray, IntArray
from engine.tables.table import MISSING_CODE, Column

_MAX_COLUMN_COUNT = 48
_MAX_SEED_COUNT = 4
_MAX_SEED_CANDIDATE_COUNT = 16
_MAX_SAMPLED_PAIR_COUNT = 10_000
_MIN_PAIR_COUNT = 20
_MAX_ROWS_PER_STUDENT = 60
_MIN_Z_SCORE = 4
# Kappa is the agreement of matching rows on a column: 0 by chance, and 1 if they always agree.
_MIN_IMPLIED_KAPPA = 0.5
_MIN_STUDENT_LEVEL_KAPPA = 0.9
# Rows that share a school or a town also agree on several columns, but hardly on the outcome.
_MIN_OUTCOME_KAPPA = 0.8
# A lower limit applies if most rows match, on most columns.
_MIN_PARTIAL_OUTCOME_KAPPA = 0.3
_OUTCOME_KAPPA_TOLERANCE = 0.05


@dataclass(frozen=True, eq=False)
class InferredStudents:
    """Groups of rows that agree on the columns `column_names`."""

    # For each row, the index of the first row of its group.
    first_indices: IntArray
    column_names: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class _Match:
    """The rows that agree with another row on all of `column_indices`."""

    column_indices: tuple[int, ...]
    # Sorted by group, and aligned with `group_codes`.
    row_indices: IntArray
    group_codes: IntArray
    # For each of `column_indices`, its kappa given the columns before it.
    kappas: tuple[float, ...]

    def sample_pairs(self) -> tuple[IntArray, IntArray]:
        """Return the first and the second rows of pairs of consecutive rows in a group."""
        pair_indices = np.flatnonzero(np.diff(self.group_codes) == 0)
        pair_indices = pair_indices[:: 1 + len(pair_indices) // _MAX_SAMPLED_PAIR_COUNT]
        return self.row_indices[pair_indices], self.row_indices[pair_indices + 1]


class _StudentSearch:
    """`codes` has shape (rows, columns), with shuffled rows and the most varied column first."""

    def __init__(self, codes: IntArray, match_probabilities: FloatArray, event_mask: BoolArray):
        self._codes = codes
        self._match_probabilities = match_probabilities
        self._event_mask = event_mask

    def find_best_match(self) -> _Match | None:
        """Return the accepted match that groups the most rows, or None."""
        row_count, column_count = self._codes.shape
        all_rows = _Match((), np.arange(row_count), np.zeros(row_count, np.int64), ())
        seeds = [
            seed
            for index in range(min(column_count, _MAX_SEED_CANDIDATE_COUNT))
            if (seed := self._add_column(all_rows, index, 0.0))
        ]
        # The rows of a student agree on the outcome if they match on a student-level column.
        seeds.sort(key=lambda seed: -self._measure_outcome_agreement(seed)[1])
        matches = filter(None, map(self._select_match, seeds[:_MAX_SEED_COUNT]))
        return max(matches, key=lambda match: len(match.row_indices), default=None)

    def _select_match(self, seed: _Match) -> _Match | None:
        """Return the coarsest accepted match with nearly the best agreement on the outcome."""
        path = list(self._iter_refinements(seed))
        kappas = [self._get_accepted_kappa(match) for match in path]
        if not any(kappas):
            return None
        min_kappa = max(kappas) - _OUTCOME_KAPPA_TOLERANCE
        index = next(index for index, kappa in enumerate(kappas) if kappa >= min_kappa)
        while index + 1 < len(path) and path[index + 1].kappas[-1] >= _MIN_STUDENT_LEVEL_KAPPA:
            index += 1
        return path[index]

    def _iter_refinements(self, seed: _Match) -> Iterator[_Match]:
        probabilities = self._match_probabilities
        match: _Match | None = seed
        while match and len(match.column_indices) < len(probabilities):
            first_indices, second_indices = match.sample_pairs()
            agreements = (self._codes[first_indices] == self._codes[second_indices]).mean(axis=0)
            kappas = (agreements - probabilities) / (1 - probabilities)
            z_scores = kappas * np.sqrt(len(first_indices) * (1 - probabilities) / probabilities)
            z_scores[list(match.column_indices)] = -np.inf
            significant_mask = z_scores >= _MIN_Z_SCORE
            scores = np.where(significant_mask, kappas, -1) if significant_mask.any() else z_scores
            index = int(scores.argmax())
            kappa = float(kappas[index]) if significant_mask[index] else 0.0
            if match := self._add_column(match, index, kappa):
                yield match

    def _add_column(self, match: _Match, column_index: int, kappa: float) -> _Match | None:
        """Return `match` refined by a column, or None if under `_MIN_PAIR_COUNT` pairs remain."""
        codes = self._codes[match.row_indices, column_index]
        keys = match.group_codes * (int(codes.max()) + 1) + codes
        # The smallest type makes it a radix sort where possible.
        order = np.argsort(keys.astype(np.min_scalar_type(keys.max())), kind="stable")
        start_mask = np.diff(keys[order], prepend=-1) != 0
        if np.count_nonzero(~start_mask) < _MIN_PAIR_COUNT:
            return None
        matched_mask = ~(start_mask & np.append(start_mask[1:], True))
        return _Match(
            (*match.column_indices, column_index),
            match.row_indices[order[matched_mask]],
            np.cumsum(start_mask[matched_mask]) - 1,
            (*match.kappas, kappa),
        )

    def _get_accepted_kappa(self, match: _Match) -> float:
        """Return the outcome's kappa if the groups of `match` are students, and otherwise 0."""
        implied_count = sum(kappa >= _MIN_IMPLIED_KAPPA for kappa in match.kappas)
        if len(match.column_indices) < 3 or not implied_count:
            return 0.0
        row_count, column_count = self._codes.shape
        group_sizes = np.bincount(match.group_codes)
        expected_pair_count = (
            row_count**2 / 2 * self._match_probabilities[list(match.column_indices)].prod()
        )
        pair_count = (group_sizes * (group_sizes - 1) // 2).sum()
        if (
            pair_count <= 2 * expected_pair_count + _MIN_Z_SCORE * sqrt(expected_pair_count)
            or np.median(group_sizes[match.group_codes]) > _MAX_ROWS_PER_STUDENT
        ):
            return 0.0
        is_widespread = (
            implied_count >= 3
            and 2 * len(match.row_indices) >= row_count
            and 2 * len(match.column_indices) > column_count
        )
        min_kappa = _MIN_PARTIAL_OUTCOME_KAPPA if is_widespread else _MIN_OUTCOME_KAPPA
        kappa, z_score = self._measure_outcome_agreement(match)
        return kappa if kappa >= min_kappa and z_score >= _MIN_Z_SCORE else 0.0

    def _measure_outcome_agreement(self, match: _Match) -> tuple[float, float]:
        """Return the outcome's kappa among matching rows, and its z-score."""
        first_mask, second_mask = (self._event_mask[indices] for indices in match.sample_pairs())
        event_share = (first_mask.mean() + second_mask.mean()) / 2
        # Agreement among rows that nearly all have one outcome is no evidence.
        if min(event_share, 1 - event_share) * len(first_mask) < 5:
            return 0.0, 0.0
        kappa = 1 - np.mean(first_mask != second_mask) / (2 * event_share * (1 - event_share))
        return float(kappa), float(kappa * sqrt(len(first_mask)))


def infer_students(
    columns: Sequence[Column], row_indices: IntArray, event_mask: BoolArray
) -> InferredStudents | None:
    """Group `row_indices` by student, or return None if their matches are explained by chance.

    `event_mask` and the result have one item per item of `row_indices`. The result does not depend
    on the order of the rows or of `columns`.
    """
    if len(row_indices) < 2 * _MIN_PAIR_COUNT:
        return None
    candidates = []
    for column in columns:
        level_sizes = np.bincount(column.values.codes[row_indices] - MISSING_CODE)
        pair_count = int((level_sizes * (level_sizes - 1)).sum())
        probability = pair_count / (len(row_indices) * (len(row_indices) - 1))
        if pair_count >= 2 * _MIN_PAIR_COUNT and probability < 0.9:
            candidates.append((probability, column.name, column))
    candidates = sorted(candidates, key=lambda candidate: candidate[:2])[:_MAX_COLUMN_COUNT]
    if len(candidates) < 3:
        return None
    probabilities, names, sorted_columns = zip(*candidates, strict=True)
    codes = np.column_stack(
        [column.values.codes[row_indices].astype(np.int32) for column in sorted_columns]
    )
    codes -= MISSING_CODE
    generator = np.random.default_rng(0)
    row_hashes = codes @ generator.integers(2**40, size=len(names)) + event_mask
    order = generator.permutation(np.argsort(row_hashes))
    search = _StudentSearch(codes[order], np.array(probabilities), event_mask[order])
    if (match := search.find_best_match()) is None:
        return None
    # A larger group shares blanks or default values, and is not one student.
    student_mask = np.bincount(match.group_codes)[match.group_codes] <= _MAX_ROWS_PER_STUDENT
    group_codes, member_indices = (
        match.group_codes[student_mask],
        order[match.row_indices[student_mask]],
    )
    first_index_by_group = np.full(match.group_codes.max() + 1, len(row_indices))
    np.minimum.at(first_index_by_group, group_codes, member_indices)
    first_indices = np.arange(len(row_indices))
    first_indices[member_indices] = first_index_by_group[group_codes]
    matched_names = {names[index] for index in match.column_indices}
    return InferredStudents(
        first_indices, tuple(column.name for column in columns if column.name in matched_names)
    )
