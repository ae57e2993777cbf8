"""The rows and class assignments on which the statistical leakage tests run."""

from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b

import numpy as np

from engine.checks.context import CheckContext
from engine.checks.duplicates import compute_row_groups
from engine.outcomes.outcome import EVENT, UNKNOWN
from engine.outcomes.population.aggregates import AggregateColumn
from engine.tables.arrays import BoolArray, IntArray
from engine.tables.table import MISSING_CODE, Column

# A column is student-level if it differs between the rows of at most this share of students.
_MAX_VARYING_STUDENT_SHARE = 0.01
# Students who left within each of these numbers of terms are compared with those who never left.
_EARLY_EXIT_TERM_COUNTS = (1, 2)
_MIN_NEWEST_COUNT = 30


@dataclass(frozen=True, eq=False)
class Contrast:
    """Two classes of table rows to compare. `event_mask` has one item per `row_indices` item."""

    row_indices: IntArray
    event_mask: BoolArray
    # The mean number of rows per independent observation. Counts are divided by it for p-values.
    design_effect: float = 1.0
    # Whether the event class holds only the students who left soon after entry.
    is_early_exit: bool = False

    @cached_property
    def class_totals(self) -> IntArray:
        """The numbers of non-event and event rows."""
        return np.bincount(self.event_mask, minlength=2)


@dataclass(frozen=True, eq=False)
class LeakageSample:
    """A study's rows, reduced to one per student for the columns that repeat on all of them."""

    context: CheckContext

    @cached_property
    def cache_key(self) -> bytes:
        """A digest of everything besides the table that the statistical tests read."""
        context, outcome = self.context, self.context.outcome
        rule = context.config.outcome
        settings = (
            [column and column.name for column in (context.student_column, context.term_column)],
            outcome.source_columns,
            context.config.is_per_term,
            rule and rule.has_term_records,
        )
        arrays = [outcome.labels, self._at_risk_mask, outcome.current_student_mask]
        if survival_times := outcome.survival_times:
            arrays += [survival_times.duration_terms, survival_times.event_mask]
        digest = blake2b(repr(settings).encode())
        for array in arrays:
            digest.update(array.astype(np.int8).tobytes())
        return digest.digest()

    @cached_property
    def term_codes(self) -> IntArray:
        """The chronological code of each row's term, or MISSING_CODE."""
        term_column = self.context.term_column
        if term_column is None:
            return np.full(len(self.context.table), MISSING_CODE)
        return term_column.values.codes

    @cached_property
    def student_row_indices(self) -> IntArray:
        """The earliest row of each student at risk, whether or not the outcome is known."""
        outcome = self.context.outcome
        included_mask = (outcome.model_labels != UNKNOWN) | outcome.current_student_mask
        if outcome.survival_times is not None:
            included_mask |= self._at_risk_mask & outcome.unfinished_mask
        return np.flatnonzero(
            np.bincount(self._first_row_indices[included_mask], minlength=len(included_mask))
        )

    @cached_property
    def newest_row_indices(self) -> IntArray:
        """The `student_row_indices` of the cohorts of the `_MIN_NEWEST_COUNT` newest students."""
        term_codes = self.term_codes[self.student_row_indices]
        newest_codes = np.sort(term_codes)[-_MIN_NEWEST_COUNT:]
        return self.student_row_indices[np.isin(term_codes, newest_codes)]

    @cached_property
    def labelled_student_mask(self) -> BoolArray:
        """For each of `student_row_indices`, whether the student has a labelled row."""
        return self._reduce_to_students(self.context.outcome.model_labels != UNKNOWN)

    @cached_property
    def event_student_mask(self) -> BoolArray:
        """For each of `student_row_indices`, whether the student has an event row."""
        return self._reduce_to_students(self.context.outcome.model_labels == EVENT)

    @cached_property
    def row_contrast(self) -> Contrast:
        """The labelled rows, for a column that differs between the rows of a student."""
        labelled_rows = self.context.labelled_rows
        # The terms of an every-term study are conditionally independent, as in any hazard model.
        design_effect = (
            1.0
            if self.context.config.is_per_term
            else max(1.0, len(labelled_rows) / max(1, int(self.labelled_student_mask.sum())))
        )
        return Contrast(labelled_rows.row_indices, labelled_rows.event_mask, design_effect)

    @cached_property
    def student_contrasts(self) -> tuple[Contrast, ...]:
        """The distinct contrasts with one row per labelled student, for a student-level column.

        A value that is written at any exit also occurs among the non-events who left after the
        horizon, and a value that is written after some terms also occurs among late leavers. So
        all leavers, and early leavers, are also compared with the students who never left.
        """
        row_indices = self.student_row_indices[self.labelled_student_mask]
        contrasts = [Contrast(row_indices, self.event_student_mask[self.labelled_student_mask])]
        if survival_times := self.context.outcome.survival_times:
            left_mask = survival_times.event_mask[row_indices]
            durations = survival_times.duration_terms[row_indices]
            contrasts.append(Contrast(row_indices, left_mask))
            for term_count in _EARLY_EXIT_TERM_COUNTS:
                mask = ~left_mask | ((durations > 0) & (durations <= term_count))
                contrasts.append(Contrast(row_indices[mask], left_mask[mask], is_early_exit=True))
        contrasts_by_content: dict[tuple[bytes, bytes], Contrast] = {}
        for contrast in contrasts:
            if contrast.class_totals.all():
                key = contrast.row_indices.tobytes(), contrast.event_mask.tobytes()
                contrasts_by_content.setdefault(key, contrast)
        return tuple(contrasts_by_content.values())

    def get_contrasts(self, is_student_level: bool) -> tuple[Contrast, ...]:
        """Return the contrasts for a column of that kind. Each has rows of both classes."""
        if is_student_level:
            return self.student_contrasts
        return (self.row_contrast,) if self.row_contrast.class_totals.all() else ()

    def is_student_level(self, column: Column) -> bool:
        """Return whether `column` has one value per student, and so is not dated by its row."""
        rule = self.context.config.outcome
        if rule and rule.is_per_term:
            if isinstance(column, AggregateColumn):
                return False
            if not rule.has_term_records:
                return True
        later_indices = self._later_row_indices
        first_indices = self._first_row_indices[later_indices]
        codes = column.values.codes
        varying_indices = first_indices[codes[later_indices] != codes[first_indices]]
        varying_count = int(np.count_nonzero(np.bincount(varying_indices)))
        return varying_count <= _MAX_VARYING_STUDENT_SHARE * self._repeated_student_count

    @cached_property
    def _at_risk_mask(self) -> BoolArray:
        risk_set = self.context.outcome.risk_set
        return risk_set.at_risk_mask if risk_set else np.ones(len(self.context.table), bool)

    @cached_property
    def _first_row_indices(self) -> IntArray:
        """For each table row, the index of its student's row with the earliest term."""
        group_codes = compute_row_groups(self.context)
        if group_codes is None:
            return np.arange(len(self.context.table))
        order = np.argsort(self.term_codes, kind="stable")
        first_indices: IntArray = order[np.unique(group_codes[order], return_index=True)[1]]
        return first_indices[group_codes]

    @cached_property
    def _later_row_indices(self) -> IntArray:
        return np.flatnonzero(self._first_row_indices != np.arange(len(self.context.table)))

    @cached_property
    def _repeated_student_count(self) -> int:
        return int(np.count_nonzero(np.bincount(self._first_row_indices[self._later_row_indices])))

    def _reduce_to_students(self, row_mask: BoolArray) -> BoolArray:
        """Return, for each of `student_row_indices`, whether any of its rows is in `row_mask`."""
        student_mask = np.zeros(len(row_mask), bool)
        student_mask[self._first_row_indices[row_mask]] = True
        return student_mask[self.student_row_indices]
