"""Fairness among the invited students, and the advice of a follow-up."""

import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import ndtri

from engine.analysis.disclosure_control import NO_DISCLOSURE_CONTROL
from engine.analysis.fairness import DisparityConclusion
from engine.core.messages import render_text
from engine.reports.report_builder import build_committee_report
from engine.reports.sections.follow_up import build_follow_up_report
from engine.scoring.follow_up import ContactListEntry, evaluate_follow_up
from engine.services.cohorts import get_student_list
from tests.engine.analysis.test_decisions import compute_conclusions
from tests.engine.analysis.verdict_cases import (
    CASE_DIRECTORY,
    CASE_FLAGS,
    find_section,
    list_headings,
    read_case,
    run_case,
)
from tests.engine.scoring.cohorts import (
    create_study_file,
    run_follow_up_command,
    run_score_command,
    write_csv,
)
from tests.study_driver import StudyDriver

GAP_TEXT = "There is a fairness gap"


def score_frame(driver, frame, directory):
    """Return the scores of `frame` under new identifiers, and its labels in list order."""
    cohort = frame.drop(columns="Dropout").assign(**{"Student ID": "X" + frame["Student ID"]})
    driver.set_scoring(write_csv(cohort, directory / "cohort.csv"))
    scores = get_student_list(driver.dispatcher.get_workspace(), driver.document).cohort_scores
    return scores, (frame.Dropout == "Yes").to_numpy(np.int8)[scores.row_indices]


@pytest.fixture(scope="module")
def scored_cohort(tmp_path_factory):
    """The scores and labels of a cohort under an uncalibrated protocol, with no gap by sex."""
    directory, frame = tmp_path_factory.mktemp("scored"), read_case("unfair_at_capacity")
    frame["Sex"] = np.random.default_rng(0).permutation(frame.Sex)
    return score_frame(run_case(frame, directory, "nested"), frame, directory)


def test_gap_at_the_default_capacity_is_stated_beside_the_verdict_and_on_the_list(tmp_path, capsys):
    study_path = create_study_file(CASE_DIRECTORY / "unfair_at_capacity.csv", tmp_path, *CASE_FLAGS)
    assert GAP_TEXT in capsys.readouterr().out
    findings = json.loads((tmp_path / "results.json").read_bytes())["findings"]
    assert [item["columns"] for item in findings if item["code"] == "fairness_gap"] == [["Sex"]]
    report = build_committee_report(StudyDriver.open_study(study_path).get_analysis())
    assert "among “Female” in “Sex”" in render_text(find_section(report, "summary").lead_text)

    cohort = read_case("unfair_at_capacity").drop(columns="Dropout")[:200]
    cohort_path = write_csv(cohort, tmp_path / "cohort.csv")
    # With nearly everyone invited, hardly anyone of either sex is missed.
    for flags, has_gap in ((), True), (("--capacity", 190), False):
        run_score_command(study_path, cohort_path, tmp_path / "list.xlsx", "--overwrite", *flags)
        assert (GAP_TEXT in capsys.readouterr().out) == has_gap


def test_gap_under_ten_points_is_notable_if_one_group_is_reached_half_as_often():
    assert compute_conclusions((1000, 970), (1000, 890))[0] is DisparityConclusion.MISSED_MORE
    assert compute_conclusions((5000, 4500), (5000, 4350))[0] is DisparityConclusion.NO_NOTABLE_GAP


def test_follow_up_fairness_uses_the_lists_invited_column(scored_cohort):
    scores, labels = scored_cohort
    assert not evaluate_follow_up(scores, labels, 400, None).fairness_audit.disparate_columns
    sex_column = scores.table.get_column("Sex").values
    male_mask = np.array([sex_column.get_text(index) == "Male" for index in scores.row_indices])
    invited_mask = male_mask & (male_mask.cumsum() <= 400)
    contact_list = {
        scores.student_keys.student_ids[row_index]: ContactListEntry(probability, is_invited, False)
        for row_index, probability, is_invited in zip(
            scores.row_indices, scores.probabilities, invited_mask, strict=True
        )
    }
    follow_up = evaluate_follow_up(scores, labels, 400, contact_list)
    assert follow_up.fairness_audit.disparate_columns == ("Sex",)
    assert follow_up.recommendation != "continue"
    report = build_follow_up_report(follow_up, NO_DISCLOSURE_CONTROL)
    assert GAP_TEXT in render_text(report.sections[0].lead_text)


def test_inconclusive_follow_up_says_wait(tmp_path, capsys):
    study_path = create_study_file(CASE_DIRECTORY / "follow_up_training.csv", tmp_path, *CASE_FLAGS)
    report = run_follow_up_command(capsys, study_path, CASE_DIRECTORY / "follow_up_later.csv")
    assert (report["roc_auc"], report["promised_roc_auc"]) == pytest.approx((0.63, 0.76), abs=0.01)
    assert report["advice"] == "wait"


@pytest.mark.parametrize(
    ("auc_drop", "row_count", "expected_advice"),
    [
        (0.04, 40_000, "continue"),
        (-0.1, 300, "continue"),
        (0.065, 40_000, "retrain"),
        (0.065, 300, "wait"),
        # As promised, but the interval reaches from under 0.6, though not from under 0.5.
        (0, 24, "wait"),
    ],
)
def test_follow_up_continues_only_near_the_promise_and_clearly_above_the_minimum(
    auc_drop, row_count, expected_advice, tmp_path
):
    driver = run_case(read_case("follow_up_training"), tmp_path)
    scores, labels = score_frame(driver, read_case("follow_up_later"), tmp_path)
    follow_up = evaluate_follow_up(scores, labels, 15, None)
    # Evenly spaced normal scores in each class, as far apart as the AUC requires.
    separation = np.sqrt(2) * ndtri(follow_up.metrics["promised_roc_auc"] - auc_drop)
    labels = np.repeat([0, 1], row_count // 2)
    values = np.tile(ndtri((np.arange(row_count // 2) + 0.5) / (row_count // 2)), 2)
    probabilities = 1 / (1 + np.exp(-values - separation * (labels - 0.5)))
    evaluation = replace(
        follow_up.evaluation,
        labels=labels,
        student_codes=np.arange(row_count),
        scores=probabilities,
        calibrated_probabilities=probabilities,
        flagged_mask=probabilities > 0.9,
    )
    unaudited = replace(follow_up.audit_dataset, features=(), values=np.empty((row_count, 0)))
    follow_up = replace(follow_up, evaluation=evaluation, audit_dataset=unaudited)
    assert follow_up.recommendation == expected_advice


def test_follow_up_of_uncalibrated_protocol_presents_the_lists_probabilities(scored_cohort):
    follow_up = evaluate_follow_up(*scored_cohort, 400, None)
    sections = build_follow_up_report(follow_up, NO_DISCLOSURE_CONTROL).sections
    assert "Calibration of the list's probabilities" in list_headings(sections)
    assert not [text for text in list_headings(sections) if "own scores" in text]
    assert len(sections[1].blocks[2].series) == 1
    _title, promised_slope, _slope = sections[0].blocks[0].rows[-1]
    assert promised_slope == pytest.approx(1, abs=0.1)


def test_ranks_alone_are_never_presented_or_judged_as_probabilities(scored_cohort):
    scores, labels = scored_cohort
    # Probabilities that are far too low, in the same order.
    scores = replace(scores, probabilities=scores.probabilities / 3)

    def list_probability_headings(follow_up):
        sections = (
            *build_follow_up_report(follow_up, NO_DISCLOSURE_CONTROL).sections,
            *build_committee_report(follow_up.study_analysis).sections,
        )
        words = "Brier", "Calibration", "Expected", "Probability", "band"
        return [text for text in list_headings(sections) if any(word in text for word in words)]

    follow_up = evaluate_follow_up(scores, labels, 400, None)
    assert follow_up.recommendation == "retrain"
    assert list_probability_headings(follow_up)

    data = scores.analysis.prepared_data
    outcome = replace(
        data.outcome, risk_set=replace(data.outcome.risk_set, has_probabilities=False)
    )
    analysis = replace(scores.analysis, prepared_data=replace(data, outcome=outcome))
    follow_up = evaluate_follow_up(replace(scores, analysis=analysis), labels, 400, None)
    assert follow_up.recommendation == "continue"
    assert list_probability_headings(follow_up) == []
    assert np.isnan([follow_up.metrics["brier"], follow_up.metrics["calibration_slope"]]).all()
    _name, student_count, event_count, *_rates = (
        build_follow_up_report(follow_up, NO_DISCLOSURE_CONTROL).sections[1].blocks[1].rows[-1]
    )
    assert (student_count, event_count) == (800, pytest.approx(labels[:800].sum(), abs=5))
