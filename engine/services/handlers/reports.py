"""Builds the reports and charts that the window shows."""

from engine.analysis.description import list_comparable_columns, select_comparison_column
from engine.analysis.disclosure_control import NO_DISCLOSURE_CONTROL
from engine.api.report_model import ChartImage
from engine.api.requests import reports as requests
from engine.api.responses.preparation import DescriptiveSummary
from engine.api.responses.runs import ResultsSummary, RunOption
from engine.core.errors import StaleRunError, create_error
from engine.core.finding_codes import FindingCode
from engine.core.messages import _
from engine.rendering.figures.chart_image import render_chart_image
from engine.reports.description import build_overview_sections
from engine.reports.report_builder import build_officer_report
from engine.reports.sections.runs import format_run_title
from engine.services.description import get_description
from engine.services.dispatcher import register_handler
from engine.services.presentation import get_all_analyses
from engine.services.workspace import Workspace


@register_handler(requests.GetDescription)
def get_descriptive_summary(
    workspace: Workspace, request: requests.GetDescription
) -> DescriptiveSummary:
    data = get_description(workspace, request.document.config).prepared_data
    sections = tuple(build_overview_sections(data, NO_DISCLOSURE_CONTROL))
    return DescriptiveSummary(
        sections, list_comparable_columns(data), select_comparison_column(data)
    )


@register_handler(requests.GetResults)
def get_results(workspace: Workspace, request: requests.GetResults) -> ResultsSummary:
    config = request.document.config
    analyses = get_all_analyses(workspace, config)
    if not analyses:
        message = _("There are no results yet. Run the benchmark first.")
        raise create_error(StaleRunError, FindingCode.NO_RESULTS, message)
    run_number = workspace.find_current_run_number(config) or request.fallback_run_number
    if run_number is None or run_number not in analyses:
        run_number = max(analyses)
    analysis = analyses[run_number]
    # A run is selected by restoring its configuration, so it must be the one that this selects.
    run_options = {
        number: RunOption(format_run_title(number, run), run.config)
        for number, run in analyses.items()
        if workspace.find_current_run_number(run.config) == number
    }
    return ResultsSummary(
        report=build_officer_report(analysis, analyses),
        model_titles={model.spec.name: model.spec.title for model in analysis.models},
        preferred_model_name=analysis.model_comparison.preferred_model.spec.name,
        selected_model_name=analysis.selected_model.spec.name,
        runs=run_options,
        active_run_number=run_number,
        predictor_names=tuple(feature.name for feature in analysis.plan.dataset.features),
    )


@register_handler(requests.RenderChart)
def render_chart(_workspace: Workspace, request: requests.RenderChart) -> ChartImage:
    return render_chart_image(request.chart, request.language, request.scale, request.is_dark)
