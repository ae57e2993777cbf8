"""Parses a number or a date that the user typed, with the parsers used for cells."""

from collections.abc import Iterable

import numpy as np

from engine.core.errors import create_input_error
from engine.core.finding_codes import FindingCode
from engine.core.messages import Message, _
from engine.tables.arrays import FloatArray
from engine.tables.cells import RawCells
from engine.tables.parsing.dates import DateCandidates
from engine.tables.parsing.numbers import NumberCandidates


def parse_number_input(text: str) -> float:
    """Return the number in `text`. Raise InputError if it is invalid or ambiguous."""
    message = _(
        "“{text}” cannot be read as one number. Write it without a thousands mark, as 1500 or 3.5.",
        text=text,
    )
    return _require_unique_value(
        _create_single_cell(text).parse_cached(NumberCandidates).values_by_decimal_mark.values(),
        message,
    )


def parse_date_input(text: str) -> float:
    """Return the date in days since 1970-01-01. Raise InputError if it is invalid or ambiguous."""
    message = _(
        "“{text}” cannot be read as one date. Write the year first, as 2024-12-31.", text=text
    )
    return _require_unique_value(
        _create_single_cell(text).parse_cached(DateCandidates).days_by_date_order.values(), message
    )


def _create_single_cell(text: str) -> RawCells:
    return RawCells.from_codes(np.zeros(1, np.int32), [text.strip() or "?"])


def _require_unique_value(candidates: Iterable[FloatArray], error_message: Message) -> float:
    values = {float(candidate[0]) for candidate in candidates if not np.isnan(candidate[0])}
    if len(values) != 1:
        raise create_input_error(FindingCode.UNREADABLE_LIMIT, error_message)
    return values.pop()
