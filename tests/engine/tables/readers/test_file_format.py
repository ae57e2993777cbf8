"""Tests of format detection, size limits and malformed source files."""

import io
import random
import re
import zipfile

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from engine.core.errors import InputError
from engine.core.messages import render_text
from engine.tables.readers import limits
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
)

ROWS = [["id", "age"], *([f"A{index}", 18 + index] for index in range(10))]
OLE_SIGNATURE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"


def build_zip_archive(members):
    """Return the bytes of a ZIP archive of `members`, a dict of content by member name."""
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stream.getvalue()


def rewrite_sheet_xml(path, transform_xml):
    """Apply `transform_xml` to the first sheet's XML bytes in place, and return `path`."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    members["xl/worksheets/sheet1.xml"] = transform_xml(members["xl/worksheets/sheet1.xml"])
    path.write_bytes(build_zip_archive(members))
    return path


@pytest.mark.parametrize(
    ("file_name", "content", "expected_code"),
    [
        ("a.csv", b"", "empty_file"),
        ("a.csv", b"\xef\xbb\xbf\r\n \r\n", "empty_file"),
        ("a.csv", b"id,age\n", "no_rows"),
        ("a.csv", b",,\n,,\n", "no_rows"),
        ("a.xlsx", b"%PDF-1.7\n1 0 obj", "wrong_kind_of_file"),
        ("a.xlsx", b"\x89PNG" + random.Random(0).randbytes(3000), "wrong_kind_of_file"),
        ("a.xls", b"<html><body><p>Session expired</p></body></html>", "wrong_kind_of_file"),
        ("a.json", b'[{"id": 1, "age": 18}]', "wrong_kind_of_file"),
        ("a.docx", build_zip_archive({"word/document.xml": "<w/>"}), "wrong_kind_of_file"),
        ("~$a.xlsx", b"\x05Admin", "wrong_kind_of_file"),
        ("a.xlsx", OLE_SIGNATURE + "EncryptedPackage".encode("utf-16-le"), "password_protected"),
        ("a.xls", OLE_SIGNATURE + bytes(700), "damaged_file"),
        ("a.csv", b'id,note\nA1,"fine\nA2,good\nA3,bad\n', "unclosed_quote"),
        ("a.csv", b'id,note\nA1,"fine\nA2,good\nA3,"bad"\nA4,x\n', "unclosed_quote"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else value,
)
def test_unusable_file_raises_input_error_with_its_cause_and_name(
    file_factory, file_name, content, expected_code
):
    finding = capture_load_error(file_factory.write_file(content, file_name))
    assert finding.code == expected_code
    assert file_name in render_text(finding.message)


def test_missing_file_directory_or_truncated_workbook_raises_input_error(file_factory):
    assert capture_load_error(file_factory.directory / "nowhere.csv").code == "file_not_found"
    assert capture_load_error(file_factory.directory).code == "file_not_found"
    content = file_factory.write_workbook(ROWS).read_bytes()
    truncated_zip_path = file_factory.write_file(content[:2000], "cut.xlsx")
    assert capture_load_error(truncated_zip_path).code == "damaged_file"
    truncated_xml_path = rewrite_sheet_xml(file_factory.write_workbook(ROWS), lambda xml: xml[:700])
    assert capture_load_error(truncated_xml_path).code == "damaged_file"


def test_file_format_is_detected_from_content_despite_the_extension(file_factory):
    assert len(load_table(file_factory.write_csv(ROWS, "export.xls", "\t"))) == 10
    workbook_content = file_factory.write_workbook(ROWS).read_bytes()
    assert len(load_table(file_factory.write_file(workbook_content, "export.csv"))) == 10


@pytest.mark.parametrize(
    ("limit_name", "expected_code"),
    [
        ("MAX_ROWS", "table_too_large"),
        ("MAX_COLUMNS", "table_too_large"),
        ("MAX_CELLS", "table_too_large"),
        ("MAX_FILE_MB", "file_too_large"),
    ],
)
@pytest.mark.parametrize("file_format", ["csv", "workbook"])
def test_file_over_a_size_limit_raises_input_error(
    file_factory, monkeypatch, file_format, limit_name, expected_code
):
    monkeypatch.setattr(limits, limit_name, 0 if limit_name.endswith("MB") else 1)
    assert capture_load_error(file_factory.write_rows(ROWS, file_format)).code == expected_code


def test_workbook_over_the_unpacked_size_limit_raises_input_error(file_factory, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED_MB", 1)
    path = rewrite_sheet_xml(file_factory.write_workbook(ROWS), lambda xml: xml + b" " * 2_000_000)
    assert capture_load_error(path).code == "file_too_large"


@pytest.mark.parametrize("cell_address", ["CA900000", "A500000", "ZZ3", "H5"])
def test_stray_cell_is_reported_and_adds_no_row_or_column(file_factory, cell_address):
    path = file_factory.write_workbook(
        ROWS, edit_workbook=lambda workbook: workbook.active.__setitem__(cell_address, "x")
    )
    table = load_table(path)
    assert (len(table), get_column_names(table), count_excluded_rows(table)) == (
        10,
        ["id", "age"],
        {"header_rows": 1},
    )
    assert get_finding(table, "stray_cells").cells == (cell_address,)


def test_formulas_without_cached_results_are_reported_and_missing(file_factory):
    rows = [
        ["id", "age", "double"],
        *([*row, f"=B{row_number}*2"] for row_number, row in enumerate(ROWS[1:], 2)),
    ]

    def load_with_cached_result(cached_result):
        def insert_result(xml):
            return re.sub(rb"<v ?/>|<v></v>", b"<v>%s</v>" % cached_result, xml)

        return load_table(rewrite_sheet_xml(file_factory.write_workbook(rows), insert_result))

    for table in (load_table(file_factory.write_workbook(rows)), load_with_cached_result(b"0")):
        assert get_finding(table, "unsaved_formulas").cells[:2] == ("C2", "C3")
        assert table.get_column("double").missing_mask.all()
    table = load_with_cached_result(b"7")
    assert (get_numbers(table.get_column("double")), get_finding_codes(table)) == ([7] * 10, [])


def test_boolean_cells_stay_distinct_from_one_and_zero(file_factory):
    rows = [["id", "x"], ["A1", True], ["A2", 1], ["A3", False], ["A4", 0]]
    table = load_table(file_factory.write_workbook(rows))
    raw_values = table.get_column("x").raw_values
    assert [raw_values.get_text(row_index) for row_index in range(4)] == ["TRUE", "1", "FALSE", "0"]


def test_line_break_in_a_quoted_cell_keeps_excel_row_numbers(file_factory):
    table = load_table(file_factory.write_file('id,note\nA1,"two\nlines"\n\nA2,"5"" tall"\n'))
    assert table.row_numbers.tolist() == [2, 4]
    assert table.get_column("note").raw_values.levels == ["two\nlines", '5" tall']


def test_single_column_with_decimal_commas_is_not_split(file_factory):
    table = load_table(file_factory.write_file("nota\n3,5\n4,25\n2,0\n"))
    assert get_numbers(table.get_column("nota")) == [3.5, 4.25, 2]


def test_configured_separator_splits_the_columns(file_factory):
    path = file_factory.write_csv(ROWS, separator=":")
    assert get_column_names(load_table(create_source(path, separator=":"))) == ["id", "age"]


def test_separator_in_an_unquoted_value_raises_input_error_with_a_fix(file_factory):
    path = file_factory.write_file("id,name,age\nA1,Ana,18\nA2,Ruiz, Luis,19\nA3,Eva,20\n")
    config = create_config(path)
    finding = capture_load_error(config)
    assert (finding.code, finding.cells) == ("too_many_values", ("3",))
    assert len(load_table(config.apply_patch(finding.fixes[0].patch))) == 3


def test_truncated_last_line_reports_too_few_values(file_factory):
    table = load_table(file_factory.write_file("id,age,status\nA1,18,left\nA2,19,left\nA3,2"))
    assert get_finding(table, "too_few_values").cells == ("4",)


_PROPERTY_SETTINGS = settings(
    max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture]
)


@_PROPERTY_SETTINGS
@given(
    st.lists(
        st.sampled_from(["Peña", "EVASÃO", "Sí", "1º", "Müller", "5 €", "AÑO", "ç"]), min_size=1
    ),
    st.sampled_from(["utf-8", "cp1252", "utf-16"]),
)
def test_accented_text_round_trips_in_every_encoding(file_factory, words, encoding):
    rows = [["id", "x"], *([f"A{index}", word] for index, word in enumerate(words))]
    path = file_factory.write_csv(rows, encoding=encoding)
    raw_values = load_table(path).get_column("x").raw_values
    assert [raw_values.get_text(row_index) for row_index in range(len(words))] == words


_CELLS = st.sampled_from(
    [
        *"aA1 -",
        "",
        "",
        "0",
        "2,5",
        "1.234",
        "Total",
        "N/A",
        "#REF!",
        "2020-1",
        "01/02/2024",
        "5%",
        "a;b",
        "b;c",
        "id",
        "1e999",
        "10-20",
        "20-Oct",
        "²",
        "007",
        "x:",
        "(km)",
        "20200101",
        "1 año",
    ]
)


@_PROPERTY_SETTINGS
@given(st.lists(st.lists(_CELLS, max_size=5), max_size=9), st.booleans())
def test_arbitrary_grid_accounts_for_every_row_or_raises_input_error(
    file_factory, rows, is_delimited
):
    path = (
        file_factory.write_csv(rows, separator="\t")
        if is_delimited
        else file_factory.write_workbook(rows)
    )
    try:
        table = load_table(path)
    except InputError:
        return
    last_row_number = max(
        row_number for row_number, row in enumerate(rows, 1) if "".join(row).strip()
    )
    assert len(table) + sum(count_excluded_rows(table).values()) == last_row_number
    for column in table.columns:
        assert len(get_texts(column)) == len(table)
        assert column.values.count_rows_per_level().all()


def test_header_above_answers_with_commas_is_not_detected_as_a_title(file_factory):
    answers = "Work: 30, Money: 70\nWork: 0,5, Money: 99,5\nno idea\n"
    answers_path = file_factory.write_file(f"weights\n{answers}")
    assert get_column_names(load_table(answers_path)) == ["weights"]
    titled_path = file_factory.write_file("Report\nid, age\nA1, 18\nA2, 19\n")
    assert get_column_names(load_table(titled_path)) == ["id", "age"]
