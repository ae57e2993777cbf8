"""Responses about scoring a new cohort and following it up."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from engine.api.report_model import Report, ReportTable
from engine.core.findings import Finding
from engine.core.messages import Message, Text


@dataclass(frozen=True)
class ScoringSummary:
    findings: tuple[Finding, ...]
    # The study's columns that the file lacks, and the file's columns that can be mapped to them.
    missing_columns: tuple[str, ...] = ()
    file_columns: tuple[str, ...] = ()
    sheet_names: tuple[str, ...] = ()
    sheet_name: str | None = None
    # The finding that prevents a student list, or None.
    blocking_finding: Finding | None = None
    student_count: int = 0
    invited_count: int = 0
    headings: tuple[Text, ...] = ()
    risk_band_table: ReportTable | None = None
    notices: tuple[Message, ...] = ()


@dataclass(frozen=True)
class FollowUpSummary:
    report: Report
    advice: str
    # For the `--json` output.
    metrics: Mapping[str, float] = field(default_factory=dict)
