"""The summary and method sections of a study that has no model."""

from collections.abc import Sequence

from engine.analysis.disclosure_control import DisclosureControl
from engine.api.check_table import build_check_table
from engine.api.report_model import (
    SUMMARY_SECTION_KEY,
    CellFormat,
    Chart,
    ReportBlock,
    ReportColumn,
    ReportTable,
    Section,
    TextBlock,
)
from engine.api.wording import OUTCOME_WORDINGS
from engine.config.titles import ROLE_TITLES
from engine.core.messages import Message, _, join_sentences
from engine.core.version import VERSION
from engine.pipeline.prepared_data import PreparedData
from engine.reports.sections.decisions import build_label_override_blocks
from engine.reports.sections.rates import describe_rate_ranges
from engine.reports.sections.retention import build_unfinished_term_blocks, describe_overall_rate
from engine.reports.sections.safeguards import build_safeguard_blocks

# The most that fit on one page.
_MAX_SUMMARY_CHART_COUNT = 4
_MAX_SERIES_COUNT = 12
_SCOPE_NOTE = _("It describes the students. No model was used, and no student was scored.")


def build_descriptive_summary(
    prepared_data: PreparedData, disclosure: DisclosureControl, sections: Sequence[Section]
) -> Section:
    """Build the summary, which repeats the first charts of `sections`."""
    charts = [block for section in sections for block in section.blocks if isinstance(block, Chart)]
    charts = [chart for chart in charts if len(chart.series) <= _MAX_SERIES_COUNT]
    del charts[_MAX_SUMMARY_CHART_COUNT:]
    range_sentences = describe_rate_ranges(charts)
    blocks: list[ReportBlock] = [
        TextBlock(_("This study"), _SCOPE_NOTE),
        TextBlock(_("The outcome"), prepared_data.outcome.definition),
        *build_unfinished_term_blocks(prepared_data, disclosure),
        *(
            [TextBlock(_("The picture"), join_sentences(*range_sentences))]
            if range_sentences
            else []
        ),
        *charts,
    ]
    caveats: list[Message] = [
        _("Never use these figures to restrict enrolment, aid or any opportunity.")
    ]
    if not prepared_data.config.declares_no_outcome:
        caveats.insert(0, OUTCOME_WORDINGS[prepared_data.config.outcome_basis].outcome_caveat)
    if prepared_data.outcome.has_both_classes:
        caveats.append(_("Associations are not causes."))
    return Section(
        SUMMARY_SECTION_KEY,
        _("Summary"),
        describe_overall_rate(prepared_data, disclosure),
        blocks,
        caveats,
    )


def build_descriptive_method(prepared_data: PreparedData, disclosure: DisclosureControl) -> Section:
    blocks: list[ReportBlock] = [TextBlock(_("The outcome"), prepared_data.outcome.definition)]
    if not prepared_data.config.declares_no_outcome:
        blocks += build_label_override_blocks(prepared_data, disclosure)
    if prepared_data.outcome.has_both_classes:
        rates_note = _(
            "A rate counts only rows whose outcome is known. Its interval is Wilson's, at 95%."
        )
        blocks.append(TextBlock(_("Rates"), rates_note))
        if prepared_data.outcome.survival_times is not None:
            curves_note = _(
                "Curves are Kaplan-Meier estimates. Each student counts for as many terms as have "
                "passed since entry, and graduates stay among those who have not left."
            )
            blocks.append(TextBlock(_("Retention curves"), curves_note))
    rows = [
        (name, ROLE_TITLES[plan.role], plan.exclusion_reason)
        for name, plan in prepared_data.check_report.column_plans.items()
        if not prepared_data.find_option_question(name)
    ]
    table_columns = [
        ReportColumn(_("Column")),
        ReportColumn(_("Role")),
        ReportColumn(_("Why"), CellFormat.PROSE),
    ]
    blocks += [
        ReportTable(_("Columns"), table_columns, rows),
        build_check_table(prepared_data.check_report.check_results),
        TextBlock(_("Intended use"), _SCOPE_NOTE),
        *build_safeguard_blocks(disclosure.min_group_size),
        TextBlock(_("Software"), _("Permanencia {version}.", version=VERSION)),
    ]
    return Section("method", _("Method"), _("How the students were counted."), blocks)
