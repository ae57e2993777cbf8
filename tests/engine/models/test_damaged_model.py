"""Decoding a damaged final model raises ValueError before any native code reads it."""

import json
from functools import cache, reduce
from operator import getitem

import numpy as np
import pytest

from engine.models.registry import MODEL_FAMILIES
from engine.validation.protocols import NESTED_PROTOCOL, TERMS_PROTOCOL
from tests.engine.models.stored_models import load_model, store_model, train_final_model
from tests.students import add_term_column, create_dataset, generate_students

PREDICTOR = "members/0/predictor"
ENSEMBLE = "learner/gradient_booster/model"
TREE = f"{ENSEMBLE}/trees/0"


@pytest.fixture(scope="module")
def get_stored_model(tmp_path_factory):
    """Return a function that gives a model's parsed JSON and its parts, by model name."""
    frame = add_term_column(generate_students(row_count=240), 4)
    dataset = create_dataset(frame, tmp_path_factory.mktemp("damaged"))
    specs = {spec.name: (NESTED_PROTOCOL, spec) for spec in MODEL_FAMILIES}
    specs["terms"] = TERMS_PROTOCOL, TERMS_PROTOCOL.model_specs[0]

    @cache
    def train_and_store(name):
        text, parts = store_model(train_final_model(dataset, *specs[name]))
        load_model(text, parts)
        return text, parts

    def parse_stored_model(name):
        text, parts = train_and_store(name)
        return json.loads(text), parts

    return parse_stored_model


def find_item(document, path):
    """Return the container and key of the item at the slash-separated `path`."""
    *parent_keys, key = (int(key) if key.isdigit() else key for key in path.split("/"))
    return reduce(getitem, parent_keys, document), key


def set_first(value):
    """Return a function that copies an array and sets its first item to `value`."""

    def modify_array(array):
        modified = array.copy()
        modified.flat[0] = value
        return modified

    return modify_array


@pytest.mark.parametrize(
    ("name", "path", "value", "message"),
    [
        ("terms", "encoder/feature_count", 2, "out of range"),
        ("terms", "encoder/numeric_encodings/0/feature_index", -1, "greater than"),
        ("terms", "encoder/numeric_encodings/0/feature_index", 1, "repeated"),
        ("terms", "encoder/numeric_encodings/0/median", "NaN", "finite"),
        ("terms", "encoder/one_hot_encodings/0/level_codes", [2, 1, 0], "ascend"),
        ("terms", "encoder/one_hot_encodings/0/level_codes", [], "at least 1"),
        ("terms", "encoder/one_hot_encodings/0/level_codes", [0], "out of range|shape"),
        ("terms", "members/0/selector/selected_indices", [99], "out of range"),
        ("terms", "members/0/selector/selected_indices", [99, 0], "ascend"),
        ("terms", "members/0/selector", None, "shape"),
        ("terms", "members", [], "at least 1"),
        ("terms", "calibration/slope", -1, "greater than"),
        ("terms", f"{PREDICTOR}/kind", "svm", "tag"),
        ("knn", f"{PREDICTOR}/neighbour_count", 241, "exceeds"),
        ("adaboost", f"{PREDICTOR}/divisor", 0, "greater than"),
    ],
)
def test_invalid_field_is_rejected(get_stored_model, name, path, value, message):
    document, parts = get_stored_model(name)
    container, key = find_item(document, path)
    container[key] = value
    with pytest.raises(ValueError, match=message):
        load_model(json.dumps(document), parts)


@pytest.mark.parametrize(
    ("name", "path", "modify_array", "message"),
    [
        ("terms", "encoder/standardizer/scales", set_first(0), "positive"),
        ("terms", "encoder/standardizer/means", lambda array: array[:1], "shape"),
        ("terms", f"{PREDICTOR}/coefficients", set_first(np.nan), "finite"),
        ("terms", f"{PREDICTOR}/coefficients", lambda array: array[np.newaxis], "shape"),
        ("terms", f"{PREDICTOR}/coefficients", lambda array: array.astype(str), "type"),
        ("naive_bayes", f"{PREDICTOR}/variances", set_first(0), "positive"),
        ("naive_bayes", f"{PREDICTOR}/means", np.transpose, "shape"),
        ("neural_network", f"{PREDICTOR}/layers/1/weights", lambda array: array[1:], "shape"),
        ("neural_network", f"{PREDICTOR}/layers/0/biases", lambda array: array[:1], "shape"),
        ("knn", f"{PREDICTOR}/training_labels", set_first(2), "0 or 1"),
        ("knn", f"{PREDICTOR}/training_labels", lambda array: array[1:], "shape"),
        ("knn", f"{PREDICTOR}/training_values", lambda array: array[:, 1:], "shape"),
        ("adaboost", f"{PREDICTOR}/column_indices", set_first(100), "outside the range"),
        ("adaboost", f"{PREDICTOR}/column_indices", set_first(-2), "outside the range"),
        ("adaboost", f"{PREDICTOR}/column_indices", np.flip, "complete binary tree"),
        ("adaboost", f"{PREDICTOR}/column_indices", lambda array: np.sort(array)[::-1], "complete"),
        ("adaboost", f"{PREDICTOR}/column_indices", lambda array: array.astype(float), "type"),
        ("adaboost", f"{PREDICTOR}/node_counts", set_first(-3), "positive"),
        ("adaboost", f"{PREDICTOR}/node_counts", set_first(2**31 - 1), "shape"),
        ("adaboost", f"{PREDICTOR}/node_counts", lambda array: array[::2] * 2, "complete"),
        ("adaboost", f"{PREDICTOR}/node_counts", lambda array: array.repeat(2000), "more than"),
        ("adaboost", f"{PREDICTOR}/thresholds", lambda array: array[1:], "shape"),
        ("adaboost", f"{PREDICTOR}/thresholds", set_first(np.nan), "NaN"),
        ("adaboost", f"{PREDICTOR}/leaf_values", lambda array: array[1:], "shape"),
    ],
)
def test_invalid_array_is_rejected(get_stored_model, name, path, modify_array, message):
    document, parts = get_stored_model(name)
    container, key = find_item(document, path)
    container[key] = parts.add_array(modify_array(parts.read_array(container[key])))
    with pytest.raises(ValueError, match=message):
        load_model(json.dumps(document), parts)


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (f"{TREE}/left_children/0", 0, "invalid children"),
        (f"{TREE}/left_children/0", -1, "invalid children"),
        (f"{TREE}/right_children/0", 1_000_000, "invalid children"),
        (f"{TREE}/left_children/2", 1, "invalid children"),
        (f"{TREE}/parents/1", 1, "invalid children"),
        (f"{TREE}/parents/0", 1, "root"),
        (f"{TREE}/split_indices/0", 1_000_000, "out of range"),
        (f"{TREE}/split_indices/0", -1, "greater than"),
        (f"{TREE}/split_conditions", [0.5], "3 items"),
        (f"{TREE}/split_conditions/1", float("nan"), "split_conditions"),
        (f"{TREE}/split_type/0", 1, "split_type"),
        (f"{TREE}/categories_nodes", [0], "categories_nodes"),
        (f"{TREE}/tree_param/num_nodes", "4", "4 items"),
        (f"{TREE}/tree_param/num_feature", "999", "columns"),
        (f"{TREE}/tree_param/size_leaf_vector", "2", "size_leaf_vector"),
        (f"{TREE}/id", 1, "in order"),
        (f"{ENSEMBLE}/tree_info/0", 5, "tree_info"),
        (f"{ENSEMBLE}/iteration_indptr/1", 500, "in order"),
        (f"{ENSEMBLE}/gbtree_model_param/num_trees", "500", "in order"),
        ("learner/gradient_booster/name", "gblinear", "gbtree"),
        ("learner/learner_model_param/num_feature", "999", "columns"),
        ("learner/learner_model_param/base_score", "[2E0]", "base_score"),
        ("learner/objective/name", "reg:squarederror", "binary:logistic"),
    ],
)
def test_invalid_xgboost_json_is_rejected(get_stored_model, path, value, message):
    document, parts = get_stored_model("xgboost")
    predictor = document["members"][0]["predictor"]
    booster = json.loads(parts.read_json(predictor["booster"]))
    container, key = find_item(booster, path)
    container[key] = value
    predictor["booster"] = parts.add_json(json.dumps(booster).encode())
    with pytest.raises(ValueError, match=message):
        load_model(json.dumps(document), parts)
