"""The stored dataset, protocol, splits and held-out predictions of a run."""

from typing import Literal

from engine.storage.schema.base import ArrayPart, StoredRecord
from engine.storage.schema.common import (
    ColumnTypeName,
    Float,
    StoredMessage,
    StoredNumberFormat,
    StoredScalar,
    StoredText,
    StringList,
)

type ProtocolName = Literal["recommended", "quick", "nested", "terms", "imbalance"]
type ValidationSchemeName = Literal["folds", "holdout", "forward", "term_left_out"]
type EncodingSchemeName = Literal["plain", "thorough", "compact"]
type ResamplingMethodName = Literal["none", "undersample", "smote", "adasyn"]
type ThresholdObjectiveName = Literal["balanced_accuracy", "sensitivity", "capacity", "fixed"]
# The index of a feature, and the code of one of its levels or None for the feature's own value.
type FeatureLevelPair = tuple[int, int | None]


class StoredSet(StoredRecord):
    members: tuple[StoredHyperparameter, ...]


type StoredHyperparameter = StoredScalar | StoredSet | tuple[StoredHyperparameter, ...] | None


class StoredFeature(StoredRecord):
    name: str
    column_type: ColumnTypeName
    levels: StringList | None
    is_ordered: bool
    unit: str
    number_format: StoredNumberFormat | None = None


class StoredDatasetTerms(StoredRecord):
    names: StringList
    codes: ArrayPart
    known_from_term_indices: ArrayPart
    is_per_term: bool = False
    is_stratified: bool = False


class StoredDataset(StoredRecord):
    features: tuple[StoredFeature, ...]
    # Shape (analysed rows, features); NaN is missing.
    values: ArrayPart
    labels: ArrayPart
    student_codes: ArrayPart
    terms: StoredDatasetTerms


class StoredModelSpec(StoredRecord):
    # Only selects among the protocol's registered models.
    name: str
    grid: dict[str, tuple[StoredHyperparameter, ...]]


class StoredPreprocessingConfig(StoredRecord):
    encoding: EncodingSchemeName
    has_pruning: bool
    resampling: ResamplingMethodName


class StoredThresholdRule(StoredRecord):
    objective: ThresholdObjectiveName
    target: float


class StoredProtocol(StoredRecord):
    """A protocol as it was run, so that later defaults do not change a saved study."""

    name: ProtocolName
    model_specs: tuple[StoredModelSpec, ...]
    validation: ValidationSchemeName | None
    fold_count: int
    repeat_count: int | None
    preprocessing: StoredPreprocessingConfig
    blend_member_names: tuple[str, ...] | None
    primary_metric_name: Literal["roc_auc", "g_mean"]
    threshold_rule: StoredThresholdRule
    is_calibrated: bool
    simplicity_margin: float
    has_final_test: bool
    min_class_size: int
    seed: int
    preference_rule: Literal["primary_metric", "brier_limit", "hierarchy"] = "primary_metric"


class StoredSplit(StoredRecord):
    index: int
    train_indices: ArrayPart
    test_indices: ArrayPart
    inner_fold_indices: ArrayPart
    name: StoredText


class StoredValidationPlan(StoredRecord):
    dataset: StoredDataset
    protocol: StoredProtocol
    validation: ValidationSchemeName
    splits: tuple[StoredSplit, ...]
    final_split: StoredSplit | None


class StoredPreprocessingRecord(StoredRecord):
    original_class_counts: tuple[int, ...]
    outlier_class_counts: tuple[int, ...]
    resampled_class_counts: tuple[int, ...]
    candidate_features: tuple[FeatureLevelPair, ...]
    selected_features: tuple[FeatureLevelPair, ...] | None


class StoredTaskResult(StoredRecord):
    """One model on one split. It is also the manifest of a checkpoint."""

    inner_probabilities: ArrayPart
    inner_score: Float
    threshold: Float
    calibration_slope: Float
    calibration_intercept: Float
    probabilities: ArrayPart
    auc_drops: ArrayPart
    permuted_probabilities: ArrayPart | None
    hyperparameters: dict[str, StoredHyperparameter] | None
    preprocessing_record: StoredPreprocessingRecord | None
    elapsed_seconds: Float


class StoredBenchmark(StoredRecord):
    plan: StoredValidationPlan
    # Each is by model name. `results` has one element for each split.
    results: dict[str, tuple[StoredTaskResult, ...]]
    final_results: dict[str, StoredTaskResult]
    failures: dict[str, StoredMessage]
