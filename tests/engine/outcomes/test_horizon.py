"""Tests of the horizon rule, which labels a register from entry, exit and status."""

import pytest

from engine.api.requests.data import GetColumnRoles, GetOutcomeSummary
from engine.config.study import ColumnRole
from engine.core.errors import InputError
from engine.core.messages import render_text
from engine.outcomes.suggestions.timed_rules import infer_enrolment_status
from tests.engine.outcomes.pipeline_helpers import (
    count_excluded_rows,
    count_outcomes_by_term,
    create_frame_config,
    get_finding_codes,
    get_labels_by_key,
    prepare_frame,
)
from tests.registers import (
    CURRENT_TERM_INDEX,
    build_enrolment_frame,
    build_spanish_dated_frame,
    compute_expected_counts,
    get_simulated_students,
    load_register_config,
)
from tests.study_driver import StudyDriver, prepare_data, suggest_outcome

RULE = load_register_config().outcome
HEADER = ("Student ID", "Entry term", "Exit term", "Status")


def prepare_with_suggested_rule(directory, frame, **config_fields):
    config = create_frame_config(directory, frame, **config_fields)
    rule = suggest_outcome(config)
    if rule.is_per_term:
        rule = rule.model_copy(update={"each_term": False})
    return prepare_data(config.apply_patch({"outcome": rule}))


def prepare_small_register(directory, rows, **config_fields):
    """Return the `PreparedData` of `rows`, tuples in `HEADER` order, plus five fixed students."""
    filler_rows = [
        ("Z1", "2020-1", "2020-2", "Dismissed"),
        ("Z2", "2020-2", "2021-1", "Changed programme"),
        ("Z3", "2020-1", "2022-1", "Graduated"),
        ("Z4", "2020-1", "2020-1", "Withdrawn"),
        ("Z5", "2023-1", "", "Enrolled"),
    ]
    frame = [dict(zip(HEADER, row, strict=True)) for row in (*rows, *filler_rows)]
    return prepare_frame(directory, frame, outcome=RULE, keep_unfinished=True, **config_fields)


@pytest.mark.parametrize("horizon", [1, 2, 3, 5])
def test_horizon_rule_matches_simulated_counts_for_each_finished_cohort(tmp_path, horizon):
    rule = RULE.model_copy(update={"horizon": horizon})
    prepared_data = prepare_frame(tmp_path, build_enrolment_frame(), outcome=rule)
    assert count_outcomes_by_term(prepared_data) == compute_expected_counts(horizon)


def test_register_gets_the_horizon_rule_and_a_summer_term_finding_by_default(tmp_path):
    prepared_data = prepare_with_suggested_rule(tmp_path, build_enrolment_frame())
    assert prepared_data.config.outcome == RULE
    assert {"small_terms", "short_of_horizon"} <= get_finding_codes(prepared_data)
    assert {"Status", "Exit term"}.isdisjoint(prepared_data.check_report.column_plans)
    assert prepared_data.check_report.column_plans["Exit reason"].role is ColumnRole.IGNORE


def test_unfinished_cohorts_are_excluded_and_only_the_entrants_are_current(tmp_path):
    prepared_data = prepare_frame(
        tmp_path, build_enrolment_frame(), outcome=RULE, keep_unfinished=True
    )
    recent_students = [
        student
        for student in get_simulated_students()
        if student.entry_term_index + 2 > CURRENT_TERM_INDEX
    ]
    outcome = prepared_data.outcome
    excluded_count = count_excluded_rows(prepared_data)["short_of_horizon"]
    assert excluded_count == outcome.unfinished_mask.sum() == len(recent_students)
    assert outcome.current_student_mask.sum() == sum(
        student.entry_term_index == CURRENT_TERM_INDEX for student in recent_students
    )
    assert outcome.known_from_term_indices.tolist() == [*range(2, 12), 12, 12]


def test_shuffled_register_with_dates_and_spanish_statuses_gives_the_same_counts(tmp_path):
    prepared_data = prepare_with_suggested_rule(tmp_path, build_spanish_dated_frame())
    assert prepared_data.config.outcome.moved == ("Cambio de carrera",)
    assert count_outcomes_by_term(prepared_data) == compute_expected_counts()


def test_entry_terms_with_exit_dates_give_the_same_counts(tmp_path):
    frame = build_spanish_dated_frame()
    frame["Fecha de ingreso"] = build_enrolment_frame()["Entry term"]
    frame = frame.rename(columns={"Fecha de ingreso": "Cohorte"})
    prepared_data = prepare_with_suggested_rule(tmp_path, frame, terms={"starts": [2, 8]})
    assert count_outcomes_by_term(prepared_data) == compute_expected_counts()


@pytest.mark.parametrize("as_of", ["2022-2", "2022-10-31", "31/10/2022"])
def test_earlier_as_of_date_finishes_fewer_cohorts(tmp_path, as_of):
    rule = RULE.model_copy(update={"as_of": as_of})
    expected = {
        term: counts for term, counts in compute_expected_counts().items() if term <= "2021-2"
    }
    prepared_data = prepare_frame(tmp_path, build_enrolment_frame(), outcome=rule)
    assert count_outcomes_by_term(prepared_data) == expected


def test_outlying_exit_year_does_not_change_the_finished_cohorts(tmp_path):
    frame = build_enrolment_frame()
    frame.loc[frame.index[frame["Exit term"] == "2022-1"][0], "Exit term"] = "2042-1"
    prepared_data = prepare_frame(tmp_path, frame, outcome=RULE)
    assert list(count_outcomes_by_term(prepared_data)) == list(compute_expected_counts())


def test_programme_change_is_an_event_only_for_the_enrolment_unit(tmp_path):
    rows = [
        ("A", "2020-1", "2020-1", "Withdrawn"),
        ("A", "2020-2", "", "Enrolled"),
        ("B", "2020-1", "2020-1", "Changed programme"),
        ("C", "2020-1", "2020-1", "Withdrawn"),
        ("C", "2022-2", "", "Enrolled"),
        ("D", "2020-1", "2020-1", "Changed programme"),
        ("D", "2020-2", "2020-2", "Withdrawn"),
    ]
    labels_by_student = get_labels_by_key(prepare_small_register(tmp_path, rows), "Student ID")
    student_labels = [labels_by_student[student_id] for student_id in "ABCD"]
    assert student_labels == ["stayed", "stayed", "left", "left"]
    enrolment_data = prepare_small_register(tmp_path, rows, unit="enrolment")
    labels_by_enrolment = get_labels_by_key(enrolment_data, "Student ID", "Entry term")
    enrolment_labels = [labels_by_enrolment[key] for key in ("A 2020-1", "A 2020-2", "B 2020-1")]
    assert enrolment_labels == ["left", "stayed", "left"]


def test_inconsistent_or_incomplete_rows_are_labelled_unknown(tmp_path):
    rows = [
        ("A", "2020-1", "", "Withdrawn"),
        ("B", "2020-2", "2020-1", "Withdrawn"),
        ("C", "", "2020-1", "Withdrawn"),
        ("D", "2020-1", "", ""),
        ("E", "2020-1", "2022-1", ""),
    ]
    prepared_data = prepare_small_register(tmp_path, rows)
    labels_by_student = get_labels_by_key(prepared_data, "Student ID")
    assert [labels_by_student[student_id] for student_id in "ABCDE"] == ["unknown"] * 4 + ["stayed"]
    assert "undated_exit" in get_finding_codes(prepared_data)


def test_many_undated_dropouts_block_the_study_until_a_fix_is_applied(tmp_path):
    frame = build_enrolment_frame()
    early_exit_mask = (frame["Entry term"] == "2020-1") & (frame["Exit term"] == "2020-1")
    frame.loc[early_exit_mask & (frame.Status == "Dismissed"), "Exit term"] = "2019-2"
    frame.loc[early_exit_mask & (frame.Status == "Withdrawn"), "Exit term"] = ""
    config = create_frame_config(tmp_path, frame, outcome=RULE)
    question = StudyDriver(config).send_request(GetColumnRoles).findings[0]
    assert (question.code, question.is_blocking) == ("undated_leavers", True)
    as_event_config, as_unknown_config = (config.apply_patch(fix.patch) for fix in question.fixes)
    assert count_outcomes_by_term(prepare_data(as_event_config)) == compute_expected_counts()
    assert not StudyDriver(as_unknown_config).send_request(GetColumnRoles).is_blocked
    summary = StudyDriver(as_unknown_config).send_request(GetOutcomeSummary)[1]
    assert "too low" in render_text(summary.definition)


def test_term_without_entries_or_exits_counts_towards_the_horizon(tmp_path):
    prepared_data = prepare_small_register(tmp_path, [("A", "2021-1", "2022-1", "Withdrawn")])
    assert get_labels_by_key(prepared_data, "Student ID")["A"] == "stayed"


def test_naive_variant_has_no_non_events_in_unfinished_cohorts(tmp_path):
    frame = build_enrolment_frame()
    outcome = prepare_frame(tmp_path, frame, outcome=RULE).outcome
    naive_labels = outcome.variants["naive"].labels
    assert set(naive_labels[outcome.unfinished_mask]) == {1, -1}
    reasons = {
        render_text(outcome.audit_reasons.group_names[code])
        for code in outcome.audit_reasons.codes[outcome.changed_mask]
    }
    assert {"Left, but after the horizon", "Changed programme, or came back in time"} <= reasons


@pytest.mark.parametrize("is_filtered_by_config", [False, True])
def test_cohorts_missing_their_enrolled_students_are_excluded(tmp_path, is_filtered_by_config):
    frame = build_enrolment_frame()
    filters = [{"column": "Status", "values": ["Enrolled"], "exclude": True}]
    if not is_filtered_by_config:
        frame, filters = frame[frame.Status != "Enrolled"], []
    prepared_data = prepare_frame(tmp_path, frame, outcome=RULE, filters=filters)
    assert max(count_outcomes_by_term(prepared_data)) == "2021-2"
    assert get_finding_codes(prepared_data) & {"outcome_filtered", "nobody_enrolled"}


def test_register_of_only_dropouts_labels_every_student_as_an_event(tmp_path):
    frame = build_enrolment_frame().query("Status in ('Withdrawn', 'Dismissed')")
    outcome = prepare_with_suggested_rule(tmp_path, frame).outcome
    assert outcome.labels.tolist() == [1] * frame["Student ID"].nunique()


def test_values_rule_with_unfinished_cohorts_gets_the_horizon_rule_as_a_fix(tmp_path):
    rule = {
        "rule": "values",
        "column": "Status",
        "positive": ["Withdrawn"],
        "unknown": ["Enrolled"],
    }
    config = create_frame_config(tmp_path, build_enrolment_frame(), outcome=rule)
    summary = StudyDriver(config).send_request(GetOutcomeSummary)[1]
    (finding,) = [finding for finding in summary.findings if finding.code == "unfinished_cohort"]
    assert finding.fixes[0].patch == {"outcome": RULE}


def test_suggestion_prefers_an_outcome_column_to_the_horizon_rule(tmp_path):
    frame = build_enrolment_frame()
    frame["Dropout"] = (frame.pop("Status") == "Withdrawn").map({True: "Yes", False: "No"})
    assert prepare_with_suggested_rule(tmp_path, frame).config.outcome.rule == "values"


def test_incomparable_entry_and_exit_terms_raise_input_error(tmp_path):
    frame = build_enrolment_frame()
    frame["Exit term"] = frame["Exit term"].str.replace(r"-\d", " Spring", regex=True)
    with pytest.raises(InputError, match="cannot be compared"):
        prepare_frame(tmp_path, frame, outcome=RULE)


def test_late_as_of_date_and_absent_configured_term_are_reported(tmp_path):
    rule = load_register_config().outcome.model_copy(update={"as_of": "2027-1"})
    mismatched_data = prepare_frame(
        tmp_path, build_enrolment_frame(), outcome=rule, terms={"counted": {"2091-3": False}}
    )
    assert {"older_than_stated", "absent_terms"} <= get_finding_codes(mismatched_data)
    rule = rule.model_copy(update={"as_of": "2025-1"})
    consistent_data = prepare_frame(
        tmp_path, build_enrolment_frame(), outcome=rule, terms={"counted": {"2021-3": False}}
    )
    assert not {"older_than_stated", "absent_terms"} & get_finding_codes(consistent_data)


@pytest.mark.parametrize(
    ("statuses", "expected_status"),
    [
        (["On leave", "Leave of absence", "Baja temporal", "Trancado", "Transfer in"], None),
        (["Renuncia", "Transferred out", "Pérdida de calidad de estudiante", "Baja"], "left"),
        (["Awarded", "Integralizado", "Titulado"], "graduated"),
    ],
)
def test_infer_enrolment_status_maps_status_text_to_its_category(statuses, expected_status):
    assert {infer_enrolment_status(status) for status in statuses} == {expected_status}
