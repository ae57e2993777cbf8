import io

import openpyxl
import pytest
from python_calamine import CalamineWorkbook

from engine.api.report_model import CellFormat, ReportColumn, ReportTable
from engine.core.messages import _
from engine.rendering.xlsx.list_workbook import render_list_workbook

COLUMNS = [
    ReportColumn("ID"),
    ReportColumn("=Score", CellFormat.PERCENT),
    ReportColumn("Reason", CellFormat.PROSE),
]
ROWS = [("007", 0.25, "=1+1"), (1234567, None, "#N/A"), ("1e5", 0.5, "a_x0041_b"), ("x", 1, None)]


def render_list(rows=ROWS):
    table = ReportTable("Students: 2025/1", COLUMNS, rows)
    content = render_list_workbook("R&D", [_("Confidential")], table, "en", text_column_indices=[0])
    return io.BytesIO(content)


def read_values(workbook_file):
    workbook = CalamineWorkbook.from_filelike(workbook_file)
    return workbook.get_sheet_by_index(0, load_merged_cells=False).to_python()


def test_every_row_keeps_its_values_and_types():
    values = read_values(render_list())
    assert [row[0] for row in values[:2]] == ["R&D", "Confidential"]
    assert values[2:] == [
        ["ID", "=Score", "Reason"],
        ["007", 0.25, "=1+1"],
        ["1234567", "", "#N/A"],
        ["1e5", 0.5, "a_x0041_b"],
        ["x", 1, ""],
    ]


@pytest.mark.parametrize(
    "text",
    [
        "{=1+1}",
        "https://example.org/a",
        "mailto:a@example.org",
        "_x000D_",
        "_x005F_x0041_",
        "a & _x0041_x0042_x0043_ <b>",
        "<r><t>rich</t></r>",
        "<r>unbalanced <</r>",
        " two\r\nlines ",
    ],
)
def test_text_that_resembles_markup_is_read_back_unchanged(text):
    workbook_file = render_list([("1", 0.5, text)])
    cell = openpyxl.load_workbook(workbook_file).active["C4"]
    assert (cell.data_type, cell.hyperlink) == ("s", None)
    workbook_file.seek(0)
    assert read_values(workbook_file)[3][2] == text


@pytest.mark.parametrize("prefix", ["", "_x0041_x0042_"])
def test_long_text_is_truncated_to_the_cell_limit(prefix):
    text = prefix + "a" * 40_000
    assert read_values(render_list([("1", 0.5, text)]))[3][2] == text[:32_767]


def test_only_formula_like_text_has_a_quote_prefix():
    sheet = openpyxl.load_workbook(render_list()).active
    assert [cell.coordinate for row in sheet for cell in row if cell.quotePrefix] == ["B3", "C4"]


def test_the_header_is_frozen_filtered_and_printed_on_every_page():
    sheet = openpyxl.load_workbook(render_list())["Students 2025 1"]
    assert (sheet.freeze_panes, sheet.auto_filter.ref) == ("A4", "A3:C7")
    assert sheet.print_title_rows == "$3:$3"
    assert [cell.number_format for cell in sheet[4]] == ["@", "0.0%", "General"]
    assert [cell.data_type for cell in sheet[4]] == ["s", "n", "s"]


def test_an_empty_list_has_its_header():
    assert openpyxl.load_workbook(render_list([])).active["A3"].value == "ID"


def test_a_list_that_exceeds_the_worksheet_is_refused():
    # With the title, the notice and the header, one more than Excel's 1,048,576 rows.
    with pytest.raises(ValueError, match="needs 1048577 rows"):
        render_list(ROWS[:1] * 1_048_574)
