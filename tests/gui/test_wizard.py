import subprocess
import sys

import openpyxl
import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QTextDocumentFragment
from PySide6.QtWidgets import QLabel

from engine.config.study import OutcomeLabel
from engine.core.messages import render_text
from gui.dialogs.add_table_dialog import AddTableDialog
from gui.dialogs.column_dialog import ColumnDialog
from gui.dialogs.dialog import ReasonDialog
from gui.pages.columns.column_table import NAME_COLUMN, ROLE_COLUMN
from gui.report.chart_view import ChartWidget
from gui.widgets.grid_view import ReportTableView
from tests.files import EDGE_CASE_DIRECTORY, ROOT, require_public_data
from tests.gui.conftest import get_column_values, list_spawned_processes
from tests.students import generate_students

FAST_MODELS = {"logistic_regression", "naive_bayes", "decision_tree"}


@pytest.fixture
def source_path(tmp_path):
    generate_students().to_excel(tmp_path / "students.xlsx", index=False)
    return tmp_path / "students.xlsx"


def get_column_roles(page):
    role_names = (
        text.removesuffix(" ▾") for text in get_column_values(page.column_table, ROLE_COLUMN)
    )
    return dict(zip(get_column_values(page.column_table, NAME_COLUMN), role_names, strict=True))


def set_role(driver, column_name, role):
    table = driver.page.column_table
    table.selectRow(get_column_values(table, NAME_COLUMN).index(column_name))
    next(action for action in table.menus[ROLE_COLUMN].actions() if action.text() == role).trigger()
    driver.wait_until_ready()


def test_wizard_completes_with_back_navigation_edits_cancellation_and_rerun(
    driver, source_path, tmp_path
):
    event_count = (generate_students().result == "Dropout").sum()
    driver.open_file(source_path)
    assert driver.page.summary_label.text() == "students.xlsx. Rows: 160. Columns: 7."
    assert get_column_values(driver.page.preview_table, 1)[:2] == ["S70000", "S70001"]

    driver.click_next()
    assert driver.page.counts_label.text().startswith(f"Left: {event_count} ")
    driver.click_button(driver.page.value_buttons["Graduate"][OutcomeLabel.UNKNOWN])
    assert not driver.wizard.next_button.isEnabled()
    driver.click_button(driver.page.value_buttons["Graduate"][OutcomeLabel.NON_EVENT])
    driver.click_next(2)
    assert get_column_roles(driver.page)["student_id"] == "Student ID"
    driver.click_next()
    driver.click_button(driver.page.protocol_buttons["nested"])

    # Start all nine models, and cancel when the leaderboard shows the first result.
    driver.click_button(driver.wizard.next_button, wait=False)
    run_page = driver.page
    driver.wait_until_ready(lambda: any(progress.mean_auc for progress in run_page.model_progress))
    assert len(list_spawned_processes()) > 1
    assert not driver.wizard.back_button.isEnabled()
    driver.click_button(run_page.cancel_button)
    assert len(list_spawned_processes()) <= 1
    assert not driver.wizard.next_button.isEnabled()

    driver.click_button(driver.wizard.back_button)
    driver.click_button(driver.page.advanced_checkbox)
    for name, checkbox in driver.page.settings_form.model_checkboxes.items():
        if name not in FAST_MODELS:
            driver.click_button(checkbox)
    driver.click_next()
    assert {
        progress.name
        for progress in run_page.model_progress
        if progress.completed_split_count == 15
    } == FAST_MODELS
    driver.click_next()
    results_page = driver.page
    assert not results_page.stale_notice.isVisible()

    # An edit makes the results stale, and undo makes them current again.
    driver.go_to_step("Columns")
    set_role(driver, "aid", "Ignore")
    driver.go_to_step("Results")
    assert results_page.stale_notice.isVisible()
    driver.go_to_step("Export")
    assert not driver.page.save_workbook_button.isEnabled()
    driver.window.undo_action.trigger()
    driver.wait_until_ready()
    assert driver.page.save_workbook_button.isEnabled()

    driver.go_to_step("Columns")
    set_role(driver, "aid", "Describe only")
    driver.click_next(3)
    assert not results_page.stale_notice.isVisible()
    for section_index in range(results_page.section_list.count()):
        results_page.section_list.setCurrentRow(section_index)
        driver.wait_until_ready()
        assert all(chart.chart_image for chart in results_page.findChildren(ChartWidget))
        if results_page.section_list.item(section_index).text() == "Models":
            table = results_page.section_stack.currentWidget().findChildren(ReportTableView)[0]
            descending_aucs = get_column_values(table, 1)
            table.sortByColumn(1, Qt.SortOrder.AscendingOrder)
            assert get_column_values(table, 1) == descending_aucs[::-1]

    driver.select_option(results_page.model_combo, results_page.model_combo.itemText(2))
    dialog = results_page.findChild(ReasonDialog)
    assert not dialog.accept_button.isEnabled()
    driver.qtbot.keyClicks(dialog.reason_edit, "The committee knows this one")
    driver.click_button(dialog.accept_button)

    driver.click_next()
    driver.stub_save_dialog(source_path)
    driver.click_button(driver.page.save_workbook_button)
    assert "the study's own data" in driver.message_box.text()
    driver.stub_save_dialog(tmp_path / "committee.xlsx")
    driver.click_button("Save as…")
    workbook = openpyxl.load_workbook(tmp_path / "committee.xlsx")
    assert "The committee knows this one" in str(list(workbook["Summary"].values))
    assert "Describe only" in next(row for row in workbook["Method"].values if row[0] == "aid")


def test_label_override_requires_reason_and_can_be_undone(driver):
    driver.open_file(EDGE_CASE_DIRECTORY / "allocation.csv")
    driver.click_next(2)
    audit_page = driver.page

    def get_final_label_of_a11():
        student_ids = get_column_values(audit_page.table_view, 1)
        return get_column_values(audit_page.table_view, audit_page.table_model.columnCount() - 2)[
            student_ids.index("A11")
        ]

    assert "A1" not in get_column_values(audit_page.table_view, 1)
    assert get_final_label_of_a11() == "Unknown"
    audit_page.table_view.selectRow(get_column_values(audit_page.table_view, 1).index("A11"))
    driver.select_option(audit_page.label_combo, "Has the profile")
    assert not audit_page.override_button.isEnabled()
    driver.qtbot.keyClicks(audit_page.reason_edit, "Checked on the paper form")
    driver.click_button(audit_page.override_button)
    assert get_final_label_of_a11() == "Has the profile"

    driver.click_button(driver.wizard.back_button)
    assert "Unknown, and left out: 0." in driver.page.counts_label.text()
    driver.click_next()
    driver.click_button(audit_page.undo_button)
    assert get_final_label_of_a11() == "Unknown"

    driver.click_next()
    assert not driver.wizard.next_button.isEnabled()
    assert "too_few_events" in [finding.code for finding in driver.page.finding_list.findings]


def test_corrupt_file_and_engine_crash_show_errors_and_window_recovers(
    driver, source_path, tmp_path
):
    (tmp_path / "broken.xlsx").write_bytes(source_path.read_bytes()[:900])
    driver.open_file(tmp_path / "broken.xlsx")
    assert "broken.xlsx" in render_text(driver.page.error_list.findings[0].message)
    assert not driver.wizard.next_button.isEnabled()

    driver.open_file(source_path)
    driver.click_next(3)
    set_role(driver, "aid", "Ignore")
    for process in list_spawned_processes():
        process.kill()
    driver.click_button(driver.wizard.back_button)
    assert driver.page.error_list.findings[0].code == "engine_stopped"
    driver.go_to_step("Columns")
    assert get_column_roles(driver.page)["aid"] == "Ignore"


def test_column_dialog_merges_and_reorders_levels(driver, source_path):
    driver.open_file(source_path)
    driver.page.preview_table.horizontalHeader().sectionDoubleClicked.emit(5)
    driver.wait_until_ready()
    dialog = driver.page.findChild(ColumnDialog)
    dialog.level_list.item(1).setSelected(True)
    driver.click_button(dialog.merge_button)
    driver.click_button(dialog.move_down_button)
    driver.click_button(dialog.accept_button)
    frequent_level, rare_level = generate_students().housing.value_counts().drop("rented").index
    column_config = driver.document_model.config.get_column_config("housing")
    assert (column_config.merges, column_config.order) == (
        {rare_level: frequent_level},
        ("rented", frequent_level),
    )
    assert set(get_column_values(driver.page.preview_table, 5)) == {frequent_level, "rented", ""}


def test_oulad_files_join_and_leaking_column_is_ignored(driver):
    driver.open_file(require_public_data("oulad/studentInfo.csv"))
    driver.page.tabs.setCurrentIndex(2)
    driver.stub_file_dialog(require_public_data("oulad/studentRegistration.csv"))
    driver.click_button(driver.page.source_list.add_file_button)
    driver.click_button(driver.page.findChild(AddTableDialog).accept_button)
    assert driver.page.summary_label.text() == "studentInfo.csv. Rows: 32,593. Columns: 14."
    texts = [text.text() for text in driver.page.source_list.findChildren(QLabel)]
    assert any(text.startswith("Rows matched: 32,593. Rows with no match: 0.") for text in texts)
    driver.click_next()
    assert driver.page.counts_label.text().startswith("Left: 10,156 ")
    driver.click_next(2)
    assert get_column_roles(driver.page)["id_student"] == "Student ID"
    assert get_column_roles(driver.page)["date_unregistration"] == "Ignore"
    assert "repeated_students" in [finding.code for finding in driver.page.finding_list.findings]


def test_cell_text_is_displayed_literally(driver):
    path = EDGE_CASE_DIRECTORY / "text-stays-text.xlsx"
    expected_texts = [
        row[1] for row in openpyxl.load_workbook(path).active.iter_rows(min_row=2, values_only=True)
    ]
    driver.open_file(path)
    preview_model = driver.page.preview_model
    assert get_column_values(driver.page.preview_table, 2) == expected_texts
    tooltips = [
        preview_model.index(row, 2).data(Qt.ItemDataRole.ToolTipRole)
        for row in range(len(expected_texts))
    ]
    assert [
        QTextDocumentFragment.fromHtml(tooltip).toPlainText() for tooltip in tooltips
    ] == expected_texts
    driver.click_next()
    formats = {label.textFormat() for label in driver.window.findChildren(QLabel)}
    assert formats == {Qt.TextFormat.PlainText}


def test_synthetic_notice_is_visible_only_for_samples(driver, source_path):
    driver.click_button(driver.wizard.start_page.sample_buttons["school"])
    assert driver.wizard.synthetic_notice.isVisible()
    driver.open_file(source_path)
    assert not driver.wizard.synthetic_notice.isVisible()


def test_gui_application_imports_no_numerical_library():
    script = (
        "import sys, gui.application; print({'numpy', 'pandas', 'matplotlib'} & set(sys.modules))"
    )
    output = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True)
    assert output.strip() == "set()"
