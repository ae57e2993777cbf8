"""The PDF's tables and shaded boxes. Lengths are in points."""

from collections.abc import Sequence
from typing import Any

from reportlab.lib.styles import ParagraphStyle
from reportlab.platypus import Flowable, Table

from engine.api.cell_format import render_cell
from engine.api.report_model import CellFormat, ReportTable
from engine.core.messages import Language
from engine.core.palette import ACCENT_TINT_COLOUR, BORDER_COLOUR
from engine.rendering.committee_pack import TEXT_FORMATS, extract_subheadings
from engine.rendering.pdf import text_styles
from engine.rendering.pdf.text_styles import REGULAR_FONT, create_paragraph, measure_text_width

_CELL_PADDING_POINTS = 4
_WIDTH_TOLERANCE_POINTS = 1
_MAX_WORD_WIDTH_POINTS = 90
_MIN_TEXT_WIDTH_POINTS = 70
_MAX_EXTRA_WIDTH_POINTS = 26
# A cell with more characters may be taller than a page.
_MAX_UNSPLIT_CELL_LENGTH = 500
# A group with up to this many rows stays on the page of its subheading.
_MAX_UNSPLIT_ROW_COUNT = 6
_BASE_STYLE_COMMANDS: list[Any] = [
    ("FONTNAME", (0, 0), (-1, -1), REGULAR_FONT),
    ("VALIGN", (0, 0), (-1, -1), "TOP"),
    *((f"{side}PADDING", (0, 0), (-1, -1), _CELL_PADDING_POINTS) for side in ("LEFT", "RIGHT")),
    *((f"{side}PADDING", (0, 0), (-1, -1), 2.5) for side in ("TOP", "BOTTOM")),
]
ROW_BORDER_COMMAND = ("LINEBELOW", (0, 0), (-1, -1), 0.5, BORDER_COLOUR)
HEADER_FILL_COMMAND = ("BACKGROUND", (0, 0), (-1, 0), ACCENT_TINT_COLOUR)


def create_layout_table(
    rows: Sequence[list[Any]],
    column_widths: Sequence[float],
    *style_commands: Any,
    **table_options: Any,
) -> Table:
    """Return a left-aligned table with the base style followed by `style_commands`."""
    return Table(
        rows,
        column_widths,
        style=[*_BASE_STYLE_COMMANDS, *style_commands],
        hAlign="LEFT",
        **table_options,
    )


def create_shaded_box(flowables: Sequence[Flowable], width: float, background_colour: str) -> Table:
    padding_commands = [
        (f"{side}PADDING", (0, 0), (-1, -1), 6) for side in ("TOP", "BOTTOM", "LEFT")
    ]
    fill_command = ("BACKGROUND", (0, 0), (-1, -1), background_colour)
    return create_layout_table(
        [[list(flowables)]], [width], fill_command, *padding_commands, spaceBefore=7
    )


def create_pdf_table(
    report_table: ReportTable, language: Language, available_width: float
) -> Table:
    """Return a table that fits `available_width` and repeats its header on every page."""
    report_table, subheadings = extract_subheadings(report_table)
    cell_formats = [column.cell_format for column in report_table.columns]
    titles = [render_cell(column.title, language) for column in report_table.columns]
    text_rows = [
        [
            render_cell(cell, language, cell_format)
            for cell, cell_format in zip(row, cell_formats, strict=True)
        ]
        for row in report_table.rows
    ]
    columns = zip(titles, zip(*text_rows, strict=True), cell_formats, strict=True)
    width_ranges = [_measure_column_widths(*column) for column in columns]
    subheading_texts = {
        index: render_cell(subheading, language) for index, subheading in subheadings.items()
    }
    subheading_width = max(
        (
            measure_text_width(subheading, text_styles.SUBHEADING_STYLE)
            for subheading in subheading_texts.values()
        ),
        default=0,
    )
    width_deficit = subheading_width - sum(preferred for _minimum, preferred in width_ranges)
    if width_deficit > 0:
        width_ranges[0] = width_ranges[0][0], width_ranges[0][1] + width_deficit
    column_widths = _allocate_column_widths(width_ranges, available_width)

    def create_cells(
        row: Sequence[str], text_style: ParagraphStyle, number_style: ParagraphStyle
    ) -> list[Flowable]:
        styles = (
            text_style if cell_format in TEXT_FORMATS else number_style
            for cell_format in cell_formats
        )
        return list(map(create_paragraph, row, styles, strict=True))

    rows: list[list[Any]] = [
        create_cells(titles, text_styles.HEADER_STYLE, text_styles.HEADER_RIGHT_STYLE)
    ]
    subheading_commands: list[Any] = []
    for row_index, row in enumerate(text_rows):
        if row_index in subheading_texts:
            first_index = len(rows)
            group_end_index = min(
                [*(index for index in subheading_texts if index > row_index), len(text_rows)]
            )
            group_size = group_end_index - row_index
            last_index = first_index + (group_size if group_size <= _MAX_UNSPLIT_ROW_COUNT else 2)
            subheading_commands += [
                ("SPAN", (0, first_index), (-1, first_index)),
                ("NOSPLIT", (0, first_index), (-1, last_index)),
            ]
            rows.append(
                [
                    create_paragraph(subheading_texts[row_index], text_styles.SUBHEADING_STYLE),
                    *[""] * (len(row) - 1),
                ]
            )
        rows.append(create_cells(row, text_styles.CELL_STYLE, text_styles.CELL_RIGHT_STYLE))
    has_long_cell = any(len(text) > _MAX_UNSPLIT_CELL_LENGTH for row in text_rows for text in row)
    # Extra padding separates left-aligned text from a right-aligned number before it.
    indent_commands = [
        ("LEFTPADDING", (column_index, 0), (column_index, -1), 2 * _CELL_PADDING_POINTS)
        for column_index, cell_format in enumerate(cell_formats)
        if column_index and cell_format in TEXT_FORMATS
    ]
    header_alignment = ("VALIGN", (0, 0), (-1, 0), "BOTTOM")
    style_commands = (
        ROW_BORDER_COMMAND,
        HEADER_FILL_COMMAND,
        header_alignment,
        *indent_commands,
        *subheading_commands,
    )
    return create_layout_table(
        rows, column_widths, *style_commands, repeatRows=1, splitInRow=30 * has_long_cell
    )


def _measure_column_widths(
    title: str, cell_texts: Sequence[str], cell_format: CellFormat
) -> tuple[float, float]:
    """Return a column's minimum width (no word breaks) and preferred width (no cell wraps)."""
    padding_count = 3 if cell_format in TEXT_FORMATS else 2
    margin_width = padding_count * _CELL_PADDING_POINTS + _WIDTH_TOLERANCE_POINTS
    distinct_texts = set(cell_texts)
    words = {word for text in distinct_texts for word in text.split()}
    word_width = max(
        [measure_text_width(word, text_styles.HEADER_STYLE) for word in title.split()]
        + [
            min(_MAX_WORD_WIDTH_POINTS, measure_text_width(word, text_styles.CELL_STYLE))
            for word in words
        ],
        default=0,
    )
    text_width = max(measure_text_width(text, text_styles.CELL_STYLE) for text in distinct_texts)
    min_width = max(word_width, min(text_width, _MIN_TEXT_WIDTH_POINTS))
    title_width = measure_text_width(title, text_styles.HEADER_STYLE)
    preferred_width = max(
        min_width, text_width, min(title_width, max(_MAX_WORD_WIDTH_POINTS, 0.6 * title_width))
    )
    return min_width + margin_width, preferred_width + margin_width


def _allocate_column_widths(
    width_ranges: Sequence[tuple[float, float]], available_width: float
) -> list[float]:
    """Share `available_width` among (minimum, preferred) ranges. The widest columns wrap first."""
    widths = [min_width for min_width, _preferred_width in width_ranges]
    if sum(widths) >= available_width:
        return [width * available_width / sum(widths) for width in widths]
    sorted_indices = sorted(
        range(len(width_ranges)), key=lambda index: width_ranges[index][1] - width_ranges[index][0]
    )
    for allocated_count, index in enumerate(sorted_indices):
        equal_share = (available_width - sum(widths)) / (len(sorted_indices) - allocated_count)
        widths[index] = min(width_ranges[index][1], widths[index] + equal_share)
    surplus_width = (available_width - sum(widths)) / len(widths)
    # A narrow table is not stretched, because its numbers would be far from their row labels.
    extra_width = (
        surplus_width
        if sum(widths) > 0.6 * available_width
        else min(surplus_width, _MAX_EXTRA_WIDTH_POINTS)
    )
    return [width + extra_width for width in widths]
