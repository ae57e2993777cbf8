"""Step 2: define the study population and the outcome rule."""

from collections.abc import Iterator
from functools import partial

from pydantic import ValidationError
from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import (
    QCheckBox,
    QDoubleSpinBox,
    QLineEdit,
    QMenu,
    QPushButton,
    QRadioButton,
)

from engine.api.requests.data import GetOutcomeSummary, SuggestRuleForColumn, SuggestRuleOfType
from engine.api.responses.preparation import OutcomeSummary
from engine.api.wording import OUTCOME_WORDINGS
from engine.config.inclusion import AnalysisUnit, describe_filter
from engine.config.rules import (
    AllocationParseMode,
    AllocationRule,
    ColumnRule,
    CutoffRule,
    HistoryRule,
    HorizonRule,
    NoOutcomeRule,
    OutcomeRule,
    TimedRule,
    ValuesRule,
)
from engine.config.study import OutcomeBasis, OutcomeLabel
from engine.config.titles import CUTOFF_OPERATOR_TITLES, PARSE_MODE_TITLES
from engine.core.finding_codes import FindingCode
from engine.core.findings import Finding, Severity
from engine.core.messages import Message, _
from gui.dialogs.aggregation_dialog import open_aggregation_dialog
from gui.document_model import DocumentModel
from gui.pages.base import Page
from gui.pages.outcome.filters_dialog import FiltersDialog
from gui.pages.outcome.terms_dialog import open_terms_dialog
from gui.pages.outcome.timed_rule_form import TimedRuleForm
from gui.pages.outcome.value_card import ValueCard
from gui.text import format_caption, get_language, split_semicolon_list, translate_text
from gui.widgets.basics import (
    STRETCH,
    LayoutItem,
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
from gui.widgets.findings import FindingList
from gui.widgets.grid_view import create_table_panel

_RULE_TITLES = {
    "values": _("A column says who left"),
    "allocation": _("Answers share points among reasons"),
    "cutoff": _("A number passes a cut-off"),
    "horizon": _("Left within some terms, from entry and exit"),
    "history": _("Stopped enrolling, from rows of student and term"),
    "none": _("No outcome: only count the students"),
}
_OUTCOME_BASIS_TITLES = {
    OutcomeBasis.OBSERVED: _("What happened: the student left"),
    OutcomeBasis.PERCEPTION: _("What students said, such as an intention"),
}

_NEEDS_AGGREGATION_CODE = FindingCode.NEEDS_SUMMARY
_RULE_HINTS = {
    "values": _("For a column such as “Status” or “Dropped out”."),
    "cutoff": _("For a score, such as the intention to leave."),
    "horizon": _("For a register that says when each student entered and left."),
    "history": _("For a file that lists each student in every term they attended."),
    "none": _("For a file of leavers alone, or a survey."),
}


class OutcomePage(Page):
    """Edits the outcome rule, and shows the label counts that it produces."""

    title = _("What counts as leaving?")

    def __init__(self, document_model: DocumentModel) -> None:
        super().__init__(document_model)
        self._summary = OutcomeSummary(())
        self.column_combo = ColumnComboBox(self._select_column, max_width_chars=90)
        self.column_combo.setPlaceholderText(translate_text(_("Choose a column")))
        self.rule_combo = ValueComboBox(self._select_rule)
        self.rule_combo.setPlaceholderText(translate_text(_("Choose a rule")))
        self.measures_combo = ValueComboBox(
            lambda outcome_basis: document_model.patch_config({"measures": outcome_basis})
        )
        self.reading_combo = ValueComboBox(
            lambda parse_mode: document_model.patch_config({"outcome": {"reading": parse_mode}})
        )
        self.domains_edit = QLineEdit()
        self.domains_edit.editingFinished.connect(self._apply_domain_names)
        self.cutoff_side_combo = ValueComboBox(
            lambda operator: document_model.patch_config({"outcome": {"side": operator}})
        )
        self.cutoff_spin = QDoubleSpinBox(minimum=-1e12, maximum=1e12)
        self.cutoff_spin.setKeyboardTracking(False)
        self.cutoff_spin.setMaximumWidth(130)
        self.cutoff_spin.setAccessibleName(translate_text(_("Limit")))
        self.cutoff_spin.valueChanged.connect(
            lambda limit: document_model.patch_config({"outcome": {"limit": limit}})
        )
        self.leavers_checkbox = QCheckBox(format_caption(_("Everyone in this file left")))
        self.leavers_checkbox.clicked.connect(
            lambda is_checked: document_model.patch_config({"outcome": {"leavers": is_checked}})
        )
        self.counts_label = create_label(style_name="lead")
        self._inclusion_label = create_label(style_name="muted")
        self.finding_list = FindingList(document_model.patch_config)
        self.info_finding_list = FindingList(document_model.patch_config)
        self.timed_rule_form = TimedRuleForm(document_model)
        self._value_card = ValueCard(
            lambda event_values, unknown_values: document_model.patch_config(
                {"outcome": {"positive": event_values, "unknown": unknown_values}}
            )
        )
        self._term_counts_layout, self._row_counts_layout = create_vbox(), create_vbox()
        self._definition_label = create_label(style_name="muted")
        self.aggregate_button = create_button(
            _("Summarise this table…"), lambda: open_aggregation_dialog(self, document_model, None)
        )
        self._aggregate_panel = create_panel(create_hbox(self.aggregate_button, STRETCH))
        self._rule_guide_panel = create_panel(
            create_vbox(*self._create_rule_guide_items(), spacing=4), "card", margin=14
        )
        explanation = _(
            "Each answer gives a weight to every domain. The event is an answer in which no "
            "weight is zero. Name the domains in the question's order, separated by semicolons."
        )
        self._allocation_panel = create_panel(
            create_vbox(
                create_label(explanation),
                create_field(_("Domains"), self.domains_edit),
                create_hbox(create_field(_("Reading"), self.reading_combo), STRETCH),
            ),
            "card",
            margin=14,
        )
        self._cutoff_panel = create_panel(
            create_hbox(
                create_field(_("The event is"), self.cutoff_side_combo), self.cutoff_spin, STRETCH
            )
        )
        self._column_row = create_panel(
            create_hbox(create_field(_("The outcome is in the column"), self.column_combo), STRETCH)
        )
        self._outcome_basis_field = create_panel(
            create_field(_("It measures"), self.measures_combo)
        )
        self.more_options_button = QPushButton(format_caption(_("More options")))
        menu = QMenu(self.more_options_button)
        self.filters_action = menu.addAction(
            format_caption(_("Who is included…")), self._edit_filters
        )
        self.terms_action = menu.addAction(
            format_caption(_("Terms…")), lambda: open_terms_dialog(self, document_model)
        )
        self.more_options_button.setMenu(menu)
        self.title_layout.addWidget(self.more_options_button)
        self.body_layout.addWidget(self._column_row)
        self.body_layout.addLayout(
            create_hbox(
                create_field(_("Rule"), self.rule_combo),
                self._outcome_basis_field,
                self.leavers_checkbox,
                STRETCH,
            )
        )
        self.body_layout.addWidget(self._cutoff_panel)
        self.body_layout.addWidget(self.counts_label)
        details_layout = create_vbox(
            *(
                self._rule_guide_panel,
                self._definition_label,
                self._inclusion_label,
                self.finding_list,
                self._aggregate_panel,
            ),
            *(
                self._value_card,
                self._allocation_panel,
                self._term_counts_layout,
                self.info_finding_list,
                self._row_counts_layout,
                STRETCH,
            ),
        )
        self._timed_rule_panel = create_panel(create_vbox(self.timed_rule_form, STRETCH))
        content_layout = create_hbox(self._timed_rule_panel, details_layout, spacing=16)
        content_layout.setStretch(1, 1)
        scroll_area = create_scroll_area(create_panel(content_layout), self.title)
        self.body_layout.addWidget(scroll_area, 1)

    @property
    def value_buttons(self) -> dict[str, dict[OutcomeLabel, QRadioButton]]:
        """The radio buttons of the values rule, by outcome value and label."""
        return self._value_card.buttons

    def refresh(self) -> None:
        self.submit_request(
            GetOutcomeSummary(self.document), lambda response: self._show_summary(*response)
        )

    def clear(self) -> None:
        self._show_rule(None, OutcomeSummary(()))
        self.counts_label.clear()
        self._rule_guide_panel.hide()

    def _show_summary(self, rule: OutcomeRule | None, summary: OutcomeSummary) -> None:
        """Show `summary`, or store `rule` in the config if it is a new suggestion."""
        if rule != self.document_model.config.outcome:
            self.document_model.patch_config({"outcome": _localize_rule(rule)}, is_undoable=False)
            return
        self._show_rule(rule, summary)
        counts_text, is_ready = self._summarize_counts(rule, summary)
        self.counts_label.setText(translate_text(counts_text))
        self.set_ready(is_ready)

    def _show_rule(self, rule: OutcomeRule | None, summary: OutcomeSummary) -> None:
        self._summary, config = summary, self.document_model.config
        self.column_combo.set_column_names(summary.column_names, rule.column if rule else None)
        self.rule_combo.set_options(_RULE_TITLES.items(), rule and rule.rule)
        self.measures_combo.set_options(_OUTCOME_BASIS_TITLES.items(), config.outcome_basis)
        self._column_row.setVisible(rule is None or isinstance(rule, ColumnRule))
        self._outcome_basis_field.setVisible(isinstance(rule, ColumnRule))
        self._allocation_panel.setVisible(isinstance(rule, AllocationRule))
        self._cutoff_panel.setVisible(isinstance(rule, CutoffRule))
        self.leavers_checkbox.setVisible(isinstance(rule, NoOutcomeRule))
        self._timed_rule_panel.setVisible(isinstance(rule, HorizonRule | HistoryRule))
        match rule:
            case AllocationRule():
                self.domains_edit.setText("; ".join(rule.domains or summary.domains))
                self.reading_combo.set_options(
                    ((mode, PARSE_MODE_TITLES[mode]) for mode in AllocationParseMode), rule.reading
                )
            case CutoffRule():
                self.cutoff_side_combo.set_options(CUTOFF_OPERATOR_TITLES.items(), rule.side)
                with QSignalBlocker(self.cutoff_spin):
                    self.cutoff_spin.setDecimals(2 if rule.limit == round(rule.limit, 2) else 6)
                    self.cutoff_spin.setValue(rule.limit)
            case NoOutcomeRule():
                self.leavers_checkbox.setChecked(rule.leavers)
            case HorizonRule() | HistoryRule():
                self.timed_rule_form.show_rule(rule, summary)
        inclusion_messages = list(map(describe_filter, config.filters))
        if config.unit is AnalysisUnit.PERSON and isinstance(rule, ColumnRule):
            inclusion_messages.append(
                _("Each person counts once, and stayed if any of their rows did.")
            )
        is_timed_rule = isinstance(rule, HorizonRule | HistoryRule)
        self._definition_label.setText(translate_text(summary.definition or ""))
        self._definition_label.setVisible(is_timed_rule and summary.definition is not None)
        self._rule_guide_panel.setVisible(rule is None)
        self._aggregate_panel.setVisible(
            any(finding.code == _NEEDS_AGGREGATION_CODE for finding in summary.findings)
        )
        self._inclusion_label.setText("\n".join(map(translate_text, inclusion_messages)))
        self._inclusion_label.setVisible(bool(inclusion_messages))
        self._value_card.show_values(summary, OUTCOME_WORDINGS[config.outcome_basis])
        # Informational findings go below the counts, which the user watches while editing.
        info_findings = [
            finding
            for finding in summary.findings
            if finding.severity is Severity.INFO and finding.code != _NEEDS_AGGREGATION_CODE
        ]
        self.finding_list.show_findings(
            [finding for finding in summary.findings if finding not in info_findings]
        )
        self.info_finding_list.show_findings(info_findings)
        for layout, table in (
            (self._term_counts_layout, summary.term_table),
            (self._row_counts_layout, summary.row_count_table),
        ):
            replace_layout_items(layout, [create_table_panel(table)] if table else [])

    def _create_rule_guide_items(self) -> Iterator[LayoutItem]:
        """Yield the heading, buttons and hints that are displayed while no rule is selected."""
        yield create_label(
            _("No column plainly says who left. Which rule fits your file?"), "heading"
        )
        for rule_type, hint in _RULE_HINTS.items():
            yield create_hbox(
                create_button(
                    _RULE_TITLES[rule_type], partial(self._select_rule, rule_type), "quiet"
                ),
                STRETCH,
            )
            hint_label = create_label(hint, "muted")
            hint_label.setContentsMargins(7, 0, 0, 6)
            yield hint_label

    def _summarize_counts(
        self, rule: OutcomeRule | None, summary: OutcomeSummary
    ) -> tuple[Message | str, bool]:
        """Return a description of the label counts, and whether the wizard can proceed."""
        if summary.label_counts is None:
            prompt = _("Choose the column that says what became of each student, or another rule.")
            return ("" if rule else prompt), False
        wording = OUTCOME_WORDINGS[self.document_model.config.outcome_basis]
        event_count = summary.label_counts[OutcomeLabel.EVENT]
        non_event_count = summary.label_counts[OutcomeLabel.NON_EVENT]
        # If a value is labelled unknown, a single class is more likely a labelling mistake than a
        # file that contains only leavers.
        assigned_labels = {label for _value, _row_count, label in summary.value_labels}
        has_only_events = (
            bool(event_count)
            and not non_event_count
            and OutcomeLabel.UNKNOWN not in assigned_labels
        )
        if (rule and not rule.has_outcome) or has_only_events:
            counts_only_text = _(
                "Students: {count}. With nobody to compare them with, the study gives counts, but "
                "no rates and no model.",
                count=event_count + non_event_count,
            )
            return counts_only_text, True
        if isinstance(rule, ValuesRule) and not (event_count and non_event_count):
            missing_class_text = _(
                "Mark at least one value as “{event}” and one as “{non_event}”.",
                event=wording.event_label,
                non_event=wording.non_event_label,
            )
            return missing_class_text, False
        counts_text = _(
            "{event}: {events} ({share:.1%}). {non_event}: {others}. Unknown, and left out: "
            "{unknown}.",
            event=wording.event_label,
            events=event_count,
            share=event_count / max(1, event_count + non_event_count),
            non_event=wording.non_event_label,
            others=non_event_count,
            unknown=summary.label_counts[OutcomeLabel.UNKNOWN],
        )
        # If every allocation answer is unlabelled, the user can label them on the audit page.
        return counts_text, bool(event_count + non_event_count) or isinstance(rule, AllocationRule)

    def _select_column(self, column_name: str) -> None:
        rule = self.document_model.config.outcome
        if rule is None or column_name != rule.column:
            self.submit_request(
                SuggestRuleForColumn(self.document, column_name),
                self._apply_rule,
            )

    def _select_rule(self, rule_type: str) -> None:
        rule = self.document_model.config.outcome
        if rule is None or rule_type != rule.rule:
            self.submit_request(SuggestRuleOfType(self.document, rule_type), self._apply_rule)

    def _apply_rule(self, rule: OutcomeRule | None) -> None:
        self.document_model.patch_config({"outcome": _localize_rule(rule), "measures": None})

    def _edit_filters(self) -> None:
        FiltersDialog(
            self, self.document_model, self._summary.column_names, self._summary.has_student_column
        ).open()

    def _apply_domain_names(self) -> None:
        if not self.domains_edit.isModified():
            return
        self.domains_edit.setModified(False)
        try:
            self.document_model.patch_config(
                {"outcome": {"domains": split_semicolon_list(self.domains_edit.text()) or None}}
            )
        except ValidationError:
            message = _("Name from two to eight domains, separated by semicolons.")
            self.error_list.show_findings(
                [Finding(FindingCode.BAD_DOMAINS, Severity.ERROR, message)]
            )


def _localize_rule(rule: OutcomeRule | None) -> OutcomeRule | None:
    """Return `rule` with the columns that it adds named in the display language."""
    if isinstance(rule, TimedRule):
        return rule.model_copy(update={"language": get_language()})
    return rule
