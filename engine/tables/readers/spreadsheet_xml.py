"""Reads XML Spreadsheet 2003 (SpreadsheetML) workbooks."""

import math
import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Any, NoReturn
from xml.parsers import expat

import numpy as np

from engine.tables.readers import limits
from engine.tables.readers.cell_formats import (
    FormattedRows,
    apply_cell_formats,
    parse_format_code,
)
from engine.tables.readers.sheet_grid import MergedRange, SheetGrid, build_grid
from engine.tables.readers.workbook import WorkbookFile

_NAMED_FORMAT_CODES = {"Percent": "0.00%"}
_DURATION_FORMAT_PATTERN = re.compile(r"\[(h+|m+|s+)\]", re.IGNORECASE)
_SERIAL_EPOCH = datetime(1899, 12, 31)
# Excel counts 29 February 1900, which did not exist.
_FIRST_DAY_AFTER_LEAP_ERROR = datetime(1900, 3, 1)


@dataclass
class _XmlSheet:
    is_visible: bool = True
    # By row number, the values by column index.
    rows: dict[int, dict[int, Any]] = field(default_factory=dict)
    merged_ranges: list[MergedRange] = field(default_factory=list)
    hidden_row_numbers: list[int] = field(default_factory=list)
    formatted_rows: FormattedRows = field(default_factory=lambda: defaultdict(list))
    uncached_formula_rows: dict[int, list[int]] = field(default_factory=dict)


class SpreadsheetXmlFile(WorkbookFile):
    """A parsed workbook. The constructor raises InputError if `content` is not well-formed."""

    def __init__(self, name: str, content: bytes) -> None:
        self.name = name
        handler = _WorkbookHandler(name)
        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler = handler.handle_start_element
        parser.EndElementHandler = handler.handle_end_element
        parser.CharacterDataHandler = handler.handle_text
        # expat loads no external resource by itself, and the format declares no entities.
        parser.EntityDeclHandler = parser.SkippedEntityHandler = _reject_entity
        try:
            parser.Parse(content.removeprefix(b"\xef\xbb\xbf").lstrip(), True)
        except (expat.ExpatError, ValueError, LookupError) as error:
            raise limits.create_damaged_file_error(name) from error
        self.sheet_names = tuple(handler.sheets)
        self.visible_sheet_names = tuple(
            sheet_name for sheet_name, sheet in handler.sheets.items() if sheet.is_visible
        )
        self._grids = {
            sheet_name: _build_sheet_grid(name, sheet)
            for sheet_name, sheet in handler.sheets.items()
        }

    def read_grid(self, sheet_name: str) -> SheetGrid:
        return self._grids[sheet_name]


class _WorkbookHandler:
    """Collects the sheets from expat's events. Namespace prefixes are ignored."""

    def __init__(self, file_name: str) -> None:
        self.sheets: dict[str, _XmlSheet] = {}
        self._file_name = file_name
        self._sheet = _XmlSheet()
        self._open_tags: list[str] = [""]
        self._format_codes: dict[str, str] = {}
        self._column_styles: dict[int, str] = {}
        self._style_id = self._row_style_id = self._data_type = ""
        self._row_number = self._last_row_number = 0
        self._column_index = self._last_column_index = -1
        self._has_uncached_formula = False
        # The text of the open `Data` element of a cell, or None outside one.
        self._text_parts: list[str] | None = None

    def handle_start_element(self, name: str, prefixed_attributes: dict[str, str]) -> None:
        tag, parent_tag = name.rpartition(":")[2], self._open_tags[-1]
        self._open_tags.append(tag)
        attributes = {key.rpartition(":")[2]: value for key, value in prefixed_attributes.items()}
        match parent_tag, tag:
            case "Row", "Cell":
                self._start_cell(attributes)
            case "Cell", "Data":
                self._data_type, self._text_parts = attributes.get("Type", ""), []
                self._has_uncached_formula = False
            case "Table", "Row":
                self._start_row(attributes)
            case "Table", "Column":
                self._move_to_column(attributes, "Span")
                column_indices = range(self._column_index, self._last_column_index + 1)
                self._column_styles |= dict.fromkeys(column_indices, attributes.get("StyleID", ""))
            case "Workbook", "Worksheet":
                sheet_name = attributes.get("Name", "")
                if not sheet_name or sheet_name in self.sheets:
                    sheet_name = f"{sheet_name} ({len(self.sheets) + 1})".strip()
                self._sheet = self.sheets[sheet_name] = _XmlSheet()
                self._column_styles, self._last_row_number, self._last_column_index = {}, 0, -1
            case "Styles", "Style":
                self._style_id = attributes.get("ID", "")
                parent_code = self._format_codes.get(attributes.get("Parent", ""), "")
                self._format_codes[self._style_id] = parent_code
            case "Style", "NumberFormat":
                code = attributes.get("Format", "")
                self._format_codes[self._style_id] = _NAMED_FORMAT_CODES.get(code, code)

    def handle_text(self, text: str) -> None:
        if self._text_parts is not None:
            self._text_parts.append(text)
        elif self._open_tags[-1] == "Visible" and "Hidden" in text:
            self._sheet.is_visible = False

    def handle_end_element(self, _name: str) -> None:
        tag, sheet = self._open_tags.pop(), self._sheet
        if tag == "Data" and self._text_parts is not None:
            format_code = self._format_codes.get(self._style_id, "")
            value = _parse_value("".join(self._text_parts), self._data_type, format_code)
            sheet.rows.setdefault(self._row_number, {})[self._column_index] = value
            if type(value) is float and (cell_format := parse_format_code(format_code)):
                sheet.formatted_rows[self._column_index, cell_format].append(self._row_number)
            self._text_parts = None
        elif tag == "Cell" and self._has_uncached_formula:
            sheet.uncached_formula_rows.setdefault(self._column_index, []).append(self._row_number)

    def _start_row(self, attributes: dict[str, str]) -> None:
        self._row_number = int(attributes.get("Index", self._last_row_number + 1))
        if self._row_number <= self._last_row_number:
            raise ValueError(f"Row Index {self._row_number} is not ascending")
        self._last_row_number = self._row_number + int(attributes.get("Span", 0))
        limits.check_table_size(self._file_name, self._last_row_number, 1)
        self._last_column_index, self._row_style_id = -1, attributes.get("StyleID", "")
        if attributes.get("Hidden") == "1":
            self._sheet.hidden_row_numbers.append(self._row_number)

    def _start_cell(self, attributes: dict[str, str]) -> None:
        self._move_to_column(attributes, "MergeAcross")
        last_row = self._row_number + int(attributes.get("MergeDown", 0))
        if last_row > self._row_number or self._last_column_index > self._column_index:
            self._sheet.merged_ranges.append(
                MergedRange(self._row_number, self._column_index, last_row, self._last_column_index)
            )
        self._style_id = (
            attributes.get("StyleID")
            or self._row_style_id
            or self._column_styles.get(self._column_index, "")
        )
        self._has_uncached_formula = "Formula" in attributes

    def _move_to_column(self, attributes: dict[str, str], span_key: str) -> None:
        self._column_index = int(attributes.get("Index", self._last_column_index + 2)) - 1
        if self._column_index <= self._last_column_index:
            raise ValueError(f"Cell Index {self._column_index + 1} is not ascending")
        self._last_column_index = self._column_index + int(attributes.get(span_key, 0))
        if self._last_column_index >= 4 * limits.MAX_COLUMNS:
            raise limits.create_table_size_error(self._file_name)


def _reject_entity(entity_name: str, *_declaration: object) -> NoReturn:
    raise ValueError(f"entity {entity_name!r} is not allowed")


def _parse_value(text: str, data_type: str, format_code: str) -> Any:
    """Return the value of a `Data` element, or `text` if it is not valid for `data_type`."""
    is_duration = "[" in format_code and _DURATION_FORMAT_PATTERN.search(format_code)
    try:
        if data_type == "Number" and math.isfinite(number := float(text)):
            return timedelta(days=number) if is_duration else number
        if data_type == "DateTime":
            timestamp = datetime.fromisoformat(text.strip()).replace(tzinfo=None)
            if is_duration:
                leap_day = timedelta(days=timestamp >= _FIRST_DAY_AFTER_LEAP_ERROR)
                return timestamp - _SERIAL_EPOCH + leap_day
            return timestamp.time() if timestamp.date() == _SERIAL_EPOCH.date() else timestamp
    except ValueError, OverflowError:
        return text
    return text == "1" if data_type == "Boolean" and text in ("0", "1") else text


def _build_sheet_grid(file_name: str, sheet: _XmlSheet) -> SheetGrid:
    rows = (sheet.rows.get(number, {}) for number in range(1, max(sheet.rows, default=0) + 1))
    grid = build_grid(
        file_name,
        ([row.get(index, "") for index in range(max(row, default=-1) + 1)] for row in rows),
    )
    return replace(
        apply_cell_formats(grid, sheet.formatted_rows),
        merged_ranges=tuple(sheet.merged_ranges),
        hidden_row_numbers=np.array(sheet.hidden_row_numbers, np.int32),
        uncached_formula_rows={
            index: np.array(row_numbers)
            for index, row_numbers in sheet.uncached_formula_rows.items()
        },
    )
