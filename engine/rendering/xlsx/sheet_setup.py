"""Worksheet names, page setup, column widths and row heights.

Widths are in Excel's column-width unit (about one character) unless a name says otherwise.
"""

import re
from collections.abc import Collection, Sequence
from functools import lru_cache

from xlsxwriter.worksheet import Worksheet

from engine.core.messages import Language, _, render_text
from engine.rendering.xlsx.cell_styles import MAX_ROW_HEIGHT_POINTS, CellStyle

PIXELS_PER_WIDTH_UNIT = 7
_MAX_SHEET_NAME_LENGTH = 31
_MAX_FOOTER_TEXT_LENGTH = 90
# Excel's limit for the whole footer, formatting codes included.
_MAX_FOOTER_CODE_LENGTH = 255
_A4_PAPER_CODE = 9
# Character widths as fractions of the font size, slightly above Calibri's.
_CHARACTER_WIDTHS = {
    **dict.fromkeys(" iíjl.,:;'’|", 0.25),
    **dict.fromkeys("frtI()[]-/!", 0.36),
    **dict.fromkeys("mwMW%@…", 0.85),
}
_LOWERCASE_WIDTH, _UPPERCASE_WIDTH, _IDEOGRAPH_WIDTH = 0.535, 0.63, 1.05
_CELL_PADDING_PIXELS = 7


def truncate_utf16(text: str, max_length: int) -> str:
    """Truncate `text` to `max_length` UTF-16 code units, the unit of Excel's length limits."""
    return text.encode("utf-16-le")[: 2 * max_length].decode("utf-16-le", errors="ignore")


def sanitize_sheet_name(title: str, existing_names: Collection[str] = ()) -> str:
    """Return the valid sheet name closest to `title` that is not in `existing_names`."""
    stem = re.sub(r"[\[\]:*?/\\\s]+", " ", title)
    stem = truncate_utf16(stem, _MAX_SHEET_NAME_LENGTH).strip("' ") or "1"
    name, suffix_number = stem, 1
    while name.casefold() in {existing_name.casefold() for existing_name in existing_names}:
        suffix_number += 1
        name = f"{truncate_utf16(stem, _MAX_SHEET_NAME_LENGTH - 4)} {suffix_number}"
    return name


def set_column_widths(sheet: Worksheet, column_widths: Sequence[float]) -> None:
    """Set the widths of the leading columns. Unlike in `set_column`, they include cell padding."""
    for column_index, width in enumerate(column_widths):
        sheet.set_column_pixels(column_index, column_index, round(width * PIXELS_PER_WIDTH_UNIT))


def configure_page_setup(
    sheet: Worksheet, footer_text: str, language: Language, *, is_landscape: bool = False
) -> None:
    """Print `sheet` on A4, one page wide, with `footer_text` and page numbers in the footer."""
    sheet.set_paper(_A4_PAPER_CODE)
    if is_landscape:
        sheet.set_landscape()
    sheet.fit_to_pages(1, 0)
    sheet.set_margins(left=0.5, right=0.5, top=0.5, bottom=0.7)
    sheet.set_footer(_build_footer_code(footer_text, language), {"margin": 0.35})


def _build_footer_code(footer_text: str, language: Language) -> str:
    page_numbers = render_text(_("Page {page} of {pages}", page="&P", pages="&N"), language)
    text = " ".join(footer_text.split())[:_MAX_FOOTER_TEXT_LENGTH]
    while True:
        # "&" starts a formatting code unless it is doubled. XlsxWriter takes even "&&G" for the
        # picture code and drops the footer, so bold is toggled twice ("&B&B") before that "G".
        escaped_text = text.replace("&", "&&").replace("&G", "&&B&BG")
        footer_code = f"&L{escaped_text}&R{page_numbers}"
        if truncate_utf16(footer_code, _MAX_FOOTER_CODE_LENGTH) == footer_code:
            return footer_code
        text = text[:-1]


@lru_cache(maxsize=4096)
def estimate_text_width(text: str, style: CellStyle) -> float:
    """Return the width of `text` on one line."""
    width_points = sum(map(_estimate_character_width, text)) * style.font_size
    return width_points * (1.04 if style.is_bold else 1) * 96 / 72 / PIXELS_PER_WIDTH_UNIT


def _estimate_character_width(character: str) -> float:
    if character in _CHARACTER_WIDTHS:
        return _CHARACTER_WIDTHS[character]
    if character > "\u2e7f":
        return _IDEOGRAPH_WIDTH
    return _UPPERCASE_WIDTH if character.isupper() else _LOWERCASE_WIDTH


def estimate_column_width(text: str, style: CellStyle) -> float:
    """Return the width of a cell that holds `text` on one line."""
    return estimate_text_width(text, style) + _CELL_PADDING_PIXELS / PIXELS_PER_WIDTH_UNIT


def estimate_row_height(text: str, cell_width: float, style: CellStyle) -> float:
    """Return the height in points of wrapped `text`. Excel does not autofit merged cells."""
    available_width = max(1.0, cell_width - _CELL_PADDING_PIXELS / PIXELS_PER_WIDTH_UNIT)
    line_count = 0
    for paragraph in text.split("\n"):
        line_count += 1
        line_width = 0.0
        for word in paragraph.split(" "):
            word_width = estimate_text_width(word, style)
            if line_width and line_width + word_width > available_width:
                line_count += 1
                line_width = 0.0
            line_count += int(word_width // available_width)
            line_width += word_width % available_width + estimate_text_width(" ", style)
    return min(MAX_ROW_HEIGHT_POINTS, line_count * style.font_size * 1.28 + 4)
