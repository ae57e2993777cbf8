"""The term of each unit's first degree, from a table of degrees or a column of the records."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from engine.config.patches import create_fix
from engine.core.errors import InputError
from engine.core.finding_codes import FindingCode
from engine.core.findings import Finding, Severity
from engine.core.messages import _
from engine.outcomes.rules.awarded_degrees import find_unawarded_rows, report_unawarded_rows
from engine.outcomes.rules.timeline_input import TimelineInput
from engine.tables.arrays import FloatArray, IntArray
from engine.tables.combining.joining import encode_join_keys
from engine.tables.table import MISSING_CODE
from engine.timeline.states import Timeline

# With fewer, a year without a degree is no sign of an old table.
_MIN_DEGREE_COUNT = 20
# The key of each record, and the key and term position of each degree.
type _DegreeSource = tuple[IntArray, IntArray, FloatArray]


def find_degree_indices(
    timeline_input: TimelineInput,
    degree_column_name: str | None,
    entry_indices: IntArray,
    current_index: int,
) -> FloatArray:
    """Return each unit's first degree term: infinity if it has none, and NaN if that is undated.

    A degree from before the unit's item of `entry_indices` belongs to earlier studies, and is
    ignored.
    """
    unit_codes = timeline_input.units.all_term_unit_codes
    degree_indices = np.full(timeline_input.unit_count, np.inf)
    undated_mask = np.zeros(timeline_input.unit_count, bool)
    for record_keys, degree_keys, positions in _iter_sources(timeline_input, degree_column_name):
        keyed_mask = (record_keys != MISSING_CODE) & (unit_codes != MISSING_CODE)
        keys, units = record_keys[keyed_mask].astype(np.int64), unit_codes[keyed_mask]
        undated_mask[units[np.isin(keys, degree_keys[np.isnan(positions)])]] = True
        dated_mask = (positions >= 0) & (degree_keys != MISSING_CODE)
        terms = np.where(positions > current_index, current_index + 1, np.floor(positions))
        stride = max(current_index, int(entry_indices.max())) + 2
        sort_keys = np.sort(degree_keys[dated_mask] * float(stride) + terms[dated_mask])
        first_indices = np.searchsorted(sort_keys, keys * stride + entry_indices[units])
        first_terms = np.concatenate((sort_keys, [np.inf]))[first_indices] - keys * stride
        np.minimum.at(degree_indices, units, np.where(first_terms < stride, first_terms, np.inf))
    return np.where(undated_mask & np.isinf(degree_indices), np.nan, degree_indices)


def date_undated_degrees(degree_indices: FloatArray, record_indices: IntArray) -> FloatArray:
    """Replace NaN by the unit's last attended term. `record_indices` is as in `Timeline`."""
    last_indices = record_indices.shape[1] - 1 - (record_indices[:, ::-1] >= 0).argmax(axis=1)
    return np.where(np.isnan(degree_indices), last_indices, degree_indices)


def check_degrees(timeline_input: TimelineInput, timeline: Timeline) -> Iterator[Finding]:
    """Ask about a table of degrees that matches no student, or that is older than the records."""
    config, term_names = timeline_input.config, timeline_input.calendar.counted_term_names
    degree_config = config.degrees
    if degree_config is None:
        return
    if timeline_input.degree_table is not None:
        yield from report_unawarded_rows(timeline_input.degree_table, degree_config.term)
    degree_indices = timeline.degree_indices[np.isfinite(timeline.degree_indices)]
    last_known_index = timeline.current_index - timeline.absent_term_count
    if len(degree_indices) >= _MIN_DEGREE_COUNT:
        # Degrees may be awarded only once a year.
        last_index, year_length = int(degree_indices.max()), _count_terms_in_year(timeline_input)
        if (
            last_known_index - last_index >= year_length
            and term_names[last_index] not in config.terms.complete
        ):
            message = _(
                "The table of degrees stops in {term}, so later graduates would count as leavers. "
                "Use an export that is up to date.",
                term=term_names[last_index],
            )
            complete_names = (*config.terms.complete, term_names[last_index])
            fix = create_fix(
                _("Nobody has graduated since"), {"terms": {"complete": complete_names}}
            )
            yield Finding(FindingCode.DEGREES_END_EARLY, Severity.QUESTION, message, fixes=(fix,))
    if not timeline.has_degrees:
        message = _(
            "No row of the table of degrees matches a student on “{key}”, so graduates would "
            "count as leavers. Choose columns that hold the same values in both.",
            key=degree_config.keys[0][0],
        )
        fix = create_fix(_("Remove the table of degrees"), {"degrees": None})
        yield Finding(FindingCode.DEGREES_UNMATCHED, Severity.QUESTION, message, fixes=(fix,))


def _count_terms_in_year(timeline_input: TimelineInput) -> int:
    return len(set(timeline_input.calendar.counted_season_names))


def _iter_sources(
    timeline_input: TimelineInput, degree_column_name: str | None
) -> Iterator[_DegreeSource]:
    records, calendar = timeline_input.records, timeline_input.calendar
    if degree_column_name:
        column = records.get_column(degree_column_name)
        record_keys: IntArray = np.where(column.missing_mask, MISSING_CODE, np.arange(len(records)))
        positions = np.full(len(records), np.nan)
        # A degree whose term cannot be compared with the calendar is still a degree.
        with suppress(InputError):
            positions = calendar.compute_positions(column)
        yield record_keys, record_keys, positions
    degree_config, table = timeline_input.config.degrees, timeline_input.degree_table
    if degree_config is None or table is None:
        return
    record_keys, degree_keys = encode_join_keys(
        [(records.get_column(left), table.get_column(right)) for left, right in degree_config.keys]
    )
    positions = np.full(len(table), np.nan)
    if degree_config.term:
        positions = calendar.compute_positions(table.get_column(degree_config.term))
    awarded_mask = ~find_unawarded_rows(table, degree_config.term)
    yield record_keys, degree_keys[awarded_mask], positions[awarded_mask]
