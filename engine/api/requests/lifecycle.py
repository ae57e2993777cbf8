"""Commands that change a workspace without reading or writing a study file."""

from dataclasses import dataclass

from engine.api.requests.base import Command, DocumentCommand
from engine.api.responses.study import StudyStatus


@dataclass(frozen=True)
class UpdateDocument(DocumentCommand[StudyStatus]):
    """Report an edit. The document is autosaved if `has_unsaved_changes`."""

    has_unsaved_changes: bool = True


class ReloadSources(DocumentCommand[StudyStatus]):
    """Read the sources from disk again. A run of other bytes is no longer current."""


class ReloadCohort(DocumentCommand[None]):
    """Read the files to score from disk again."""


class PrestartWorkers(Command[None]):
    """Start the next run's workers, so that they import their libraries meanwhile."""


@dataclass(frozen=True)
class CloseStudy(Command[None]):
    """Discard a study's workspace and its autosave."""

    study_id: str
