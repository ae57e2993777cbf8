"""Detection of drift between the training data and a new cohort."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
from scipy.stats import chi2_contingency, ks_2samp

from engine.analysis.value_format import format_feature_value, format_rounded_value, round_cut_point
from engine.config.patches import create_scoring_fix
from engine.config.study import ColumnType
from engine.core.finding_codes import FindingCode
from engine.core.findings import Finding, Severity
from engine.core.messages import Message, _
from engine.pipeline.dataset import Dataset, Feature
from engine.scoring.predictor_groups import PredictorGroups
from engine.tables.arrays import FloatArray, IntArray
from engine.tables.inference.number_formats import get_number_format
from engine.tables.table import Table

# Drift is reported when the distributions differ by this share of students, significantly.
_MIN_DRIFT_DISTANCE = 0.15
_SIGNIFICANCE_LEVEL = 0.001
# A change of scale moves the median and the 95th percentile by this ratio, and gives at least this
# Kolmogorov-Smirnov statistic.
_MIN_SCALE_CHANGE_RATIO = 1.8
_MIN_SCALE_CHANGE_KS_STATISTIC = 0.6
_COMMON_SCALE_FACTORS = (2, 4, 5, 10, 20, 25, 100, 1000, 1_000_000)
_MIN_SAMPLE_SIZE = 5
_MAX_NEARLY_EMPTY_FRACTION = 0.15


def detect_drift(
    predictors: PredictorGroups,
    cohort_table: Table,
    cohort_values: FloatArray,
    term_numbers: IntArray,
    scale_factors: Mapping[str, float],
) -> list[Finding]:
    """Return the drift findings of every feature. One of severity QUESTION blocks the list.

    A column with a factor of 1 in `scale_factors` has been confirmed, and gets warnings only.
    History predictors are compared at the cohort's mix of `term_numbers`, its terms of study.
    """
    findings: list[Finding] = []
    training_dataset = predictors.dataset
    matched_indices = (
        predictors.match_term_mix(term_numbers) if predictors.history_mask.any() else np.arange(0)
    )
    for feature_index, feature in enumerate(predictors.features):
        training_column = training_dataset.values[:, feature_index]
        is_shared_by_term = _is_shared_by_term(training_dataset, training_column)
        if predictors.history_mask[feature_index] and not is_shared_by_term:
            training_column = training_column[matched_indices]
        cohort_column = cohort_values[:, feature_index]
        # The cohort's numbers are quoted as its own file writes them, unless they were converted.
        cohort_feature = feature
        if feature.name not in scale_factors and (column := cohort_table.find_column(feature.name)):
            cohort_feature = replace(feature, number_format=get_number_format(column))
        blocking_finding = (
            None
            if scale_factors.get(feature.name) == 1
            else _detect_blocking_change(feature, cohort_feature, training_column, cohort_column)
        )
        if blocking_finding:
            findings.append(blocking_finding)
        elif not is_shared_by_term:
            findings += _detect_distribution_shifts(feature, training_column, cohort_column)
    return findings


def _is_shared_by_term(dataset: Dataset, values: FloatArray) -> bool:
    """Return whether an every-term study's `values` describe the term, as its season does."""
    if not dataset.terms.is_per_term:
        return False
    values_by_term = np.zeros(len(dataset.terms.names))
    values_by_term[dataset.terms.codes] = values
    return np.array_equal(values_by_term[dataset.terms.codes], values)


def _detect_blocking_change(
    feature: Feature,
    cohort_feature: Feature,
    training_values: FloatArray,
    cohort_values: FloatArray,
) -> Finding | None:
    """Return a QUESTION if the cohort's column is nearly empty, recoded or rescaled, else None."""
    name = feature.name
    training_present = training_values[~np.isnan(training_values)]
    cohort_present = cohort_values[~np.isnan(cohort_values)]
    accept_fix = create_scoring_fix(_("The values are right as they are"), {"factors": {name: 1}})
    if (
        len(cohort_present) <= _MAX_NEARLY_EMPTY_FRACTION * len(cohort_values)
        and len(training_present) > len(training_values) / 2
        and len(cohort_values) >= _MIN_SAMPLE_SIZE
    ):
        message = _(
            "“{column}” is empty for {share:.0%} of the new students, but the model relies on it. "
            "Check that every table is up to date.",
            column=name,
            share=1 - len(cohort_present) / len(cohort_values),
        )
        return Finding(
            FindingCode.EMPTY_IN_COHORT, Severity.QUESTION, message, (name,), fixes=(accept_fix,)
        )
    if not len(cohort_present):
        return None
    if feature.levels is not None:
        message = _(
            "Most values of “{column}” are ones that the study never saw. Its coding may have "
            "changed.",
            column=name,
        )
        recoding_finding = Finding(
            FindingCode.CHANGED_CODING, Severity.QUESTION, message, (name,), fixes=(accept_fix,)
        )
        unseen_mask = ~np.isin(cohort_present, training_present)
        return (
            recoding_finding
            if unseen_mask.mean() > 0.5 and len(cohort_present) >= _MIN_SAMPLE_SIZE
            else None
        )
    if feature.column_type is ColumnType.DATE or not (
        ratio := _estimate_scale_ratio(training_present, cohort_present)
    ):
        return None
    factor = min(
        _COMMON_SCALE_FACTORS, key=lambda candidate: abs(math.log(candidate) - abs(math.log(ratio)))
    )
    rescale_fix = (
        create_scoring_fix(
            _("Divide them by {factor}", factor=factor), {"factors": {name: 1 / factor}}
        )
        if ratio > 1
        else create_scoring_fix(
            _("Multiply them by {factor}", factor=factor), {"factors": {name: factor}}
        )
    )
    message = _(
        "“{column}” seems to be on another scale: it ran from {old_low} to {old_high} in the "
        "study, and runs from {low} to {high} now.",
        column=name,
        old_low=format_rounded_value(feature, float(training_present.min())),
        old_high=format_rounded_value(feature, float(training_present.max())),
        low=format_rounded_value(cohort_feature, float(cohort_present.min())),
        high=format_rounded_value(cohort_feature, float(cohort_present.max())),
    )
    return Finding(
        FindingCode.CHANGED_SCALE,
        Severity.QUESTION,
        message,
        (name,),
        fixes=(rescale_fix, accept_fix),
    )


def _estimate_scale_ratio(training_values: FloatArray, cohort_values: FloatArray) -> float | None:
    """Return the approximate ratio of the cohort's scale to the training scale.

    None means no change of scale. Zeros are ignored, since they are the same on every scale.
    """
    training_values = np.abs(training_values[training_values != 0])
    cohort_values = np.abs(cohort_values[cohort_values != 0])
    if not len(training_values) or not len(cohort_values):
        return None
    median_ratio, upper_ratio = np.quantile(cohort_values, [0.5, 0.95]) / np.quantile(
        training_values, [0.5, 0.95]
    )
    if not (
        min(median_ratio, upper_ratio) >= _MIN_SCALE_CHANGE_RATIO
        or max(median_ratio, upper_ratio) <= 1 / _MIN_SCALE_CHANGE_RATIO
    ):
        return None
    if cohort_values.min() > training_values.max() or cohort_values.max() < training_values.min():
        return float(upper_ratio)
    # A cohort-wide constant, such as the year's inflation, may take any value in the training
    # range.
    ks_result = ks_2samp(training_values, cohort_values, method="asymp")
    return (
        float(upper_ratio)
        if np.ptp(cohort_values)
        and ks_result.statistic >= _MIN_SCALE_CHANGE_KS_STATISTIC
        and ks_result.pvalue < _SIGNIFICANCE_LEVEL
        else None
    )


def _detect_distribution_shifts(
    feature: Feature, training_values: FloatArray, cohort_values: FloatArray
) -> Iterator[Finding]:
    def create_warning(code: FindingCode, message: Message) -> Finding:
        return Finding(code, Severity.WARNING, message, (feature.name,))

    training_missing_mask, cohort_missing_mask = np.isnan(training_values), np.isnan(cohort_values)
    if _has_categorical_drift(
        training_missing_mask.astype(float), cohort_missing_mask.astype(float)
    ):
        message = _(
            "“{column}” is missing for {now:.0%} of the new students, against {before:.0%} in "
            "the study.",
            column=feature.name,
            now=float(cohort_missing_mask.mean()),
            before=float(training_missing_mask.mean()),
        )
        yield create_warning(FindingCode.DRIFT_MISSING, message)
    training_present = training_values[~training_missing_mask]
    cohort_present = cohort_values[~cohort_missing_mask]
    if not len(training_present) or not len(cohort_present):
        return
    if feature.levels is not None:
        if _has_categorical_drift(training_present, cohort_present):
            level = max(
                np.union1d(training_present, cohort_present),
                key=lambda code: abs(
                    (cohort_present == code).mean() - (training_present == code).mean()
                ),
            )
            is_known_level = level < len(feature.levels)
            message = _(
                "The mix of “{column}” has changed: {level} is {now:.0%} of the new students, "
                "against {before:.0%} in the study.",
                column=feature.name,
                level=_("“{text}”", text=feature.levels[int(level)])
                if is_known_level
                else _("a new value"),
                now=float((cohort_present == level).mean()),
                before=float((training_present == level).mean()),
            )
            yield create_warning(FindingCode.DRIFT_CATEGORY, message)
        return
    ks_result = ks_2samp(training_present, cohort_present, method="asymp")
    if ks_result.statistic >= _MIN_DRIFT_DISTANCE and ks_result.pvalue < _SIGNIFICANCE_LEVEL:
        all_values = np.concatenate([training_present, cohort_present])
        location = float(ks_result.statistic_location)
        cut_point = round_cut_point(location, float(all_values[all_values > location].min()))
        message = _(
            "“{column}” has shifted: {now:.0%} of the new students are above {value}, against "
            "{before:.0%} in the study.",
            column=feature.name,
            value=format_feature_value(feature, cut_point),
            now=float((cohort_present > cut_point).mean()),
            before=float((training_present > cut_point).mean()),
        )
        yield create_warning(FindingCode.DRIFT_NUMBER, message)


def _has_categorical_drift(training_values: FloatArray, cohort_values: FloatArray) -> bool:
    """Return whether the total variation distance is large and the chi-squared test significant."""
    levels, level_indices = np.unique(
        np.concatenate([training_values, cohort_values]), return_inverse=True
    )
    counts = np.array(
        [
            np.bincount(sample_indices, minlength=len(levels))
            for sample_indices in np.split(level_indices, [len(training_values)])
        ]
    )
    distance = np.abs(counts[0] / len(training_values) - counts[1] / len(cohort_values)).sum() / 2
    return bool(
        distance >= _MIN_DRIFT_DISTANCE and chi2_contingency(counts).pvalue < _SIGNIFICANCE_LEVEL
    )
