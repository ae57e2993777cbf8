"""The analysis of a finished benchmark, computed lazily."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from engine.analysis.capacity import DEFAULT_CAPACITY, compute_invitation_quantiles
from engine.analysis.comparison import PairwiseComparison, compare_with_leader
from engine.analysis.decline import Decline, detect_decline
from engine.analysis.evaluation import Evaluation
from engine.analysis.fairness import FairnessAudit, audit_fairness
from engine.analysis.importance import compute_feature_importance
from engine.analysis.intervals import ReplicatedMetric
from engine.analysis.model_leakage import ModelLeak, find_model_leaks
from engine.analysis.performance import ModelPerformance, evaluate_model_selection, rank_models
from engine.analysis.preference import ModelPreference, select_preferred_model
from engine.analysis.simple_rule import SimpleRule, evaluate_simple_rule
from engine.analysis.surrogate import SurrogateTree, fit_surrogate
from engine.analysis.verdict import MIN_OUTREACH_AUC, PermittedUse, Verdict, compute_verdict
from engine.checks.key_columns import resolve_column_configs
from engine.config.protocol import ThresholdObjective, ValidationScheme
from engine.config.study import StudyConfig
from engine.core.estimates import Estimate
from engine.core.finding_codes import FindingCode
from engine.pipeline.dataset import Dataset
from engine.pipeline.prepared_data import PreparedData
from engine.tables.arrays import FloatArray, IntArray
from engine.validation.plan import ValidationPlan
from engine.validation.runner import BenchmarkResult


@dataclass(frozen=True, eq=False)
class ModelComparison:
    """The ranking and comparison of a benchmark's models, independent of presentation settings."""

    benchmark: BenchmarkResult
    _surrogate_cache: dict[tuple[str, int], SurrogateTree] = field(default_factory=dict, init=False)
    _simple_rules: dict[str | None, SimpleRule] = field(default_factory=dict, init=False)
    _declines: dict[str, Decline | None] = field(default_factory=dict, init=False)
    _leaks: dict[frozenset[str], list[ModelLeak]] = field(default_factory=dict, init=False)

    def get_decline(self, model: ModelPerformance) -> Decline | None:
        if model.spec.name not in self._declines:
            self._declines[model.spec.name] = detect_decline(model, self.test_dataset)
        return self._declines[model.spec.name]

    def get_leaks(self, confirmed_names: frozenset[str]) -> list[ModelLeak]:
        """Test the model with the highest AUC: selecting a weaker one must not hide a leak."""
        if confirmed_names not in self._leaks:
            best_model = max(self.models, key=lambda model: model.auc.value)
            self._leaks[confirmed_names] = find_model_leaks(best_model, confirmed_names)
        return self._leaks[confirmed_names]

    def get_simple_rule(self, column_name: str | None) -> SimpleRule:
        if column_name not in self._simple_rules:
            self._simple_rules[column_name] = evaluate_simple_rule(self.benchmark.plan, column_name)
        return self._simple_rules[column_name]

    def get_surrogate(self, model: ModelPerformance, min_leaf_size: int) -> SurrogateTree:
        """Return the surrogate tree of `model`, fitting it on first use."""
        if (key := (model.spec.name, min_leaf_size)) not in self._surrogate_cache:
            seed = self.benchmark.plan.protocol.seed
            self._surrogate_cache[key] = fit_surrogate(
                self.test_dataset, model, seed, min_leaf_size
            )
        return self._surrogate_cache[key]

    @cached_property
    def models(self) -> tuple[ModelPerformance, ...]:
        """The finished models, best first."""
        return rank_models(self.benchmark)

    @cached_property
    def preference(self) -> ModelPreference:
        return select_preferred_model(self.models, self.top_tier_models)

    @property
    def preferred_model(self) -> ModelPerformance:
        return self.preference.model

    @cached_property
    def comparisons(self) -> tuple[PairwiseComparison, ...]:
        return compare_with_leader(self.models)

    @property
    def top_tier_models(self) -> tuple[ModelPerformance, ...]:
        """The leader and the models that are not significantly worse."""
        return (
            self.models[0],
            *(
                comparison.other_model
                for comparison in self.comparisons
                if not comparison.is_leader_better
            ),
        )

    @cached_property
    def model_selection_estimate(self) -> Estimate:
        return evaluate_model_selection(self.benchmark, self.models[0])

    @cached_property
    def test_dataset(self) -> Dataset:
        """The rows that some split tested, to which all per-row results refer."""
        return self.benchmark.plan.dataset.take_rows(self.benchmark.plan.test_indices)


@dataclass(frozen=True, eq=False)
class Analysis:
    """A model comparison with the data and configuration under which it is reported."""

    prepared_data: PreparedData
    model_comparison: ModelComparison

    @property
    def config(self) -> StudyConfig:
        return self.prepared_data.config

    @property
    def benchmark(self) -> BenchmarkResult:
        return self.model_comparison.benchmark

    @property
    def plan(self) -> ValidationPlan:
        return self.benchmark.plan

    @property
    def models(self) -> tuple[ModelPerformance, ...]:
        """The finished models, best first."""
        return self.model_comparison.models

    @property
    def leader(self) -> ModelPerformance:
        return self.models[0]

    @property
    def test_dataset(self) -> Dataset:
        """The rows that some split tested, to which all per-row results refer."""
        return self.model_comparison.test_dataset

    @property
    def selected_model(self) -> ModelPerformance:
        """The model that the user chose, if it finished; else the protocol's preferred model."""
        name = self.config.preference and self.config.preference.model
        return next(
            (model for model in self.models if model.spec.name == name),
            self.model_comparison.preferred_model,
        )

    @property
    def decline(self) -> Decline | None:
        """The latest terms, if the selected model ranks them significantly worse."""
        return self.model_comparison.get_decline(self.selected_model)

    @property
    def verdict_auc(self) -> Estimate:
        """The AUC on which the verdict, the headline and a follow-up's promise rest."""
        return self._verdict_metric.compute_interval()

    @property
    def _verdict_metric(self) -> ReplicatedMetric:
        return self.decline.auc if self.decline else self.selected_model.metrics["roc_auc"]

    @cached_property
    def verdict_row_indices(self) -> IntArray:
        """The indices into `test_dataset` of the rows behind `verdict_auc`."""
        return self.decline.row_indices if self.decline else np.arange(len(self.test_dataset))

    @cached_property
    def verdict_evaluation(self) -> Evaluation:
        """`evaluation` for `verdict_row_indices` alone."""
        return self.evaluation.take_rows(self.verdict_row_indices)

    @cached_property
    def leaks(self) -> list[ModelLeak]:
        """The fitted models' leaks, without the columns confirmed as known beforehand."""
        column_configs = resolve_column_configs(self.prepared_data.table, self.config)
        return self.model_comparison.get_leaks(
            frozenset(name for name, column in column_configs.items() if column.known_beforehand)
        )

    @cached_property
    def fairness_audit(self) -> FairnessAudit:
        return audit_fairness(self)

    @cached_property
    def verdict(self) -> Verdict:
        return compute_verdict(
            self._verdict_metric,
            len(self.models),
            self.config,
            includes_unfinished_terms=self.prepared_data.outcome.includes_unfinished_terms,
            is_forward_validated=self.plan.validation is ValidationScheme.FORWARD,
            includes_earlier_leavers=self.prepared_data.has_finding(FindingCode.NO_EXIT_DAY),
            has_declined=self.decline is not None,
            leak_messages=[leak.message for leak in self.leaks],
        )

    @cached_property
    def feature_importance(self) -> dict[str, Estimate]:
        return compute_feature_importance(self.selected_model)

    @property
    def capacity(self) -> float:
        """The share to invite: the configured one, else the threshold rule's, else the default."""
        rule = self.plan.protocol.threshold_rule
        return self.config.capacity or (
            rule.target if rule.aim is ThresholdObjective.CAPACITY else DEFAULT_CAPACITY
        )

    @cached_property
    def invitation_quantiles(self) -> FloatArray:
        return self.compute_quantiles(self.selected_model.calibrated_probabilities)

    def compute_quantiles(self, scores: FloatArray) -> FloatArray:
        """Return `compute_invitation_quantiles` for `scores` of the tested rows."""
        return compute_invitation_quantiles(self.test_dataset, scores, self.plan.protocol.seed)

    def compute_recall_at_capacity(self, scores: FloatArray) -> float:
        """Return the share of the tested events that inviting by `scores` would reach."""
        labels = self.test_dataset.labels
        return float(labels[self.compute_quantiles(scores) < self.capacity].sum() / labels.sum())

    @property
    def simple_rule(self) -> SimpleRule:
        return self.model_comparison.get_simple_rule(self.config.simple_rule)

    @property
    def has_outreach_auc(self) -> bool:
        """Whether the ranking is good enough for outreach, whatever else limits the verdict."""
        return (
            self.verdict_auc.low >= MIN_OUTREACH_AUC
            and not self.leaks
            and self.verdict.permitted_use is not PermittedUse.NOT_USABLE
        )

    @cached_property
    def evaluation(self) -> Evaluation:
        """The selected model's held-out predictions, flagged at `capacity`."""
        return self.build_evaluation(self.capacity)

    def build_evaluation(self, capacity: float) -> Evaluation:
        """Flag the top `capacity` share of each term."""
        model = self.selected_model
        return Evaluation(
            labels=self.test_dataset.labels,
            student_codes=self.test_dataset.student_codes,
            scores=model.probabilities,
            calibrated_probabilities=model.calibrated_probabilities,
            rank_quantiles=self.invitation_quantiles,
            flagged_mask=self.invitation_quantiles < capacity,
            capacity=capacity,
            has_probabilities=self.prepared_data.has_probabilities,
        )
