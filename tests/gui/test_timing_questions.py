"""Confirming the timing by answering questions about the columns that carry the model."""

import numpy as np
from PySide6.QtWidgets import QPushButton

from tests.engine.outcomes.pipeline_helpers import write_source
from tests.gui.test_wizard import get_column_roles
from tests.students import generate_students


def answer_first_question(driver, answer):
    buttons = driver.page.timing_questions.findChildren(QPushButton)
    driver.click_button(
        next(item for item in buttons if item.isVisible() and item.text().startswith(answer))
    )


def list_asked_columns(driver):
    return [question.column_name for question in driver.page.timing_questions.open_questions]


def test_timing_is_confirmed_only_while_every_question_is_answered(driver, tmp_path):
    frame = generate_students(900)
    noise = np.random.default_rng(0).normal(size=len(frame))
    frame["tutoring"] = (noise - 2 * (frame.result == "Dropout")).round(2)
    driver.open_file(write_source(tmp_path, frame)["path"])
    driver.click_next(3)
    assert list_asked_columns(driver)[:2] == ["tutoring", "grade"]
    answer_first_question(driver, "It was updated later")
    assert get_column_roles(driver.page)["tutoring"] == "Ignore"
    assert list_asked_columns(driver) == ["grade", "housing"]
    answer_first_question(driver, "It is as it was")
    assert not driver.document_model.config.timing_confirmed
    answer_first_question(driver, "It is as it was")
    assert driver.document_model.config.timing_confirmed

    driver.document_model.patch_config({"columns": {"tutoring": {"role": None}}})
    driver.wait_until_ready()
    assert list_asked_columns(driver) == ["tutoring"]
    assert not driver.document_model.config.timing_confirmed
