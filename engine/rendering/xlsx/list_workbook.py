"""A workbook with one long table that can be sorted and filtered."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import accumulate

from xlsxwriter.worksheet import Worksheet

from engine.api.cell_format import render_cell
from engine.api.report_model import CellFormat, ReportColumn, ReportTable
from engine.core.messages import Language, Message, Text
from engine.rendering.xlsx.cell_styles import (
    CAVEAT_STYLE,
    HEADER_STYLE,
    NOTE_STYLE,
    NUMBER_FORMATS,
    TEXT_NUMBER_FORMAT,
    TITLE_STYLE,
    CellStyle,
)
from engine.rendering.xlsx.sheet_setup import (
    configure_page_setup,
    estimate_row_height,
    set_column_widths,
)
from engine.rendering.xlsx.workbook_builder import WorkbookBuilder

# In Excel's column-width unit, about one character.
_MIN_COLUMN_WIDTH, _MAX_COLUMN_WIDTH, _FILTER_BUTTON_WIDTH, _MAX_NOTICE_WIDTH = 9, 60, 3, 150
# Prose wraps at this width, so that a page-wide print stays legible.
_PROSE_COLUMN_WIDTH = 30
_WIDTH_SAMPLE_ROW_COUNT = 500
_ROW_STYLE = CellStyle(is_wrapped=False)


def render_list_workbook(
    title: Text,
    notices: Sequence[Message],
    grid: ReportTable,
    language: Language,
    text_column_indices: Collection[int] = (),
) -> bytes:
    """Return an .xlsx file with `title`, `notices` and the notes of `grid` above its rows.

    Columns in `text_column_indices` get Excel's Text format, and their numbers are written as
    text. Raise ValueError if the rows exceed the capacity of a worksheet.
    """
    builder = WorkbookBuilder(language)
    sheet = builder.add_sheet(grid.title)
    paragraphs = [
        (title, replace(TITLE_STYLE, font_size=14)),
        *((notice, CAVEAT_STYLE) for notice in notices),
        *((note, NOTE_STYLE) for note in grid.notes),
    ]
    header_row_index = len(paragraphs)
    last_row_index = header_row_index + len(grid.rows)
    # XlsxWriter silently skips cells beyond the last row.
    if last_row_index >= sheet.xls_rowmax:
        raise ValueError(
            f"the list needs {last_row_index + 1} rows, but a worksheet has {sheet.xls_rowmax}"
        )
    column_widths = [
        _compute_column_width(grid, column_index, language)
        for column_index in range(len(grid.columns))
    ]
    set_column_widths(sheet, column_widths)
    configure_page_setup(sheet, render_cell(title, language), language, is_landscape=True)
    sheet.freeze_panes(header_row_index + 1, 0)
    sheet.autofilter(header_row_index, 0, last_row_index, len(grid.columns) - 1)
    sheet.repeat_rows(header_row_index)
    _write_paragraphs(builder, sheet, paragraphs, column_widths)
    _write_header_row(builder, sheet, header_row_index, grid.columns, column_widths)
    _write_body_rows(builder, sheet, header_row_index + 1, grid, text_column_indices)
    return builder.serialize_workbook()


def _write_paragraphs(
    builder: WorkbookBuilder,
    sheet: Worksheet,
    paragraphs: Sequence[tuple[Text, CellStyle]],
    column_widths: Sequence[float],
) -> None:
    """Write one paragraph per row from row 0, merged across at most `_MAX_NOTICE_WIDTH`."""
    column_span = max(1, sum(width <= _MAX_NOTICE_WIDTH for width in accumulate(column_widths)))
    merged_width = sum(column_widths[:column_span])
    for row_index, (text, style) in enumerate(paragraphs):
        cell_writer = builder.get_cell_writer(style)
        if column_span > 1:
            sheet.merge_range(
                row_index, 0, row_index, column_span - 1, None, cell_writer.xlsx_format
            )
        cell_writer.write_value(sheet, row_index, 0, text)
        height_points = estimate_row_height(
            render_cell(text, builder.language), merged_width, style
        )
        sheet.set_row(row_index, height_points)


def _write_header_row(
    builder: WorkbookBuilder,
    sheet: Worksheet,
    row_index: int,
    columns: Sequence[ReportColumn],
    column_widths: Sequence[float],
) -> None:
    heights = []
    for column_index, (column, width) in enumerate(zip(columns, column_widths, strict=True)):
        title = render_cell(column.title, builder.language)
        cell_writer = builder.get_cell_writer(_align_style(HEADER_STYLE, column))
        cell_writer.write_value(sheet, row_index, column_index, title)
        heights.append(estimate_row_height(title, width - _FILTER_BUTTON_WIDTH, HEADER_STYLE))
    sheet.set_row(row_index, max(heights))


def _write_body_rows(
    builder: WorkbookBuilder,
    sheet: Worksheet,
    first_row_index: int,
    table: ReportTable,
    text_column_indices: Collection[int],
) -> None:
    cell_writers = [
        builder.get_cell_writer(
            _align_style(_ROW_STYLE, column),
            column.cell_format,
            number_format=TEXT_NUMBER_FORMAT if column_index in text_column_indices else None,
        )
        for column_index, column in enumerate(table.columns)
    ]
    prose_mask = [column.cell_format is CellFormat.PROSE for column in table.columns]
    # Rows share their messages. The key is the identity, since a `Message` hashes by template.
    texts_by_id: dict[int, str] = {}
    estimate_height = cache(
        partial(estimate_row_height, cell_width=_PROSE_COLUMN_WIDTH, style=_ROW_STYLE)
    )
    for row_index, row in enumerate(table.rows, start=first_row_index):
        # LibreOffice does not fit a row to its wrapped cells on opening.
        height_points = estimate_height("")
        for column_index, (cell_writer, value) in enumerate(zip(cell_writers, row, strict=True)):
            if column_index in text_column_indices and isinstance(value, int | float):
                value = str(value).removesuffix(".0") if math.isfinite(value) else None
            elif prose_mask[column_index] and isinstance(value, Message | str):
                if id(value) not in texts_by_id:
                    texts_by_id[id(value)] = render_cell(value, builder.language)
                value = texts_by_id[id(value)]
                height_points = max(height_points, estimate_height(value))
            # A styled blank cell costs as much to write as a value.
            if value is not None:
                cell_writer.write_value(sheet, row_index, column_index, value)
        sheet.set_row(row_index, height_points)


def _align_style(style: CellStyle, column: ReportColumn) -> CellStyle:
    """Centre a numeric column, because the filter button would cover a right-aligned header.

    Prose is wrapped.
    """
    return replace(
        style,
        is_centred=column.cell_format in NUMBER_FORMATS,
        is_wrapped=style.is_wrapped or column.cell_format is CellFormat.PROSE,
    )


def _compute_column_width(table: ReportTable, column_index: int, language: Language) -> float:
    """Return the prose width, or one that fits sampled values on a line and the title on two."""
    column = table.columns[column_index]
    if column.cell_format is CellFormat.PROSE:
        return _PROSE_COLUMN_WIDTH
    # From the end, where a list has its students with not enough data.
    sample_rows = table.rows[:: -1 - len(table.rows) // _WIDTH_SAMPLE_ROW_COUNT]
    value_lengths = [
        len(render_cell(row[column_index], language, column.cell_format)) for row in sample_rows
    ]
    title = render_cell(column.title, language)
    title_width = max(len(title) / 2, *map(len, title.split(" "))) + _FILTER_BUTTON_WIDTH
    return min(_MAX_COLUMN_WIDTH, max(_MIN_COLUMN_WIDTH, title_width, *value_lengths) + 2)
