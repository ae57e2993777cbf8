"""Parsing of term, year and date columns into keys that are comparable across columns."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from engine.config.study import ColumnType
from engine.core.errors import create_input_error
from engine.core.finding_codes import FindingCode
from engine.core.messages import _
from engine.core.text_normalization import normalize_text
from engine.tables.arrays import BoolArray, FloatArray, IntArray, take_with_fill
from engine.tables.parsing.dates import PLACEHOLDER_CODES, is_placeholder_date
from engine.tables.parsing.terms import AUTUMN_MONTH, Term, list_shifted_names, parse_terms
from engine.tables.table import MISSING_CODE, Column
from engine.tables.user_input import parse_date_input

# The key of a term without a year, such as "T3", is its normalized text.
type TermKey = Term | str

_MAX_TERM_COUNT = 600
_ISO_DATE_PATTERN = re.compile(r"\d{4}-\d\d-\d\d")
_ACADEMIC_YEAR_PATTERN = re.compile(r"\d{4} ?[-/–] ?(?:\d{2}|\d{4})\D")
_DEFAULT_START_MONTHS = (1, 7)
# The start months of a year that begins in autumn, by its number of terms.
_AUTUMN_FIRST_START_MONTHS = {2: (8, 1), 3: (8, 1, 5), 4: (9, 1, 4, 7)}
# The start month of each season, by its `Term.index_in_year`, without and with a winter term.
_SEMESTER_START_MONTHS = {3: 1, 6: 6, 9: 8}
_QUARTER_START_MONTHS = {1: 1, 3: 3, 6: 6, 9: 9}


class ParsedTermColumn(NamedTuple):
    """A column's values as term keys."""

    # Each row's index into `keys` and `term_names`, or MISSING_CODE.
    codes: IntArray
    keys: list[TermKey]
    # The text of each key. Empty if the keys were derived from dates or reduced to years.
    term_names: Sequence[str]

    def count_rows_by_key(self) -> Counter[TermKey]:
        row_count_by_key: Counter[TermKey] = Counter()
        row_counts = np.bincount(self.codes - MISSING_CODE, minlength=len(self.keys) + 1)[1:]
        for key, row_count in zip(self.keys, row_counts.tolist(), strict=True):
            row_count_by_key[key] += row_count
        return row_count_by_key


class TermKeyParser:
    """Parses terms in the scheme of the reference column: the first that holds term names.

    Dates are assigned to terms of that scheme by `start_months`, which are inferred if `None`.
    `full_term_indices` holds the indices in the year of the terms known to be counted.
    `year_offset` is `TermConfig.year_offset`. The key of a season or month has its calendar year.
    """

    def __init__(
        self,
        columns: Sequence[Column],
        start_months: tuple[int, ...] | None,
        full_term_indices: Sequence[int] = (),
        year_offset: int = 0,
    ) -> None:
        self.year_offset = year_offset
        named_columns = [
            column
            for column in columns
            if get_epoch_days(column) is None and len(column.values.levels)
        ]
        self._reference_column = named_columns[0] if named_columns else None
        self._reference_names = _get_term_levels(named_columns[0]) if named_columns else []
        self._scheme = (
            _find_dominant_scheme(parse_terms(self._reference_names)) if named_columns else "number"
        )
        self._has_dates = any(get_epoch_days(column) is not None for column in columns)
        entry_days = get_epoch_days(columns[0])
        if self._reference_column is None:
            self.start_months = start_months or _infer_intake_months(
                np.empty(0) if entry_days is None else entry_days
            )
            self._indices_in_year = list(range(1, len(self.start_months) + 1))
        else:
            self._indices_in_year = self._infer_indices_in_year(
                self._reference_column, start_months
            )
            if start_months and len(full_term_indices) == len(start_months):
                self._indices_in_year = sorted(full_term_indices)
            self.start_months = start_months or self._infer_start_months()

    @property
    def has_seasons(self) -> bool:
        """Whether the terms are named by season or month."""
        return self._scheme in ("season", "month")

    @property
    def reorders_seasons(self) -> bool:
        """Whether `year_offset` puts autumn before the spring that is named for the same year."""
        return self.has_seasons and self.year_offset != 0

    @property
    def has_numbered_terms(self) -> bool:
        """Whether the terms' names give their order within a year, but not their months."""
        return self._reference_column is not None and self._scheme in ("number", "code")

    @property
    def has_year_pairs(self) -> bool:
        """Whether the terms' names state both calendar years, as in "2019/20"."""
        return any(_ACADEMIC_YEAR_PATTERN.search(f"{name} ") for name in self._reference_names[:1])

    def parse_column(self, column: Column) -> ParsedTermColumn:
        """Return the term keys of `column`. Raises `InputError` if its scheme is incompatible."""
        epoch_days = get_epoch_days(column)
        if epoch_days is None:
            names = _get_term_levels(column)
            terms = parse_terms([*names, *self._reference_names])[: len(names)]
            has_regular_terms = not all(term and term.is_module for term in terms)
            if has_regular_terms and self._scheme not in ("year", _find_dominant_scheme(terms)):
                raise self._create_mismatch_error(column.name)
            keys = [self._create_key(term, name) for term, name in zip(terms, names, strict=True)]
            is_reduced_to_years = self._scheme == "year" != _find_dominant_scheme(terms)
            return ParsedTermColumn(column.values.codes, keys, () if is_reduced_to_years else names)
        if len(self._indices_in_year) != len(self.start_months) or self._scheme == "words":
            raise self._create_mismatch_error(column.name)
        present_mask = ~np.isnan(epoch_days)
        epoch_months, inverse_indices = np.unique(
            _convert_days_to_months(epoch_days[present_mask]), return_inverse=True
        )
        codes = np.full(len(epoch_days), MISSING_CODE)
        codes[present_mask] = inverse_indices
        return ParsedTermColumn(
            codes, [self._convert_month_to_term(month) for month in epoch_months.tolist()], ()
        )

    def parse_name(self, name: str) -> TermKey:
        """Return the key of a term name, parsed together with the reference column's names."""
        return self._create_key(parse_terms([name, *self._reference_names])[0], name)

    def parse_term_or_date(self, text: str) -> TermKey:
        """Return the key of the term that `text` names or, for a date, falls in."""
        key = self.parse_name(text)
        if isinstance(key, str) and self._scheme != "words":
            epoch_months = _convert_days_to_months(np.array([parse_date_input(text)]))
            return self._convert_month_to_term(int(epoch_months[0]))
        return key

    def locate_dates_in_terms(self, epoch_days: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return each date's days since its term began, and that term's length; NaN if missing."""
        months = _convert_days_to_months(np.nan_to_num(epoch_days))[:, np.newaxis]
        month_offsets = (months - np.array(self.start_months) + 1) % 12
        start_days, end_days = (
            boundary.astype("datetime64[M]").astype("datetime64[D]").astype(float)
            for boundary in (
                (months - month_offsets).max(axis=1),
                (months - month_offsets + 12).min(axis=1),
            )
        )
        return epoch_days - start_days, end_days - start_days

    def format_start_month(self, term: Term) -> str | None:
        """Return the month in which `term` begins as "2018-08", or `None` if it is not regular."""
        month_by_index = dict(zip(self._indices_in_year, self.start_months, strict=False))
        if (month := month_by_index.get(term.index_in_year)) is None:
            return None
        year = term.year + (month < self.start_months[0])
        return f"{year + (0 if self.has_seasons else self.year_offset)}-{month:02}"

    def format_term(self, term: Term) -> str:
        """Return a name for a term that is in no cell, spelt as in another year if possible."""
        reference_terms = parse_terms(self._reference_names)
        for name, reference_term in zip(self._reference_names, reference_terms, strict=True):
            key = self._create_key(reference_term, name)
            if isinstance(key, Term) and key[1:] == term[1:]:
                for candidate_name in list_shifted_names(name, term.year - key.year):
                    if self.parse_name(candidate_name) == term:
                        return candidate_name
        season = {3: "Spring", 15: "Spring", 9: "Fall"}.get(term.index_in_year)
        for candidate_name in (
            *(f"{season} {term.year + offset}" for offset in (0, -self.year_offset)),
            f"{season} {term.year}/{term.year + 1}",
            *([f"{term.year}{term.index_in_year}"] if term.index_in_year >= 10 else []),
            *(
                f"{name[:1]}{term.year % 100:02}{term.index_in_year}"
                for name in self._reference_names[:1]
            ),
        ):
            if self.parse_name(candidate_name) == term:
                return candidate_name
        return f"{term.year}-{term.index_in_year}" if term.index_in_year else str(term.year)

    def _create_key(self, term: Term | None, name: str) -> TermKey:
        if term is None:
            return normalize_text(name)
        if self.has_seasons and (term.index_in_year >= AUTUMN_MONTH) == (self.year_offset < 0):
            return term._replace(year=term.year + self.year_offset)
        return Term(term.year, 0, "year") if self._scheme == "year" else term

    def _convert_month_to_term(self, epoch_month: int) -> Term:
        """Return the term that contains `epoch_month`, counted from 0 for January 1970."""
        year, month_offset = divmod(1970 * 12 + epoch_month - self.start_months[0] + 1, 12)
        if self._reference_column is not None and not self.has_seasons:
            year -= self.year_offset
        started_term_count = sum(
            (start - self.start_months[0]) % 12 <= month_offset for start in self.start_months
        )
        return Term(year, self._indices_in_year[started_term_count - 1], self._scheme)

    def _infer_indices_in_year(
        self, column: Column, start_months: tuple[int, ...] | None
    ) -> list[int]:
        """Return the sorted `Term.index_in_year` of the regular terms of `column`.

        These are the largest `len(start_months)`, or by default those with at least 5% of the rows.
        """
        row_counts: Counter[int] = Counter()
        for key, row_count in self.parse_column(column).count_rows_by_key().items():
            if isinstance(key, Term) and key.scheme == self._scheme:
                row_counts[key.index_in_year] += row_count
        regular_indices = [
            index
            for index, row_count in row_counts.most_common()
            if 20 * row_count >= row_counts.total()
        ]
        if start_months:
            regular_indices = [index for index, _count in row_counts.most_common(len(start_months))]
        if self._scheme == "number" and regular_indices in ([1], [2]):
            # A year with a single intake still has two terms.
            regular_indices = list(range(1, len(start_months or _DEFAULT_START_MONTHS) + 1))
        elif (
            self._has_dates
            and len(regular_indices) == 1
            and len(start_months or _DEFAULT_START_MONTHS) == 2
        ):
            regular_indices += self._infer_other_semester(regular_indices[0])
        return sorted(regular_indices)

    def _infer_other_semester(self, index_in_year: int) -> list[int]:
        """Return the index of the semester without an intake, or [] if the scheme implies none."""
        if self._scheme == "season":
            spring_index = 15 if self.has_year_pairs else 3
            return {9: [spring_index], spring_index: [9]}.get(index_in_year, [])
        if self._scheme == "number" and index_in_year % 10 == 0:
            return [20 if index_in_year == 10 else 10]
        if self._scheme == "code":
            return [index_in_year - 4 if index_in_year > 5 else index_in_year + 4]
        return []

    def _infer_start_months(self) -> tuple[int, ...]:
        """Return the months that the term names imply, or else evenly spaced months.

        The year begins in autumn for names such as "2019/20" or with a negative `year_offset`, and
        otherwise in January.
        """
        if self._scheme == "season":
            months = [(index - 1) % 12 + 1 for index in self._indices_in_year]
            start_months = _QUARTER_START_MONTHS if 1 in months else _SEMESTER_START_MONTHS
            return tuple(start_months[month] for month in months)
        if self._scheme == "month" or (
            self._scheme == "letter" and max(self._indices_in_year) > len(self._indices_in_year)
        ):
            return tuple((index - 1) % 12 + 1 for index in self._indices_in_year)
        term_count = len(self._indices_in_year)
        if self.has_year_pairs:
            return (9, 2) if term_count == 2 else list_evenly_spaced_months(9, term_count)
        if self.year_offset < 0:
            return list_autumn_first_months(term_count)
        return list_evenly_spaced_months(1, term_count)

    def _create_mismatch_error(self, column_name: str) -> Exception:
        message = _(
            "“{column}” cannot be compared with the terms in “{other}”. Choose columns that write "
            "terms in the same way or, for dates, give one starting month for each term of a year.",
            column=column_name,
            other=self._reference_column.name if self._reference_column else column_name,
        )
        return create_input_error(FindingCode.UNLIKE_TERMS, message)


def list_evenly_spaced_months(first_month: int, term_count: int) -> tuple[int, ...]:
    return tuple(
        (first_month - 1 + 12 * index // term_count) % 12 + 1 for index in range(term_count)
    )


def list_autumn_first_months(term_count: int) -> tuple[int, ...]:
    """Return the usual start months of an academic year of `term_count` terms."""
    return _AUTUMN_FIRST_START_MONTHS.get(term_count) or list_evenly_spaced_months(9, term_count)


def find_stated_times(column: Column) -> BoolArray:
    """Return the rows whose cell is filled, readable or not, with other than a placeholder date."""
    level_mask = [
        not (is_placeholder_date(level) or level.strip() in PLACEHOLDER_CODES)
        for level in column.raw_values.levels
    ]
    return take_with_fill(level_mask, column.raw_values.codes, False).astype(bool)


def get_epoch_days(column: Column) -> FloatArray | None:
    """Return each row's days since 1970-01-01 (NaN if missing), or `None` if not a date column."""
    if column.column_type is ColumnType.DATE:
        return column.numbers
    levels = column.values.levels
    if (
        column.column_type is ColumnType.TERM
        and len(levels)
        and all(map(_ISO_DATE_PATTERN.fullmatch, levels))
    ):
        days = np.array(list(levels), "datetime64[D]").astype(float)
        return take_with_fill(days, column.values.codes, np.nan)
    return None


def _get_term_levels(column: Column) -> list[str]:
    if len(column.values.levels) > _MAX_TERM_COUNT:
        message = _(
            "“{column}” has too many different values to hold terms, and was not read as dates. "
            "Choose another column, or change its type.",
            column=column.name,
        )
        raise create_input_error(FindingCode.NOT_TERMS, message)
    return list(column.values.levels)


def _find_dominant_scheme(terms: Sequence[Term | None]) -> str:
    """Return the most frequent `Term.scheme`, modules apart. An unparsed term is "words"."""
    scheme_counts = Counter(
        term.scheme if term else "words" for term in terms if not (term and term.is_module)
    )
    return max(scheme_counts, key=scheme_counts.__getitem__, default="words")


def _convert_days_to_months(epoch_days: FloatArray) -> IntArray:
    return (
        epoch_days.astype(np.int64).astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)
    )


def _infer_intake_months(epoch_days: FloatArray) -> tuple[int, ...]:
    """Return the first month of each run of months that each have over 1% of the entries.

    A single intake gets a second term six months later. Without distinct intakes, returns
    `_DEFAULT_START_MONTHS`.
    """
    entry_counts = np.bincount(
        _convert_days_to_months(epoch_days[~np.isnan(epoch_days)]) % 12, minlength=12
    )
    intake_mask = 100 * entry_counts > entry_counts.sum()
    start_months = (np.flatnonzero(intake_mask & ~np.roll(intake_mask, 1)) + 1).tolist()
    if not 1 <= len(start_months) <= 4 or intake_mask.sum() > 4 * len(start_months):
        return _DEFAULT_START_MONTHS
    if len(start_months) == 1:
        return tuple(sorted({*start_months, (start_months[0] + 5) % 12 + 1}))
    return tuple(start_months)
