"""The dialog for internal errors."""

from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QDialog, QPlainTextEdit, QWidget

from engine.core.errors import InternalError
from engine.core.messages import _
from gui.text import translate_text
from gui.widgets.basics import STRETCH, create_button, create_hbox, create_label, create_vbox


class ErrorDialog(QDialog):
    """Shows the message of an `InternalError`, and its diagnostics for copying."""

    def __init__(self, parent: QWidget, error: InternalError) -> None:
        super().__init__(parent)
        self.setWindowTitle(translate_text(_("Something went wrong")))
        self.report_edit = QPlainTextEdit(error.diagnostics, readOnly=True, tabChangesFocus=True)
        self.report_edit.setAccessibleName(translate_text(_("Report")))
        advice = _(
            "The study is still open: save it, then try again. If it happens again, send this "
            "report to whoever looks after Permanencia. It holds no student data."
        )
        copy_button = create_button(
            _("Copy the report"), lambda: QGuiApplication.clipboard().setText(error.diagnostics)
        )
        button_layout = create_hbox(
            copy_button, STRETCH, create_button(_("Close"), self.accept, "primary")
        )
        self.setLayout(
            create_vbox(
                create_label(error.finding.message, "strong"),
                create_label(advice),
                self.report_edit,
                button_layout,
            )
        )
        self.resize(620, 380)
        self.finished.connect(self.deleteLater)


def show_error_dialog(window: QWidget, error: InternalError) -> None:
    """Open an `ErrorDialog` unless one is visible, since an error may recur on every repaint."""
    if not any(dialog.isVisible() for dialog in window.findChildren(ErrorDialog)):
        ErrorDialog(window, error).open()
