"""Retention curves by number of terms since entry."""

from collections.abc import Sequence

import numpy as np

from engine.analysis.disclosure_control import DisclosureControl
from engine.analysis.groups import RowPartition, partition_by_values
from engine.analysis.retention import RetentionCurve, compute_retention_curve
from engine.api.report_model import (
    CellFormat,
    Chart,
    ChartType,
    ReportBlock,
    ReportCell,
    ReportColumn,
    ReportTable,
)
from engine.config.study import ColumnRole
from engine.core.messages import Message, Text, _
from engine.outcomes.outcome import UNKNOWN
from engine.pipeline.dataset import build_dataset
from engine.pipeline.prepared_data import PreparedData
from engine.tables.arrays import IntArray

_MAX_CURVE_COUNT = 8
_MAX_COHORT_GROUP_COUNT = 6
_TERM_NUMBER_COLUMN = ReportColumn(_("Terms since entry"), CellFormat.COUNT)
_RETAINED_COLUMN = ReportColumn(
    _("Have not left"),
    CellFormat.PERCENT,
    _("The share still enrolled or graduated, allowing for recent entrants (Kaplan-Meier)."),
)
_AT_RISK_COUNT_COLUMN = ReportColumn(
    _("Students followed"),
    CellFormat.COUNT,
    _("Those who had not left earlier and entered long enough ago."),
)
_MERGED_TERMS_NOTE = _(
    "To protect students, terms in which few left are shown together with the next."
)


def build_retention_curve_blocks(
    prepared_data: PreparedData, comparison_column_name: str | None, disclosure: DisclosureControl
) -> list[ReportBlock]:
    """Build the overall curve and table, then curves by the comparison column and by cohort.

    The result is empty if the outcome has no survival times or no term may be published.
    """
    survival_times = prepared_data.outcome.survival_times
    if survival_times is None or not survival_times.duration_terms.any():
        return []
    max_term = int(survival_times.duration_terms.max())
    published_terms = [survival_times.horizon_terms] if survival_times.horizon_terms else []

    def compute_curve(row_indices: IntArray) -> RetentionCurve:
        return compute_retention_curve(
            survival_times.duration_terms[row_indices],
            survival_times.event_mask[row_indices],
            max_term,
        )

    def select_terms(*curves: RetentionCurve) -> list[int]:
        return disclosure.select_safe_terms(
            curves, range(1, max_term + 1), [*published_terms, max_term]
        )

    followed_mask = survival_times.duration_terms > 0
    row_indices = np.flatnonzero(followed_mask & ~prepared_data.outcome.unfinished_mask)
    unfinished_curve = compute_curve(
        np.flatnonzero(followed_mask & prepared_data.outcome.unfinished_mask)
    )
    overall_curve = compute_curve(row_indices)
    terms = select_terms(overall_curve)
    # Include unfinished cohorts as censored, unless that would suppress more terms.
    if len(terms_with_unfinished := select_terms(overall_curve, unfinished_curve)) >= len(terms):
        overall_curve, terms = compute_curve(np.flatnonzero(followed_mask)), terms_with_unfinished
    if not terms:
        return []
    # The curve is constant after the last event.
    last_term = min(
        term for term in (*terms, max_term) if not overall_curve.event_counts[term + 1 :].any()
    )
    terms = [term for term in terms if term <= last_term]
    title = _("Students who have not left")
    notes = [_MERGED_TERMS_NOTE] if len(terms) < last_term else []
    # Give the at-risk count at the start of each step, so that no suppressed term can be derived.
    table_rows: list[tuple[ReportCell, ...]] = [
        (
            term,
            int(overall_curve.at_risk_counts[previous_term + 1]),
            overall_curve.estimate_retention(term),
        )
        for previous_term, term in zip([0, *terms], terms, strict=False)
        if overall_curve.at_risk_counts[term]
    ]
    if overall_curve.at_risk_counts[0] > len(row_indices):
        notes.append(_("Unfinished cohorts count here, for the terms that they have completed."))
    blocks: list[ReportBlock] = [
        _build_retention_chart(title, [(_("All students"), overall_curve)], terms, notes),
        ReportTable(
            title, [_TERM_NUMBER_COLUMN, _AT_RISK_COUNT_COLUMN, _RETAINED_COLUMN], table_rows, notes
        ),
    ]
    cohort_column_names = prepared_data.check_report.get_column_names(ColumnRole.TERM)
    for name in filter(
        None, (comparison_column_name, *cohort_column_names) if len(row_indices) else ()
    ):
        partition = _partition_by_column(prepared_data, name, row_indices)
        if name in cohort_column_names:
            partition = _merge_adjacent_cohorts(partition)
        named_curves = [
            (group.name, compute_curve(row_indices[group.row_indices]))
            for group in disclosure.pool_groups(partition, prepared_data.student_codes[row_indices])
            if len(group.row_indices)
        ]
        shared_terms = disclosure.select_safe_terms(
            [curve for _name, curve in named_curves], terms, published_terms
        )
        if len(named_curves) > 1 and shared_terms:
            notes = [_("The lines of groups count finished cohorts only.")]
            if len(shared_terms) < last_term:
                notes.append(_MERGED_TERMS_NOTE)
            if len(named_curves) > _MAX_CURVE_COUNT:
                named_curves.sort(key=lambda pair: -pair[1].at_risk_counts[0])
                del named_curves[_MAX_CURVE_COUNT:]
                notes.append(
                    _("Only the {count} largest groups are drawn.", count=_MAX_CURVE_COUNT)
                )
            chart_title = _("{rate}, by “{column}”", rate=title, column=name)
            blocks.append(_build_retention_chart(chart_title, named_curves, shared_terms, notes))
    return blocks


def _partition_by_column(
    prepared_data: PreparedData, column_name: str, row_indices: IntArray
) -> RowPartition:
    labels = np.full(len(prepared_data.table), UNKNOWN)
    labels[row_indices] = 0
    dataset = build_dataset([prepared_data.table.get_column(column_name)], labels, None)
    return partition_by_values(dataset.features[0], dataset.values[:, 0])


def _merge_adjacent_cohorts(cohorts: RowPartition) -> RowPartition:
    """Merge adjacent cohorts into at most _MAX_COHORT_GROUP_COUNT groups, for legibility."""
    group_size = -(-len(cohorts.names) // _MAX_COHORT_GROUP_COUNT)
    name_groups = [
        cohorts.names[start_index : start_index + group_size]
        for start_index in range(0, len(cohorts.names), group_size)
    ]
    names = [
        _("{low} to {high}", low=group[0], high=group[-1]) if len(group) > 1 else group[0]
        for group in name_groups
    ]
    return RowPartition(names, cohorts.codes // group_size, is_ordered=True)


def _build_retention_chart(
    title: Text,
    named_curves: Sequence[tuple[Text, RetentionCurve]],
    term_numbers: Sequence[int],
    notes: Sequence[Message],
) -> Chart:
    points: list[tuple[ReportCell, ...]] = []
    for name, curve in named_curves:
        points.append((name, 0, 1.0))
        for previous_term, term in zip([0, *term_numbers], term_numbers, strict=False):
            if curve.at_risk_counts[term]:
                points += [
                    (name, term, float(curve.retention_rates[rate_index]))
                    for rate_index in (previous_term, term)
                ]
    table = ReportTable(
        title, [ReportColumn(_("Group")), _TERM_NUMBER_COLUMN, _RETAINED_COLUMN], points, notes
    )
    return Chart(ChartType.CURVES, table, highlight_index=0 if len(named_curves) == 1 else None)
