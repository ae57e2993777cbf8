"""Encodes a workspace as a study file."""

from contextlib import suppress

from engine.config.document import StudyDocument
from engine.core.errors import InputError
from engine.services.description import get_description
from engine.services.final_models import find_final_model
from engine.services.workspace import Workspace, collect_digests
from engine.storage.saved_study import SavedStudy
from engine.storage.study_file import encode_study


def encode_workspace(workspace: Workspace, document: StudyDocument) -> bytes:
    """Encode the runs and the description as they are, without fitting or preparing anything."""
    scoring_paths = document.scoring.file_paths if document.scoring else ()
    description = workspace.description if document.config.is_descriptive else None
    scoring_digests = collect_digests(workspace.cohort_sources, scoring_paths)
    return encode_study(
        SavedStudy(document, workspace.run_store.runs, description, scoring_digests)
    )


def encode_complete_study(workspace: Workspace, document: StudyDocument) -> bytes:
    """Encode the study with what it needs to work without its sources and on other libraries."""
    config = document.config
    if workspace.find_current_run_number(config):
        find_final_model(workspace, config)
    if config.is_descriptive:
        # Choices that cannot be applied yet are saved all the same.
        with suppress(InputError):
            workspace.description = get_description(workspace, config)
    return encode_workspace(workspace, document)
