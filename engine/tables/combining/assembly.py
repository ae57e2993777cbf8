"""The untyped table that stacking and joining operate on."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from engine.api.table_provenance import ExcludedRows, JoinReport
from engine.core.errors import create_input_error
from engine.core.finding_codes import FindingCode
from engine.core.findings import Finding
from engine.core.messages import Message, _
from engine.core.text_normalization import normalize_text
from engine.tables.arrays import BoolArray, IntArray
from engine.tables.cells import MAX_LISTED_ITEMS, quote_texts
from engine.tables.inference.raw_column import RawColumn, RowProvenance


@dataclass(frozen=True, eq=False)
class RawTable:
    """A table before type inference, with the exclusions, joins and findings recorded so far."""

    columns: tuple[RawColumn, ...]
    provenance: RowProvenance
    excluded_rows: tuple[ExcludedRows, ...] = ()
    join_reports: tuple[JoinReport, ...] = ()
    findings: tuple[Finding, ...] = ()

    def __len__(self) -> int:
        return len(self.provenance.row_numbers)

    def get_column(self, name: str) -> RawColumn:
        """Return the column whose normalized name matches `name`, or raise `InputError`."""
        for column in self.columns:
            if normalize_text(column.name) == normalize_text(name):
                return column
        message = _(
            "“{source}” has no column called “{name}”. Its columns include {names}.",
            source=self.provenance.regions[0].source_label,
            name=name,
            names=quote_texts(column.name for column in self.columns[:MAX_LISTED_ITEMS]),
        )
        raise create_input_error(FindingCode.UNKNOWN_COLUMN, message)

    def exclude_rows(self, row_mask: BoolArray, code: str, reason: Message) -> Self:
        """Return a copy without the student rows in `row_mask`, recorded in `excluded_rows`."""
        if not row_mask.any():
            return self
        excluded_indices = np.flatnonzero(row_mask)
        retained_indices = np.flatnonzero(~row_mask)
        row_addresses = tuple(
            map(self.provenance.format_address, excluded_indices[:MAX_LISTED_ITEMS].tolist())
        )
        provenances = {self.provenance, *(column.provenance for column in self.columns)}
        filtered_provenances = {
            provenance: provenance.take_rows(retained_indices) for provenance in provenances
        }
        return replace(
            self,
            columns=tuple(
                replace(
                    column,
                    cells=column.cells.take_rows(retained_indices),
                    provenance=filtered_provenances[column.provenance],
                )
                for column in self.columns
            ),
            provenance=filtered_provenances[self.provenance],
            excluded_rows=(
                *self.excluded_rows,
                ExcludedRows(code, reason, len(excluded_indices), True, row_addresses),
            ),
        )


def factorize_combinations(code_arrays: Iterable[IntArray]) -> IntArray:
    """Return a code for each row, from 0 without gaps, equal where all `code_arrays` are equal.

    The arrays have one item per row. `MISSING_CODE` is treated as an ordinary value.
    """
    combined_codes = np.zeros(1, np.int64)
    combination_count = 1
    for codes in code_arrays:
        level_count = int(codes.max()) + 2
        if combination_count * level_count >= 2**62:
            # Renumber the codes so that the next product cannot overflow int64.
            combined_codes = np.unique(combined_codes, return_inverse=True)[1]
            combination_count = len(combined_codes)
        combined_codes = combined_codes * level_count + codes + 1
        combination_count *= level_count
    return np.unique(combined_codes, return_inverse=True)[1]
