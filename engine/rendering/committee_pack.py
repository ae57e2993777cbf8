"""Content and layout decisions shared by the committee's workbook and PDF."""

import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date
from itertools import groupby

from babel.dates import format_date
from PIL import Image, ImageOps

from engine.api.report_model import (
    CellFormat,
    Chart,
    Report,
    ReportBlock,
    ReportCell,
    ReportColumn,
    ReportTable,
    Section,
    SliderBlock,
    TextBlock,
)
from engine.config.letterhead import Letterhead
from engine.core.errors import create_input_error
from engine.core.estimates import Estimate
from engine.core.finding_codes import FindingCode
from engine.core.messages import LOCALES, Language, Message, Text, _, render_text
from engine.core.text_normalization import normalize_text

COMMITTEE_PACK_TITLE = _("Student retention study")
CONTENTS_TITLE, SECTION_SUMMARY_HEADER = _("Contents"), _("In short")
CAVEATS_TITLE, LIMITATIONS_TITLE = _("Read with care"), _("Limits")
TEXT_FORMATS = (CellFormat.TEXT, CellFormat.PROSE)
_MAX_TILE_COUNT = 4
_LOGO_FORMATS = ("PNG", "JPEG", "GIF", "BMP", "TIFF", "WEBP")
_MAX_LOGO_SIZE_PIXELS = (1200, 400)
# Terms that occur in sentences, and so have no column description to define them.
_GLOSSARY_TERMS: dict[Text, Message] = {
    _("Event"): _("The outcome that the study is about, such as leaving."),
    _("95% interval"): _(
        "The range in which the true value probably lies. A wide one means little is known."
    ),
}
_MODEL_GLOSSARY_TERMS: dict[Text, Message] = {
    _("Predictor"): _("A column that the models may use."),
    _("Held out"): _("Kept from a model while it learns, so that it can be tested fairly."),
    _("Threshold"): _("The score from which a student is flagged."),
    _("Calibration"): _("How closely the probabilities given match the shares that occur."),
}


def build_pack_sections(report: Report, language: Language) -> list[Section]:
    """Return the sections of `report` adapted for print, followed by a glossary."""
    sections = [
        replace(section, blocks=list(_adapt_blocks_for_print(section.blocks)))
        for section in report.sections
    ]
    return [*sections, _build_glossary_section(sections, language)]


def group_summary_blocks(
    section: Section,
) -> Iterator[tuple[TextBlock, ...] | list[Chart] | ReportTable]:
    """Group consecutive blocks so that the summary fits one page.

    Yield a tuple of text blocks (laid out as a table), a list of one or two charts (side by
    side), or a single table.
    """
    for _block_type, block_group in groupby(section.blocks, key=type):
        blocks = list(block_group)
        if statements := tuple(block for block in blocks if isinstance(block, TextBlock)):
            yield statements
        charts = [block for block in blocks if isinstance(block, Chart)]
        yield from (charts[start : start + 2] for start in range(0, len(charts), 2))
        yield from (block for block in blocks if isinstance(block, ReportTable))


def collect_chart_notes(charts: Sequence[Chart]) -> list[Message]:
    """Return the distinct notes of `charts`, in order."""
    return list(dict.fromkeys(note for chart in charts for note in chart.table.notes))


def extract_metric_tiles(report_table: ReportTable) -> list[tuple[ReportColumn, ReportCell]]:
    """Return the (column, value) pairs of a table of one row and up to four columns, else [].

    An `Estimate` is reduced to its point value.
    """
    if len(report_table.rows) != 1 or len(report_table.columns) > _MAX_TILE_COUNT:
        return []
    cells = (cell.value if isinstance(cell, Estimate) else cell for cell in report_table.rows[0])
    return list(zip(report_table.columns, cells, strict=True))


def format_byline(letterhead: Letterhead, language: Language) -> str:
    """Return the institution's name, if any, and today's date."""
    today = format_date(date.today(), "long", LOCALES[language])
    return " · ".join(filter(None, (" ".join(letterhead.name.split()), today)))


def convert_logo_to_png(letterhead: Letterhead) -> bytes | None:
    """Return the logo as a PNG without metadata, or None if there is no logo.

    The EXIF orientation is applied and the size is limited to `_MAX_LOGO_SIZE_PIXELS`. Raise
    InputError if the logo is not a readable image.
    """
    if letterhead.logo is None:
        return None
    try:
        with Image.open(io.BytesIO(letterhead.logo), formats=_LOGO_FORMATS) as source_image:
            logo = ImageOps.exif_transpose(source_image).convert("RGBA")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        message = _("The logo cannot be read as a picture. Save it as PNG or JPEG and try again.")
        raise create_input_error(FindingCode.BAD_LOGO, message) from error
    logo.thumbnail(_MAX_LOGO_SIZE_PIXELS)
    logo.info.clear()
    buffer = io.BytesIO()
    logo.save(buffer, "png")
    return buffer.getvalue()


def extract_subheadings(report_table: ReportTable) -> tuple[ReportTable, dict[int, ReportCell]]:
    """Turn a repetitive first column into subheadings.

    Return the table without that column, and each subheading by the index of its first row. A
    survey question is then printed once across the table instead of beside each answer. If the
    column does not repeat enough, return the table unchanged and no subheadings.
    """
    first_cells = [row[0] for row in report_table.rows]
    subheadings = {
        row_index: cell
        for row_index, cell in enumerate(first_cells)
        if not row_index or cell != first_cells[row_index - 1]
    }
    text_column_mask = [column.cell_format in TEXT_FORMATS for column in report_table.columns[:3]]
    if (
        len(text_column_mask) < 3
        or not all(text_column_mask[:2])
        or 2 * len(subheadings) > len(first_cells)
    ):
        return report_table, {}
    rows = [row[1:] for row in report_table.rows]
    return replace(report_table, columns=report_table.columns[1:], rows=rows), subheadings


def _adapt_blocks_for_print(blocks: Sequence[ReportBlock]) -> Iterator[ReportBlock]:
    """Drop sliders and empty blocks, and the title and notes that a chart and its table share."""
    for previous_block, block, next_block in zip(
        (None, *blocks), blocks, (*blocks[1:], None), strict=False
    ):
        table = block.table if isinstance(block, Chart) else block
        if isinstance(block, SliderBlock) or (isinstance(table, ReportTable) and not table.rows):
            continue
        if isinstance(block, ReportTable) and isinstance(previous_block, Chart):
            yield replace(block, title="") if block.title == previous_block.table.title else block
        elif isinstance(block, Chart) and isinstance(next_block, ReportTable):
            chart_notes = [note for note in block.table.notes if note not in next_block.notes]
            yield replace(block, table=replace(block.table, notes=chart_notes))
        else:
            yield block


def _build_glossary_section(sections: Sequence[Section], language: Language) -> Section:
    """Return a glossary of the column descriptions, which the window shows as tooltips."""
    has_models = any(section.key == "models" for section in sections)
    definitions = {**_GLOSSARY_TERMS, **(_MODEL_GLOSSARY_TERMS if has_models else {})}
    entries = [
        *definitions.items(),
        *(
            (column.title, column.description)
            for column in _iter_report_columns(sections)
            if column.description
        ),
    ]
    # Deduplicate by (title, description): one title can have different meanings in two tables.
    rows = sorted(
        dict.fromkeys(entries), key=lambda entry: normalize_text(render_text(entry[0], language))
    )
    table = ReportTable(
        "", [ReportColumn(_("Word")), ReportColumn(_("Meaning"), CellFormat.PROSE)], rows
    )
    return Section("glossary", _("Glossary"), _("What the words and headings mean."), [table])


def _iter_report_columns(sections: Iterable[Section]) -> Iterator[ReportColumn]:
    for block in (block for section in sections for block in section.blocks):
        if isinstance(block, Chart | ReportTable):
            yield from (block.table if isinstance(block, Chart) else block).columns
