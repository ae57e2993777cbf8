"""The model that a protocol prefers, and the ranking of naive Bayes."""

from dataclasses import dataclass, replace
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import GaussianNB

from engine.analysis.intervals import aggregate_fold_values
from engine.analysis.preference import select_preferred_model
from engine.core.messages import render_text
from engine.models.calibration import IDENTITY_CALIBRATION
from engine.models.learners.estimators import fit_naive_bayes
from engine.models.registry import MODEL_FAMILIES
from engine.validation.protocols import NESTED_PROTOCOL, QUICK_PROTOCOL, RECOMMENDED_PROTOCOL
from tests.engine.analysis.verdict_cases import read_case, run_case
from tests.engine.models.stored_models import reload_predictor
from tests.study_driver import StudyDriver

SPECS = {spec.name: spec for spec in MODEL_FAMILIES}
DEFAULT_METRICS = {"roc_auc": 0.7, "f1": 0.5, "balanced_accuracy": 0.65, "mcc": 0.3, "brier": 0.14}


@dataclass(eq=False)
class FakeModel:
    spec: object
    plan: object
    metrics: dict

    @property
    def primary_metric(self):
        return self.metrics["roc_auc"]


def create_models(protocol, **metrics_by_name):
    """Return models tested on rows with an event rate of 0.2, whose Brier score is 0.16."""
    dataset = SimpleNamespace(labels=np.array([1, 0, 0, 0, 0]))
    plan = SimpleNamespace(protocol=protocol, dataset=dataset, test_indices=np.arange(5))
    generator = np.random.default_rng(0)

    def create_metric(value):
        noise = generator.normal(0, 0.01, 15)
        return aggregate_fold_values(value + noise - noise.mean(), 0.25)

    return [
        FakeModel(
            SPECS[name],
            plan,
            {key: create_metric(value) for key, value in (DEFAULT_METRICS | metrics).items()},
        )
        for name, metrics in metrics_by_name.items()
    ]


@pytest.mark.parametrize(
    ("forest_metrics", "expected_name"),
    [
        ({"f1": 0.505}, "decision_tree"),
        ({"f1": 0.6, "balanced_accuracy": 0.5}, "random_forest"),
        ({"balanced_accuracy": 0.75, "mcc": 0.1}, "random_forest"),
        ({"mcc": 0.4, "brier": 0.2}, "random_forest"),
        ({"brier": 0.08}, "random_forest"),
        ({"brier": 0.2}, "decision_tree"),
        ({"mcc": np.nan}, "decision_tree"),
    ],
)
def test_nested_prefers_within_the_top_tier_by_the_published_hierarchy(
    forest_metrics, expected_name
):
    models = create_models(
        NESTED_PROTOCOL,
        xgboost={},
        random_forest=forest_metrics,
        decision_tree={},
        logistic_regression={"roc_auc": 0.55, "f1": 0.9},
    )
    assert select_preferred_model(models, models[:3]).model.spec.name == expected_name


@pytest.mark.parametrize("protocol", [RECOMMENDED_PROTOCOL, QUICK_PROTOCOL])
@pytest.mark.parametrize(
    ("brier_scores", "expected_name"),
    [
        ((0.14, 0.14, 0.14), "logistic_regression"),
        ((0.14, 0.17, 0.14), "xgboost"),
        ((0.17, 0.17, 0.15), "random_forest"),
        ((0.19, 0.18, 0.17), "random_forest"),
    ],
)
def test_calibrated_protocol_passes_over_models_worse_than_the_base_rate(
    protocol, brier_scores, expected_name
):
    models = create_models(
        protocol,
        xgboost={"roc_auc": 0.75, "brier": brier_scores[0]},
        logistic_regression={"roc_auc": 0.748, "brier": brier_scores[1]},
        random_forest={"roc_auc": 0.7, "brier": brier_scores[2]},
    )
    preference = select_preferred_model(models, models)
    assert preference.model.spec.name == expected_name
    assert ("less accurate" in render_text(preference.reason)) == (brier_scores[0] > 0.16)


def test_saved_study_keeps_its_preference_rule(tmp_path):
    path = run_case(read_case("follow_up_training"), tmp_path, "nested").save_study(
        tmp_path / "study.permanencia"
    )
    assert StudyDriver.open_study(path).get_analysis().plan.protocol.preference_rule == "hierarchy"


def test_naive_bayes_ranks_by_log_odds_where_probabilities_saturate():
    generator = np.random.default_rng(0)
    y = (generator.random(1000) < 0.3).astype(int)
    # Rare levels that no event has: their variance among events is nearly zero.
    rare_levels = (generator.random((1000, 8)) < 0.01) & (y == 0)[:, np.newaxis]
    x = np.c_[generator.normal(1.5 * y), rare_levels]
    reference = GaussianNB().fit(x, y)
    log_odds = np.diff(reference.predict_joint_log_proba(x))[:, 0]
    saturated = reference.predict_proba(x)[:, 1]
    assert roc_auc_score(y, saturated) < 0.6 < 0.85 < roc_auc_score(y, log_odds)

    predictor = fit_naive_bayes([{}], x, y, 0)
    (probabilities,) = reload_predictor(predictor, 9)(x)
    calibrated = IDENTITY_CALIBRATION.calibrate_probabilities(probabilities)
    assert roc_auc_score(y, calibrated) == pytest.approx(roc_auc_score(y, log_odds), abs=1e-6)
    np.testing.assert_allclose(probabilities, saturated, rtol=0, atol=5e-5)
    (old_probabilities,) = reload_predictor(replace(predictor, has_compressed_tails=False), 9)(x)
    np.testing.assert_allclose(old_probabilities, saturated, rtol=0, atol=1e-12)
