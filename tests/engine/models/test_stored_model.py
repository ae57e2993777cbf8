"""A stored final model gives the scores of the fitted one, and of the reference libraries."""

from dataclasses import replace

import numpy as np
import pytest
import xgboost
from imblearn.ensemble import BalancedBaggingClassifier
from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import AdaBoostClassifier, GradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.tree import DecisionTreeClassifier

from engine.models.learners.boosting import fit_adaboost
from engine.models.learners.estimators import fit_decision_tree
from engine.models.predictors.neighbours import NeighboursPredictor
from engine.models.registry import (
    BALANCED_BAGGING,
    LOGISTIC_REGRESSION,
    MODEL_FAMILIES,
    NEAREST_NEIGHBOURS,
    RANDOM_FOREST,
)
from engine.validation.protocols import NESTED_PROTOCOL, PROTOCOLS
from tests.engine.models.stored_models import (
    load_model,
    reload_predictor,
    store_model,
    train_final_model,
    wrap_predictor,
)
from tests.students import add_term_column, create_dataset, generate_students

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.ConvergenceWarning",
    # Raised inside the reference, scikit-learn 1.9's GradientBoostingClassifier.
    "ignore:numpy.isfortran is deprecated:DeprecationWarning",
)

LEARNERS = {spec.name: spec.learner for spec in (*MODEL_FAMILIES, BALANCED_BAGGING)}
BOOSTING = {"n_estimators": 30, "learning_rate": 0.2}
REFERENCES = [
    ("logistic_regression", LogisticRegression(max_iter=2000), {"C": 0.3}),
    ("decision_tree", DecisionTreeClassifier(random_state=0), {"class_weight": "balanced"}),
    ("decision_tree", DecisionTreeClassifier(random_state=0), {"min_samples_leaf": 1000}),
    ("naive_bayes", GaussianNB(), {"var_smoothing": 1e-9}),
    ("knn", KNeighborsClassifier(), {"n_neighbors": 7, "weights": "uniform", "p": 1}),
    ("knn", KNeighborsClassifier(), {"n_neighbors": 15, "weights": "distance", "p": 2}),
    ("adaboost", AdaBoostClassifier(random_state=0), BOOSTING),
    # In a deeper tree two columns can split a small node alike, and rounding decides between them.
    ("gradient_boosting", GradientBoostingClassifier(random_state=0), BOOSTING | {"max_depth": 1}),
    ("xgboost", xgboost.XGBClassifier(n_jobs=1), BOOSTING | {"max_depth": 6, "subsample": 0.8}),
    (
        "neural_network",
        MLPClassifier(solver="lbfgs", max_iter=200, random_state=0),
        {"hidden_layer_sizes": (10, 5), "alpha": 0.5},
    ),
    (
        "balanced_bagging",
        BalancedBaggingClassifier(DecisionTreeClassifier(max_features="sqrt"), random_state=0),
        {"n_estimators": 10},
    ),
]


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    frame = add_term_column(generate_students(row_count=240), 4)
    return create_dataset(frame, tmp_path_factory.mktemp("stored"))


def generate_matrix(row_count, column_count):
    """Return rows whose first three columns are continuous and the rest 0 or 1, and labels."""
    generator = np.random.default_rng(0)
    x = generator.normal(size=(row_count, column_count))
    x[:, 3:] = x[:, 3:] > 0.5
    return x, (x[:, 0] + x[:, -1] + generator.normal(size=row_count) > 1).astype(int)


def disable_fitting(monkeypatch):
    def raise_error(*_arguments, **_keywords):
        raise AssertionError("a model was fitted")

    classes = [BaseEstimator]
    while classes:
        estimator_class = classes.pop()
        classes += estimator_class.__subclasses__()
        for name in {"fit", "_fit", "partial_fit", "fit_resample"} & vars(estimator_class).keys():
            monkeypatch.setattr(estimator_class, name, raise_error)
    monkeypatch.setattr(xgboost.Booster, "update", raise_error)
    monkeypatch.setattr("engine.models.calibration.minimize", raise_error)


@pytest.mark.parametrize(
    ("protocol", "spec"),
    [
        pytest.param(protocol, spec, id=f"{protocol.name}-{spec.name}")
        for protocol in PROTOCOLS.values()
        for spec in protocol.models
    ],
)
def test_loaded_model_gives_the_same_scores_without_fitting(dataset, protocol, spec, monkeypatch):
    values = np.random.default_rng(0).permuted(dataset.values, axis=0)
    values[:10] = np.nan
    # An extreme number, or a level that training has not seen.
    values[10:20, ::2] = 99
    model = train_final_model(dataset, protocol, spec)
    expected = model.predict(values)
    assert np.ptp(expected) > 0.01

    disable_fitting(monkeypatch)
    text, parts = store_model(model)
    loaded = load_model(text, parts)
    np.testing.assert_allclose(loaded.predict(values), expected, rtol=0, atol=1e-14)
    assert store_model(loaded)[0] == text


@pytest.mark.parametrize("column_count", [6, 20])
@pytest.mark.parametrize(("name", "estimator", "hyperparameters"), REFERENCES)
def test_loaded_predictor_matches_the_library(name, estimator, hyperparameters, column_count):
    x, y = generate_matrix(600, column_count)
    reference = clone(estimator).set_params(**hyperparameters).fit(x[:200], y[:200])
    predictor = LEARNERS[name]([hyperparameters], x[:200], y[:200], 0)
    (probabilities,) = reload_predictor(predictor, column_count)(x[200:])
    expected = reference.predict_proba(x[200:])[:, 1]
    # Naive Bayes compresses log-odds beyond 10, where a probability is within 5e-5 of 0 or 1.
    extreme_mask = (name == "naive_bayes") & (np.minimum(expected, 1 - expected) < 5e-5)
    assert (np.abs(probabilities - expected) <= np.where(extreme_mask, 5e-5, 1e-9)).all()


def test_float32_thresholds_split_adjacent_values_as_the_library_does():
    # The midpoint of two adjacent float32 values rounds up to the larger one half of the time.
    x = 1000 + np.arange(64.0)[:, np.newaxis] * np.spacing(np.float32(1000))
    y = np.arange(64) % 2
    assert DecisionTreeClassifier().fit(x, y).predict(x).tolist() == y.tolist()
    (probabilities,) = reload_predictor(fit_decision_tree([{}], x, y, 0), 1)(x)
    assert probabilities.tolist() == y.tolist()


def test_adaboost_without_any_tree_is_stored():
    x, y = np.zeros((8, 1)), np.arange(8) % 2
    (probabilities,) = reload_predictor(fit_adaboost([BOOSTING], x, y, 0), 1)(x)
    assert probabilities.tolist() == [0.5] * 8


@pytest.mark.parametrize("column_count", [128, 129, 300])
def test_tree_that_tests_the_last_of_many_columns_is_stored(column_count):
    x, y = np.zeros((8, column_count)), np.arange(8) % 2
    x[:, -1] = y
    (probabilities,) = reload_predictor(fit_decision_tree([{}], x, y, 0), column_count)(x)
    assert probabilities.tolist() == y.tolist()


def test_stored_forest_takes_under_eight_bytes_per_node():
    x, y = generate_matrix(300, 6)
    candidate = {"max_depth": None, "max_features": "sqrt", "min_samples_leaf": 2}
    forest = RANDOM_FOREST.learner([candidate], x, y, 0)
    _text, parts = store_model(wrap_predictor(forest, 6))
    node_count = sum(member.tree.node_count for member in forest.members)
    assert sum(map(len, parts.contents.values())) < 8 * node_count


@pytest.mark.parametrize("weighting", ["uniform", "distance"])
@pytest.mark.parametrize("power", [1, 2])
@pytest.mark.parametrize(("column_count", "neighbour_count"), [(3, 5), (9, 7), (20, 7), (20, 400)])
def test_tied_neighbours_are_taken_in_row_order(column_count, neighbour_count, power, weighting):
    generator = np.random.default_rng(0)
    # In tenths, so that the reference is exact while the predictor's distances have rounding error.
    tenths = 10 * (generator.random((500, column_count)) < 0.15)
    tenths[:, 0] = generator.integers(1, 5, 500)
    y = generator.integers(2, size=400)
    expected = []
    for row in tenths[300:]:
        powers = (np.abs(tenths[:400] - row) ** power).sum(axis=1)
        nearest = sorted(range(400), key=lambda index: (powers[index], index))[:neighbour_count]
        distances = powers[nearest] ** (1 / power)
        weights = None
        if weighting == "distance":
            weights = 1 / distances if distances.all() else distances == 0
        expected.append(np.average(y[nearest], weights=weights))
    predictor = NeighboursPredictor(tenths[:400] / 10, y, neighbour_count, power, weighting)
    np.testing.assert_allclose(predictor(tenths[300:] / 10)[0], expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize("spec", [LOGISTIC_REGRESSION, NEAREST_NEIGHBOURS], ids=lambda s: s.name)
def test_model_of_a_column_whose_variance_overflows_is_stored(dataset, spec):
    grade_index = [feature.name for feature in dataset.features].index("grade")
    values = dataset.values.copy()
    values[:, grade_index] *= 1e200
    model = train_final_model(replace(dataset, values=values), NESTED_PROTOCOL, spec)
    # Standardisation removes the unit.
    expected = train_final_model(dataset, NESTED_PROTOCOL, spec).predict(dataset.values)
    np.testing.assert_allclose(load_model(*store_model(model)).predict(values), expected, atol=1e-6)


def test_values_with_another_column_count_are_rejected(dataset):
    model = train_final_model(dataset, NESTED_PROTOCOL, RANDOM_FOREST)
    with pytest.raises(ValueError, match="4 columns, expected 5"):
        model.predict(dataset.values[:, :4])
    with pytest.raises(ValueError, match="2 columns"):
        model.predict_encoded(np.zeros((1, 2)))
