"""Tests of date and term columns."""

from datetime import date

import pytest

from tests.engine.tables.table_helpers import (
    get_finding,
    get_finding_codes,
    get_texts,
    load_table,
    load_with_fix,
)


@pytest.mark.parametrize(
    "text",
    [
        *("2023-08-04", "2023/8/4", "2023-08-04T23:10:00-05:00", "04.08.2023", "4-ago-23"),
        *("4 de agosto de 2023", "Aug 4, 2023", "Friday, August 4th, 2023", "04AUG2023"),
        *("sexta-feira, 4 de agosto de 2023", "2023/08/04 9:15:02 p. m. GMT-5"),
    ],
)
def test_date_in_any_supported_format_parses_to_the_same_day(file_factory, text):
    column = file_factory.load_column([text, text])
    assert get_texts(column) == ["2023-08-04"] * 2
    assert column.numbers[0] == (date(2023, 8, 4) - date(1970, 1, 1)).days


def test_ambiguous_date_order_reports_a_question_with_both_fixes(file_factory):
    config = file_factory.create_column_config(["01/02/2024", "03/03/2024"])
    assert get_finding(load_table(config), "ambiguous_dates").cells == ("B2",)
    for fix_index, expected in enumerate(("2024-02-01", "2024-01-02")):
        table = load_with_fix(config, "ambiguous_dates", fix_index)
        assert (get_texts(table.get_column("x"))[0], get_finding_codes(table)) == (expected, [])


def test_ambiguous_date_order_is_inferred_from_another_column(file_factory):
    path = file_factory.write_file("born,x\n12/25/2001,01/02/2024\n1/1/2002,03/04/2024\n")
    table = load_table(path)
    assert (get_texts(table.get_column("x")), get_finding_codes(table)) == (
        ["2024-01-02", "2024-03-04"],
        [],
    )


def test_invalid_dates_are_missing_and_reported_with_addresses(file_factory):
    cells = [*["25/02/2023"] * 8, "30/02/2023", "soon"]
    table = load_table(file_factory.create_column_config(cells))
    assert get_finding(table, "unreadable_dates").cells == ("B10", "B11")
    assert table.get_column("x").missing_mask.sum() == 2


def test_partly_converted_excel_dates_are_reported_as_swapped(file_factory):
    cells = [date(2023, month, 3) for month in range(1, 7)] + [
        f"{day}/03/2023" for day in range(20, 26)
    ]
    rows = [["id", "x"], *([f"A{index}", cell] for index, cell in enumerate(cells))]
    table = load_table(file_factory.write_workbook(rows))
    assert get_finding(table, "swapped_dates").cells[0] == "B2"


def test_spellings_of_a_term_share_a_level(file_factory):
    cells = ["2021-1", "2020-II", "2020-2", "2020-2", "20211", "later"]
    table = load_table(file_factory.create_column_config(cells))
    assert table.get_column("x").values.codes.tolist() == [1, 0, 0, 0, 1, -1]
    assert get_finding(table, "unreadable_terms").cells == ("B7",)


def test_configured_term_order_overrides_the_inferred_order(file_factory):
    cells = ["Primavera 2020", "Otoño 2020", "Otoño 2021"]
    order = ["otono 2020", "Primavera 2020"]
    assert file_factory.load_column(cells).values.levels == cells
    assert file_factory.load_column(cells, order=order).values.codes.tolist() == [1, 0, 2]


def test_terms_without_years_use_natural_sort_order(file_factory):
    column = file_factory.load_column(["T10", "T2", "T1"], kind="term")
    assert column.values.levels == ["T1", "T2", "T10"]
