"""Tab order that follows the layout, whatever the order in which widgets were created."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLayout, QScrollArea, QSplitter, QTabWidget, QWidget

_DIRECT_CHILDREN_ONLY = Qt.FindChildOption.FindDirectChildrenOnly


def update_tab_order(root: QWidget) -> None:
    """Set the tab order of the descendants of `root` to their reading order."""
    for previous_widget, next_widget in pairwise(_iter_tab_stops(root)):
        QWidget.setTabOrder(previous_widget, next_widget)


def _iter_tab_stops(widget: QWidget) -> Iterator[QWidget]:
    ordered_children: list[QWidget | None]
    if isinstance(widget, QTabWidget):
        corner_widget = widget.cornerWidget()
        ordered_children = [
            widget.tabBar(),
            corner_widget,
            *map(widget.widget, range(widget.count())),
        ]
    elif isinstance(widget, QSplitter):
        ordered_children = list(map(widget.widget, range(widget.count())))
    elif isinstance(widget, QScrollArea):
        # The area itself is a tab stop, so that the keyboard can scroll text-only content.
        if widget.focusPolicy() & Qt.FocusPolicy.TabFocus:
            yield widget
        ordered_children = [widget.widget()]
    elif widget.focusPolicy() & Qt.FocusPolicy.TabFocus:
        yield widget
        return
    else:
        layout = widget.layout()
        children = widget.findChildren(QWidget, options=_DIRECT_CHILDREN_ONLY)
        ordered_children = list(_iter_layout_widgets(layout, children)) if layout else []
    for child in filter(None, ordered_children):
        yield from _iter_tab_stops(child)


def _iter_layout_widgets(layout: QLayout, widgets: Sequence[QWidget]) -> Iterator[QWidget]:
    """Yield those of `widgets` that are in `layout` or its sublayouts, in layout order.

    This avoids `QLayout.itemAt`: PySide keeps its wrappers after Qt frees the items, and crashes.
    """
    sublayouts = layout.findChildren(QLayout, options=_DIRECT_CHILDREN_ONLY)
    items_by_index: dict[int, QWidget | QLayout] = {
        layout.indexOf(child): child for child in widgets
    }
    items_by_index |= {layout.indexOf(child): child for child in sublayouts}
    for item in filter(None, map(items_by_index.get, range(layout.count()))):
        if isinstance(item, QLayout):
            yield from _iter_layout_widgets(item, widgets)
        else:
            yield item
