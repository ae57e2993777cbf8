"""Seeded synthetic students for the tests."""

import numpy as np
import pandas as pd
from scipy.special import expit

from engine.config.study import StudyConfig
from engine.services.views.protocol import build_run_dataset
from tests.study_driver import StudyDriver, prepare_data

PREDICTOR_NAMES = ["aid", "attendance", "grade", "housing", "programme"]


def generate_students(row_count=160, seed=0, signal=1.0, has_missing_values=True):
    """Return students whose outcome depends on `grade` and `housing`, scaled by `signal`.

    `has_missing_values` adds missing cells and a programme with a single student.
    """
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "student_id": [f"S{70000 + index}" for index in range(row_count)],
            "aid": rng.choice(["no", "yes"], row_count),
            "attendance": rng.uniform(40, 100, row_count).round(2),
            "grade": rng.normal(3.4, 0.6, row_count).round(4),
            "housing": rng.choice(["family", "own", "rented"], row_count),
            "programme": rng.choice(["biology", "geography", "law", "physics"], row_count),
        }
    )
    log_odds = -0.9 + signal * (-2.2 * (frame.grade - 3.4) + 1.2 * (frame.housing == "rented"))
    frame["result"] = np.where(rng.random(row_count) < expit(log_odds), "Dropout", "Graduate")
    if has_missing_values:
        frame.loc[7, "programme"] = "zoology"
        frame.loc[rng.choice(row_count, 8), "attendance"] = np.nan
        frame.loc[rng.choice(row_count, 8), "housing"] = np.nan
    return frame


def add_term_column(frame, term_count):
    return frame.assign(
        term=[
            f"{2020 + term_index // 2}-{1 + term_index % 2}"
            for term_index in np.arange(len(frame)) % term_count
        ]
    )


def create_study_config(frame, directory, **overrides):
    path = directory / "students.csv"
    frame.to_csv(path, index=False)
    outcome = {"rule": "values", "column": "result", "positive": ["Dropout"]}
    return StudyConfig.model_validate(
        {"source": {"path": str(path)}, "outcome": outcome}
    ).apply_patch(overrides)


def create_dataset(frame, directory, **overrides):
    return build_run_dataset(prepare_data(create_study_config(frame, directory, **overrides)))


def run_analysis(frame, directory, models=("logistic_regression", "decision_tree"), **overrides):
    protocol = {"name": "nested", "models": models, **overrides.pop("protocol", {})}
    driver = StudyDriver(create_study_config(frame, directory, protocol=protocol, **overrides))
    driver.run_study()
    return driver.get_analysis()
