"""End-to-end runs of each published protocol, from source file to workbook."""

import json

import openpyxl
import pytest

from engine.cli.entry_point import run_command
from engine.config.patches import build_column_patch
from engine.config.study import StudyConfig
from tests.files import ROOT, require_public_data
from tests.students import add_term_column, generate_students
from tests.study_driver import StudyDriver

OUTCOME_FLAGS = ["--outcome", "result", "--positive", "Dropout"]


def run_study_command(path, output_directory, *flags):
    assert run_command(["run", str(path), "--out", str(output_directory), *flags]) == 0
    return json.loads((output_directory / "results.json").read_text())


def read_sheet_rows(output_directory, sheet_name):
    values = openpyxl.load_workbook(output_directory / "committee.xlsx")[sheet_name].values
    return [[cell for cell in row if cell is not None] for row in values]


def test_terms_protocol_reports_predictor_and_final_test_tables(tmp_path):
    add_term_column(generate_students(row_count=900), 5).to_csv(tmp_path / "terms.csv", index=False)
    results = run_study_command(
        tmp_path / "terms.csv", tmp_path, *OUTCOME_FLAGS, "--protocol", "terms"
    )
    assert (list(results["models"]), results["tested_rows"]) == (["logistic_regression"], 720)
    rows = read_sheet_rows(tmp_path, "Terms")
    assert ["grade", 5, "Yes"] in rows
    _name, g_mean, sensitivity, specificity, *_bands = next(
        row for row in rows if row[:1] == ["Final test"]
    )
    assert g_mean == pytest.approx((sensitivity * specificity) ** 0.5)


def test_imbalance_protocol_detects_accuracy_paradox_in_school_sample(tmp_path):
    sample_directory = ROOT / "resources" / "samples"
    rule = json.loads((sample_directory / "school.json").read_bytes())["outcome"]
    flags = [
        "--outcome",
        rule["column"],
        "--positive",
        *rule["positive"],
        "--protocol",
        "imbalance",
    ]
    models = ["decision_tree", "decision_tree+undersample"]
    results = run_study_command(
        sample_directory / "school.xlsx", tmp_path, *flags, "--models", *models
    )
    assert results["selected"] == "decision_tree+undersample"
    (paradox,) = [
        finding for finding in results["findings"] if finding["code"] == "accuracy_paradox"
    ]
    assert "flatters Decision tree:" in paradox["message"]
    assert "Kruskal-Wallis" in str(read_sheet_rows(tmp_path, "Imbalance"))


def test_run_on_noise_gives_not_usable_verdict_and_exits_zero(tmp_path):
    generate_students(row_count=333, signal=0).to_csv(tmp_path / "noise.csv", index=False)
    results = run_study_command(
        tmp_path / "noise.csv", tmp_path, *OUTCOME_FLAGS, "--protocol", "quick", "--confirm-timing"
    )
    assert results["verdict"] == "not_usable"
    assert "Not usable" in str(read_sheet_rows(tmp_path, "Risk bands"))


@pytest.mark.parametrize(
    ("validation", "expected"),
    [("term_left_out", [0.615, 0.679, 0.670, 0.672]), ("forward", [0.619, 0.611, 0.672])],
)
def test_oulad_auc_by_term_matches_scikit_learn(validation, expected):
    config = StudyConfig.model_validate(
        {
            "source": {"path": str(require_public_data("oulad/studentInfo.csv"))},
            "outcome": {"rule": "values", "column": "final_result", "positive": ["Withdrawn"]},
            "protocol": {
                "name": "quick",
                "models": ["logistic_regression"],
                "validation": validation,
            },
            **build_column_patch("gender", "disability", "imd_band", role="predictor"),
        }
    )
    driver = StudyDriver(config)
    driver.run_study(None)
    assert driver.get_analysis().leader.metrics_by_split["roc_auc"] == pytest.approx(
        expected, abs=0.01
    )
