"""Queries about the source tables, the outcome, the labels and the columns."""

from collections.abc import Sequence
from dataclasses import dataclass

from engine.api.requests.base import (
    DocumentQuery,
)
from engine.api.responses.preparation import (
    AggregationSuggestion,
    ColumnLevels,
    ColumnRolesSummary,
    ImportSummary,
    JoinSuggestion,
    LabelAuditSummary,
    OutcomeSummary,
    TermCalendarSummary,
    TextRows,
)
from engine.config.rules import OutcomeRule
from engine.config.study import LabelOverride, OutcomeLabel, SourceConfig, StudyConfig
from engine.core.findings import Finding


@dataclass(frozen=True)
class GetSheetNames(DocumentQuery[tuple[str, ...]]):
    """List the sheets of the file at `path`. A text file has none."""

    path: str


class GetImportSummary(DocumentQuery[ImportSummary]):
    """Describe the main table as it was read, stacked and joined."""


@dataclass(frozen=True)
class GetPreviewRows(DocumentQuery[TextRows]):
    """Return a page of the main table, as the cells were written if `is_raw`."""

    is_raw: bool
    start_index: int
    row_count: int


@dataclass(frozen=True)
class GetColumnLevels(DocumentQuery[ColumnLevels]):
    """Count the distinct values of a column."""

    column_name: str


@dataclass(frozen=True)
class ResolveColumnName(DocumentQuery[str]):
    """Return the name of the column that `text` matches, ignoring case and accents."""

    text: str


@dataclass(frozen=True)
class SuggestJoin(DocumentQuery[JoinSuggestion]):
    """Describe how `source` could be stacked on, or joined to, the main table."""

    source: SourceConfig


@dataclass(frozen=True)
class SuggestJoinKeys(DocumentQuery[tuple[tuple[str, str], ...]]):
    """Return the column pairs on which to join `source`. It is an error if there are none."""

    source: SourceConfig


@dataclass(frozen=True)
class SuggestAggregation(DocumentQuery[AggregationSuggestion]):
    """Suggest keys and aggregates for `source`, or for the main table if it is None."""

    source: SourceConfig | None


@dataclass(frozen=True)
class SuggestRuleForColumn(DocumentQuery[OutcomeRule | None]):
    """Suggest an outcome rule that reads the given column."""

    column_name: str


@dataclass(frozen=True)
class SuggestRuleOfType(DocumentQuery[OutcomeRule]):
    """Suggest an outcome rule whose `rule` field is `rule_type`."""

    rule_type: str


@dataclass(frozen=True)
class SuggestStatusLists(DocumentQuery[OutcomeRule | None]):
    """Return the document's rule with another status column, with its values classified."""

    column_name: str | None


class GetOutcomeSummary(DocumentQuery[tuple[OutcomeRule | None, OutcomeSummary]]):
    """Return the document's rule, or a suggested one if it has none that fits, with its counts."""


class GetTermCalendar(DocumentQuery[TermCalendarSummary]):
    """List the terms in order, and whether each one counts."""


class GetLabelAudit(DocumentQuery[LabelAuditSummary]):
    """Compare the labels under each interpretation of the rule."""


@dataclass(frozen=True)
class GetAuditRows(DocumentQuery[TextRows]):
    """Return a page of the rows that the audit filter `filter_key` selects."""

    filter_key: str
    start_index: int
    row_count: int


@dataclass(frozen=True)
class BuildLabelOverride(DocumentQuery[LabelOverride]):
    """Build an override for rows, given by their positions under the filter `filter_key`."""

    filter_key: str
    row_ranges: Sequence[range]
    label: OutcomeLabel
    reason: str


class GetColumnRoles(DocumentQuery[ColumnRolesSummary]):
    """Run the checks, and return each column's role."""


@dataclass(frozen=True)
class TransferConfig(DocumentQuery[tuple[StudyConfig, tuple[Finding, ...]]]):
    """Adapt the configuration to the later export at `path`, and report what no longer matches."""

    path: str
