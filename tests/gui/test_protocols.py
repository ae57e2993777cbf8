import openpyxl
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel

from engine.config.patches import build_column_patch
from gui.pages.protocol.protocol_settings import HyperparameterGridDialog
from gui.pages.results.capacity_slider import CapacitySlider
from gui.widgets.grid_view import ReportTableView
from tests.gui.test_wizard import get_column_values
from tests.students import add_term_column, generate_students


@pytest.fixture
def protocol_page_factory(driver, tmp_path):
    """Return a function that opens `frame`, applies `patch` and returns the Protocol page."""

    def open_protocol_page(frame, patch=None):
        frame.to_csv(tmp_path / "students.csv", index=False)
        driver.open_file(tmp_path / "students.csv")
        driver.document_model.patch_config(patch or {})
        driver.wait_until_ready()
        driver.click_next(4)
        return driver.page

    return open_protocol_page


def open_section(driver, title):
    section_list = driver.page.section_list
    section_list.setCurrentItem(section_list.findItems(title, Qt.MatchFlag.MatchExactly)[0])
    driver.wait_until_ready()
    return driver.page.section_stack.currentWidget()


def get_lead_text(section):
    return section.findChild(QLabel).text()


def test_unsupported_protocol_is_disabled_with_reason(driver, protocol_page_factory):
    page = protocol_page_factory(generate_students())
    assert page.protocol_buttons["recommended"].isChecked()
    assert "random groups" in page.suggestion_label.text()
    assert not page.protocol_buttons["terms"].isEnabled()
    assert "role Term" in page.protocol_summary_labels["terms"].text()
    driver.click_button(page.advanced_checkbox)
    driver.select_option(page.settings_form.validation_combo, "Each term from the terms before")
    assert not driver.wizard.next_button.isEnabled()
    assert page.error_list.findings[0].code == "no_terms"


def test_grid_dialog_rejects_invalid_value_and_stores_valid_grid(driver, protocol_page_factory):
    page = protocol_page_factory(add_term_column(generate_students(row_count=400), 4))
    assert [split_row.name for split_row in page.split_diagram.split_rows] == [
        "2020-2",
        "2021-1",
        "2021-2",
    ]
    driver.click_button(page.advanced_checkbox)
    driver.click_button(page.settings_form.model_checkboxes["random_forest"])
    assert driver.document_model.config.protocol.models == ("logistic_regression", "xgboost")
    page.settings_form.grid_buttons["xgboost"].click()
    dialog = page.findChild(HyperparameterGridDialog)
    dialog.value_edits["max_depth"].setText("2; deep")
    driver.click_button(dialog.accept_button)
    assert dialog.error_list.findings[0].code == "bad_setting"
    dialog.value_edits["max_depth"].setText("2; unlimited")
    dialog.value_edits["learning_rate"].setText("0,1")
    driver.click_button(dialog.accept_button)
    grid = driver.document_model.config.protocol.grids["xgboost"]
    assert (grid["max_depth"], grid["learning_rate"]) == ((2, None), (0.1,))


def test_comparing_prediction_times_gives_one_selectable_run_per_time(
    driver, protocol_page_factory, tmp_path
):
    availability_patch = build_column_patch("grade", "attendance", known="first_term")
    protocol_patch = {"protocol": {"models": ["logistic_regression"], "repeats": 1}}
    page = protocol_page_factory(
        generate_students(row_count=600), availability_patch | protocol_patch
    )
    driver.click_button(page.compare_times_checkbox)
    driver.click_next(2)
    results_page = driver.page
    runs_section = open_section(driver, "Runs")
    assert get_lead_text(runs_section).endswith(": after the first term.")
    entry_auc, first_term_auc = (
        float(text[:5]) for text in get_column_values(runs_section.findChild(ReportTableView), 2)
    )
    assert entry_auc < 0.7 < first_term_auc

    capacity_section = open_section(driver, "Capacity")
    assert get_lead_text(capacity_section).startswith("Inviting 60 of 600")
    slider = capacity_section.findChild(CapacitySlider).slider
    driver.qtbot.keyClick(slider, Qt.Key.Key_PageUp)
    assert get_lead_text(capacity_section).startswith("Inviting 120 of 600")
    driver.wait_until_ready(lambda: driver.document_model.config.capacity == 0.2)
    driver.wait_until_ready()
    assert not results_page.stale_notice.isVisible()

    driver.select_option(results_page.run_combo, "1.")
    assert driver.document_model.config.used_at == "entry"
    assert not results_page.stale_notice.isVisible()
    driver.click_next()
    driver.stub_save_dialog(tmp_path / "committee.xlsx")
    driver.click_button(driver.page.save_workbook_button)
    assert "Runs" in openpyxl.load_workbook(tmp_path / "committee.xlsx").sheetnames
