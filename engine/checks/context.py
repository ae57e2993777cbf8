"""The input shared by all checks."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.checks.column_profile import ColumnProfile, LabelledRows, get_column_profile
from engine.checks.key_columns import find_student_column, find_term_column, resolve_column_configs
from engine.config.study import ColumnConfig, StudyConfig
from engine.outcomes.outcome import Outcome
from engine.outcomes.population.units import compute_student_codes
from engine.tables.arrays import BoolArray, IntArray
from engine.tables.table import MISSING_CODE, Column, Table


@dataclass(frozen=True, eq=False)
class CheckContext:
    """A table with its outcome and configuration, and cached values derived from them."""

    table: Table
    outcome: Outcome
    config: StudyConfig

    @cached_property
    def non_outcome_columns(self) -> tuple[Column, ...]:
        """The columns that are not sources of the outcome."""
        return tuple(
            column
            for column in self.table.columns
            if column.name not in self.outcome.source_columns
        )

    @cached_property
    def labelled_rows(self) -> LabelledRows:
        return LabelledRows(self.outcome.model_labels)

    @cached_property
    def term_column(self) -> Column | None:
        return find_term_column(self.table, self.config)

    @cached_property
    def student_column(self) -> Column | None:
        return find_student_column(self.table, self.config)

    @cached_property
    def student_codes(self) -> IntArray:
        """The student code of each row; `MISSING_CODE` for a blank or placeholder identifier."""
        if self.student_column is None:
            return np.full(len(self.table), MISSING_CODE)
        return compute_student_codes(self.student_column)

    @cached_property
    def repeated_student_mask(self) -> BoolArray:
        """For each labelled row, whether its student has another labelled row."""
        shifted_codes = self.student_codes[self.labelled_rows.row_indices] - MISSING_CODE
        return np.logical_and(shifted_codes > 0, np.bincount(shifted_codes)[shifted_codes] > 1)

    def get_column_config(self, column: Column) -> ColumnConfig:
        return self._column_configs[column.name]

    def get_column_profile(self, column: Column) -> ColumnProfile:
        return get_column_profile(column, self.labelled_rows)

    @cached_property
    def _column_configs(self) -> Mapping[str, ColumnConfig]:
        return resolve_column_configs(self.table, self.config)
