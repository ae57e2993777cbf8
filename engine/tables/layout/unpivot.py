"""Decides whether to unpivot a region that has a column for each term, and reports the result."""

from dataclasses import replace

import numpy as np

from engine.api.table_provenance import ExcludedRows
from engine.config.patches import create_fix
from engine.config.study import SourceConfig
from engine.core.errors import create_input_error
from engine.core.finding_codes import FindingCode
from engine.core.findings import Finding, Severity
from engine.core.messages import _
from engine.tables.cells import MAX_LISTED_ITEMS
from engine.tables.layout.table_region import ROW_ONLY_COLUMN_INDEX, TableRegion
from engine.tables.layout.wide_terms import Attendance, WideTable, find_wide_table
from engine.tables.readers import limits

_MIN_DETECTED_TERM_COUNT = 3


def apply_unpivot(region: TableRegion, source: SourceConfig, default: bool | None) -> TableRegion:
    """Return `region` with a row for each student and term, or as it is.

    `source.unpivot` decides, then `default`; if both are None, the data does. Raises InputError if
    `source.unpivot` is true and the headings hold no terms.
    """
    if region.is_unpivoted:
        return region
    wide_table = find_wide_table(region.cells_by_name)
    if wide_table is None:
        if source.unpivot:
            message = _(
                "“{source}” has no column for each term, such as “Fall 2020” or “GPA 2020-1”.",
                source=region.source_label,
            )
            fix = create_fix(_("Keep the table as it is"), {"source": {"unpivot": False}})
            raise create_input_error(FindingCode.TERM_COLUMNS, message, fix)
        return region
    if source.unpivot:
        return _unpivot_region(region, source, wide_table)
    if not wide_table.has_student_key:
        return region
    has_enough_terms = len(wide_table.term_texts) >= _MIN_DETECTED_TERM_COUNT
    should_unpivot = default if source.unpivot is None else False
    if should_unpivot is None:
        should_unpivot = (
            has_enough_terms and not wide_table.has_outcome_column and wide_table.has_absences()
        )
    if should_unpivot:
        return _unpivot_region(region, source, wide_table)
    if not has_enough_terms:
        return region
    message = _(
        "“{source}” has columns for each term from {first} to {last}. They were kept as columns.",
        source=region.source_label,
        first=wide_table.term_texts[0],
        last=wide_table.term_texts[-1],
    )
    fix = create_fix(_("Make a row for each student and term"), {"source": {"unpivot": True}})
    finding = Finding(FindingCode.TERM_COLUMNS, Severity.INFO, message, fixes=(fix,))
    return replace(region, findings=(*region.findings, finding))


def _unpivot_region(
    region: TableRegion, source: SourceConfig, wide_table: WideTable
) -> TableRegion:
    attendance = wide_table.compute_attendance()
    zero_is_absent = source.zero_is_absent
    if zero_is_absent is None:
        zero_is_absent = attendance.zero_is_absent is not False
    attended_mask = attendance.attended_mask | (attendance.zero_mask & (not zero_is_absent))
    keep_fix = create_fix(_("Keep the table as it is"), {"source": {"unpivot": False}})
    if not attended_mask.any():
        message = _(
            "In “{source}”, no student is enrolled in any of the terms.", source=region.source_label
        )
        raise create_input_error(FindingCode.NO_ROWS, message, keep_fix)
    static_cells = wide_table.static_cells
    limits.check_table_size(
        region.layout.file_name,
        int(attended_mask.sum()),
        len(static_cells) + len(wide_table.names_by_measure) + 1,
    )
    row_indices, long_cells = wide_table.unpivot(attended_mask)
    cells_by_name = {name: cells.take_rows(row_indices) for name, cells in static_cells.items()}
    cells_by_name |= long_cells
    message = _(
        "“{source}” has columns for each term from {first} to {last}. It was read as a row for "
        "each student and term. A blank, “no” or an exit means that the student was not enrolled.",
        source=region.source_label,
        first=wide_table.term_texts[0],
        last=wide_table.term_texts[-1],
    )
    findings = [Finding(FindingCode.TERM_COLUMNS, Severity.INFO, message, fixes=(keep_fix,))]
    if attendance.zero_mask.any():
        findings.append(
            _create_zero_finding(region, source, attendance, zero_is_absent, tuple(long_cells))
        )
    excluded_rows = region.excluded_rows
    if len(absent_row_numbers := region.row_numbers[~attended_mask.any(axis=1)]):
        addresses = tuple(map(str, absent_row_numbers[:MAX_LISTED_ITEMS]))
        reason = _("Not enrolled in any term")
        excluded_rows += (
            ExcludedRows("no_terms", reason, len(absent_row_numbers), True, addresses),
        )
    return replace(
        region,
        layout=replace(
            region.layout, column_names=tuple(cells_by_name), row_count=len(row_indices)
        ),
        row_numbers=region.row_numbers[row_indices],
        cells_by_name=cells_by_name,
        column_indices={
            name: region.column_indices[name] if name in static_cells else ROW_ONLY_COLUMN_INDEX
            for name in cells_by_name
        },
        excluded_rows=excluded_rows,
        findings=(*region.findings, *findings),
        is_unpivoted=True,
    )


def _create_zero_finding(
    region: TableRegion,
    source: SourceConfig,
    attendance: Attendance,
    zero_is_absent: bool,
    column_names: tuple[str, ...],
) -> Finding:
    """Report how terms with only zeros were read, or ask if the data does not show it."""
    absent_fix = create_fix(_("Zero means not enrolled"), {"source": {"zero_is_absent": True}})
    enrolled_fix = create_fix(_("Zero means enrolled"), {"source": {"zero_is_absent": False}})
    row_numbers = region.row_numbers[np.flatnonzero(attendance.zero_mask.any(axis=1))]
    addresses = tuple(map(str, row_numbers[:MAX_LISTED_ITEMS]))
    label = region.source_label
    if source.zero_is_absent is None and attendance.zero_is_absent is None:
        message = _(
            "In “{source}”, some terms hold only zeros. Was a student with "
            "only zeros enrolled in that term?",
            source=label,
        )
        fixes = absent_fix, enrolled_fix
        return Finding(
            FindingCode.ZERO_TERMS, Severity.QUESTION, message, column_names, addresses, fixes
        )
    message = (
        _("In “{source}”, a term with only zeros was read as not enrolled.", source=label)
        if zero_is_absent
        else _("In “{source}”, a term with only zeros was read as enrolled.", source=label)
    )
    fix = enrolled_fix if zero_is_absent else absent_fix
    return Finding(FindingCode.ZERO_TERMS, Severity.INFO, message, column_names, addresses, (fix,))
