"""Seeded synthetic input tables. No setting of the product was tuned on them."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

OUTCOME_COLUMN, EVENT_VALUE = "result", "Dropout"


def generate_survey(row_count: int, seed: int = 11) -> pd.DataFrame:
    """Generate six answers, like those of the `nested` protocol's study, and the outcome."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age": rng.poisson(4, row_count) + 17,
            "semester": rng.integers(1, 11, row_count),
            "works": rng.choice(["no", "yes"], row_count, p=[0.6, 0.4]),
            "housing": rng.choice(["family", "own", "rented"], row_count, p=[0.5, 0.2, 0.3]),
            "income": rng.choice(["low", "lower middle", "upper middle", "high"], row_count),
            "faculty": rng.choice(["arts", "business", "health", "law", "science"], row_count),
        }
    )
    effect = (
        0.9 * (frame.housing == "rented") + 0.7 * (frame.works == "yes") - 0.15 * frame.semester
    )
    return _add_outcome_column(frame, effect.to_numpy() + 1.3, rng)


def generate_register(row_count: int, seed: int = 12) -> pd.DataFrame:
    """Generate 37 columns: an identifier, grades (3% missing), counts, categories, the outcome."""
    rng = np.random.default_rng(seed)
    ability = rng.normal(size=row_count)
    frame = pd.DataFrame(
        {"student_id": [f"S{seed}{row_index:07}" for row_index in range(row_count)]}
    )
    for index in range(8):
        grades = np.clip(3.4 + 0.4 * ability + rng.normal(0, 0.5, row_count), 0, 5).round(2)
        frame[f"grade_{index + 1}"] = np.where(rng.random(row_count) < 0.03, np.nan, grades)
    for index in range(9):
        frame[f"count_{index + 1}"] = rng.poisson(2 + index, row_count)
    for index in range(18):
        levels = [f"option {letter}" for letter in "abcdefghijkl"[: (2, 2, 3, 5, 8, 12)[index % 6]]]
        frame[f"answer_{index + 1}"] = rng.choice(levels, row_count)
    log_odds = -1.1 * ability + 0.6 * (frame.answer_1 == "option a") + 0.1 * frame.count_2 - 1.8
    return _add_outcome_column(frame, log_odds.to_numpy(), rng)


def ensure_input_file(directory: Path, file_name: str) -> Path:
    """Return the path of `file_name` in `directory`, generating the file unless it exists.

    `file_name` is KIND-ROW_COUNT with the suffix .xlsx or .csv, such as "register-10000.xlsx". KIND
    is "survey", "register", "cohort" (other students, with no outcome), "outcomes" (those students
    with their outcomes) or "terms" (a register that spans five terms).
    """
    path = directory / file_name
    if not path.exists():
        kind, row_count_text = path.stem.split("-")
        if kind == "survey":
            frame = generate_survey(int(row_count_text))
        else:
            frame = generate_register(int(row_count_text), 12 + (kind in ("cohort", "outcomes")))
        if kind == "cohort":
            frame = frame.drop(columns=OUTCOME_COLUMN)
        if kind == "terms":
            frame["term"] = [
                f"{2020 + index % 5 // 2}-{1 + index % 5 % 2}" for index in range(len(frame))
            ]
        directory.mkdir(parents=True, exist_ok=True)
        (frame.to_excel if path.suffix == ".xlsx" else frame.to_csv)(path, index=False)
    return path


def _add_outcome_column(
    frame: pd.DataFrame, log_odds: np.ndarray, rng: np.random.Generator
) -> pd.DataFrame:
    """Return `frame` with an outcome column drawn from each row's `log_odds` of the event."""
    event_mask = rng.random(len(frame)) < expit(log_odds)
    return frame.assign(**{OUTCOME_COLUMN: np.where(event_mask, EVENT_VALUE, "Graduate")})
