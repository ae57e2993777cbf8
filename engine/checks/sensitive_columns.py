"""Detection of sensitive personal attributes by column name and values, and of their proxies."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np

from engine.checks.column_profile import LabelledRows
from engine.outcomes.population.aggregates import AggregateColumn
from engine.tables.arrays import IntArray
from engine.tables.sensitive_vocabulary import has_sensitive_name_or_levels
from engine.tables.table import Column

_MAX_PROXY_SAMPLE_SIZE = 5000
_MAX_PROXY_LEVEL_COUNT = 20
_MIN_ROWS_PER_LEVEL = 5
_MIN_PROXY_CRAMERS_V = 0.6

_IS_SENSITIVE_CACHE: WeakKeyDictionary[Column, bool] = WeakKeyDictionary()
_BINNED_CODE_CACHE: WeakKeyDictionary[Column, tuple[bytes, IntArray]] = WeakKeyDictionary()


def is_sensitive(column: Column) -> bool:
    """Return whether the name, levels or input columns of `column` are sensitive."""
    if column not in _IS_SENSITIVE_CACHE:
        has_sensitive_input = isinstance(column, AggregateColumn) and column.has_sensitive_input
        _IS_SENSITIVE_CACHE[column] = has_sensitive_input or has_sensitive_name_or_levels(column)
    return _IS_SENSITIVE_CACHE[column]


def find_proxy_columns(
    sensitive_column: Column, predictors: Sequence[Column], labelled_rows: LabelledRows
) -> tuple[str, ...]:
    """Return the names of the `predictors` that are strongly associated with `sensitive_column`.

    The criterion is a Cramér's V of at least `_MIN_PROXY_CRAMERS_V` between the binned columns.
    """
    sensitive_codes = _get_binned_codes(sensitive_column, labelled_rows)
    return tuple(
        column.name
        for column in predictors
        if compute_cramers_v(sensitive_codes, _get_binned_codes(column, labelled_rows))
        >= _MIN_PROXY_CRAMERS_V
    )


def compute_cramers_v(first_codes: IntArray, second_codes: IntArray) -> float:
    """Return Cramér's V, with phi squared reduced by its expected value under independence.

    Each code array must use consecutive integers from 0. Return 0.0 if either has a single level.
    """
    row_count = len(first_codes)
    first_level_count = int(first_codes.max(initial=0)) + 1
    second_level_count = int(second_codes.max(initial=0)) + 1
    if min(first_level_count, second_level_count) < 2:
        return 0.0
    cell_indices = first_codes * second_level_count + second_codes
    counts = np.bincount(cell_indices, minlength=first_level_count * second_level_count).reshape(
        first_level_count, second_level_count
    )
    phi_squared = (counts**2 / np.outer(counts.sum(axis=1), counts.sum(axis=0))).sum() - 1
    expected_phi_squared = (first_level_count - 1) * (second_level_count - 1) / (row_count - 1)
    return float(
        np.sqrt(
            max(0, phi_squared - expected_phi_squared)
            / (min(first_level_count, second_level_count) - 1)
        )
    )


def _get_binned_codes(column: Column, labelled_rows: LabelledRows) -> IntArray:
    """Return cached bin codes for at most `_MAX_PROXY_SAMPLE_SIZE` evenly spaced labelled rows.

    A sample of that size is enough to detect a strong proxy. A numeric column with many values is
    binned into deciles; in any other column, the rare levels share one bin.
    """
    cache_entry = _BINNED_CODE_CACHE.get(column)
    if cache_entry is None or cache_entry[0] != labelled_rows.cache_key:
        stride = len(labelled_rows) // _MAX_PROXY_SAMPLE_SIZE + 1
        codes = column.values.codes[labelled_rows.row_indices[::stride]]
        _levels, codes, level_sizes = np.unique(codes, return_inverse=True, return_counts=True)
        if column.numbers is not None and len(level_sizes) > _MAX_PROXY_LEVEL_COUNT:
            level_bins = (np.cumsum(level_sizes) - level_sizes) * 10 // len(codes)
        else:
            frequency_ranks = np.argsort(np.argsort(-level_sizes, kind="stable"))
            rare_mask = level_sizes < _MIN_ROWS_PER_LEVEL
            level_bins = np.where(rare_mask, _MAX_PROXY_LEVEL_COUNT, frequency_ranks)
            level_bins = level_bins.clip(max=_MAX_PROXY_LEVEL_COUNT)
        binned_codes = np.unique(level_bins, return_inverse=True)[1].astype(np.int16)[codes]
        cache_entry = _BINNED_CODE_CACHE[column] = labelled_rows.cache_key, binned_codes
    return cache_entry[1]
