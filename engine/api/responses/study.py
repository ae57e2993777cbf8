"""Responses and events about a study as a whole."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from engine.config.document import StudyDocument
from engine.core.findings import Finding


@dataclass(frozen=True)
class StudyStatus:
    has_results: bool = False
    # The run that matches the document's choices and data, if there is one.
    current_run_number: int | None = None
    findings: tuple[Finding, ...] = ()


@dataclass(frozen=True)
class OpenStudyResult:
    document: StudyDocument
    # None for a study that was never saved.
    path: Path | None = None
    status: StudyStatus = StudyStatus()
    is_synthetic: bool = False


@dataclass(frozen=True)
class StudyFileVersion:
    """A study file, and the SHA-256 digest that it had when it was last opened or saved."""

    path: Path
    digest: str


@dataclass(frozen=True)
class WorkspaceSnapshot:
    """What a new engine process needs to rebuild a workspace, with no help from the disk."""

    study_id: str
    # The encoded study, or None while it has neither a run nor a file.
    content: bytes | None = None
    file_version: StudyFileVersion | None = None
    # Until then, saved results stay current even if their sources have changed or gone.
    has_reloaded_sources: bool = False
    # Of the files that were read. A new process reads them again, and reports any that differ.
    source_digests: Mapping[Path, str] = field(default_factory=dict)
    cohort_digests: Mapping[Path, str] = field(default_factory=dict)
