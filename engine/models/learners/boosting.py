"""scikit-learn's two boosted models, as loops over its trees. The tests compare their results.

Its own classes spend most of a small fit validating each tree's input. Each model is fitted with
the largest `n_estimators`, and the smaller candidates use its first trees.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit, logit
from sklearn.tree import DecisionTreeRegressor

from engine.models.learners.estimators import (
    Hyperparameters,
    convert_to_tree_input,
    get_tree_counts,
)
from engine.models.predictors.trees import EnsembleMember, EnsembleOutput, TreeEnsemblePredictor
from engine.tables.arrays import FloatArray, IntArray

_MIN_HESSIAN = 1e-150


def fit_gradient_boosting(
    candidates: Sequence[Hyperparameters], x: FloatArray, y: IntArray, seed: int
) -> TreeEnsemblePredictor:
    """Fit the model of `GradientBoostingClassifier`."""
    tree_counts = get_tree_counts(candidates)
    learning_rate = candidates[0]["learning_rate"]
    estimator = DecisionTreeRegressor(
        max_depth=candidates[0].get("max_depth", 3), random_state=np.random.RandomState(seed)
    )
    x = convert_to_tree_input(x)
    intercept = float(logit(y.mean()))
    log_odds = np.full(len(y), intercept)
    members = []
    for _ in range(max(tree_counts)):
        probabilities = expit(log_odds)
        residuals = y - probabilities
        tree = estimator.fit(x, residuals, check_input=False).tree_
        leaf_indices = tree.apply(x)
        # One step of Newton's method in each leaf.
        gradients = np.bincount(leaf_indices, residuals, tree.node_count)
        hessians = np.bincount(leaf_indices, probabilities * (1 - probabilities), tree.node_count)
        steps = learning_rate * gradients / np.where(hessians > _MIN_HESSIAN, hessians, np.inf)
        log_odds += steps[leaf_indices]
        members.append(EnsembleMember(tree, steps[np.newaxis]))
    outputs = tuple(EnsembleOutput(tree_count, 1) for tree_count in tree_counts)
    return TreeEnsemblePredictor(x.shape[1], tuple(members), outputs, "logit", intercept)


def fit_adaboost(
    candidates: Sequence[Hyperparameters], x: FloatArray, y: IntArray, seed: int
) -> TreeEnsemblePredictor:
    """Fit the model of `AdaBoostClassifier`. After an early stop, larger candidates are equal."""
    tree_counts = get_tree_counts(candidates)
    learning_rate = candidates[0]["learning_rate"]
    seed_generator, random_state = np.random.RandomState(seed), np.random.RandomState(0)
    estimator = DecisionTreeRegressor(max_depth=1, random_state=random_state)
    x, targets = convert_to_tree_input(x), y.astype(np.float64)
    row_weights = np.full(len(y), 1 / len(y))
    members, estimator_weights = [], []
    for _ in range(max(tree_counts)):
        random_state.seed(seed_generator.randint(np.iinfo(np.int32).max))
        row_weights = np.maximum(row_weights, np.finfo(np.float64).eps)
        stump = estimator.fit(x, targets, sample_weight=row_weights, check_input=False).tree_
        event_node_mask = stump.value[:, 0, 0] > 0.5
        error_mask = event_node_mask[stump.apply(x)] != y
        error = np.average(error_mask, weights=row_weights)
        if error >= 0.5:
            break
        estimator_weight = learning_rate * np.log((1 - error) / error) if error else 1.0
        votes = np.where(event_node_mask, estimator_weight, -estimator_weight)
        members.append(EnsembleMember(stump, votes[np.newaxis]))
        estimator_weights.append(estimator_weight)
        if not error:
            break
        row_weights = np.exp(np.log(row_weights) + estimator_weight * error_mask)
        row_weights /= row_weights.sum()
    # The log-odds are twice the weighted mean of the votes.
    outputs = tuple(
        EnsembleOutput(min(count, len(members)), float(sum(estimator_weights[:count]) or 1) / 2)
        for count in tree_counts
    )
    return TreeEnsemblePredictor(x.shape[1], tuple(members), outputs, "logit")
