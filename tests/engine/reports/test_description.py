import json

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import CensoredData, ecdf

from engine.analysis.disclosure_control import NO_DISCLOSURE_CONTROL, DisclosureControl
from engine.analysis.groups import partition_by_values
from engine.analysis.retention import compute_retention_curve
from engine.api.report_model import CellFormat, Chart, ReportTable
from engine.api.requests.runs import GetNaiveEffect
from engine.cli.entry_point import run_command
from engine.config.study import ColumnType, StudyConfig
from engine.core.messages import render_text
from engine.pipeline.dataset import Feature
from engine.reports.description import build_description_sections, build_descriptive_report
from tests.engine.outcomes.labelling_helpers import create_values_rule
from tests.engine.outcomes.pipeline_helpers import prepare_frame
from tests.files import require_public_data
from tests.registers import (
    CURRENT_TERM_INDEX,
    build_enrolment_frame,
    compute_expected_counts,
    get_simulated_students,
    load_register_config,
)
from tests.study_driver import StudyDriver, prepare_data

OUTCOME_RULE = load_register_config().outcome


def get_tables_by_title(sections):
    blocks = [block for section in sections for block in section.blocks]
    return {render_text(block.title): block for block in blocks if isinstance(block, ReportTable)}


def build_description_tables(prepared_data, disclosure_control=NO_DISCLOSURE_CONTROL):
    return get_tables_by_title(build_description_sections(prepared_data, disclosure_control))


def test_retention_curve_matches_scipy_on_simulated_censored_times(tmp_path):
    event_times = [
        student.dropout_term_index - student.entry_term_index + 1
        for student in get_simulated_students()
        if student.dropout_term_index is not None
    ]
    censored_times = [
        CURRENT_TERM_INDEX - student.entry_term_index
        for student in get_simulated_students()
        if student.dropout_term_index is None
    ]
    survival = ecdf(CensoredData(uncensored=event_times, right=censored_times)).sf
    with pytest.warns(RuntimeWarning):
        interval = survival.confidence_interval(method="log-log")
    rows = build_description_tables(
        prepare_frame(tmp_path, build_enrolment_frame(), outcome=OUTCOME_RULE)
    )["Students who have not left"].rows
    assert [row[0] for row in rows] == list(range(1, max(event_times) + 1))
    for term_count, followed_count, estimate in rows:
        expected = [
            float(curve.evaluate(term_count)) for curve in (survival, interval.low, interval.high)
        ]
        assert [estimate.value, estimate.low, estimate.high] == pytest.approx(expected)
        assert followed_count == sum(time >= term_count for time in event_times + censored_times)


def test_oulad_rates_by_term_and_module_match_pandas():
    path = require_public_data("oulad/studentInfo.csv")
    config = StudyConfig(
        source={"path": str(path)}, outcome=create_values_rule("final_result", "Withdrawn")
    )
    tables, frame = build_description_tables(prepare_data(config)), pd.read_csv(path)
    for column in ("code_presentation", "code_module"):
        expected = (frame.final_result == "Withdrawn").groupby(frame[column]).mean().to_dict()
        rates = {row[0]: row[3] for row in tables[f"Share who left, by “{column}”"].rows}
        assert rates == pytest.approx(expected)


def test_profiles_and_exit_reasons_match_simulation(tmp_path):
    tables = build_description_tables(
        prepare_frame(tmp_path, build_enrolment_frame(), outcome=OUTCOME_RULE)
    )
    observed_students = [
        student
        for student in get_simulated_students()
        if student.entry_term_index + 2 <= CURRENT_TERM_INDEX
    ]
    leavers = [
        student
        for student in observed_students
        if student.dropout_term_index is not None
        and student.dropout_term_index - student.entry_term_index < 2
    ]
    reason_counts = pd.Series(
        [
            next(filter(None, (row["Exit reason"] for row in student.enrolment_rows)))
            for student in leavers
        ]
    ).value_counts()
    assert dict(tables["Kinds of exit: Exit reason"].rows) == reason_counts.to_dict()
    means = {row[0]: row[1] for row in tables["Numbers"].rows}
    scores = [student.enrolment_rows[0]["Entry score"] for student in leavers]
    assert means["Entry score"] == pytest.approx(np.mean(scores))
    (works_row,) = [row for row in tables["Values and ranges"].rows if row[:2] == ("Works", "Yes")]
    assert works_row[3] == pytest.approx(
        np.mean([student.enrolment_rows[0]["Works"] == "Yes" for student in leavers])
    )


@given(st.lists(st.tuples(st.integers(0, 25), st.integers(0, 25)), min_size=2, max_size=8))
def test_published_curve_points_never_differ_by_small_count(counts_by_term):
    terms = np.repeat(
        np.arange(1, len(counts_by_term) + 1), [sum(counts) for counts in counts_by_term]
    )
    event_mask = np.concatenate([np.arange(sum(counts)) < counts[0] for counts in counts_by_term])
    curve, published_terms = (
        compute_retention_curve(terms, event_mask, len(counts_by_term)),
        [2, len(counts_by_term)],
    )
    safe_terms = DisclosureControl(10).select_safe_terms(
        [curve], range(1, len(counts_by_term) + 1), published_terms
    )
    for term in safe_terms:
        for other_term in (0, *safe_terms, *published_terms):
            between_mask = (terms > min(term, other_term)) & (terms <= max(term, other_term))
            assert not any(
                0 < (between_mask & outcome_mask).sum() < 10
                for outcome_mask in (event_mask, ~event_mask)
            )
    assert NO_DISCLOSURE_CONTROL.select_safe_terms([curve], [1, 2], published_terms) == [1, 2]


def test_descriptive_report_curves_and_counts_have_no_small_group(tmp_path):
    prepared_data = prepare_frame(
        tmp_path, build_enrolment_frame().iloc[::4], outcome=OUTCOME_RULE, describe_only=True
    )
    report = build_descriptive_report(prepared_data)
    for table in get_tables_by_title(report.sections).values():
        for column_index, column in enumerate(table.columns):
            if render_text(column.title) in ("Students", "Students followed"):
                assert not any(0 < row[column_index] < 10 for row in table.rows)
    curve_rows = get_tables_by_title(report.sections)["Students who have not left"].rows
    assert (
        0
        < len(curve_rows)
        < len(build_description_tables(prepared_data)["Students who have not left"].rows)
    )


def test_leavers_only_report_has_counts_and_no_rates(tmp_path):
    frame = build_enrolment_frame().query("Status in ('Withdrawn', 'Dismissed')")
    frame = frame.drop_duplicates("Student ID")
    rule = OUTCOME_RULE.model_copy(update={"moved": (), "graduated": ()})
    for outcome in (rule, {"rule": "none", "leavers": True}):
        report = build_descriptive_report(
            prepare_frame(tmp_path, frame, outcome=outcome, describe_only=True)
        )
        blocks = [
            block.table if isinstance(block, Chart) else block
            for section in report.sections
            for block in section.blocks
        ]
        formats = {
            column.cell_format
            for block in blocks
            if isinstance(block, ReportTable)
            for column in block.columns
        }
        assert CellFormat.PERCENT not in formats
        counts = dict(get_tables_by_title(report.sections)["Students, by “Programme”"].rows)
        assert counts == frame.Programme.value_counts().to_dict()


def test_multi_select_options_are_counted_and_rare_options_are_anonymized(tmp_path):
    answers = ["Money; Work"] * 14 + ["Work"] * 12 + ["Health; Money"] * 11 + ["Work; My aunt"] * 3
    frame = {"Why": answers, "Shift": ["Day", "Night"] * 20}
    overrides = {"outcome": {"rule": "none"}, "columns": {"Why": {"tick_all": True}}}
    prepared_data = prepare_frame(tmp_path, frame, **overrides)
    assert dict(build_description_tables(prepared_data)["Why"].rows) == {
        "Work": 29,
        "Money": 25,
        "Health": 11,
        "My aunt": 3,
    }
    assert "aunt" not in repr(build_descriptive_report(prepared_data))


def test_descriptive_run_from_flags_equals_run_from_saved_recipe(tmp_path):
    source_path = load_register_config().source.path
    flags = [
        "--left-within",
        "3",
        "--summarise",
        "Grades",
        "--between",
        "Entry term",
        "2020-1",
        "-",
    ]
    assert (
        run_command(["run", source_path, *flags, "--describe-only", "--out", str(tmp_path / "a")])
        == 0
    )
    recipe_path = str(tmp_path / "a" / "recipe.json")
    assert (
        run_command(["run", source_path, "--recipe", recipe_path, "--out", str(tmp_path / "b")])
        == 0
    )
    flag_results, recipe_results = (
        json.loads((tmp_path / name / "results.json").read_bytes()) for name in "ab"
    )
    assert flag_results == recipe_results
    counts = {
        term: (term_result["events"], term_result["rows"])
        for term, term_result in flag_results["terms"].items()
    }
    assert counts == {
        term: expected for term, expected in compute_expected_counts(3).items() if term >= "2020-1"
    }
    workbook = openpyxl.load_workbook(tmp_path / "a" / "committee.xlsx")
    assert {"Summary", "Retention", "Profiles", "Method"} <= set(workbook.sheetnames)
    assert "R20" not in str([list(sheet.values) for sheet in workbook])


def test_naive_effect_compares_counts_and_auc_of_naive_and_final_labels(tmp_path):
    prepared_data = prepare_frame(tmp_path, build_enrolment_frame(), outcome=OUTCOME_RULE)
    naive_row, final_row = StudyDriver(prepared_data.config).send_request(GetNaiveEffect).rows
    exited_students = (
        build_enrolment_frame().drop_duplicates("Student ID").query("Status != 'Enrolled'")
    )
    assert naive_row[1:3] == (len(exited_students), (exited_students.Status != "Graduated").sum())
    assert final_row[1:3] == tuple(
        sum(counts[index] for counts in compute_expected_counts().values()) for index in (1, 0)
    )
    assert 0.5 < final_row[4].value < 0.8
    assert naive_row[4] != final_row[4]


def test_partition_sorts_codes_numerically_and_labels_single_value_range():
    feature = Feature("course", ColumnType.CATEGORY, ("171", "22", "6"))
    partition = partition_by_values(feature, np.array([0, 1, np.nan, 2, 0]))
    names = list(map(render_text, partition.names))
    assert names == ["6", "22", "171", "(missing)"]
    assert [names[code] for code in partition.codes] == ["171", "22", "(missing)", "6", "171"]
    failure_partition = partition_by_values(
        Feature("failed", ColumnType.NUMBER), np.r_[np.zeros(90), 1:11]
    )
    assert list(map(render_text, failure_partition.names)) == ["0", "over 0"]
