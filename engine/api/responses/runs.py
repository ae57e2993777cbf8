"""Responses about validation protocols and run results."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto

from engine.api.report_model import Report, ReportTable
from engine.config.protocol import (
    HyperparameterValue,
    ProtocolName,
    ResamplingMethod,
    ThresholdRule,
    ValidationScheme,
)
from engine.config.study import AvailabilityTime, StudyConfig
from engine.core.findings import Finding
from engine.core.messages import Message, Text


@dataclass(frozen=True)
class ProtocolOption:
    name: ProtocolName
    title: Message
    summary: Message
    # For the protocol's defaults: the estimated duration, or else why the data cannot support it.
    estimated_seconds: float | None
    unavailable_reason: Message | None


@dataclass(frozen=True)
class ModelOption:
    name: str
    title: Message
    is_selected: bool
    parameter_grid: Mapping[str, tuple[HyperparameterValue, ...]] = field(default_factory=dict)
    estimated_seconds: float = 0.0
    # Empty unless the model is a blend.
    member_names: tuple[str, ...] = ()


class SplitPartition(Enum):
    TRAIN = auto()
    TEST = auto()
    UNUSED = auto()


@dataclass(frozen=True)
class SplitDiagramRow:
    """One split, as (partition, fraction of all rows) segments from left to right."""

    name: Text
    segments: tuple[tuple[SplitPartition, float], ...]


@dataclass(frozen=True)
class ValidationPlanSummary:
    validation: ValidationScheme
    repeat_count: int
    description: Message
    diagram_rows: tuple[SplitDiagramRow, ...]
    estimated_seconds: float


@dataclass(frozen=True)
class ProtocolSummary:
    protocol_options: tuple[ProtocolOption, ...]
    suggested_protocol: ProtocolName
    suggestion_reason: Message
    # The selected protocol with its overrides. `plan` is a `Finding` if no plan can be built.
    model_options: tuple[ModelOption, ...]
    fold_count: int
    resampling: ResamplingMethod
    threshold: ThresholdRule
    plan: ValidationPlanSummary | Finding
    # The times at which different sets of columns are available.
    availability_times: tuple[AvailabilityTime, ...]


@dataclass(frozen=True)
class RunOption:
    title: Message
    config: StudyConfig


@dataclass(frozen=True)
class TimingQuestion:
    """Asks whether a column that carries the model was updated after the prediction point."""

    column_name: str
    question: Message
    evidence: Message


@dataclass(frozen=True)
class ResultsSummary:
    report: Report
    # By model name, for the models that finished, from best to worst.
    model_titles: Mapping[str, Message]
    preferred_model_name: str
    selected_model_name: str
    runs: Mapping[int, RunOption]
    active_run_number: int
    predictor_names: tuple[str, ...]


@dataclass(frozen=True)
class RunSummary:
    """The summary that the command line prints after a run."""

    headline: Message
    # None for a study that has no model.
    metrics_table: ReportTable | None
    is_synthetic: bool
