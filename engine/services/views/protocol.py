"""Summaries of the validation protocols before a run, and the protocol suggestion."""

from itertools import groupby

import numpy as np

from engine.api.progress import format_duration
from engine.api.responses.runs import (
    ModelOption,
    ProtocolOption,
    ProtocolSummary,
    SplitDiagramRow,
    SplitPartition,
    ValidationPlanSummary,
)
from engine.config.protocol import ProtocolName, ValidationScheme
from engine.config.study import AvailabilityTime, ColumnRole
from engine.core.errors import InputError
from engine.core.findings import Finding
from engine.core.messages import Message, _
from engine.models.registry import BlendSpec, ModelSpec
from engine.pipeline.dataset import Dataset, attach_terms
from engine.pipeline.prepared_data import PreparedData
from engine.reports.plan_description import describe_splits
from engine.tables.arrays import IntArray
from engine.validation.overrides import configure_protocol, get_available_models
from engine.validation.plan import ValidationPlan, build_validation_plan
from engine.validation.protocols import RECOMMENDED_PROTOCOL, ProtocolSpec, get_protocols
from engine.validation.result_collector import WORKER_START_SECONDS
from engine.validation.runner import compute_default_worker_count
from engine.validation.splits import Split

_MAX_FIRST_RUN_SECONDS = 15 * 60
_MAX_DIAGRAM_ROW_COUNT = 8


def build_run_dataset(prepared_data: PreparedData) -> Dataset:
    """Return the dataset, with the terms of the first term column attached if there is one."""
    for name in prepared_data.check_report.get_column_names(ColumnRole.TERM):
        return attach_terms(
            prepared_data.dataset,
            prepared_data.table.get_column(name),
            prepared_data.outcome,
            prepared_data.config.is_per_term,
        )
    return prepared_data.dataset


def build_protocol_summary(
    prepared_data: PreparedData, availability_times: tuple[AvailabilityTime, ...]
) -> ProtocolSummary:
    """Return every protocol's estimated duration, and the selected protocol's models and plan."""
    dataset = build_run_dataset(prepared_data)
    protocols = get_protocols(prepared_data.config.is_per_term)
    protocol = configure_protocol(prepared_data.config.protocol, prepared_data.config.is_per_term)
    default_plans = {name: _try_create_plan(dataset, spec) for name, spec in protocols.items()}
    plan = (
        default_plans[protocol.name]
        if protocol == protocols[protocol.name]
        else _try_create_plan(dataset, protocol)
    )
    protocol_options = tuple(
        ProtocolOption(
            spec.name, spec.title, spec.summary, _estimate_plan_seconds(default_plan), None
        )
        if isinstance(default_plan := default_plans[spec.name], ValidationPlan)
        else ProtocolOption(spec.name, spec.title, spec.summary, None, default_plan.message)
        for spec in protocols.values()
    )
    selected_models = {model.name: model for model in protocol.models}
    model_options = tuple(
        _build_model_option(model, name in selected_models, plan)
        for name, model in (
            get_available_models(protocols[protocol.name]) | selected_models
        ).items()
    )
    return ProtocolSummary(
        protocol_options,
        *_suggest_protocol(default_plans[RECOMMENDED_PROTOCOL.name]),
        model_options,
        protocol.fold_count,
        protocol.preprocessing.resampling,
        protocol.threshold_rule,
        _build_plan_summary(plan) if isinstance(plan, ValidationPlan) else plan,
        availability_times,
    )


def _build_model_option(
    model: ModelSpec | BlendSpec, is_selected: bool, plan: ValidationPlan | Finding
) -> ModelOption:
    if isinstance(model, BlendSpec):
        return ModelOption(model.name, model.title, is_selected, member_names=model.member_names)
    grid = {key: tuple(values) for key, values in model.grid.items()}
    seconds = _estimate_model_seconds(plan, model) if isinstance(plan, ValidationPlan) else 0.0
    return ModelOption(model.name, model.title, is_selected, grid, seconds)


def _try_create_plan(dataset: Dataset, protocol: ProtocolSpec) -> ValidationPlan | Finding:
    """Return the validation plan, or the finding that explains why `dataset` cannot support it."""
    try:
        return build_validation_plan(dataset, protocol)
    except InputError as error:
        return error.finding


def _suggest_protocol(plan: ValidationPlan | Finding) -> tuple[ProtocolName, Message]:
    """Return a protocol name and the reason for it, given the recommended protocol's `plan`."""
    if isinstance(plan, Finding):
        return "recommended", plan.message
    if (seconds := _estimate_plan_seconds(plan)) > _MAX_FIRST_RUN_SECONDS:
        return "quick", _(
            "Your file is large: the recommended run would take {time}, so look first.",
            time=format_duration(seconds),
        )
    if plan.validation is ValidationScheme.FORWARD:
        return "recommended", _(
            "Your file has enough terms to test {count} of them on earlier ones, which is how "
            "the model would be used.",
            count=len(plan.splits),
        )
    return "recommended", _(
        "Your file has too few terms to test later ones on earlier ones, so students are tested "
        "in random groups."
    )


def _estimate_model_seconds(plan: ValidationPlan, spec: ModelSpec) -> float:
    total_task_seconds = sum(plan.estimate_task_seconds(spec, split) for split in plan.splits)
    return total_task_seconds / compute_default_worker_count(plan.dataset)


def _estimate_plan_seconds(plan: ValidationPlan) -> float:
    return WORKER_START_SECONDS + sum(
        _estimate_model_seconds(plan, spec) for spec in plan.protocol.model_specs
    )


def _build_plan_summary(plan: ValidationPlan) -> ValidationPlanSummary:
    first_repeat_splits = plan.splits[: len(plan.splits) // plan.repeat_count]
    diagram_splits = [*first_repeat_splits, *filter(None, [plan.final_split])]
    # Order the rows by the split that tests them. Rows that are only trained on come first, and
    # untested rows that the last split does not train on come last.
    sort_keys = np.full(len(plan.dataset), -1)
    for split in diagram_splits:
        sort_keys[split.test_indices] = split.index
    last_train_mask = np.isin(np.arange(len(sort_keys)), diagram_splits[-1].train_indices)
    sort_keys[(sort_keys < 0) & ~last_train_mask] = len(plan.splits) + 1
    row_order = np.lexsort((plan.dataset.terms.codes * plan.validation.is_term_based, sort_keys))
    diagram_rows = tuple(
        _build_diagram_row(split, row_order) for split in diagram_splits[-_MAX_DIAGRAM_ROW_COUNT:]
    )
    return ValidationPlanSummary(
        plan.validation,
        plan.repeat_count,
        describe_splits(plan),
        diagram_rows,
        _estimate_plan_seconds(plan),
    )


def _build_diagram_row(split: Split, ordered_row_indices: IntArray) -> SplitDiagramRow:
    partition_codes = np.full(len(ordered_row_indices), SplitPartition.UNUSED.value)
    partition_codes[split.train_indices] = SplitPartition.TRAIN.value
    partition_codes[split.test_indices] = SplitPartition.TEST.value
    # Downsample, so that a few rows excluded from a training term do not fragment the diagram.
    bins = np.array_split(partition_codes[ordered_row_indices], min(len(ordered_row_indices), 200))
    bin_modes = [SplitPartition(int(np.bincount(bin_codes).argmax())) for bin_codes in bins]
    segments = tuple(
        (partition, len(list(group)) / len(bins)) for partition, group in groupby(bin_modes)
    )
    return SplitDiagramRow(split.name or str(split.index + 1), segments)
