"""The list's reasons, number formats, and students with too little data."""

from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy.special import expit

from engine.analysis.surrogate import fit_surrogate
from engine.analysis.value_format import format_feature_value, format_rounded_value
from engine.config.study import SourceConfig, StudyConfig
from engine.core.messages import render_text
from engine.pipeline.dataset import build_dataset
from engine.reports.returned_list import parse_returned_list
from engine.services.cohorts import load_table
from tests.engine.scoring.cohorts import (
    OUTCOME_FLAGS,
    create_study_file,
    run_cli,
    run_follow_up_command,
    write_csv,
)
from tests.study_driver import StudyDriver, prepare_data

REGISTER_PATH = Path(__file__).parents[3] / "resources" / "samples" / "register.xlsx"
RUN_FLAGS = [*OUTCOME_FLAGS, "--confirm-timing"]
REASON_COLUMNS = ["Reason 1", "Reason 2", "Reason 3"]
ROUTES = ["Exam", "Transfer", "Disability quota"]


def generate_students(seed, row_count=900):
    generator = np.random.default_rng(seed)
    attendance = generator.integers(40, 101, row_count)
    grade = generator.normal(3.5, 0.5, row_count).round(1)
    route = generator.choice(ROUTES, row_count)
    year_indices = generator.integers(0, 5, row_count)
    index_a = np.array([1.4, -0.3, 2.6, 0.5, 3.7])[year_indices]
    log_odds = (
        -0.07 * (attendance - 60) - 1.2 * (grade - 3.5) + (route == ROUTES[2]) + 0.4 * index_a - 1
    )
    return pd.DataFrame(
        {
            "Student ID": [f"S{seed}{index:04}" for index in range(row_count)],
            "Attendance": [f"{value}%" for value in attendance],
            "Grade": grade,
            "Grade out of 100": grade * 20 + generator.integers(0, 2, row_count),
            "Route": route,
            "Index A": index_a,
            "Index B": np.array([10.8, 13.9, 9.4, 16.2, 12.7])[year_indices],
            "Shift": generator.choice(["Day", "Evening"], row_count),
            "result": np.where(generator.random(row_count) < expit(log_odds), "Dropout", "Stayed"),
        }
    )


def export_list(study_path, cohort, directory, *flags):
    """Return the whole list of `cohort`, or of the study's own students if that is None."""
    arguments = [] if cohort is None else [write_csv(cohort, directory / "cohort.csv")]
    path = directory / "list.xlsx"
    assert (
        run_cli("score", study_path, *arguments, "--out", path, "--override", "test", *flags) == 0
    )
    rows = list(openpyxl.load_workbook(path).active.values)
    header_index = next(index for index, row in enumerate(rows) if row[1])
    return pd.DataFrame(rows[header_index + 1 :], columns=rows[header_index])


def list_reasons(student_list):
    return student_list[REASON_COLUMNS].stack().dropna()


def create_study(students, directory, *flags):
    data_path = write_csv(students, directory / "past.csv")
    return create_study_file(data_path, directory / "out", *RUN_FLAGS, *flags)


@pytest.fixture(scope="module")
def study_path(tmp_path_factory):
    return create_study(generate_students(1), tmp_path_factory.mktemp("study"))


@pytest.fixture
def cohort():
    return generate_students(2, 300).drop(columns="result")


def test_reasons_omit_yearly_figures_and_near_copies_and_keep_the_format(
    study_path, cohort, tmp_path
):
    student_list = export_list(study_path, cohort, tmp_path).set_index("Student")
    reasons = list_reasons(student_list)
    assert not reasons.str.startswith("Index").any()
    assert reasons.str.startswith("Grade").groupby(level=0).sum().max() == 1
    student = cohort[cohort.Attendance == "41%"].iloc[0]
    median = int(np.median(generate_students(1).Attendance.str[:-1].astype(int)))
    assert f"Attendance is 41% (usually {median}%)" in set(reasons[student["Student ID"]])


def test_reasons_omit_a_value_that_the_whole_cohort_shares(study_path, cohort, tmp_path):
    student_list = export_list(study_path, cohort.assign(Attendance="55%"), tmp_path)
    reasons = list_reasons(student_list)
    assert len(reasons)
    assert not reasons.str.startswith("Attendance").any()


def test_sensitive_predictor_of_an_earlier_study_is_never_named(cohort, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("engine.checks.roles.is_sensitive", lambda _column: False)
        study_path = create_study(generate_students(1), tmp_path)
    assert "Route" in StudyDriver.open_study(study_path).get_analysis().feature_importance
    cohort.loc[0, "Route"] = "Refugee quota"
    student_list = export_list(study_path, cohort, tmp_path)
    assert len(list_reasons(student_list))
    assert "Route" not in student_list.to_csv()


def test_drift_warning_and_surrogate_tree_show_percentages(study_path, cohort, tmp_path, capsys):
    cohort = cohort.assign(Attendance=np.resize(["40%", "55%", "60%"], len(cohort)))
    export_list(study_path, cohort, tmp_path)
    assert "0% of the new students are above 60%," in capsys.readouterr().err
    analysis = StudyDriver.open_study(study_path).get_analysis()
    root = fit_surrogate(analysis.test_dataset, analysis.selected_model, seed=0).root
    condition = render_text(root.children[0].conditions[0])
    assert condition.startswith("Attendance is at most ")
    assert condition.endswith("%")


def format_first_value(column, language="en"):
    dataset = build_dataset([column], np.zeros(len(column.numbers), int), None)
    return render_text(format_rounded_value(dataset.features[0], dataset.values[0, 0]), language)


@pytest.mark.parametrize(
    ("cells", "language", "expected"),
    [
        (["65%", "7%"], "en", "65%"),
        (["57.0%", "7.5%"], "es", "57,0%"),
        (["$1,200.50", "$80.00"], "en", "$1,200.50"),
        (["-$5", "$80"], "en", "-$5"),
        (["R$ 1.200,50", "R$ 80,25"], "pt", "R$ 1.200,50"),
        (["12 km", "3 km"], "en", "12 km"),
        (["3.5", "2.25"], "en", "3.50"),
        (["13.666666667", "12.5"], "en", "13.67"),
        (["2019", "2020"], "en", "2019"),
    ],
)
def test_value_is_formatted_as_its_text_cells_are(tmp_path, cells, language, expected):
    frame = pd.DataFrame({"Group": list("abcdef"), "Amount": cells * 3})
    table = load_table(SourceConfig(path=str(write_csv(frame, tmp_path / "a.csv", sep=";"))))
    assert format_first_value(table.get_column("Amount"), language) == expected


@pytest.mark.parametrize(
    ("value", "format_code", "expected"),
    [
        (0.654, "0%", "65%"),
        (0.654, "0.0%", "65.4%"),
        (65, '0"%"', "65%"),
        (1200.5, '"£"#,##0.00_);[Red]("£"#,##0.00)', "£1,200.50"),
        (1200, "#,##0\\ [$€-407]", "1,200 €"),
        (1200, "[$-409]General", "1200"),
    ],
)
def test_value_is_formatted_as_its_workbook_cells_are(tmp_path, value, format_code, expected):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Group", "Amount"])
    for index, group in enumerate("abcdef"):
        workbook.active.append([group, value + index])
        workbook.active.cell(index + 2, 2).number_format = format_code
    workbook.save(tmp_path / "a.xlsx")
    table = load_table(SourceConfig(path=str(tmp_path / "a.xlsx")))
    assert format_first_value(table.get_column("Amount")) == expected


def test_aggregates_inherit_the_format_of_their_column(tmp_path):
    students = generate_students(1, 60)
    details = pd.DataFrame(
        {
            "Student ID": students["Student ID"].repeat(3),
            "Presence": ["60%", "65%", "71%"] * len(students),
        }
    )
    aggregation = {
        "source": {"path": str(write_csv(details, tmp_path / "details.csv"))},
        "keys": [["Student ID", "Student ID"]],
        "summaries": [
            {"statistic": "mean", "column": "Presence"},
            {"statistic": "share", "column": "Presence", "below": 0.7},
            {"statistic": "count", "column": "Presence", "below": 0.7},
        ],
    }
    config = StudyConfig(
        source={"path": str(write_csv(students, tmp_path / "students.csv"))},
        outcome={"rule": "values", "column": "result", "positive": ["Dropout"]},
        details=[aggregation],
    )
    prepared_data = prepare_data(config)
    assert list(map(format_first_value, prepared_data.table.columns[-3:])) == ["65%", "67%", "2"]
    (feature,) = prepared_data.build_model_dataset("Mean Presence").features
    assert render_text(format_feature_value(feature, 0.575)) == "57.5%"


def test_student_without_the_main_predictors_is_listed_last_without_a_score(
    study_path, cohort, tmp_path, capsys
):
    cohort.loc[:6, ["Attendance", "Grade", "Grade out of 100"]] = None
    cohort.loc[7:12, "Shift"] = None
    student_list = export_list(study_path, cohort, tmp_path, "--capacity", "300")
    unscored_rows, scored_rows = student_list.tail(7), student_list.head(293)
    assert list(unscored_rows.Student) == list(cohort["Student ID"][:7])
    assert set(unscored_rows.Band) == {"Not enough data"}
    assert set(unscored_rows.Invited) == {"No"}
    assert unscored_rows[["Probability", "Rank", *REASON_COLUMNS]].isna().all(axis=None)
    assert unscored_rows.Check.str.startswith("Missing: Attendance").all()
    assert list(scored_rows.Rank) == list(range(1, 294))
    output = capsys.readouterr()
    assert "7 students lack the data" in output.err
    assert ["Not", "enough", "data", "7", "2.3%"] in map(str.split, output.out.splitlines())
    assert "Students listed: 300. Invited: 293." in output.out


def test_cohort_in_which_nobody_has_enough_data_is_still_listed(study_path, cohort, tmp_path):
    student_list = export_list(study_path, cohort[:2].assign(Attendance=None), tmp_path)
    assert list(student_list.Band) == ["Not enough data"] * 2


@pytest.mark.parametrize(
    ("blank_count", "is_warning_sign", "is_scored"),
    [(300, False, True), (70, True, True), (70, False, False)],
)
def test_blanks_are_scored_only_if_they_were_common_or_a_warning_in_training(
    cohort, tmp_path, blank_count, is_warning_sign, is_scored
):
    students = generate_students(1)
    students.loc[students.index < blank_count, "Attendance"] = None
    if is_warning_sign:
        students.loc[students.index < 0.8 * blank_count, "result"] = "Dropout"
    cohort.loc[0, ["Attendance", "Grade", "Grade out of 100", "Index A"]] = [None, 3.2, 64, 2.6]
    columns = ["Student ID", "Attendance", "Grade", "Shift", "result"]
    student_list = export_list(create_study(students[columns], tmp_path), cohort, tmp_path)
    row = student_list.set_index("Student").loc[cohort["Student ID"][0]]
    assert (row.Band != "Not enough data") == is_scored


@pytest.mark.parametrize("unscored_count", [3, 170])
def test_follow_up_reads_a_filled_list_with_unscored_students(
    study_path, tmp_path, capsys, unscored_count
):
    later = generate_students(2, 300)
    later.loc[later.index < unscored_count, ["Attendance", "Grade", "Grade out of 100"]] = None
    export_list(study_path, later.drop(columns="result"), tmp_path)
    list_path = tmp_path / "list.xlsx"
    workbook = openpyxl.load_workbook(list_path)
    for row in workbook.active.iter_rows():
        if row[4].value == "Yes" or row[1].value == "Not enough data":
            row[10].value = "Yes"
    workbook.save(list_path)
    entries = parse_returned_list(load_table(SourceConfig(path=str(list_path))))
    assert len(entries) == 300 - unscored_count
    later_path = write_csv(later, tmp_path / "later.csv")
    result = run_follow_up_command(capsys, study_path, later_path, "--list", list_path)
    assert result["rows"] == 300 - unscored_count


def test_every_term_list_tells_first_terms_from_missing_records(tmp_path):
    sheets = pd.read_excel(REGISTER_PATH, sheet_name=["Students", "Grades"], engine="openpyxl")
    students, grades = sheets["Students"].set_index("Student ID"), sheets["Grades"]
    has_one_row_mask = ~students.index.duplicated(keep=False)
    entry_terms = students["Entry term"][(students.Status == "Enrolled") & has_one_row_mask]
    first_term_ids = set(entry_terms.index[entry_terms == entry_terms.max()])
    unrecorded_ids = set(entry_terms.index[entry_terms == "2023-2"][:4])
    path = tmp_path / "register.xlsx"
    with pd.ExcelWriter(path) as writer:
        students.to_excel(writer, sheet_name="Students")
        recorded_grades = grades[~grades["Student ID"].isin(unrecorded_ids)]
        recorded_grades.to_excel(writer, sheet_name="Grades", index=False)
    flags = ["--sheet", "Students", "--each-term", "--summarise", "Grades", "--confirm-timing"]
    study_path = create_study_file(path, tmp_path / "out", *flags)
    student_list = export_list(study_path, None, tmp_path).set_index("Student")
    assert set(student_list.index[student_list.Band == "Not enough data"]) == unrecorded_ids
    reasons = list_reasons(student_list)
    assert not reasons.str.contains("is missing|Term of the year").any()
    assert reasons.str.contains("Grade").groupby(level=0).sum().max() == 1
    first_term_reasons = reasons[reasons == "It is their first term"].index.get_level_values(0)
    invited_ids = first_term_ids.intersection(student_list.index[student_list.Invited == "Yes"])
    assert first_term_reasons.is_unique
    assert set() < invited_ids <= set(first_term_reasons) <= first_term_ids
    assert not reasons.loc[first_term_reasons].str.contains("so far|latest|Terms in").any()


def test_term_with_no_entrants_gives_no_drift_warning_about_summaries(tmp_path, capsys):
    sheets = pd.read_excel(REGISTER_PATH, sheet_name=["Students", "Grades"], engine="openpyxl")
    students = sheets["Students"]
    path = tmp_path / "register.xlsx"
    with pd.ExcelWriter(path) as writer:
        earlier_students = students[students["Entry term"] < students["Entry term"].max()]
        earlier_students.to_excel(writer, sheet_name="Students", index=False)
        sheets["Grades"].to_excel(writer, sheet_name="Grades", index=False)
    flags = ["--sheet", "Students", "--each-term", "--summarise", "Grades", "--confirm-timing"]
    study_path = create_study_file(path, tmp_path / "out", *flags)
    capsys.readouterr()
    export_list(study_path, None, tmp_path)
    assert "of the new students" not in capsys.readouterr().err
