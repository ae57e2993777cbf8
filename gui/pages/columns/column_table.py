"""The table of source columns, with single and bulk editing of type, role and availability."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QRectF, Qt
from PySide6.QtGui import (
    QAction,
    QContextMenuEvent,
    QGuiApplication,
    QKeyEvent,
    QPainter,
    QResizeEvent,
)
from PySide6.QtWidgets import QMenu, QStyledItemDelegate, QStyleOptionViewItem

from engine.api.check_results import ColumnPlan
from engine.api.responses.preparation import ColumnSummary
from engine.config.study import COLUMN_TIMES, ColumnRole
from engine.config.titles import AVAILABILITY_TITLES, COLUMN_TYPE_TITLES, ROLE_TITLES
from engine.core.messages import Message, Text, _
from gui.text import format_caption, format_tooltip, translate_text
from gui.widgets.column_names import abbreviate_column_name
from gui.widgets.table import CELL_TEXT_ROLE, ROOT_INDEX, DataRole, ModelIndex, TableView

(
    NAME_COLUMN,
    TYPE_COLUMN,
    ROLE_COLUMN,
    AVAILABILITY_COLUMN,
    HISTOGRAM_COLUMN,
    MISSING_COLUMN,
    NOTE_COLUMN,
) = range(7)
_HEADINGS = (
    (_("Column"), None),
    (_("Type"), _("How the cells are read.")),
    (
        _("Role"),
        _(
            "Only predictors are given to the models. Columns to describe or audit get a table "
            "of rates instead. Rows with the same student ID are kept together."
        ),
    ),
    (_("Known"), _("A column known after the scores are used is left out.")),
    (_("Spread"), None),
    (_("Missing"), None),
    (_("Note"), None),
)
# Index of each editable table column -> its `ColumnConfig` field and the title of each value.
_EDITABLE_COLUMNS: dict[int, tuple[str, Mapping[Any, Message]]] = {
    TYPE_COLUMN: ("kind", COLUMN_TYPE_TITLES),
    ROLE_COLUMN: ("role", ROLE_TITLES),
    AVAILABILITY_COLUMN: ("known", {time: AVAILABILITY_TITLES[time] for time in COLUMN_TIMES}),
}
EDIT_MENU_TITLES = {
    TYPE_COLUMN: _("Set type"),
    ROLE_COLUMN: _("Set role"),
    AVAILABILITY_COLUMN: _("Set when known"),
}
_OPEN_MENU_KEYS = (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Space, Qt.Key.Key_F2)
ColumnTableRow = tuple[ColumnSummary, ColumnPlan]


class _ColumnTableModel(QAbstractTableModel):
    """A table model with one row for each source column."""

    def __init__(self) -> None:
        super().__init__()
        self.rows: Sequence[ColumnTableRow] = ()
        self.column_names: Sequence[str] = ()
        self.source_row_count = 1

    def rowCount(self, parent: ModelIndex = ROOT_INDEX) -> int:
        return len(self.rows)

    def columnCount(self, parent: ModelIndex = ROOT_INDEX) -> int:
        return len(_HEADINGS)

    def data(self, index: ModelIndex, role: int = DataRole.DisplayRole) -> Any:
        column_summary, plan = self.rows[index.row()]
        if role == CELL_TEXT_ROLE:
            return self._get_cell_text(column_summary, plan, index.column())
        if role == DataRole.AccessibleTextRole:
            return translate_text(self._get_cell_text(column_summary, plan, index.column()))
        if role == DataRole.DisplayRole:
            text = translate_text(self._get_cell_text(column_summary, plan, index.column()))
            return f"{text} ▾" if index.column() in _EDITABLE_COLUMNS else text
        if role == DataRole.ToolTipRole:
            return format_tooltip(self._get_cell_text(column_summary, plan, index.column()))
        if role == DataRole.ForegroundRole and (
            plan.role is ColumnRole.IGNORE or index.column() == NOTE_COLUMN
        ):
            return QGuiApplication.palette().placeholderText()
        if role == DataRole.ForegroundRole and index.column() in _EDITABLE_COLUMNS:
            palette = QGuiApplication.palette()
            return palette.link() if plan.role is ColumnRole.PREDICTOR else palette.text()
        return None

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = DataRole.DisplayRole
    ) -> Any:
        if orientation is Qt.Orientation.Vertical:
            return None
        title, description = _HEADINGS[section]
        if role == DataRole.ToolTipRole:
            return format_tooltip(description)
        return translate_text(title) if role == DataRole.DisplayRole else None

    def _get_cell_text(
        self, column_summary: ColumnSummary, plan: ColumnPlan, column_index: int
    ) -> Text:
        missing_percentage = _(
            "{value:.1%}", value=column_summary.missing_count / self.source_row_count
        )
        return (
            column_summary.name,
            COLUMN_TYPE_TITLES[column_summary.column_type],
            ROLE_TITLES[plan.role],
            AVAILABILITY_TITLES[plan.availability_time]
            if plan.availability_time
            else _("Not said"),
            "",
            missing_percentage if column_summary.missing_count else "",
            plan.exclusion_reason or "",
        )[column_index]


class _ColumnCellDelegate(QStyledItemDelegate):
    """Abbreviates long column names, and draws each column's histogram."""

    def __init__(self, model: _ColumnTableModel) -> None:
        super().__init__(model)
        self._model = model

    def initStyleOption(self, option: QStyleOptionViewItem, index: ModelIndex) -> None:
        super().initStyleOption(option, index)
        if index.column() == NAME_COLUMN:
            option.text = abbreviate_column_name(self._model.column_names, index.row())

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: ModelIndex) -> None:
        super().paint(painter, option, index)
        bin_counts = (
            self._model.rows[index.row()][0].histogram if index.column() == HISTOGRAM_COLUMN else ()
        )
        histogram_rect = QRectF(option.rect).adjusted(6, 4, -6, -4)
        bar_colour = QGuiApplication.palette().link().color()
        bar_colour.setAlphaF(0.5)
        for bin_index, value_count in enumerate(bin_counts):
            bar_width = histogram_rect.width() / max(len(bin_counts), 6)
            bar_height = (
                max(1, histogram_rect.height() * value_count / max(bin_counts))
                if value_count
                else 0
            )
            bar_rect = QRectF(
                histogram_rect.left() + bin_index * bar_width,
                histogram_rect.bottom() - bar_height,
                bar_width - 1,
                bar_height,
            )
            painter.fillRect(bar_rect, bar_colour)


class ColumnTable(TableView):
    """Lists the source columns, with menus that edit the selected ones.

    `on_change` receives the column names, the name of the `ColumnConfig` field and its new value,
    which is `None` to restore the suggested value.
    """

    def __init__(self, on_change: Callable[[list[str], str, Any], object]) -> None:
        super().__init__()
        self._on_change, self._model = on_change, _ColumnTableModel()
        self.setModel(self._model)
        self.setAccessibleName(translate_text(_("Columns")))
        self.setItemDelegate(_ColumnCellDelegate(self._model))
        self.setShowGrid(False)
        self.setAlternatingRowColors(True)
        header = self.horizontalHeader()
        for column_index, (_field_name, titles) in _EDITABLE_COLUMNS.items():
            max_title_width = max(
                self.fontMetrics().horizontalAdvance(translate_text(title))
                for title in titles.values()
            )
            self.setColumnWidth(column_index, max_title_width + 34)
        self.setColumnWidth(HISTOGRAM_COLUMN, max(90, header.sectionSizeHint(HISTOGRAM_COLUMN)))
        self.setColumnWidth(MISSING_COLUMN, header.sectionSizeHint(MISSING_COLUMN))
        header.setStretchLastSection(True)
        header.setMinimumSectionSize(header.sectionSizeHint(NOTE_COLUMN))
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._name_width = 0
        self.menus = {
            column_index: self._create_edit_menu(column_index) for column_index in _EDITABLE_COLUMNS
        }
        self._context_menu = QMenu(self)
        for menu in self.menus.values():
            self._context_menu.addMenu(menu)
        self._context_menu.addSeparator()
        self._context_menu.addAction(
            format_caption(_("Copy the selected rows")), self.copy_selection
        )
        self.clicked.connect(self._on_cell_clicked)

    def show_columns(self, rows: Sequence[ColumnTableRow], source_row_count: int) -> None:
        """Display `rows`. `source_row_count` is the denominator of the missing percentages."""
        model = self._model
        column_names = [column_summary.name for column_summary, _plan in rows]
        has_same_columns = column_names == model.column_names
        # A model reset would lose the selection and the scroll position.
        if not has_same_columns:
            model.beginResetModel()
        model.rows = rows
        model.column_names = column_names
        model.source_row_count = max(1, source_row_count)
        if not has_same_columns:
            model.endResetModel()
        self.viewport().update()

    def fit_name_column(self, longest_name: str) -> None:
        self._name_width = self.fontMetrics().horizontalAdvance(longest_name) + 24
        self._distribute_column_widths()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._distribute_column_widths()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in _OPEN_MENU_KEYS and self.currentIndex().column() in self.menus:
            self._open_menu(self.currentIndex())
        else:
            super().keyPressEvent(event)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if self.selectionModel().hasSelection():
            self._context_menu.popup(event.globalPos())

    def get_selected_rows(self) -> list[ColumnTableRow]:
        return [
            self._model.rows[row_index]
            for row_range in self.get_selected_ranges()
            for row_index in row_range
        ]

    def get_selected_names(self) -> list[str]:
        return [column_summary.name for column_summary, _plan in self.get_selected_rows()]

    def _distribute_column_widths(self) -> None:
        """Divide the remaining viewport width between the name and note columns."""
        remaining_width = self.viewport().width() - sum(
            map(self.columnWidth, range(TYPE_COLUMN, NOTE_COLUMN))
        )
        self.setColumnWidth(NOTE_COLUMN, 0)
        self.setColumnWidth(
            NAME_COLUMN, min(max(self._name_width, remaining_width // 3), remaining_width * 3 // 4)
        )

    def _create_edit_menu(self, column_index: int) -> QMenu:
        field_name, titles = _EDITABLE_COLUMNS[column_index]
        menu = QMenu(format_caption(EDIT_MENU_TITLES[column_index]), self)
        for value, title in (*titles.items(), (None, _("As suggested"))):
            action = menu.addAction(
                format_caption(title), partial(self._apply_to_selection, field_name, value)
            )
            if column_index == ROLE_COLUMN and value in (ColumnRole.STUDENT, ColumnRole.TERM):
                menu.aboutToShow.connect(partial(self._enable_if_single_selection, action))
        return menu

    def _enable_if_single_selection(self, action: QAction) -> None:
        action.setEnabled(len(self.get_selected_rows()) == 1)

    def _apply_to_selection(self, field_name: str, value: Any) -> None:
        if column_names := self.get_selected_names():
            self._on_change(column_names, field_name, value)

    def _on_cell_clicked(self, index: ModelIndex) -> None:
        is_extending_selection = bool(QGuiApplication.keyboardModifiers())
        if index.column() in self.menus and not is_extending_selection:
            self._open_menu(index)

    def _open_menu(self, index: ModelIndex) -> None:
        if not self.selectionModel().hasSelection():
            self.selectRow(index.row())
        menu_position = self.visualRect(index).bottomLeft()
        self.menus[index.column()].popup(self.viewport().mapToGlobal(menu_position))
