"""The base class of the wizard's pages."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from engine.api.requests.base import Query
from engine.config.document import StudyDocument
from engine.core.findings import Finding
from engine.core.messages import Message, Text, _
from gui.document_model import DocumentModel
from gui.widgets.basics import STRETCH, create_hbox, create_label, create_vbox
from gui.widgets.findings import FindingList
from gui.widgets.grid_view import ReportTableModel, ReportTableView


class Page(QWidget):
    """Displays and edits the study's config. It owns no study state, so going back loses none."""

    title: Message
    next_button_text = _("Next")

    readiness_changed = Signal()

    def __init__(self, document_model: DocumentModel) -> None:
        super().__init__()
        self.document_model = document_model
        self.is_ready = False
        self.error_list = FindingList(document_model.patch_config)
        self.title_layout = create_hbox(create_label(self.title, "title", word_wrap=False), STRETCH)
        self.body_layout = create_vbox(self.title_layout, self.error_list, spacing=12)
        self.body_layout.setContentsMargins(24, 16, 24, 12)
        self.setLayout(self.body_layout)

    @property
    def document(self) -> StudyDocument:
        return self.document_model.document

    def refresh(self) -> None:
        """Update the widgets. Called when the page is shown, and on each change while it is."""
        raise NotImplementedError

    def clear(self) -> None:
        """Remove stale content when the page's query has failed."""

    def handle_dropped_file(self, path: Path) -> bool:
        """Return whether the page handled the dropped file. If not, the window opens `path`."""
        return False

    def get_visible_glossary(self) -> dict[Text, Text]:
        """Return the description of each column of the visible report tables, by title."""
        models = (
            table.model() for table in self.findChildren(ReportTableView) if table.isVisible()
        )
        columns = (
            table_column
            for model in models
            if isinstance(model, ReportTableModel)
            for table_column in model.report_table.columns
        )
        return {column.title: column.description for column in columns if column.description}

    def heightForWidth(self, width: int) -> int:
        # The minimum height, not the preferred one, so that the page scrolls only if it must.
        return self.body_layout.totalMinimumHeightForWidth(width)

    def on_entered_via_next(self) -> None:
        """Handle arrival through the Next button. Called after `refresh`."""

    def submit_request[Response](
        self, query: Query[Response], on_result: Callable[[Response], object]
    ) -> None:
        """Send the page's main query. Next is disabled until `on_result` sets the page ready."""

        def show_response(response: Response) -> None:
            self.error_list.show_findings(())
            on_result(response)

        self.set_ready(False)
        self.document_model.engine_client.submit_request(
            self, query, show_response, self.show_error
        )

    def show_error(self, finding: Finding) -> None:
        self.clear()
        self.error_list.show_findings([finding])

    def set_ready(self, is_ready: bool) -> None:
        self.is_ready = is_ready
        self.readiness_changed.emit()
