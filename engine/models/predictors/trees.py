"""Decision trees as arrays, and the predictor for every ensemble of them except XGBoost.

scikit-learn's `Tree` serves as a node array with compiled traversal. It has no public constructor,
so `build_tree` is the one function to adapt if its layout changes. Stored models are unaffected.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import expit
from sklearn.tree._tree import NODE_DTYPE, Tree

from engine.tables.arrays import BoolArray, FloatArray, IntArray

LEAF = -1


class TreeNodes(NamedTuple):
    """A binary tree in pre-order: a split, its left subtree, then its right subtree.

    The order implies the child indices, so no array can describe a cycle.
    """

    # For each node, the column that it tests, or `LEAF`.
    column_indices: IntArray
    # For each split, a float32. A row goes left if its value, as a float32, is no greater.
    thresholds: FloatArray


class EnsembleMember(NamedTuple):
    tree: Tree
    # Shape (value_set_count, node_count). Only the values of leaves are read.
    node_values: FloatArray


class EnsembleOutput(NamedTuple):
    """One candidate's score: the leaf values of the first `tree_count` trees, over `divisor`."""

    tree_count: int
    divisor: float
    # The row of `node_values` to sum. A forest has one for each depth limit.
    value_set_index: int = 0


@dataclass(frozen=True, eq=False)
class TreeEnsemblePredictor:
    """A single tree, a forest, a bagged ensemble or a boosted one."""

    column_count: int
    members: tuple[EnsembleMember, ...]
    outputs: tuple[EnsembleOutput, ...]
    # Whether `intercept` plus the score is the probability or its log-odds.
    link: Literal["identity", "logit"]
    intercept: float = 0.0

    def __call__(self, x: FloatArray) -> list[FloatArray]:
        # `Tree.apply` does not check bounds.
        if x.shape[1] != self.column_count:
            raise ValueError(f"x has {x.shape[1]} columns, expected {self.column_count}")
        sums = self._compute_staged_sums(np.ascontiguousarray(x, dtype=np.float32))
        scores = (
            self.intercept + sums[output.tree_count][output.value_set_index] / output.divisor
            for output in self.outputs
        )
        return [expit(score) if self.link == "logit" else score.clip(0, 1) for score in scores]

    def _compute_staged_sums(self, x: FloatArray) -> dict[int, FloatArray]:
        """Map each output's `tree_count` to sums of shape (value_set_count, row_count)."""
        value_set_count = 1 + max(output.value_set_index for output in self.outputs)
        total = np.zeros((value_set_count, len(x)))
        sums: dict[int, FloatArray] = {}
        start = 0
        for stop in sorted({output.tree_count for output in self.outputs}):
            for tree, node_values in self.members[start:stop]:
                total += node_values.take(tree.apply(x), axis=1)
            sums[stop] = total.copy()
            start = stop
        return sums


def extract_tree_nodes(tree: Tree) -> TreeNodes:
    """Return the nodes of `tree`, with the same indices. It must have been grown depth first."""
    split_mask = tree.children_left != LEAF
    if not np.array_equal(tree.children_left[split_mask], np.flatnonzero(split_mask) + 1):
        raise ValueError("the nodes of tree are not in pre-order")
    exact_thresholds = tree.threshold[split_mask]
    thresholds = exact_thresholds.astype(np.float32)
    # Inputs are float32, so rounding a threshold down changes no comparison.
    rounded_up_mask = thresholds > exact_thresholds
    thresholds[rounded_up_mask] = np.nextafter(thresholds[rounded_up_mask], np.float32(-np.inf))
    return TreeNodes(np.where(split_mask, tree.feature, LEAF), thresholds)


def build_tree(nodes: TreeNodes, column_count: int) -> Tree:
    """Return a `Tree` whose `apply` maps rows of `column_count` values to leaf indices.

    Raises ValueError unless `nodes` is exactly one complete tree over those columns.
    """
    column_indices, node_count = nodes.column_indices, len(nodes.column_indices)
    if ((column_indices < LEAF) | (column_indices >= column_count)).any():
        raise ValueError(f"a tree tests a column outside the range 0 to {column_count - 1}")
    split_mask = column_indices != LEAF
    records = np.zeros(node_count, dtype=NODE_DTYPE)
    records["right_child"] = _compute_right_child_indices(split_mask)
    records["left_child"] = np.where(split_mask, np.arange(1, node_count + 1), LEAF)
    records["feature"] = column_indices
    records["threshold"][split_mask] = nodes.thresholds
    # From scikit-learn 1.10 the constructor takes each column's category count, -1 if numeric.
    has_categorical_splits = "split_kind" in NODE_DTYPE.names
    category_counts = [np.full(column_count, -1, np.intp)] if has_categorical_splits else []
    tree = Tree(column_count, np.ones(1, np.intp), 1, *category_counts)
    # Traversal reads neither `max_depth` nor `values`.
    values = np.zeros((node_count, 1, 1))
    tree.__setstate__(
        {"max_depth": 0, "node_count": node_count, "nodes": records, "values": values}
    )
    return tree


def _compute_right_child_indices(split_mask: BoolArray) -> IntArray:
    """Return each node's right child, or `LEAF`, for a tree in pre-order."""
    steps = np.where(split_mask, 1, -1)
    # After each node, the number of subtrees that have yet to start.
    pending_counts = 1 + np.cumsum(steps)
    if not len(steps) or pending_counts[-1] != 0 or (pending_counts[:-1] <= 0).any():
        raise ValueError("the nodes do not form exactly one complete binary tree")
    # A split's right child is the next node that starts with as many subtrees pending.
    order = np.argsort(pending_counts - steps, kind="stable")
    successor_indices = np.full(len(steps), LEAF)
    successor_indices[order[:-1]] = order[1:]
    return np.where(split_mask, successor_indices, LEAF)
