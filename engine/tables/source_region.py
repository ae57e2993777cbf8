"""Reads the table of a source, and applies and reports what the sheet's formatting says of it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from engine.api.table_provenance import ExcludedRows
from engine.config.patches import create_fix
from engine.config.study import SourceConfig
from engine.core.errors import InputError
from engine.core.finding_codes import FindingCode
from engine.core.findings import Finding, Severity
from engine.core.messages import _
from engine.tables.cells import MAX_LISTED_ITEMS
from engine.tables.layout.table_region import TableRegion, read_region
from engine.tables.readers.sheet_grid import SheetGrid, format_cell_address
from engine.tables.readers.text_file import TextFile
from engine.tables.readers.workbook import WorkbookFile


def read_source_region(reader: TextFile | WorkbookFile, source: SourceConfig) -> TableRegion:
    """Return the table that `source` selects. Raise InputError if it is invalid or has no rows."""
    region = read_region(reader, source)
    if isinstance(reader, TextFile):
        grid = reader.read_grid(source.separator, source.encoding)
    else:
        grid = reader.read_grid(region.layout.sheet_name or "")
    region = _apply_hidden_rows(region, grid, source)
    return replace(region, findings=(*region.findings, *_report_rescaled_percentages(region, grid)))


def _apply_hidden_rows(region: TableRegion, grid: SheetGrid, source: SourceConfig) -> TableRegion:
    """Apply `source.hidden_rows`. While it is None, keep every row and add a question."""
    hidden_mask = np.isin(region.row_numbers, grid.hidden_row_numbers)
    if not hidden_mask.any() or source.hidden_rows == "include":
        return region
    hidden_count, visible_indices = int(hidden_mask.sum()), np.flatnonzero(~hidden_mask)
    addresses = tuple(map(str, np.unique(region.row_numbers[hidden_mask])[:MAX_LISTED_ITEMS]))
    if source.hidden_rows is None or not len(visible_indices):
        message = _(
            "“{source}” has rows that are hidden or filtered out: {hidden} of {total}. Say whether "
            "to read all the rows, or only the visible ones.",
            source=region.source_label,
            hidden=hidden_count,
            total=len(hidden_mask),
        )
        fixes = [create_fix(_("Read all the rows"), {"source": {"hidden_rows": "include"}})]
        if len(visible_indices):
            label = _("Read only the visible rows")
            fixes.append(create_fix(label, {"source": {"hidden_rows": "exclude"}}))
        finding = Finding(
            FindingCode.HIDDEN_ROWS, Severity.QUESTION, message, (), addresses, tuple(fixes)
        )
        if source.hidden_rows:
            raise InputError(finding)
        return replace(region, findings=(finding, *region.findings))
    excluded_rows = ExcludedRows("hidden_rows", _("Hidden rows"), hidden_count, False, addresses)
    return replace(
        region,
        layout=replace(region.layout, row_count=len(visible_indices)),
        row_numbers=region.row_numbers[visible_indices],
        cells_by_name={
            name: cells.take_rows(visible_indices) for name, cells in region.cells_by_name.items()
        },
        excluded_rows=(*region.excluded_rows, excluded_rows),
    )


def _report_rescaled_percentages(region: TableRegion, grid: SheetGrid) -> Iterator[Finding]:
    for name, index in region.column_indices.items():
        if index not in grid.rescaled_percentage_rows:
            continue
        row_numbers = np.intersect1d(grid.rescaled_percentage_rows[index], region.row_numbers)
        if len(row_numbers):
            message = _(
                "“{column}” mixes percentages with plain numbers. The plain numbers were read as "
                "percentages too: 79 is 79%.",
                column=name,
            )
            addresses = tuple(
                format_cell_address(index, row_number)
                for row_number in row_numbers[:MAX_LISTED_ITEMS]
            )
            yield Finding(
                FindingCode.MIXED_PERCENTAGES, Severity.WARNING, message, (name,), addresses
            )
