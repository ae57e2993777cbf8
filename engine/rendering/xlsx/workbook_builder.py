"""An in-memory workbook, and the one code path that writes cell values."""

import io
import math
import re
from dataclasses import dataclass

from xlsxwriter import Workbook
from xlsxwriter.format import Format
from xlsxwriter.worksheet import Worksheet

from engine.api.cell_format import render_cell
from engine.api.report_model import CellFormat, ReportCell
from engine.core.messages import Language, Text
from engine.rendering.xlsx.cell_styles import CellStyle, build_format_properties
from engine.rendering.xlsx.sheet_setup import sanitize_sheet_name, truncate_utf16

_WORKBOOK_OPTIONS = {
    # Otherwise each sheet is first written as plain XML to the temporary directory.
    "in_memory": True,
    "strings_to_formulas": False,
    "strings_to_urls": False,
    "strings_to_numbers": False,
}
_MAX_TEXT_LENGTH = 32_767
_FORMULA_PREFIXES = ("=", "+", "-", "@")
# Excel decodes _x0041_ as "A". XlsxWriter escapes such a sequence, except for one that shares its
# first underscore with the previous sequence.
_CHAINED_ESCAPE_PATTERN = re.compile("_x[0-9A-Fa-f]{4}_x[0-9A-Fa-f]{4}_")
_ESCAPE_SPLIT_PATTERN = re.compile("(?<=_)(?=x[0-9A-Fa-f]{4}_)")


@dataclass(frozen=True)
class CellWriter:
    """Writes values with one style, so that text is never parsed as a formula, link or number."""

    language: Language
    cell_format: CellFormat
    xlsx_format: Format
    # With Excel's quote prefix, without which "=1+1" becomes a formula when the cell is edited.
    quoted_xlsx_format: Format

    def write_value(
        self, sheet: Worksheet, row_index: int, column_index: int, value: ReportCell
    ) -> None:
        """Write a finite number as a number, and any other value as its rendered text.

        None and "" give a styled blank. Text is truncated to Excel's limit of 32,767 characters.
        """
        if isinstance(value, int | float) and math.isfinite(value):
            sheet.write_number(row_index, column_index, value, self.xlsx_format)
            return
        text = render_cell(value, self.language, self.cell_format)
        is_formula_like = text.startswith(_FORMULA_PREFIXES)
        xlsx_format = self.quoted_xlsx_format if is_formula_like else self.xlsx_format
        if not text:
            sheet.write_blank(row_index, column_index, None, xlsx_format)
        elif _CHAINED_ESCAPE_PATTERN.search(text):
            # Rich-text runs are decoded separately, so split the text inside every sequence.
            # XlsxWriter would escape a carriage return in a run twice.
            text = truncate_utf16(re.sub("\r\n?", "\n", text), _MAX_TEXT_LENGTH)
            runs = _ESCAPE_SPLIT_PATTERN.split(text)
            tokens = [token for run in runs for token in (xlsx_format, run)]
            if len(runs) > 1:
                sheet.write_rich_string(row_index, column_index, *tokens, xlsx_format)
            else:
                sheet.write_string(row_index, column_index, text, xlsx_format)
        else:
            sheet.write_string(row_index, column_index, text, xlsx_format)


class WorkbookBuilder:
    """Builds an .xlsx file without touching the disk."""

    def __init__(self, language: Language, document_title: Text = "") -> None:
        self.language = language
        self._buffer = io.BytesIO()
        self.workbook = Workbook(self._buffer, _WORKBOOK_OPTIONS)
        properties = {"author": "Permanencia"}
        if document_title:
            properties["title"] = render_cell(document_title, language)
        self.workbook.set_properties(properties)
        self._cell_writers: dict[tuple[CellStyle, CellFormat, int, str | None], CellWriter] = {}

    def add_sheet(self, title: Text) -> Worksheet:
        """Append a sheet whose name is the valid, unique name closest to `title`."""
        existing_names = [sheet.name for sheet in self.workbook.worksheets()]
        name = sanitize_sheet_name(render_cell(title, self.language), existing_names)
        return self.workbook.add_worksheet(name)

    def get_cell_writer(
        self,
        style: CellStyle,
        cell_format: CellFormat = CellFormat.TEXT,
        *,
        indent_level: int = 0,
        number_format: str | None = None,
    ) -> CellWriter:
        """Return a cached writer. `number_format` overrides the format code of `cell_format`."""
        key = style, cell_format, indent_level, number_format
        if key not in self._cell_writers:
            properties = build_format_properties(style, cell_format, indent_level)
            if number_format:
                properties["num_format"] = number_format
            self._cell_writers[key] = CellWriter(
                self.language,
                cell_format,
                self.workbook.add_format(properties),
                self.workbook.add_format(properties | {"quote_prefix": True}),
            )
        return self._cell_writers[key]

    def serialize_workbook(self) -> bytes:
        """Close the workbook and return the file's content."""
        self.workbook.close()
        return self._buffer.getvalue()
