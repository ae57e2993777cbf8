"""The stored form of a final model: numbers only, from which its scores follow.

Arrays are float64 unless stated. "Columns" are those that a predictor takes: the encoded columns,
or the selected ones if its member has a selector.
"""

from typing import Annotated, Literal

from pydantic import Field, FiniteFloat

from engine.storage.schema.base import ArrayPart, JsonPart, StoredRecord

type FeatureIndex = Annotated[int, Field(ge=0, lt=2**31)]
# An index into a feature's levels, -1 for a missing value, or -2 for the pooled rare levels.
type LevelCode = Annotated[int, Field(ge=-2, lt=2**31)]


class StoredLogitCalibration(StoredRecord):
    """Maps `p` to `expit(slope * logit(p) + intercept)`, with `p` clipped to 1e-6 from 0 and 1."""

    slope: FiniteFloat = Field(gt=0)
    intercept: FiniteFloat


class StoredStandardizer(StoredRecord):
    """Maps a value to `(value - mean) / scale`. Each array has one item per input column."""

    means: ArrayPart
    scales: ArrayPart


class StoredNumericEncoding(StoredRecord):
    """One standardised column, followed by a missing-value indicator if it has one."""

    feature_index: FeatureIndex
    # For a category encoded as a number, its number of levels. Other codes count as missing.
    level_count: Annotated[int, Field(ge=1, lt=2**31)] | None
    median: FiniteFloat
    has_missing_indicator: bool


class StoredOneHotEncoding(StoredRecord):
    """One indicator column for each of `level_codes`, which ascend."""

    feature_index: FeatureIndex
    imputed_level_code: LevelCode
    level_codes: tuple[LevelCode, ...] = Field(min_length=1)


class StoredFeatureEncoder(StoredRecord):
    """The encoded columns are those of `numeric_encodings`, then of `one_hot_encodings`."""

    feature_count: int = Field(ge=1)
    numeric_encodings: tuple[StoredNumericEncoding, ...]
    standardizer: StoredStandardizer
    one_hot_encodings: tuple[StoredOneHotEncoding, ...]


class StoredFeatureSelector(StoredRecord):
    """Standardises every encoded column, then keeps those at `selected_indices`, which ascend."""

    standardizer: StoredStandardizer
    selected_indices: tuple[FeatureIndex, ...] = Field(min_length=1)


class StoredLogisticPredictor(StoredRecord):
    kind: Literal["logistic"]
    # Shape (column_count,).
    coefficients: ArrayPart
    intercept: FiniteFloat


class StoredNaiveBayesPredictor(StoredRecord):
    """Gaussian naive Bayes. The first axis of each array is the class: non-event, then event."""

    kind: Literal["naive_bayes"]
    priors: ArrayPart
    # Shape (2, column_count).
    means: ArrayPart
    variances: ArrayPart
    # Whether extreme log-odds are compressed, so that probabilities never round to 0 or 1.
    has_compressed_tails: bool = False


class StoredNetworkLayer(StoredRecord):
    # Shapes (input_count, output_count) and (output_count,).
    weights: ArrayPart
    biases: ArrayPart


class StoredNetworkPredictor(StoredRecord):
    """A multilayer perceptron with ReLU hidden layers and one logistic output."""

    kind: Literal["network"]
    layers: tuple[StoredNetworkLayer, ...] = Field(min_length=1, max_length=1000)


class StoredNeighboursPredictor(StoredRecord):
    """Nearest neighbours. Of rows whose distances are equal to 9 decimals, the earlier count."""

    kind: Literal["neighbours"]
    # Shape (row_count, column_count). These are the encoded rows of individual students.
    training_values: ArrayPart
    # Integers, 0 or 1, of shape (row_count,).
    training_labels: ArrayPart
    neighbour_count: int = Field(ge=1)
    minkowski_power: Literal[1, 2]
    weighting: Literal["uniform", "distance"]


class StoredTreeEnsemblePredictor(StoredRecord):
    """Binary trees whose score is `intercept + sum(leaf values) / divisor`.

    The arrays hold one tree after another, each in pre-order: a split, its left subtree, then its
    right subtree. That order implies the child indices.
    """

    kind: Literal["tree_ensemble"]
    # Integers, one per tree.
    node_counts: ArrayPart
    # Integers, one per node: the column that it tests, or -1 for a leaf.
    column_indices: ArrayPart
    # Float32, one per split. A row goes left if its value, as a float32, is no greater.
    thresholds: ArrayPart
    # One per leaf.
    leaf_values: ArrayPart
    intercept: FiniteFloat
    divisor: FiniteFloat = Field(gt=0)
    # Whether the score is the probability, to be clipped to [0, 1], or its log-odds.
    link: Literal["identity", "logit"]


class StoredXGBoostPredictor(StoredRecord):
    kind: Literal["xgboost"]
    # In XGBoost's JSON model format.
    booster: JsonPart


type StoredPredictor = Annotated[
    StoredLogisticPredictor
    | StoredNaiveBayesPredictor
    | StoredNetworkPredictor
    | StoredNeighboursPredictor
    | StoredTreeEnsemblePredictor
    | StoredXGBoostPredictor,
    Field(discriminator="kind"),
]


class StoredFinalModelMember(StoredRecord):
    selector: StoredFeatureSelector | None
    predictor: StoredPredictor
    calibration: StoredLogitCalibration


class StoredFinalModel(StoredRecord):
    """The score is `calibration` applied to the mean of the members' calibrated probabilities."""

    encoder: StoredFeatureEncoder
    members: tuple[StoredFinalModelMember, ...] = Field(min_length=1, max_length=16)
    calibration: StoredLogitCalibration
