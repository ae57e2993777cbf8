"""Tests of decimal mark inference and of unparsable cells in number columns."""

import pytest

from engine.core.findings import Severity
from tests.engine.tables.table_helpers import (
    get_finding,
    get_finding_codes,
    get_numbers,
    load_table,
    load_with_fix,
)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1.234", "2,5"], [1234, 2.5]),
        (["1.234", "0.125"], [1.234, 0.125]),
        (["1,234", "1,000,000"], [1234, 1e6]),
        (["$ 980.000", "$ 750.500"], [980000, 750500]),
        (["1'250.000", "980.000"], [1250000, 980000]),
        (["980", "1.250", "640"], [980, 1250, 640]),
        (["43,5%", "100 %"], [0.435, 1]),
        (["0,5", "80%"], [0.5, 0.8]),
        (["50", "80%", "1"], [50, 80, 1]),
        (["1", "No aplica", "s/d", "não informado", "2"], [1, None, None, None, 2]),
    ],
)
def test_unambiguous_number_column_parses_without_warnings(file_factory, cells, expected):
    table = load_table(file_factory.create_column_config(cells))
    assert get_numbers(table.get_column("x")) == expected
    assert all(finding.severity is Severity.INFO for finding in table.findings)


def test_ambiguous_decimal_mark_reports_a_question_with_both_fixes(file_factory):
    config = file_factory.create_column_config(["1.234", "3.505"])
    question = get_finding(load_table(config), "ambiguous_numbers")
    assert (question.severity, question.cells) == (Severity.QUESTION, ("B2", "B3"))
    for fix_index, expected in enumerate(([1.234, 3.505], [1234, 3505])):
        table = load_with_fix(config, "ambiguous_numbers", fix_index)
        assert (get_numbers(table.get_column("x")), get_finding_codes(table)) == (expected, [])


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("id,x\nA1,3.505\nA2,4.125\n", [3.505, 4.125]),
        ("y;x\n0,5;3.505\n1,5;4.125\n", [3505, 4125]),
        ("y;x\n0.5;3.505\n1.5;4.125\n", [3.505, 4.125]),
        ('y,x\n0.5,"3,505"\n1.5,"4,125"\n', [3505, 4125]),
    ],
)
def test_ambiguous_decimal_mark_is_inferred_from_the_rest_of_the_file(
    file_factory, content, expected
):
    table = load_table(file_factory.write_file(content))
    assert (get_numbers(table.get_column("x")), get_finding_codes(table)) == (expected, [])


def test_numeric_workbook_cell_is_not_reparsed_as_text(file_factory):
    path = file_factory.write_workbook([["id", "x"], ["A1", 1.234], ["A2", "2,5"], ["A3", "1.234"]])
    assert get_numbers(load_table(path).get_column("x")) == [1.234, 2.5, 1234]


def test_unparsable_cells_and_other_units_are_missing_and_reported(file_factory):
    cells = ["17 años", "18", "1 año", "6 meses", "20", "veinte", "21"]
    table = load_table(file_factory.create_column_config(cells))
    assert get_numbers(table.get_column("x")) == [17, 18, 1, None, 20, None, 21]
    assert get_finding(table, "unreadable_numbers").cells == ("B5", "B7")


def test_mixed_decimal_marks_are_parsed_and_reported(file_factory):
    table = load_table(file_factory.create_column_config(["3,5", "4,25", "2.5"]))
    assert get_numbers(table.get_column("x")) == [3.5, 4.25, 2.5]
    assert get_finding(table, "mixed_decimal_marks").cells == ("B4",)


def test_outlying_sentinel_value_gets_a_fix_that_marks_it_missing(file_factory):
    config = file_factory.create_column_config([18, 19, 25, 999])
    fixed_table = load_with_fix(config, "possible_missing_code")
    assert get_numbers(fixed_table.get_column("x")) == [18, 19, 25, None]
    assert get_finding_codes(load_table(file_factory.create_column_config([40, 65, 80, 99]))) == []


def test_partly_numeric_column_gets_a_fix_that_parses_its_numbers(file_factory):
    config = file_factory.create_column_config([3, 4, 5, "good", "poor"])
    fixed_table = load_with_fix(config, "partly_numbers")
    assert get_numbers(fixed_table.get_column("x")) == [3, 4, 5, None, None]


def test_numeric_levels_have_no_trailing_zeros_and_ascend(file_factory):
    column = file_factory.load_column(["10.0", "2", "2.0", "-0.5"])
    assert column.values.levels == ["-0.5", "2", "10"]
    levels = file_factory.load_column([index / 2 for index in range(12_000)]).values.levels
    assert (len(levels), levels[2], levels[3:5]) == (12_000, "1", ["1.5", "2"])
