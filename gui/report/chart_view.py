"""Display of a chart that the engine renders, with its values as tooltips."""

import math
from pathlib import Path

from PySide6.QtCore import QEvent, QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QHelpEvent, QPainter, QPaintEvent, QPixmap, QResizeEvent
from PySide6.QtWidgets import QSizePolicy, QToolTip, QWidget

from engine.api.report_model import CHART_WIDTH_PIXELS, Chart, ChartImage
from engine.api.requests.exports import ExportChart
from engine.api.requests.reports import RenderChart
from engine.core.findings import Finding
from engine.core.messages import Text, _
from engine.core.palette import DARK_PALETTE
from gui.dialogs.save_flow import SaveFlow
from gui.engine_client import EngineClient
from gui.preferences import get_preference
from gui.text import format_tooltip, get_language, translate_text
from gui.theme import get_active_palette
from gui.widgets.basics import (
    create_button,
    create_heading_row,
    create_label,
    create_panel,
    create_vbox,
)
from gui.widgets.grid_view import ReportTableModel
from gui.widgets.table import copy_rows

_PLACEHOLDER_HEIGHT, _MAX_HOVER_DISTANCE = 260, 40
_FIGURE_FILE_TYPES = {_("PNG pictures"): ".png", _("SVG drawings"): ".svg"}


class ChartWidget(QWidget):
    """Shows a rendered chart, scaled down instead of clipped in a narrow window."""

    def __init__(self, chart: Chart, engine_client: EngineClient) -> None:
        super().__init__()
        self.chart_image: ChartImage | None = None
        self._pixmap = QPixmap()
        self._placeholder_text: Text = _("Drawing…")
        self.setAccessibleName(translate_text(chart.table.title))
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setFixedHeight(_PLACEHOLDER_HEIGHT)
        query = RenderChart(
            chart,
            get_language(),
            self.devicePixelRatioF(),
            get_active_palette() is DARK_PALETTE,
        )
        engine_client.submit_request(self, query, self._show_image, self._show_error)

    def sizeHint(self) -> QSize:
        return QSize(CHART_WIDTH_PIXELS, self.height())

    def get_tooltip_at(self, position: QPointF) -> str:
        """Return the nearest anchor's text, or "" if none is within `_MAX_HOVER_DISTANCE`."""
        anchors = self.chart_image.tooltip_anchors if self.chart_image else ()
        image_point = (position / self._scale_factor).toTuple()
        candidates = [
            (math.dist((anchor.x, anchor.y), image_point), anchor.text) for anchor in anchors
        ]
        distance, text = min(candidates, default=(math.inf, ""))
        return text if distance <= _MAX_HOVER_DISTANCE else ""

    def event(self, event: QEvent) -> bool:
        if not (isinstance(event, QHelpEvent) and event.type() is QEvent.Type.ToolTip):
            return super().event(event)
        QToolTip.showText(
            event.globalPos(), format_tooltip(self.get_tooltip_at(QPointF(event.pos()))), self
        )
        return True

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._update_height()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            if self.chart_image is None:
                painter.setPen(self.palette().placeholderText().color())
                painter.drawText(
                    self.rect(),
                    Qt.AlignmentFlag.AlignCenter,
                    translate_text(self._placeholder_text),
                )
                return
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            target_rect = QRectF(0, 0, CHART_WIDTH_PIXELS * self._scale_factor, self.height())
            painter.drawPixmap(target_rect, self._pixmap, QRectF(self._pixmap.rect()))

    @property
    def _scale_factor(self) -> float:
        return min(1, max(1, self.width()) / CHART_WIDTH_PIXELS)

    def _show_image(self, chart_image: ChartImage) -> None:
        self.chart_image = chart_image
        self._pixmap.loadFromData(chart_image.png)
        self._update_height()
        self.update()

    def _show_error(self, finding: Finding) -> None:
        self._placeholder_text = finding.message
        self.update()

    def _update_height(self) -> None:
        if self.chart_image is not None:
            height_ratio = self._pixmap.height() / self._pixmap.width()
            self.setFixedHeight(round(CHART_WIDTH_PIXELS * self._scale_factor * height_ratio))


def create_chart_panel(chart: Chart, engine_client: EngineClient) -> QWidget:
    """Create a `ChartWidget` with its heading, copy and save buttons, and notes."""
    chart_widget, language = ChartWidget(chart, engine_client), get_language()
    save_flow = SaveFlow(
        chart_widget,
        engine_client,
        _("Save the figure"),
        _FIGURE_FILE_TYPES,
        lambda path: ExportChart(chart, language, path=path),
    )
    default_path = Path(get_preference("folder") or Path.home()) / translate_text(_("figure"))
    heading_row = create_heading_row(
        chart.table.title,
        create_button(
            _("Copy the values"), lambda: copy_rows(ReportTableModel(chart.table)), "quiet"
        ),
        create_button(_("Save the figure…"), lambda: save_flow.save_as(default_path), "quiet"),
    )
    note_labels = (create_label(note, "muted") for note in chart.table.notes)
    return create_panel(create_vbox(heading_row, chart_widget, *note_labels, spacing=6))
