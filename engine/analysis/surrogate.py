"""A shallow regression tree that approximates a model's scores. It plays no part in ranking."""

import math
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import KFold
from sklearn.tree import DecisionTreeRegressor

from engine.analysis.metrics import compute_metrics
from engine.analysis.performance import ModelPerformance
from engine.analysis.value_format import format_feature_value, round_cut_point
from engine.core.messages import Message, _
from engine.pipeline.dataset import Dataset, Feature
from engine.tables.arrays import FloatArray, IntArray

MAX_TREE_DEPTH = 3
DEFAULT_MIN_LEAF_SIZE = 20
FIDELITY_FOLD_COUNT = 5


@dataclass(frozen=True)
class SurrogateNode:
    """A tree node, with no children or with two."""

    # The conditions from the root down to this node.
    conditions: tuple[Message, ...]
    student_count: int
    mean_score: float
    children: tuple[SurrogateNode, ...]


@dataclass(frozen=True)
class SurrogateTree:
    """A surrogate tree and its cross-validated fidelity to the model."""

    root: SurrogateNode
    threshold: float
    mean_absolute_error: float
    r_squared: float
    agreement: float
    balanced_agreement: float


@dataclass(frozen=True, eq=False)
class _SurrogateInput:
    """One input of the tree: a feature's values, or an indicator of `level` (NaN for missing)."""

    feature: Feature
    values: FloatArray
    level: float | None = None

    def encode_values(self) -> FloatArray:
        if self.level is None:
            return self.values
        level_mask = np.isnan(self.values) if math.isnan(self.level) else self.values == self.level
        return level_mask.astype(np.float32)


def fit_surrogate(
    dataset: Dataset, model: ModelPerformance, seed: int, min_leaf_size: int = DEFAULT_MIN_LEAF_SIZE
) -> SurrogateTree:
    """Fit a tree to the held-out scores of `model`. `dataset` has the plan's test rows."""
    # Use each student's first row, so that leaf sizes count students.
    row_indices = np.unique(dataset.student_codes, return_index=True)[1]
    surrogate_inputs = _build_surrogate_inputs(dataset, row_indices)
    input_matrix = np.stack(
        [surrogate_input.encode_values() for surrogate_input in surrogate_inputs],
        axis=1,
        dtype=np.float32,
    )
    scores = model.probabilities[row_indices]
    model_flags = model.flagged_mask[row_indices].astype(np.int64)
    tree = DecisionTreeRegressor(
        max_depth=MAX_TREE_DEPTH, min_samples_leaf=min_leaf_size, random_state=seed
    )
    folds = KFold(min(FIDELITY_FOLD_COUNT, len(row_indices)), shuffle=True, random_state=seed)
    surrogate_scores = np.empty(len(row_indices))

    def predict_fold(train_indices: IntArray, test_indices: IntArray) -> None:
        fold_tree = clone(tree).fit(
            np.asfortranarray(input_matrix[train_indices]), scores[train_indices]
        )
        surrogate_scores[test_indices] = fold_tree.predict(input_matrix[test_indices])

    # Growing a tree releases the GIL.
    with ThreadPoolExecutor(os.process_cpu_count()) as executor:
        futures = [executor.submit(predict_fold, *fold) for fold in folds.split(input_matrix)]
        futures.append(executor.submit(tree.fit, np.asfortranarray(input_matrix), scores))
        for future in futures:
            future.result()
    threshold = float(model.thresholds.mean())
    agreement_metrics = compute_metrics(
        model_flags, surrogate_scores, surrogate_scores >= threshold
    )
    score_variance = float(scores.var())
    return SurrogateTree(
        _build_node(tree.tree_, tree.decision_path(input_matrix).tocsc(), surrogate_inputs, 0, ()),
        threshold,
        float(np.abs(surrogate_scores - scores).mean()),
        1 - float(np.mean((surrogate_scores - scores) ** 2)) / score_variance
        if score_variance
        else math.nan,
        agreement_metrics["accuracy"],
        agreement_metrics["balanced_accuracy"],
    )


def _build_surrogate_inputs(dataset: Dataset, row_indices: IntArray) -> list[_SurrogateInput]:
    surrogate_inputs = []
    for feature, values in zip(dataset.features, dataset.values[row_indices].T, strict=True):
        if feature.levels is None or (feature.is_ordered and len(feature.levels) > 2):
            surrogate_inputs.append(_SurrogateInput(feature, values))
        else:
            surrogate_inputs += [
                _SurrogateInput(feature, values, float(level)) for level in np.unique(values)
            ]
    return surrogate_inputs


def _build_node(
    tree: Any,
    decision_paths: Any,
    surrogate_inputs: list[_SurrogateInput],
    node_index: int,
    conditions: tuple[Message, ...],
) -> SurrogateNode:
    children: tuple[SurrogateNode, ...] = ()
    if tree.children_left[node_index] >= 0:
        child_indices = tree.children_left[node_index], tree.children_right[node_index]
        surrogate_input = surrogate_inputs[tree.feature[node_index]]
        left_values, right_values = (
            surrogate_input.values[decision_paths[:, child_index].indices]
            for child_index in child_indices
        )
        children = tuple(
            _build_node(
                tree, decision_paths, surrogate_inputs, child_index, (*conditions, condition)
            )
            for child_index, condition in zip(
                child_indices,
                _describe_split(surrogate_input, left_values, right_values),
                strict=True,
            )
        )
    return SurrogateNode(
        conditions,
        int(tree.n_node_samples[node_index]),
        float(tree.value[node_index, 0, 0]),
        children,
    )


def _describe_split(
    surrogate_input: _SurrogateInput, left_values: FloatArray, right_values: FloatArray
) -> tuple[Message, Message]:
    """Return the left and right conditions of a split, from the values in each branch."""
    feature, column = surrogate_input.feature, surrogate_input.feature.name
    if np.isnan(right_values).all():
        return _("{column} is filled in", column=column), _("{column} is missing", column=column)
    if np.isnan(left_values).all():
        return _("{column} is missing", column=column), _("{column} is filled in", column=column)
    if surrogate_input.level is not None:

        def describe_level(level: float) -> Message:
            return _(
                "{column} is “{level}”", column=column, level=format_feature_value(feature, level)
            )

        if (left_values == left_values[0]).all():
            return describe_level(float(left_values[0])), describe_level(surrogate_input.level)
        level = format_feature_value(feature, surrogate_input.level)
        return _("{column} is not “{level}”", column=column, level=level), describe_level(
            surrogate_input.level
        )
    cut_point = float(np.nanmax(left_values))
    if feature.levels is None:
        cut_point = round_cut_point(cut_point, float(np.nanmin(right_values)))
    value = format_feature_value(feature, cut_point)

    def add_missing_clause(condition: Message, branch_values: FloatArray) -> Message:
        has_missing = np.isnan(branch_values).any()
        return _("{condition}, or is missing", condition=condition) if has_missing else condition

    return (
        add_missing_clause(
            _("{column} is at most {value}", column=column, value=value), left_values
        ),
        add_missing_clause(
            _("{column} is above {value}", column=column, value=value), right_values
        ),
    )
