"""Reads the tables of an HTML page, which many systems export under the name of a workbook."""

import re
from dataclasses import dataclass, field, replace
from html.parser import HTMLParser

import numpy as np

from engine.core.errors import create_input_error
from engine.core.finding_codes import FindingCode
from engine.core.messages import _
from engine.tables.readers import limits
from engine.tables.readers.sheet_grid import MergedRange, SheetGrid, build_grid
from engine.tables.readers.text_file import TextFile

_HIDDEN_STYLE_PATTERN = re.compile(r"display\s*:\s*none", re.IGNORECASE)
_LINE_BREAK_TAGS = frozenset(("br", "p", "div", "li"))
_NON_TEXT_TAGS = frozenset(("script", "style"))
_ROW_GROUP_TAGS = frozenset(("thead", "tbody", "tfoot"))
# The limit of the HTML standard.
_MAX_COLUMN_SPAN = 1000


class HtmlFile(TextFile):
    """An HTML page. As in Excel, its tables form one grid, each below the previous one."""

    def _parse_text(self, text: str, separator: str | None) -> SheetGrid:
        parser = _TableParser(self.name)
        parser.feed(text)
        parser.close()
        if parser.is_truncated:
            raise limits.create_damaged_file_error(self.name)
        grid = build_grid(self.name, parser.rows, is_all_text=True)
        if not grid.columns:
            message = _(
                "“{file}” is a web page or an XML file, whatever its name says. Open it in Excel "
                "and save it as an Excel Workbook.",
                file=self.name,
            )
            raise create_input_error(FindingCode.WRONG_KIND_OF_FILE, message)
        return replace(
            grid,
            merged_ranges=tuple(parser.merged_ranges),
            hidden_row_numbers=np.array(parser.hidden_row_numbers, np.int32),
        )


@dataclass
class _HtmlCell:
    row_span: int
    column_span: int
    text_parts: list[str] = field(default_factory=list)


@dataclass
class _OpenTable:
    """The parser's state inside one `table` element."""

    # The finished rows, each with whether it is hidden. None ends a row group, and so every span.
    rows: list[tuple[list[_HtmlCell], bool] | None] = field(default_factory=list)
    row: list[_HtmlCell] | None = None
    cell: _HtmlCell | None = None
    is_row_hidden: bool = False

    def close_row(self) -> None:
        if self.row is not None:
            self.rows.append((self.row, self.is_row_hidden))
        self.row, self.cell, self.is_row_hidden = None, None, False


class _TableParser(HTMLParser):
    """Collects the rows of every table. The end tags of rows and cells are optional."""

    def __init__(self, file_name: str) -> None:
        super().__init__()
        self.rows: list[list[str]] = []
        self.merged_ranges: list[MergedRange] = []
        self.hidden_row_numbers: list[int] = []
        self.is_truncated = False
        self._file_name = file_name
        self._tables: list[_OpenTable] = []
        self._is_in_non_text = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "table":
            self._tables.append(_OpenTable())
        elif tag in _NON_TEXT_TAGS:
            self._is_in_non_text = True
        elif self._tables:
            table, attributes = self._tables[-1], dict(attrs)
            if tag in ("td", "th"):
                table.cell = _HtmlCell(
                    _parse_span(attributes.get("rowspan"), limits.MAX_ROWS),
                    _parse_span(attributes.get("colspan"), _MAX_COLUMN_SPAN),
                )
                table.row = table.row or []
                table.row.append(table.cell)
            elif tag == "tr":
                table.close_row()
                table.row = []
                table.is_row_hidden = "hidden" in attributes or bool(
                    _HIDDEN_STYLE_PATTERN.search(attributes.get("style") or "")
                )
            elif tag in _ROW_GROUP_TAGS:
                table.close_row()
                table.rows.append(None)
            elif tag in _LINE_BREAK_TAGS:
                self.handle_data(" ")

    def handle_endtag(self, tag: str) -> None:
        if tag in _NON_TEXT_TAGS:
            self._is_in_non_text = False
        elif self._tables and tag in ("td", "th"):
            self._tables[-1].cell = None
        elif self._tables and tag == "tr":
            self._tables[-1].close_row()
        elif self._tables and tag == "table":
            self._close_table()
        elif tag in ("body", "html"):
            while self._tables:
                self._close_table()

    def handle_data(self, data: str) -> None:
        if self._tables and (cell := self._tables[-1].cell) and not self._is_in_non_text:
            cell.text_parts.append(data)

    def close(self) -> None:
        super().close()
        self.is_truncated = bool(self._tables)

    def _close_table(self) -> None:
        table = self._tables.pop()
        table.close_row()
        rows = [row[0] for row in table.rows if row]
        if self._tables and self._tables[-1].cell and len(rows) == 1:
            # A nested table of one row only lays out the content of the enclosing cell.
            for cell in rows[0]:
                self.handle_data(f" {''.join(cell.text_parts)} ")
        else:
            self._append_rows(table)

    def _append_rows(self, table: _OpenTable) -> None:
        """Append the rows of `table` after an empty row. Spanned positions stay empty."""
        if self.rows:
            self.rows.append([])
        # By column index, the last row number that a cell of an earlier row covers.
        covered_until: dict[int, int] = {}
        first_range_index = len(self.merged_ranges)
        for row in (*table.rows, None):
            if row is None:
                self.merged_ranges[first_range_index:] = [
                    merged_range._replace(last_row=min(merged_range.last_row, len(self.rows)))
                    for merged_range in self.merged_ranges[first_range_index:]
                ]
                covered_until, first_range_index = {}, len(self.merged_ranges)
                continue
            cells, is_hidden = row
            row_number = len(self.rows) + 1
            texts: list[str] = []
            for cell in cells:
                while covered_until.get(len(texts), 0) >= row_number:
                    texts.append("")
                column_index = len(texts)
                texts.append(" ".join("".join(cell.text_parts).split()))
                if cell.row_span > 1 or cell.column_span > 1:
                    texts += [""] * (cell.column_span - 1)
                    last_row = row_number + cell.row_span - 1
                    covered_until |= dict.fromkeys(range(column_index, len(texts)), last_row)
                    self.merged_ranges.append(
                        MergedRange(row_number, column_index, last_row, len(texts) - 1)
                    )
                    limits.check_table_size(self._file_name, row_number, len(texts))
            self.rows.append(texts)
            if is_hidden:
                self.hidden_row_numbers.append(row_number)


def _parse_span(text: str | None, max_span: int) -> int:
    """Return the value of a `rowspan` or `colspan` attribute, or 1 if it is absent or invalid."""
    match = re.match(r"\s*([0-9]{1,9})", text) if text else None
    return min(max(int(match[1]), 1), max_span) if match else 1
