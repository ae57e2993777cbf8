import subprocess
import sys

import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from tests.engine.scoring.cohorts import (
    create_study_file,
    read_student_list,
    run_cli,
    run_follow_up_command,
    run_score_command,
    write_csv,
)
from tests.files import ROOT, require_public_data
from tests.registers import (
    CURRENT_TERM_INDEX,
    TERMS,
    build_enrolment_frame,
    build_spanish_dated_frame,
    compute_expected_counts,
    get_simulated_students,
    load_register_config,
)

SAMPLE_DIRECTORY = ROOT / "resources" / "samples"
OVERRIDE_FLAGS = ["--override", "A test"]


def perturb_layout(frame):
    """Shuffle the rows and columns of `frame`, and convert its column names to upper case."""
    return (
        frame.sample(frac=1, random_state=0)
        .sample(frac=1, axis=1, random_state=0)
        .rename(columns=str.upper)
    )


def test_oulad_2014j_is_scored_in_a_new_process_and_followed_up(tmp_path, capsys):
    students = pd.read_csv(
        require_public_data("oulad/studentInfo.csv"), dtype=str, keep_default_na=False
    )
    last_term_mask = students.code_presentation == "2014J"
    outcome_flags = ["--outcome", "final_result", "--positive", "Withdrawn", "--confirm-timing"]
    study_path = create_study_file(
        write_csv(students[~last_term_mask], tmp_path / "past.csv"), tmp_path, *outcome_flags
    )
    cohort = students[last_term_mask].drop(columns="final_result")
    expected = run_score_command(
        study_path,
        write_csv(cohort, tmp_path / "clean.csv"),
        tmp_path / "clean.xlsx",
        *OVERRIDE_FLAGS,
    )
    cohort_path = write_csv(perturb_layout(cohort), tmp_path / "untidy.csv")
    command = [
        sys.executable,
        ROOT / "main.py",
        "score",
        study_path,
        cohort_path,
        "--out",
        "untidy.xlsx",
        *OVERRIDE_FLAGS,
    ]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    actual = read_student_list(tmp_path / "untidy.xlsx")
    pd.testing.assert_frame_equal(
        actual[["Student", "Probability"]], expected[["Student", "Probability"]]
    )
    assert sorted(expected.Student) == sorted(set(cohort.id_student))
    returning_ids = set(students.id_student[~last_term_mask]) & set(cohort.id_student)
    assert set(expected.Student[expected["In training data"] == "Yes"]) == returning_ids

    report = run_follow_up_command(
        capsys, study_path, cohort_path, "--outcomes", require_public_data("oulad/studentInfo.csv")
    )
    labels = (
        (students.final_result == "Withdrawn")[last_term_mask].groupby(students.id_student).any()
    )
    assert report["roc_auc"] == pytest.approx(
        roc_auc_score(labels[expected.Student], expected.Probability)
    )


def test_ceda_cohort_scores_ignore_layout_and_placeholder_outcome_is_rejected(
    tmp_path, capsys, monkeypatch
):
    # This data has almost no signal, and would give no list.
    monkeypatch.setattr("engine.analysis.verdict.MIN_USABLE_AUC", 0.5)
    flags = ["--outcome", "Dropout", "--positive", "1", "--id", "Studentnummer", "--confirm-timing"]
    study_path = create_study_file(
        require_public_data("ceda/synth_data_train.csv"), tmp_path, *flags
    )
    cohort_path = require_public_data("ceda/synth_data_pred.csv")
    cohort = pd.read_csv(cohort_path, sep="\t", dtype=str)
    expected = run_score_command(study_path, cohort_path, tmp_path / "clean.xlsx", *OVERRIDE_FLAGS)
    actual = run_score_command(
        study_path,
        write_csv(perturb_layout(cohort), tmp_path / "untidy.csv"),
        tmp_path / "again.xlsx",
        *OVERRIDE_FLAGS,
    )
    assert sorted(expected.Student) == sorted(set(cohort.Studentnummer))
    pd.testing.assert_frame_equal(
        actual[["Student", "Probability"]], expected[["Student", "Probability"]]
    )
    # The cohort's outcome column is an all-zero placeholder, which follow-up must reject.
    assert run_cli("follow-up", study_path, cohort_path) == 2
    assert "gives 0 and" in capsys.readouterr().err


def test_register_scores_from_study_equal_scores_from_shuffled_copy(tmp_path):
    flags = ["--recipe", tmp_path / "recipe.json", "--confirm-timing"]
    (tmp_path / "recipe.json").write_text(load_register_config().model_dump_json())
    study_path = create_study_file(SAMPLE_DIRECTORY / "register.xlsx", tmp_path / "out", *flags)
    stored_list = run_score_command(study_path, None, tmp_path / "own.xlsx", *OVERRIDE_FLAGS)
    sheets = pd.read_excel(
        SAMPLE_DIRECTORY / "register.xlsx", sheet_name=None, dtype=object, engine="openpyxl"
    )
    with pd.ExcelWriter(tmp_path / "copy.xlsx") as writer:
        for name, frame in sheets.items():
            perturb_layout(frame).to_excel(writer, sheet_name=name, index=False)
    copy_list = run_score_command(
        study_path, tmp_path / "copy.xlsx", tmp_path / "again.xlsx", *OVERRIDE_FLAGS
    )
    pd.testing.assert_frame_equal(
        copy_list[["Student", "Probability"]], stored_list[["Student", "Probability"]]
    )
    # This term's entrants have no grades yet, and earlier ones are past the horizon.
    expected_ids = {
        student.student_id
        for student in get_simulated_students()
        if student.entry_term_index == CURRENT_TERM_INDEX - 1 and student.dropout_term_index is None
    }
    assert set(stored_list.Student) == expected_ids


def test_later_register_with_missing_status_or_column_is_parsed_or_rejected(tmp_path, capsys):
    rows = build_enrolment_frame().drop(columns="Exit reason")
    rule_flags = ["--left-within", "2", "--confirm-timing"]
    training_path = write_csv(rows[rows["Entry term"] < "2022-1"], tmp_path / "past.csv")
    study_path = create_study_file(training_path, tmp_path / "out", *rule_flags)

    recent_rows = rows[(rows["Entry term"] >= "2023-1") & (rows.Status != "Dismissed")]
    student_list = run_score_command(
        study_path,
        write_csv(recent_rows, tmp_path / "recent.csv"),
        tmp_path / "a.xlsx",
        *OVERRIDE_FLAGS,
    )
    assert set(student_list.Student) <= set(
        recent_rows["Student ID"][recent_rows.Status == "Enrolled"]
    )

    entrants = {
        student.student_id: student
        for student in get_simulated_students()
        if TERMS[student.entry_term_index] == "2022-1"
    }
    cohort = rows[rows["Student ID"].isin(entrants)]
    cohort_path = write_csv(cohort.drop(columns=["Status", "Exit term"]), tmp_path / "new.csv")
    status_only_path = write_csv(cohort[["Student ID", "Status"]], tmp_path / "bare.csv")
    assert run_cli("follow-up", study_path, cohort_path, "--outcomes", status_only_path) == 2
    assert "lacks “Entry term” and “Exit term”" in capsys.readouterr().err
    outcomes_path = write_csv(cohort.replace("Dismissed", "Expelled"), tmp_path / "later.csv")
    assert run_cli("follow-up", study_path, cohort_path, "--outcomes", outcomes_path) == 2
    assert "never saw: “Expelled”" in capsys.readouterr().err
    resolution_flags = ["--same-as", "Expelled", "Dismissed", "--as-of", "2024-2"]
    report = run_follow_up_command(
        capsys, study_path, cohort_path, "--outcomes", outcomes_path, *resolution_flags
    )
    assert (report["events"], report["rows"]) == compute_expected_counts()["2022-1"]


def test_follow_up_maps_dates_to_term_calendar_of_study(tmp_path, capsys):
    rows = build_spanish_dated_frame()
    study_path = create_study_file(
        write_csv(rows[rows["Fecha de ingreso"].str[-4:] < "2022"], tmp_path / "past.csv"),
        tmp_path / "out",
        "--left-within",
        "2",
    )
    # A calendar inferred from this cohort's dates alone would have one term per year.
    entrant_ids = {
        student.student_id
        for student in get_simulated_students()
        if TERMS[student.entry_term_index] == "2022-2"
    }
    cohort = rows[rows["Código estudiante"].isin(entrant_ids)]
    cohort_path = write_csv(
        cohort.drop(columns=["Situación", "Fecha de baja"]), tmp_path / "new.csv"
    )
    outcome_flags = [
        "--outcomes",
        write_csv(cohort, tmp_path / "later.csv"),
        "--as-of",
        "2024-10-01",
    ]
    report = run_follow_up_command(capsys, study_path, cohort_path, *outcome_flags)
    assert (report["events"], report["rows"]) == compute_expected_counts()["2022-2"]
