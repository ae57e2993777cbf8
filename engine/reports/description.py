"""The descriptive sections, which need no model."""

from engine.analysis.disclosure_control import DisclosureControl
from engine.api.report_model import CommitteeReport, Report, Section
from engine.core.errors import create_input_error
from engine.core.finding_codes import FindingCode
from engine.core.messages import _
from engine.pipeline.prepared_data import PreparedData
from engine.reports.rare_options import redact_rare_options
from engine.reports.sections.answers import build_answers_section
from engine.reports.sections.descriptive import build_descriptive_method, build_descriptive_summary
from engine.reports.sections.groups import build_groups_section
from engine.reports.sections.labels import build_labels_section
from engine.reports.sections.profiles import build_profiles_section
from engine.reports.sections.retention import build_retention_section

_OVERVIEW_SECTION_BUILDERS = (
    build_retention_section,
    build_groups_section,
    build_profiles_section,
    build_answers_section,
)


def build_description_sections(
    prepared_data: PreparedData, disclosure: DisclosureControl
) -> list[Section]:
    """Build the overview sections followed by the labels section."""
    return [
        *build_overview_sections(prepared_data, disclosure),
        build_labels_section(prepared_data, disclosure),
    ]


def build_overview_sections(
    prepared_data: PreparedData, disclosure: DisclosureControl
) -> list[Section]:
    """Build the retention, groups, profiles and answers sections, omitting empty ones."""
    return list(
        filter(
            None,
            (
                build_section(prepared_data, disclosure)
                for build_section in _OVERVIEW_SECTION_BUILDERS
            ),
        )
    )


def build_descriptive_report(prepared_data: PreparedData) -> CommitteeReport:
    """Build the committee report of a study with no model.

    Raises InputError if it has fewer students than `config.smallest_group`.
    """
    disclosure = DisclosureControl(prepared_data.config.smallest_group)
    student_codes = prepared_data.build_dataset_for_columns().student_codes
    if not len(student_codes) or disclosure.has_too_few_students(student_codes):
        message = _(
            "Fewer than {count} students are counted, so any table could point at one of them.",
            count=disclosure.min_group_size,
        )
        raise create_input_error(FindingCode.TOO_FEW_TO_DESCRIBE, message)
    body_sections = build_description_sections(prepared_data, disclosure)
    summary = build_descriptive_summary(prepared_data, disclosure, body_sections)
    sections = (summary, *body_sections, build_descriptive_method(prepared_data, disclosure))
    report = Report(sections, prepared_data.table.is_synthetic)
    return CommitteeReport(redact_rare_options(report, prepared_data, disclosure))
