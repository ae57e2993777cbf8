"""A synthetic institution with known hazards, as a history and as a register."""

import numpy as np
import pandas as pd
from scipy.special import expit

PROGRAMME_LENGTH = 6
# The log odds of leaving after each term of study, for an average student.
HAZARD_LOG_ODDS = (-1.3, -1.9, -2.5, -2.8, -3.1)
HISTORY_RULE = {"rule": "history", "student": "Student ID", "term": "Term", "each_term": True}
REGISTER_RULE = {
    "rule": "horizon",
    "term": "Entry term",
    "exit": "Exit term",
    "status": "Status",
    "left": ["Withdrawn"],
    "graduated": ["Graduated"],
    "each_term": True,
}


def format_term(term_index):
    return f"{2015 + term_index // 2}-{1 + term_index % 2}"


def simulate_history(seed, intake_count=60, term_count=10):
    """Return a row for each student and term, with its true hazard and what followed it.

    The hazard depends on the term of study and on the previous term's average. Nobody returns.
    """
    rng = np.random.default_rng(seed)
    rows = []
    for student_index in range(intake_count * term_count):
        entry_index, ability, previous_average = student_index // intake_count, rng.normal(), 3.4
        programme = rng.choice(["Art", "Law", "Nursing"])
        for number, term_index in enumerate(range(entry_index, term_count), 1):
            is_final = number == PROGRAMME_LENGTH
            hazard = 0 if is_final else expit(HAZARD_LOG_ODDS[number - 1] + 3.4 - previous_average)
            ending = "Graduated" if is_final else "Withdrawn" if rng.random() < hazard else ""
            previous_average = round(float(np.clip(rng.normal(3.4 + 0.5 * ability, 0.4), 1, 5)), 2)
            rows.append(
                {
                    "Student ID": f"S{10000 + student_index}",
                    "Term": format_term(term_index),
                    "Programme": programme,
                    "Term average": previous_average,
                    "Credits earned": int(rng.integers(10, 19)),
                    "Credits attempted": 18,
                    "term_number": number,
                    "hazard": hazard,
                    # The last term is in progress.
                    "ending": ending if term_index < term_count - 1 else "",
                }
            )
            if ending:
                break
    return pd.DataFrame(rows)


def select_visible_columns(history):
    return history.drop(columns=["term_number", "hazard", "ending"])


def build_degrees(history):
    graduates = history[history.ending == "Graduated"]
    return graduates[["Student ID", "Term"]].rename(columns={"Term": "Degree term"})


def build_register(history):
    students = history.groupby("Student ID")
    endings = students.ending.last()
    return pd.DataFrame(
        {
            "Programme": students.Programme.first(),
            "Entry term": students.Term.first(),
            "Status": endings.replace("", "Enrolled"),
            "Exit term": students.Term.last().where(endings != "", ""),
        }
    ).reset_index()
