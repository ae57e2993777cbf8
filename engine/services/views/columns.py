"""The column roles summary, and the preconditions of a run."""

from dataclasses import replace

from engine.api.responses.preparation import ColumnRolesSummary
from engine.config.study import ColumnRole
from engine.core.errors import InputError, create_input_error
from engine.core.finding_codes import FindingCode
from engine.core.findings import Finding, Severity, sort_by_severity
from engine.core.messages import _
from engine.pipeline.prepared_data import PreparedData
from engine.services.views.import_summary import summarize_column
from engine.services.views.timing import build_timing_summary


def build_column_roles_summary(prepared_data: PreparedData) -> ColumnRolesSummary:
    check_report, table = prepared_data.check_report, prepared_data.table
    columns = tuple(
        (summarize_column(table.get_column(name)), plan)
        for name, plan in check_report.column_plans.items()
    )
    return ColumnRolesSummary(
        len(table),
        columns,
        check_report.check_results,
        collect_run_findings(prepared_data),
        build_timing_summary(prepared_data),
    )


def collect_run_findings(prepared_data: PreparedData) -> tuple[Finding, ...]:
    """Return the findings, most severe first.

    A QUESTION that concerns only ignored columns is downgraded to INFO.
    """
    ignored_names = set(prepared_data.check_report.get_column_names(ColumnRole.IGNORE))
    findings = [
        replace(finding, severity=Severity.INFO)
        if finding.severity is Severity.QUESTION
        and finding.columns
        and ignored_names >= set(finding.columns)
        else finding
        for finding in prepared_data.findings
    ]
    return sort_by_severity(findings)


def require_runnable(prepared_data: PreparedData) -> None:
    """Raise `InputError` if the study is descriptive or has a blocking finding."""
    if prepared_data.config.is_descriptive:
        raise create_input_error(
            FindingCode.DESCRIBE_ONLY, _("This study only describes, so it has no model to run.")
        )
    require_no_blocking_findings(prepared_data)


def require_no_blocking_findings(prepared_data: PreparedData) -> None:
    """Raise `InputError` with the most severe blocking finding, if there is one."""
    for finding in collect_run_findings(prepared_data):
        if finding.is_blocking:
            raise InputError(finding)
