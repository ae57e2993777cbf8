"""Drops cells that were typed by accident far below a table."""

from dataclasses import replace

import numpy as np

from engine.tables.cells import MAX_LISTED_ITEMS
from engine.tables.readers.sheet_grid import SheetGrid, format_cell_address

_MAX_ROW_GAP = 200


def drop_stray_cells(grid: SheetGrid) -> SheetGrid:
    """Drop isolated cells below a long gap, and record them in `stray_addresses`.

    They would otherwise add a student row and many empty rows.
    """
    for gap_index in np.flatnonzero(np.diff(grid.row_numbers) > _MAX_ROW_GAP).tolist():
        filled_counts_below = grid.filled_counts[gap_index + 1 :]
        if len(filled_counts_below) <= MAX_LISTED_ITEMS and filled_counts_below.max() == 1:
            row_indices = range(gap_index + 1, len(grid.row_numbers))
            stray_addresses = [
                format_cell_address(min(grid.get_row_texts(row_index)), grid.row_numbers[row_index])
                for row_index in row_indices
            ]
            return replace(
                grid.take_rows(np.arange(gap_index + 1)),
                stray_addresses=(*grid.stray_addresses, *stray_addresses),
            )
    return grid
