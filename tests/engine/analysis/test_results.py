from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from engine.analysis.groups import partition_by_risk_band, partition_by_values
from engine.analysis.surrogate import fit_surrogate
from engine.analysis.value_format import round_cut_point
from engine.config.study import ColumnType
from engine.core.messages import render_text
from engine.pipeline.dataset import Feature
from tests.students import generate_students, run_analysis

FRAME = generate_students(row_count=400)


@pytest.fixture(scope="module")
def analysis(tmp_path_factory):
    return run_analysis(FRAME, tmp_path_factory.mktemp("results"))


def collect_leaves(node):
    return [leaf for child in node.children for leaf in collect_leaves(child)] or [node]


def test_mean_auc_and_probabilities_use_held_out_predictions(analysis):
    model, labels = analysis.leader, (FRAME.result == "Dropout").to_numpy()
    split_results = list(zip(analysis.plan.splits, model.results, strict=True))
    aucs = [
        roc_auc_score(labels[split.test_indices], result.probabilities)
        for split, result in split_results
    ]
    assert len(aucs) == 15
    assert model.auc.value == pytest.approx(np.mean(aucs))
    assert model.auc.value == max(candidate.auc.value for candidate in analysis.models)
    row_probabilities = pd.concat(
        [pd.Series(result.probabilities, split.test_indices) for split, result in split_results]
    )
    np.testing.assert_allclose(model.probabilities, row_probabilities.groupby(level=0).mean())


def test_feature_importance_ranks_signal_columns_first(analysis):
    assert list(analysis.feature_importance)[:2] == ["grade", "housing"]


def test_calibrated_probabilities_match_event_rate(tmp_path):
    frame = generate_students(row_count=1200, seed=4)
    imbalanced_frame = frame.drop(frame.index[frame.result == "Dropout"][80:])
    model = run_analysis(
        imbalanced_frame, tmp_path, ["random_forest"], protocol={"repeats": 1}
    ).leader
    event_rate = (imbalanced_frame.result == "Dropout").mean()
    # Class weights bias the uncalibrated probabilities upwards.
    assert model.probabilities.mean() > 1.5 * event_rate
    assert model.calibrated_probabilities.mean() == pytest.approx(event_rate, abs=0.01)


def test_probability_on_band_boundary_belongs_to_higher_band():
    probabilities = np.array([0, 0.1999, 0.2, 0.4, 0.6, 0.7999, 0.8, 1])
    assert partition_by_risk_band(probabilities).codes.tolist() == [0, 0, 1, 2, 3, 3, 4, 4]


def test_surrogate_recovers_known_rule_in_original_column_values(analysis):
    high_risk_mask = ((FRAME.housing == "rented") & (FRAME.grade <= 3)).to_numpy()
    model = SimpleNamespace(
        probabilities=np.where(high_risk_mask, 0.95, 0.05),
        flagged_mask=high_risk_mask,
        thresholds=np.array([0.5]),
    )
    surrogate = fit_surrogate(analysis.test_dataset, model, seed=0)
    top_leaf = max(collect_leaves(surrogate.root), key=lambda leaf: leaf.mean_score)
    grade_condition, housing_condition = sorted(map(render_text, top_leaf.conditions))
    cut_point = float(grade_condition.removeprefix("grade is at most "))
    assert (housing_condition, cut_point) == ("housing is “rented”", pytest.approx(3, abs=0.1))
    assert (
        top_leaf.student_count == ((FRAME.housing == "rented") & (FRAME.grade <= cut_point)).sum()
    )
    assert surrogate.agreement > 0.97


def test_surrogate_respects_depth_and_leaf_size_limits(analysis):
    surrogate = fit_surrogate(analysis.test_dataset, analysis.leader, seed=0)
    leaves = collect_leaves(surrogate.root)
    assert sum(leaf.student_count for leaf in leaves) == 400
    assert min(leaf.student_count for leaf in leaves) >= 20
    assert max(len(leaf.conditions) for leaf in leaves) == 3


def test_numeric_partition_labels_match_row_counts():
    values = np.array([*range(1, 101), np.nan])
    partition = partition_by_values(Feature("credits", ColumnType.NUMBER), values)
    row_counts = dict(
        zip(map(render_text, partition.names), np.bincount(partition.codes), strict=True)
    )
    assert row_counts["up to 20"] == row_counts["over 20, up to 40"] == row_counts["over 80"] == 20
    assert row_counts["(missing)"] == 1


@pytest.mark.parametrize(
    ("at_most", "below", "expected"),
    [(4, 5, 4), (2.987, 3.02, 3), (1_234_567, 1_300_001, 1_300_000), (-0.4, 0.3, 0)],
)
def test_round_cut_point_returns_roundest_separating_value(at_most, below, expected):
    assert round_cut_point(at_most, below) == expected
