"""Learners that fit a library's estimator and extract its parameters, and the random forest.

A learner takes `candidates`, the matrix `x`, the 0/1 labels `y` and a seed. The candidates differ
only in hyperparameters that one fit can serve, such as the tree count of a boosted model or the
depth of a forest. The predictor that it returns gives probabilities for each candidate.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neural_network import MLPClassifier
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from engine.models.predictors.classifier import Predictor
from engine.models.predictors.parametric import (
    LogisticPredictor,
    NaiveBayesPredictor,
    NetworkPredictor,
)
from engine.models.predictors.trees import (
    LEAF,
    EnsembleMember,
    EnsembleOutput,
    TreeEnsemblePredictor,
    build_tree,
    extract_tree_nodes,
)
from engine.models.predictors.xgboost_model import XGBoostPredictor
from engine.tables.arrays import FloatArray, IntArray

type Hyperparameters = Mapping[str, Any]
type Learner = Callable[[Sequence[Hyperparameters], FloatArray, IntArray, int], Predictor]

FOREST_TREE_COUNT = 300
# How XGBoost words a failed allocation, depending on the allocator and the C++ runtime.
_ALLOCATION_FAILURE_PATTERN = re.compile(r"bad[_ ]m?alloc")


def fit_logistic_regression(
    candidates: Sequence[Hyperparameters], x: FloatArray, y: IntArray, seed: int
) -> LogisticPredictor:
    (hyperparameters,) = candidates
    model = LogisticRegression(max_iter=2000, **hyperparameters).fit(x, y)
    return LogisticPredictor(model.coef_[0], float(model.intercept_[0]))


def fit_naive_bayes(
    candidates: Sequence[Hyperparameters], x: FloatArray, y: IntArray, seed: int
) -> NaiveBayesPredictor:
    (hyperparameters,) = candidates
    model = GaussianNB(**hyperparameters).fit(x, y)
    return NaiveBayesPredictor(
        model.class_prior_, model.theta_, model.var_, has_compressed_tails=True
    )


def fit_neural_network(
    candidates: Sequence[Hyperparameters], x: FloatArray, y: IntArray, seed: int
) -> NetworkPredictor:
    (hyperparameters,) = candidates
    model = MLPClassifier(
        activation="relu", solver="lbfgs", max_iter=200, random_state=seed, **hyperparameters
    ).fit(x, y)
    return NetworkPredictor(tuple(model.coefs_), tuple(model.intercepts_))


def fit_decision_tree(
    candidates: Sequence[Hyperparameters], x: FloatArray, y: IntArray, seed: int
) -> TreeEnsemblePredictor:
    (hyperparameters,) = candidates
    tree = DecisionTreeClassifier(random_state=seed, **hyperparameters).fit(x, y).tree_
    member = EnsembleMember(tree, _get_event_probabilities(tree))
    return TreeEnsemblePredictor(x.shape[1], (member,), (EnsembleOutput(1, 1),), "identity")


def fit_xgboost(
    candidates: Sequence[Hyperparameters], x: FloatArray, y: IntArray, seed: int
) -> XGBoostPredictor:
    """Fit the largest `n_estimators`. Raises MemoryError if XGBoost cannot allocate memory."""
    import xgboost  # Slow to import, and the cheap models should not wait for it.

    tree_counts = get_tree_counts(candidates)
    # XGBoost takes 0, not None, for no limit.
    parameters = {key: value or 0 for key, value in candidates[0].items() if key != "n_estimators"}
    parameters |= {"objective": "binary:logistic", "nthread": 1, "seed": seed}
    try:
        matrix = xgboost.QuantileDMatrix(x, y, nthread=1)
        booster = xgboost.Booster(parameters, [matrix])
        # `xgboost.train` does the same, between callbacks that take a third of a small fit.
        for iteration in range(max(tree_counts)):
            booster.update(matrix, iteration)
    except xgboost.core.XGBoostError as error:
        if _ALLOCATION_FAILURE_PATTERN.search(str(error)):
            raise MemoryError from error
        raise
    return XGBoostPredictor(booster, tree_counts)


def fit_balanced_bagging(
    candidates: Sequence[Hyperparameters], x: FloatArray, y: IntArray, seed: int
) -> TreeEnsemblePredictor:
    """Fit the largest `n_estimators`. Trees are seeded in turn, so a prefix is a smaller fit."""
    from imblearn.ensemble import BalancedBaggingClassifier

    tree_counts = get_tree_counts(candidates)
    estimator = DecisionTreeClassifier(max_features="sqrt")
    model = BalancedBaggingClassifier(estimator, max(tree_counts), random_state=seed).fit(x, y)
    members = []
    for pipeline, column_indices in zip(model.estimators_, model.estimators_features_, strict=True):
        tree = pipeline[-1].tree_
        # The tree's column indices refer to its own selection of the columns of `x`.
        nodes = extract_tree_nodes(tree)
        split_mask = nodes.column_indices != LEAF
        nodes.column_indices[split_mask] = column_indices[nodes.column_indices[split_mask]]
        members.append(
            EnsembleMember(build_tree(nodes, x.shape[1]), _get_event_probabilities(tree))
        )
    outputs = tuple(EnsembleOutput(tree_count, tree_count) for tree_count in tree_counts)
    return TreeEnsemblePredictor(x.shape[1], tuple(members), outputs, "identity")


@dataclass(frozen=True)
class RandomForestLearner:
    """A random forest. With `is_balanced`, classes have equal weight in each bootstrap sample.

    RandomForestClassifier spends most of a small fit validating each tree's input. On 0/1 labels a
    regression tree makes the same splits as the Gini criterion, and its values are probabilities.
    """

    is_balanced: bool

    def __call__(
        self, candidates: Sequence[Hyperparameters], x: FloatArray, y: IntArray, seed: int
    ) -> TreeEnsemblePredictor:
        depths = [candidate["max_depth"] for candidate in candidates]
        hyperparameters = {**candidates[0], "max_depth": None if None in depths else max(depths)}
        random_state = np.random.RandomState(seed)
        estimator = DecisionTreeRegressor(**hyperparameters, random_state=random_state)
        x, targets = convert_to_tree_input(x), y.astype(np.float64)
        members = []
        for _ in range(FOREST_TREE_COUNT):
            sample_indices = random_state.randint(len(y), size=len(y))
            weights = np.bincount(sample_indices, minlength=len(y)).astype(np.float64)
            if self.is_balanced:
                weights *= (len(y) / 2 / np.maximum(np.bincount(y, weights, minlength=2), 1))[y]
            tree = estimator.fit(x, targets, sample_weight=weights, check_input=False).tree_
            node_values = np.stack([_compute_node_values(tree, depth) for depth in depths])
            members.append(EnsembleMember(tree, node_values))
        outputs = tuple(
            EnsembleOutput(len(members), len(members), index) for index in range(len(depths))
        )
        return TreeEnsemblePredictor(x.shape[1], tuple(members), outputs, "identity")


def get_tree_counts(candidates: Sequence[Hyperparameters]) -> tuple[int, ...]:
    return tuple(candidate["n_estimators"] for candidate in candidates)


def convert_to_tree_input(x: FloatArray) -> FloatArray:
    """Return `x` in the layout that trees split fastest, so that no tree converts it again."""
    return np.asfortranarray(x, dtype=np.float32)


def _get_event_probabilities(tree: Any) -> FloatArray:
    """Return the event probability at each node of a classification tree, as (1, node_count)."""
    return np.array([tree.value[:, 0, 1]])


def _compute_node_values(tree: Any, max_depth: int | None) -> FloatArray:
    """Return the prediction of each node once `tree` is truncated at `max_depth`."""
    values: FloatArray = tree.value[:, 0, 0]
    if max_depth is None or tree.max_depth <= max_depth:
        return values
    # Nodes are in pre-order, so a removed node's ancestor is the last retained node before it.
    retained_mask = tree.compute_node_depths() <= max_depth + 1
    ancestor_indices = np.maximum.accumulate(np.arange(len(retained_mask)) * retained_mask)
    truncated_values: FloatArray = values[ancestor_indices]
    return truncated_values
