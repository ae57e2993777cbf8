"""Combines a year column and a period column, such as the semester, into a term column."""

import re
from collections.abc import Iterator, Mapping

import numpy as np

from engine.core.text_normalization import normalize_text
from engine.tables.arrays import BoolArray
from engine.tables.cells import RawCells
from engine.tables.parsing.markers import is_missing_marker
from engine.tables.parsing.terms import parse_terms
from engine.tables.table import MISSING_CODE

_YEAR_WORDS = frozenset(("year", "yr", "ano", "anio", "anho"))
_SEMESTER_WORDS = frozenset(
    ("semester", "semestre", "sem", "term", "periodo", "period", "cuatrimestre")
)
_QUARTER_WORDS = frozenset(("quarter", "trimester", "trimestre"))
_STOP_WORDS = frozenset(
    ("of", "de", "del", "do", "da", "academic", "academico", "lectivo", "letivo")
)
_MAX_DISTINCT_TEXT_COUNT = 100
_NAME_SEPARATOR, _MISSING_PERIOD_SUFFIX = " + ", ": ?"


def combine_term_columns(columns: Mapping[str, RawCells]) -> Iterator[tuple[str, str, RawCells]]:
    """Yield the name, the year column's name and the cells of each combined term column.

    A year column and a period column are paired if the other words of their names are equal.
    """
    words_by_name = {
        name: frozenset(re.findall(r"[a-z]+|[0-9]+", normalize_text(name))) for name in columns
    }
    year_names_by_qualifier = {
        words - _YEAR_WORDS - _STOP_WORDS: name
        for name, words in words_by_name.items()
        if words & _YEAR_WORDS
    }
    for period_name, words in words_by_name.items():
        year_name = (
            year_names_by_qualifier.get(words - _SEMESTER_WORDS - _QUARTER_WORDS - _STOP_WORDS)
            if words & (_SEMESTER_WORDS | _QUARTER_WORDS)
            else None
        )
        if year_name is None or (name := f"{year_name}{_NAME_SEPARATOR}{period_name}") in columns:
            continue
        if cells := _combine_year_and_period(
            columns[year_name], columns[period_name], 4 if words & _QUARTER_WORDS else 3
        ):
            yield name, year_name, cells


def is_year_component(column_name: str, term_column_name: str) -> bool:
    """Return whether `column_name` is the year column of a combined term column."""
    return term_column_name.startswith(f"{column_name}{_NAME_SEPARATOR}")


def is_term_component(column_name: str, term_column_name: str) -> bool:
    """Return whether `column_name` is the year or period column of a combined term column."""
    return is_year_component(column_name, term_column_name) or term_column_name.endswith(
        f"{_NAME_SEPARATOR}{column_name}"
    )


def _combine_year_and_period(
    year_cells: RawCells, period_cells: RawCells, max_periods_per_year: int
) -> RawCells | None:
    """Return the combined cells, or None unless every pair is a calendar term.

    A "semester" that goes up to ten counts the student's own terms, and is not a calendar period.
    """
    if max(len(year_cells.texts), len(period_cells.texts)) > _MAX_DISTINCT_TEXT_COUNT:
        return None
    has_year_mask = _build_non_missing_mask(year_cells)
    period_code_count = len(period_cells.texts) + 1
    period_codes = np.where(
        _build_non_missing_mask(period_cells), period_cells.codes, period_code_count - 1
    )
    pair_codes, entry_codes = np.unique(
        (year_cells.codes * period_code_count + period_codes)[has_year_mask], return_inverse=True
    )
    # A year without a period gets a suffix that makes the term parser report it as invalid.
    suffixes = [
        *(f"-{_strip_zero_decimals(text)}" for text in period_cells.texts),
        _MISSING_PERIOD_SUFFIX,
    ]
    texts = [
        _strip_zero_decimals(year_cells.texts[pair_code // period_code_count])
        + suffixes[pair_code % period_code_count]
        for pair_code in pair_codes.tolist()
    ]
    terms = parse_terms([text for text in texts if not text.endswith(_MISSING_PERIOD_SUFFIX)])
    validity_flags = (
        term
        and term.scheme != "year"
        and (term.scheme != "number" or term.index_in_year <= max_periods_per_year)
        for term in terms
    )
    if not terms or not all(validity_flags):
        return None
    codes = np.full(len(has_year_mask), MISSING_CODE, np.int32)
    codes[has_year_mask] = entry_codes
    return RawCells.from_codes(codes, texts)


def _build_non_missing_mask(cells: RawCells) -> BoolArray:
    entry_mask = np.array([*(not is_missing_marker(text) for text in cells.texts), False])
    return entry_mask[cells.codes]


def _strip_zero_decimals(text: str) -> str:
    return re.sub(r"[.,]0+$", "", text.strip())
