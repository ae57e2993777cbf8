"""The choice of the model that a protocol prefers, which need not be the leader."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.analysis.metrics import METRIC_SPECS
from engine.analysis.performance import ModelPerformance
from engine.analysis.significance import SIGNIFICANCE_LEVEL, apply_holm_correction
from engine.core.messages import Message, _
from engine.models.registry import LOGISTIC_REGRESSION

# The nested study's secondary criteria, in its order. Simplicity comes after them.
TIE_BREAKER_METRICS = ("f1", "balanced_accuracy", "mcc", "brier")


@dataclass(frozen=True, eq=False)
class ModelPreference:
    model: ModelPerformance
    # Why `model` is preferred to the leader. Meaningless if it is the leader.
    reason: Message


def select_preferred_model(
    ranked_models: Sequence[ModelPerformance], top_tier_models: Sequence[ModelPerformance]
) -> ModelPreference:
    """Apply the protocol's `preference_rule`. Both sequences start with the leader."""
    leader = ranked_models[0]
    protocol = leader.plan.protocol
    if protocol.preference_rule == "hierarchy":
        return _apply_hierarchy(top_tier_models)
    candidates = list(ranked_models)
    if protocol.preference_rule == "brier_limit":
        candidates = [model for model in ranked_models if not is_worse_than_base_rate(model)] or [
            min(ranked_models, key=lambda model: model.metrics["brier"].value)
        ]
    min_value = candidates[0].primary_metric.value - protocol.simplicity_margin
    simple_models = (
        model
        for model in candidates
        if model.spec.name == LOGISTIC_REGRESSION.name and model.primary_metric.value >= min_value
    )
    model = next(simple_models, candidates[0])
    if leader in candidates:
        return _build_simplicity_preference(model)
    reason = _(
        "{model} is shown because the probabilities of {leader} are less accurate than giving "
        "every student the overall rate.",
        model=model.spec.title,
        leader=leader.spec.title,
    )
    return ModelPreference(model, reason)


def is_worse_than_base_rate(model: ModelPerformance) -> bool:
    """Return whether the Brier score exceeds that of predicting the tested rows' event rate."""
    event_rate = float(model.plan.dataset.labels[model.plan.test_indices].mean())
    return model.metrics["brier"].value > event_rate * (1 - event_rate)


def _apply_hierarchy(top_tier_models: Sequence[ModelPerformance]) -> ModelPreference:
    """Drop the models that are significantly worse on each metric in turn; take the simplest."""
    candidates, deciding_key = list(top_tier_models), None
    for key in TIE_BREAKER_METRICS:
        remaining_models = _drop_worse_models(candidates, key)
        if top_tier_models[0] in candidates and top_tier_models[0] not in remaining_models:
            deciding_key = key
        candidates = remaining_models
    model = min(candidates, key=lambda model: model.spec.complexity_rank)
    if deciding_key is None:
        return _build_simplicity_preference(model)
    reason = _(
        "{model} is shown because it ranks students about as well as {leader}, which is clearly "
        "behind on this measure: {measure}.",
        model=model.spec.title,
        leader=top_tier_models[0].spec.title,
        measure=METRIC_SPECS[deciding_key].title,
    )
    return ModelPreference(model, reason)


def _drop_worse_models(models: Sequence[ModelPerformance], key: str) -> list[ModelPerformance]:
    """Return the `models` that are not significantly worse than the best on the metric `key`."""
    defined_models = [model for model in models if not math.isnan(model.metrics[key].value)]
    if len(defined_models) < 2:
        return defined_models or list(models)
    sign = -1 if key == "brier" else 1
    best_model = max(defined_models, key=lambda model: sign * model.metrics[key].value)
    other_models = [model for model in defined_models if model is not best_model]
    p_values = [(best_model.metrics[key] - model.metrics[key]).p_value for model in other_models]
    adjusted_p_values = apply_holm_correction(np.nan_to_num(p_values, nan=1).tolist())
    worse_models = [
        model
        for model, p_value in zip(other_models, adjusted_p_values, strict=True)
        if p_value < SIGNIFICANCE_LEVEL
    ]
    return [model for model in defined_models if model not in worse_models]


def _build_simplicity_preference(model: ModelPerformance) -> ModelPreference:
    reason = _(
        "{model} is shown because it is nearly as good and easier to explain.",
        model=model.spec.title,
    )
    return ModelPreference(model, reason)
