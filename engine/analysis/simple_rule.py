"""The simple rule: ranking students by one column, as an office would without a model."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from engine.analysis.performance import compute_split_auc
from engine.pipeline.dataset import Dataset, Feature
from engine.tables.arrays import FloatArray, IntArray
from engine.tables.vocabulary import compile_keywords, normalize_words
from engine.timeline.grades import FAILURE_PATTERN, is_grade_name
from engine.validation.auc import compute_roc_auc
from engine.validation.plan import ValidationPlan

_OTHER_RESULT_PATTERN = compile_keywords(
    "attendance absences? asistencia inasistencias? ausencias faltas frequencia presenca approved "
    "passed earned aprobad[oa]s aprovad[oa]s"
)


@dataclass(frozen=True, eq=False)
class SimpleRule:
    """The rule's held-out results. Each split chooses on its own training rows."""

    # The column, and its direction, that most splits chose. A category has no direction.
    feature: Feature
    is_lowest_first: bool
    auc: float
    # For each of `ValidationPlan.test_indices`, a score that is higher for an earlier invitation.
    scores: FloatArray


def evaluate_simple_rule(plan: ValidationPlan, column_name: str | None) -> SimpleRule:
    """Test the predictor `column_name`, or else the best grade, failure or attendance column.

    Without such a column, the best of all the predictors is used.
    """
    dataset = plan.dataset
    candidate_indices = _list_candidates(dataset, column_name)
    choices, aucs = Counter[tuple[int, bool]](), []
    score_sums, test_counts = np.zeros(len(dataset)), np.zeros(len(dataset))
    for split in plan.splits:
        train_indices, labels = split.train_indices, dataset.labels[split.train_indices]
        values_by_index = {
            index: encode_feature(dataset, index, train_indices) for index in candidate_indices
        }
        training_aucs = {
            index: compute_roc_auc(labels, values[train_indices])
            for index, values in values_by_index.items()
        }
        best_index = max(training_aucs, key=lambda index: abs(training_aucs[index] - 0.5))
        is_lowest_first = training_aucs[best_index] < 0.5
        values = values_by_index[best_index] * (-1 if is_lowest_first else 1)
        choices[best_index, is_lowest_first] += 1
        aucs.append(compute_split_auc(plan, split, values[split.test_indices]))
        # As training quantiles, so that splits which chose different columns can be pooled.
        ranks = np.searchsorted(np.sort(values[train_indices]), values[split.test_indices])
        score_sums[split.test_indices] += ranks / len(train_indices)
        test_counts[split.test_indices] += 1
    feature_index, is_lowest_first = choices.most_common(1)[0][0]
    return SimpleRule(
        dataset.features[feature_index],
        is_lowest_first,
        float(np.average(aucs, weights=plan.split_weights)),
        score_sums[plan.test_indices] / test_counts[plan.test_indices],
    )


def _list_candidates(dataset: Dataset, column_name: str | None) -> list[int]:
    features = list(enumerate(dataset.features))
    named_indices = [index for index, feature in features if feature.name == column_name]
    result_indices = [
        index for index, feature in features if feature.levels is None and _is_result(feature.name)
    ]
    return named_indices or result_indices or list(range(len(features)))


def _is_result(name: str) -> bool:
    words = normalize_words(name)
    return is_grade_name(name) or any(
        pattern.search(words) for pattern in (FAILURE_PATTERN, _OTHER_RESULT_PATTERN)
    )


def encode_feature(dataset: Dataset, feature_index: int, train_indices: IntArray) -> FloatArray:
    """Return each row's number (a blank is the training median) or its level's training rate."""
    values = dataset.values[:, feature_index]
    if dataset.features[feature_index].levels is None:
        training_values = values[train_indices][~np.isnan(values[train_indices])]
        return np.nan_to_num(values, nan=np.median(training_values) if len(training_values) else 0)
    codes = np.nan_to_num(values, nan=-1).astype(np.int64) + 1
    labels, level_count = dataset.labels[train_indices], int(codes.max()) + 1
    # One student at the overall rate gives a rate to a level that training lacks.
    event_counts = np.bincount(codes[train_indices], labels, level_count) + labels.mean()
    rates: FloatArray = event_counts / (np.bincount(codes[train_indices], None, level_count) + 1)
    return rates[codes]
