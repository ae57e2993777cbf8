"""The stored table, outcome and checks. An array has one element for each table row."""

from typing import Literal

from engine.storage.schema.base import ArrayPart, JsonPart, StoredRecord
from engine.storage.schema.common import (
    ColumnTypeName,
    StoredFinding,
    StoredMessage,
    StoredNumberFormat,
    StoredText,
    StringList,
    StudyConfigJson,
    TermConfigJson,
)

type ColumnRoleName = Literal["predictor", "describe", "audit", "ignore", "student", "term"]
type TermPhaseName = Literal["during", "day", "end"]
type AvailabilityTimeName = Literal[
    "entry", "first_term", "second_term", "later", "during_term", "term_end"
]


class StoredCategoricalArray(StoredRecord):
    # Indices into `levels`; -1 is missing.
    codes: ArrayPart
    levels: StringList


class StoredAggregation(StoredRecord):
    availability_time: AvailabilityTimeName
    term_count: int
    has_sensitive_input: bool = False


class StoredColumn(StoredRecord):
    name: str
    column_type: ColumnTypeName
    raw_values: StoredCategoricalArray
    values: StoredCategoricalArray
    numbers: ArrayPart | None
    is_ordered: bool
    unit: str
    has_integer_codes: bool
    is_added: bool
    derived_from: str | None
    # Only for a column that aggregates several rows of each student.
    aggregation: StoredAggregation | None
    number_format: StoredNumberFormat | None = None


class StoredSourceLayout(StoredRecord):
    file_name: str
    sheet_names: tuple[str, ...]
    sheet_name: str | None
    separator: str | None
    first_row: int
    header_row_count: int
    last_row: int
    column_names: tuple[str, ...]
    row_count: int
    is_synthetic: bool


class StoredExcludedRows(StoredRecord):
    code: str
    reason: StoredMessage
    row_count: int
    is_student_data: bool
    row_addresses: tuple[str, ...]


class StoredJoinReport(StoredRecord):
    matched_count: int
    unmatched_count: int
    unused_count: int
    unmatched_keys: tuple[str, ...]
    unused_keys: tuple[str, ...]


class StoredTable(StoredRecord):
    """A table without its import findings, which may quote cells of ignored columns."""

    columns: tuple[StoredColumn, ...]
    row_numbers: ArrayPart
    source_indices: ArrayPart
    layouts: tuple[StoredSourceLayout, ...]
    excluded_rows: tuple[StoredExcludedRows, ...]
    join_reports: tuple[StoredJoinReport, ...]


class StoredLabelVariant(StoredRecord):
    title: StoredMessage
    labels: ArrayPart
    # Shape (rows, domains).
    weights: ArrayPart | None
    description: StoredMessage | None


class StoredRowGrouping(StoredRecord):
    title: StoredMessage
    group_names: tuple[StoredText, ...] | JsonPart
    codes: ArrayPart


class StoredSurvivalTimes(StoredRecord):
    duration_terms: ArrayPart
    event_mask: ArrayPart
    horizon_terms: int | None


class StoredPredictionPoint(StoredRecord):
    phase: TermPhaseName
    # Null is every term.
    term_number: int | None
    day: int | None


class StoredRiskSet(StoredRecord):
    point: StoredPredictionPoint | None
    at_risk_mask: ArrayPart
    definition: StoredMessage | None
    withheld_columns: dict[str, StoredMessage]
    term_number_codes: ArrayPart | None
    has_probabilities: bool
    list_findings: tuple[StoredFinding, ...]


class StoredOutcome(StoredRecord):
    column_name: str
    definition: StoredMessage
    # Ordered: the naive variant is first.
    variants: dict[str, StoredLabelVariant]
    variant_key: str
    # 1 is the event, 0 is no event and -1 is unknown.
    labels: ArrayPart
    override_indices: ArrayPart
    disputed_mask: ArrayPart
    audit_reasons: StoredRowGrouping
    groupings: tuple[StoredRowGrouping, ...]
    excluded_rows: tuple[StoredExcludedRows, ...]
    changed_mask: ArrayPart
    unfinished_mask: ArrayPart
    current_student_mask: ArrayPart
    source_columns: tuple[str, ...]
    exit_groupings: tuple[StoredRowGrouping, ...]
    survival_times: StoredSurvivalTimes | None
    as_of_term: str | None
    domains: tuple[str, ...]
    findings: tuple[StoredFinding, ...]
    includes_unfinished_terms: bool
    # One element for each level of the term column.
    known_from_term_indices: ArrayPart | None
    annual_term_config: TermConfigJson | None
    # One element for each level of the term column.
    follow_up_term_counts: ArrayPart | None = None
    risk_set: StoredRiskSet | None = None


class StoredColumnPlan(StoredRecord):
    role: ColumnRoleName
    exclusion_reason: StoredMessage | None
    is_suspected_leak: bool
    is_sensitive: bool
    availability_time: AvailabilityTimeName | None


class StoredCheckResult(StoredRecord):
    code: str
    title: StoredMessage
    is_applicable: bool
    findings: tuple[StoredFinding, ...]


class StoredCheckReport(StoredRecord):
    column_plans: dict[str, StoredColumnPlan]
    check_results: tuple[StoredCheckResult, ...]
    prediction_time: AvailabilityTimeName


class StoredPreparedData(StoredRecord):
    config: StudyConfigJson
    table: StoredTable
    outcome: StoredOutcome
    check_report: StoredCheckReport
    repeated_student_codes: ArrayPart | None
    # Null if it equals `config`.
    resolved_config: StudyConfigJson | None = None
