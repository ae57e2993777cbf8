"""A status with no exit date: how long each cohort has been followed, and who is still there."""

from collections.abc import Iterator

import numpy as np
from scipy.special import ndtri

from engine.config.inclusion import TermConfig
from engine.config.patches import create_fix
from engine.config.rules import EnrolmentStatus, ValuesRule
from engine.config.study import ColumnType, OutcomeBasis, StudyConfig
from engine.core.finding_codes import FindingCode
from engine.core.findings import Finding, Severity
from engine.core.messages import _
from engine.outcomes.outcome import EVENT, NON_EVENT, UNKNOWN
from engine.outcomes.rules.values import match_rows
from engine.outcomes.suggestions.timed_rules import infer_enrolment_status
from engine.outcomes.unfinished_cohorts import find_terms_with_few_leavers
from engine.tables.arrays import BoolArray, IntArray, take_with_fill
from engine.tables.table import Column, Table
from engine.tables.vocabulary import PRESENT_STATUS_PATTERN, normalize_words
from engine.timeline.calendar import build_calendar
from engine.timeline.small_terms import flag_no_terms

_MAX_STRAY_BLANK_RATIO = 0.1
# A cohort has not levelled off if its rate is under this fraction of the older ones'.
_MIN_LEVEL_RATIO = 0.9
# A smaller fall than this is as likely to be a real difference between cohorts.
_MAX_FALLING_RATIO = 0.75
_SIGNIFICANCE_LEVEL = 0.05
_MIN_LEVELLED_COHORT_COUNT = 3


def compute_follow_up_terms(
    table: Table, config: StudyConfig, term_column: Column | None, labels: IntArray
) -> IntArray | None:
    """Return `Outcome.follow_up_term_counts`, or `None` if unequal follow-up does not show.

    It shows if the rates fall towards the newer cohorts and a value that means "enrolled" is a
    non-event, or if the newest cohort has hardly any leavers. `labels` precede all exclusions.
    """
    rule = config.outcome
    if (
        not isinstance(rule, ValuesRule)
        or rule.same_follow_up
        or config.outcome_basis is not OutcomeBasis.OBSERVED
        or term_column is None
    ):
        return None
    column = table.get_column(rule.column)
    present_values = [
        level
        for level in (column.values.levels if column.column_type is ColumnType.CATEGORY else ())
        if PRESENT_STATUS_PATTERN.search(normalize_words(level))
    ]
    has_present_status = (match_rows(column, present_values) & (labels == NON_EVENT)).any()
    _term_codes, student_counts, leaver_counts = _count_cohorts(term_column, labels)
    if not (
        (has_present_status and _is_rate_falling(student_counts, leaver_counts, _MAX_FALLING_RATIO))
        or find_terms_with_few_leavers(term_column, labels == EVENT, labels != UNKNOWN, False)[1]
    ):
        return None
    calendar = build_calendar([term_column], TermConfig(), flag_no_terms)
    term_indices = np.zeros(len(term_column.values.levels) + 1, np.int64)
    term_indices[term_column.values.codes] = calendar.compute_entry_indices(term_column)
    counts: IntArray = term_indices[:-1].max() - term_indices[:-1]
    return counts


def report_open_follow_up(
    term_column: Column | None, follow_up_term_counts: IntArray | None
) -> Iterator[Finding]:
    if term_column is not None and follow_up_term_counts is not None:
        message = _(
            "The file says who has left, but not when. Older cohorts have had longer to leave, so "
            "their rates cannot be compared and show no trend. A column with the last term "
            "attended, or the date of leaving, would mend this."
        )
        fix = create_fix(
            _("Every cohort was followed equally long"), {"outcome": {"same_follow_up": True}}
        )
        yield Finding(
            FindingCode.NO_EXIT_DATE, Severity.WARNING, message, (term_column.name,), fixes=(fix,)
        )


def find_levelled_rows(term_column: Column, labels: IntArray) -> BoolArray | None:
    """Return the rows of the oldest cohorts, whose rates have stopped rising with follow-up.

    Returns `None` unless `_MIN_LEVELLED_COHORT_COUNT` cohorts are level, and they are at least half
    of the cohorts: a few old ones cannot show that the rate no longer rises.
    """
    term_codes, student_counts, leaver_counts = _count_cohorts(term_column, labels)
    min_count = max(_MIN_LEVELLED_COHORT_COUNT, (len(term_codes) + 1) // 2)
    for count in range(len(term_codes), min_count - 1, -1):
        # The halves must agree too, since few cohorts could hide a slow rise from any test.
        older_rate, newer_rate = (
            leaver_counts[half].sum() / student_counts[half].sum()
            for half in (slice(count // 2), slice(count // 2, count))
        )
        if newer_rate >= _MIN_LEVEL_RATIO * older_rate and not _is_rate_falling(
            student_counts[:count], leaver_counts[:count], _MIN_LEVEL_RATIO
        ):
            return np.isin(term_column.values.codes, term_codes[:count])
    return None


def _count_cohorts(term_column: Column, labels: IntArray) -> tuple[IntArray, IntArray, IntArray]:
    """Return the code, the labelled rows and the events of each term that has a labelled row."""
    known_mask = (labels != UNKNOWN) & ~term_column.missing_mask
    term_codes, row_cohorts = np.unique(term_column.values.codes[known_mask], return_inverse=True)
    event_cohorts = row_cohorts[labels[known_mask] == EVENT]
    return term_codes, np.bincount(row_cohorts), np.bincount(event_cohorts, None, len(term_codes))


def _is_rate_falling(student_counts: IntArray, leaver_counts: IntArray, max_ratio: float) -> bool:
    """Return whether, at some cut, the newer cohorts' rate is under `max_ratio` of the older's."""
    older_counts, older_leavers = np.cumsum(student_counts)[:-1], np.cumsum(leaver_counts)[:-1]
    newer_counts = student_counts.sum() - older_counts
    older_rates = older_leavers / older_counts
    newer_rates = (leaver_counts.sum() - older_leavers) / newer_counts
    rate = leaver_counts.sum() / max(1, int(student_counts.sum()))
    standard_errors = np.sqrt(rate * (1 - rate) * (1 / older_counts + 1 / newer_counts))
    min_z_score = -ndtri(_SIGNIFICANCE_LEVEL / max(1, len(older_counts)))
    significant_mask = older_rates - newer_rates > min_z_score * standard_errors
    return bool((significant_mask & (newer_rates < max_ratio * older_rates)).any())


def select_pending_rows(table: Table, config: StudyConfig) -> BoolArray | None:
    """Return the rows whose status in `table` shows that their outcome is still to come.

    These are the blank or unknown ones or, if there are none, those who have neither left nor
    graduated. Returns `None` if `table` has no status.
    """
    rule = config.outcome
    column = table.find_column(rule.column) if isinstance(rule, ValuesRule) else None
    if column is None or not isinstance(rule, ValuesRule):
        return None
    unknown_mask, blank_mask = match_rows(column, rule.unknown, strict=False), column.missing_mask
    gone_mask = np.zeros(len(table), bool)
    if config.outcome_basis is OutcomeBasis.OBSERVED:
        gone_mask = match_rows(column, list(filter(None, rule.positive)), strict=False)
        gone_mask |= find_finished_rows(column)
    # A few blanks are missing data in a finished cohort, not its current students.
    if (unknown_mask & ~gone_mask).any() or blank_mask.mean() > _MAX_STRAY_BLANK_RATIO:
        return (unknown_mask | blank_mask) & ~gone_mask
    return ~gone_mask


def find_finished_rows(status_column: Column) -> BoolArray:
    """Return the rows whose status says that the student graduated, left or died."""
    if status_column.column_type is not ColumnType.CATEGORY:
        return np.zeros(len(status_column.values.codes), bool)
    finished_statuses = (EnrolmentStatus.GRADUATED, EnrolmentStatus.LEFT, EnrolmentStatus.UNKNOWN)
    level_mask = [
        infer_enrolment_status(level) in finished_statuses for level in status_column.values.levels
    ]
    return take_with_fill(level_mask, status_column.values.codes, False).astype(bool)
