"""Step 3: compare the interpretations of the outcome, and record label overrides."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtWidgets import QHeaderView, QLineEdit, QTabWidget, QWidget

from engine.api.requests.data import BuildLabelOverride, GetAuditRows, GetLabelAudit
from engine.api.requests.runs import GetNaiveEffect
from engine.api.responses.preparation import LabelAuditSummary
from engine.api.wording import OUTCOME_WORDINGS
from engine.config.study import LabelOverride, OutcomeLabel
from engine.core.findings import Finding
from engine.core.messages import _, ngettext
from gui.document_model import DocumentModel
from gui.pages.base import Page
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
from gui.widgets.empty_state import EmptyStateOverlay
from gui.widgets.findings import FindingList
from gui.widgets.grid_view import create_table_panel
from gui.widgets.lists import set_accessible_subject
from gui.widgets.paged_table_model import PagedTableModel
from gui.widgets.table import TableView
from gui.widgets.tabs import add_scrolling_tab
from gui.widgets.wrapping_header import WrappingHeaderView

_LONG_HEADING_LENGTH, _MIN_TWO_LINE_NOTE_WIDTH = 26, 220


class AuditPage(Page):
    """Shows each row's label under every interpretation, and lets the user override it."""

    title = _("Are the labels right?")

    def __init__(self, document_model: DocumentModel) -> None:
        super().__init__(document_model)
        self._summary: LabelAuditSummary | None = None
        self.lead_label = create_label(style_name="lead")
        self._interpretation_notes_label = create_label(style_name="muted")
        self._alert_label = create_label(style_name="notice")
        self.finding_list = FindingList(document_model.patch_config)
        self.filter_combo = ColumnComboBox(
            lambda _key: self._load_filtered_rows(), max_width_chars=64
        )
        self.table_model = PagedTableModel(document_model.engine_client)
        self.table_view = TableView(lines_per_row=2)
        self._header_view = WrappingHeaderView(self.table_view)
        self._header_view.setSectionsClickable(False)
        self.table_view.setHorizontalHeader(self._header_view)
        self.table_view.setModel(self.table_model)
        self._empty_state = EmptyStateOverlay(self.table_view)
        self.table_view.setAccessibleName(translate_text(_("Rows")))
        self.table_view.selectionModel().selectionChanged.connect(self._update_override_button)
        self.table_model.first_page_loaded.connect(self._fit_columns)
        self.select_all_button = create_button(_("Select all of these"), self.table_view.selectAll)
        self.label_combo = ValueComboBox(lambda _label: self._update_override_button())
        self.label_combo.setPlaceholderText(translate_text(_("Choose a label")))
        self.reason_edit = QLineEdit(
            placeholderText=translate_text(_("Why? Every decision needs a reason"))
        )
        self.reason_edit.setAccessibleName(translate_text(_("Reason")))
        self.reason_edit.textChanged.connect(self._update_override_button)
        self.override_button = create_button(_("Decide"), self._add_override)
        self.reason_edit.returnPressed.connect(self.override_button.click)
        self.undo_button = create_button(
            _("Undo last decision"),
            lambda: self._remove_override(self._get_active_override_indices()[-1]),
        )
        rows_layout = create_vbox(
            create_hbox(
                create_field(_("Show"), self.filter_combo),
                self.select_all_button,
                STRETCH,
                self.undo_button,
            ),
            self.table_view,
            create_hbox(
                create_field(_("Selected rows are"), self.label_combo),
                self.reason_edit,
                self.override_button,
            ),
        )
        self._totals_layout, self._overrides_layout = create_vbox(spacing=16), create_vbox()
        self.tabs = QTabWidget()
        self.tabs.addTab(create_panel(rows_layout, margin=6), format_caption(_("Rows")))
        self.compare_naive_button = create_button(
            _("What would the naive labels have done?"), self._compare_naive_labels
        )
        self._naive_effect_layout = create_vbox()
        totals_tab_layout = create_vbox(
            create_hbox(self.compare_naive_button, STRETCH),
            self._naive_effect_layout,
            self._totals_layout,
        )
        add_scrolling_tab(
            self.tabs, create_panel(totals_tab_layout, margin=6), _("Totals and patterns")
        )
        add_scrolling_tab(self.tabs, create_panel(self._overrides_layout, margin=6), _("Decisions"))
        findings_panel = create_panel(create_vbox(self.finding_list, STRETCH), margin=6)
        add_scrolling_tab(self.tabs, findings_panel, _("What was noticed"))
        self.body_layout.addLayout(
            create_vbox(
                self.lead_label, self._interpretation_notes_label, self._alert_label, spacing=4
            )
        )
        self.body_layout.addWidget(self.tabs, 1)

    def refresh(self) -> None:
        self.override_button.setEnabled(False)
        self._empty_state.set_text(_("Comparing the readings…"))
        replace_layout_items(self._naive_effect_layout, ())
        self.submit_request(GetLabelAudit(self.document), self._show_summary)

    def clear(self) -> None:
        self._summary = None
        self.lead_label.clear()
        self._interpretation_notes_label.hide()
        self._empty_state.set_text(_("There are no labels until the outcome is settled."))
        self.table_model.clear()
        self.filter_combo.set_options((), None)
        self._show_findings(())
        replace_layout_items(self._totals_layout, ())
        replace_layout_items(self._overrides_layout, ())

    def _show_summary(self, summary: LabelAuditSummary) -> None:
        self._summary, wording = summary, OUTCOME_WORDINGS[self.document_model.config.outcome_basis]
        self.lead_label.setText(translate_text(summary.headline))
        self._interpretation_notes_label.setText(
            " ".join(map(translate_text, summary.interpretation_notes))
        )
        self._interpretation_notes_label.setVisible(bool(summary.interpretation_notes))
        self._show_findings(summary.findings)
        filter_options = {
            row_filter.key: _(
                "{title} ({count})", title=row_filter.title, count=row_filter.row_count
            )
            for row_filter in summary.filters
        }
        selected_key = (
            self.filter_combo.value
            if self.filter_combo.value in filter_options
            else summary.filters[0].key
        )
        self.filter_combo.set_options(filter_options.items(), selected_key)
        self.label_combo.set_options(
            ((label, wording.get_label_text(label)) for label in OutcomeLabel),
            self.label_combo.value,
        )
        self._load_filtered_rows()
        replace_layout_items(
            self._totals_layout, [*map(create_table_panel, summary.count_tables), STRETCH]
        )
        override_indices = self._get_active_override_indices()
        placeholder_label = create_label(
            _("No decisions yet. Select rows, give a label and say why."), "muted"
        )
        replace_layout_items(
            self._overrides_layout,
            [
                *(
                    list(map(self._create_override_card, reversed(override_indices)))
                    or [placeholder_label]
                ),
                STRETCH,
            ],
        )
        self.tabs.setTabText(
            2, format_caption(_("Decisions ({count})", count=len(override_indices)))
        )
        self.undo_button.setEnabled(bool(override_indices))
        self.compare_naive_button.setVisible(summary.has_naive_labels)
        self.compare_naive_button.setEnabled(True)
        self.set_ready(True)

    def _show_findings(self, findings: Sequence[Finding]) -> None:
        self.finding_list.show_findings(findings)
        self.tabs.setTabText(
            3, format_caption(_("What was noticed ({count})", count=len(findings)))
        )
        self.tabs.setTabVisible(3, bool(findings))
        self._alert_label.setVisible(bool(findings))
        if findings:
            alert_message = _("{finding} See “What was noticed”.", finding=findings[0].message)
            self._alert_label.setText(translate_text(alert_message))

    def _compare_naive_labels(self) -> None:
        """Request the effect of the naive labels. Discard it if the config changes meanwhile."""
        requested_config = self.document_model.config

        def show_result(widget: QWidget) -> None:
            if requested_config == self.document_model.config:
                replace_layout_items(self._naive_effect_layout, [widget])
                self.compare_naive_button.setEnabled(True)

        self.compare_naive_button.setEnabled(False)
        replace_layout_items(
            self._naive_effect_layout,
            [create_label(_("Testing a model on each set of labels…"), "muted")],
        )
        self.document_model.engine_client.submit_request(
            self,
            GetNaiveEffect(self.document),
            lambda table: show_result(create_table_panel(table)),
            lambda finding: show_result(create_label(finding.message, "notice")),
            topic="naive",
        )

    def _load_filtered_rows(self) -> None:
        if self._summary is None:
            return
        filter_key = self.filter_combo.value
        row_count = next(
            row_filter.row_count
            for row_filter in self._summary.filters
            if row_filter.key == filter_key
        )
        heading_texts = list(map(translate_text, self._summary.headings))
        self._header_view.set_labels(
            heading_texts, line_count=2 + (max(map(len, heading_texts)) > _LONG_HEADING_LENGTH)
        )
        self.table_model.set_row_source(
            self._summary.headings,
            row_count,
            partial(GetAuditRows, self.document, filter_key),
        )
        self._update_override_button()

    def _fit_columns(self) -> None:
        header = self.table_view.horizontalHeader()
        last_column_index = self.table_model.columnCount() - 1
        for column_index in range(last_column_index + 1):
            # The raw outcome column and the note column share the remaining width.
            is_stretched = self._summary is not None and column_index in (
                self._summary.answer_column_index,
                last_column_index,
            )
            resize_mode = (
                QHeaderView.ResizeMode.Stretch
                if is_stretched
                else QHeaderView.ResizeMode.Interactive
            )
            header.setSectionResizeMode(column_index, resize_mode)
            if not is_stretched:
                heading_width = min(self._header_view.measure_section_width(column_index), 120)
                self.table_view.setColumnWidth(
                    column_index,
                    min(max(self._measure_column_width(column_index) + 20, heading_width), 190),
                )
        # Rows get a third line if the note column is narrow.
        line_count = 2 + (self.table_view.columnWidth(last_column_index) < _MIN_TWO_LINE_NOTE_WIDTH)
        self.table_view.verticalHeader().setDefaultSectionSize(
            line_count * self.fontMetrics().height() + 10
        )

    def _measure_column_width(self, column_index: int) -> int:
        """Return the width in pixels of the longest text line in the column's first 25 rows."""
        cell_texts = (
            self.table_model.index(row_index, column_index).data()
            for row_index in range(min(25, self.table_model.rowCount()))
        )
        lines = [line for cell_text in cell_texts for line in cell_text.split("\n")]
        return max(map(self.fontMetrics().horizontalAdvance, lines))

    def _update_override_button(self) -> None:
        has_selection = self.table_view.selectionModel().hasSelection()
        has_label_and_reason = self.label_combo.value is not None and bool(
            self.reason_edit.text().strip()
        )
        self.override_button.setEnabled(has_selection and has_label_and_reason)

    def _add_override(self) -> None:
        filter_key, row_ranges = self.filter_combo.value, self.table_view.get_selected_ranges()
        label, reason = self.label_combo.value, self.reason_edit.text()

        def append_override(label_override: LabelOverride) -> None:
            self.reason_edit.clear()
            self.document_model.patch_config(
                {"decisions": (*self.document_model.config.decisions, label_override)}
            )

        self.override_button.setEnabled(False)
        self.submit_request(
            BuildLabelOverride(self.document, filter_key, row_ranges, label, reason),
            append_override,
        )

    def _get_active_override_indices(self) -> list[int]:
        """Return the indices in `config.decisions` of the overrides of the outcome column.

        Overrides of another column stay in the config, but do not apply.
        """
        config = self.document_model.config
        outcome_column = config.outcome and config.outcome.column
        return [
            index
            for index, label_override in enumerate(config.decisions)
            if label_override.column == outcome_column
        ]

    def _create_override_card(self, override_index: int) -> QWidget:
        label_override = self.document_model.config.decisions[override_index]
        description = ngettext(
            "{count} row set to “{label}”: {reason}",
            "{count} rows set to “{label}”: {reason}",
            len(label_override.rows),
            label=OUTCOME_WORDINGS[self.document_model.config.outcome_basis].get_label_text(
                label_override.label
            ),
            reason=label_override.reason,
        )
        card_layout = create_hbox(
            create_label(description),
            set_accessible_subject(
                description,
                create_button(_("Undo"), partial(self._remove_override, override_index)),
            ),
        )
        card_layout.setStretch(0, 1)
        return create_panel(card_layout, "card", margin=8)

    def _remove_override(self, override_index: int) -> None:
        overrides = self.document_model.config.decisions
        self.undo_button.setEnabled(False)
        replace_layout_items(self._overrides_layout, ())
        self.document_model.patch_config(
            {"decisions": overrides[:override_index] + overrides[override_index + 1 :]}
        )
