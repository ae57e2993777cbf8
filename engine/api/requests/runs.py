"""Requests that plan and run the benchmark."""

from dataclasses import dataclass
from pathlib import Path

from engine.api.report_model import ReportTable
from engine.api.requests.base import DocumentQuery, Job
from engine.api.responses.runs import ProtocolSummary, TimingQuestion
from engine.api.responses.study import StudyStatus


class GetProtocolSummary(DocumentQuery[ProtocolSummary]):
    """Describe every protocol for this data, and the plan of the chosen one."""


class GetTimingQuestions(DocumentQuery[tuple[TimingQuestion, ...]]):
    """Fit a quick model, and ask about the undated columns that carry it."""


class ValidateRun(DocumentQuery[None]):
    """Raise InputError if the study or its protocol cannot be run."""


class GetNaiveEffect(DocumentQuery[ReportTable]):
    """Test one model on the naive labels and on the final ones."""


@dataclass(frozen=True)
class RunStudy(Job[StudyStatus]):
    """Run the benchmark. Earlier runs stay as they are unless it finishes."""

    # None uses as many as the cores and the memory allow.
    worker_count: int | None = None
    # None uses the autosave directory, if the workspace has one.
    checkpoint_directory: Path | None = None


class RevalidateRun(Job[StudyStatus]):
    """Repeat the current run on its stored rows and splits, and keep both runs."""
