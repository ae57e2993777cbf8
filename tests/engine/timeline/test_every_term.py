"""The every-term study, from a file to its list and follow-up, against simulated truth."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from engine.config.study import ColumnRole
from tests.engine.outcomes.pipeline_helpers import (
    count_outcomes_by_term,
    create_frame_config,
    get_column_texts,
    get_finding_codes,
    get_labels_by_key,
    prepare_frame,
    write_source,
)
from tests.engine.scoring.cohorts import (
    create_study_file,
    run_cli,
    run_follow_up_command,
    run_score_command,
    write_csv,
)
from tests.engine.timeline.simulation import (
    HISTORY_RULE,
    PROGRAMME_LENGTH,
    REGISTER_RULE,
    build_degrees,
    build_register,
    select_visible_columns,
    simulate_history,
)
from tests.registers import (
    build_degree_frame,
    build_grade_frame,
    compute_expected_term_counts,
    list_current_student_ids,
    load_register_sample_config,
)
from tests.study_driver import StudyDriver, prepare_data, suggest_outcome

STUDENT_KEYS = [["Student ID", "Student ID"]]
OVERRIDE_FLAGS = ["--override", "A test"]


def create_degree_config(directory, degrees):
    return {"source": write_source(directory, degrees), "keys": STUDENT_KEYS, "term": "Degree term"}


def list_current_ids(prepared_data):
    student_ids = np.array(get_column_texts(prepared_data, "Student ID"))
    return sorted(student_ids[prepared_data.outcome.current_student_mask])


def write_export(directory, history, layout):
    """Write `history` in `layout`, and return the main file, the other file and its flag."""
    directory.mkdir()
    terms_path = write_csv(select_visible_columns(history), directory / "terms.csv")
    if layout == "history":
        return terms_path, write_csv(build_degrees(history), directory / "degrees.csv"), "--degrees"
    return write_csv(build_register(history), directory / "students.csv"), terms_path, "--summarise"


def cut_history(history, current_term):
    history = history[history.Term <= current_term]
    return history.assign(ending=history.ending.where(history.Term < current_term, ""))


@pytest.mark.parametrize("layout", ["history", "register"])
def test_list_is_calibrated_in_each_term_of_study_and_follow_up_finds_its_outcomes(
    tmp_path, capsys, layout
):
    history = simulate_history(seed=3, intake_count=900, term_count=13)
    earlier_history = cut_history(history, "2020-1")
    main_path, other_path, flag = write_export(tmp_path / "now", earlier_history, layout)
    study_path = create_study_file(
        main_path, tmp_path / "out", "--each-term", flag, other_path, "--confirm-timing"
    )
    results = json.loads(study_path.with_name("results.json").read_bytes())
    assert (results["validation"], len(results["splits"])) == ("forward", 6)
    student_list = run_score_command(study_path, None, tmp_path / "list.xlsx", *OVERRIDE_FLAGS)
    truth = history[history.Term == "2020-1"].set_index("Student ID")
    assert sorted(student_list.Student) == sorted(truth.index)
    means = truth.join(student_list.set_index("Student").Probability.astype(float))
    means = means.groupby("term_number")[["hazard", "Probability"]].mean()
    assert len(means) == PROGRAMME_LENGTH
    np.testing.assert_allclose(means.Probability, means.hazard, rtol=0.1, atol=0.012)

    same_list = run_score_command(study_path, main_path, tmp_path / "same.xlsx", *OVERRIDE_FLAGS)
    pd.testing.assert_frame_equal(same_list, student_list)
    later_path, later_other_path, _flag = write_export(tmp_path / "later", history, layout)
    report = run_follow_up_command(
        capsys, study_path, "--outcomes", later_path, "--other", later_other_path
    )
    assert (report["rows"], report["events"]) == (len(truth), (truth.ending == "Withdrawn").sum())


def test_register_sample_has_its_simulated_rows_events_and_current_students():
    prepared_data = prepare_data(load_register_sample_config())
    assert count_outcomes_by_term(prepared_data) == compute_expected_term_counts()
    assert list_current_ids(prepared_data) == list_current_student_ids()
    predictor_names = prepared_data.check_report.get_column_names(ColumnRole.PREDICTOR)
    assert {"Terms away, so far", "Programme changes, so far"} <= set(predictor_names)


def test_history_of_subjects_gets_predictors_without_setup_and_the_registers_counts(tmp_path):
    grades = build_grade_frame()
    prepared_data = prepare_frame(
        tmp_path,
        grades,
        outcome=HISTORY_RULE,
        degrees=create_degree_config(tmp_path, build_degree_frame()),
    )
    # The last term with grades is the current one, and two more must pass.
    assert count_outcomes_by_term(prepared_data) == dict(
        list(compute_expected_term_counts().items())[:-2]
    )
    index = [get_column_texts(prepared_data, name) for name in ("Term", "Student ID")]
    columns = {column.name: column.numbers for column in prepared_data.table.columns}
    actual = pd.DataFrame(columns, index).loc["2022-1"]
    earlier_grades = grades[grades.Term < "2022-1"]
    points = earlier_grades["Letter grade"].map(
        {"A": 4, "B+": 3.3, "B": 3, "C+": 2.3, "C": 2, "F": 0}
    )
    unearned_credits = earlier_grades.Credits * earlier_grades["Letter grade"].isin(["F", "W"])
    student_ids = earlier_grades["Student ID"]
    for name, expected in {
        "Mean Letter grade, so far": points.groupby(student_ids).mean(),
        "Times Letter grade is W, so far": (earlier_grades["Letter grade"] == "W")
        .groupby(student_ids)
        .sum(),
        "Share of Credits with Letter grade is F / W, so far": unearned_credits.groupby(
            student_ids
        ).sum()
        / earlier_grades.Credits.groupby(student_ids).sum(),
    }.items():
        np.testing.assert_allclose(actual[name], expected.reindex(actual.index), atol=1e-6)


def test_timeline_predictors_count_stop_outs_and_programme_changes(tmp_path):
    terms = ["2020-1", "2020-2", "2021-1", "2021-2", "2022-1"]
    rows = [("A", term, "Law") for term in terms]
    rows += [("B", "2020-1", "Law"), ("B", "2021-2", "Art"), ("B", "2022-1", "Art")]
    frame = pd.DataFrame(rows, columns=["Student ID", "Term", "Programme"])
    prepared_data = prepare_frame(tmp_path, frame, outcome=HISTORY_RULE)
    for name, expected in {
        "Term of study": "1 2 3",
        "Term of the year": "1 2 1",
        "Terms away, so far": "0 2 2",
        "Terms away just before": "0 2 0",
        "Programme changes, so far": "0 1 1",
        "Terms in the present programme": "1 1 2",
    }.items():
        assert get_column_texts(prepared_data, name)[-3:] == expected.split()


def test_degree_cancels_an_absence_only_within_its_window_and_ends_the_risk(tmp_path):
    terms = ["2020-1", "2020-2", "2021-1", "2021-2", "2022-1", "2022-2"]
    attended_terms = {
        "S1": terms,
        "S2": terms[:1],
        "S3": terms[:1],
        "S4": terms[:3],
        "S5": terms[1:2],
    }
    rows = [(student, term) for student, own_terms in attended_terms.items() for term in own_terms]
    degrees = {
        "Student ID": ["S2", "S3", "S4", "S4", "S5"],
        "Degree term": ["2021-1", "2021-2", "2022-1", "2020-1", "2020-1"],
    }
    prepared_data = prepare_frame(
        tmp_path,
        pd.DataFrame(rows, columns=["Student ID", "Term"]),
        outcome=HISTORY_RULE,
        degrees=create_degree_config(tmp_path, degrees),
    )
    labels = get_labels_by_key(prepared_data, "Student ID", "Term")
    keys = ["S2 2020-1", "S3 2020-1", "S4 2020-1", "S4 2021-1", "S5 2020-2"]
    assert [labels[key] for key in keys] == ["stayed", "left", "stayed", "unknown", "left"]


@pytest.mark.parametrize(
    ("change_degrees", "expected_code"),
    [
        (lambda degrees: degrees[degrees["Degree term"] < "2018-1"], "degrees_end_early"),
        (
            lambda degrees: degrees.assign(**{"Student ID": "X" + degrees["Student ID"]}),
            "degrees_unmatched",
        ),
    ],
)
def test_old_or_unmatched_table_of_degrees_blocks_the_study(
    tmp_path, change_degrees, expected_code
):
    history = simulate_history(seed=0, term_count=12)
    degrees = create_degree_config(tmp_path, change_degrees(build_degrees(history)))
    prepared_data = prepare_frame(
        tmp_path, select_visible_columns(history), outcome=HISTORY_RULE, degrees=degrees
    )
    assert [finding.code for finding in prepared_data.findings if finding.is_blocking] == [
        expected_code
    ]


@pytest.mark.parametrize("seed", range(3))
def test_without_degrees_the_last_term_of_study_is_neither_labelled_nor_listed(tmp_path, seed):
    history = simulate_history(seed)
    prepared_data = prepare_frame(tmp_path, select_visible_columns(history), outcome=HISTORY_RULE)
    known_rows = history[(history.Term < "2019-1") & (history.term_number < PROGRAMME_LENGTH)]
    assert len(prepared_data.dataset) == len(known_rows)
    assert prepared_data.dataset.labels.sum() == (known_rows.ending == "Withdrawn").sum()
    assert prepared_data.outcome.survival_times.duration_terms.max() == PROGRAMME_LENGTH - 1
    current_rows = history[(history.Term == "2019-2") & (history.term_number < PROGRAMME_LENGTH)]
    assert list_current_ids(prepared_data) == sorted(current_rows["Student ID"])
    assert "incomplete_term" not in get_finding_codes(prepared_data)


def test_register_without_graduates_exit_terms_keeps_their_terms_at_risk(tmp_path):
    history = simulate_history(seed=1)
    register = build_register(history)
    expected = count_outcomes_by_term(prepare_frame(tmp_path, register, outcome=REGISTER_RULE))
    register.loc[register.Status == "Graduated", "Exit term"] = ""
    prepared_data = prepare_frame(tmp_path, register, outcome=REGISTER_RULE)
    assert count_outcomes_by_term(prepared_data) == expected
    assert "undated_graduates" in get_finding_codes(prepared_data)


def test_student_whose_exit_is_recorded_in_the_current_term_is_not_listed(tmp_path):
    history = simulate_history(seed=1)
    current_ids = sorted(history["Student ID"][history.Term == "2019-2"])
    history.loc[
        (history.Term == "2019-2") & (history["Student ID"] == current_ids[-1]), "ending"
    ] = "Withdrawn"
    register_data = prepare_frame(tmp_path, build_register(history), outcome=REGISTER_RULE)
    frame = select_visible_columns(history).assign(Status=history.ending.replace("", "Enrolled"))
    config = create_frame_config(tmp_path, frame)
    history_data = prepare_data(config.apply_patch({"outcome": suggest_outcome(config)}))
    assert list_current_ids(register_data) == list_current_ids(history_data) == current_ids[:-1]


@pytest.mark.parametrize(
    ("select_rows", "expected_code"),
    [
        (lambda history, enrolled_ids: history.Term < "2018-1", "details_end_early"),
        (lambda history, enrolled_ids: history["Student ID"].isin(enrolled_ids), "suspected_leak"),
    ],
)
def test_detail_table_that_stops_early_or_lacks_leavers_gives_no_predictor(
    tmp_path, select_rows, expected_code
):
    history = simulate_history(seed=2)
    register = build_register(history)
    row_mask = select_rows(history, register["Student ID"][register.Status != "Withdrawn"])
    details = {
        "source": write_source(tmp_path, select_visible_columns(history)[row_mask]),
        "keys": STUDENT_KEYS,
        "term": "Term",
        "summaries": [{"statistic": "rows"}, {"statistic": "mean", "column": "Term average"}],
    }
    prepared_data = prepare_frame(tmp_path, register, outcome=REGISTER_RULE, details=[details])
    predictor_names = prepared_data.check_report.get_column_names(ColumnRole.PREDICTOR)
    assert not [name for name in predictor_names if "records" in name or "average" in name]
    assert expected_code in get_finding_codes(prepared_data)


def test_cohort_study_lists_nobody_between_intakes_and_offers_the_every_term_study(
    tmp_path, capsys
):
    history = simulate_history(seed=4, intake_count=150)
    register = build_register(history)
    register = register[register["Entry term"].str.endswith("-1")]
    path = write_csv(register, tmp_path / "register.csv")
    study_path = create_study_file(path, tmp_path / "out", "--left-within", 2, "--as-of", "2019-2")
    capsys.readouterr()
    assert run_cli("score", study_path, "--out", tmp_path / "list.xlsx") == 2
    error_text = capsys.readouterr().err
    assert f"{(register.Status == 'Enrolled').sum()} students who are enrolled" in error_text
    assert "--each-term" in error_text


@pytest.mark.parametrize("term_count", [5, 10])
def test_every_term_study_is_suggested_only_with_enough_terms(tmp_path, term_count):
    history = simulate_history(seed=0, term_count=term_count)
    for frame in (select_visible_columns(history), build_register(history)):
        assert suggest_outcome(create_frame_config(tmp_path, frame)).each_term == (term_count == 10)


def test_simple_rule_matches_ranking_by_the_named_column(tmp_path):
    history = simulate_history(seed=5, intake_count=120, term_count=14)
    config = create_frame_config(
        tmp_path,
        select_visible_columns(history),
        outcome=HISTORY_RULE,
        degrees=create_degree_config(tmp_path, build_degrees(history)),
        protocol={"name": "quick", "models": ["logistic_regression"]},
    )
    driver = StudyDriver(config)
    driver.run_study()
    assert "Term average" in driver.get_analysis().simple_rule.feature.name
    driver.patch_config(simple_rule="Term average, latest term")
    analysis = driver.get_analysis()
    history["previous"] = history.groupby("Student ID")["Term average"].shift()
    aucs, row_counts, reached_count, event_count = [], [], 0, 0
    for split in analysis.plan.splits:
        rows = history[history.Term == split.name]
        known_terms = sorted(history.Term.unique())
        training_rows = history[history.Term.isin(known_terms[: known_terms.index(split.name) - 1])]
        scores, labels = (
            -rows.previous.fillna(training_rows.previous.median()),
            rows.ending == "Withdrawn",
        )
        aucs.append(roc_auc_score(labels, scores.fillna(0)))
        row_counts.append(len(rows))
        reached_count += labels[scores.nlargest(round(len(rows) / 10)).index].sum()
        event_count += labels.sum()
    assert analysis.simple_rule.auc == pytest.approx(np.average(aucs, weights=row_counts), abs=0.01)
    recall = analysis.compute_recall_at_capacity(analysis.simple_rule.scores)
    assert recall == pytest.approx(reached_count / event_count, abs=0.02)


@pytest.mark.parametrize("enrolled_status", ["Enrolled", ""])
@pytest.mark.parametrize("leave_status", ["On leave", "Trancado", "Baja temporal"])
def test_student_on_leave_is_no_leaver_is_not_listed_and_has_no_rows_after_the_exit(
    tmp_path, enrolled_status, leave_status
):
    register = build_register(simulate_history(seed=1, intake_count=30, term_count=6))
    enrolled_ids = sorted(register["Student ID"][register.Status == "Enrolled"])
    register["Status"] = register.Status.replace("Enrolled", enrolled_status)
    first_term, second_term, third_term = sorted(set(register["Entry term"]))[:3]
    register.loc[len(register)] = ["DATED", "Law", first_term, leave_status, second_term]
    register.loc[len(register)] = ["UNDATED", "Law", first_term, leave_status, ""]
    prepared_data = prepare_frame(tmp_path, register, outcome=REGISTER_RULE | {"graduated": []})
    assert list_current_ids(prepared_data) == enrolled_ids
    assert "on_leave" in get_finding_codes(prepared_data)
    assert "enrolled_with_exit" not in get_finding_codes(prepared_data)
    (term_column_name,) = prepared_data.check_report.get_column_names(ColumnRole.TERM)
    labels_by_key = get_labels_by_key(prepared_data, "Student ID", term_column_name)
    assert (
        labels_by_key[f"DATED {second_term}"] == labels_by_key[f"UNDATED {third_term}"] == "stayed"
    )
    assert f"DATED {third_term}" not in labels_by_key
