"""A table header for the user's column names."""

from collections.abc import Sequence

from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QFont, QFontMetrics, QPainter, QTextLayout
from PySide6.QtWidgets import QHeaderView, QStyle, QStyleOptionHeader, QWidget

from gui.widgets.column_names import abbreviate_column_name

_HORIZONTAL_MARGIN, _VERTICAL_MARGIN = 8, 5
_MAX_SINGLE_LINE_LENGTH = 24


class WrappingHeaderView(QHeaderView):
    """Wraps and elides each name, and draws an optional tag, such as its type, below it."""

    def __init__(self, table_view: QWidget) -> None:
        super().__init__(Qt.Orientation.Horizontal, table_view)
        self.setSectionsClickable(True)
        self._names: Sequence[str] = ()
        self._tags: Sequence[str] = ()
        self._line_count = 1

    def set_labels(
        self, names: Sequence[str], tags: Sequence[str] = (), line_count: int = 0
    ) -> None:
        """Set the names and tags. A `line_count` of 0 selects 1 to 3 lines by the longest name."""
        self._names, self._tags = names, tags
        max_length = max(map(len, names), default=0)
        default_line_count = (
            1 + (max_length > _MAX_SINGLE_LINE_LENGTH) + (max_length > 3 * _MAX_SINGLE_LINE_LENGTH)
        )
        self._line_count = line_count or default_line_count
        self.setFixedHeight(self.sizeHint().height())

    def measure_section_width(self, section_index: int) -> int:
        """Return the width in pixels that the section's wrapped name and its tag require."""
        name = abbreviate_column_name(self._names, section_index)
        metrics = QFontMetrics(self._create_name_font())
        name_width = metrics.horizontalAdvance(name[: 8 * _MAX_SINGLE_LINE_LENGTH])
        if self._line_count > 1 and " " in name:
            word_width = metrics.horizontalAdvance(max(name.split(), key=len))
            name_width = min(name_width, name_width // self._line_count + word_width)
        tag_width = (
            self.fontMetrics().horizontalAdvance(self._tags[section_index]) if self._tags else 0
        )
        return max(name_width, tag_width + _HORIZONTAL_MARGIN) + 2 * _HORIZONTAL_MARGIN + 2

    def sizeHint(self) -> QSize:
        line_height = self.fontMetrics().lineSpacing()
        return QSize(
            0,
            self._line_count * line_height
            + 2 * _VERTICAL_MARGIN
            + bool(self._tags) * (line_height + _VERTICAL_MARGIN),
        )

    def paintSection(self, painter: QPainter, rect: QRect, section: int) -> None:
        option = QStyleOptionHeader()
        self.initStyleOption(option)
        option.rect = rect
        painter.save()
        self.style().drawControl(QStyle.ControlElement.CE_HeaderSection, option, painter, self)
        if section < len(self._names):
            content_rect = rect.adjusted(
                _HORIZONTAL_MARGIN, _VERTICAL_MARGIN, -_HORIZONTAL_MARGIN, -_VERTICAL_MARGIN
            )
            self._paint_name(painter, content_rect, abbreviate_column_name(self._names, section))
            if self._tags and self._tags[section]:
                self._paint_tag(painter, content_rect, self._tags[section])
        painter.restore()

    def _create_name_font(self) -> QFont:
        font = self.font()
        font.setWeight(QFont.Weight.DemiBold)
        return font

    def _paint_name(self, painter: QPainter, rect: QRect, name: str) -> None:
        painter.setFont(self._create_name_font())
        painter.setPen(self.palette().text().color())
        metrics = painter.fontMetrics()
        for line_index in range(self._line_count):
            end_index = len(name)
            if line_index < self._line_count - 1:
                layout = QTextLayout(name, painter.font())
                layout.beginLayout()
                line = layout.createLine()
                line.setLineWidth(rect.width())
                end_index = line.textLength()
            line_text = metrics.elidedText(
                name[:end_index].strip(), Qt.TextElideMode.ElideRight, rect.width()
            )
            top = rect.top() + line_index * metrics.lineSpacing()
            painter.drawText(rect.left(), top + metrics.ascent(), line_text)
            if not (name := name[end_index:]):
                break

    def _paint_tag(self, painter: QPainter, rect: QRect, tag: str) -> None:
        font = self.font()
        font.setPointSizeF(0.85 * font.pointSizeF())
        painter.setFont(font)
        height = self.fontMetrics().lineSpacing()
        width = min(painter.fontMetrics().horizontalAdvance(tag) + 12, rect.width())
        tag_rect = QRect(rect.left(), rect.bottom() - height + 1, width, height)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(self.palette().highlight())
        painter.drawRoundedRect(tag_rect, 4, 4)
        painter.setPen(self.palette().highlightedText().color())
        painter.drawText(tag_rect, Qt.AlignmentFlag.AlignCenter, tag)
