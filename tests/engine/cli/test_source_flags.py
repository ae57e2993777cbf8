"""Tests that every command reads its files with the same flags."""

import json

import openpyxl
import pytest

from engine.cli.entry_point import run_command
from tests.engine.cli.test_commands import OUTCOME_FLAGS, run_inspect_command, run_study_command
from tests.engine.tables.readers.test_exports import EXPORT_DIRECTORY
from tests.students import generate_students

OVERRIDE_FLAGS = ["--override", "A pilot"]


def generate_frame(row_count, seed):
    return generate_students(row_count, seed=seed).rename(columns={"grade": "Calificación"})


@pytest.fixture(scope="module")
def study_path(tmp_path_factory):
    directory = tmp_path_factory.mktemp("study")
    generate_frame(400, 0).to_csv(directory / "students.csv", index=False, encoding="cp850")
    flags = [*OUTCOME_FLAGS, "--confirm-timing", "--encoding", "cp850"]
    run_study_command(directory / "students.csv", directory / "out", *flags)
    return directory / "out" / "study.permanencia"


def run_score_command(study_path, path, *flags):
    list_flags = ["--out", str(path.with_name("list.xlsx")), "--overwrite", *OVERRIDE_FLAGS]
    return run_command(["score", str(study_path), str(path), *list_flags, *flags])


def test_run_waits_for_an_answer_about_hidden_rows(tmp_path, capsys):
    path = EXPORT_DIRECTORY / "filtered_rows.xlsx"
    flags = ["--outcome", "Dropout", "--positive", "Yes", "--confirm-timing"]
    assert run_command(["run", str(path), "--out", str(tmp_path / "out"), *flags]) == 2
    assert "--hidden-rows exclude" in capsys.readouterr().err
    assert run_inspect_command(capsys, path, "--hidden-rows", "exclude")["rows"] == 20
    assert run_inspect_command(capsys, path, "--hidden-rows", "include")["rows"] == 60


def test_encoding_applies_to_stacked_files(tmp_path, capsys):
    path = EXPORT_DIRECTORY / "dos_encoding.csv"
    copy_path = tmp_path / "copy.csv"
    copy_path.write_bytes(path.read_bytes().replace(b"S1", b"S2"))
    summary = run_inspect_command(capsys, path, "--encoding", "cp850", "--stack", copy_path)
    missing_counts = {column["name"]: column["missing"] for column in summary["columns"]}
    assert (summary["rows"], missing_counts["Situación"]) == (120, 0)


def test_score_takes_the_layout_flags_and_the_encoding_of_the_study(study_path, tmp_path, capsys):
    text = generate_frame(80, 1).drop(columns="result").to_csv(index=False, sep="^")
    (path := tmp_path / "new.csv").write_text(f"Report\n{text}", "cp850")
    flags = ["--separator", "^", "--first-row", "2", "--header-rows", "1", "--last-row", "72"]
    assert run_score_command(study_path, path, *flags) == 0
    assert "Students listed: 70." in capsys.readouterr().out


def test_score_waits_for_an_answer_about_hidden_rows(study_path, tmp_path, capsys):
    generate_frame(80, 1).drop(columns="result").to_excel(path := tmp_path / "a.xlsx", index=False)
    workbook = openpyxl.load_workbook(path)
    for row_number in range(2, 12):
        workbook.active.row_dimensions[row_number].hidden = True
    workbook.save(path)
    assert run_score_command(study_path, path) == 3
    assert "--hidden-rows exclude" in capsys.readouterr().err
    assert run_score_command(study_path, path, "--hidden-rows", "exclude") == 0
    assert "Students listed: 70." in capsys.readouterr().out


def test_follow_up_reads_the_outcomes_with_their_own_flags(study_path, tmp_path, capsys):
    frame = generate_frame(200, 1).assign(student_id=[f"N{index}" for index in range(200)])
    frame.drop(columns="result").to_csv(tmp_path / "new.csv", index=False)
    frame[["student_id", "result"]].to_csv(tmp_path / "later.csv", index=False, sep="^")
    command = ["follow-up", str(study_path), str(tmp_path / "new.csv"), "--json"]
    flags = ["--outcomes-separator", "^", "--outcomes-last-row", "151"]
    assert run_command([*command, *flags]) == 2
    assert "--outcomes." in capsys.readouterr().err
    assert run_command([*command, *flags, "--outcomes", str(tmp_path / "later.csv")]) == 0
    summary = json.loads(capsys.readouterr().out)
    assert (summary["rows"], summary["events"]) == (150, (frame.result[:150] == "Dropout").sum())
