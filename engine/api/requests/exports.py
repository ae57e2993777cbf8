"""Commands that write the committee's files. A path's suffix selects the file type."""

from dataclasses import dataclass
from pathlib import Path

from engine.api.report_model import Chart
from engine.api.requests.base import DocumentCommand, DocumentWriteCommand, WriteCommand
from engine.api.responses.runs import RunSummary
from engine.core.messages import Language

COMMITTEE_FILE_NAMES = ("committee.xlsx", "committee.pdf")
# These hold student data, or quote cells.
PRIVATE_FILE_NAMES = ("recipe.json", "results.json", "study.permanencia")
RUN_OUTPUT_NAMES = (*COMMITTEE_FILE_NAMES, *PRIVATE_FILE_NAMES)


@dataclass(frozen=True)
class ExportOptions:
    """The language and the letterhead of the committee's files."""

    language: Language = "en"
    office_name: str = ""
    logo_path: Path | None = None


@dataclass(frozen=True)
class ExportChart(WriteCommand):
    """Write one chart as PNG or SVG."""

    chart: Chart
    language: Language


@dataclass(frozen=True)
class ExportResults(DocumentWriteCommand):
    """Write the current run's report as a workbook or PDF."""

    options: ExportOptions


@dataclass(frozen=True)
class ExportDescription(DocumentWriteCommand):
    """Write the report that needs no model as a workbook or PDF."""

    options: ExportOptions


@dataclass(frozen=True)
class ExportFollowUp(DocumentWriteCommand):
    """Write the follow-up report as a workbook or PDF."""

    options: ExportOptions


@dataclass(frozen=True)
class ExportRunDirectory(DocumentCommand[RunSummary]):
    """Write every file of `RUN_OUTPUT_NAMES` to `directory`, or none."""

    directory: Path
    options: ExportOptions
