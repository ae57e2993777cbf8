"""Tests of loading public data files; each is skipped if its file is absent."""

import numpy as np
import pandas as pd
import pytest

from engine.config.study import ColumnType, JoinConfig
from engine.tables.loader import TableLoader
from tests.engine.tables.table_helpers import (
    capture_load_error,
    create_config,
    create_source,
    get_column_names,
    get_finding_codes,
    get_numbers,
    get_texts,
    load_table,
)
from tests.files import require_public_data

EXCEL_SUFFIXES = ("xls", "xlsx")
# By file stem: (file suffixes, column names, row count, text of the last cell of the last column).
WORKBOOK_CASES = {
    "calamine/any_sheets": ((*EXCEL_SUFFIXES, "xlsb", "ods"), ["A", "B"], 3, "6"),
    "calamine/date": ((*EXCEL_SUFFIXES, "xlsb"), ["A", "B"], 3, "17"),
    "calamine/errors": (("xlsx",), ["A"], 7, ""),
    "calamine/header-row": (("xlsx",), ["Columns", "Column A", "Column B", "Column C"], 1, "3"),
    "calamine/merge_cells": (EXCEL_SUFFIXES, ["Row Merge", "Row Merge (2)", "Not Merged"], 1, ""),
    "calamine/merged_cells": (("ods",), ["A", "B", "C"], 3, "C"),
    "calamine/no-header": (("xlsx",), ["A", "B"], 2, "1"),
    "readxl/big-texty-numbers-xlsx": (
        ("xlsx",),
        ["number", "number as text", "notes"],
        6,
        "-1 * (x + 2)",
    ),
    "readxl/blanks": (EXCEL_SUFFIXES, ["x", "y"], 2, ""),
    "readxl/dates-1900": (("xls",), list("ABCDE"), 1, "2000-01-01"),
    "readxl/dates-1904": (("xls",), list("ABCDE"), 1, "2000-01-01"),
    "readxl/embedded-chartsheet": (
        ("xlsx",),
        ["lat", "long", "depth", "mag", "stations"],
        1000,
        "119",
    ),
    "readxl/empty-named-column": (EXCEL_SUFFIXES, ["x", "y", "z", "w"], 3, ""),
    "readxl/geometry": (EXCEL_SUFFIXES, ["B", "C", "D"], 4, "D6"),
    "readxl/inlineStr": (
        ("xlsx",),
        ["NN", "Hierarchy", "Outline Number", "ID", "Name", "Type", "Description"],
        1,
        "test",
    ),
    "readxl/iris-google-doc": (
        ("xlsx",),
        ["Sepal.Length", "Sepal.Width", "Petal.Length", "Petal.Width", "Species"],
        150,
        "virginica",
    ),
    "readxl/missing-first-column": (EXCEL_SUFFIXES, ["B"], 3, "3"),
    "readxl/type-me": (
        EXCEL_SUFFIXES,
        ["maybe boolean?", "description"],
        10,
        '"False" preceded by single quote',
    ),
    "readxl/unnamed-duplicated-columns": (EXCEL_SUFFIXES, ["A", "var2", "C", "var2 (2)"], 2, "bb"),
    "readxl/utf8-sheet-names": (EXCEL_SUFFIXES, ["x"], 1, "1"),
    "readxl/whitespace-xlsx": (("xlsx",), ["<-space, space->"], 5, "tab->"),
}


@pytest.mark.parametrize(
    ("stem", "suffix"),
    [(stem, suffix) for stem in WORKBOOK_CASES for suffix in WORKBOOK_CASES[stem][0]],
)
def test_calamine_and_readxl_workbooks_load_with_expected_names_and_rows(stem, suffix):
    table = load_table(require_public_data(f"readers/{stem}.{suffix}"))
    last_text = get_texts(table.columns[-1])[-1]
    assert (get_column_names(table), len(table), last_text) == WORKBOOK_CASES[stem][1:]


def test_ods_with_dates_and_times_keeps_the_time_of_day():
    table = load_table(require_public_data("readers/calamine/date.ods"))
    assert table.get_column("A").raw_values.get_text(1) == "2021-01-01 10:10:10"
    assert get_numbers(table.get_column("B")) == [15, 16, 17, 18]


@pytest.mark.parametrize("suffix", EXCEL_SUFFIXES)
def test_workbook_without_data_rows_raises_input_error_but_lists_its_sheets(suffix):
    path = require_public_data(f"readers/readxl/empty-sheets.{suffix}")
    assert capture_load_error(path).code == "no_rows"
    assert TableLoader().get_sheet_names(str(path)) == ("empty", "header_only")


def test_uci_coded_columns_are_detected_and_other_numbers_match_pandas():
    path = require_public_data("uci697/data.csv")
    table, expected_frame = load_table(path), pd.read_csv(path, sep=";")
    assert {column.name for column in table.columns if column.has_integer_codes} == {
        *("Marital status", "Application mode", "Course", "Previous qualification", "Nacionality"),
        *(
            f"{parent}'s {attribute}"
            for parent in ("Mother", "Father")
            for attribute in ("qualification", "occupation")
        ),
    }
    for column, name in zip(table.columns[:-1], expected_frame, strict=False):
        assert column.has_integer_codes or np.allclose(
            column.numbers, expected_frame[name], 1e-14, 0
        )
    assert not table.findings


def test_uci_codebook_labels_every_coded_column():
    codebook_path = require_public_data("uci697/codebook.csv")
    table = load_table(require_public_data("uci697/data.csv"), codebook=str(codebook_path))
    assert table.get_column("Marital status").values.get_text(0) == "single"
    assert table.get_column("Gender").column_type is ColumnType.CATEGORY
    assert not any(column.has_integer_codes for column in table.columns)
    assert get_finding_codes(table) == []


def test_oulad_join_on_suggested_keys_matches_pandas_merge():
    info_path, registration_path = (
        require_public_data(f"oulad/student{suffix}.csv") for suffix in ("Info", "Registration")
    )
    keys = TableLoader().suggest_keys(create_config(info_path), create_source(registration_path))
    assert {left_key for left_key, _ in keys} == {"id_student", "code_module", "code_presentation"}
    join = JoinConfig(source=create_source(registration_path), keys=keys)
    table = load_table(info_path, joins=[join])
    expected_frame = pd.read_csv(info_path).merge(pd.read_csv(registration_path), how="left")
    unregistration_column = table.get_column("date_unregistration")
    assert np.array_equal(
        unregistration_column.numbers, expected_frame.date_unregistration, equal_nan=True
    )
    join_report = table.join_reports[0]
    assert (join_report.matched_count, join_report.unmatched_count) == (32593, 0)
    assert table.get_column("id_student").column_type is ColumnType.IDENTIFIER
    term_column = table.get_column("code_presentation")
    assert term_column.values.levels == ["2013B", "2013J", "2014B", "2014J"]
