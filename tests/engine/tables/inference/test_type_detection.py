"""Tests of column type inference."""

import random

import pytest

_RANDOM = random.Random(0)


def sample_options(*options):
    return [_RANDOM.choice(options) for _ in range(120)]


def sample_integers(minimum, maximum):
    return [_RANDOM.randint(minimum, maximum) for _ in range(120)]


FULL_NAMES = [
    f"{given_name} {first_surname} {second_surname}"
    for given_name in ("Ana", "Luis", "Eva")
    for first_surname in ("Paz", "Sol", "Mar")
    for second_surname in ("Gil", "Rey", "Luna")
]
CASES_BY_COLUMN_TYPE = {
    "identifier": [
        ("Nº de matrícula", sample_integers(1000, 9999)),
        ("StudentID", sample_options(*range(500, 540))),
        ("Cédula", [f"{number:,}".replace(",", ".") for number in sample_integers(10**7, 10**9)]),
        ("x", sample_integers(10**8, 10**9)),
        ("x", range(1, 121)),
        ("x", [f"{number:05}" for number in range(7, 700, 7)]),
        ("x", [f"u{number}@example.org" for number in range(30)]),
        ("x", [f"{number}.456.789-0{number % 10}" for number in range(100, 140)]),
        ("x", FULL_NAMES),
        ("Apellidos y nombres", FULL_NAMES * 3),
    ],
    "number": [
        (
            "Matrícula",
            sample_options(1_500_000, 2_300_000, 980_000, *range(10**6, 2 * 10**6, 25_000)),
        ),
        ("Ingreso familiar", sample_integers(100_000, 999_999)),
        ("x", sample_integers(20_000, 90_000)),
        ("Estrato", sample_integers(1, 6)),
        ("Semestre", sample_integers(1, 10)),
        ("Course grade", sample_integers(0, 20)),
        ("School absences", sample_integers(0, 30)),
        ("Número de hijos", sample_integers(0, 4)),
        ("Sexo", sample_integers(0, 1)),
        ("Año de nacimiento", sample_integers(1990, 2005)),
        ("SAT", sample_integers(1900, 2100)),
        ("x", sample_options("1 hermano", "2 hermanos", "3 hermanos", "0 hermanos", "4 hermanos")),
        ("x", sample_options(*range(20), "NP", "NP", "NP", "NP", "NP", "Ausente", "Ausente")),
    ],
    "category": [
        ("Código programa", sample_options(11, 12, 25, 31)),
        ("Estado civil", sample_integers(1, 5)),
        ("Type of school", sample_integers(1, 3)),
        ("TP_COR_RACA", sample_integers(0, 5)),
        ("x", sample_options(5001, 11001, 76001, 8758)),
        ("x", sample_options("001", "002", "014")),
        ("x", sample_options("10A", "10B", "11A")),
        ("x", sample_options("1 bajo", "2 medio", "3 alto")),
        ("x", sample_options(0, 1, 2, 3, "4 o más")),
        ("Estudiante", sample_options("Nuevo", "Antiguo", "Transferencia")),
        ("Nombre del programa", sample_options("Derecho Penal", "Artes Visuales")),
        ("x", sample_options("30,40,30", "50,50,0", "0,0,100")),
        ("x", sample_options("Cali, Valle", "Buga, Valle", "Pasto, Nariño", "Ipiales, Nariño")),
        ("x", sample_options("Sí, mucho", "Sí, poco", "No", "No, nunca")),
    ],
    "term": [
        ("Cohorte", sample_integers(2018, 2023)),
        ("x", sample_options("2019/20", "2020/21")),
        ("x", sample_options(202010, 202020, 202110)),
        ("Periodo", sample_options("2020-01-01", "2020-02-01", "2021-01-01")),
    ],
    "date": [
        ("x", [20230100 + number for number in sample_integers(1, 28)]),
        ("x", sample_integers(44_900, 45_300)),
        ("x", [f"2023-{number:02}" for number in sample_integers(1, 12)]),
    ],
    "text": [
        ("x", [f"left because of work and of reason number {number}" for number in range(9)]),
        (
            "x",
            [
                f"Personal: {number}, Social: {90 - number}, Académico: 10"
                for number in sample_options(*range(0, 90, 5))
            ],
        ),
        ("x", [f"{number},{90 - number},10" for number in range(1, 80)]),
    ],
}


@pytest.mark.parametrize(
    ("column_type", "column_name", "cells"),
    [(column_type, *case) for column_type, cases in CASES_BY_COLUMN_TYPE.items() for case in cases],
)
def test_column_type_is_inferred_from_name_and_cells(file_factory, column_type, column_name, cells):
    assert file_factory.load_column(cells, column_name).column_type == column_type


@pytest.mark.parametrize("column_type", CASES_BY_COLUMN_TYPE)
@pytest.mark.parametrize("cells", [["2020-1", "7", "word", ""], ["", "N/A", "-"], [3, 1, 2]])
def test_configured_column_type_applies_to_any_cells(file_factory, column_type, cells):
    column = file_factory.load_column(cells, kind=column_type)
    assert column.column_type == column_type
    assert column.values.count_rows_per_level().all()
