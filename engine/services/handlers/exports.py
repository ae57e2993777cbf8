"""Writes the committee's files, and the output directory of `run`."""

from engine.analysis.disclosure_control import NO_DISCLOSURE_CONTROL, DisclosureControl
from engine.api.report_model import CommitteeReport
from engine.api.requests import exports as requests
from engine.api.responses.runs import RunSummary
from engine.config.letterhead import read_letterhead
from engine.config.recipe_file import encode_recipe
from engine.config.study import StudyConfig
from engine.core.atomic_write import write_bytes_atomically, write_output_file, write_output_files
from engine.core.messages import _
from engine.rendering.figures.chart_image import render_chart_file
from engine.rendering.pdf.document import render_pdf
from engine.rendering.xlsx.committee_workbook import render_workbook
from engine.reports.description import build_descriptive_report
from engine.reports.report_builder import build_committee_report
from engine.reports.results_json import render_description_json, render_results_json
from engine.reports.sections.follow_up import build_follow_up_report
from engine.reports.sections.models import build_metrics_table
from engine.reports.sections.retention import describe_overall_rate
from engine.reports.sections.summary import build_headline
from engine.services.cohorts import compute_follow_up
from engine.services.description import get_description
from engine.services.dispatcher import register_handler
from engine.services.presentation import get_all_analyses, get_current_analysis
from engine.services.study_encoding import encode_complete_study
from engine.services.views.columns import collect_run_findings, require_no_blocking_findings
from engine.services.workspace import Workspace


@register_handler(requests.ExportChart)
def export_chart(_workspace: Workspace, request: requests.ExportChart) -> None:
    is_svg = request.path.suffix.lower() == ".svg"
    content = render_chart_file(request.chart, request.language, "svg" if is_svg else "png")
    write_bytes_atomically(request.path, content)


@register_handler(requests.ExportResults)
def export_results(workspace: Workspace, request: requests.ExportResults) -> None:
    _write_report(_build_results_report(workspace, request.document.config), request)


@register_handler(requests.ExportDescription)
def export_description(workspace: Workspace, request: requests.ExportDescription) -> None:
    _write_report(_build_description_report(workspace, request.document.config), request)


@register_handler(requests.ExportFollowUp)
def export_follow_up(workspace: Workspace, request: requests.ExportFollowUp) -> None:
    disclosure = DisclosureControl(request.document.config.smallest_group)
    report = build_follow_up_report(compute_follow_up(workspace, request.document), disclosure)
    _write_report(CommitteeReport(report), request)


@register_handler(requests.ExportRunDirectory)
def export_run_directory(workspace: Workspace, request: requests.ExportRunDirectory) -> RunSummary:
    config, language = request.document.config, request.options.language
    data = get_description(workspace, config).prepared_data
    findings, is_synthetic = collect_run_findings(data), data.table.is_synthetic
    if config.is_descriptive:
        report = _build_description_report(workspace, config)
        results_json = render_description_json(data, findings, language)
        summary = RunSummary(describe_overall_rate(data, NO_DISCLOSURE_CONTROL), None, is_synthetic)
    else:
        analysis = get_current_analysis(workspace, config)
        report = _build_results_report(workspace, config)
        results_json = render_results_json(analysis, findings, language)
        metrics_table = build_metrics_table(_("Models"), analysis, "roc_auc", "balanced_accuracy")
        summary = RunSummary(build_headline(analysis), metrics_table, is_synthetic)
    contents = {
        name: _render_report(report, name, request.options)
        for name in requests.COMMITTEE_FILE_NAMES
    }
    private_contents = (
        encode_recipe(config),
        results_json.encode() + b"\n",
        encode_complete_study(workspace, request.document),
    )
    contents.update(zip(requests.PRIVATE_FILE_NAMES, private_contents, strict=True))
    write_output_files(
        config.file_paths, request.directory, contents, private_names=requests.PRIVATE_FILE_NAMES
    )
    return summary


def _build_results_report(workspace: Workspace, config: StudyConfig) -> CommitteeReport:
    analysis = get_current_analysis(workspace, config)
    return build_committee_report(analysis, get_all_analyses(workspace, config))


def _build_description_report(workspace: Workspace, config: StudyConfig) -> CommitteeReport:
    data = get_description(workspace, config.apply_patch({"describe_only": True})).prepared_data
    require_no_blocking_findings(data)
    return build_descriptive_report(data)


def _write_report(
    report: CommitteeReport,
    request: requests.ExportResults | requests.ExportDescription | requests.ExportFollowUp,
) -> None:
    content = _render_report(report, request.path.name, request.options)
    write_output_file(request.document.file_paths, request.path, content)


def _render_report(
    report: CommitteeReport, file_name: str, options: requests.ExportOptions
) -> bytes:
    render_file = render_pdf if file_name.lower().endswith(".pdf") else render_workbook
    letterhead = read_letterhead(options.office_name, options.logo_path)
    return render_file(report, options.language, letterhead)
