"""Typed patches. Each has the keys of its model, so mypy checks every patch that code builds.

A mapping merges into a model by key and into a tuple by index. Any other value replaces the old.
"""

from collections.abc import Mapping, Sequence
from typing import Literal, TypedDict, Unpack

from engine.config.inclusion import AnalysisUnit, FilterConfig, TermConfig
from engine.config.protocol import (
    HyperparameterValue,
    ModelPreference,
    ProtocolConfig,
    ProtocolName,
    ResamplingMethod,
    ThresholdRule,
    ValidationScheme,
)
from engine.config.rules import AllocationParseMode, CutoffOperator, OutcomeRule
from engine.config.study import (
    AggregateSpec,
    AggregationConfig,
    AvailabilityTime,
    ColumnConfig,
    ColumnRole,
    ColumnType,
    DegreeConfig,
    JoinConfig,
    LabelOverride,
    OutcomeBasis,
    SourceConfig,
    StudyConfig,
)
from engine.core.findings import SuggestedFix
from engine.core.messages import Language, Message

# A whole new tuple, or patches of some of its items by index.
type TuplePatch[Model, Patch] = Sequence[Model | Patch] | Mapping[int, Model | Patch]


class SourcePatch(TypedDict, total=False):
    path: str
    sheet: str | None
    first_row: int | None
    header_rows: int | None
    last_row: int | None
    separator: str | None
    keep_rows: Sequence[int]
    unpivot: bool | None
    zero_is_absent: bool | None
    encoding: str | None
    hidden_rows: Literal["include", "exclude"] | None


class JoinPatch(TypedDict, total=False):
    source: SourceConfig | SourcePatch
    keys: Sequence[tuple[str, str]]
    drop_unmatched: bool
    repeated_keys: Literal["refuse", "first", "last"]


class ColumnPatch(TypedDict, total=False):
    kind: ColumnType | None
    decimal_mark: Literal[".", ","] | None
    date_order: Literal["day_first", "month_first"] | None
    order: Sequence[str] | None
    merges: Mapping[str, str]
    missing: Sequence[str]
    not_missing: Sequence[str]
    tick_all: bool | None
    fill_down: bool | None
    role: ColumnRole | None
    known: AvailabilityTime | None
    known_beforehand: bool


class AggregationPatch(TypedDict, total=False):
    source: SourceConfig | SourcePatch | None
    keys: Sequence[tuple[str, str]]
    term: str | None
    day: str | None
    terms: int
    summaries: Sequence[AggregateSpec]
    points: Mapping[str, Mapping[str, float]]
    language: Language


class DegreePatch(TypedDict, total=False):
    source: SourceConfig | SourcePatch
    keys: Sequence[tuple[str, str]]
    term: str | None


class TermPatch(TypedDict, total=False):
    order: Sequence[str]
    merges: Sequence[tuple[str, str]]
    counted: Mapping[str, bool]
    each_year: Mapping[int, bool]
    complete: Sequence[str]
    starts: Sequence[int] | None
    year_offset: int | None


class RulePatch(TypedDict, total=False):
    """The keys of every outcome rule. Applying one that the study's rule lacks is an error."""

    rule: str
    column: str
    positive: Sequence[str]
    unknown: Sequence[str]
    same_follow_up: bool
    domains: Sequence[str] | None
    reading: AllocationParseMode
    side: CutoffOperator
    limit: float
    term: str | None
    status: str | None
    graduated: Sequence[str]
    degree_term: str | None
    reached: int
    language: Language
    exited: Sequence[str]
    exit: str | None
    left: Sequence[str]
    moved: Sequence[str]
    horizon: int
    as_of: str | None
    undated: Literal["left", "out"] | None
    exit_means: Literal["last_attended", "first_missed"] | None
    student: str | None
    programme: str | None
    absent: int
    each_term: bool
    first_are_new: bool | None
    leavers: bool


class ProtocolPatch(TypedDict, total=False):
    name: ProtocolName
    models: Sequence[str] | None
    grids: Mapping[str, Mapping[str, Sequence[HyperparameterValue]]]
    validation: ValidationScheme | None
    folds: int | None
    repeats: int | None
    resampling: ResamplingMethod | None
    threshold: ThresholdRule | None
    compare_moments: bool
    seed: int


class StudyPatch(TypedDict, total=False):
    source: SourceConfig | SourcePatch
    stacked: TuplePatch[SourceConfig, SourcePatch]
    joins: TuplePatch[JoinConfig, JoinPatch]
    codebook: str | None
    drop_duplicates: bool
    columns: Mapping[str, ColumnConfig | ColumnPatch]
    details: TuplePatch[AggregationConfig, AggregationPatch]
    degrees: DegreeConfig | DegreePatch | None
    late_degrees: bool | None
    degrees_missing: Sequence[str]
    filters: Sequence[FilterConfig]
    unit: AnalysisUnit | None
    terms: TermConfig | TermPatch
    outcome: OutcomeRule | RulePatch | None
    measures: OutcomeBasis | None
    keep_unfinished: bool
    decisions: Sequence[LabelOverride]
    describe_only: bool
    compare_by: str | None
    suggest_predictors: bool
    used_at: AvailabilityTime | None
    prediction_day: int | None
    exit_day: str | None
    timing_confirmed: bool
    confirmed_columns: Sequence[str]
    protocol: ProtocolConfig | ProtocolPatch
    preference: ModelPreference | None
    capacity: float | None
    simple_rule: str | None
    smallest_group: int


class ScoringPatch(TypedDict, total=False):
    source: SourceConfig | SourcePatch | None
    other_files: Mapping[str, str]
    matches: Mapping[str, str]
    columns: Mapping[str, ColumnConfig | ColumnPatch]
    factors: Mapping[str, float]
    as_of: str | None
    capacity: int | None
    override: str | None


class FollowUpPatch(TypedDict, total=False):
    outcomes: SourceConfig | SourcePatch
    contacts: SourceConfig | SourcePatch | None
    as_of: str | None
    meanings: Mapping[str, str]


# A confirmation of the timing holds for one prediction point and one file.
TIMING_RESET_PATCH: StudyPatch = {"timing_confirmed": False, "confirmed_columns": ()}


def build_column_patch(*column_names: str, **field_values: Unpack[ColumnPatch]) -> StudyPatch:
    """Return a patch that sets the same `ColumnConfig` fields on each of `column_names`."""
    return {"columns": dict.fromkeys(column_names, field_values)}


def build_key_role_patch(config: StudyConfig, column_name: str, role: ColumnRole) -> StudyPatch:
    """Return a patch that gives `role` to `column_name` and clears it from every other column."""
    columns: dict[str, ColumnPatch] = {
        name: {"role": None} for name, column in config.columns.items() if column.role is role
    }
    columns[column_name] = {"role": role}
    return {"columns": columns}


def create_fix(label: Message, patch: StudyPatch) -> SuggestedFix:
    return SuggestedFix(label, patch)


def create_scoring_fix(label: Message, patch: ScoringPatch) -> SuggestedFix:
    return SuggestedFix(label, patch)


def create_follow_up_fix(label: Message, patch: FollowUpPatch) -> SuggestedFix:
    return SuggestedFix(label, patch)
