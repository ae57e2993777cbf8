"""The report table of the checks and their statuses."""

from collections.abc import Iterable

from engine.api.check_results import CheckResult
from engine.api.report_model import CellFormat, ReportColumn, ReportTable
from engine.config.titles import SEVERITY_TITLES
from engine.core.findings import Severity
from engine.core.messages import Message, _


def build_check_table(check_results: Iterable[CheckResult]) -> ReportTable:
    """Return each check's title and status. Finding messages may quote cells, so are omitted."""
    headings = [ReportColumn(_("Check"), CellFormat.PROSE), ReportColumn(_("Result"))]
    return ReportTable(
        _("Checks before the run"),
        headings,
        [
            (check_result.title, _describe_check_status(check_result))
            for check_result in check_results
        ],
    )


def _describe_check_status(check_result: CheckResult) -> Message:
    severities = {finding.severity for finding in check_result.findings}
    if severities:
        return SEVERITY_TITLES[max(severities, key=list(Severity).index)]
    return _("Passed") if check_result.is_applicable else _("Not applicable")
