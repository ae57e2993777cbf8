"""Reads the number formats of an xlsx sheet's cells."""

import re
from collections import Counter, defaultdict
from xml.etree import ElementTree
from zipfile import ZipFile

from engine.tables.number_format import NumberFormat
from engine.tables.readers import limits
from engine.tables.readers.cell_formats import (
    BUILT_IN_FORMAT_CODES,
    DigitMask,
    FormattedRows,
    SheetCellFormat,
    parse_format_code,
)
from engine.tables.readers.sheet_grid import parse_column_letters
from engine.tables.readers.xlsx import iter_row_aligned_chunks

_STYLES_PATH = "xl/styles.xml"
_SAMPLE_BYTES = limits.BYTES_PER_MB
_CELL_PATTERN = re.compile(rb' r="([A-Z]+)\d+"([^>/]*)>(?:<f[^>]*>(?:[^<]*</f>)?)?<(?:\w+:)?v>')
_ADDRESS_PATTERN = re.compile(rb'<[^>]*? r="([A-Z]+)(\d+)"')
_STYLE_INDEX_PATTERN = re.compile(rb' s="(\d+)"')
_TEXT_CELL_PATTERN = re.compile(rb' t="[^n]')


def read_column_formats(archive: ZipFile, member_path: str) -> dict[int, NumberFormat]:
    """Return, by column index, the format of most numbers in the sheet's first `_SAMPLE_BYTES`.

    A column whose numbers are neither percentages nor amounts of money has no entry.
    """
    formats_by_style_index = {
        style_index: cell_format
        for style_index, cell_format in _read_style_formats(archive).items()
        if isinstance(cell_format, NumberFormat)
    }
    if not formats_by_style_index:
        return {}
    with archive.open(member_path) as stream:
        xml = stream.read(_SAMPLE_BYTES)
    format_counts: defaultdict[bytes, Counter[NumberFormat | None]] = defaultdict(Counter)
    for (letters, attributes), cell_count in Counter(_CELL_PATTERN.findall(xml)).items():
        if not _TEXT_CELL_PATTERN.search(attributes):
            style_match = _STYLE_INDEX_PATTERN.search(attributes)
            style_index = int(style_match[1]) if style_match else 0
            format_counts[letters][formats_by_style_index.get(style_index)] += cell_count
    return {
        parse_column_letters(letters.decode()): number_format
        for letters, counts in format_counts.items()
        if (number_format := counts.most_common(1)[0][0])
    }


def read_formatted_rows(archive: ZipFile, member_path: str) -> FormattedRows:
    """Return the position of every cell of the sheet that is a percentage or has a digit mask."""
    formats = {
        str(style_index).encode(): cell_format
        for style_index, cell_format in _read_style_formats(archive).items()
        if isinstance(cell_format, DigitMask) or cell_format.is_percentage
    }
    formatted_rows: FormattedRows = defaultdict(list)
    if not formats:
        return formatted_rows
    # The search starts at the style, since few cells match it and attributes have no fixed order.
    style_pattern = re.compile(rb' s="(%b)"' % b"|".join(formats))
    rows_by_key: defaultdict[tuple[bytes, bytes], list[int]] = defaultdict(list)
    for xml in iter_row_aligned_chunks(archive, member_path):
        for style_match in style_pattern.finditer(xml):
            tag_offset = max(xml.rfind(b"<", 0, style_match.start()), 0)
            if address_match := _ADDRESS_PATTERN.match(xml, tag_offset):
                rows_by_key[address_match[1], style_match[1]].append(int(address_match[2]))
    for (letters, style_index), row_numbers in rows_by_key.items():
        formatted_rows[parse_column_letters(letters.decode()), formats[style_index]] += row_numbers
    return formatted_rows


def _read_style_formats(archive: ZipFile) -> dict[int, SheetCellFormat]:
    try:
        styles = ElementTree.fromstring(archive.read(_STYLES_PATH))
    except KeyError, ElementTree.ParseError:
        # The values are readable without their styles.
        return {}
    format_codes = BUILT_IN_FORMAT_CODES | {
        element.get("numFmtId", ""): element.get("formatCode", "")
        for element in styles.iterfind("{*}numFmts/{*}numFmt")
    }
    return {
        style_index: number_format
        for style_index, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
        if (number_format := parse_format_code(format_codes.get(style.get("numFmtId", ""), "")))
    }
