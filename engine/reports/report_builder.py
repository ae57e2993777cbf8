"""Assembly of the sections into the officer's report and the committee's."""

from engine.analysis.disclosure_control import NO_DISCLOSURE_CONTROL, DisclosureControl
from engine.analysis.results import Analysis
from engine.api.report_model import CommitteeReport, Report
from engine.reports.description import build_description_sections
from engine.reports.rare_options import redact_rare_options
from engine.reports.sections.bands import build_bands_section
from engine.reports.sections.capacity import build_capacity_section
from engine.reports.sections.comparisons import build_comparisons_section
from engine.reports.sections.curves import build_curves_section
from engine.reports.sections.drivers import build_drivers_section
from engine.reports.sections.fairness import build_fairness_section
from engine.reports.sections.imbalance import build_imbalance_section
from engine.reports.sections.method import build_method_section
from engine.reports.sections.models import build_models_section
from engine.reports.sections.runs import AnalysesByRunNumber, build_runs_section
from engine.reports.sections.settings import build_hyperparameters_section
from engine.reports.sections.summary import build_summary_section
from engine.reports.sections.terms import build_terms_section
from engine.reports.sections.tree import build_tree_section

_RUN_SECTION_BUILDERS = (
    build_models_section,
    build_terms_section,
    build_imbalance_section,
    build_curves_section,
    build_comparisons_section,
    build_hyperparameters_section,
    build_drivers_section,
    build_tree_section,
    build_bands_section,
    build_capacity_section,
    build_fairness_section,
)


def build_officer_report(analysis: Analysis, runs: AnalysesByRunNumber | None = None) -> Report:
    """Build the on-screen report, with no disclosure control."""
    return _build_report(analysis, runs or {}, NO_DISCLOSURE_CONTROL)


def build_committee_report(
    analysis: Analysis, runs: AnalysesByRunNumber | None = None
) -> CommitteeReport:
    """Build the exportable report, with disclosure control and rare options redacted."""
    disclosure = DisclosureControl(analysis.config.smallest_group)
    report = _build_report(analysis, runs or {}, disclosure)
    return CommitteeReport(redact_rare_options(report, analysis.prepared_data, disclosure))


def _build_report(
    analysis: Analysis, runs: AnalysesByRunNumber, disclosure: DisclosureControl
) -> Report:
    optional_sections = (
        *build_description_sections(analysis.prepared_data, disclosure),
        *(build_section(analysis, disclosure) for build_section in _RUN_SECTION_BUILDERS),
        build_runs_section(analysis, runs, disclosure),
    )
    body_sections = tuple(filter(None, optional_sections))
    sections = (
        build_summary_section(analysis, disclosure, body_sections),
        *body_sections,
        build_method_section(analysis, disclosure, body_sections),
    )
    return Report(sections, analysis.prepared_data.table.is_synthetic)
