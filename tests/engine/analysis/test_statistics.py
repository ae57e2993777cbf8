import math

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from engine.analysis.curves import compute_ranking_curve
from engine.analysis.intervals import (
    aggregate_fold_values,
    compute_bootstrap_interval,
    compute_newcombe_interval,
    compute_wilson_interval,
)
from engine.analysis.metrics import compute_metrics, compute_sample_metrics
from engine.analysis.significance import apply_holm_correction, compute_wilcoxon_p_value


def generate_predictions(seed, row_count=200):
    rng = np.random.default_rng(seed)
    labels = (rng.random(row_count) < 0.3).astype(int)
    # Rounded, so that many scores tie.
    return labels, np.clip(0.3 + 0.25 * labels + rng.normal(0, 0.2, row_count), 0, 1).round(
        1 + seed
    )


@pytest.mark.parametrize("seed", range(3))
def test_metrics_match_scikit_learn(seed):
    labels, scores = generate_predictions(seed)
    flagged_mask = scores >= 0.4
    sensitivity = metrics.recall_score(labels, flagged_mask)
    specificity = metrics.recall_score(labels, flagged_mask, pos_label=0)
    assert compute_metrics(labels, scores, flagged_mask) == pytest.approx(
        {
            "roc_auc": metrics.roc_auc_score(labels, scores),
            "pr_auc": metrics.average_precision_score(labels, scores),
            "brier": metrics.brier_score_loss(labels, scores),
            "balanced_accuracy": metrics.balanced_accuracy_score(labels, flagged_mask),
            "g_mean": stats.gmean([sensitivity, specificity]),
            "f1": metrics.f1_score(labels, flagged_mask),
            "mcc": metrics.matthews_corrcoef(labels, flagged_mask),
            "sensitivity": sensitivity,
            "specificity": specificity,
            "precision": metrics.precision_score(labels, flagged_mask),
            "accuracy": metrics.accuracy_score(labels, flagged_mask),
            "hamming_loss": metrics.hamming_loss(labels, flagged_mask),
        }
    )


def test_weighted_sample_metrics_equal_metrics_of_repeated_rows():
    labels, scores = generate_predictions(0)
    repeat_counts = np.random.default_rng(0).integers(0, 4, (2, 200))
    sample_metrics = compute_sample_metrics(
        labels, scores, scores >= 0.4, repeat_counts.astype(float)
    )
    row_indices = np.repeat(np.arange(200), repeat_counts[1])
    expected = compute_metrics(labels[row_indices], scores[row_indices], scores[row_indices] >= 0.4)
    assert {key: values[1] for key, values in sample_metrics.items()} == pytest.approx(expected)


def test_newcombe_interval_matches_published_example():
    difference = compute_newcombe_interval(
        compute_wilson_interval(56, 70), compute_wilson_interval(48, 80)
    )
    assert (difference.value, difference.low, difference.high) == pytest.approx(
        (0.2, 0.0524, 0.3339), abs=1e-4
    )


def compute_metrics_from_counts(tp, fn, fp, tn):
    labels, predictions = (
        np.repeat(cells, [tp, fn, fp, tn]) for cells in ([1, 1, 0, 0], [1, 0, 1, 0])
    )
    return compute_metrics(labels, predictions.astype(float), predictions == 1)


def test_metrics_match_published_confusion_matrix():
    values = compute_metrics_from_counts(tp=1714, fn=129, fp=38, tn=49)
    keys = "precision", "sensitivity", "balanced_accuracy", "f1", "g_mean"
    assert [round(values[key], 3) for key in keys] == [0.978, 0.930, 0.747, 0.954, 0.724]


def test_precision_and_mcc_are_nan_without_flagged_rows():
    values = compute_metrics_from_counts(tp=0, fn=10, fp=0, tn=90)
    assert {key for key, value in values.items() if math.isnan(value)} == {"precision", "mcc"}


def test_corrected_interval_is_t_interval_scaled_for_fold_overlap():
    values = np.random.default_rng(0).normal(0.7, 0.04, 15)
    t_interval = stats.ttest_1samp(values, 0).confidence_interval()
    actual = aggregate_fold_values(values, test_train_ratio=1 / 4).compute_interval()
    # 1/15 + 1/4 is 4.75 times 1/15.
    assert actual.high - actual.low == pytest.approx(
        (t_interval.high - t_interval.low) * math.sqrt(4.75)
    )
    assert actual.value == pytest.approx((t_interval.high + t_interval.low) / 2)
    assert aggregate_fold_values(np.array([0.9, 1.0, 1.0]), 1 / 4).compute_interval().high == 1


def test_corrected_p_value_uses_t_statistic_scaled_for_fold_overlap():
    differences = np.random.default_rng(0).normal(0.02, 0.03, 15)
    statistic = stats.ttest_1samp(differences, 0).statistic / math.sqrt(4.75)
    assert aggregate_fold_values(differences, 1 / 4).p_value == pytest.approx(
        2 * stats.t.sf(abs(statistic), 14)
    )
    assert aggregate_fold_values(np.zeros(15), 1 / 4).p_value == 1


def test_bootstrap_interval_matches_scipy():
    values = np.random.default_rng(0).normal(0.7, 0.05, 15)
    expected = stats.bootstrap([values], np.mean, method="percentile", rng=1).confidence_interval
    actual = compute_bootstrap_interval(values, seed=0)
    assert (actual.low, actual.high) == pytest.approx(expected, abs=0.002)


@pytest.mark.parametrize(("event_count", "row_count"), [(0, 12), (3, 40), (256, 333), (10, 10)])
def test_wilson_interval_matches_scipy(event_count, row_count):
    actual = compute_wilson_interval(event_count, row_count)
    expected = stats.binomtest(event_count, row_count).proportion_ci(method="wilson")
    assert (actual.low, actual.high) == pytest.approx(expected)


def test_wilcoxon_p_value_is_exact_with_ties_and_zeros():
    differences = np.array([-4, -1, -1, -1, -2, 0, 0, 1, 0, -2, 4, -1, -1, 0, 0]) / 780
    assert round(compute_wilcoxon_p_value(differences), 4) == 0.0977
    exact_method = stats.PermutationMethod(n_resamples=np.inf)
    expected = stats.wilcoxon(differences[:9], zero_method="pratt", method=exact_method).pvalue
    assert compute_wilcoxon_p_value(differences[:9]) == pytest.approx(expected)
    assert compute_wilcoxon_p_value(np.zeros(15)) == 1


def test_wilcoxon_p_value_matches_scipy_without_ties():
    differences = np.random.default_rng(3).normal(0.3, 1, 15)
    assert compute_wilcoxon_p_value(differences) == pytest.approx(
        stats.wilcoxon(differences, method="exact").pvalue
    )


def test_holm_correction_matches_worked_example():
    # Ascending: 0.005 x 4, 0.01 x 3, 0.03 x 2, then 0.04 x 1 raised to the preceding value.
    assert apply_holm_correction([0.01, 0.04, 0.03, 0.005]) == pytest.approx(
        [0.03, 0.06, 0.06, 0.02]
    )


def test_ranking_curve_with_step_size_one_matches_scikit_learn():
    labels, scores = generate_predictions(1)
    curve = compute_ranking_curve(labels, scores, np.arange(200), min_step_size=1)
    false_positive_rate, sensitivity, _thresholds = metrics.roc_curve(
        labels, scores, drop_intermediate=False
    )
    np.testing.assert_allclose(curve.false_positive_rate, false_positive_rate[1:])
    np.testing.assert_allclose(curve.sensitivity, sensitivity[1:])
    np.testing.assert_allclose(
        curve.precision, metrics.precision_recall_curve(labels, scores)[0][-2::-1]
    )


def test_ranking_curve_steps_contain_at_least_ten_distinct_students():
    labels, scores = generate_predictions(2, row_count=203)
    sorted_indices = np.argsort(-scores, kind="stable")
    student_codes = np.empty(203, dtype=int)
    student_codes[sorted_indices] = np.arange(203) // 2
    curve = compute_ranking_curve(labels, scores, student_codes, min_step_size=10)
    flagged_counts = np.rint(curve.sensitivity * labels.sum() / curve.precision).astype(int)
    steps = np.split(student_codes[sorted_indices], flagged_counts[:-1])
    assert len(steps) > 5
    assert flagged_counts[-1] == 203
    assert min(len(set(step)) for step in steps) >= 10
