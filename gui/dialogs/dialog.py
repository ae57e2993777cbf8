"""Generic dialogs: an action prompt, a form, and a prompt for a reason."""

from collections.abc import Callable, Mapping

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QLineEdit, QMessageBox, QWidget

from engine.core.messages import Message, Text, _
from gui.text import format_caption, translate_text
from gui.widgets.basics import STRETCH, create_button, create_hbox, create_label, create_vbox


def show_action_prompt(
    parent: QWidget, text: Text, actions: Mapping[Message, Callable[[], object]]
) -> None:
    """Open a message box with a button for each of `actions`, and one that dismisses it.

    `actions` maps captions to callbacks. The first is the default. This function does not block.
    """
    message_box = QMessageBox(parent, text=translate_text(text), textFormat=Qt.TextFormat.PlainText)
    message_box.setWindowTitle("Permanencia")
    message_box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    roles = QMessageBox.ButtonRole
    callbacks_by_button = {
        message_box.addButton(format_caption(caption), roles.AcceptRole): callback
        for caption, callback in actions.items()
    }
    reject_button = message_box.addButton(
        format_caption(_("Cancel") if actions else _("Close")), roles.RejectRole
    )
    message_box.setDefaultButton(next(iter(callbacks_by_button), reject_button))
    for button, callback in callbacks_by_button.items():
        button.clicked.connect(lambda _checked=False, callback=callback: callback())
    message_box.open()


class FormDialog(QDialog):
    """A dialog with Cancel and accept buttons below `body_layout`. It is deleted when closed."""

    def __init__(self, parent: QWidget, title: Text, accept_text: Message) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(translate_text(title))
        self.setMinimumWidth(560)
        self.body_layout = create_vbox()
        self.accept_button = create_button(accept_text, self.accept, "primary")
        self.setLayout(
            create_vbox(
                self.body_layout,
                create_hbox(STRETCH, create_button(_("Cancel"), self.reject), self.accept_button),
            )
        )
        self.accept_button.setDefault(True)


class ReasonDialog(FormDialog):
    """Prompts for a reason, which must not be blank."""

    def __init__(self, parent: QWidget, title: Message, prompt: Message) -> None:
        super().__init__(parent, title, _("Record"))
        self.reason_edit = QLineEdit()
        self.reason_edit.setAccessibleName(translate_text(_("Reason")))
        self.reason_edit.textChanged.connect(
            lambda text: self.accept_button.setEnabled(bool(text.strip()))
        )
        self.accept_button.setEnabled(False)
        self.body_layout.addWidget(create_label(prompt))
        self.body_layout.addWidget(self.reason_edit)
        self.reason_edit.setFocus()
