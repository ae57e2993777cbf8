"""Maps tables of different shapes onto the columns of the sheet that they share.

Widths are in Excel's column-width unit, about one character.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from engine.api.cell_format import render_cell
from engine.api.report_model import ReportCell, ReportColumn, ReportTable
from engine.core.estimates import Estimate
from engine.core.messages import Language, _
from engine.rendering.committee_pack import extract_subheadings
from engine.rendering.xlsx.cell_styles import (
    HEADER_STYLE,
    LABEL_STYLE,
    NOTE_STYLE,
    NUMBER_FORMATS,
    VALUE_STYLE,
    CellStyle,
)
from engine.rendering.xlsx.sheet_setup import estimate_column_width
from engine.rendering.xlsx.sheet_writer import SheetCellSpec, SheetRowSpec

_NAME_COLUMN_WIDTH, _MIN_UNIT_WIDTH, _MAX_UNIT_WIDTH, _INDENT_WIDTH = 26, 10.5, 13.5, 1.5
# Wrapped text is hard to read in a narrower column.
_MIN_WRAPPED_TEXT_WIDTH = 18
_DEFAULT_COLUMN_COUNT = 9
_INTERVAL_BOUND_STYLE = replace(NOTE_STYLE, has_bottom_border=True)


@dataclass(frozen=True)
class _ColumnLayout:
    """A table column. Words break below `min_width`, and no value wraps at `preferred_width`."""

    column: ReportColumn
    values: Sequence[ReportCell]
    style: CellStyle
    min_width: float
    preferred_width: float

    def build_cell(self, value: ReportCell, style: CellStyle, column_span: int) -> SheetCellSpec:
        return SheetCellSpec(value, style, column_span, self.column.cell_format)


def compute_column_widths(tables: Iterable[ReportTable], language: Language) -> list[float]:
    """Return the widths of a name column and of as many equal columns as the widest table needs."""
    table_layouts = [
        _build_column_layouts(extract_subheadings(table)[0], language)[1:] for table in tables
    ]
    numeric_widths = [
        layout.min_width
        for layouts in table_layouts
        for layout in layouts
        if layout.column.cell_format in NUMBER_FORMATS and layout.min_width <= _MAX_UNIT_WIDTH
    ]
    unit_width = max([_MIN_UNIT_WIDTH, *numeric_widths])
    required_counts = (
        sum(math.ceil(layout.min_width / unit_width) for layout in layouts)
        for layouts in table_layouts
    )
    default_count = round(_DEFAULT_COLUMN_COUNT * _MIN_UNIT_WIDTH / unit_width)
    return [_NAME_COLUMN_WIDTH, *[unit_width] * max([default_count, *required_counts])]


def build_table_rows(
    table: ReportTable, column_widths: Sequence[float], language: Language
) -> tuple[SheetRowSpec, list[SheetRowSpec]]:
    """Return the header row and the body rows, subheadings included."""
    table, subheadings = extract_subheadings(table)
    layouts = _build_column_layouts(table, language)
    column_spans = _allocate_column_spans(layouts, column_widths)
    layout_spans = list(zip(layouts, column_spans, strict=True))
    header_row = [
        layout.build_cell(layout.column.title, HEADER_STYLE, span) for layout, span in layout_spans
    ]
    body_rows: list[SheetRowSpec] = []
    for row_index in range(len(table.rows)):
        if row_index in subheadings:
            body_rows.append(
                [SheetCellSpec(subheadings[row_index], LABEL_STYLE, sum(column_spans))]
            )
        body_rows.append(
            [
                layout.build_cell(layout.values[row_index], layout.style, span)
                for layout, span in layout_spans
            ]
        )
    return header_row, body_rows


def _build_column_layouts(table: ReportTable, language: Language) -> list[_ColumnLayout]:
    """Measure each column. An `Estimate` takes three, so that its parts stay numbers in Excel."""
    layouts = []
    for column_index, column in enumerate(table.columns):
        cells = [row[column_index] for row in table.rows]
        values = [cell.value if isinstance(cell, Estimate) else cell for cell in cells]
        layouts.append(_measure_column(column, values, VALUE_STYLE, language))
        estimates = [
            cell if isinstance(cell, Estimate) and not math.isnan(cell.low) else None
            for cell in cells
        ]
        if any(estimates):
            lower_bounds = [estimate and estimate.low for estimate in estimates]
            upper_bounds = [estimate and estimate.high for estimate in estimates]
            for title, bounds in ((_("95% from"), lower_bounds), (_("95% to"), upper_bounds)):
                bound_column = ReportColumn(title, column.cell_format)
                layouts.append(
                    _measure_column(bound_column, bounds, _INTERVAL_BOUND_STYLE, language)
                )
    return layouts


def _measure_column(
    column: ReportColumn, values: Sequence[ReportCell], style: CellStyle, language: Language
) -> _ColumnLayout:
    title = render_cell(column.title, language)
    texts = {render_cell(value, language, column.cell_format) for value in values}
    title_word_width = max(estimate_column_width(word, HEADER_STYLE) for word in title.split(" "))
    value_width = max((estimate_column_width(text, style) for text in texts), default=0)
    two_line_title_width = max(title_word_width, 0.6 * estimate_column_width(title, HEADER_STYLE))
    is_numeric = column.cell_format in NUMBER_FORMATS
    width_limit = 2 * _MIN_UNIT_WIDTH if is_numeric else _MIN_WRAPPED_TEXT_WIDTH
    min_width = min(width_limit, max(title_word_width, value_width) + _INDENT_WIDTH)
    preferred_width = max(value_width, two_line_title_width) + _INDENT_WIDTH
    return _ColumnLayout(column, values, style, min_width, preferred_width)


def _allocate_column_spans(
    layouts: Sequence[_ColumnLayout], column_widths: Sequence[float]
) -> list[int]:
    """Return how many sheet columns each table column spans.

    Each spare sheet column goes to the table column with the highest ratio of preferred to
    allocated width, until no ratio exceeds 1.
    """
    unit_width = column_widths[-1]
    spans = [1, *(math.ceil(layout.min_width / unit_width) for layout in layouts[1:])]

    def compute_width_ratio(index: int) -> float:
        extra_width = column_widths[0] - unit_width if index == 0 else 0
        return layouts[index].preferred_width / (spans[index] * unit_width + extra_width)

    while sum(spans) < len(column_widths):
        tightest_index = max(range(len(layouts)), key=compute_width_ratio)
        if compute_width_ratio(tightest_index) <= 1:
            break
        spans[tightest_index] += 1
    return spans
