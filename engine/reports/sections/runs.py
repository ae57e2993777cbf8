"""Comparison of a study's runs, and the earliest time at which a model is useful."""

from collections.abc import Mapping

import numpy as np

from engine.analysis.disclosure_control import DisclosureControl
from engine.analysis.results import Analysis
from engine.analysis.verdict import PermittedUse
from engine.api.report_model import (
    CellFormat,
    Chart,
    ChartType,
    ReportBlock,
    ReportCell,
    ReportColumn,
    ReportTable,
    Section,
)
from engine.config.prediction_point import TermPhase
from engine.core.messages import Message, _
from engine.reports.sections.invitations import compute_invited_rate, compute_recall
from engine.reports.sections.models import MODEL_COLUMN, build_metric_column

AnalysesByRunNumber = Mapping[int, Analysis]


def format_run_title(run_number: int, analysis: Analysis) -> Message:
    return _(
        "{number}. {protocol}, {moment}",
        number=str(run_number),
        protocol=analysis.plan.protocol.title,
        moment=analysis.prepared_data.point_phrase,
    )


def build_runs_section(
    current_analysis: Analysis, runs: AnalysesByRunNumber, disclosure: DisclosureControl
) -> Section | None:
    """Build the section, or return None if fewer than two `runs` may be compared."""
    if disclosure.is_small_count(1):
        # Differencing the counts of runs on nearly the same students could isolate a few.
        runs = {
            number: run_column
            for number, run_column in runs.items()
            if _have_same_labels(run_column, current_analysis)
        }
    if len(runs) < 2:
        return None
    run_column, auc_column = ReportColumn(_("Run")), build_metric_column("roc_auc")
    auc_rows = [
        (format_run_title(number, analysis), analysis.verdict_auc)
        for number, analysis in runs.items()
    ]
    chart_table = ReportTable(_("ROC AUC of each run"), [run_column, auc_column], auc_rows)
    verdict_table = ReportTable(
        _("What each run found"),
        [run_column, MODEL_COLUMN, auc_column, ReportColumn(_("Verdict"))],
        [
            (
                format_run_title(number, analysis),
                analysis.selected_model.spec.title,
                analysis.verdict_auc,
                _format_verdict_title(analysis),
            )
            for number, analysis in runs.items()
        ],
    )
    rows: list[tuple[ReportCell, ...]] = [
        (
            format_run_title(number, analysis),
            len(analysis.test_dataset.features),
            len(analysis.test_dataset),
            int(analysis.test_dataset.labels.sum()),
            compute_recall(analysis, rate)
            if (rate := compute_invited_rate(analysis, disclosure, current_analysis.capacity))
            else None,
        )
        for number, analysis in runs.items()
    ]
    reach_title = _("Reached at {share:.0%}", share=current_analysis.capacity)
    titles = _("Predictors"), _("Students tested"), _("Events")
    size_table = ReportTable(
        _("What each run used"),
        [
            run_column,
            *(ReportColumn(title, CellFormat.COUNT) for title in titles),
            ReportColumn(reach_title, CellFormat.PERCENT),
        ],
        rows,
    )
    highlight_index = [analysis.model_comparison for analysis in runs.values()].index(
        current_analysis.model_comparison
    )
    blocks: list[ReportBlock] = [
        Chart(ChartType.INTERVALS, chart_table, 0.5, _("Coin toss"), highlight_index),
        verdict_table,
        size_table,
    ]
    caveats = [
        _("Trying many runs and reporting the best one flatters it."),
        _("Runs that test different students are not strictly comparable."),
        _("A column with no moment marked is taken as known at entry."),
    ]
    return Section("runs", _("Runs"), _describe_runs(current_analysis, runs), blocks, caveats)


def _format_verdict_title(analysis: Analysis) -> Message:
    verdict = analysis.verdict
    if verdict.permitted_use is PermittedUse.NOT_USABLE or not analysis.fairness_audit.gap_message:
        return verdict.title
    return _("{verdict}, with a fairness gap", verdict=verdict.title)


def _describe_runs(current_analysis: Analysis, runs: AnalysesByRunNumber) -> Message:
    comparable_runs = [
        run
        for run in runs.values()
        if _have_same_labels(run, current_analysis)
        and run.plan.protocol.name == current_analysis.plan.protocol.name
    ]
    if len({run.prepared_data.point_phrase for run in comparable_runs}) < 2:
        return _("This study has {count} runs.", count=len(runs))
    usable_data = [run.prepared_data for run in comparable_runs if run.has_outreach_auc]
    if not usable_data:
        return _("At none of these moments does the model rank well enough to pick individuals.")
    earliest_data = min(
        usable_data,
        key=lambda data: (
            data.check_report.prediction_time.completed_term_count,
            data.point is None or data.point.phase is not TermPhase.END,
            (data.point and data.point.day) or 0,
        ),
    )
    return _(
        "The earliest moment at which the model ranks well enough to pick individuals: {moment}.",
        moment=earliest_data.point_phrase,
    )


def _have_same_labels(first_analysis: Analysis, second_analysis: Analysis) -> bool:
    return np.array_equal(
        first_analysis.prepared_data.outcome.labels, second_analysis.prepared_data.outcome.labels
    )
