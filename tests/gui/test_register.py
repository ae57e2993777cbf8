import json

import openpyxl
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog

from engine.cli.entry_point import run_command
from engine.config.recipe_file import encode_recipe
from gui.dialogs.grade_points_dialog import GradePointsDialog
from gui.widgets.grid_view import ReportTableView
from tests.engine.outcomes.pipeline_helpers import write_source
from tests.gui.test_wizard import get_column_roles, get_column_values
from tests.registers import (
    build_enrolment_frame,
    compute_expected_counts,
    compute_expected_term_counts,
    list_current_student_ids,
    load_register_config,
    load_register_sample_config,
)
from tests.students import generate_students


def get_visible_dialog(driver):
    (visible_dialog,) = [
        candidate for candidate in driver.window.findChildren(QDialog) if candidate.isVisible()
    ]
    return visible_dialog


def get_counts_by_term(driver):
    """Return {term: (event count, row count) or "unfinished"} from the visible table."""
    driver.wait_until_ready(
        lambda: any(table.isVisible() for table in driver.page.findChildren(ReportTableView))
    )
    table = next(table for table in driver.page.findChildren(ReportTableView) if table.isVisible())
    rows = zip(*(get_column_values(table, column_index) for column_index in range(5)), strict=True)
    return {
        term: rate
        if rate == "unfinished"
        else (int(event_count), int(event_count) + int(non_event_count))
        for term, event_count, non_event_count, _excluded_count, rate in rows
    }


def set_check_state(value_list, value, state=Qt.CheckState.Checked):
    value_list.item(value_list.get_values().index(value)).setCheckState(state)


def test_register_imports_unedited_and_its_recipe_gives_same_counts_in_cli(driver, tmp_path):
    source_path = load_register_config().source.path
    driver.open_file(source_path)
    driver.page.tabs.setCurrentIndex(2)
    driver.click_button(driver.page.source_list.add_sheet_button)
    driver.click_button(get_visible_dialog(driver).accept_button)
    aggregation_dialog = get_visible_dialog(driver)
    driver.click_button(aggregation_dialog.points_button)
    points_dialog = aggregation_dialog.findChild(GradePointsDialog)
    assert points_dialog.point_spins["B+"].value() == 3.3
    points_dialog.point_spins["W"].setValue(0)
    driver.click_button(points_dialog.accept_button)
    driver.click_button(aggregation_dialog.accept_button)
    driver.click_button(driver.page.source_list.add_sheet_button)
    assert get_visible_dialog(driver).degrees_radio.isChecked()
    driver.click_button(get_visible_dialog(driver).accept_button)
    driver.click_next()
    assert get_counts_by_term(driver) == compute_expected_term_counts() | {"2024-2": "unfinished"}
    config, sample_config = driver.document_model.config, load_register_sample_config()
    assert (config.outcome, config.degrees) == (sample_config.outcome, sample_config.degrees)
    assert config.details[0].points["Letter grade"]["W"] == 0
    driver.click_next(2)
    predictors = [
        name for name, role in get_column_roles(driver.page).items() if role == "Predictor"
    ]
    assert {"Mean Letter grade, latest term", "Term of study"} <= set(predictors)
    risk_set_label = driver.page.timing_panel.risk_set_label
    assert f"Students to list today: {len(list_current_student_ids())}." in risk_set_label.text()
    driver.select_option(driver.page.timing_panel.used_at_combo, "When the term's grades are in")
    assert "Students to list today: 0." in risk_set_label.text()
    driver.select_option(driver.page.timing_panel.used_at_combo, "During the term")
    assert driver.window.width() == 1366

    (tmp_path / "recipe.json").write_bytes(encode_recipe(driver.document_model.config))
    flags = ["--recipe", str(tmp_path / "recipe.json"), "--protocol", "quick", "--workers", "1"]
    flags += ["--models", "logistic_regression", "--out", str(tmp_path / "out")]
    assert run_command(["run", source_path, *flags]) == 0
    results = json.loads((tmp_path / "out" / "results.json").read_bytes())
    assert results["predictors"] == predictors
    assert [results["events"], results["rows"]] == list(
        map(sum, zip(*compute_expected_term_counts().values(), strict=True))
    )


def test_horizon_filters_and_term_settings_update_outcome_counts(driver, tmp_path):
    driver.open_file(write_source(tmp_path, build_enrolment_frame())["path"])
    driver.click_next()
    driver.select_option(driver.page.timed_rule_form.each_term_combo, "Each student's entry")
    driver.page.timed_rule_form.term_count_spins["horizon"].setValue(3)
    driver.wait_until_ready()
    assert get_counts_by_term(driver)["2021-2"] == compute_expected_counts(3)["2021-2"]

    driver.page.filters_action.trigger()
    driver.select_option(get_visible_dialog(driver).column_combo, "Entry term")
    get_visible_dialog(driver).minimum_edit.setText("2021-1")
    driver.click_button(get_visible_dialog(driver).accept_button)
    assert min(get_counts_by_term(driver)) == "2021-1"

    driver.page.terms_action.trigger()
    driver.wait_until_ready()
    set_check_state(get_visible_dialog(driver).term_list, "2021-3")
    driver.click_button(get_visible_dialog(driver).accept_button)
    assert get_counts_by_term(driver)["2021-2"] == compute_expected_counts(2)["2021-2"]

    driver.select_option(driver.page.timed_rule_form.status_combos["Dismissed"], "Unknown")
    assert driver.document_model.config.outcome.unknown == ("Dismissed",)
    for rule in ("Stopped enrolling", "A number", "No outcome", "Left within"):
        driver.select_option(driver.page.rule_combo, rule)
        assert not driver.page.error_list.findings


def test_leavers_only_file_exports_descriptive_workbook(driver, tmp_path):
    leavers = build_enrolment_frame().query("Status in ('Withdrawn', 'Dismissed')")
    driver.open_file(write_source(tmp_path, leavers)["path"])
    driver.click_next(3)
    assert not driver.wizard.next_button.isEnabled()
    driver.click_button("Describe the students without a model")
    driver.page.view_tab_bar.setCurrentIndex(1)
    driver.wait_until_ready()
    assert driver.page.description_panel.tabText(0) == "Overview"
    driver.click_next()
    driver.stub_save_dialog(tmp_path / "pack.xlsx")
    driver.click_button(driver.page.save_workbook_button)
    summary = str(list(openpyxl.load_workbook(tmp_path / "pack.xlsx")["Summary"].values))
    assert f"Students who left: {leavers['Student ID'].nunique()}." in summary
    driver.click_button(driver.wizard.back_button)
    assert driver.page.describe_only_checkbox.isChecked()


def test_explicit_outcome_column_hides_controls_of_other_rules(driver, tmp_path):
    driver.open_file(write_source(tmp_path, generate_students())["path"])
    driver.click_next()
    page = driver.page
    assert page.column_combo.isVisible()
    assert not any(
        widget.isVisible()
        for widget in (page.timed_rule_form, page.cutoff_spin, page.leavers_checkbox)
    )
