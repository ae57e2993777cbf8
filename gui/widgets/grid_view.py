"""Display of a `ReportTable` as a sortable table whose height fits its rows."""

from functools import cached_property
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QRect, Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QWidget

from engine.api.cell_format import format_cell, get_sort_value
from engine.api.report_model import CellFormat, ReportCell, ReportTable
from engine.core.messages import _
from engine.core.text_normalization import normalize_text
from gui.text import format_tooltip, translate_text
from gui.widgets.basics import (
    create_button,
    create_heading_row,
    create_label,
    create_panel,
    create_vbox,
)
from gui.widgets.table import (
    ALIGN_LEFT,
    ALIGN_RIGHT,
    CELL_TEXT_ROLE,
    ROOT_INDEX,
    DataRole,
    ModelIndex,
    TableView,
    copy_rows,
)

_MAX_VISIBLE_ROW_COUNT, _MAX_MEASURED_ROW_COUNT = 14, 140
_MIN_WRAPPED_COLUMN_WIDTH, _CELL_PADDING = 130, 22


class ReportTableModel(QAbstractTableModel):
    """Presents the cells of a `ReportTable` as formatted, translated text."""

    def __init__(self, report_table: ReportTable) -> None:
        super().__init__()
        self.report_table, self._rows = report_table, list(report_table.rows)

    def rowCount(self, parent: ModelIndex = ROOT_INDEX) -> int:
        return len(self._rows)

    def columnCount(self, parent: ModelIndex = ROOT_INDEX) -> int:
        return len(self.report_table.columns)

    def is_text_column(self, column_index: int) -> bool:
        return self.report_table.columns[column_index].cell_format in (
            CellFormat.TEXT,
            CellFormat.PROSE,
        )

    def get_cell_text(self, row_index: int, column_index: int) -> str:
        return self._format_cell_text(self._rows[row_index][column_index], column_index)

    def data(self, index: ModelIndex, role: int = DataRole.DisplayRole) -> Any:
        if role == DataRole.DisplayRole:
            return self.get_cell_text(index.row(), index.column())
        if role == CELL_TEXT_ROLE:
            cell_format = self.report_table.columns[index.column()].cell_format
            return format_cell(self._rows[index.row()][index.column()], cell_format)
        if role == DataRole.TextAlignmentRole:
            return ALIGN_LEFT if self.is_text_column(index.column()) else ALIGN_RIGHT
        if role == DataRole.ToolTipRole and self.is_text_column(index.column()):
            return format_tooltip(self.data(index))
        return None

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = DataRole.DisplayRole
    ) -> Any:
        if orientation is Qt.Orientation.Vertical:
            return None
        column = self.report_table.columns[section]
        if role == DataRole.DisplayRole:
            return translate_text(column.title)
        if role in (DataRole.ToolTipRole, DataRole.WhatsThisRole):
            return format_tooltip(column.description or column.title)
        if role == DataRole.TextAlignmentRole:
            return (
                ALIGN_LEFT if self.is_text_column(section) else ALIGN_RIGHT
            ).value | Qt.TextFlag.TextWordWrap.value
        return None

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        """Sort the rows by `column`. A negative `column` restores the original order."""

        def get_sort_key(row: Any) -> tuple[float, str]:
            number = get_sort_value(row[column])
            text = normalize_text(self._format_cell_text(row[column], column))
            return (float("-inf"), text) if number is None else (number, "")

        self.beginResetModel()
        self._rows = list(self.report_table.rows)
        if column >= 0:
            self._rows.sort(key=get_sort_key, reverse=order is Qt.SortOrder.DescendingOrder)
        self.endResetModel()

    def _format_cell_text(self, cell: ReportCell, column_index: int) -> str:
        return translate_text(
            format_cell(cell, self.report_table.columns[column_index].cell_format)
        )


class ReportTableView(TableView):
    """Wraps the text of headers and cells before it resorts to horizontal scrolling."""

    def __init__(self, report_table: ReportTable) -> None:
        super().__init__()
        self._model = ReportTableModel(report_table)
        self.setModel(self._model)
        self.setAccessibleName(translate_text(report_table.title))
        self.setShowGrid(False)
        self.setAlternatingRowColors(True)
        self.setWordWrap(True)
        header = self.horizontalHeader()
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        header.setSortIndicatorClearable(True)
        self.setSortingEnabled(True)
        self._model.modelReset.connect(self._fit_to_contents)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if event.size().width() != event.oldSize().width():
            self._fit_to_contents()

    @cached_property
    def _column_width_ranges(self) -> list[tuple[int, int]]:
        """The minimum width and the unwrapped width of each column, in pixels."""
        model = self._model
        measure_width = self.fontMetrics().horizontalAdvance
        width_ranges = []
        for column_index, column in enumerate(model.report_table.columns):
            title = translate_text(column.title)
            row_indices = range(min(model.rowCount(), _MAX_MEASURED_ROW_COUNT))
            cell_texts = (model.get_cell_text(row_index, column_index) for row_index in row_indices)
            cell_width = max(map(measure_width, cell_texts), default=0)
            min_width = (
                min(cell_width, _MIN_WRAPPED_COLUMN_WIDTH)
                if model.is_text_column(column_index)
                else cell_width
            )
            word_width = max(map(measure_width, title.split(" ")))
            min_width = max(
                min_width, min(word_width, _MIN_WRAPPED_COLUMN_WIDTH), measure_width(title) // 3
            )
            width_ranges.append(
                (min_width + _CELL_PADDING, max(cell_width, measure_width(title)) + _CELL_PADDING)
            )
        return width_ranges

    def _fit_to_contents(self) -> None:
        """Distribute the viewport's width among the columns, then fit the heights to the text."""
        model = self._model
        header = self.horizontalHeader()
        viewport_width = self.viewport().width()
        min_total, unwrapped_total = (
            sum(bounds) for bounds in zip(*self._column_width_ranges, strict=True)
        )
        fraction = min(1, max(0, viewport_width - min_total) / max(1, unwrapped_total - min_total))
        extra_width = max(0, viewport_width - unwrapped_total) // len(self._column_width_ranges)
        widths = [
            min_width + int(fraction * (max_width - min_width)) + extra_width
            for min_width, max_width in self._column_width_ranges
        ]
        for column_index, width in enumerate(widths):
            self.setColumnWidth(column_index, width)
        titles = [translate_text(column.title) for column in model.report_table.columns]
        header.setFixedHeight(max(map(self._measure_text_height, titles, widths, strict=True)) + 2)
        wrapped_indices = [
            index
            for index, width in enumerate(widths)
            if width < self._column_width_ranges[index][1] and model.is_text_column(index)
        ]
        for row_index in range(min(model.rowCount(), _MAX_MEASURED_ROW_COUNT)):
            heights = (
                self._measure_text_height(
                    model.get_cell_text(row_index, column_index), widths[column_index]
                )
                for column_index in wrapped_indices
            )
            self.setRowHeight(
                row_index, max(heights, default=self.verticalHeader().defaultSectionSize())
            )
        scroll_bar_height = self.horizontalScrollBar().sizeHint().height() * (
            sum(widths) > viewport_width
        )
        visible_indices = range(min(model.rowCount(), _MAX_VISIBLE_ROW_COUNT))
        self.setFixedHeight(
            header.height()
            + 2 * self.frameWidth()
            + scroll_bar_height
            + sum(map(self.rowHeight, visible_indices))
        )

    def _measure_text_height(self, text: str, width: int) -> int:
        text_rect = QRect(0, 0, width - _CELL_PADDING + 2, 0)
        bounds = self.fontMetrics().boundingRect(text_rect, Qt.TextFlag.TextWordWrap, text or " ")
        return bounds.height() + 10


def create_table_panel(report_table: ReportTable) -> QWidget:
    """Create a `ReportTableView` with its heading, copy button and notes."""
    note_labels = (create_label(note, "muted") for note in report_table.notes)
    table_view = ReportTableView(report_table)
    copy_button = create_button(_("Copy the table"), lambda: copy_rows(table_view.model()), "quiet")
    return create_panel(
        create_vbox(
            create_heading_row(report_table.title, copy_button), table_view, *note_labels, spacing=6
        )
    )
