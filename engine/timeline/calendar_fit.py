"""Inference of the year offset and start months from the students' entries, exits and terms."""

from collections.abc import Sequence
from dataclasses import replace
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from engine.config.inclusion import TermConfig
from engine.config.patches import create_fix
from engine.core.finding_codes import FindingCode
from engine.core.findings import Finding, Severity, SuggestedFix
from engine.core.messages import Message, _
from engine.tables.arrays import BoolArray, FloatArray, IntArray, take_with_fill
from engine.tables.parsing.terms import AUTUMN_MONTH, Term
from engine.tables.table import Column
from engine.tables.vocabulary import compile_keywords, normalize_words
from engine.timeline.calendar import TermCalendar, build_calendar, create_term_parser
from engine.timeline.small_terms import flag_low_enrolment, flag_low_turnover
from engine.timeline.term_keys import (
    TermKeyParser,
    get_epoch_days,
    list_autumn_first_months,
    list_evenly_spaced_months,
)

# The students that must contradict a calendar for another to be offered, and to be adopted.
_MIN_OFFER_COUNT, _MIN_ADOPTION_COUNT = 3, 10
_ACADEMIC_YEAR_NAME_PATTERN = compile_keywords(
    "(academic|acad|school|fiscal|aid)_(year|yr) ay (ano|curso)_academico"
)


class _Decision(Enum):
    """What to do with a reading that fits the exits as well as the default, or better."""

    ADOPT = auto()
    ASK = auto()
    OFFER = auto()


class _RegisterFit(NamedTuple):
    """How a register's exits fall under `term_config`. The masks align with its rows."""

    term_config: TermConfig
    parser: TermKeyParser
    before_entry_mask: BoolArray
    first_term_mask: BoolArray

    @property
    def before_entry_count(self) -> int:
        return int(self.before_entry_mask.sum())

    @property
    def first_term_count(self) -> int:
        return int(self.first_term_mask.sum())


def fit_register_calendar(
    columns: Sequence[Column], term_config: TermConfig, as_of: str | None = None
) -> TermCalendar:
    """Return the calendar of `columns`, the entries and any exits, in which exits follow entries.

    Only what `term_config` leaves unset is inferred. Raises `InputError` as `build_calendar` does.
    """
    calendar = build_calendar(columns, term_config, flag_low_turnover, as_of)
    if len(columns) < 2 or term_config.year_offset is not None or term_config.order:
        return calendar
    default_fit = _measure_register_fit(columns, term_config)
    for config in _list_alternatives(calendar, columns, term_config):
        fit = _measure_register_fit(columns, config)
        if decision := _compare_fits(default_fit, fit, columns):
            if decision is _Decision.ADOPT:
                calendar = build_calendar(columns, config, flag_low_turnover, as_of)
            finding = _report_register_fits(columns, default_fit, fit, decision)
            return replace(calendar, findings=(finding, *calendar.findings))
    return calendar


def fit_history_calendar(
    term_column: Column, student_column: Column | None, term_config: TermConfig
) -> TermCalendar:
    """Return the calendar of `term_column` whose order of seasons leaves students the fewest gaps.

    Only what `term_config` leaves unset is inferred. Raises `InputError` as `build_calendar` does.
    """
    calendar = build_calendar([term_column], term_config, flag_low_enrolment)
    if (
        student_column is None
        or term_config.year_offset is not None
        or term_config.order
        or not _has_two_possible_orders(calendar)
    ):
        return calendar
    academic_config = term_config.model_copy(update={"year_offset": -1})
    academic_calendar = build_calendar([term_column], academic_config, flag_low_enrolment)
    # Compare on the same rows: those of the terms that count in either order.
    positions = [item.compute_positions(term_column) for item in (calendar, academic_calendar)]
    row_mask = ~student_column.missing_mask & ((positions[0] % 1 == 0) | (positions[1] % 1 == 0))
    student_codes = student_column.values.codes[row_mask]
    gap_count, academic_gap_count = (
        _count_students_with_gaps(
            student_codes, _compute_sort_values(item.parser, term_column)[row_mask]
        )
        for item in (calendar, academic_calendar)
    )
    is_academic_name = _ACADEMIC_YEAR_NAME_PATTERN.search(normalize_words(term_column.name))
    if _is_clearly_fewer(gap_count, academic_gap_count):
        return calendar
    is_adopted = _is_clearly_fewer(academic_gap_count, gap_count)
    if not (is_adopted or is_academic_name or gap_count >= academic_gap_count + _MIN_OFFER_COUNT):
        return calendar
    message = _(
        "If the years in “{column}” are academic years, with autumn before spring, "
        "{academic} students skip a term and return. If they are calendar years, {calendar} do.",
        column=term_column.name,
        academic=academic_gap_count,
        calendar=gap_count,
    )
    fixes = (
        create_fix(_("They are academic years"), {"terms": {"year_offset": -1}}),
        create_fix(_("They are calendar years"), {"terms": {"year_offset": 0}}),
    )
    if is_adopted:
        calendar = academic_calendar
        message = _("{comparison} The first reading is used.", comparison=message)
    else:
        message = _("{comparison} Say which is right.", comparison=message)
    severity = Severity.WARNING if is_adopted else Severity.QUESTION
    finding = Finding(FindingCode.TERM_YEARS, severity, message, fixes=fixes)
    return replace(calendar, findings=(finding, *calendar.findings))


def _is_clearly_fewer(count: int, other_count: int) -> bool:
    """Return whether `count` is under `other_count` by over two Poisson standard errors."""
    return bool(other_count - count > 2 * (count + other_count) ** 0.5)


def _has_two_possible_orders(calendar: TermCalendar) -> bool:
    """Return whether the terms are seasons, and autumn could precede the spring of its year."""
    indices = {key.index_in_year for key in calendar.index_by_key if isinstance(key, Term)}
    return calendar.parser.has_seasons and min(indices) < AUTUMN_MONTH <= max(indices) <= 12


def _count_students_with_gaps(student_codes: IntArray, sort_values: FloatArray) -> int:
    """Return how many students have no row in some term between two in which they have one."""
    term_ranks = np.unique(sort_values, return_inverse=True)[1]
    order = np.lexsort((term_ranks, student_codes))
    student_codes, term_ranks = student_codes[order], term_ranks[order]
    gap_mask = (np.diff(student_codes) == 0) & (np.diff(term_ranks) > 1)
    return len(np.unique(student_codes[1:][gap_mask]))


def _compute_sort_values(parser: TermKeyParser, column: Column) -> FloatArray:
    """Return a number for each row that increases with its term; NaN for no term or a module."""
    parsed_column = parser.parse_column(column)
    values = [
        100.0 * key.year + key.index_in_year
        if isinstance(key, Term) and not key.is_module
        else np.nan
        for key in parsed_column.keys
    ]
    return take_with_fill(values, parsed_column.codes, np.nan)


def _measure_register_fit(columns: Sequence[Column], term_config: TermConfig) -> _RegisterFit:
    parser = create_term_parser(columns, term_config)
    entry_values, exit_values = (_compute_sort_values(parser, column) for column in columns)
    return _RegisterFit(
        term_config, parser, exit_values < entry_values, exit_values == entry_values
    )


def _list_alternatives(
    calendar: TermCalendar, columns: Sequence[Column], term_config: TermConfig
) -> list[TermConfig]:
    """Return the other usual readings of the terms' names, most usual first."""
    parser, term_count = calendar.parser, len(calendar.parser.start_months)
    has_exit_dates = get_epoch_days(columns[0]) is None and calendar.is_date_derived
    readings: list[tuple[int, tuple[int, ...] | None]] = []
    if _has_two_possible_orders(calendar):
        readings = [(-1, None), (1, None)] if has_exit_dates else [(-1, None)]
    elif has_exit_dates and parser.has_numbered_terms and parser.has_year_pairs:
        readings = [(0, list_autumn_first_months(term_count))]
        readings += [(0, list_evenly_spaced_months(month, term_count)) for month in (5, 3)]
    elif has_exit_dates and parser.has_numbered_terms:
        readings = [(offset, list_autumn_first_months(term_count)) for offset in (-1, 0)]
    return [
        term_config.model_copy(
            update={"year_offset": year_offset, "starts": term_config.starts or start_months}
        )
        for year_offset, start_months in readings
    ]


def _compare_fits(
    default_fit: _RegisterFit, fit: _RegisterFit, columns: Sequence[Column]
) -> _Decision | None:
    """Return what to do with `fit`, or `None` if the exits do not support it."""
    error_count = default_fit.before_entry_count
    has_exit_dates = get_epoch_days(columns[1]) is not None
    if error_count >= _MIN_OFFER_COUNT and 5 * fit.before_entry_count <= error_count:
        # An earlier calendar always has fewer dates before the entry. It is right only if they then
        # fall in the term of entry.
        corrected_count = (default_fit.before_entry_mask & fit.first_term_mask).sum()
        if has_exit_dates and 4 * corrected_count < error_count:
            return None
        if error_count < max(_MIN_ADOPTION_COUNT, default_fit.first_term_count / 3):
            return _Decision.OFFER
        # Beside terms such as "2019-1", the dates may as well be cancellations before classes.
        has_small_numbers = (
            fit.parser.has_numbered_terms
            and not fit.parser.has_year_pairs
            and (np.nanmax(_compute_sort_values(fit.parser, columns[0]) % 100) < 10)
        )
        return _Decision.ASK if has_small_numbers else _Decision.ADOPT
    # A later calendar fits too if, under the default, some intakes have no first-term exit.
    gained_count = fit.first_term_count - default_fit.first_term_count
    added_error_count = fit.before_entry_count - error_count
    if has_exit_dates and gained_count >= max(2 * _MIN_OFFER_COUNT, 10 * added_error_count):
        return _Decision.ASK
    return None


def _report_register_fits(
    columns: Sequence[Column], default_fit: _RegisterFit, fit: _RegisterFit, decision: _Decision
) -> Finding:
    """Report both fits, the one in use first."""
    fits = (fit, default_fit) if decision is _Decision.ADOPT else (default_fit, fit)
    descriptions = [_describe_reading(item.parser, columns[0]) for item in fits]
    message = _(
        "If {first}, {first_before} exits come before the entry and {first_within} in the term of "
        "entry. If {second}, {second_before} and {second_within} do.",
        first=descriptions[0],
        first_before=fits[0].before_entry_count,
        first_within=fits[0].first_term_count,
        second=descriptions[1],
        second_before=fits[1].before_entry_count,
        second_within=fits[1].first_term_count,
    )
    fixes = tuple(map(_create_reading_fix, fits, descriptions, strict=True))
    if decision is _Decision.ASK:
        message = _("{comparison} Say which is right.", comparison=message)
        return Finding(FindingCode.TERM_YEARS, Severity.QUESTION, message, fixes=fixes)
    message = _("{comparison} The first reading is used.", comparison=message)
    return Finding(FindingCode.TERM_YEARS, Severity.WARNING, message, fixes=fixes)


def _create_reading_fix(fit: _RegisterFit, description: Message) -> SuggestedFix:
    return create_fix(
        description,
        {"terms": {"year_offset": fit.parser.year_offset, "starts": fit.term_config.starts}},
    )


def _describe_reading(parser: TermKeyParser, entry_column: Column) -> Message:
    """Return a clause that says when the first terms of `entry_column` begin."""
    parsed_column = parser.parse_column(entry_column)
    terms = [
        (key, name)
        for key, name in zip(parsed_column.keys, parsed_column.term_names, strict=True)
        if isinstance(key, Term) and not key.is_module
    ]
    start_by_name = {
        name: start for key, name in terms if (start := parser.format_start_month(key))
    }
    # With seasons an offset moves only autumn or only spring, so one of each is shown.
    names = list(start_by_name)[: 2 if parser.has_seasons else 1]
    clauses = [
        _("“{term}” begins in {month}", term=name, month=start_by_name[name]) for name in names
    ]
    if len(clauses) == 1:
        return clauses[0]
    return _("{first} and {second}", first=clauses[0], second=clauses[1])
