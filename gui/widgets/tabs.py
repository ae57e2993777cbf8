"""Tab pages that scroll when their content exceeds the window."""

from PySide6.QtWidgets import QTabWidget, QWidget

from engine.core.messages import Message
from gui.text import format_caption
from gui.widgets.basics import create_scroll_area


def add_scrolling_tab(tabs: QTabWidget, content: QWidget, title: Message) -> None:
    tabs.addTab(create_scroll_area(content, title), format_caption(title))
