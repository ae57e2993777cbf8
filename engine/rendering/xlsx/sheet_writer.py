"""Appends rows, pictures and charts to one worksheet, and places its page breaks."""

import io
import math
from collections.abc import Sequence
from dataclasses import dataclass

from xlsxwriter.chart import Chart as XlsxChart
from xlsxwriter.image import Image
from xlsxwriter.worksheet import Worksheet

from engine.api.cell_format import render_cell
from engine.api.report_model import CellFormat, ReportCell
from engine.core.messages import Text
from engine.rendering.xlsx.cell_styles import BODY_STYLE, NUMBER_FORMATS, CellStyle
from engine.rendering.xlsx.sheet_setup import (
    PIXELS_PER_WIDTH_UNIT,
    configure_page_setup,
    estimate_row_height,
    set_column_widths,
)
from engine.rendering.xlsx.workbook_builder import WorkbookBuilder

POINTS_PER_PIXEL = 0.75
_SCREEN_DPI = 96
_MIN_ROW_HEIGHT_POINTS, _SPACER_HEIGHT_POINTS = 15, 8
# Printable width and height of A4 within the margins, reduced slightly because printers differ.
_PORTRAIT_SIZE_POINTS, _LANDSCAPE_SIZE_POINTS = (523, 725), (770, 485)
# In Excel's column-width unit.
_INDENT_WIDTH, _MAX_PORTRAIT_WIDTH = 1.3, 145
# XlsxWriter's `object_position` for "move but don't size with cells".
_MOVE_WITH_CELLS = 2


@dataclass(frozen=True)
class SheetCellSpec:
    """A value and its presentation. The cell is merged across `column_span` columns."""

    value: ReportCell
    style: CellStyle
    column_span: int = 1
    cell_format: CellFormat = CellFormat.TEXT
    linked_sheet_name: str | None = None


SheetRowSpec = Sequence[SheetCellSpec]


@dataclass(frozen=True)
class ScaledImage:
    """An image and its displayed size."""

    image: Image
    width_pixels: int
    height_pixels: int


class SheetWriter:
    """Writes a worksheet from top to bottom. `row_index` is the next row to write, from 0.

    `column_widths` are in Excel's column-width unit. Unless `has_manual_page_breaks` is set,
    Excel places the page breaks and `page_height_points` is infinite.
    """

    def __init__(
        self,
        builder: WorkbookBuilder,
        sheet: Worksheet,
        column_widths: Sequence[float],
        footer_text: str,
        *,
        has_manual_page_breaks: bool = True,
    ) -> None:
        self.sheet = sheet
        self.column_widths = column_widths
        self.language = builder.language
        self.row_index = 0
        self._builder = builder
        self._used_height_points = 0.0
        self._page_break_indices: list[int] = []
        sheet.hide_gridlines(2)
        # XlsxWriter omits a row height that equals the default, and viewers then autofit the row,
        # which would move page ends and resize charts. A different default keeps every height.
        sheet.set_default_row(_MIN_ROW_HEIGHT_POINTS + POINTS_PER_PIXEL)
        set_column_widths(sheet, column_widths)
        is_landscape = sum(column_widths) > _MAX_PORTRAIT_WIDTH
        configure_page_setup(sheet, footer_text, self.language, is_landscape=is_landscape)
        page_width, page_height = _LANDSCAPE_SIZE_POINTS if is_landscape else _PORTRAIT_SIZE_POINTS
        # A sheet that is scaled down to the page width fits more rows on a page.
        shrink_factor = max(1, self.compute_width_pixels() * POINTS_PER_PIXEL / page_width)
        self.page_height_points = (
            page_height * shrink_factor if has_manual_page_breaks else math.inf
        )

    def compute_width_pixels(self, column_count: int | None = None) -> float:
        """Return the width of the first `column_count` columns, or of all columns for None."""
        return PIXELS_PER_WIDTH_UNIT * sum(self.column_widths[:column_count])

    def build_full_width_row(self, text: Text, style: CellStyle = BODY_STYLE) -> SheetRowSpec:
        return [SheetCellSpec(text, style, len(self.column_widths))]

    def write_paragraph(self, text: Text, style: CellStyle = BODY_STYLE) -> None:
        self.write_row(self.build_full_width_row(text, style))

    def write_spacer_row(self, height_points: float = _SPACER_HEIGHT_POINTS) -> None:
        self._finish_row(height_points)

    def freeze_written_rows(self) -> None:
        self.sheet.freeze_panes(self.row_index, 0)

    def write_table(
        self,
        title_rows: Sequence[SheetRowSpec],
        header_row: SheetRowSpec,
        body_rows: Sequence[SheetRowSpec],
    ) -> None:
        """Write a table. A short one stays on one page; a long one repeats `header_row`."""
        heights = [self.compute_row_height(row) for row in (*title_rows, header_row, *body_rows)]
        is_short = sum(heights) < 0.4 * self.page_height_points
        self.ensure_page_space(sum(heights if is_short else heights[: len(title_rows) + 5]))
        for row in (*title_rows, header_row):
            self.write_row(row)
        body_heights = heights[len(title_rows) + 1 :]
        for index, row in enumerate(body_rows):
            # A subheading stays on the page of the row after it.
            is_subheading = len(row) < len(header_row)
            required_height = sum(body_heights[index : index + (2 if is_subheading else 1)])
            if self.ensure_page_space(required_height):
                self.write_row(header_row)
            self.write_row(row)

    def write_rows_on_one_page(self, rows: Sequence[SheetRowSpec]) -> None:
        self.ensure_page_space(sum(map(self.compute_row_height, rows)))
        for row in rows:
            self.write_row(row)

    def ensure_page_space(self, height_points: float) -> bool:
        """Insert a page break unless `height_points` fits on the page. Return whether it did."""
        is_break_needed = (
            self._used_height_points > 0
            and self._used_height_points + height_points > self.page_height_points + 0.01
        )
        if is_break_needed:
            self._page_break_indices.append(self.row_index)
            self.sheet.set_h_pagebreaks(self._page_break_indices)
            self._used_height_points = 0
        return is_break_needed

    def compute_row_height(self, row: SheetRowSpec) -> float:
        """Return the height of `row` in points, rounded up to whole pixels as Excel stores it."""
        column_index, height_points = 0, float(_MIN_ROW_HEIGHT_POINTS)
        for cell in row:
            is_number = isinstance(cell.value, int | float)
            if not is_number or cell.style.font_size > BODY_STYLE.font_size:
                width = sum(self.column_widths[column_index : column_index + cell.column_span])
                width -= _INDENT_WIDTH * _get_indent_level(cell, column_index)
                text = render_cell(cell.value, self.language, cell.cell_format)
                height_points = max(height_points, estimate_row_height(text, width, cell.style))
            column_index += cell.column_span
        return math.ceil(height_points / POINTS_PER_PIXEL) * POINTS_PER_PIXEL

    def write_row(self, row: SheetRowSpec) -> None:
        height_points = self.compute_row_height(row)
        self.ensure_page_space(height_points)
        column_index = 0
        for cell in row:
            self._write_cell(cell, column_index)
            column_index += cell.column_span
        self._finish_row(height_points)

    def insert_image(self, scaled_image: ScaledImage, column_index: int, alt_text: str) -> None:
        """Anchor an image at the next row, without advancing `row_index`."""
        image = scaled_image.image
        # XlsxWriter's scale is relative to the size at the file's own resolution.
        options = {
            "x_scale": scaled_image.width_pixels / image.width * image.x_dpi / _SCREEN_DPI,
            "y_scale": scaled_image.height_pixels / image.height * image.y_dpi / _SCREEN_DPI,
            "object_position": _MOVE_WITH_CELLS,
            "description": alt_text,
        }
        self.sheet.insert_image(self.row_index, column_index, image, options)

    def insert_chart(self, xlsx_chart: XlsxChart, column_index: int, alt_text: str) -> None:
        """Anchor a chart at the next row, without advancing `row_index`."""
        options = {"object_position": _MOVE_WITH_CELLS, "description": alt_text}
        self.sheet.insert_chart(self.row_index, column_index, xlsx_chart, options)

    def reserve_blank_rows(self, height_pixels: float) -> None:
        """Advance past enough blank rows to hold an image or a chart."""
        row_count = math.ceil(height_pixels * POINTS_PER_PIXEL / _MIN_ROW_HEIGHT_POINTS)
        for _row_index in range(row_count):
            self._finish_row(_MIN_ROW_HEIGHT_POINTS)

    def _write_cell(self, cell: SheetCellSpec, column_index: int) -> None:
        cell_writer = self._builder.get_cell_writer(
            cell.style, cell.cell_format, indent_level=_get_indent_level(cell, column_index)
        )
        position = self.row_index, column_index
        # `merge_range` and `write_url` also write the cell, so the value is written after them.
        if cell.column_span > 1:
            end_position = self.row_index, column_index + cell.column_span - 1
            self.sheet.merge_range(*position, *end_position, None, cell_writer.xlsx_format)
        if cell.linked_sheet_name:
            escaped_name = cell.linked_sheet_name.replace("'", "''")
            text = render_cell(cell.value, self.language)
            url = f"internal:'{escaped_name}'!A1"
            self.sheet.write_url(*position, url, cell_writer.xlsx_format, text)
        cell_writer.write_value(self.sheet, *position, cell.value)

    def _finish_row(self, height_points: float) -> None:
        self.sheet.set_row(self.row_index, height_points)
        self._used_height_points += height_points
        self.row_index += 1


def create_scaled_image(
    png: bytes, max_width_pixels: float, max_height_pixels: float
) -> ScaledImage:
    """Return `png` at the largest size within the limits that keeps its aspect ratio."""
    image = Image(io.BytesIO(png))
    scale = min(max_width_pixels / image.width, max_height_pixels / image.height)
    return ScaledImage(image, round(image.width * scale), round(image.height * scale))


def _get_indent_level(cell: SheetCellSpec, column_index: int) -> int:
    """Return 1 for left-aligned text, which would touch a right-aligned number before it."""
    is_left_aligned = cell.cell_format not in NUMBER_FORMATS and not cell.style.is_centred
    return int(column_index > 0 and is_left_aligned)
