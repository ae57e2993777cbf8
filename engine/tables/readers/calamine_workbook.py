"""Reads xlsx, xlsm, xls, xlsb and ods workbooks."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from xml.parsers.expat import errors as expat_errors
from zipfile import ZipFile

import numpy as np
from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from engine.core.errors import InputError, create_input_error
from engine.core.finding_codes import FindingCode
from engine.core.messages import _
from engine.tables.readers import limits, ods, xls, xlsx
from engine.tables.readers.cell_formats import apply_cell_formats
from engine.tables.readers.sheet_grid import MergedRange, SheetGrid, build_grid
from engine.tables.readers.workbook import WorkbookFile
from engine.tables.readers.xlsx_formats import read_column_formats, read_formatted_rows
from engine.tables.readers.zip_package import normalize_local_headers
from engine.tables.table import MISSING_CODE, SYNTHETIC_MARK

_ENCRYPTED_STREAM_NAME = "EncryptedPackage".encode("utf-16-le")
_WORKBOOK_STREAM_MARKER = "Book".encode("utf-16-le")[2:]
_ODS_MANIFEST_PATH = "META-INF/manifest.xml"
_XML_BYTES_PER_CELL = 35


class CalamineWorkbookFile(WorkbookFile):
    """A workbook that parses each sheet on first use.

    It holds the file's bytes, so the file may change or be deleted afterwards.
    """

    def __init__(self, path: Path, content: bytes) -> None:
        self.name = path.name
        self._content = content
        self._grid_cache: dict[str, SheetGrid] = {}
        with self._convert_read_errors():
            self._archive = ZipFile(io.BytesIO(content)) if content.startswith(b"PK") else None
            self._validate_container()
            if self._archive:
                self._content = normalize_local_headers(self._archive, content)
            self._sheet_members = xlsx.find_sheet_members(self._archive) if self._archive else {}
            self._calamine_workbook = self._open_calamine_workbook(path)
            self.is_synthetic = bool(self._sheet_members) and SYNTHETIC_MARK in (
                self._calamine_workbook.workbook_properties.keywords or ""
            )
        sheets = [
            sheet
            for sheet in self._calamine_workbook.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet
        ]
        self.sheet_names = tuple(sheet.name for sheet in sheets)
        self.visible_sheet_names = tuple(
            sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible
        )

    def read_grid(self, sheet_name: str) -> SheetGrid:
        if sheet_name not in self._grid_cache:
            with self._convert_read_errors():
                self._grid_cache[sheet_name] = self._parse_sheet(sheet_name)
        return self._grid_cache[sheet_name]

    def estimate_cell_count(self, sheet_name: str) -> int:
        """Return the number of filled cells; for a large xlsx sheet, an estimate from its size."""
        if self._archive and sheet_name in self._sheet_members:
            xml_bytes = self._archive.getinfo(self._sheet_members[sheet_name]).file_size
            if xml_bytes > 5 * limits.BYTES_PER_MB:
                return xml_bytes // _XML_BYTES_PER_CELL
        return super().estimate_cell_count(sheet_name)

    def _open_calamine_workbook(self, path: Path) -> CalamineWorkbook:
        """Open the stored bytes. `path` is read only to diagnose a failure."""
        try:
            return CalamineWorkbook.from_filelike(io.BytesIO(self._content))
        except CalamineError:
            if self._archive is None and path.suffix.lower() == ".xls":
                # calamine raises PasswordError for an xls only if a path tells it the format.
                CalamineWorkbook.from_path(path).close()
            raise

    def _parse_sheet(self, sheet_name: str) -> SheetGrid:
        scan = xlsx.SheetScan()
        if self._archive and sheet_name in self._sheet_members:
            scan = xlsx.scan_sheet(self.name, self._archive, self._sheet_members[sheet_name])
        if scan.is_sparse:
            grid = replace(
                xlsx.stream_sheet(self.name, self._content, sheet_name),
                merged_ranges=(*scan.merged_ranges,),
            )
        else:
            grid = self._parse_dense_sheet(sheet_name)
        if self._archive and (member_path := self._sheet_members.get(sheet_name)):
            formats = read_column_formats(self._archive, member_path)
            formatted_columns = {
                index: replace(cells, number_format=formats.get(index, cells.number_format))
                for index, cells in grid.columns.items()
            }
            hidden_row_numbers = np.array(scan.hidden_row_numbers, np.int32)
            grid = apply_cell_formats(
                replace(grid, columns=formatted_columns, hidden_row_numbers=hidden_row_numbers),
                read_formatted_rows(self._archive, member_path),
            )
        columns = dict(grid.columns)
        for column_index in scan.uncached_formula_rows.keys() & columns.keys():
            uncached_mask = np.isin(grid.row_numbers, scan.uncached_formula_rows[column_index])
            columns[column_index] = columns[column_index].take_rows(
                np.where(uncached_mask, MISSING_CODE, range(len(uncached_mask)))
            )
        return replace(
            grid, columns=columns, uncached_formula_rows=scan.uncached_formula_rows
        ).drop_empty_rows_and_columns()

    def _parse_dense_sheet(self, sheet_name: str) -> SheetGrid:
        is_ods = self._archive is not None and "content.xml" in self._archive.namelist()
        sheet = self._calamine_workbook.get_sheet_by_name(sheet_name, load_merged_cells=not is_ods)
        # iter_rows includes the empty rows above the data, but not the empty columns to its left.
        first_column_index = sheet.start[1] if sheet.start else 0
        rows = sheet.iter_rows(preserve_errors=True)
        if self._archive and is_ods:
            scan = ods.OdsSheetScan(self._archive, sheet_name)
            ods_rows = map(ods.parse_durations, rows) if scan.has_times else rows
            grid = build_grid(self.name, ods_rows, first_column_index)
            return replace(
                apply_cell_formats(grid, scan.formatted_rows),
                merged_ranges=tuple(scan.merged_ranges),
                hidden_row_numbers=np.array(scan.hidden_row_numbers, np.int32),
            )
        grid = build_grid(self.name, rows, first_column_index)
        if self._archive is None:
            sheet_index = self._calamine_workbook.sheet_names.index(sheet_name)
            xls_scan = xls.scan_sheet(self._content, sheet_index)
            grid = replace(
                apply_cell_formats(grid, xls_scan.formatted_rows),
                hidden_row_numbers=np.array(xls_scan.hidden_row_numbers, np.int32),
            )
        merged_ranges = (
            MergedRange(top + 1, left, bottom + 1, right)
            for (top, left), (bottom, right) in sheet.merged_cell_ranges
        )
        return replace(grid, merged_ranges=tuple(merged_ranges))

    def _validate_container(self) -> None:
        """Raise if the ZIP or OLE container is encrypted, too large, or not a workbook."""
        if self._archive is None:
            if _ENCRYPTED_STREAM_NAME in self._content:
                raise PasswordError
            is_workbook = _WORKBOOK_STREAM_MARKER in self._content or len(self._content) % 512 > 0
        else:
            members = self._archive.infolist()
            limits.check_file_size(
                self.name, unpacked_bytes=sum(member.file_size for member in members)
            )
            member_names = self._archive.namelist()
            if _ODS_MANIFEST_PATH in member_names and b"encryption-data" in self._archive.read(
                _ODS_MANIFEST_PATH
            ):
                raise PasswordError
            is_workbook = any(
                name.lower().startswith(("xl/", "xl\\")) for name in member_names
            ) or ("mimetype" in member_names and b"spreadsheet" in self._archive.read("mimetype"))
        if not is_workbook:
            message = _(
                "“{file}” is a compressed folder or a document, not a workbook. Choose an Excel "
                "workbook or a CSV file, extracting it first if it is in a compressed folder.",
                file=self.name,
            )
            raise create_input_error(FindingCode.WRONG_KIND_OF_FILE, message)

    @contextmanager
    def _convert_read_errors(self) -> Iterator[None]:
        """Convert the parsers' exceptions to InputError, or to MemoryError if memory ran out."""
        try:
            yield
        except InputError, KeyboardInterrupt, SystemExit, MemoryError:
            raise
        except PasswordError:
            message = _(
                "“{file}” is protected with a password. Open it in Excel and save a copy without "
                "the password.",
                file=self.name,
            )
            raise create_input_error(FindingCode.PASSWORD_PROTECTED, message) from None
        # A damaged file can fail in any of four libraries, and a Rust panic is a BaseException.
        except BaseException as error:
            if _is_out_of_memory(error):
                raise MemoryError from error
            if "limit exceeded" in str(error).lower():
                raise limits.create_table_size_error(self.name) from None
            raise limits.create_damaged_file_error(self.name) from error


def _is_out_of_memory(error: BaseException | None) -> bool:
    """Return whether `error` is, or was raised while handling, a failed allocation."""
    while error is not None:
        # calamine panics with this text when Python cannot allocate a cell's object, and expat
        # has its own error code.
        if isinstance(error, MemoryError) or str(error).startswith(
            ("PyObject pointer is null", expat_errors.XML_ERROR_NO_MEMORY)
        ):
            return True
        error = error.__context__
    return False
