"""The titles of a source's settings, and a form that edits them without reading the file."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, cast

from PySide6.QtWidgets import QCheckBox, QWidget

from engine.api.requests.scoring import GetCohortSheetNames
from engine.config.patches import SourcePatch
from engine.config.study import SourceConfig
from engine.core.messages import Text, _
from gui.document_model import DocumentModel
from gui.text import format_caption, translate_text
from gui.widgets.basics import (
    STRETCH,
    IntegerSpinBox,
    ValueComboBox,
    create_field,
    create_hbox,
    create_panel,
    create_vbox,
)

MAX_ROW_NUMBER = 9_999_999
SEPARATOR_TITLES = {",": _("Comma"), ";": _("Semicolon"), "\t": _("Tab"), "|": _("Bar")}
HEADER_ROW_COUNT_TITLES = {0: _("None"), 1: _("One row"), 2: _("Two rows"), 3: _("Three rows")}
HIDDEN_ROWS_TITLES = {"include": _("Read all the rows"), "exclude": _("Read only the visible rows")}
_ENCODING_TITLES: dict[str, Text] = {
    "cp1252": _("Unicode or Windows"),
    "cp850": "DOS (850)",
    "cp437": "DOS (437)",
    "cp860": "DOS (860)",
    "mac-roman": "Mac (Roman)",
    "iso8859-15": "ISO 8859-15",
    "cp1250": "Windows-1250",
}
_AUTOMATIC_TITLE = _("Automatic")


def show_encoding(
    combo: ValueComboBox, encoding: str | None, default: str | None = "cp1252"
) -> None:
    """List the usual encodings and `encoding` in `combo`. None selects `default`."""
    titles: dict[str | None, Text] = {} if default else {None: _AUTOMATIC_TITLE}
    titles.update(_ENCODING_TITLES.items())
    if encoding:
        titles.setdefault(encoding, encoding)
    combo.set_options(titles.items(), encoding or default)


def build_sheet_patch(sheet_name: str | None) -> SourcePatch:
    """Return a patch that selects `sheet_name` and clears the settings of the previous sheet."""
    return {
        "sheet": sheet_name,
        "first_row": None,
        "header_rows": None,
        "last_row": None,
        "keep_rows": (),
        "hidden_rows": None,
    }


class SourceOptionsForm(QWidget):
    """Edits a `SourceConfig`. It needs no layout, so it also serves a file that fails to read."""

    def __init__(
        self,
        document_model: DocumentModel,
        on_patch: Callable[[SourcePatch], object],
        *,
        has_sheet_field: bool = True,
    ) -> None:
        super().__init__()
        self._document_model, self._on_patch = document_model, on_patch
        self._has_sheet_field = has_sheet_field
        self._source: SourceConfig | None = None
        self.sheet_combo = ValueComboBox(lambda sheet_name: on_patch(build_sheet_patch(sheet_name)))
        self.separator_combo = ValueComboBox(partial(self._set_field, "separator"))
        self.encoding_combo = ValueComboBox(partial(self._set_field, "encoding"))
        self.hidden_rows_combo = ValueComboBox(partial(self._set_field, "hidden_rows"))
        self.header_rows_combo = ValueComboBox(partial(self._set_field, "header_rows"))
        self.first_row_spin = self._create_row_spin("first_row")
        self.last_row_spin = self._create_row_spin("last_row")
        self._sheet_field = create_panel(create_field(_("Sheet"), self.sheet_combo))
        self._text_fields = create_panel(
            create_hbox(
                create_field(_("Separator"), self.separator_combo),
                create_field(_("Encoding"), self.encoding_combo),
            )
        )
        self._hidden_rows_field = create_panel(
            create_field(_("Hidden rows"), self.hidden_rows_combo)
        )
        self._fields_panel = create_panel(
            create_vbox(
                create_hbox(self._sheet_field, self._text_fields, self._hidden_rows_field, STRETCH),
                create_hbox(
                    create_field(_("First row"), self.first_row_spin),
                    create_field(_("Header"), self.header_rows_combo),
                    create_field(_("Last row"), self.last_row_spin),
                    STRETCH,
                ),
                spacing=4,
            )
        )
        self.expand_checkbox = QCheckBox(format_caption(_("Change how the file is read")))
        self.expand_checkbox.toggled.connect(lambda: self.show_source(self._source))
        layout = create_vbox(self.expand_checkbox, self._fields_panel, spacing=4)
        layout.setContentsMargins(0, 0, 0, 0)
        self.setLayout(layout)
        self.hide()

    def show_source(self, source: SourceConfig | None) -> None:
        """Show the settings of `source`, or hide if it is None."""
        self._source = source
        self.setVisible(source is not None)
        self._fields_panel.setVisible(self.expand_checkbox.isChecked())
        if source is None or not self.expand_checkbox.isChecked():
            return
        _show_options(self.separator_combo, SEPARATOR_TITLES, source.separator)
        _show_options(self.header_rows_combo, HEADER_ROW_COUNT_TITLES, source.header_rows)
        show_encoding(self.encoding_combo, source.encoding, default=None)
        _show_options(self.hidden_rows_combo, HIDDEN_ROWS_TITLES, source.hidden_rows)
        self.first_row_spin.set_value_silently(source.first_row or 0)
        self.last_row_spin.set_value_silently(source.last_row or 0)
        self._document_model.engine_client.submit_request(
            self,
            GetCohortSheetNames(self._document_model.document, source.path),
            self._show_sheets,
            lambda _finding: self._show_sheets(()),
        )

    def _show_sheets(self, sheet_names: tuple[str, ...]) -> None:
        titles = {name: name for name in sheet_names}
        _show_options(self.sheet_combo, titles, self._source and self._source.sheet)
        self._sheet_field.setVisible(self._has_sheet_field and len(sheet_names) > 1)
        self._text_fields.setVisible(not sheet_names)

    def _create_row_spin(self, field: str) -> IntegerSpinBox:
        spin = IntegerSpinBox(0, MAX_ROW_NUMBER, lambda row: self._set_field(field, row or None))
        spin.setSpecialValueText(translate_text(_AUTOMATIC_TITLE))
        return spin

    def _set_field(self, field: str, value: object) -> None:
        self._on_patch(cast(SourcePatch, {field: value}))


def _show_options(combo: ValueComboBox, titles: Mapping[Any, Text], value: object) -> None:
    combo.set_options([(None, _AUTOMATIC_TITLE), *titles.items()], value)
