"""Renders a chart as an image for the window, a worksheet or a standalone file."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

import matplotlib
from matplotlib.figure import Figure

from engine.api.report_model import CHART_WIDTH_PIXELS, Chart, ChartImage, ChartType, TooltipAnchor
from engine.core.messages import Language
from engine.core.palette import DARK_PALETTE, LIGHT_PALETTE, Palette
from engine.core.warning_filters import ignore_data_warnings
from engine.rendering.figures.plots import (
    draw_bars,
    draw_boxes,
    draw_curves,
    draw_intervals,
    draw_points,
)
from engine.rendering.figures.style import DrawingContext, build_rc_params, wrap_text
from engine.rendering.figures.tree import draw_tree

SCREEN_DPI = 96
_PRINT_DPI, _MAX_TITLE_LINE_LENGTH = 300, 78
_DRAW_FUNCTIONS = {
    ChartType.INTERVALS: draw_intervals,
    ChartType.RATES: draw_bars,
    ChartType.COUNTS: draw_bars,
    ChartType.BOXES: draw_boxes,
    ChartType.POINTS: draw_points,
    ChartType.CURVES: draw_curves,
    ChartType.TREE: draw_tree,
}


@contextmanager
def use_chart_style(palette: Palette = LIGHT_PALETTE) -> Iterator[None]:
    """Apply the chart rcParams. Saving needs them too, because matplotlib creates ticks lazily."""
    # A warning about a missing glyph would print the user's text.
    with matplotlib.rc_context(build_rc_params(palette)), ignore_data_warnings():
        yield


def draw_chart(
    chart: Chart,
    language: Language,
    palette: Palette = LIGHT_PALETTE,
    width_pixels: float = CHART_WIDTH_PIXELS,
) -> DrawingContext:
    """Draw `chart` on a new figure that is `width_pixels` wide and as tall as the chart needs."""
    with use_chart_style(palette):
        figure = Figure((width_pixels / SCREEN_DPI, 1), SCREEN_DPI, layout="constrained")
        context = DrawingContext(figure, chart, language, palette)
        _DRAW_FUNCTIONS[chart.chart_type](context)
    return context


def render_chart_image(
    chart: Chart, language: Language, scale_factor: float, is_dark_theme: bool
) -> ChartImage:
    """Return a PNG at `scale_factor` times screen resolution, and its tooltip anchors.

    Anchors are in unscaled pixels from the top left corner.
    """
    context = draw_chart(chart, language, DARK_PALETTE if is_dark_theme else LIGHT_PALETTE)
    figure, buffer = context.figure, io.BytesIO()
    with use_chart_style(context.palette):
        figure.savefig(buffer, format="png", dpi=SCREEN_DPI * scale_factor)
    anchors = []
    for x, y, text in context.tooltips:
        pixel_x, pixel_y = figure.axes[0].transData.transform((x, y))
        anchors.append(TooltipAnchor(float(pixel_x), float(figure.bbox.height - pixel_y), text))
    return ChartImage(buffer.getvalue(), anchors)


def render_chart_file(
    chart: Chart, language: Language, image_format: Literal["png", "svg"]
) -> bytes:
    """Return an image file that includes the chart's title, for use in a slide or a document."""
    context, buffer = draw_chart(chart, language), io.BytesIO()
    title = wrap_text(context.render_label(chart.table.title), _MAX_TITLE_LINE_LENGTH, 4)
    with use_chart_style():
        context.figure.text(0.01, 1.01, title, size=11, weight="bold", va="bottom")
        context.figure.savefig(buffer, format=image_format, dpi=_PRINT_DPI, bbox_inches="tight")
    return buffer.getvalue()
