"""The provenance of a table: source layouts, excluded rows and join statistics."""

from dataclasses import dataclass

from engine.core.messages import Message


@dataclass(frozen=True)
class SourceLayout:
    """The position of a table in its source file, whether detected or configured."""

    file_name: str
    sheet_names: tuple[str, ...]  # empty for delimited text
    sheet_name: str | None
    separator: str | None  # delimited text only
    first_row: int  # the header's first row, or the first data row where there is no header
    header_row_count: int
    last_row: int
    column_names: tuple[str, ...]
    row_count: int
    # Set by the sample generator in the workbook's properties, so that copies keep it.
    is_synthetic: bool = False


@dataclass(frozen=True)
class ExcludedRows:
    """Rows excluded for one reason. Committee reports show `reason`, so it quotes no cells."""

    code: str
    reason: Message
    row_count: int
    # True for students' rows; false for titles, headers, totals, notes and empty rows.
    is_student_data: bool
    # The addresses of the first few rows, shown only to the officer.
    row_addresses: tuple[str, ...] = ()


@dataclass(frozen=True)
class JoinReport:
    """The row counts of one join, with examples of the keys that did not match."""

    matched_count: int
    unmatched_count: int  # rows of the left table with no match
    unused_count: int  # rows of the right table with no match
    unmatched_keys: tuple[str, ...] = ()  # the first few, shown only to the officer
    unused_keys: tuple[str, ...] = ()
