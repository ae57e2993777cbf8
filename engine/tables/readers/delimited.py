"""Reads delimited text in the encodings and with the separators that Excel writes."""

import csv
import io
import re
from array import array
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from engine.core.errors import InputError, create_input_error
from engine.core.finding_codes import FindingCode
from engine.core.messages import _
from engine.tables.parsing.numbers import detect_number_format
from engine.tables.readers import limits
from engine.tables.readers.sheet_grid import SheetGrid, build_grid
from engine.tables.readers.text_file import SAMPLE_CHARACTER_COUNT, TextFile

# On a tie the earlier separator is chosen: a comma is the most likely to be part of a value.
SEPARATORS = "\t;|,"
_SAMPLE_ROW_COUNT = 200
_DECLARED_SEPARATOR_PATTERN = re.compile(r'"?sep=(.)"?[;,\t]*(?=[\r\n])', re.IGNORECASE)


class DelimitedFile(TextFile):
    """A text file with one row on each line."""

    def _parse_text(self, text: str, separator: str | None) -> SheetGrid:
        return _DelimitedParser(self.name, text).parse_grid(separator)


class _DelimitedParser:
    """Splits decoded text into cells."""

    def __init__(self, name: str, text: str) -> None:
        self.name = name
        self._sample_text = text[:SAMPLE_CHARACTER_COUNT]
        self._declared_separator = None
        if declaration := _DECLARED_SEPARATOR_PATTERN.match(text):
            # Excel applies the "sep=" line and does not count it as a row.
            self._declared_separator, text = (
                declaration[1],
                text[declaration.end() :].lstrip("\r\n"),
            )
        self._content = text.encode().replace(b"\0", b"")  # Fixed-width exports pad with NUL.

    def parse_grid(self, separator: str | None) -> SheetGrid:
        """Return the cells split at `separator`; None means the declared or detected one."""
        separator = (
            separator or self._declared_separator or max(SEPARATORS, key=self._score_separator)
        )
        if separator in '"\r\n':
            message = _("A quotation mark or a line break cannot separate columns.")
            raise create_input_error(FindingCode.BAD_SEPARATOR, message)
        field_counts = array("i")
        grid = build_grid(self.name, self._iter_rows(separator, field_counts), is_all_text=True)
        return replace(grid, separator=separator, field_counts=np.array(field_counts))

    def _score_separator(self, separator: str) -> float:
        """Return the share of sample rows that have the modal field count under `separator`."""
        try:
            reader = csv.reader(io.StringIO(self._sample_text, newline=""), delimiter=separator)
            rows = [row for row in islice(reader, _SAMPLE_ROW_COUNT) if row]
        except csv.Error:
            return 0
        width_frequencies = Counter(len(row) for row in rows if len(row) > 1)
        if not width_frequencies:
            return 0
        modal_width = max(width_frequencies, key=lambda width: (width_frequencies[width], width))
        if separator == "," and _is_single_column_with_commas(rows):
            return -1
        return width_frequencies[modal_width] / len(rows)

    def _open_text_stream(self) -> io.TextIOWrapper:
        return io.TextIOWrapper(io.BytesIO(self._content), "utf-8", newline="")

    def _iter_rows(self, separator: str, field_counts: array[int]) -> Iterator[list[str]]:
        """Yield the fields of each row, and append their number to `field_counts`."""
        reader = csv.reader(self._open_text_stream(), delimiter=separator, skipinitialspace=True)
        try:
            for row in reader:
                field_counts.append(len(row))
                if len(row) > 4 * limits.MAX_COLUMNS or len(field_counts) > 2 * limits.MAX_ROWS:
                    raise limits.create_table_size_error(self.name)
                yield row
        except csv.Error:
            raise self._create_unclosed_quote_error(len(field_counts) + 1) from None
        if reader.line_num > len(field_counts):
            self._check_quotes(separator)

    def _check_quotes(self, separator: str) -> None:
        """Raise InputError for an unclosed quote, which would merge later rows into one cell.

        A correctly quoted cell may span lines.
        """
        reader = csv.reader(
            self._open_text_stream(), delimiter=separator, skipinitialspace=True, strict=True
        )
        for row_number in range(1, len(self._content)):
            previous_line_number = reader.line_num
            try:
                if next(reader, None) is None:
                    return
            except csv.Error:
                if reader.line_num > previous_line_number + 1:
                    raise self._create_unclosed_quote_error(row_number) from None

    def _create_unclosed_quote_error(self, row_number: int) -> InputError:
        message = _(
            "In “{file}”, a cell in row {row} does not end where it should, probably because a "
            "quotation mark is never closed. Correct that row, or export the file again.",
            file=self.name,
            row=str(row_number),
        )
        return create_input_error(FindingCode.UNCLOSED_QUOTE, message)


def _is_single_column_with_commas(rows: list[list[str]]) -> bool:
    """Return whether the commas in `rows` are part of the values of a single column.

    Excel does not quote commas when its list separator is a semicolon.
    """
    lines = [",".join(row) for row in rows if len(row) > 1]
    has_digits = [bool(re.search("[0-9]", line)) for line in lines]
    if len(rows[0]) > 1 or (not has_digits[0] and sum(has_digits) > len(lines) / 2):
        return False  # There is a header row, possibly below a title.
    single_value_count = sum(", " in line or bool(detect_number_format(line)) for line in lines)
    return single_value_count >= 0.8 * len(lines)
