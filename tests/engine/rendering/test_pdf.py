import io
import re
from dataclasses import replace

import pytest
from PIL import Image
from pypdf import PdfReader

from engine.api.report_model import TextBlock
from engine.config.letterhead import Letterhead
from engine.core.errors import InputError
from engine.core.messages import render_text
from engine.rendering.pdf.document import render_pdf
from engine.rendering.xlsx.committee_workbook import render_workbook
from tests.engine.reports.report_readers import load_workbook, read_pdf_pages


@pytest.fixture(scope="module")
def pages(pdf_bytes):
    return read_pdf_pages(pdf_bytes)


@pytest.fixture(scope="module")
def summary_report(report):
    return replace(report, sections=report.sections[:1])


def test_pages_are_numbered_and_contents_reference_each_section(report, pdf_bytes, pages):
    assert all(
        f"Page {number} of {len(pages)}" in page for number, page in enumerate(pages, start=1)
    )
    reader = PdfReader(io.BytesIO(pdf_bytes))
    page_indices = {
        entry.title: reader.get_destination_page_number(entry) for entry in reader.outline
    }
    assert list(page_indices) == [
        *(render_text(section.title) for section in report.sections),
        "Glossary",
    ]
    for section in report.sections:
        title, lead = render_text(section.title), render_text(section.lead_text)
        assert lead in pages[page_indices[title]]
        assert re.search(f"{re.escape(lead)} ?{page_indices[title] + 1}", pages[1])


def test_summary_fits_one_page_with_tripled_text(summary_report):
    (summary,) = summary_report.sections
    blocks = [
        replace(block, text=f"{render_text(block.text)} " * 3)
        if isinstance(block, TextBlock)
        else block
        for block in summary.blocks
    ]
    long_report = replace(summary_report, sections=[replace(summary, blocks=blocks)])
    first_page, second_page, *_other_pages = read_pdf_pages(render_pdf(long_report, "en"))
    assert "stop if quality or equity falls" in first_page
    assert second_page.startswith("Contents")


def test_letterhead_and_synthetic_notice_appear_in_pdf_and_workbook(summary_report):
    logo = io.BytesIO()
    Image.new("RGB", (90, 30), "navy").save(logo, "jpeg")
    letterhead = Letterhead("Oficina de Permanencia", logo.getvalue())
    synthetic_report = replace(summary_report, is_synthetic=True)
    pdf_bytes = render_pdf(synthetic_report, "en", letterhead)
    assert all(
        letterhead.name in page and "Synthetic" in page for page in read_pdf_pages(pdf_bytes)
    )
    assert [entry.image.size for entry in PdfReader(io.BytesIO(pdf_bytes)).pages[0].images] == [
        (90, 30)
    ]
    workbook = load_workbook(render_workbook(synthetic_report, "en", letterhead))
    assert len(workbook["Summary"]._images) == 1
    for sheet in workbook:
        assert letterhead.name in sheet.oddFooter.left.text
        assert "Synthetic" in str(list(sheet.values)[:3])


@pytest.mark.parametrize("render", [render_pdf, render_workbook])
def test_an_unreadable_logo_raises_an_input_error(summary_report, render):
    with pytest.raises(InputError) as error_info:
        render(summary_report, "en", Letterhead(logo=b"not a picture"))
    assert error_info.value.finding.code == "bad_logo"
