"""Runs every model of a protocol on every split, cheapest first, and then any final test."""

import os
import typing
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass

import psutil

from engine.api.progress import RunProgress
from engine.core.errors import create_input_error
from engine.core.finding_codes import FindingCode
from engine.core.messages import Message, _
from engine.models.preprocessing.encoding import EncodedFeature
from engine.pipeline.dataset import Dataset
from engine.validation.plan import ValidationPlan, build_validation_plan
from engine.validation.protocols import ProtocolSpec
from engine.validation.result_collector import ResultCollector
from engine.validation.task import TaskResult, ValidationTask, run_task
from engine.validation.worker_pool import run_jobs

_WORKER_BASE_BYTES = 250e6
_ENCODED_COPY_COUNT = 4
_DEFERRED_TASKS_PER_WORKER = 2
_FOREST_BYTES_PER_ROW = 8000


@dataclass(frozen=True, eq=False)
class BenchmarkResult:
    """The held-out predictions from which every metric, curve and band is derived."""

    plan: ValidationPlan
    # By model name: one result per split, and one for the final test if the plan has one.
    results: Mapping[str, tuple[TaskResult, ...]]
    final_results: Mapping[str, TaskResult]
    failures: Mapping[str, Message]


class CheckpointBackend(typing.Protocol):
    """Stores each finished task's result, so that an interrupted run can resume."""

    def load_checkpoint(self, task: ValidationTask) -> TaskResult | None: ...

    def save_checkpoint(self, task: ValidationTask, result: TaskResult) -> None: ...


def run_benchmark(
    dataset: Dataset,
    protocol: ProtocolSpec,
    worker_count: int | None = None,
    on_progress: Callable[[RunProgress], None] = lambda progress: None,
    checkpoint_store: CheckpointBackend | None = None,
) -> BenchmarkResult:
    """Plan and run `protocol` on `dataset`. See `run_plan`."""
    return run_plan(
        build_validation_plan(dataset, protocol), worker_count, on_progress, checkpoint_store
    )


def run_plan(
    plan: ValidationPlan,
    worker_count: int | None,
    on_progress: Callable[[RunProgress], None],
    checkpoint_store: CheckpointBackend | None,
) -> BenchmarkResult:
    """Fit and test every model of `plan` on its splits.

    `on_progress` is called several times a second, and may raise to cancel the run. A
    `worker_count` of None uses `compute_default_worker_count`. Raises InputError if every model
    fails.
    """
    dataset, protocol = plan.dataset, plan.protocol
    worker_count = worker_count or compute_default_worker_count(dataset)
    collector = ResultCollector(plan, worker_count)
    for iter_stage_tasks in (_iter_split_tasks, _iter_final_test_tasks):
        tasks = _iter_pending_tasks(iter_stage_tasks(plan, collector), collector, checkpoint_store)
        completed_jobs = run_jobs(
            run_task,
            dataset,
            tasks,
            worker_count,
            lambda: on_progress(collector.compute_progress()),
        )
        with closing(completed_jobs):
            for task, result in completed_jobs:
                if checkpoint_store and isinstance(result, TaskResult):
                    checkpoint_store.save_checkpoint(task, result)
                collector.record_result(task, result)
    on_progress(collector.compute_progress())
    results = {
        model.name: tuple(collector.results[model.name][split.index] for split in plan.splits)
        for model in protocol.models
        if model.name not in collector.failures
    }
    if not results:
        cause = next(iter(collector.failures.values()))
        raise create_input_error(
            FindingCode.NO_MODEL_FINISHED, _("No model finished. {cause}", cause=cause)
        )
    return BenchmarkResult(plan, results, collector.final_results, collector.failures)


def compute_default_worker_count(dataset: Dataset) -> int:
    """Return the number of cores, or fewer if the available memory requires it."""
    worker_bytes = _WORKER_BASE_BYTES + len(dataset) * (
        _ENCODED_COPY_COUNT * 8 * dataset.encoded_column_count + _FOREST_BYTES_PER_ROW
    )
    return max(
        1, min(os.process_cpu_count() or 1, int(psutil.virtual_memory().available // worker_bytes))
    )


def count_feature_votes(results: Iterable[TaskResult]) -> Counter[EncodedFeature]:
    """Count the splits that selected each encoded feature."""
    return Counter(
        feature
        for result in results
        if result.preprocessing_record
        for feature in result.preprocessing_record.selected_features or ()
    )


def _iter_pending_tasks(
    tasks: Iterable[ValidationTask],
    collector: ResultCollector,
    checkpoint_store: CheckpointBackend | None,
) -> Iterator[ValidationTask]:
    """Yield the tasks to run, skipping failed models and recording checkpointed results."""
    for task in tasks:
        if task.spec.name in collector.failures:
            continue
        if checkpoint_store and (result := checkpoint_store.load_checkpoint(task)):
            collector.record_result(task, result)
        else:
            yield task


def _iter_split_tasks(plan: ValidationPlan, collector: ResultCollector) -> Iterator[ValidationTask]:
    # Largest first, so that the run does not end with one worker on a long task.
    splits = sorted(plan.splits, key=lambda split: -len(split.train_indices))
    tasks = [
        ValidationTask(spec, split, plan.protocol)
        for spec in collector.specs_by_cost
        for split in splits
    ]
    if len(collector.specs_by_cost) > 2:
        # The second most costly model's shortest tasks go last, so that workers finish together.
        end = len(tasks) - len(splits)
        start = end - min(len(splits), _DEFERRED_TASKS_PER_WORKER * collector.worker_count)
        tasks = [*tasks[:start], *tasks[end:], *tasks[start:end]]
    yield from tasks


def _iter_final_test_tasks(
    plan: ValidationPlan, collector: ResultCollector
) -> Iterator[ValidationTask]:
    if plan.final_split is None:
        return
    for spec in collector.specs_by_cost:
        votes = count_feature_votes(collector.results[spec.name].values())
        # A majority of the splits or, if no feature has one, the highest vote count.
        min_vote_count = min(len(plan.splits) // 2 + 1, max(votes.values(), default=0))
        selected_features = frozenset(
            feature for feature, count in votes.items() if count >= min_vote_count
        )
        yield ValidationTask(spec, plan.final_split, plan.protocol, selected_features)
