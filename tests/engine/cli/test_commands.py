import json
import subprocess
import sys

import openpyxl
import pytest

from engine.cli.entry_point import run_command
from tests.files import EDGE_CASE_DIRECTORY, ROOT, require_public_data
from tests.students import PREDICTOR_NAMES, generate_students

OUTCOME_FLAGS = ["--outcome", "result", "--positive", "Dropout"]
FAST_RUN_FLAGS = [
    "--protocol",
    "nested",
    "--models",
    "logistic_regression",
    "--repeats",
    "1",
    "--workers",
    "1",
]


def run_study_command(path, output_directory, *flags):
    assert (
        run_command(
            ["run", str(path), "--out", str(output_directory), *FAST_RUN_FLAGS, *map(str, flags)]
        )
        == 0
    )
    return json.loads((output_directory / "results.json").read_text())


def run_inspect_command(capsys, path, *flags):
    assert run_command(["inspect", str(path), "--json", *map(str, flags)]) == 0
    return json.loads(capsys.readouterr().out)


@pytest.fixture
def source_path(tmp_path):
    generate_students().to_excel(tmp_path / "students.xlsx", index=False)
    return tmp_path / "students.xlsx"


def test_inspect_json_describes_each_column(source_path, capsys):
    frame, summary = generate_students(), run_inspect_command(capsys, source_path)
    columns = {column.pop("name"): column for column in summary["columns"]}
    assert summary["rows"] == 160
    assert columns["attendance"] == {
        "kind": "number",
        "missing": frame.attendance.isna().sum(),
        "distinct": frame.attendance.nunique(),
        "min": frame.attendance.min(),
        "max": frame.attendance.max(),
    }
    assert (columns["student_id"]["kind"], columns["housing"]["min"]) == ("identifier", None)


def test_run_from_other_working_directory_writes_workbook_and_results(source_path, tmp_path):
    command = [
        sys.executable,
        ROOT / "main.py",
        "run",
        source_path.name,
        "--out",
        "out",
        *OUTCOME_FLAGS,
        *FAST_RUN_FLAGS,
    ]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    results = json.loads((tmp_path / "out" / "results.json").read_text())
    assert (results["rows"], results["events"]) == (
        160,
        (generate_students().result == "Dropout").sum(),
    )
    assert (results["predictors"], results["selected"]) == (PREDICTOR_NAMES, "logistic_regression")
    assert f"{results['models']['logistic_regression']['roc_auc']:.3f}" in process.stdout
    assert "Risk bands" in openpyxl.load_workbook(tmp_path / "out" / "committee.xlsx").sheetnames


def test_saved_recipe_gives_same_results_on_reformatted_file(source_path, tmp_path):
    frame = generate_students()
    altered_frame = frame[frame.columns[::-1]].assign(
        housing=frame.housing.str.upper(), result=frame.result + " "
    )
    altered_frame = altered_frame.rename(columns=str.upper)
    text = (
        "Listado de estudiantes\n\n"
        + altered_frame.to_csv(sep=";", decimal=",", index=False)
        + "\n\n"
    )
    (tmp_path / "untidy.csv").write_text(text, encoding="cp1252")
    expected = run_study_command(
        source_path, tmp_path / "clean", *OUTCOME_FLAGS, "--exclude", "aid"
    )
    actual = run_study_command(
        tmp_path / "untidy.csv", tmp_path / "again", "--recipe", tmp_path / "clean" / "recipe.json"
    )
    assert "AID" not in actual["predictors"]
    assert actual["models"] == expected["models"]


def test_leaking_column_is_excluded_even_if_listed_in_predictors(tmp_path):
    frame = generate_students()
    frame["final_code"] = frame.result.map({"Dropout": "X", "Graduate": "Y"})
    frame.to_csv(tmp_path / "leaky.csv", index=False)
    flags = [*OUTCOME_FLAGS, "--predictors", "grade", "final_code", "--confirm-timing"]
    assert run_study_command(tmp_path / "leaky.csv", tmp_path / "out", *flags)["predictors"] == [
        "grade"
    ]


def test_survey_sample_run_is_audited_and_marked_synthetic(tmp_path):
    sample_directory = ROOT / "resources" / "samples"
    column = json.loads((sample_directory / "survey.json").read_bytes())["outcome"]["column"]
    results = run_study_command(sample_directory / "survey.xlsx", tmp_path, "--allocation", column)
    assert (results["rows"], results["events"], results["audit"]["changed"]) == (333, 256, 21)
    workbook = openpyxl.load_workbook(tmp_path / "committee.xlsx")
    assert all("Synthetic" in sheet["A2"].value for sheet in workbook)


def test_uci_697_gives_the_published_logistic_auc(tmp_path, capsys):
    path = require_public_data("uci697/data.csv")
    names = [column["name"] for column in run_inspect_command(capsys, path)["columns"][:-1]]
    flags = [
        "--outcome",
        "Target",
        "--positive",
        "Dropout",
        "--predictors",
        *names,
        "--numbers",
        *names,
    ]
    results = run_study_command(path, tmp_path, *flags)
    assert (results["rows"], results["events"], len(results["predictors"])) == (4424, 1421, 36)
    # Measured with plain scikit-learn on the same splits.
    assert results["models"]["logistic_regression"]["roc_auc"] == pytest.approx(0.918, abs=0.0005)


@pytest.mark.parametrize(
    ("flags", "expected_text"),
    [
        (["--outcome", "reslt", "--positive", "Dropout"], "result"),
        (["--outcome", "result", "--positive", "Left"], "Graduate"),
        (["--outcome", "result"], "--positive"),
        (["--positive", "Dropout"], "--outcome"),
        ([], "--outcome"),
        ([*OUTCOME_FLAGS, "--sheet", "Notas"], "Notas"),
        ([*OUTCOME_FLAGS, "--protocol", "nested", "--models", "svm"], "naive_bayes"),
        ([*OUTCOME_FLAGS, "--repeats", "0"], "repeats"),
        ([*OUTCOME_FLAGS, "--exclude", *PREDICTOR_NAMES], "predict"),
        (["--outcome", "programme", "--positive", "zoology"], "10"),
        ([*OUTCOME_FLAGS, "--recipe", "nowhere.json"], "nowhere.json"),
    ],
)
def test_invalid_input_exits_2_and_reports_cause(
    source_path, tmp_path, capsys, flags, expected_text
):
    assert run_command(["run", str(source_path), "--out", str(tmp_path / "out"), *flags]) == 2
    assert expected_text in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_unwritable_output_directory_is_rejected_before_run(source_path, capsys):
    assert (
        run_command(["run", str(source_path), "--out", str(source_path / "out"), *OUTCOME_FLAGS])
        == 2
    )
    assert "ROC AUC" not in capsys.readouterr().err


def test_ambiguous_decimal_separator_blocks_run_until_flag_is_given(tmp_path, capsys):
    frame = generate_students()[["housing", "result"]]
    frame["income"] = [
        f"{1 + row_index % 9}.{100 + 37 * row_index % 900}" for row_index in range(160)
    ]
    frame.to_csv(tmp_path / "income.csv", sep=";", index=False)
    assert (
        run_command(["run", str(tmp_path / "income.csv"), "--out", str(tmp_path), *OUTCOME_FLAGS])
        == 2
    )
    assert '--decimal-comma "income"' in capsys.readouterr().err
    assert (
        run_inspect_command(capsys, tmp_path / "income.csv", "--decimal-comma", "income")[
            "columns"
        ][2]["min"]
        > 1000
    )


def test_inspect_prints_row_tally_and_findings(capsys):
    assert run_command(["inspect", str(EDGE_CASE_DIRECTORY / "title-and-total.xlsx")]) == 0
    stdout = capsys.readouterr().out
    assert "Notas Cálculo" in stdout
    assert "D10" in stdout
