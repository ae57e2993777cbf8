import os
import shutil

import openpyxl
import pandas as pd
import pytest

from engine.api.autosave_directory import find_abandoned_autosaves, get_autosave_directory
from engine.core.messages import render_text
from engine.core.state_directory import get_state_directory
from gui.dialogs.dialog import ReasonDialog
from gui.pages.results.page import ResultsPage
from tests.engine.scoring.cohorts import read_student_list, write_csv
from tests.files import copy_released_study
from tests.gui.conftest import get_column_values, list_spawned_processes
from tests.students import create_study_config, generate_students
from tests.study_driver import StudyDriver, read_study


def run_quick_protocol(driver, path):
    driver.open_file(path)
    driver.click_next(4)
    driver.click_button(driver.page.protocol_buttons["quick"])
    driver.click_next()


def kill_engine():
    for process in list_spawned_processes():
        is_engine = process.ppid() == os.getpid()
        process.kill()
        if is_engine:
            # Wait for the exit; WNOWAIT leaves the process for the engine client to reap.
            os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)


def abandon_autosave(driver):
    """Copy the autosave under the id of a terminated process, as after a crash."""
    path = get_autosave_directory(driver.document_model.document.study_id).path
    assert not find_abandoned_autosaves()
    shutil.copytree(path, path.with_name(f"{os.getpid()}-1-ended"))


def test_saved_study_opens_at_results_and_prompts_before_discarding_changes(driver, study_path):
    assert isinstance(driver.page, ResultsPage)
    assert not driver.window.isWindowModified()
    driver.go_to_step("Export")
    driver.page.min_group_size_spin.setValue(15)
    assert not driver.window.close()
    driver.click_button("Cancel")
    assert driver.window.isVisible()

    driver.go_to_step("Start")
    driver.click_button(driver.wizard.start_page.sample_buttons["school"])
    driver.click_button("Save")
    assert read_study(study_path).document.config.smallest_group == 15
    assert driver.document_model.file_name == "school.xlsx"
    driver.go_to_step("Start")
    driver.click_button("kept")
    assert driver.document_model.config.smallest_group == 15


def test_opening_damaged_study_keeps_current_study(driver, study_path, tmp_path):
    (tmp_path / "cut.permanencia").write_bytes(study_path.read_bytes()[:5000])
    driver.window.document_controller.open_path(tmp_path / "cut.permanencia")
    driver.wait_until_ready()
    assert driver.wizard.notice_list.findings[0].code == "damaged_study"
    driver.go_to_step("Export")
    driver.go_to_step("Results")
    assert driver.page.section_list.count() > 5


def test_export_to_unwritable_path_offers_retry(driver, study_path, tmp_path):
    driver.go_to_step("Export")
    driver.stub_save_dialog(tmp_path / "away" / "committee.pdf")
    driver.click_button(driver.page.save_pdf_button)
    assert "open in Excel" in driver.message_box.text()
    (tmp_path / "away").mkdir()
    driver.click_button("Retry")
    assert (tmp_path / "away" / "committee.pdf").read_bytes().startswith(b"%PDF")


def test_results_survive_engine_and_application_crashes(driver, tmp_path):
    run_quick_protocol(driver, write_csv(generate_students(), tmp_path / "students.csv"))
    driver.click_next()
    summary = driver.page.section_stack.currentWidget().section
    kill_engine()
    driver.go_to_step("Run")
    driver.go_to_step("Results")
    assert repr(driver.page.section_stack.currentWidget().section) == repr(summary)

    abandon_autosave(driver)
    driver.go_to_step("Start")
    driver.click_button("Recover it")
    driver.click_button("Do not save")
    assert repr(driver.page.section_stack.currentWidget().section) == repr(summary)
    assert driver.window.isWindowModified()

    driver.stub_save_dialog(tmp_path / "study.permanencia")
    driver.window.save_action.trigger()
    driver.wait_until_ready()
    assert "holds student data" in render_text(driver.wizard.notice_list.findings[0].message)
    assert driver.window.close()
    assert not list((get_state_directory() / "recovery").iterdir())


def test_new_cohort_is_matched_rescaled_scored_and_followed_up(driver, study_path, tmp_path):
    cohort = generate_students(300, seed=1).assign(
        student_id=[f"N{index:03}" for index in range(300)]
    )
    altered_cohort = cohort.assign(grade=cohort.grade * 20).rename(columns={"housing": "Vivienda"})
    driver.go_to_step("New cohort")
    page = driver.page
    driver.stub_file_dialog(write_csv(altered_cohort.drop(columns="result"), tmp_path / "new.csv"))
    driver.click_button(page.score_file_button)
    assert page.blocking_finding_list.findings[0].code == "columns_missing"
    driver.select_option(page.file_form.match_combos["housing"], "Vivienda")
    assert page.blocking_finding_list.findings[0].code == "changed_scale"
    assert not page.student_table.isVisible()
    driver.click_button("Divide them by 20")
    assert not page.student_table.isVisible()
    driver.click_button(page.override_button)
    dialog = page.findChild(ReasonDialog)
    driver.qtbot.keyClicks(dialog.reason_edit, "A pilot")
    driver.click_button(dialog.accept_button)

    page.student_table.capacity_spin.setValue(25)
    driver.qtbot.keyClicks(page.student_table.search_edit, "n00")
    driver.wait_until_ready()
    assert sorted(get_column_values(page.student_table.table_view, 0)) == [
        f"N00{index}" for index in range(10)
    ]
    driver.stub_save_dialog(tmp_path / "list.xlsx")
    driver.click_button(page.student_table.save_button)
    student_list = read_student_list(tmp_path / "list.xlsx")
    assert (len(student_list), (student_list.Invited == "Yes").sum()) == (300, 25)

    workbook = openpyxl.load_workbook(tmp_path / "list.xlsx")
    workbook.active.cell(workbook.active.max_row, list(student_list).index("Contacted") + 1, "Yes")
    workbook.save(tmp_path / "list.xlsx")
    driver.click_button(page.student_table.save_button)
    assert "advisers' notes" in driver.message_box.text()
    driver.click_button("Cancel")

    page.tabs.setCurrentWidget(page.follow_up_panel)
    driver.stub_file_dialog(write_csv(cohort[["student_id", "result"]], tmp_path / "later.csv"))
    driver.click_button(page.follow_up_panel.load_outcomes_button)
    driver.stub_file_dialog(tmp_path / "list.xlsx")
    driver.click_button(page.follow_up_panel.load_contacts_button)
    assert page.follow_up_panel.view.metrics["events"] == (cohort.result == "Dropout").sum()
    driver.stub_save_dialog(tmp_path / "follow-up.xlsx")
    driver.click_button(page.follow_up_panel.save_button)
    assert "Follow-up" in openpyxl.load_workbook(tmp_path / "follow-up.xlsx").sheetnames

    # The study stores the cohort path, column matches, capacity, override reason and follow-up.
    driver.window.save_action.trigger()
    driver.wait_until_ready()
    driver.window.document_controller.open_path(study_path)
    driver.wait_until_ready()
    driver.go_to_step("New cohort")
    assert driver.page is not page
    assert driver.page.student_table.capacity_spin.value() == 25
    assert driver.page.follow_up_panel.view.metrics["events"] == (cohort.result == "Dropout").sum()
    driver.stub_save_dialog(tmp_path / "again.xlsx")
    driver.click_button(driver.page.student_table.save_button)
    assert read_student_list(tmp_path / "again.xlsx").equals(student_list)


def test_outdated_model_requires_revalidation_before_scoring(driver, tmp_path):
    path = copy_released_study("xgboost", tmp_path)
    driver.window.document_controller.open_path(path)
    driver.wait_until_ready()
    driver.go_to_step("New cohort")
    page = driver.page
    cohort = pd.read_csv(path.with_name("cohort.csv"), dtype=str).iloc[:, :-1]
    driver.stub_file_dialog(write_csv(cohort, tmp_path / "current.csv"))
    driver.click_button(page.score_file_button)
    assert page.error_list.findings[0].code == "needs_validation"
    assert not page.student_table.isVisible()
    driver.click_button("Validate it again")
    assert driver.page is page
    assert page.student_table.table_view.model().rowCount() == 200
    assert not page.validate_button.isVisible()
    assert [finding.code for finding in driver.wizard.notice_list.findings] == ["validated_again"]
    driver.window.save_action.trigger()
    driver.wait_until_ready()
    assert list(read_study(path).runs) == [1, 2]


def write_cohort(directory, seed):
    cohort = generate_students(60, seed=seed).drop(columns="result")
    return write_csv(cohort, directory / "cohort.csv")


def score_cohort(driver, path):
    driver.go_to_step("New cohort")
    driver.stub_file_dialog(path)
    driver.click_button(driver.page.score_file_button)
    driver.click_button(driver.page.override_button)
    dialog = driver.page.findChild(ReasonDialog)
    driver.qtbot.keyClicks(dialog.reason_edit, "A pilot")
    driver.click_button(dialog.accept_button)


@pytest.mark.parametrize(("seed", "expected_codes"), [(1, []), (2, ["source_changed"])])
def test_restarted_engine_reports_a_changed_cohort(
    driver, study_path, tmp_path, seed, expected_codes
):
    score_cohort(driver, write_cohort(tmp_path, seed=1))
    write_cohort(tmp_path, seed)
    kill_engine()
    driver.page.student_table.capacity_spin.setValue(7)
    driver.wait_until_ready()
    assert [finding.code for finding in driver.wizard.notice_list.findings] == expected_codes


def test_save_commits_the_value_that_is_being_typed(driver, study_path, tmp_path, qtbot):
    score_cohort(driver, write_cohort(tmp_path, seed=1))
    capacity_spin = driver.page.student_table.capacity_spin
    driver.window.activateWindow()
    capacity_spin.setFocus()
    qtbot.waitUntil(capacity_spin.hasFocus)
    capacity_spin.selectAll()
    qtbot.keyClicks(capacity_spin, "17")
    driver.window.save_action.trigger()
    driver.wait_until_ready()
    assert read_study(study_path).document.scoring.capacity == 17


def test_reloading_a_descriptive_study_is_an_unsaved_change(driver, tmp_path):
    config = create_study_config(generate_students(), tmp_path, describe_only=True)
    path = StudyDriver(config).save_study(tmp_path / "study.permanencia")
    write_csv(generate_students(300, seed=1), tmp_path / "students.csv")
    driver.window.document_controller.open_path(path)
    driver.wait_until_ready()
    assert [finding.code for finding in driver.wizard.notice_list.findings] == ["source_changed"]
    driver.document_model.reload_sources()
    driver.wait_until_ready()
    assert not driver.wizard.notice_list.findings
    assert driver.window.isWindowModified()


def test_save_during_open_writes_previous_study(driver, study_path, tmp_path):
    other_path = copy_released_study("terms", tmp_path)
    other_content = other_path.read_bytes()
    driver.window.document_controller.open_path(other_path)
    driver.window.save_action.trigger()
    driver.wait_until_ready()
    saved_study = read_study(study_path)
    assert saved_study.document.config.protocol.name != "terms"
    assert [run.analysis.config.source.path for run in saved_study.runs.values()] == [
        "students.csv"
    ] * 2
    assert driver.document_model.path == other_path
    assert other_path.read_bytes() == other_content


@pytest.fixture
def unwritable_state_directory(driver):
    (get_state_directory() / "recovery").write_text("a file where the directory should be")


def test_runs_survive_engine_crash_with_unwritable_state_directory(
    unwritable_state_directory, driver, study_path, tmp_path
):
    kill_engine()
    driver.window.save_action.trigger()
    driver.wait_until_ready()
    assert len(read_study(study_path).runs) == 2

    run_quick_protocol(driver, write_csv(generate_students(), tmp_path / "new.csv"))
    assert driver.wizard.notice_list.findings[0].code == "autosave_failed"
    kill_engine()
    driver.stub_save_dialog(tmp_path / "new.permanencia")
    driver.window.save_action.trigger()
    driver.wait_until_ready()
    assert len(read_study(tmp_path / "new.permanencia").runs) == 1


def test_save_prompts_when_study_was_modified_externally(driver, study_path, tmp_path):
    other_writer = StudyDriver.open_study(study_path)
    other_writer.patch_config(smallest_group=30)
    other_writer.save_study(study_path)
    driver.document_model.patch_config({"smallest_group": 15})
    driver.window.save_action.trigger()
    driver.wait_until_ready()
    assert "another window or computer" in driver.message_box.text()
    assert driver.window.isWindowModified()
    driver.stub_save_dialog(tmp_path / "mine.permanencia")
    driver.click_button("Save as…")
    assert read_study(study_path).document.config.smallest_group == 30
    assert read_study(tmp_path / "mine.permanencia").document.config.smallest_group == 15


@pytest.mark.parametrize("directory_name", [".", "missing"])
def test_close_waits_for_export_and_is_cancelled_if_export_fails(
    driver, study_path, tmp_path, directory_name
):
    path = tmp_path / directory_name / "committee.pdf"
    driver.go_to_step("Export")
    driver.stub_save_dialog(path)
    driver.click_button(driver.page.save_pdf_button, wait=False)
    assert not driver.window.close()
    driver.wait_until_ready()
    if path.parent.exists():
        assert path.read_bytes().rstrip().endswith(b"%%EOF")
        assert not driver.window.isVisible()
    else:
        assert "could not be saved" in driver.message_box.text()
        assert driver.window.isVisible()


def test_opening_study_after_crash_offers_autosave_recovery(driver, study_path):
    driver.document_model.patch_config({"smallest_group": 15})
    driver.wait_until_ready()
    abandon_autosave(driver)
    driver.window.document_controller.open_path(study_path)
    driver.click_button("Do not save")
    driver.click_button("Recover it")
    assert driver.document_model.config.smallest_group == 15
    assert driver.document_model.path == study_path
    assert driver.document_model.has_current_results
    assert driver.window.isWindowModified()
    driver.window.save_action.trigger()
    driver.wait_until_ready()
    assert read_study(study_path).document.config.smallest_group == 15
    assert not find_abandoned_autosaves()
