"""Opens, recovers and saves studies."""

import hashlib
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from engine.api.requests import study_files as requests
from engine.api.responses.study import OpenStudyResult, StudyFileVersion, WorkspaceSnapshot
from engine.config.recipe_file import encode_recipe
from engine.core.atomic_write import write_output_file
from engine.core.errors import StorageError, create_error
from engine.core.finding_codes import FindingCode
from engine.core.findings import Finding, Severity
from engine.core.messages import _
from engine.services.dispatcher import register_handler
from engine.services.run_store import RunStore
from engine.services.study_encoding import encode_complete_study
from engine.services.workspace import Workspace, collect_digests
from engine.storage.private_files import write_study_file
from engine.storage.saved_study import SavedStudy
from engine.storage.source_relocation import relocate_sources
from engine.storage.study_file import decode_study, encode_study, read_study_bytes


@register_handler(requests.OpenStudy)
def open_study(workspace: Workspace, request: requests.OpenStudy) -> OpenStudyResult:
    content = read_study_bytes(request.path)
    study = decode_study(content, request.path.name)
    return _load_study(workspace, study, content, _create_file_version(request.path, content))


@register_handler(requests.RecoverStudy)
def recover_study(workspace: Workspace, request: requests.RecoverStudy) -> OpenStudyResult:
    autosave = request.autosave
    document, file_version = autosave.read_document()
    study, content = SavedStudy(document), None
    if autosave.study_path.exists():
        content = read_study_bytes(autosave.study_path)
        study = replace(decode_study(content, autosave.study_path.name), document=document)
    result = _load_study(workspace, study, content, file_version)
    if workspace.autosave:
        # With its checkpoints. If it cannot be moved, it stays on offer.
        with suppress(OSError):
            autosave.path.rename(workspace.autosave.directory.path)
    return result


@register_handler(requests.RestoreWorkspace)
def restore_workspace(
    workspace: Workspace, request: requests.RestoreWorkspace
) -> tuple[Finding, ...]:
    if request.snapshot.content:
        _set_results(workspace, decode_study(request.snapshot.content, ""))
    workspace.snapshot = request.snapshot
    changed_names = dict.fromkeys(
        path.name
        for source_store, digests in (
            (workspace.pipeline.source_store, request.snapshot.source_digests),
            (workspace.cohort_sources, request.snapshot.cohort_digests),
        )
        for path, digest in digests.items()
        if source_store.find_digest(path) not in (digest, None)
    )
    return tuple(map(_create_reread_finding, changed_names))


@register_handler(requests.SaveStudy)
def save_study(workspace: Workspace, request: requests.SaveStudy) -> None:
    document, path = request.document, request.path
    content = encode_complete_study(workspace, document)
    file_version = None if request.can_overwrite else workspace.snapshot.file_version
    check_conflict = partial(_require_unchanged_file, path, file_version) if file_version else None
    write_study_file(document.file_paths, path, content, check_conflict)
    workspace.publish_snapshot(
        replace(
            workspace.snapshot, content=content, file_version=_create_file_version(path, content)
        )
    )
    if workspace.autosave:
        workspace.autosave.delete_files()


@register_handler(requests.SaveRecipe)
def save_recipe(_workspace: Workspace, request: requests.SaveRecipe) -> None:
    document = request.document
    write_output_file(
        document.file_paths, request.path, encode_recipe(document.config), is_private=True
    )


def _load_study(
    workspace: Workspace,
    study: SavedStudy,
    content: bytes | None,
    file_version: StudyFileVersion | None,
) -> OpenStudyResult:
    """Fill a new workspace from `study`, which `content` encodes."""
    study_id, path = workspace.snapshot.study_id, file_version.path if file_version else None
    relocated_study, findings = relocate_sources(study, path.parent if path else None)
    if relocated_study is not study and workspace.on_snapshot:
        content = encode_study(relocated_study)
    _set_results(workspace, relocated_study)
    if scoring_config := relocated_study.document.scoring:
        # Read now, so that the list comes from the bytes that `findings` describe.
        collect_digests(workspace.cohort_sources, scoring_config.file_paths)
    workspace.publish_snapshot(WorkspaceSnapshot(study_id, content, file_version))
    document = relocated_study.document.model_copy(update={"study_id": study_id})
    tables = [run.analysis.prepared_data.table for run in study.runs.values()]
    tables += [study.description.prepared_data.table] if study.description else []
    is_synthetic = any(table.is_synthetic for table in tables)
    status = workspace.get_status(document.config, findings)
    return OpenStudyResult(document, path, status, is_synthetic)


def _create_reread_finding(name: str) -> Finding:
    message = _(
        "“{name}” had to be read again after a calculation stopped, and it has changed. The steps "
        "and any list of students now use the file as it is; earlier results do not.",
        name=name,
    )
    return Finding(FindingCode.SOURCE_CHANGED, Severity.WARNING, message)


def _set_results(workspace: Workspace, study: SavedStudy) -> None:
    workspace.run_store = RunStore(study.runs)
    workspace.description = study.description


def _create_file_version(path: Path, content: bytes) -> StudyFileVersion:
    return StudyFileVersion(path, hashlib.sha256(content).hexdigest())


def _require_unchanged_file(path: Path, expected: StudyFileVersion) -> None:
    """Raise StorageError if `path` is the study's own file, and something else has rewritten it."""
    with suppress(FileNotFoundError):
        if not path.samefile(expected.path):
            return
        with path.open("rb") as stream:
            digest = hashlib.file_digest(stream, "sha256").hexdigest()
        if digest != expected.digest:
            message = _(
                "“{name}” has been saved from another window or computer since you opened it. "
                "Replacing it would lose that work. Save yours under another name to keep both.",
                name=path.name,
            )
            raise create_error(StorageError, FindingCode.STUDY_CHANGED, message)
