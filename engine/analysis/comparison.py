"""Paired comparisons of the leading model with each other model on the same test rows."""

from collections.abc import Sequence
from dataclasses import dataclass

from engine.analysis.performance import ModelPerformance
from engine.analysis.significance import (
    SIGNIFICANCE_LEVEL,
    apply_holm_correction,
    compute_wilcoxon_p_value,
)
from engine.config.protocol import ValidationScheme
from engine.core.estimates import Estimate


@dataclass(frozen=True, eq=False)
class PairwiseComparison:
    """The leader's primary metric minus that of `other_model`, with its significance tests."""

    other_model: ModelPerformance
    difference: Estimate
    # Both p-values are Holm-adjusted. Only the corrected test supports a claim of superiority.
    corrected_p_value: float
    # The test of the published nested study. None unless the validation scheme is FOLDS.
    wilcoxon_p_value: float | None

    @property
    def is_leader_better(self) -> bool:
        return self.corrected_p_value < SIGNIFICANCE_LEVEL


def compare_with_leader(
    ranked_models: Sequence[ModelPerformance],
) -> tuple[PairwiseComparison, ...]:
    """Compare the first of `ranked_models` with each of the others, in order."""
    leader, *other_models = ranked_models
    differences = [leader.primary_metric - model.primary_metric for model in other_models]
    wilcoxon_p_values: Sequence[float | None] = [None] * len(differences)
    if leader.plan.validation is ValidationScheme.FOLDS:
        wilcoxon_p_values = apply_holm_correction(
            [compute_wilcoxon_p_value(difference.replicates) for difference in differences]
        )
    intervals = [difference.compute_interval(min_value=-1.0) for difference in differences]
    return tuple(
        map(
            PairwiseComparison,
            other_models,
            intervals,
            apply_holm_correction([difference.p_value for difference in differences]),
            wilcoxon_p_values,
            strict=True,
        )
    )
