"""Tests of the one-sided test, of late names, and of honest columns that resemble leaks."""

import numpy as np
import pytest
from scipy.stats import fisher_exact

from engine.checks.availability_hints import infer_availability_time
from engine.checks.duplicates import compute_split_groups
from engine.checks.leakage_statistics import compute_one_sided_p_value
from tests.engine.checks.check_helpers import (
    build_check_arguments,
    check_table,
    get_suspected_leaks,
    load_with_outcome,
    sample_levels,
)

ROW_COUNT = 2000
ROW_INDICES = np.arange(ROW_COUNT)
EVENT_MASK = ROW_INDICES % 4 == 0
# A fifth of the events, and nobody else.
MARKED_MASK = ROW_INDICES % 20 == 0
AMOUNTS = np.random.default_rng(3).integers(10, 90, ROW_COUNT)


def find_leaks(directory, cells, event_mask=EVENT_MASK, **config_fields):
    table, config = load_with_outcome(directory, cells, event_mask, **config_fields)
    return get_suspected_leaks(check_table(table, config))


def test_one_sided_p_value_matches_scipy():
    p_value = compute_one_sided_p_value(np.array([2, 14]), np.array([300, 90]), 1, 1.0)
    assert p_value == pytest.approx(fisher_exact([[2, 14], [298, 76]], "less").pvalue)


@pytest.mark.parametrize(
    "values",
    [
        np.where(MARKED_MASK, "m", sample_levels(list("pqru"), row_count=ROW_COUNT)),
        np.where(MARKED_MASK, 0, AMOUNTS - 49.5),
        np.where(MARKED_MASK, 3, AMOUNTS),
        np.where(MARKED_MASK, AMOUNTS, 0),
        np.where(MARKED_MASK, 0, AMOUNTS + 30 * ~EVENT_MASK),
        np.where(MARKED_MASK, "", AMOUNTS.astype(str)),
    ],
    ids=["level", "zero", "minimum", "above zero", "zero of a strong predictor", "blank"],
)
def test_group_with_a_fifth_of_the_events_and_no_others_is_a_leak(tmp_path, values):
    assert find_leaks(tmp_path, {"X7": values}) == ["X7"]


@pytest.mark.parametrize(
    "level_mask",
    [ROW_INDICES % 48 == 0, MARKED_MASK | (ROW_INDICES % 100 == 1)],
    ids=["under 10% of events", "ratio of 15"],
)
def test_level_below_either_limit_is_not_a_leak(tmp_path, level_mask):
    assert find_leaks(tmp_path, {"X7": np.where(level_mask, "p", "q")}) == []


def test_significance_level_is_corrected_for_the_number_of_columns(tmp_path):
    # Fisher's p is 2e-4 for 10 of 100 events and none of 120 non-events.
    event_mask = np.arange(220) < 100
    cells = {"X7": np.where(np.arange(220) < 10, "p", "q")}
    assert find_leaks(tmp_path, cells, event_mask) == ["X7"]
    cells |= {f"N{seed}": sample_levels(list("abcde"), seed, 220) for seed in range(40)}
    assert find_leaks(tmp_path, cells, event_mask) == []


def test_top_band_of_a_strong_grade_is_not_a_leak(tmp_path):
    grades = np.random.default_rng(0).normal(size=ROW_COUNT) - 1.7 * EVENT_MASK
    bands = np.array(list("vwxyz"))[np.digitize(grades, [-1.5, -0.7, 0.2, 1.2])]
    assert not EVENT_MASK[bands == "z"].any()
    assert np.mean(bands[~EVENT_MASK] == "z") > 0.1
    assert find_leaks(tmp_path, {"X7": bands}) == []


def test_leak_in_one_column_does_not_exclude_a_column_that_it_often_equals(tmp_path):
    cells = {"X7": np.where(MARKED_MASK, 0, AMOUNTS), "X8": AMOUNTS}
    assert find_leaks(tmp_path, cells) == ["X7"]


def test_rows_that_share_a_school_are_not_one_student(tmp_path):
    rng = np.random.default_rng(0)
    school_values = rng.normal(50, 10, (5, ROW_COUNT // 5)).round(1)[:, ROW_INDICES // 5]
    event_mask = rng.random(ROW_COUNT) < 0.25 + 0.008 * (school_values[0] - 50)
    cells = {f"X{index}": values for index, values in enumerate(school_values)}
    table, config = load_with_outcome(tmp_path, cells, event_mask)
    assert compute_split_groups(*build_check_arguments(table, config)) is None


LATE_NAMES = [
    "Cumulative GPA",
    "cum_gpa",
    "Total credits",
    "Credits to date",
    "Current major",
    "Last term GPA",
    "Final grade",
    "Degree awarded",
    "grad_in_6",
    "Time to degree",
    "Enrolled next fall",
    "Promedio acumulado",
    "Total de créditos",
    "Semestre actual",
    "Último promedio",
    "Obtuvo el título",
    "Matriculado tercer semestre",
    "Créditos acumulados",
    "Total de faltas",
    "Curso atual",
    "Última nota",
    "Colou grau",
    "Rematriculado no semestre seguinte",
]
HONEST_NAMES = [
    "Previous degree",
    "Degree programme",
    "Total family income",
    "Last school",
    "Total score",
    "Highest degree earned",
    "Mother's degree obtained",
    "High school cumulative GPA",
    "Total transfer credits",
    "Total credits 1st sem",
    "Current job",
    "Tuition fees up to date",
    "Spring entrant",
    "Total work hours",
    "Expected time to degree",
    "Último colegio",
    "Título previo",
    "Ingreso familiar total",
    "Promedio final de bachillerato",
    "Puntaje total",
    "Renda total",
    "Última escola",
    "Nota final do ENEM",
    "Cidade atual",
]


def test_names_of_totals_degrees_and_later_enrolment_are_leaks(tmp_path):
    cells = {
        name: sample_levels([0, 1], seed) for seed, name in enumerate(LATE_NAMES + HONEST_NAMES)
    }
    assert find_leaks(tmp_path, cells, EVENT_MASK[:200]) == LATE_NAMES


def test_running_total_name_is_not_a_leak_if_its_time_is_configured(tmp_path):
    columns = {"Cumulative GPA": {"known": "first_term"}}
    assert find_leaks(tmp_path, {"Cumulative GPA": AMOUNTS}, columns=columns) == []


def test_running_total_name_is_not_a_leak_if_each_term_has_its_own_value(tmp_path):
    cells = {
        "Student ID": [f"S{10_000 + index // 2}" for index in ROW_INDICES],
        "Term": ["2020-1", "2020-2"] * (ROW_COUNT // 2),
        "Cumulative GPA": AMOUNTS,
        "Total credits": AMOUNTS[ROW_INDICES // 2],
    }
    assert find_leaks(tmp_path, cells, ROW_INDICES % 5 == 0) == ["Total credits"]


@pytest.mark.parametrize(
    ("column_name", "expected_time"),
    [
        ("Fall GPA", "first_term"),
        ("Spring GPA", "second_term"),
        ("Promedio primavera", "second_term"),
        ("Notas de verão", "later"),
        ("Second fall credits", "later"),
        ("GPA_T2", "second_term"),
        ("Credits Y2", "later"),
        ("Spring entrant", None),
        ("Summer bridge GPA", None),
        ("T2 diabetes", None),
    ],
)
def test_season_or_abbreviation_dates_only_a_result(column_name, expected_time):
    assert infer_availability_time(column_name) == expected_time
