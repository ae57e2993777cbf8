import io
import re

import pytest
from PIL import Image

from engine.api.report_model import Chart, ChartType, ReportColumn, ReportTable
from engine.config.letterhead import Letterhead
from engine.core.messages import render_text
from engine.rendering.xlsx.committee_workbook import render_workbook
from engine.reports.report_builder import build_officer_report
from tests.engine.rendering.charts import create_chart, create_report, read_xml_part
from tests.engine.reports.report_readers import load_workbook, read_rows

EMU_PER_PIXEL = 9525


def test_the_workbook_has_the_sections_and_charts_of_the_officer_report(analysis, workbook_bytes):
    workbook, sections = load_workbook(workbook_bytes), build_officer_report(analysis).sections
    summary_title, *titles = (render_text(section.title) for section in sections)
    assert workbook.sheetnames == [summary_title, "Contents", *titles, "Glossary", "Chart data"]
    charts = [block for section in sections for block in section.blocks if isinstance(block, Chart)]
    # Excel has no tree chart, and XlsxWriter cannot write its box plot.
    image_count = sum(chart.chart_type in (ChartType.TREE, ChartType.BOXES) for chart in charts)
    assert sum(len(sheet._images) for sheet in workbook) == image_count
    assert sum(len(sheet._charts) for sheet in workbook) == len(charts) - image_count > 10


def test_an_estimate_is_three_formatted_numbers(analysis, workbook_bytes):
    sheet = load_workbook(workbook_bytes)["Models"]
    title, auc = render_text(analysis.leader.spec.title), analysis.leader.auc
    model_row = next(row for row in sheet.iter_rows() if row[0].value == title)
    assert [cell.value for cell in model_row[1:4]] == pytest.approx([auc.value, auc.low, auc.high])
    assert model_row[1].number_format == "0.000"


def test_no_number_is_stored_as_text(workbook_bytes):
    sheets = [sheet for sheet in load_workbook(workbook_bytes) if sheet.title != "Method"]
    cells = [cell for sheet in sheets for row in sheet for cell in row if cell.value is not None]
    # The first column holds names, and Method numbers its checklist.
    texts = [cell.value for cell in cells if cell.data_type == "s" and cell.column > 1]
    assert [text for text in texts if re.fullmatch(r"-?[\d.,]+%?", text)] == []
    assert "General" not in {cell.number_format for cell in cells if cell.data_type == "n"}


def test_the_summary_prints_on_one_page_and_other_sheets_on_any_number(workbook_bytes):
    workbook = load_workbook(workbook_bytes)
    assert all(sheet.sheet_properties.pageSetUpPr.fitToPage for sheet in workbook)
    # An absent fitToHeight attribute means one page, and 0 means no limit.
    assert [sheet.title for sheet in workbook if sheet.page_setup.fitToHeight != 0] == ["Summary"]


def test_the_contents_link_to_every_sheet(workbook_bytes):
    workbook = load_workbook(workbook_bytes)
    links = [cell.hyperlink.location for cell in workbook["Contents"]["A"] if cell.hyperlink]
    assert links == [f"'{name}'!A1" for name in workbook.sheetnames if name != "Contents"]


def test_a_column_is_named_once_above_its_values(workbook_bytes):
    names = [row[0] for row in read_rows(load_workbook(workbook_bytes)["Profiles"]) if row]
    start_index = names.index("aid")
    assert names[start_index : start_index + 3] == ["aid", "no", "yes"]


def test_a_long_table_repeats_its_header_after_each_page_break():
    table = ReportTable("Long", [ReportColumn("Name")], [[f"n{index}"] for index in range(150)])
    sheet = load_workbook(render_workbook(create_report(table), "en"))["Rates"]
    first_cells = [sheet.cell(page_break.id + 1, 1).value for page_break in sheet.row_breaks.brk]
    assert len(first_cells) > 1
    assert set(first_cells) == {"Name"}


def test_every_row_has_an_explicit_height(workbook_bytes):
    rows = list(read_xml_part(workbook_bytes, "xl/worksheets/sheet1.xml").iter("row"))
    assert [int(row.get("r")) for row in rows] == list(range(1, len(rows) + 1))
    assert {row.get("customHeight") for row in rows} == {"1"}


def test_the_logo_has_a_fixed_size_and_drawings_have_alt_text():
    logo = io.BytesIO()
    Image.new("RGB", (300, 100), "navy").save(logo, "png", dpi=(300, 300))
    report = create_report(create_chart(ChartType.COUNTS, [("Law", 12)]))
    workbook_bytes = render_workbook(report, "en", Letterhead('R&D "office"', logo.getvalue()))
    drawing = read_xml_part(workbook_bytes, "xl/drawings/drawing1.xml")
    (anchor,) = drawing.iterfind("oneCellAnchor")
    assert [child.tag for child in anchor] == ["from", "ext", "pic", "clientData"]
    assert [int(anchor.find("ext").get(name)) / EMU_PER_PIXEL for name in ("cx", "cy")] == [156, 52]
    alt_texts = {element.get("descr") for element in drawing.iter("cNvPr")}
    assert alt_texts == {'R&D "office"', "Chart title"}


@pytest.mark.parametrize(
    ("office_name", "expected_prefix"),
    [("P&G office", "&LP&&&B&BG office"), ("&G" * 40, "&L&&&B&BG&&")],
)
def test_the_footer_survives_text_that_resembles_the_picture_code(office_name, expected_prefix):
    workbook_bytes = render_workbook(create_report(), "en", Letterhead(office_name))
    footer = read_xml_part(workbook_bytes, "xl/worksheets/sheet1.xml").findtext(".//oddFooter")
    assert footer.startswith(expected_prefix)
    assert footer.endswith("&RPage &P of &N")
