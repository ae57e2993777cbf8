"""Tests of stacking the rows of several files or sheets."""

from engine.config.study import ColumnType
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


def test_stacking_aligns_columns_despite_order_case_and_accents(file_factory):
    path = file_factory.write_workbook(
        {
            "2023-2": [["Código", "Nota", "Beca"], ["0071", 3.5, "Sí"], ["0072", 4, "No"]],
            "2023-1": [["Informe"], ["NOTA", "codigo"], [2.5, 71], ["#REF!", 90], [3, 91]],
        }
    )
    table = load_table(path, stacked=[create_source(path, sheet="2023-1")])
    assert get_column_names(table) == ["Código", "Nota", "Beca", "Sheet"]
    assert get_numbers(table.get_column("Nota")) == [3.5, 4, 2.5, None, 3]
    student_codes = table.get_column("Código").values.codes
    assert student_codes[0] == student_codes[2]
    sheet_column = table.get_column("Sheet")
    assert (sheet_column.column_type, sheet_column.values.codes.tolist()) == (
        ColumnType.TERM,
        [1, 1, 0, 0, 0],
    )
    assert get_finding_codes(table) == ["absent_columns", "error_cells"]
    assert get_finding(table, "absent_columns").columns == ("Beca",)
    assert get_finding(table, "error_cells").cells == (f"{path.name} 2023-1 A4",)
    assert count_excluded_rows(table) == {"header_rows": 2, "title_rows": 1}


def test_stacking_infers_decimal_mark_and_date_order_per_file(file_factory):
    first_path = file_factory.write_file(
        "id;fee;day\nA1;1.250;01/02/2024\nA2;980,5;25/02/2024\n", "fees 2024-1.csv"
    )
    second_path = file_factory.write_file(
        "id,fee,day\nA1,1.250,01/02/2024\nA2,980.5,02/25/2024\n", "fees 2024-2.csv"
    )
    table = load_table(first_path, stacked=[create_source(second_path)])
    assert get_numbers(table.get_column("fee")) == [1250, 980.5, 1.25, 980.5]
    day_column = table.get_column("day")
    assert get_texts(day_column) == ["2024-02-01", "2024-02-25", "2024-01-02", "2024-02-25"]
    assert table.get_column("File").values.levels == ["2024-1", "2024-2"]


def test_date_order_fix_leaves_an_unambiguous_stacked_file_unchanged(file_factory):
    first_path = file_factory.write_file("id,day\nA1,25/02/2024\nA2,01/03/2024\n", "north.csv")
    second_path = file_factory.write_file("id,day\nA3,01/02/2024\nA4,01/03/2024\n", "south.csv")
    config = create_config(first_path, stacked=[create_source(second_path)])
    table = load_with_fix(config, "ambiguous_dates", 1)
    day_column = table.get_column("day")
    assert get_texts(day_column) == ["2024-02-25", "2024-03-01", "2024-01-02", "2024-01-03"]
    assert table.get_column("File").column_type is ColumnType.CATEGORY


def test_excluded_rows_fix_applies_to_the_stacked_file_that_has_them(file_factory):
    first_path = file_factory.write_file("id,mark\nA1,3\nA2,4\n")
    second_path = file_factory.write_file("id,mark\nA3,3\nA4,4\nTotal,7\n")
    config = create_config(first_path, stacked=[create_source(second_path)])
    assert len(load_with_fix(config, "rows_set_aside")) == 5


def test_stacking_the_same_file_or_disjoint_columns_raises_input_error(file_factory):
    path = file_factory.write_file("id,mark\nA1,3\nA2,4\n")
    assert capture_load_error(path, stacked=[create_source(path)]).code == "stacked_twice"
    disjoint_path = file_factory.write_file("a,b\nx,1\ny,2\n")
    assert (
        capture_load_error(path, stacked=[create_source(disjoint_path)]).code == "nothing_to_stack"
    )
