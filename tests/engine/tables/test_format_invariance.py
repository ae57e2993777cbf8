"""Tests that one synthetic sample loads as the same table in every common layout and format."""

import random
from datetime import date, timedelta

import pytest

from engine.core.text_normalization import normalize_text
from tests.engine.tables.table_helpers import count_excluded_rows, get_texts, load_table

HEADER = ["Código", "Programa", "Promedio", "Ingresos", "Fecha de ingreso", "Periodo", "Estado"]
COLUMN_TYPES = ["identifier", "category", "number", "number", "date", "term", "category"]
_RANDOM = random.Random(0)
STUDENT_ROWS = [
    [
        f"E{100 + index}",
        _RANDOM.choice(["Biología", "Diseño", "Ingeniería civil"]),
        _RANDOM.randrange(101, 500, 2) / 100,
        _RANDOM.randrange(90_001, 9_000_000, 2) / 2,
        date(2022, 1, 10) + timedelta(_RANDOM.randrange(500)),
        _RANDOM.choice(["2022-1", "2022-2", "2023-1"]),
        _RANDOM.choice(["Activo", "Desertó"]),
    ]
    for index in range(30)
]
CLEAN_ROWS = [HEADER, *STUDENT_ROWS]
TOTAL_ROW = [
    "Total",
    "",
    *(sum(row[column_index] for row in STUDENT_ROWS) for column_index in (2, 3)),
    "",
    "",
    "",
]


def format_cells(cell_type, format_cell):
    """Return `CLEAN_ROWS` with `format_cell` applied to each cell of type `cell_type`."""
    return [
        [format_cell(cell) if isinstance(cell, cell_type) else cell for cell in row]
        for row in CLEAN_ROWS
    ]


LAYOUTS = {
    "clean": CLEAN_ROWS,
    "upper case": format_cells(str, str.upper),
    "padded": format_cells(str, " {} ".format),
    "columns reversed": [row[::-1] for row in CLEAN_ROWS],
    "day first": format_cells(date, "{:%d/%m/%Y}".format),
    "month first": format_cells(date, lambda value: f"{value.month}/{value.day}/{value:%y}"),
    "month names": format_cells(date, "{:%d-%b-%Y}".format),
    "with times": format_cells(date, "{:%Y-%m-%d} 08:30:00".format),
    "day counts": format_cells(date, lambda value: (value - date(1899, 12, 30)).days),
    "decimal commas": format_cells(
        float, lambda value: f"{value:,}".translate(str.maketrans(",.", ".,"))
    ),
    "thousands": format_cells(float, "{:,}".format),
    "title": [["Informe de permanencia"], [], *CLEAN_ROWS],
    "labels above": [["Sede:", "Norte", "", "Fecha:", "03/07/2024"], ["Año", 2024], *CLEAN_ROWS],
    "moved": [[], [], *(["", "", *row] for row in CLEAN_ROWS)],
    "empty rows": [output_row for row in CLEAN_ROWS for output_row in (row, [])],
    "empty column": [[*row[:3], "", *row[3:]] for row in CLEAN_ROWS],
    "units": [HEADER, ["", "", "(0-5)", "COP", "", "", ""], *STUDENT_ROWS],
    "no units": [HEADER, ["", "", "-", "-", "", "", ""], *STUDENT_ROWS],
    "total": [*CLEAN_ROWS, TOTAL_ROW],
    "total first": [HEADER, TOTAL_ROW, *STUDENT_ROWS],
    "bare total": [*CLEAN_ROWS, ["", *TOTAL_ROW[1:]]],
    "subtotals": [*CLEAN_ROWS[:9], ["", "Subtotal Diseño", 9.5, 100.5], *CLEAN_ROWS[9:], TOTAL_ROW],
    "notes": [
        *CLEAN_ROWS,
        [],
        ["Fuente: registro académico"],
        ["Elaboró", "Oficina de permanencia"],
    ],
    "pages": [
        ["Informe"],
        *CLEAN_ROWS[:12],
        ["Página 1 de 2"],
        ["Informe"],
        HEADER,
        *CLEAN_ROWS[12:],
    ],
    "sections": [HEADER, ["Sede norte"], *STUDENT_ROWS[:9], ["Sede sur"], *STUDENT_ROWS[9:]],
    "summary below": [*CLEAN_ROWS, [], ["Estado", "Estudiantes"], ["Activo", 14], ["Desertó", 16]],
}


def assert_matches_sample(table, added_column_count=0):
    assert len(table.columns) == len(HEADER) + added_column_count
    for column_index, (name, column_type) in enumerate(zip(HEADER, COLUMN_TYPES, strict=True)):
        column = table.get_column(name)
        assert column.column_type == column_type
        expected_texts = [normalize_text(str(row[column_index])) for row in STUDENT_ROWS]
        assert [normalize_text(text) for text in get_texts(column)] == expected_texts
    assert not [finding for finding in table.findings if finding.severity == "question"]


@pytest.mark.parametrize("file_format", ["csv", "workbook"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_sample_in_any_layout_or_cell_format_loads_the_same_table(
    file_factory, layout, file_format
):
    rows = LAYOUTS[layout]
    table = load_table(file_factory.write_rows(rows, file_format))
    assert_matches_sample(table, added_column_count=int(layout == "sections"))
    assert len(table) + sum(count_excluded_rows(table).values()) == len(rows) - (rows[-1] == [])


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_sample_with_any_separator_and_encoding_loads_the_same_table(
    file_factory, separator, encoding
):
    rows = [["Informe, corte de junio; provisional"], *LAYOUTS["decimal commas"]]
    path = file_factory.write_csv(rows, separator=separator, encoding=encoding)
    assert_matches_sample(load_table(path))
