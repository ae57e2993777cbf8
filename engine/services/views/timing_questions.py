"""A question about the timing of each undated column that carries the model."""

import numpy as np

from engine.analysis.screening import PredictorEffect, screen_predictors
from engine.analysis.value_format import format_feature_value
from engine.api.responses.runs import TimingQuestion
from engine.config.study import AvailabilityTime
from engine.core.messages import Message, _, join_sentences
from engine.core.stage_cache import Keyed, StageCache
from engine.outcomes.population.aggregates import AggregateColumn
from engine.pipeline.dataset import Dataset
from engine.pipeline.prepared_data import PreparedData
from engine.tables.arrays import BoolArray

_MIN_LEVEL_SIZE = 10
# Blanks are the evidence if the event's rate among them differs from the rest's by this much.
_MIN_BLANK_RATE_GAP = 0.2


def build_timing_questions(
    prepared_data: PreparedData, stage_cache: StageCache
) -> tuple[TimingQuestion, ...]:
    """Return the questions, most important first. An answer does not refit the quick model."""
    dataset = prepared_data.dataset
    columns = [prepared_data.table.get_column(feature.name) for feature in dataset.features]
    undated_indices = [
        index
        for index, column in enumerate(columns)
        if not isinstance(column, AggregateColumn)
        or column.availability_time is AvailabilityTime.LATER
    ]
    dataset_key = tuple(columns), prepared_data.outcome.model_labels.tobytes()
    effects = stage_cache.compute(
        _screen_keyed_dataset, Keyed(dataset_key, dataset), undated_indices
    )
    return tuple(_build_question(prepared_data, effect) for effect in effects)


def _screen_keyed_dataset(
    dataset: Keyed[Dataset], candidate_indices: list[int]
) -> list[PredictorEffect]:
    return screen_predictors(dataset.value, candidate_indices)


def _build_question(prepared_data: PreparedData, effect: PredictorEffect) -> TimingQuestion:
    name = prepared_data.dataset.features[effect.feature_index].name
    question = _(
        "When was “{column}” last updated? The file must show it as it was {when}.",
        column=name,
        when=prepared_data.point_phrase,
    )
    auc_sentence = _(
        "A quick model has a ROC AUC of {auc:.2f} with it, and {auc_without:.2f} without.",
        auc=effect.auc,
        auc_without=effect.auc_without,
    )
    evidence = _describe_evidence(prepared_data.dataset, effect.feature_index)
    return TimingQuestion(name, question, join_sentences(*evidence, auc_sentence))


def _describe_evidence(dataset: Dataset, feature_index: int) -> list[Message]:
    """Return at most one sentence on how the column differs between the two classes."""
    feature, values = dataset.features[feature_index], dataset.values[:, feature_index]
    event_mask, blank_mask = dataset.labels == 1, np.isnan(values)

    def compare_rates(row_mask: BoolArray) -> tuple[float, float] | None:
        if min(row_mask.sum(), (~row_mask).sum()) < _MIN_LEVEL_SIZE:
            return None
        return float(event_mask[row_mask].mean()), float(event_mask[~row_mask].mean())

    rates = compare_rates(blank_mask)
    if rates and abs(rates[0] - rates[1]) >= _MIN_BLANK_RATE_GAP:
        message = _(
            "Where it is blank, {rate:.0%} have the event, against {other:.0%} of the rest.",
            rate=rates[0],
            other=rates[1],
        )
        return [message]
    distinct_values = np.unique(values[~blank_mask])
    if feature.levels is None and len(distinct_values) > 2:
        class_values = [values[mask & ~blank_mask] for mask in (event_mask, ~event_mask)]
        if not all(map(len, class_values)):
            return []
        event_median, other_median = (
            format_feature_value(feature, float(np.quantile(numbers, 0.5, method="lower")))
            for numbers in class_values
        )
        message = _(
            "It is typically {value} for those with the event, and {other} for the rest.",
            value=event_median,
            other=other_median,
        )
        return [message]
    excess_by_value = {
        value: abs((event_mask[values == value] - event_mask.mean()).sum())
        for value in distinct_values.tolist()
    }
    value = max(excess_by_value, key=excess_by_value.__getitem__, default=np.nan)
    if (rates := compare_rates(values == value)) is None:
        return []
    message = _(
        "Where it is “{value}”, {rate:.0%} have the event, against {other:.0%} of the rest.",
        value=format_feature_value(feature, value),
        rate=rates[0],
        other=rates[1],
    )
    return [message]
