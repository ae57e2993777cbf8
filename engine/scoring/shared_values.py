"""Detection of the predictors that describe a cohort or a term, and not a student."""

import numpy as np

from engine.pipeline.dataset import Dataset
from engine.tables.arrays import BoolArray, FloatArray, IntArray
from engine.tables.vocabulary import compile_keywords, normalize_words

_INDICATOR_NAME_PATTERN = compile_keywords(
    "inflation inflacion inflacao gdp pib cpi ipca unemployment_rate interest_rate exchange_rate "
    "tasa_de_(desempleo|paro) taxa_de_desemprego"
)
# A value is shared despite a few blank cells.
_MIN_PRESENT_SHARE = 0.9
_MIN_ROWS_PER_TERM = 5
_MIN_PERIOD_COUNT, _MAX_PERIOD_COUNT = 4, 60
_MAX_SAMPLE_ROW_COUNT = 5000


def find_constant_mask(cohort_values: FloatArray) -> BoolArray:
    """Return the columns in which two or more rows all have one value, or are all missing."""
    if len(cohort_values) < 2:
        return np.zeros(cohort_values.shape[1], bool)
    present_shares = (~np.isnan(cohort_values)).mean(axis=0)
    has_one_value = np.fmin.reduce(cohort_values) == np.fmax.reduce(cohort_values)
    constant_mask: BoolArray = (present_shares == 0) | (
        has_one_value & (present_shares >= _MIN_PRESENT_SHARE)
    )
    return constant_mask


def find_term_level_mask(dataset: Dataset) -> BoolArray:
    """Return the features whose training values describe the term, as its inflation rate does."""
    term_level_mask = np.array(
        [
            bool(_INDICATOR_NAME_PATTERN.search(normalize_words(feature.name)))
            for feature in dataset.features
        ]
    )
    for period_codes in (dataset.terms.codes, *_infer_period_codes(dataset)):
        term_level_mask |= _find_determined_mask(dataset.values, period_codes)
    return term_level_mask


def _find_determined_mask(values: FloatArray, period_codes: IntArray) -> BoolArray:
    """Return the columns of `values` with one value in each period. A code of -1 is no period."""
    row_indices = np.flatnonzero(period_codes >= 0)
    row_indices = row_indices[np.argsort(period_codes[row_indices], kind="stable")]
    start_indices = np.unique(period_codes[row_indices], return_index=True)[1]
    if not _MIN_ROWS_PER_TERM <= _MIN_ROWS_PER_TERM * len(start_indices) <= len(row_indices):
        return np.zeros(values.shape[1], bool)
    values = values[row_indices]
    spreads = np.fmax.reduceat(values, start_indices) - np.fmin.reduceat(values, start_indices)
    # A column of "Yes" or blank has one value, but tells students apart.
    present_counts = np.add.reduceat(~np.isnan(values), start_indices, dtype=np.int64)
    period_sizes = np.diff(start_indices, append=len(values))[:, np.newaxis]
    covered_counts = (period_sizes * (present_counts > 0)).sum(axis=0)
    determined_mask: BoolArray = ~(spreads > 0).any(axis=0) & (
        present_counts.sum(axis=0) >= _MIN_PRESENT_SHARE * covered_counts
    )
    return determined_mask


def _infer_period_codes(dataset: Dataset) -> list[IntArray]:
    """Return the periods of a table that lacks them, from yearly figures such as two rates.

    Those are two columns of a few non-integer values that split the rows alike, although neither
    is a monotonic function of the other.
    """
    stride = 1 + len(dataset) // _MAX_SAMPLE_ROW_COUNT
    orders_by_partition: dict[bytes, IntArray] = {}
    codes_by_partition: dict[bytes, IntArray] = {}
    for column_values in dataset.values.T:
        sample = np.nan_to_num(column_values[::stride])
        if not (sample % 1).any():
            continue
        _values, first_indices, codes = np.unique(sample, return_index=True, return_inverse=True)
        if not _MIN_PERIOD_COUNT <= len(first_indices) <= _MAX_PERIOD_COUNT:
            continue
        partition_key = first_indices[codes].tobytes()
        order = orders_by_partition.setdefault(partition_key, first_indices)
        if (order != first_indices).any() and (order != first_indices[::-1]).any():
            codes_by_partition[partition_key] = np.unique(column_values, return_inverse=True)[1]
    return list(codes_by_partition.values())
