"""Confidence intervals for means over splits and for proportions."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri, stdtr, stdtrit

from engine.core.estimates import Estimate
from engine.tables.arrays import FloatArray

BOOTSTRAP_SAMPLE_COUNT = 3000
UNDEFINED_ESTIMATE = Estimate(math.nan, math.nan, math.nan)


@dataclass(frozen=True, eq=False)
class ReplicatedMetric:
    """A metric and its replicates: its values by split, or in bootstrap samples of students."""

    value: float
    replicates: FloatArray
    # The value's variance as a multiple of the replicates', and its degrees of freedom.
    variance_factor: float
    degrees_of_freedom: float

    def __sub__(self, other: ReplicatedMetric) -> ReplicatedMetric:
        differences = self.replicates - other.replicates
        return replace(self, value=self.value - other.value, replicates=differences)

    @property
    def standard_error(self) -> float:
        defined_values = self.replicates[~np.isnan(self.replicates)]
        if len(defined_values) < 2:
            return math.nan
        return math.sqrt(defined_values.var(ddof=1) * self.variance_factor)

    def compute_interval(self, min_value: float = 0.0, confidence_level: float = 0.95) -> Estimate:
        """Return the t interval, clipped to [`min_value`, 1]."""
        half_width = (
            float(stdtrit(self.degrees_of_freedom, (1 + confidence_level) / 2))
            * self.standard_error
        )
        low, high = np.clip(
            [self.value - half_width, self.value + half_width], min_value, 1
        ).tolist()
        return Estimate(self.value, low, high)

    @property
    def p_value(self) -> float:
        """The two-sided p-value for the null hypothesis that the metric is zero."""
        if not self.standard_error:
            return float(self.value == 0)
        return float(2 * stdtr(self.degrees_of_freedom, -abs(self.value) / self.standard_error))


def aggregate_fold_values(values: FloatArray, test_train_ratio: float) -> ReplicatedMetric:
    """Average the non-NaN `values`, with Nadeau and Bengio's correction of the variance.

    The correction allows for the folds sharing training rows.
    """
    defined_values = values[~np.isnan(values)]
    if not len(defined_values):
        return ReplicatedMetric(math.nan, values, 1, 1)
    return ReplicatedMetric(
        float(defined_values.mean()),
        values,
        1 / len(defined_values) + test_train_ratio,
        len(defined_values) - 1,
    )


def compute_bootstrap_interval(values: FloatArray, seed: int) -> Estimate:
    """Return the 95% percentile interval of the mean, treating `values` as independent.

    NaN values are dropped. With fewer than two left, the result is `UNDEFINED_ESTIMATE`.
    """
    values = values[~np.isnan(values)]
    if len(values) < 2:
        return UNDEFINED_ESTIMATE
    means = (
        np.random.default_rng(seed)
        .choice(values, (BOOTSTRAP_SAMPLE_COUNT, len(values)))
        .mean(axis=1)
    )
    low, high = np.percentile(means, [2.5, 97.5])
    return Estimate(float(values.mean()), float(low), float(high))


def compute_wilson_interval(event_count: int, sample_size: int) -> Estimate:
    """Return Wilson's 95% interval, or `UNDEFINED_ESTIMATE` if `sample_size` is zero."""
    if not sample_size:
        return UNDEFINED_ESTIMATE
    z = float(ndtri(0.975))
    centre = (event_count + z**2 / 2) / (sample_size + z**2)
    half_width = (
        z
        * math.sqrt(event_count * (sample_size - event_count) / sample_size + z**2 / 4)
        / (sample_size + z**2)
    )
    return Estimate(
        event_count / sample_size, max(0.0, centre - half_width), min(1.0, centre + half_width)
    )


def compute_newcombe_interval(first_rate: Estimate, second_rate: Estimate) -> Estimate:
    """Return Newcombe's interval for `first_rate` minus `second_rate`, which are independent."""
    difference = first_rate.value - second_rate.value
    lower_margin = math.hypot(
        first_rate.value - first_rate.low, second_rate.high - second_rate.value
    )
    upper_margin = math.hypot(
        first_rate.high - first_rate.value, second_rate.value - second_rate.low
    )
    return Estimate(difference, difference - lower_margin, difference + upper_margin)
