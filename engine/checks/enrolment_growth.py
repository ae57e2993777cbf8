"""Detection of a student-level column that grows or changes with time enrolled."""

from math import sqrt
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from engine.checks.leakage_sample import LeakageSample
from engine.core.messages import Message, _
from engine.tables.arrays import BoolArray, FloatArray, IntArray
from engine.tables.table import MISSING_CODE, Column

# The least ratio of the mean after many terms to the mean after few. Grades do not drift so far.
_MIN_GROWTH_RATIO = 1.5
# The same for the share of students whose value has changed since entry.
MIN_CHANGE_GROWTH_RATIO = 2
# The share of the newest students that makes a level the one with which students start.
_MIN_INITIAL_LEVEL_SHARE = 0.5
_MIN_GROUP_SIZE = 15
# A ratio of means says nothing about a scale that is centred on zero.
_MAX_NEGATIVE_SHARE = 0.25
# The z-score that each supporting condition needs, once the main one is significant.
_MIN_SUPPORTING_Z = 2.5
# Among leavers, the time until leaving is too random for a predictor to correlate this much.
_MIN_LEAVER_CORRELATION = 0.5
# Among those who stayed, the cohort gives the time enrolled, and so explains much of a total.
_MIN_STAYER_CORRELATION = 0.25
# Differences between older cohorts are drift, because their students have finished.
_MAX_COHORT_AGE = 12


class _Association(NamedTuple):
    slope: float
    correlation: float
    # Robust to unequal variances.
    z_score: float


def detect_growth(
    sample: LeakageSample, column: Column, significance_level: float
) -> Message | None:
    """Detect a running total, or a category such as a class level that students move on from."""
    row_indices = sample.student_row_indices
    if column.numbers is not None and len(column.values.levels) > 2:
        values, min_ratio = column.numbers[row_indices], _MIN_GROWTH_RATIO
        message = _("It grows with time enrolled.")
    else:
        codes = column.values.codes[sample.newest_row_indices]
        level_sizes = np.bincount(codes[codes != MISSING_CODE], minlength=1)
        if level_sizes.max() < max(1, _MIN_INITIAL_LEVEL_SHARE * len(codes)):
            return None
        codes = column.values.codes[row_indices]
        values = np.where(codes == MISSING_CODE, np.nan, codes != level_sizes.argmax())
        min_ratio = MIN_CHANGE_GROWTH_RATIO
        message = _("Most new students have one value, which changes with time enrolled.")
    is_growing = has_growth_with_enrolment(sample, values, significance_level, min_ratio)
    return message if is_growing else None


def has_growth_with_enrolment(
    sample: LeakageSample,
    values: FloatArray,
    significance_level: float,
    min_ratio: float,
) -> bool:
    """Return whether `values`, one for each of `sample.student_row_indices`, are a running total.

    A good predictor is also higher for students who stay longer. Unlike one, a running total is
    higher in older cohorts as a whole, or nearly determines how long a leaver stayed.
    """
    term_codes = sample.term_codes[sample.student_row_indices]
    valid_mask = np.isfinite(values) & (term_codes != MISSING_CODE)
    values, term_codes = values[valid_mask], term_codes[valid_mask]
    if len(values) < 2 * _MIN_GROUP_SIZE or np.mean(values < 0) > _MAX_NEGATIVE_SHARE:
        return False
    values = np.minimum(values, np.quantile(values, 0.99))
    cohort_ages = term_codes.max() - term_codes
    min_z_score = -NormalDist().inv_cdf(significance_level)
    survival_times = sample.context.outcome.survival_times
    if survival_times is None:
        # Without exit terms, it is known only that those who stayed were enrolled for longer.
        left_mask = sample.event_student_mask[valid_mask]
        return (
            _has_growth_with_cohort_age(values, cohort_ages, left_mask, min_z_score, min_ratio)
            and not _has_drift(values, cohort_ages, left_mask)
            and _measure_association(values, 1.0 - left_mask, cohort_ages).z_score
            >= _MIN_SUPPORTING_Z
        )
    row_indices = sample.student_row_indices[valid_mask]
    durations = survival_times.duration_terms[row_indices]
    known_mask = durations > 0
    left_mask = survival_times.event_mask[row_indices] & known_mask
    leaver_arrays = values[left_mask], durations[left_mask], cohort_ages[left_mask]
    if _has_growth_among_leavers(*leaver_arrays, min_z_score, min_ratio):
        return True
    if not _has_growth_with_cohort_age(
        values, cohort_ages, left_mask, min_z_score, min_ratio
    ) or _has_drift(values, cohort_ages, left_mask, durations):
        return False
    within_cohorts = (
        _measure_association(values[mask], durations[mask], cohort_ages[mask])
        for mask in (known_mask, left_mask)
    )
    return any(association.z_score >= _MIN_SUPPORTING_Z for association in within_cohorts)


def _has_growth_with_cohort_age(
    values: FloatArray,
    cohort_ages: IntArray,
    left_mask: BoolArray,
    min_z_score: float,
    min_ratio: float,
) -> bool:
    """Return whether older cohorts have higher `values`, even without the newest cohort.

    Significance is tested on whole cohorts, because those who stay in an old one are selected.
    """
    recent_mask = cohort_ages <= _MAX_COHORT_AGE
    values, cohort_ages = values[recent_mask], cohort_ages[recent_mask]
    left_mask = left_mask[recent_mask]
    if not _has_min_growth_ratio(values[~left_mask], cohort_ages[~left_mask], min_ratio):
        return False
    # A total levels off as a cohort leaves or graduates.
    log_ages = np.log1p(cohort_ages)
    older_mask = cohort_ages > 0
    return (
        _measure_association(values[~left_mask], log_ages[~left_mask]).correlation
        >= _MIN_STAYER_CORRELATION
        and _measure_association(values, log_ages).z_score >= min_z_score
        and _measure_association(values[older_mask], log_ages[older_mask]).z_score
        >= _MIN_SUPPORTING_Z
    )


def _has_drift(
    values: FloatArray,
    cohort_ages: IntArray,
    left_mask: BoolArray,
    durations: IntArray | None = None,
) -> bool:
    """Return whether `values` differ between cohorts as much for leavers as for other students.

    A running total stops at the exit. With `durations`, leavers who stayed equally long are
    compared.
    """
    recent_mask = cohort_ages <= _MAX_COHORT_AGE
    left_mask, stayed_mask = left_mask & recent_mask, ~left_mask & recent_mask
    strata = None if durations is None else durations[left_mask]
    leavers = _measure_association(values[left_mask], cohort_ages[left_mask], strata)
    stayers = _measure_association(values[stayed_mask], cohort_ages[stayed_mask])
    min_slope = stayers.slope * (0.75 if durations is None else 0.5)
    return leavers.z_score >= _MIN_SUPPORTING_Z and leavers.slope >= min_slope


def _has_growth_among_leavers(
    values: FloatArray,
    durations: IntArray,
    cohort_ages: IntArray,
    min_z_score: float,
    min_ratio: float,
) -> bool:
    """Return whether `values` follow `durations` closely, even without the earliest leavers."""
    if not _has_min_growth_ratio(values, durations, min_ratio):
        return False
    later_mask = durations > durations.min()
    overall = _measure_association(values, durations, cohort_ages)
    later = _measure_association(values[later_mask], durations[later_mask], cohort_ages[later_mask])
    return (
        overall.z_score >= min_z_score
        and later.z_score >= _MIN_SUPPORTING_Z
        and min(overall.correlation, later.correlation) >= _MIN_LEAVER_CORRELATION
    )


def _has_min_growth_ratio(values: FloatArray, times: IntArray, min_ratio: float) -> bool:
    """Compare the mean of `values` in the upper half of `times` with that at the lowest times."""
    if len(values) < 2 * _MIN_GROUP_SIZE:
        return False
    cumulative_counts = np.cumsum(np.bincount(times))
    low_time, median_time = cumulative_counts.searchsorted([_MIN_GROUP_SIZE, len(times) / 2])
    high_mask = times >= max(median_time, low_time + 1)
    if high_mask.sum() < _MIN_GROUP_SIZE:
        return False
    low_mean, high_mean = (float(values[mask].mean()) for mask in (times <= low_time, high_mask))
    return high_mean > max(0.0, min_ratio * low_mean)


def _measure_association(
    values: FloatArray, times: FloatArray | IntArray, stratum_codes: IntArray | None = None
) -> _Association:
    """Regress `values` on `times` within strata. Return zeros if either is constant in them."""
    codes = np.zeros(len(values), int) if stratum_codes is None else stratum_codes
    stratum_sizes = np.bincount(codes).clip(1)
    centred_values, centred_times = (
        array - (np.bincount(codes, array) / stratum_sizes)[codes] for array in (values, times)
    )
    # Rounding error in the means of a value that is constant in each stratum is no association.
    value_square_sum, time_square_sum = (centred_values**2).sum(), (centred_times**2).sum()
    if value_square_sum <= 1e-18 * (values**2).sum() or time_square_sum < 1e-9:
        return _Association(0.0, 0.0, 0.0)
    products = centred_values * centred_times
    product_sum = float(products.sum())
    return _Association(
        product_sum / float(time_square_sum),
        product_sum / sqrt(value_square_sum * time_square_sum),
        product_sum / sqrt((products**2).sum()) if product_sum else 0.0,
    )
