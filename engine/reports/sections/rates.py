"""Charts and table columns of observed rates, shared by several sections."""

from collections.abc import Sequence

import numpy as np

from engine.analysis.disclosure_control import DisclosureControl, GroupRate
from engine.analysis.groups import partition_by_feature
from engine.api.cell_format import format_cell
from engine.api.report_model import (
    CellFormat,
    Chart,
    ChartType,
    ReportBlock,
    ReportCell,
    ReportColumn,
    ReportTable,
)
from engine.api.wording import DISCLOSURE_NOTE, OutcomeWording
from engine.core.estimates import DisclosureBounds
from engine.core.messages import Message, Text, _
from engine.pipeline.dataset import Dataset
from engine.reports.chart_design import build_bars
from engine.reports.sections.counts import MAX_BAR_COUNT
from engine.tables.arrays import IntArray

_INTERVAL_DESCRIPTION = _("The range in which the true share probably lies (Wilson, 95%).")


def build_rate_columns(wording: OutcomeWording) -> list[ReportColumn]:
    return [
        ReportColumn(_("Students"), CellFormat.COUNT),
        ReportColumn(wording.event_label, CellFormat.COUNT),
        ReportColumn(wording.rate_title, CellFormat.PERCENT),
        ReportColumn(_("95% from"), CellFormat.PERCENT, _INTERVAL_DESCRIPTION),
        ReportColumn(_("95% to"), CellFormat.PERCENT, _INTERVAL_DESCRIPTION),
    ]


def build_rate_cells(rate: GroupRate) -> list[ReportCell]:
    """Return the cells for the columns of `build_rate_columns`."""
    return [rate.row_count, rate.event_count, rate.proportion, *rate.confidence_interval]


def build_rate_chart(
    title: Text, rates: Sequence[GroupRate], wording: OutcomeWording, overall_rate: float
) -> Chart:
    table_columns = [ReportColumn(title), *build_rate_columns(wording)[2:]]
    rows = [(rate.group.name, rate.proportion, *rate.confidence_interval) for rate in rates]
    return Chart(
        ChartType.RATES, ReportTable(title, table_columns, rows), overall_rate, _("All students")
    )


def build_disclosure_notes(rates: Sequence[GroupRate]) -> list[Message]:
    """Return the disclosure note if any of `rates` is pooled or bounded."""
    is_protected = any(
        len(rate.group.member_codes) > 1 or isinstance(rate.event_count, DisclosureBounds)
        for rate in rates
    )
    return [DISCLOSURE_NOTE] if is_protected else []


def build_rate_blocks(
    column_name: str, dataset: Dataset, wording: OutcomeWording, disclosure: DisclosureControl
) -> list[ReportBlock]:
    """Build a table of rates by `column_name`, after a chart if MAX_BAR_COUNT bars suffice."""
    rates = disclosure.compute_group_rates(
        partition_by_feature(column_name, dataset), dataset.labels, dataset.student_codes
    )
    title = _("{rate}, by “{column}”", rate=wording.rate_title, column=column_name)
    rows: list[list[ReportCell]] = [[rate.group.name, *build_rate_cells(rate)] for rate in rates]
    table_columns = [ReportColumn(_("Group")), *build_rate_columns(wording)]
    table = ReportTable(title, table_columns, rows, build_disclosure_notes(rates))
    if len(rates) > MAX_BAR_COUNT:
        return [table]
    return [build_rate_chart(title, rates, wording, float(dataset.labels.mean())), table]


def build_open_rate_table(
    column_name: str,
    dataset: Dataset,
    follow_up_term_counts: IntArray,
    wording: OutcomeWording,
    disclosure: DisclosureControl,
) -> ReportTable:
    """Build the rates of cohorts that were followed for different times. A chart would mislead."""
    rates = disclosure.compute_group_rates(
        partition_by_feature(column_name, dataset), dataset.labels, dataset.student_codes
    )

    def describe_follow_up(rate: GroupRate) -> ReportCell:
        codes = dataset.values[rate.group.row_indices, 0]
        counts = follow_up_term_counts[codes[~np.isnan(codes)].astype(int)]
        if not len(counts):
            return None
        low, high = int(counts.min()), int(counts.max())
        return str(low) if low == high else _("{low} to {high}", low=low, high=high)

    description = _("The terms from this cohort's entry to the newest cohort's.")
    table_columns = [
        ReportColumn(_("Group")),
        ReportColumn(_("Terms followed"), CellFormat.TEXT, description),
        *build_rate_columns(wording),
    ]
    note = _(
        "The file does not say when students left. Older cohorts have had longer to leave, so "
        "these rates cannot be compared and show no trend."
    )
    return ReportTable(
        _("{rate}, by “{column}”", rate=wording.rate_title, column=column_name),
        table_columns,
        [[rate.group.name, describe_follow_up(rate), *build_rate_cells(rate)] for rate in rates],
        [note, *build_disclosure_notes(rates)],
    )


def describe_rate_ranges(charts: Sequence[Chart]) -> list[Message]:
    """Describe the lowest and highest bar of each RATES chart whose intervals do not overlap."""
    sentences = []
    for chart in charts:
        bars = (
            [bar for bar in build_bars(chart) if bar.interval]
            if chart.chart_type is ChartType.RATES
            else []
        )
        if not bars:
            continue
        lowest_bar, highest_bar = (
            select(bars, key=lambda bar: bar.lower_bound or 0) for select in (min, max)
        )
        if (
            lowest_bar.interval
            and highest_bar.interval
            and lowest_bar.interval[1] < highest_bar.interval[0]
        ):
            sentences.append(
                _(
                    "{chart}: from {low} in “{lowest}” to {high} in “{highest}”.",
                    chart=chart.table.title,
                    low=lowest_bar.value_label,
                    lowest=format_cell(lowest_bar.name, CellFormat.TEXT),
                    high=highest_bar.value_label,
                    highest=format_cell(highest_bar.name, CellFormat.TEXT),
                )
            )
    return sentences
