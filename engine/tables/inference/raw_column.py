"""An untyped column and the location of its cells in the source files."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import blake2b
from typing import Self, Unpack

import numpy as np

from engine.config.patches import ColumnPatch, build_column_patch, create_fix
from engine.core.finding_codes import FindingCode
from engine.core.findings import Finding, Severity, SuggestedFix
from engine.core.messages import Message
from engine.tables.arrays import BoolArray, IntArray
from engine.tables.cells import MAX_LISTED_ITEMS, RawCells
from engine.tables.layout.table_region import ROW_ONLY_COLUMN_INDEX, TableRegion
from engine.tables.readers.sheet_grid import format_cell_address


@dataclass(frozen=True, eq=False)
class RowProvenance:
    """The origin of each row: its index into `regions` and its row number in that sheet.

    The row number is 0 for a row that had no match in a join.
    """

    regions: tuple[TableRegion, ...]
    source_indices: IntArray
    row_numbers: IntArray
    # Whether addresses include the file and sheet.
    has_qualified_addresses: bool

    def take_rows(self, row_indices: IntArray) -> Self:
        return replace(
            self,
            source_indices=self.source_indices[row_indices],
            row_numbers=self.row_numbers[row_indices],
        )

    def format_address(
        self, row_index: int, column_indices: tuple[int | None, ...] | None = None
    ) -> str:
        """Return the cell address of a row, or its row number if the column index is unknown.

        `column_indices` holds the column's index in each region, as in `RawColumn`.
        """
        source_index = int(self.source_indices[row_index])
        row_number = int(self.row_numbers[row_index])
        column_index = column_indices[source_index] if column_indices else None
        address = (
            str(row_number)
            if column_index is None or column_index == ROW_ONLY_COLUMN_INDEX
            else format_cell_address(column_index, row_number)
        )
        return (
            f"{self.regions[source_index].source_label} {address}"
            if self.has_qualified_addresses
            else address
        )

    @cached_property
    def cache_key(self) -> Hashable:
        """A key that is equal for provenances with the same rows of the same regions."""
        digest = blake2b(self.source_indices.tobytes() + self.row_numbers.tobytes()).digest()
        return self.regions, digest


@dataclass(frozen=True, eq=False)
class RawColumn:
    """A column before type inference. `is_added` and `derived_from` are as in `Column`."""

    name: str
    cells: RawCells
    provenance: RowProvenance
    # The column's index in the sheet of each region, or None if that region lacks it.
    column_indices: tuple[int | None, ...]
    is_added: bool = False
    derived_from: str | None = None

    @property
    def cache_key(self) -> Hashable:
        """A key that is equal for columns that hold the same cells."""
        return (
            self.name,
            self.provenance.cache_key,
            self.column_indices,
            self.is_added,
            self.derived_from,
        )

    def create_finding(
        self,
        code: FindingCode,
        severity: Severity,
        message: Message,
        row_mask: BoolArray | None = None,
        *fixes: SuggestedFix,
    ) -> Finding:
        """Create a finding on this column that lists the first cells in `row_mask`."""
        row_indices = (
            [] if row_mask is None else np.flatnonzero(row_mask)[:MAX_LISTED_ITEMS].tolist()
        )
        cell_addresses = tuple(
            self.provenance.format_address(row_index, self.column_indices)
            for row_index in row_indices
        )
        return Finding(code, severity, message, (self.name,), cell_addresses, fixes)

    def create_fix(self, label: Message, **config_updates: Unpack[ColumnPatch]) -> SuggestedFix:
        """Create a fix that applies `config_updates` to this column's `ColumnConfig`."""
        return create_fix(label, build_column_patch(self.name, **config_updates))
