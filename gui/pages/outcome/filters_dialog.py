"""The dialog for the study population: row filters and the unit of analysis."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtWidgets import QCheckBox, QLineEdit, QWidget

from engine.api.requests.data import GetColumnLevels
from engine.api.responses.preparation import ColumnLevels
from engine.config.inclusion import FilterConfig, describe_filter
from engine.config.study import ColumnType
from engine.config.titles import UNIT_TITLES
from engine.core.messages import _
from gui.dialogs.config_dialog import ConfigDialog
from gui.document_model import DocumentModel
from gui.text import format_caption, format_tooltip, split_semicolon_list, translate_text
from gui.widgets.basics import (
    STRETCH,
    ValueComboBox,
    create_button,
    create_field,
    create_hbox,
    create_label,
    create_panel,
    create_scroll_area,
    create_vbox,
    replace_layout_items,
)
from gui.widgets.column_names import ColumnComboBox
from gui.widgets.lists import CheckableValueList, create_removable_row
from gui.widgets.tab_order import update_tab_order

_FILTER_MODE_TITLES = {False: _("Keep only these rows"), True: _("Leave out these rows")}


class FiltersDialog(ConfigDialog):
    """Edits a copy of the filters and the unit of analysis, and applies them on acceptance."""

    def __init__(
        self,
        parent: QWidget,
        document_model: DocumentModel,
        column_names: Sequence[str],
        has_student_column: bool,
    ) -> None:
        super().__init__(parent, _("Who is included"), _("Apply"))
        self._document_model, self._filters = document_model, list(document_model.config.filters)
        self.unit_combo = ValueComboBox()
        self.unit_combo.set_options(UNIT_TITLES.items(), document_model.config.analysis_unit)
        self.unit_combo.setEnabled(has_student_column)
        self.column_combo, self.mode_combo = ColumnComboBox(self._request_levels), ValueComboBox()
        self.column_combo.setPlaceholderText(translate_text(_("Choose a column")))
        self.column_combo.set_column_names(column_names, None)
        self.mode_combo.setAccessibleName(translate_text(_("Keep or leave out")))
        self.mode_combo.set_options(_FILTER_MODE_TITLES.items(), False)
        self.value_list = CheckableValueList(_("Values"))
        self.values_edit = QLineEdit(
            placeholderText=translate_text(_("Separate values with semicolons"))
        )
        self.values_edit.setAccessibleName(translate_text(_("Values")))
        self.minimum_edit, self.maximum_edit = QLineEdit(), QLineEdit()
        self._range_panel = create_panel(
            create_hbox(
                create_field(_("From"), self.minimum_edit), create_field(_("to"), self.maximum_edit)
            )
        )
        self.erase_checkbox = QCheckBox(format_caption(_("The rows left out are tests or errors")))
        erase_tooltip = _(
            "Otherwise a row that is left out can still show that its student stayed."
        )
        self.erase_checkbox.setToolTip(format_tooltip(erase_tooltip))
        self.add_button = create_button(_("Add another filter"), self._add_draft_filters)
        self._filters_layout = create_vbox(spacing=4)
        editor_layout = create_vbox(
            create_hbox(create_field(_("Column"), self.column_combo), self.mode_combo, STRETCH),
            self.value_list,
            self.values_edit,
            self._range_panel,
            create_hbox(self.erase_checkbox, STRETCH, self.add_button),
        )
        unit_explanation = _(
            "A person stayed if any of their rows stayed, so a change of programme is not leaving. "
            "Filters look at each person's first row."
        )
        if not has_student_column:
            unit_explanation = _("No column identifies the students, so each row counts once.")
        self.body_layout.addLayout(
            create_hbox(create_field(_("Count once"), self.unit_combo), STRETCH)
        )
        self.body_layout.addWidget(create_label(unit_explanation, "muted"))
        self.body_layout.addWidget(create_label(_("Filters"), "heading"))
        self._filters_scroll_area = scroll_area = create_scroll_area(
            create_panel(create_vbox(self._filters_layout, STRETCH)), _("Filters")
        )
        self.body_layout.addWidget(scroll_area, 1)
        self.body_layout.addWidget(create_panel(editor_layout, "card", margin=10))
        self.setMinimumWidth(680)
        self.value_list.setMaximumHeight(170)
        self._show_levels(None)
        self._populate_filter_list()
        self.accepted.connect(self._apply_changes)

    def _request_levels(self, column_name: str) -> None:
        self._show_levels(None)
        self._document_model.engine_client.submit_request(
            self, GetColumnLevels(self._document_model.document, column_name), self._show_levels
        )

    def _show_levels(self, levels: ColumnLevels | None) -> None:
        """Show the inputs that suit the column's `levels`, or none if `levels` is `None`."""
        supports_range = levels is not None and levels.column_type in (
            ColumnType.NUMBER,
            ColumnType.DATE,
            ColumnType.TERM,
        )
        value_counts = (
            dict(levels.counts) if levels and levels.column_type is not ColumnType.DATE else {}
        )
        self.value_list.set_options(
            value_counts, levels.missing_count if levels and value_counts else 0
        )
        self.value_list.setVisible(bool(value_counts))
        self.values_edit.setVisible(levels is not None and not value_counts and not supports_range)
        self._range_panel.setVisible(supports_range)
        self.add_button.setEnabled(levels is not None)
        self.erase_checkbox.setEnabled(levels is not None)
        for line_edit in (self.values_edit, self.minimum_edit, self.maximum_edit):
            line_edit.clear()
        is_date = levels is not None and levels.column_type is ColumnType.DATE
        for line_edit in (self.minimum_edit, self.maximum_edit):
            line_edit.setPlaceholderText(translate_text(_("as 2024-12-31")) if is_date else "")
        self.adjustSize()

    def _build_draft_filters(self) -> list[FilterConfig]:
        """Return the value filter and the range filter in the editor, omitting empty ones.

        Apply includes them, even if the user has not added them to the list.
        """
        if self.column_combo.value is None:
            return []
        create_filter = partial(
            FilterConfig,
            column=self.column_combo.value,
            exclude=self.mode_combo.value,
            erase=self.erase_checkbox.isChecked(),
        )
        values = self.value_list.get_checked_values() or split_semicolon_list(
            self.values_edit.text()
        )
        minimum, maximum = (
            line_edit.text().strip() or None for line_edit in (self.minimum_edit, self.maximum_edit)
        )
        value_filters = [create_filter(values=values)] if values else []
        return value_filters + (
            [create_filter(lowest=minimum, highest=maximum)] if minimum or maximum else []
        )

    def _add_draft_filters(self) -> None:
        self._filters += self._build_draft_filters()
        self.column_combo.setCurrentIndex(-1)
        self._populate_filter_list()
        self._show_levels(None)
        self.column_combo.setFocus()

    def _remove_filter(self, filter_index: int) -> None:
        del self._filters[filter_index]
        self._populate_filter_list()

    def _populate_filter_list(self) -> None:
        indexed_descriptions = enumerate(map(describe_filter, self._filters))
        filter_rows = [
            create_removable_row(description, partial(self._remove_filter, index))
            for index, description in indexed_descriptions
        ]
        replace_layout_items(
            self._filters_layout,
            filter_rows or [create_label(_("None yet, so everyone is included."), "muted")],
        )
        self._filters_scroll_area.setMinimumHeight(min(50 * max(1, len(filter_rows)), 150))
        update_tab_order(self)
        self.adjustSize()

    def _apply_changes(self) -> None:
        config = self._document_model.config
        unit = (
            config.unit if self.unit_combo.value is config.analysis_unit else self.unit_combo.value
        )
        self._document_model.patch_config(
            {"filters": [*self._filters, *self._build_draft_filters()], "unit": unit}
        )
