"""Inference of a column's type from its name and values."""

import re

import numpy as np

from engine.config.study import ColumnType
from engine.core.text_normalization import normalize_text
from engine.tables.arrays import FloatArray
from engine.tables.cells import RawCells
from engine.tables.inference.name_hints import NameHints
from engine.tables.parsing.dates import (
    DateCandidates,
    convert_numbers_to_epoch_days,
    detect_date_format,
)
from engine.tables.parsing.keys import SCIENTIFIC_NOTATION_PATTERN
from engine.tables.parsing.markers import is_not_applicable, parse_boolean_values
from engine.tables.parsing.numbers import NumberCandidates, detect_number_format
from engine.tables.parsing.scales import parse_range
from engine.tables.parsing.terms import parse_terms

# The minimum share of filled cells that must parse as a type for the column to have that type.
MIN_PARSABLE_FRACTION = 0.8
_MAX_TERM_COUNT = 600
_MAX_CATEGORY_LEVEL_COUNT = 50
# Excel serials for 2005 to 2035. Other quantities rarely stay within a ten-year span of this range.
_RECENT_DATE_SERIAL_RANGE = (38_353, 49_674)
_DIGITS_SHAPE = re.compile(r"\s*'?[01]+(?:[.,][01])?\s*")
_CODE_SHAPE = re.compile(r"\s*[\w#][\w.\-]*\s*")
_EMAIL_SHAPE = re.compile(r"\s*[^@\s]+@[^@\s]+\.\w+\s*")
_PERSON_NAME_SHAPE = re.compile(r"\s*[^\W\d_]+(?:[ ,.'’-]+[^\W\d_]+){1,6}\.?\s*")
_THREE_NUMBERS_SHAPE = re.compile(r"[01]+(?:[^01]+[01]+){2}")


def infer_column_type(column_name: str, cells: RawCells) -> ColumnType:
    """Infer the type of a column. Missing markers must already be removed from `cells`."""
    if not cells.filled_count:
        return ColumnType.TEXT
    hints = NameHints(column_name)
    applicable_cells = cells.clear_entries(cells.match_shapes(is_not_applicable))
    if cells.has_matching_share(_EMAIL_SHAPE.fullmatch, MIN_PARSABLE_FRACTION) or (
        hints.is_student_identifier and _is_student_identifier(cells)
    ):
        return ColumnType.IDENTIFIER
    if _has_rounded_identifiers(hints, cells):
        return ColumnType.IDENTIFIER
    if _is_term_column(hints, applicable_cells):
        return ColumnType.TERM
    if applicable_cells.has_matching_share(
        detect_date_format, MIN_PARSABLE_FRACTION / 2
    ) and _is_date_column(applicable_cells):
        return (
            ColumnType.TERM
            if hints.is_term and len(cells.texts) <= _MAX_CATEGORY_LEVEL_COUNT
            else ColumnType.DATE
        )
    if applicable_cells.has_matching_share(detect_number_format, 0.5) and (
        numeric_type := _infer_numeric_column_type(hints, applicable_cells)
    ):
        return numeric_type
    return _infer_string_column_type(hints, cells)


def _is_student_identifier(cells: RawCells) -> bool:
    """Return whether the values of a column named like a student identifier are identifiers.

    This rejects a "Matrícula" column of fees, or a "Student" column of "new" and "returning".
    """
    distinct_count = len(cells.texts)
    if distinct_count <= 30 and distinct_count < max(
        0.2 * cells.filled_count, min(cells.filled_count, 3)
    ):
        return False
    if distinct_count <= 8 and parse_boolean_values(set(map(normalize_text, cells.texts))):
        return False
    if not cells.has_matching_share(detect_number_format, MIN_PARSABLE_FRACTION):
        return True
    if cells.has_matching_share(
        lambda shape: (number_format := detect_number_format(shape)) and number_format.is_currency,
        0.5,
    ):
        return False
    numbers = np.fmax(*cells.parse_cached(NumberCandidates).values_by_decimal_mark.values())
    has_repeated_round_values = distinct_count < 0.9 * cells.filled_count and _is_mostly_multiples(
        numbers, 50
    )
    return not (has_repeated_round_values or np.mean(numbers % 1 > 0) > 0.2)


def _has_rounded_identifiers(hints: NameHints, cells: RawCells) -> bool:
    """Return whether the column holds long identifiers that Excel wrote as 2.02100E+11."""
    if hints.is_student_identifier or hints.is_identifier:
        return bool(cells.match_shapes(SCIENTIFIC_NOTATION_PATTERN.fullmatch).any()) and (
            _has_long_numbers(cells, 0)
        )
    return (
        not hints.is_quantity
        and cells.has_matching_share(SCIENTIFIC_NOTATION_PATTERN.fullmatch, MIN_PARSABLE_FRACTION)
        and _has_long_numbers(cells, MIN_PARSABLE_FRACTION)
    )


def _has_long_numbers(cells: RawCells, min_share: float) -> bool:
    """Return whether over `min_share` of the rows have an exponent that means 8 digits or more."""
    matches = map(SCIENTIFIC_NOTATION_PATTERN.fullmatch, cells.texts.tolist())
    long_mask = np.array([bool(match and int(match[3]) >= 7) for match in matches])
    return cells.compute_row_share(long_mask) > min_share


def _is_term_column(hints: NameHints, cells: RawCells) -> bool:
    if len(cells.texts) > _MAX_TERM_COUNT or not cells.has_matching_share(
        re.compile("[01]{2}").search, MIN_PARSABLE_FRACTION
    ):
        return False
    terms = parse_terms(cells.texts.tolist())
    if (
        cells.compute_row_share(np.array([term is not None for term in terms]))
        < MIN_PARSABLE_FRACTION
    ):
        return False
    scheme_index_pairs = {
        (term.scheme, term.index_in_year) for term in terms if term and not term.is_module
    }
    if len(scheme_index_pairs) > (15 if hints.is_term else 6):
        return False
    if hints.is_term or not cells.has_matching_share(detect_number_format, MIN_PARSABLE_FRACTION):
        return True
    # Without a name hint, plain numbers must follow a typical term pattern: 20201, 2020.2, 202010.
    has_typical_indices = all(
        scheme == "number" and (0 <= term_index <= 4 or term_index % 10 == 0)
        for scheme, term_index in scheme_index_pairs
    )
    years = {term.year for term in terms if term}
    has_dense_years = max(years) - min(years) < 3 * len(years) + 5
    return (
        has_typical_indices
        and has_dense_years
        and any(term_index for _, term_index in scheme_index_pairs)
        and not hints.is_quantity
    )


def _is_date_column(cells: RawCells) -> bool:
    date_mask = ~np.isnan(np.fmax(*cells.parse_cached(DateCandidates).days_by_date_order.values()))
    serial_mask = ~np.isnan(
        convert_numbers_to_epoch_days(
            cells.parse_cached(NumberCandidates).values_by_decimal_mark["."]
        )
    )
    return cells.compute_row_share(date_mask | serial_mask) >= MIN_PARSABLE_FRACTION


def _infer_numeric_column_type(hints: NameHints, cells: RawCells) -> ColumnType | None:
    """Infer the type of a column of mostly numbers, or return None to treat it as strings."""
    candidates = cells.parse_cached(NumberCandidates)
    numbers = np.fmax(*candidates.values_by_decimal_mark.values())
    number_mask = ~np.isnan(numbers)
    non_numeric_texts = cells.texts[~number_mask]
    if len(non_numeric_texts) and len(numbers) <= 15 and all(map(parse_range, non_numeric_texts)):
        return ColumnType.CATEGORY  # 1, 2, 3, "4 or more"
    # A column of grades stays numeric despite a few distinct codes such as "absent".
    if cells.compute_row_share(number_mask) < MIN_PARSABLE_FRACTION and (
        number_mask.sum() < 10 or len(non_numeric_texts) > 5
    ):
        return None
    unknown_units = {
        number_format.canonical_unit
        for number_format, _ in candidates.unit_groups
        if not number_format.has_known_unit
    }
    has_mostly_units = (
        sum(
            cells.entry_row_counts[entry_indices].sum()
            for _, entry_indices in candidates.unit_groups
        )
        > cells.filled_count / 2
    )
    if has_mostly_units and len(unknown_units) > 1 and number_mask.sum() <= 3 * len(unknown_units):
        return None  # "1 low", "2 high"
    numbers = numbers[number_mask]
    row_count = int(cells.entry_row_counts[number_mask].sum())
    if (
        hints.is_date
        and np.mean(~np.isnan(convert_numbers_to_epoch_days(numbers))) >= MIN_PARSABLE_FRACTION
    ):
        return ColumnType.DATE
    if (
        candidates.unit_groups
        or (numbers % 1 != 0).any()
        or not cells.has_matching_share(_DIGITS_SHAPE.fullmatch, 0.5)
    ):
        return ColumnType.NUMBER
    if numbers.min() > 19e6 and not np.isnan(convert_numbers_to_epoch_days(numbers)).any():
        return ColumnType.IDENTIFIER if hints.is_identifier else ColumnType.DATE
    is_zero_padded = cells.match_shapes(re.compile(r"\s*'?0[01]{2}").match).any()
    return _infer_integer_column_type(hints, np.unique(numbers), row_count, bool(is_zero_padded))


def _infer_integer_column_type(
    hints: NameHints, distinct_values: FloatArray, row_count: int, is_zero_padded: bool
) -> ColumnType:
    """Classify an integer column as identifier, category, date or number.

    `distinct_values` is sorted in ascending order, and `row_count` counts the numeric rows.
    """
    distinct_count = len(distinct_values)
    minimum, maximum = distinct_values[0], distinct_values[-1]
    if minimum >= 0 and maximum <= 1:
        return ColumnType.NUMBER
    is_nearly_unique = distinct_count >= 0.9 * row_count
    if is_nearly_unique and (
        is_zero_padded or (hints.is_identifier and (row_count >= 10 or not hints.is_category))
    ):
        return ColumnType.IDENTIFIER
    if is_zero_padded or hints.is_category:
        return ColumnType.CATEGORY
    if (
        distinct_count == row_count >= 20
        and minimum in (0, 1)
        and maximum - minimum + 1 == row_count
    ):
        return ColumnType.IDENTIFIER  # a row counter
    if hints.is_quantity or minimum < 0 or _is_mostly_multiples(distinct_values, 5):
        return ColumnType.NUMBER
    # Student identifiers are issued from a narrow range, whereas amounts vary widely.
    has_narrow_range = minimum >= 1e5 and maximum < 2 * minimum
    is_dense_sequence = (
        maximum - minimum < 3 * distinct_count and minimum >= 1000 and distinct_count == row_count
    )
    if (
        is_nearly_unique
        and row_count >= 20
        and (minimum >= 1e7 or is_dense_sequence or has_narrow_range)
    ):
        return ColumnType.IDENTIFIER
    if (
        distinct_count >= 10
        and _RECENT_DATE_SERIAL_RANGE[0] <= minimum
        and maximum <= min(_RECENT_DATE_SERIAL_RANGE[1], minimum + 4000)
    ):
        return ColumnType.DATE
    # A few large, widely spaced values that each occur in many rows are category codes.
    is_year_range = minimum >= 1900 and maximum <= 2100
    is_sparse = (
        np.median(distinct_values) >= 1000
        and maximum - minimum > 20 * distinct_count
        and not is_year_range
    )
    has_few_levels = 3 <= distinct_count <= min(_MAX_CATEGORY_LEVEL_COUNT, row_count / 10)
    return ColumnType.CATEGORY if is_sparse and has_few_levels else ColumnType.NUMBER


def _is_mostly_multiples(numbers: FloatArray, divisor: int) -> bool:
    """Return whether more than 60% of `numbers` are multiples of `divisor`."""
    return bool(np.mean(numbers % divisor == 0) > 0.6)


def _infer_string_column_type(hints: NameHints, cells: RawCells) -> ColumnType:
    """Classify a non-numeric column as identifier, free text or category."""
    row_count = cells.filled_count
    distinct_count = (
        len(cells.texts) if len(cells.texts) > 5000 else len(set(map(normalize_text, cells.texts)))
    )
    is_nearly_unique = distinct_count >= 0.9 * row_count and row_count >= 3
    if cells.has_matching_share(
        lambda shape: _CODE_SHAPE.fullmatch(shape) and re.search("[01]", shape), 0.9
    ):
        has_identifier_shape = cells.has_matching_share(
            re.compile(r"[^\W\d_]|[01]{4}|[01]{3}\.").search, 0.9
        )
        if has_identifier_shape and (is_nearly_unique or distinct_count > max(500, row_count / 20)):
            return ColumnType.IDENTIFIER
    has_high_cardinality = (
        distinct_count >= (10 if hints.is_identifier else 20)
        and distinct_count > row_count / 2
        and not hints.is_category
    )
    if (
        (is_nearly_unique or hints.is_identifier)
        and has_high_cardinality
        and cells.has_matching_share(_is_person_name, MIN_PARSABLE_FRACTION)
    ):
        return ColumnType.IDENTIFIER
    if is_nearly_unique and row_count >= 20 and hints.is_identifier:
        return ColumnType.IDENTIFIER
    if distinct_count > _MAX_CATEGORY_LEVEL_COUNT and distinct_count > row_count / 2:
        return ColumnType.TEXT
    if hints.is_free_text and distinct_count > min(_MAX_CATEGORY_LEVEL_COUNT, row_count / 3):
        return ColumnType.TEXT
    if distinct_count > min(15, row_count / 2) and cells.has_matching_share(
        _THREE_NUMBERS_SHAPE.search, 0.5
    ):
        return ColumnType.TEXT  # answers that allocate weights to options
    has_mostly_sentences = cells.has_matching_share(lambda shape: len(shape.split()) >= 6, 0.5)
    return (
        ColumnType.TEXT
        if has_mostly_sentences and distinct_count > 0.7 * row_count
        else ColumnType.CATEGORY
    )


def _is_person_name(shape: str) -> bool:
    capitalized_word_count = sum(word[0].isupper() for word in shape.split())
    return capitalized_word_count >= 2 and bool(_PERSON_NAME_SHAPE.fullmatch(shape))
