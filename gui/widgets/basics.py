"""Labels, buttons, layouts and input widgets that never interpret user text as markup."""

from collections.abc import Callable, Iterable
from typing import Any

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QPushButton,
    QScrollArea,
    QSpinBox,
    QVBoxLayout,
    QWidget,
)

from engine.core.messages import Text
from gui.text import format_caption, translate_text

# As an item of a box layout, adds a stretch that fills the remaining space.
STRETCH = None
LayoutItem = QWidget | QLayout | None


def create_label(text: Text = "", style_name: str = "", word_wrap: bool = True) -> QLabel:
    """Create a plain-text label. `style_name` is its "look" property in the style sheet."""
    label = QLabel(translate_text(text), textFormat=Qt.TextFormat.PlainText, wordWrap=word_wrap)
    label.setProperty("look", style_name)
    return label


def create_button(text: Text, on_click: Callable[[], object], style_name: str = "") -> QPushButton:
    button = QPushButton(format_caption(text))
    button.setProperty("look", style_name)
    button.clicked.connect(lambda: on_click())
    return button


def create_field(title: Text, widget: QWidget) -> QHBoxLayout:
    """Lay out `widget` after a label, and set `title` as its accessible name."""
    widget.setAccessibleName(translate_text(title))
    return create_hbox(create_label(title, word_wrap=False), widget, spacing=6)


def create_heading_row(title: Text, *tool_buttons: QWidget) -> QHBoxLayout:
    """Lay out a heading with `tool_buttons` at its right."""
    layout = create_hbox(create_label(title, "heading"), *tool_buttons, spacing=4)
    layout.setStretch(0, 1)
    return layout


def create_hbox(*items: LayoutItem, spacing: int = 10) -> QHBoxLayout:
    return _populate_layout(QHBoxLayout(), items, spacing)


def create_vbox(*items: LayoutItem, spacing: int = 10) -> QVBoxLayout:
    return _populate_layout(QVBoxLayout(), items, spacing)


def create_panel(layout: QLayout, style_name: str = "", margin: int = 0) -> QFrame:
    """Wrap `layout` in a frame, with `margin` pixels on each side."""
    panel = QFrame()
    panel.setProperty("look", style_name)
    layout.setContentsMargins(margin, margin, margin, margin)
    panel.setLayout(layout)
    return panel


def create_scroll_area(content: QWidget, accessible_name: Text = "") -> QScrollArea:
    scroll_area = QScrollArea(widgetResizable=True)
    scroll_area.setAccessibleName(translate_text(accessible_name))
    scroll_area.setWidget(content)
    return scroll_area


def replace_layout_items(layout: QBoxLayout, items: Iterable[QWidget | None]) -> None:
    """Delete the widgets in `layout`, and add `items` instead."""
    while (item := layout.takeAt(0)) is not None:
        if widget := item.widget():
            widget.hide()
            widget.deleteLater()
    _populate_layout(layout, items, layout.spacing())


class ValueComboBox(QComboBox):
    """A combo box of arbitrary values. Only a selection by the user calls `on_select`."""

    def __init__(self, on_select: Callable[[Any], object] = lambda value: None) -> None:
        super().__init__()
        self._values: list[Any] = []
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.setMaximumWidth(520)
        self.activated.connect(lambda index: on_select(self._values[index]))

    def set_options(self, options: Iterable[tuple[Any, Text]], current_value: Any) -> None:
        """Set the (value, title) pairs and select `current_value`, or nothing if it is absent."""
        options = list(options)
        self._values = [value for value, _title in options]
        self.clear()
        self.addItems([translate_text(title) for _value, title in options])
        self.setCurrentIndex(
            self._values.index(current_value) if current_value in self._values else -1
        )

    @property
    def value(self) -> Any:
        return self._values[self.currentIndex()] if self.currentIndex() >= 0 else None

    def wheelEvent(self, event: QWheelEvent) -> None:
        # Scrolling the page with the pointer over this widget must not change its value.
        event.ignore()


class IntegerSpinBox(QSpinBox):
    """A spin box that calls `on_edit` only when the user has finished an edit."""

    def __init__(self, minimum: int, maximum: int, on_edit: Callable[[int], object]) -> None:
        super().__init__(minimum=minimum, maximum=maximum)
        self.setKeyboardTracking(False)
        self.valueChanged.connect(on_edit)

    def set_value_silently(self, value: int, maximum: int | None = None) -> None:
        """Set `value`, and `maximum` if given, without calling `on_edit`."""
        with QSignalBlocker(self):
            self.setMaximum(self.maximum() if maximum is None else maximum)
            self.setValue(value)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


def _populate_layout[Box: QBoxLayout](
    layout: Box, items: Iterable[LayoutItem], spacing: int
) -> Box:
    layout.setSpacing(spacing)
    for item in items:
        if item is STRETCH:
            layout.addStretch(1)
        elif isinstance(item, QLayout):
            layout.addLayout(item)
        else:
            layout.addWidget(item)
    return layout
