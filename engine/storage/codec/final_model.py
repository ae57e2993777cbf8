"""Converts a `FinalModel` to and from its stored form."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine.models.calibration import Calibration
from engine.models.predictors.classifier import Classifier, Predictor
from engine.models.predictors.neighbours import NeighboursPredictor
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
    TreeNodes,
    build_tree,
    extract_tree_nodes,
)
from engine.models.predictors.xgboost_model import (
    XGBoostPredictor,
    dump_xgboost_json,
    load_xgboost_json,
)
from engine.models.preprocessing.encoding import FeatureEncoder, NumericEncoding, OneHotEncoding
from engine.models.preprocessing.scaling import FeatureSelector, Standardizer
from engine.scoring.final_model import FinalModel
from engine.storage.schema.base import ArrayPart, PartReader, PartWriter
from engine.storage.schema.final_model import (
    StoredFeatureEncoder,
    StoredFeatureSelector,
    StoredFinalModel,
    StoredFinalModelMember,
    StoredLogisticPredictor,
    StoredLogitCalibration,
    StoredNaiveBayesPredictor,
    StoredNeighboursPredictor,
    StoredNetworkLayer,
    StoredNetworkPredictor,
    StoredNumericEncoding,
    StoredOneHotEncoding,
    StoredPredictor,
    StoredStandardizer,
    StoredTreeEnsemblePredictor,
    StoredXGBoostPredictor,
)
from engine.tables.arrays import FloatArray

# Far above any protocol's. A tree takes much more memory than its few stored bytes.
_MAX_TREE_COUNT = 50_000

# An expected array shape. None matches any length.
type _Shape = tuple[int | None, ...]


def encode_final_model(model: FinalModel, parts: PartWriter) -> StoredFinalModel:
    """Return the stored form of `model`, and add its arrays to `parts`."""
    members = tuple(
        StoredFinalModelMember(
            selector=_encode_selector(classifier.selector, parts) if classifier.selector else None,
            predictor=_encode_predictor(classifier.predictor, parts),
            calibration=_encode_calibration(calibration),
        )
        for classifier, calibration in model.members
    )
    return StoredFinalModel(
        encoder=_encode_encoder(model.encoder, parts),
        members=members,
        calibration=_encode_calibration(model.calibration),
    )


def decode_final_model(stored: StoredFinalModel, parts: PartReader) -> FinalModel:
    """Return the model in `stored`, which is untrusted. Nothing is fitted.

    Raises ValueError if a shape, type, index or value is invalid. The caller checks that
    `encoder.feature_count` is that of the dataset.
    """
    encoder = _decode_encoder(stored.encoder, parts)
    members = []
    for member in stored.members:
        selector, column_count = None, len(encoder.encoded_features)
        if member.selector:
            selector = _decode_selector(member.selector, parts, column_count)
            column_count = len(selector.selected_indices)
        classifier = Classifier(
            selector=selector, predictor=_decode_predictor(member.predictor, parts, column_count)
        )
        members.append((classifier, _decode_calibration(member.calibration)))
    return FinalModel(
        encoder=encoder, members=tuple(members), calibration=_decode_calibration(stored.calibration)
    )


def _encode_calibration(calibration: Calibration) -> StoredLogitCalibration:
    return StoredLogitCalibration(slope=calibration.slope, intercept=calibration.intercept)


def _decode_calibration(stored: StoredLogitCalibration) -> Calibration:
    return Calibration(slope=stored.slope, intercept=stored.intercept)


def _encode_standardizer(standardizer: Standardizer, parts: PartWriter) -> StoredStandardizer:
    return StoredStandardizer(
        means=parts.add_array(standardizer.means), scales=parts.add_array(standardizer.scales)
    )


def _decode_standardizer(
    stored: StoredStandardizer, parts: PartReader, column_count: int
) -> Standardizer:
    means = _read_finite_array(parts, stored.means, (column_count,))
    scales = _read_finite_array(parts, stored.scales, (column_count,))
    _require((scales > 0).all(), "scales must be positive")
    return Standardizer(means=means, scales=scales)


def _encode_encoder(encoder: FeatureEncoder, parts: PartWriter) -> StoredFeatureEncoder:
    return StoredFeatureEncoder(
        feature_count=encoder.feature_count,
        numeric_encodings=tuple(
            StoredNumericEncoding(
                feature_index=item.feature_index,
                level_count=item.level_count,
                median=item.median,
                has_missing_indicator=item.has_missing_indicator,
            )
            for item in encoder.numeric_encodings
        ),
        standardizer=_encode_standardizer(encoder.standardizer, parts),
        one_hot_encodings=tuple(
            StoredOneHotEncoding(
                feature_index=item.feature_index,
                imputed_level_code=item.imputed_level_code,
                level_codes=item.level_codes,
            )
            for item in encoder.one_hot_encodings
        ),
    )


def _decode_encoder(stored: StoredFeatureEncoder, parts: PartReader) -> FeatureEncoder:
    numeric_encodings = tuple(
        NumericEncoding(
            item.feature_index, item.level_count, item.median, item.has_missing_indicator
        )
        for item in stored.numeric_encodings
    )
    one_hot_encodings = tuple(
        OneHotEncoding(item.feature_index, item.imputed_level_code, item.level_codes)
        for item in stored.one_hot_encodings
    )
    indices = [item.feature_index for item in numeric_encodings]
    indices += [item.feature_index for item in one_hot_encodings]
    _require(bool(indices), "the encoder has no feature")
    _require(len(set(indices)) == len(indices), "a feature_index is repeated")
    _require(max(indices) < stored.feature_count, "a feature_index is out of range")
    for item in one_hot_encodings:
        _require(_is_ascending(item.level_codes), "level_codes must ascend")
    standardizer = _decode_standardizer(stored.standardizer, parts, len(numeric_encodings))
    return FeatureEncoder(
        feature_count=stored.feature_count,
        numeric_encodings=numeric_encodings,
        standardizer=standardizer,
        one_hot_encodings=one_hot_encodings,
    )


def _encode_selector(selector: FeatureSelector, parts: PartWriter) -> StoredFeatureSelector:
    return StoredFeatureSelector(
        standardizer=_encode_standardizer(selector.standardizer, parts),
        selected_indices=tuple(selector.selected_indices.tolist()),
    )


def _decode_selector(
    stored: StoredFeatureSelector, parts: PartReader, column_count: int
) -> FeatureSelector:
    _require(_is_ascending(stored.selected_indices), "selected_indices must ascend")
    _require(stored.selected_indices[-1] < column_count, "selected_indices is out of range")
    standardizer = _decode_standardizer(stored.standardizer, parts, column_count)
    return FeatureSelector(
        standardizer=standardizer, selected_indices=np.array(stored.selected_indices)
    )


def _encode_predictor(predictor: Predictor, parts: PartWriter) -> StoredPredictor:
    match predictor:
        case LogisticPredictor():
            return StoredLogisticPredictor(
                kind="logistic",
                coefficients=parts.add_array(predictor.coefficients),
                intercept=predictor.intercept,
            )
        case NaiveBayesPredictor():
            return StoredNaiveBayesPredictor(
                kind="naive_bayes",
                priors=parts.add_array(predictor.priors),
                means=parts.add_array(predictor.means),
                variances=parts.add_array(predictor.variances),
                has_compressed_tails=predictor.has_compressed_tails,
            )
        case NetworkPredictor():
            layers = tuple(
                StoredNetworkLayer(weights=parts.add_array(weights), biases=parts.add_array(biases))
                for weights, biases in zip(predictor.weights, predictor.biases, strict=True)
            )
            return StoredNetworkPredictor(kind="network", layers=layers)
        case NeighboursPredictor():
            return StoredNeighboursPredictor(
                kind="neighbours",
                training_values=parts.add_array(predictor.training_x),
                training_labels=parts.add_array(predictor.training_y.astype(np.int8)),
                neighbour_count=predictor.neighbour_count,
                minkowski_power=predictor.minkowski_power,
                weighting=predictor.weighting,
            )
        case TreeEnsemblePredictor():
            return _encode_tree_ensemble(predictor, parts)
        case XGBoostPredictor():
            booster = parts.add_json(dump_xgboost_json(predictor))
            return StoredXGBoostPredictor(kind="xgboost", booster=booster)


def _decode_predictor(stored: StoredPredictor, parts: PartReader, column_count: int) -> Predictor:
    match stored:
        case StoredLogisticPredictor():
            coefficients = _read_finite_array(parts, stored.coefficients, (column_count,))
            return LogisticPredictor(coefficients=coefficients, intercept=stored.intercept)
        case StoredNaiveBayesPredictor():
            return _decode_naive_bayes(stored, parts, column_count)
        case StoredNetworkPredictor():
            return _decode_network(stored, parts, column_count)
        case StoredNeighboursPredictor():
            return _decode_neighbours(stored, parts, column_count)
        case StoredTreeEnsemblePredictor():
            return _decode_tree_ensemble(stored, parts, column_count)
        case StoredXGBoostPredictor():
            return load_xgboost_json(parts.read_json(stored.booster), column_count)


def _decode_naive_bayes(
    stored: StoredNaiveBayesPredictor, parts: PartReader, column_count: int
) -> NaiveBayesPredictor:
    priors = _read_finite_array(parts, stored.priors, (2,))
    means = _read_finite_array(parts, stored.means, (2, column_count))
    variances = _read_finite_array(parts, stored.variances, (2, column_count))
    _require((priors > 0).all() and (variances > 0).all(), "priors and variances must be positive")
    return NaiveBayesPredictor(
        priors=priors,
        means=means,
        variances=variances,
        has_compressed_tails=stored.has_compressed_tails,
    )


def _decode_network(
    stored: StoredNetworkPredictor, parts: PartReader, column_count: int
) -> NetworkPredictor:
    weights, biases = [], []
    unit_count = column_count
    for layer in stored.layers:
        weights.append(_read_finite_array(parts, layer.weights, (unit_count, None)))
        unit_count = weights[-1].shape[1]
        _require(unit_count > 0, "a layer has no unit")
        biases.append(_read_finite_array(parts, layer.biases, (unit_count,)))
    _require(unit_count == 1, "the last layer must have one unit")
    return NetworkPredictor(weights=tuple(weights), biases=tuple(biases))


def _decode_neighbours(
    stored: StoredNeighboursPredictor, parts: PartReader, column_count: int
) -> NeighboursPredictor:
    x = _read_finite_array(parts, stored.training_values, (None, column_count))
    y = _read_array(parts, stored.training_labels, np.int64, (len(x),))
    _require(np.isin(y, (0, 1)).all(), "training_labels must be 0 or 1")
    _require(stored.neighbour_count <= len(x), "neighbour_count exceeds the number of rows")
    return NeighboursPredictor(
        training_x=x,
        training_y=y,
        neighbour_count=stored.neighbour_count,
        minkowski_power=stored.minkowski_power,
        weighting=stored.weighting,
    )


def _encode_tree_ensemble(
    predictor: TreeEnsemblePredictor, parts: PartWriter
) -> StoredTreeEnsemblePredictor:
    (output,) = predictor.outputs
    # AdaBoost can stop before its first tree, so each list starts with an empty array.
    column_indices: list[NDArray[Any]] = [np.empty(0, np.intp)]
    thresholds: list[FloatArray] = [np.empty(0, np.float32)]
    leaf_values: list[FloatArray] = [np.empty(0)]
    node_counts = []
    for tree, node_values in predictor.members[: output.tree_count]:
        nodes = extract_tree_nodes(tree)
        node_counts.append(len(nodes.column_indices))
        column_indices.append(nodes.column_indices)
        thresholds.append(nodes.thresholds)
        leaf_values.append(node_values[output.value_set_index, nodes.column_indices == LEAF])
    index_type = np.min_scalar_type(-predictor.column_count)
    return StoredTreeEnsemblePredictor(
        kind="tree_ensemble",
        node_counts=parts.add_array(np.array(node_counts, np.int32)),
        column_indices=parts.add_array(np.concatenate(column_indices).astype(index_type)),
        thresholds=parts.add_array(np.concatenate(thresholds)),
        leaf_values=parts.add_array(np.concatenate(leaf_values)),
        intercept=predictor.intercept,
        divisor=output.divisor,
        link=predictor.link,
    )


def _decode_tree_ensemble(
    stored: StoredTreeEnsemblePredictor, parts: PartReader, column_count: int
) -> TreeEnsemblePredictor:
    node_counts = _read_array(parts, stored.node_counts, np.int32, (None,)).tolist()
    _require(len(node_counts) <= _MAX_TREE_COUNT, f"there are more than {_MAX_TREE_COUNT} trees")
    _require(min(node_counts, default=1) > 0, "node_counts must be positive")
    column_indices = _read_array(parts, stored.column_indices, np.int32, (sum(node_counts),))
    leaf_count = int(np.count_nonzero(column_indices == LEAF))
    split_count = len(column_indices) - leaf_count
    thresholds = _read_array(parts, stored.thresholds, np.float32, (split_count,))
    _require(not np.isnan(thresholds).any(), "thresholds must not be NaN")
    leaf_values = _read_finite_array(parts, stored.leaf_values, (leaf_count,))
    members = []
    node_start = leaf_start = 0
    for node_count in node_counts:
        tree_column_indices = column_indices[node_start : node_start + node_count]
        leaf_mask = tree_column_indices == LEAF
        node_stop = node_start + node_count
        leaf_stop = leaf_start + int(np.count_nonzero(leaf_mask))
        tree_thresholds = thresholds[node_start - leaf_start : node_stop - leaf_stop]
        tree = build_tree(TreeNodes(tree_column_indices, tree_thresholds), column_count)
        node_values = np.zeros((1, node_count))
        node_values[0, leaf_mask] = leaf_values[leaf_start:leaf_stop]
        members.append(EnsembleMember(tree, node_values))
        node_start, leaf_start = node_stop, leaf_stop
    outputs = (EnsembleOutput(len(members), stored.divisor),)
    return TreeEnsemblePredictor(
        column_count=column_count,
        members=tuple(members),
        outputs=outputs,
        link=stored.link,
        intercept=stored.intercept,
    )


def _read_array(
    parts: PartReader, name: ArrayPart, dtype: type[np.generic], shape: _Shape
) -> NDArray[Any]:
    """Return the part `name` as `dtype`. It must have `shape`, and convert without loss."""
    array = parts.read_array(name)
    has_type = array.dtype.kind == np.dtype(dtype).kind and np.can_cast(array.dtype, dtype)
    _require(has_type, f"{name} has type {array.dtype}, expected {np.dtype(dtype)}")
    has_shape = array.ndim == len(shape) and all(
        expected in (None, actual) for actual, expected in zip(array.shape, shape, strict=True)
    )
    _require(has_shape, f"{name} has shape {array.shape}, expected {shape}")
    return array.astype(dtype, copy=False)


def _read_finite_array(parts: PartReader, name: ArrayPart, shape: _Shape) -> FloatArray:
    array = _read_array(parts, name, np.float64, shape)
    _require(np.isfinite(array).all(), f"{name} has a value that is not finite")
    return array


def _is_ascending(values: Sequence[int]) -> bool:
    return all(first < second for first, second in pairwise(values))


def _require(condition: bool | np.bool_, message: str) -> None:
    if not condition:
        raise ValueError(f"invalid final model: {message}")
