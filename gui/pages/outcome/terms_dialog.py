"""The dialog for the term calendar: counted terms, their order, merges, months and year offset."""

import re

from PySide6.QtWidgets import QLineEdit, QListWidget, QWidget

from engine.api.requests.data import GetTermCalendar
from engine.api.responses.preparation import TermCalendarSummary
from engine.config.inclusion import TermConfig
from engine.config.patches import build_key_role_patch
from engine.config.study import ColumnRole
from engine.core.messages import _
from gui.dialogs.config_dialog import ConfigDialog, open_dialog_on_result
from gui.document_model import DocumentModel
from gui.text import translate_text
from gui.widgets.basics import (
    STRETCH,
    ValueComboBox,
    create_button,
    create_field,
    create_hbox,
    create_label,
    create_panel,
    create_vbox,
)
from gui.widgets.column_names import ColumnComboBox
from gui.widgets.empty_state import EmptyStateOverlay
from gui.widgets.lists import CheckableValueList

YEAR_OFFSET_LABELS = {
    0: _("Is the year in which the term, or its academic year, begins"),
    -1: _("Is a year ahead in autumn: Fall 2018 is written 2019"),
    1: _("Is a year behind in spring: Spring 2019 is written 2018"),
}


def open_terms_dialog(parent: QWidget, document_model: DocumentModel) -> None:
    """Request the term calendar, and open a `TermsDialog` when it arrives."""
    open_dialog_on_result(
        parent,
        document_model,
        GetTermCalendar(document_model.document),
        lambda summary: TermsDialog(parent, document_model, summary),
    )


class TermsDialog(ConfigDialog):
    """Edits the `TermConfig` and, unless the outcome rule counts terms, the term column."""

    def __init__(
        self, parent: QWidget, document_model: DocumentModel, summary: TermCalendarSummary
    ) -> None:
        super().__init__(parent, _("Terms"), _("Apply"))
        self._document_model, self._summary, self._parent_widget = document_model, summary, parent
        self._merges, self._is_reordered = list(document_model.config.terms.merges), False
        self._row_counts = {name: row_count for name, row_count, _is_counted in summary.terms}
        self.column_combo = ColumnComboBox(self._select_term_column)
        self.column_combo.setPlaceholderText(translate_text(_("Choose a column")))
        self.column_combo.set_column_names(summary.candidate_columns, summary.term_column)
        self.term_list = CheckableValueList(_("Terms"))
        self.term_list.setSelectionMode(QListWidget.SelectionMode.ExtendedSelection)
        self.term_list.setMinimumHeight(280)
        self.term_list.set_options(
            self._row_counts,
            checked_values={name for name, _row_count, is_counted in summary.terms if is_counted},
        )
        self.move_up_button = create_button(_("Move up"), lambda: self._move_current_term(-1))
        self.move_down_button = create_button(_("Move down"), lambda: self._move_current_term(1))
        self.merge_button = create_button(_("Merge selected"), self._merge_selected_terms)
        self.merge_button.setEnabled(False)
        self.term_list.itemSelectionChanged.connect(
            lambda: self.merge_button.setEnabled(len(self.term_list.selectedIndexes()) > 1)
        )
        for move_button in (self.move_up_button, self.move_down_button):
            move_button.setEnabled(bool(summary.terms))
        no_candidates_text = _(
            "No column was read as terms or dates. If the file has one, change its type on the "
            "Import page."
        )
        EmptyStateOverlay(
            self.term_list,
            _("Choose the column of terms.") if summary.candidate_columns else no_candidates_text,
        )
        self.start_months_edit = QLineEdit(
            "; ".join(map(str, summary.start_months or ())), placeholderText="2; 8"
        )
        self.start_months_edit.textChanged.connect(
            lambda: self.accept_button.setEnabled(self._parse_start_months() is not None)
        )
        self.year_offset_combo = ValueComboBox()
        self.year_offset_combo.set_options(YEAR_OFFSET_LABELS.items(), summary.year_offset)
        self.year_offset_combo.setMinimumWidth(240)
        year_offset_panel = create_panel(
            create_hbox(
                create_field(_("The year in a term's name"), self.year_offset_combo), STRETCH
            )
        )
        column_panel = create_panel(
            create_hbox(create_field(_("Terms come from"), self.column_combo), STRETCH)
        )
        start_months_panel = create_panel(
            create_field(_("Terms begin in months (1 to 12)"), self.start_months_edit)
        )
        explanation = _(
            "Earliest first. Untick a term that should not count, such as a summer school: whoever "
            "enters in it joins the next term, and nobody is absent for missing it."
        )
        self.body_layout.addWidget(column_panel)
        self.body_layout.addWidget(start_months_panel)
        self.body_layout.addWidget(year_offset_panel)
        self.body_layout.addWidget(create_label(explanation, "muted"))
        self.body_layout.addLayout(
            create_hbox(
                self.term_list,
                create_vbox(self.move_up_button, self.move_down_button, self.merge_button, STRETCH),
            )
        )
        self.body_layout.addLayout(
            create_hbox(
                create_button(_("Forget my changes to terms"), self._reset_overrides), STRETCH
            )
        )
        column_panel.setVisible(
            bool(summary.candidate_columns) and not document_model.config.counts_terms
        )
        start_months_panel.setVisible(summary.start_months is not None)
        year_offset_panel.setVisible(bool(summary.terms))
        self.accepted.connect(self._apply_changes)

    def _parse_start_months(self) -> tuple[int, ...] | None:
        """Return the start months (1 to 12), or `None` if they are invalid.

        Valid months are distinct and in cyclic order within one year. Text without a number gives
        an empty tuple.
        """
        months = tuple(map(int, re.findall(r"[0-9]+", self.start_months_edit.text())))
        month_offsets = [(month - months[0]) % 12 for month in months]
        is_in_range = all(1 <= month <= 12 for month in months)
        is_ordered = month_offsets == sorted(set(month_offsets))
        return months if is_in_range and is_ordered else None

    def _move_current_term(self, offset: int) -> None:
        row_index = self.term_list.currentRow()
        if row_index >= 0 and 0 <= row_index + offset < self.term_list.count():
            self.term_list.insertItem(row_index + offset, self.term_list.takeItem(row_index))
            self.term_list.clearSelection()
            self.term_list.setCurrentRow(row_index + offset)
            self._is_reordered = True

    def _merge_selected_terms(self) -> None:
        """Merge the selected terms into the one with the most rows."""
        selected_terms = [
            self.term_list.get_value(index.row()) for index in self.term_list.selectedIndexes()
        ]
        if len(selected_terms) < 2:
            return
        target_term, *merged_terms = sorted(
            selected_terms, key=lambda name: -self._row_counts[name]
        )
        self._merges += [(term, target_term) for term in merged_terms]
        self._row_counts[target_term] += sum(self._row_counts[term] for term in merged_terms)
        remaining_row_counts = {
            name: self._row_counts[name]
            for name in self.term_list.get_values()
            if name not in merged_terms
        }
        self.term_list.set_options(
            remaining_row_counts, checked_values=self.term_list.get_checked_values()
        )

    def _apply_changes(self) -> None:
        old_config = self._document_model.config.terms
        listed_terms = self.term_list.get_values()
        checked_terms = self.term_list.get_checked_values()
        counted_overrides = {
            name: name in checked_terms
            for name, _row_count, is_counted in self._summary.terms
            if name in listed_terms and is_counted != (name in checked_terms)
        }
        start_months = self._parse_start_months() or None
        year_offset = self.year_offset_combo.value
        is_offset_changed = year_offset != self._summary.year_offset
        if is_offset_changed and start_months == self._summary.start_months:
            # Months that were inferred for the old offset are inferred again for the new one.
            start_months = old_config.starts
        new_config = TermConfig(
            order=listed_terms if self._is_reordered else old_config.order,
            merges=tuple(self._merges),
            counted=old_config.counted | counted_overrides,
            each_year=old_config.each_year,
            complete=old_config.complete,
            starts=start_months,
            year_offset=year_offset if is_offset_changed or year_offset else old_config.year_offset,
        )
        self._document_model.patch_config({"terms": new_config})

    def _select_term_column(self, column_name: str) -> None:
        """Make `column_name` the term column, reset the calendar and reopen the dialog."""
        patch = build_key_role_patch(self._document_model.config, column_name, ColumnRole.TERM)
        self._document_model.patch_config({**patch, "terms": TermConfig()})
        self.reject()
        open_terms_dialog(self._parent_widget, self._document_model)

    def _reset_overrides(self) -> None:
        self._document_model.patch_config({"terms": TermConfig()})
        self.reject()
