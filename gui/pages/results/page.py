"""Step 7: display the sections of the results report."""

from functools import partial

from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QListWidget, QSlider, QStackedWidget

from engine.api.requests.reports import GetResults
from engine.api.responses.runs import ResultsSummary
from engine.config.protocol import ModelPreference
from engine.core.messages import _
from gui.dialogs.dialog import ReasonDialog
from gui.document_model import DocumentModel
from gui.pages.base import Page
from gui.pages.results.capacity_slider import CapacitySlider
from gui.report.section_view import SectionView
from gui.text import translate_text
from gui.widgets.basics import (
    STRETCH,
    ValueComboBox,
    create_field,
    create_hbox,
    create_label,
    create_panel,
    create_vbox,
)

STALE_RESULTS_MESSAGE = _(
    "These results are out of date: the study has changed since. Run it again."
)


class ResultsPage(Page):
    """Shows one report section at a time, with selectors for the run and the model."""

    title = _("Can we trust it, and what do we do?")

    def __init__(self, document_model: DocumentModel) -> None:
        super().__init__(document_model)
        self._summary: ResultsSummary | None = None
        self.stale_notice = create_label(STALE_RESULTS_MESSAGE, "notice")
        self.model_combo = ValueComboBox(self._set_preferred_model)
        self.run_combo = ValueComboBox(self._select_run)
        self._run_field = create_panel(
            create_hbox(create_field(_("Run shown"), self.run_combo), STRETCH)
        )
        self.title_layout.addWidget(create_panel(create_field(_("Model shown"), self.model_combo)))
        self.simple_rule_combo = ValueComboBox(
            lambda column_name: document_model.patch_config({"simple_rule": column_name})
        )
        self._simple_rule_field = create_panel(
            create_hbox(
                create_field(_("Without a model, we would choose by"), self.simple_rule_combo),
                STRETCH,
            )
        )
        self.section_list = QListWidget()
        self.section_list.setProperty("look", "contents")
        self.section_list.ensurePolished()
        self.section_list.setAccessibleName(translate_text(_("Sections")))
        self.section_stack = QStackedWidget()
        self.section_list.currentRowChanged.connect(self.section_stack.setCurrentIndex)
        self.section_list.currentRowChanged.connect(self._update_simple_rule_field)
        self.body_layout.addWidget(self.stale_notice)
        self.body_layout.addLayout(
            create_hbox(
                self.section_list,
                create_panel(
                    create_vbox(self._run_field, self._simple_rule_field, self.section_stack)
                ),
            ),
            1,
        )

    def refresh(self) -> None:
        self.stale_notice.setVisible(not self.document_model.has_current_results)
        self.model_combo.setEnabled(self.document_model.has_current_results)
        query = GetResults(self.document, self.document_model.last_run_number)
        self.submit_request(query, self._show_summary)

    def hideEvent(self, event: QHideEvent) -> None:
        # Otherwise the old sections would appear briefly beside the next run's name.
        if not event.spontaneous():
            self.clear()

    def clear(self) -> None:
        self.section_list.clear()
        self._run_field.hide()
        self._simple_rule_field.hide()
        # Remove in reverse order, so that no section becomes current and is built needlessly.
        self.section_stack.setCurrentIndex(0)
        for section_view in filter(
            None, map(self.section_stack.widget, range(self.section_stack.count())[::-1])
        ):
            self.section_stack.removeWidget(section_view)
            section_view.deleteLater()

    def _show_summary(self, summary: ResultsSummary) -> None:
        """Rebuild the sections, preserving the selected section and the slider's focus."""
        previous_widget = self.section_stack.currentWidget()
        section_key = (
            previous_widget.section.key if isinstance(previous_widget, SectionView) else "summary"
        )
        had_slider_focus = isinstance(self.focusWidget(), QSlider)
        self.section_stack.hide()
        self.clear()
        self._summary = summary
        self.model_combo.set_options(summary.model_titles.items(), summary.selected_model_name)
        self.run_combo.set_options(
            ((run_number, run.title) for run_number, run in summary.runs.items()),
            summary.active_run_number,
        )
        self._run_field.setVisible(len(summary.runs) > 1)
        rule_name = self.document_model.config.simple_rule
        self.simple_rule_combo.set_options(
            [
                (None, _("The best single result")),
                *((name, name) for name in summary.predictor_names),
            ],
            rule_name if rule_name in summary.predictor_names else None,
        )
        for section in summary.report.sections:
            self.section_stack.addWidget(
                SectionView(
                    section,
                    self.document_model.engine_client,
                    partial(CapacitySlider, document_model=self.document_model),
                )
            )
            self.section_list.addItem(translate_text(section.title))
        self.section_list.setFixedWidth(self.section_list.sizeHintForColumn(0) + 24)
        section_keys = [section.key for section in summary.report.sections]
        self.section_list.setCurrentRow(
            section_keys.index(section_key) if section_key in section_keys else 0
        )
        # Show the stack last, because a section is built when it becomes visible.
        self.section_stack.show()
        current_widget = self.section_stack.currentWidget()
        if (
            had_slider_focus
            and current_widget
            and (slider := current_widget.findChild(CapacitySlider))
        ):
            slider.setFocus()
        self.set_ready(True)

    def _update_simple_rule_field(self, section_index: int) -> None:
        section_view = self.section_stack.widget(section_index)
        self._simple_rule_field.setVisible(
            isinstance(section_view, SectionView) and section_view.section.key == "capacity"
        )
        self.simple_rule_combo.setEnabled(self.document_model.has_current_results)

    def _select_run(self, run_number: int) -> None:
        """Restore the config of run `run_number`, which makes that run the current one."""
        if self._summary is not None:
            self.document_model.replace_config(self._summary.runs[run_number].config)

    def _set_preferred_model(self, model_name: str) -> None:
        """Select `model_name`, asking for a reason unless it is the engine's preferred model."""
        summary = self._summary
        if summary is None or model_name == summary.selected_model_name:
            return
        if model_name == summary.preferred_model_name:
            self.document_model.patch_config({"preference": None})
            return
        question = _(
            "Why prefer {model}? The reason is printed in the committee's workbook.",
            model=summary.model_titles[model_name],
        )
        dialog = ReasonDialog(self, _("Prefer another model"), question)
        dialog.accepted.connect(
            lambda: self.document_model.patch_config(
                {"preference": ModelPreference(model=model_name, reason=dialog.reason_edit.text())}
            )
        )
        dialog.rejected.connect(
            lambda: self.model_combo.set_options(
                summary.model_titles.items(), summary.selected_model_name
            )
        )
        dialog.open()
