"""Leak tests on the fitted model, which find what a test of one column at a time cannot."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import bdtr, ndtr, ndtri
from sklearn.tree import DecisionTreeClassifier

from engine.analysis.performance import ModelPerformance
from engine.analysis.simple_rule import encode_feature
from engine.config.patches import build_column_patch
from engine.config.study import ColumnRole
from engine.core.finding_codes import FindingCode
from engine.core.findings import Finding, Severity, SuggestedFix
from engine.core.messages import Message, _
from engine.pipeline.dataset import Dataset
from engine.tables.arrays import BoolArray, FloatArray, IntArray

MIN_SUSPICIOUS_AUC = 0.97
# A column carries the model if its drop in AUC is at least this fraction of the largest.
_MIN_RELATIVE_IMPORTANCE = 0.1
_MAX_NAMED_COLUMN_COUNT = 5
_MAX_TREE_DEPTH, _MAX_TREE_FEATURE_COUNT, _FOLD_COUNT = 3, 12, 3
_MAX_TRAINING_ROW_COUNT = 20_000
# A leaf is large if it holds this share of one class, and this many rows of it.
_MIN_CLASS_SHARE, _MIN_LEAF_SIZE = 0.1, 20
# It is pure if that share is this multiple of its share of the other class.
_MIN_SHARE_RATIO = 50
# The extremes of any strong score are nearly pure. So a leaf's rows of the other class are compared
# with the count that a smooth score of the model's AUC would give. They must be at most the first
# fraction of it (honest grades on UCI 697 reach 0.11), and significantly under the second.
_MAX_SMOOTH_FRACTION, _NULL_SMOOTH_FRACTION, _MAX_P_VALUE = 0.05, 0.5, 0.001


@dataclass(frozen=True)
class ModelLeak:
    """Columns that together seem to give the outcome away. `reason` quotes no cell or count."""

    column_names: tuple[str, ...]
    reason: Message

    @property
    def message(self) -> Message:
        return _(
            "The outcome may be given away by {columns}. {reason}",
            columns=tuple(_("“{text}”", text=name) for name in self.column_names),
            reason=self.reason,
        )

    @property
    def finding(self) -> Finding:
        names = self.column_names
        fixes = (
            SuggestedFix(_("Leave out"), build_column_patch(*names, role=ColumnRole.IGNORE)),
            SuggestedFix(
                _("It is known beforehand"), build_column_patch(*names, known_beforehand=True)
            ),
        )
        return Finding(FindingCode.SUSPECTED_LEAK, Severity.WARNING, self.message, names, (), fixes)


@dataclass(frozen=True, eq=False)
class _Condition:
    """One branch of a tree's split, evaluated on every row of the dataset."""

    feature_index: int
    row_mask: BoolArray


def find_model_leaks(model: ModelPerformance, confirmed_names: Collection[str]) -> list[ModelLeak]:
    """Return the leaks that `model` suggests, each without the columns in `confirmed_names`."""
    dataset, auc = model.plan.dataset, model.auc.value
    auc_drops = np.mean([result.auc_drops for result in model.results], axis=0)
    ranked_indices: list[int] = np.argsort(-auc_drops, kind="stable").tolist()
    suspects: list[tuple[Sequence[int], Message]] = []
    if auc >= MIN_SUSPICIOUS_AUC:
        min_drop = min(auc_drops.max(), _MIN_RELATIVE_IMPORTANCE * auc_drops.max())
        reason = _("A ROC AUC of {auc:.3f} is too good to take on trust.", auc=auc)
        suspects.append(
            ([index for index in ranked_indices if auc_drops[index] >= min_drop], reason)
        )
    tree_indices = sorted(ranked_indices[:_MAX_TREE_FEATURE_COUNT])
    reason = _("A few conditions tell the outcome of a large group almost without exception.")
    suspects += [
        (feature_indices, reason)
        for feature_indices in find_pure_leaves(
            dataset, tree_indices, auc, model.plan.protocol.seed
        )
    ]
    leaks, skipped_names = [], set(confirmed_names)
    for feature_indices, reason in suspects:
        names = [
            dataset.features[index].name for index in feature_indices[:_MAX_NAMED_COLUMN_COUNT]
        ]
        if new_names := tuple(name for name in names if name not in skipped_names):
            leaks.append(ModelLeak(new_names, reason))
            skipped_names.update(new_names)
    return leaks


def find_pure_leaves(
    dataset: Dataset, feature_indices: Sequence[int], model_auc: float, seed: int
) -> list[list[int]]:
    """Return, for each class that has large pure leaves, the indices of the features in them.

    Each fold's tree proposes leaves from its training rows, and only held-out rows judge them.
    """
    labels, generator = dataset.labels, np.random.default_rng(seed)
    student_folds = generator.permutation(int(dataset.student_codes.max()) + 1) % _FOLD_COUNT
    row_folds = student_folds[dataset.student_codes]
    # By class: the held-out rows in its leaves, and the number of folds that used each feature.
    leaf_masks = np.zeros((2, len(dataset)), dtype=bool)
    fold_counts = Counter[int](), Counter[int]()
    for fold_index in range(_FOLD_COUNT):
        test_mask = row_folds == fold_index
        train_indices = generator.permutation(np.flatnonzero(~test_mask))[:_MAX_TRAINING_ROW_COUNT]
        if len(np.unique(labels[train_indices])) < 2:
            continue
        used_indices: tuple[set[int], set[int]] = set(), set()
        for label, conditions in _iter_pure_leaves(dataset, feature_indices, train_indices, seed):
            leaf_masks[label] |= test_mask & _combine_conditions(conditions)
            used_indices[label].update(condition.feature_index for condition in conditions)
        for label in (0, 1):
            fold_counts[label].update(sorted(used_indices[label]))
    return [
        [
            index
            for index, count in fold_counts[label].most_common()
            if count >= min(2, max(fold_counts[label].values()))
        ]
        for label in (1, 0)
        if _is_large_and_pure(labels == label, leaf_masks[label])
        and _is_purer_than_smooth_score(labels == label, leaf_masks[label], model_auc)
    ]


def _iter_pure_leaves(
    dataset: Dataset, feature_indices: Sequence[int], train_indices: IntArray, seed: int
) -> Iterator[tuple[int, list[_Condition]]]:
    """Yield the class and the necessary conditions of each large pure node of one tree."""
    x = np.column_stack(
        [
            dataset.values[:, index]
            if dataset.features[index].levels is None
            else encode_feature(dataset, index, train_indices)
            for index in feature_indices
        ]
    )
    x = x.clip(-1e30, 1e30).astype(np.float32)
    train_labels = dataset.labels[train_indices]
    # Entropy rewards a pure branch more than Gini impurity does.
    estimator = DecisionTreeClassifier(
        criterion="entropy", max_depth=_MAX_TREE_DEPTH, class_weight="balanced", random_state=seed
    )
    tree = estimator.fit(x[train_indices], train_labels).tree_

    def is_pure(label: int, conditions: Sequence[_Condition]) -> bool:
        return bool(conditions) and _is_large_and_pure(
            train_labels == label, _combine_conditions(conditions)[train_indices]
        )

    pending_nodes: list[tuple[int, list[_Condition]]] = [(0, [])]
    while pending_nodes:
        node_index, conditions = pending_nodes.pop()
        label = next((label for label in (0, 1) if is_pure(label, conditions)), None)
        if label is not None:
            # A split on an honest column often precedes the one that makes the node pure.
            for condition in tuple(conditions):
                others = [other for other in conditions if other is not condition]
                conditions = others if is_pure(label, others) else conditions
            yield label, conditions
        elif tree.children_left[node_index] >= 0:
            feature_index = feature_indices[tree.feature[node_index]]
            left_mask = _compute_left_mask(tree, node_index, x)
            pending_nodes += [
                (child_indices[node_index], [*conditions, _Condition(feature_index, row_mask)])
                for child_indices, row_mask in (
                    (tree.children_left, left_mask),
                    (tree.children_right, ~left_mask),
                )
            ]


def _compute_left_mask(tree: Any, node_index: int, x: FloatArray) -> BoolArray:
    values = x[:, tree.feature[node_index]]
    left_mask: BoolArray = np.where(
        np.isnan(values),
        bool(tree.missing_go_to_left[node_index]),
        values <= tree.threshold[node_index],
    )
    return left_mask


def _combine_conditions(conditions: Sequence[_Condition]) -> BoolArray:
    row_mask: BoolArray = np.logical_and.reduce([condition.row_mask for condition in conditions])
    return row_mask


def _is_large_and_pure(class_mask: BoolArray, leaf_mask: BoolArray) -> bool:
    share, other_share = leaf_mask[class_mask].mean(), leaf_mask[~class_mask].mean()
    return bool(
        leaf_mask[class_mask].sum() >= _MIN_LEAF_SIZE
        and share >= max(_MIN_CLASS_SHARE, _MIN_SHARE_RATIO * other_share)
    )


def _is_purer_than_smooth_score(class_mask: BoolArray, leaf_mask: BoolArray, auc: float) -> bool:
    """Compare the leaf with the tail of a score that is normal in each class and has this `auc`."""
    separation = np.sqrt(2) * ndtri(np.clip(auc, 0.5, MIN_SUSPICIOUS_AUC))
    expected_share = ndtr(ndtri(leaf_mask[class_mask].mean()) - separation)
    other_mask = leaf_mask[~class_mask]
    p_value = bdtr(other_mask.sum(), len(other_mask), _NULL_SMOOTH_FRACTION * expected_share)
    return bool(
        other_mask.mean() <= _MAX_SMOOTH_FRACTION * expected_share and p_value < _MAX_P_VALUE
    )
