"""The XGBoost predictor, and its conversion to and from XGBoost's JSON model format.

XGBoost trusts the indices in a model file, so it receives only the fields declared and checked
here. They are those of XGBoost 3.4, whose models its later versions load.
"""

import json
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Literal, Self

import numpy as np
from pydantic import BaseModel, Field, StringConstraints, model_validator

from engine.tables.arrays import FloatArray

if TYPE_CHECKING:
    from xgboost import Booster

_FORMAT_VERSION = (3, 4, 1)
# XGBoost measures the depth of a tree by recursion.
_MAX_TREE_DEPTH = 1000
_NO_CHILD = -1
_MAX_FLOAT32 = 3.4028235e38

type _Float32 = Annotated[float, Field(ge=-_MAX_FLOAT32, le=_MAX_FLOAT32)]
type _Index = Annotated[int, Field(ge=0, lt=2**31)]
type _CountText = Annotated[str, StringConstraints(pattern=r"^[1-9][0-9]{0,8}$")]
type _NumberText = Annotated[str, StringConstraints(pattern=r"^\[[0-9](\.[0-9]+)?E-?[0-9]+\]$")]


@dataclass(frozen=True, eq=False)
class XGBoostPredictor:
    booster: Booster
    # For each candidate, how many of the booster's trees it uses.
    tree_counts: tuple[int, ...]

    def __call__(self, x: FloatArray) -> list[FloatArray]:
        return [
            self.booster.inplace_predict(x, iteration_range=(0, tree_count)).astype(np.float64)
            for tree_count in self.tree_counts
        ]


def dump_xgboost_json(predictor: XGBoostPredictor) -> bytes:
    """Return the model of a one-candidate `predictor` in XGBoost's JSON format.

    Raises ValueError if `load_xgboost_json` would reject it, so that no unreadable study is saved.
    """
    content = bytes(predictor.booster.save_raw("json"))
    _Document.model_validate_json(content)
    return content


def load_xgboost_json(content: bytes, column_count: int) -> XGBoostPredictor:
    """Return the predictor in `content`, which is untrusted.

    Raises ValueError unless it is a binary classifier of well-formed trees with numeric splits
    over `column_count` columns.
    """
    import xgboost  # Slow to import, and only this predictor needs it.

    learner = _Document.model_validate_json(content).learner
    trees = learner.gradient_booster.model.trees
    column_counts = {int(tree.tree_param.num_feature) for tree in trees}
    if column_counts | {int(learner.learner_model_param.num_feature)} != {column_count}:
        raise ValueError(f"the XGBoost model does not have {column_count} columns")
    document = {"learner": learner.model_dump(), "version": _FORMAT_VERSION}
    booster = xgboost.Booster(model_file=bytearray(json.dumps(document).encode()))
    booster.set_param({"nthread": 1})
    predictor = XGBoostPredictor(booster, (len(trees),))
    # The first prediction configures the booster, and so raises any remaining XGBoostError,
    # which is a ValueError.
    predictor(np.zeros((1, column_count)))
    return predictor


class _TreeParameters(BaseModel):
    num_deleted: Literal["0"]
    num_feature: _CountText
    num_nodes: _CountText
    size_leaf_vector: Literal["1"]


class _Tree(BaseModel):
    id: _Index
    tree_param: _TreeParameters
    # One item per node. A leaf's value is its item of `split_conditions`.
    base_weights: list[_Float32]
    default_left: list[Literal[0, 1]]
    left_children: list[int]
    loss_changes: list[_Float32]
    parents: list[_Index]
    right_children: list[int]
    split_conditions: list[_Float32]
    split_indices: list[_Index]
    split_type: list[Literal[0]]
    sum_hessian: list[_Float32]
    # Empty, since no split is categorical.
    categories: tuple[()]
    categories_nodes: tuple[()]
    categories_segments: tuple[()]
    categories_sizes: tuple[()]

    @model_validator(mode="after")
    def validate_nodes(self) -> Self:
        node_count = int(self.tree_param.num_nodes)
        if any(isinstance(value, list) and len(value) != node_count for _name, value in self):
            raise ValueError(f"an array of the tree does not have {node_count} items")
        if max(self.split_indices) >= int(self.tree_param.num_feature):
            raise ValueError("an item of split_indices is out of range")
        if self.parents[0] != 2**31 - 1:
            raise ValueError("the root of the tree has a parent")
        depths = {0: 0}
        for index, (left, right) in enumerate(
            zip(self.left_children, self.right_children, strict=True)
        ):
            if index not in depths:
                raise ValueError(f"node {index} is not the child of an earlier node")
            if left == right == _NO_CHILD:
                continue
            # Prediction assumes that the right child follows the left one.
            is_in_range = index < left == right - 1 < node_count - 1
            if not is_in_range or not self.parents[left] == self.parents[right] == index:
                raise ValueError(f"node {index} has invalid children")
            depths[left] = depths[right] = depths[index] + 1
        if max(depths.values()) > _MAX_TREE_DEPTH:
            raise ValueError(f"the tree is deeper than {_MAX_TREE_DEPTH}")
        return self


class _EnsembleParameters(BaseModel):
    num_parallel_tree: Literal["1"]
    num_trees: _CountText


class _CategoryEncodings(BaseModel):
    enc: tuple[()]
    feature_segments: tuple[()]
    sorted_idx: tuple[()]


class _Ensemble(BaseModel):
    cats: _CategoryEncodings
    gbtree_model_param: _EnsembleParameters
    iteration_indptr: list[int]
    tree_info: list[Literal[0]]
    trees: list[_Tree]

    @model_validator(mode="after")
    def validate_tree_order(self) -> Self:
        tree_indices = list(range(len(self.trees)))
        if (
            int(self.gbtree_model_param.num_trees) != len(self.trees)
            or len(self.tree_info) != len(self.trees)
            or [tree.id for tree in self.trees] != tree_indices
            or self.iteration_indptr != [*tree_indices, len(self.trees)]
        ):
            raise ValueError("the model does not have one tree per iteration, in order")
        return self


class _GradientBooster(BaseModel):
    name: Literal["gbtree"]
    model: _Ensemble


class _ModelParameters(BaseModel):
    base_score: _NumberText
    boost_from_average: Literal["0", "1"]
    num_class: Literal["0"]
    num_feature: _CountText
    num_target: Literal["1"]


class _LossParameters(BaseModel):
    scale_pos_weight: Literal["1"]


class _Objective(BaseModel):
    name: Literal["binary:logistic"]
    reg_loss_param: _LossParameters


class _Attributes(BaseModel):
    """XGBoost requires this object. None of its keys is passed on."""


class _Learner(BaseModel):
    attributes: _Attributes
    feature_names: tuple[()]
    feature_types: tuple[()]
    gradient_booster: _GradientBooster
    learner_model_param: _ModelParameters
    objective: _Objective


class _Document(BaseModel):
    learner: _Learner
