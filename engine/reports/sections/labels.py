"""The analysed rows and the results of the label audit."""

from collections.abc import Iterator

import numpy as np

from engine.analysis.disclosure_control import (
    DisclosureControl,
    ProtectedCount,
    sum_protected_counts,
)
from engine.analysis.groups import RowPartition
from engine.api.cell_format import format_cell
from engine.api.report_model import (
    CellFormat,
    ReportBlock,
    ReportCell,
    ReportColumn,
    ReportTable,
    Section,
    TextBlock,
)
from engine.api.wording import DISCLOSURE_NOTE, OUTCOME_WORDINGS
from engine.checks.key_columns import IDENTIFYING_COLUMN_TYPES
from engine.config.inclusion import FilterConfig, describe_filter
from engine.config.study import OutcomeLabel, StudyConfig
from engine.core.estimates import DisclosureBounds
from engine.core.messages import Message, Text, _
from engine.outcomes.outcome import EVENT, LABEL_CODES, UNKNOWN, Outcome
from engine.pipeline.prepared_data import PreparedData
from engine.tables.arrays import IntArray
from engine.tables.table import Table

_ROW_COUNT_COLUMN = ReportColumn(_("Rows"), CellFormat.COUNT)


def build_labels_section(prepared_data: PreparedData, disclosure: DisclosureControl) -> Section:
    outcome, config = prepared_data.outcome, prepared_data.config
    blocks: list[ReportBlock] = [
        TextBlock(_("The outcome"), outcome.definition),
        *(
            TextBlock(_("Who is included"), _describe_inclusion_filter(row_filter, prepared_data))
            for row_filter in config.filters
        ),
        build_prepared_tally_table(prepared_data, disclosure),
    ]
    if len(outcome.variants) == 1:
        return Section("labels", _("Data and labels"), _("Which rows were counted."), blocks)
    blocks.append(_build_interpretations_table(prepared_data, disclosure))
    # The values of a free-text column may identify students.
    is_free_text = (
        prepared_data.table.get_column(outcome.column_name).column_type in IDENTIFYING_COLUMN_TYPES
    )
    if not is_free_text or (config.outcome and config.outcome.has_anonymous_groupings):
        blocks += _build_grouping_tables(prepared_data, disclosure)
    lead = _(
        "Labels that the audit changed from a naive reading of the file: {changed}. Labels "
        "decided by the reviewer: {decided}.",
        changed=format_cell(
            disclosure.protect_count(int(outcome.changed_mask.sum())), CellFormat.COUNT
        ),
        decided=format_cell(
            disclosure.protect_count(int((outcome.override_indices >= 0).sum())), CellFormat.COUNT
        ),
    )
    if not (outcome.changed_mask.any() or (outcome.override_indices >= 0).any()):
        lead = _("The audit changed no label from a naive reading of the file.")
    return Section("labels", _("Data and labels"), lead, blocks)


def build_prepared_tally_table(
    prepared_data: PreparedData, disclosure: DisclosureControl
) -> ReportTable:
    return build_row_tally_table(
        prepared_data.table, prepared_data.outcome, prepared_data.config, disclosure
    )


def build_row_tally_table(
    table: Table, outcome: Outcome, config: StudyConfig, disclosure: DisclosureControl
) -> ReportTable:
    """Build the counts of the rows read, excluded for each reason, and analysed."""
    exclusions = (*table.excluded_rows, *outcome.excluded_rows)
    counts_by_reason: list[tuple[Text, ProtectedCount]] = [
        (
            _("Set aside: {reason}", reason=exclusion.reason),
            disclosure.protect_count(exclusion.row_count)
            if exclusion.is_student_data
            else exclusion.row_count,
        )
        for exclusion in exclusions
    ]
    counts_by_reason.append(
        (_("Analysed"), disclosure.protect_count(int((outcome.labels != UNKNOWN).sum())))
    )
    # A register's records are repeated for each term, so they no longer add up to the rows read.
    is_expanded = bool(config.outcome and config.outcome.row_term_column_name)
    rows = [
        (
            _("Terms of enrolment, and other rows") if is_expanded else _("Read"),
            sum_protected_counts([count for _reason, count in counts_by_reason]),
        ),
        *counts_by_reason,
    ]
    table_columns = [ReportColumn(_("What happened"), CellFormat.PROSE), _ROW_COUNT_COLUMN]
    return ReportTable(
        _("Every row accounted for"),
        table_columns,
        rows,
        _build_bounds_notes([count for _name, count in rows]),
    )


def _describe_inclusion_filter(row_filter: FilterConfig, prepared_data: PreparedData) -> Message:
    """Describe `row_filter`, omitting its values if they could identify a student."""
    column = prepared_data.table.find_column(row_filter.column)
    if column is None or column.column_type in IDENTIFYING_COLUMN_TYPES:
        return _("Rows were chosen by “{column}”.", column=row_filter.column)
    return describe_filter(row_filter)


def _build_interpretations_table(
    prepared_data: PreparedData, disclosure: DisclosureControl
) -> ReportTable:
    outcome, wording = prepared_data.outcome, OUTCOME_WORDINGS[prepared_data.config.outcome_basis]
    labelled_mask = outcome.labels != UNKNOWN
    final_labels = outcome.labels[labelled_mask]
    event_count = int(final_labels.sum())
    rows: list[tuple[ReportCell, ...]] = []
    for variant in outcome.variants.values():
        labels = variant.labels[labelled_mask]
        difference_count = disclosure.protect_count(int((labels != final_labels).sum()))
        variant_event_count: ProtectedCount = int((labels == EVENT).sum())
        if isinstance(difference_count, DisclosureBounds):
            # An exact event count would reveal the suppressed difference.
            row_count = len(final_labels)
            variant_event_count = DisclosureBounds(
                max(0, event_count - difference_count.high),
                min(row_count, event_count + difference_count.high),
            )
        rows.append((variant.title, variant_event_count, difference_count))
    rows.append((_("Final labels"), event_count, None))
    table_columns = [
        ReportColumn(_("Reading"), CellFormat.PROSE),
        ReportColumn(wording.event_label, CellFormat.COUNT),
        ReportColumn(_("Differ from final"), CellFormat.COUNT),
    ]
    notes = [
        *outcome.variant_descriptions,
        *_build_bounds_notes([cell for row in rows for cell in row]),
    ]
    return ReportTable(_("The analysed rows under each reading"), table_columns, rows, notes)


def _build_grouping_tables(
    prepared_data: PreparedData, disclosure: DisclosureControl
) -> Iterator[ReportTable]:
    wording = OUTCOME_WORDINGS[prepared_data.config.outcome_basis]
    table_columns = [
        ReportColumn(_("Group"), CellFormat.PROSE),
        ReportColumn(_("Final label")),
        _ROW_COUNT_COLUMN,
    ]
    # Pool within each class, because the class sizes are published.
    published_by_label: dict[OutcomeLabel, list[IntArray]] = {
        OutcomeLabel.EVENT: [],
        OutcomeLabel.NON_EVENT: [],
    }
    for grouping in prepared_data.outcome.groupings:
        rows: list[tuple[ReportCell, ...]] = []
        has_pooled_groups = False
        for label, published_row_sets in published_by_label.items():
            class_indices = np.flatnonzero(prepared_data.outcome.labels == LABEL_CODES[label])
            partition = RowPartition(
                grouping.group_names, grouping.codes[class_indices], is_ordered=False
            )
            for group in disclosure.pool_against_published(
                partition, prepared_data.student_codes[class_indices], published_row_sets
            ):
                rows.append(
                    (
                        group.name,
                        wording.get_label_text(label),
                        disclosure.protect_count(len(group.row_indices)),
                    )
                )
                has_pooled_groups |= len(group.member_codes) > 1
                published_row_sets.append(group.row_indices)
        yield ReportTable(
            grouping.title, table_columns, rows, [DISCLOSURE_NOTE] if has_pooled_groups else []
        )


def _build_bounds_notes(cells: list[ReportCell]) -> list[Message]:
    return [DISCLOSURE_NOTE] if any(isinstance(cell, DisclosureBounds) for cell in cells) else []
