import openpyxl
import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QLabel

from engine.core.messages import render_text
from engine.core.palette import DARK_PALETTE
from gui.dialogs.error_dialog import ErrorDialog
from gui.dialogs.help_dialog import HelpDialog
from gui.report.chart_view import ChartWidget
from gui.theme import get_active_palette
from gui.widgets.grid_view import ReportTableView
from tests.engine.scoring.cohorts import write_csv
from tests.files import EDGE_CASE_DIRECTORY, ROOT
from tests.gui.conftest import find_accessibility_issues, get_column_values
from tests.students import generate_students


def trigger_menu_action(driver, menu, action_text):
    next(action for action in menu.actions() if action.text() == action_text).trigger()
    driver.wait_until_ready()


def show_section(driver, title):
    section_list = driver.page.section_list
    section_list.setCurrentItem(section_list.findItems(title, Qt.MatchFlag.MatchExactly)[0])
    driver.wait_until_ready()
    return driver.page.section_stack.currentWidget()


def test_clean_file_exports_workbook_and_pdf_in_ten_clicks(driver, tmp_path):
    driver.stub_file_dialog(write_csv(generate_students(), tmp_path / "students.csv"))
    driver.click_button(driver.wizard.start_page.open_button)
    driver.click_next(7)
    driver.qtbot.keyClicks(driver.page.letterhead_form.office_edit, "Retention Office")
    for save_button, file_name in (
        (driver.page.save_workbook_button, "pack.xlsx"),
        (driver.page.save_pdf_button, "pack.pdf"),
    ):
        driver.stub_save_dialog(tmp_path / file_name)
        driver.click_button(save_button)
    assert "Retention Office" in str(
        list(openpyxl.load_workbook(tmp_path / "pack.xlsx").active.values)
    )
    assert (tmp_path / "pack.pdf").read_bytes().startswith(b"%PDF")


def test_language_and_theme_switch_at_runtime_and_export_language_is_independent(
    driver, study_path, tmp_path
):
    driver.go_to_step("Export")
    trigger_menu_action(driver, driver.window.language_menu, "Español")
    assert driver.wizard.back_button.text() == "Atrás"
    trigger_menu_action(driver, driver.window.theme_menu, "Oscuro")
    assert get_active_palette() is DARK_PALETTE
    driver.select_option(driver.page.letterhead_form.language_combo, "Português")
    driver.stub_save_dialog(tmp_path / "pack.xlsx")
    driver.click_button(driver.page.save_workbook_button)
    assert openpyxl.load_workbook(tmp_path / "pack.xlsx").sheetnames[0] == "Resumo"
    assert not driver.window.isWindowModified()


@pytest.mark.parametrize("language", ["Español", "Português (Brasil)"])
def test_start_and_post_run_pages_are_accessible_and_have_help(driver, study_path, language):
    trigger_menu_action(driver, driver.window.language_menu, language)
    for step_index in (0, 6, 7, 8, 9):
        driver.wizard.go_to_step(step_index)
        driver.wait_until_ready()
        assert not list(find_accessibility_issues(driver.window))
        driver.click_button(driver.wizard.help_button)
        (help_dialog,) = [
            dialog for dialog in driver.window.findChildren(HelpDialog) if dialog.isVisible()
        ]
        assert len(help_dialog.findChildren(QLabel)) >= 5
        help_dialog.close()


def test_results_support_chart_tooltip_chart_export_and_table_copy(driver, study_path, tmp_path):
    section = show_section(driver, "Models")
    chart, table = section.findChild(ChartWidget), section.findChild(ReportTableView)
    anchor = chart.chart_image.tooltip_anchors[0]
    assert get_column_values(table, 1)[0] in chart.get_tooltip_at(
        QPointF(anchor.x + 3, anchor.y - 3)
    )
    assert chart.get_tooltip_at(QPointF(-99, -99)) == ""
    save_button = next(
        button
        for button in section.findChildren(type(driver.wizard.next_button))
        if "Save" in button.text()
    )
    for file_name, signature in (("figure.svg", b"<?xml"), ("figure.png", b"\x89PNG")):
        driver.stub_save_dialog(tmp_path / file_name)
        driver.click_button(save_button)
        assert (tmp_path / file_name).read_bytes().startswith(signature)
    driver.qtbot.keyClick(table, Qt.Key.Key_C, Qt.KeyboardModifier.ControlModifier)
    lines = [line.split("\t") for line in QGuiApplication.clipboard().text().splitlines()]
    assert [line[0] for line in lines] == ["Model", *get_column_values(table, 0)]
    assert "ROC AUC" in map(render_text, driver.page.get_visible_glossary())


def test_copied_preview_escapes_formulas(driver):
    driver.open_file(EDGE_CASE_DIRECTORY / "text-stays-text.xlsx")
    driver.page.preview_table.copy_selection()
    driver.wait_until_ready()
    cells = QGuiApplication.clipboard().text().replace("\r\n", "\t").split("\t")
    assert any(cell.lstrip('"').startswith("'=") for cell in cells)
    assert not any(cell.lstrip('"').startswith("=") for cell in cells)


def test_unexpected_error_shows_one_dialog_without_student_data(driver, study_path):
    def raise_key_error(_responses):
        raise KeyError("S70001 Maria")

    for topic in range(2):
        driver.window.engine_client.submit_queries(
            driver.window, [], raise_key_error, print, topic=topic
        )
    driver.wait_until_ready()
    (dialog,) = driver.window.findChildren(ErrorDialog)
    dialog_text = dialog.report_edit.toPlainText() + str(
        [label.text() for label in dialog.findChildren(QLabel)]
    )
    assert "KeyError" in dialog_text
    assert "S70001" not in dialog_text
    assert str(ROOT) not in dialog_text
    dialog.accept()
    assert driver.document_model.has_current_results


def test_results_page_survives_repeated_rebuilds(driver, study_path):
    """Dangling wrappers of freed layout items would corrupt memory on a rebuild."""
    for iteration in range(12):
        driver.go_to_step("Export")
        driver.go_to_step("Results")
        driver.page.section_list.setCurrentRow(iteration % 5)
    driver.wait_until_ready()
    assert driver.page.section_stack.count() == driver.page.section_list.count() > 5
