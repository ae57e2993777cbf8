"""Tests of joining tables on key columns."""

from engine.api.table_provenance import JoinReport
from engine.config.study import JoinConfig
from engine.tables.loader import TableLoader
from tests.engine.tables.table_helpers import (
    capture_load_error,
    count_excluded_rows,
    create_config,
    create_source,
    get_column_names,
    get_finding,
    get_finding_codes,
    get_numbers,
    load_table,
    load_with_fix,
)


def create_join_config(left_path, right_path, *keys):
    join = JoinConfig(source=create_source(right_path), keys=keys or [("id", "id")])
    return create_config(left_path, joins=[join])


def test_join_matches_keys_despite_cell_type_padding_and_case(file_factory):
    left_path = file_factory.write_file(
        "id;age\n0071;18\n ab1 ;19\n;20\n12.345.678;21\n99;22\nN/A;23\n"
    )
    right_path = file_factory.write_workbook(
        [["ID", "age"], [12345678, 4], [71, 1], ["AB1", 2], [None, 3], ["N/A", 6]]
    )
    config = create_join_config(left_path, right_path)
    table = load_table(config)
    assert get_column_names(table) == ["id", "age", "age (2)"]
    assert get_numbers(table.columns[2]) == [1, 2, None, 4, None, None]
    assert [column.is_added for column in table.columns] == [False, False, True]
    assert table.join_reports == (JoinReport(3, 3, 2, ("", "99", "N/A"), ("", "N/A")),)
    assert get_finding(table, "unmatched_rows").cells == ("4", "6", "7")
    matched_table = load_with_fix(config, "unmatched_rows")
    assert (
        get_numbers(matched_table.columns[2]),
        count_excluded_rows(matched_table)["unmatched_rows"],
    ) == ([1, 2, 4], 3)


def test_join_on_composite_key_matches_different_term_spellings(file_factory):
    left_path = file_factory.write_file("id,term,sex\nA1,2020-1,F\nA1,2020-2,F\nA2,2020-1,M\n")
    right_path = file_factory.write_file(
        "student,term,mark\nA2,2020-I,5\nA1,2020-II,4\nA1,2020-I,3\n"
    )
    keys = TableLoader().suggest_keys(create_config(left_path), create_source(right_path))
    assert keys == (("id", "student"), ("term", "term"))
    table = load_table(create_join_config(left_path, right_path, *keys))
    assert get_numbers(table.get_column("mark")) == [3, 4, 5]


def test_join_with_repeated_keys_raises_input_error(file_factory):
    left_path = file_factory.write_file("id,age\nA1,18\nA2,19\n")
    config = create_join_config(left_path, file_factory.write_file("id,mark\nA1,3\nA2,4\nA1,5\n"))
    finding = capture_load_error(config)
    assert finding.code == "repeated_keys"
    marks_per_fix = [
        get_numbers(load_table(config.apply_patch(fix.patch)).get_column("mark"))
        for fix in finding.fixes
    ]
    assert marks_per_fix == [[3, 4], [5, 4]]


def test_join_accepts_duplicate_rows_and_unmatched_repeated_keys(file_factory):
    left_path = file_factory.write_file("id,age\nA1,18\nA2,19\nA1,18\n")
    right_path = file_factory.write_file("id,mark\nA1,3\nA1,3\nA2,4\nA9,1\nA9,2\n")
    table = load_table(create_join_config(left_path, right_path))
    assert (get_numbers(table.get_column("mark")), get_finding_codes(table)) == ([3, 4, 3], [])


def test_finding_in_a_joined_file_has_an_address_in_that_file(file_factory):
    left_path = file_factory.write_file("id,age\nA1,18\nA2,19\n")
    right_path = file_factory.write_file("id,mark\nA2,#N/A\nA1,3\n", "marks.csv")
    table = load_table(create_join_config(left_path, right_path))
    assert get_finding(table, "error_cells").cells == ("marks.csv B2",)


def test_join_with_unmatched_or_unknown_keys_raises_input_error(file_factory):
    left_path = file_factory.write_file("id,age\nA1,18\nA2,19\n")
    right_path = file_factory.write_file("id,mark\nB1,3\nB2,4\n")
    assert capture_load_error(create_join_config(left_path, right_path)).code == "nothing_matched"
    unknown_key_config = create_join_config(left_path, right_path, ("id", "code"))
    assert capture_load_error(unknown_key_config).code == "unknown_column"
    assert TableLoader().suggest_keys(create_config(left_path), create_source(right_path)) == ()


def test_unmatched_row_is_missing_in_a_joined_check_mark_column(file_factory):
    left_path = file_factory.write_file("id,age\nA1,18\nA2,19\nA3,20\n")
    right_path = file_factory.write_file("id,works\nA1,X\nA2,\n")
    table = load_table(create_join_config(left_path, right_path))
    assert table.get_column("works").missing_mask.tolist() == [False, False, True]
