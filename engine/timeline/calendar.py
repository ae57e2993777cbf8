"""The term calendar: a study's terms in order, after merges, each counted or uncounted."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np

from engine.config.inclusion import TermConfig
from engine.config.patches import create_fix
from engine.config.study import ColumnType
from engine.core.errors import create_input_error
from engine.core.finding_codes import FindingCode
from engine.core.findings import Finding, Severity
from engine.core.messages import _, ngettext
from engine.core.text_normalization import normalize_text
from engine.tables.arrays import BoolArray, FloatArray, IntArray, take_with_fill
from engine.tables.inference.levels import sort_levels
from engine.tables.inference.temporal import compute_natural_sort_key
from engine.tables.parsing.terms import Term
from engine.tables.subset import drop_unused_levels
from engine.tables.table import MISSING_CODE, Column
from engine.timeline.small_terms import flag_low_intake, flag_low_turnover
from engine.timeline.term_keys import TermKey, TermKeyParser, get_epoch_days

_MAX_LISTED_TERMS = 6
# Takes the term keys and `TermCalendar.row_counts`; returns the mask of unusually small terms.
type SmallTermDetector = Callable[[Sequence[TermKey], IntArray], BoolArray]


@dataclass(frozen=True, eq=False)
class TermCalendar:
    """The ordered terms of a study. An uncounted term does not advance a student's term number."""

    parser: TermKeyParser
    term_names: tuple[str, ...]
    # Each term's index into `term_names`. A merged term has the index of its merge target.
    index_by_key: Mapping[TermKey, int]
    # Shape (columns, terms): the row count in each term, for each column given to `build_calendar`.
    row_counts: IntArray
    # Whether each of `term_names` is counted.
    counted_mask: BoolArray
    # At least one of those columns holds dates.
    is_date_derived: bool
    findings: tuple[Finding, ...]

    @cached_property
    def counted_term_names(self) -> list[str]:
        return [
            name
            for name, is_counted in zip(self.term_names, self.counted_mask, strict=True)
            if is_counted
        ]

    @cached_property
    def counted_season_names(self) -> list[str]:
        """For each counted term, its index in the year as text; "" for a term with no year."""
        keys = map(self.parser.parse_name, self.counted_term_names)
        return [str(key.index_in_year) if isinstance(key, Term) else "" for key in keys]

    @property
    def annual_term_config(self) -> TermConfig:
        """The settings that repeat every year: the dates, and counted terms by majority."""
        votes: Counter[int] = Counter()
        for key, term_index in self.index_by_key.items():
            if isinstance(key, Term):
                is_unmerged = self.parser.parse_name(self.term_names[term_index]) == key
                is_counted = self.counted_mask[term_index] and is_unmerged
                votes[key.index_in_year] += 1 if is_counted else -1
        each_year = {index_in_year: balance > 0 for index_in_year, balance in votes.items()}
        return TermConfig(
            each_year=each_year,
            starts=self.parser.start_months or None,
            year_offset=self.parser.year_offset,
        )

    def compute_positions(self, column: Column) -> FloatArray:
        """Return the position (see `get_position`) of each row's term, or NaN where missing."""
        parsed_column = self.parser.parse_column(column)
        positions = [self.get_position(key) for key in parsed_column.keys]
        return take_with_fill(positions, parsed_column.codes, np.nan)

    def get_position(self, key: TermKey) -> float:
        """Return 0, 1, 2 and so on for counted terms, and the midpoint between them for others.

        For a key that is not in the calendar, returns NaN if it has no year, and -1 if it precedes
        every term.
        """
        if key in self.index_by_key:
            return float(self._positions[self.index_by_key[key]])
        if isinstance(key, str):
            return np.nan
        earlier_indices = [
            term_index
            for other_key, term_index in self.index_by_key.items()
            if _get_sort_key(other_key) < _get_sort_key(key)
        ]
        if not earlier_indices:
            return -1.0
        return float(np.floor(self._positions[max(earlier_indices)])) + 0.5

    def compute_entry_indices(self, column: Column) -> IntArray:
        """Return each row's index into `counted_term_names`, or MISSING_CODE.

        An entry in an uncounted term belongs to the next counted term.
        """
        positions = np.ceil(self.compute_positions(column))
        in_range_mask = positions < len(self.counted_term_names)
        return np.where(in_range_mask, positions, MISSING_CODE).astype(np.int64)

    def sort_column_levels(self, column: Column) -> Column:
        """Return `column` with its levels in calendar order, if the year offset alters it."""
        parsed_column = self.parser.parse_column(column)
        if not (self.parser.reorders_seasons and parsed_column.term_names):
            return column
        positions = [self.get_position(key) for key in parsed_column.keys]
        return replace(column, values=sort_levels(column.values, positions))

    def create_term_column(self, column: Column, term_indices: IntArray) -> Column:
        """Return `column` as an ordered term column with the counted terms at `term_indices`."""
        values = drop_unused_levels(term_indices, self.counted_term_names)
        return replace(
            column, column_type=ColumnType.TERM, values=values, numbers=None, is_ordered=True
        )

    @cached_property
    def _positions(self) -> FloatArray:
        return np.asarray(np.cumsum(self.counted_mask) - np.where(self.counted_mask, 1, 0.5))


def build_calendar(
    columns: Sequence[Column],
    term_config: TermConfig,
    detect_small_terms: SmallTermDetector,
    as_of: str | None = None,
) -> TermCalendar:
    """Build the calendar of the terms in `columns`, the first of which is entry or enrolment.

    `as_of` is an additional term or date to include. Raises `InputError` if the columns do not hold
    comparable terms, or if no term is counted.
    """
    if not len(columns[0].values.levels):
        message = _("“{column}” has no term or date in any row.", column=columns[0].name)
        raise create_input_error(FindingCode.NOT_TERMS, message)
    full_term_indices = _list_full_term_indices(term_config)
    parser = create_term_parser(columns, term_config)
    parsed_columns = [parser.parse_column(column) for column in columns]
    spelling_by_key = {
        key: name
        for parsed_column in reversed(parsed_columns)
        for key, name in zip(parsed_column.keys, parsed_column.term_names, strict=False)
    }
    observed_keys = {key for parsed_column in parsed_columns for key in parsed_column.keys}
    as_of_keys = {parser.parse_term_or_date(as_of)} if as_of else set()
    inferred_keys = _infer_missing_terms(observed_keys, as_of_keys, full_term_indices)
    keys = sorted(observed_keys | as_of_keys | inferred_keys, key=_get_sort_key)
    name_by_key = {
        key: spelling_by_key.get(key) or (key if isinstance(key, str) else parser.format_term(key))
        for key in keys
    }
    key_by_name = {normalize_text(name): key for key, name in name_by_key.items()}

    def resolve_key(name: str) -> TermKey:
        return key_by_name.get(normalize_text(name)) or parser.parse_name(name)

    # Keep the first column's level order, which the user may have set on import.
    if columns[0].is_ordered and parsed_columns[0].term_names and not parser.reorders_seasons:
        keys = _reorder_keys(keys, parsed_columns[0].keys)
    keys = _reorder_keys(keys, [resolve_key(name) for name in term_config.order])
    merges = [(resolve_key(source), resolve_key(target)) for source, target in term_config.merges]
    target_by_key = _resolve_merges(keys, merges)
    keys = [key for key in keys if target_by_key[key] == key]
    index_by_key = {key: keys.index(target) for key, target in target_by_key.items()}
    row_counts = np.zeros((len(columns), len(keys)), np.int64)
    for column_counts, parsed_column in zip(row_counts, parsed_columns, strict=True):
        for key, row_count in parsed_column.count_rows_by_key().items():
            column_counts[index_by_key[key]] += row_count
    is_counted_by_key: dict[TermKey, bool] = {
        key: term_config.each_year[key.index_in_year]
        for key in keys
        if isinstance(key, Term) and key.index_in_year in term_config.each_year
    }
    is_counted_by_key |= {
        resolve_key(name): is_counted for name, is_counted in term_config.counted.items()
    }
    module_mask = np.array([isinstance(key, Term) and key.is_module for key in keys])
    regular_keys = list(compress(keys, ~module_mask))
    small_mask, low_intake_mask = module_mask.copy(), np.zeros(len(keys), bool)
    if regular_keys:
        small_mask[~module_mask] = detect_small_terms(regular_keys, row_counts[:, ~module_mask])
        low_intake_mask[~module_mask] = flag_low_intake(regular_keys, row_counts[:, ~module_mask])
    counted_mask = np.array(
        [
            is_counted_by_key.get(key, not is_small)
            for key, is_small in zip(keys, small_mask, strict=True)
        ]
    )
    if not counted_mask.any():
        fix = create_fix(_("Count the usual terms"), {"terms": TermConfig()})
        raise create_input_error(
            FindingCode.NO_TERMS, _("No term is counted, so nobody can be followed."), fix
        )
    date_column_names = [column.name for column in columns if get_epoch_days(column) is not None]

    def list_unconfigured_names(term_mask: BoolArray) -> list[str]:
        return [
            name_by_key[key]
            for key, is_flagged in zip(keys, term_mask, strict=True)
            if is_flagged and key not in is_counted_by_key
        ]

    low_intake_mask &= ~small_mask & (detect_small_terms is flag_low_turnover)
    absent_names = [
        name
        for name in _list_configured_terms(term_config)
        if resolve_key(name) not in target_by_key
    ]
    are_months_inferred = not term_config.starts and len(date_column_names) < len(columns)
    findings = (
        *_report_absent_terms(absent_names),
        *_report_small_terms(list_unconfigured_names(small_mask)),
        *_report_terms_without_intake(list_unconfigured_names(low_intake_mask)),
        *_report_date_conversion(date_column_names, parser, is_inferred=are_months_inferred),
    )
    return TermCalendar(
        parser,
        tuple(name_by_key[key] for key in keys),
        index_by_key,
        row_counts,
        counted_mask,
        bool(date_column_names),
        findings,
    )


def create_term_parser(columns: Sequence[Column], term_config: TermConfig) -> TermKeyParser:
    return TermKeyParser(
        columns,
        term_config.starts,
        _list_full_term_indices(term_config),
        term_config.year_offset or 0,
    )


def _list_full_term_indices(term_config: TermConfig) -> list[int]:
    return [index for index, is_counted in term_config.each_year.items() if is_counted]


def _get_sort_key(key: TermKey) -> tuple[int, object]:
    return (1, compute_natural_sort_key(key)) if isinstance(key, str) else (0, key)


def _infer_missing_terms(
    observed_keys: set[TermKey], as_of_keys: set[TermKey], full_term_indices: Sequence[int]
) -> set[TermKey]:
    """Return the terms between the first and the last that most years have.

    A term in which no student entered or left has no row, but it still elapsed.
    """
    terms = sorted(
        key for key in observed_keys | as_of_keys if isinstance(key, Term) and not key.is_module
    )
    if not terms:
        return set()
    years = {term.year for term in terms if term in observed_keys}
    # A season is a term without its year: (index_in_year, scheme).
    season_counts = Counter(term[1:] for term in terms)
    regular_seasons = {season for season, count in season_counts.items() if 2 * count >= len(years)}
    regular_seasons |= {season for season, _count in season_counts.most_common(2)}
    regular_seasons |= {(index_in_year, terms[0].scheme) for index_in_year in full_term_indices}
    candidates = (
        Term(year, *season)
        for year in range(terms[0].year, terms[-1].year + 1)
        for season in regular_seasons
    )
    return {term for term in candidates if terms[0] < term < terms[-1]}


def _reorder_keys(keys: list[TermKey], order: Sequence[TermKey]) -> list[TermKey]:
    """Permute the keys listed in `order` among their own indices; other keys do not move."""
    listed_keys = [key for key in dict.fromkeys(order) if key in keys]
    replacements = iter(listed_keys)
    return [next(replacements) if key in listed_keys else key for key in keys]


def _resolve_merges(
    keys: list[TermKey], merges: Sequence[tuple[TermKey, TermKey]]
) -> dict[TermKey, TermKey]:
    """Map each key to its final merge target, or to itself. `merges` holds (source, target)."""
    target_by_key = {key: key for key in keys}
    for source, target in merges:
        if source in target_by_key and target in target_by_key:
            target_by_key = {
                key: target_by_key[target]
                if current_target == target_by_key[source]
                else current_target
                for key, current_target in target_by_key.items()
            }
    return target_by_key


def _list_configured_terms(term_config: TermConfig) -> list[str]:
    merged_names = (name for pair in term_config.merges for name in pair)
    return list(dict.fromkeys((*term_config.counted, *term_config.order, *merged_names)))


def _report_absent_terms(term_names: list[str]) -> list[Finding]:
    if not term_names:
        return []
    message = _(
        "The choices made for {terms} were not applied, because the file has no such term.",
        terms=tuple(term_names[:_MAX_LISTED_TERMS]),
    )
    return [Finding(FindingCode.ABSENT_TERMS, Severity.WARNING, message)]


def _report_small_terms(term_names: list[str]) -> list[Finding]:
    if not term_names:
        return []
    message = ngettext(
        "The term {terms} is unusually small, like a summer course, so it is not counted.",
        "{count} terms, including {terms}, are unusually small, like summer courses, so they are "
        "not counted.",
        len(term_names),
        terms=tuple(term_names[:_MAX_LISTED_TERMS]),
    )
    fixes = (
        create_fix(_("That is right"), {"terms": {"counted": dict.fromkeys(term_names, False)}}),
        create_fix(_("Count these terms"), {"terms": {"counted": dict.fromkeys(term_names, True)}}),
    )
    return [Finding(FindingCode.SMALL_TERMS, Severity.WARNING, message, fixes=fixes)]


def _report_terms_without_intake(term_names: list[str]) -> list[Finding]:
    if not term_names:
        return []
    message = _(
        "Hardly anybody enters in terms such as {terms}, but they count as full terms. If they "
        "are summer courses, they should not.",
        terms=tuple(term_names[:_MAX_LISTED_TERMS]),
    )
    fixes = (
        create_fix(
            _("They are full terms"), {"terms": {"counted": dict.fromkeys(term_names, True)}}
        ),
        create_fix(
            _("Do not count them"), {"terms": {"counted": dict.fromkeys(term_names, False)}}
        ),
    )
    return [Finding(FindingCode.TERMS_WITHOUT_INTAKE, Severity.WARNING, message, fixes=fixes)]


def _report_date_conversion(
    column_names: list[str], parser: TermKeyParser, is_inferred: bool
) -> list[Finding]:
    if not column_names:
        return []
    message = _(
        "The dates in {columns} are put in terms that begin in months {months}. Change the months "
        "if your calendar differs.",
        columns=tuple(_("“{value}”", value=name) for name in column_names),
        months=tuple(map(str, parser.start_months)),
    )
    severity = Severity.WARNING if is_inferred else Severity.INFO
    return [Finding(FindingCode.TERMS_FROM_DATES, severity, message)]
