"""Selection counts for the options of multiple-response questions."""

from engine.analysis.disclosure_control import DisclosureControl
from engine.analysis.groups import RowPartition
from engine.api.report_model import (
    CellFormat,
    Chart,
    ChartType,
    ReportBlock,
    ReportCell,
    ReportColumn,
    ReportTable,
    Section,
)
from engine.api.wording import OUTCOME_WORDINGS
from engine.config.study import ColumnRole
from engine.core.estimates import DisclosureBounds
from engine.core.messages import _
from engine.outcomes.outcome import UNKNOWN
from engine.pipeline.prepared_data import PreparedData
from engine.reports.rare_options import compute_selected_mask
from engine.reports.sections.counts import MAX_BAR_COUNT
from engine.tables.table import Column


def build_answers_section(
    prepared_data: PreparedData, disclosure: DisclosureControl
) -> Section | None:
    options_by_question: dict[str, list[Column]] = {}
    for column in prepared_data.table.columns:
        if column.derived_from and column.name in prepared_data.check_report.column_plans:
            options_by_question.setdefault(column.derived_from, []).append(column)
    blocks = [
        block
        for question, options in options_by_question.items()
        if prepared_data.config.get_column_config(question).role is not ColumnRole.IGNORE
        for block in _build_question_blocks(question, options, prepared_data, disclosure)
    ]
    lead = _("Students could tick several options, so the counts add up to more than there are.")
    return Section("answers", _("Answers"), lead, blocks) if blocks else None


def _build_question_blocks(
    question: str,
    option_columns: list[Column],
    prepared_data: PreparedData,
    disclosure: DisclosureControl,
) -> list[ReportBlock]:
    labels, has_rates = prepared_data.outcome.labels, prepared_data.outcome.has_both_classes
    labelled_mask = labels != UNKNOWN
    student_codes = prepared_data.student_codes[labelled_mask]
    rows: list[tuple[int, tuple[ReportCell, ...]]] = []
    has_suppressed_options = False
    for option in option_columns:
        selected_mask = compute_selected_mask(option)[labelled_mask]
        # A rare option may be one student's free text.
        if disclosure.has_too_few_students(student_codes[selected_mask]):
            has_suppressed_options = True
        elif selected_mask.any():
            count = disclosure.protect_subset_count(int(selected_mask.sum()), len(selected_mask))
            cells: tuple[ReportCell, ...] = (option.name.removeprefix(f"{question}: "), count)
            if has_rates:
                partition = RowPartition(["", ""], (~selected_mask).astype(int), is_ordered=False)
                rate = disclosure.compute_group_rates(
                    partition, labels[labelled_mask], student_codes
                )[0]
                cells += (None if isinstance(count, DisclosureBounds) else rate.proportion,)
            rows.append((int(selected_mask.sum()), cells))
    if not rows:
        return []
    sorted_rows = [cells for _count, cells in sorted(rows, key=lambda row: -row[0])]
    table_columns = [
        ReportColumn(_("Option"), CellFormat.PROSE),
        ReportColumn(_("Ticked by"), CellFormat.COUNT),
    ]
    notes = [_("Options that few students ticked are not shown.")] if has_suppressed_options else []
    chart_table = ReportTable(
        question, table_columns, [row[:2] for row in sorted_rows[:MAX_BAR_COUNT]]
    )
    if has_rates:
        rate_title = OUTCOME_WORDINGS[prepared_data.config.outcome_basis].rate_title
        table_columns = [*table_columns, ReportColumn(rate_title, CellFormat.PERCENT)]
    return [
        Chart(ChartType.COUNTS, chart_table),
        ReportTable(question, table_columns, sorted_rows, notes),
    ]
