"""Commands that open, recover and save a study."""

from dataclasses import dataclass
from pathlib import Path

from engine.api.autosave_directory import AutosaveDirectory
from engine.api.requests.base import Command, DocumentWriteCommand
from engine.api.responses.study import OpenStudyResult, WorkspaceSnapshot
from engine.core.findings import Finding


@dataclass(frozen=True)
class OpenStudy(Command[OpenStudyResult]):
    """Load the study at `path` into the new workspace `study_id`. Others stay as they are."""

    path: Path
    study_id: str = ""

    def get_study_id(self) -> str:
        return self.study_id


@dataclass(frozen=True)
class RecoverStudy(Command[OpenStudyResult]):
    """Load an abandoned autosave into the new workspace `study_id`, which takes it over."""

    autosave: AutosaveDirectory
    study_id: str

    def get_study_id(self) -> str:
        return self.study_id


@dataclass(frozen=True)
class RestoreWorkspace(Command[tuple[Finding, ...]]):
    """Rebuild a workspace in a new process, and report the files that changed since their read."""

    snapshot: WorkspaceSnapshot

    def get_study_id(self) -> str:
        return self.snapshot.study_id


@dataclass(frozen=True)
class SaveStudy(DocumentWriteCommand):
    """Save the study. Changes that others made to its file are refused unless `can_overwrite`."""

    can_overwrite: bool = False


class SaveRecipe(DocumentWriteCommand):
    """Save the study's configuration alone, as JSON."""
