"""The verdict, fairness, capacity, and metrics under forward validation."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from engine.analysis.disclosure_control import NO_DISCLOSURE_CONTROL
from engine.analysis.fairness import DisparityConclusion, audit_fairness, compare_groups
from engine.analysis.imbalance import compute_kruskal_p_value, has_accuracy_paradox
from engine.analysis.intervals import ReplicatedMetric
from engine.analysis.verdict import compute_verdict
from engine.config.study import SourceConfig, StudyConfig
from engine.core.messages import render_text
from engine.reports.sections.capacity import describe_capacity
from tests.students import add_term_column, generate_students, run_analysis

CONFIRMED_CONFIG = StudyConfig(source=SourceConfig(path="x"), timing_confirmed=True)


def create_auc(value, standard_error):
    return ReplicatedMetric(value, np.array([-standard_error, 0, standard_error]), 1, np.inf)


@pytest.mark.parametrize(
    ("measured_auc", "model_count", "patch", "has_unfinished_terms", "expected_use"),
    [
        (create_auc(0.8, 0.02), 4, {}, False, "outreach"),
        # 2.2 standard errors above 0.5: significant for one model (1.96), not for nine (2.77).
        (create_auc(0.61, 0.05), 1, {}, False, "groups_only"),
        (create_auc(0.61, 0.05), 9, {}, False, "not_usable"),
        (create_auc(0.68, 0.02), 4, {}, False, "groups_only"),
        (create_auc(0.8, 0.02), 4, {"measures": "perception"}, False, "groups_only"),
        (create_auc(0.8, 0.02), 4, {"timing_confirmed": False}, False, "groups_only"),
        (create_auc(0.8, 0.02), 4, {}, True, "groups_only"),
        (create_auc(0.3, 0.02), 1, {}, False, "not_usable"),
    ],
)
def test_verdict_permitted_use_depends_on_auc_and_config(
    measured_auc, model_count, patch, has_unfinished_terms, expected_use
):
    config = CONFIRMED_CONFIG.apply_patch(patch)
    verdict = compute_verdict(
        measured_auc,
        model_count,
        config,
        includes_unfinished_terms=has_unfinished_terms,
        is_forward_validated=True,
    )
    assert (verdict.permitted_use, len(verdict.reasons), verdict.is_pilot) == (
        expected_use,
        1,
        False,
    )


def test_outreach_verdict_is_pilot_without_forward_validation():
    verdict = compute_verdict(
        create_auc(0.8, 0.02),
        4,
        CONFIRMED_CONFIG,
        includes_unfinished_terms=False,
        is_forward_validated=False,
    )
    assert "pilot" in render_text(verdict.title)


def compute_conclusions(*groups):
    """Return the `DisparityConclusion` of each (event count, missed count) in `groups`."""
    flagged_mask = np.concatenate(
        [np.arange(event_count) >= missed_count for event_count, missed_count in groups]
    )
    group_indices = np.split(
        np.arange(len(flagged_mask)),
        np.cumsum([event_count for event_count, _missed_count in groups])[:-1],
    )
    disparities = compare_groups(
        {"c": group_indices}, np.ones(len(flagged_mask), int), flagged_mask
    )["c"]
    return [disparity.conclusion for disparity in disparities]


def test_disparity_conclusion_depends_on_gap_group_size_and_comparison_count():
    assert compute_conclusions((200, 100), (200, 50)) == [
        DisparityConclusion.MISSED_MORE,
        DisparityConclusion.MISSED_LESS,
    ]
    assert compute_conclusions((12, 6), (200, 80))[0] is DisparityConclusion.TOO_FEW_TO_TELL
    # A gap of 5 percentage points in groups of 5,000 is significant but not notable.
    assert compute_conclusions((5000, 1750), (5000, 1500))[0] is DisparityConclusion.NO_NOTABLE_GAP
    # Significant alone (p = 0.02), but not as one of six comparisons.
    assert compute_conclusions((100, 42), (500, 150))[0] is DisparityConclusion.MISSED_MORE
    assert compute_conclusions((100, 42), *[(100, 30)] * 5)[0] is DisparityConclusion.POSSIBLE_GAP


def test_accuracy_paradox_is_detected_only_for_published_unbalanced_network():
    assert has_accuracy_paradox((1714 + 49) / 1930, 0.724)
    assert not has_accuracy_paradox(0.90, 0.859)


def test_kruskal_p_value_matches_scipy_and_is_one_for_constant_samples():
    samples = list(np.random.default_rng(0).normal(size=(3, 10)))
    assert compute_kruskal_p_value(samples) == stats.kruskal(*samples).pvalue
    assert compute_kruskal_p_value([np.zeros(10), np.zeros(10)]) == 1


@pytest.fixture(scope="module")
def frame():
    frame = add_term_column(generate_students(row_count=1600), 4)
    frame = frame.drop(frame.index[frame.term == "2021-1"][150:]).reset_index(drop=True)
    rng = np.random.default_rng(5)
    frame["sex"] = rng.choice(["female", "male"], len(frame))
    frame["nationality"] = rng.choice(["local", "foreign"], len(frame), p=[0.7, 0.3])
    # Foreign students' grades are biased upwards, so the model underestimates their risk.
    frame.loc[frame.nationality == "foreign", "grade"] += 0.7
    return frame


@pytest.fixture(scope="module")
def forward_analysis(frame, tmp_path_factory):
    protocol = {"name": "recommended"}
    return run_analysis(
        frame, tmp_path_factory.mktemp("terms"), ["logistic_regression"], protocol=protocol
    )


def get_held_out_rows(frame, analysis):
    """Return the test rows of `frame`, with the predicted probability `p` and the label `y`."""
    return frame.iloc[analysis.plan.test_indices].assign(
        p=analysis.selected_model.probabilities, y=lambda rows: rows.result == "Dropout"
    )


def test_forward_auc_is_size_weighted_mean_of_term_aucs(frame, forward_analysis):
    terms = get_held_out_rows(frame, forward_analysis).groupby("term")
    aucs = terms.apply(lambda rows: roc_auc_score(rows.y, rows.p))
    assert list(aucs.index) == ["2020-2", "2021-1", "2021-2"]
    assert forward_analysis.selected_model.auc.value == pytest.approx(
        np.average(aucs, weights=terms.size())
    )


def test_forward_auc_interval_matches_scipy_bootstrap_stratified_by_term(frame, forward_analysis):
    terms = [rows for _term, rows in get_held_out_rows(frame, forward_analysis).groupby("term")]

    def compute_weighted_auc(*resampled_indices):
        samples = [
            (term.y.to_numpy()[indices], term.p.to_numpy()[indices])
            for term, indices in zip(terms, resampled_indices, strict=True)
        ]
        return np.average(
            [roc_auc_score(*sample) for sample in samples], weights=list(map(len, terms))
        )

    row_indices = [np.arange(len(rows)) for rows in terms]
    expected = stats.bootstrap(
        row_indices, compute_weighted_auc, n_resamples=300, method="percentile", rng=0
    )
    # Three of the four terms are tested, with one, two and three training terms.
    half_width = 1.96 * expected.standard_error * np.sqrt(1 + 3 / 6)
    actual = forward_analysis.selected_model.auc
    assert (actual.value - actual.low, actual.high - actual.value) == pytest.approx(
        (half_width, half_width), rel=0.1
    )


def test_capacity_selects_highest_probabilities_within_each_term(frame, forward_analysis):
    rows = get_held_out_rows(frame, forward_analysis)
    invited = pd.concat(term.nlargest(len(term) // 10, "p") for _name, term in rows.groupby("term"))
    sentence = render_text(describe_capacity(forward_analysis, NO_DISCLOSURE_CONTROL, 0.1))
    assert sentence.startswith(
        f"Inviting 32 of 317 students would reach about {round(invited.y.sum() / 3)} ("
    )
    assert sentence.endswith(
        f"the {round(rows.y.sum() / 3)} who leave; inviting at random would reach "
        f"{round(rows.y.sum() / 30)}. The counts are for one term of average size."
    )


def test_fairness_audit_reports_only_the_simulated_disparity(forward_analysis):
    assert [finding.columns for finding in audit_fairness(forward_analysis).findings] == [
        ("nationality",)
    ]
    assert "“foreign” in “nationality”" in render_text(
        audit_fairness(forward_analysis).summary_message
    )
    assert set(audit_fairness(forward_analysis).groups_by_column) == {"nationality", "sex"}


def test_fairness_audit_uses_configured_capacity(forward_analysis):
    patched_data = replace(
        forward_analysis.prepared_data,
        config=forward_analysis.config.apply_patch({"capacity": 0.2}),
    )
    assert (
        audit_fairness(
            replace(forward_analysis, prepared_data=patched_data)
        ).evaluation.flagged_mask.sum()
        == 190
    )
