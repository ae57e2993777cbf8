"""The Follow-up tab: the observed outcomes of a scored cohort."""

from PySide6.QtWidgets import QLineEdit, QTabWidget, QWidget

from engine.api.requests.exports import ExportFollowUp
from engine.api.requests.scoring import GetFollowUp
from engine.api.responses.scoring import FollowUpSummary
from engine.config.patches import FollowUpPatch
from engine.config.scoring import FollowUpConfig
from engine.config.study import SourceConfig
from engine.core.finding_codes import FindingCode
from engine.core.findings import Finding
from engine.core.messages import _
from gui.dialogs.file_dialogs import PDF_FILE_TYPES, WORKBOOK_FILE_TYPES, choose_table_file
from gui.dialogs.save_flow import SavedFileNotice, SaveFlow
from gui.document_model import DocumentModel
from gui.pages.data_import.source_options import SourceOptionsForm
from gui.pages.export.letterhead_form import get_export_options
from gui.report.section_view import populate_section_tabs
from gui.text import translate_text
from gui.widgets.basics import (
    STRETCH,
    create_button,
    create_field,
    create_hbox,
    create_label,
    create_panel,
    create_vbox,
)
from gui.widgets.findings import FindingList


class FollowUpPanel(QWidget):
    """Loads the outcome and contact files, and shows and exports the follow-up report."""

    def __init__(self, document_model: DocumentModel) -> None:
        super().__init__()
        self._document_model = document_model
        self.view: FollowUpSummary | None = None
        self._instructions_label = create_label(
            _(
                "When the outcomes are known, load a later export "
                "that gives the outcome as the study's own file did. Add the list as the "
                "advisers filled it in, to see contacted and uncontacted students apart."
            ),
            "muted",
        )
        self.load_outcomes_button = create_button(_("Load the outcomes…"), self._load_outcomes)
        self.load_contacts_button = create_button(_("Add the advisers' list…"), self._load_contacts)
        self.save_button = create_button(_("Save for the committee…"), self._export_follow_up)
        self.saved_file_notice, self.error_list = SavedFileNotice(), FindingList(self._patch_config)
        self._section_tabs = QTabWidget()
        self.as_of_edit = QLineEdit()
        self.as_of_edit.editingFinished.connect(
            lambda: self._patch_config({"as_of": self.as_of_edit.text().strip() or None})
        )
        self._as_of_field = create_panel(create_field(_("Data taken during"), self.as_of_edit))
        self.source_form = SourceOptionsForm(
            document_model, lambda patch: self._patch_config({"outcomes": patch})
        )
        toolbar_layout = create_hbox(
            self.load_outcomes_button,
            self.load_contacts_button,
            self._as_of_field,
            STRETCH,
            self.save_button,
        )
        layout = create_vbox(
            self._instructions_label,
            toolbar_layout,
            self.source_form,
            self.saved_file_notice,
            self.error_list,
        )
        layout.addWidget(self._section_tabs, 100)
        layout.addStretch(1)
        layout.setContentsMargins(0, 10, 0, 0)
        self.setLayout(layout)
        self._show_summary(None)

    @property
    def _follow_up_config(self) -> FollowUpConfig | None:
        return self._document_model.document.follow_up

    def refresh(self) -> None:
        """Clear the report, and request a new one if the document has a follow-up config."""
        document = self._document_model.document
        self._show_summary(None)
        self.as_of_edit.setText((document.follow_up and document.follow_up.as_of) or "")
        self.source_form.show_source(document.follow_up.outcomes if document.follow_up else None)
        if document.follow_up:
            self._document_model.engine_client.submit_request(
                self, GetFollowUp(document), self._show_response, self._show_error
            )

    def _load_outcomes(self) -> None:
        if path := choose_table_file(self, _("Open the file with the outcomes")):
            contacts = self._follow_up_config.contacts if self._follow_up_config else None
            self._load_files(FollowUpConfig(outcomes=SourceConfig(path=path), contacts=contacts))

    def _load_contacts(self) -> None:
        path = choose_table_file(self, _("Open the advisers' list"))
        if path and self._follow_up_config:
            self._load_files(
                self._follow_up_config.apply_patch({"contacts": SourceConfig(path=path)})
            )

    def _load_files(self, follow_up: FollowUpConfig) -> None:
        """Apply `follow_up`. Choosing the same files again reads them again."""
        if follow_up == self._follow_up_config:
            self.refresh()
        self._replace_config(follow_up)

    def _patch_config(self, patch: FollowUpPatch) -> None:
        if self._follow_up_config:
            self._replace_config(self._follow_up_config.apply_patch(patch))

    def _replace_config(self, follow_up: FollowUpConfig) -> None:
        document = self._document_model.document.model_copy(update={"follow_up": follow_up})
        self._document_model.replace_document(document)

    def _show_response(self, summary: FollowUpSummary) -> None:
        """Show `summary`, unless the follow-up was undone while it was being computed."""
        if self._follow_up_config:
            self._show_summary(summary)

    def _show_summary(self, summary: FollowUpSummary | None) -> None:
        self.view = summary
        self.error_list.show_findings(())
        self.saved_file_notice.hide()
        self.load_contacts_button.setEnabled(self._follow_up_config is not None)
        self._as_of_field.setVisible(
            self._follow_up_config is not None
            and (rule := self._document_model.config.outcome) is not None
            and rule.accepts_as_of
        )
        self._instructions_label.setVisible(summary is None)
        for widget in (self.save_button, self._section_tabs):
            widget.setVisible(summary is not None)
        populate_section_tabs(
            self._section_tabs,
            summary.report.sections if summary else (),
            self._document_model.engine_client,
        )

    def _show_error(self, finding: Finding) -> None:
        has_applicable_fixes = finding.code == FindingCode.NEW_OUTCOME_VALUE
        self.error_list.show_findings([finding if has_applicable_fixes else finding.drop_fixes()])

    def _export_follow_up(self) -> None:
        document, options = self._document_model.document, get_export_options()
        SaveFlow(
            self,
            self._document_model.engine_client,
            _("Save the follow-up"),
            {**WORKBOOK_FILE_TYPES, **PDF_FILE_TYPES},
            lambda path: ExportFollowUp(document, options, path=path),
            self.saved_file_notice.show_path,
        ).save_as(self._document_model.output_directory / translate_text(_("follow-up")))
