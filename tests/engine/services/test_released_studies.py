"""Studies saved by a released version, against the results and scores that it gave."""

import contextlib
import json

import pandas as pd
import pytest
from python_calamine import CalamineWorkbook

from engine.api.requests.exports import ExportDescription, ExportOptions, ExportResults
from engine.api.requests.reports import GetResults
from engine.api.requests.scoring import ExportStudentList, GetScoringSummary
from engine.config.recipe_file import read_recipe
from engine.core.errors import StaleRunError
from engine.core.messages import LOCALES, _, render_text
from engine.reports.results_json import render_description_json, render_results_json
from engine.services.cohorts import get_student_list
from engine.services.description import get_description
from tests.engine.scoring.cohorts import (
    run_cli,
    run_follow_up_command,
    run_score_command,
    write_csv,
)
from tests.files import FORMAT_1_DIRECTORY, FORMAT_1_STUDY_PATH, copy_released_study
from tests.students import generate_students
from tests.study_driver import StudyDriver, read_study

STUDY_NAMES = sorted(directory.name for directory in FORMAT_1_DIRECTORY.iterdir())


def flatten_json(value, path=""):
    if not isinstance(value, dict | list):
        return {path: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {
        leaf_path: leaf
        for key, item in items
        for leaf_path, leaf in flatten_json(item, f"{path}/{key}").items()
    }


@pytest.mark.parametrize("name", STUDY_NAMES)
def test_released_study_opens_with_its_saved_results(name, tmp_path):
    path = copy_released_study(name, tmp_path)
    expected = json.loads(path.with_name("results.json").read_bytes())
    config = read_recipe(path.with_name("recipe.json"))
    for source_path in config.file_paths:
        (path.parent / source_path).unlink()
    driver = StudyDriver.open_study(path)
    assert driver.config == config
    if config.is_descriptive:
        data = get_description(driver.dispatcher.get_workspace(), config).prepared_data
        actual = json.loads(render_description_json(data, (), "en"))
    else:
        actual = json.loads(render_results_json(driver.get_analysis(), (), "en"))
    del expected["findings"], actual["findings"]
    expected_values, actual_values = flatten_json(expected), flatten_json(actual)
    saved_values = {path: actual_values[path] for path in expected_values}
    assert saved_values == pytest.approx(expected_values, abs=1e-6)


@pytest.mark.parametrize("name", STUDY_NAMES)
def test_released_study_exports_in_every_language(name, tmp_path):
    driver = StudyDriver.open_study(FORMAT_1_DIRECTORY / name / "study.permanencia")
    command_type = ExportDescription if driver.config.is_descriptive else ExportResults
    for language in LOCALES:
        path = tmp_path / f"{language}.xlsx"
        driver.send_request(command_type, ExportOptions(language), path=path)
        with CalamineWorkbook.from_path(path) as workbook:
            assert workbook.sheet_names[0] == render_text(_("Summary"), language)


def test_released_study_of_two_runs_opens_and_scores(tmp_path):
    expected = json.loads(FORMAT_1_STUDY_PATH.with_suffix(".json").read_bytes())
    driver = StudyDriver.open_study(FORMAT_1_STUDY_PATH)
    assert len(driver.send_request(GetResults).runs) == 2
    aucs = {model.spec.name: model.auc.value for model in driver.get_analysis().models}
    assert aucs == pytest.approx(expected["roc_auc"])
    assert [override.reason for override in driver.config.decisions] == expected["reasons"]
    cohort_path = write_csv(
        generate_students(60, seed=1).drop(columns="result"), tmp_path / "cohort.csv"
    )
    driver.set_scoring(cohort_path, override="A test")
    summary = driver.send_request(GetScoringSummary)
    assert (summary.student_count, summary.blocking_finding) == (60, None)
    driver.send_request(ExportResults, ExportOptions(), path=tmp_path / "committee.pdf")


def write_unlabelled_cohort(study_path, directory):
    """Write the study's cohort.csv without its last column, the outcome, and return the path."""
    cohort = pd.read_csv(study_path.with_name("cohort.csv"), dtype=str).iloc[:, :-1]
    return write_csv(cohort, directory / "unlabelled.csv")


def test_register_run_is_validated_again_without_those_already_gone(tmp_path, capsys):
    path = copy_released_study("register", tmp_path)
    assert run_cli("score", path, "--out", tmp_path / "list.xlsx", "--override", "A test") == 3
    assert "Not usable" in capsys.readouterr().err
    old_run, new_run = read_study(path).runs.values()
    assert len(new_run.analysis.plan.dataset) < len(old_run.analysis.plan.dataset)


def test_run_without_a_risk_set_is_validated_again_before_it_scores(tmp_path, capsys):
    path = copy_released_study("history", tmp_path)
    driver = StudyDriver.open_study(path)
    with pytest.raises(StaleRunError, match="students who had already gone"):
        driver.send_request(GetScoringSummary)
    students = run_score_command(path, None, tmp_path / "list.xlsx", "--override", "A test")
    assert "validated again" in capsys.readouterr().err
    old_run, new_run = read_study(path).runs.values()
    assert old_run.analysis.prepared_data.outcome.risk_set is None
    assert new_run.analysis.prepared_data.outcome.risk_set is not None
    source_path = path.parent / driver.config.source.path
    flags = ["--recipe", path.with_name("recipe.json"), "--out", tmp_path / "fresh"]
    with contextlib.chdir(path.parent):
        assert run_cli("run", source_path, *flags, "--workers", "1") == 0
    fresh_path = tmp_path / "fresh" / "study.permanencia"
    assert students.equals(
        run_score_command(fresh_path, None, tmp_path / "fresh.xlsx", "--override", "A test")
    )


def test_run_without_a_risk_set_scores_nobody_if_its_source_has_changed(tmp_path, capsys):
    path = copy_released_study("register", tmp_path)
    with path.with_name("grades.csv").open("a") as stream:
        stream.write("\n")
    assert run_cli("score", path, "--out", tmp_path / "list.xlsx", "--override", "A test") == 2
    assert "“grades.csv”" in capsys.readouterr().err
    assert not (tmp_path / "list.xlsx").exists()


@pytest.mark.parametrize("name", ["allocation", "terms"])
def test_model_with_reproducible_refit_gives_saved_scores(name, tmp_path):
    path = copy_released_study(name, tmp_path)
    content = path.read_bytes()
    cohort_path = path.with_name("survey.xlsx")
    if name == "terms":
        cohort_path = write_unlabelled_cohort(path, tmp_path)
    students = run_score_command(path, cohort_path, tmp_path / "list.xlsx", "--override", "A test")
    selected = json.loads(path.with_name("results.json").read_bytes())["selected"]
    expected = pd.read_csv(path.with_name("scores.csv"), index_col=0, dtype={"student": str})
    actual = dict(zip(students.Student, students.Probability, strict=True))
    assert actual == pytest.approx(expected[selected].to_dict(), abs=1e-3)
    assert path.read_bytes() == content


@pytest.mark.parametrize(
    ("name", "model"), [("xgboost", "xgboost"), ("blend", "blend"), ("blend", "xgboost")]
)
def test_model_with_different_refit_requires_validation_before_scoring(name, model, tmp_path):
    """The last case has no stored reference scores: another model was selected when saving."""
    path = copy_released_study(name, tmp_path)
    driver = StudyDriver.open_study(path)
    driver.patch_config(preference={"model": model, "reason": "A test"})
    driver = StudyDriver.open_study(driver.save_study(path))
    driver.set_scoring(write_unlabelled_cohort(path, tmp_path))
    with pytest.raises(StaleRunError) as error_info:
        driver.send_request(ExportStudentList, "en", path=tmp_path / "list.xlsx")
    assert error_info.value.finding.code == "needs_validation"
    assert not (tmp_path / "list.xlsx").exists()


def test_score_validates_again_without_the_source_and_keeps_the_old_run(tmp_path, capsys):
    path = copy_released_study("xgboost", tmp_path)
    cohort_path, source_path = (
        write_unlabelled_cohort(path, tmp_path),
        path.with_name("students.csv"),
    )
    flags = ["--recipe", path.with_name("recipe.json"), "--out", tmp_path / "fresh"]
    assert run_cli("run", source_path, *flags) == 0
    expected = run_score_command(
        tmp_path / "fresh" / "study.permanencia", cohort_path, tmp_path / "fresh.xlsx"
    )
    source_path.unlink()
    capsys.readouterr()

    assert run_score_command(path, cohort_path, tmp_path / "first.xlsx").equals(expected)
    assert "validated again" in capsys.readouterr().err
    old_run, new_run = read_study(path).runs.values()
    saved_metrics = json.loads(path.with_name("results.json").read_bytes())["models"]["xgboost"]
    assert old_run.analysis.selected_model.auc.value == pytest.approx(saved_metrics["roc_auc"])
    assert new_run.library_versions["XGBoost"] != old_run.library_versions["XGBoost"] == "3.2.0"

    assert run_score_command(path, cohort_path, tmp_path / "second.xlsx").equals(expected)
    assert "validated again" not in capsys.readouterr().err


def test_follow_up_validates_again_and_compares_with_the_new_run(tmp_path, capsys):
    path = copy_released_study("xgboost", tmp_path)
    report = run_follow_up_command(capsys, path, path.with_name("cohort.csv"))
    old_auc, new_auc = (
        run.analysis.selected_model.auc.value for run in read_study(path).runs.values()
    )
    assert report["promised_roc_auc"] == new_auc != old_auc


@pytest.mark.parametrize("name", ["allocation", "blend"])
def test_format_2_study_gives_every_models_saved_scores_without_fitting(name, monkeypatch):
    directory = FORMAT_1_DIRECTORY.with_name("format-2") / name
    monkeypatch.setattr("engine.services.final_models.fit_final_model", None)
    driver = StudyDriver.open_study(directory / "study.permanencia")
    expected = pd.read_csv(directory / "scores.csv", index_col="row_index")
    assert set(expected) == {model.spec.name for model in driver.get_analysis().models}
    for model_name in expected:
        driver.patch_config(preference={"model": model_name, "reason": "A test"})
        workspace = driver.dispatcher.get_workspace()
        scores = get_student_list(workspace, driver.document, is_retrospective=True).cohort_scores
        expected_scores = expected[model_name].to_numpy()[scores.row_indices]
        assert scores.probabilities == pytest.approx(expected_scores, abs=1e-6)
