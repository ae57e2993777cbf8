"""Stores a sheet's cells by column, without its empty rows and columns."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, time, timedelta
from functools import cached_property
from itertools import count, islice, zip_longest
from typing import Any, NamedTuple

import numpy as np
from python_calamine import CellError

from engine.tables.arrays import IntArray
from engine.tables.cells import RawCells
from engine.tables.number_format import NumberFormat
from engine.tables.readers import limits
from engine.tables.table import MISSING_CODE

# Small enough for a chunk to fit the CPU cache and be freed before the garbage collector promotes
# it to an older generation.
_CHUNK_ROW_COUNT = 200
_HOURS_FORMAT = NumberFormat(suffix=" h")


class MergedRange(NamedTuple):
    """A merged range with inclusive bounds. Rows are 1-based as in Excel; columns are 0-based."""

    first_row: int
    first_column: int
    last_row: int
    last_column: int


@dataclass(frozen=True, eq=False)
class SheetGrid:
    """The non-empty rows and columns of a sheet.

    `row_numbers` holds the 1-based sheet row of each grid row. `columns` is keyed by 0-based sheet
    column index.
    """

    row_numbers: IntArray
    columns: Mapping[int, RawCells]
    merged_ranges: tuple[MergedRange, ...] = ()
    # Delimited text only: its separator, and the number of fields in every row, empty or not.
    separator: str | None = None
    field_counts: IntArray | None = None
    # By column index, the row numbers of formulas that were saved without a result.
    uncached_formula_rows: Mapping[int, IntArray] = field(default_factory=dict)
    # Addresses of cells that were dropped because they are far from the table.
    stray_addresses: tuple[str, ...] = ()
    # The rows that a filter or the user has hidden.
    hidden_row_numbers: IntArray = field(default_factory=lambda: np.zeros(0, np.int32))
    # By column index, the row numbers of percentages that were moved to the scale of the rest.
    rescaled_percentage_rows: Mapping[int, IntArray] = field(default_factory=dict)

    @cached_property
    def filled_counts(self) -> IntArray:
        """The number of filled cells in each row."""
        counts = np.zeros(len(self.row_numbers), np.int32)
        for cells in self.columns.values():
            counts += cells.codes != MISSING_CODE
        return counts

    def get_row_texts(self, row_index: int) -> dict[int, str]:
        """Return the stripped text of the row's filled cells, by column index."""
        texts = (
            (column_index, cells.get_text(row_index))
            for column_index, cells in self.columns.items()
        )
        return {column_index: text.strip() for column_index, text in texts if text}

    def take_rows(self, row_indices: IntArray) -> SheetGrid:
        """Return the rows at `row_indices`, without the columns that become empty."""
        columns = {
            column_index: cells.take_rows(row_indices)
            for column_index, cells in self.columns.items()
        }
        return replace(
            self, row_numbers=self.row_numbers[row_indices], columns=columns
        ).drop_empty_rows_and_columns()

    def drop_empty_rows_and_columns(self) -> SheetGrid:
        grid = replace(
            self,
            columns={index: cells for index, cells in self.columns.items() if len(cells.texts)},
        )
        return (
            grid if grid.filled_counts.all() else grid.take_rows(np.flatnonzero(grid.filled_counts))
        )


def format_column_letters(column_index: int) -> str:
    """Return Excel's letters for the 0-based `column_index`."""
    prefix = format_column_letters(column_index // 26 - 1) if column_index >= 26 else ""
    return prefix + chr(ord("A") + column_index % 26)


def parse_column_letters(column_letters: str) -> int:
    """Return the 0-based column index for Excel's upper-case `column_letters`."""
    digits = [ord(letter) - 64 for letter in reversed(column_letters)]
    return sum(int(digit * 26**exponent) for exponent, digit in enumerate(digits)) - 1


def format_cell_address(column_index: int, row_number: int) -> str:
    return f"{format_column_letters(column_index)}{row_number}"


def build_grid(
    file_name: str,
    rows: Iterable[Sequence[Any]],
    first_column_index: int = 0,
    *,
    is_all_text: bool = False,
) -> SheetGrid:
    """Build a grid from `rows`, which start at row number 1 and hold "" for an empty cell.

    Raises InputError if the grid exceeds the size limits.
    """
    builders: defaultdict[int, _RawCellsBuilder] = defaultdict(_RawCellsBuilder)
    filled_rows = (
        (row_number, row)
        for row_number, row in enumerate(rows, 1)
        if any(row) or row.count("") < len(row)
    )
    row_number_chunks: list[IntArray] = [np.zeros(0, np.int32)]
    row_count = 0
    while chunk := list(islice(filled_rows, _CHUNK_ROW_COUNT)):
        row_numbers, row_values = zip(*chunk, strict=True)
        for column_index, column in enumerate(
            zip_longest(*row_values, fillvalue=""), first_column_index
        ):
            if column_index in builders or column.count("") < len(column):
                builders[column_index].add_chunk(
                    row_count, column if is_all_text else _make_values_hashable(column)
                )
                limits.check_table_size(file_name, row_count + len(chunk), len(builders))
        row_count += len(chunk)
        row_number_chunks.append(np.array(row_numbers, np.int32))
    cells = {
        column_index: builders.pop(column_index).build_cells(row_count, is_all_text)
        for column_index in sorted(builders)
    }
    return SheetGrid(np.concatenate(row_number_chunks), cells).drop_empty_rows_and_columns()


class _RawCellsBuilder:
    """Dictionary-encodes a column chunk by chunk, so that each distinct value is stored once."""

    def __init__(self) -> None:
        self._code_by_value: defaultdict[Any, int] = defaultdict(
            count().__next__, {"": MISSING_CODE}
        )
        self._chunks: list[tuple[int, IntArray]] = []

    def add_chunk(self, start_index: int, values: Sequence[Any]) -> None:
        codes = np.fromiter(map(self._code_by_value.__getitem__, values), np.int32, len(values))
        self._chunks.append((start_index, codes))

    def build_cells(self, row_count: int, is_all_text: bool) -> RawCells:
        codes = np.full(row_count, MISSING_CODE, np.int32)
        for start_index, chunk in self._chunks:
            codes[start_index : start_index + len(chunk)] = chunk
        values = list(self._code_by_value)[1:]
        if is_all_text:
            return RawCells.from_codes(codes, values)
        has_durations = timedelta in map(type, values)
        if has_durations:
            values = list(map(_convert_duration_to_hours, values))
        native_numbers = np.array(
            [value if type(value) in (float, int) else np.nan for value in values], float
        )
        cells = RawCells.from_codes(codes, list(map(_format_native_value, values)), native_numbers)
        return replace(cells, number_format=_HOURS_FORMAT) if has_durations else cells


def _convert_duration_to_hours(value: Any) -> Any:
    """Return a duration in hours, and any other value unchanged. A time counts from midnight."""
    if type(value) is time:
        value = datetime.combine(datetime.min, value) - datetime.min
    return round(value.total_seconds(), 3) / 3600 if type(value) is timedelta else value


def _make_values_hashable(values: Sequence[Any]) -> Sequence[Any]:
    """Replace error cells, which are unhashable, and Booleans, which equal 0 and 1, by text."""
    if {bool, CellError}.isdisjoint(map(type, values)):
        return values
    return [
        value.value
        if type(value) is CellError
        else str(value).upper()
        if type(value) is bool
        else value
        for value in values
    ]


def _format_native_value(value: Any) -> str:
    if type(value) is float:
        return str(int(value)) if value.is_integer() and abs(value) < 1e18 else f"{value:.15g}"
    if isinstance(value, datetime):
        return str(value.date()) if value.time() == time() else value.isoformat(" ", "seconds")
    return str(value)
