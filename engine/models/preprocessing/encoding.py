"""Imputation, scaling and one-hot encoding, learned from training rows only."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

import numpy as np

from engine.models.preprocessing.scaling import Standardizer, fit_standardizer
from engine.pipeline.dataset import Feature
from engine.tables.arrays import FloatArray

MIN_LEVEL_FREQUENCY = 10
MISSING_LEVEL, POOLED_LEVEL = -1, -2


class EncodingScheme(Enum):
    # Numbers: impute the median, then standardise. Categories: impute the mode, then one-hot.
    PLAIN = auto()
    # As PLAIN, but missing values get an indicator, and rare or unseen levels are pooled.
    THOROUGH = auto()
    # As PLAIN, but a binary or ordered category is encoded as one number.
    COMPACT = auto()


class EncodedFeature(NamedTuple):
    """One encoded column: a feature's value if `level_code` is None, else a level's indicator."""

    feature_index: int
    level_code: int | None = None


class NumericEncoding(NamedTuple):
    """A feature encoded as one standardised column, and optionally a missing-value indicator."""

    feature_index: int
    # For a category encoded as a number, its number of levels. None for a numeric feature.
    level_count: int | None
    median: float
    has_missing_indicator: bool


class OneHotEncoding(NamedTuple):
    """A feature encoded as one indicator column per level."""

    feature_index: int
    # The level that replaces a missing value.
    imputed_level_code: int
    # In ascending order. They may include `POOLED_LEVEL` and `MISSING_LEVEL`.
    level_codes: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class FeatureEncoder:
    """Maps dataset values to the matrix that models take: numeric features, then one-hot ones.

    A level unseen in training is pooled if there is a pooled column, and otherwise all zeros.
    A feature with no value in training is dropped.
    """

    feature_count: int
    numeric_encodings: tuple[NumericEncoding, ...]
    # One column for each of `numeric_encodings`.
    standardizer: Standardizer
    one_hot_encodings: tuple[OneHotEncoding, ...]

    @cached_property
    def encoded_features(self) -> list[EncodedFeature]:
        """The meaning of each encoded column."""
        columns = []
        for numeric in self.numeric_encodings:
            columns.append(EncodedFeature(numeric.feature_index))
            if numeric.has_missing_indicator:
                columns.append(EncodedFeature(numeric.feature_index, MISSING_LEVEL))
        for one_hot in self.one_hot_encodings:
            columns += [EncodedFeature(one_hot.feature_index, code) for code in one_hot.level_codes]
        return columns

    @cached_property
    def feature_slices(self) -> dict[int, slice]:
        """The encoded columns of each feature, by feature index."""
        slices: dict[int, slice] = {}
        for column_index, (feature_index, _level_code) in enumerate(self.encoded_features):
            start = slices[feature_index].start if feature_index in slices else column_index
            slices[feature_index] = slice(start, column_index + 1)
        return slices

    def encode_values(self, values: FloatArray) -> FloatArray:
        """Return the encoded matrix for `values`, of shape (row_count, feature_count)."""
        if values.shape[1] != self.feature_count:
            raise ValueError(f"values has {values.shape[1]} columns, expected {self.feature_count}")
        slices = self.feature_slices
        encoded = np.zeros((len(values), len(self.encoded_features)))
        numeric_indices = [slices[item.feature_index].start for item in self.numeric_encodings]
        numbers = _impute_numeric_values(values, self.numeric_encodings)
        encoded[:, numeric_indices] = self.standardizer.standardize_values(numbers)
        for numeric in self.numeric_encodings:
            if numeric.has_missing_indicator:
                missing_mask = np.isnan(values[:, numeric.feature_index])
                encoded[:, slices[numeric.feature_index].stop - 1] = missing_mask
        for feature_index, imputed_level_code, level_codes in self.one_hot_encodings:
            column = values[:, feature_index]
            codes = np.where(np.isnan(column), imputed_level_code, column)
            levels = np.array(level_codes, dtype=np.float64)
            level_indices = np.searchsorted(levels[:-1], codes)
            known_mask = levels[level_indices] == codes
            # An unknown level goes to the first column, which is the pooled one if there is one.
            column_indices = slices[feature_index].start + level_indices * known_mask
            has_pooled_level = level_codes[0] == POOLED_LEVEL
            encoded[np.arange(len(values)), column_indices] = known_mask | has_pooled_level
        return encoded


def fit_encoder(
    features: Sequence[Feature], training_values: FloatArray, scheme: EncodingScheme
) -> FeatureEncoder:
    """Learn the encoding of `features` from `training_values`, in which NaN means missing."""
    missing_mask = np.isnan(training_values)
    observed_indices = np.flatnonzero(~missing_mask.all(axis=0)).tolist()
    numeric_indices = [
        index for index in observed_indices if _is_encoded_as_numeric(features[index], scheme)
    ]
    medians = np.nanmedian(training_values[:, numeric_indices], axis=0).tolist()
    numeric_encodings = tuple(
        NumericEncoding(
            index,
            None if (levels := features[index].levels) is None else len(levels),
            median,
            scheme is EncodingScheme.THOROUGH and bool(missing_mask[:, index].any()),
        )
        for index, median in zip(numeric_indices, medians, strict=True)
    )
    one_hot_encodings = tuple(
        _fit_one_hot_encoding(index, training_values[:, index], scheme)
        for index in observed_indices
        if index not in numeric_indices
    )
    standardizer = fit_standardizer(_impute_numeric_values(training_values, numeric_encodings))
    return FeatureEncoder(len(features), numeric_encodings, standardizer, one_hot_encodings)


def _fit_one_hot_encoding(
    feature_index: int, column: FloatArray, scheme: EncodingScheme
) -> OneHotEncoding:
    codes = np.nan_to_num(column, nan=MISSING_LEVEL).astype(int)
    levels, counts = np.unique(codes, return_counts=True)
    if scheme is EncodingScheme.THOROUGH:
        pooled_levels = np.unique(np.where(counts < MIN_LEVEL_FREQUENCY, POOLED_LEVEL, levels))
        return OneHotEncoding(feature_index, MISSING_LEVEL, tuple(pooled_levels.tolist()))
    observed_mask = levels != MISSING_LEVEL
    levels, counts = levels[observed_mask], counts[observed_mask]
    return OneHotEncoding(feature_index, int(levels[counts.argmax()]), tuple(levels.tolist()))


def _impute_numeric_values(values: FloatArray, encodings: Sequence[NumericEncoding]) -> FloatArray:
    numbers = values[:, [item.feature_index for item in encodings]]
    level_counts = [np.inf if item.level_count is None else item.level_count for item in encodings]
    # An unseen level has no position in the order, so it counts as missing.
    missing_mask = np.isnan(numbers) | (numbers >= np.array(level_counts))
    return np.where(missing_mask, np.array([item.median for item in encodings]), numbers)


def _is_encoded_as_numeric(feature: Feature, scheme: EncodingScheme) -> bool:
    if feature.levels is None:
        return True
    return scheme is EncodingScheme.COMPACT and (feature.is_ordered or len(feature.levels) <= 2)
