"""Ground truth of the synthetic register, and its students in other table layouts."""

from functools import cache

import pandas as pd

from engine.config.recipe_file import SAMPLES
from tools.samples.register import TERMS, simulate_students

CURRENT_TERM_INDEX = len(TERMS) - 1


def load_register_sample_config():
    return next(sample for sample in SAMPLES if sample.name == "register").load_config()


def load_register_config():
    """Return the sample as a study of each cohort's first two terms."""
    return load_register_sample_config().apply_patch(
        {"outcome": {"each_term": False}, "degrees": None}
    )


@cache
def get_simulated_students():
    return simulate_students()


def compute_expected_counts(horizon=2):
    """Return {entry term: (event count, entrant count)} for cohorts observed for `horizon` terms.

    The counts come from the simulation, independently of the workbook's sheets.
    """
    counts = {}
    for student in get_simulated_students():
        if student.entry_term_index + horizon <= CURRENT_TERM_INDEX:
            # A return by the term after the horizon cancels an exit.
            last_index = student.entry_term_index + horizon
            final_index = max(index for index in student.has_left_by_term if index <= last_index)
            has_dropped_out = final_index < last_index and student.has_left_by_term[final_index]
            event_count, entrant_count = counts.get(TERMS[student.entry_term_index], (0, 0))
            counts[TERMS[student.entry_term_index]] = (
                event_count + has_dropped_out,
                entrant_count + 1,
            )
    return counts


def compute_expected_term_counts():
    """Return {term: (leaver count, enrolled count)} for each finished term, from the simulation."""
    return {
        term: (sum(outcomes), len(outcomes))
        for term_index, term in enumerate(TERMS[:-1])
        for outcomes in [
            [
                student.has_left_by_term[term_index]
                for student in get_simulated_students()
                if term_index in student.has_left_by_term
            ]
        ]
    }


def list_current_student_ids():
    return sorted(
        student.student_id
        for student in get_simulated_students()
        if CURRENT_TERM_INDEX in student.has_left_by_term
    )


def build_degree_frame():
    return pd.DataFrame(filter(None, (student.degree_row for student in get_simulated_students())))


def build_enrolment_frame():
    return pd.DataFrame(
        [row for student in get_simulated_students() for row in student.enrolment_rows]
    )


def build_grade_frame():
    return pd.DataFrame([row for student in get_simulated_students() for row in student.grade_rows])


def build_spanish_dated_frame():
    """Return the enrolment table in Spanish, with dates in place of terms.

    Regular terms start in February and August; the summer term is in January.
    """
    frame = build_enrolment_frame().sample(frac=1, random_state=0)

    def format_dates(terms, day_by_term_number):
        return [
            term and f"{day_by_term_number[term[-1]]}/{int(term[:4]) + (term[-1] == '3')}"
            for term in terms
        ]

    statuses = {
        "Enrolled": "Activo",
        "Withdrawn": "RETIRADO",
        "Dismissed": "Excluido",
        "Graduated": "Egresado",
        "Changed programme": "Cambio de carrera",
    }
    return pd.DataFrame(
        {
            "Código estudiante": frame["Student ID"],
            "Carrera": frame["Programme"],
            "Fecha de ingreso": format_dates(frame["Entry term"], {"1": "15/02", "2": "14/08"}),
            "Fecha de baja": format_dates(
                frame["Exit term"], {"1": "20/06", "2": "28/11", "3": "25/01"}
            ),
            "Situación": frame["Status"].map(statuses),
            "Puntaje": frame["Entry score"],
        }
    )
