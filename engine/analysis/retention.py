"""Kaplan-Meier estimates of the share of students who have not left, by term."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from engine.core.estimates import Estimate
from engine.tables.arrays import BoolArray, FloatArray, IntArray


@dataclass(frozen=True, eq=False)
class RetentionCurve:
    """A life table. Each array is indexed by the number of terms since entry, from zero."""

    event_counts: IntArray
    # Students whose observation ended at this term without an event.
    censored_counts: IntArray

    @cached_property
    def at_risk_counts(self) -> IntArray:
        return np.cumsum((self.event_counts + self.censored_counts)[::-1])[::-1]

    @cached_property
    def retention_rates(self) -> FloatArray:
        return np.cumprod(1 - self.event_counts / np.maximum(self.at_risk_counts, 1))

    def estimate_retention(self, term_count: int) -> Estimate:
        """Return the rate with Greenwood's 95% interval, on the log-log scale to stay in [0, 1]."""
        rate = float(self.retention_rates[term_count])
        if rate in (0, 1):
            return Estimate(rate, rate, rate)
        event_counts = self.event_counts[: term_count + 1]
        at_risk_counts = self.at_risk_counts[: term_count + 1].astype(float)
        standard_error = np.sqrt(
            np.sum(event_counts / np.maximum(at_risk_counts * (at_risk_counts - event_counts), 1))
        ) / -np.log(rate)
        low, high = rate ** np.exp(np.array([1, -1]) * ndtri(0.975) * standard_error)
        return Estimate(rate, float(low), float(high))


def compute_retention_curve(
    term_counts: IntArray, event_mask: BoolArray, max_term_count: int
) -> RetentionCurve:
    """Tabulate `term_counts` as events where `event_mask` is set, and as censored elsewhere."""
    return RetentionCurve(
        *(
            np.bincount(term_counts[row_mask], minlength=max_term_count + 1)
            for row_mask in (event_mask, ~event_mask)
        )
    )
