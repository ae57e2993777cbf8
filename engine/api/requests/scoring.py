"""Requests that apply the current run to `document.scoring` and `document.follow_up`."""

from dataclasses import dataclass

from engine.api.requests.base import DocumentQuery, DocumentWriteCommand
from engine.api.responses.preparation import TextRows
from engine.api.responses.scoring import FollowUpSummary, ScoringSummary
from engine.core.messages import Language


@dataclass(frozen=True)
class GetCohortSheetNames(DocumentQuery[tuple[str, ...]]):
    """List the sheets of the file at `path`, without making it one of the study's sources."""

    path: str


class GetPredictorNames(DocumentQuery[tuple[str, ...]]):
    """List the columns that the current run's models use."""


class GetScoringSummary(DocumentQuery[ScoringSummary]):
    """Score the cohort, and say whether a list may be made of it."""


@dataclass(frozen=True)
class CountListedStudents(DocumentQuery[int]):
    """Count the listed students whose identifier contains `search_text`."""

    search_text: str


@dataclass(frozen=True)
class GetListedStudents(DocumentQuery[TextRows]):
    """Return a page of the listed students whose identifier contains `search_text`."""

    search_text: str
    start_index: int
    row_count: int


@dataclass(frozen=True)
class ExportStudentList(DocumentWriteCommand):
    """Write the confidential list. One with advisers' notes is kept unless `can_overwrite`."""

    language: Language
    can_overwrite: bool = False


class GetFollowUp(DocumentQuery[FollowUpSummary]):
    """Compare the cohort's outcomes with its scores."""
