"""Placeholder text for an empty table or list."""

from PySide6.QtCore import QObject, Qt, Slot
from PySide6.QtWidgets import QAbstractItemView
from shiboken6 import isValid

from engine.core.messages import Text
from gui.text import translate_text
from gui.widgets.basics import create_label, create_vbox


class EmptyStateOverlay(QObject):
    """Shows a label over `view` while its model has no rows."""

    def __init__(self, view: QAbstractItemView, text: Text = "") -> None:
        super().__init__(view)
        self.label = label = create_label(text, "muted")
        label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        label.setMargin(16)
        view.viewport().setLayout(create_vbox(label))
        self._model = model = view.model()
        for signal in (model.modelReset, model.rowsInserted, model.rowsRemoved):
            signal.connect(self._update_visibility)
        self._update_visibility()

    def set_text(self, text: Text) -> None:
        self.label.setText(translate_text(text))

    @Slot()
    def _update_visibility(self) -> None:
        if isValid(self.label):
            self.label.setHidden(self._model.rowCount() > 0)
