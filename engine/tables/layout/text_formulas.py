"""Unwraps cells exported as `="0071"`, the formula that stops Excel from converting a text."""

import re
from dataclasses import replace

from engine.tables.cells import RawCells
from engine.tables.readers.sheet_grid import SheetGrid

_TEXT_FORMULA_PATTERN = re.compile(r'\s*="((?:[^"]|"")*)"\s*')


def unwrap_text_formulas(grid: SheetGrid) -> SheetGrid:
    """Return `grid` with each text formula replaced by its text. `=""` becomes an empty cell."""
    unwrapped_columns = {
        column_index: _unwrap_column(cells)
        for column_index, cells in grid.columns.items()
        if '="' in "".join(cells.shapes)
    }
    if not unwrapped_columns:
        return grid
    return replace(
        grid, columns={**grid.columns, **unwrapped_columns}
    ).drop_empty_rows_and_columns()


def _unwrap_column(cells: RawCells) -> RawCells:
    cells = cells.replace_texts(
        [
            match[1].replace('""', '"')
            if (match := _TEXT_FORMULA_PATTERN.fullmatch(text))
            else text
            for text in cells.texts.tolist()
        ]
    )
    return cells.clear_entries(cells.match_shapes(lambda shape: not shape.strip()))
