"""Estimate the error rates of the verdict, the headline interval and the fairness finding.

Every data set is synthetic, drawn from a known model.
"""

import argparse
import os
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
from scipy.special import expit

from engine.analysis.capacity import DEFAULT_CAPACITY, compute_invitation_quantiles
from engine.analysis.fairness import DisparityConclusion, compare_groups
from engine.analysis.results import ModelComparison
from engine.analysis.verdict import is_better_than_chance
from engine.config.protocol import ValidationScheme
from engine.config.study import ColumnType
from engine.models.preprocessing.training_set import TrainingSet
from engine.models.registry import LOGISTIC_REGRESSION, NAIVE_BAYES, ModelSpec
from engine.pipeline.dataset import Dataset, DatasetTerms, Feature
from engine.validation.auc import compute_roc_auc
from engine.validation.plan import build_validation_plan
from engine.validation.protocols import RECOMMENDED_PROTOCOL
from engine.validation.runner import BenchmarkResult
from engine.validation.task import ValidationTask, run_task
from engine.validation.worker_pool import JobFailure, run_jobs

# The level count of each feature. None means a numeric feature.
_LEVEL_COUNTS = (None, None, 2, 2, 6, 7)
_FEATURES = tuple(
    Feature(str(index), ColumnType.CATEGORY, tuple("abcdefg"[:level_count]))
    if level_count
    else Feature(str(index), ColumnType.NUMBER)
    for index, level_count in enumerate(_LEVEL_COUNTS)
)
_TERM_COUNT, _TEST_ROW_COUNT = 4, 20_000
_FAST_MODEL_SPECS = (
    LOGISTIC_REGRESSION.replace_grid(C=(1,)),
    NAIVE_BAYES.replace_grid(var_smoothing=(1e-9,)),
)


@dataclass(frozen=True)
class Scenario:
    """The parameters of one simulation, which runs `dataset_count` trials."""

    title: str
    # Simulates the data set of one seed, and returns whether the counted event occurred.
    trial_function: Callable[[Scenario, int], bool]
    validation: ValidationScheme
    # Multiplies the predictors' effect on the log-odds. At 0 they have none.
    signal_strength: float = 0.0
    # The event rate rises from term to term, and so does one predictor that has no effect.
    drift: float = 0.0
    row_count: int = 333
    dataset_count: int = 1000
    model_specs: tuple[ModelSpec, ...] = _FAST_MODEL_SPECS
    # Subtracted from the recorded values of the strongest predictor in one group.
    bias: float = 0.0


def generate_dataset(scenario: Scenario, row_count: int, rng: np.random.Generator) -> Dataset:
    """Draw `row_count` rows, spread evenly over the terms, from the scenario's logistic model."""
    term_codes = np.arange(row_count) % _TERM_COUNT
    values = np.column_stack(
        [
            rng.integers(level_count, size=row_count) if level_count else rng.normal(size=row_count)
            for level_count in _LEVEL_COUNTS
        ]
    ).astype(float)
    effect = values[:, 0] + values[:, 2] - 0.5 + 0.8 * (values[:, 4] == 0)
    trend = scenario.drift * (term_codes - (_TERM_COUNT - 1) / 2)
    labels = rng.random(row_count) < expit(-0.9 + scenario.signal_strength * effect + trend)
    values[:, 1] += 2 * trend
    terms = DatasetTerms(
        tuple(map(str, range(_TERM_COUNT))), term_codes, np.arange(1, _TERM_COUNT + 1)
    )
    return Dataset(_FEATURES, values, labels.astype(np.int64), np.arange(row_count), terms)


def compare_models(scenario: Scenario, dataset: Dataset) -> ModelComparison:
    """Validate the scenario's models on `dataset` in this process, and compare them."""
    protocol = replace(
        RECOMMENDED_PROTOCOL,
        model_specs=scenario.model_specs,
        blend=None,
        validation=scenario.validation,
    )
    plan = build_validation_plan(dataset, protocol)
    results = {
        spec.name: tuple(
            run_task(dataset, ValidationTask(spec, split, protocol)) for split in plan.splits
        )
        for spec in protocol.model_specs
    }
    return ModelComparison(BenchmarkResult(plan, results, {}, {}))


def is_judged_better_than_chance(scenario: Scenario, seed: int) -> bool:
    """Return whether the preferred model passes the verdict's test against chance."""
    dataset = generate_dataset(scenario, scenario.row_count, np.random.default_rng(seed))
    comparison = compare_models(scenario, dataset)
    return is_better_than_chance(
        comparison.preferred_model.metrics["roc_auc"], len(comparison.models)
    )


def is_true_auc_covered(scenario: Scenario, seed: int) -> bool:
    """Return whether the preferred model's ROC AUC interval contains its true ROC AUC.

    The true value is the mean over terms for that model, fitted on every row and scored on
    `_TEST_ROW_COUNT` new rows.
    """
    rng = np.random.default_rng(seed)
    dataset = generate_dataset(scenario, scenario.row_count, rng)
    test_dataset = generate_dataset(scenario, _TEST_ROW_COUNT, rng)
    model = compare_models(scenario, dataset).preferred_model
    spec = next(spec for spec in scenario.model_specs if spec is model.spec)
    training_set = TrainingSet(
        _FEATURES, dataset.values, dataset.labels, RECOMMENDED_PROTOCOL.preprocessing, 0
    )
    predict = spec.learner(spec.candidates, training_set.x, training_set.y, 0)
    (scores,) = predict(training_set.encoder.encode_values(test_dataset.values))
    term_masks = [test_dataset.terms.codes == term_index for term_index in range(_TERM_COUNT)]
    true_auc = np.mean(
        [compute_roc_auc(test_dataset.labels[mask], scores[mask]) for mask in term_masks]
    )
    return bool(model.auc.low <= true_auc <= model.auc.high)


def is_disparity_reported(scenario: Scenario, seed: int) -> bool:
    """Return whether the fairness comparison reports a disparity at the default capacity.

    There are three sensitive columns, of two, two and six groups, and none is a predictor. If
    `scenario.bias` is not 0, only a disparity in the biased column counts.
    """
    rng = np.random.default_rng(seed)
    dataset = generate_dataset(scenario, scenario.row_count, rng)
    codes_by_column = {
        str(index): rng.integers(level_count, size=len(dataset))
        for index, level_count in enumerate((2, 2, 6))
    }
    dataset.values[codes_by_column["0"] == 1, 0] -= scenario.bias
    groups_by_column = {
        name: [np.flatnonzero(codes == code) for code in np.unique(codes)]
        for name, codes in codes_by_column.items()
    }
    probabilities = compare_models(scenario, dataset).preferred_model.calibrated_probabilities
    flagged_mask = compute_invitation_quantiles(dataset, probabilities, seed) < DEFAULT_CAPACITY
    disparities_by_column = compare_groups(groups_by_column, dataset.labels, flagged_mask)
    significant_conclusions = DisparityConclusion.MISSED_MORE, DisparityConclusion.MISSED_LESS
    disparities = (
        disparities_by_column["0"]
        if scenario.bias
        else chain.from_iterable(disparities_by_column.values())
    )
    return any(disparity.conclusion in significant_conclusions for disparity in disparities)


_FAIRNESS_SCENARIO = Scenario(
    "",
    is_disparity_reported,
    ValidationScheme.FOLDS,
    signal_strength=1.2,
    row_count=3200,
    dataset_count=300,
    model_specs=_FAST_MODEL_SPECS[:1],
)
_COVERAGE_SCENARIO = Scenario(
    "", is_true_auc_covered, ValidationScheme.FOLDS, signal_strength=0.8, dataset_count=400
)
SCENARIOS = (
    Scenario("Noise passes: folds", is_judged_better_than_chance, ValidationScheme.FOLDS),
    Scenario("Noise passes: holdout", is_judged_better_than_chance, ValidationScheme.HOLDOUT),
    Scenario(
        "Drifting noise passes: forward",
        is_judged_better_than_chance,
        ValidationScheme.FORWARD,
        drift=0.35,
    ),
    Scenario(
        "Drifting noise passes: term left out, one model",
        is_judged_better_than_chance,
        ValidationScheme.TERM_LEFT_OUT,
        drift=0.35,
        model_specs=_FAST_MODEL_SPECS[:1],
    ),
    *(
        replace(
            _COVERAGE_SCENARIO,
            title=f"Interval covers: {scheme}",
            validation=scheme,
            drift=0.35 * scheme.is_term_based,
        )
        for scheme in ValidationScheme
    ),
    replace(_FAIRNESS_SCENARIO, title="Planted disparity is found", bias=0.6),
    replace(_FAIRNESS_SCENARIO, title="Absent disparity is reported"),
)


def _run_trial(scenario: Scenario, seed: int) -> bool:
    return scenario.trial_function(scenario, seed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="run the scenarios whose title contains this")
    parser.add_argument("--workers", type=int, default=os.process_cpu_count())
    options = parser.parse_args()
    for scenario in SCENARIOS:
        if options.only not in scenario.title:
            continue
        seeds = iter(range(scenario.dataset_count))
        results = run_jobs(_run_trial, scenario, seeds, options.workers, lambda: None)
        result_counts = Counter(
            None if isinstance(result, JobFailure) else result for _seed, result in results
        )
        true_count = result_counts[True]
        completed_count = result_counts[True] + result_counts[False]
        print(
            f"{scenario.title}: {true_count} of {completed_count} "
            f"({true_count / completed_count:.1%}); not run: {result_counts[None]}",
            flush=True,
        )


if __name__ == "__main__":
    main()
