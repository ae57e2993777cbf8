"""Extracts the table from one sheet: its named columns, student rows and excluded rows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from engine.api.table_provenance import ExcludedRows, SourceLayout
from engine.config.patches import create_fix
from engine.config.study import SourceConfig
from engine.core.errors import InputError, create_input_error
from engine.core.finding_codes import FindingCode
from engine.core.findings import Finding, Severity, SuggestedFix
from engine.core.messages import Message, _, ngettext
from engine.tables.arrays import BoolArray, IntArray
from engine.tables.cells import MAX_LISTED_ITEMS, MAX_QUOTED_VALUES, RawCells, quote_texts
from engine.tables.layout.body import BodyRowClassifier
from engine.tables.layout.group_rows import GroupColumn, find_group_columns
from engine.tables.layout.header import build_heading_texts, deduplicate_names, find_header
from engine.tables.layout.sheet_selection import detect_data_sheet, resolve_sheet_name
from engine.tables.layout.split_terms import combine_term_columns
from engine.tables.layout.stray_cells import drop_stray_cells
from engine.tables.layout.survey_headers import convert_option_column
from engine.tables.layout.text_formulas import unwrap_text_formulas
from engine.tables.parsing.dates import detect_date_orders
from engine.tables.parsing.numbers import detect_decimal_marks
from engine.tables.readers.sheet_grid import SheetGrid, format_cell_address, format_column_letters
from engine.tables.readers.text_file import TextFile
from engine.tables.readers.workbook import WorkbookFile

# The index of a column whose values come from several sheet columns or from other rows. Its
# addresses are row numbers.
ROW_ONLY_COLUMN_INDEX = -1


@dataclass(frozen=True, eq=False)
class TableRegion:
    """The untyped table of one source. Instances are compared by identity.

    The fixes in `findings` patch the "source" field, even for a stacked or joined source.
    """

    layout: SourceLayout
    row_numbers: IntArray
    # By column name: the cells, and the column's 0-based index in the sheet.
    cells_by_name: Mapping[str, RawCells]
    column_indices: Mapping[str, int]
    excluded_rows: tuple[ExcludedRows, ...]
    findings: tuple[Finding, ...]
    # Whether each sheet row became a row for each term, so that `row_numbers` has repeats.
    is_unpivoted: bool = False

    @cached_property
    def decimal_marks(self) -> set[str]:
        """The decimal marks that any column determines; the fallback for ambiguous columns."""
        return set().union(*map(detect_decimal_marks, self.cells_by_name.values()))

    @cached_property
    def date_orders(self) -> set[str]:
        """The date orders that any column determines; the fallback for ambiguous columns."""
        return set().union(*map(detect_date_orders, self.cells_by_name.values()))

    @property
    def source_label(self) -> str:
        return " ".join(filter(None, (self.layout.file_name, self.layout.sheet_name)))


def read_region(source_file: TextFile | WorkbookFile, source: SourceConfig) -> TableRegion:
    """Return the table that `source` selects. Raise InputError if it is invalid or has no rows."""
    sheet_name = None
    findings: tuple[Finding, ...] = ()
    if isinstance(source_file, TextFile):
        grid = source_file.read_grid(source.separator, source.encoding)
    else:
        if source.sheet is None:
            sheet_name, findings = detect_data_sheet(source_file)
        else:
            sheet_name = resolve_sheet_name(source_file, source.sheet)
        grid = source_file.read_grid(sheet_name)
    initial_layout = SourceLayout(
        source_file.name, source_file.sheet_names, sheet_name, grid.separator, 0, 0, 0, (), 0
    )
    region = _RegionReader(
        grid, source, replace(initial_layout, is_synthetic=source_file.is_synthetic)
    ).build_region()
    return replace(region, findings=findings + region.findings)


class _RegionReader:
    """Builds the `TableRegion` of one grid, and collects its findings and excluded rows."""

    def __init__(self, grid: SheetGrid, source: SourceConfig, layout: SourceLayout) -> None:
        self._source, self._layout = source, layout
        self._source_label = " ".join(filter(None, (layout.file_name, layout.sheet_name)))
        self._findings: list[Finding] = []
        self._excluded_rows: list[ExcludedRows] = []
        self._group_columns: list[GroupColumn] = []
        grid = drop_stray_cells(unwrap_text_formulas(grid))
        self._all_row_numbers = grid.row_numbers
        if source.last_row is not None:
            grid = grid.take_rows(np.flatnonzero(grid.row_numbers <= source.last_row))
        if not len(grid.row_numbers):
            raise self._create_no_rows_error()
        self._header = find_header(grid, source)
        if self._header.body_index >= len(grid.row_numbers):
            raise self._create_no_rows_error()
        self._grid = grid

    def build_region(self) -> TableRegion:
        grid, header = self._grid, self._header
        row_indices = np.flatnonzero(self._select_student_rows())
        if not len(row_indices):
            raise self._create_no_rows_error()
        self._check_field_counts(row_indices)
        row_numbers = grid.row_numbers[row_indices]
        columns = {
            index: _fill_down_merged_cells(grid, index, row_indices) for index in grid.columns
        }
        headings = build_heading_texts(grid, header)
        selected_indices = self._select_columns(columns, headings, row_numbers)
        names = [headings[index] or format_column_letters(index) for index in selected_indices]
        column_indices = dict(zip(deduplicate_names(names), selected_indices, strict=True))
        self._report_column_names(column_indices, headings)
        self._report_uncached_formulas(column_indices, row_numbers)
        cells_by_name = {name: columns[index] for name, index in column_indices.items()}
        if header.body_index - header.start_index > 1:
            cells_by_name = {
                name: convert_option_column(cells, headings[column_indices[name]])
                for name, cells in cells_by_name.items()
            }
        for group_column in self._group_columns:
            (name,) = deduplicate_names([group_column.name], cells_by_name)
            cells_by_name[name] = group_column.build_cells(row_indices)
            column_indices[name] = ROW_ONLY_COLUMN_INDEX
            self._report_group_column(name, group_column)
        for name, year_name, term_cells in list(combine_term_columns(cells_by_name)):
            cells_by_name[name], column_indices[name] = term_cells, column_indices[year_name]
            message = _(
                "A year and its semester are in separate columns, so “{column}” was added to hold "
                "the whole term.",
                column=name,
            )
            self._findings.append(Finding(FindingCode.JOINED_TERM, Severity.INFO, message, (name,)))
        first_row_number = int(grid.row_numbers[header.start_index])
        layout = replace(
            self._layout,
            first_row=first_row_number,
            header_row_count=header.body_index - header.start_index,
            last_row=int(row_numbers[-1]),
            column_names=tuple(column_indices),
            row_count=len(row_indices),
        )
        return TableRegion(
            layout,
            row_numbers,
            cells_by_name,
            column_indices,
            (*self._excluded_rows,),
            (*self._findings,),
        )

    def _select_student_rows(self) -> BoolArray:
        """Return a mask of the student rows, and record every other row as excluded."""
        row_numbers, header = self._grid.row_numbers, self._header
        self._record_excluded_rows(
            "title_rows", _("Titles above the table"), row_numbers[: header.start_index]
        )
        self._record_excluded_rows(
            "header_rows", _("Column headings"), row_numbers[header.start_index : header.body_index]
        )
        classifier = BodyRowClassifier(self._grid, header)
        student_mask = np.arange(len(row_numbers)) >= header.body_index
        excludable_mask = student_mask & ~np.isin(row_numbers, self._source.keep_rows)
        self._group_columns = find_group_columns(
            self._grid, header, classifier, student_mask & ~excludable_mask
        )
        group_mask = np.zeros_like(student_mask)
        for group_column in self._group_columns:
            group_mask[group_column.label_indices] = True
        self._record_excluded_rows(
            "group_rows", _("Names of groups"), row_numbers[group_mask & student_mask]
        )
        student_mask &= ~group_mask
        excludable_mask &= ~group_mask
        for code, reason, row_mask in (
            (
                "repeated_headers",
                _("Repeated titles and headings"),
                classifier.repeated_header_mask,
            ),
            ("total_rows", _("Totals and averages"), classifier.total_mask),
            ("note_rows", _("Notes"), classifier.note_mask),
            ("other_table", _("Another table below the first"), classifier.other_table_mask),
        ):
            self._record_excluded_rows(code, reason, row_numbers[row_mask & excludable_mask])
            student_mask &= ~(row_mask & excludable_mask)
        reported_mask = excludable_mask & ~student_mask & ~classifier.repeated_header_mask
        # A few excluded rows at the bottom are routine; anywhere else they may be students.
        has_students_below = student_mask[np.argmax(reported_mask) :].any()
        self._report_excluded_rows(
            row_numbers[reported_mask],
            bool(has_students_below or (reported_mask & classifier.other_table_mask).any()),
        )
        row_numbers_below = self._all_row_numbers[self._all_row_numbers > row_numbers[-1]]
        self._record_excluded_rows(
            "below_last_row", _("Below the chosen last row"), row_numbers_below
        )
        empty_mask = np.ones(self._all_row_numbers[-1] + 1, bool)
        empty_mask[0] = empty_mask[self._all_row_numbers] = False
        self._record_excluded_rows("empty_rows", _("Empty rows"), np.flatnonzero(empty_mask))
        return student_mask

    def _report_group_column(self, name: str, group_column: GroupColumn) -> None:
        message = _(
            "In “{source}”, names such as {examples} have a row of their own. The column "
            "“{column}” was added to give each student the name above them.",
            source=self._source_label,
            examples=quote_texts(list(dict.fromkeys(group_column.labels))[:MAX_QUOTED_VALUES]),
            column=name,
        )
        row_numbers = self._grid.row_numbers[group_column.label_indices]
        fix = self._create_keep_rows_fix(_("Read these rows as students"), row_numbers)
        addresses = _format_first_row_numbers(row_numbers)
        self._findings.append(
            Finding(FindingCode.GROUP_ROWS, Severity.INFO, message, (name,), addresses, (fix,))
        )

    def _record_excluded_rows(self, code: str, reason: Message, row_numbers: IntArray) -> None:
        if len(row_numbers):
            self._excluded_rows.append(
                ExcludedRows(
                    code, reason, len(row_numbers), False, _format_first_row_numbers(row_numbers)
                )
            )

    def _report_excluded_rows(self, row_numbers: IntArray, is_unusual: bool) -> None:
        if not len(row_numbers):
            return
        message = ngettext(
            "In “{source}”, {count} row looks like a total or a note and was set aside.",
            "In “{source}”, {count} rows look like totals or notes and were set aside.",
            len(row_numbers),
            source=self._source_label,
        )
        severity = (
            Severity.WARNING if is_unusual or len(row_numbers) > MAX_LISTED_ITEMS else Severity.INFO
        )
        fix = self._create_keep_rows_fix(_("Read these rows as students"), row_numbers)
        self._findings.append(
            Finding(
                FindingCode.ROWS_SET_ASIDE,
                severity,
                message,
                (),
                _format_first_row_numbers(row_numbers),
                (fix,),
            )
        )

    def _create_keep_rows_fix(self, label: Message, row_numbers: IntArray) -> SuggestedFix:
        return create_fix(
            label, {"source": {"keep_rows": [*self._source.keep_rows, *row_numbers.tolist()]}}
        )

    def _check_field_counts(self, row_indices: IntArray) -> None:
        """Raise InputError for rows with too many fields, and report rows with too few.

        In delimited text, an extra or missing separator shifts values into the wrong columns.
        """
        grid, header = self._grid, self._header
        if grid.field_counts is None:
            return
        row_indices = row_indices[~np.isin(grid.row_numbers[row_indices], self._source.keep_rows)]
        row_numbers = grid.row_numbers[row_indices]
        field_counts = grid.field_counts[row_numbers - 1]
        header_field_counts = grid.field_counts[
            grid.row_numbers[header.start_index : header.body_index] - 1
        ]
        expected_count = (
            header_field_counts.max()
            if len(header_field_counts)
            else np.bincount(field_counts, minlength=1).argmax()
        )
        overflow_mask = np.zeros(len(row_indices), bool)
        for column_index, cells in grid.columns.items():
            if column_index >= expected_count:
                overflow_mask |= cells.codes[row_indices] >= 0
        if overflow_mask.any():
            message = _(
                "In “{source}”, row {row} has {found} values but the table has {expected} columns. "
                "A value probably contains the separator “{separator}” without quotation marks "
                "around it. Correct the rows, or export the file again as an Excel workbook.",
                source=self._source_label,
                row=str(row_numbers[overflow_mask][0]),
                found=int(field_counts[overflow_mask][0]),
                expected=int(expected_count),
                separator=grid.separator or "",
            )
            fix = self._create_keep_rows_fix(
                _("Read these rows as they are"), row_numbers[overflow_mask]
            )
            addresses = _format_first_row_numbers(row_numbers[overflow_mask])
            raise InputError(
                Finding(
                    FindingCode.TOO_MANY_VALUES,
                    Severity.ERROR,
                    message,
                    (),
                    addresses,
                    (fix,),
                )
            )
        short_row_numbers = row_numbers[field_counts < min(expected_count, max(grid.columns) + 1)]
        if len(short_row_numbers):
            message = ngettext(
                "In “{source}”, {count} row has fewer values than the table has columns, so its "
                "last columns were left empty. Check that the file is complete.",
                "In “{source}”, {count} rows have fewer values than the table has columns, so "
                "their last columns were left empty. Check that the file is complete.",
                len(short_row_numbers),
                source=self._source_label,
            )
            self._findings.append(
                Finding(
                    FindingCode.TOO_FEW_VALUES,
                    Severity.WARNING,
                    message,
                    (),
                    _format_first_row_numbers(short_row_numbers),
                )
            )

    def _select_columns(
        self, columns: Mapping[int, RawCells], headings: Mapping[int, str], row_numbers: IntArray
    ) -> list[int]:
        """Return the indices of the columns with a heading or values, except marginal notes."""
        named_indices = [index for index, heading in headings.items() if heading]
        stray_addresses = list(self._grid.stray_addresses)
        selected_indices = []
        for index, cells in columns.items():
            is_detached = bool(named_indices) and index > named_indices[-1] + 1
            if is_detached and cells.filled_count <= max(
                1, min(len(row_numbers) // 10, MAX_LISTED_ITEMS)
            ):
                stray_addresses += [
                    format_cell_address(index, row_number)
                    for row_number in row_numbers[cells.codes >= 0]
                ]
            elif headings[index] or cells.filled_count:
                selected_indices.append(index)
        if stray_addresses:
            message = _(
                "In “{source}”, cells away from the table were ignored: {cells}.",
                source=self._source_label,
                cells=tuple(stray_addresses[:MAX_LISTED_ITEMS]),
            )
            self._findings.append(
                Finding(
                    FindingCode.STRAY_CELLS,
                    Severity.WARNING,
                    message,
                    (),
                    tuple(stray_addresses[:MAX_LISTED_ITEMS]),
                )
            )
        return selected_indices

    def _report_column_names(
        self, column_indices: Mapping[str, int], headings: Mapping[int, str]
    ) -> None:
        if self._header.start_index == self._header.body_index:
            if self._source.header_rows is None:
                message = _(
                    "The first row of “{source}” looks like a student and not like headings, so it "
                    "was kept and the columns were named with letters.",
                    source=self._source_label,
                )
                fix = create_fix(_("Use the first row as headings"), {"source": {"header_rows": 1}})
                self._findings.append(
                    Finding(FindingCode.NO_HEADER, Severity.WARNING, message, fixes=(fix,))
                )
            return
        if (
            self._source.header_rows is None
            and self._header.body_index - self._header.start_index > 1
        ):
            message = _(
                "In “{source}”, rows {first} to {last} were read together as the column headings.",
                source=self._source_label,
                first=str(self._grid.row_numbers[self._header.start_index]),
                last=str(self._grid.row_numbers[self._header.body_index - 1]),
            )
            self._findings.append(Finding(FindingCode.SEVERAL_HEADER_ROWS, Severity.INFO, message))
        generated_names = tuple(
            name for name, index in column_indices.items() if name != headings[index]
        )
        if generated_names:
            message = _(
                "In “{source}”, columns with a blank or repeated heading were named {names}.",
                source=self._source_label,
                names=quote_texts(generated_names[:MAX_LISTED_ITEMS]),
            )
            self._findings.append(
                Finding(FindingCode.RENAMED_COLUMNS, Severity.INFO, message, generated_names)
            )

    def _report_uncached_formulas(
        self, column_indices: Mapping[str, int], row_numbers: IntArray
    ) -> None:
        for name, index in column_indices.items():
            if index not in self._grid.uncached_formula_rows:
                continue
            if len(
                uncached_rows := np.intersect1d(
                    self._grid.uncached_formula_rows[index], row_numbers
                )
            ):
                message = ngettext(
                    "{count} formula in “{column}” was saved without its result, so it counts as "
                    "missing. Open “{file}” in Excel and save it again.",
                    "{count} formulas in “{column}” were saved without their results, so they "
                    "count as missing. Open “{file}” in Excel and save it again.",
                    len(uncached_rows),
                    column=name,
                    file=self._layout.file_name,
                )
                addresses = tuple(
                    format_cell_address(index, row_number)
                    for row_number in uncached_rows[:MAX_LISTED_ITEMS]
                )
                self._findings.append(
                    Finding(
                        FindingCode.UNSAVED_FORMULAS, Severity.WARNING, message, (name,), addresses
                    )
                )

    def _create_no_rows_error(self) -> InputError:
        message = _(
            "“{source}” has no rows of students. Check the file, the sheet and the first and last "
            "rows.",
            source=self._source_label,
        )
        return create_input_error(FindingCode.NO_ROWS, message)


def _format_first_row_numbers(row_numbers: IntArray) -> tuple[str, ...]:
    return tuple(map(str, row_numbers[:MAX_LISTED_ITEMS]))


def _fill_down_merged_cells(grid: SheetGrid, column_index: int, row_indices: IntArray) -> RawCells:
    """Return the column's cells at `row_indices`, with a merged value in each row that it spans."""
    merged_ranges = [
        merged_range
        for merged_range in grid.merged_ranges
        if merged_range.first_column == column_index
        and merged_range.last_row > merged_range.first_row
    ]
    if not merged_ranges:
        return grid.columns[column_index].take_rows(row_indices)
    value_row_indices = np.arange(len(grid.row_numbers))
    for merged_range in merged_ranges:
        start_index, end_index = np.searchsorted(
            grid.row_numbers, (merged_range.first_row, merged_range.last_row + 1)
        )
        if (
            row_indices[0] <= start_index < end_index
            and grid.row_numbers[start_index] == merged_range.first_row
        ):
            value_row_indices[start_index:end_index] = start_index
    return grid.columns[column_index].take_rows(value_row_indices[row_indices])
