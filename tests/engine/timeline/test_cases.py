"""Synthetic exports in which time or the risk set is easy to get wrong, against their truth."""

import json

import numpy as np
import pandas as pd
import pytest

from tests.engine.scoring.cohorts import FAST_RUN_FLAGS, run_cli, run_score_command, write_csv
from tests.files import ROOT
from tests.study_driver import read_study

CASE_DIRECTORY = ROOT / "tests" / "data" / "timeline"
STATUS_FLAGS = ["--outcome", "Status", "--positive", "Withdrawn"]
DATED_FLAGS = ["--outcome", "Result", "--positive", "Withdrawn", "--summarise", "dated_marks.csv"]


@pytest.fixture
def run_case(tmp_path, monkeypatch):
    """Return a function that runs a file of `CASE_DIRECTORY`, and returns its results.json."""
    monkeypatch.chdir(CASE_DIRECTORY)

    def run_file(path, *flags):
        output_flags = ["--out", tmp_path / "out", "--overwrite", "--confirm-timing"]
        assert run_cli("run", path, *flags, *FAST_RUN_FLAGS, *output_flags) == 0
        results = json.loads((tmp_path / "out" / "results.json").read_bytes())
        return results | {"codes": {finding["code"] for finding in results["findings"]}}

    return run_file


def score_case(directory, path=None):
    study_path = directory / "out" / "study.permanencia"
    flags = ["--override", "A test", "--overwrite"]
    return run_score_command(study_path, path, directory / "list.xlsx", *flags)


def test_list_of_survivors_expects_about_as_many_leavers_as_leave(run_case, tmp_path):
    flags = ["--left-within", 2, "--summarise", "survivors_grades.csv"]
    run_case("survivors_students.csv", *flags)
    truth = pd.read_csv("survivors_truth.csv", index_col=0).iloc[:, 0] == "Yes"
    for path in (None, "survivors_students.csv"):
        students = score_case(tmp_path, path)
        assert (len(students), truth[students.Student].sum()) == (492, 37)
        standard_error = (students.Probability * (1 - students.Probability)).sum() ** 0.5
        assert abs(students.Probability.sum() - 37) < 2 * standard_error


@pytest.mark.parametrize("flags", [[], ["--used-at", "first_term"], ["--used-at", "term_end"]])
def test_zeros_of_students_who_had_gone_predict_nothing(run_case, flags):
    flags = ["--left-within", 2, "--summarise", "zero_grades_grades.csv", *flags]
    assert run_case("zero_grades_students.csv", *flags)["verdict"] == "not_usable"


def test_dated_rows_need_a_prediction_day_and_then_exclude_those_gone(run_case):
    results = run_case("dated_students.csv", *DATED_FLAGS)
    assert (results["predictors"], results["verdict"]) == (["Age"], "not_usable")
    assert "prediction_day_needed" in results["codes"]
    results = run_case("dated_students.csv", *DATED_FLAGS, "--prediction-day", 60)
    assert results["rows"] == (~(pd.read_csv("dated_students.csv")["Withdrawal day"] <= 60)).sum()
    assert "Number of records, by day 60" in results["predictors"]
    assert results["verdict"] == "not_usable"


@pytest.mark.parametrize(
    "flags", [["--join", "graduates_degrees.csv"], ["--degrees", "graduates_degrees.csv"], []]
)
def test_graduates_are_not_leavers(run_case, flags):
    results = run_case("graduates_terms.csv", "--absent-for", 1, "--each-term", *flags)
    assert results["events"] == 148
    assert ("no_degrees" in results["codes"]) == (not flags)


def test_status_without_exit_dates_shows_no_trend_and_only_ranks(run_case, tmp_path):
    results = run_case("status_only.csv", *STATUS_FLAGS)
    assert {"no_exit_date", "ranks_only"} <= results["codes"]
    sheet = pd.read_excel(tmp_path / "out" / "committee.xlsx", None, header=None, engine="openpyxl")
    assert "“Entry term”: from" not in str(sheet["Summary"].to_numpy().tolist())
    assert "Terms followed" in sheet["Retention"].to_numpy()
    results = run_case("status_only.csv", *STATUS_FLAGS, "--same-follow-up")
    assert "no_exit_date" not in results["codes"]


def test_ranks_only_list_has_the_newest_enrolled_students_and_no_probability(run_case, tmp_path):
    frame = pd.read_csv("status_only.csv")
    frame["Entry score"] -= 40 * (frame.Status == "Withdrawn")
    path = write_csv(frame, tmp_path / "students.csv")
    run_case(path, *STATUS_FLAGS)
    study_path, list_path = tmp_path / "out" / "study.permanencia", tmp_path / "list.xlsx"
    assert run_cli("score", study_path, path, "--out", list_path, "--override", "A test") == 0
    cells = pd.read_excel(list_path, header=None, engine="openpyxl")
    students = cells[cells[0].isin(frame["Student ID"])]
    assert set(students[0]) == set(frame["Student ID"][frame["Entry term"] == "2021-2"])
    assert students[2].isna().all()
    assert list(students[3]) == list(range(1, 201))


def test_newest_cohort_without_leavers_is_unfinished(run_case):
    results = run_case("newest_cohort_zero.csv", *STATUS_FLAGS)
    assert (results["rows"], results["verdict"], results["current_students"]) == (
        450,
        "not_usable",
        150,
    )


def test_campus_missing_from_later_terms_is_unobserved(run_case):
    flags = ["--absent-for", 1, "--describe-only"]
    results = run_case("campus_ends_early.csv", *flags)
    frame = pd.read_csv("campus_ends_early.csv")
    students = frame.groupby("Student ID").agg(
        entry=("Term", "min"), size=("Term", "size"), campus=("Campus", "first")
    )
    north_entrants = students.query("entry == '2020-1' and campus == 'North'")
    expected = len(north_entrants), (north_entrants["size"] == 1).sum()
    assert (results["terms"]["2020-1"]["rows"], results["terms"]["2020-1"]["events"]) == expected
    (finding,) = (item for item in results["findings"] if item["code"] == "incomplete_term")
    assert "“South” in 2020-2" in finding["message"]
    results = run_case("campus_ends_early.csv", *flags, "--complete-terms", "2020-2")
    assert round(results["terms"]["2020-1"]["rate"], 2) == 0.47


def test_outcomes_that_depend_on_a_short_export_are_unknown(run_case):
    results = run_case("short_export.csv", "--absent-for", 1, "--each-term", "--describe-only")
    assert max(results["terms"]) == "2020-2"
    (finding,) = (item for item in results["findings"] if item["code"] == "incomplete_term")
    assert "2021-2 looks incomplete" in finding["message"]


@pytest.mark.parametrize("has_flag", [True, False])
def test_dormant_programme_is_never_chosen_in_any_row_order(run_case, tmp_path, has_flag):
    frame = pd.read_csv("several_programmes.csv")
    if not has_flag:
        frame["Term average"] = frame["Term average"].where(frame.pop("Registered") == "Yes")
    counts = []
    for rows in (frame, frame[::-1]):
        results = run_case(write_csv(rows, tmp_path / "rows.csv"), "--absent-for", 1)
        study = read_study(tmp_path / "out" / "study.permanencia")
        table = study.runs[1].analysis.prepared_data.table
        assert "Foundation" not in table.get_column("Programme").values.levels
        counts.append((results["rows"], results["events"]))
    assert counts[0] == counts[1]


def test_letter_grades_become_points_and_counts(run_case):
    flags = ["--outcome", "Dropout", "--positive", "Yes", "--summarise", "letters_grades.csv"]
    results = run_case("letters_students.csv", *flags)
    assert {"Mean Grade, first term", "Times Grade is F, first term"} <= set(results["predictors"])
    assert results["models"]["logistic_regression"]["roc_auc"] > 0.75


def test_scoring_a_file_with_statuses_never_lists_a_leaver_or_a_graduate(run_case, tmp_path):
    frame = pd.read_csv("survivors_students.csv").drop(columns=["Entry term", "Exit term"])
    frame["Entry score"] -= 40 * (frame.Status == "Withdrawn")
    path = write_csv(frame, tmp_path / "students.csv")
    run_case(path, *STATUS_FLAGS)
    expected = set(frame["Student ID"][frame.Status == "Enrolled"])
    assert set(score_case(tmp_path, path).Student) == expected


def test_prediction_day_without_days_of_leaving_withholds_outreach(run_case, tmp_path):
    students = pd.read_csv("dated_students.csv").drop(columns="Withdrawal day")
    noise = np.random.default_rng(0).normal(size=len(students))
    students["Entry score"] = (noise - 1.2 * (students.Result == "Withdrawn")).round(2)
    students.to_csv(path := tmp_path / "students.csv", index=False)
    results = run_case(path, *DATED_FLAGS, "--prediction-day", 60)
    assert "no_exit_day" in results["codes"]
    assert results["verdict"] == "groups_only"
    assert any("before the day" in reason for reason in results["verdict_reasons"])
