"""Tests of sheet selection, header detection and the exclusion of non-data rows."""

import pytest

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

HEADER = ["id", "programme", "mark", "status"]
STUDENT_ROWS = [
    [f"A{index}", ("Law", "Art")[index % 2], 10 + index, ("left", "stayed")[index % 3 > 0]]
    for index in range(9)
]
parametrize_file_format = pytest.mark.parametrize("file_format", ["csv", "workbook"])


@parametrize_file_format
@pytest.mark.parametrize(
    ("header_rows", "expected_names"),
    [
        (
            [["", "", "Term 1", "", "Term 2", ""], ["id", "sex", "mark", "days", "mark", "days"]],
            ["id", "sex", "Term 1 mark", "Term 1 days", "Term 2 mark", "Term 2 days"],
        ),
        (
            [["id", "sex", "Marks", "", "", ""], ["", "", "Art", "Law", "Maths", "Music"]],
            ["id", "sex", "Marks Art", "Marks Law", "Marks Maths", "Marks Music"],
        ),
        (
            [["id", "sex", 2021, "", 2022, ""], ["", "", "mark", "days", "mark", "days"]],
            ["id", "sex", "2021 mark", "2021 days", "2022 mark", "2022 days"],
        ),
        ([["id", "sex", 2019, 2020, 2021, 2022]], ["id", "sex", "2019", "2020", "2021", "2022"]),
        ([["id", "sex", 1, 2, 3, 4]], ["id", "sex", "1", "2", "3", "4"]),
        ([["", "sex", "a\nb", " c ", "C", "c (2)"]], ["A", "sex", "a b", "c", "C (3)", "c (2)"]),
        (
            [["Q0", "Q1", "Q2", "Q3", "Q4", "Q5"], ["Who?", "Sex?", "A?", "B?", "C?", "D?"]],
            ["Q0 Who?", "Q1 Sex?", "Q2 A?", "Q3 B?", "Q4 C?", "Q5 D?"],
        ),
    ],
)
def test_header_rows_below_a_title_give_unique_column_names(
    file_factory, file_format, header_rows, expected_names
):
    student_rows = [
        [f"A{index}", "MF"[index % 2], index, index + 5, index + 2, 9 - index] for index in range(8)
    ]
    rows = [["Marks report", *[""] * 5], *header_rows, *student_rows]
    table = load_table(file_factory.write_rows(rows, file_format))
    assert (get_column_names(table), len(table)) == (expected_names, 8)


@parametrize_file_format
@pytest.mark.parametrize(
    "student_row",
    [
        ["A9", "", "", ""],
        ["A9", "Total quality management", 3, "left"],
        ["", "Law", 12, "left"],
        ["B-x", "Music", "pending", "unsure"],
        ["A9", "N/A", "N/A", "N/A"],
    ],
)
@pytest.mark.parametrize("row_index", [0, 4, 9])
def test_atypical_student_row_is_loaded_at_any_index(
    file_factory, file_format, student_row, row_index
):
    rows = [HEADER, *STUDENT_ROWS[:row_index], student_row, *STUDENT_ROWS[row_index:]]
    table = load_table(file_factory.write_rows(rows, file_format))
    assert (get_column_names(table), len(table)) == (HEADER, 10)


@pytest.mark.parametrize("extra_cells", [[], ["left"]])
def test_total_and_media_as_category_values_do_not_exclude_rows(file_factory, extra_cells):
    rows = [
        [level, index, *extra_cells]
        for index, level in enumerate(["Total", "Media", "Parcial"] * 3)
    ]
    header = ["beca", "nota", "status"][: len(rows[0])]
    assert len(load_table(file_factory.write_csv([header, *rows]))) == 9


def test_header_is_detected_above_text_only_rows(file_factory):
    rows = [["Name", "Town"], ["Ana Ruiz", "Cali"], ["Eva Lima", "Lima"], ["Luis Paz", "Quito"]]
    assert get_column_names(load_table(file_factory.write_csv(rows))) == ["Name", "Town"]


def test_header_is_detected_when_a_column_name_is_also_a_value(file_factory):
    rows = [["id", "Dropout"], ["A1", "Dropout"], ["A2", "Graduate"], ["A3", "Dropout"]]
    assert get_column_names(load_table(file_factory.write_csv(rows))) == ["id", "Dropout"]


def test_title_above_a_table_without_header_is_not_used_as_header(file_factory):
    table = load_table(file_factory.write_workbook([["Leavers"], [], *STUDENT_ROWS]))
    assert (get_column_names(table), len(table)) == (list("ABCD"), 9)


def test_vertically_merged_cell_fills_every_row_of_its_range(file_factory):
    rows = [
        ["programme", "id"],
        ["Law", "A1"],
        [None, "A2"],
        ["Art", "A3"],
        [None, "A4"],
        [None, "A5"],
    ]
    table = load_table(file_factory.write_workbook(rows, merged_ranges=["A2:A3", "A4:A5"]))
    assert get_texts(table.get_column("programme")) == ["Law", "Law", "Art", "Art", ""]


def test_excluded_total_row_is_restored_by_the_fix(file_factory):
    config = create_config(file_factory.write_csv([HEADER, *STUDENT_ROWS, ["Total", "", 126, ""]]))
    assert len(load_table(config)) == 9
    assert get_numbers(load_with_fix(config, "rows_set_aside").get_column("mark"))[-1] == 126


def test_configured_row_range_loads_only_those_rows_and_counts_the_rest(file_factory):
    rows = [HEADER, *STUDENT_ROWS[:3], [], ["key", "a", "b", "c"], *STUDENT_ROWS[3:]]
    path = file_factory.write_workbook(rows)
    table = load_table(create_source(path, first_row=6, header_rows=1, last_row=9))
    assert (get_column_names(table), table.row_numbers.tolist()) == (
        ["key", "a", "b", "c"],
        [7, 8, 9],
    )
    assert count_excluded_rows(table) == {
        "title_rows": 4,
        "header_rows": 1,
        "below_last_row": 3,
        "empty_rows": 1,
    }
    assert capture_load_error(create_source(path, first_row=50)).code == "no_rows"


def test_sheet_selection_defaults_to_the_visible_data_sheet(file_factory):
    dictionary_rows = [["column", "meaning"], *([name, "what it holds"] for name in HEADER)]
    sheets = {
        "Cover": [["Report"]],
        "Diccionario": dictionary_rows,
        "Old": [HEADER, *STUDENT_ROWS * 2],
    }
    path = file_factory.write_workbook(
        {**sheets, "Students": [HEADER, *STUDENT_ROWS]},
        edit_workbook=lambda workbook: setattr(workbook["Old"], "sheet_state", "hidden"),
    )
    table = load_table(path)
    assert (table.layouts[0].sheet_name, get_finding_codes(table)) == ("Students", [])
    assert len(load_table(create_source(path, sheet=" old"))) == 18
    assert capture_load_error(create_source(path, sheet="Nowhere")).code == "unknown_sheet"


@pytest.mark.parametrize(("sheet_name", "student_count"), [("Alumnos", 80), ("Hoja1", 1100)])
def test_sheet_selection_prefers_students_to_a_larger_grade_sheet(
    file_factory, sheet_name, student_count
):
    rows = [[f"A{index}", 18 + index % 9, "x"] for index in range(student_count)]
    sheets = {sheet_name: [["id", "age", "group"], *rows], "Notas": rows * 6}
    path = file_factory.write_workbook(sheets)
    assert load_table(path).layouts[0].sheet_name == sheet_name


def test_year_and_semester_columns_combine_into_a_term_column(file_factory):
    rows = [
        [f"A{index}", 2020 + index % 2, "I" * (1 + index // 2 % 2), 2021, 1 + index]
        for index in range(10)
    ]
    rows[9][2] = ""
    header = ["id", "Año de ingreso", "Semestre ingreso", "Año", "Semestre"]
    table = load_table(file_factory.write_csv([header, *rows]))
    # "Semestre" ranges from 1 to 10, so it is the student's term number, not a calendar semester.
    assert get_column_names(table) == [*header, "Año de ingreso + Semestre ingreso"]
    term_column = table.columns[-1]
    assert list(term_column.values.levels) == ["2020-I", "2020-II", "2021-I", "2021-II"]
    expected_texts = ["2020-I", "2021-I", "2020-II", ""]
    assert [term_column.values.get_text(row_index) for row_index in (0, 1, 2, 9)] == expected_texts
    assert ("B11",) in [finding.cells for finding in table.findings]


def test_unloaded_sheet_is_reported_and_selected_by_the_fix(file_factory):
    sheets = {"One": [HEADER, *STUDENT_ROWS], "Two": [HEADER, *STUDENT_ROWS[:4]]}
    config = create_config(file_factory.write_workbook(sheets))
    assert get_finding(load_table(config), "other_sheets")
    assert len(load_with_fix(config, "other_sheets")) == 4


@parametrize_file_format
def test_grade_sheet_with_weights_summary_and_signatures_loads_only_students(
    file_factory, file_format
):
    rows = [
        ["Subject", "Calculus", "", "Group", "B", ""],
        ["No.", "Name", "Exams", "", "Final", "Absences"],
        ["", "", 0.4, 0.6, "", ""],
        *(
            [index + 1, f"Student {'ABCDEFGHI'[index]}", index / 2, 4, 3.5, index]
            for index in range(9)
        ),
        ["", "Group average", 2, 4, 3.5, ""],
        ["", "Passed", 7, "", "", ""],
        [],
        ["", "________", "", "", "________", ""],
        ["", "Teacher", "", "", "Dean", ""],
    ]
    table = load_table(file_factory.write_rows(rows, file_format))
    assert get_column_names(table) == ["No.", "Name", "Exams 0.4", "Exams 0.6", "Final", "Absences"]
    assert table.row_numbers.tolist() == list(range(4, 13))


@parametrize_file_format
@pytest.mark.parametrize(
    ("rows_above", "rows_below"),
    [
        (
            [["Status", "Count", "Share", "Mean"], ["left", 3, 0.3, 9], ["stayed", 6, 0.7, 11], []],
            [],
        ),
        ([], [[], ["Staff", "Office", "Phone", "Hours"], ["Ana", "B2", "ext", "9-5"]]),
        ([], [[], HEADER[::-1], STUDENT_ROWS[0][::-1]]),
        ([], [[number, "", 0, ""] for number in range(10, 15)]),
        ([], [["--", "-----", "--", "---"], ["(9 rows affected)"]]),
    ],
)
def test_non_data_rows_above_and_below_the_table_are_excluded(
    file_factory, file_format, rows_above, rows_below
):
    rows = [*rows_above, HEADER, *STUDENT_ROWS, *rows_below]
    table = load_table(file_factory.write_rows(rows, file_format))
    assert get_column_names(table) == HEADER
    assert get_texts(table.get_column("id")) == [student_row[0] for student_row in STUDENT_ROWS]
