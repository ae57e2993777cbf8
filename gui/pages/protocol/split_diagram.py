"""A diagram of the training and test partitions of each split."""

from collections.abc import Sequence

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from engine.api.responses.runs import SplitDiagramRow, SplitPartition
from engine.core.messages import _
from gui.text import translate_text
from gui.theme import get_active_palette
from gui.widgets.table import ALIGN_LEFT

_ROW_HEIGHT, _ROW_SPACING = 24, 3


class SplitDiagram(QWidget):
    """Draws one bar for each split, with segments proportional to the partition sizes."""

    def __init__(self) -> None:
        super().__init__()
        self.split_rows: Sequence[SplitDiagramRow] = ()

    def show_splits(self, split_rows: Sequence[SplitDiagramRow]) -> None:
        self.split_rows = split_rows
        self.setFixedHeight(len(split_rows) * _ROW_HEIGHT)
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        palette = get_active_palette()
        partition_styles = {
            SplitPartition.TRAIN: (_("Train"), palette.accent_tint, palette.muted),
            SplitPartition.TEST: (_("Test"), palette.accent, palette.background),
        }
        measure_text_width = self.fontMetrics().horizontalAdvance
        split_names = (translate_text(split_row.name) for split_row in self.split_rows)
        label_width = max(map(measure_text_width, split_names), default=0) + 12
        with QPainter(self) as painter:
            for row_index, split_row in enumerate(self.split_rows):
                rect = QRectF(0, row_index * _ROW_HEIGHT, label_width, _ROW_HEIGHT - _ROW_SPACING)
                painter.setPen(QColor(palette.foreground))
                painter.drawText(rect, ALIGN_LEFT, translate_text(split_row.name))
                for partition, fraction in split_row.segments:
                    segment_width = fraction * (self.width() - label_width)
                    rect = QRectF(rect.right(), rect.top(), segment_width, rect.height())
                    if partition in partition_styles:
                        caption, fill_colour, text_colour = partition_styles[partition]
                        painter.fillRect(rect, QColor(fill_colour))
                        painter.setPen(QColor(text_colour))
                        if measure_text_width(translate_text(caption)) < rect.width():
                            painter.drawText(
                                rect, Qt.AlignmentFlag.AlignCenter, translate_text(caption)
                            )
