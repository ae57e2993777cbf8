"""The kinds of request. The type parameter of a request is the type of its response."""

from dataclasses import dataclass
from pathlib import Path

from engine.config.document import StudyDocument


class Request[Response]:
    def get_study_id(self) -> str | None:
        """Return the id of the workspace that handles this request, or None if it needs none."""
        return None


class Query[Response](Request[Response]):
    """Changes nothing, so a later query may supersede it."""


class Command[Response](Request[Response]):
    """Runs in the order of submission, and is never superseded or cancelled."""


@dataclass(frozen=True)
class DocumentRequest[Response](Request[Response]):
    """Applies to `document`, whichever study the window shows by the time that it runs."""

    document: StudyDocument

    def get_study_id(self) -> str:
        return self.document.study_id


class DocumentQuery[Response](DocumentRequest[Response], Query[Response]):
    pass


class DocumentCommand[Response](DocumentRequest[Response], Command[Response]):
    pass


class Job[Response](DocumentRequest[Response]):
    """Reports its progress, and can be cancelled."""


@dataclass(frozen=True, kw_only=True)
class WriteCommand(Command[None]):
    """Writes the file `path`. The window stays open until it has finished."""

    path: Path


@dataclass(frozen=True)
class DocumentWriteCommand(DocumentRequest[None], WriteCommand):
    pass
