"""Draws a matplotlib figure as PDF vector graphics with searchable text."""

from typing import Any

from matplotlib.backend_bases import RendererBase
from matplotlib.path import Path
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Flowable

from engine.api.report_model import Chart
from engine.core.messages import Language
from engine.core.palette import LIGHT_PALETTE
from engine.rendering.figures.chart_image import SCREEN_DPI, draw_chart, use_chart_style
from engine.rendering.pdf.text_styles import REGULAR_FONT

_POINTS_PER_INCH, _HATCH_SPACING_POINTS = 72, 4
# Reduces the figures' font size to that of the tables.
_MAX_FIGURE_SCALE = 0.82


class ChartFlowable(Flowable):
    """A chart that is `width` points wide, scaled down further if it exceeds `max_height`."""

    def __init__(self, chart: Chart, language: Language, width: float, max_height: float) -> None:
        super().__init__()
        width_pixels = width / _MAX_FIGURE_SCALE * SCREEN_DPI / _POINTS_PER_INCH
        self._figure = draw_chart(chart, language, LIGHT_PALETTE, width_pixels).figure
        self._figure.set_dpi(_POINTS_PER_INCH)
        self._scale = min(_MAX_FIGURE_SCALE, max_height / self._figure.bbox.height)
        self.width, self.height = (length * self._scale for length in self._figure.bbox.size)

    def draw(self) -> None:
        self.canv.scale(self._scale, self._scale)
        with use_chart_style():
            self._figure.draw(_ReportLabRenderer(self.canv, *self._figure.bbox.size))


class _ReportLabRenderer(RendererBase):
    """A minimal matplotlib renderer for paths and text. Every hatch is drawn as diagonal lines."""

    def __init__(self, canvas: Canvas, width: float, height: float) -> None:
        super().__init__()
        self._canvas, self._size = canvas, (width, height)

    def flipy(self) -> bool:
        return False

    def get_canvas_width_height(self) -> tuple[float, float]:
        return self._size

    def draw_path(self, gc: Any, path: Path, transform: Any, rgbFace: Any = None) -> None:
        canvas, pdf_path = self._canvas, self._build_pdf_path(path, transform)
        if not pdf_path.getCode():
            return
        canvas.saveState()
        if clip_box := gc.get_clip_rectangle():
            clip_path = canvas.beginPath()
            clip_path.rect(*clip_box.bounds)
            canvas.clipPath(clip_path, stroke=0)
        if is_filled := rgbFace is not None and tuple(rgbFace[3:]) != (0,):
            canvas.setFillColorRGB(*rgbFace[:3])
        *colour, opacity = gc.get_rgb()
        canvas.setStrokeColorRGB(*colour)
        canvas.setLineWidth(gc.get_linewidth())
        canvas.setLineJoin(1)
        dash_offset, dashes = gc.get_dashes()
        canvas.setDash(list(dashes or ()), dash_offset)
        canvas.drawPath(pdf_path, stroke=int(gc.get_linewidth() * opacity > 0), fill=int(is_filled))
        if gc.get_hatch():
            canvas.clipPath(pdf_path, stroke=0)
            left, bottom, width, height = path.get_extents(transform).bounds
            for x in range(int(left - height), int(left + width) + 1, _HATCH_SPACING_POINTS):
                canvas.line(x, bottom, x + height, bottom + height)
        canvas.restoreState()

    def draw_text(
        self, gc: Any, x: float, y: float, s: str, prop: Any, angle: float, *_: Any, **__: Any
    ) -> None:
        canvas = self._canvas
        canvas.saveState()
        canvas.translate(x, y)
        canvas.rotate(angle)
        canvas.setFillColorRGB(*gc.get_rgb()[:3])
        canvas.setFont(REGULAR_FONT, prop.get_size_in_points())
        canvas.drawString(0, 0, s)
        canvas.restoreState()

    def _build_pdf_path(self, path: Path, transform: Any) -> Any:
        pdf_path, current_point = self._canvas.beginPath(), [0.0, 0.0]
        for vertices, code in path.iter_segments(transform):
            coordinates = vertices.tolist()
            if code == Path.MOVETO:
                pdf_path.moveTo(*coordinates)
            elif code == Path.LINETO:
                pdf_path.lineTo(*coordinates)
            elif code == Path.CLOSEPOLY:
                pdf_path.close()
            elif code == Path.CURVE3:
                # PDF has only cubic Bézier curves, so elevate the degree.
                endpoints, quadratic_control = (
                    [*current_point, *coordinates[2:]],
                    coordinates[:2] * 2,
                )
                cubic_controls = (
                    (endpoint + 2 * control) / 3
                    for endpoint, control in zip(endpoints, quadratic_control, strict=True)
                )
                pdf_path.curveTo(*cubic_controls, *coordinates[2:])
            else:
                pdf_path.curveTo(*coordinates)
            current_point = coordinates[-2:]
        return pdf_path
