"""Standardisation and column selection, as plain data."""

from dataclasses import dataclass

import numpy as np
from sklearn.preprocessing import StandardScaler

from engine.tables.arrays import FloatArray, IntArray

# The variance of a column with a larger value would overflow, so the column is scaled down first.
_MAX_MAGNITUDE = 1e150


@dataclass(frozen=True, eq=False)
class Standardizer:
    # One item per column. A constant column has a scale of 1.
    means: FloatArray
    scales: FloatArray

    def standardize_values(self, values: FloatArray) -> FloatArray:
        standardized = values - self.means
        standardized /= self.scales
        return standardized


@dataclass(frozen=True, eq=False)
class FeatureSelector:
    """Standardises every encoded column, then keeps those at `selected_indices`."""

    standardizer: Standardizer
    selected_indices: IntArray

    def scale_and_select(self, encoded_values: FloatArray) -> FloatArray:
        return self.standardizer.standardize_values(encoded_values)[:, self.selected_indices]


def fit_standardizer(values: FloatArray) -> Standardizer:
    """Return the mean and standard deviation of each column. There may be no columns."""
    if not values.shape[1]:
        return Standardizer(np.empty(0), np.empty(0))
    magnitudes = np.abs(values).max(axis=0)
    units = np.where(magnitudes > _MAX_MAGNITUDE, magnitudes, 1.0)
    scaler = StandardScaler().fit(values / units)
    return Standardizer(scaler.mean_ * units, scaler.scale_ * units)
