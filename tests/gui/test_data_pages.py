import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel, QWidget

import gui.text
from engine.config.study import ColumnRole
from engine.core.messages import Message
from gui.pages.columns.column_table import NAME_COLUMN, ROLE_COLUMN
from gui.widgets.column_names import abbreviate_column_name
from tests.engine.outcomes.pipeline_helpers import write_source
from tests.gui.conftest import find_accessibility_issues, get_column_values
from tests.gui.test_register import get_visible_dialog
from tests.gui.test_wizard import get_column_roles
from tests.registers import build_enrolment_frame, load_register_config

QUESTION_TEMPLATE = (
    "Thinking about your first semester, how far do you agree that the help you had from {} "
    "made it easier for you to go on with your studies at this university?"
)


def write_survey(tmp_path, question_count):
    rng = np.random.default_rng(0)
    answers = {
        QUESTION_TEMPLATE.format(f"{('tutor', 'office')[index % 2]} {index}"): rng.choice(
            ["Yes", "No"], 60
        )
        for index in range(question_count)
    }
    return write_source(tmp_path, {**answers, "Dropout": ["yes", "no"] * 30})["path"]


def get_visible_text(widget):
    return " ".join(label.text() for label in widget.findChildren(QLabel) if label.isVisible())


@pytest.fixture
def lengthened_translations(monkeypatch):
    """Lengthen each translatable message by 30%."""
    original_render_text = gui.text.render_text

    def render_lengthened_text(text, language):
        rendered_text = original_render_text(text, language)
        is_translatable = isinstance(text, Message) and re.search("[a-z]", rendered_text)
        return (
            rendered_text + f" {rendered_text}"[: round(0.3 * len(rendered_text))]
            if is_translatable
            else rendered_text
        )

    monkeypatch.setattr("gui.text.render_text", render_lengthened_text)


def test_controls_fit_and_have_accessible_names_with_longer_translations(
    lengthened_translations, driver, tmp_path
):
    driver.window.resize(1366, 700)

    def assert_accessible(root):
        driver.wait_until_ready()
        assert not list(find_accessibility_issues(root))
        assert root.minimumSizeHint().width() <= root.width() <= 1366
        assert root.height() <= 700

    def assert_dialog_accessible():
        driver.wait_until_ready()
        assert_accessible(visible_dialog := get_visible_dialog(driver))
        return visible_dialog

    for path in (load_register_config().source.path, write_survey(tmp_path, 200)):
        driver.document_model.has_unsaved_changes = False
        driver.window.document_controller.open_path(Path(path))
        driver.wait_until_ready()
        driver.page.preview_table.setCurrentIndex(driver.page.preview_model.index(0, 2))
        driver.qtbot.keyClick(driver.page.preview_table, Qt.Key.Key_Return)
        assert_dialog_accessible().reject()
        driver.page.source_list.aggregate_button.click()
        assert_dialog_accessible().reject()
        for step_index in range(4):
            page = driver.page
            for tab_index in range(page.tabs.count() if step_index != 1 else 0):
                page.tabs.setCurrentIndex(tab_index)
                assert_accessible(page)
            if step_index == 1:
                assert_accessible(page)
                for action in (page.filters_action, page.terms_action):
                    action.trigger()
                    assert_dialog_accessible().reject()
            assert page.mapTo(driver.window, page.rect().bottomRight()).x() < 1366
            if step_index < 3:
                driver.click_next()


def test_column_search_and_bulk_role_change_work_by_keyboard(driver, tmp_path):
    driver.open_file(write_survey(tmp_path, 12))
    driver.click_next(3)
    page, qtbot = driver.page, driver.qtbot
    qtbot.keyClicks(page.search_edit, "OFFICE help")
    assert len(get_column_values(page.column_table, NAME_COLUMN)) == 6
    qtbot.keyClick(page.search_edit, Qt.Key.Key_Return)
    assert page.detail_label.text() == "6 columns selected."
    qtbot.keyClick(page.column_table, Qt.Key.Key_Space)
    menu = page.column_table.menus[ROLE_COLUMN]
    enabled_roles = [action.text() for action in menu.actions() if action.isEnabled()]
    assert "Student ID" not in enabled_roles
    for _step in range(enabled_roles.index("Ignore") + 1):
        qtbot.keyClick(menu, Qt.Key.Key_Down)
    qtbot.keyClick(menu, Qt.Key.Key_Return)
    driver.wait_until_ready()
    ignored_columns = {
        name
        for name, column_config in driver.document_model.config.columns.items()
        if column_config.role is ColumnRole.IGNORE
    }
    assert ignored_columns == {
        QUESTION_TEMPLATE.format(f"office {index}") for index in range(1, 12, 2)
    }

    page.search_edit.setText("nothing like it")
    assert "No column matches the search." in get_visible_text(page.column_table)
    page.search_edit.clear()
    driver.select_option(page.role_filter_combo, "Ignore (6)")
    assert set(get_column_roles(page)) == ignored_columns


def test_suggested_fix_precedes_next_button_in_tab_order(driver, tmp_path):
    driver.open_file(write_source(tmp_path, build_enrolment_frame())["path"])
    driver.click_next()
    widget, focus_chain = driver.page.rule_combo, []
    while widget is not driver.wizard.next_button:
        widget = widget.nextInFocusChain()
        focus_chain.append(widget)
    timed_rule_form = driver.page.timed_rule_form
    fix_button = next(
        control for control in focus_chain if control.property("text") == "That is right"
    )
    focus_indices = [
        focus_chain.index(control)
        for control in (
            timed_rule_form.column_combos["term"],
            timed_rule_form.status_combos["Graduated"],
            fix_button,
        )
    ]
    assert focus_indices == sorted(focus_indices)


def test_widget_count_does_not_scale_with_column_count(driver, tmp_path):
    def count_widgets(column_count):
        cells = pd.DataFrame(np.random.default_rng(1).normal(size=(40, column_count)).round(1))
        frame = cells.add_prefix("Mark ").assign(Dropout=["yes", "no"] * 20)
        driver.open_file(write_source(tmp_path, frame)["path"])
        driver.click_next(3)
        return len(driver.page.findChildren(QWidget))

    assert count_widgets(400) < count_widgets(5) + 200


def test_outcome_page_shows_rule_guidance_when_no_outcome_is_detected(driver, tmp_path):
    driver.open_file(
        write_source(tmp_path, {"Age": range(18, 48), "Town": ["A", "B"] * 15})["path"]
    )
    driver.click_next()
    assert "Which rule fits your file?" in get_visible_text(driver.page)
    driver.page.terms_action.trigger()
    driver.wait_until_ready()
    assert "No column was read as terms" in get_visible_text(get_visible_dialog(driver))


def test_outcome_page_offers_aggregation_for_course_level_rows(driver, tmp_path):
    rows = [
        {
            "Student ID": f"S{student_index:04}",
            "Term": f"{2020 + term_index // 2}-{1 + term_index % 2}",
            "Grade": (student_index + course_index) % 5 + 0.5,
        }
        for student_index in range(240)
        for term_index in range(
            student_index % 4, 6 if student_index % 3 else student_index % 4 + 1
        )
        for course_index in range(3)
    ]
    driver.open_file(write_source(tmp_path, rows)["path"])
    driver.click_next()
    driver.click_button(driver.page.aggregate_button)
    driver.qtbot.keyClick(get_visible_dialog(driver), Qt.Key.Key_Return)
    driver.wait_until_ready()
    assert not driver.page.aggregate_button.isVisible()
    driver.click_next(2)
    assert get_column_roles(driver.page)["Mean Grade, first term"] == "Predictor"


def test_abbreviate_column_name_distinguishes_names_with_common_prefix():
    names = [QUESTION_TEMPLATE.format(subject) for subject in ("tutors", "the library")]
    assert abbreviate_column_name(names, 1).startswith("Thinking about … from the library made")
    assert abbreviate_column_name([names[0], "Age"], 0) == names[0]
