"""Student counts by group, for data that has no event rate."""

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
)
from engine.api.wording import DISCLOSURE_NOTE
from engine.core.messages import Text, _
from engine.tables.arrays import IntArray

MAX_BAR_COUNT = 20


def build_count_blocks(
    title: Text, partition: RowPartition, student_ids: IntArray, disclosure: DisclosureControl
) -> list[ReportBlock]:
    """Build a table of pooled counts, after a bar chart if there are 2 to MAX_BAR_COUNT groups.

    The result is empty if there are too few students to report.
    """
    if disclosure.has_too_few_students(student_ids):
        return []
    groups = [
        group for group in disclosure.pool_groups(partition, student_ids) if len(group.row_indices)
    ]
    if not partition.is_ordered:
        groups.sort(key=lambda group: (len(group.member_codes) > 1, -len(group.row_indices)))
    notes = [DISCLOSURE_NOTE] if any(len(group.member_codes) > 1 for group in groups) else []
    rows: list[tuple[ReportCell, ...]] = [(group.name, len(group.row_indices)) for group in groups]
    table = ReportTable(
        title,
        [ReportColumn(_("Group")), ReportColumn(_("Students"), CellFormat.COUNT)],
        rows,
        notes,
    )
    return [Chart(ChartType.COUNTS, table), table] if 1 < len(rows) <= MAX_BAR_COUNT else [table]
