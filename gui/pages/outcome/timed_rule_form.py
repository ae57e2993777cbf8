"""The settings form for `HorizonRule` (a register) and `HistoryRule` (an enrolment history)."""

from functools import partial
from typing import Any, cast

from PySide6.QtWidgets import QLabel, QLineEdit, QWidget

from engine.api.requests.data import SuggestStatusLists
from engine.api.responses.preparation import OutcomeSummary
from engine.config.inclusion import AnalysisUnit
from engine.config.patches import TIMING_RESET_PATCH, RulePatch
from engine.config.rules import MAX_HORIZON_TERMS, EnrolmentStatus, HistoryRule, HorizonRule
from engine.config.study import SourceConfig
from engine.config.titles import UNIT_TITLES
from engine.core.messages import Message, Text, _
from gui.dialogs.add_table_dialog import AddTableDialog
from gui.dialogs.file_dialogs import choose_table_file
from gui.document_model import DocumentModel
from gui.pages.outcome.terms_dialog import open_terms_dialog
from gui.text import format_tooltip, get_language, translate_text
from gui.widgets.basics import (
    STRETCH,
    IntegerSpinBox,
    ValueComboBox,
    create_button,
    create_hbox,
    create_label,
    create_panel,
    create_vbox,
    replace_layout_items,
)
from gui.widgets.column_names import ColumnComboBox
from gui.widgets.lists import format_with_row_count

_FIELD_WIDTH, _TITLE_WIDTH = 230, 180
_REGISTER_STATUS_TITLES = {
    EnrolmentStatus.ENROLLED: _("Still enrolled"),
    EnrolmentStatus.LEFT: _("Left"),
    EnrolmentStatus.MOVED: _("Changed programme"),
    EnrolmentStatus.GRADUATED: _("Graduated"),
    EnrolmentStatus.UNKNOWN: _("Unknown"),
}
_HISTORY_STATUS_TITLES = {
    EnrolmentStatus.ENROLLED: _("Enrolled in that term"),
    EnrolmentStatus.LEFT: _("Not enrolled in that term"),
    EnrolmentStatus.EXITED: _("Left after that term"),
    EnrolmentStatus.GRADUATED: _("Graduated"),
    EnrolmentStatus.UNKNOWN: _("Unknown"),
}
_PREDICTION_ORIGIN_TITLES = {False: _("Each student's entry"), True: _("Every term enrolled")}


class TimedRuleForm(QWidget):
    """Edits the columns, term counts and status mapping of a timed outcome rule."""

    def __init__(self, document_model: DocumentModel) -> None:
        super().__init__()
        self._document_model = document_model
        self.column_combos = {
            field_name: ColumnComboBox(partial(self._set_rule_field, field_name))
            for field_name in ("student", "term", "exit", "programme")
        }
        self.column_combos["status"] = ColumnComboBox(self._select_status_column)
        self.term_count_spins = {
            field_name: IntegerSpinBox(
                1, MAX_HORIZON_TERMS, partial(self._set_rule_field, field_name)
            )
            for field_name in ("absent", "horizon", "reached")
        }
        self.each_term_combo = ValueComboBox(self._set_each_term)
        self.unit_combo = ValueComboBox(lambda unit: document_model.patch_config({"unit": unit}))
        self.as_of_edit = QLineEdit()
        self.as_of_edit.setToolTip(
            format_tooltip(_("The term under way when the file was made, or that date."))
        )
        self.as_of_edit.editingFinished.connect(
            lambda: self._set_rule_field("as_of", self.as_of_edit.text().strip() or None)
        )
        self.status_combos: dict[str, ValueComboBox] = {}
        self._displayed_statuses: object = None
        fields_layout, self._statuses_layout = create_vbox(spacing=5), create_vbox()
        self.degrees_button = create_button(_("Add the table of degrees…"), self._add_degrees)
        self._field_widgets: dict[str, QWidget] = {
            "each_term": self.each_term_combo,
            "student": self.column_combos["student"],
            **{
                field_name: self.column_combos[field_name]
                for field_name in ("term", "exit", "status")
            },
            "absent": self.term_count_spins["absent"],
            "horizon": self.term_count_spins["horizon"],
            "as_of": self.as_of_edit,
            "unit": self.unit_combo,
            "programme": self.column_combos["programme"],
            "reached": self.term_count_spins["reached"],
        }
        self._field_rows: dict[str, tuple[QWidget, QLabel]] = {}
        for field_name, widget in self._field_widgets.items():
            widget.setFixedWidth(_FIELD_WIDTH)
            self._field_rows[field_name] = _create_field_row("", widget)
            fields_layout.addWidget(self._field_rows[field_name][0])
        self.terms_button = create_button(
            _("Terms…"), lambda: open_terms_dialog(self, document_model)
        )
        card_layout = create_vbox(
            fields_layout,
            self._statuses_layout,
            create_hbox(self.terms_button, self.degrees_button, STRETCH),
        )
        layout = create_vbox(create_panel(card_layout, "card", margin=12))
        layout.setContentsMargins(0, 0, 0, 0)
        self.setLayout(layout)

    def show_rule(self, rule: HorizonRule | HistoryRule, summary: OutcomeSummary) -> None:
        """Show the fields that apply to `rule`, and hide the others."""
        unit = self._document_model.config.analysis_unit
        field_titles = _get_field_titles(rule, unit, summary.has_student_column)
        for field_name, widget in self._field_widgets.items():
            field_row, title_label = self._field_rows[field_name]
            field_row.setVisible(field_name in field_titles)
            if field_name in field_titles:
                title_label.setText(translate_text(field_titles[field_name]))
                widget.setAccessibleName(translate_text(field_titles[field_name]))
        for field_name, combo in self.column_combos.items():
            combo.set_column_names(
                summary.column_names, getattr(rule, field_name, None), allow_none=True
            )
        for field_name, spin_box in self.term_count_spins.items():
            spin_box.set_value_silently(getattr(rule, field_name, 1))
        self.each_term_combo.set_options(
            _PREDICTION_ORIGIN_TITLES.items(), self._document_model.config.is_per_term
        )
        self.degrees_button.setVisible(self._document_model.config.degrees is None)
        self.unit_combo.set_options(UNIT_TITLES.items(), unit)
        self.as_of_edit.setText(getattr(rule, "as_of", None) or "")
        as_of_placeholder = (
            _("{term}, the file's latest", term=summary.current_term)
            if summary.current_term
            else ""
        )
        self.as_of_edit.setPlaceholderText(translate_text(as_of_placeholder))
        self._show_statuses(
            summary, _REGISTER_STATUS_TITLES if rule.rule == "horizon" else _HISTORY_STATUS_TITLES
        )

    def _show_statuses(
        self, summary: OutcomeSummary, status_titles: dict[EnrolmentStatus, Message]
    ) -> None:
        value_counts = [entry[:2] for entry in summary.statuses]
        if value_counts != self._displayed_statuses:
            self._displayed_statuses, self.status_combos = value_counts, {}
            title_label = create_label(_("What each status means"), "strong")
            layout = create_vbox(
                title_label, *(self._create_status_row(*entry) for entry in value_counts), spacing=5
            )
            replace_layout_items(
                self._statuses_layout, [create_panel(layout)] if value_counts else []
            )
        for value, _row_count, status in summary.statuses:
            self.status_combos[value].set_options(status_titles.items(), status)

    def _create_status_row(self, value: str, row_count: int) -> QWidget:
        combo = self.status_combos[value] = ValueComboBox(
            lambda _status: self._apply_status_mapping()
        )
        combo.setAccessibleName(value)
        combo.setFixedWidth(_FIELD_WIDTH)
        return _create_field_row(format_with_row_count(value, row_count), combo)[0]

    def _apply_status_mapping(self) -> None:
        """Patch the rule with the values assigned to each status for which it has a field."""
        rule = self._document_model.config.outcome
        values_by_status = {
            str(status): [
                value for value, combo in self.status_combos.items() if combo.value is status
            ]
            for status in EnrolmentStatus
            if hasattr(rule, status)
        }
        self._document_model.patch_config({"outcome": cast(RulePatch, values_by_status)})

    def _set_rule_field(self, field_name: str, value: Any) -> None:
        if hasattr(self._document_model.config.outcome, field_name):
            self._document_model.patch_config({"outcome": cast(RulePatch, {field_name: value})})

    def _set_each_term(self, is_per_term: bool) -> None:
        # The choices of when the list is used differ between the two kinds of study.
        self._document_model.patch_config(
            TIMING_RESET_PATCH
            | {"outcome": {"each_term": is_per_term, "language": get_language()}, "used_at": None}
        )

    def _add_degrees(self) -> None:
        source_path = self._document_model.config.source.path
        if path := choose_table_file(self, _("Add a table"), source_path):
            source = SourceConfig(path=path)
            AddTableDialog(self, self._document_model, source, is_degree_table=True).open()

    def _select_status_column(self, column_name: str | None) -> None:
        config = self._document_model.config
        if column_name != getattr(config.outcome, "status", None):
            self._document_model.engine_client.submit_request(
                self,
                SuggestStatusLists(self._document_model.document, column_name),
                lambda rule: self._document_model.patch_config({"outcome": rule}),
            )


def _create_field_row(text: Text, widget: QWidget) -> tuple[QWidget, QLabel]:
    """Return a row that contains a title label and `widget`, and that label.

    The label wraps at a fixed width, so that a long translation does not narrow the counts.
    """
    title_label = create_label(text)
    title_label.setFixedWidth(_TITLE_WIDTH)
    return create_panel(create_hbox(title_label, widget, spacing=6)), title_label


def _get_field_titles(
    rule: HorizonRule | HistoryRule, unit: AnalysisUnit, has_student_column: bool
) -> dict[str, Message]:
    """Return the title of each form field that applies to `rule`, by field name."""
    titles = {"unit": _("Count once")} if has_student_column else {}
    titles["each_term"] = _("Predict from")
    if not rule.each_term:
        titles["horizon"] = _("Terms followed")
    if rule.reached > 1:
        titles["reached"] = _("Only who reached term")
    if isinstance(rule, HorizonRule):
        return titles | {
            "term": _("Entry term or date"),
            "exit": _("Last term, or exit date"),
            "status": _("Status"),
            "as_of": _("Data taken during"),
        }
    titles |= {
        "student": _("Student"),
        "term": _("Term"),
        "status": _("Status"),
        "absent": _("Terms absent in a row"),
    }
    if unit is AnalysisUnit.ENROLMENT:
        titles["programme"] = _("Programme")
    return titles
