"""Step 1: preview the parsed table, and correct how it is read."""

from functools import partial
from typing import Unpack

from PySide6.QtWidgets import QCheckBox, QTabWidget

from engine.api.requests.data import GetImportSummary, GetPreviewRows, GetSheetNames
from engine.api.responses.preparation import ImportSummary
from engine.config.patches import SourcePatch
from engine.config.study import ColumnType, SourceConfig
from engine.config.titles import COLUMN_TYPE_TITLES
from engine.core.finding_codes import FindingCode
from engine.core.findings import Finding, Severity, sort_by_severity
from engine.core.messages import _
from gui.dialogs.column_dialog import open_column_dialog
from gui.document_model import DocumentModel
from gui.pages.base import Page
from gui.pages.data_import.source_list import SourceList
from gui.pages.data_import.source_options import (
    HEADER_ROW_COUNT_TITLES,
    HIDDEN_ROWS_TITLES,
    MAX_ROW_NUMBER,
    SEPARATOR_TITLES,
    show_encoding,
)
from gui.text import format_caption, translate_text
from gui.widgets.basics import (
    STRETCH,
    IntegerSpinBox,
    ValueComboBox,
    create_button,
    create_field,
    create_hbox,
    create_label,
    create_panel,
    create_vbox,
    replace_layout_items,
)
from gui.widgets.empty_state import EmptyStateOverlay
from gui.widgets.findings import FindingList
from gui.widgets.grid_view import create_table_panel
from gui.widgets.paged_table_model import PagedTableModel
from gui.widgets.table import TableView
from gui.widgets.tabs import add_scrolling_tab
from gui.widgets.wrapping_header import WrappingHeaderView

_MAX_NAME_WIDTH, _MAX_VALUE_WIDTH, _MAX_MEASURED_CHAR_COUNT = 280, 440, 80


class ImportPage(Page):
    """Shows the source's layout settings, a preview, the findings and the secondary tables."""

    title = _("Did it read my file?")

    def __init__(self, document_model: DocumentModel) -> None:
        super().__init__(document_model)
        self._summary: ImportSummary | None = None
        self.summary_label = create_label(style_name="lead")
        self.sheet_combo = ValueComboBox(self._select_sheet)
        self.separator_combo = ValueComboBox(
            lambda separator: self._patch_source(separator=separator)
        )
        self.encoding_combo = ValueComboBox(lambda encoding: self._patch_source(encoding=encoding))
        self.hidden_rows_combo = ValueComboBox(
            lambda hidden_rows: self._patch_source(hidden_rows=hidden_rows)
        )
        self._encoding_field = create_panel(create_field(_("Encoding"), self.encoding_combo))
        self._hidden_rows_field = create_panel(
            create_field(_("Hidden rows"), self.hidden_rows_combo)
        )
        self.first_row_spin = IntegerSpinBox(
            1, MAX_ROW_NUMBER, lambda row_number: self._patch_source(first_row=row_number)
        )
        self.header_rows_combo = ValueComboBox(
            lambda row_count: self._patch_source(header_rows=row_count)
        )
        self.last_row_spin = IntegerSpinBox(
            1, MAX_ROW_NUMBER, lambda row_number: self._patch_source(last_row=row_number)
        )
        self._sheet_field = create_panel(create_field(_("Sheet"), self.sheet_combo))
        self._separator_field = create_panel(create_field(_("Separator"), self.separator_combo))
        self._region_panel = create_panel(
            create_hbox(
                create_field(_("First row"), self.first_row_spin),
                create_field(_("Header"), self.header_rows_combo),
                create_field(_("Last row"), self.last_row_spin),
            )
        )
        self._detect_region_button = create_button(
            _("Find the table again"), lambda: self._select_sheet(self.sheet_combo.value)
        )
        self.source_list = SourceList(document_model)
        self.add_sheet_button = create_button(
            _("Add another sheet…"), self.source_list.add_sheet_button.click
        )
        self.title_layout.addWidget(self.add_sheet_button)
        summary_layout = create_hbox(
            self.summary_label, self._encoding_field, self._hidden_rows_field
        )
        summary_layout.setStretch(0, 1)
        self.body_layout.addLayout(summary_layout)
        self.body_layout.addLayout(
            create_hbox(
                self._sheet_field,
                self._separator_field,
                self._region_panel,
                self._detect_region_button,
                STRETCH,
            )
        )

        self.preview_model = PagedTableModel(document_model.engine_client)
        self.preview_table = TableView()
        self._header_view = WrappingHeaderView(self.preview_table)
        self.preview_table.setHorizontalHeader(self._header_view)
        self.preview_table.setModel(self.preview_model)
        self.preview_table.setSelectionBehavior(TableView.SelectionBehavior.SelectItems)
        self.preview_table.setSelectionMode(TableView.SelectionMode.ContiguousSelection)
        self._empty_state = EmptyStateOverlay(self.preview_table)
        self.preview_table.setAccessibleName(translate_text(_("Preview")))
        self.preview_table.horizontalHeader().sectionDoubleClicked.connect(self._edit_column)
        self.preview_table.activated.connect(lambda index: self._edit_column(index.column()))
        self.raw_cells_checkbox = QCheckBox(format_caption(_("Show cells as typed in the file")))
        self.raw_cells_checkbox.clicked.connect(self.refresh)
        hint_label = create_label(
            _("To change how a column is read, double-click it or press Enter."), "muted"
        )
        footer_layout = create_hbox(hint_label, self.raw_cells_checkbox)
        footer_layout.setStretch(0, 1)
        self._footer_panel = create_panel(footer_layout)
        self.finding_list = FindingList(document_model.patch_config)
        self._row_counts_layout = create_vbox()
        self._no_findings_label = create_label(
            _("Nothing unusual was noticed in reading the file."), "muted"
        )
        self._alert_label = create_label(style_name="notice")
        self.tabs = QTabWidget()
        preview_layout = create_vbox(self._alert_label, self.preview_table, self._footer_panel)
        self.tabs.addTab(create_panel(preview_layout, margin=6), format_caption(_("Preview")))
        findings_panel = create_panel(
            create_vbox(
                self._no_findings_label, self.finding_list, self._row_counts_layout, STRETCH
            ),
            margin=6,
        )
        add_scrolling_tab(self.tabs, findings_panel, _("What was noticed"))
        add_scrolling_tab(self.tabs, self.source_list, _("More tables"))
        self.body_layout.addWidget(self.tabs, 1)

    def refresh(self) -> None:
        if self._summary is None:
            self._empty_state.set_text(_("Reading the file…"))
        self.submit_request(GetImportSummary(self.document), self._show_summary)

    def clear(self) -> None:
        self._summary = None
        self.summary_label.clear()
        self.preview_model.clear()
        self.finding_list.show_findings(())
        replace_layout_items(self._row_counts_layout, ())
        self.tabs.setTabText(1, format_caption(_("What was noticed")))
        for widget in (
            self._sheet_field,
            self._separator_field,
            self._region_panel,
            self._encoding_field,
            self._hidden_rows_field,
            self._alert_label,
            self._detect_region_button,
            self._no_findings_label,
            self._footer_panel,
            self.add_sheet_button,
        ):
            widget.hide()

    def show_error(self, finding: Finding) -> None:
        """Show `finding`, and keep available every control that could fix its cause."""
        super().show_error(finding)
        self._empty_state.set_text(_("Nothing could be read. The message above says why."))
        source = self.document_model.config.source
        self.source_list.show_sources(None)
        self._detect_region_button.setVisible(_has_layout_overrides(source))

        def show_sheets(sheet_names: tuple[str, ...]) -> None:
            self.sheet_combo.set_options(((name, name) for name in sheet_names), source.sheet)
            self._sheet_field.setVisible(len(sheet_names) > 1)
            show_encoding(self.encoding_combo, source.encoding)
            self._encoding_field.setVisible(not sheet_names)

        self.document_model.engine_client.submit_request(
            self, GetSheetNames(self.document, source.path), show_sheets, topic="sheets"
        )

    def _show_summary(self, summary: ImportSummary) -> None:
        self._summary, layout, config = summary, summary.layouts[0], self.document_model.config
        self.document_model.set_synthetic(summary.is_synthetic)
        size_text = _(
            "{file}. Rows: {rows}. Columns: {columns}.",
            file=layout.file_name,
            rows=summary.row_count,
            columns=len(summary.columns),
        )
        self.summary_label.setText(translate_text(size_text))
        self.sheet_combo.set_options(
            ((name, name) for name in layout.sheet_names), layout.sheet_name
        )
        self.separator_combo.set_options(SEPARATOR_TITLES.items(), layout.separator)
        self.header_rows_combo.set_options(HEADER_ROW_COUNT_TITLES.items(), layout.header_row_count)
        self.first_row_spin.set_value_silently(layout.first_row)
        self.last_row_spin.set_value_silently(layout.last_row)
        self._sheet_field.setVisible(bool(layout.sheet_names))
        self._separator_field.setVisible(layout.separator is not None)
        show_encoding(self.encoding_combo, config.source.encoding)
        self._encoding_field.setVisible(not layout.sheet_names)
        self.hidden_rows_combo.set_options(HIDDEN_ROWS_TITLES.items(), config.source.hidden_rows)
        self._hidden_rows_field.setVisible(config.source.hidden_rows is not None)
        self._region_panel.show()
        self._footer_panel.show()
        self._detect_region_button.setVisible(_has_layout_overrides(config.source))
        self._show_findings(summary)
        self.add_sheet_button.setVisible(
            any(finding.code == FindingCode.OTHER_SHEETS for finding in summary.findings)
        )
        self.source_list.show_sources(summary)
        self._show_preview(summary)
        self.set_ready(True)

    def _show_preview(self, summary: ImportSummary) -> None:
        config, show_raw_cells = self.document_model.config, self.raw_cells_checkbox.isChecked()
        type_titles = {
            column_type: translate_text(title) for column_type, title in COLUMN_TYPE_TITLES.items()
        }
        headings = [translate_text(_("Row")), *(column.name for column in summary.columns)]
        type_tags = ["", *(type_titles[column.column_type] for column in summary.columns)]
        current_index = self.preview_table.currentIndex()
        scroll_offset = self.preview_table.horizontalScrollBar().value()
        self._header_view.set_labels(headings, type_tags)
        self.preview_model.number_column_indices = {0} | {
            index
            for index, column in enumerate(summary.columns, start=1)
            if column.column_type is ColumnType.NUMBER and not show_raw_cells
        }
        self.preview_model.set_row_source(
            [headings[0], *map("{}\n{}".format, headings[1:], type_tags[1:], strict=True)],
            summary.row_count,
            partial(GetPreviewRows, self.document, show_raw_cells),
        )
        measure_text_width = self.preview_table.fontMetrics().horizontalAdvance
        self.preview_table.setColumnWidth(0, 220 if config.stacked else 70)
        for section_index, column in enumerate(summary.columns, start=1):
            heading_width = min(
                self._header_view.measure_section_width(section_index), _MAX_NAME_WIDTH
            )
            value_width = min(
                measure_text_width(column.example_value[:_MAX_MEASURED_CHAR_COUNT]) + 20,
                _MAX_VALUE_WIDTH,
            )
            self.preview_table.setColumnWidth(section_index, max(heading_width, value_width))
        # Restore the current column and the scroll offset, so that an edited column stays visible.
        if current_index.isValid():
            self.preview_table.setCurrentIndex(self.preview_model.index(0, current_index.column()))
        self.preview_table.updateGeometries()
        self.preview_table.horizontalScrollBar().setValue(scroll_offset)

    def _show_findings(self, summary: ImportSummary) -> None:
        sorted_findings = sort_by_severity(summary.findings)
        self.finding_list.show_findings(sorted_findings)
        self._no_findings_label.setVisible(not sorted_findings)
        replace_layout_items(self._row_counts_layout, [create_table_panel(summary.row_count_table)])
        self.tabs.setTabText(
            1, format_caption(_("What was noticed ({count})", count=len(sorted_findings)))
        )
        alert_findings = [
            finding for finding in sorted_findings if finding.severity is not Severity.INFO
        ]
        self._alert_label.setVisible(bool(alert_findings))
        if alert_findings:
            alert_message = _(
                "{finding} See “What was noticed”.", finding=alert_findings[0].message
            )
            self._alert_label.setText(translate_text(alert_message))

    def _select_sheet(self, sheet_name: str | None) -> None:
        """Read `sheet_name`, discarding every layout override of the source."""
        source = self.document_model.config.source
        self.document_model.patch_config(
            {"source": SourceConfig(path=source.path, sheet=sheet_name, encoding=source.encoding)}
        )

    def _patch_source(self, **source_fields: Unpack[SourcePatch]) -> None:
        self.document_model.patch_config({"source": source_fields})

    def _edit_column(self, section_index: int) -> None:
        """Open the dialog for the column at `section_index`. Section 0 is the row number."""
        if self._summary and section_index > 0:
            open_column_dialog(
                self, self.document_model, self._summary.columns[section_index - 1].name
            )


def _has_layout_overrides(source: SourceConfig) -> bool:
    """Return whether `source` sets any field that says where the table is in its sheet."""
    return bool(
        source.model_dump(
            exclude={"path", "sheet", "encoding", "hidden_rows"}, exclude_defaults=True
        )
    )
