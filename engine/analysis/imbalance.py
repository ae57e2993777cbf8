"""Analyses of class imbalance."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.stats import kruskal
from sklearn.model_selection import StratifiedKFold

from engine.analysis.metrics import compute_sample_metrics
from engine.analysis.performance import ModelPerformance
from engine.analysis.results import Analysis
from engine.core.finding_codes import FindingCode
from engine.core.findings import Finding, Severity
from engine.core.messages import _
from engine.core.warning_filters import ignore_data_warnings
from engine.tables.arrays import FloatArray

MAX_SLICE_COUNT = 10
_MIN_PARADOX_ACCURACY = 0.8
_MIN_PARADOX_DIFFERENCE = 0.15


def compute_metrics_by_slice(model: ModelPerformance) -> dict[str, FloatArray]:
    """Return each metric over stratified slices of the test rows, identical for every model."""
    labels = model.plan.dataset.labels[model.plan.test_indices]
    slice_count = min(MAX_SLICE_COUNT, int(np.bincount(labels).min()))
    splitter = StratifiedKFold(slice_count, shuffle=True, random_state=model.plan.protocol.seed)
    sample_weights = np.zeros((slice_count, len(labels)))
    for slice_index, (_train_indices, row_indices) in enumerate(splitter.split(labels, labels)):
        sample_weights[slice_index, row_indices] = 1
    return compute_sample_metrics(labels, model.probabilities, model.flagged_mask, sample_weights)


def compute_kruskal_p_value(samples: Sequence[FloatArray]) -> float:
    """Return the Kruskal-Wallis p-value, or 1 if all values are identical."""
    with ignore_data_warnings():
        p_value = float(kruskal(*samples).pvalue)
    return 1.0 if math.isnan(p_value) else p_value


def has_accuracy_paradox(accuracy: float, g_mean: float) -> bool:
    """Return whether `accuracy` is high only because of the majority class."""
    return accuracy >= _MIN_PARADOX_ACCURACY and accuracy - g_mean >= _MIN_PARADOX_DIFFERENCE


def check_accuracy_paradox(analysis: Analysis) -> list[Finding]:
    """Return one warning that names the models with the accuracy paradox, or an empty list."""
    model_titles = tuple(
        model.spec.title
        for model in analysis.models
        if has_accuracy_paradox(*(model.estimates[key].value for key in ("accuracy", "g_mean")))
    )
    event_rate = float(analysis.test_dataset.labels.mean())
    message = _(
        "Accuracy flatters {models}: it is high only because one class is large, while many of "
        "the smaller class are missed. Treating everyone alike would score {accuracy:.1%}. Judge "
        "by G-mean or balanced accuracy.",
        models=model_titles,
        accuracy=max(event_rate, 1 - event_rate),
    )
    return (
        [Finding(FindingCode.ACCURACY_PARADOX, Severity.WARNING, message)] if model_titles else []
    )
