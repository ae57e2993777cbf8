"""Step 4: assign column roles, and review the data checks."""

from collections import Counter
from typing import Any

from PySide6.QtCore import QModelIndex, Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import (
    QCheckBox,
    QLineEdit,
    QPushButton,
    QSplitter,
    QStackedWidget,
    QTabBar,
    QTabWidget,
)

from engine.api.check_table import build_check_table
from engine.api.requests.data import GetColumnRoles
from engine.api.requests.reports import GetDescription
from engine.api.responses.preparation import ColumnRolesSummary
from engine.config.patches import build_column_patch, build_key_role_patch
from engine.config.study import ColumnRole
from engine.config.titles import ROLE_TITLES
from engine.core.messages import Message, Text, _, ngettext
from engine.core.text_normalization import normalize_text
from gui.dialogs.column_dialog import open_column_dialog
from gui.document_model import DocumentModel
from gui.pages.base import Page
from gui.pages.columns.column_table import EDIT_MENU_TITLES, ROLE_COLUMN, ColumnTable
from gui.pages.columns.description_panel import DescriptionPanel
from gui.pages.columns.timing_panel import TimingPanel
from gui.pages.columns.timing_questions import TimingQuestionList
from gui.text import format_caption, translate_text
from gui.widgets.basics import (
    STRETCH,
    ValueComboBox,
    create_button,
    create_hbox,
    create_label,
    create_panel,
    create_vbox,
    replace_layout_items,
)
from gui.widgets.empty_state import EmptyStateOverlay
from gui.widgets.findings import FindingList
from gui.widgets.grid_view import ReportTableView
from gui.widgets.tabs import add_scrolling_tab

_DESCRIPTIVE_ROLES = (ColumnRole.DESCRIBE, ColumnRole.AUDIT, ColumnRole.TERM)
_QUESTIONS_TAB, _FINDINGS_TAB = range(2)


class ColumnsPage(Page):
    """Shows the column table with its findings, or the descriptive report."""

    title = _("What may the model use?")

    def __init__(self, document_model: DocumentModel) -> None:
        super().__init__(document_model)
        self._summary: ColumnRolesSummary | None = None
        self._had_open_questions = True
        self.column_table = ColumnTable(self._set_column_option)
        self.column_table.activated.connect(self._on_cell_activated)
        self.column_table.selectionModel().selectionChanged.connect(self._update_selection_controls)
        self.search_edit = QLineEdit(
            placeholderText=translate_text(_("Search columns")), clearButtonEnabled=True
        )
        self.search_edit.setAccessibleName(translate_text(_("Search columns")))
        self.search_edit.textChanged.connect(self._filter_columns)
        self.search_edit.returnPressed.connect(self._select_search_results)
        QShortcut(QKeySequence.StandardKey.Find, self, self._focus_search)
        self.role_filter_combo = ValueComboBox(lambda _role: self._filter_columns())
        self.role_filter_combo.setAccessibleName(translate_text(_("Show")))
        self._normalized_names: list[str] = []
        self._empty_state = EmptyStateOverlay(self.column_table)
        self.detail_label = create_label(style_name="muted")
        self.detail_label.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.detail_label.setMinimumHeight(2 * self.fontMetrics().lineSpacing())
        self._edit_buttons = [
            QPushButton(format_caption(title)) for title in EDIT_MENU_TITLES.values()
        ]
        for edit_button, column_index in zip(self._edit_buttons, EDIT_MENU_TITLES, strict=True):
            edit_button.setMenu(self.column_table.menus[column_index])
        self._edit_buttons.append(
            create_button(_("Values and reading…"), self._edit_selected_column)
        )
        self.summary_label = create_label(style_name="strong", word_wrap=False)
        self.timing_panel = TimingPanel(document_model)
        self.finding_list = FindingList(document_model.patch_config)
        self._checks_layout = create_vbox()
        self.tabs = QTabWidget()
        self._no_findings_label = create_label(_("Every check passed."), "muted")
        findings_panel = create_panel(
            create_vbox(self._no_findings_label, self.finding_list, STRETCH), margin=6
        )
        self.timing_questions = TimingQuestionList(document_model)
        self.timing_questions.count_changed.connect(self._show_question_count)
        add_scrolling_tab(self.tabs, self.timing_questions, _("Questions for you"))
        add_scrolling_tab(self.tabs, findings_panel, _("What was noticed"))
        add_scrolling_tab(self.tabs, create_panel(self._checks_layout, margin=6), _("All checks"))
        self.describe_only_checkbox = QCheckBox(format_caption(_("Describe only, without a model")))
        self.describe_only_checkbox.clicked.connect(
            lambda is_checked: document_model.patch_config({"describe_only": is_checked})
        )
        splitter = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        footer_layout = create_hbox(
            self.detail_label, self.summary_label, self.describe_only_checkbox, spacing=24
        )
        footer_layout.setStretch(0, 1)
        for widget in (self.summary_label, self.describe_only_checkbox):
            footer_layout.setAlignment(widget, Qt.AlignmentFlag.AlignTop)
        splitter.addWidget(create_panel(create_vbox(self.column_table, footer_layout, spacing=4)))
        splitter.addWidget(self.tabs)
        splitter.setSizes([630, 370])
        columns_layout = create_vbox(
            create_hbox(self.search_edit, self.role_filter_combo, *self._edit_buttons, spacing=6),
            splitter,
            self.timing_panel,
        )
        columns_layout.setStretch(1, 1)
        self.description_panel = DescriptionPanel(document_model)
        self._view_stack = QStackedWidget()
        self._view_stack.addWidget(create_panel(columns_layout))
        self._view_stack.addWidget(self.description_panel)
        self.view_tab_bar = QTabBar(drawBase=False)
        self.view_tab_bar.setAccessibleName(translate_text(_("View")))
        for title in (_("Columns and checks"), _("Retention picture")):
            self.view_tab_bar.addTab(format_caption(title))
        self.view_tab_bar.currentChanged.connect(self._switch_view)
        self.title_layout.addWidget(self.view_tab_bar)
        self.body_layout.addWidget(self._view_stack, 1)

    def refresh(self) -> None:
        if self._summary is None:
            self._empty_state.set_text(_("Checking the columns…"))
        self.submit_request(GetColumnRoles(self.document), self._show_summary)
        self._request_description()

    def _switch_view(self, tab_index: int) -> None:
        if tab_index:
            self.description_panel.show_description(None)
        self._view_stack.setCurrentIndex(tab_index)
        self._request_description()

    def _request_description(self) -> None:
        """Request the description only if its tab is selected: a wide table makes it long."""
        if self.view_tab_bar.currentIndex():
            self.document_model.engine_client.submit_request(
                self,
                GetDescription(self.document),
                self.description_panel.show_description,
                self.show_error,
                topic="picture",
            )

    def clear(self) -> None:
        self._summary = None
        self.summary_label.clear()
        self.role_filter_combo.set_options([(None, _("All columns"))], None)
        self._no_findings_label.hide()
        self._empty_state.set_text(
            _("There are no columns to show until the problem above is mended.")
        )
        self.description_panel.show_description(None)
        self.timing_questions.clear()
        self.finding_list.show_findings(())
        replace_layout_items(self._checks_layout, ())
        self._filter_columns()

    def _show_summary(self, summary: ColumnRolesSummary) -> None:
        self._summary, config = summary, self.document_model.config
        predictor_count = sum(
            plan.role is ColumnRole.PREDICTOR for _column_summary, plan in summary.columns
        )
        count_text = _(
            "Predictors: {count} of {total}", count=predictor_count, total=len(summary.columns)
        )
        if config.is_descriptive:
            described_count = sum(
                plan.role in _DESCRIPTIVE_ROLES for _column_summary, plan in summary.columns
            )
            count_text = _(
                "Described: {count} of {total}", count=described_count, total=len(summary.columns)
            )
        self.summary_label.setText(translate_text(count_text))
        self.timing_panel.setVisible(not config.is_descriptive)
        self.describe_only_checkbox.setChecked(config.is_descriptive)
        self.describe_only_checkbox.setEnabled(not config.declares_no_outcome)
        column_names = [column_summary.name for column_summary, _plan in summary.columns]
        self._normalized_names = list(map(normalize_text, column_names))
        self.column_table.fit_name_column(max(column_names, key=len, default=""))
        self._populate_role_filter(summary)
        self._filter_columns()
        self._no_findings_label.setVisible(not summary.findings)
        self.timing_panel.show_timing(summary.timing)
        self.finding_list.show_findings(summary.findings)
        self.tabs.setTabText(
            _FINDINGS_TAB,
            format_caption(_("What was noticed ({count})", count=len(summary.findings))),
        )
        replace_layout_items(
            self._checks_layout, [ReportTableView(build_check_table(summary.checks)), STRETCH]
        )
        has_questions = not (summary.is_blocked or config.is_descriptive)
        self.tabs.setTabVisible(_QUESTIONS_TAB, has_questions)
        if has_questions:
            self.timing_questions.refresh()
        else:
            self.tabs.setCurrentIndex(_FINDINGS_TAB)
        self.set_ready(not summary.is_blocked)

    def _show_question_count(self, count: int) -> None:
        title = _("{title} ({count})", title=_("Questions for you"), count=count)
        self.tabs.setTabText(_QUESTIONS_TAB, format_caption(title))
        if not count and self._had_open_questions:
            self.tabs.setCurrentIndex(_FINDINGS_TAB)
        self._had_open_questions = bool(count)

    def _populate_role_filter(self, summary: ColumnRolesSummary) -> None:
        role_counts = Counter(plan.role for _column_summary, plan in summary.columns)
        options: dict[ColumnRole | None, Message] = {None: _("All columns")}
        for role, title in ROLE_TITLES.items():
            if role_counts[role]:
                options[role] = _("{title} ({count})", title=title, count=role_counts[role])
        self.role_filter_combo.set_options(
            options.items(),
            self.role_filter_combo.value if self.role_filter_combo.value in options else None,
        )

    def _filter_columns(self) -> None:
        search_words = normalize_text(self.search_edit.text()).split()
        role = self.role_filter_combo.value
        summary = self._summary
        visible_rows = [
            row
            for row, name in zip(
                summary.columns if summary else (), self._normalized_names, strict=False
            )
            if role in (None, row[1].role) and all(word in name for word in search_words)
        ]
        if summary is not None:
            no_columns_text = _("The file has no column but the outcome's.")
            self._empty_state.set_text(
                _("No column matches the search.") if summary.columns else no_columns_text
            )
        self.column_table.show_columns(visible_rows, summary.row_count if summary else 0)
        self._update_selection_controls()

    def _focus_search(self) -> None:
        self.view_tab_bar.setCurrentIndex(0)
        self.search_edit.setFocus()
        self.search_edit.selectAll()

    def _select_search_results(self) -> None:
        self.column_table.setFocus()
        self.column_table.setCurrentIndex(self.column_table.model().index(0, ROLE_COLUMN))
        self.column_table.selectAll()

    def _update_selection_controls(self) -> None:
        selected_rows = self.column_table.get_selected_rows()
        for edit_button in self._edit_buttons:
            edit_button.setEnabled(bool(selected_rows))
        self._edit_buttons[-1].setEnabled(len(selected_rows) == 1)
        detail_text: Text = _("Select several columns to change them together.")
        if len(selected_rows) == 1:
            column_summary, plan = selected_rows[0]
            exclusion_text = _(
                "{setting}: {value}", setting=column_summary.name, value=plan.exclusion_reason or ""
            )
            detail_text = exclusion_text if plan.exclusion_reason else column_summary.name
        elif selected_rows:
            detail_text = ngettext(
                "{count} column selected.", "{count} columns selected.", len(selected_rows)
            )
        self.detail_label.setText(translate_text(detail_text))

    def _set_column_option(self, column_names: list[str], field_name: str, value: Any) -> None:
        patch = build_column_patch(*column_names, **{field_name: value})
        if field_name == "role" and value in (ColumnRole.STUDENT, ColumnRole.TERM):
            patch = build_key_role_patch(self.document_model.config, column_names[0], value)
        self.document_model.patch_config(patch)

    def _on_cell_activated(self, index: QModelIndex) -> None:
        if index.column() not in self.column_table.menus:
            self._edit_selected_column()

    def _edit_selected_column(self) -> None:
        for column_name in self.column_table.get_selected_names()[:1]:
            open_column_dialog(self, self.document_model, column_name)
