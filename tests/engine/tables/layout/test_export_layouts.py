"""Gradebooks, survey exports, printed reports and the cell conventions of exporters."""

import random
from pathlib import Path

import pytest

from engine.tables.parsing.keys import expand_scientific_notation
from tests.engine.tables.table_helpers import (
    create_source,
    get_column_names,
    get_finding_codes,
    get_numbers,
    get_texts,
    load_table,
)

EXPORTS_DIRECTORY = Path(__file__).parents[3] / "data" / "exports"
HEADER = ["ID", "Score", "Age", "Dropout"]
STUDENT_ROWS = [
    [f"S{1001 + index}", 250 + index * 7 % 60, 17 + index % 9, ("No", "Yes")[index % 4 == 0]]
    for index in range(30)
]
parametrize_file_format = pytest.mark.parametrize("file_format", ["csv", "workbook"])


@pytest.mark.parametrize(
    ("file_name", "expected_types"),
    [
        ("gradebook.csv", "identifier identifier number number"),
        ("survey_three_headers.csv", "number identifier number"),
        ("survey_two_headers.csv", "identifier category category category category"),
        ("page_headers.csv", "identifier number number category"),
        ("group_rows.xlsx", "identifier number number category category"),
        ("equals_quotes.csv", "identifier number number category"),
        ("rounded_ids.csv", "identifier number number category"),
        ("database_nulls.csv", "identifier number number category category"),
    ],
)
def test_export_case_loads_sixty_students_with_expected_types(file_name, expected_types):
    table = load_table(EXPORTS_DIRECTORY / file_name)
    assert len(table) == 60
    assert [column.column_type for column in table.columns] == expected_types.split()
    assert not any("{" in name for name in get_column_names(table))


def test_database_nulls_are_missing():
    table = load_table(EXPORTS_DIRECTORY / "database_nulls.csv")
    assert table.get_column("City").missing_mask.sum() == 30


@parametrize_file_format
@pytest.mark.parametrize("label", ["  Points Possible", "Puntos posibles", "Pontos possíveis"])
@pytest.mark.parametrize("policy_rows", [[], [["", "", "Manual Posting", "Manual Posting"]]])
def test_gradebook_maximum_row_is_excluded(file_factory, file_format, label, policy_rows):
    rows = [[f"Ana Ruiz{'a' * i}", f"S{1001 + i}", i % 20, 50 + i] for i in range(30)]
    header = ["Student", "ID", "Quiz", "Essay"]
    path = file_factory.write_rows([header, *policy_rows, [label, "", 20, 100], *rows], file_format)
    table = load_table(path)
    assert get_column_names(table) == header
    assert get_numbers(table.get_column("Essay")) == list(range(50, 80))


@parametrize_file_format
@pytest.mark.parametrize("placeholder", ["Response", "Respuesta", "Resposta aberta", ""])
def test_survey_options_become_yes_no_columns(file_factory, file_format, placeholder):
    rows = [["ID", "Why?", "", "Work?"], ["", "Dinero", "Tempo", placeholder]]
    rows += [
        [f"S{100 + i}", "Dinero" * (i % 2), "Tempo" * (i % 3 == 0), ("No", "Sí")[i % 5 == 0]]
        for i in range(20)
    ]
    table = load_table(file_factory.write_rows(rows, file_format))
    assert get_column_names(table) == ["ID", "Why? Dinero", "Why? Tempo", "Work?"]
    assert get_texts(table.get_column("Why? Dinero")) == ["no", "yes"] * 10


@parametrize_file_format
@pytest.mark.parametrize("template", ["Page {} of 3", "Página {} de 3", "Folha {}/3", "Pág. {}"])
@pytest.mark.parametrize("is_footer", [False, True])
def test_page_headers_and_footers_are_excluded(file_factory, file_format, template, is_footer):
    rows = []
    for page_index in range(3):
        page_row = ["Informe", "2024-03-01", "Registro", template.format(page_index + 1)]
        page_rows = [HEADER, *STUDENT_ROWS[10 * page_index : 10 * page_index + 10]]
        rows += [*page_rows, page_row] if is_footer else [page_row, *page_rows]
    table = load_table(file_factory.write_rows(rows, file_format))
    assert get_column_names(table) == HEADER
    assert get_texts(table.get_column("ID")) == [row[0] for row in STUDENT_ROWS]


def test_student_with_a_page_number_as_value_is_kept(file_factory):
    rows = [[*row, "Page 3" if index % 9 == 1 else ""] for index, row in enumerate(STUDENT_ROWS)]
    assert len(load_table(file_factory.write_csv([[*HEADER, "Stopped at"], *rows]))) == 30


@parametrize_file_format
@pytest.mark.parametrize(
    ("prefix", "column_name"), [("", "Group"), ("Carrera: ", "Carrera"), ("Curso: ", "Curso")]
)
@pytest.mark.parametrize(
    "labels", [("Law", "Enfermería", "Gestão"), ("2020-1", "2020-2", "2021-1")]
)
@pytest.mark.parametrize("is_header_repeated", [False, True])
def test_group_rows_become_a_column(
    file_factory, file_format, prefix, column_name, labels, is_header_repeated
):
    rows = [] if is_header_repeated else [HEADER]
    for index, label in enumerate(labels):
        rows += [[prefix + label], *[HEADER] * is_header_repeated]
        rows += STUDENT_ROWS[10 * index : 10 * index + 10]
    table = load_table(file_factory.write_rows([*rows, ["Source: Registry"]], file_format))
    assert get_column_names(table) == [*HEADER, column_name]
    assert get_texts(table.get_column(column_name)) == [
        label for label in labels for _index in range(10)
    ]


def test_nested_group_rows_become_a_column_each(file_factory):
    rows = [HEADER, ["Health"], ["Nursing"], *STUDENT_ROWS[:10], ["Medicine"], *STUDENT_ROWS[10:20]]
    table = load_table(file_factory.write_csv([*rows, ["Arts"], ["Music"], *STUDENT_ROWS[20:]]))
    assert get_texts(table.columns[4])[::10] == ["Health", "Health", "Arts"]
    assert get_texts(table.columns[5])[::10] == ["Nursing", "Medicine", "Music"]


def test_students_with_only_a_name_are_not_groups(file_factory):
    rows = [
        [f"Ana Ruiz{'a' * (i % 5)} {chr(65 + i)}", *([i, i + 2] * (i % 8 > 0))] for i in range(24)
    ]
    path = file_factory.write_workbook([["Name", "Quiz", "Essay"], *rows])
    table = load_table(create_source(path, header_rows=1))
    assert (len(table), len(table.columns)) == (24, 3)


def test_text_formulas_load_as_their_texts(file_factory):
    rows = [HEADER, *STUDENT_ROWS, ["0071", "", "", 'a "b"']]
    wrapped_rows = [['="{}"'.format(str(cell).replace('"', '""')) for cell in row] for row in rows]
    table = load_table(file_factory.write_csv(wrapped_rows))
    assert get_column_names(table) == HEADER
    assert [get_texts(column) for column in table.columns] == [
        [str(row[index]) for row in rows[1:]] for index in range(4)
    ]


@pytest.mark.parametrize("column_name", ["Student ID", "Cédula", "Matrícula", "x"])
@pytest.mark.parametrize("decimal_mark", ".,")
def test_rounded_identifiers_are_missing_and_reported(file_factory, column_name, decimal_mark):
    cells = [f"2{decimal_mark}0210{index % 2}E+11" for index in range(40)]
    table = load_table(file_factory.create_column_config([*cells, "202100123"], column_name))
    assert get_texts(table.get_column(column_name)) == [""] * 40 + ["202100123"]
    assert "rounded_identifiers" in get_finding_codes(table)


def test_expand_scientific_notation_returns_only_exact_integers():
    generator = random.Random(0)
    for _index in range(200):
        digit_count = generator.randint(8, 15)
        number = generator.randrange(10 ** (digit_count - 1), 9 * 10 ** (digit_count - 1))
        assert expand_scientific_notation(f"{number:.{digit_count - 1}E}") == str(number)
        assert expand_scientific_notation(f"{number:.5E}") is None
