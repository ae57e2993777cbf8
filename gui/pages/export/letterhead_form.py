"""The office name, logo and export language. They are user preferences, shared by all studies."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QLineEdit, QWidget

from engine.api.requests.exports import ExportOptions
from engine.core.messages import LANGUAGE_NAMES, LOCALES, Language, _
from gui.dialogs.file_dialogs import choose_file
from gui.preferences import get_preference, set_preference
from gui.text import get_language, translate_text
from gui.widgets.basics import (
    STRETCH,
    ValueComboBox,
    create_button,
    create_field,
    create_hbox,
    create_label,
    create_vbox,
)

_IMAGE_FILE_TYPES = {_("Pictures"): ".png .jpg .jpeg .gif .bmp .tif .tiff .webp"}


def get_export_language() -> Language:
    """Return the preferred export language, or the interface language if none is valid."""
    return next(
        (code for code in LOCALES if code == get_preference("export_language")), get_language()
    )


def get_export_options() -> ExportOptions:
    """Return the export language, office name and logo path from the user's preferences."""
    logo_path = get_preference("logo")
    return ExportOptions(
        get_export_language(), get_preference("office"), Path(logo_path) if logo_path else None
    )


class LetterheadForm(QWidget):
    """Edits the export preferences, and saves each change immediately."""

    def __init__(self) -> None:
        super().__init__()
        self.office_edit = QLineEdit(get_preference("office"), maxLength=120)
        self.office_edit.setPlaceholderText(translate_text(_("Optional")))
        self.office_edit.setFixedWidth(340)
        self.office_edit.textChanged.connect(partial(set_preference, "office"))
        self.language_combo = ValueComboBox(partial(set_preference, "export_language"))
        self.language_combo.set_options(LANGUAGE_NAMES.items(), get_export_language())
        self._logo_label = create_label(style_name="muted", word_wrap=False)
        self.choose_logo_button = create_button(_("Choose a logo…"), self._choose_logo)
        self._remove_logo_button = create_button(_("Remove"), partial(self._set_logo, ""), "quiet")
        office_field = create_field(_("Office"), self.office_edit)
        layout = create_vbox(
            create_hbox(
                office_field,
                self.choose_logo_button,
                self._logo_label,
                self._remove_logo_button,
                STRETCH,
            ),
            create_hbox(create_field(_("Language of the exports"), self.language_combo), STRETCH),
            spacing=12,
        )
        layout.setContentsMargins(0, 0, 0, 0)
        self.setLayout(layout)
        self._show_logo(get_preference("logo"))

    def _choose_logo(self) -> None:
        if path := choose_file(self, _("Choose a logo"), _IMAGE_FILE_TYPES):
            self._set_logo(path)

    def _set_logo(self, path: str) -> None:
        set_preference("logo", path)
        self._show_logo(path)

    def _show_logo(self, path: str) -> None:
        self._logo_label.setText(Path(path).name)
        self._remove_logo_button.setVisible(bool(path))
