"""Converts a column's number format."""

from engine.storage.schema.common import StoredNumberFormat
from engine.tables.number_format import NumberFormat


def encode_number_format(number_format: NumberFormat | None) -> StoredNumberFormat | None:
    if number_format is None:
        return None
    return StoredNumberFormat(
        is_percentage=number_format.is_percentage,
        decimal_count=number_format.decimal_count,
        prefix=number_format.prefix,
        suffix=number_format.suffix,
    )


def decode_number_format(stored: StoredNumberFormat | None) -> NumberFormat | None:
    if stored is None:
        return None
    return NumberFormat(
        is_percentage=stored.is_percentage,
        decimal_count=stored.decimal_count,
        prefix=stored.prefix,
        suffix=stored.suffix,
    )
