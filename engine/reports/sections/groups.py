"""Observed rates, or counts, by the descriptive and audit-only columns."""

from engine.analysis.description import list_described_columns, select_comparison_column
from engine.analysis.disclosure_control import DisclosureControl
from engine.api.report_model import Chart, Section
from engine.config.study import ColumnRole
from engine.core.messages import _
from engine.pipeline.prepared_data import PreparedData
from engine.reports.sections.retention import build_breakdown_blocks

_MAX_CHART_COUNT = 20
_MAX_COLUMN_COUNT = 200


def build_groups_section(
    prepared_data: PreparedData, disclosure: DisclosureControl
) -> Section | None:
    comparison_name = select_comparison_column(prepared_data)
    column_names = tuple(
        name
        for name in list_described_columns(prepared_data, ColumnRole.DESCRIBE, ColumnRole.AUDIT)
        if name != comparison_name
    )
    uncharted_blocks = build_breakdown_blocks(
        prepared_data, column_names[_MAX_CHART_COUNT:_MAX_COLUMN_COUNT], disclosure
    )
    blocks = [
        *build_breakdown_blocks(prepared_data, column_names[:_MAX_CHART_COUNT], disclosure),
        *(block for block in uncharted_blocks if not isinstance(block, Chart)),
    ]
    lead, caveats = _("How many students are in each group."), []
    if prepared_data.outcome.has_both_classes:
        caveats.append(_("Associations are not causes."))
        lead = _("How often the event occurs in groups that the models were not told about.")
        if prepared_data.config.is_descriptive:
            lead = _("How often the event occurs in each group.")
    if len(column_names) > _MAX_COLUMN_COUNT:
        caveats.append(_("Only the first {count} columns are shown.", count=_MAX_COLUMN_COUNT))
    return Section("groups", _("Groups"), lead, blocks, caveats) if blocks else None
