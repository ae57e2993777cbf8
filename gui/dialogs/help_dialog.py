"""The Help and About dialogs."""

from collections.abc import Iterable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QWidget

from engine.core.messages import Text, _
from engine.core.version import VERSION
from gui.text import translate_text
from gui.widgets.basics import (
    STRETCH,
    create_button,
    create_hbox,
    create_label,
    create_panel,
    create_scroll_area,
    create_vbox,
)

# Pairs of a heading and its text.
HelpTopics = Iterable[tuple[Text, Text]]


class HelpDialog(QDialog):
    """A modeless dialog of help topics, which can stay open beside the page that it explains."""

    def __init__(self, parent: QWidget, title: Text, topics: HelpTopics) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(translate_text(_("Help")))
        topic_layouts = (
            create_vbox(create_label(heading, "heading"), create_label(text), spacing=2)
            for heading, text in topics
        )
        self.scroll_area = create_scroll_area(
            create_panel(
                create_vbox(create_label(title, "title"), *topic_layouts, STRETCH, spacing=14),
                margin=8,
            ),
            _("Help"),
        )
        self.setLayout(
            create_vbox(
                self.scroll_area, create_hbox(STRETCH, create_button(_("Close"), self.accept))
            )
        )
        self.resize(560, min(640, parent.height()))


def show_help_dialog(window: QWidget, title: Text, topics: HelpTopics) -> None:
    """Show a `HelpDialog`, closing any that is already open."""
    for open_dialog in window.findChildren(HelpDialog):
        open_dialog.close()
    HelpDialog(window, title, topics).show()


def show_about_dialog(window: QWidget) -> None:
    topics = {
        _("Version {version}", version=VERSION): _(
            "Student retention studies, from an Excel file to a committee pack. It works without a "
            "network, and sends nothing anywhere."
        ),
        _("Translations"): _(
            "The Spanish and Portuguese texts were written by a language model, and have not been "
            "reviewed by a translator."
        ),
        _("Licences"): _(
            "Permanencia uses Qt under the GNU LGPL version 3, and other free libraries. Their "
            "licences are in the program's folder."
        ),
    }
    show_help_dialog(window, "Permanencia", topics.items())
