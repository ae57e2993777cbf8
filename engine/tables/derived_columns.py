"""Construction of columns that are computed and not read from a file."""

import numpy as np

from engine.config.study import ColumnType
from engine.tables.arrays import FloatArray
from engine.tables.lazy_levels import build_levels
from engine.tables.table import MISSING_CODE, CategoricalArray, Column


def create_number_column(name: str, numbers: FloatArray) -> Column:
    """Return a numeric column of `numbers`, in which NaN is missing."""
    present_mask = ~np.isnan(numbers)
    unique_numbers, inverse_indices = np.unique(numbers[present_mask], return_inverse=True)
    codes = np.full(len(numbers), MISSING_CODE, np.int32)
    codes[present_mask] = inverse_indices
    values = CategoricalArray(codes, build_levels(unique_numbers, "{:.12g}".format))
    return Column(name, ColumnType.NUMBER, values, values, numbers, is_added=True)
