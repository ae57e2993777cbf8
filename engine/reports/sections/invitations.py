"""The protected counts of the students whom a ranking would invite.

They are of the rows on which the verdict rests: `Analysis.verdict_row_indices`.
"""

import math

import numpy as np

from engine.analysis.disclosure_control import DisclosureControl, GroupRate, ProtectedCount
from engine.analysis.groups import RowPartition
from engine.analysis.results import Analysis
from engine.core.estimates import DisclosureBounds
from engine.tables.arrays import FloatArray, IntArray


def compute_invited_rate(
    analysis: Analysis,
    disclosure: DisclosureControl,
    capacity: float,
    quantiles: FloatArray | None = None,
) -> GroupRate | None:
    """Return the invited group's rate, or None if it or its complement is too small to report.

    `quantiles` replaces the selected model's `invitation_quantiles`.
    """
    quantiles = analysis.invitation_quantiles if quantiles is None else quantiles
    codes = (quantiles[analysis.verdict_row_indices] >= capacity).astype(np.int64)
    evaluation = analysis.verdict_evaluation
    rates = disclosure.compute_group_rates(
        RowPartition(("", ""), codes, is_ordered=True), evaluation.labels, evaluation.student_codes
    )
    return rates[0] if len(rates) == 2 and rates[0].row_count else None


def compute_recall(analysis: Analysis, rate: GroupRate) -> float | DisclosureBounds:
    """Return the invited group's share of all events, as bounds if its count is bounded."""
    total_event_count = int(analysis.verdict_evaluation.labels.sum())
    if isinstance(rate.event_count, DisclosureBounds):
        return DisclosureBounds(
            rate.event_count.low / total_event_count, rate.event_count.high / total_event_count
        )
    return rate.event_count / total_event_count


def compute_term_scale(analysis: Analysis) -> float | None:
    """Return the factor from a count over all the rows to one for a term of their mean size.

    A term's size includes its rows that no split tested. None if the rows have no terms.
    """
    term_codes: IntArray = np.unique(
        analysis.test_dataset.terms.codes[analysis.verdict_row_indices]
    )
    if not len(term_codes := term_codes[term_codes >= 0]):
        return None
    mean_size = np.isin(analysis.plan.dataset.terms.codes, term_codes).sum() / len(term_codes)
    return float(mean_size / len(analysis.verdict_row_indices))


def scale_count(count: ProtectedCount, scale: float) -> ProtectedCount:
    """Return `count` times `scale`, rounded; bounds are rounded outwards."""
    if isinstance(count, DisclosureBounds):
        return DisclosureBounds(math.floor(count.low * scale), math.ceil(count.high * scale))
    return round(count * scale)
