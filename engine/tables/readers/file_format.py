"""Detects a file's format from its content: office systems often name a CSV file as a workbook."""

import re

from engine.core.errors import create_input_error
from engine.core.finding_codes import FindingCode
from engine.core.messages import _
from engine.tables.readers.calamine_workbook import CalamineWorkbookFile
from engine.tables.readers.delimited import DelimitedFile
from engine.tables.readers.html_table import HtmlFile
from engine.tables.readers.spreadsheet_xml import SpreadsheetXmlFile
from engine.tables.readers.text_file import TextFile
from engine.tables.readers.workbook import WorkbookFile
from engine.tables.source_store import SourceFile

_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"PK\x05\x06", b"\xd0\xcf\x11\xe0")
_MARKUP_PATTERN = re.compile(
    rb"\s*(<(!--|\?xml|!doctype|html|table|meta|head|style|div)|MIME-Version)", re.I
)
_MARKUP_SAMPLE_BYTES = 2_000_000
# The root element, after any byte order mark, declarations and comments.
_SPREADSHEET_XML_PATTERN = re.compile(
    rb"[^<]*+(?:<!--.*?-->[^<]*+|<[?!][^<]*+)*+<(?:\w+:)?Workbook\b", re.DOTALL
)
_HTML_CELL_PATTERN = re.compile(rb"<t[dh][\s>]", re.IGNORECASE)
_UNSUPPORTED_FORMAT_PATTERN = re.compile(
    rb'\s*(%PDF|\{\\rtf|\$FL[23]|SQLite format|(\[\s*)?\{\s*"[^"]*"\s*:)'
)


def open_source_file(source_file: SourceFile) -> TextFile | WorkbookFile:
    """Return the reader for `source_file`. Raise InputError if it is empty or unsupported."""
    path, content = source_file.path, source_file.content
    if content.startswith(_WORKBOOK_SIGNATURES):
        return CalamineWorkbookFile(path, content)
    prefix = content[:1000].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe")
    if not prefix.strip() and len(content) <= 1000:
        message = _("“{file}” is empty. Choose the file that holds the students.", file=path.name)
        raise create_input_error(FindingCode.EMPTY_FILE, message)
    if prefix.lstrip().startswith(b"<"):
        head = content[:_MARKUP_SAMPLE_BYTES].replace(b"\0", b"")
        if _SPREADSHEET_XML_PATTERN.match(head):
            return SpreadsheetXmlFile(path.name, content)
        if _HTML_CELL_PATTERN.search(head):
            return HtmlFile(path.name, content)
    if _MARKUP_PATTERN.match(prefix):
        message = _(
            "“{file}” is a web page or an XML file, whatever its name says. Open it in Excel and "
            "save it as an Excel Workbook.",
            file=path.name,
        )
        raise create_input_error(FindingCode.WRONG_KIND_OF_FILE, message)
    if _UNSUPPORTED_FORMAT_PATTERN.match(prefix):
        message = _(
            "“{file}” is not a spreadsheet. Export the data as an Excel workbook or a CSV file.",
            file=path.name,
        )
        raise create_input_error(FindingCode.WRONG_KIND_OF_FILE, message)
    return DelimitedFile(path.name, content)
