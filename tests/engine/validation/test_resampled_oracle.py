"""Resampled models and feature elimination against imbalanced-learn and scikit-learn."""

import numpy as np
import pytest
from imblearn.ensemble import BalancedBaggingClassifier
from imblearn.metrics import geometric_mean_score
from imblearn.over_sampling import ADASYN, SMOTE
from imblearn.pipeline import Pipeline
from imblearn.under_sampling import RandomUnderSampler
from sklearn.feature_selection import RFECV
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import make_scorer
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.tree import DecisionTreeClassifier

from engine.config.protocol import ResamplingMethod
from engine.models.learners.neighbours import fit_nearest_neighbours
from engine.models.preprocessing.feature_elimination import select_features
from engine.validation.plan import build_validation_plan
from engine.validation.protocols import IMBALANCE_PROTOCOL
from engine.validation.task import ValidationTask, run_task
from tests.engine.validation.test_oracle import INNER_SPLITTER, build_reference_pipeline
from tests.students import PREDICTOR_NAMES, create_dataset, generate_students

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

MODEL_SPECS = {spec.name: spec for spec in IMBALANCE_PROTOCOL.model_specs}
SAMPLERS = {"undersample": RandomUnderSampler, "smote": SMOTE, "adasyn": ADASYN}
TREE_GRID = {
    "criterion": ["gini", "entropy"],
    "max_depth": [None, 3, 5],
    "min_samples_leaf": [1, 5, 10, 20],
}


@pytest.fixture(scope="module")
def students(tmp_path_factory):
    frame = generate_students(row_count=420, seed=2)
    frame = frame.drop(frame.index[frame.result == "Dropout"][48:]).reset_index(drop=True)
    dataset = create_dataset(frame, tmp_path_factory.mktemp("resampled"))
    labels = (frame.result == "Dropout").to_numpy(int)
    return (
        frame[PREDICTOR_NAMES],
        labels,
        dataset,
        build_validation_plan(dataset, IMBALANCE_PROTOCOL).splits[0],
    )


def score_g_mean(pipeline, rows, labels):
    return round(geometric_mean_score(labels, pipeline.predict_proba(rows)[:, 1] >= 0.5), 12)


def assert_matches_grid_search(students, spec, model, grid, tolerance=1e-9):
    frame, labels, dataset, split = students
    sampler = SAMPLERS.get(spec.name.partition("+")[2])
    resampling = [("resample", sampler(random_state=0))] if sampler else []
    pipeline = Pipeline([build_reference_pipeline(None).steps[0], *resampling, ("model", model)])
    parameter_grid = {f"model__{key}": values for key, values in grid.items()}
    search = GridSearchCV(pipeline, parameter_grid, cv=INNER_SPLITTER, scoring=score_g_mean)
    search.fit(frame.iloc[split.train_indices], labels[split.train_indices])
    result = run_task(dataset, ValidationTask(spec, split, IMBALANCE_PROTOCOL))
    assert {f"model__{k}": v for k, v in result.hyperparameters.items()} == search.best_params_
    expected = search.predict_proba(frame.iloc[split.test_indices])[:, 1]
    assert np.abs(result.probabilities - expected).mean() < tolerance
    return result


@pytest.mark.parametrize("suffix", ["", "+undersample", "+smote", "+adasyn"])
def test_resampled_tree_matches_grid_search(students, suffix):
    result = assert_matches_grid_search(
        students,
        MODEL_SPECS[f"decision_tree{suffix}"],
        DecisionTreeClassifier(random_state=0),
        TREE_GRID,
    )
    non_event_count, event_count = result.preprocessing_record.resampled_class_counts
    assert result.preprocessing_record.original_class_counts[1] == 36
    assert (abs(non_event_count - event_count) < 0.1 * non_event_count) == bool(suffix)


@pytest.mark.parametrize("suffix", ["", "+undersample", "+smote", "+adasyn"])
def test_resampled_network_matches_grid_search_within_rounding_error(students, suffix):
    spec = MODEL_SPECS[f"neural_network{suffix}"]
    assert spec.grid["alpha"] == (0.1, 0.01, 0.001)
    assert [units for (units,) in spec.grid["hidden_layer_sizes"]] == [5, 8, 11, 14, 17]
    # One candidate: L-BFGS magnifies the last digit enough to reorder near equals.
    grid = {"alpha": [0.1], "hidden_layer_sizes": [(5,)]}
    assert_matches_grid_search(
        students,
        spec.replace_grid(**grid),
        MLPClassifier(solver="lbfgs", random_state=0),
        grid,
        0.03,
    )


def test_balanced_bagging_matches_grid_search(students):
    assert MODEL_SPECS["balanced_bagging"].grid == {"n_estimators": (10, 30, 100, 200, 300)}
    grid = {"n_estimators": [10, 30, 100]}
    estimator = BalancedBaggingClassifier(
        DecisionTreeClassifier(max_features="sqrt"), random_state=0
    )
    assert_matches_grid_search(
        students, MODEL_SPECS["balanced_bagging"].replace_grid(**grid), estimator, grid
    )


def test_elimination_keeps_what_rfecv_keeps(students):
    frame, labels, _dataset, _split = students
    x = build_reference_pipeline("passthrough").fit_transform(frame)[:, [0, 1, 2, 4, 6, 7, 8]]
    oracle = RFECV(
        LogisticRegression(),
        cv=StratifiedKFold(5, shuffle=True, random_state=0),
        scoring=make_scorer(geometric_mean_score),
    )
    # RFECV cannot resample once per fold, so they can match exactly only without resampling.
    reference = oracle.fit(x, labels)
    assert (
        select_features(x, labels, ResamplingMethod.NONE, 0).tolist()
        == np.flatnonzero(reference.support_).tolist()
    )
    assert 1 in select_features(x, labels, ResamplingMethod.SMOTE, 0)


@pytest.mark.parametrize("p", [1, 2])
def test_neighbours_match_scikit_learn_with_many_categories_and_ties(p):
    generator = np.random.default_rng(0)
    scores = generator.integers(1, 6, (300, 2)) / 1.7
    x = np.hstack([scores, *(np.eye(6)[generator.integers(6, size=300)] for _ in range(4))])
    x[:150, 0] += generator.normal(size=150)
    y = generator.integers(2, size=300)
    candidates = [
        {"n_neighbors": k, "weights": weighting, "p": p}
        for k in (3, 15)
        for weighting in ("uniform", "distance")
    ]
    for candidate, probabilities in zip(
        candidates, fit_nearest_neighbours(candidates, x[::2], y[::2], 0)(x), strict=True
    ):
        expected = KNeighborsClassifier(**candidate).fit(x[::2], y[::2]).predict_proba(x)[:, 1]
        np.testing.assert_allclose(probabilities, expected, atol=1e-6)
