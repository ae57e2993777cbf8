"""Cell styles and number formats shared by all workbooks."""

from dataclasses import dataclass
from typing import Any

from engine.api.cell_format import MIN_DISPLAYED_P_VALUE
from engine.api.report_model import CellFormat
from engine.core.palette import (
    ACCENT_COLOUR,
    ACCENT_TINT_COLOUR,
    BORDER_COLOUR,
    FOREGROUND_COLOUR,
    MUTED_COLOUR,
    WARNING_COLOUR,
    WARNING_TINT_COLOUR,
)

FONT_NAME = "Calibri"
NUMBER_FORMATS = {
    CellFormat.COUNT: "#,##0",
    CellFormat.SCORE: "0.000",
    CellFormat.PERCENT: "0.0%",
    CellFormat.P_VALUE: f'[<{MIN_DISPLAYED_P_VALUE}]"< "0.001;0.000',
}
TEXT_NUMBER_FORMAT = "@"
MAX_ROW_HEIGHT_POINTS = 409


@dataclass(frozen=True)
class CellStyle:
    """The appearance of a cell. `font_size` is in points, and colours are "#RRGGBB"."""

    font_size: float = 10
    is_bold: bool = False
    font_colour: str = FOREGROUND_COLOUR
    fill_colour: str | None = None
    has_bottom_border: bool = False
    is_wrapped: bool = True
    is_underlined: bool = False
    is_centred: bool = False


TITLE_STYLE = CellStyle(18, is_bold=True, font_colour=ACCENT_COLOUR)
LEAD_STYLE = CellStyle(12)
HEADING_STYLE = CellStyle(11, is_bold=True, font_colour=ACCENT_COLOUR)
BODY_STYLE = CellStyle()
NOTE_STYLE = CellStyle(9, font_colour=MUTED_COLOUR)
CAVEAT_STYLE = CellStyle(fill_colour=WARNING_TINT_COLOUR)
CAVEAT_HEADING_STYLE = CellStyle(
    is_bold=True, font_colour=WARNING_COLOUR, fill_colour=WARNING_TINT_COLOUR
)
HEADER_STYLE = CellStyle(is_bold=True, fill_colour=ACCENT_TINT_COLOUR, has_bottom_border=True)
LABEL_STYLE = CellStyle(is_bold=True, font_colour=ACCENT_COLOUR, has_bottom_border=True)
VALUE_STYLE = CellStyle(has_bottom_border=True)


def build_format_properties(
    style: CellStyle, cell_format: CellFormat, indent_level: int
) -> dict[str, Any]:
    """Return the properties of an XlsxWriter `Format`. Number formats are right-aligned."""
    default_alignment = "right" if cell_format in NUMBER_FORMATS else "left"
    properties: dict[str, Any] = {
        "font_name": FONT_NAME,
        "font_size": style.font_size,
        "font_color": style.font_colour,
        "bold": style.is_bold,
        "underline": int(style.is_underlined),
        "num_format": NUMBER_FORMATS.get(cell_format, "General"),
        "align": "center" if style.is_centred else default_alignment,
        "valign": "vcenter",
        "text_wrap": style.is_wrapped,
        "indent": indent_level,
    }
    if style.fill_colour:
        properties["bg_color"] = style.fill_colour
    if style.has_bottom_border:
        properties |= {"bottom": 1, "bottom_color": BORDER_COLOUR}
    return properties
