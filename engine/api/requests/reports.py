"""Queries for the reports and charts that the window shows."""

from dataclasses import dataclass

from engine.api.report_model import Chart, ChartImage
from engine.api.requests.base import DocumentQuery, Query
from engine.api.responses.preparation import DescriptiveSummary
from engine.api.responses.runs import ResultsSummary
from engine.core.messages import Language


class GetDescription(DocumentQuery[DescriptiveSummary]):
    """Build the report sections that need no model."""


@dataclass(frozen=True)
class GetResults(DocumentQuery[ResultsSummary]):
    """Report the current run; failing that, run `fallback_run_number`, or else the latest."""

    fallback_run_number: int | None = None


@dataclass(frozen=True)
class RenderChart(Query[ChartImage]):
    """Draw a chart at `scale` device pixels for each logical pixel."""

    chart: Chart
    language: Language
    scale: float
    is_dark: bool
