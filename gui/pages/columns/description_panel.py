"""The “Retention picture” tab: descriptive statistics that need no model."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QTabWidget

from engine.api.responses.preparation import DescriptiveSummary
from engine.core.messages import _
from gui.document_model import DocumentModel
from gui.report.section_view import populate_section_tabs
from gui.text import translate_text
from gui.widgets.basics import ValueComboBox, create_field, create_panel


class DescriptionPanel(QTabWidget):
    """Shows one tab for each descriptive section, and a selector of the grouping column."""

    def __init__(self, document_model: DocumentModel) -> None:
        super().__init__()
        self._document_model = document_model
        self._summary: DescriptiveSummary | None = None
        self.compare_by_combo = ValueComboBox(
            lambda column_name: document_model.patch_config({"compare_by": column_name})
        )
        self.compare_by_combo.setPlaceholderText(translate_text(_("Choose a column")))
        self.compare_by_combo.setMaximumWidth(300)
        self.setCornerWidget(
            create_panel(create_field(_("Compare by"), self.compare_by_combo)),
            Qt.Corner.TopRightCorner,
        )

    def show_description(self, summary: DescriptiveSummary | None) -> None:
        """Show the sections of `summary`, or no section if it is `None`."""
        if summary == self._summary:
            return
        self._summary = summary
        populate_section_tabs(
            self, summary.sections if summary else (), self._document_model.engine_client
        )
        if summary is not None:
            self.compare_by_combo.set_options(
                ((name, name) for name in summary.comparable_columns), summary.compared_column
            )
