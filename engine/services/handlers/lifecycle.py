"""Handles edits, reloads and the closing of a study."""

from engine.api.requests import lifecycle as requests
from engine.api.responses.study import StudyStatus
from engine.services.dispatcher import register_handler
from engine.services.workspace import Workspace
from engine.tables.source_store import SourceStore
from engine.validation import worker_pool


@register_handler(requests.UpdateDocument)
def update_document(workspace: Workspace, request: requests.UpdateDocument) -> StudyStatus:
    findings = workspace.autosave_document(request.document) if request.has_unsaved_changes else ()
    return workspace.get_status(request.document.config, findings)


@register_handler(requests.ReloadSources)
def reload_sources(workspace: Workspace, request: requests.ReloadSources) -> StudyStatus:
    workspace.reload_sources()
    return workspace.get_status(request.document.config)


@register_handler(requests.ReloadCohort)
def reload_cohort(workspace: Workspace, _request: requests.ReloadCohort) -> None:
    workspace.cohort_sources = SourceStore()


@register_handler(requests.PrestartWorkers)
def prestart_workers(_workspace: Workspace, _request: requests.PrestartWorkers) -> None:
    worker_pool.prestart_workers()


@register_handler(requests.CloseStudy)
def close_study(workspace: Workspace, _request: requests.CloseStudy) -> None:
    worker_pool.stop_idle_workers()
    if workspace.autosave:
        workspace.autosave.delete_files()
