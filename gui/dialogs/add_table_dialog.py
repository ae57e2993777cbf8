"""The dialog that adds a secondary table to stack, join or aggregate, or of degrees."""

from PySide6.QtWidgets import QCheckBox, QLayout, QRadioButton, QWidget

from engine.api.requests.data import GetSheetNames, SuggestJoin
from engine.api.responses.preparation import JoinSuggestion
from engine.config.study import DegreeConfig, JoinConfig, SourceConfig
from engine.core.findings import Finding
from engine.core.messages import _
from gui.dialogs.aggregation_dialog import open_aggregation_dialog
from gui.dialogs.config_dialog import ConfigDialog
from gui.document_model import DocumentModel
from gui.text import format_caption, translate_text
from gui.widgets.basics import (
    STRETCH,
    ValueComboBox,
    create_button,
    create_field,
    create_hbox,
    create_label,
    create_panel,
    create_vbox,
    replace_layout_items,
)
from gui.widgets.column_names import ColumnComboBox
from gui.widgets.findings import FindingList
from gui.widgets.tab_order import update_tab_order


class AddTableDialog(ConfigDialog):
    """Asks how to combine `source` with the main table, preselecting the engine's suggestion."""

    def __init__(
        self,
        parent: QWidget,
        document_model: DocumentModel,
        source: SourceConfig,
        *,
        is_degree_table: bool = False,
    ) -> None:
        super().__init__(parent, _("Add a table"), _("Add"))
        self._document_model, self._source, self._parent_widget = document_model, source, parent
        self._is_degree_table = is_degree_table
        self._join_suggestion: JoinSuggestion | None = None
        self.key_combos: list[tuple[ColumnComboBox, ColumnComboBox]] = []
        self._summary_label = create_label(_("Reading…"), "strong")
        self._error_list = FindingList(document_model.patch_config)
        self.sheet_combo = ValueComboBox(self._load_sheet)
        self._sheet_row = create_panel(
            create_hbox(create_field(_("Sheet"), self.sheet_combo), STRETCH)
        )
        self.stack_radio = QRadioButton(
            format_caption(_("More students, with the same columns: add the rows below"))
        )
        self.join_radio = QRadioButton(
            format_caption(_("More columns about the same students: match the rows"))
        )
        self.aggregate_radio = QRadioButton(
            format_caption(_("Many rows for each student, such as subjects: summarise them"))
        )
        self.degrees_radio = QRadioButton(
            format_caption(_("Degrees: these students graduated, and are not leavers"))
        )
        self.degree_key_combos = [
            ColumnComboBox(lambda _name: self._update_accept_button()) for _side in range(2)
        ]
        self.degree_term_combo = ColumnComboBox(lambda _name: None)
        self._degrees_panel = create_panel(
            create_vbox(
                create_hbox(
                    create_field(_("Student in my table"), self.degree_key_combos[0]),
                    create_field(_("In the new table"), self.degree_key_combos[1]),
                    STRETCH,
                ),
                create_hbox(
                    create_field(_("Term or date of the degree"), self.degree_term_combo), STRETCH
                ),
            ),
            "card",
            margin=10,
        )
        self.degrees_radio.toggled.connect(self._degrees_panel.setVisible)
        self.degrees_radio.toggled.connect(lambda: self._update_accept_button())
        self._degrees_panel.hide()
        self.drop_unmatched_checkbox = QCheckBox(
            format_caption(_("Leave out rows that find no match"))
        )
        self._key_rows_layout = create_vbox(spacing=6)
        self._join_panel = create_panel(
            create_vbox(
                create_label(_("Rows match when these columns are equal:")),
                self._key_rows_layout,
                create_hbox(
                    create_button(_("Match on another column"), self._add_key_row), STRETCH
                ),
                self.drop_unmatched_checkbox,
            ),
            "card",
            margin=10,
        )
        self.join_radio.toggled.connect(self._join_panel.setVisible)
        self.join_radio.toggled.connect(lambda: self._update_accept_button())
        self._join_panel.hide()
        self.body_layout.addLayout(
            create_vbox(
                self._summary_label,
                self._sheet_row,
                self._error_list,
                self.stack_radio,
                self.join_radio,
                self._join_panel,
                self.aggregate_radio,
                self.degrees_radio,
                self._degrees_panel,
                STRETCH,
            )
        )
        if layout := self.layout():
            layout.setSizeConstraint(QLayout.SizeConstraint.SetMinimumSize)
        self.accepted.connect(self._add_table)
        self._sheet_row.hide()
        self.accept_button.setEnabled(False)
        document_model.engine_client.submit_request(
            self,
            GetSheetNames(document_model.document, source.path),
            self._show_sheets,
            self._show_error,
        )

    def _show_sheets(self, sheet_names: tuple[str, ...]) -> None:
        self.sheet_combo.set_options(((name, name) for name in sheet_names), self._source.sheet)
        self._sheet_row.setVisible(len(sheet_names) > 1)
        self._load_sheet(self._source.sheet)

    def _load_sheet(self, sheet_name: str | None) -> None:
        source = self._source.model_copy(update={"sheet": sheet_name})
        self.accept_button.setEnabled(False)
        self._document_model.engine_client.submit_request(
            self,
            SuggestJoin(self._document_model.document, source),
            self._show_join_suggestion,
            self._show_error,
        )

    def _show_join_suggestion(self, join_suggestion: JoinSuggestion) -> None:
        self._join_suggestion, layout = join_suggestion, join_suggestion.layout
        self._source = self._source.model_copy(update={"sheet": layout.sheet_name})
        self.sheet_combo.set_options(
            ((name, name) for name in layout.sheet_names), layout.sheet_name
        )
        size_text = _(
            "{file}. Rows: {rows}. Columns: {columns}.",
            file=layout.file_name,
            rows=layout.row_count,
            columns=len(layout.column_names),
        )
        self._summary_label.setText(translate_text(size_text))
        self._error_list.show_findings(())
        keyed_radio = self.aggregate_radio if join_suggestion.is_one_to_many else self.join_radio
        (self.stack_radio if join_suggestion.has_same_columns else keyed_radio).setChecked(True)
        degrees = join_suggestion.degrees
        key_names = degrees.key_pairs[0] if degrees.key_pairs else (None, None)
        column_lists = join_suggestion.main_column_names, layout.column_names
        for combo, names, name in zip(self.degree_key_combos, column_lists, key_names, strict=True):
            combo.set_column_names(names, name)
        self.degree_term_combo.set_column_names(
            layout.column_names, degrees.term_column, allow_none=True
        )
        if self._is_degree_table or degrees.is_degree_table:
            self.degrees_radio.setChecked(True)
        self.key_combos = []
        replace_layout_items(self._key_rows_layout, ())
        for left_column, right_column in join_suggestion.key_pairs or ((None, None),):
            self._add_key_row(left_column, right_column)
        self.focus_first_control()

    def _add_key_row(self, left_column: str | None = None, right_column: str | None = None) -> None:
        """Add selectors for a join key: `left_column` is the main table's, or `None` if unset."""
        if self._join_suggestion is None:
            return
        left_combo, right_combo = (
            ColumnComboBox(lambda _name: self._update_accept_button()) for _side in range(2)
        )
        left_combo.set_column_names(
            self._join_suggestion.main_column_names, left_column, allow_none=True
        )
        right_combo.set_column_names(
            self._join_suggestion.layout.column_names, right_column, allow_none=True
        )
        self.key_combos.append((left_combo, right_combo))
        self._key_rows_layout.addWidget(
            create_panel(
                create_hbox(
                    create_field(_("In my table"), left_combo),
                    create_field(_("In the new table"), right_combo),
                    STRETCH,
                )
            )
        )
        update_tab_order(self)
        self._update_accept_button()

    def _get_key_pairs(self) -> tuple[tuple[str, str], ...]:
        return tuple(
            (left_combo.value, right_combo.value)
            for left_combo, right_combo in self.key_combos
            if left_combo.value and right_combo.value
        )

    def _update_accept_button(self) -> None:
        has_required_keys = not self.join_radio.isChecked() or bool(self._get_key_pairs())
        if self.degrees_radio.isChecked():
            has_required_keys = all(combo.value for combo in self.degree_key_combos)
        self.accept_button.setEnabled(self._join_suggestion is not None and has_required_keys)

    def _show_error(self, finding: Finding) -> None:
        self._join_suggestion = None
        self._summary_label.clear()
        self._error_list.show_findings([finding])

    def _add_table(self) -> None:
        config = self._document_model.config
        if self.stack_radio.isChecked():
            self._document_model.patch_config({"stacked": (*config.stacked, self._source)})
        elif self.degrees_radio.isChecked():
            left_combo, right_combo = self.degree_key_combos
            degrees = DegreeConfig(
                source=self._source,
                keys=((left_combo.value, right_combo.value),),
                term=self.degree_term_combo.value,
            )
            self._document_model.patch_config({"degrees": degrees})
        elif self.aggregate_radio.isChecked():
            open_aggregation_dialog(self._parent_widget, self._document_model, self._source)
        else:
            drop_unmatched = self.drop_unmatched_checkbox.isChecked()
            join = JoinConfig(
                source=self._source, keys=self._get_key_pairs(), drop_unmatched=drop_unmatched
            )
            self._document_model.patch_config({"joins": (*config.joins, join)})
