"""Display of one report section: its lead text, its blocks, then its caveats."""

from collections.abc import Callable, Iterable

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QLabel, QScrollArea, QTabWidget, QWidget

from engine.api.cell_format import format_cell
from engine.api.report_model import (
    SUMMARY_SECTION_KEY,
    Chart,
    ReportBlock,
    ReportTable,
    Section,
    SliderBlock,
)
from engine.core.estimates import Estimate
from engine.core.messages import _
from gui.engine_client import EngineClient
from gui.report.chart_view import create_chart_panel
from gui.text import format_caption, format_tooltip, translate_text
from gui.widgets.basics import STRETCH, create_hbox, create_label, create_panel, create_vbox
from gui.widgets.grid_view import create_table_panel

_MAX_CONTENT_WIDTH = 980


class SectionView(QScrollArea):
    """Builds its content when first shown, so that opening the results builds only one section."""

    def __init__(
        self,
        section: Section,
        engine_client: EngineClient,
        slider_factory: Callable[[SliderBlock, QLabel], QWidget] | None = None,
    ) -> None:
        """`slider_factory` creates the widget for a `SliderBlock`, given the lead text's label."""
        super().__init__(widgetResizable=True)
        self.section = section
        self._engine_client = engine_client
        self._slider_factory = slider_factory
        self.setAccessibleName(translate_text(section.title))

    def showEvent(self, event: QShowEvent) -> None:
        if self.widget() is None:
            lead_label = create_label(self.section.lead_text, "lead")
            widgets = [
                lead_label,
                *(self._create_block_widget(block, lead_label) for block in self.section.blocks),
            ]
            if self.section.caveats:
                caveat_labels = (
                    create_label(_("• {text}", text=caveat)) for caveat in self.section.caveats
                )
                caveats_layout = create_vbox(
                    create_label(_("Read with care"), "strong"), *caveat_labels, spacing=4
                )
                widgets.append(create_panel(caveats_layout, "warning", margin=12))
            content = create_panel(create_vbox(*widgets, STRETCH, spacing=18), margin=12)
            content.setMaximumWidth(_MAX_CONTENT_WIDTH)
            self.setWidget(content)
        super().showEvent(event)

    def _create_block_widget(self, block: ReportBlock, lead_label: QLabel) -> QWidget:
        if isinstance(block, SliderBlock):
            return self._slider_factory(block, lead_label) if self._slider_factory else QWidget()
        if isinstance(block, Chart):
            return create_chart_panel(block, self._engine_client)
        if (
            isinstance(block, ReportTable)
            and self.section.key == SUMMARY_SECTION_KEY
            and len(block.rows) == 1
        ):
            return _create_metric_tiles(block)
        if isinstance(block, ReportTable):
            return create_table_panel(block)
        return create_panel(
            create_vbox(create_label(block.heading, "heading"), create_label(block.text), spacing=2)
        )


def _create_metric_tiles(report_table: ReportTable) -> QWidget:
    """Create a tile for each cell of the single row of `report_table`."""
    tiles_layout = create_hbox()
    for column, cell in zip(report_table.columns, report_table.rows[0], strict=True):
        value_text = format_cell(
            cell.value if isinstance(cell, Estimate) else cell, column.cell_format
        )
        tile_layout = create_vbox(
            create_label(value_text, "figure"),
            create_label(column.title, "muted"),
            STRETCH,
            spacing=0,
        )
        tile = create_panel(tile_layout, "card", margin=10)
        tile.setToolTip(format_tooltip(column.description))
        tiles_layout.addWidget(tile, 1)
    return create_panel(tiles_layout)


def populate_section_tabs(
    tabs: QTabWidget, sections: Iterable[Section], engine_client: EngineClient
) -> None:
    """Replace the pages of `tabs` with one for each section, keeping the current index."""
    current_index = tabs.currentIndex()
    previous_widgets = [tabs.widget(index) for index in range(tabs.count())]
    tabs.clear()
    for widget in filter(None, previous_widgets):
        widget.deleteLater()
    for section in sections:
        tabs.addTab(SectionView(section, engine_client), format_caption(section.title))
    tabs.setCurrentIndex(max(0, current_index))
