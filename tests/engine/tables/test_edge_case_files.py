"""Tests of loading the files in `EDGE_CASE_DIRECTORY`."""

from datetime import date

import pytest

from engine.config.study import ColumnType
from engine.core.messages import render_text
from tests.engine.tables.table_helpers import (
    count_excluded_rows,
    create_config,
    get_column_names,
    get_finding,
    get_finding_codes,
    get_numbers,
    get_texts,
    load_table,
    load_with_fix,
)
from tests.files import EDGE_CASE_DIRECTORY


def test_csv_with_decimal_commas_parses_numbers_without_findings():
    table = load_table(EDGE_CASE_DIRECTORY / "decimal-comma.csv")
    assert get_numbers(table.get_column("asistencia")) == [0.435, 0.912, 1, 0.75]
    assert get_numbers(table.get_column("promedio")) == [2.87, 4.1, 3.505, 3]
    assert get_numbers(table.get_column("ingreso")) == [1250000, 980000, 2100000.5, 750000]
    assert not table.findings


def test_windows_1252_csv_keeps_accents_and_leading_zeros():
    table = load_table(EDGE_CASE_DIRECTORY / "windows-1252.csv")
    assert get_column_names(table) == ["Matrícula", "Situação", "Município"]
    assert table.get_column("Matrícula").column_type is ColumnType.IDENTIFIER
    assert get_texts(table.get_column("Matrícula")) == ["0012", "0013", "0104", "0250"]
    assert "Peña Alta" in get_texts(table.get_column("Município"))


def test_utf_16_text_file_loads_rows_and_column_names():
    table = load_table(EDGE_CASE_DIRECTORY / "unicode-text.txt")
    assert (len(table), get_column_names(table)) == (3, ["Código", "Año", "Deserción"])


def test_file_without_header_gets_letter_names_until_the_fix_is_applied():
    config = create_config(EDGE_CASE_DIRECTORY / "no-header.csv")
    table = load_table(config)
    assert (len(table), get_column_names(table)) == (6, ["A", "B", "C", "D"])
    fixed_table = load_with_fix(config, "no_header")
    assert get_column_names(fixed_table) == ["Abandono", "Noturno", "2016", "M"]


@pytest.mark.parametrize(
    "column_name", ["decimal", "dashed", "packed", "worded", "roman", "season"]
)
def test_term_column_in_any_spelling_sorts_chronologically(column_name):
    column = load_table(EDGE_CASE_DIRECTORY / "term-spellings.csv").get_column(column_name)
    assert column.column_type is ColumnType.TERM
    assert column.values.codes.tolist() == [1, 2, 0, 3, 0]


def test_status_spellings_are_normalized_and_a_misspelling_gets_a_merge_fix():
    config = create_config(EDGE_CASE_DIRECTORY / "status-spellings.csv")
    table = load_table(config)
    status_column = table.get_column("estado")
    values = status_column.values
    row_counts = dict(zip(values.levels, values.count_rows_per_level(), strict=True))
    assert row_counts == {"Activo": 2, "Inactivo": 2, "Desertó": 2, "Desertoo": 1, "No desertó": 1}
    assert status_column.missing_mask.sum() == 1
    (fix,) = get_finding(table, "spelling_variants").fixes
    assert fix.patch == {"columns": {"estado": {"merges": {"Desertoo": "Desertó"}}}}
    fixed_table = load_with_fix(config, "spelling_variants")
    assert get_texts(fixed_table.get_column("estado")).count("Desertó") == 3
    assert table.get_column("beca").values.levels == ["Ninguna", "No", "Sí"]
    assert get_numbers(table.get_column("edad")) == [17, 16, 19, None, 20, None, 18, 21, 18]


def test_range_converted_to_a_date_is_reported_and_restored_by_the_fix():
    config = create_config(EDGE_CASE_DIRECTORY / "bands-became-dates.csv")
    assert load_table(config).get_column("deprivation").column_type is ColumnType.CATEGORY
    message = render_text(get_finding(load_table(config), "range_became_date").message)
    assert "“20-Oct” looks like the range 10-20" in message
    fixed_table = load_with_fix(config, "range_became_date")
    levels = fixed_table.get_column("deprivation").values.levels
    assert levels == ["0-10", "10-20", "20-30", "30-40", "40-50"]
    assert not fixed_table.findings


def test_workbook_with_title_total_and_note_excludes_those_rows():
    table = load_table(EDGE_CASE_DIRECTORY / "title-and-total.xlsx")
    assert table.layouts[0].sheet_name == "Datos"
    expected_names = ["Código", "Programa", "Notas Cálculo", "Notas Lectura", "Estado"]
    assert get_column_names(table) == expected_names
    assert table.row_numbers.tolist() == [6, 7, 9, 10]
    addresses_by_code = {
        exclusion.code: exclusion.row_addresses for exclusion in table.excluded_rows
    }
    assert (addresses_by_code["total_rows"], addresses_by_code["note_rows"]) == (("11",), ("13",))
    assert len(table) + sum(count_excluded_rows(table).values()) == 13
    assert get_numbers(table.get_column("Notas Lectura")) == [4, 3.2, 4.4, None]
    assert get_finding(table, "error_cells").cells == ("D10",)


def test_numbers_and_dates_stored_as_text_are_parsed():
    table = load_table(EDGE_CASE_DIRECTORY / "numbers-as-text.xlsx")
    assert get_numbers(table.get_column("Promedio")) == [9.07, 7.5, 0, 8.125]
    assert get_numbers(table.get_column("Asistencia")) == [0.95, 0.8, 0, 1]
    assert table.get_column("Ingreso").column_type is ColumnType.DATE
    assert table.get_column("Ingreso").numbers[2] == (date(2023, 8, 4) - date(1970, 1, 1)).days
    assert not table.findings


def test_stray_last_cell_of_the_sheet_is_reported_and_not_loaded():
    table = load_table(EDGE_CASE_DIRECTORY / "stray-far-cell.xlsx")
    assert (len(table), len(table.columns)) == (3, 3)
    assert get_finding(table, "stray_cells").cells == ("XFD1048576",)


def test_formula_like_and_markup_text_is_loaded_literally():
    table = load_table(EDGE_CASE_DIRECTORY / "text-stays-text.xlsx")
    expected_names = ["=SUM(A1:A9)", "income [band] <2", "item #1", "item #1 (2)"]
    assert get_column_names(table)[1:5] == expected_names
    assert get_texts(table.columns[1]) == ["=1+1", "@home", "+57"]
    assert get_texts(table.columns[2]) == ["$500 - $1000", "<$500", "$500 - $1000"]
    assert get_texts(table.columns[3]) == ["<b>x</b>", "R&D", "_other"]


def test_enrolment_history_loads_as_identifier_and_term_columns():
    table = load_table(EDGE_CASE_DIRECTORY / "enrolment-history.csv")
    column_types = [column.column_type for column in table.columns]
    assert column_types == [ColumnType.IDENTIFIER, ColumnType.TERM]
    assert len(table) == 15


def test_allocation_answers_load_as_unmodified_text():
    table = load_table(EDGE_CASE_DIRECTORY / "allocation.csv")
    assert (get_column_names(table), get_finding_codes(table)) == (["id", "pesos"], [])
    assert table.get_column("pesos").column_type is ColumnType.TEXT
    assert table.get_column("pesos").raw_values.get_text(5) == "30,40,30"
