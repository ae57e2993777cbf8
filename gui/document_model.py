"""The open study in the window: its document, undo history, file and status."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from engine.api.autosave_directory import create_study_id, get_autosave_directory
from engine.api.requests.lifecycle import CloseStudy, ReloadSources, UpdateDocument
from engine.api.responses.study import OpenStudyResult, StudyStatus
from engine.config.document import StudyDocument
from engine.config.patches import StudyPatch
from engine.config.study import SourceConfig, StudyConfig
from engine.core.findings import Finding
from gui.engine_client import EngineClient

_EMPTY_DOCUMENT = StudyDocument(config=StudyConfig(source=SourceConfig(path="")))


class DocumentModel(QObject):
    """Owns the open `StudyDocument`, and sends each change of it to the engine."""

    # Another study has replaced the previous one.
    opened = Signal()
    # The document or its sources changed, so a page must query the engine again.
    document_changed = Signal()
    # The engine reports that the results have become current, or out of date.
    results_changed = Signal()
    # Something changed that the window's title, menus or sidebar show.
    status_changed = Signal()
    # Carries findings about the study as a whole.
    findings_reported = Signal(object)
    save_requested = Signal()
    validation_requested = Signal()

    def __init__(self, engine_client: EngineClient) -> None:
        super().__init__()
        self.engine_client = engine_client
        self.document = _EMPTY_DOCUMENT
        self.path: Path | None = None
        self.is_synthetic = self.is_running = self.is_loading = self.has_unsaved_changes = False
        # The run that was last current. Its results stay visible when they go out of date.
        self.last_run_number: int | None = None
        self._status = StudyStatus()
        self._undo_stack: list[StudyDocument] = []
        self._redo_stack: list[StudyDocument] = []
        self._study_ids: list[str] = []
        engine_client.files_changed.connect(self._report_changed_files)

    @property
    def config(self) -> StudyConfig:
        return self.document.config

    @property
    def is_open(self) -> bool:
        return self.document is not _EMPTY_DOCUMENT

    @property
    def file_name(self) -> str:
        return (self.path or Path(self.config.source.path)).name

    @property
    def output_directory(self) -> Path:
        """The default for outputs: beside the study or its data, unless that is a sample."""
        if self.path:
            return self.path.parent
        return Path.home() if self.is_synthetic else Path(self.config.source.path).parent

    @property
    def has_results(self) -> bool:
        return self._status.has_results

    @property
    def has_current_results(self) -> bool:
        return self._status.current_run_number is not None

    @property
    def can_undo(self) -> bool:
        return bool(self._undo_stack) and not (self.is_running or self.is_loading)

    @property
    def can_redo(self) -> bool:
        return bool(self._redo_stack) and not (self.is_running or self.is_loading)

    def create_study(self, config: StudyConfig, *, has_unsaved_changes: bool = False) -> None:
        document = StudyDocument(config=config, study_id=create_study_id())
        self.load_study(OpenStudyResult(document), has_unsaved_changes=has_unsaved_changes)

    def load_study(self, study: OpenStudyResult, *, has_unsaved_changes: bool = False) -> None:
        """Close the current study, after its pending commands, and show `study`."""
        self.engine_client.cancel_requests()
        if self.is_open:
            self.engine_client.submit_request(self, CloseStudy(self.document.study_id))
        self.document, self.path, self.is_synthetic = study.document, study.path, study.is_synthetic
        self._status, self.last_run_number = study.status, study.status.current_run_number
        self.is_running = self.has_unsaved_changes = False
        self._undo_stack, self._redo_stack = [], []
        self._study_ids.append(study.document.study_id)
        if has_unsaved_changes:
            self.mark_unsaved()
        self.opened.emit()
        self.status_changed.emit()
        self.findings_reported.emit(study.status.findings)

    def delete_autosaves(self) -> None:
        """Delete the autosave of every study shown here. Call after the engine has stopped."""
        for study_id in self._study_ids:
            get_autosave_directory(study_id).delete_files()

    def reload_sources(self) -> None:
        self.findings_reported.emit([])
        self._request_status(ReloadSources(self.document))
        if self.config.is_descriptive:
            # It has no run to go out of date: its saved rows are replaced by the file's.
            self.mark_unsaved()
        self.document_changed.emit()

    def patch_config(self, patch: StudyPatch, is_undoable: bool = True) -> None:
        """Apply `patch`. If not `is_undoable`, it is a suggestion and not an unsaved change."""
        config = self.config.apply_patch(patch)
        if is_undoable:
            self.replace_config(config)
        elif config != self.config:
            self.document = self.document.replace_config(config)
            self._request_status(UpdateDocument(self.document, self.has_unsaved_changes))
            self.document_changed.emit()

    def replace_config(self, config: StudyConfig) -> None:
        self.replace_document(self.document.replace_config(config))

    def replace_document(self, document: StudyDocument) -> None:
        if document != self.document:
            self._undo_stack.append(self.document)
            self._redo_stack.clear()
            self._set_document(document)

    def undo(self) -> None:
        if self.can_undo:
            self._redo_stack.append(self.document)
            self._set_document(self._undo_stack.pop())

    def redo(self) -> None:
        if self.can_redo:
            self._undo_stack.append(self.document)
            self._set_document(self._redo_stack.pop())

    def start_run(self) -> None:
        self.is_running = True
        self.mark_unsaved()

    def finish_run(self, status: StudyStatus) -> None:
        self.is_running = False
        self._apply_status(self.document.study_id, status)

    def cancel_run(self) -> None:
        """Cancel the job and request the engine's status, since the job may have finished."""
        self.engine_client.cancel_requests()
        self.is_running = False
        self.mark_unsaved()

    def set_loading(self, is_loading: bool) -> None:
        self.is_loading = is_loading
        self.status_changed.emit()

    def set_synthetic(self, is_synthetic: bool) -> None:
        self.is_synthetic = is_synthetic
        self.status_changed.emit()

    def mark_unsaved(self) -> None:
        self.has_unsaved_changes = True
        self._request_status(UpdateDocument(self.document))
        self.status_changed.emit()

    def mark_saved(self, document: StudyDocument, path: Path) -> None:
        """Record that `document` was saved to `path`, unless another study is open by now."""
        if document.study_id == self.document.study_id:
            self.path = path
            self.has_unsaved_changes = document != self.document or self.is_running
            self.status_changed.emit()

    def _report_changed_files(self, findings: Sequence[Finding]) -> None:
        self.findings_reported.emit(findings)
        self._request_status(UpdateDocument(self.document, self.has_unsaved_changes))
        self.document_changed.emit()

    def _set_document(self, document: StudyDocument) -> None:
        self.document = document
        # First, so that the edit is autosaved before the queries that it causes.
        self.mark_unsaved()
        self.document_changed.emit()

    def _request_status(self, command: UpdateDocument | ReloadSources) -> None:
        apply_status = partial(self._apply_status, command.document.study_id)
        # Without the engine's answer, no result is taken to be current.
        self.engine_client.submit_request(
            self,
            command,
            apply_status,
            lambda finding: apply_status(StudyStatus(self.has_results, None, (finding,))),
        )

    def _apply_status(self, study_id: str, status: StudyStatus) -> None:
        if study_id != self.document.study_id:
            return
        had_current_results, self._status = self.has_current_results, status
        self.last_run_number = status.current_run_number or self.last_run_number
        self.status_changed.emit()
        if had_current_results != self.has_current_results:
            self.results_changed.emit()
        if status.findings:
            self.findings_reported.emit(status.findings)
