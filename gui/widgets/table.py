"""The base table view, and copying a table to the clipboard."""

import csv
import html
import io
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real

from PySide6.QtCore import (
    QAbstractItemModel,
    QAbstractTableModel,
    QMimeData,
    QModelIndex,
    QPersistentModelIndex,
    Qt,
)
from PySide6.QtGui import QContextMenuEvent, QGuiApplication, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QAbstractItemView, QMenu, QTableView

from engine.core.messages import Text, _, render_text
from gui.text import format_caption, translate_text

ModelIndex = QModelIndex | QPersistentModelIndex
ROOT_INDEX = QModelIndex()
ALIGN_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
ALIGN_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
DataRole = Qt.ItemDataRole
# A model that has numbers returns the cell's untranslated `Text` for this role.
CELL_TEXT_ROLE = DataRole.UserRole

_NEGATIVE_NUMBER_PATTERN = re.compile(r"-[\d.,]+%?")
_SINGLE_FIELD_PATTERN = re.compile(r"\{(\w+)(:[^{}]*)?\}")
# No leading zeros, and at most the 15 integer digits that a spreadsheet keeps.
_NUMBER_PATTERN = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?(e[+-]\d{1,3})?%?", re.ASCII)
# Excel reads `mso-*`, `x:str` and `x:num`; LibreOffice reads `sdnum` and `sdval`. Locale 1033 is
# en-US. Only built-in number formats are used, since LibreOffice ignores others. Text is the
# default format, which keeps the markup of a large table short.
_HTML_START = (
    '<html xmlns:x="urn:schemas-microsoft-com:office:excel"><head>'
    '<meta http-equiv="Content-Type" content="text/html; charset=utf-8"/>'
    r'<style>td{mso-number-format:"\@";white-space:pre}br{mso-data-placement:same-cell}</style>'
    "</head><body><table><!--StartFragment-->"
)
_HTML_END = "<!--EndFragment--></table></body></html>"


class TableView(QTableView):
    """A table that selects whole rows, and copies them by shortcut or from its context menu."""

    def __init__(self, lines_per_row: int = 1) -> None:
        super().__init__()
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(
            lines_per_row * self.fontMetrics().height() + 10
        )
        self.horizontalHeader().setHighlightSections(False)
        self.horizontalHeader().setDefaultAlignment(ALIGN_LEFT)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.setTabKeyNavigation(False)
        self.setWordWrap(lines_per_row > 1)

    def get_selected_ranges(self) -> list[range]:
        """Return the selected rows as sorted ranges. A list of a million would stall the window."""
        selection = self.selectionModel().selection()
        blocks = [selection.at(index) for index in range(selection.count())]
        row_ranges = {range(block.top(), block.bottom() + 1) for block in blocks}
        return sorted(row_ranges, key=lambda row_range: row_range.start)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Copy):
            self.copy_selection()
        else:
            super().keyPressEvent(event)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addAction(format_caption(_("Copy the selected rows")), self.copy_selection)
        menu.addAction(format_caption(_("Copy the whole table")), lambda: copy_rows(self.model()))
        menu.popup(event.globalPos())

    def copy_selection(self) -> None:
        copy_rows(self.model(), self.get_selected_ranges())


@dataclass(frozen=True)
class ClipboardRows:
    """The same rows as tab-separated lines and as HTML `<tr>` elements."""

    tsv: str
    html: str


class RemoteTableModel(QAbstractTableModel):
    """A model that does not hold all its rows."""

    # Columns whose plain strings are numbers with a decimal point and no group separator.
    number_column_indices: Collection[int] = ()

    def fetch_clipboard_rows(
        self, row_ranges: Sequence[range], on_result: Callable[[ClipboardRows], object]
    ) -> None:
        """Call `on_result` with `format_clipboard_rows` of the rows in `row_ranges`."""
        raise NotImplementedError


def copy_rows(model: QAbstractItemModel, row_ranges: Sequence[range] = ()) -> None:
    """Copy the headings and the rows in `row_ranges` (all rows if it is empty) to the clipboard.

    Spreadsheets prefer the HTML flavour, which gives each cell's type. From plain text they would
    read the identifier 00123 as the number 123.
    """
    row_ranges = row_ranges or [range(model.rowCount())]
    column_indices = range(model.columnCount())
    titles = [model.headerData(index, Qt.Orientation.Horizontal) or "" for index in column_indices]
    headings = format_clipboard_rows([titles])

    def set_clipboard(rows: ClipboardRows) -> None:
        mime_data = QMimeData()
        mime_data.setText(headings.tsv + rows.tsv)
        mime_data.setHtml(f"{_HTML_START}{headings.html}{rows.html}{_HTML_END}")
        QGuiApplication.clipboard().setMimeData(mime_data)

    def get_cell(row_index: int, column_index: int) -> Text:
        index = model.index(row_index, column_index)
        return model.data(index, CELL_TEXT_ROLE) or model.data(index) or ""

    if isinstance(model, RemoteTableModel):
        model.fetch_clipboard_rows(row_ranges, set_clipboard)
    else:
        rows = (
            [get_cell(row_index, column_index) for column_index in column_indices]
            for row_range in row_ranges
            for row_index in row_range
        )
        set_clipboard(format_clipboard_rows(rows))


def format_clipboard_rows(
    rows: Iterable[Sequence[Text]], number_column_indices: Collection[int] = ()
) -> ClipboardRows:
    """Translate `rows` and format them for the clipboard. Safe to call outside the GUI thread.

    A cell is a number if it is a `Message` that only formats a number, or a string in one of
    `number_column_indices`. Any other string is the user's own text, however much it looks like a
    number.
    """
    tsv_stream, html_stream = io.StringIO(), io.StringIO()
    tsv_writer = csv.writer(tsv_stream, "excel-tab")
    for row in rows:
        texts = [translate_text(cell) for cell in row]
        tsv_writer.writerow(map(_escape_formula, texts))
        html_stream.write("<tr>")
        for column_index, (cell, text) in enumerate(zip(row, texts, strict=True)):
            number_text = _get_number_text(cell, column_index in number_column_indices)
            html_stream.write(_format_html_cell(text, number_text))
        html_stream.write("</tr>\n")
    return ClipboardRows(tsv_stream.getvalue(), html_stream.getvalue())


def _get_number_text(cell: Text, is_number_column: bool) -> str | None:
    """Return the displayed number in a form such as "-1234.5" or "45.7%", or None for text."""
    if isinstance(cell, str):
        return cell if is_number_column and _NUMBER_PATTERN.fullmatch(cell) else None
    match = _SINGLE_FIELD_PATTERN.fullmatch(cell.template)
    if not match or not isinstance(cell.parameters[match[1]], Real):
        return None
    return _get_number_text(render_text(cell, "en").replace(",", ""), is_number_column=True)


def _format_html_cell(text: str, number_text: str | None) -> str:
    content = html.escape(text, quote=False).replace("\r\n", "\n").replace("\n", "<br/>")
    content = content.replace("  ", "&#32;&#32;")  # LibreOffice collapses literal spaces.
    if number_text is None:
        return f'<td x:str sdnum="1033;0;@">{content}</td>'
    # The value is given apart from the text, so the spreadsheet's locale cannot misread 1.234.
    value = Decimal(number_text.removesuffix("%"))
    if number_text.endswith("%"):
        value, excel_format, libreoffice_format = value.scaleb(-2), "Percent", "0.00%"
    elif number_text.removeprefix("-").isdecimal():
        # The General format would show 12 digits or more in scientific notation.
        excel_format = libreoffice_format = "0"
    else:
        excel_format = libreoffice_format = "General"
    return (
        f'<td style="mso-number-format:{excel_format}" x:num="{value}" sdval="{value}" '
        f'sdnum="1033;0;{libreoffice_format}">{content}</td>'
    )


def _escape_formula(text: str) -> str:
    """Prefix an apostrophe to text that Excel would evaluate as a formula when pasted."""
    return (
        f"'{text}"
        if text[:1] in tuple("=+-@") and not _NEGATIVE_NUMBER_PATTERN.fullmatch(text)
        else text
    )
