"""The retention section: event rates overall, by term and by group, and the types of exit."""

import numpy as np

from engine.analysis.description import select_comparison_column
from engine.analysis.disclosure_control import DisclosureControl
from engine.analysis.groups import RowPartition, partition_by_feature
from engine.api.cell_format import format_cell
from engine.api.report_model import CellFormat, ReportBlock, Section, TextBlock
from engine.api.wording import OUTCOME_WORDINGS
from engine.config.study import ColumnRole, OutcomeBasis
from engine.core.messages import Message, _
from engine.outcomes.outcome import EVENT, UNKNOWN
from engine.pipeline.prepared_data import PreparedData
from engine.reports.sections.counts import build_count_blocks
from engine.reports.sections.rates import build_open_rate_table, build_rate_blocks
from engine.reports.sections.retention_curves import build_retention_curve_blocks

_MAX_NAMED_TERM_COUNT = 12


def build_retention_section(prepared_data: PreparedData, disclosure: DisclosureControl) -> Section:
    is_observed = prepared_data.config.outcome_basis is OutcomeBasis.OBSERVED
    title = (
        _("Retention") if is_observed and prepared_data.outcome.has_both_classes else _("Overview")
    )
    comparison_name = select_comparison_column(prepared_data)
    blocks = [
        *build_breakdown_blocks(
            prepared_data, prepared_data.check_report.get_column_names(ColumnRole.TERM), disclosure
        ),
        *build_unfinished_term_blocks(prepared_data, disclosure),
        *build_breakdown_blocks(
            prepared_data, (comparison_name,) if comparison_name else (), disclosure
        ),
        *(
            build_retention_curve_blocks(prepared_data, comparison_name, disclosure)
            if prepared_data.outcome.has_both_classes
            else _build_exit_term_blocks(prepared_data, disclosure)
        ),
        *(_build_exit_type_blocks(prepared_data, disclosure) if is_observed else ()),
    ]
    blocks.append(TextBlock(_("The outcome"), prepared_data.outcome.definition))
    return Section("retention", title, describe_overall_rate(prepared_data, disclosure), blocks)


def build_breakdown_blocks(
    prepared_data: PreparedData, column_names: tuple[str, ...], disclosure: DisclosureControl
) -> list[ReportBlock]:
    """Build rates by each of `column_names`, or counts if the outcome has only one class."""
    wording = OUTCOME_WORDINGS[prepared_data.config.outcome_basis]
    blocks: list[ReportBlock] = []
    for name in column_names:
        dataset = prepared_data.build_dataset_for_columns(name)
        is_term = name in prepared_data.check_report.get_column_names(ColumnRole.TERM)
        follow_up_term_counts = prepared_data.outcome.follow_up_term_counts
        if prepared_data.outcome.has_both_classes and is_term and follow_up_term_counts is not None:
            blocks.append(
                build_open_rate_table(name, dataset, follow_up_term_counts, wording, disclosure)
            )
        elif prepared_data.outcome.has_both_classes:
            blocks += build_rate_blocks(name, dataset, wording, disclosure)
        elif len(dataset):
            title = _("Students, by “{column}”", column=name)
            blocks += build_count_blocks(
                title, partition_by_feature(name, dataset), dataset.student_codes, disclosure
            )
    return blocks


def describe_overall_rate(prepared_data: PreparedData, disclosure: DisclosureControl) -> Message:
    dataset = prepared_data.build_dataset_for_columns()
    if not prepared_data.outcome.has_both_classes:
        student_count = format_cell(disclosure.protect_count(len(dataset)), CellFormat.COUNT)
        if dataset.labels.any() and prepared_data.config.outcome_basis is OutcomeBasis.OBSERVED:
            return _(
                "Students who left: {students}. Nobody who stayed is among the rows counted, so "
                "these are counts, and they say nothing of how likely a group is to leave.",
                students=student_count,
            )
        return _(
            "Students counted: {students}. There are no rates to give.", students=student_count
        )
    single_group = RowPartition([""], np.zeros(len(dataset), int), is_ordered=False)
    (rate,) = disclosure.compute_group_rates(single_group, dataset.labels, dataset.student_codes)
    low, high = (format_cell(bound, CellFormat.PERCENT) for bound in rate.confidence_interval)
    return _(
        "{rate}: {share} ({events} of {size}; 95% interval {low} to {high}).",
        rate=OUTCOME_WORDINGS[prepared_data.config.outcome_basis].rate_title,
        share=format_cell(rate.proportion, CellFormat.PERCENT),
        events=format_cell(rate.event_count, CellFormat.COUNT),
        size=rate.row_count,
        low=low,
        high=high,
    )


def build_unfinished_term_blocks(
    prepared_data: PreparedData, disclosure: DisclosureControl
) -> list[TextBlock]:
    """Build a note on whether unfinished terms were kept or excluded, if there are any."""
    outcome = prepared_data.outcome
    term_column_names = prepared_data.check_report.get_column_names(ColumnRole.TERM)
    if outcome.includes_unfinished_terms:
        warning = _("Unfinished terms were kept. Their rates may be far from the true ones.")
        return [TextBlock(_("Unfinished terms"), warning)]
    if not term_column_names or not outcome.unfinished_mask.any():
        return []
    term_values = prepared_data.table.get_column(term_column_names[0]).values
    unfinished_codes = np.unique(
        term_values.codes[outcome.unfinished_mask & (term_values.codes >= 0)]
    )
    text = _(
        "Left out whole, because too many of their outcomes are not known yet: {terms}. Rows: "
        "{rows}. Counting only the known ones would distort the rate.",
        terms=tuple(
            term_values.levels[code] for code in unfinished_codes[-_MAX_NAMED_TERM_COUNT:].tolist()
        ),
        rows=format_cell(
            disclosure.protect_count(int(outcome.unfinished_mask.sum())), CellFormat.COUNT
        ),
    )
    return [TextBlock(_("Unfinished terms"), text)]


def _build_exit_type_blocks(
    prepared_data: PreparedData, disclosure: DisclosureControl
) -> list[ReportBlock]:
    event_indices = np.flatnonzero(prepared_data.outcome.labels == EVENT)
    blocks: list[ReportBlock] = []
    for grouping in prepared_data.outcome.exit_groupings:
        if len(np.unique(grouping.codes[event_indices])) > 1:
            partition = RowPartition(
                grouping.group_names, grouping.codes[event_indices], is_ordered=False
            )
            title = _("Kinds of exit: {kind}", kind=grouping.title)
            blocks += build_count_blocks(
                title, partition, prepared_data.student_codes[event_indices], disclosure
            )
    return blocks


def _build_exit_term_blocks(
    prepared_data: PreparedData, disclosure: DisclosureControl
) -> list[ReportBlock]:
    """Build counts by term of exit, for data in which every labelled row has the event."""
    survival_times = prepared_data.outcome.survival_times
    labelled_mask = prepared_data.outcome.labels != UNKNOWN
    if survival_times is None or not (prepared_data.outcome.labels[labelled_mask] == EVENT).all():
        return []
    exit_terms = np.where(survival_times.event_mask, survival_times.duration_terms, 0)[
        labelled_mask
    ]
    if not exit_terms.any():
        return []
    names = [_("Term {number}", number=number) for number in range(1, int(exit_terms.max()) + 1)]
    codes = np.where(exit_terms > 0, exit_terms - 1, len(names))
    partition = RowPartition([*names, _("(missing)")], codes, is_ordered=True)
    title = _("Students, by their own term of leaving")
    return build_count_blocks(
        title, partition, prepared_data.student_codes[labelled_mask], disclosure
    )
