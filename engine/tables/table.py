"""The typed table that every later stage reads."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property

import numpy as np

from engine.api.table_provenance import ExcludedRows, JoinReport, SourceLayout
from engine.config.study import ColumnType
from engine.core.errors import create_input_error
from engine.core.finding_codes import FindingCode
from engine.core.findings import Finding
from engine.core.messages import _
from engine.core.text_normalization import normalize_text
from engine.tables.arrays import BoolArray, FloatArray, IntArray
from engine.tables.number_format import NumberFormat

MISSING_CODE = -1
SYNTHETIC_MARK = "permanencia-synthetic-sample"


@dataclass(frozen=True, eq=False)
class CategoricalArray:
    """Dictionary-encoded text: `codes` holds each row's index into `levels`, or MISSING_CODE."""

    codes: IntArray
    levels: Sequence[str]

    def get_text(self, row_index: int) -> str:
        """Return the level of a row, or "" if it is missing."""
        code = int(self.codes[row_index])
        return "" if code == MISSING_CODE else self.levels[code]

    def count_rows_per_level(self) -> IntArray:
        return np.bincount(self.codes[self.codes != MISSING_CODE], minlength=len(self.levels))


@dataclass(frozen=True, eq=False)
class Column:
    """A typed column. Instances are compared by identity."""

    name: str
    column_type: ColumnType
    # The cells as the user sees them in the file. Only empty cells are MISSING_CODE.
    raw_values: CategoricalArray
    # The parsed cells: spellings normalized and merged, codes labelled, missing markers replaced by
    # MISSING_CODE. Every level occurs. Numbers, dates, terms and ordered categories are ascending.
    values: CategoricalArray
    # For a number its value, for a date its days since 1970-01-01; NaN where missing.
    numbers: FloatArray | None = None
    is_ordered: bool = False
    unit: str = ""
    # Whether integers were typed as categories because they look like codes.
    has_integer_codes: bool = False
    # Whether the column was joined or derived, and so is not part of the row in its source file.
    is_added: bool = False
    # The name of the multi-select column that this yes/no column is an option of.
    derived_from: str | None = None
    # Set if the cells' text does not show it: a workbook's cell format, or an aggregate's format.
    number_format: NumberFormat | None = None

    @property
    def missing_mask(self) -> BoolArray:
        return np.equal(self.values.codes, MISSING_CODE)


@dataclass(frozen=True, eq=False)
class Table:
    """Typed columns and the provenance of their rows. Instances are compared by identity."""

    columns: tuple[Column, ...]
    # For each row: its 1-based number in its sheet, and the index of its source in `layouts`.
    row_numbers: IntArray
    source_indices: IntArray
    # The main source, then the stacked ones, then the joined ones.
    layouts: tuple[SourceLayout, ...]
    # With the table's own rows, these add up to every row of the main and stacked sources.
    excluded_rows: tuple[ExcludedRows, ...] = ()
    join_reports: tuple[JoinReport, ...] = ()
    findings: tuple[Finding, ...] = ()

    def __len__(self) -> int:
        return len(self.row_numbers)

    @property
    def is_synthetic(self) -> bool:
        return any(layout.is_synthetic for layout in self.layouts)

    @cached_property
    def is_stacked(self) -> bool:
        return bool(self.source_indices.any())

    def format_row_address(self, row_index: int) -> str:
        """Return the row's number in Excel, after its file and sheet if the table is stacked."""
        if not self.is_stacked:
            return str(self.row_numbers[row_index])
        layout = self.layouts[self.source_indices[row_index]]
        return " ".join(
            filter(None, (layout.file_name, layout.sheet_name, str(self.row_numbers[row_index])))
        )

    def get_column(self, name: str) -> Column:
        """Return `find_column(name)`. Raise InputError if there is no such column."""
        if column := self.find_column(name):
            return column
        similar_names = (
            get_close_matches(name, self._columns_by_name, n=3, cutoff=0.5)
            or list(self._columns_by_name)[:10]
        )
        message = _(
            "The table has no column called “{name}”. Its columns include {near}.",
            name=name,
            near=tuple(similar_names),
        )
        raise create_input_error(FindingCode.UNKNOWN_COLUMN, message)

    def find_column(self, name: str) -> Column | None:
        """Return the column `name`, or None. Case, accents and spacing need not match."""
        return self._columns_by_name.get(name) or self._columns_by_normalized_name.get(
            normalize_text(name)
        )

    @cached_property
    def _columns_by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    @cached_property
    def _columns_by_normalized_name(self) -> dict[str, Column]:
        return {normalize_text(column.name): column for column in reversed(self.columns)}
