"""The input and output types of the column parsers, and resolution of ambiguous formats."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from engine.config.study import ColumnConfig
from engine.core.finding_codes import FindingCode
from engine.core.findings import Finding, Severity, SuggestedFix
from engine.core.messages import Message
from engine.tables.arrays import BoolArray, FloatArray
from engine.tables.cells import RawCells
from engine.tables.inference.raw_column import RawColumn
from engine.tables.table import CategoricalArray


@dataclass(frozen=True)
class ParsedValues:
    """The result of a column parser. Each field becomes the `Column` field of the same name."""

    values: CategoricalArray
    numbers: FloatArray | None = None
    is_ordered: bool = False
    unit: str = ""
    has_integer_codes: bool = False


@dataclass
class ColumnParseContext:
    """The mutable state of parsing one column: its current cells and the findings so far."""

    raw_column: RawColumn
    column_config: ColumnConfig
    # The raw cells with merges applied and missing markers removed.
    cells: RawCells
    findings: list[Finding] = field(default_factory=list)

    @property
    def column_name(self) -> str:
        return self.raw_column.name

    def add_finding(
        self,
        code: FindingCode,
        severity: Severity,
        message: Message,
        entry_mask: BoolArray | None = None,
        *fixes: SuggestedFix,
    ) -> None:
        """Append a finding that lists the cells of `entry_mask`, a mask over entries of `cells`."""
        row_mask = None if entry_mask is None else self.cells.build_row_mask(entry_mask)
        self.findings.append(
            self.raw_column.create_finding(code, severity, message, row_mask, *fixes)
        )

    def count_rows(self, entry_mask: BoolArray) -> int:
        """Return the number of rows that hold an entry in `entry_mask`."""
        return int(self.cells.entry_row_counts[entry_mask].sum())


@dataclass(frozen=True)
class ConventionResolution:
    """The result of `resolve_convention`. Each array has one item per entry."""

    values: FloatArray
    # Ambiguous entries with a provisional value that the user must confirm.
    unresolved_mask: BoolArray
    # Entries valid only under the minority convention of their source, and parsed under it.
    conflicting_mask: BoolArray


def resolve_convention(
    cells: RawCells,
    values_by_convention: Mapping[str, FloatArray],
    configured_convention: str | None,
    infer_convention: Callable[[int, BoolArray], str | None],
) -> ConventionResolution:
    """Select one of two conventions (decimal marks or date orders) for each stacked source.

    `values_by_convention` holds the value of every entry under each convention, NaN if invalid.
    `configured_convention` takes precedence, except over a stacked source whose entries require
    exactly one convention. Otherwise the source's own entries decide. If they give no evidence,
    `infer_convention(source_index, ambiguous_mask)` returns a convention, or None if undecided.
    """
    (first_convention, first_values), (second_convention, second_values) = (
        values_by_convention.items()
    )
    evidence_masks = {
        first_convention: np.isnan(second_values) & ~np.isnan(first_values),
        second_convention: np.isnan(first_values) & ~np.isnan(second_values),
    }
    ambiguous_mask = np.abs(first_values - second_values) > 0
    values = np.fmax(first_values, second_values)
    unresolved_mask = np.zeros_like(ambiguous_mask)
    conflicting_mask = np.zeros_like(ambiguous_mask)
    source_indices = np.unique(cells.source_indices).tolist()
    for source_index in source_indices:
        source_mask = cells.source_indices == source_index
        required_conventions = [
            convention
            for convention in values_by_convention
            if (evidence_masks[convention] & source_mask).any()
        ]
        # A convention configured for one source must not override another that is unambiguous.
        if configured_convention and not (
            len(source_indices) > 1 and len(required_conventions) == 1
        ):
            values[source_mask] = values_by_convention[configured_convention][source_mask]
            continue
        source_ambiguous_mask = ambiguous_mask & source_mask
        dominant_convention = max(
            values_by_convention,
            key=lambda convention: cells.entry_row_counts[
                evidence_masks[convention] & source_mask
            ].sum(),
        )
        if len(required_conventions) == 2:
            conflicting_mask |= (
                source_mask
                & evidence_masks[
                    second_convention
                    if dominant_convention == first_convention
                    else first_convention
                ]
            )
            unresolved_mask |= source_ambiguous_mask
        elif not required_conventions and source_ambiguous_mask.any():
            inferred_convention = infer_convention(source_index, source_ambiguous_mask)
            dominant_convention = inferred_convention or dominant_convention
            unresolved_mask |= source_ambiguous_mask & (inferred_convention is None)
        values[source_ambiguous_mask] = values_by_convention[dominant_convention][
            source_ambiguous_mask
        ]
    return ConventionResolution(values, unresolved_mask, conflicting_mask)
