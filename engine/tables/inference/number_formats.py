"""Inference of the `NumberFormat` of a column from its cells as written."""

from collections import Counter
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from engine.config.study import ColumnType
from engine.tables.arrays import FloatArray
from engine.tables.number_format import NumberFormat
from engine.tables.parsing.numbers import detect_number_format
from engine.tables.table import Column

_SAMPLE_SIZE = 40
# Numbers with more decimals than this are the unrounded results of a calculation.
_MAX_DECIMAL_COUNT = 4
_FORMAT_CACHE: WeakKeyDictionary[Column, NumberFormat] = WeakKeyDictionary()


def get_number_format(column: Column) -> NumberFormat:
    """Return the declared format of `column`, or else the one that its cells are written in."""
    if column.column_type is not ColumnType.NUMBER or column.numbers is None:
        return NumberFormat()
    if column.number_format:
        return column.number_format
    if column not in _FORMAT_CACHE:
        _FORMAT_CACHE[column] = _infer_number_format(column, column.numbers)
    return _FORMAT_CACHE[column]


def _infer_number_format(column: Column, numbers: FloatArray) -> NumberFormat:
    # One row for each distinct value, in ascending order, so that the row order has no effect.
    row_indices = np.full(len(column.values.levels) + 1, -1)
    row_indices[column.values.codes] = np.arange(len(numbers))
    row_indices = row_indices[:-1][row_indices[:-1] >= 0]
    format_counts = Counter[NumberFormat]()
    for row_index in row_indices[:: 1 + len(row_indices) // _SAMPLE_SIZE].tolist():
        if number_format := _parse_affixes(column.raw_values.get_text(row_index), column.unit):
            format_counts[number_format] += 1
    number_format = max(
        format_counts,
        key=format_counts.__getitem__,
        default=NumberFormat(suffix=format_unit_suffix(column.unit)),
    )
    displayed_numbers = numbers[row_indices] * (100 if number_format.is_percentage else 1)
    decimal_count = _count_decimals(displayed_numbers)
    if decimal_count == 1 and number_format.prefix:
        decimal_count = 2  # An amount of money has cents or no decimals.
    return replace(number_format, decimal_count=decimal_count)


def format_unit_suffix(unit: str) -> str:
    """Return `unit` as it follows a number: after a space, unless it is the percent sign."""
    return unit if unit in ("", "%") else f" {unit}"


def _parse_affixes(text: str, column_unit: str) -> NumberFormat | None:
    """Return the format of `text` if it is a percentage or starts with a currency, else None."""
    detected_format = detect_number_format(text)
    if detected_format is None:
        return None
    if detected_format.unit == "%" and not column_unit:
        return NumberFormat(is_percentage=True)
    leading_text = text[: detected_format.digits_slice.start]
    if column_unit and column_unit in leading_text:
        return NumberFormat(prefix=column_unit + " " * leading_text[-1].isspace())
    return None


def _count_decimals(numbers: FloatArray) -> int | None:
    """Return the fewest decimals that write all `numbers`; None above `_MAX_DECIMAL_COUNT`."""
    return next(
        (
            decimal_count
            for decimal_count in range(_MAX_DECIMAL_COUNT + 1)
            if np.allclose(numbers.round(decimal_count), numbers, rtol=1e-12, atol=0)
        ),
        None,
    )
