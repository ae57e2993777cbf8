"""Native Excel charts, which the committee can restyle and reuse.

A chart's source range holds only values of `Chart.table`, which has passed disclosure control.
"""

import math
from collections.abc import Sequence
from typing import Any

from xlsxwriter.chart import Chart as XlsxChart

from engine.api.cell_format import format_cell, render_cell
from engine.api.report_model import (
    CHART_WIDTH_PIXELS,
    CellFormat,
    Chart,
    ChartType,
    ReportCell,
    ReportColumn,
)
from engine.core.messages import Language, Text, _
from engine.core.palette import LIGHT_PALETTE
from engine.rendering.xlsx.chart_classes import BarChart, ScatterChart
from engine.rendering.xlsx.chart_data import ChartDataRange, ChartDataWriter
from engine.rendering.xlsx.workbook_builder import WorkbookBuilder
from engine.reports import chart_design

type _Options = dict[str, Any]

_BAR_CHART_TYPES = (ChartType.INTERVALS, ChartType.RATES, ChartType.COUNTS)
NATIVE_CHART_TYPES = (*_BAR_CHART_TYPES, ChartType.POINTS, ChartType.CURVES)
_AXIS_NUMBER_FORMATS = {CellFormat.PERCENT: "0%", CellFormat.COUNT: "#,##0"}
# In upper case, because XlsxWriter links an axis whose format is "General" to its cells' format.
_GENERAL_NUMBER_FORMAT = "GENERAL"
_XLSXWRITER_DASH_TYPES = dict(
    zip(chart_design.DASH_STYLES, ("solid", "dash", "dash_dot", "round_dot"), strict=True)
)
_LINE_HEIGHT_PIXELS, _CHARACTER_WIDTH_PIXELS, _VALUE_AXIS_HEIGHT_PIXELS = 15, 5.9, 62
_MAX_LABEL_LINE_COUNT = 6
# A narrower chart shares the page width with another chart.
_MIN_FULL_WIDTH_PIXELS = 0.7 * CHART_WIDTH_PIXELS


def build_native_chart(
    chart: Chart,
    builder: WorkbookBuilder,
    data_writer: ChartDataWriter,
    width_pixels: float,
    height_pixels: float,
) -> XlsxChart:
    """Append the values of `chart` to the data sheet, and return an Excel chart of them."""
    xlsx_chart: XlsxChart
    if chart.chart_type in _BAR_CHART_TYPES:
        xlsx_chart = _build_bar_chart(chart, builder, data_writer, width_pixels, height_pixels)
    else:
        xlsx_chart = _build_scatter_chart(chart, builder, data_writer, width_pixels)
    # The title is in the cell above. Excel would otherwise title a one-series chart itself.
    xlsx_chart.set_title({"none": True})
    xlsx_chart.set_chartarea({"fill": {"color": "#FFFFFF"}, "border": {"none": True}})
    xlsx_chart.set_size({"width": round(width_pixels), "height": round(height_pixels)})
    return xlsx_chart


def compute_native_chart_height(chart: Chart, language: Language, width_pixels: float) -> int:
    """Return the height in pixels that the category labels or the legend of `chart` need."""
    if chart.chart_type in _BAR_CHART_TYPES:
        bars = _build_bars_with_reference(chart)
        line_count = _measure_category_labels(bars, language, width_pixels)[1]
        bar_height = line_count * _LINE_HEIGHT_PIXELS + 9
        return _VALUE_AXIS_HEIGHT_PIXELS + max(50, len(bars) * bar_height)
    max_name_length = max(len(render_cell(name, language)) for name, _rows in chart.series)
    line_count = 1 + int(max_name_length * _CHARACTER_WIDTH_PIXELS / (0.3 * width_pixels))
    entry_height = min(_MAX_LABEL_LINE_COUNT, line_count) * _LINE_HEIGHT_PIXELS + 8
    return max(round(0.42 * width_pixels), 270, len(chart.series) * entry_height + 40)


def _measure_category_labels(
    bars: Sequence[chart_design.ChartBar], language: Language, chart_width_pixels: float
) -> tuple[float, int]:
    """Return the width in pixels left of the bars, and the line count of the longest label."""
    max_label_length = max(len(render_cell(_build_bar_row(bar)[0], language)) for bar in bars)
    unwrapped_width = _CHARACTER_WIDTH_PIXELS * max_label_length
    label_width = min(unwrapped_width, 0.45 * chart_width_pixels)
    return label_width + 16, min(_MAX_LABEL_LINE_COUNT, math.ceil(unwrapped_width / label_width))


def _build_bars_with_reference(chart: Chart) -> list[chart_design.ChartBar]:
    """Return the bars, plus one for the overall rate: Excel's bar charts have no reference line."""
    bars, reference_value = chart_design.build_bars(chart), chart.reference_value
    if (
        chart.chart_type is not ChartType.INTERVALS
        and reference_value is not None
        and chart.reference_label
    ):
        label = format_cell(reference_value, chart.table.columns[1].cell_format)
        bars.append(
            chart_design.ChartBar(chart.reference_label, label, reference_value, reference_value)
        )
    return bars


def _build_bar_row(bar: chart_design.ChartBar) -> Sequence[ReportCell]:
    """Return the label, lower bound, range width, and the minus and plus error amounts."""
    # The value is part of the category label, because a data label would overlap the error bar.
    label = _(
        "{setting}: {value}", setting=format_cell(bar.name, CellFormat.TEXT), value=bar.value_label
    )
    if bar.lower_bound is None or bar.upper_bound is None:
        return label, None, None, None, None
    error_amounts = (
        (bar.lower_bound - bar.interval[0], bar.interval[1] - bar.lower_bound)
        if bar.interval
        else (None, None)
    )
    return label, bar.lower_bound, (bar.upper_bound - bar.lower_bound) or None, *error_amounts


def _build_bar_chart(
    chart: Chart,
    builder: WorkbookBuilder,
    data_writer: ChartDataWriter,
    width_pixels: float,
    height_pixels: float,
) -> BarChart:
    bars, language = _build_bars_with_reference(chart), builder.language
    name_column, value_column = chart.table.columns[:2]
    range_title = _("Possibly more")
    derived_columns = [
        ReportColumn(title, value_column.cell_format)
        for title in (range_title, _("Interval below"), _("Interval above"))
    ]
    data_writer.start_table(chart.table.title, [name_column, value_column, *derived_columns])
    data_range = data_writer.append_rows([_build_bar_row(bar) for bar in bars])

    has_ranges = any(bar.lower_bound != bar.upper_bound for bar in bars)
    xlsx_chart = BarChart(builder.workbook, "stacked" if has_ranges else "clustered")
    value_series = {
        **_build_series_references(data_range, 0, 1),
        **_build_fill_options(LIGHT_PALETTE.accent_soft, LIGHT_PALETTE.accent),
        "name": render_cell(value_column.title, language),
        "points": _build_bar_point_options(chart, len(bars)),
        "gap": 55,
        "overlap": 100,
    }
    if any(bar.interval for bar in bars):
        value_series["x_error_bars"] = {
            "type": "custom",
            "minus_values": data_range.build_formula(3),
            "minus_data": data_range.get_values(3),
            "plus_values": data_range.build_formula(4),
            "plus_data": data_range.get_values(4),
            "line": _build_line_options(LIGHT_PALETTE.foreground, 1),
        }
    xlsx_chart.add_series(value_series)
    if has_ranges:
        hatch_pattern = {
            "pattern": "light_upward_diagonal",
            "fg_color": LIGHT_PALETTE.accent,
            "bg_color": LIGHT_PALETTE.background,
        }
        xlsx_chart.add_series(
            {
                **_build_series_references(data_range, 0, 2),
                "name": render_cell(range_title, language),
                "pattern": hatch_pattern,
                "border": _build_line_options(LIGHT_PALETTE.accent),
            }
        )

    xlsx_chart.set_legend({"none": True})
    tick_count = 5 if width_pixels < _MIN_FULL_WIDTH_PIXELS else 8
    xlsx_chart.set_x_axis(_build_bar_value_axis_options(chart, bars, language, tick_count))
    xlsx_chart.set_y_axis(
        {
            "reverse": True,
            # With the categories reversed, this keeps the value axis at the bottom.
            "crossing": "max",
            "label_position": "low",
            "interval_unit": 1,
            "major_tick_mark": "none",
            "num_font": _build_font_options(LIGHT_PALETTE.foreground) | {"rotation": 0},
            "line": _build_line_options(LIGHT_PALETTE.muted),
        }
    )
    # With automatic layout, spreadsheet programs compress the labels and drop every second one.
    left_fraction = _measure_category_labels(bars, language, width_pixels)[0] / width_pixels
    layout = {
        "x": left_fraction,
        "y": 6 / height_pixels,
        "width": 0.96 - left_fraction,
        "height": 1 - _VALUE_AXIS_HEIGHT_PIXELS / height_pixels,
    }
    xlsx_chart.set_plotarea({"layout": layout})
    return xlsx_chart


def _build_bar_point_options(chart: Chart, bar_count: int) -> list[_Options | None]:
    """Return a style for the highlighted bar and the reference bar, and None for the others."""
    points: list[_Options | None] = [None] * bar_count
    if chart.highlight_index is not None:
        points[chart.highlight_index] = _build_fill_options(
            LIGHT_PALETTE.warning_tint, LIGHT_PALETTE.warning, 2
        )
    if bar_count > len(chart.table.rows):
        points[-1] = _build_fill_options(LIGHT_PALETTE.border, LIGHT_PALETTE.muted)
    return points


def _build_bar_value_axis_options(
    chart: Chart, bars: Sequence[chart_design.ChartBar], language: Language, tick_count: int
) -> _Options:
    cell_format = chart.table.columns[1].cell_format
    title: Text = chart.table.columns[1].title
    baseline: float | None = None
    if (
        chart.chart_type is ChartType.INTERVALS
        and chart.reference_value is not None
        and chart.reference_label
    ):
        baseline = chart.reference_value
        title = _(
            "{measure} (bars start at {value}: {reference})",
            measure=title,
            value=baseline,
            reference=chart.reference_label,
        )
    bounds = [
        bound
        for bar in bars
        for bound in (bar.upper_bound, *(bar.interval or ()))
        if bound is not None
    ]
    # The scale is explicit, because LibreOffice scales to the bars and clips their error bars.
    extent = [baseline or 0.0, *bounds]
    return {
        **_build_value_axis_options(
            ReportColumn(title, cell_format), language, max(bounds, default=1)
        ),
        **_build_scale_options(min(extent), max(extent), tick_count, cell_format),
        "crossing": baseline,
        "line": {"none": True},
    }


def _build_scatter_chart(
    chart: Chart, builder: WorkbookBuilder, data_writer: ChartDataWriter, width_pixels: float
) -> ScatterChart:
    is_curve_chart = chart.chart_type is ChartType.CURVES
    xlsx_chart = ScatterChart(builder.workbook, "straight_with_markers")
    data_writer.start_table(chart.table.title, chart.table.columns[:3])

    def add_series(rows: Sequence[Sequence[ReportCell]], style_options: _Options) -> None:
        data_range = data_writer.append_rows(rows)
        xlsx_chart.add_series(
            {
                **_build_series_references(data_range, 1, 2),
                **style_options,
                "name_formula": data_range.build_formula(0, row_count=1),
                "name_data": data_range.get_values(0)[:1],
            }
        )

    for series_index, (series_name, series_rows) in enumerate(chart.series):
        if points := chart_design.extract_points(series_rows):
            add_series(
                [(series_name, x, y) for x, y, _row in points],
                _build_scatter_style_options(chart, series_index, points),
            )
    if is_curve_chart and (reference_points := chart_design.compute_reference_line(chart)):
        reference_line = _build_line_options(LIGHT_PALETTE.muted, dash_type="square_dot")
        add_series(
            [(chart.reference_label, *point) for point in reference_points],
            {"line": reference_line, "marker": {"type": "none"}},
        )
    if not xlsx_chart.series:
        # XlsxWriter refuses to save a chart without a series, as when every value is undefined.
        add_series([(None, None, None)], {"line": {"none": True}, "marker": {"type": "none"}})

    points = chart_design.extract_points(chart.table.rows)
    x_column, y_column = chart.table.columns[1:3]
    max_x = max((x for x, _y, _row in points), default=1)
    max_y = max((y for _x, y, _row in points), default=1)
    xlsx_chart.set_x_axis(_build_scatter_axis_options(chart, x_column, builder.language, max_x))
    xlsx_chart.set_y_axis(_build_scatter_axis_options(chart, y_column, builder.language, max_y))
    xlsx_chart.set_legend(
        {
            "position": "bottom" if width_pixels < _MIN_FULL_WIDTH_PIXELS else "right",
            "font": _build_font_options(LIGHT_PALETTE.foreground),
        }
    )
    return xlsx_chart


def _build_scatter_style_options(
    chart: Chart, series_index: int, points: Sequence[tuple[float, float, object]]
) -> _Options:
    is_curve_chart = chart.chart_type is ChartType.CURVES
    style = chart_design.get_series_style(series_index, LIGHT_PALETTE)
    line: _Options = {"none": True}
    if is_curve_chart:
        width_points = 2.5 if series_index == chart.highlight_index else 1.25
        dash_type = _XLSXWRITER_DASH_TYPES[style.dash_style]
        line = _build_line_options(style.colour, width_points, dash_type)
    marker_indices = chart_design.select_marker_indices(points, series_index)
    if len(marker_indices) == len(points):
        return {"line": line, "marker": _build_marker_options(style, 6 if is_curve_chart else 9)}
    marked_point = {"line": line, "marker": _build_marker_options(style, 5)}
    return {
        "line": line,
        "marker": {"type": "none"},
        "points": [
            marked_point if index in marker_indices else None for index in range(len(points))
        ],
    }


def _build_scatter_axis_options(
    chart: Chart, column: ReportColumn, language: Language, max_value: float
) -> _Options:
    options = _build_value_axis_options(column, language, max_value)
    if chart.chart_type is ChartType.CURVES:
        if column.cell_format is CellFormat.PERCENT:
            options["min"] = chart_design.compute_proportion_axis_min(chart)
            options["max"] = chart_design.compute_proportion_axis_max(chart)
        elif column.cell_format is CellFormat.COUNT:
            options |= _build_scale_options(0, max_value, 12, column.cell_format)
    return options


def _build_value_axis_options(
    column: ReportColumn, language: Language, max_value: float
) -> _Options:
    number_format = _AXIS_NUMBER_FORMATS.get(column.cell_format, _GENERAL_NUMBER_FORMAT)
    if column.cell_format is CellFormat.PERCENT and max_value < 0.1:
        number_format = "0.0%"
    font = _build_font_options(LIGHT_PALETTE.muted)
    options: _Options = {
        "num_format": number_format,
        "num_font": font | {"rotation": 0},
        "major_gridlines": {"visible": True, "line": _build_line_options(LIGHT_PALETTE.border)},
        "major_tick_mark": "none",
        "line": _build_line_options(LIGHT_PALETTE.muted),
    }
    # A title font without a title makes Excel show its "Axis Title" placeholder.
    if title := render_cell(column.title, language):
        options |= {"name": title, "name_font": font}
    return options


def _build_scale_options(
    min_value: float, max_value: float, tick_count: int, cell_format: CellFormat
) -> _Options:
    axis_min, axis_max, major_unit = chart_design.compute_axis_scale(
        min_value, max_value, tick_count, is_integer=cell_format is CellFormat.COUNT
    )
    return {"min": axis_min, "max": axis_max, "major_unit": major_unit}


def _build_series_references(
    data_range: ChartDataRange, category_column_index: int, value_column_index: int
) -> _Options:
    return {
        "categories": data_range.build_formula(category_column_index),
        "categories_data": data_range.get_values(category_column_index),
        "values": data_range.build_formula(value_column_index),
        "values_data": data_range.get_values(value_column_index),
    }


def _build_font_options(colour: str) -> _Options:
    return {"size": 9, "bold": False, "color": colour}


def _build_line_options(
    colour: str, width_points: float = 0.75, dash_type: str = "solid"
) -> _Options:
    return {"color": colour, "width": width_points, "dash_type": dash_type}


def _build_fill_options(
    fill_colour: str, border_colour: str, border_width_points: float = 0.75
) -> _Options:
    border = _build_line_options(border_colour, border_width_points)
    return {"fill": {"color": fill_colour}, "border": border}


def _build_marker_options(style: chart_design.SeriesStyle, size_points: int) -> _Options:
    options = {"type": style.marker, "size": size_points}
    # Excel fills the bounding square of a marker that consists of lines.
    if style.marker in ("x", "plus", "star"):
        return options | {"fill": {"none": True}, "border": _build_line_options(style.colour, 1.5)}
    return options | _build_fill_options(style.colour, style.colour)
