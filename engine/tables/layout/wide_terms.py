"""Unpivots a table with a column for each term into a row for each student and term attended."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from engine.core.text_normalization import normalize_text
from engine.tables.arrays import BoolArray, IntArray
from engine.tables.cells import RawCells, factorize_values
from engine.tables.inference.name_hints import NameHints
from engine.tables.layout.header import deduplicate_names
from engine.tables.parsing.markers import is_missing_value, parse_boolean_values
from engine.tables.parsing.terms import Term, extract_term_text, parse_terms
from engine.tables.table import MISSING_CODE
from engine.tables.vocabulary import (
    DROPOUT_PATTERN,
    STATUS_PATTERN,
    StatusPolarity,
    classify_polarity,
    find_leave_statuses,
    matches_only,
    normalize_words,
)

_TERM_NAME, _VALUE_NAME, _STATUS_NAME = "Term", "Value", "Status"
_ZERO_SHAPE = re.compile(r"\s*0(?:[.,]1+)?\s*%?\s*")
_NUMBER_SHAPE = re.compile(r"\s*[01][01.,]*\s*%?\s*")
_MAX_STATUS_COUNT = 20
_MAX_YEAR_GAP = 3
_MIN_ABSENT_SHARE = 0.03


class Attendance(NamedTuple):
    """Masks of shape (student count, term count)."""

    # A value other than a blank, a zero, "no" or an exit status.
    attended_mask: BoolArray
    # Only zeros, which may or may not mean that the student was enrolled.
    zero_mask: BoolArray
    # Whether the data shows that a term of zeros is an absence; None if it is ambiguous.
    zero_is_absent: bool | None


@dataclass(frozen=True)
class WideTable:
    """The columns of a table whose headings hold terms."""

    cells_by_name: Mapping[str, RawCells]
    # In chronological order.
    term_texts: tuple[str, ...]
    # For each measure, such as "GPA" or "", its column name by index into `term_texts`.
    names_by_measure: Mapping[str, Mapping[int, str]]

    @property
    def term_column_names(self) -> list[str]:
        return [name for names in self.names_by_measure.values() for name in names.values()]

    @property
    def static_cells(self) -> dict[str, RawCells]:
        """The columns that do not belong to a term."""
        term_names = set(self.term_column_names)
        return {name: cells for name, cells in self.cells_by_name.items() if name not in term_names}

    @property
    def has_student_key(self) -> bool:
        """Whether a static column identifies the rows, allowing for a few repeated students."""
        return any(
            len(cells.texts) >= 0.9 * len(cells.codes)
            and (index == 0 or NameHints(name).is_student_identifier)
            for index, (name, cells) in enumerate(self.static_cells.items())
        )

    @property
    def has_outcome_column(self) -> bool:
        """Whether the name or the values of a static column say who left."""
        return any(
            classify_polarity(name) is StatusPolarity.LEFT
            or matches_only(normalize_words(name), STATUS_PATTERN)
            or (
                len(cells.texts) <= _MAX_STATUS_COUNT
                and (
                    classify_polarity(name) is not None
                    or StatusPolarity.LEFT in map(classify_polarity, cells.texts)
                )
            )
            for name, cells in self.static_cells.items()
        )

    def has_absences(self) -> bool:
        """Return whether terms are unattended in runs, as before entry and after leaving."""
        absent_mask = ~self.compute_attendance().attended_mask
        return bool(absent_mask.mean() >= _MIN_ABSENT_SHARE) and _has_runs(absent_mask)

    def compute_attendance(self) -> Attendance:
        """Classify each student and term.

        A "no" for enrolment outranks the other measures. So does an exit status, except beside a
        nonzero number, or where a withdrawal is the student's first record.
        """
        shape = len(next(iter(self.cells_by_name.values())).codes), len(self.term_texts)
        value_mask, zero_mask, number_mask = np.zeros((3, *shape), bool)
        denied_mask, exit_mask, withdrawal_mask = np.zeros((3, *shape), bool)
        for measure, names in self.names_by_measure.items():
            texts = self._get_status_texts(names)
            booleans = parse_boolean_values(set(map(normalize_text, texts)))
            is_flag = bool(texts) and all(normalize_text(text) in booleans for text in texts)
            polarity = classify_polarity(measure)
            is_enrolment = len(self.names_by_measure) == 1 or polarity is StatusPolarity.STAYED
            negative_texts = {text for text in texts if booleans.get(normalize_text(text)) is False}
            exit_texts = {text for text in texts if classify_polarity(text) is StatusPolarity.LEFT}
            exit_texts |= set(find_leave_statuses(texts))
            withdrawal_texts = {
                text for text in exit_texts if DROPOUT_PATTERN.search(normalize_words(text))
            }
            if is_flag and polarity is StatusPolarity.LEFT:
                exit_texts, negative_texts = set(texts) - negative_texts, set()
            elif is_flag and is_enrolment:
                exit_texts = negative_texts
            elif not is_flag:
                negative_texts = set()
            for term_index, name in names.items():
                cells = self.cells_by_name[name]
                zero_entry_mask = cells.match_shapes(_ZERO_SHAPE.fullmatch)
                zero_entry_mask[zero_entry_mask] = [
                    not re.search("[1-9]", text) for text in cells.texts[zero_entry_mask]
                ]
                if is_flag:
                    zero_entry_mask = _match_texts(cells, negative_texts)
                value_entry_mask = ~zero_entry_mask & ~cells.match_shapes(is_missing_value)
                value_mask[:, term_index] |= cells.build_row_mask(value_entry_mask)
                zero_mask[:, term_index] |= cells.build_row_mask(zero_entry_mask)
                if not is_flag:
                    number_mask[:, term_index] |= cells.build_row_mask(
                        value_entry_mask & cells.match_shapes(_NUMBER_SHAPE.fullmatch)
                    )
                if exit_texts:
                    row_mask = cells.build_row_mask(_match_texts(cells, exit_texts))
                    is_denial = is_flag and polarity is not StatusPolarity.LEFT
                    (denied_mask if is_denial else exit_mask)[:, term_index] |= row_mask
                    if not is_denial:
                        withdrawal_mask[:, term_index] |= row_mask & (
                            is_flag or cells.build_row_mask(_match_texts(cells, withdrawal_texts))
                        )
        first_record_mask = (value_mask & ~denied_mask & ~exit_mask | withdrawal_mask).cumsum(
            1
        ) == 1
        denied_mask |= exit_mask & ~number_mask & ~(withdrawal_mask & first_record_mask)
        value_mask &= ~denied_mask
        zero_mask &= ~value_mask & ~denied_mask
        return Attendance(value_mask, zero_mask, _infer_zero_is_absent(value_mask, zero_mask))

    def unpivot(self, attended_mask: BoolArray) -> tuple[IntArray, dict[str, RawCells]]:
        """Return the wide row index of each long row, and the term and measure columns by name."""
        row_indices, term_indices = np.nonzero(attended_mask)
        row_count = len(attended_mask)
        term_cells = RawCells.from_codes(
            np.arange(len(self.term_texts), dtype=np.int32), self.term_texts
        )
        names, columns = [_TERM_NAME], [term_cells.take_rows(term_indices)]
        for measure, names_by_term in self.names_by_measure.items():
            stacked_cells = RawCells.concatenate_columns(
                [
                    self.cells_by_name[names_by_term[term_index]]
                    if term_index in names_by_term
                    else RawCells.create_blank(row_count)
                    for term_index in range(len(self.term_texts))
                ]
            )
            is_status = any(map(classify_polarity, self._get_status_texts(names_by_term)))
            names.append(measure or (_STATUS_NAME if is_status else _VALUE_NAME))
            columns.append(
                _merge_equal_entries(
                    stacked_cells.take_rows(term_indices * row_count + row_indices)
                )
            )
        unique_names = deduplicate_names(names, self.static_cells)
        return row_indices, dict(zip(unique_names, columns, strict=True))

    def _get_status_texts(self, names: Mapping[int, str]) -> list[str]:
        """Return the distinct values of a measure, or [] if they are too many to be statuses."""
        texts: set[str] = set()
        for name in names.values():
            texts.update(self.cells_by_name[name].texts[: 2 * _MAX_STATUS_COUNT].tolist())
        if len(texts) > _MAX_STATUS_COUNT:
            return []
        return [text for text in texts if not is_missing_value(text)]


def find_wide_table(cells_by_name: Mapping[str, RawCells]) -> WideTable | None:
    """Return the table's term columns, or None unless a measure has two or more terms."""
    headings = list(_iter_term_headings(list(cells_by_name)))
    terms = parse_terms([term_text for _name, _measure, term_text in headings])
    measure_by_key: dict[str, str] = {}
    text_by_term: dict[Term, str] = {}
    names_by_measure: dict[str, dict[Term, str]] = {}
    for (name, measure, term_text), term in zip(headings, terms, strict=True):
        if term:
            measure_name = measure_by_key.setdefault(normalize_text(measure), measure)
            if names_by_measure.setdefault(measure_name, {}).setdefault(term, name) != name:
                return None
            text_by_term.setdefault(term, term_text)
    series_terms = {term for names in names_by_measure.values() if len(names) > 1 for term in names}
    # Annual columns beside columns of semesters are not terms of the same calendar.
    series_terms = {term for term in series_terms if term.scheme != "year"} or series_terms
    sorted_terms = sorted(series_terms)
    if len(sorted_terms) < 2 or np.diff([term.year for term in sorted_terms]).max() > _MAX_YEAR_GAP:
        return None
    return WideTable(
        cells_by_name,
        tuple(text_by_term[term] for term in sorted_terms),
        {
            measure: {sorted_terms.index(term): name for term, name in names.items()}
            for measure, names in names_by_measure.items()
            if names.keys() <= series_terms
        },
    )


def _iter_term_headings(names: list[str]) -> Iterator[tuple[str, str, str]]:
    """Yield the name, the measure and the term text of each of `names` that holds a term."""
    names = [name for name in names if len(name) <= 80 and re.search(r"\d\d", name)]
    # Some codes, such as "F18", are terms only beside the other terms of the table.
    tokens = list({token for name in names for token in re.findall(r"[^\W_]+", name)})
    codes = [token for token in tokens if not token.isalpha() and not token.isdigit()]
    term_codes = {code for code, term in zip(codes, parse_terms(codes), strict=True) if term}
    for name in names:
        term_text = next((t for t in re.findall(r"[^\W_]+", name) if t in term_codes), None)
        if re.search(r"(19|20)\d\d|\d\d/\d\d|[^\W\d]{2}\W?\d\d$", name) or not name[-1].isdigit():
            term_text = extract_term_text(name) or term_text
        if term_text:
            measure = re.sub(r"\(\s*\)|\[\s*\]", "", name.replace(term_text, " ", 1))
            yield name, " ".join(measure.split()).strip(" _-–.:/|"), term_text


def _infer_zero_is_absent(value_mask: BoolArray, zero_mask: BoolArray) -> bool | None:
    """Return True if zeros stand in for blanks, False if they are rare beside them, else None."""
    zero_count, blank_count = zero_mask.sum(), (~value_mask & ~zero_mask).sum()
    if not zero_count:
        return False
    # A student who fails everything is soon gone, whereas padding runs to the last term.
    has_padding = _has_runs(zero_mask)
    if has_padding and blank_count <= 0.02 * zero_count:
        return True
    return None if has_padding or zero_count > blank_count else False


def _has_runs(cell_mask: BoolArray) -> bool:
    """Return whether over a quarter of the marked cells follow a marked cell in their row."""
    return bool((cell_mask[:, 1:] & cell_mask[:, :-1]).sum() > 0.25 * cell_mask.sum())


def _match_texts(cells: RawCells, texts: set[str]) -> BoolArray:
    return np.array([text in texts for text in cells.texts.tolist()], bool)


def _merge_equal_entries(cells: RawCells) -> RawCells:
    """Return `cells` with one entry for each distinct text, as in a column read from one source."""
    entry_codes, texts = factorize_values(cells.texts.tolist())
    native_numbers = np.full(len(texts), np.nan)
    native_numbers[entry_codes] = cells.native_numbers
    codes = cells.expand_to_rows(entry_codes) if texts else np.full_like(cells.codes, MISSING_CODE)
    return replace(
        RawCells.from_codes(codes, texts, native_numbers), number_format=cells.number_format
    )
