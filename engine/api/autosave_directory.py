"""Locates, reads and deletes autosaves. `engine.storage.autosave` writes them."""

import json
import os
import shutil
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import psutil
from pydantic import BaseModel

from engine.api.responses.study import StudyFileVersion
from engine.config.document import StudyDocument
from engine.config.scoring import FollowUpConfig, ScoringConfig
from engine.config.study import StudyConfig
from engine.core.errors import create_input_error
from engine.core.finding_codes import FindingCode
from engine.core.messages import _
from engine.core.state_directory import get_state_directory

# An autosaved document is a recipe with this one further key.
_STATE_KEY = "autosave"
_START_TIME_TOLERANCE_SECONDS = 2


class _AutosaveState(BaseModel):
    scoring: ScoringConfig | None = None
    follow_up: FollowUpConfig | None = None
    file_version: StudyFileVersion | None = None


@dataclass(frozen=True)
class AutosaveDirectory:
    """One study's unsaved work. The directory's name is the study's id."""

    path: Path

    @property
    def document_path(self) -> Path:
        """Exists only while there is unsaved work."""
        return self.path / "recipe.json"

    @property
    def study_path(self) -> Path:
        return self.path / "runs.permanencia"

    @property
    def checkpoint_directory(self) -> Path:
        return self.path / "tasks"

    def get_modified_time(self) -> datetime:
        return datetime.fromtimestamp(self.document_path.stat().st_mtime)

    def read_document(self) -> tuple[StudyDocument, StudyFileVersion | None]:
        """Return the autosaved document, and the study file that it was opened from or saved to."""
        try:
            recipe = dict(json.loads(self.document_path.read_bytes()))
            state = _AutosaveState.model_validate(recipe.pop(_STATE_KEY, {}))
            config = StudyConfig.model_validate(recipe)
        except (OSError, TypeError, ValueError) as error:
            message = _("The unsaved work is damaged or has gone, and cannot be recovered.")
            raise create_input_error(FindingCode.DAMAGED_STUDY, message) from error
        document = StudyDocument(config=config, scoring=state.scoring, follow_up=state.follow_up)
        return document, state.file_version

    def delete_files(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)


def encode_autosave_document(
    document: StudyDocument, file_version: StudyFileVersion | None
) -> bytes:
    state = _AutosaveState(
        scoring=document.scoring, follow_up=document.follow_up, file_version=file_version
    )
    recipe = document.config.model_dump(mode="json")
    return json.dumps({**recipe, _STATE_KEY: state.model_dump(mode="json")}).encode()


def create_study_id() -> str:
    """Return a unique id that names the calling process, by its pid and its start time."""
    process = psutil.Process()
    return f"{process.pid}-{round(process.create_time())}-{os.urandom(4).hex()}"


def get_autosave_directory(study_id: str) -> AutosaveDirectory:
    return AutosaveDirectory(_get_autosave_root() / study_id)


def find_abandoned_autosaves() -> list[AutosaveDirectory]:
    """Return the autosaves whose process has ended, newest first, and delete the empty ones."""
    autosaves = []
    for path in _get_autosave_root().glob("*-*-*"):
        if _is_owner_running(path.name):
            continue
        autosave = AutosaveDirectory(path)
        if autosave.document_path.exists():
            autosaves.append(autosave)
        else:
            autosave.delete_files()
    return sorted(autosaves, key=AutosaveDirectory.get_modified_time, reverse=True)


def _get_autosave_root() -> Path:
    return get_state_directory() / "recovery"


def _is_owner_running(study_id: str) -> bool:
    """Return True also where that cannot be determined, so that the autosave is left alone."""
    try:
        pid, start_time, _suffix = study_id.split("-")
        process = psutil.Process(int(pid))
        is_owner = abs(process.create_time() - int(start_time)) < _START_TIME_TOLERANCE_SECONDS
        return is_owner and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
    except psutil.Error, ValueError:
        return True
