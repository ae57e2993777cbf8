"""The `inspect` command: prints how a file is parsed and the results of its checks."""

import argparse

from engine.api.cell_format import SYNTHETIC_NOTICE
from engine.api.check_table import build_check_table
from engine.api.report_model import CellFormat, ReportColumn, ReportTable
from engine.api.requests.data import GetColumnRoles, GetImportSummary, GetOutcomeSummary
from engine.cli.console import Console
from engine.cli.json_output import render_inspection_json
from engine.cli.queries import dispatch_query
from engine.cli.recipe_flags import build_study_config
from engine.config.titles import COLUMN_TYPE_TITLES
from engine.core.messages import _
from engine.services.dispatcher import Dispatcher


def execute_inspect_command(
    dispatcher: Dispatcher, options: argparse.Namespace, console: Console
) -> None:
    config = build_study_config(options, dispatcher)
    import_summary = dispatch_query(dispatcher, config, GetImportSummary)
    roles_summary = dispatch_query(dispatcher, config, GetColumnRoles) if config.outcome else None
    findings = (roles_summary or import_summary).findings
    if options.json:
        console.print_text(render_inspection_json(import_summary, findings, console.language))
        return
    if import_summary.is_synthetic:
        console.print_text(SYNTHETIC_NOTICE)
    console.print_table(import_summary.row_count_table)
    headings = [
        *(ReportColumn(title) for title in (_("Column"), _("Type"))),
        *(ReportColumn(title, CellFormat.COUNT) for title in (_("Missing"), _("Distinct"))),
        *(ReportColumn(title) for title in (_("Lowest"), _("Highest"))),
    ]
    rows = [
        (
            column.name,
            COLUMN_TYPE_TITLES[column.column_type],
            column.missing_count,
            column.distinct_count,
            column.min_value,
            column.max_value,
        )
        for column in import_summary.columns
    ]
    console.print_table(ReportTable(_("Columns"), headings, rows))
    if roles_summary:
        outcome_summary = dispatch_query(dispatcher, config, GetOutcomeSummary)[1]
        console.print_text(outcome_summary.definition or "")
        if roles_summary.timing.risk_set_text:
            console.print_text(roles_summary.timing.risk_set_text)
        for table in filter(None, (outcome_summary.row_count_table, outcome_summary.term_table)):
            console.print_table(table)
        console.print_table(build_check_table(roles_summary.checks))
    console.print_findings(findings)
