"""User-supplied text is rendered literally in every output format."""

from dataclasses import replace
from xml.etree import ElementTree

import openpyxl
import pytest
from matplotlib.text import Text

from engine.api.report_model import Chart, ChartType, ReportColumn, ReportTable
from engine.config.letterhead import Letterhead
from engine.config.study import StudyConfig
from engine.rendering.figures.chart_image import draw_chart, render_chart_file
from engine.rendering.pdf.document import render_pdf
from engine.rendering.xlsx.committee_workbook import render_workbook
from engine.reports.description import build_descriptive_report
from tests.engine.rendering.charts import create_chart, create_report
from tests.engine.reports.report_readers import load_workbook, read_pdf_pages, read_workbook_parts
from tests.files import EDGE_CASE_DIRECTORY
from tests.study_driver import prepare_data

HEADERS = ("=SUM(A1:A9)", "income [band] <2", "item #1")
VALUES = ("=1+1", "@home", "+57", "$500 - $1000", "<$500", "<b>x</b>", "R&D", "_other")
SPECIAL_TEXTS = ["=1+1", "#N/A", "<b>bold</b>", "$a - $b", "_hidden", "@home", "+57", "007"]
LETTERHEAD = Letterhead("=R&D <i>office</i>")


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """Repeat the file's three students twelve times, so that disclosure control shows them."""
    workbook = openpyxl.load_workbook(EDGE_CASE_DIRECTORY / "text-stays-text.xlsx")
    sheet = workbook.active
    for row_index, row in enumerate(list(sheet.values)[1:] * 11):
        sheet.append([f"B{row_index}", *row[1:]])
    for cell in (cell for row in sheet for cell in row):
        cell.data_type = "s"
    path = tmp_path_factory.mktemp("literal") / "texts.xlsx"
    workbook.save(path)
    config_fields = {
        "source": {"path": str(path)},
        "outcome": {"rule": "values", "column": "left", "positive": ["yes"]},
        "columns": {name: {"role": "describe", "kind": "category"} for name in HEADERS},
        "describe_only": True,
    }
    return build_descriptive_report(prepare_data(StudyConfig.model_validate(config_fields)))


def test_text_is_literal_in_workbook_cells_and_charts(report):
    workbook_bytes = render_workbook(report, "en", LETTERHEAD)
    cells = [cell for sheet in load_workbook(workbook_bytes) for row in sheet for cell in row]
    assert {cell.data_type for cell in cells} == {"s", "n"}
    assert {*HEADERS, *VALUES} <= {cell.value for cell in cells}
    parts = read_workbook_parts(workbook_bytes)
    charts = " ".join(text for name, text in parts.items() if "charts/" in name)
    assert [value for value in VALUES if f"<c:v>{value}: " not in charts] == []
    # In a footer, a lone ampersand would start a code.
    assert "=R&&D <i>office</i>" in parts["xl/worksheets/sheet1.xml"]


def test_text_is_literal_in_the_pdf(report):
    text = " ".join(read_pdf_pages(render_pdf(report, "en", LETTERHEAD)))
    assert [name for name in (*HEADERS, LETTERHEAD.name) if name not in text] == []
    # In a chart, in its table and in the profiles.
    assert [value for value in VALUES if text.count(value) < 3] == []


def test_text_is_literal_in_saved_figures(report):
    (groups,) = (section for section in report.sections if section.key == "groups")
    charts = [block for block in groups.blocks if isinstance(block, Chart)]
    drawings = (ElementTree.fromstring(render_chart_file(chart, "en", "svg")) for chart in charts)
    texts = {node.text for drawing in drawings for node in drawing.findall(".//{*}text")}
    assert set(VALUES) <= texts


def test_special_text_is_literal_and_invalid_xml_characters_are_replaced_in_cells():
    rows = [[text] for text in (*SPECIAL_TEXTS, "a\uffff\ud800\x01")]
    table = ReportTable("=title()", [ReportColumn("=heading()")], rows)
    synthetic_report = replace(create_report(table), is_synthetic=True)
    sheet = load_workbook(render_workbook(synthetic_report, "en")).worksheets[0]
    cells = [row[0] for row in sheet.iter_rows() if row[0].value]
    assert {cell.data_type for cell in cells} == {"s"}
    assert [cell.value for cell in cells[-9:]] == [*SPECIAL_TEXTS, "a\ufffd\ufffd\ufffd"]
    assert "Synthetic" in cells[1].value


@pytest.mark.parametrize("chart_type", [ChartType.POINTS, ChartType.CURVES, ChartType.RATES])
def test_figure_labels_are_not_parsed_as_math(chart_type):
    values = (0.5, 0.4, 0.6) if chart_type is ChartType.RATES else (0.5, 0.4)
    chart = create_chart(chart_type, [(text, *values) for text in SPECIAL_TEXTS])
    artists = {artist.get_text(): artist for artist in draw_chart(chart, "en").figure.findobj(Text)}
    assert not any(artists[text].get_parse_math() for text in SPECIAL_TEXTS)
