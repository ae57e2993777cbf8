"""Detection, by size, of minor terms such as summer schools and language modules.

Each detector takes the term keys and `row_counts` of shape (columns, terms), and returns a mask
over the terms. A season is the set of terms at the same time of year.
"""

from collections.abc import Sequence

import numpy as np

from engine.tables.arrays import BoolArray, IntArray
from engine.timeline.term_keys import TermKey

# If the reference terms have fewer rows than this, a small term is as likely to be chance.
_MIN_REFERENCE_TERM_SIZE = 30


def flag_no_terms(keys: Sequence[TermKey], row_counts: IntArray) -> BoolArray:
    """Flag no term, so that all are counted by default."""
    return np.zeros(len(keys), bool)


def flag_low_enrolment(keys: Sequence[TermKey], row_counts: IntArray) -> BoolArray:
    """Flag the terms with under half the rows of both the largest earlier and later term.

    Both sides are compared because a file may legitimately begin or end with small terms. One side
    suffices in a season of which over a third of the terms are flagged.
    """
    enrolment_counts = row_counts[-1]
    max_before = np.maximum.accumulate(enrolment_counts)
    max_after = np.maximum.accumulate(enrolment_counts[::-1])[::-1]
    reference_counts = np.minimum(max_before, max_after)
    small_mask = (2 * enrolment_counts < reference_counts) & (
        reference_counts >= _MIN_REFERENCE_TERM_SIZE
    )
    season_codes = _compute_season_codes(keys)
    small_season_mask = np.bincount(season_codes, small_mask) > np.bincount(season_codes) / 3
    small_mask |= small_season_mask[season_codes] & (
        2 * enrolment_counts < np.maximum(max_before, max_after)
    )
    # Also flag a last term in which enrolment has only just begun.
    previous_count = enrolment_counts[:-1][~small_mask[:-1]][-1:]
    small_mask[-1] |= bool(
        (previous_count >= max(_MIN_REFERENCE_TERM_SIZE, 3 * enrolment_counts[-1])).any()
    )
    return np.asarray(small_mask)


def flag_low_enrolment_and_intake(keys: Sequence[TermKey], row_counts: IntArray) -> BoolArray:
    """Flag the terms with low enrolment and under 10% of the largest intake.

    `row_counts[0]` counts entries, and `row_counts[-1]` the records of each term.
    """
    return np.asarray(
        flag_low_enrolment(keys, row_counts) & (10 * row_counts[0] < row_counts[0].max())
    )


def flag_low_turnover(keys: Sequence[TermKey], row_counts: IntArray) -> BoolArray:
    """Flag the seasons with few entries and few exits, as a regular term may have no intake.

    `row_counts[0]` counts entries, and `row_counts[-1]` exits.
    """
    season_codes = _compute_season_codes(keys)
    season_totals = np.array(
        [np.bincount(season_codes, column_counts) for column_counts in row_counts]
    )
    entry_counts, exit_counts = season_totals[0], season_totals[-1]
    intake_mask = 5 * entry_counts > entry_counts.max()
    # With two intakes a third term is a summer term. With one, it may be a regular trimester with
    # few exits, so the limit is stricter.
    low_exit_mask = exit_counts <= exit_counts.max() * (0.7 if intake_mask.sum() > 1 else 0.2)
    small_season_mask = (
        ~intake_mask & low_exit_mask & (entry_counts.max() >= _MIN_REFERENCE_TERM_SIZE)
    )
    # Never flag the two largest seasons: if exits are dated at the start of the year, the other
    # term has few rows but is regular.
    small_season_mask[np.argsort(season_totals.sum(axis=0))[-2:]] = False
    return np.asarray(small_season_mask[season_codes])


def flag_low_intake(keys: Sequence[TermKey], row_counts: IntArray) -> BoolArray:
    """Flag the seasons with under 5% of the largest intake, if a year has three terms or more."""
    season_codes = _compute_season_codes(keys)
    entry_counts = np.bincount(season_codes, row_counts[0])[season_codes]
    has_three_seasons = len(set(season_codes.tolist())) > 2 and not any(
        isinstance(key, str) for key in keys
    )
    return np.asarray(has_three_seasons & (20 * entry_counts < entry_counts.max()))


def _compute_season_codes(keys: Sequence[TermKey]) -> IntArray:
    """Return a code for each term, equal for terms at the same time of year."""
    seasons = [key if isinstance(key, str) else key[1:] for key in keys]
    return np.array([seasons.index(season) for season in seasons])
