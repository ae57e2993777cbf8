"""Formatting of feature values in the source column's units."""

import math
from datetime import date, timedelta

from engine.config.study import ColumnType
from engine.core.messages import Text, _
from engine.pipeline.dataset import Feature
from engine.tables.inference.number_formats import format_unit_suffix
from engine.tables.number_format import NumberFormat


def format_feature_value(feature: Feature, value: float) -> Text:
    """Format a non-NaN `value` without rounding it: a level index, days since 1970, or a number."""
    if feature.levels is not None:
        return feature.levels[int(value)]
    if feature.column_type is ColumnType.DATE:
        return (date(1970, 1, 1) + timedelta(days=math.floor(value))).isoformat()
    number_format = _get_feature_format(feature)
    return _format_number(_scale_number(value, number_format), number_format, None)


def format_rounded_value(feature: Feature, value: float) -> Text:
    """Format a non-NaN `value` with its column's decimals, or else with about three digits."""
    if feature.levels is not None or feature.column_type is ColumnType.DATE:
        return format_feature_value(feature, value)
    number_format = _get_feature_format(feature)
    number, decimal_count = _scale_number(value, number_format), number_format.decimal_count
    if number_format == NumberFormat(decimal_count=0) and not number.is_integer():
        # The study had only whole numbers, but this value is from another file.
        decimal_count = None
    if decimal_count is not None:
        return _format_number(round(number, decimal_count), number_format, decimal_count)
    number = round(number, 2) if abs(number) >= 1 else float(f"{number:.3g}")
    return _format_number(number, number_format, None)


def _get_feature_format(feature: Feature) -> NumberFormat:
    return feature.number_format or NumberFormat(suffix=format_unit_suffix(feature.unit))


def _scale_number(value: float, number_format: NumberFormat) -> float:
    return float(f"{value * 100:.12g}" if number_format.is_percentage else value)


def _format_number(number: float, number_format: NumberFormat, decimal_count: int | None) -> Text:
    """Write a displayed `number`, with `decimal_count` decimals or, if None, as many as it has."""
    prefix = number_format.prefix
    suffix = "%" if number_format.is_percentage else number_format.suffix
    if prefix and number < 0:
        prefix, number = f"-{prefix}", -number
    digits: Text
    if decimal_count:
        digits = _("{value:.{decimals}f}", value=number, decimals=str(decimal_count))
    elif number.is_integer() and abs(number) < 10_000 and not (prefix or suffix):
        # Years and codes must not get a thousands separator.
        digits = str(int(number))
    else:
        digits = _("{value}", value=number)
    if not (prefix or suffix):
        return digits
    return _("{prefix}{value}{suffix}", prefix=prefix, value=digits, suffix=suffix)


def round_cut_point(lower_bound: float, upper_bound: float) -> float:
    """Return the number with the fewest digits in [`lower_bound`, `upper_bound`).

    It is more readable than a midpoint, and avoids printing one student's exact value.
    """
    for digits in range(-12, 13):
        cut_point = round(lower_bound, digits)
        if cut_point < lower_bound:
            cut_point = round(cut_point + 10.0**-digits, digits)
        if lower_bound <= cut_point < upper_bound:
            return cut_point + 0.0  # Never minus zero.
    return lower_bound
