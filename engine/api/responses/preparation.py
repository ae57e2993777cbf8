"""Responses about the source tables, the outcome, the label audit and the columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from engine.api.check_results import CheckResult, ColumnPlan
from engine.api.report_model import ReportTable, Section
from engine.api.table_provenance import JoinReport, SourceLayout
from engine.config.rules import EnrolmentStatus
from engine.config.study import AggregateSpec, AvailabilityTime, ColumnType, OutcomeLabel
from engine.core.findings import Finding
from engine.core.messages import Message, Text
from engine.core.text_normalization import normalize_text

type TextRows = list[Sequence[Text]]


@dataclass(frozen=True)
class ColumnSummary:
    name: str
    column_type: ColumnType
    missing_count: int
    distinct_count: int
    # None unless the column contains numbers, dates or terms.
    min_value: float | str | None
    max_value: float | str | None
    histogram: tuple[int, ...]
    # The longest value in the first few rows.
    example_value: str


@dataclass(frozen=True)
class ImportSummary:
    row_count: int
    columns: tuple[ColumnSummary, ...]
    layouts: tuple[SourceLayout, ...]
    joins: tuple[JoinReport, ...]
    row_count_table: ReportTable
    findings: tuple[Finding, ...]
    is_synthetic: bool


@dataclass(frozen=True)
class DegreeSuggestion:
    """How to read another table as the table of degrees."""

    key_pairs: tuple[tuple[str, str], ...]
    term_column: str | None
    # Whether its names suggest that it is one.
    is_degree_table: bool


@dataclass(frozen=True)
class JoinSuggestion:
    """The layout of another table, and the suggested keys for joining it to the main table."""

    main_column_names: tuple[str, ...]
    layout: SourceLayout
    key_pairs: tuple[tuple[str, str], ...]
    # Several rows of the other table match one student, so it can be aggregated but not joined.
    is_one_to_many: bool
    degrees: DegreeSuggestion

    @property
    def has_same_columns(self) -> bool:
        """Whether the main table has at least 80% of the other table's columns, as for stacking."""
        main_names = set(map(normalize_text, self.main_column_names))
        other_names = set(map(normalize_text, self.layout.column_names))
        return len(main_names & other_names) >= 0.8 * len(other_names)


@dataclass(frozen=True)
class ColumnLevels:
    """The row count of each level of a column. `counts` is empty if there are too many levels."""

    column_type: ColumnType
    counts: Mapping[str, int]
    is_ordered: bool
    missing_count: int = 0


@dataclass(frozen=True)
class OutcomeSummary:
    """The effect of the outcome rule. Fields that cannot be computed keep their defaults."""

    column_names: tuple[str, ...]
    # For a values rule: (value, row count, label).
    value_labels: tuple[tuple[str, int, OutcomeLabel], ...] = ()
    missing_count: int = 0
    domains: tuple[str, ...] = ()
    label_counts: Mapping[OutcomeLabel, int] | None = None
    term_table: ReportTable | None = None
    findings: tuple[Finding, ...] = ()
    has_student_column: bool = False
    # For a timed rule: (status value, row count, enrolment status), and the term in progress.
    statuses: tuple[tuple[str, int, EnrolmentStatus], ...] = ()
    current_term: str | None = None
    definition: Message | None = None
    # None unless the population has fewer rows than the table, or duplicates are dropped.
    row_count_table: ReportTable | None = None


@dataclass(frozen=True)
class TermCalendarSummary:
    term_column: str | None
    # The columns that can be selected as `term_column`.
    candidate_columns: tuple[str, ...]
    # (term name, row count, whether the term is counted), in term order.
    terms: tuple[tuple[str, int, bool], ...] = ()
    # The months in which terms begin. None unless terms are derived from dates.
    start_months: tuple[int, ...] | None = None
    # The `TermConfig.year_offset` in use, whether configured or inferred.
    year_offset: int = 0


@dataclass(frozen=True)
class AggregationSuggestion:
    """The suggested keys, term column and aggregates for a detail table."""

    main_column_names: tuple[str, ...]
    levels_by_column: Mapping[str, ColumnLevels]
    key_pairs: tuple[tuple[str, str], ...]
    term_column: str | None
    aggregates: tuple[AggregateSpec, ...]
    day_column: str | None
    points: Mapping[str, Mapping[str, float]]


@dataclass(frozen=True)
class AuditRowFilter:
    key: str
    title: Text
    row_count: int


@dataclass(frozen=True)
class LabelAuditSummary:
    headline: Message
    headings: tuple[Text, ...]
    # The index in `headings` of the raw outcome value, or None if it needs no wide column.
    answer_column_index: int | None
    filters: tuple[AuditRowFilter, ...]
    count_tables: tuple[ReportTable, ...]
    findings: tuple[Finding, ...]
    has_naive_labels: bool
    # Descriptions of the label variants whose titles are not self-explanatory.
    interpretation_notes: tuple[Message, ...] = ()


@dataclass(frozen=True)
class TimingSummary:
    """When the list is used, the alternatives, and who is then in and out."""

    options: Mapping[AvailabilityTime, Message]
    selected_time: AvailabilityTime
    # Whether the study has dated records, so that a day can be chosen.
    accepts_day: bool
    risk_set_text: Message | None


@dataclass(frozen=True)
class ColumnRolesSummary:
    row_count: int
    # Excludes the outcome's columns.
    columns: tuple[tuple[ColumnSummary, ColumnPlan], ...]
    checks: tuple[CheckResult, ...]
    # Blocking findings come first.
    findings: tuple[Finding, ...]
    timing: TimingSummary

    @property
    def is_blocked(self) -> bool:
        return any(finding.is_blocking for finding in self.findings)


@dataclass(frozen=True)
class DescriptiveSummary:
    sections: tuple[Section, ...]
    # The columns whose groups can be compared, and the selected one.
    comparable_columns: tuple[str, ...]
    compared_column: str | None
