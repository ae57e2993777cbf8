"""The visible sheet that holds the source ranges of the native charts."""

from collections.abc import Sequence
from dataclasses import dataclass

from xlsxwriter.utility import xl_range_formula

from engine.api.cell_format import render_cell
from engine.api.report_model import ReportCell, ReportColumn
from engine.core.messages import Text, _
from engine.rendering.xlsx.cell_styles import BODY_STYLE, HEADER_STYLE, HEADING_STYLE
from engine.rendering.xlsx.sheet_writer import SheetCellSpec, SheetWriter

CHART_DATA_TITLE = _("Chart data")
CHART_DATA_LEAD_TEXT = _("The numbers from which the charts are drawn.")
CHART_DATA_COLUMN_WIDTHS = (60, 16, 16, 16, 16)
# More precision than a chart can show. An unrounded fraction would disclose its denominator.
_DECIMAL_COUNT = 4


@dataclass(frozen=True)
class ChartDataRange:
    """Consecutive rows of the sheet. Column 0 of `rows` holds rendered names."""

    sheet_name: str
    first_row_index: int
    rows: Sequence[Sequence[ReportCell]]

    def build_formula(self, column_index: int, row_count: int | None = None) -> str:
        """Return the reference to a column's first `row_count` cells, or to all for None."""
        last_row_index = self.first_row_index + (row_count or len(self.rows)) - 1
        formula: str = xl_range_formula(
            self.sheet_name, self.first_row_index, column_index, last_row_index, column_index
        )
        return formula

    def get_values(self, column_index: int) -> list[ReportCell]:
        """Return a column's values for the chart's cache, with None for a blank cell.

        Some viewers draw from the cache alone. XlsxWriter's own would hold 0 for a styled blank.
        """
        return [row[column_index] for row in self.rows]


class ChartDataWriter:
    """Appends one table per chart to the sheet."""

    def __init__(self, sheet_writer: SheetWriter) -> None:
        self._sheet_writer = sheet_writer
        self._columns: Sequence[ReportColumn] = ()

    def start_table(self, title: Text, columns: Sequence[ReportColumn]) -> None:
        """Write the title and the header row for the following `append_rows` calls."""
        self._columns = columns
        self._sheet_writer.write_spacer_row()
        self._sheet_writer.write_paragraph(title, HEADING_STYLE)
        self._sheet_writer.write_row(
            [SheetCellSpec(column.title, HEADER_STYLE, 1, column.cell_format) for column in columns]
        )

    def append_rows(self, rows: Sequence[Sequence[ReportCell]]) -> ChartDataRange:
        """Write `rows` with floats rounded to four decimals, and return their range."""
        first_row_index = self._sheet_writer.row_index
        cached_rows = []
        for row in rows:
            values = [
                round(value, _DECIMAL_COUNT) if isinstance(value, float) else value for value in row
            ]
            self._sheet_writer.write_row(
                [
                    SheetCellSpec(value, BODY_STYLE, 1, column.cell_format)
                    for value, column in zip(values, self._columns, strict=True)
                ]
            )
            cached_rows.append([render_cell(values[0], self._sheet_writer.language), *values[1:]])
        return ChartDataRange(self._sheet_writer.sheet.name, first_row_index, cached_rows)
