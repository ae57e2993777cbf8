"""A verdict that rests on the latest terms."""

import json

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from engine.analysis.decline import find_decline_start
from engine.analysis.disclosure_control import NO_DISCLOSURE_CONTROL
from engine.analysis.verdict import compute_verdict
from engine.core.messages import render_text
from engine.reports.report_builder import build_committee_report
from engine.reports.results_json import render_results_json
from engine.reports.sections.capacity import describe_capacity
from engine.reports.sections.summary import build_headline
from engine.validation.auc import compute_auc_variance, compute_roc_auc
from tests.engine.analysis.test_decisions import CONFIRMED_CONFIG, create_auc
from tests.engine.analysis.verdict_cases import find_section, read_case, run_case

NOISE_TERMS = ["2021-1", "2021-2", "2022-1"]


@pytest.mark.parametrize("protocol_name", ["recommended", "quick", "nested"])
def test_stale_model_is_judged_on_its_latest_terms(protocol_name, tmp_path):
    frame = read_case("stale_model")
    analysis = run_case(frame, tmp_path, protocol_name).get_analysis()
    latest_rows = frame[frame["Entry term"].isin(NOISE_TERMS)]
    expected_auc = np.mean(
        [
            roc_auc_score(rows.Dropout == "Yes", -rows["Entry score"])
            for _term, rows in latest_rows.groupby("Entry term")
        ]
    )
    results = json.loads(render_results_json(analysis, (), "en"))
    assert (results["verdict"], results["latest_terms"]["terms"]) == ("not_usable", NOISE_TERMS)
    assert results["latest_terms"]["roc_auc"] == pytest.approx(expected_auc, abs=0.01)
    assert f"higher {expected_auc:.0%} of the time" in render_text(build_headline(analysis))
    summary = find_section(build_committee_report(analysis), "summary")
    assert "2021-1 to 2022-1" in render_text(summary.lead_text)
    event_count = round((latest_rows.Dropout == "Yes").sum() / 3)
    sentence = render_text(describe_capacity(analysis, NO_DISCLOSURE_CONTROL, 0.1))
    assert sentence.startswith("Inviting 30 of 300 students")
    assert f"of the {event_count} who leave" in sentence


@pytest.mark.parametrize("protocol_name", ["recommended", "quick"])
def test_steady_model_keeps_outreach(protocol_name, tmp_path):
    frame = read_case("stale_model")
    steady_frame = frame[~frame["Entry term"].isin(NOISE_TERMS)]
    analysis = run_case(steady_frame, tmp_path, protocol_name).get_analysis()
    assert (analysis.decline, analysis.verdict.permitted_use) == (None, "outreach")


def test_decline_is_found_between_only_two_terms(tmp_path):
    frame = read_case("stale_model")
    two_terms = frame[frame["Entry term"].isin(["2020-2", "2021-1"])]
    assert run_case(two_terms, tmp_path).get_analysis().decline.term_names == ("2021-1",)


def test_capacity_of_a_holdout_is_stated_for_a_whole_term(tmp_path):
    frame = read_case("stale_model")
    steady_frame = frame[~frame["Entry term"].isin(NOISE_TERMS)]
    analysis = run_case(steady_frame, tmp_path, "imbalance", ["decision_tree"]).get_analysis()
    assert " of 300 students" in render_text(
        describe_capacity(analysis, NO_DISCLOSURE_CONTROL, 0.2)
    )


@pytest.mark.parametrize(
    ("aucs", "expected_index"),
    [
        ([0.8, 0.81, 0.79, 0.8], 0),
        ([0.6, 0.6, 0.8, 0.8], 0),
        ([0.8, 0.8, 0.6, 0.6], 2),
        ([0.95, 0.95, 0.95, 0.7, 0.7, 0.7, 0.55], 6),
    ],
)
def test_decline_starts_after_the_last_significant_drop(aucs, expected_index):
    variances, sizes = np.full(len(aucs), 0.02**2), np.ones(len(aucs))
    assert find_decline_start(np.array(aucs), variances, sizes) == expected_index


def test_auc_variance_matches_simulation_and_ignores_copies_of_a_student():
    labels = (np.arange(200) < 40).astype(int)
    samples = np.random.default_rng(0).normal(labels, size=(2000, 200))
    codes = np.arange(200)
    variances = [compute_auc_variance(labels, scores, codes) for scores in samples[:200]]
    expected = np.var([compute_roc_auc(labels, scores) for scores in samples])
    assert np.mean(variances) == pytest.approx(expected, rel=0.1)
    copies = (np.tile(values, 3) for values in (labels, samples[0], codes))
    assert compute_auc_variance(*copies) == pytest.approx(variances[0], rel=0.03)


@pytest.mark.parametrize(("auc", "expected_use"), [(0.54, "not_usable"), (0.56, "groups_only")])
def test_significant_auc_under_the_minimum_is_not_usable(auc, expected_use):
    verdict = compute_verdict(
        create_auc(auc, 0.002),
        1,
        CONFIRMED_CONFIG,
        includes_unfinished_terms=False,
        is_forward_validated=True,
    )
    assert verdict.permitted_use == expected_use
