"""Tests of the duplicate, repeated student and sample size checks."""

import numpy as np
import pytest

from engine.checks.duplicates import compute_split_groups
from engine.checks.sample_size import compute_riley_sample_size
from engine.core.findings import Severity
from tests.engine.checks.check_helpers import (
    EVENT_MASK,
    ROW_COUNT,
    build_check_arguments,
    check_table,
    filter_findings,
    load_with_outcome,
    sample_levels,
)
from tests.engine.outcomes.labelling_helpers import (
    create_values_rule,
    generate_student_ids,
    load_columns,
)
from tests.engine.outcomes.pipeline_helpers import prepare_frame, write_source
from tests.study_driver import prepare_data

RULE = create_values_rule("Dropout", "yes")


def generate_survey_columns(column_count, row_count=ROW_COUNT):
    """Return `column_count` random five-level columns and a random outcome, by column name."""
    cells = {
        f"Q{seed}": sample_levels(list("pqruw"), seed, row_count) for seed in range(column_count)
    }
    return {**cells, "Dropout": sample_levels(["yes", "no"], 50, row_count)}


def test_duplicates_in_a_wide_table_are_reported_grouped_and_dropped(tmp_path):
    cells = {name: values + values[3:5] for name, values in generate_survey_columns(14).items()}
    table, config = load_columns(tmp_path, cells, outcome=RULE)
    (finding,) = filter_findings(check_table(table, config), "duplicate_rows")
    assert finding.cells == ("202", "203")
    group_codes = compute_split_groups(*build_check_arguments(table, config))
    assert group_codes.tolist() == [*range(ROW_COUNT), 3, 4]
    fixed_data = prepare_data(config.apply_patch(finding.fixes[0].patch))
    assert fixed_data.repeated_student_codes is None
    assert len(fixed_data.dataset) == ROW_COUNT
    exclusions = [
        (exclusion.code, exclusion.row_addresses) for exclusion in fixed_data.outcome.excluded_rows
    ]
    assert exclusions == [("duplicate_rows", finding.cells)]
    assert not filter_findings(fixed_data.check_report, "duplicate_rows")


def test_drop_duplicates_keeps_distinct_students_with_equal_values(tmp_path):
    student_ids = [*generate_student_ids(1), *generate_student_ids(100), *[""] * 100]
    cells = {
        "Student ID": student_ids,
        "Shift": ["Day"] * 201,
        "Dropout": ["no", *["no", "yes"] * 100],
    }
    config = load_columns(tmp_path, cells, outcome=RULE, drop_duplicates=True)[1]
    (exclusion,) = prepare_data(config).outcome.excluded_rows
    assert (exclusion.row_count, exclusion.row_addresses) == (1, ("3",))


def test_equal_row_in_another_stacked_file_is_not_a_duplicate(tmp_path):
    cells = {"Student ID": generate_student_ids(100), "Dropout": ["no", "yes"] * 50}
    config_fields = {"stacked": [write_source(tmp_path, cells)], "outcome": RULE}
    report = prepare_frame(tmp_path, cells, **config_fields).check_report
    assert not filter_findings(report, "duplicate_rows")
    deduplicated_data = prepare_frame(tmp_path, cells, drop_duplicates=True, **config_fields)
    assert not deduplicated_data.outcome.excluded_rows


@pytest.mark.parametrize("column_count", [1, 3, 5, 6])
@pytest.mark.parametrize("copied_column_count", [0, 8])
def test_rows_equal_by_chance_in_a_narrow_table_are_not_grouped(
    tmp_path, column_count, copied_column_count
):
    cells = generate_survey_columns(column_count, 400)
    cells |= {f"Echo {index}": cells["Q0"] for index in range(copied_column_count)}
    assert len(set(zip(*cells.values(), strict=True))) < 400
    check_arguments = build_check_arguments(*load_columns(tmp_path, cells, outcome=RULE))
    assert compute_split_groups(*check_arguments) is None


def test_fully_duplicated_narrow_table_groups_each_row_with_its_duplicate(tmp_path):
    cells = {name: values * 2 for name, values in generate_survey_columns(6).items()}
    check_arguments = build_check_arguments(*load_columns(tmp_path, cells, outcome=RULE))
    group_codes = compute_split_groups(*check_arguments)
    assert group_codes[:ROW_COUNT].tolist() == group_codes[ROW_COUNT:].tolist()


def test_split_groups_join_rows_of_a_student_and_separate_blank_ids(tmp_path):
    student_ids = generate_student_ids(ROW_COUNT)
    student_ids[5] = student_ids[1]
    student_ids[8] = student_ids[2]
    student_ids[6] = ""
    student_ids[7] = ""
    table, config = load_with_outcome(tmp_path, {"Student ID": student_ids})
    group_codes = compute_split_groups(*build_check_arguments(table, config))
    assert group_codes[:10].tolist() == [0, 1, 2, 3, 4, 1, 5, 6, 2, 7]
    report = check_table(table, config)
    assert filter_findings(report, "repeated_students")[0].message.count == 2
    assert filter_findings(report, "conflicting_labels")[0].cells == ("4", "10")


def test_placeholder_id_is_reported_and_forms_no_split_group(tmp_path):
    student_ids = ["S99999"] * 50 + generate_student_ids(150)
    table, config = load_with_outcome(tmp_path, {"Student ID": student_ids})
    assert compute_split_groups(*build_check_arguments(table, config)) is None
    assert filter_findings(check_table(table, config), "placeholder_student")


def test_dropout_in_a_later_term_is_not_a_label_conflict(tmp_path):
    cells = {
        "Student ID": generate_student_ids(100) * 2,
        "Term": ["2020-1"] * 100 + ["2020-2"] * 100,
    }
    event_mask = np.arange(ROW_COUNT) >= 170
    report = check_table(*load_with_outcome(tmp_path, cells, event_mask=event_mask))
    assert filter_findings(report, "repeated_students")
    assert not filter_findings(report, "conflicting_labels")


@pytest.mark.parametrize(("dropout_count", "has_enough_events"), [(9, False), (10, True)])
def test_minimum_event_count_applies_to_students_instead_of_rows(
    tmp_path, dropout_count, has_enough_events
):
    event_mask = np.tile(np.arange(100) < dropout_count, 2)
    cells = {"Student ID": generate_student_ids(100) * 2}
    report = check_table(*load_with_outcome(tmp_path, cells, event_mask=event_mask))
    error_codes = [
        finding.code for finding in report.findings if finding.severity is Severity.ERROR
    ]
    assert error_codes == ([] if has_enough_events else ["too_few_events"])


def test_only_unknown_labels_report_too_few_events(tmp_path):
    cells = {"Sex": sample_levels(["F", "M"]), "Student ID": generate_student_ids(ROW_COUNT)}
    table, config = load_with_outcome(tmp_path, cells)
    outcome_patch = {"outcome": {"positive": (), "unknown": ("yes", "no")}}
    role_patch = {"columns": {"Sex": {"role": "audit"}, "Mark": {"role": "predictor"}}}
    report = check_table(table, config.apply_patch(outcome_patch | role_patch))
    assert filter_findings(report, "too_few_events")


def test_riley_sample_size_matches_published_values():
    # 662 is the pmsampsize package's worked example; 385 is the textbook size for a rate of 0.5.
    assert compute_riley_sample_size(24, 0.174, r_squared=0.288) == 662
    assert compute_riley_sample_size(1, 0.5) == 385


def test_small_sample_reports_a_warning(tmp_path):
    small_report = check_table(*load_with_outcome(tmp_path, {}))
    assert filter_findings(small_report, "small_sample")[0].severity is Severity.WARNING
    large_report = check_table(*load_with_outcome(tmp_path, {}, event_mask=np.tile(EVENT_MASK, 2)))
    assert not filter_findings(large_report, "small_sample")


def test_unfinished_term_is_reported_and_its_rows_are_excluded_from_checks(tmp_path):
    cells = {
        "Term": ["2020-1"] * 100 + ["2020-2"] * 100,
        "Shift": ["Day"] * 100 + sample_levels(["Day", "Night"], row_count=100),
        "Dropout": ["yes", "no"] * 80 + [""] * 40,
    }
    report = check_table(*load_columns(tmp_path, cells, outcome=RULE))
    assert filter_findings(report, "unfinished_cohort")
    assert filter_findings(report, "constant_column")[0].columns == ("Shift",)
    assert filter_findings(report, "no_predictors")
