"""The evidence in the questions about each column's timing."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from engine.analysis.screening import screen_predictors
from engine.api.requests.runs import GetTimingQuestions
from engine.core.messages import render_text
from tests.registers import load_register_sample_config
from tests.students import create_dataset, create_study_config, generate_students
from tests.study_driver import StudyDriver


def test_only_informative_predictor_has_its_own_auc_and_leaves_chance_without_it(tmp_path):
    frame = generate_students(4000, signal=0)
    event_mask = frame.result == "Dropout"
    frame["grade"] -= 0.7 * event_mask
    dataset = create_dataset(frame, tmp_path)
    effect = screen_predictors(dataset, range(len(dataset.features)))[0]
    assert dataset.features[effect.feature_index].name == "grade"
    assert effect.auc == pytest.approx(roc_auc_score(event_mask, -frame.grade), abs=0.03)
    assert effect.auc_without == pytest.approx(0.5, abs=0.04)


def test_question_about_a_category_gives_the_rates_of_its_telling_level(tmp_path):
    frame = generate_students(1000, signal=0, has_missing_values=False)
    event_mask = frame.result == "Dropout"
    moved_mask = np.random.default_rng(1).random(len(frame)) < np.where(event_mask, 0.6, 0.15)
    frame.loc[moved_mask, "housing"] = "hall"
    driver = StudyDriver(create_study_config(frame, tmp_path))
    question = driver.send_request(GetTimingQuestions)[0]
    rates = [f"{event_mask[mask].mean():.0%}" for mask in (moved_mask, ~moved_mask)]
    assert question.column_name == "housing"
    assert f"“hall”, {rates[0]} have the event, against {rates[1]}" in render_text(
        question.evidence
    )


def test_summaries_of_dated_records_raise_no_question():
    questions = StudyDriver(load_register_sample_config()).send_request(GetTimingQuestions)
    undated_names = {"Programme", "Age at entry", "Entry score", "Works", "Scholarship"}
    assert questions
    assert {question.column_name for question in questions} <= undated_names
