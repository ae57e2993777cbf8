"""Tests of column role assignment and of the column checks."""

import numpy as np
import pytest
from scipy.stats.contingency import association as cramers_v

from engine.checks.availability_hints import infer_availability_time
from engine.checks.review import find_student_column, find_term_column
from engine.checks.sensitive_columns import compute_cramers_v
from engine.config.study import AvailabilityTime, ColumnRole
from engine.core.messages import render_text
from tests.engine.checks.check_helpers import (
    ROW_COUNT,
    check_table,
    filter_findings,
    get_suspected_leaks,
    load_with_outcome,
    sample_levels,
)
from tests.engine.outcomes.labelling_helpers import (
    create_values_rule,
    generate_student_ids,
    load_file,
    load_sample,
)
from tests.files import require_public_data

MIXED_COLUMNS = {
    "Student ID": generate_student_ids(ROW_COUNT),
    "Email": [f"{student_id}@example.org" for student_id in generate_student_ids(ROW_COUNT)],
    "Comments": [
        f"I would like more help with topic {index} than I get now" for index in range(ROW_COUNT)
    ],
    "Exit term": sample_levels(["2021-1", "2021-2"], 1),
    "Cohort": sample_levels(["2019-1", "2019-2"], 2),
    "Date of birth": sample_levels(["2001-03-14", "2000-05-20"], 3),
    "Campus": ["North"] * ROW_COUNT,
    "Prize": ["Gold", "Silver"] + [""] * (ROW_COUNT - 2),
    "Town": [
        f"Town {'abcdefghij'[index % 10]}{'klmnopq'[index % 7]}" for index in range(ROW_COUNT)
    ],
    "Sexo": sample_levels(["F", "M"], 4),
    "Shift": sample_levels(["Day", "Night"], 5),
}


def test_default_roles_are_inferred_from_column_names_and_values(tmp_path):
    report = check_table(*load_with_outcome(tmp_path, MIXED_COLUMNS))
    roles = {
        name: plan.role
        for name, plan in report.column_plans.items()
        if plan.role != ColumnRole.IGNORE
    }
    assert list(report.column_plans) == ["Mark", *MIXED_COLUMNS]
    assert roles == {
        "Mark": "predictor",
        "Student ID": "student",
        "Cohort": "term",
        "Sexo": "audit",
        "Shift": "predictor",
    }
    assert all(
        (plan.exclusion_reason is None) == (plan.role == "predictor")
        for plan in report.column_plans.values()
    )


def test_configured_role_applies_unless_the_column_is_identifying_or_late(tmp_path):
    column_configs = {
        "sexo": {"role": "predictor"},
        "Email": {"role": "describe"},
        "Comments": {"role": "audit"},
        "Student ID": {"role": "predictor"},
        "Shift": {"role": "predictor", "known": "later"},
    }
    table, config = load_with_outcome(
        tmp_path, MIXED_COLUMNS, columns=column_configs, suggest_predictors=False
    )
    report = check_table(table, config)
    assert report.get_column_names(ColumnRole.PREDICTOR, ColumnRole.DESCRIBE, ColumnRole.AUDIT) == (
        "Sexo",
    )
    assert report.get_column_names(ColumnRole.STUDENT) == ("Student ID",)
    rejected_names = {finding.columns[0] for finding in filter_findings(report, "role_refused")}
    assert rejected_names == {"Email", "Comments", "Student ID"}
    assert filter_findings(report, "known_too_late")[0].columns == ("Shift",)
    for finding in report.findings:
        assert "{" not in render_text(finding.message)
        assert all(config.apply_patch(fix.patch) != config for fix in finding.fixes)


def test_term_and_student_lookup_skips_implausible_columns(tmp_path):
    cells = {
        "Graduation term": sample_levels(["2021-1", "2021-2"]),
        "Course ID": [f"C{index % 90:04}" for index in range(ROW_COUNT)],
        "Group": sample_levels(["A", "B"]),
    }
    table, config = load_with_outcome(tmp_path, cells)
    assert (find_term_column(table, config), find_student_column(table, config)) == (None, None)
    roles = {"Group": {"role": "term"}, "Dropout": {"role": "student"}}
    patched_config = config.apply_patch({"columns": roles})
    assert (
        find_term_column(table, patched_config).name,
        find_student_column(table, patched_config),
    ) == (
        "Group",
        None,
    )


@pytest.mark.parametrize(
    ("column_name", "levels", "is_sensitive"),
    [
        ("Cor/Raça", ["1", "2"], True),
        ("Tipo de discapacidad", ["A", "B"], True),
        ("Consumo de alcohol", ["Sí", "No"], True),
        ("P1", ["Hombre", "Mujer"], True),
        ("P2", ["Branca", "Parda", "Preta", "Outra"], True),
        ("P3", ["Colombia", "Perú", "Venezuela"], True),
        ("Faculty of Health Sciences", ["Yes", "No"], False),
        ("Foreign language grade", ["A", "B"], False),
        ("Motivo", ["Salud", "Dinero", "Trabajo"], False),
        ("Section", list("ABCDEFM"), False),
    ],
)
def test_sensitive_column_is_detected_from_its_name_or_levels(
    tmp_path, column_name, levels, is_sensitive
):
    report = check_table(*load_with_outcome(tmp_path, {column_name: sample_levels(levels)}))
    assert report.column_plans[column_name].is_sensitive == is_sensitive


def test_column_associated_with_a_sensitive_column_is_reported_as_a_proxy(tmp_path):
    sex = np.array(sample_levels(["F", "M"]))
    hall = np.where(sex == "F", sample_levels(["Oak", "Elm"], 1), sample_levels(["Ash", "Yew"], 2))
    cells = {"Sex": sex, "Hall": hall, "Bus": sample_levels(["a", "b"], 3)}
    report = check_table(*load_with_outcome(tmp_path, cells))
    proxy_findings = filter_findings(report, "sensitive_proxy")
    assert [finding.columns for finding in proxy_findings] == [("Hall",)]


def test_cramers_v_approximates_scipy_on_a_large_sample():
    first_codes = np.array(sample_levels(3, row_count=5000))
    second_codes = first_codes + np.array(sample_levels(2, seed=1, row_count=5000))
    counts = np.bincount(first_codes * 4 + second_codes).reshape(3, 4)
    assert compute_cramers_v(first_codes, second_codes) == pytest.approx(
        cramers_v(counts), abs=0.002
    )


@pytest.mark.parametrize(
    ("column_name", "expected_time"),
    [
        ("Curricular units 1st sem (grade)", AvailabilityTime.FIRST_TERM),
        ("Promedio segundo semestre", AvailabilityTime.SECOND_TERM),
        ("Média 2º semestre", AvailabilityTime.SECOND_TERM),
        ("GPA_Sem3", AvailabilityTime.LATER),
        ("Promedio semestre II", AvailabilityTime.SECOND_TERM),
        ("Second year credits", AvailabilityTime.LATER),
        ("Periodo 2019", None),
        ("Second language", None),
    ],
)
def test_availability_time_is_inferred_from_the_column_name(column_name, expected_time):
    assert infer_availability_time(column_name) == expected_time


def test_mostly_empty_column_and_rare_levels_are_reported(tmp_path):
    cells = {
        "Extra": sample_levels(["", "", "", "", "p", "q"]),
        "Bus": ["c"] + ["a", "b", "a"] * 66 + ["b"],
    }
    report = check_table(*load_with_outcome(tmp_path, cells))
    assert filter_findings(report, "mostly_empty")[0].columns == ("Extra",)
    assert filter_findings(report, "rare_levels")[0].columns == ("Bus",)


@pytest.mark.parametrize(
    ("sample_name", "predictor_count"), [("survey", 6), ("first_year", 26), ("school", 22)]
)
def test_sample_has_no_leak_and_the_expected_predictor_count(sample_name, predictor_count):
    report = check_table(*load_sample(sample_name))
    assert get_suspected_leaks(report) == []
    assert len(report.get_column_names(ColumnRole.PREDICTOR)) == predictor_count
    assert len(report.get_column_names(ColumnRole.STUDENT)) == 1


def test_uci_has_no_leak_and_its_second_semester_columns_are_reported():
    rule = create_values_rule("Target", "Dropout")
    table, config = load_file(require_public_data("uci697/data.csv"), outcome=rule)
    report = check_table(table, config)
    assert get_suspected_leaks(report) == []
    audit_names = set(report.get_column_names(ColumnRole.AUDIT))
    assert {"Nacionality", "Gender", "Educational special needs"} <= audit_names
    assert ("Course",) in [finding.columns for finding in filter_findings(report, "integer_codes")]
    assert (report.prediction_time, report.get_column_names(ColumnRole.IGNORE)) == (
        "second_term",
        (),
    )
    config = config.apply_patch(filter_findings(report, "used_late")[0].fixes[0].patch)
    fixed_report = check_table(table, config)
    late_names = {column.name for column in table.columns if "2nd sem" in column.name}
    assert set(fixed_report.get_column_names(ColumnRole.IGNORE)) == late_names
    role_patch = {"columns": {min(late_names): {"role": "predictor"}}}
    overridden_report = check_table(table, config.apply_patch(role_patch))
    assert filter_findings(overridden_report, "later_term_name")[0].columns == (min(late_names),)


def test_joined_oulad_reports_the_unregistration_leak_and_repeated_students():
    keys = [(key, key) for key in ("code_module", "code_presentation", "id_student")]
    join = {
        "source": {"path": str(require_public_data("oulad/studentRegistration.csv"))},
        "keys": keys,
    }
    path = require_public_data("oulad/studentInfo.csv")
    rule = create_values_rule("final_result", "Withdrawn")
    report = check_table(*load_file(path, joins=[join], outcome=rule))
    assert get_suspected_leaks(report) == ["date_unregistration"]
    key_names = report.get_column_names(ColumnRole.TERM, ColumnRole.STUDENT)
    assert key_names == ("code_presentation", "id_student")
    parameters = filter_findings(report, "repeated_students")[0].message.parameters
    assert parameters["rows"] - parameters["count"] == 32_593 - 28_785
