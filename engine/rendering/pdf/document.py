"""The committee's PDF: a one-page summary, contents, and the workbook's sections."""

import io
from collections.abc import Iterator, Sequence
from functools import partial

from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.platypus import (
    BaseDocTemplate,
    CondPageBreak,
    Flowable,
    Frame,
    Image,
    KeepInFrame,
    PageBreak,
    PageTemplate,
    Spacer,
)

from engine.api.cell_format import SYNTHETIC_NOTICE, render_cell
from engine.api.report_model import (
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
from engine.core.estimates import DisclosureBounds
from engine.core.messages import LOCALES, Language, Message, _
from engine.core.palette import ACCENT_TINT_COLOUR, WARNING_TINT_COLOUR
from engine.rendering import committee_pack
from engine.rendering.pdf import text_styles
from engine.rendering.pdf.figure import ChartFlowable
from engine.rendering.pdf.page_numbers import (
    BOTTOM_MARGIN_POINTS,
    PAGE_MARGIN_POINTS,
    NumberedCanvas,
    PageReference,
    SectionBookmark,
)
from engine.rendering.pdf.tables import (
    HEADER_FILL_COMMAND,
    ROW_BORDER_COMMAND,
    create_layout_table,
    create_pdf_table,
    create_shaded_box,
)

_FRAME_WIDTH_POINTS = A4[0] - 2 * PAGE_MARGIN_POINTS
_FRAME_HEIGHT_POINTS = A4[1] - PAGE_MARGIN_POINTS - BOTTOM_MARGIN_POINTS
_LOGO_SIZE_POINTS, _LABEL_WIDTH_POINTS, _MAX_SUMMARY_CHART_POINTS = (130, 40), 104, 230
# A flowable up to this height is never split across pages.
_MAX_UNSPLIT_HEIGHT_POINTS = 260
# A taller flowable starts on a page only if this much space remains.
_MIN_SPLIT_HEIGHT_POINTS = 110


def render_pdf(
    report: CommitteeReport, language: Language, letterhead: Letterhead = EMPTY_LETTERHEAD
) -> bytes:
    """Return `report` as an A4 PDF. Raise InputError if the logo is not a readable image."""
    text_styles.register_fonts()
    buffer, title = io.BytesIO(), render_cell(committee_pack.COMMITTEE_PACK_TITLE, language)
    owner_name = " ".join(render_cell(letterhead.name, language).split())
    frame = Frame(
        PAGE_MARGIN_POINTS,
        BOTTOM_MARGIN_POINTS,
        _FRAME_WIDTH_POINTS,
        _FRAME_HEIGHT_POINTS,
        leftPadding=0,
        bottomPadding=0,
        rightPadding=0,
        topPadding=0,
    )
    document = BaseDocTemplate(
        buffer,
        pagesize=A4,
        pageTemplates=[PageTemplate(frames=[frame])],
        title=title,
        author=owner_name,
        subject="",
        creator="Permanencia",
        lang=LOCALES[language].replace("_", "-"),
        initialFontName=text_styles.REGULAR_FONT,
    )
    # A single page can be shared, so every page carries the synthetic-data notice.
    notice = render_cell(SYNTHETIC_NOTICE, language) if report.is_synthetic else ""
    canvas_factory = partial(
        NumberedCanvas, footer=owner_name[:200] or title, notice=notice, language=language
    )
    story = list(_StoryBuilder(report, language, letterhead).build_flowables())
    document.build(story, canvasmaker=canvas_factory)
    return buffer.getvalue()


class _StoryBuilder:
    """Builds the document's ReportLab story, which is its sequence of flowables."""

    def __init__(self, report: CommitteeReport, language: Language, letterhead: Letterhead) -> None:
        self._report, self._language, self._letterhead = report, language, letterhead
        self._sections = committee_pack.build_pack_sections(report, language)

    def build_flowables(self) -> Iterator[Flowable]:
        indexed_sections = list(enumerate(self._sections))
        title_block = self._build_title_block()
        if self._sections[0].key == SUMMARY_SECTION_KEY:
            yield self._create_bookmark(*indexed_sections.pop(0))
            summary_page = [*title_block, *self._build_summary_page(self._sections[0])]
            yield KeepInFrame(
                _FRAME_WIDTH_POINTS, _FRAME_HEIGHT_POINTS, summary_page, mode="shrink"
            )
            yield PageBreak()
        else:
            yield from title_block
        yield from (*self._build_contents_page(), PageBreak())
        for section_index, section in indexed_sections:
            yield from self._build_section(section_index, section)

    def _create_paragraph(
        self, cell: ReportCell, style: ParagraphStyle, cell_format: CellFormat = CellFormat.TEXT
    ) -> Flowable:
        return text_styles.create_paragraph(render_cell(cell, self._language, cell_format), style)

    def _create_bookmark(self, section_index: int, section: Section) -> Flowable:
        return SectionBookmark(section_index, render_cell(section.title, self._language))

    def _build_title_block(self) -> list[Flowable]:
        byline = committee_pack.format_byline(self._letterhead, self._language)
        paragraphs = [
            self._create_paragraph(committee_pack.COMMITTEE_PACK_TITLE, text_styles.TITLE_STYLE),
            self._create_paragraph(byline, text_styles.BYLINE_STYLE),
        ]
        if self._report.is_synthetic:
            paragraphs.append(
                self._create_paragraph(SYNTHETIC_NOTICE, text_styles.CAVEAT_HEADING_STYLE)
            )
        if (logo_png := committee_pack.convert_logo_to_png(self._letterhead)) is None:
            return paragraphs
        logo = Image(io.BytesIO(logo_png), *_LOGO_SIZE_POINTS, kind="bound")
        style_commands = ("ALIGN", (1, 0), (1, 0), "RIGHT"), ("LEFTPADDING", (0, 0), (0, 0), 0)
        return [
            create_layout_table(
                [[paragraphs, logo]],
                [_FRAME_WIDTH_POINTS - _LOGO_SIZE_POINTS[0] - 8, _LOGO_SIZE_POINTS[0] + 8],
                *style_commands,
            )
        ]

    def _build_summary_page(self, section: Section) -> Iterator[Flowable]:
        yield create_shaded_box(
            [self._create_paragraph(section.lead_text, text_styles.VERDICT_STYLE)],
            _FRAME_WIDTH_POINTS,
            ACCENT_TINT_COLOUR,
        )
        for group in committee_pack.group_summary_blocks(section):
            yield Spacer(0, 7)
            if isinstance(group, list):
                yield from self._build_summary_charts(group)
            elif isinstance(group, tuple):
                yield self._build_statement_table(group)
            elif tiles := committee_pack.extract_metric_tiles(group):
                yield self._build_tile_table(tiles)
            else:
                yield from self._build_block(group)
        yield from self._build_caveat_box(committee_pack.LIMITATIONS_TITLE, section.caveats)

    def _build_summary_charts(self, charts: Sequence[Chart]) -> Iterator[Flowable]:
        """Yield `charts` side by side, followed by their notes."""
        width = _FRAME_WIDTH_POINTS / len(charts)
        titles = [
            self._create_paragraph(chart.table.title, text_styles.LABEL_STYLE) for chart in charts
        ]
        figures = [
            self._create_chart_flowable(chart, width - 8, _MAX_SUMMARY_CHART_POINTS)
            for chart in charts
        ]
        yield create_layout_table([titles, figures], [width] * len(charts))
        for note in committee_pack.collect_chart_notes(charts):
            yield self._create_paragraph(note, text_styles.NOTE_STYLE)

    def _build_statement_table(self, statements: Sequence[TextBlock]) -> Flowable:
        rows = [
            [
                self._create_paragraph(statement.heading, text_styles.LABEL_STYLE),
                self._create_paragraph(statement.text, text_styles.BODY_STYLE),
            ]
            for statement in statements
        ]
        column_widths = [_LABEL_WIDTH_POINTS, _FRAME_WIDTH_POINTS - _LABEL_WIDTH_POINTS]
        return create_layout_table(rows, column_widths, ROW_BORDER_COMMAND)

    def _build_tile_table(self, tiles: Sequence[tuple[ReportColumn, ReportCell]]) -> Flowable:
        value_row, label_row = [], []
        for column, value in tiles:
            is_range = isinstance(value, DisclosureBounds)
            style = text_styles.TILE_RANGE_STYLE if is_range else text_styles.TILE_VALUE_STYLE
            value_row.append(self._create_paragraph(value, style, column.cell_format))
            label_row.append(self._create_paragraph(column.title, text_styles.TILE_LABEL_STYLE))
        return create_layout_table(
            [value_row, label_row],
            [_FRAME_WIDTH_POINTS / len(tiles)] * len(tiles),
            ("VALIGN", (0, 0), (-1, 0), "BOTTOM"),
            ("TOPPADDING", (0, 1), (-1, 1), 0),
        )

    def _build_contents_page(self) -> list[Flowable]:
        header_row = [
            self._create_paragraph(_("Section"), text_styles.HEADER_STYLE),
            self._create_paragraph(committee_pack.SECTION_SUMMARY_HEADER, text_styles.HEADER_STYLE),
            self._create_paragraph(_("Page"), text_styles.HEADER_RIGHT_STYLE),
        ]
        rows = [
            [
                self._create_paragraph(section.title, text_styles.LABEL_STYLE),
                self._create_paragraph(section.lead_text, text_styles.BODY_STYLE),
                PageReference(section_index, _FRAME_WIDTH_POINTS - 8),
            ]
            for section_index, section in enumerate(self._sections)
        ]
        style_commands = (
            ("ALIGN", (2, 0), (2, -1), "RIGHT"),
            *((f"{side}PADDING", (0, 1), (-1, -1), 5) for side in ("TOP", "BOTTOM")),
        )
        column_widths = [_LABEL_WIDTH_POINTS, _FRAME_WIDTH_POINTS - _LABEL_WIDTH_POINTS - 44, 44]
        table = create_layout_table(
            [header_row, *rows],
            column_widths,
            ROW_BORDER_COMMAND,
            HEADER_FILL_COMMAND,
            *style_commands,
            repeatRows=1,
        )
        return [
            self._create_paragraph(committee_pack.CONTENTS_TITLE, text_styles.TITLE_STYLE),
            Spacer(0, 8),
            table,
        ]

    def _build_section(self, section_index: int, section: Section) -> Iterator[Flowable]:
        section_header = [
            self._create_bookmark(section_index, section),
            self._create_paragraph(section.title, text_styles.TITLE_STYLE),
            self._create_paragraph(section.lead_text, text_styles.LEAD_STYLE),
        ]
        flowable_groups = [section_header]
        for block_index, block in enumerate(section.blocks):
            # A table without a title belongs to the chart above it.
            if block_index and not (isinstance(block, ReportTable) and not block.title):
                flowable_groups.append([])
            flowable_groups[-1] += self._build_block(block)
        for flowables in flowable_groups:
            yield from _prepend_conditional_break(flowables)
        yield from self._build_caveat_box(committee_pack.CAVEATS_TITLE, section.caveats)
        yield _SectionSpacer()

    def _build_block(self, block: ReportBlock) -> list[Flowable]:
        if isinstance(block, TextBlock):
            return [
                self._create_paragraph(block.heading, text_styles.HEADING_STYLE),
                self._create_paragraph(block.text, text_styles.BODY_STYLE),
            ]
        if isinstance(block, Chart):
            table = block.table
            body = self._create_chart_flowable(
                block, _FRAME_WIDTH_POINTS, _FRAME_HEIGHT_POINTS - 150
            )
        elif isinstance(block, ReportTable):
            table, body = block, create_pdf_table(block, self._language, _FRAME_WIDTH_POINTS)
        else:
            return []
        title = (
            self._create_paragraph(table.title, text_styles.HEADING_STYLE)
            if table.title
            else Spacer(0, 6)
        )
        return [
            title,
            body,
            *(self._create_paragraph(note, text_styles.NOTE_STYLE) for note in table.notes),
        ]

    def _create_chart_flowable(self, chart: Chart, width: float, max_height: float) -> Flowable:
        return ChartFlowable(chart, self._language, width, max_height)

    def _build_caveat_box(self, title: Message, caveats: Sequence[Message]) -> list[Flowable]:
        paragraphs = [
            text_styles.create_paragraph(
                render_cell(caveat, self._language), text_styles.CAVEAT_STYLE, "•"
            )
            for caveat in caveats
        ]
        heading = self._create_paragraph(title, text_styles.CAVEAT_HEADING_STYLE)
        return (
            [create_shaded_box([heading, *paragraphs], _FRAME_WIDTH_POINTS, WARNING_TINT_COLOUR)]
            if caveats
            else []
        )


class _SectionSpacer(Spacer):
    """Space between sections, which is dropped at a page end instead of starting a new page."""

    def __init__(self) -> None:
        super().__init__(0, 0)
        self.spaceAfter = 26


def _prepend_conditional_break(flowables: Sequence[Flowable]) -> list[Flowable]:
    """Prepend a page break that applies unless the start of `flowables` fits on the page.

    This keeps a title from being the last line of a page.
    """
    required_height = 0.0
    for flowable in flowables:
        height = flowable.wrap(_FRAME_WIDTH_POINTS, _FRAME_HEIGHT_POINTS)[1]
        if height > _MAX_UNSPLIT_HEIGHT_POINTS and not isinstance(flowable, ChartFlowable):
            required_height += _MIN_SPLIT_HEIGHT_POINTS
            break
        required_height += height + flowable.getSpaceBefore() + flowable.getSpaceAfter()
    return [CondPageBreak(min(required_height + 2, _FRAME_HEIGHT_POINTS - 1)), *flowables]
