"""Scores a cohort, lists its students and follows it up."""

from dataclasses import replace
from pathlib import Path

from engine.analysis.disclosure_control import NO_DISCLOSURE_CONTROL
from engine.api.cell_format import format_cell
from engine.api.requests import scoring as requests
from engine.api.responses.preparation import TextRows
from engine.api.responses.scoring import FollowUpSummary, ScoringSummary
from engine.config.document import StudyDocument
from engine.config.study import SourceConfig
from engine.core.atomic_write import write_output_file
from engine.core.errors import InputError, StorageError, create_error
from engine.core.finding_codes import FindingCode
from engine.core.findings import sort_by_severity
from engine.core.messages import _
from engine.rendering.xlsx.list_workbook import render_list_workbook
from engine.reports.returned_list import has_adviser_entries
from engine.reports.sections.follow_up import build_follow_up_report
from engine.reports.student_list import STUDENT_LIST_COLUMNS, STUDENT_LIST_TITLE, StudentList
from engine.scoring.list_policy import find_list_blocker
from engine.services import cohorts
from engine.services.dispatcher import register_handler
from engine.services.presentation import get_current_analysis
from engine.services.workspace import Workspace
from engine.tables.loader import TableLoader


@register_handler(requests.GetPredictorNames)
def get_predictor_names(
    workspace: Workspace, request: requests.GetPredictorNames
) -> tuple[str, ...]:
    dataset = get_current_analysis(workspace, request.document.config).plan.dataset
    return tuple(feature.name for feature in dataset.features)


@register_handler(requests.GetCohortSheetNames)
def get_cohort_sheet_names(
    workspace: Workspace, request: requests.GetCohortSheetNames
) -> tuple[str, ...]:
    return TableLoader().get_sheet_names(request.path)


@register_handler(requests.GetScoringSummary)
def get_scoring_summary(
    workspace: Workspace, request: requests.GetScoringSummary
) -> ScoringSummary:
    scoring_config = cohorts.get_scoring_config(request.document)
    summary = ScoringSummary(())
    if loader := cohorts.get_cohort_loader(workspace, request.document):
        summary = ScoringSummary(
            findings=(),
            missing_columns=tuple(loader.find_missing_columns()),
            file_columns=loader.original_column_names,
            sheet_names=loader.layout.sheet_names,
            sheet_name=loader.layout.sheet_name,
        )
    if summary.missing_columns:
        finding = cohorts.create_missing_columns_finding(summary.missing_columns)
        return replace(summary, blocking_finding=finding)
    student_list = cohorts.get_student_list(workspace, request.document)
    scores = student_list.cohort_scores
    blocker = find_list_blocker(scores, scoring_config)
    summary = replace(
        summary,
        findings=sort_by_severity(scores.findings),
        blocking_finding=blocker,
        student_count=len(student_list),
        invited_count=scores.count_invited_students(scoring_config.capacity),
    )
    if blocker and blocker.code != FindingCode.OVERRIDE_NEEDED:
        return summary
    return replace(
        summary,
        headings=tuple(column.title for column in STUDENT_LIST_COLUMNS),
        risk_band_table=student_list.build_bands_table(),
        notices=tuple(student_list.build_notices(scoring_config)),
    )


@register_handler(requests.CountListedStudents)
def count_listed_students(workspace: Workspace, request: requests.CountListedStudents) -> int:
    student_list = _get_permitted_list(workspace, request.document)
    return len(student_list.find_matching_indices(request.search_text))


@register_handler(requests.GetListedStudents)
def get_listed_students(workspace: Workspace, request: requests.GetListedStudents) -> TextRows:
    student_list = _get_permitted_list(workspace, request.document)
    capacity = cohorts.get_scoring_config(request.document).capacity
    invited_count = student_list.cohort_scores.count_invited_students(capacity)
    matching_indices = student_list.find_matching_indices(request.search_text)
    page_indices = matching_indices[request.start_index : request.start_index + request.row_count]
    cell_formats = [column.cell_format for column in STUDENT_LIST_COLUMNS]
    return [
        list(map(format_cell, row, cell_formats, strict=True))
        for row in student_list.build_rows(page_indices, invited_count)
    ]


@register_handler(requests.ExportStudentList)
def export_student_list(workspace: Workspace, request: requests.ExportStudentList) -> None:
    document, path = request.document, request.path
    student_list = _get_permitted_list(workspace, document)
    if not request.can_overwrite and _has_adviser_notes(path):
        message = _("“{name}” holds the advisers' notes. Choose another name.", name=path.name)
        raise create_error(StorageError, FindingCode.WOULD_OVERWRITE_DATA, message)
    scoring_config = cohorts.get_scoring_config(document)
    content = render_list_workbook(
        STUDENT_LIST_TITLE,
        student_list.build_notices(scoring_config),
        student_list.build_table(scoring_config),
        request.language,
        text_column_indices=[0],
    )
    write_output_file(document.file_paths, path, content, is_private=True)


@register_handler(requests.GetFollowUp)
def get_follow_up(workspace: Workspace, request: requests.GetFollowUp) -> FollowUpSummary:
    evaluation = cohorts.compute_follow_up(workspace, request.document)
    report = build_follow_up_report(evaluation, NO_DISCLOSURE_CONTROL)
    return FollowUpSummary(report, evaluation.recommendation, evaluation.metrics)


def _get_permitted_list(workspace: Workspace, document: StudyDocument) -> StudentList:
    """Return the list, or raise InputError if the verdict or a finding forbids it."""
    student_list = cohorts.get_student_list(workspace, document)
    scoring_config = cohorts.get_scoring_config(document)
    if blocker := find_list_blocker(student_list.cohort_scores, scoring_config):
        raise InputError(blocker)
    return student_list


def _has_adviser_notes(path: Path) -> bool:
    try:
        return has_adviser_entries(cohorts.load_table(SourceConfig(path=str(path))))
    except InputError:
        return False
