"""The PDF's fonts and paragraph styles."""

from functools import cache
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

import matplotlib
from reportlab.lib.colors import HexColor
from reportlab.lib.enums import TA_CENTER, TA_RIGHT
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.platypus import Paragraph

from engine.core.palette import ACCENT_COLOUR, FOREGROUND_COLOUR, MUTED_COLOUR, WARNING_COLOUR

# The font of the matplotlib figures. It is embedded, so accents render alike on any machine.
REGULAR_FONT, BOLD_FONT = "DejaVuSans", "DejaVuSans-Bold"


def _create_paragraph_style(
    font_size: float,
    colour: str = FOREGROUND_COLOUR,
    font_name: str = REGULAR_FONT,
    **style_options: Any,
) -> ParagraphStyle:
    return ParagraphStyle(
        "",
        fontName=font_name,
        bulletFontName=font_name,
        fontSize=font_size,
        bulletFontSize=font_size,
        leading=1.32 * font_size,
        textColor=HexColor(colour),
        **style_options,
    )


TITLE_STYLE = _create_paragraph_style(16, ACCENT_COLOUR, BOLD_FONT)
BYLINE_STYLE = _create_paragraph_style(9, MUTED_COLOUR)
LEAD_STYLE = _create_paragraph_style(10.5, spaceBefore=4, spaceAfter=4)
VERDICT_STYLE = _create_paragraph_style(10.5, font_name=BOLD_FONT)
HEADING_STYLE = _create_paragraph_style(9.5, ACCENT_COLOUR, BOLD_FONT, spaceBefore=12, spaceAfter=3)
BODY_STYLE = _create_paragraph_style(8.5)
NOTE_STYLE = _create_paragraph_style(7.3, MUTED_COLOUR, spaceBefore=3)
LABEL_STYLE = _create_paragraph_style(8, ACCENT_COLOUR, BOLD_FONT)
SUBHEADING_STYLE = _create_paragraph_style(7.5, ACCENT_COLOUR, BOLD_FONT)
CELL_STYLE = _create_paragraph_style(7.8)
CELL_RIGHT_STYLE = _create_paragraph_style(7.8, alignment=TA_RIGHT)
HEADER_STYLE = _create_paragraph_style(7.5, font_name=BOLD_FONT)
HEADER_RIGHT_STYLE = _create_paragraph_style(7.5, font_name=BOLD_FONT, alignment=TA_RIGHT)
TILE_VALUE_STYLE = _create_paragraph_style(16, ACCENT_COLOUR, BOLD_FONT, alignment=TA_CENTER)
TILE_LABEL_STYLE = _create_paragraph_style(7.5, MUTED_COLOUR, alignment=TA_CENTER)
# Smaller, because the text of a range is twice as long as that of a number.
TILE_RANGE_STYLE = _create_paragraph_style(11, ACCENT_COLOUR, BOLD_FONT, alignment=TA_CENTER)
CAVEAT_HEADING_STYLE = _create_paragraph_style(8, WARNING_COLOUR, BOLD_FONT)
CAVEAT_STYLE = _create_paragraph_style(7.8, leftIndent=9)


@cache
def register_fonts() -> None:
    """Register matplotlib's bundled DejaVu fonts with ReportLab, once per process."""
    font_directory = Path(matplotlib.get_data_path(), "fonts", "ttf")
    for font_name in (REGULAR_FONT, BOLD_FONT):
        pdfmetrics.registerFont(TTFont(font_name, str(font_directory / f"{font_name}.ttf")))


def create_paragraph(text: str, style: ParagraphStyle, bullet: str | None = None) -> Paragraph:
    """Return a paragraph of literal `text`. Use it for all text: ReportLab parses markup."""
    return Paragraph(escape(text).replace("\n", "<br/>"), style, bullet)


def measure_text_width(text: str, style: ParagraphStyle) -> float:
    """Return the width of `text` on one line, in points."""
    return pdfmetrics.stringWidth(text, style.fontName, style.fontSize)
