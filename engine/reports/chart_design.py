"""Chart geometry and series styles, shared by matplotlib figures and native Excel charts."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any, cast

from engine.api.cell_format import format_cell
from engine.api.report_model import CellFormat, Chart, ChartType, ReportCell
from engine.core.estimates import DisclosureBounds, Estimate
from engine.core.messages import Text, _
from engine.core.palette import Palette

# The counts of markers (7), dashes (4) and colours (9) are coprime, so combinations rarely repeat.
MARKER_STYLES = ("circle", "square", "triangle", "diamond", "x", "plus", "star")
DASH_STYLES = ("solid", "dash", "dashDot", "sysDot")
# A series with at most this many points gets a marker on each.
_MAX_FULLY_MARKED_POINTS = 16
_SPACED_MARKER_COUNT = 4
_PROPORTION_AXIS_MAXIMA = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8)


@dataclass(frozen=True)
class SeriesStyle:
    """The colour, marker and dash style of one series."""

    colour: str
    marker: str
    dash_style: str


@dataclass(frozen=True)
class ChartBar:
    """One bar of a chart, with its value label and confidence interval."""

    name: ReportCell
    value_label: Text
    # Equal, unless disclosure control bounds the value. None if there is no value.
    lower_bound: float | None = None
    upper_bound: float | None = None
    interval: tuple[float, float] | None = None


def get_series_style(series_index: int, palette: Palette) -> SeriesStyle:
    colour, marker, dash = (
        options[series_index % len(options)]
        for options in (palette.series, MARKER_STYLES, DASH_STYLES)
    )
    return SeriesStyle(colour, marker, dash)


def build_bars(chart: Chart) -> list[ChartBar]:
    """Return a bar for each row of an INTERVALS, RATES or COUNTS chart."""
    return [_build_bar(chart, *cast(Any, row)) for row in chart.table.rows]


def extract_points(
    rows: Sequence[Sequence[ReportCell]],
) -> list[tuple[float, float, Sequence[ReportCell]]]:
    """Return (x, y, row) for each row with finite coordinates. Bounds give their midpoint."""
    points = [(_get_plot_value(row[1]), _get_plot_value(row[2]), row) for row in rows]
    return [(x, y, row) for x, y, row in points if math.isfinite(x + y)]


def select_marker_indices(
    points: Sequence[tuple[float, float, object]], series_index: int
) -> list[int]:
    """Return the indices of the `points` that get a marker.

    A short series marks the last point at each x, which omits the corners of steps. A long one gets
    evenly spaced markers, offset by `series_index` so that those of close curves do not overlap.
    """
    last_index_by_x = list({x: index for index, (x, _y, _row) in enumerate(points)}.values())
    if len(last_index_by_x) <= _MAX_FULLY_MARKED_POINTS:
        return last_index_by_x
    path_lengths = [0.0, *accumulate(math.dist(a[:2], b[:2]) for a, b in pairwise(points))]
    start, stride = (series_index % 9 + 0.5) / 9, path_lengths[-1] / _SPACED_MARKER_COUNT
    return sorted(
        {
            bisect_left(path_lengths, (start + marker_index) * stride)
            for marker_index in range(_SPACED_MARKER_COUNT)
        }
    )


def compute_axis_scale(
    min_value: float, max_value: float, tick_count: int, *, is_integer: bool
) -> tuple[float, float, float]:
    """Return a round start, end and step for an axis that covers `min_value` to `max_value`."""
    min_step = max((max_value - min_value) / tick_count, 1 if is_integer else 0.001)
    power = 10.0 ** math.floor(math.log10(min_step))
    step = next(power * multiple for multiple in (1, 2, 5, 10) if power * multiple >= min_step)
    first_tick = math.floor(round(min_value / step, 6))
    last_tick = math.ceil(round(max_value / step, 6))
    start, end = (
        round(multiple * step, 9) for multiple in (first_tick, max(last_tick, first_tick + 1))
    )
    return start, min(end, 1) if max_value <= 1 else end, round(step, 9)


def compute_proportion_axis_max(chart: Chart) -> float:
    """Return the upper limit of a curve's proportion axes, reduced when events are rare."""
    is_x_proportion = chart.table.columns[1].cell_format is CellFormat.PERCENT
    points = extract_points(chart.table.rows)
    max_value = max((max(x, y) if is_x_proportion else y for x, y, _row in points), default=1)
    return next((end for end in _PROPORTION_AXIS_MAXIMA if max_value < 0.97 * end), 1.0)


def compute_proportion_axis_min(chart: Chart) -> float:
    """Return the lower limit of the y axis, raised for curves over time, which start at 1."""
    if chart.table.columns[1].cell_format is not CellFormat.COUNT:
        return 0.0
    min_value = min((y for _x, y, _row in extract_points(chart.table.rows)), default=0)
    return max(0, math.floor(10 * min_value - 0.5)) / 10


def compute_reference_line(chart: Chart) -> list[tuple[float, float]]:
    """Return the end points of a curve chart's reference line, or [] if it has no label.

    The line is horizontal at `reference_value`, or the diagonal if that is None.
    """
    if chart.reference_label is None:
        return []
    axis_max = compute_proportion_axis_max(chart)
    if chart.reference_value is None:
        return [(0, 0), (axis_max, axis_max)]
    x_values = [x for x, _y, _row in extract_points(chart.table.rows)]
    x_range = (
        (0, axis_max)
        if chart.table.columns[1].cell_format is CellFormat.PERCENT
        else x_values or (0, 1)
    )
    return [(min(x_range), chart.reference_value), (max(x_range), chart.reference_value)]


def _build_bar(
    chart: Chart,
    name: ReportCell,
    value: float | DisclosureBounds | Estimate | None,
    *interval_bounds: Any,
) -> ChartBar:
    if value is None:
        return ChartBar(name, _("no students") if chart.chart_type is ChartType.RATES else "")
    if isinstance(value, Estimate):
        return _build_bar(chart, name, value.value, value.low, value.high)
    label = format_cell(value, chart.table.columns[1].cell_format)
    lower_bound, upper_bound = (
        (value.low, value.high) if isinstance(value, DisclosureBounds) else (value, value)
    )
    if not math.isfinite(lower_bound):
        return ChartBar(name, label)
    has_interval = len(interval_bounds) == 2 and all(
        bound is not None and math.isfinite(bound) for bound in interval_bounds
    )
    return ChartBar(
        name,
        label,
        lower_bound,
        upper_bound,
        (interval_bounds[0], interval_bounds[1]) if has_interval else None,
    )


def _get_plot_value(cell: ReportCell) -> float:
    if isinstance(cell, DisclosureBounds):
        return (cell.low + cell.high) / 2
    if isinstance(cell, Estimate):
        return cell.value
    return cell if isinstance(cell, int | float) else math.nan
