"""Reads what calamine does not report of an ODS sheet: merged ranges, hidden rows and formats."""

import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta
from typing import Any
from xml.parsers import expat
from zipfile import ZipFile

from engine.tables.number_format import NumberFormat
from engine.tables.readers import limits
from engine.tables.readers.cell_formats import DigitMask, FormattedRows, SheetCellFormat
from engine.tables.readers.sheet_grid import MergedRange

_PERCENTAGE_FORMAT = NumberFormat(is_percentage=True)
_PADDED_NUMBER_PATTERN = re.compile("0[0-9]+")
_DURATION_PATTERN = re.compile(r"(-?)PT([0-9]+)H([0-9]+)M([0-9]+(?:\.[0-9]+)?)S")


def parse_durations(row: Sequence[Any]) -> list[Any]:
    """Return `row` with timedeltas for durations of a day or more, which calamine gives as text."""
    return [
        timedelta(hours=int(match[2]), minutes=int(match[3]), seconds=float(match[4]))
        * (-1 if match[1] else 1)
        if type(value) is str and (match := _DURATION_PATTERN.fullmatch(value))
        else value
        for value in row
    ]


class OdsSheetScan:
    """The result of one pass over the XML of the sheet `sheet_name`."""

    def __init__(self, archive: ZipFile, sheet_name: str) -> None:
        self.merged_ranges: list[MergedRange] = []
        self.hidden_row_numbers: list[int] = []
        self.formatted_rows: FormattedRows = defaultdict(list)
        self.has_times = False
        self._sheet_name, self._is_in_sheet = sheet_name, False
        self._row_numbers, self._column_indices = range(1, 1), range(0)
        self._is_in_number = False
        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler = self._handle_start_element
        parser.CharacterDataHandler = self._handle_text
        with archive.open("content.xml") as stream:
            parser.ParseFile(stream)

    def _handle_start_element(self, tag: str, attributes: dict[str, str]) -> None:
        if tag == "table:table":
            self._is_in_sheet = attributes.get("table:name") == self._sheet_name
            self._is_in_number = False
        elif self._is_in_sheet and tag == "table:table-row":
            row_count = int(attributes.get("table:number-rows-repeated", 1))
            start = self._row_numbers.stop
            self._row_numbers = range(start, min(start + row_count, limits.MAX_ROWS))
            self._column_indices = range(0)
            if attributes.get("table:visibility", "visible") != "visible":
                self.hidden_row_numbers += self._row_numbers
        elif self._is_in_sheet and tag in ("table:table-cell", "table:covered-table-cell"):
            self._handle_cell(attributes)

    def _handle_cell(self, attributes: dict[str, str]) -> None:
        row_number, column_index = self._row_numbers.start, self._column_indices.stop
        column_count = int(attributes.get("table:number-columns-repeated", 1))
        self._column_indices = range(column_index, column_index + column_count)
        row_span = int(attributes.get("table:number-rows-spanned", 1))
        column_span = int(attributes.get("table:number-columns-spanned", 1))
        if row_span * column_span > 1:
            last_row, last_column = row_number + row_span - 1, column_index + column_span - 1
            self.merged_ranges.append(MergedRange(row_number, column_index, last_row, last_column))
        value_type = attributes.get("office:value-type")
        self._is_in_number = value_type == "float"
        self.has_times |= value_type == "time"
        if value_type == "percentage":
            self._record_format(_PERCENTAGE_FORMAT)

    def _handle_text(self, text: str) -> None:
        """Record the padding of a number. An ODS cell holds its displayed text."""
        if self._is_in_number and text[0] == "0" and _PADDED_NUMBER_PATTERN.fullmatch(text):
            self._record_format(DigitMask("0" * len(text)))

    def _record_format(self, cell_format: SheetCellFormat) -> None:
        for column_index in self._column_indices:
            self.formatted_rows[column_index, cell_format] += self._row_numbers
