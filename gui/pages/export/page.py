"""Step 8: export the committee report as a workbook or a PDF."""

from functools import partial

from PySide6.QtWidgets import QCheckBox

from engine.api.requests.exports import ExportDescription, ExportResults
from engine.config.recipe_file import STUDENT_DATA_WARNING
from engine.core.messages import Message, _
from gui.dialogs.file_dialogs import PDF_FILE_TYPES, WORKBOOK_FILE_TYPES, FileTypes
from gui.dialogs.save_flow import SavedFileNotice, SaveFlow
from gui.document_model import DocumentModel
from gui.pages.base import Page
from gui.pages.export.letterhead_form import (
    LetterheadForm,
    get_export_options,
)
from gui.pages.results.page import STALE_RESULTS_MESSAGE
from gui.text import format_caption, format_tooltip, translate_text
from gui.widgets.basics import (
    STRETCH,
    IntegerSpinBox,
    create_button,
    create_field,
    create_hbox,
    create_label,
    create_panel,
    create_vbox,
)


class ExportPage(Page):
    """Shows the export settings, and buttons that save the report and the study."""

    title = _("What do I hand over?")
    next_button_text = _("Score a new cohort")

    def __init__(self, document_model: DocumentModel) -> None:
        super().__init__(document_model)
        self._stale_notice = create_label(STALE_RESULTS_MESSAGE, "notice")
        self.min_group_size_spin = IntegerSpinBox(
            5, 100, lambda group_size: document_model.patch_config({"smallest_group": group_size})
        )
        self.description_only_checkbox = QCheckBox(
            format_caption(_("Only the retention picture, with no model"))
        )
        self.description_only_checkbox.setToolTip(
            format_tooltip(_("For a model that is not usable, for example."))
        )
        self.description_only_checkbox.toggled.connect(self.refresh)
        self.letterhead_form = LetterheadForm()
        self.save_workbook_button = create_button(
            _("Save the workbook…"),
            partial(self._export_report, _("Save the workbook"), WORKBOOK_FILE_TYPES),
            "primary",
        )
        self.save_pdf_button = create_button(
            _("Save the PDF…"), partial(self._export_report, _("Save the PDF"), PDF_FILE_TYPES)
        )
        self.saved_file_notice = SavedFileNotice()
        report_layout = create_vbox(
            create_label(_("Committee pack"), "heading"),
            create_label(
                _(
                    "A one-page summary, then each section of the results, the method and a "
                    "glossary: as an Excel workbook with editable charts, or as a PDF."
                )
            ),
            create_label(
                _(
                    "It holds no student's row, identifier or free text. Small groups are pooled, "
                    "and a rate that rests on very few students is given as a bound, so some "
                    "tables say less than they do on your screen."
                )
            ),
            self.letterhead_form,
            create_hbox(create_field(_("Smallest group shown"), self.min_group_size_spin), STRETCH),
            self.description_only_checkbox,
            create_hbox(self.save_workbook_button, self.save_pdf_button, STRETCH),
            self.saved_file_notice,
            spacing=12,
        )
        confidentiality_text = _(
            "The list of students to invite is confidential and never part of the pack. Make it in "
            "the next step."
        )
        self._confidentiality_label = create_label(confidentiality_text, "muted")
        self.body_layout.addWidget(self._stale_notice)
        self.body_layout.addWidget(create_panel(report_layout, "card", margin=20))
        save_study_layout = create_hbox(
            create_label(
                _("To use this study next term, save it. {warning}", warning=STUDENT_DATA_WARNING)
            ),
            create_button(_("Save the study…"), document_model.save_requested.emit),
        )
        save_study_layout.setStretch(0, 1)
        self.body_layout.addWidget(create_panel(save_study_layout, "card", margin=16))
        self.body_layout.addWidget(self._confidentiality_label)
        self.body_layout.addStretch(1)

    def refresh(self) -> None:
        document_model = self.document_model
        can_save = self._is_description_only or document_model.has_current_results
        self._stale_notice.setVisible(not can_save)
        self.min_group_size_spin.set_value_silently(document_model.config.smallest_group)
        self.description_only_checkbox.setVisible(not document_model.config.is_descriptive)
        self._confidentiality_label.setVisible(not document_model.config.is_descriptive)
        for widget in (self.save_workbook_button, self.save_pdf_button):
            widget.setEnabled(can_save)
        self.saved_file_notice.hide()
        self.set_ready(document_model.has_current_results)

    @property
    def _is_description_only(self) -> bool:
        return (
            self.document_model.config.is_descriptive or self.description_only_checkbox.isChecked()
        )

    def _export_report(self, title: Message, file_types: FileTypes) -> None:
        self.min_group_size_spin.interpretText()
        document, options = self.document, get_export_options()
        command_type = ExportDescription if self._is_description_only else ExportResults
        (suffix,) = file_types.values()
        suggested_path = (
            self.saved_file_notice.path
            or self.document_model.output_directory / translate_text(_("committee"))
        )
        save_flow = SaveFlow(
            self,
            self.document_model.engine_client,
            title,
            file_types,
            lambda path: command_type(document, options, path=path),
            self.saved_file_notice.show_path,
        )
        save_flow.save_as(suggested_path.with_suffix(suffix))
