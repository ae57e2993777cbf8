"""Extract the content that a recipient can read from a committee report and its files."""

import html
import io
import zipfile

import openpyxl
from pypdf import PdfReader

from engine.api.report_model import ReportTable
from engine.core.messages import render_text


def load_workbook(workbook_bytes):
    return openpyxl.load_workbook(io.BytesIO(workbook_bytes))


def read_rows(sheet):
    """Return the values of each row of `sheet`, without its empty cells."""
    return [[cell for cell in row if cell is not None] for row in sheet.iter_rows(values_only=True)]


def read_workbook_parts(workbook_bytes):
    """Return {name: unescaped text} of every non-PNG part: cells, charts, footers, properties."""
    with zipfile.ZipFile(io.BytesIO(workbook_bytes)) as archive:
        names = (name for name in archive.namelist() if not name.endswith(".png"))
        return {name: html.unescape(archive.read(name).decode()) for name in names}


def read_pdf_pages(pdf_bytes):
    """Return the text of each page, with whitespace collapsed."""
    return [
        " ".join(page.extract_text().split()) for page in PdfReader(io.BytesIO(pdf_bytes)).pages
    ]


def find_report_table(report, title):
    blocks = (block for section in report.sections for block in section.blocks)
    return next(
        candidate
        for candidate in blocks
        if isinstance(candidate, ReportTable) and render_text(candidate.title) == title
    )
