"""Tests of outcome leakage detection."""

from itertools import product

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from engine.checks.leakage_statistics import (
    compute_column_auc,
    compute_leave_pair_out_auc,
)
from engine.config.study import ColumnRole
from tests.engine.checks.check_helpers import (
    EVENT_MASK,
    ROW_COUNT,
    check_table,
    filter_findings,
    get_suspected_leaks,
    load_with_outcome,
    sample_levels,
)
from tests.engine.outcomes.labelling_helpers import create_values_rule, load_columns

GRADES = np.random.default_rng(1).normal(50, 5, ROW_COUNT).round(1)


@given(st.lists(st.tuples(st.integers(0, 4), st.booleans()), min_size=2, max_size=25))
def test_leave_pair_out_auc_matches_brute_force(rows):
    event_indices = [index for index, (_level, is_event) in enumerate(rows) if is_event]
    non_event_indices = [index for index in range(len(rows)) if index not in event_indices]
    assume(event_indices and non_event_indices)

    def estimate_event_rate(row_index, held_out_indices):
        training_labels = [
            label
            for index, (level, label) in enumerate(rows)
            if level == rows[row_index][0] and index not in held_out_indices
        ]
        base_rate = len(event_indices) / len(rows)
        return round((sum(training_labels) + base_rate) / (len(training_labels) + 1), 12)

    pair_signs = [
        np.sign(
            estimate_event_rate(event_index, (event_index, non_event_index))
            - estimate_event_rate(non_event_index, (event_index, non_event_index))
        )
        for event_index, non_event_index in product(event_indices, non_event_indices)
    ]
    counts = np.array(
        [[rows.count((level, label)) for label in (False, True)] for level in range(5)]
    )
    assert compute_leave_pair_out_auc(counts) == pytest.approx((np.mean(pair_signs) + 1) / 2)


def test_ordered_column_auc_matches_scikit_learn():
    values = (GRADES - 10 * EVENT_MASK).round()
    counts = np.array(
        [np.bincount(EVENT_MASK[values == value], minlength=2) for value in np.unique(values)]
    )
    auc = compute_column_auc(counts, np.zeros(2, int), is_ordered=True)
    assert auc == pytest.approx(roc_auc_score(EVENT_MASK, -values))


@pytest.mark.parametrize(("scale", "is_leak"), [(1, False), (10, True)])
def test_level_without_events_is_a_leak_only_if_significant(tmp_path, scale, is_leak):
    levels = np.repeat(["p", "q", "q"], np.array([60, 140, 10]) * scale)
    event_mask = np.arange(len(levels)) >= 200 * scale
    report = check_table(*load_with_outcome(tmp_path, {"X7": levels}, event_mask))
    assert report.column_plans["X7"].is_suspected_leak == is_leak


@pytest.mark.parametrize(
    "cells",
    [
        GRADES - 40 * EVENT_MASK,
        np.where(EVENT_MASK, GRADES, GRADES + np.array(sample_levels([-40, 40]))).round(1),
        np.where(EVENT_MASK, sample_levels(["p", "q"]), sample_levels(["r", "u", "w"])),
        np.where(EVENT_MASK, "", GRADES.astype(str)),
        np.where(np.arange(ROW_COUNT) % 8 == 0, GRADES.astype(str), ""),
        np.where(np.arange(ROW_COUNT) % 8 == 0, "p", "q"),
    ],
    ids=["shifted", "in the middle", "recoded", "blank", "filled for half", "one-sided"],
)
def test_column_that_reveals_the_outcome_is_a_leak_despite_a_neutral_name(tmp_path, cells):
    report = check_table(*load_with_outcome(tmp_path, {"X7": cells}))
    assert get_suspected_leaks(report) == ["X7"]
    assert report.get_column_names(ColumnRole.PREDICTOR) == ("Mark",)


def test_strong_predictor_and_many_level_noise_are_not_leaks(tmp_path):
    cells = {
        "Grade": (GRADES - 9 * EVENT_MASK).round(1),
        "Town": sample_levels([f"T{letter}" for letter in "abcdefghij"]),
    }
    assert 0.86 < roc_auc_score(EVENT_MASK, -cells["Grade"]) < 0.95
    assert get_suspected_leaks(check_table(*load_with_outcome(tmp_path, cells))) == []


def test_recoded_outcome_columns_are_leaks_in_a_small_table(tmp_path):
    statuses = np.array(["Dropout", "Graduate", "Enrolled"] * 5)
    cells = {
        "a": np.where(statuses == "Dropout", 1, 0),
        "b": np.where(statuses == "Graduate", "p", "q"),
        "c": ["p", "q"] * 7 + ["p"],
        "Target": statuses,
    }
    rule = create_values_rule("Target", "Dropout")
    report = check_table(*load_columns(tmp_path, cells, outcome=rule))
    assert get_suspected_leaks(report) == ["a", "b"]


def test_column_equal_to_an_allocation_weight_is_a_leak(tmp_path):
    first_weights = np.array(sample_levels([0, 10, 20, 30]))
    second_weights = np.array(sample_levels([0, 0, 40, 50], seed=1))
    answers = [
        f"{first} / {second} / {100 - first - second}"
        for first, second in zip(first_weights, second_weights, strict=True)
    ]
    cells = {
        "Score": first_weights,
        "Other score": sample_levels([0, 10, 20, 30], seed=2),
        "pesos": answers,
    }
    rule = {"rule": "allocation", "column": "pesos"}
    report = check_table(*load_columns(tmp_path, cells, outcome=rule))
    assert get_suspected_leaks(report) == ["Score"]


@pytest.mark.parametrize(
    ("column_name", "levels", "is_leak"),
    [
        ("Motivo de baja", ["Trabajo", "Dinero"], True),
        ("withdrawalReason", ["Work", "Money"], True),
        ("Situação", ["Cursando", "Evadido"], True),
        ("Current status", ["A", "B"], True),
        ("Graduated", ["yes", "no"], True),
        ("Marital status", ["1", "2"], False),
        ("Estado", ["Bahia", "Ceará"], False),
        ("Estado civil", ["Soltero", "Casado"], False),
        ("Enrolment status", ["Full-time", "Part-time"], False),
        ("Intención de desertar", ["Sí", "No"], False),
        ("Materias retiradas", ["0", "1", "2"], False),
        ("High school graduation year", ["2018", "2019"], False),
    ],
)
def test_column_name_that_denotes_an_exit_is_a_leak(tmp_path, column_name, levels, is_leak):
    report = check_table(*load_with_outcome(tmp_path, {column_name: sample_levels(levels)}))
    assert report.column_plans[column_name].is_suspected_leak == is_leak


def test_dates_and_terms_after_entry_are_leaks(tmp_path):
    cells = {
        "Entry term": sample_levels(["2019-1", "2019-2"]),
        "Seen": sample_levels(["2020-1", "2019-2"], seed=1),
        "Paid on": sample_levels(["2020-03-14", "2021-05-20"], seed=2),
        "Born": sample_levels(["2001-03-14", "2000-05-20"], seed=3),
    }
    report = check_table(*load_with_outcome(tmp_path, cells))
    assert get_suspected_leaks(report) == ["Seen", "Paid on"]


def test_suspected_leak_becomes_a_predictor_only_after_column_confirmation(tmp_path):
    config_fields = {"columns": {"X7": {"role": "predictor"}}, "timing_confirmed": True}
    table, config = load_with_outcome(tmp_path, {"X7": GRADES - 40 * EVENT_MASK}, **config_fields)
    report = check_table(table, config)
    assert report.column_plans["X7"].role is ColumnRole.IGNORE
    confirmation_fix = filter_findings(report, "suspected_leak")[0].fixes[1]
    confirmed_report = check_table(table, config.apply_patch(confirmation_fix.patch))
    assert confirmed_report.column_plans["X7"].role is ColumnRole.PREDICTOR
    assert filter_findings(confirmed_report, "leak_confirmed")


def test_leaks_are_recomputed_when_the_outcome_changes(tmp_path):
    cells = {"X7": GRADES - 40 * EVENT_MASK, "Other": sample_levels(["p", "q"])}
    table, config = load_with_outcome(tmp_path, cells)
    assert "X7" in get_suspected_leaks(check_table(table, config))
    patched_config = config.apply_patch({"outcome": create_values_rule("Other", "p")})
    assert "X7" not in get_suspected_leaks(check_table(table, patched_config))
