"""Base of the dialogs that edit the study's config, most of which need an engine response."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QPushButton, QWidget

from engine.api.requests.base import Query
from engine.core.findings import Finding
from engine.core.messages import _
from gui.dialogs.dialog import FormDialog
from gui.document_model import DocumentModel
from gui.widgets.findings import FindingList
from gui.widgets.tab_order import update_tab_order


class ConfigDialog(FormDialog):
    """Focuses its first control when shown. Enter accepts it unless another button has focus."""

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self.focus_first_control()

    def focus_first_control(self) -> None:
        """Focus the first tab stop, or the accept button if that tab stop is a button."""
        update_tab_order(self)
        self.accept_button.setDefault(True)
        widget = self.accept_button.nextInFocusChain()
        while widget is not None and widget is not self.accept_button:
            is_usable = widget.isVisible() and widget.isEnabled()
            if is_usable and widget.focusPolicy() & Qt.FocusPolicy.TabFocus:
                (self.accept_button if isinstance(widget, QPushButton) else widget).setFocus()
                return
            widget = widget.nextInFocusChain()


def open_dialog_on_result[Response](
    parent: QWidget,
    document_model: DocumentModel,
    query: Query[Response],
    dialog_factory: Callable[[Response], FormDialog],
) -> None:
    """Submit `query`, then open `dialog_factory(response)`, or a dialog with the query's error."""

    def show_error(finding: Finding) -> None:
        dialog = FormDialog(parent, _("This cannot be changed now"), _("Close"))
        finding_list = FindingList(document_model.patch_config)
        document_model.document_changed.connect(dialog.accept)
        dialog.body_layout.addWidget(finding_list)
        finding_list.show_findings([finding])
        dialog.open()

    document_model.engine_client.submit_request(
        parent, query, lambda response: dialog_factory(response).open(), show_error, topic="dialog"
    )
