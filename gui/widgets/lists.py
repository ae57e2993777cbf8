"""List widgets that several dialogs share."""

from collections.abc import Callable, Collection, Mapping

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QAbstractButton, QListWidget, QListWidgetItem, QWidget

from engine.core.messages import Message, Text, _, ngettext
from gui.text import translate_text
from gui.widgets.basics import create_button, create_hbox, create_label, create_panel

_VALUE_ROLE = Qt.ItemDataRole.UserRole


class CheckableValueList(QListWidget):
    """A list of checkable values with their row counts. The value "" represents blank cells."""

    def __init__(self, accessible_name: Message) -> None:
        super().__init__()
        self.setAccessibleName(translate_text(accessible_name))
        self.setWordWrap(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def set_options(
        self,
        value_counts: Mapping[str, int],
        blank_count: int = 0,
        checked_values: Collection[str] = (),
    ) -> None:
        self.clear()
        for value, row_count in (
            *value_counts.items(),
            *([("", blank_count)] if blank_count else []),
        ):
            item = QListWidgetItem(
                translate_text(format_with_row_count(value or _("Blank or missing"), row_count)),
                self,
            )
            item.setData(_VALUE_ROLE, value)
            item.setCheckState(
                Qt.CheckState.Checked if value in checked_values else Qt.CheckState.Unchecked
            )

    def get_value(self, item_index: int) -> str:
        return str(self.item(item_index).data(_VALUE_ROLE))

    def get_values(self) -> tuple[str, ...]:
        return tuple(map(self.get_value, range(self.count())))

    def get_checked_values(self) -> tuple[str, ...]:
        checked_indices = (
            index
            for index in range(self.count())
            if self.item(index).checkState() is Qt.CheckState.Checked
        )
        return tuple(map(self.get_value, checked_indices))


def format_with_row_count(value: Text, row_count: int) -> Message:
    return ngettext("{value} ({count} row)", "{value} ({count} rows)", row_count, value=value)


def set_accessible_subject(subject: Text, control: QAbstractButton) -> QAbstractButton:
    """Add `subject` to the accessible name of `control`, and return `control`.

    A screen reader can then distinguish buttons that have the same caption.
    """
    control.setAccessibleName(
        translate_text(_("{setting}: {value}", setting=control.text(), value=subject))
    )
    return control


def create_removable_row(text: Text, on_remove: Callable[[], object]) -> QWidget:
    layout = create_hbox(
        create_label(text), set_accessible_subject(text, create_button(_("Remove"), on_remove))
    )
    layout.setStretch(0, 1)
    return create_panel(layout)
