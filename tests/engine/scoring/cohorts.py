"""Create studies and student lists through the command line."""

import json

import pandas as pd

from engine.cli.entry_point import run_command

OUTCOME_FLAGS = ["--outcome", "result", "--positive", "Dropout"]
FAST_RUN_FLAGS = ["--protocol", "quick", "--models", "logistic_regression", "--workers", "1"]


def run_cli(*arguments):
    return run_command(list(map(str, arguments)))


def create_study_file(data_path, output_directory, *flags):
    assert run_cli("run", data_path, "--out", output_directory, *FAST_RUN_FLAGS, *flags) == 0
    return output_directory / "study.permanencia"


def write_csv(frame, path, **options):
    frame.to_csv(path, index=False, **options)
    return path


def read_student_list(path):
    cells = pd.read_excel(path, header=None, dtype=object, engine="openpyxl")
    header_index = cells.index[cells[0] == "Student"][0]
    return pd.read_excel(
        path, header=header_index, dtype={"Student": str}, engine="openpyxl"
    ).dropna(subset="Probability")


def run_score_command(study_path, cohort_path, output_path, *flags):
    assert (
        run_cli("score", study_path, *filter(None, [cohort_path]), "--out", output_path, *flags)
        == 0
    )
    return read_student_list(output_path)


def run_follow_up_command(capsys, study_path, *arguments):
    capsys.readouterr()
    assert run_cli("follow-up", study_path, *arguments, "--json") == 0
    return json.loads(capsys.readouterr().out)
