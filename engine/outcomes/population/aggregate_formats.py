"""The number format that an aggregate inherits from its input column."""

from dataclasses import replace

import numpy as np

from engine.config.study import AggregateFunction, AggregateSpec
from engine.outcomes.population.detail_aggregator import DetailAggregator
from engine.tables.arrays import FloatArray
from engine.tables.inference.number_formats import get_number_format
from engine.tables.number_format import NumberFormat

_SHARE_FORMAT = NumberFormat(is_percentage=True, decimal_count=0)


def derive_aggregate_format(
    aggregator: DetailAggregator, spec: AggregateSpec, numbers: FloatArray
) -> NumberFormat | None:
    """Return the format of the aggregate `numbers`, or None if they are plain numbers."""
    if spec.statistic is AggregateFunction.SHARE:
        return _SHARE_FORMAT
    if spec.statistic is AggregateFunction.RATIO:
        # Credits earned over attempted is a share, whereas grade points over credits is not.
        is_share = np.count_nonzero(numbers > 1) <= 0.01 * np.count_nonzero(numbers >= 0)
        return _SHARE_FORMAT if is_share else None
    if (
        spec.column is None
        or spec.statistic is AggregateFunction.COUNT
        or spec.column in aggregator.aggregation.points
    ):
        return None
    input_format = get_number_format(aggregator.detail_table.get_column(spec.column))
    decimal_count = input_format.decimal_count
    if (
        spec.statistic is AggregateFunction.MEAN
        and decimal_count in (0, 1)
        and not (input_format.is_percentage or input_format.prefix or input_format.suffix == "%")
    ):
        # A mean lies between the steps of its input's scale.
        return replace(input_format, decimal_count=decimal_count + 1)
    return input_format
