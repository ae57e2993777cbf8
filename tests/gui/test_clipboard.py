"""Copied tables keep text as text and numbers as numbers when a spreadsheet reads them."""

import shutil
import subprocess
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest
from openpyxl import load_workbook
from PySide6.QtGui import QGuiApplication

from engine.api.cell_format import format_cell
from engine.api.report_model import CellFormat, ReportColumn, ReportTable
from engine.core.estimates import Estimate
from gui.widgets.grid_view import ReportTableModel
from gui.widgets.paged_table_model import PagedTableModel
from gui.widgets.table import copy_rows

TEXT_VALUES = [
    *("00123", "123456789012345678", "4711", "=1+1", "+57 300", "-1", "@a", "12E3", "2019-1"),
    *("2019.10", "1,234", "50%", "TRUE", "'quoted", '<b>"Ñ" & ç</b>', "two\nlines", "a  b"),
]
NUMBER_COLUMNS = [
    ReportColumn("2019-1", CellFormat.COUNT),
    ReportColumn("Rate", CellFormat.PERCENT),
    ReportColumn("Score", CellFormat.SCORE),
    ReportColumn("Interval", CellFormat.SCORE),
]
NUMBER_ROW = [1234, 0.4567, -0.71249, Estimate(0.7, 0.6, 0.8)]

pytestmark = pytest.mark.usefixtures("qapp")


@pytest.fixture(autouse=True)
def set_language(monkeypatch):
    def set_language(language):
        monkeypatch.setattr("gui.text.get_language", lambda: language)

    set_language("en")
    yield set_language
    QGuiApplication.clipboard().clear()


@pytest.fixture(scope="module")
def read_in_libreoffice(tmp_path_factory):
    """Return a function that gives the cells that LibreOffice Calc reads from the clipboard."""
    if not shutil.which("soffice"):
        pytest.skip("LibreOffice is not installed.")
    directory = tmp_path_factory.mktemp("libreoffice")

    def read_cells():
        html = QGuiApplication.clipboard().mimeData().html()
        assert html
        (directory / "table.html").write_text(html, encoding="utf-8")
        (directory / "table.xlsx").unlink(missing_ok=True)
        profile = f"-env:UserInstallation={(directory / 'profile').as_uri()}"
        options = ["--headless", "--infilter=HTML (StarCalc)", "--convert-to", "xlsx"]
        subprocess.run(["soffice", profile, *options, "table.html"], cwd=directory, check=True)
        return list(load_workbook(directory / "table.xlsx").active.iter_rows())

    return read_cells


def create_report_model(columns, rows):
    return ReportTableModel(ReportTable("Title", columns, rows))


def create_paged_model(rows):
    # A query here is its own response.
    def submit_request(_owner, query, on_result, topic):
        on_result(query)

    def submit_queries(_owner, queries, combine, on_result, topic):
        on_result(combine(queries))

    def fetch_page(start_index, row_count):
        return rows[start_index : start_index + row_count]

    model = PagedTableModel(
        SimpleNamespace(submit_request=submit_request, submit_queries=submit_queries)
    )
    model.set_row_source(["Heading"] * len(rows[0]), len(rows), fetch_page)
    return model


def get_excel_numbers():
    """Return the `x:num` value of each cell below the headings, or None for an `x:str` cell."""
    excel = "{urn:schemas-microsoft-com:office:excel}"
    html = QGuiApplication.clipboard().mimeData().html()
    document = ElementTree.fromstring(html.replace(" x:str ", ' x:str="" '))
    assert r'td{mso-number-format:"\@"' in document.find("head/style").text
    return [
        [None if f"{excel}str" in cell.attrib else float(cell.get(f"{excel}num")) for cell in row]
        for row in document.findall("body/table/tr")[1:]
    ]


def test_libreoffice_reads_text_cells_unchanged(read_in_libreoffice):
    copy_rows(create_report_model([ReportColumn("007")], [[value] for value in TEXT_VALUES]))
    cells = [cell for (cell,) in read_in_libreoffice()]
    assert [cell.value for cell in cells] == ["007", *TEXT_VALUES]
    assert {cell.data_type for cell in cells} == {"s"}


def test_libreoffice_reads_numbers_in_any_interface_language(read_in_libreoffice, set_language):
    set_language("es")
    copy_rows(create_report_model(NUMBER_COLUMNS, [NUMBER_ROW, [None, 1.0, None, None]]))
    assert "1.234\t45,7" in QGuiApplication.clipboard().text()
    headings, first_row, second_row = read_in_libreoffice()
    assert headings[0].value == "2019-1"
    assert [cell.value for cell in first_row] == [1234, 0.457, -0.712, "0,700 (0,600 a 0,800)"]
    assert first_row[1].number_format == "0.00%"
    assert [cell.value for cell in second_row] == [None, 1, None, None]


def test_only_numeric_cells_are_marked_as_numbers_for_excel():
    copy_rows(create_report_model([ReportColumn("ID"), *NUMBER_COLUMNS], [["4711", *NUMBER_ROW]]))
    assert get_excel_numbers() == [[None, 1234, 0.457, -0.712, None]]


def test_paged_model_copies_selected_rows_with_their_types():
    rows = [[f"{index:05}", format_cell(index / 1000, CellFormat.PERCENT)] for index in range(300)]
    copy_rows(create_paged_model(rows), [range(1, 2), range(250, 251)])
    assert get_excel_numbers() == [[None, 0.001], [None, 0.25]]
    expected_lines = ["Heading\tHeading", "00001\t0.1%", "00250\t25.0%"]
    assert QGuiApplication.clipboard().text().splitlines() == expected_lines


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *[("4711", 4711), ("0", 0), ("-3.5", -3.5), ("1e-05", 0.00001), ("9" * 15, 10**15 - 1)],
        *[("00123", None), ("9" * 16, None), ("=1+1", None), ("nan", None), ("", None)],
    ],
)
def test_string_in_a_number_column_is_a_number_unless_digits_would_be_lost(text, expected):
    model = create_paged_model([[text, text]])
    model.number_column_indices = {1}
    copy_rows(model)
    assert get_excel_numbers() == [[None, expected]]


def test_plain_text_escapes_formulas_but_not_negative_numbers():
    copy_rows(create_report_model([ReportColumn("A"), ReportColumn("B")], [["=1+1", -2]]))
    assert QGuiApplication.clipboard().text().splitlines() == ["A\tB", "'=1+1\t-2"]
