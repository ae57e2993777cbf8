"""Reads what calamine does not report of an xls (BIFF) sheet: hidden rows and number formats."""

import io
import struct
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from olefile import OleFileIO

from engine.tables.readers.cell_formats import (
    BUILT_IN_FORMAT_CODES,
    FormattedRows,
    SheetCellFormat,
    parse_format_code,
)

# Record types, named as in [MS-XLS].
_BOF, _EOF, _BOUND_SHEET, _FORMAT, _XF = 0x0809, 0x000A, 0x0085, 0x041E, 0x00E0
_ROW, _MUL_RK = 0x0208, 0x00BD
# Number, RK and Formula, which all start with the row, the column and the style index.
_NUMBER_RECORD_TYPES = frozenset((0x0203, 0x027E, 0x0006))
_BIFF8_VERSION = b"\x00\x06"
_HIDDEN_ROW_FLAG = 0x20
_RECORD_HEADER_STRUCT = struct.Struct("<HH")
_CELL_STRUCT = struct.Struct("<HHH")


@dataclass
class XlsSheetScan:
    """The result of one pass over a sheet's records."""

    hidden_row_numbers: list[int] = field(default_factory=list)
    formatted_rows: FormattedRows = field(default_factory=lambda: defaultdict(list))


def scan_sheet(content: bytes, sheet_index: int) -> XlsSheetScan:
    """Scan the sheet at `sheet_index`, which counts sheets of every type."""
    with OleFileIO(io.BytesIO(content)) as container:
        stream = container.openstream("Workbook" if container.exists("Workbook") else "Book").read()
    sheet_offsets, formats = _read_globals(stream)
    scan = XlsSheetScan()
    for record_type, data in _iter_records(stream, sheet_offsets[sheet_index]):
        if record_type == _ROW and data[12] & _HIDDEN_ROW_FLAG:
            scan.hidden_row_numbers.append(int.from_bytes(data[:2], "little") + 1)
        elif formats and record_type in _NUMBER_RECORD_TYPES:
            row_index, column_index, style_index = _CELL_STRUCT.unpack_from(data)
            if style_index in formats:
                scan.formatted_rows[column_index, formats[style_index]].append(row_index + 1)
        elif formats and record_type == _MUL_RK:
            row_index, first_index, _style_index = _CELL_STRUCT.unpack_from(data)
            styles = struct.iter_unpack("<H4x", data[4:-2])
            for column_index, (style_index,) in enumerate(styles, first_index):
                if style_index in formats:
                    scan.formatted_rows[column_index, formats[style_index]].append(row_index + 1)
    return scan


def _read_globals(stream: bytes) -> tuple[list[int], dict[int, SheetCellFormat]]:
    """Return the offset of each sheet in `stream`, and the formats by style index."""
    is_biff8 = stream[4:6] == _BIFF8_VERSION
    sheet_offsets, format_ids, format_codes = [], [], dict(BUILT_IN_FORMAT_CODES)
    for record_type, data in _iter_records(stream, 0):
        if record_type == _BOUND_SHEET:
            sheet_offsets.append(int.from_bytes(data[:4], "little"))
        elif record_type == _XF:
            format_ids.append(str(int.from_bytes(data[2:4], "little")))
        elif record_type == _FORMAT:
            encoding = "utf-16-le" if is_biff8 and data[4] & 1 else "latin-1"
            format_code = data[5 if is_biff8 else 3 :].decode(encoding, "replace")
            format_codes[str(int.from_bytes(data[:2], "little"))] = format_code
    return sheet_offsets, {
        style_index: cell_format
        for style_index, format_id in enumerate(format_ids)
        if (cell_format := parse_format_code(format_codes.get(format_id, "")))
    }


def _iter_records(stream: bytes, offset: int) -> Iterator[tuple[int, bytes]]:
    """Yield the type and data of the records of the substream at `offset`, without charts."""
    depth = 0
    while offset + 4 <= len(stream):
        record_type, size = _RECORD_HEADER_STRUCT.unpack_from(stream, offset)
        offset += 4 + size
        if record_type == _BOF:
            depth += 1
        elif record_type == _EOF:
            if (depth := depth - 1) <= 0:
                return
        elif depth == 1:
            yield record_type, stream[offset - size : offset]
