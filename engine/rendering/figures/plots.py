"""Drawing functions for the chart types that have axes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator

from engine.api.report_model import CellFormat, ChartType, ReportCell, ReportColumn
from engine.core.messages import _, format_number
from engine.rendering.figures.style import DrawingContext, wrap_distinct_labels, wrap_text
from engine.reports import chart_design

_MATPLOTLIB_MARKERS = dict(zip(chart_design.MARKER_STYLES, "os^DXP*", strict=True))
_MATPLOTLIB_LINE_STYLES: dict[str, Any] = dict(
    zip(chart_design.DASH_STYLES, ("-", "--", "-.", ":"), strict=True)
)
_LINE_HEIGHT_INCHES = 0.16


def draw_intervals(context: DrawingContext) -> None:
    """Draw each row's estimate as a marker on its confidence interval."""
    chart, palette = context.chart, context.palette
    axes = _create_category_axes(context, [row[0] for row in chart.table.rows])
    bars = chart_design.build_bars(chart)
    for row_index, bar in enumerate(bars):
        if bar.lower_bound is None:
            continue
        is_highlighted = row_index == chart.highlight_index
        colour, marker = (palette.warning, "D") if is_highlighted else (palette.accent, "o")
        if bar.interval:
            axes.plot(bar.interval, [row_index] * 2, color=colour, linewidth=2)
        axes.plot(bar.lower_bound, row_index, marker=marker, color=colour, markersize=7)
        context.add_tooltip(bar.lower_bound, row_index, chart.table.rows[row_index])
    _draw_value_labels(context, axes, bars)


def draw_bars(context: DrawingContext) -> None:
    """Draw a horizontal bar per row. The range between disclosure bounds is hatched."""
    chart, palette = context.chart, context.palette
    axes = _create_category_axes(context, [row[0] for row in chart.table.rows])
    bars = chart_design.build_bars(chart)
    bar_style: Any = {"height": 0.62, "edgecolor": palette.accent, "linewidth": 0.8}
    for row_index, bar in enumerate(bars):
        if bar.lower_bound is None or bar.upper_bound is None:
            continue
        if bar.upper_bound != bar.lower_bound:
            axes.barh(
                row_index, bar.upper_bound, color=palette.background, hatch="////", **bar_style
            )
        axes.barh(row_index, bar.lower_bound, color=palette.accent_soft, **bar_style)
        if bar.interval:
            axes.plot(
                bar.interval, [row_index] * 2, color=palette.foreground, linewidth=1.2, marker="|"
            )
        context.add_tooltip(bar.upper_bound, row_index, chart.table.rows[row_index])
    if chart.chart_type is ChartType.RATES:
        axes.set_xlim(0, min(1.005, axes.get_xlim()[1]))
    _draw_value_labels(context, axes, bars)


def draw_boxes(context: DrawingContext) -> None:
    """Draw a horizontal box plot of the finite values of each series."""
    series, palette = context.chart.series, context.palette
    axes = _create_category_axes(context, [name for name, _rows in series])
    samples = [np.array([row[1] for row in rows], dtype=float) for _name, rows in series]
    samples = [values[np.isfinite(values)] for values in samples]
    axes.boxplot(
        samples,
        positions=range(len(series)),
        orientation="horizontal",
        widths=0.6,
        manage_ticks=False,
        patch_artist=True,
        boxprops={"facecolor": palette.accent_soft, "edgecolor": palette.accent},
        medianprops={"color": palette.foreground, "linewidth": 1.6},
        whiskerprops={"color": palette.muted},
        capprops={"color": palette.muted},
        flierprops={"markeredgecolor": palette.muted, "markersize": 4},
    )
    for series_index, ((name, _rows), values) in enumerate(zip(series, samples, strict=True)):
        if len(values):
            lower_quartile, median, upper_quartile = np.quantile(values, (0.25, 0.5, 0.75)).tolist()
            quartile_message = _(
                "Median {median:.3f}; middle half {low:.3f} to {high:.3f}",
                median=median,
                low=lower_quartile,
                high=upper_quartile,
            )
            context.tooltips.append(
                (
                    median,
                    series_index,
                    "\n".join(map(context.render_label, (name, quartile_message))),
                )
            )


def draw_points(context: DrawingContext) -> None:
    """Draw a scatter plot with one marker and one legend entry per row."""
    axes, handles, names = _create_xy_axes(context), [], []
    for index, (x, y, row) in enumerate(chart_design.extract_points(context.chart.table.rows)):
        style = chart_design.get_series_style(index, context.palette)
        marker, edge_colour = _MATPLOTLIB_MARKERS[style.marker], context.palette.background
        marker_size = 13 if marker == "*" else 9
        handles += axes.plot(
            x, y, ls="", marker=marker, color=style.colour, ms=marker_size, mec=edge_colour
        )
        names.append(row[0])
        context.add_tooltip(x, y, row)
    axes.margins(0.12)
    _draw_legend(context, handles, names, min_height_inches=2.6)


def draw_curves(context: DrawingContext) -> None:
    """Draw a line per series, and the reference line if the chart has one."""
    chart, axes = context.chart, _create_xy_axes(context)
    handles, names = [], []
    for series_index, (name, rows) in enumerate(chart.series):
        points = chart_design.extract_points(rows)
        style = chart_design.get_series_style(series_index, context.palette)
        is_highlighted = series_index == chart.highlight_index
        handles += axes.plot(
            [point[0] for point in points],
            [point[1] for point in points],
            color=style.colour,
            linestyle=_MATPLOTLIB_LINE_STYLES[style.dash_style],
            linewidth=2.4 if is_highlighted else 1.3,
            zorder=3 if is_highlighted else 2,
            marker=_MATPLOTLIB_MARKERS[style.marker],
            markersize=6.5 if is_highlighted else 5,
            markevery=chart_design.select_marker_indices(points, series_index),
            clip_on=False,
        )
        names.append(name)
        # A step has two points with the same x; the later one holds the value at that x.
        is_step_curve = chart.table.columns[1].cell_format is CellFormat.COUNT
        for point in {vertex[0]: vertex for vertex in points}.values() if is_step_curve else points:
            context.add_tooltip(*point)
    if reference_line := chart_design.compute_reference_line(chart):
        x, y = zip(*reference_line, strict=True)
        handles += axes.plot(x, y, color=context.palette.muted, ls=(0, (2, 3)), linewidth=1)
        names.append(chart.reference_label)
    axis_max = chart_design.compute_proportion_axis_max(chart)
    if chart.table.columns[1].cell_format is CellFormat.PERCENT:
        axes.set_xlim(-0.01 * axis_max, 1.01 * axis_max)
    if chart.table.columns[2].cell_format is CellFormat.PERCENT:
        axis_min = chart_design.compute_proportion_axis_min(chart)
        axes.set_ylim(axis_min, axis_max + 0.02 * (axis_max - axis_min))
    is_time_axis = chart.table.columns[1].cell_format is CellFormat.COUNT
    _draw_legend(context, handles, names, min_height_inches=2.8 if is_time_axis else 3.6)


def _create_category_axes(context: DrawingContext, category_names: Sequence[ReportCell]) -> Axes:
    """Create axes with one row per category, top to bottom, and size the figure to fit them."""
    chart, palette = context.chart, context.palette
    labels = wrap_distinct_labels(
        list(map(context.render_label, category_names)), 18 if context.is_narrow else 44
    )
    line_count = max((label.count("\n") + 1 for label in labels), default=1)
    context.figure.set_figheight(
        0.75 + (0.1 + _LINE_HEIGHT_INCHES * line_count) * max(2, len(labels))
    )
    axes = context.figure.add_subplot()
    axes.set_yticks(range(len(labels)), labels, color=palette.foreground)
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")
    _configure_axis(context, axes.xaxis, chart.table.columns[1])
    if chart.reference_value is not None and chart.reference_label:
        axes.axvline(chart.reference_value, color=palette.muted, linestyle="--", linewidth=1)
        text_options: Any = {
            "transform": axes.get_xaxis_transform(),
            "ha": "center",
            "va": "bottom",
        }
        reference_label = context.render_label(chart.reference_label)
        axes.text(chart.reference_value, 1.01, reference_label, color=palette.muted, **text_options)
    return axes


def _draw_value_labels(
    context: DrawingContext, axes: Axes, bars: Sequence[chart_design.ChartBar]
) -> None:
    transform = axes.get_yaxis_transform()
    for row_index, bar in enumerate(bars):
        axes.text(
            1.03, row_index, context.render_label(bar.value_label), transform=transform, va="center"
        )


def _create_xy_axes(context: DrawingContext) -> Axes:
    axes = context.figure.add_subplot()
    axes.grid()
    _configure_axis(context, axes.xaxis, context.chart.table.columns[1])
    _configure_axis(context, axes.yaxis, context.chart.table.columns[2])
    return axes


def _configure_axis(context: DrawingContext, axis: Axis, column: ReportColumn) -> None:
    def format_tick(value: float, _position: int) -> str:
        if column.cell_format is CellFormat.PERCENT:
            return context.render_label(_("{value}%", value=round(100 * float(value), 8)))
        return format_number(round(float(value), 10), "", context.language)

    is_integer = column.cell_format is CellFormat.COUNT
    axis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=is_integer))
    axis.set_label_text(
        wrap_text(context.render_label(column.title), 28 if context.is_narrow else 44, 2)
    )
    axis.set_major_formatter(FuncFormatter(format_tick))


def _draw_legend(
    context: DrawingContext,
    handles: list[Line2D],
    series_names: Sequence[ReportCell],
    min_height_inches: float,
) -> None:
    """Draw the legend beside the axes, or below narrow ones, and size the figure to fit it."""
    labels = wrap_distinct_labels(
        list(map(context.render_label, series_names)), 20 if context.is_narrow else 30
    )
    legend_height = sum(0.07 + _LINE_HEIGHT_INCHES * (label.count("\n") + 1) for label in labels)
    figure = context.figure
    legend_options: Any = {"loc": "outside right center"}
    figure.set_figheight(max(min_height_inches, legend_height + 0.2))
    if context.is_narrow:
        legend_options = {"loc": "outside lower center", "ncols": 2, "columnspacing": 1}
        figure.set_figheight(2.2 + legend_height / 2)
    legend = figure.legend(handles, [""] * len(labels), handlelength=3, **legend_options)
    # Labels are set afterwards, because matplotlib drops a label that starts with an underscore.
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)
