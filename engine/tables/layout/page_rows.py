"""Recognizes the page headers and footers of a printed report."""

import re

import numpy as np

from engine.tables.arrays import BoolArray
from engine.tables.layout.row_sample import RowSample, classify_shape
from engine.tables.readers.sheet_grid import SheetGrid

PAGE_NUMBER_PATTERN = re.compile(
    r"\s*(page|p[aá]gina|p[aá]g|hoja|folha)[\s.:]*(n[or°º.]*\s*)?\d+(\s*(of|de|/)\s*\d+)?\s*",
    re.IGNORECASE,
)
_MAX_PAGE_HEADER_ROW_COUNT = 4


def skip_page_header(grid: SheetGrid, start_index: int) -> int:
    """Return the index of the headings below a page header at `start_index`, or `start_index`.

    A page header can be as wide as the table. It holds a page number or the date of printing.
    """
    has_page_number = has_print_date = False
    end_index = min(start_index + _MAX_PAGE_HEADER_ROW_COUNT + 1, len(grid.row_numbers) - 1)
    for row_index in range(start_index, end_index):
        texts = list(grid.get_row_texts(row_index).values())
        if any(map(PAGE_NUMBER_PATTERN.fullmatch, texts)):
            # Several page numbers are headings, such as the time spent on each page of a survey.
            has_page_number = sum(bool(PAGE_NUMBER_PATTERN.fullmatch(text)) for text in texts) == 1
            continue
        if row_index == start_index:
            has_print_date = _get_shape_classes(grid, row_index).count("date") == 1
            continue
        if (
            not (has_page_number or has_print_date)
            or 2 * len(texts) <= len(grid.columns)
            or any(":" in text for text in texts[:2])
        ):
            continue
        similarity = RowSample(grid, row_index).compute_similarity(row_index)
        if has_page_number and similarity.is_definite_header:
            return row_index
        is_complete_header = (
            len(set(texts)) == len(grid.columns)
            and similarity.mismatch_count > 1
            and not similarity.match_count
        )
        return row_index if is_complete_header and row_index == start_index + 1 else start_index
    return start_index


def find_page_rows(grid: SheetGrid, row_sample: RowSample, body_mask: BoolArray) -> BoolArray:
    """Return a mask of the rows in `body_mask` that hold a page number and are unlike students."""
    page_mask = np.zeros_like(body_mask)
    for cells in grid.columns.values():
        entry_mask = cells.match_shapes(
            lambda shape: len(shape) < 30 and PAGE_NUMBER_PATTERN.fullmatch(shape)
        )
        if entry_mask.any() and cells.entry_row_counts[entry_mask].sum() <= len(body_mask) / 3:
            page_mask |= cells.build_row_mask(entry_mask) & body_mask
    for row_index in np.flatnonzero(page_mask).tolist():
        # The sample may hold other page headers, so compare classes and not values.
        matches = [
            classify_shape(row_sample.get_shape(row_index, index)) == column.dominant_shape_class
            for index in grid.get_row_texts(row_index)
            if (column := row_sample.sampled_columns[index]).dominant_shape_class != "words"
        ]
        page_mask[row_index] = 2 * sum(matches) < len(matches) or (
            grid.filled_counts[row_index] == 1
        )
    return page_mask


def _get_shape_classes(grid: SheetGrid, row_index: int) -> list[str]:
    return [
        classify_shape(cells.shapes[int(cells.shape_codes[cells.codes[row_index]])])
        for cells in grid.columns.values()
        if cells.codes[row_index] >= 0
    ]
