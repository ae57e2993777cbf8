"""Tests of the leak checks on synthetic files in which only a leak predicts the outcome."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from engine.cli.options import build_parser
from engine.cli.recipe_flags import build_study_config
from engine.config.study import ColumnRole
from engine.core.messages import render_text
from engine.services.dispatcher import Dispatcher
from tests.engine.checks.check_helpers import filter_findings
from tests.study_driver import StudyDriver, prepare_data

CASE_DIRECTORY = Path(__file__).parents[2] / "data" / "validity"
YES_NO = ("--outcome", "Dropout", "--positive", "Yes", "--confirm-timing")
COHORT = ("--left-within", "2", "--confirm-timing")
EVERY_TERM = ("--each-term", "--confirm-timing")
KEY_NAMES = ("Student ID", "Entry term", "Exit term", "Status", "Dropout")


def read_case(name):
    return pd.read_csv(CASE_DIRECTORY / f"{name}.csv", dtype=str)


def rename_predictors(frame):
    """Return the mapping of the predictors of `frame` to A, B, C and so on."""
    names = [name for name in frame.columns if name not in KEY_NAMES]
    return dict(zip(names, "ABCDEFG", strict=False))


def create_config(directory, frame, *flags):
    path = directory / "case.csv"
    frame.to_csv(path, index=False)
    options = build_parser().parse_args(["run", str(path), *flags, "--out", str(directory)])
    return build_study_config(options, Dispatcher())


def check_frame(directory, frame, *flags):
    return prepare_data(create_config(directory, frame, *flags)).check_report


def get_excluded_names(report):
    return {
        name
        for name in report.get_column_names(ColumnRole.IGNORE)
        if report.column_plans[name].is_suspected_leak and name not in KEY_NAMES
    }


def compute_permitted_use(config):
    driver = StudyDriver(config)
    driver.run_study()
    return driver.get_analysis().verdict.permitted_use


@pytest.mark.parametrize(
    ("case_name", "flags", "expected_names", "expected_renamed_names"),
    [
        ("running_total", COHORT, {"Credits"}, {"C"}),
        ("running_total", EVERY_TERM, {"Credits"}, {"C"}),
        ("running_total", ("--outcome", "Status", "--positive", "Withdrawn"), {"Credits"}, {"C"}),
        # Without names, nothing says which of the two columns was updated.
        ("updated_copy", COHORT, {"Plan"}, {"C", "D"}),
        ("updated_copy", EVERY_TERM, {"Plan"}, {"C", "D"}),
        ("one_level", YES_NO, {"Fee plan"}, {"C"}),
        ("two_columns", YES_NO, {"Fees billed", "Fees paid"}, {"C", "D"}),
    ],
)
def test_only_the_leak_is_excluded_whatever_its_name(
    tmp_path, case_name, flags, expected_names, expected_renamed_names
):
    frame = read_case(case_name)
    assert get_excluded_names(check_frame(tmp_path, frame, *flags)) == expected_names
    renamed_frame = frame.rename(columns=rename_predictors(frame)).sample(frac=1, random_state=0)
    report = check_frame(tmp_path, renamed_frame, *flags)
    assert get_excluded_names(report) == expected_renamed_names
    assert {"A", "B"} <= set(report.get_column_names(ColumnRole.PREDICTOR))


def test_running_total_finding_gives_its_evidence_and_can_be_confirmed(tmp_path):
    frame = read_case("running_total")
    (finding,) = filter_findings(check_frame(tmp_path, frame, *COHORT), "suspected_leak")
    assert "“Credits” may give the outcome away. It grows with time enrolled." in render_text(
        finding.message, "en"
    )
    report = check_frame(tmp_path, frame, *COHORT, "--known-beforehand", "Credits")
    assert "Credits" in report.get_column_names(ColumnRole.PREDICTOR)
    assert filter_findings(report, "leak_confirmed")


def test_pair_finding_names_both_columns(tmp_path):
    report = check_frame(tmp_path, read_case("updated_copy"), *COHORT)
    (finding,) = filter_findings(report, "suspected_leak")
    assert finding.columns == ("Plan", "Entry plan")
    assert all(f"“{name}”" in render_text(finding.message, "en") for name in finding.columns)


def test_updated_copy_without_exit_terms_is_excluded_by_its_entry_version(tmp_path):
    flags = ("--outcome", "Status", "--positive", "Withdrawn")
    assert get_excluded_names(check_frame(tmp_path, read_case("updated_copy"), *flags)) == {"Plan"}


@pytest.mark.parametrize(
    ("case_name", "expected_names"),
    [
        ("later_outcomes", ("Entry score", "Age")),
        ("spring_columns", ("Entry score", "Age", "Fall GPA")),
    ],
)
def test_columns_named_after_later_periods_are_excluded(tmp_path, case_name, expected_names):
    report = check_frame(tmp_path, read_case(case_name), *YES_NO, "--used-at", "first_term")
    assert report.get_column_names(ColumnRole.PREDICTOR) == expected_names


@pytest.mark.parametrize("is_renamed", [False, True])
@pytest.mark.parametrize("case_name", ["two_columns", "repeated_rows"])
def test_case_without_its_leak_is_not_usable(tmp_path, case_name, is_renamed):
    frame = read_case(case_name)
    if is_renamed:
        frame = frame.rename(columns=rename_predictors(frame))
    config = create_config(tmp_path, frame, *YES_NO, "--protocol", "quick")
    assert compute_permitted_use(config) == "not_usable"


def test_rows_without_identifier_are_grouped_by_student_in_any_order(tmp_path):
    # The file has four consecutive rows for each student.
    frame = read_case("repeated_rows").sample(frac=1, random_state=1).iloc[:, ::-1]
    data = prepare_data(create_config(tmp_path, frame, *YES_NO))
    assert np.array_equal(pd.factorize(data.student_codes)[0], pd.factorize(frame.index // 4)[0])
    (finding,) = filter_findings(data.check_report, "repeated_students")
    assert set(finding.columns) == {"Entry score", "Age", "Income", "Distance"}
    assert (finding.message.count, finding.message.parameters["rows"]) == (400, 1600)


def test_terms_of_a_register_row_without_identifier_stay_together(tmp_path):
    frame = read_case("running_total").drop(columns="Student ID")
    data = prepare_data(create_config(tmp_path, frame, *EVERY_TERM))
    assert len(data.table) > len(frame)
    assert np.array_equal(
        pd.factorize(data.student_codes)[0], pd.factorize(data.table.row_numbers)[0]
    )
    assert get_excluded_names(data.check_report) == {"Credits"}


@pytest.mark.parametrize("flags", [COHORT, EVERY_TERM])
@pytest.mark.parametrize(
    ("current_format", "expected_text"),
    [("", "is blank for"), ("0", "has one value for"), ("{}0", "another scale")],
)
def test_column_that_differs_for_current_entrants_is_excluded(
    tmp_path, flags, current_format, expected_text
):
    frame = read_case("running_total").drop(columns="Credits")
    values = np.random.default_rng(0).integers(20, 60, len(frame))
    newest_mask = frame["Entry term"] == frame["Entry term"].max()
    frame["A"] = np.where(newest_mask, [current_format.format(value) for value in values], values)
    report = check_frame(tmp_path, frame, *flags)
    assert get_excluded_names(report) == {"A"}
    assert expected_text in render_text(report.column_plans["A"].exclusion_reason, "en")


@pytest.mark.parametrize("flags", [COHORT, EVERY_TERM])
def test_seasonal_drifting_and_cohort_level_columns_are_not_leaks(tmp_path, flags):
    frame = read_case("running_total").drop(columns="Credits")
    rng = np.random.default_rng(0)
    cohort_indices = pd.factorize(frame["Entry term"], sort=True)[0]
    stayed_mask = frame["Status"] != "Withdrawn"
    frame["A"] = np.where(cohort_indices % 2, "", rng.integers(20, 60, len(frame)).astype(str))
    frame["B"] = 5 + 1.5 * cohort_indices
    # It falls from cohort to cohort and is higher for those who stay, but for leavers too.
    frame["C"] = (60 - 4 * cohort_indices + 6 * stayed_mask + rng.normal(0, 5, len(frame))).round()
    # It is blank for the current entrants, who are not yet at the prediction point.
    newest_mask = cohort_indices == cohort_indices.max()
    frame["First term GPA"] = np.where(newest_mask, np.nan, rng.uniform(1, 4, len(frame)).round(2))
    assert get_excluded_names(check_frame(tmp_path, frame, *flags)) == set()


@pytest.mark.parametrize("flags", [COHORT, EVERY_TERM])
def test_level_written_at_any_exit_is_excluded_although_non_events_have_it(tmp_path, flags):
    frame = read_case("running_total").drop(columns="Credits")
    rng = np.random.default_rng(0)
    marked_mask = (frame["Status"] == "Withdrawn") & (rng.random(len(frame)) < 0.3)
    frame["A"] = np.where(marked_mask, "p", rng.choice(["q", "r", "u"], len(frame)))
    assert get_excluded_names(check_frame(tmp_path, frame, *flags)) == {"A"}


@pytest.mark.parametrize("flags", [COHORT, EVERY_TERM])
def test_class_level_that_follows_credits_is_excluded(tmp_path, flags):
    frame = read_case("running_total")
    level_indices = np.digitize(frame.pop("Credits").astype(float), [25, 55, 85])
    frame["A"] = np.array(["p", "q", "r", "u"])[level_indices]
    report = check_frame(tmp_path, frame, *flags)
    assert get_excluded_names(report) == {"A"}
    assert "with time enrolled" in render_text(report.column_plans["A"].exclusion_reason, "en")
