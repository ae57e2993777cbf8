"""Tests of number formats, hidden rows, encodings, and HTML, XML and ZIP variants of a table."""

import csv
import html
import random
import zipfile
from datetime import timedelta

import openpyxl
import pytest
from pydantic import ValidationError

from engine.core.findings import Severity
from engine.tables.readers.html_table import HtmlFile
from engine.tables.readers.spreadsheet_xml import SpreadsheetXmlFile
from tests.engine.tables.table_helpers import (
    capture_load_error,
    count_excluded_rows,
    create_config,
    create_source,
    get_column_names,
    get_finding,
    get_finding_codes,
    get_numbers,
    get_texts,
    load_table,
    load_with_fix,
)
from tests.files import ROOT

EXPORT_DIRECTORY = ROOT / "tests" / "data" / "exports"
# LibreOffice converted the xls and ods files from the xlsx ones.
WORKBOOK_SUFFIXES = ["xlsx", "xls", "ods"]
XML_TEMPLATE = (
    '<?xml version="1.0"?>{}<Workbook xmlns="urn:schemas-microsoft-com:office:spreadsheet" '
    'xmlns:ss="urn:schemas-microsoft-com:office:spreadsheet">{}'
    '<Worksheet ss:Name="Data"><Table>{}</Table></Worksheet></Workbook>'
)


def read_reference_column(stem, letter):
    """Return the column's values as openpyxl reads them, without the heading."""
    sheet = openpyxl.load_workbook(EXPORT_DIRECTORY / f"{stem}.xlsx").active
    return [cell.value for cell in sheet[letter][1:]]


def write_formatted_column(file_factory, cells):
    """Write a workbook whose column "x" holds the (value, number format) pairs of `cells`."""

    def set_formats(workbook):
        for cell, (_value, format_code) in zip(workbook["Data"]["B"][1:], cells, strict=True):
            cell.number_format = format_code

    rows = [["id", "x"], *([f"A{index}", value] for index, (value, _code) in enumerate(cells))]
    return file_factory.write_workbook(rows, edit_workbook=set_formats)


def get_cell_texts(grid):
    return {
        (int(row_number), column_index): text
        for row_index, row_number in enumerate(grid.row_numbers)
        for column_index, text in grid.get_row_texts(row_index).items()
    }


@pytest.mark.parametrize("suffix", WORKBOOK_SUFFIXES)
def test_mixed_percentages_share_one_scale_and_are_reported(suffix):
    table = load_table(EXPORT_DIRECTORY / f"percent_mixed.{suffix}")
    values = read_reference_column("percent_mixed", "E")
    expected = [value / 100 if value > 1 else value for value in values]
    assert get_numbers(table.get_column("Attendance")) == pytest.approx(expected)
    assert get_finding(table, "mixed_percentages").columns == ("Attendance",)


@pytest.mark.parametrize("seed", range(8))
def test_percentages_take_the_scale_of_the_majority(file_factory, seed):
    rng = random.Random(seed)
    percentages = [rng.randint(20, 100) for _ in range(41)]
    formatted_indices = rng.sample(range(41), rng.randint(1, 40))
    cells = [
        (value / 100, "0%") if index in formatted_indices else (value, "General")
        for index, value in enumerate(percentages)
    ]
    divisor = 100 if len(formatted_indices) > 20 else 1
    column = load_table(write_formatted_column(file_factory, cells)).get_column("x")
    assert get_numbers(column) == [value / divisor for value in percentages]


@pytest.mark.parametrize("values", [(0.6, 0.7, 0.75, 0.8), (1.2, 1.1, 0.9, 1.3), (60, 70, 75, 80)])
def test_numbers_on_one_scale_are_unchanged_by_a_partial_format(file_factory, values):
    cells = list(zip(values * 3, ["0%", "General"] * 6, strict=True))
    table = load_table(write_formatted_column(file_factory, cells))
    assert get_numbers(table.get_column("x")) == list(values * 3)
    assert "mixed_percentages" not in get_finding_codes(table)


def test_percentage_outside_the_table_does_not_affect_its_column(file_factory):
    path = write_formatted_column(
        file_factory, [*((age, "0") for age in range(18, 28)), (0.4, "0%")]
    )
    table = load_table(create_source(path, last_row=11))
    assert get_numbers(table.get_column("x")) == list(range(18, 28))
    assert table.get_column("x").number_format is None
    assert not table.findings


@pytest.mark.parametrize("suffix", WORKBOOK_SUFFIXES)
def test_padded_identifiers_keep_their_zeros(suffix):
    column = load_table(EXPORT_DIRECTORY / f"zero_padded_ids.{suffix}").get_column("Student ID")
    assert get_texts(column) == [f"{number:08}" for number in range(105, 165)]


@pytest.mark.parametrize(
    ("format_code", "expected_text"),
    [
        ("000\\-00\\-0000", "001-23-4567"),
        ('000"."000"."000"-"00', "000.012.345-67"),
        ('"S"00000000', "S01234567"),
        ("0000", "1234567"),
        ("0.00", "1234567"),
        ("#,##0", "1234567"),
    ],
)
def test_digit_masks_give_the_displayed_text(file_factory, format_code, expected_text):
    cells = [(1234567 + index, format_code) for index in range(5)]
    column = load_table(write_formatted_column(file_factory, cells)).get_column("x")
    assert column.raw_values.get_text(0) == expected_text


@pytest.mark.parametrize("suffix", WORKBOOK_SUFFIXES)
def test_durations_are_hours(suffix):
    column = load_table(EXPORT_DIRECTORY / f"durations.{suffix}").get_column("Time online")
    expected = [value / timedelta(hours=1) for value in read_reference_column("durations", "E")]
    assert get_numbers(column) == pytest.approx(expected)


@pytest.mark.parametrize("suffix", WORKBOOK_SUFFIXES)
def test_hidden_rows_raise_a_question_with_a_fix_for_each_answer(suffix):
    config = create_config(EXPORT_DIRECTORY / f"filtered_rows.{suffix}")
    sheet = openpyxl.load_workbook(EXPORT_DIRECTORY / "filtered_rows.xlsx").active
    visible_ids = [
        cell.value for cell in sheet["A"][1:] if not sheet.row_dimensions[cell.row].hidden
    ]
    assert get_finding(load_table(config), "hidden_rows").severity is Severity.QUESTION
    full_table, visible_table = (load_with_fix(config, "hidden_rows", index) for index in (0, 1))
    assert len(full_table) == 60
    assert get_texts(visible_table.get_column("Student ID")) == visible_ids
    assert count_excluded_rows(visible_table)["hidden_rows"] == 40
    assert not full_table.findings + visible_table.findings


@pytest.mark.parametrize("name", ["html_table.xls", "xml_2003.xls", "zip_times_differ.xlsx"])
def test_export_equals_the_plain_workbook(name):
    table = load_table(EXPORT_DIRECTORY / name)
    assert get_column_names(table) == ["Student ID", "Entry score", "Age", "Dropout"]
    for letter, column in zip("ABCD", table.columns, strict=True):
        assert get_texts(column) == list(map(str, read_reference_column("filtered_rows", letter)))


@pytest.mark.parametrize(("stem", "encoding"), [("dos", "cp850"), ("mac", "macintosh")])
def test_chosen_encoding_decodes_the_file(stem, encoding):
    path = EXPORT_DIRECTORY / f"{stem}_encoding.csv"
    table = load_table(create_source(path, encoding=encoding))
    assert get_column_names(table) == ["Código", "Situación", "Año"]
    rows = list(csv.reader(path.read_text(encoding).splitlines()))[1:]
    assert get_texts(table.columns[1]) == [row[1] for row in rows]


def test_unicode_file_ignores_the_chosen_encoding(file_factory):
    path = file_factory.write_csv([["id", "Año"], ["A1", 1], ["A2", 2]])
    assert get_column_names(load_table(create_source(path, encoding="cp850"))) == ["id", "Año"]


@pytest.mark.parametrize("encoding", ["klingon", "base64", ""])
def test_unknown_encoding_is_invalid(encoding):
    with pytest.raises(ValidationError):
        create_source("a.csv", encoding=encoding)


def test_strict_workbook_with_a_distant_cell_is_read(file_factory):
    rows = [["id", "age"], *([f"A{index}", 18 + index] for index in range(10))]
    path = file_factory.write_workbook(
        rows, edit_workbook=lambda workbook: workbook["Data"].cell(9000, 16000, "x")
    )
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, xml in members.items():
            for part in (b"spreadsheetml", b"officeDocument"):
                old_prefix = b"schemas.openxmlformats.org/%b/2006" % part
                xml = xml.replace(old_prefix, b"purl.oclc.org/ooxml/" + part)
            archive.writestr(name, xml)
    table = load_table(path)
    assert get_numbers(table.get_column("age")) == list(range(18, 28))
    assert get_finding(table, "stray_cells").cells == ("WQJ9000",)


@pytest.mark.parametrize("seed", range(40))
def test_markup_readers_position_cells_despite_random_spans(seed):
    rng = random.Random(seed)
    expected, covered, html_rows, xml_rows = {}, set(), [], []
    for row_number in range(1, 7):
        html_row, xml_row = "<TR>", "<Row>"
        for index in range(5):
            if (row_number, index) in covered:
                continue
            height = min(rng.choice([1, 1, 2, 3]), 7 - row_number)
            width = (
                rng.choice([1, 2]) if index < 4 and (row_number, index + 1) not in covered else 1
            )
            covered |= {(row_number + y, index + x) for y in range(height) for x in range(width)}
            text = expected[row_number, index] = "".join(rng.choices('añ<&"1', k=4))
            html_row += f"<td rowspan={height} colspan='{width}'><b>{html.escape(text)}</b>\n"
            html_row += rng.choice(["", "</td>", "<script>a<b</script></td>"])
            xml_row += (
                f'<Cell ss:Index="{index + 1}" ss:MergeDown="{height - 1}" '
                f'ss:MergeAcross="{width - 1}"><Data ss:Type="String">{html.escape(text)}</Data>'
                "<Comment><ss:Data>note</ss:Data></Comment></Cell>"
            )
        html_rows.append(html_row + rng.choice(["", "</tr>"]))
        xml_rows.append(xml_row + "</Row>")
    page = f"<table>{''.join(html_rows)}</table>".encode(rng.choice(["utf-8", "cp1252", "utf-16"]))
    html_grid = HtmlFile("a.xls", page).read_grid(None)
    xml = XML_TEMPLATE.format("", "", "".join(xml_rows)).encode()
    xml_grid = SpreadsheetXmlFile("a.xls", xml).read_grid("Data")
    assert get_cell_texts(html_grid) == get_cell_texts(xml_grid) == expected
    assert html_grid.merged_ranges == xml_grid.merged_ranges


def test_html_report_with_a_nested_table_for_each_page_is_one_table(file_factory):
    pages = "".join(
        "<table><tr><th>id<th>age"
        + "".join(f"<tr><td>A{age}<td>{age}" for age in range(start, start + 10))
        + "</table>"
        for start in (18, 28)
    )
    page = f"<html><table><tr><td>Enrolment report<tr><td>{pages}</table></html>"
    table = load_table(file_factory.write_file(page, "a.xls"))
    assert get_numbers(table.get_column("age")) == list(range(18, 38))


@pytest.mark.parametrize("name", ["html_table.xls", "xml_2003.xls"])
def test_truncated_markup_is_reported_as_damaged(file_factory, name):
    path = file_factory.write_file((EXPORT_DIRECTORY / name).read_bytes()[:2000], name)
    assert capture_load_error(path).code == "damaged_file"


def test_xml_values_follow_their_types_and_formats():
    codes = ["00000", "[h]:mm:ss", "Short Date"]
    values = [("Number", 7), ("DateTime", "1900-01-01T06:00:00.000"), ("DateTime", "2023-08-04")]
    styles = "".join(
        f'<Style ss:ID="s{index}"><NumberFormat ss:Format="{code}"/></Style>'
        for index, code in enumerate(codes)
    )
    cells = "".join(
        f'<Cell ss:StyleID="s{index}"><Data ss:Type="{data_type}">{text}</Data></Cell>'
        for index, (data_type, text) in enumerate(values)
    )
    row = f'<Row ss:Index="3" ss:Hidden="1">{cells}</Row>'
    xml = XML_TEMPLATE.format("", f"<Styles>{styles}</Styles>", row)
    grid = SpreadsheetXmlFile("a.xls", xml.encode()).read_grid("Data")
    assert grid.get_row_texts(0) == {0: "00007", 1: "30", 2: "2023-08-04"}
    assert grid.hidden_row_numbers.tolist() == [3]


def test_xml_with_an_external_entity_is_refused(file_factory):
    entity_path = file_factory.write_file("text", "entity.txt")
    doctype = f'<!DOCTYPE Workbook [<!ENTITY e SYSTEM "{entity_path.as_uri()}">]>'
    row = '<Row><Cell><Data ss:Type="String">&e;</Data></Cell></Row>'
    path = file_factory.write_file(XML_TEMPLATE.format(doctype, "", row * 3), "a.xls")
    assert capture_load_error(path).code == "damaged_file"
