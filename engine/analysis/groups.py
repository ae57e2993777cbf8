"""Partitions of the analysed rows, for reporting observed rates."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from engine.analysis.value_format import format_feature_value, round_cut_point
from engine.core.messages import Text, _
from engine.pipeline.dataset import Dataset, Feature
from engine.tables.arrays import FloatArray, IntArray

BAND_EDGES = (0.2, 0.4, 0.6, 0.8)
BAND_NAMES = (_("Low"), _("Medium-low"), _("Medium"), _("Medium-high"), _("High"))
_RANK_GROUP_NAMES = (
    _("Last fifth"),
    _("Fourth fifth"),
    _("Middle fifth"),
    _("Second fifth"),
    _("First fifth"),
)
_QUANTILE_BIN_COUNT = 5
_MAX_UNBINNED_VALUE_COUNT = 7


@dataclass(frozen=True, eq=False)
class RowPartition:
    """An index into `names` for each row. If `is_ordered`, adjacent groups may be pooled."""

    names: Sequence[Text]
    codes: IntArray
    is_ordered: bool


def partition_by_risk_band(probabilities: FloatArray) -> RowPartition:
    """Partition at `BAND_EDGES`. A probability on an edge belongs to the higher band."""
    return RowPartition(BAND_NAMES, np.digitize(probabilities, BAND_EDGES), is_ordered=True)


def partition_by_rank(rank_quantiles: FloatArray) -> RowPartition:
    """Partition into fifths, last-ranked first. A lower quantile is a higher rank."""
    codes = len(BAND_EDGES) - np.digitize(rank_quantiles, BAND_EDGES)
    return RowPartition(_RANK_GROUP_NAMES, codes, is_ordered=True)


def partition_by_values(feature: Feature, values: FloatArray) -> RowPartition:
    """Partition by distinct value, or into quantile bins if a numeric feature has many.

    NaN values form a last group.
    """
    missing_mask = np.isnan(values)
    unique_values = np.unique(values[~missing_mask])
    names: list[Text]
    if feature.levels is not None or len(unique_values) <= _MAX_UNBINNED_VALUE_COUNT:
        names = [format_feature_value(feature, float(value)) for value in unique_values]
        codes = np.searchsorted(unique_values, values)
        if not feature.is_ordered and all(
            isinstance(name, str) and name.isdecimal() for name in names
        ):
            # Sort numeric codes as numbers (6, 22, 171), not as text (171, 22, 6).
            order = sorted(range(len(names)), key=lambda index: float(str(names[index])))
            names = [names[index] for index in order]
            codes[~missing_mask] = np.argsort(order)[codes[~missing_mask]]
    else:
        cut_points = _compute_bin_edges(values[~missing_mask], unique_values)
        edge_labels = [format_feature_value(feature, cut_point) for cut_point in cut_points]
        names = [
            _("up to {high}", high=edge_labels[0]),
            *(
                _("over {low}, up to {high}", low=low, high=high)
                for low, high in pairwise(edge_labels)
            ),
            _("over {low}", low=edge_labels[-1]),
        ]
        codes = np.searchsorted(cut_points, values)
        for index, cut_point in enumerate(cut_points):
            # Label a bin that has a single value "0", not "up to 0".
            if (values[codes == index] == cut_point).all():
                names[index] = edge_labels[index]
    if missing_mask.any():
        codes[missing_mask] = len(names)
        names.append(_("(missing)"))
    return RowPartition(names, codes, is_ordered=feature.levels is None or feature.is_ordered)


def partition_by_feature(feature_name: str, dataset: Dataset) -> RowPartition:
    feature_index = [feature.name for feature in dataset.features].index(feature_name)
    return partition_by_values(dataset.features[feature_index], dataset.values[:, feature_index])


def _compute_bin_edges(values: FloatArray, unique_values: FloatArray) -> list[float]:
    quantiles = np.quantile(
        values, np.arange(1, _QUANTILE_BIN_COUNT) / _QUANTILE_BIN_COUNT, method="lower"
    )
    edge_indices = np.unique(
        np.minimum(np.searchsorted(unique_values, quantiles), len(unique_values) - 2)
    )
    return [
        round_cut_point(float(unique_values[i]), float(unique_values[i + 1])) for i in edge_indices
    ]
