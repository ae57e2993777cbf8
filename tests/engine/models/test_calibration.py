import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from engine.models.calibration import fit_calibration


def generate_overconfident_scores(direction):
    generator = np.random.default_rng(0)
    log_odds = generator.normal(-1, 1, 2000)
    labels = (generator.random(2000) < expit(log_odds)).astype(int)
    return labels, expit(direction * (2 * log_odds + 1))


def test_calibration_is_an_unpenalised_logistic_regression_on_the_logit():
    labels, scores = generate_overconfident_scores(1)
    expected = LogisticRegression(C=np.inf, tol=1e-10).fit(logit(scores)[:, None], labels)
    calibration = fit_calibration(labels, scores)
    assert calibration.slope == pytest.approx(expected.coef_[0, 0], abs=1e-4)
    assert calibration.intercept == pytest.approx(expected.intercept_[0], abs=1e-4)


def test_calibration_never_reverses_a_ranking():
    labels, scores = generate_overconfident_scores(-1)
    calibration = fit_calibration(labels, scores)
    assert calibration.slope == 0.1
    assert calibration.calibrate_probabilities(scores).mean() == pytest.approx(
        labels.mean(), abs=1e-5
    )


def test_certain_scores_calibrate_to_their_observed_rates():
    scores = np.repeat([0.0, 1.0], 100)
    labels = np.concatenate([np.arange(100) < 10, np.arange(100) < 90]).astype(int)
    np.testing.assert_allclose(
        fit_calibration(labels, scores).calibrate_probabilities(np.array([0.0, 1.0])),
        [0.1, 0.9],
        atol=1e-4,
    )
