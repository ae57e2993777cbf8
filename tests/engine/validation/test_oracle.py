"""The engine against a plain scikit-learn Pipeline and GridSearchCV, written apart from it."""

import numpy as np
import pytest
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import AdaBoostClassifier, GradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, recall_score, roc_auc_score
from sklearn.model_selection import (
    GridSearchCV,
    RepeatedStratifiedKFold,
    StratifiedKFold,
    cross_val_predict,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from engine.models.learners.estimators import RandomForestLearner
from engine.validation.permutation_importance import plan_permutations
from engine.validation.plan import build_validation_plan
from engine.validation.protocols import NESTED_PROTOCOL
from engine.validation.task import ValidationTask, run_task
from tests.students import PREDICTOR_NAMES, create_dataset, generate_students

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.ConvergenceWarning",
    # Raised inside the reference, scikit-learn 1.9's GradientBoostingClassifier.
    "ignore:numpy.isfortran is deprecated:DeprecationWarning",
)

MODEL_SPECS = {spec.name: spec for spec in NESTED_PROTOCOL.model_specs}
INNER_SPLITTER = StratifiedKFold(3, shuffle=True, random_state=0)
CLASS_WEIGHTS = [None, "balanced"]
# Table 2 of the nested benchmark's paper.
PUBLISHED_MODELS = {
    "logistic_regression": (
        LogisticRegression(max_iter=2000),
        {"C": [0.1, 1, 10], "class_weight": CLASS_WEIGHTS},
    ),
    "decision_tree": (
        DecisionTreeClassifier(random_state=0),
        {"class_weight": CLASS_WEIGHTS, "max_depth": [2, 4, None], "min_samples_leaf": [5, 15]},
    ),
    "naive_bayes": (GaussianNB(), {"var_smoothing": [1e-10, 1e-9, 1e-8]}),
    "knn": (
        KNeighborsClassifier(),
        {"p": [1, 2], "n_neighbors": [7, 15, 25], "weights": ["uniform", "distance"]},
    ),
    "adaboost": (
        AdaBoostClassifier(random_state=0),
        {"learning_rate": [0.05, 0.2], "n_estimators": [50, 150]},
    ),
    "gradient_boosting": (
        GradientBoostingClassifier(random_state=0),
        {"learning_rate": [0.03, 0.1], "max_depth": [1, 2], "n_estimators": [75, 150]},
    ),
    "xgboost": (
        XGBClassifier(n_jobs=1),
        {
            "learning_rate": [0.03, 0.1],
            "max_depth": [1, 2],
            "min_child_weight": [1, 5],
            "n_estimators": [100, 200],
        },
    ),
    "neural_network": (
        MLPClassifier(solver="lbfgs", max_iter=200, random_state=0),
        {"alpha": [0.05, 0.5], "hidden_layer_sizes": [(5,), (10, 5)]},
    ),
    "random_forest": (
        None,
        {"max_depth": [None, 6], "max_features": ["sqrt", 0.5], "min_samples_leaf": [2, 8]},
    ),
}
FAST_MODEL_NAMES = ["logistic_regression", "decision_tree", "naive_bayes", "knn"]
BOOSTED_MODEL_NAMES = ["adaboost", "gradient_boosting", "xgboost"]


@pytest.fixture(scope="module")
def students(tmp_path_factory):
    frame = generate_students()
    dataset = create_dataset(frame, tmp_path_factory.mktemp("oracle"))
    labels = (frame.result == "Dropout").to_numpy(int)
    return (
        frame[PREDICTOR_NAMES],
        labels,
        dataset,
        build_validation_plan(dataset, NESTED_PROTOCOL).splits,
    )


def build_reference_pipeline(model):
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    categories = make_pipeline(SimpleImputer(strategy="most_frequent"), one_hot)
    transformers = [
        ("numbers", numbers, ["attendance", "grade"]),
        ("categories", categories, ["aid", "housing", "programme"]),
    ]
    return Pipeline([("prepare", ColumnTransformer(transformers)), ("model", model)])


def run_grid_search(name, frame, labels):
    model, grid = PUBLISHED_MODELS[name]
    parameter_grid = {f"model__{key}": values for key, values in grid.items()}
    return GridSearchCV(
        build_reference_pipeline(model), parameter_grid, cv=INNER_SPLITTER, scoring="roc_auc"
    ).fit(frame, labels)


def test_grids_match_the_published_ones():
    actual = {
        name: {key: list(value) for key, value in spec.grid.items()}
        for name, spec in MODEL_SPECS.items()
    }
    assert actual == {name: grid for name, (_model, grid) in PUBLISHED_MODELS.items()}


def test_splits_match_scikit_learn(students):
    frame, labels, _dataset, splits = students
    outer = RepeatedStratifiedKFold(n_splits=5, n_repeats=3, random_state=0)
    for split, (train, test) in zip(splits, outer.split(frame, labels), strict=True):
        assert (split.train_indices.tolist(), split.test_indices.tolist()) == (
            train.tolist(),
            test.tolist(),
        )
        for fold, (_train_indices, held_out) in enumerate(
            INNER_SPLITTER.split(train, labels[train])
        ):
            assert np.flatnonzero(split.inner_fold_indices == fold).tolist() == held_out.tolist()


@pytest.mark.parametrize("name", FAST_MODEL_NAMES + BOOSTED_MODEL_NAMES)
def test_same_settings_and_probabilities_as_grid_search(students, name):
    frame, labels, dataset, splits = students
    # The first of these tests the rare programme, which its training rows have never seen.
    unseen_level_split = next(split for split in splits if 7 in split.test_indices)
    for split in (
        [unseen_level_split, splits[-1]] if name in FAST_MODEL_NAMES else [unseen_level_split]
    ):
        training = frame.iloc[split.train_indices], labels[split.train_indices]
        search = run_grid_search(name, *training)
        result = run_task(dataset, ValidationTask(MODEL_SPECS[name], split, NESTED_PROTOCOL))

        assert {
            f"model__{key}": value for key, value in result.hyperparameters.items()
        } == search.best_params_
        assert result.inner_score == pytest.approx(search.best_score_, abs=1e-9)
        expected = search.predict_proba(frame.iloc[split.test_indices])[:, 1]
        np.testing.assert_allclose(result.probabilities, expected, atol=1e-7)
        inner_probabilities = cross_val_predict(
            search.best_estimator_, *training, cv=INNER_SPLITTER, method="predict_proba"
        )
        np.testing.assert_allclose(result.inner_probabilities, inner_probabilities[:, 1], atol=1e-7)


def test_network_matches_grid_search_within_rounding_error(students):
    """Two hundred L-BFGS steps magnify a difference in the sixteenth digit of the scaling."""
    frame, labels, dataset, splits = students
    split = splits[0]
    result = run_task(
        dataset, ValidationTask(MODEL_SPECS["neural_network"], split, NESTED_PROTOCOL)
    )
    search = run_grid_search(
        "neural_network", frame.iloc[split.train_indices], labels[split.train_indices]
    )
    assert {
        f"model__{key}": value for key, value in result.hyperparameters.items()
    } == search.best_params_
    expected = search.predict_proba(frame.iloc[split.test_indices])[:, 1]
    assert np.abs(result.probabilities - expected).mean() < 0.03


def test_forest_differs_from_scikit_learn_no_more_than_another_seed(students):
    frame, labels, _dataset, _splits = students
    encoded = build_reference_pipeline("passthrough").fit_transform(frame)
    train, test = slice(120), slice(120, None)
    candidates = [
        {"max_depth": permutation, "max_features": "sqrt", "min_samples_leaf": 2}
        for permutation in (None, 2)
    ]
    predictions = RandomForestLearner(is_balanced=True)(
        candidates, encoded[train], labels[train], 0
    )(encoded[test])
    for candidate, probabilities in zip(candidates, predictions, strict=True):
        first, second = (
            RandomForestClassifier(
                300, class_weight="balanced_subsample", random_state=seed, **candidate
            )
            .fit(encoded[train], labels[train])
            .predict_proba(encoded[test])[:, 1]
            for seed in (1, 2)
        )
        assert np.abs(probabilities - first).mean() < 1.5 * np.abs(second - first).mean()


def test_the_threshold_is_the_best_of_an_exhaustive_search(students):
    _frame, labels, dataset, splits = students
    result = run_task(dataset, ValidationTask(MODEL_SPECS["knn"], splits[0], NESTED_PROTOCOL))
    train_labels, inner_probabilities = labels[splits[0].train_indices], result.inner_probabilities

    def score_threshold(threshold):
        flagged_mask = inner_probabilities >= threshold
        return round(balanced_accuracy_score(train_labels, flagged_mask), 12), recall_score(
            train_labels, flagged_mask
        )

    candidates = {*inner_probabilities, *(step / 100 for step in range(5, 96))}
    assert result.threshold in candidates
    assert score_threshold(result.threshold) == max(map(score_threshold, candidates))


def test_importance_equals_shuffling_raw_columns_through_the_pipeline(students):
    frame, labels, dataset, splits = students
    split = splits[1]
    result = run_task(
        dataset, ValidationTask(MODEL_SPECS["logistic_regression"], split, NESTED_PROTOCOL)
    )
    model = build_reference_pipeline(LogisticRegression(max_iter=2000, **result.hyperparameters))
    model.fit(frame.iloc[split.train_indices], labels[split.train_indices])
    held_out = frame.iloc[split.test_indices]

    def compute_auc(rows):
        return roc_auc_score(labels[split.test_indices], model.predict_proba(rows)[:, 1])

    permutations = plan_permutations(labels[split.test_indices], 0, split.index).permutations
    assert len(permutations) == 5
    expected = [
        np.mean(
            [
                compute_auc(held_out)
                - compute_auc(held_out.assign(**{name: held_out[name].to_numpy()[permutation]}))
                for permutation in permutations
            ]
        )
        for name in PREDICTOR_NAMES
    ]
    np.testing.assert_allclose(result.auc_drops, expected, atol=1e-12)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("name", ["adaboost", "gradient_boosting"])
def test_boosting_matches_scikit_learn_with_ties_and_perfect_fits(name, seed):
    generator = np.random.default_rng(seed)
    x = generator.integers(3, size=(90, 5)).astype(float)
    y = (x[:, 0] + generator.normal(0, seed % 3, 90) > 1).astype(int)
    depth = {"max_depth": 1 + seed % 2} if name == "gradient_boosting" else {}
    candidates = [
        {"n_estimators": tree_count, "learning_rate": 0.2, **depth} for tree_count in (5, 40)
    ]
    predictions = MODEL_SPECS[name].learner(candidates, x[:60], y[:60], seed)(x[60:])
    for candidate, probabilities in zip(candidates, predictions, strict=True):
        reference = type(PUBLISHED_MODELS[name][0])(**candidate, random_state=seed).fit(
            x[:60], y[:60]
        )
        np.testing.assert_allclose(probabilities, reference.predict_proba(x[60:])[:, 1], atol=1e-9)
