"""Collects the results of a run, and reports its progress and remaining time."""

import time
from dataclasses import replace

import numpy as np

from engine.api.progress import ModelProgress, RunProgress
from engine.core.messages import Message, _
from engine.models.registry import BlendSpec
from engine.validation.auc import compute_roc_auc
from engine.validation.plan import ValidationPlan
from engine.validation.splits import Split
from engine.validation.task import TaskResult, ValidationTask, blend_results
from engine.validation.worker_pool import JobFailure

WORKER_START_SECONDS = 2.0
# Limits the effect of the first short tasks on the estimate for the long ones.
_SMOOTHING_SECONDS = 10


class ResultCollector:
    """Holds results by model name and split index, and derives the blend's from its members'."""

    def __init__(self, plan: ValidationPlan, worker_count: int) -> None:
        self._plan, self.worker_count = plan, worker_count
        specs = plan.protocol.model_specs
        self._estimated_seconds = {
            spec.name: [plan.estimate_task_seconds(spec, split) for split in plan.splits]
            for spec in specs
        }
        self.specs_by_cost = sorted(specs, key=lambda spec: sum(self._estimated_seconds[spec.name]))
        self._models = (*self.specs_by_cost, *plan.protocol.models[len(specs) :])
        self.results: dict[str, dict[int, TaskResult]] = {model.name: {} for model in self._models}
        self.final_results: dict[str, TaskResult] = {}
        self.failures: dict[str, Message] = {}
        self._aucs: dict[str, dict[int, float]] = {model.name: {} for model in self._models}
        self._start_time = time.monotonic()
        self._last_result_time = self._start_time + WORKER_START_SECONDS

    def record_result(self, task: ValidationTask, result: TaskResult | JobFailure) -> None:
        """Store the result or failure of `task`. A member's failure also fails the blend."""
        self._last_result_time = time.monotonic()
        name, blend_spec = task.spec.name, self._plan.protocol.blend
        if isinstance(result, JobFailure):
            self.failures.setdefault(name, _describe_failure(result))
            if blend_spec and name in blend_spec.member_names:
                self.failures[blend_spec.name] = _("One of the models that it blends failed.")
        elif task.split is self._plan.final_split:
            self.final_results[name] = result
        else:
            self._store_result(name, task.split, result)
            if blend_spec and name in blend_spec.member_names:
                self._blend_if_ready(blend_spec, task.split)

    def compute_progress(self) -> RunProgress:
        model_progress = tuple(
            ModelProgress(
                model.name,
                model.title,
                len(self._aucs[model.name]),
                len(self._plan.splits),
                self._compute_mean_auc(model.name),
                self.failures.get(model.name),
            )
            for model in self._models
        )
        elapsed_seconds = time.monotonic() - self._start_time
        remaining_seconds = self._estimate_remaining_seconds()
        completed_fraction = elapsed_seconds / (elapsed_seconds + remaining_seconds)
        return RunProgress(model_progress, completed_fraction, elapsed_seconds, remaining_seconds)

    def _store_result(self, model_name: str, split: Split, result: TaskResult) -> None:
        self.results[model_name][split.index] = result
        labels = self._plan.dataset.labels[split.test_indices]
        self._aucs[model_name][split.index] = compute_roc_auc(labels, result.probabilities)

    def _blend_if_ready(self, blend_spec: BlendSpec, split: Split) -> None:
        if all(split.index in self.results[name] for name in blend_spec.member_names):
            members = [self.results[name][split.index] for name in blend_spec.member_names]
            plan = self._plan
            self._store_result(
                blend_spec.name, split, blend_results(plan.dataset, split, plan.protocol, members)
            )
            for name, member in zip(blend_spec.member_names, members, strict=True):
                self.results[name][split.index] = replace(member, permuted_probabilities=None)

    def _compute_mean_auc(self, model_name: str) -> float | None:
        aucs = self._aucs[model_name]
        if not aucs or model_name in self.failures:
            return None
        weights = [self._plan.split_weights[split_index] for split_index in aucs]
        return float(np.average(list(aucs.values()), weights=weights))

    def _estimate_remaining_seconds(self) -> float:
        # By model, the actual and the estimated seconds of its finished tasks.
        actual = {
            name: sum(result.elapsed_seconds for result in self.results[name].values())
            for name in self._estimated_seconds
        }
        expected = {
            name: sum(estimates[split_index] for split_index in self.results[name])
            for name, estimates in self._estimated_seconds.items()
        }
        # A model with no finished task is assumed to deviate from its estimate as the others did.
        default_ratio = (sum(actual.values()) + _SMOOTHING_SECONDS) / (
            sum(expected.values()) + _SMOOTHING_SECONDS
        )
        cpu_seconds = 0.0
        for name, estimates in self._estimated_seconds.items():
            if name in self.failures:
                continue
            pending_indices = set(range(len(estimates))) - self.results[name].keys()
            ratio = actual[name] / expected[name] if expected[name] else default_ratio
            cpu_seconds += ratio * sum(estimates[index] for index in pending_indices)
            if self._plan.final_split is not None and name not in self.final_results:
                cpu_seconds += WORKER_START_SECONDS
        wall_seconds = cpu_seconds / self.worker_count
        seconds_since_result = time.monotonic() - self._last_result_time
        return max(wall_seconds - seconds_since_result, wall_seconds / 2)


def _describe_failure(failure: JobFailure) -> Message:
    if failure.is_out_of_memory:
        return _(
            "The computer ran out of memory during the fit. Close other programs, or use fewer "
            "rows or columns, and run again."
        )
    if failure.cause is None:
        return _("Its process was ended from outside, most often for lack of memory.")
    return _("The fit failed with this error: {cause}", cause=failure.cause)
