"""The committee's workbook: a one-page summary, contents, and a sheet for each section."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest

from xlsxwriter.worksheet import Worksheet

from engine.api.cell_format import SYNTHETIC_NOTICE, render_cell
from engine.api.report_model import (
    CHART_WIDTH_PIXELS,
    SUMMARY_SECTION_KEY,
    CellFormat,
    Chart,
    CommitteeReport,
    ReportBlock,
    ReportCell,
    ReportColumn,
    ReportTable,
    Section,
    TextBlock,
)
from engine.config.letterhead import EMPTY_LETTERHEAD, Letterhead
from engine.core.messages import Language, Message, _
from engine.core.palette import ACCENT_COLOUR, ACCENT_TINT_COLOUR, MUTED_COLOUR
from engine.rendering import committee_pack
from engine.rendering.xlsx import cell_styles
from engine.rendering.xlsx.cell_styles import CellStyle
from engine.rendering.xlsx.chart_data import (
    CHART_DATA_COLUMN_WIDTHS,
    CHART_DATA_LEAD_TEXT,
    CHART_DATA_TITLE,
    ChartDataWriter,
)
from engine.rendering.xlsx.native_charts import (
    NATIVE_CHART_TYPES,
    build_native_chart,
    compute_native_chart_height,
)
from engine.rendering.xlsx.picture_anchors import convert_picture_anchors
from engine.rendering.xlsx.sheet_writer import (
    POINTS_PER_PIXEL,
    SheetCellSpec,
    SheetWriter,
    create_scaled_image,
)
from engine.rendering.xlsx.table_layout import build_table_rows, compute_column_widths
from engine.rendering.xlsx.workbook_builder import WorkbookBuilder

_LINK_STYLE = CellStyle(font_colour=ACCENT_COLOUR, is_underlined=True)
_BYLINE_STYLE = CellStyle(11, font_colour=MUTED_COLOUR)
_VERDICT_STYLE = CellStyle(13, is_bold=True, fill_colour=ACCENT_TINT_COLOUR)
_TILE_VALUE_STYLE = CellStyle(20, is_bold=True, font_colour=ACCENT_COLOUR, is_centred=True)
_TILE_LABEL_STYLE = CellStyle(9, font_colour=MUTED_COLOUR, is_centred=True)
# In Excel's column-width unit. Twelve columns divide evenly among two charts or up to four tiles.
_SUMMARY_COLUMN_WIDTHS = (10.0,) * 12
_DEFINITION_COLUMN_WIDTHS = (28.0, 80.0, 12.0)
_TABLE_MARGIN_POINTS = 24
_CHART_IMAGE_SCALE_FACTOR = 2
_MAX_LOGO_SIZE_PIXELS = (260, 52)
_MIN_SUMMARY_CHART_HEIGHT_PIXELS, _MAX_CHART_HEIGHT_PIXELS = 220, 2000


def render_workbook(
    report: CommitteeReport, language: Language, letterhead: Letterhead = EMPTY_LETTERHEAD
) -> bytes:
    """Return `report` as an .xlsx file. Raise InputError if the logo is not a readable image."""
    return _CommitteeWorkbookWriter(report, language, letterhead).write_workbook()


class _CommitteeWorkbookWriter:
    def __init__(self, report: CommitteeReport, language: Language, letterhead: Letterhead) -> None:
        self._report, self._language, self._letterhead = report, language, letterhead
        self._sections = committee_pack.build_pack_sections(report, language)
        self._builder = builder = WorkbookBuilder(language, committee_pack.COMMITTEE_PACK_TITLE)
        # Sheets appear in the order of their creation.
        self._section_sheets = [builder.add_sheet(self._sections[0].title)]
        self._contents_sheet = builder.add_sheet(committee_pack.CONTENTS_TITLE)
        self._section_sheets += [builder.add_sheet(section.title) for section in self._sections[1:]]
        self._chart_data_sheet = builder.add_sheet(CHART_DATA_TITLE)
        writer = self._start_sheet(
            self._chart_data_sheet, CHART_DATA_TITLE, CHART_DATA_COLUMN_WIDTHS
        )
        writer.freeze_written_rows()
        writer.write_paragraph(CHART_DATA_LEAD_TEXT, cell_styles.LEAD_STYLE)
        self._data_writer = ChartDataWriter(writer)

    def write_workbook(self) -> bytes:
        for sheet, section in zip(self._section_sheets, self._sections, strict=True):
            if section.key == SUMMARY_SECTION_KEY:
                self._write_summary_sheet(sheet, section)
            elif section is self._sections[-1]:
                self._write_glossary_sheet(sheet, section)
            else:
                self._write_section_sheet(sheet, section)
        self._write_contents_sheet()
        return convert_picture_anchors(self._builder.serialize_workbook())

    def _start_sheet(
        self,
        sheet: Worksheet,
        title: Message,
        column_widths: Sequence[float],
        *,
        has_manual_page_breaks: bool = False,
    ) -> SheetWriter:
        """Write the title rows of `sheet`, with the logo and the byline on the first sheet."""
        owner_name = self._letterhead.name.strip() or committee_pack.COMMITTEE_PACK_TITLE
        owner_text = render_cell(owner_name, self._language)
        writer = SheetWriter(
            self._builder,
            sheet,
            column_widths,
            f"{owner_text[:55]} · {sheet.name}",
            has_manual_page_breaks=has_manual_page_breaks,
        )
        is_first_sheet = sheet is self._section_sheets[0]
        if is_first_sheet and (logo_png := committee_pack.convert_logo_to_png(self._letterhead)):
            logo = create_scaled_image(logo_png, *_MAX_LOGO_SIZE_PIXELS)
            writer.insert_image(logo, 0, owner_text)
            writer.write_spacer_row((_MAX_LOGO_SIZE_PIXELS[1] + 4) * POINTS_PER_PIXEL)
        title_row = [SheetCellSpec(title, cell_styles.TITLE_STYLE, len(column_widths) - 1)]
        if sheet is not self._contents_sheet:
            contents_link = SheetCellSpec(
                committee_pack.CONTENTS_TITLE,
                _LINK_STYLE,
                # A numeric format right-aligns the link.
                cell_format=CellFormat.COUNT,
                linked_sheet_name=self._contents_sheet.name,
            )
            title_row.append(contents_link)
        writer.write_row(title_row)
        if self._report.is_synthetic:
            writer.write_paragraph(SYNTHETIC_NOTICE, cell_styles.CAVEAT_HEADING_STYLE)
        if is_first_sheet:
            byline = committee_pack.format_byline(self._letterhead, self._language)
            writer.write_paragraph(byline, _BYLINE_STYLE)
        return writer

    def _write_summary_sheet(self, sheet: Worksheet, section: Section) -> None:
        title = committee_pack.COMMITTEE_PACK_TITLE
        writer = self._start_sheet(sheet, title, _SUMMARY_COLUMN_WIDTHS)
        sheet.fit_to_pages(1, 1)
        writer.write_spacer_row()
        writer.write_paragraph(section.lead_text, _VERDICT_STYLE)
        for group in committee_pack.group_summary_blocks(section):
            writer.write_spacer_row()
            if isinstance(group, list):
                self._write_charts(
                    writer, group, min_height_pixels=_MIN_SUMMARY_CHART_HEIGHT_PIXELS
                )
            elif isinstance(group, tuple):
                _write_statements(writer, group)
            elif tiles := committee_pack.extract_metric_tiles(group):
                _write_metric_tiles(writer, tiles)
            else:
                _write_table(writer, group)
        _write_caveats(writer, committee_pack.LIMITATIONS_TITLE, section.caveats)

    def _write_section_sheet(self, sheet: Worksheet, section: Section) -> None:
        tables = (block for block in section.blocks if isinstance(block, ReportTable))
        column_widths = compute_column_widths(tables, self._language)
        writer = self._start_sheet(sheet, section.title, column_widths, has_manual_page_breaks=True)
        writer.freeze_written_rows()
        writer.write_paragraph(section.lead_text, cell_styles.LEAD_STYLE)
        for block, next_block in zip_longest(section.blocks, section.blocks[1:]):
            writer.write_spacer_row()
            if isinstance(block, Chart):
                table_height = _compute_attached_table_height(writer, next_block)
                self._write_charts(writer, [block], trailing_height_points=table_height)
            elif isinstance(block, ReportTable):
                _write_table(writer, block)
            elif isinstance(block, TextBlock):
                heading_row = writer.build_full_width_row(block.heading, cell_styles.HEADING_STYLE)
                writer.write_rows_on_one_page(
                    [heading_row, writer.build_full_width_row(block.text)]
                )
        _write_caveats(writer, committee_pack.CAVEATS_TITLE, section.caveats)

    def _write_charts(
        self,
        writer: SheetWriter,
        charts: Sequence[Chart],
        *,
        min_height_pixels: int = 0,
        trailing_height_points: float = 0,
    ) -> None:
        """Write `charts` side by side, on a page with `trailing_height_points` left below them."""
        column_span = len(writer.column_widths) // len(charts)
        width_pixels = min(CHART_WIDTH_PIXELS, writer.compute_width_pixels(column_span) - 6)
        title_row = [
            SheetCellSpec(chart.table.title, cell_styles.HEADING_STYLE, column_span)
            for chart in charts
        ]
        note_rows = [
            writer.build_full_width_row(note, cell_styles.NOTE_STYLE)
            for note in committee_pack.collect_chart_notes(charts)
        ]
        text_height_points = sum(map(writer.compute_row_height, (title_row, *note_rows))) + 15
        max_height_pixels = min(
            _MAX_CHART_HEIGHT_PIXELS,
            (writer.page_height_points - text_height_points) / POINTS_PER_PIXEL,
        )
        images = [
            None
            if chart.chart_type in NATIVE_CHART_TYPES
            else create_scaled_image(self._render_png(chart), width_pixels, max_height_pixels)
            for chart in charts
        ]
        chart_heights = (
            image.height_pixels
            if image
            else compute_native_chart_height(chart, self._language, width_pixels)
            for chart, image in zip(charts, images, strict=True)
        )
        height_pixels = min(max_height_pixels, max(min_height_pixels, *chart_heights))
        writer.ensure_page_space(
            text_height_points + height_pixels * POINTS_PER_PIXEL + trailing_height_points
        )
        writer.write_row(title_row)
        for chart_index, (chart, image) in enumerate(zip(charts, images, strict=True)):
            alt_text = render_cell(chart.table.title, self._language)
            if image:
                writer.insert_image(image, chart_index * column_span, alt_text)
            else:
                xlsx_chart = build_native_chart(
                    chart, self._builder, self._data_writer, width_pixels, height_pixels
                )
                writer.insert_chart(xlsx_chart, chart_index * column_span, alt_text)
        writer.reserve_blank_rows(height_pixels)
        for note_row in note_rows:
            writer.write_row(note_row)

    def _render_png(self, chart: Chart) -> bytes:
        # Imported here, so that a workbook with only native charts never loads matplotlib.
        from engine.rendering.figures.chart_image import render_chart_image

        return render_chart_image(
            chart, self._language, _CHART_IMAGE_SCALE_FACTOR, is_dark_theme=False
        ).png

    def _write_glossary_sheet(self, sheet: Worksheet, section: Section) -> None:
        [table] = (block for block in section.blocks if isinstance(block, ReportTable))
        entries = [
            (SheetCellSpec(term, cell_styles.LABEL_STYLE), meaning) for term, meaning in table.rows
        ]
        headers = [column.title for column in table.columns]
        self._write_definition_sheet(sheet, section.title, headers, entries)

    def _write_contents_sheet(self) -> None:
        link_style = replace(_LINK_STYLE, has_bottom_border=True)
        targets = [
            (sheet, section.title, section.lead_text)
            for sheet, section in zip(self._section_sheets, self._sections, strict=True)
        ]
        targets.append((self._chart_data_sheet, CHART_DATA_TITLE, CHART_DATA_LEAD_TEXT))
        entries = [
            (SheetCellSpec(title, link_style, linked_sheet_name=sheet.name), lead_text)
            for sheet, title, lead_text in targets
        ]
        headers = [_("Sheet"), committee_pack.SECTION_SUMMARY_HEADER]
        self._write_definition_sheet(
            self._contents_sheet, committee_pack.CONTENTS_TITLE, headers, entries
        )

    def _write_definition_sheet(
        self,
        sheet: Worksheet,
        title: Message,
        headers: Sequence[ReportCell],
        entries: Sequence[tuple[SheetCellSpec, ReportCell]],
    ) -> None:
        """Write a sheet with one two-column table, whose header is frozen and printed per page."""
        writer = self._start_sheet(sheet, title, _DEFINITION_COLUMN_WIDTHS)
        sheet.repeat_rows(writer.row_index)
        writer.write_row(
            [
                SheetCellSpec(headers[0], cell_styles.HEADER_STYLE),
                SheetCellSpec(headers[1], cell_styles.HEADER_STYLE, 2),
            ]
        )
        writer.freeze_written_rows()
        for label_cell, text in entries:
            writer.write_row([label_cell, SheetCellSpec(text, cell_styles.VALUE_STYLE, 2)])


def _compute_attached_table_height(writer: SheetWriter, block: ReportBlock | None) -> float:
    """Return the height in points of a short untitled table, which stays on its chart's page.

    Return 0 for any other block.
    """
    if not isinstance(block, ReportTable) or block.title:
        return 0
    header_row, body_rows = build_table_rows(block, writer.column_widths, writer.language)
    height = sum(map(writer.compute_row_height, (header_row, *body_rows))) + _TABLE_MARGIN_POINTS
    return height if height < writer.page_height_points / 3 else 0


def _write_table(writer: SheetWriter, table: ReportTable) -> None:
    title_rows = (
        [writer.build_full_width_row(table.title, cell_styles.HEADING_STYLE)] if table.title else []
    )
    writer.write_table(title_rows, *build_table_rows(table, writer.column_widths, writer.language))
    for note in table.notes:
        writer.write_paragraph(note, cell_styles.NOTE_STYLE)


def _write_statements(writer: SheetWriter, statements: Sequence[TextBlock]) -> None:
    text_span = len(writer.column_widths) - 2
    for statement in statements:
        heading_cell = SheetCellSpec(statement.heading, cell_styles.LABEL_STYLE, 2)
        text_cell = SheetCellSpec(statement.text, cell_styles.VALUE_STYLE, text_span)
        writer.write_row([heading_cell, text_cell])


def _write_metric_tiles(
    writer: SheetWriter, tiles: Sequence[tuple[ReportColumn, ReportCell]]
) -> None:
    column_span = len(writer.column_widths) // len(tiles)
    writer.write_row(
        [
            SheetCellSpec(value, _TILE_VALUE_STYLE, column_span, column.cell_format)
            for column, value in tiles
        ]
    )
    writer.write_row(
        [SheetCellSpec(column.title, _TILE_LABEL_STYLE, column_span) for column, _value in tiles]
    )


def _write_caveats(writer: SheetWriter, title: Message, caveats: Sequence[Message]) -> None:
    if not caveats:
        return
    writer.write_spacer_row()
    title_row = writer.build_full_width_row(title, cell_styles.CAVEAT_HEADING_STYLE)
    caveat_rows = [
        writer.build_full_width_row(_("• {text}", text=caveat), cell_styles.CAVEAT_STYLE)
        for caveat in caveats
    ]
    writer.write_rows_on_one_page([title_row, *caveat_rows])
