"""Parses a workbook's number formats, and applies those that change what a cell means."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from engine.tables.arrays import BoolArray, FloatArray, IntArray, take_with_fill
from engine.tables.cells import RawCells
from engine.tables.number_format import NumberFormat
from engine.tables.readers.sheet_grid import SheetGrid

BUILT_IN_FORMAT_CODES = {"9": "0%", "10": "0.00%"}
_CURRENCY_PATTERN = re.compile(r"[A-Z]{0,3}\$|[€£¥₡₲]|\b(?:USD|EUR|GBP|COP|MXN|BRL|CLP|ARS|PEN)\b")
_DIGITS_PATTERN = re.compile(r"[#0][#0,]*(?:\.([#0]+))?")
_DIGIT_MASK_PATTERN = re.compile(r"[A-Za-z]*[-(]?0[-0./() ]*0")
# The digit placeholders and literals of a format code that has no decimal point or date part.
_DIGIT_MASK_CODE_PATTERN = re.compile(r'(?:[-0() ]|\\[^0]|"[^"0]*")+')
# Larger numbers in a column of percentages are years, totals or codes for a missing value.
_MAX_PERCENTAGE = 500


@dataclass(frozen=True)
class DigitMask:
    """The format of a code, such as "00000000" or "000-00-0000". Each 0 stands for one digit."""

    template: str

    def format_number(self, number: int) -> str:
        """Return the non-negative `number` as Excel displays it."""
        prefix, *literals = self.template.split("0")
        digits = str(number).zfill(len(literals))
        extra_count = len(digits) - len(literals)
        masked_digits = map(str.__add__, digits[extra_count:], literals, strict=True)
        return prefix + digits[:extra_count] + "".join(masked_digits)


type SheetCellFormat = NumberFormat | DigitMask
# By column index and format, the row numbers of the cells that have that format.
type FormattedRows = defaultdict[tuple[int, SheetCellFormat], list[int]]


@lru_cache(maxsize=1024)
def parse_format_code(format_code: str) -> SheetCellFormat | None:
    """Return the format, or None unless it is a percentage, a currency or a digit mask."""
    if number_format := _parse_number_format(format_code):
        return number_format
    code = re.sub(r"\[[^\]]*\]|[_*].", "", format_code.partition(";")[0]).lstrip("#")
    template = re.sub(r'["\\]', "", code).strip()
    is_mask = _DIGIT_MASK_CODE_PATTERN.fullmatch(code) and _DIGIT_MASK_PATTERN.fullmatch(template)
    return DigitMask(template) if is_mask else None


def apply_cell_formats(grid: SheetGrid, formatted_rows: FormattedRows) -> SheetGrid:
    """Return `grid` with codes as displayed, and each column of percentages on one scale.

    A column also takes the `NumberFormat` that most of its numbers have in `formatted_rows`.
    """
    columns = dict(grid.columns)
    percent_masks: dict[int, BoolArray] = {}
    percent_formats: dict[int, NumberFormat] = {}
    for (index, cell_format), row_numbers in formatted_rows.items():
        if (cells := columns.get(index)) is None:
            continue
        number_mask = ~np.isnan(_get_row_values(cells))
        row_mask = np.isin(grid.row_numbers, row_numbers) & number_mask
        if isinstance(cell_format, DigitMask):
            columns[index] = _apply_digit_mask(cells, row_mask, cell_format)
            continue
        if 2 * row_mask.sum() > number_mask.sum():
            columns[index] = replace(cells, number_format=cell_format)
        if cell_format.is_percentage:
            percent_masks[index] = row_mask | percent_masks.get(index, False)
            percent_formats.setdefault(index, cell_format)
    rescaled_rows: dict[int, IntArray] = {}
    for index, percent_mask in percent_masks.items():
        columns[index], rescaled_mask = _unify_percentages(
            columns[index], percent_mask, percent_formats[index]
        )
        if rescaled_mask.any():
            rescaled_rows[index] = grid.row_numbers[rescaled_mask]
    return replace(grid, columns=columns, rescaled_percentage_rows=rescaled_rows)


def _get_row_values(cells: RawCells) -> FloatArray:
    """Return the native number of each row, or NaN."""
    return take_with_fill(cells.native_numbers, cells.codes, np.nan)


def _replace_rows(
    cells: RawCells, row_mask: BoolArray, texts: list[str], numbers: FloatArray
) -> RawCells:
    """Replace the rows in `row_mask`. `texts` and `numbers` follow their sorted distinct codes."""
    codes = cells.codes.copy()
    codes[row_mask] = len(cells.texts) + np.unique(codes[row_mask], return_inverse=True)[1]
    new_cells = RawCells.from_codes(
        codes, [*cells.texts, *texts], np.concatenate((cells.native_numbers, numbers))
    )
    return replace(new_cells.take_rows(np.arange(len(codes))), number_format=cells.number_format)


def _apply_digit_mask(cells: RawCells, row_mask: BoolArray, digit_mask: DigitMask) -> RawCells:
    row_values = _get_row_values(cells)
    row_mask = row_mask & (row_values >= 0) & (row_values == np.floor(row_values))
    numbers = cells.native_numbers[np.unique(cells.codes[row_mask])]
    texts = [digit_mask.format_number(int(number)) for number in numbers.tolist()]
    if not digit_mask.template.isdecimal():
        numbers = np.full(len(texts), np.nan)
    return _replace_rows(cells, row_mask, texts, numbers)


def _unify_percentages(
    cells: RawCells, percent_mask: BoolArray, percent_format: NumberFormat
) -> tuple[RawCells, BoolArray]:
    """Put cells that show 60% and store 0.6, and bare numbers such as 79, on the majority's scale.

    Also returns a mask of the rows that were rescaled.
    """
    row_values = _get_row_values(cells)
    magnitudes = np.abs(row_values)
    bare_mask = ~percent_mask & (magnitudes > 0) & (magnitudes <= _MAX_PERCENTAGE)
    stored_magnitudes = magnitudes[percent_mask & (magnitudes > 0)]
    # The two scales differ by a factor of 100, so the ratio of 10 is equally far from both.
    threshold = (
        max(1.0, 10 * float(np.median(stored_magnitudes))) if len(stored_magnitudes) else np.inf
    )
    if not (bare_mask & (magnitudes > threshold)).any():
        return cells, np.zeros_like(bare_mask)
    if (bare_mask & (magnitudes < 1)).sum() > (bare_mask & (magnitudes > 1)).sum() / 10:
        # Bare fractions are percentages that lost their format.
        percent_mask = percent_mask | (bare_mask & (magnitudes <= 1))
        bare_mask &= ~percent_mask
    if percent_mask.sum() > bare_mask.sum():
        entry_indices = np.unique(cells.codes[bare_mask])
        numbers = _shift_decimal_point(cells.native_numbers[entry_indices], 0.01)
        cells = _replace_rows(cells, bare_mask, cells.texts[entry_indices].tolist(), numbers)
        return replace(cells, number_format=percent_format), bare_mask
    numbers = _shift_decimal_point(cells.native_numbers[np.unique(cells.codes[percent_mask])], 100)
    texts = [f"{number:.15g}%" for number in numbers.tolist()]
    cells = _replace_rows(cells, percent_mask, texts, numbers)
    return replace(cells, number_format=None), percent_mask


def _shift_decimal_point(numbers: FloatArray, factor: float) -> FloatArray:
    """Multiply by a power of ten without binary rounding error: 0.07 becomes exactly 7."""
    return np.array([float(f"{number * factor:.15g}") for number in numbers.tolist()], float)


def _parse_number_format(format_code: str) -> NumberFormat | None:
    """Parse the section for positive numbers; None unless it is a percentage or a currency."""
    # "[$€-407]" is a symbol with a locale, "[Red]" a colour, and "_)" and "* " are padding.
    code = re.sub(r"\[\$([^\]-]*)[^\]]*\]", r"\1", format_code.partition(";")[0])
    code = re.sub(r"\[[^\]]*\]|[_*].", "", code)
    if (digits_match := _DIGITS_PATTERN.search(code)) is None:
        return None
    decimal_count = len(digits_match[1] or "")
    # A quoted or escaped percent sign is a literal, and does not multiply by 100.
    if "%" in re.sub(r'"[^"]*"|\\.', "", code):
        return NumberFormat(is_percentage=True, decimal_count=decimal_count)
    leading_text, trailing_text = (
        re.sub(r'["\\]', "", text)
        for text in (code[: digits_match.start()], code[digits_match.end() :])
    )
    if _CURRENCY_PATTERN.search(leading_text):
        return NumberFormat(decimal_count=decimal_count, prefix=leading_text.lstrip())
    if "%" in trailing_text or _CURRENCY_PATTERN.search(trailing_text):
        return NumberFormat(decimal_count=decimal_count, suffix=trailing_text.rstrip())
    return None
