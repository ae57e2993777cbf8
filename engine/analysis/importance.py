"""Permutation importance of the predictors."""

import math
from collections.abc import Mapping

import numpy as np

from engine.analysis.intervals import compute_bootstrap_interval
from engine.analysis.performance import ModelPerformance
from engine.core.estimates import Estimate

# The threshold for a single split, which gives no interval.
_MIN_DROP_WITHOUT_INTERVAL = 0.01
# A smaller drop is negligible, however narrow its interval.
_MIN_DROP_WITH_INTERVAL = 0.005


def compute_feature_importance(model: ModelPerformance) -> dict[str, Estimate]:
    """Return each predictor's mean drop in AUC when permuted, largest first.

    With a single split the interval's bounds are NaN.
    """
    auc_drops, plan = np.array([result.auc_drops for result in model.results]), model.plan
    estimates = {
        feature.name: compute_bootstrap_interval(auc_drops[:, feature_index], plan.protocol.seed)
        if len(auc_drops) > 1
        else Estimate(float(auc_drops[0, feature_index]), math.nan, math.nan)
        for feature_index, feature in enumerate(plan.dataset.features)
    }
    return dict(sorted(estimates.items(), key=lambda item: -item[1].value))


def list_important_predictors(auc_drops: Mapping[str, Estimate]) -> list[str]:
    """Return the names whose drop in AUC is distinguishable from noise, in the given order."""
    return [name for name, drop in auc_drops.items() if _is_important_predictor(drop)]


def _is_important_predictor(auc_drop: Estimate) -> bool:
    if math.isnan(auc_drop.low):
        return auc_drop.value >= _MIN_DROP_WITHOUT_INTERVAL
    return auc_drop.low > 0 and auc_drop.value >= _MIN_DROP_WITH_INTERVAL
