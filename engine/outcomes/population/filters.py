"""Evaluation of row filters."""

import numpy as np

from engine.config.inclusion import FilterConfig
from engine.core.errors import create_input_error
from engine.core.finding_codes import FindingCode
from engine.core.messages import _
from engine.core.text_normalization import normalize_text
from engine.outcomes.rules.values import match_rows
from engine.tables.arrays import BoolArray, FloatArray, take_with_fill
from engine.tables.parsing.terms import parse_terms
from engine.tables.table import Column
from engine.tables.user_input import parse_date_input, parse_number_input
from engine.timeline.term_keys import get_epoch_days


def evaluate_filter(column: Column, row_filter: FilterConfig) -> BoolArray:
    """Return the mask of rows that `row_filter` keeps. A missing value is in no range.

    Raises `InputError` if a listed value is in no row, or a limit is not comparable with `column`.
    """
    if row_filter.values:
        match_mask = match_rows(column, row_filter.values)
    else:
        match_mask = np.ones(len(column.missing_mask), bool)
        for limit, sign in ((row_filter.lowest, 1), (row_filter.highest, -1)):
            if limit is not None:
                match_mask &= sign * _compare_to_limit(column, limit) >= 0
    return np.not_equal(match_mask, row_filter.exclude)


def _compare_to_limit(column: Column, limit: float | str) -> FloatArray:
    """Return a number per row: positive above `limit`, 0 at it, negative below, NaN if missing."""
    limit_text = limit if isinstance(limit, str) else f"{limit:.15g}"
    if (epoch_days := get_epoch_days(column)) is not None:
        if len(limit_text) == 4 and limit_text.isdigit():
            years = np.nan_to_num(epoch_days).astype("datetime64[D]").astype("datetime64[Y]")
            offsets: FloatArray = np.where(
                np.isnan(epoch_days), np.nan, years.astype(int) + 1970 - int(limit_text)
            )
            return offsets
        return np.floor(epoch_days) - parse_date_input(limit_text)
    if column.numbers is not None:
        return column.numbers - (parse_number_input(limit) if isinstance(limit, str) else limit)
    return take_with_fill(_compare_levels_to_limit(column, limit_text), column.values.codes, np.nan)


def _compare_levels_to_limit(column: Column, limit: str) -> FloatArray:
    """Compare each level of an ordered or term column with `limit`, as `_compare_to_limit` does."""
    levels = list(column.values.levels) if column.is_ordered else []
    limit_term, *terms = parse_terms([limit, *levels])
    for level_index, (level, term) in enumerate(zip(levels, terms, strict=True)):
        if normalize_text(level) == normalize_text(limit) or (limit_term and term == limit_term):
            offsets: FloatArray = np.arange(len(levels), dtype=float) - level_index
            return offsets
    if limit_term and any(terms):
        # A limit that is only a year equals every term of that year.
        field_count = 1 if limit_term.scheme == "year" else 2
        limit_prefix = limit_term[:field_count]
        return np.array(
            [
                (term[:field_count] > limit_prefix) - (term[:field_count] < limit_prefix)
                if term
                else np.nan
                for term in terms
            ]
        )
    message = _(
        "“{limit}” has no place among the values of “{column}”. A range needs numbers, dates, "
        "terms or values in an order; otherwise choose the values one by one.",
        limit=limit,
        column=column.name,
    )
    raise create_input_error(FindingCode.NO_RANGE, message)
