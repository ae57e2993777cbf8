"""The preprocessing of training rows into the matrix that a model is fitted on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.config.protocol import ResamplingMethod
from engine.models.preprocessing.encoding import EncodedFeature, EncodingScheme, fit_encoder
from engine.models.preprocessing.feature_elimination import select_features
from engine.models.preprocessing.outliers import find_outliers
from engine.models.preprocessing.resampling import resample_classes
from engine.models.preprocessing.scaling import FeatureSelector, fit_standardizer
from engine.pipeline.dataset import Feature
from engine.tables.arrays import FloatArray, IntArray


@dataclass(frozen=True)
class PreprocessingConfig:
    encoding: EncodingScheme = EncodingScheme.PLAIN
    # Whether to remove outliers, standardise every encoded column and eliminate the weak ones.
    has_pruning: bool = False
    resampling: ResamplingMethod = ResamplingMethod.NONE


@dataclass(frozen=True)
class PreprocessingRecord:
    """What preprocessing did. Class counts are of non-events, then events."""

    original_class_counts: tuple[int, ...]
    outlier_class_counts: tuple[int, ...]
    resampled_class_counts: tuple[int, ...]
    # With pruning, the encoded columns before and after elimination.
    candidate_features: tuple[EncodedFeature, ...] = ()
    selected_features: frozenset[EncodedFeature] | None = None


class TrainingSet:
    """The matrix `x` and labels `y` to fit on, and the transformations learned to build them.

    With pruning, `selected_features` replaces feature elimination if it is given.
    """

    def __init__(
        self,
        features: Sequence[Feature],
        values: FloatArray,
        labels: IntArray,
        preprocessing: PreprocessingConfig,
        seed: int,
        selected_features: frozenset[EncodedFeature] | None = None,
    ) -> None:
        self.encoder = fit_encoder(features, values, preprocessing.encoding)
        self.selector: FeatureSelector | None = None
        encoded_features = self.encoder.encoded_features
        x, y = self.encoder.encode_values(values), labels
        outlier_mask = np.zeros(len(y), dtype=bool)
        if preprocessing.has_pruning:
            outlier_mask = find_outliers(x, y, seed)
            x, y = x[~outlier_mask], y[~outlier_mask]
            standardizer = fit_standardizer(x)
            if selected_features is None:
                standardized = standardizer.standardize_values(x)
                indices = select_features(standardized, y, preprocessing.resampling, seed)
                selected_features = frozenset(encoded_features[index] for index in indices.tolist())
            selected_mask = [feature in selected_features for feature in encoded_features]
            self.selector = FeatureSelector(standardizer, np.flatnonzero(selected_mask))
        x = self.scale_and_select_features(x)
        self.x, self.y = resample_classes(x, y, preprocessing.resampling, seed)
        self.record = PreprocessingRecord(
            _count_by_class(labels),
            _count_by_class(labels[outlier_mask]),
            _count_by_class(self.y),
            tuple(encoded_features) if preprocessing.has_pruning else (),
            selected_features,
        )

    def scale_and_select_features(self, encoded_values: FloatArray) -> FloatArray:
        """Return `encoded_values` with the columns and scaling of `x`."""
        return self.selector.scale_and_select(encoded_values) if self.selector else encoded_values


def _count_by_class(labels: IntArray) -> tuple[int, ...]:
    return tuple(np.bincount(labels, minlength=2).tolist())
