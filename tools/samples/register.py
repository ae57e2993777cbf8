"""A register of entries and exits with grades and degrees, and each student's true history."""

from dataclasses import dataclass, field
from random import Random

from tools.samples.sample import (
    GeneratedSample,
    SampleRow,
    draw_bernoulli,
    draw_weighted_choice,
    round_and_clamp,
)

SEED = 7
# The last term is in progress at the extraction date. Summer school is term 3 of each year.
TERMS = [f"{year}-{semester}" for year in range(2019, 2025) for semester in (1, 2)]
ENTRANT_COUNTS = (170, 110)
GRADUATION_TERM_COUNT = 6
# Each programme's share of entrants, its log odds of leaving, and its subjects.
PROGRAMMES = {
    "Engineering": (32, 0.45, ("Calculus", "Physics", "Programming")),
    "Business": (30, 0.0, ("Accounting", "Economics", "Marketing")),
    "Nursing": (20, -0.55, ("Anatomy", "Physiology", "Care")),
    "Education": (18, -0.1, ("Pedagogy", "Psychology", "Literacy")),
}
# The log odds of leaving after a student's first, second and later terms.
HAZARD_LOG_ODDS = (-2.2, -2.6, -3.0, -3.4, -3.8)
MIN_PASSING_GRADE = 3.0
# The lowest grade that earns each letter. A failed course that was seldom attended is a "W".
MIN_GRADE_BY_LETTER = {"A": 4.5, "B+": 4.1, "B": 3.7, "C+": 3.4, "C": MIN_PASSING_GRADE, "F": 0}
MIN_ATTENDANCE = 72
# The credits of a programme's first, second and third subject.
SUBJECT_CREDITS = (6, 4, 3)
# The share of leavers who return, after two or three terms away.
RETURN_RATE = 0.18
ADVISERS_PER_PROGRAMME = 2


@dataclass
class SimulatedStudent:
    """A student's true history, and the rows that the register has for it."""

    student_id: str
    # Indices into TERMS. `dropout_term_index` is the last term before the student first left.
    entry_term_index: int
    dropout_term_index: int | None = None
    # By each term attended: whether the student left after it, or None for the term in progress.
    has_left_by_term: dict[int, bool | None] = field(default_factory=dict)
    degree_row: SampleRow | None = None
    enrolment_rows: list[SampleRow] = field(default_factory=list)
    grade_rows: list[SampleRow] = field(default_factory=list)


def simulate_students() -> list[SimulatedStudent]:
    random = Random(SEED)
    entry_term_indices = [
        entry_term_index
        for entry_term_index in range(len(TERMS))
        for _entrant_index in range(ENTRANT_COUNTS[entry_term_index % 2])
    ]
    return [
        _simulate_student(random, SimulatedStudent(f"R{20001 + student_index}", entry_term_index))
        for student_index, entry_term_index in enumerate(entry_term_indices)
    ]


def generate_register_sample() -> GeneratedSample:
    students = simulate_students()
    letter_grade = {"column": "Letter grade"}
    summaries = [
        {"statistic": "rows"},
        {"statistic": "count", **letter_grade, "values": ["F"]},
        {"statistic": "count", **letter_grade, "values": ["W"]},
        {"statistic": "sum", "column": "Credits"},
        {"statistic": "mean", "column": "Grade"},
        {"statistic": "lowest", "column": "Grade"},
        {"statistic": "mean", "column": "Attendance"},
        {"statistic": "share", **letter_grade, "values": ["F", "W"], "per": "Credits"},
    ]
    student_keys = [["Student ID", "Student ID"]]
    return GeneratedSample(
        name="register",
        sheet_name="Students",
        rows=[row for student in students for row in student.enrolment_rows],
        notice_sheet_name="Synthetic data",
        notice_lines=(
            "This data is synthetic.",
            "A program generated it for trying out Permanencia, and it describes no real person.",
            f"It is as if taken during {TERMS[-1]}. Term 3 of each year is a summer school.",
        ),
        config={
            "outcome": {
                "rule": "horizon",
                "term": "Entry term",
                "exit": "Exit term",
                "status": "Status",
                "left": ["Dismissed", "Withdrawn"],
                "moved": ["Changed programme"],
                "graduated": ["Graduated"],
                "each_term": True,
            },
            "columns": {"Adviser": {"role": "describe"}},
            "degrees": {
                "source": {"path": "", "sheet": "Degrees"},
                "keys": student_keys,
                "term": "Degree term",
            },
            "details": [
                {
                    "source": {"path": "", "sheet": "Grades"},
                    "keys": student_keys,
                    "term": "Term",
                    "summaries": summaries,
                }
            ],
        },
        extra_sheets={
            "Grades": [row for student in students for row in student.grade_rows],
            "Degrees": [student.degree_row for student in students if student.degree_row],
        },
    )


@dataclass
class _StudentTraits:
    programme: str
    ability: float
    is_employed: bool
    background: SampleRow
    engagement: float
    # The terms completed in `programme`.
    completed_term_count: int = 0


def _simulate_student(random: Random, student: SimulatedStudent) -> SimulatedStudent:
    programme = draw_weighted_choice(
        random, {name: share for name, (share, _log_odds, _subjects) in PROGRAMMES.items()}
    )
    ability, is_employed = random.gauss(0, 1), random.random() < 0.35
    background: SampleRow = {
        "Age at entry": round_and_clamp(16, 17 + 3 * is_employed + random.expovariate(1 / 2.5), 50),
        "Sex": "Female" if random.random() < 0.53 else "Male",
        "Entry score": round_and_clamp(150, random.gauss(290 + 25 * ability, 28), 480),
        "Works": "Yes" if is_employed else "No",
        "Scholarship": "Yes" if draw_bernoulli(random, -1.2 + 0.5 * ability) else "No",
    }
    engagement = random.gauss(-0.3 * is_employed, 1)
    traits = _StudentTraits(programme, ability, is_employed, background, engagement)
    student.dropout_term_index = _simulate_spell(random, student, traits, student.entry_term_index)
    # A stream of its own, so that a change to `RETURN_RATE` alters no other student.
    return_random = Random(f"{SEED} {student.student_id}")
    if student.dropout_term_index is not None and return_random.random() < RETURN_RATE:
        return_index = student.dropout_term_index + return_random.choice((3, 4))
        if return_index < len(TERMS):
            _simulate_spell(return_random, student, traits, return_index)
    return student


def _simulate_spell(
    random: Random, student: SimulatedStudent, traits: _StudentTraits, start_index: int
) -> int | None:
    """Enrol the student from `start_index` on, and return the last term attended if they leave."""
    row = _add_enrolment_row(student, traits, start_index)
    # The term in progress has no grades or exits yet.
    for term_index in range(start_index, len(TERMS) - 1):
        _share, programme_log_odds, subjects = PROGRAMMES[traits.programme]
        traits.completed_term_count += 1
        subject_count = 2 if traits.is_employed and random.random() < 0.5 else 3
        credits_by_subject = {
            f"{subject} {traits.completed_term_count}": credit_count
            for subject, credit_count in zip(
                subjects[:subject_count], SUBJECT_CREDITS, strict=False
            )
        }
        last_term = TERMS[term_index]
        failed_count = _add_grade_rows(random, student, traits, last_term, credits_by_subject)
        if term_index % 2 and failed_count and random.random() < 0.4:
            last_term = f"{last_term[:4]}-3"
            _add_grade_rows(random, student, traits, last_term, {"Summer revision": 2})
        earlier_term_count = len(student.has_left_by_term)
        student.has_left_by_term[term_index] = False
        if traits.completed_term_count == GRADUATION_TERM_COUNT:
            row |= {"Status": "Graduated", "Exit term": last_term}
            student.degree_row = {
                "Student ID": student.student_id,
                "Degree": f"Diploma in {traits.programme}",
                "Degree term": last_term,
            }
            return None
        log_odds = (
            HAZARD_LOG_ODDS[min(earlier_term_count, len(HAZARD_LOG_ODDS) - 1)]
            + programme_log_odds
            + 0.35 * traits.is_employed
            - 0.45 * traits.engagement
        )
        if draw_bernoulli(random, log_odds + 0.75 * failed_count - 0.55):
            student.has_left_by_term[term_index] = True
            is_dismissed = failed_count >= 2 and random.random() < 0.6
            reason_weights = {
                "Financial": 3 + 2 * traits.is_employed,
                "Personal": 3,
                "Academic": 1 + 3 * failed_count,
            }
            row |= {"Status": "Dismissed" if is_dismissed else "Withdrawn", "Exit term": last_term}
            row["Exit reason"] = (
                "Academic" if is_dismissed else draw_weighted_choice(random, reason_weights)
            )
            return term_index
        if earlier_term_count < 2 and len(student.enrolment_rows) == 1 and random.random() < 0.04:
            # Half of the programme changes are recorded as withdrawals.
            row |= {
                "Status": random.choice(["Changed programme", "Withdrawn"]),
                "Exit term": last_term,
            }
            traits.programme = random.choice(
                [name for name in PROGRAMMES if name != traits.programme]
            )
            traits.completed_term_count = 0
            row = _add_enrolment_row(student, traits, term_index + 1)
    student.has_left_by_term[len(TERMS) - 1] = None
    return None


def _add_enrolment_row(
    student: SimulatedStudent, traits: _StudentTraits, term_index: int
) -> SampleRow:
    adviser_number = 1 + int(student.student_id[1:]) % ADVISERS_PER_PROGRAMME
    row: SampleRow = {
        "Student ID": student.student_id,
        "Programme": traits.programme,
        "Adviser": f"{traits.programme} adviser {adviser_number}",
        "Entry term": TERMS[term_index],
        **traits.background,
        "Status": "Enrolled",
        "Exit term": "",
        "Exit reason": "",
    }
    student.enrolment_rows.append(row)
    return row


def _add_grade_rows(
    random: Random,
    student: SimulatedStudent,
    traits: _StudentTraits,
    term: str,
    credits_by_subject: dict[str, int],
) -> int:
    """Add a row for each subject, and return the number that the student did not pass."""
    failed_count = 0
    for subject, credit_count in credits_by_subject.items():
        mean_grade = 3.55 + 0.42 * traits.ability + 0.2 * traits.engagement
        grade = round_and_clamp(0, 10 * random.gauss(mean_grade, 0.5), 50) / 10
        attendance = round_and_clamp(20, random.gauss(84 + 8 * traits.engagement, 6), 100)
        letter = next(letter for letter, low in MIN_GRADE_BY_LETTER.items() if grade >= low)
        failed_count += letter == "F"
        student.grade_rows.append(
            {
                "Student ID": student.student_id,
                "Term": term,
                "Subject": subject,
                "Credits": credit_count,
                "Grade": grade,
                "Letter grade": "W" if letter == "F" and attendance < MIN_ATTENDANCE else letter,
                "Attendance": attendance,
            }
        )
    return failed_count
