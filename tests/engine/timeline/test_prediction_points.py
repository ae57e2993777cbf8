"""No record later than the prediction point may change a predictor or the risk set."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.outcomes.population.aggregates import AggregateColumn
from tests.engine.outcomes.pipeline_helpers import get_column_texts, prepare_frame, write_source
from tests.engine.timeline.simulation import (
    HISTORY_RULE,
    REGISTER_RULE,
    build_degrees,
    build_register,
    format_term,
    select_visible_columns,
    simulate_history,
)

TERM_COUNT = 10
STUDENT_KEYS = [["Student ID", "Student ID"]]
RESULT_NAMES = ["Term average", "Credits earned"]
SUMMARIES = [
    {"statistic": "rows"},
    {"statistic": "mean", "column": "Term average"},
    {"statistic": "count", "column": "Term average", "below": 3},
]
property_settings = settings(max_examples=6, deadline=None, derandomize=True)
seeds, point_indices = st.integers(0, 10_000), st.integers(3, 7)


def rewrite_future(history, point_index, seed, first_changed_result_index):
    """Return `history` with other outcomes, programmes and results after the prediction point."""
    rng = np.random.default_rng(seed)
    point_term = format_term(point_index)
    later_mask = history.Term > point_term
    student_ids = history["Student ID"].unique()
    leaver_mask = history["Student ID"].isin(rng.choice(student_ids, len(student_ids) // 8))
    changed = history[~(later_mask & leaver_mask)].copy()
    changed.loc[changed.Term >= point_term, "ending"] = ""
    last_mask = ~changed.duplicated("Student ID", keep="last")
    ending_mask = last_mask & (changed.Term >= point_term) & (changed.Term < history.Term.max())
    changed.loc[ending_mask, "ending"] = rng.choice(["Withdrawn", "Graduated"], ending_mask.sum())
    changed.loc[changed.Term > point_term, "Programme"] = "Law"
    result_mask = changed.Term >= format_term(first_changed_result_index)
    changed.loc[result_mask, RESULT_NAMES] = rng.integers(0, 5, (result_mask.sum(), 2))
    return changed


def describe_risk_set(prepared_data, term):
    """Return the derived columns and the programme of the students at risk in rows of `term`."""
    (term_name,) = prepared_data.check_report.get_column_names("term")
    names = [
        column.name
        for column in prepared_data.table.columns
        if isinstance(column, AggregateColumn) or column.name in ("Student ID", "Programme")
    ]
    frame = pd.DataFrame({name: get_column_texts(prepared_data, name) for name in names})
    row_mask = np.array(get_column_texts(prepared_data, term_name)) == term
    frame = frame[row_mask & prepared_data.outcome.risk_set.at_risk_mask]
    assert len(frame) > 10
    assert len(names) > 3
    return frame.set_index("Student ID").sort_index()


def prepare_history(directory, history, rule=HISTORY_RULE, **config_fields):
    degrees = {
        "source": write_source(directory, build_degrees(history)),
        "keys": STUDENT_KEYS,
        "term": "Degree term",
    }
    frame = select_visible_columns(history).sample(frac=1, random_state=len(history))
    return prepare_frame(directory, frame, outcome=rule, degrees=degrees, **config_fields)


def prepare_register(directory, history, rule=REGISTER_RULE, **config_fields):
    source = write_source(directory, select_visible_columns(history).drop(columns="Programme"))
    details = [{"source": source, "keys": STUDENT_KEYS, "term": "Term", "summaries": SUMMARIES}]
    register = build_register(history)
    return prepare_frame(directory, register, outcome=rule, details=details, **config_fields)


@pytest.mark.parametrize("prepare", [prepare_history, prepare_register])
@pytest.mark.parametrize("used_at", ["during_term", "term_end"])
@property_settings
@given(seed=seeds, point_index=point_indices)
def test_every_term_study_is_independent_of_later_records(
    tmp_path_factory, prepare, used_at, seed, point_index
):
    directory, history = tmp_path_factory.mktemp("point"), simulate_history(seed, 25, TERM_COUNT)
    first_unknown_index = point_index + (used_at == "term_end")

    def describe_point(frame):
        prepared_data = prepare(directory, frame, used_at=used_at)
        return describe_risk_set(prepared_data, format_term(point_index))

    expected = describe_point(history)
    later_change = rewrite_future(history, point_index, seed, first_unknown_index)
    pd.testing.assert_frame_equal(describe_point(later_change), expected)
    earlier_change = rewrite_future(history, point_index, seed, first_unknown_index - 1)
    assert not describe_point(earlier_change).equals(expected)


@property_settings
@given(seed=seeds, point_index=point_indices)
def test_cohort_study_is_independent_of_later_records(tmp_path_factory, seed, point_index):
    directory, history = tmp_path_factory.mktemp("point"), simulate_history(seed, 25, TERM_COUNT)
    rule = REGISTER_RULE | {"each_term": False}
    expected, actual = (
        describe_risk_set(prepare_register(directory, frame, rule), format_term(point_index - 1))
        for frame in (history, rewrite_future(history, point_index, seed, point_index))
    )
    pd.testing.assert_frame_equal(actual, expected)
    second_term_mask = (history.Term == format_term(point_index)) & (history.term_number == 2)
    assert list(expected.index) == sorted(history["Student ID"][second_term_mask])


@pytest.mark.parametrize("has_dates", [False, True])
@property_settings
@given(seed=seeds, day=st.integers(20, 80))
def test_day_study_is_independent_of_later_records(tmp_path_factory, has_dates, seed, day):
    directory, rng = tmp_path_factory.mktemp("day"), np.random.default_rng(seed)
    student_ids = np.array([f"S{1000 + index}" for index in range(120)])
    exit_days = np.where(rng.random(120) < 0.4, rng.integers(1, 120, 120), np.nan)
    marks = pd.DataFrame(
        {
            "Student ID": rng.choice(student_ids, 900),
            "Day": rng.integers(1, 120, 900),
            "Mark": rng.integers(30, 100, 900),
        }
    )

    def format_days(days):
        dates = pd.Timestamp("2024-02-05") + pd.to_timedelta(days, "D")
        return pd.Series(dates).dt.strftime("%Y-%m-%d").to_numpy() if has_dates else days

    def describe_day(exit_days, marks):
        students = {
            "Student ID": student_ids,
            "Start date": "2024-02-05",
            "Result": np.where(np.isnan(exit_days), "Completed", "Withdrawn"),
            "Withdrawal day": format_days(exit_days),
        }
        source = write_source(directory, marks.assign(Day=format_days(marks.Day.to_numpy())))
        summaries = [{"statistic": "rows"}, {"statistic": "mean", "column": "Mark"}]
        prepared_data = prepare_frame(
            directory,
            students,
            outcome={"rule": "values", "column": "Result", "positive": ["Withdrawn"]},
            details=[{"source": source, "keys": STUDENT_KEYS, "summaries": summaries}],
            prediction_day=day,
        )
        columns = {column.name: column.numbers for column in prepared_data.table.columns[-5:]}
        return pd.DataFrame(columns, student_ids)[prepared_data.outcome.risk_set.at_risk_mask]

    actual = describe_day(exit_days, marks)
    expected = marks[marks.Day <= day].groupby("Student ID").Mark.agg(["size", "mean"])
    expected = expected.reindex(student_ids[~(exit_days <= day)]).fillna({"size": 0})
    assert list(actual.index) == list(expected.index)
    names = [f"Number of records, by day {day}", f"Mean Mark, by day {day}"]
    np.testing.assert_allclose(actual[names], expected, atol=1e-6)
    marks_by_student = marks[marks.Day <= day].groupby("Student ID")
    idle_days = day - marks_by_student.Day.max().reindex(actual.index, fill_value=0)
    np.testing.assert_allclose(actual[f"Days without a record, on day {day}"], idle_days)
    class_median = marks_by_student.size().quantile(interpolation="lower")
    np.testing.assert_allclose(
        actual[f"Number of records above the class, by day {day}"], expected["size"] - class_median
    )
    later_exit_days = np.where(exit_days <= day, exit_days, rng.choice([np.nan, 119], 120))
    later_marks = pd.concat([marks[marks.Day <= day], marks[marks.Day > day][::2].assign(Mark=1)])
    pd.testing.assert_frame_equal(describe_day(later_exit_days, later_marks), actual)


def test_term_end_excludes_students_with_no_result_or_an_exit_dated_within_the_term(tmp_path):
    exits = {"A": "", "B": "2020-03-10", "C": "2020-06-20", "D": "", "E": ""}
    register = [
        {
            "Student ID": f"{letter}100{index}",
            "Entry term": entry_term,
            "Exit date": exit_date if index == 0 else "",
            "Status": "Withdrawn" if exit_date and index == 0 else "Enrolled",
        }
        for index, entry_term in enumerate(["2020-1", "2020-2", "2021-1"])
        for letter, exit_date in exits.items()
    ]
    grades = [
        {"Student ID": f"{letter}100{index}", "Term": term, "Grade": grade}
        for index, term in enumerate(["2020-1", "2020-2"])
        for letter, grade in {"A": "B+", "B": "A", "C": "C-", "D": "W", "E": ""}.items()
    ]
    details = {
        "source": write_source(tmp_path, grades),
        "keys": STUDENT_KEYS,
        "term": "Term",
        "summaries": [{"statistic": "mean", "column": "Grade"}],
        "points": {"Grade": {"A": 4, "B+": 3.3, "C-": 1.7}},
    }
    rule = REGISTER_RULE | {"exit": "Exit date", "graduated": [], "each_term": False, "horizon": 1}
    prepared_data = prepare_frame(tmp_path, register, outcome=rule, details=[details])
    student_ids = np.array(get_column_texts(prepared_data, "Student ID"))
    at_risk_ids = student_ids[prepared_data.outcome.risk_set.at_risk_mask]
    assert [student_id for student_id in at_risk_ids if student_id[-1] == "0"] == ["A1000", "C1000"]
