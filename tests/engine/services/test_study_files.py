"""Saving and opening through the handlers."""

import io
import json
import shutil
import zipfile
from dataclasses import replace

import numpy as np
import pytest

from engine.api.requests.data import GetImportSummary, TransferConfig
from engine.api.requests.exports import ExportDescription, ExportOptions, ExportResults
from engine.api.requests.lifecycle import ReloadSources
from engine.api.requests.reports import GetDescription, GetResults
from engine.api.requests.scoring import GetListedStudents, GetScoringSummary
from engine.api.requests.study_files import SaveStudy
from engine.core.errors import StaleRunError, StorageError
from engine.core.messages import render_text
from engine.reports.report_builder import build_committee_report, build_officer_report
from tests.engine.scoring.cohorts import write_csv
from tests.registers import load_register_config
from tests.students import add_term_column, create_study_config, generate_students
from tests.study_driver import StudyDriver, read_study

PROTOCOLS = {
    "recommended": {"models": ["logistic_regression", "xgboost", "blend"]},
    "terms": {},
    "imbalance": {"models": ["decision_tree", "decision_tree+smote"]},
    "nested": {"models": ["naive_bayes", "knn"], "repeats": 1},
}
FAST_PROTOCOL = {"name": "quick", "models": ["logistic_regression"]}


def create_driver(directory, **overrides):
    # The addresses are ignored, and so are not saved.
    frame = generate_students().assign(email=lambda frame: frame.student_id + "@a.example")
    config = create_study_config(frame, directory, protocol=FAST_PROTOCOL)
    return StudyDriver(config.apply_patch(overrides))


def get_finding_codes(status):
    return [finding.code for finding in status.findings]


@pytest.fixture
def study_path(tmp_path):
    driver = create_driver(tmp_path)
    driver.run_study()
    return driver.save_study(tmp_path / "study.permanencia")


@pytest.mark.parametrize("name", [*PROTOCOLS, "register"])
def test_study_opens_and_scores_without_its_source_and_without_fitting(name, tmp_path, monkeypatch):
    if name == "register":
        config = load_register_config().apply_patch({"protocol": {"name": "quick"}})
        source_path = shutil.copy(config.source.path, tmp_path / "students.xlsx")
        original = StudyDriver(config.replace_source_path(str(source_path)))
        original.set_scoring(None, override="A test")
    else:
        frame = add_term_column(generate_students(400), 4)
        frame["email"] = frame.student_id + "@a.example"
        protocol = {"name": name, **PROTOCOLS[name]}
        original = StudyDriver(create_study_config(frame, tmp_path, protocol=protocol))
        cohort = generate_students(60, seed=1).drop(columns="result")
        cohort_path = write_csv(cohort, tmp_path / "cohort.csv")
        original.set_scoring(cohort_path, override="A test")
    original.run_study()
    path = original.save_study(tmp_path / "study.permanencia")
    original.config.file_paths[0].unlink()
    monkeypatch.setattr("engine.services.final_models.fit_final_model", None)

    reopened = StudyDriver.open_study(path)
    assert reopened.document == original.document
    assert get_finding_codes(reopened.open_status) == ["source_missing"]
    # Compared as text, since an undefined measure does not equal itself.
    assert repr(reopened.send_request(GetResults)) == repr(original.send_request(GetResults))
    rows = reopened.send_request(GetListedStudents, "", 0, 60)
    assert len(rows) == 60
    assert rows == original.send_request(GetListedStudents, "", 0, 60)
    reopened.send_request(ExportResults, ExportOptions(), path=tmp_path / "committee.xlsx")
    assert path.stat().st_mode & 0o077 == 0
    with zipfile.ZipFile(path) as archive:
        for part in map(archive.read, archive.namelist()):
            assert b"@a.example" not in part
            assert b"engine." not in part
            if part.startswith(b"\x93NUMPY"):
                np.load(io.BytesIO(part), allow_pickle=False)
            else:
                json.loads(part)


def test_moved_study_resolves_its_sources_and_reports_changes(tmp_path):
    (directory := tmp_path / "old").mkdir()
    driver = create_driver(directory)
    driver.run_study()
    driver.set_scoring(write_csv(generate_students(60, seed=1), directory / "cohort.csv"))
    driver.save_study(directory / "study.permanencia")
    directory = directory.rename(tmp_path / "new")

    driver = StudyDriver.open_study(path := directory / "study.permanencia")
    assert driver.document.file_paths == (directory / "students.csv", directory / "cohort.csv")
    assert (driver.open_status.current_run_number, driver.open_status.findings) == (1, ())
    driver.save_study(path)
    for name in ("students.csv", "cohort.csv"):
        write_csv(generate_students(seed=2), directory / name)
    assert get_finding_codes(StudyDriver.open_study(path).open_status) == ["source_changed"] * 2

    directory = directory.rename(tmp_path / "newer")
    driver = StudyDriver.open_study(directory / "study.permanencia")
    assert get_finding_codes(driver.open_status) == ["source_changed"] * 2
    assert driver.document.file_paths == (directory / "students.csv", directory / "cohort.csv")
    assert driver.open_status.current_run_number == 1


def test_source_replaced_before_the_run_is_not_recorded_as_analysed(tmp_path):
    driver = create_driver(tmp_path)
    assert driver.send_request(GetImportSummary).row_count == 160
    write_csv(generate_students(200, seed=1), tmp_path / "students.csv")
    assert get_finding_codes(driver.run_study()) == ["source_changed"]
    assert len(driver.get_analysis().plan.dataset) == 160
    path = driver.save_study(tmp_path / "study.permanencia")
    assert get_finding_codes(StudyDriver.open_study(path).open_status) == ["source_changed"]


def test_reloading_makes_a_run_stale_only_if_the_data_changed(study_path, tmp_path):
    driver = StudyDriver.open_study(study_path)
    assert driver.send_request(ReloadSources).current_run_number == 1
    write_csv(generate_students(200, seed=1), tmp_path / "students.csv")
    assert driver.send_request(ReloadSources).current_run_number is None
    with pytest.raises(StaleRunError):
        driver.send_request(ExportResults, ExportOptions(), path=tmp_path / "committee.pdf")
    assert driver.run_study().current_run_number == 2


def test_presentation_settings_are_not_written_into_the_run(study_path):
    driver = StudyDriver.open_study(study_path)
    driver.patch_config(capacity=0.3)
    assert driver.get_analysis().capacity == 0.3
    study = read_study(driver.save_study(study_path))
    assert (study.document.config.capacity, study.runs[1].analysis.config.capacity) == (0.3, None)


@pytest.mark.parametrize("finding_code", ["source_changed", "source_missing"])
def test_descriptive_study_keeps_its_saved_numbers(tmp_path, finding_code):
    driver = create_driver(tmp_path, describe_only=True)
    expected = repr(driver.send_request(GetDescription))
    path = driver.save_study(tmp_path / "study.permanencia")
    (tmp_path / "students.csv").unlink()
    if finding_code == "source_changed":
        write_csv(generate_students(300, seed=1), tmp_path / "students.csv")

    # Twice, since saving again must not take the new file's numbers either.
    for _attempt in range(2):
        driver = StudyDriver.open_study(path)
        assert get_finding_codes(driver.open_status) == [finding_code]
        assert repr(driver.send_request(GetDescription)) == expected
        driver.send_request(ExportDescription, ExportOptions(), path=tmp_path / "committee.xlsx")
        driver.save_study(path)

    write_csv(generate_students(300, seed=1), tmp_path / "students.csv")
    driver.send_request(ReloadSources)
    assert repr(driver.send_request(GetDescription)) != expected


@pytest.mark.parametrize("has_option_column", [True, False])
def test_reopened_study_does_not_name_an_ignored_rare_option(tmp_path, has_option_column):
    """Format 1 dropped the columns of ignored options, as the second case does."""
    answers = np.resize(["Cost, Work", "Work", "Cost", "Family, Cost", "Family, Work"], 160)
    frame = generate_students().assign(worries=answers)
    frame.loc[3, "worries"] = "Cost, My divorce"
    columns = {"worries": {"tick_all": True}, "worries: My divorce": {"role": "ignore"}}
    driver = StudyDriver(
        create_study_config(frame, tmp_path, protocol=FAST_PROTOCOL, columns=columns)
    )
    driver.run_study()
    analysis = StudyDriver.open_study(driver.save_study(tmp_path / "a.permanencia")).get_analysis()
    data = analysis.prepared_data
    option = data.table.get_column("worries: My divorce")
    if not has_option_column:
        table = replace(
            data.table,
            columns=tuple(column for column in data.table.columns if column is not option),
        )
        analysis = replace(analysis, prepared_data=replace(data, table=table))
    assert "My divorce" in repr(build_officer_report(analysis))
    assert "My divorce" not in repr(build_committee_report(analysis))


def test_second_writer_is_rejected_unless_overwrite_is_set(study_path, tmp_path):
    first, second = StudyDriver.open_study(study_path), StudyDriver.open_study(study_path)
    second.patch_config(smallest_group=30)
    for smallest_group in (15, 20):
        first.patch_config(smallest_group=smallest_group)
        first.save_study(study_path)
    with pytest.raises(StorageError, match="another window or computer"):
        second.save_study(study_path)
    assert read_study(study_path).document.config.smallest_group == 20
    assert {path.name for path in tmp_path.iterdir()} == {"students.csv", study_path.name}
    second.send_request(SaveStudy, True, path=study_path)
    assert read_study(study_path).document.config.smallest_group == 30


def test_source_overwritten_by_cohort_is_scored_with_current_content(tmp_path):
    driver = create_driver(tmp_path)
    driver.run_study()
    path = write_csv(
        generate_students(70, seed=1).drop(columns="result"), tmp_path / "students.csv"
    )
    driver.set_scoring(path)
    assert driver.send_request(GetScoringSummary).student_count == 70


@pytest.mark.parametrize("file_name", ["later.csv", "students.csv"])
def test_config_transfer_reports_what_no_longer_matches(tmp_path, file_name):
    driver = create_driver(tmp_path, timing_confirmed=True)
    driver.send_request(GetImportSummary)
    later = generate_students(seed=3).drop(columns="aid").assign(campus="north")
    later.loc[:9, "result"] = "Transfer"
    config, findings = driver.send_request(
        TransferConfig, str(write_csv(later, tmp_path / file_name))
    )
    messages = {finding.code: render_text(finding.message) for finding in findings}
    assert "“aid”" in messages["columns_gone"]
    assert "“campus”" in messages["columns_new"]
    assert "“Transfer”" in messages["outcome_values_new"]
    assert (config.outcome, config.timing_confirmed) == (driver.config.outcome, False)
