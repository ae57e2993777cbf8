"""The dialog that overrides how one column is parsed."""

from typing import Unpack

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QFormLayout, QLineEdit, QListWidget, QWidget

from engine.api.requests.data import GetColumnLevels
from engine.api.responses.preparation import ColumnLevels
from engine.config.patches import (
    ColumnPatch,
    build_column_patch,
)
from engine.config.study import ColumnConfig, ColumnType
from engine.config.titles import COLUMN_TYPE_TITLES
from engine.core.messages import _
from gui.dialogs.config_dialog import ConfigDialog, open_dialog_on_result
from gui.document_model import DocumentModel
from gui.text import format_caption, split_semicolon_list, translate_text
from gui.widgets.basics import (
    STRETCH,
    ValueComboBox,
    create_button,
    create_hbox,
    create_label,
    create_panel,
    create_vbox,
)
from gui.widgets.lists import format_with_row_count

_AUTO_DETECT_OPTION = (None, _("As found"))
_PARSING_FIELD_NAMES = (
    "kind",
    "decimal_mark",
    "date_order",
    "order",
    "merges",
    "missing",
    "not_missing",
    "tick_all",
)


def open_column_dialog(parent: QWidget, document_model: DocumentModel, column_name: str) -> None:
    open_dialog_on_result(
        parent,
        document_model,
        GetColumnLevels(document_model.document, column_name),
        lambda levels: ColumnDialog(parent, document_model, column_name, levels),
    )


class ColumnDialog(ConfigDialog):
    """Edits the parsing fields of a `ColumnConfig`, including level order and merged levels."""

    def __init__(
        self, parent: QWidget, document_model: DocumentModel, column_name: str, levels: ColumnLevels
    ) -> None:
        super().__init__(parent, _("How this column is read"), _("Apply"))
        self._document_model, self._column_name, self._levels = document_model, column_name, levels
        column_config = document_model.config.get_column_config(column_name)
        self._merges = dict(column_config.merges)
        self._level_names = list(levels.counts)
        self._level_counts = dict(levels.counts)
        self._level_order = column_config.order

        self.column_type_combo = ValueComboBox()
        self.decimal_mark_combo = ValueComboBox()
        self.date_order_combo = ValueComboBox()
        self.multi_select_combo = ValueComboBox()
        detected_option = (None, _("As found: {type}", type=COLUMN_TYPE_TITLES[levels.column_type]))
        self.column_type_combo.set_options(
            [
                _AUTO_DETECT_OPTION if column_config.kind else detected_option,
                *COLUMN_TYPE_TITLES.items(),
            ],
            column_config.kind,
        )
        decimal_mark_options = [(".", _("Point: 1,234.5")), (",", _("Comma: 1.234,5"))]
        self.decimal_mark_combo.set_options(
            [_AUTO_DETECT_OPTION, *decimal_mark_options], column_config.decimal_mark
        )
        date_order_options = [
            ("day_first", _("Day first: 31/12")),
            ("month_first", _("Month first: 12/31")),
        ]
        self.date_order_combo.set_options(
            [_AUTO_DETECT_OPTION, *date_order_options], column_config.date_order
        )
        self.multi_select_combo.set_options(
            [_AUTO_DETECT_OPTION, (True, _("Yes")), (False, _("No"))], column_config.tick_all
        )
        placeholder = translate_text(_("Separate values with semicolons"))
        self.missing_edit = QLineEdit("; ".join(column_config.missing), placeholderText=placeholder)
        self.not_missing_edit = QLineEdit(
            "; ".join(column_config.not_missing), placeholderText=placeholder
        )
        self.setMinimumWidth(660)
        form_layout = QFormLayout()
        form_layout.setVerticalSpacing(5)
        for title, widget in (
            (_("Type"), self.column_type_combo),
            (_("Decimal mark"), self.decimal_mark_combo),
            (_("Dates"), self.date_order_combo),
            (_("Several ticked options in a cell"), self.multi_select_combo),
            (_("Values that mean missing"), self.missing_edit),
            (_("Values that do not mean missing"), self.not_missing_edit),
        ):
            form_layout.addRow(create_label(title, word_wrap=False), widget)
            widget.setAccessibleName(translate_text(title))
        self.body_layout.addWidget(create_label(column_name, "heading"))
        self.body_layout.addLayout(form_layout)

        self.level_list = QListWidget()
        self.level_list.setAccessibleName(translate_text(_("Values")))
        self.level_list.setWordWrap(True)
        self.level_list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.level_list.setSelectionMode(QListWidget.SelectionMode.ExtendedSelection)
        self.ordered_checkbox = QCheckBox(
            format_caption(_("The values run from lowest to highest in this order"))
        )
        self.ordered_checkbox.setChecked(levels.is_ordered)
        self.ordered_checkbox.setEnabled(levels.column_type is not ColumnType.TERM)
        self.move_up_button = create_button(_("Move up"), lambda: self._move_current_level(-1))
        self.move_down_button = create_button(_("Move down"), lambda: self._move_current_level(1))
        self.merge_button = create_button(_("Merge selected"), self._merge_selected_levels)
        levels_panel = create_panel(
            create_vbox(
                create_hbox(
                    self.level_list,
                    create_vbox(
                        self.move_up_button, self.move_down_button, self.merge_button, STRETCH
                    ),
                ),
                self.ordered_checkbox,
            )
        )
        self.body_layout.addWidget(levels_panel)
        levels_panel.setVisible(
            bool(self._level_names) and levels.column_type in (ColumnType.CATEGORY, ColumnType.TERM)
        )
        self.body_layout.addLayout(
            create_hbox(
                create_button(_("Forget my changes to this column"), self._reset_overrides), STRETCH
            )
        )
        self.level_list.itemSelectionChanged.connect(
            lambda: self.merge_button.setEnabled(len(self.level_list.selectedIndexes()) > 1)
        )
        self._populate_level_list(0)
        self.accepted.connect(self._apply_changes)

    def _populate_level_list(self, current_index: int) -> None:
        self.level_list.clear()
        for name in self._level_names:
            self.level_list.addItem(
                translate_text(format_with_row_count(name, self._level_counts[name]))
            )
        self.level_list.setCurrentRow(current_index)

    def _move_current_level(self, offset: int) -> None:
        level_index = self.level_list.currentRow()
        if 0 <= level_index + offset < len(self._level_names):
            self._level_names.insert(level_index + offset, self._level_names.pop(level_index))
            self.ordered_checkbox.setChecked(True)
            self._level_order = tuple(self._level_names)
            self._populate_level_list(level_index + offset)

    def _merge_selected_levels(self) -> None:
        """Merge the selected levels into the most frequent of them."""
        selected_levels = [
            self._level_names[index.row()] for index in self.level_list.selectedIndexes()
        ]
        if len(selected_levels) < 2:
            return
        target_level, *source_levels = sorted(
            selected_levels, key=lambda name: -self._level_counts[name]
        )
        for source_level in source_levels:
            self._level_names.remove(source_level)
            self._level_counts[target_level] += self._level_counts[source_level]
            redirected_merges = {
                source: target_level
                for source, target in self._merges.items()
                if target == source_level
            }
            self._merges |= {**redirected_merges, source_level: target_level}
        self._populate_level_list(self._level_names.index(target_level))

    def _apply_changes(self) -> None:
        order = self._level_order and tuple(self._level_names)
        if self.ordered_checkbox.isChecked() != self._levels.is_ordered:
            order = tuple(self._level_names) if self.ordered_checkbox.isChecked() else ()
        self._patch_column(
            kind=self.column_type_combo.value,
            decimal_mark=self.decimal_mark_combo.value,
            date_order=self.date_order_combo.value,
            order=order,
            merges=self._merges,
            missing=split_semicolon_list(self.missing_edit.text()),
            not_missing=split_semicolon_list(self.not_missing_edit.text()),
            tick_all=self.multi_select_combo.value,
        )

    def _reset_overrides(self) -> None:
        # In a patch, a `ColumnConfig` replaces the existing one, whereas a mapping merges into it.
        column_config = self._document_model.config.get_column_config(self._column_name)
        retained_fields = column_config.model_dump(exclude=set(_PARSING_FIELD_NAMES))
        self._document_model.patch_config(
            {"columns": {self._column_name: ColumnConfig(**retained_fields)}}
        )
        self.reject()

    def _patch_column(self, **column_fields: Unpack[ColumnPatch]) -> None:
        self._document_model.patch_config(build_column_patch(self._column_name, **column_fields))
