"""Locates the header rows and builds the column names from them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from engine.config.study import SourceConfig
from engine.core.text_normalization import normalize_text
from engine.tables.layout.page_rows import skip_page_header
from engine.tables.layout.row_sample import RowSample, classify_shape
from engine.tables.layout.survey_headers import (
    is_import_id_row,
    is_option_header_row,
    is_response_placeholder,
)
from engine.tables.readers.sheet_grid import SheetGrid

_MAX_SEARCH_ROW_COUNT = 200
_MAX_PREAMBLE_ROW_COUNT = 20


@dataclass(frozen=True)
class HeaderSpan:
    """Grid row indices: the header is `start_index:body_index`, which is empty if there is none."""

    start_index: int
    body_index: int


def find_header(grid: SheetGrid, source: SourceConfig) -> HeaderSpan:
    """Return the header span. `source.first_row` and `source.header_rows` override detection."""
    if source.first_row is None:
        start_index = _find_first_table_row(grid)
        if (heading_index := skip_page_header(grid, start_index)) > start_index:
            start_index = heading_index
        elif start_index > 0 and is_option_header_row(grid, start_index):
            start_index -= source.header_rows != 0
        elif (
            start_index > 0
            and source.header_rows != 0
            and _is_group_header_row(grid, start_index - 1)
        ):
            start_index -= 1
    else:
        start_index = int(np.searchsorted(grid.row_numbers, source.first_row))
    if start_index >= len(grid.row_numbers):
        return HeaderSpan(start_index, start_index)
    if source.header_rows is not None:
        body_row_number = (source.first_row or grid.row_numbers[start_index]) + source.header_rows
        return HeaderSpan(start_index, int(np.searchsorted(grid.row_numbers, body_row_number)))
    for row_index in range(start_index + 1, min(start_index + 3, len(grid.row_numbers))):
        if is_import_id_row(grid, row_index):
            return HeaderSpan(start_index, row_index + 1)
    if is_option_header_row(grid, start_index + 1):
        return HeaderSpan(start_index, start_index + 2)
    body_index = start_index
    while body_index - start_index < 2 and _is_group_header_row(grid, body_index):
        body_index += 1
    if body_index == start_index and not _is_header_row(grid, start_index):
        return HeaderSpan(start_index, start_index)
    body_index += 1
    while body_index - start_index < 3 and _is_header_continuation(grid, body_index):
        body_index += 1
    return HeaderSpan(start_index, body_index)


def build_heading_texts(grid: SheetGrid, header: HeaderSpan) -> dict[int, str]:
    """Return each column's heading, prefixed with its group headings, by column index."""
    row_indices = [
        row_index
        for row_index in range(header.start_index, header.body_index)
        if row_index == header.start_index or not is_import_id_row(grid, row_index)
    ]
    header_rows = [_expand_merged_cells(grid, row_index) for row_index in row_indices]
    for upper_texts, lower_texts, row_index in zip(
        header_rows, header_rows[1:], row_indices, strict=False
    ):
        if not any(
            merged_range.first_row == grid.row_numbers[row_index]
            for merged_range in grid.merged_ranges
        ):
            _forward_fill_group_names(upper_texts, lower_texts)
    headings = {}
    for column_index in grid.columns:
        parts = list(dict.fromkeys(row[column_index] for row in header_rows if column_index in row))
        if len(parts) > 1 and is_response_placeholder(parts[-1]):
            parts.pop()
        headings[column_index] = re.sub(
            r"\s*[\t\r\n]\s*", " ", " ".join(parts).replace("_x000D_", "")
        )
    return headings


def deduplicate_names(names: Iterable[str], existing_names: Iterable[str] = ()) -> list[str]:
    """Return `names` with " (2)", " (3)"... appended to repeats and to those in `existing_names`.

    Names that differ only in case, accents or spacing count as equal.
    """
    requested_names = list(names)
    used_names = set(map(normalize_text, existing_names))
    reserved_names = set(map(normalize_text, requested_names))
    unique_names = []
    for name in requested_names:
        candidate, suffix_number = name, 1
        while normalize_text(candidate) in used_names or (
            suffix_number > 1 and normalize_text(candidate) in reserved_names
        ):
            suffix_number += 1
            candidate = f"{name} ({suffix_number})"
        used_names.add(normalize_text(candidate))
        unique_names.append(candidate)
    return unique_names


def _find_first_table_row(grid: SheetGrid) -> int:
    """Return the index of the first row about as wide as the table.

    Skips preamble rows such as "Date: 3 July".
    """
    filled_counts = grid.filled_counts[:_MAX_SEARCH_ROW_COUNT]
    multi_cell_counts = filled_counts[filled_counts > 1]
    if len(multi_cell_counts) == 0 or (
        filled_counts[0] == 1 and len(multi_cell_counts) == 1 and len(filled_counts) > 10
    ):
        return 0
    wide_row_indices = np.flatnonzero(
        filled_counts >= max(2, np.median(multi_cell_counts) / 2)
    ).tolist()
    start_index = _skip_summary_table(grid, wide_row_indices)
    wide_row_indices = [row_index for row_index in wide_row_indices if row_index >= start_index]
    for row_index in wide_row_indices[1:_MAX_PREAMBLE_ROW_COUNT]:
        has_labels = any(text.endswith(":") for text in grid.get_row_texts(start_index).values())
        has_gap = (
            grid.row_numbers[row_index] - grid.row_numbers[start_index] > row_index - start_index
        )
        is_wider = filled_counts[row_index] > filled_counts[start_index:row_index].max()
        if is_wider or (
            filled_counts[row_index] == filled_counts[start_index] and (has_labels or has_gap)
        ):
            similarity = RowSample(grid, row_index).compute_similarity(row_index)
            if similarity.is_definite_header or (
                is_wider and similarity.unseen_count > 1 and not similarity.match_count
            ):
                start_index = row_index
            elif not similarity.is_likely_header:
                break
        if row_index - start_index > 1 and filled_counts[start_index] >= filled_counts.max():
            break
    if start_index > wide_row_indices[0] and _is_group_header_row(grid, start_index - 2):
        return start_index - 1
    return start_index


def _skip_summary_table(grid: SheetGrid, wide_row_indices: list[int]) -> int:
    """Return the index of the first wide row, or of the header below a small summary table."""
    for row_index in wide_row_indices[2:_MAX_PREAMBLE_ROW_COUNT]:
        is_after_gap = grid.row_numbers[row_index] > grid.row_numbers[row_index - 1] + 1
        starts_larger_table = (
            len(grid.row_numbers) > 3 * row_index
            and grid.filled_counts[row_index] >= grid.filled_counts[:row_index].max()
        )
        if is_after_gap and starts_larger_table:
            headings = set(map(normalize_text, grid.get_row_texts(row_index).values()))
            is_repeated = any(
                set(map(normalize_text, grid.get_row_texts(earlier_index).values())) == headings
                for earlier_index in range(row_index)
            )
            similarity = RowSample(grid, row_index).compute_similarity(row_index)
            if similarity.is_definite_header and similarity.mismatch_count > 1 and not is_repeated:
                return row_index
    return wide_row_indices[0]


def _is_header_row(grid: SheetGrid, row_index: int) -> bool:
    row_sample = RowSample(grid, row_index)
    shape_classes = {
        classify_shape(row_sample.get_shape(row_index, column_index))
        for column_index in grid.get_row_texts(row_index)
    }
    similarity = row_sample.compute_similarity(row_index)
    return similarity.is_likely_header and (
        bool(shape_classes & {"words", "code"}) or similarity.mismatch_count > 0
    )


def _is_group_header_row(grid: SheetGrid, row_index: int) -> bool:
    """Return whether the row names groups of the columns that the next row names individually."""
    if (
        not 0 <= row_index < len(grid.row_numbers) - 2
        or grid.row_numbers[row_index + 1] != grid.row_numbers[row_index] + 1
    ):
        return False
    upper_texts, lower_texts = grid.get_row_texts(row_index), grid.get_row_texts(row_index + 1)
    if (
        any(text.endswith(":") for text in upper_texts.values())
        or not lower_texts.keys() - upper_texts.keys()
    ):
        return False
    first_column, last_column = min(grid.columns), max(grid.columns)
    merged_ranges = [
        merged_range
        for merged_range in grid.merged_ranges
        if merged_range.first_row == grid.row_numbers[row_index]
        and merged_range.first_column in upper_texts
    ]
    row_sample = RowSample(grid, row_index + 1)
    similarity = row_sample.compute_similarity(row_index + 1)
    if (
        any(merged_range.last_row == merged_range.first_row + 1 for merged_range in merged_ranges)
        and len(upper_texts) > 1
    ):
        return similarity.is_likely_header or all(
            row_sample.sampled_columns[index].dominant_shape_class != "words"
            for index in lower_texts
        )
    has_ungrouped_column = any(
        row_sample.sampled_columns[index].is_mostly_filled
        for index in upper_texts.keys() - lower_texts.keys()
    )
    if len(upper_texts) == 1:
        # A single cell is a title, unless it is merged over some columns that exclude the first.
        is_partial_merge = any(
            first_column < merged_range.first_column < merged_range.last_column <= last_column
            for merged_range in merged_ranges
        )
        has_repeated_headings = (
            len(set(lower_texts.values())) < len(lower_texts) and first_column not in upper_texts
        )
        return (
            (is_partial_merge or has_repeated_headings)
            and len(upper_texts[min(upper_texts)]) < 40
            and similarity.is_likely_header
        )
    # The lower row holds only subheadings of groups, which may be numbers such as exam weights.
    lower_only_indices = lower_texts.keys() - upper_texts.keys()
    if has_ungrouped_column and all(
        index in lower_only_indices or index + 1 in lower_only_indices for index in lower_texts
    ):
        return (
            len(lower_texts) > len(lower_only_indices)
            and upper_texts.keys() | lower_texts.keys() == grid.columns.keys()
        )
    # The cell to the right of a group name is empty; a label such as "Subject" has its value there.
    adjacent_count = sum(
        index + 1 in upper_texts and upper_texts[index] != lower_texts.get(index)
        for index in upper_texts
    )
    leading_indices = {min(upper_texts), min(upper_texts) + 1}
    is_label_value_pair = (
        leading_indices <= upper_texts.keys() & lower_texts.keys()
        and upper_texts[min(upper_texts)] != lower_texts[min(upper_texts)]
    )
    if adjacent_count >= len(upper_texts) // 2 and (
        is_label_value_pair or not has_ungrouped_column
    ):
        return False
    is_lower_row_header = similarity.is_definite_header or (
        similarity.unseen_count > 0 and not similarity.match_count
    )
    return is_lower_row_header and not any(
        classify_shape(row_sample.get_shape(row_index, index)) == "date" for index in upper_texts
    )


def _is_header_continuation(grid: SheetGrid, row_index: int) -> bool:
    """Return whether the row is a further header row, such as the full text of survey questions."""
    if (
        row_index >= len(grid.row_numbers) - 2
        or grid.row_numbers[row_index] != grid.row_numbers[row_index - 1] + 1
    ):
        return False
    row_sample = RowSample(grid, row_index + 1)
    similarity = row_sample.compute_similarity(row_index)
    texts = grid.get_row_texts(row_index)
    non_text_column_count = sum(
        column.dominant_shape_class != "words" for column in row_sample.sampled_columns.values()
    )
    return (
        similarity.is_definite_header
        and similarity.mismatch_count >= max(3, non_text_column_count / 2)
        # A student row with "pending" for every mark repeats a value; a header row does not.
        and len(set(texts.values())) == len(texts) >= len(grid.get_row_texts(row_index - 1)) - 1
        and texts != grid.get_row_texts(row_index - 1)
    )


def _expand_merged_cells(grid: SheetGrid, row_index: int) -> dict[int, str]:
    """Return the row's texts by column index, with a merged cell's text in each of its columns."""
    texts = grid.get_row_texts(row_index)
    for merged_range in grid.merged_ranges:
        if (
            merged_range.first_row == grid.row_numbers[row_index]
            and merged_range.first_column in texts
        ):
            covered_indices = [
                index
                for index in grid.columns
                if merged_range.first_column < index <= merged_range.last_column
            ]
            texts |= dict.fromkeys(covered_indices, texts[merged_range.first_column])
    return texts


def _forward_fill_group_names(upper_texts: dict[int, str], lower_texts: dict[int, str]) -> None:
    """Copy each group name in `upper_texts` to the other columns of its group, in place.

    Text files have no merged cells, so a group name is only above its first column.
    """
    for index in sorted(lower_texts):
        if index not in upper_texts and index - 1 in upper_texts and index - 1 in lower_texts:
            upper_texts[index] = upper_texts[index - 1]
