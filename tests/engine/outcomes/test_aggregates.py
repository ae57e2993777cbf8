"""Tests of the aggregate columns computed from a detail table."""

import numpy as np
import pandas as pd
import pytest

from engine.config.study import AvailabilityTime, ColumnRole
from engine.pipeline.data_pipeline import DataPipeline
from engine.tables.source_store import SourceStore
from tests.engine.outcomes.labelling_helpers import create_values_rule
from tests.engine.outcomes.pipeline_helpers import (
    create_frame_config,
    get_column_texts,
    get_finding_codes,
    prepare_frame,
    write_source,
)
from tests.registers import (
    TERMS,
    build_enrolment_frame,
    build_grade_frame,
    get_simulated_students,
    load_register_config,
)
from tests.study_driver import prepare_data

RULE = load_register_config().outcome
EACH_TERM_RULE = {"rule": "history", "student": "Student ID", "term": "Term", "each_term": True}
AGGREGATE_SPECS = [
    {"statistic": "rows"},
    {"statistic": "terms"},
    *({"statistic": name, "column": "Grade"} for name in ("mean", "lowest", "highest", "sum")),
    {"statistic": "count", "column": "Grade", "below": 3},
    {"statistic": "share", "column": "Subject", "values": ["Calculus 1"]},
]
TERM_INDICES = {term: index for index, term in enumerate(TERMS)}
# A summer term sorts halfway between the adjacent regular terms.
TERM_INDICES |= {f"{year}-3": TERM_INDICES[f"{year}-2"] + 0.5 for year in range(2019, 2025)}


def create_aggregations(source, term_count=1, term_column_name="Term"):
    keys = [["Student ID", "Student ID"]]
    return [
        {
            "source": source,
            "keys": keys,
            "term": term_column_name,
            "terms": term_count,
            "summaries": AGGREGATE_SPECS,
        }
    ]


def get_aggregate_frame(prepared_data, *key_names):
    """Return the aggregate columns, indexed and sorted by the columns in `key_names`."""
    columns = {
        column.name: column.numbers
        for column in prepared_data.table.columns[-len(AGGREGATE_SPECS) :]
    }
    index = [get_column_texts(prepared_data, name) for name in key_names]
    return pd.DataFrame(columns, index).sort_index()


def aggregate_with_pandas(grades):
    """Return reference values of `AGGREGATE_SPECS`, with one row per student."""
    grades = grades.assign(failed=grades.Grade < 3, calculus=grades.Subject == "Calculus 1")
    grouped = grades.groupby("Student ID")
    statistics = (grouped.Grade.agg(name) for name in ("mean", "min", "max", "sum"))
    columns = [
        grouped.size(),
        grouped.Term.nunique(),
        *statistics,
        grouped.failed.sum(),
        grouped.calculus.mean(),
    ]
    return pd.concat(columns, axis=1)


def compute_term_numbers(grades):
    """Return each row's term number, where 1 is the student's entry term."""
    entry_term_indices = {
        student.student_id: student.entry_term_index for student in get_simulated_students()
    }
    return grades.Term.map(TERM_INDICES) - grades["Student ID"].map(entry_term_indices) + 1


def perturb_rows(grades, row_mask):
    """Return `grades` shuffled, with the rows in `row_mask` modified and resampled."""
    random = np.random.default_rng(0)
    perturbed_rows = grades[row_mask].assign(
        Grade=random.integers(0, 50, row_mask.sum()) / 10, Attendance=1
    )
    perturbed_rows = perturbed_rows.assign(Subject="Calculus 1").sample(
        frac=0.9, replace=True, random_state=0
    )
    return pd.concat([grades[~row_mask], perturbed_rows]).sample(frac=1, random_state=1)


@pytest.mark.parametrize("term_count", [1, 3])
def test_aggregates_of_the_first_terms_after_entry_match_pandas(tmp_path, term_count):
    grades = build_grade_frame()
    aggregations = create_aggregations(write_source(tmp_path, grades), term_count)
    prepared_data = prepare_frame(
        tmp_path, build_enrolment_frame(), outcome=RULE, details=aggregations
    )
    actual = get_aggregate_frame(prepared_data, "Student ID")
    expected = aggregate_with_pandas(grades[compute_term_numbers(grades) <= term_count])
    np.testing.assert_allclose(actual.dropna().to_numpy(), expected.to_numpy(float), atol=1e-6)


@pytest.mark.parametrize("term_count", [1, 2])
def test_register_predictors_are_independent_of_later_records(tmp_path, term_count):
    def compute_predictors(register, grades):
        aggregations = create_aggregations(write_source(tmp_path, grades), term_count)
        table = prepare_frame(tmp_path, register, outcome=RULE, details=aggregations).table
        predictor_columns = [
            column
            for column in table.columns
            if column.name not in ("Status", "Exit term", "Exit reason")
        ]
        return {
            column.name: [column.values.get_text(row_index) for row_index in range(len(table))]
            for column in predictor_columns
        }

    register, grades = build_enrolment_frame(), build_grade_frame()
    expected = compute_predictors(register, grades)
    reenrolment_mask = register.duplicated("Student ID")
    register.loc[reenrolment_mask, ["Programme", "Entry score", "Works"]] = "Nursing", 200, "Yes"
    register["Status"] = register.Status.replace(
        {"Graduated": "Withdrawn", "Withdrawn": "Graduated"}
    )
    perturbed_after_window = perturb_rows(grades, compute_term_numbers(grades) > term_count)
    assert compute_predictors(register, perturbed_after_window) == expected
    perturbed_within_window = perturb_rows(grades, compute_term_numbers(grades) >= term_count)
    assert compute_predictors(register, perturbed_within_window) != expected


@pytest.mark.parametrize(("used_at", "last_term"), [(None, "2021-1"), ("term_end", "2021-2")])
def test_per_term_aggregates_match_pandas_up_to_the_prediction_point(tmp_path, used_at, last_term):
    grades = build_grade_frame()
    prepared_data = prepare_frame(
        tmp_path, grades, outcome=EACH_TERM_RULE, details=create_aggregations(None), used_at=used_at
    )
    columns = {column.name: column.numbers for column in prepared_data.table.columns}
    index = [get_column_texts(prepared_data, name) for name in ("Term", "Student ID")]
    actual = pd.DataFrame(columns, index).loc["2021-2"]
    so_far = aggregate_with_pandas(grades[grades.Term <= last_term]).reindex(actual.index).dropna()
    np.testing.assert_allclose(
        actual.filter(like=", so far").loc[so_far.index].iloc[:, : len(AGGREGATE_SPECS)],
        so_far.to_numpy(float),
        atol=1e-6,
    )
    regular_grades = grades[(grades.Term <= last_term) & ~grades.Term.str.endswith("-3")]
    term_means = regular_grades.groupby(["Student ID", "Term"]).Grade.mean().groupby(level=0)
    for name, expected in {
        "Mean Grade, latest term": term_means.last(),
        "Mean Grade, latest change": term_means.diff().groupby(level=0).last(),
    }.items():
        np.testing.assert_allclose(actual[name], expected.reindex(actual.index), atol=1e-6)


@pytest.mark.parametrize("layout", ["cohort", "no cohort", "term numbers"])
def test_first_term_aggregates_with_a_values_rule_match_pandas(tmp_path, layout):
    students, grades = build_enrolment_frame().drop_duplicates("Student ID"), build_grade_frame()
    expected = aggregate_with_pandas(grades[compute_term_numbers(grades) <= 1])
    students = students[["Student ID", "Works", *(["Entry term"] if layout != "no cohort" else [])]]
    if layout == "term numbers":
        grades = grades.assign(Term=np.ceil(compute_term_numbers(grades)).astype(int))
    aggregations = create_aggregations(write_source(tmp_path, grades))
    rule = create_values_rule("Works", "Yes")
    prepared_data = prepare_frame(tmp_path, students, outcome=rule, details=aggregations)
    actual = get_aggregate_frame(prepared_data, "Student ID")
    np.testing.assert_allclose(actual.dropna().to_numpy(), expected.to_numpy(float), atol=1e-6)


def test_aggregate_is_a_predictor_only_from_its_availability_time(tmp_path):
    source = write_source(tmp_path, build_grade_frame())
    config = create_frame_config(
        tmp_path, build_enrolment_frame(), outcome=RULE, details=create_aggregations(source)
    )

    def get_column_plan(name, **patch):
        return prepare_data(config.apply_patch(patch)).check_report.column_plans[name]

    first_term_plan = get_column_plan("Mean Grade, first term")
    assert (first_term_plan.role, first_term_plan.availability_time) == (
        ColumnRole.PREDICTOR,
        AvailabilityTime.FIRST_TERM,
    )
    assert get_column_plan("Mean Grade, first term", used_at="entry").role is ColumnRole.IGNORE
    undated_aggregations = create_aggregations(source, term_column_name=None)
    assert get_column_plan("Mean Grade", details=undated_aggregations).role is ColumnRole.IGNORE


def test_two_term_aggregate_excludes_first_term_dropouts_from_the_model(tmp_path):
    aggregations = create_aggregations(write_source(tmp_path, build_grade_frame()), term_count=2)
    prepared_data = prepare_frame(
        tmp_path, build_enrolment_frame(), outcome=RULE, details=aggregations
    )
    column_plan = prepared_data.check_report.column_plans["Mean Grade, first 2 terms"]
    assert column_plan.role is ColumnRole.PREDICTOR
    finished_students = [
        student for student in get_simulated_students() if student.entry_term_index < len(TERMS) - 2
    ]
    assert len(prepared_data.dataset) == sum(
        student.dropout_term_index != student.entry_term_index for student in finished_students
    )
    assert prepared_data.dataset.labels.sum() == sum(
        student.dropout_term_index == student.entry_term_index + 1 for student in finished_students
    )


def test_config_for_aggregate_and_detail_columns_is_not_reported_as_absent(tmp_path):
    column_configs = {"Grade": {"decimal_mark": "."}, "Mean Grade, first term": {"role": "ignore"}}
    aggregations = create_aggregations(write_source(tmp_path, build_grade_frame()))
    prepared_data = prepare_frame(
        tmp_path,
        build_enrolment_frame(),
        outcome=RULE,
        details=aggregations,
        columns=column_configs,
    )
    assert "choice_for_absent_column" not in get_finding_codes(prepared_data)
    column_plan = prepared_data.check_report.column_plans["Mean Grade, first term"]
    assert column_plan.role is ColumnRole.IGNORE


def test_study_table_without_outcome_columns_has_the_same_aggregates(tmp_path):
    unlabelled_frame = build_enrolment_frame().drop(columns=["Status", "Exit term", "Exit reason"])
    aggregations = create_aggregations(write_source(tmp_path, build_grade_frame()))
    config = create_frame_config(tmp_path, unlabelled_frame, outcome=RULE, details=aggregations)
    labelled_source = write_source(tmp_path, build_enrolment_frame())
    labelled_table = prepare_data(config.apply_patch({"source": labelled_source})).table
    column_name = "Mean Grade, first term"
    scoring_rule = RULE.model_copy(update={"status": None, "exit": None})
    table = DataPipeline(SourceStore()).get_study_table(
        config.apply_patch({"outcome": scoring_rule})
    )
    np.testing.assert_array_equal(
        table.get_column(column_name).numbers, labelled_table.get_column(column_name).numbers
    )
