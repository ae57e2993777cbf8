"""The last step: score students whose outcome is not yet known."""

from pathlib import Path

from PySide6.QtWidgets import QTabWidget

from engine.api.requests.lifecycle import ReloadCohort
from engine.api.requests.scoring import GetScoringSummary
from engine.api.responses.scoring import ScoringSummary
from engine.config.patches import ScoringPatch
from engine.config.scoring import ScoringConfig
from engine.config.study import SourceConfig
from engine.core.finding_codes import FindingCode
from engine.core.findings import Finding, Severity
from engine.core.messages import _
from gui.dialogs.dialog import ReasonDialog
from gui.dialogs.file_dialogs import choose_table_file
from gui.document_model import DocumentModel
from gui.pages.base import Page
from gui.pages.cohort.file_form import CohortFileForm
from gui.pages.cohort.follow_up_panel import FollowUpPanel
from gui.pages.cohort.student_table import StudentTable
from gui.pages.results.page import STALE_RESULTS_MESSAGE
from gui.text import format_caption
from gui.widgets.basics import (
    STRETCH,
    create_button,
    create_hbox,
    create_label,
    create_panel,
    create_scroll_area,
    create_vbox,
    replace_layout_items,
)
from gui.widgets.findings import FindingList
from gui.widgets.grid_view import create_table_panel

# These say that some enrolled students are not on the list, so they are shown above it.
_COVERAGE_CODES = (FindingCode.NOT_AT_POINT, FindingCode.INCOMPLETE_TERM)


class CohortPage(Page):
    """Edits the `ScoringConfig`, and shows the student list, drift findings and follow-up."""

    title = _("Whom do we invite this term?")

    def __init__(self, document_model: DocumentModel) -> None:
        super().__init__(document_model)
        self._stale_notice = create_label(STALE_RESULTS_MESSAGE, "notice")
        self.score_current_button = create_button(
            _("Score this file's current students"), lambda: self._score_cohort(None)
        )
        self.score_file_button = create_button(_("Score another file…"), self._choose_file)
        self._instructions_label = create_label(
            _(
                "Score the students of the study's own file whose outcome is still to come, or a "
                "newer file with the same columns. It needs no outcome column. You get a "
                "confidential list for the advisers, and can check it later against what happened."
            ),
            "muted",
        )
        self.file_form = CohortFileForm(document_model, self._patch_config, self._remove_factor)
        self.blocking_finding_list = FindingList(self._patch_config)
        self.coverage_finding_list = FindingList(self._patch_config)
        self.drift_finding_list = FindingList(self._patch_config)
        self.override_button = create_button(
            _("List the students anyway…"), self._prompt_override_reason
        )
        self.validate_button = create_button(
            _("Validate it again"), document_model.validation_requested.emit, "primary"
        )
        self.student_table = StudentTable(document_model, self._patch_config)
        self.follow_up_panel = FollowUpPanel(document_model)
        self._bands_layout = create_vbox()
        self._no_drift_label = create_label(
            _("These students resemble those that the model learned from.")
        )
        self.tabs = QTabWidget()
        self.tabs.addTab(self.student_table, format_caption(_("Students")))
        drift_layout = create_vbox(
            self._no_drift_label, self.drift_finding_list, self._bands_layout, STRETCH
        )
        self.tabs.addTab(create_scroll_area(create_panel(drift_layout, margin=10), self.title), "")
        self.tabs.addTab(self.follow_up_panel, format_caption(_("Follow-up")))
        self.body_layout.insertWidget(1, self._stale_notice)
        self.body_layout.insertLayout(
            2, create_hbox(self.score_current_button, self.score_file_button, STRETCH)
        )
        for widget in (
            self._instructions_label,
            self.file_form,
            self.blocking_finding_list,
            self.coverage_finding_list,
        ):
            self.body_layout.addWidget(widget)
        self.body_layout.addLayout(create_hbox(self.override_button, self.validate_button, STRETCH))
        self.body_layout.addWidget(self.tabs, 100)
        self.body_layout.addStretch(1)
        self.clear()

    @property
    def scoring_config(self) -> ScoringConfig | None:
        return self.document.scoring

    def refresh(self) -> None:
        has_current_results = self.document_model.has_current_results
        scoring_config = self.scoring_config
        self._stale_notice.setVisible(not has_current_results)
        for widget in (self.score_current_button, self.score_file_button):
            widget.setEnabled(has_current_results)
        self._instructions_label.setVisible(scoring_config is None)
        self.file_form.show_config(scoring_config if has_current_results else None)
        if scoring_config is None or not has_current_results:
            self.clear()
            self.error_list.show_findings(())
            return
        self.submit_request(GetScoringSummary(self.document), self._show_summary)

    def clear(self) -> None:
        self.blocking_finding_list.show_findings(())
        self.coverage_finding_list.show_findings(())
        self.student_table.clear()
        self.override_button.hide()
        self.validate_button.hide()
        self.tabs.hide()

    def handle_dropped_file(self, path: Path) -> bool:
        if is_table_file := path.suffix.lower() not in (".permanencia", ".json"):
            self._score_cohort(SourceConfig(path=str(path)))
        return is_table_file

    def show_error(self, finding: Finding) -> None:
        if finding.code == FindingCode.NO_RESULTS:
            # `_stale_notice` already reports this.
            self.clear()
            return
        is_empty = finding.code in (FindingCode.NOBODY_TO_SCORE, FindingCode.NOT_AT_POINT)
        # These findings' fixes change the study. The others' would patch its own source file.
        super().show_error(finding if is_empty else finding.drop_fixes())
        if is_empty and self.scoring_config and self.scoring_config.source:
            # A file of past students can still be checked against their outcomes.
            self._show_tabs(has_list=False, has_scores=False)
        self.validate_button.setVisible(finding.code == FindingCode.NEEDS_VALIDATION)

    def _choose_file(self) -> None:
        if path := choose_table_file(self, _("Open the new cohort's file")):
            self._score_cohort(SourceConfig(path=path))

    def _score_cohort(self, source: SourceConfig | None) -> None:
        """Score `source`, or the study's current students if it is `None`.

        The files are read again, and the scoring and follow-up settings are reset.
        """
        self.document_model.engine_client.submit_request(self, ReloadCohort(self.document))
        self.clear()
        self.tabs.setCurrentIndex(0)
        updated_fields = {"scoring": ScoringConfig(source=source), "follow_up": None}
        if (document := self.document.model_copy(update=updated_fields)) == self.document:
            self.refresh()
        else:
            self.document_model.replace_document(document)

    def _patch_config(self, patch: ScoringPatch) -> None:
        if self.scoring_config is not None:
            self._replace_scoring_config(self.scoring_config.apply_patch(patch))

    def _remove_factor(self, column_name: str) -> None:
        if self.scoring_config is not None:
            factors = dict(self.scoring_config.factors)
            del factors[column_name]
            self._replace_scoring_config(
                self.scoring_config.model_copy(update={"factors": factors})
            )

    def _replace_scoring_config(self, scoring_config: ScoringConfig) -> None:
        old_config = self.scoring_config
        if (
            old_config
            and old_config.apply_patch({"capacity": scoring_config.capacity}) != scoring_config
        ):
            # Until the response arrives, the displayed scores belong to the old configuration.
            self.tabs.setEnabled(False)
        self.document_model.replace_document(
            self.document.model_copy(update={"scoring": scoring_config})
        )

    def _show_summary(self, summary: ScoringSummary) -> None:
        if self.scoring_config is None:
            return
        self.file_form.show_column_matches(summary)
        blocking_findings = [finding for finding in summary.findings if finding.is_blocking]
        can_override = (
            summary.blocking_finding is not None
            and summary.blocking_finding.code == FindingCode.OVERRIDE_NEEDED
        )
        self.blocking_finding_list.show_findings(
            [
                summary.blocking_finding,
                *(finding for finding in blocking_findings if finding != summary.blocking_finding),
            ]
            if summary.blocking_finding
            else ()
        )
        self.override_button.setVisible(can_override)
        self.validate_button.hide()
        coverage_findings = [item for item in summary.findings if item.code in _COVERAGE_CODES]
        self.coverage_finding_list.show_findings(coverage_findings)
        drift_findings = [
            finding
            for finding in summary.findings
            if finding not in (*blocking_findings, *coverage_findings)
        ]
        warning_count = sum(finding.severity is Severity.WARNING for finding in drift_findings)
        self.drift_finding_list.show_findings(drift_findings)
        self._no_drift_label.setVisible(not warning_count)
        replace_layout_items(
            self._bands_layout,
            [create_table_panel(summary.risk_band_table)] if summary.risk_band_table else [],
        )
        tab_title = _("Differences from the study ({count})", count=warning_count)
        self.tabs.setTabText(1, format_caption(tab_title))
        if summary.blocking_finding is None:
            self.student_table.show_list(summary)
        self._show_tabs(has_list=summary.blocking_finding is None, has_scores=True)
        self.tabs.setVisible(summary.blocking_finding is None or can_override)

    def _show_tabs(self, *, has_list: bool, has_scores: bool) -> None:
        self.tabs.setTabVisible(0, has_list)
        self.tabs.setTabVisible(1, has_scores)
        self.follow_up_panel.refresh()
        self.tabs.setEnabled(True)
        self.tabs.show()

    def _prompt_override_reason(self) -> None:
        question = _(
            "This model is fit for describing groups, not for choosing individuals. Why list them "
            "anyway? The reason is printed on the list."
        )
        dialog = ReasonDialog(self, _("List the students anyway"), question)

        def apply_override() -> None:
            self._patch_config({"override": dialog.reason_edit.text()})
            self.tabs.setTabVisible(0, True)
            self.tabs.setCurrentIndex(0)

        dialog.accepted.connect(apply_override)
        dialog.open()
