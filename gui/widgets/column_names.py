"""Display and selection of column names, which may be as long as a survey question."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QPaintEvent
from PySide6.QtWidgets import (
    QComboBox,
    QListView,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionComboBox,
    QStylePainter,
)

from engine.core.messages import Text, _
from gui.text import format_tooltip, translate_text
from gui.widgets.basics import ValueComboBox

NO_COLUMN_TITLE = _("(none)")
# Lengths and widths are in characters.
_MAX_UNABBREVIATED_LENGTH, _RETAINED_PREFIX_LENGTH, _MIN_COMMON_PREFIX_LENGTH = 50, 16, 30
_MIN_WIDTH_CHARS, _DEFAULT_MAX_WIDTH_CHARS, _MAX_POPUP_WIDTH_CHARS = 12, 32, 90


def abbreviate_column_name(names: Sequence[str], name_index: int) -> str:
    """Return `names[name_index]`, eliding a long prefix that it shares with an adjacent name."""
    name = names[name_index]
    if len(name) <= _MAX_UNABBREVIATED_LENGTH:
        return " ".join(name.split())
    adjacent_names = (
        *names[max(0, name_index - 1) : name_index],
        *names[name_index + 1 : name_index + 2],
    )
    prefix_length = max(
        (_get_common_prefix_length(name, adjacent_name) for adjacent_name in adjacent_names),
        default=0,
    )
    elided_prefix = name[:prefix_length].rpartition(" ")[0].rpartition(" ")[0]
    if len(elided_prefix) >= _MIN_COMMON_PREFIX_LENGTH:
        name = f"{name[:_RETAINED_PREFIX_LENGTH].rsplit(' ', 1)[0]} …{name[len(elided_prefix) :]}"
    return " ".join(name.split())


def _get_common_prefix_length(name: str, other_name: str) -> int:
    indexed_pairs = enumerate(zip(name, other_name, strict=False))
    return next(
        (
            index
            for index, (character, other_character) in indexed_pairs
            if character != other_character
        ),
        min(len(name), len(other_name)),
    )


class ColumnComboBox(ValueComboBox):
    """A combo box of bounded width that elides long names. Its popup shows them in full."""

    def __init__(
        self,
        on_select: Callable[[Any], object] = lambda name: None,
        max_width_chars: int = _DEFAULT_MAX_WIDTH_CHARS,
    ) -> None:
        super().__init__(on_select)
        self._max_width_chars, self._max_title_length = max_width_chars, 0
        self._column_names: tuple[str, ...] = ()
        self._titles: list[str] = []
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMaximumWidth(900)
        self.setMaxVisibleItems(14)
        # Use a list popup: the menu-style popup measures every name and fills the screen.
        self.setStyleSheet("QComboBox { combobox-popup: 0; }")
        self._popup_view = QListView()
        self._popup_view.setLayoutMode(QListView.LayoutMode.Batched)
        self._popup_view.setWordWrap(True)
        self._popup_view.setSpacing(2)
        self._popup_view.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setView(self._popup_view)
        self.setItemDelegate(QStyledItemDelegate(self))

    def set_column_names(
        self, names: Iterable[str], current_name: str | None, allow_none: bool = False
    ) -> None:
        """List `names` and select `current_name`. `allow_none` adds an option for no column."""
        names = tuple(names)
        if names and names == self._column_names:
            self.setCurrentIndex(
                self._values.index(current_name) if current_name in self._values else -1
            )
            return
        none_options: list[tuple[str | None, Text]] = (
            [(None, NO_COLUMN_TITLE)] if allow_none else []
        )
        self.set_options([*none_options, *((name, name) for name in names)], current_name)
        self._column_names = names

    def set_options(self, options: Iterable[tuple[Any, Text]], current_value: Any) -> None:
        translated_options = [(value, translate_text(title)) for value, title in options]
        super().set_options(translated_options, current_value)
        self._titles, self._column_names = [title for _value, title in translated_options], ()
        self._max_title_length = max(map(len, self._titles), default=0)
        width_chars = max(self._max_title_length, len(self.placeholderText()), _MIN_WIDTH_CHARS)
        self.setMinimumContentsLength(min(width_chars, self._max_width_chars) * 3 // 4)

    def showPopup(self) -> None:
        width_chars = min(self._max_title_length + 6, _MAX_POPUP_WIDTH_CHARS)
        self._popup_view.setMinimumWidth(width_chars * self.fontMetrics().averageCharWidth())
        super().showPopup()

    def event(self, event: QEvent) -> bool:
        if event.type() is QEvent.Type.ToolTip:
            self.setToolTip(format_tooltip(self.currentText()))
        return super().event(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.currentIndex() < 0:
            super().paintEvent(event)
            return
        option, control = QStyleOptionComboBox(), QStyle.ComplexControl.CC_ComboBox
        self.initStyleOption(option)
        text_rect = self.style().subControlRect(
            control, option, QStyle.SubControl.SC_ComboBoxEditField, self
        )
        text, metrics = " ".join(self.currentText().split()), self.fontMetrics()
        if metrics.horizontalAdvance(text) > text_rect.width():
            text = abbreviate_column_name(self._titles, self.currentIndex())
        option.currentText = metrics.elidedText(
            text, Qt.TextElideMode.ElideRight, text_rect.width() - 4
        )
        painter = QStylePainter(self)
        painter.drawComplexControl(control, option)
        painter.drawControl(QStyle.ControlElement.CE_ComboBoxLabel, option)
        painter.end()
