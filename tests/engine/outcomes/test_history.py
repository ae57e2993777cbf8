"""Tests of the history rule, which labels students from their enrolled terms."""

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.config.study import ColumnRole, StudyConfig
from tests.engine.outcomes.pipeline_helpers import (
    count_excluded_rows,
    count_outcomes_by_term,
    create_frame_config,
    get_finding_codes,
    get_labels_by_key,
    prepare_frame,
)
from tests.files import EDGE_CASE_DIRECTORY
from tests.registers import TERMS, build_enrolment_frame, build_grade_frame, compute_expected_counts
from tests.study_driver import prepare_data, suggest_outcome

RULE = {"rule": "history", "student": "student", "term": "term"}
GRADE_HISTORY_RULE = {"rule": "history", "student": "Student ID", "term": "Term", "absent": 1}


def prepare_edge_case_history(**rule_fields):
    """Prepare enrolment-history.csv with the suggested rule, patched with `rule_fields`."""
    config = StudyConfig(source={"path": str(EDGE_CASE_DIRECTORY / "enrolment-history.csv")})
    config = config.apply_patch({"outcome": suggest_outcome(config)})
    return prepare_data(config.apply_patch({"outcome": rule_fields}))


def test_suggested_rule_gives_expected_labels_for_the_edge_case_history():
    assert get_labels_by_key(prepare_edge_case_history(), "student") == {
        "A": "stayed",
        "B": "left",
        "C": "stayed",
        "D": "left",
        "E": "unknown",
        "F": "unknown",
    }


def test_naive_variant_labels_stop_outs_and_new_entrants_as_events():
    outcome = prepare_edge_case_history().outcome
    assert outcome.variants["naive"].labels.tolist() == [0, 1, 1, 1, 1, 1]
    assert outcome.changed_mask.tolist() == [False, False, True, False, False, False]
    assert outcome.current_student_mask.tolist() == [False] * 5 + [True]


def test_each_term_rule_labels_every_student_term_row():
    prepared_data = prepare_edge_case_history(each_term=True, absent=1)
    labels = get_labels_by_key(prepared_data, "student", "term")
    student_labels = [label for key, label in labels.items() if key[0] == "C"]
    assert student_labels == ["left", "stayed", "stayed", "unknown"]
    assert prepared_data.outcome.known_from_term_indices.tolist() == [1, 2, 3, 4, 5]
    assert prepared_data.check_report.get_column_names(ColumnRole.TERM) == ("term",)


@settings(max_examples=40, deadline=None)
@given(
    st.lists(st.sets(st.integers(0, 7), min_size=1), min_size=1, max_size=8),
    st.integers(1, 3),
    st.integers(1, 3),
)
def test_history_labels_match_a_reference_implementation(
    tmp_path_factory, attended_terms, absent_term_count, horizon
):
    attended_terms = {
        f"S{index}": term_indices
        for index, term_indices in enumerate([set(range(8)), *attended_terms])
    }
    rows = [
        {"student": student_id, "term": TERMS[term_index]}
        for student_id, term_indices in attended_terms.items()
        for term_index in term_indices
    ]

    def compute_expected_label(term_indices):
        entry_index = min(term_indices)
        if entry_index + horizon + absent_term_count - 1 > 7:
            return "unknown"
        start_indices = range(entry_index + 1, entry_index + horizon + 1)
        has_left = any(
            term_indices.isdisjoint(range(start_index, start_index + absent_term_count))
            for start_index in start_indices
        )
        return "left" if has_left else "stayed"

    rule = {**RULE, "absent": absent_term_count, "horizon": horizon}
    prepared_data = prepare_frame(tmp_path_factory.mktemp("history"), rows[::-1], outcome=rule)
    assert get_labels_by_key(prepared_data, "student") == {
        student_id: compute_expected_label(term_indices)
        for student_id, term_indices in attended_terms.items()
    }


def test_summer_terms_are_uncounted_by_default_and_inflate_events_if_counted(tmp_path):
    prepared_data = prepare_frame(tmp_path, build_grade_frame(), outcome=GRADE_HISTORY_RULE)
    # The current term has no grades yet, so the last expected cohort is unfinished.
    expected_counts = dict(list(compute_expected_counts(1).items())[:-1])
    assert count_outcomes_by_term(prepared_data) == expected_counts
    assert {"small_terms", "needs_summary"} <= get_finding_codes(prepared_data)
    assert prepared_data.table.find_column("Grade") is None
    excluded_count = sum(count_excluded_rows(prepared_data).values())
    labelled_count = sum(student_count for _event_count, student_count in expected_counts.values())
    assert excluded_count + labelled_count == len(build_grade_frame())
    summer_terms = {f"{year}-3": True for year in range(2019, 2024)}
    data_with_summers = prepare_frame(
        tmp_path, build_grade_frame(), outcome=GRADE_HISTORY_RULE, terms={"counted": summer_terms}
    )
    assert count_outcomes_by_term(data_with_summers)["2020-2"][0] > 4 * expected_counts["2020-2"][0]


def test_merging_or_reordering_a_summer_term_changes_the_labels(tmp_path):
    rows = [("A", "2020-1"), ("A", "2020-3"), ("B", "2020-1"), ("C", "2020-2"), ("C", "2021-1")]
    frame, rule = pd.DataFrame(rows, columns=["student", "term"]), {**RULE, "absent": 1}
    assert get_labels_by_key(prepare_frame(tmp_path, frame, outcome=rule), "student")["A"] == "left"
    merged_data = prepare_frame(
        tmp_path, frame, outcome=rule, terms={"merges": [["2020-3", "2020-2"]]}
    )
    assert get_labels_by_key(merged_data, "student") == {"A": "stayed", "B": "left", "C": "stayed"}
    reordered_data = prepare_frame(
        tmp_path, frame, outcome=rule, terms={"order": ["2020-3", "2020-2"]}
    )
    assert get_labels_by_key(reordered_data, "student") == {
        "A": "stayed",
        "B": "left",
        "C": "stayed",
    }


@pytest.mark.parametrize(
    "term_names",
    [("T1", "T2", "T10"), ("Fall 2020", "Spring 2021", "Fall 2021"), ("2019", "2020", "2021")],
)
def test_history_rule_orders_terms_in_any_notation(tmp_path, term_names):
    rows = [("A", term_names[0]), ("A", term_names[1]), ("B", term_names[0]), ("B", term_names[2])]
    frame = pd.DataFrame(rows, columns=["student", "term"])
    prepared_data = prepare_frame(tmp_path, frame, outcome={**RULE, "absent": 1})
    assert get_labels_by_key(prepared_data, "student") == {"A": "stayed", "B": "left"}


def test_graduate_is_a_non_event_and_programme_change_depends_on_the_unit(tmp_path):
    rows = [
        ("A", "2020-1", "Law", "Graduated"),
        ("B", "2020-1", "Law", "Active"),
        ("B", "2020-2", "Art", "Active"),
    ]
    frame = pd.DataFrame(rows, columns=["student", "term", "programme", "status"])
    rule = RULE | {"absent": 1, "status": "status", "graduated": ["Graduated"]}
    law_filters = [{"column": "programme", "values": ["Law"]}]
    person_data = prepare_frame(tmp_path, frame, outcome=rule, filters=law_filters)
    assert get_labels_by_key(person_data, "student") == {"A": "stayed", "B": "stayed"}
    assert "status" not in person_data.check_report.column_plans
    rule["programme"] = "programme"
    enrolment_data = prepare_frame(
        tmp_path, frame, outcome=rule, filters=law_filters, unit="enrolment"
    )
    assert get_labels_by_key(enrolment_data, "student") == {"A": "stayed", "B": "left"}


def test_term_filter_does_not_count_earlier_students_as_entrants(tmp_path):
    filters = [{"column": "Term", "lowest": "2022-1", "highest": "2022-2"}]
    prepared_data = prepare_frame(
        tmp_path, build_grade_frame(), outcome=GRADE_HISTORY_RULE, filters=filters
    )
    counts = count_outcomes_by_term(prepared_data)
    assert counts == {term: compute_expected_counts(1)[term] for term in ("2022-1", "2022-2")}


def test_students_enrolled_before_the_first_term_form_no_cohort(tmp_path):
    frame = build_grade_frame().query("Term >= '2022-1'")
    prepared_data = prepare_frame(tmp_path, frame, outcome=GRADE_HISTORY_RULE)
    assert "already_enrolled" in get_finding_codes(prepared_data)
    assert min(count_outcomes_by_term(prepared_data)) == "2022-2"


def test_history_rule_is_suggested_only_if_students_recur(tmp_path):
    def suggest_rule_name(frame):
        rule = suggest_outcome(create_frame_config(tmp_path, frame))
        return rule and rule.rule

    assert suggest_rule_name(build_grade_frame()) == "history"
    entrants = build_enrolment_frame()[["Student ID", "Entry term", "Entry score"]]
    assert suggest_rule_name(entrants) is None


@pytest.mark.parametrize("layout", ["rows go on", "last row", "every row"])
def test_dropout_status_gives_the_same_counts_in_every_layout(tmp_path, layout):
    rows = []
    for student_index in range(90):
        last_term_index = (0, 2, 5)[student_index % 3]
        for term_index in range(6 if layout == "rows go on" else last_term_index + 1):
            is_marked_by_layout = {
                "rows go on": term_index > last_term_index,
                "last row": term_index == last_term_index,
                "every row": True,
            }
            status = "Baja" if is_marked_by_layout[layout] and last_term_index < 5 else "Activo"
            term_name = f"{2020 + term_index // 2}-{1 + term_index % 2}"
            rows.append(
                {"Student ID": f"S{student_index:04}", "Periodo": term_name, "Estado": status}
            )
    config = create_frame_config(tmp_path, rows)
    prepared_data = prepare_data(config.apply_patch({"outcome": suggest_outcome(config)}))
    assert count_outcomes_by_term(prepared_data) == {"2020-1": (30, 90)}


def test_year_and_semester_columns_are_counted_in_semesters(tmp_path):
    rows = [
        {
            "Student ID": f"S{student_index:04}",
            "Year": 2020 + term_index // 2,
            "Semester": 1 + term_index % 2,
        }
        for student_index in range(90)
        for term_index in range((1, 2, 6)[student_index % 3])
    ]
    config = create_frame_config(tmp_path, rows)
    rule = suggest_outcome(config).model_copy(update={"first_are_new": True})
    prepared_data = prepare_data(config.apply_patch({"outcome": rule}))
    assert count_outcomes_by_term(prepared_data) == {"2020-1": (30, 90)}
