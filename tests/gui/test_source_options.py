"""Tests of the controls that say how a file is read."""

import openpyxl

from tests.engine.tables.readers.test_exports import EXPORT_DIRECTORY
from tests.gui.conftest import find_accessibility_issues
from tests.students import generate_students


def test_encoding_is_chosen_for_a_file_that_fails_to_decode(driver, tmp_path):
    path = tmp_path / "dos.csv"
    path.write_bytes((EXPORT_DIRECTORY / "dos_encoding.csv").read_bytes() + b"S2,\x90xito,20\n")
    driver.window.document_controller.open_path(path)
    driver.wait_until_ready()
    page = driver.page
    assert page.error_list.findings[0].code == "wrong_kind_of_file"
    assert page.encoding_combo.isVisible()
    driver.select_option(page.encoding_combo, "DOS (850)")
    assert driver.document_model.config.source.encoding == "cp850"
    assert "Rows: 61" in page.summary_label.text()
    assert not list(find_accessibility_issues(driver.window))


def test_cohort_form_sets_the_rows_and_answers_about_hidden_ones(driver, study_path, tmp_path):
    path = tmp_path / "new.xlsx"
    generate_students(80, seed=1).drop(columns="result").to_excel(path, index=False)
    workbook = openpyxl.load_workbook(path)
    workbook.active.row_dimensions[5].hidden = True
    workbook.save(path)
    driver.go_to_step("New cohort")
    page = driver.page
    driver.stub_file_dialog(path)
    driver.click_button(page.score_file_button)
    assert page.blocking_finding_list.findings[0].code == "hidden_rows"
    driver.click_button("Read only the visible rows")
    form = page.file_form.source_form
    form.expand_checkbox.setChecked(True)
    form.last_row_spin.setValue(71)
    driver.wait_until_ready()
    source = page.scoring_config.source
    assert (source.hidden_rows, source.last_row) == ("exclude", 71)
    assert page.blocking_finding_list.findings[0].code == "override_needed"
    assert not list(find_accessibility_issues(driver.window))
