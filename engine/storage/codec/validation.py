"""Converts a benchmark: its dataset, splits and task results."""

from collections.abc import Iterable, Set

from engine.models.calibration import Calibration
from engine.models.preprocessing.encoding import EncodedFeature
from engine.models.preprocessing.training_set import PreprocessingRecord
from engine.pipeline.dataset import Dataset, DatasetTerms, Feature
from engine.storage.codec.common import Decoder, Encoder
from engine.storage.codec.enums import (
    COLUMN_TYPES,
    VALIDATION_SCHEMES,
)
from engine.storage.codec.number_format import decode_number_format, encode_number_format
from engine.storage.codec.protocol import (
    decode_hyperparameter,
    decode_protocol,
    encode_hyperparameter,
    encode_protocol,
)
from engine.storage.schema.validation import (
    FeatureLevelPair,
    StoredBenchmark,
    StoredDataset,
    StoredDatasetTerms,
    StoredFeature,
    StoredPreprocessingRecord,
    StoredSplit,
    StoredTaskResult,
    StoredValidationPlan,
)
from engine.validation.plan import ValidationPlan
from engine.validation.runner import BenchmarkResult
from engine.validation.splits import Split
from engine.validation.task import TaskResult


def encode_benchmark(benchmark: BenchmarkResult, encoder: Encoder) -> StoredBenchmark:
    return StoredBenchmark(
        plan=_encode_plan(benchmark.plan, encoder),
        results={
            name: tuple(encode_task_result(result, encoder) for result in results)
            for name, results in benchmark.results.items()
        },
        final_results={
            name: encode_task_result(result, encoder)
            for name, result in benchmark.final_results.items()
        },
        failures={
            name: encoder.encode_message(cause) for name, cause in benchmark.failures.items()
        },
    )


def decode_benchmark(stored: StoredBenchmark, decoder: Decoder) -> BenchmarkResult:
    """Raise ValueError if a model lacks one prediction for each test row of each split."""
    benchmark = BenchmarkResult(
        plan=_decode_plan(stored.plan, decoder),
        results={
            name: tuple(decode_task_result(result, decoder) for result in results)
            for name, results in stored.results.items()
        },
        final_results={
            name: decode_task_result(result, decoder)
            for name, result in stored.final_results.items()
        },
        failures={name: decoder.decode_message(cause) for name, cause in stored.failures.items()},
    )
    test_row_counts = [len(split.test_indices) for split in benchmark.plan.splits]
    for name, results in benchmark.results.items():
        if [len(result.probabilities) for result in results] != test_row_counts:
            raise ValueError(f"the predictions of model {name!r} do not match the splits")
    return benchmark


def encode_dataset(dataset: Dataset, encoder: Encoder) -> StoredDataset:
    return StoredDataset(
        features=tuple(_encode_feature(feature, encoder) for feature in dataset.features),
        values=encoder.encode_array(dataset.values),
        labels=encoder.encode_array(dataset.labels),
        student_codes=encoder.encode_array(dataset.student_codes),
        terms=_encode_dataset_terms(dataset.terms, encoder),
    )


def _decode_dataset(stored: StoredDataset, decoder: Decoder) -> Dataset:
    return Dataset(
        features=tuple(_decode_feature(feature, decoder) for feature in stored.features),
        values=decoder.decode_array(stored.values),
        labels=decoder.decode_array(stored.labels),
        student_codes=decoder.decode_array(stored.student_codes),
        terms=_decode_dataset_terms(stored.terms, decoder),
    )


def encode_split(split: Split, encoder: Encoder) -> StoredSplit:
    return StoredSplit(
        index=split.index,
        train_indices=encoder.encode_array(split.train_indices),
        test_indices=encoder.encode_array(split.test_indices),
        inner_fold_indices=encoder.encode_array(split.inner_fold_indices),
        name=encoder.encode_text(split.name),
    )


def _decode_split(stored: StoredSplit, decoder: Decoder) -> Split:
    return Split(
        index=stored.index,
        train_indices=decoder.decode_array(stored.train_indices),
        test_indices=decoder.decode_array(stored.test_indices),
        inner_fold_indices=decoder.decode_array(stored.inner_fold_indices),
        name=decoder.decode_text(stored.name),
    )


def encode_task_result(result: TaskResult, encoder: Encoder) -> StoredTaskResult:
    return StoredTaskResult(
        inner_probabilities=encoder.encode_array(result.inner_probabilities),
        inner_score=result.inner_score,
        threshold=result.threshold,
        calibration_slope=result.calibration.slope,
        calibration_intercept=result.calibration.intercept,
        probabilities=encoder.encode_array(result.probabilities),
        auc_drops=encoder.encode_array(result.auc_drops),
        permuted_probabilities=encoder.encode_optional_array(result.permuted_probabilities),
        hyperparameters=None
        if result.hyperparameters is None
        else {name: encode_hyperparameter(value) for name, value in result.hyperparameters.items()},
        preprocessing_record=None
        if result.preprocessing_record is None
        else _encode_preprocessing_record(result.preprocessing_record),
        elapsed_seconds=result.elapsed_seconds,
    )


def decode_task_result(stored: StoredTaskResult, decoder: Decoder) -> TaskResult:
    return TaskResult(
        inner_probabilities=decoder.decode_array(stored.inner_probabilities),
        inner_score=stored.inner_score,
        threshold=stored.threshold,
        calibration=Calibration(
            slope=stored.calibration_slope, intercept=stored.calibration_intercept
        ),
        probabilities=decoder.decode_array(stored.probabilities),
        auc_drops=decoder.decode_array(stored.auc_drops),
        permuted_probabilities=decoder.decode_optional_array(stored.permuted_probabilities),
        hyperparameters=None
        if stored.hyperparameters is None
        else {name: decode_hyperparameter(value) for name, value in stored.hyperparameters.items()},
        preprocessing_record=None
        if stored.preprocessing_record is None
        else _decode_preprocessing_record(stored.preprocessing_record),
        elapsed_seconds=stored.elapsed_seconds,
    )


def encode_feature_set(features: Set[EncodedFeature] | None) -> tuple[FeatureLevelPair, ...] | None:
    """Return the features in a fixed order, so that equal sets give equal bytes."""
    return None if features is None else tuple(sorted(_encode_feature_pairs(features), key=repr))


def _encode_feature_pairs(features: Iterable[EncodedFeature]) -> tuple[FeatureLevelPair, ...]:
    return tuple(
        (
            int(feature.feature_index),
            None if feature.level_code is None else int(feature.level_code),
        )
        for feature in features
    )


def _decode_feature_pairs(pairs: Iterable[FeatureLevelPair]) -> tuple[EncodedFeature, ...]:
    return tuple(
        EncodedFeature(feature_index=feature_index, level_code=level_code)
        for feature_index, level_code in pairs
    )


def _encode_plan(plan: ValidationPlan, encoder: Encoder) -> StoredValidationPlan:
    return StoredValidationPlan(
        dataset=encode_dataset(plan.dataset, encoder),
        protocol=encode_protocol(plan.protocol),
        validation=VALIDATION_SCHEMES.encode(plan.validation),
        splits=tuple(encode_split(split, encoder) for split in plan.splits),
        final_split=None if plan.final_split is None else encode_split(plan.final_split, encoder),
    )


def _decode_plan(stored: StoredValidationPlan, decoder: Decoder) -> ValidationPlan:
    return ValidationPlan(
        dataset=_decode_dataset(stored.dataset, decoder),
        protocol=decode_protocol(stored.protocol, stored.dataset.terms.is_per_term),
        validation=VALIDATION_SCHEMES.decode(stored.validation),
        splits=tuple(_decode_split(split, decoder) for split in stored.splits),
        final_split=None
        if stored.final_split is None
        else _decode_split(stored.final_split, decoder),
    )


def _encode_feature(feature: Feature, encoder: Encoder) -> StoredFeature:
    return StoredFeature(
        name=feature.name,
        column_type=COLUMN_TYPES.encode(feature.column_type),
        levels=None if feature.levels is None else encoder.encode_strings(feature.levels),
        is_ordered=feature.is_ordered,
        unit=feature.unit,
        number_format=encode_number_format(feature.number_format),
    )


def _decode_feature(stored: StoredFeature, decoder: Decoder) -> Feature:
    return Feature(
        name=stored.name,
        column_type=COLUMN_TYPES.decode(stored.column_type),
        levels=None if stored.levels is None else decoder.decode_strings(stored.levels),
        is_ordered=stored.is_ordered,
        unit=stored.unit,
        number_format=decode_number_format(stored.number_format),
    )


def _encode_dataset_terms(terms: DatasetTerms, encoder: Encoder) -> StoredDatasetTerms:
    return StoredDatasetTerms(
        names=encoder.encode_strings(terms.names),
        codes=encoder.encode_array(terms.codes),
        known_from_term_indices=encoder.encode_array(terms.known_from_term_indices),
        is_per_term=terms.is_per_term,
        is_stratified=terms.is_stratified,
    )


def _decode_dataset_terms(stored: StoredDatasetTerms, decoder: Decoder) -> DatasetTerms:
    return DatasetTerms(
        names=decoder.decode_strings(stored.names),
        codes=decoder.decode_array(stored.codes),
        known_from_term_indices=decoder.decode_array(stored.known_from_term_indices),
        is_per_term=stored.is_per_term,
        is_stratified=stored.is_stratified,
    )


def _encode_preprocessing_record(record: PreprocessingRecord) -> StoredPreprocessingRecord:
    return StoredPreprocessingRecord(
        original_class_counts=record.original_class_counts,
        outlier_class_counts=record.outlier_class_counts,
        resampled_class_counts=record.resampled_class_counts,
        candidate_features=_encode_feature_pairs(record.candidate_features),
        selected_features=encode_feature_set(record.selected_features),
    )


def _decode_preprocessing_record(stored: StoredPreprocessingRecord) -> PreprocessingRecord:
    return PreprocessingRecord(
        original_class_counts=stored.original_class_counts,
        outlier_class_counts=stored.outlier_class_counts,
        resampled_class_counts=stored.resampled_class_counts,
        candidate_features=_decode_feature_pairs(stored.candidate_features),
        selected_features=None
        if stored.selected_features is None
        else frozenset(_decode_feature_pairs(stored.selected_features)),
    )
