"""The Students tab: the confidential list of scored students."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QLineEdit, QWidget

from engine.api.requests.scoring import CountListedStudents, ExportStudentList, GetListedStudents
from engine.api.responses.scoring import ScoringSummary
from engine.config.patches import ScoringPatch
from engine.core.messages import _, join_sentences
from gui.dialogs.file_dialogs import WORKBOOK_FILE_TYPES
from gui.dialogs.save_flow import SavedFileNotice, SaveFlow
from gui.document_model import DocumentModel
from gui.pages.export.letterhead_form import get_export_language
from gui.text import translate_text
from gui.widgets.basics import (
    STRETCH,
    IntegerSpinBox,
    create_button,
    create_field,
    create_hbox,
    create_label,
    create_vbox,
)
from gui.widgets.paged_table_model import PagedTableModel
from gui.widgets.table import TableView

_MAX_COLUMN_WIDTH = 340


class StudentTable(QWidget):
    """A paged, searchable student list with a capacity field and an export button.

    `on_patch` receives a patch of the `ScoringConfig`.
    """

    def __init__(
        self, document_model: DocumentModel, on_patch: Callable[[ScoringPatch], object]
    ) -> None:
        super().__init__()
        self._document_model = document_model
        self._summary: ScoringSummary | None = None
        self.capacity_spin = IntegerSpinBox(0, 0, lambda capacity: on_patch({"capacity": capacity}))
        self._total_label = create_label(word_wrap=False)
        self.search_edit = QLineEdit(clearButtonEnabled=True)
        self.search_edit.setPlaceholderText(translate_text(_("Find a student")))
        self.search_edit.setAccessibleName(translate_text(_("Find a student")))
        self.search_edit.textChanged.connect(self._apply_search)
        self.save_button = create_button(
            _("Save the confidential list…"), self._export_list, "primary"
        )
        self.saved_file_notice = SavedFileNotice()
        self._notices_label = create_label(style_name="muted")
        self._no_match_label = create_label(_("No student's identifier holds this text."), "muted")
        self.table_model = PagedTableModel(document_model.engine_client)
        self.table_view = TableView()
        self.table_view.setModel(self.table_model)
        self.table_view.setAccessibleName(translate_text(_("Students")))
        self.table_model.first_page_loaded.connect(self._fit_columns)
        capacity_field = create_field(_("Students to invite"), self.capacity_spin)
        toolbar_layout = create_hbox(
            capacity_field, self._total_label, STRETCH, self.search_edit, self.save_button
        )
        layout = create_vbox(
            toolbar_layout,
            self.saved_file_notice,
            self._no_match_label,
            self.table_view,
            self._notices_label,
        )
        layout.setContentsMargins(0, 10, 0, 0)
        self.setLayout(layout)

    def show_list(self, summary: ScoringSummary) -> None:
        self._summary = summary
        self.capacity_spin.set_value_silently(summary.invited_count, maximum=summary.student_count)
        self._total_label.setText(translate_text(_("of {total}", total=summary.student_count)))
        self._notices_label.setText(translate_text(join_sentences(*summary.notices)))
        self.saved_file_notice.hide()
        self._apply_search()

    def clear(self) -> None:
        self._summary = None
        self.search_edit.clear()
        self.table_model.clear()

    def _apply_search(self) -> None:
        if self._summary is None:
            return
        document, headings = self._document_model.document, self._summary.headings
        search_text = self.search_edit.text()

        def show_rows(row_count: int) -> None:
            self._no_match_label.setVisible(not row_count)
            create_query = partial(GetListedStudents, document, search_text)
            self.table_model.set_row_source(headings, row_count, create_query)

        self._document_model.engine_client.submit_request(
            self, CountListedStudents(document, search_text), show_rows
        )

    def _fit_columns(self) -> None:
        self.table_view.horizontalHeader().setResizeContentsPrecision(0)
        self.table_view.resizeColumnsToContents()
        for column_index in range(self.table_model.columnCount()):
            self.table_view.setColumnWidth(
                column_index, min(self.table_view.columnWidth(column_index), _MAX_COLUMN_WIDTH)
            )

    def _export_list(self) -> None:
        if self._summary is None:
            return
        # Commit a capacity that is still being edited, so that the document includes it.
        self.capacity_spin.interpretText()
        document, language = self._document_model.document, get_export_language()
        SaveFlow(
            self,
            self._document_model.engine_client,
            _("Save the list, which holds student data"),
            WORKBOOK_FILE_TYPES,
            lambda path: ExportStudentList(document, language, path=path),
            self.saved_file_notice.show_path,
        ).save_as(
            self._document_model.output_directory / f"{translate_text(_('confidential list'))}.xlsx"
        )
