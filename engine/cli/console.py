"""Terminal output of findings, tables and progress."""

import sys
from collections.abc import Iterable
from typing import TextIO

from engine.api.cell_format import format_cell
from engine.api.progress import RunProgress, format_duration
from engine.api.report_model import CellFormat, ReportTable
from engine.cli.options import find_column_flag
from engine.config.titles import SEVERITY_TITLES
from engine.core.finding_codes import FindingCode
from engine.core.findings import Finding
from engine.core.messages import Language, Text, _, render_text

_STATUS_LINE_WIDTH = 70
_HINTS_BY_FINDING_CODE = {
    FindingCode.OVERRIDE_NEEDED: _("To list the students anyway, give a reason with --override."),
    FindingCode.NEW_OUTCOME_VALUE: _("Give it and the study's own value with --same-as."),
    FindingCode.TOO_SOON: _("Give the term or date with --as-of."),
    FindingCode.TERM_YEARS: _(
        "To choose, add --year-offset -1, 0 or 1 and, for dates, months such as --term-starts 8 1."
    ),
    FindingCode.EXIT_TERM_LATER: _(
        "Say which with --exit-means last_attended or --exit-means first_missed."
    ),
    FindingCode.UNDATED_LEAVERS: _("Say which with --undated left or --undated out."),
    FindingCode.NO_EXIT_DATE: _("If every cohort was followed equally long, add --same-follow-up."),
    FindingCode.TIMING_UNCONFIRMED: _("Once you have checked, add --confirm-timing."),
    FindingCode.HIDDEN_ROWS: _("Say which with --hidden-rows include or --hidden-rows exclude."),
    FindingCode.NO_DEGREES: _("Give it with --degrees."),
    FindingCode.INCOMPLETE_TERM: _("If the drop is real, name the term with --complete-terms."),
    FindingCode.DEGREES_END_EARLY: _("If it is complete, name that term with --complete-terms."),
    FindingCode.PREDICTION_DAY_NEEDED: _("Give the day with --prediction-day."),
    FindingCode.NO_EXIT_DAY: _("If the file has such a column, name it with --exit-day."),
    FindingCode.COLUMNS_MISSING: _("If a column has another name here, give both with --match."),
}


class Console:
    """Prints in `language`: results to stdout, and progress and run findings to stderr."""

    def __init__(self, language: Language) -> None:
        self.language = language
        self._reported_model_names: set[str] = set()

    def print_text(self, text: Text, stream: TextIO | None = None) -> None:
        print(render_text(text, self.language), file=stream or sys.stdout, flush=True)

    def print_findings(self, findings: Iterable[Finding], stream: TextIO | None = None) -> None:
        """Print each finding, followed by any flags that resolve it."""
        for finding in findings:
            severity = SEVERITY_TITLES[finding.severity]
            self.print_text(
                _("{setting}: {value}", setting=severity, value=finding.message_with_location),
                stream,
            )
            if hint := _HINTS_BY_FINDING_CODE.get(finding.code):
                self.print_text(f"    {render_text(hint, self.language)}", stream)
            for fix in finding.fixes:
                if fix.patch.get("outcome") == {"each_term": True}:
                    label = render_text(fix.label, self.language)
                    self.print_text(f"    {label}: run --each-term", stream)
                for name, factor in fix.patch.get("factors", {}).items():
                    label = render_text(fix.label, self.language)
                    self.print_text(f'    {label}: --multiply "{name}" {factor:g}', stream)
                column_patches = fix.patch.get("columns", {})
                if flag := find_column_flag(next(iter(column_patches.values()), {})):
                    quoted_names = " ".join(f'"{name}"' for name in column_patches)
                    self.print_text(
                        f"    {render_text(fix.label, self.language)}: {flag} {quoted_names}",
                        stream,
                    )

    def print_table(self, table: ReportTable) -> None:
        """Print `table` in aligned columns: text to the left, numbers to the right."""
        cell_formats = [heading.cell_format for heading in table.columns]
        lines = [
            [
                render_text(format_cell(cell, cell_format), self.language)
                for cell, cell_format in zip(row, cell_formats, strict=True)
            ]
            for row in [[heading.title for heading in table.columns], *table.rows]
        ]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        aligners = [
            str.ljust if cell_format in (CellFormat.TEXT, CellFormat.PROSE) else str.rjust
            for cell_format in cell_formats
        ]
        for line in lines:
            cells = (
                align(cell, width)
                for align, cell, width in zip(aligners, line, widths, strict=True)
            )
            self.print_text("  ".join(cells).rstrip())
        self.print_text("")

    def print_progress(self, progress: RunProgress) -> None:
        """Print one line for each newly finished or failed model, and update the status line."""
        remaining_time = format_duration(progress.remaining_seconds)
        status = _(
            "{share:.0%} done, {time} left", share=progress.completed_fraction, time=remaining_time
        )
        for model in progress.model_progress:
            is_finished = model.failure_message or model.completed_split_count == model.split_count
            if is_finished and model.name not in self._reported_model_names:
                self._reported_model_names.add(model.name)
                result = model.failure_message or _("ROC AUC {auc:.3f}", auc=model.mean_auc or 0.0)
                line = _(
                    "{model}: {result} ({status})",
                    model=model.title,
                    result=result,
                    status=status,
                )
                self._update_status_line("")
                self.print_text(line, sys.stderr)
        self._update_status_line(
            render_text(status, self.language) if progress.remaining_seconds else ""
        )

    def _update_status_line(self, status: str) -> None:
        """Overwrite the current line of stderr, if it is a terminal."""
        if sys.stderr.isatty():
            print(status.ljust(_STATUS_LINE_WIDTH), end="\r", file=sys.stderr, flush=True)
