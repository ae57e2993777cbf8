"""Size limits of source files, which stop a read before memory runs out, and read errors."""

from engine.core.errors import InputError, create_input_error
from engine.core.finding_codes import FindingCode
from engine.core.messages import _

MAX_ROWS = 2_000_000
MAX_COLUMNS = 5_000
MAX_CELLS = 50_000_000
MAX_FILE_MB = 500
MAX_UNPACKED_MB = 2_500
BYTES_PER_MB = 1_000_000


def check_table_size(file_name: str, row_count: int, column_count: int) -> None:
    """Raise InputError if the table exceeds MAX_ROWS, MAX_COLUMNS or MAX_CELLS."""
    if row_count > MAX_ROWS or column_count > MAX_COLUMNS or row_count * column_count > MAX_CELLS:
        raise create_table_size_error(file_name)


def create_table_size_error(file_name: str) -> InputError:
    message = _(
        "“{file}” is too large. A table can have up to {rows} rows, {columns} columns and {cells} "
        "cells. Remove the rows or columns that the study does not need, and any stray cell far "
        "from the table.",
        file=file_name,
        rows=MAX_ROWS,
        columns=MAX_COLUMNS,
        cells=MAX_CELLS,
    )
    return create_input_error(FindingCode.TABLE_TOO_LARGE, message)


def create_damaged_file_error(file_name: str) -> InputError:
    message = _(
        "“{file}” is damaged or incomplete. Open it in Excel and save it again, or ask for a new "
        "copy.",
        file=file_name,
    )
    return create_input_error(FindingCode.DAMAGED_FILE, message)


def check_file_size(file_name: str, disk_bytes: int = 0, unpacked_bytes: int = 0) -> None:
    """Raise InputError if the file exceeds MAX_FILE_MB or, decompressed, MAX_UNPACKED_MB."""
    if disk_bytes > MAX_FILE_MB * BYTES_PER_MB or unpacked_bytes > MAX_UNPACKED_MB * BYTES_PER_MB:
        message = _(
            "“{file}” is too large. A file can take up to {size} MB, and a workbook up to "
            "{unpacked} MB once unpacked. Save a copy with only the sheets, rows and columns that "
            "the study needs.",
            file=file_name,
            size=MAX_FILE_MB,
            unpacked=MAX_UNPACKED_MB,
        )
        raise create_input_error(FindingCode.FILE_TOO_LARGE, message)
