"""Reads what calamine does not report: an xlsx sheet's extent, hidden rows and formulas."""

import io
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any
from xml.etree import ElementTree
from zipfile import ZipFile

import numpy as np

from engine.core.warning_filters import ignore_data_warnings
from engine.tables.arrays import IntArray
from engine.tables.cells import MAX_LISTED_ITEMS
from engine.tables.readers import limits
from engine.tables.readers.sheet_grid import (
    MergedRange,
    SheetGrid,
    build_grid,
    format_cell_address,
    parse_column_letters,
)
from engine.tables.readers.zip_package import convert_strict_package

_CHUNK_BYTES = 4 * limits.BYTES_PER_MB
# calamine allocates a sheet's whole bounding rectangle, including the empty cells.
_DENSE_CELL_BUDGET = 5_000_000
_MULTI_LETTER_COLUMN_PATTERN = re.compile(rb' r="([A-Z]{2,3})\d+"[^>/]*>')
_ROW_NUMBER_PATTERN = re.compile(rb'row [^>]*?\br="(\d+)"')
_HIDDEN_ATTRIBUTE_PATTERN = re.compile(rb' hidden="(?:1|true)"')
_ROW_TAG_PATTERN = re.compile(rb'<(?:\w+:)?row [^>]*?\br="(\d+)"')
_MERGED_RANGE_PATTERN = re.compile(rb'mergeCell ref="([A-Z]+)(\d+):([A-Z]+)(\d+)"')
_FORMULA_PATTERN = re.compile(
    rb' r="([A-Z]+)(\d+)"([^>]*)>\s*<(?:\w+:)?f\b[^>]*?(?:/>|>[^<]*</[^>]*>)'
    rb"\s*(?:<(?:\w+:)?v>([^<]*))?"
)


@dataclass
class SheetScan:
    """The result of one regular-expression pass over a sheet's XML."""

    value_count: int = 0
    last_row: int = 0
    column_count: int = 26
    merged_ranges: list[MergedRange] = field(default_factory=list)
    hidden_row_numbers: list[int] = field(default_factory=list)
    uncached_formula_rows: dict[int, IntArray] = field(default_factory=dict)

    @property
    def is_sparse(self) -> bool:
        """Whether the bounding rectangle is too large, or too empty, to allocate."""
        max_cell_count = min(max(_DENSE_CELL_BUDGET, 30 * self.value_count), limits.MAX_CELLS)
        return self.last_row * self.column_count > max_cell_count


def find_sheet_members(archive: ZipFile) -> dict[str, str]:
    """Return the archive path of each sheet by sheet name; empty if `archive` is not an xlsx."""
    if "xl/workbook.xml" not in archive.namelist():
        return {}
    relationships = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {element.get("Id"): element.get("Target", "") for element in relationships}
    member_paths = {}
    for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet"):
        relationship_id = next((value for key, value in sheet.items() if key.endswith("}id")), None)
        member_path = "xl/" + targets.get(relationship_id, "").removeprefix("/").removeprefix("xl/")
        if member_path in archive.namelist():
            member_paths[sheet.get("name", "")] = member_path
    return member_paths


def scan_sheet(file_name: str, archive: ZipFile, member_path: str) -> SheetScan:
    """Scan the sheet at `member_path`. Raise InputError if it has more than MAX_CELLS values."""
    scan = SheetScan()
    rows_without_result: defaultdict[bytes, list[int]] = defaultdict(list)
    rows_with_zero_result: defaultdict[bytes, list[int]] = defaultdict(list)
    # Some programs save 0 for every formula and ask Excel to calculate on opening.
    are_zeros_placeholders = b"fullCalcOnLoad" in archive.read("xl/workbook.xml")
    for xml in iter_row_aligned_chunks(archive, member_path):
        scan.value_count += (xml.count(b"v>") + xml.count(b"is>")) // 2
        if scan.value_count > limits.MAX_CELLS:
            raise limits.create_table_size_error(file_name)
        last_value_offset = max(xml.rfind(b"v>"), xml.rfind(b"is>"), 0)
        if row_match := _ROW_NUMBER_PATTERN.match(
            xml, max(xml.rfind(b"row ", 0, last_value_offset), 0)
        ):
            scan.last_row = max(scan.last_row, int(row_match[1]))
        for letters in set(_MULTI_LETTER_COLUMN_PATTERN.findall(xml)):
            scan.column_count = max(scan.column_count, parse_column_letters(letters.decode()) + 1)
        for left, top, right, bottom in _MERGED_RANGE_PATTERN.findall(xml):
            first_column = parse_column_letters(left.decode())
            last_column = parse_column_letters(right.decode())
            scan.merged_ranges.append(MergedRange(int(top), first_column, int(bottom), last_column))
        for hidden_match in _HIDDEN_ATTRIBUTE_PATTERN.finditer(xml):
            tag_offset = max(xml.rfind(b"<", 0, hidden_match.start()), 0)
            if row_match := _ROW_TAG_PATTERN.match(xml, tag_offset):
                scan.hidden_row_numbers.append(int(row_match[1]))
        if b"<f" in xml or b":f" in xml:
            for letters, row_number, attributes, value in _FORMULA_PATTERN.findall(xml):
                if not value and b't="str"' not in attributes:
                    rows_without_result[letters].append(int(row_number))
                elif are_zeros_placeholders := are_zeros_placeholders and value == b"0":
                    rows_with_zero_result[letters].append(int(row_number))
    for letters in {*rows_without_result, *rows_with_zero_result}:
        row_numbers = rows_without_result[letters]
        if are_zeros_placeholders:
            row_numbers += rows_with_zero_result[letters]
        if row_numbers:
            column_index = parse_column_letters(letters.decode())
            scan.uncached_formula_rows[column_index] = np.array(row_numbers)
    return scan


def stream_sheet(file_name: str, content: bytes, sheet_name: str) -> SheetGrid:
    """Read a sheet row by row with openpyxl: slow, but a distant stray cell costs no memory."""
    import openpyxl

    stray_addresses: list[str] = []

    def iter_rows(worksheet: Any) -> Iterator[list[Any]]:
        for row_number, row in enumerate(worksheet.iter_rows(values_only=True), 1):
            cells_past_limit = enumerate(row[limits.MAX_COLUMNS :], limits.MAX_COLUMNS)
            stray_addresses.extend(
                format_cell_address(column_index, row_number)
                for column_index, value in cells_past_limit
                if value is not None
            )
            if len(stray_addresses) > MAX_LISTED_ITEMS:
                raise limits.create_table_size_error(file_name)
            yield ["" if value is None else value for value in row[: limits.MAX_COLUMNS]]

    content = convert_strict_package(content)
    with ignore_data_warnings():
        workbook = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        worksheet: Any = workbook[sheet_name]
        worksheet.reset_dimensions()
        grid = build_grid(file_name, iter_rows(worksheet))
    return replace(grid, stray_addresses=tuple(stray_addresses))


def iter_row_aligned_chunks(archive: ZipFile, member_path: str) -> Iterator[bytes]:
    """Yield the XML of the sheet at `member_path` in chunks that end with a complete row."""
    remainder = b""
    with archive.open(member_path) as stream:
        while chunk := stream.read(_CHUNK_BYTES):
            xml = remainder + chunk
            end_offset = xml.rfind(b"row>") + 4 if b"row>" in xml else len(xml)
            yield xml[:end_offset]
            remainder = xml[end_offset:]
    yield remainder
