"""Number parsing: decimal and thousands marks, signs, currencies, percentages and units."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from engine.core.text_normalization import normalize_text
from engine.tables.arrays import BoolArray, FloatArray, IntArray
from engine.tables.cells import RawCells

DECIMAL_MARKS = (".", ",")
_CURRENCY_REGEX = (
    r"(?:[A-Z]{0,3}\$|[€£¥₡₲]|S/\.?|Bs\.?"
    r"|USD|EUR|GBP|COP|MXN|BRL|CLP|ARS|PEN|UYU|PYG|BOB|CRC|DOP|GTQ|CAD|AUD)"
)
_NUMBER_PATTERN = re.compile(
    rf"\s*'?(?P<open>\()?(?P<sign>[-+−–])?\s*(?P<currency>{_CURRENCY_REGEX})?\s*(?P<late_sign>[-−(])?"
    r"(?P<digits>[0-9](?:[0-9.,'’\s]*[0-9])?|[.,][0-9]+)(?P<exponent>[eE][-+]?[0-9]{1,3})?\.?"
    rf"(?P<gap>\s*)(?P<unit>%|{_CURRENCY_REGEX}|[^\W\d_]+\.?|\.?[º°ª])?\s*(?P<close>\))?\s*",
    re.IGNORECASE,
)
_DIGITS_PATTERN_BY_MARK = {
    mark: re.compile(
        rf"(?:[0-9]*|[1-9][0-9]{{0,2}}(?:[{thousands_mark}'’\s][0-9]{{3}})+)(?:[{mark}][0-9]+)?"
    )
    for mark, thousands_mark in (DECIMAL_MARKS, DECIMAL_MARKS[::-1])
}
_TRANSLATION_TABLE_BY_MARK = {
    mark: str.maketrans({**dict.fromkeys(f"{thousands_mark}'’ \xa0\u202f\u2009"), mark: "."})
    for mark, thousands_mark in (DECIMAL_MARKS, DECIMAL_MARKS[::-1])
}
_CANONICAL_UNIT_BY_SPELLING = {
    spelling: spellings.split()[0]
    for spellings in (
        "years year yr yrs ano anos",
        "months month mes meses",
        "weeks week semana semanas",
        "days day dia dias",
        "hours hour h hr hrs hs hora horas",
        "minutes minute min mins minuto minutos",
        "semesters semester sem semestre semestres",
        "points point pt pts punto puntos ponto pontos",
        "credits credit cr ects credito creditos",
        "km kms kilometres kilometers kilometros quilometros",
        "$ usd cop mxn clp ars brl r$ us$ pesos dollars dolares reais",
        "€ eur euro euros",
        "kg kilos",
        "cm",
        "o ° .o .° st nd rd th er ro do to mo vo no",
    )
    for spelling in spellings.split()
}
_MULTIPLIER_WORDS = {
    "mil",
    "millon",
    "millones",
    "milhao",
    "milhoes",
    "thousand",
    "million",
    "plus",
}


@dataclass(frozen=True)
class DetectedNumberFormat:
    """The digit positions, sign and unit of the numbers in texts of one shape."""

    # The span of the digits, including their marks and any exponent.
    digits_slice: slice
    is_negative: bool
    # The decimal marks under which the digits are a valid number.
    decimal_marks: tuple[str, ...]
    # Whether the two decimal marks give different values, as in 1.234.
    is_ambiguous: bool
    unit: str
    is_currency: bool

    @property
    def canonical_unit(self) -> str:
        """The name shared by all spellings of the unit; an unknown unit loses its plural suffix."""
        word = normalize_text(self.unit).rstrip(".")
        return _CANONICAL_UNIT_BY_SPELLING.get(word) or re.sub(r"(?<=...)e?s$|(?<=...)e$", "", word)

    @property
    def has_known_unit(self) -> bool:
        return (
            self.is_currency
            or self.unit in ("", "%")
            or normalize_text(self.unit).rstrip(".") in _CANONICAL_UNIT_BY_SPELLING
        )


@lru_cache(maxsize=4096)
def detect_number_format(shape: str) -> DetectedNumberFormat | None:
    """Return the number format of `shape` (a text or its `RawCells` shape), or None."""
    match = _NUMBER_PATTERN.fullmatch(shape) if len(shape) < 60 else None
    if match is None:
        return None
    is_parenthesized = bool(match["open"]) or match["late_sign"] == "("
    digits = match["digits"]
    decimal_marks = tuple(
        mark for mark in DECIMAL_MARKS if _DIGITS_PATTERN_BY_MARK[mark].fullmatch(digits)
    )
    if len(decimal_marks) == 2 and re.search("['’].*[.]", digits):
        decimal_marks = (",",)  # Colombian notation for millions: 1'250.000
    if (
        not decimal_marks
        or is_parenthesized != bool(match["close"])
        or re.search(r"[\t\r\n]", digits)
    ):
        return None
    unit = match["unit"] or ""
    is_currency = bool(match["currency"] or re.fullmatch(_CURRENCY_REGEX, unit, re.IGNORECASE))
    number_format = DetectedNumberFormat(
        slice(match.start("digits"), max(match.end("digits"), match.end("exponent"))),
        is_parenthesized or bool(match["late_sign"]) or match["sign"] not in (None, "+"),
        decimal_marks,
        len(decimal_marks) == 2 and bool(re.search("[.,]", digits)),
        match["currency"] or unit,
        is_currency,
    )
    # Accept an unknown unit only as a count noun, as in "3 hermanos". "10A" is a class name, and "2
    # mil" does not equal 2.
    is_count_noun = match["gap"] and len(unit) > 2 and normalize_text(unit) not in _MULTIPLIER_WORDS
    return number_format if number_format.has_known_unit or is_count_noun else None


def parse_numbers(
    texts: Sequence[str], number_format: DetectedNumberFormat, decimal_mark: str
) -> FloatArray:
    """Parse non-empty `texts` that share `number_format`, ignoring units. Overflow gives NaN."""
    has_only_digits = number_format.digits_slice == slice(0, len(texts[0]))
    joined_digits = "\n".join(
        texts if has_only_digits else [text[number_format.digits_slice] for text in texts]
    )
    joined_digits = (
        re.sub(r"[^\S\n]", "", joined_digits) if not joined_digits.isascii() else joined_digits
    )
    values = np.fromiter(
        map(float, joined_digits.translate(_TRANSLATION_TABLE_BY_MARK[decimal_mark]).split("\n")),
        float,
        len(texts),
    )
    values[np.isinf(values)] = np.nan
    return np.subtract(0.0, values) if number_format.is_negative else values


class NumberCandidates:
    """The entries of a column parsed as numbers under each of `DECIMAL_MARKS`.

    Each array in `values_by_decimal_mark` has one item per entry, NaN if the entry is not a number
    under that mark. `unit_groups` pairs each format that has a unit with its entry indices.
    """

    def __init__(self, cells: RawCells) -> None:
        self.values_by_decimal_mark = {mark: cells.native_numbers.copy() for mark in DECIMAL_MARKS}
        self.unit_groups: list[tuple[DetectedNumberFormat, IntArray]] = []
        self._stored_number_mask = ~np.isnan(cells.native_numbers)
        for shape, shape_entry_indices in cells.group_by_shape():
            if (number_format := detect_number_format(shape)) is None:
                continue
            entry_indices = shape_entry_indices[~self._stored_number_mask[shape_entry_indices]]
            if not len(entry_indices):
                continue
            values = None
            for mark in number_format.decimal_marks:
                if values is None or number_format.is_ambiguous:
                    values = parse_numbers(cells.texts[entry_indices].tolist(), number_format, mark)
                self.values_by_decimal_mark[mark][entry_indices] = values
            if number_format.unit:
                self.unit_groups.append((number_format, entry_indices))

    @property
    def ambiguous_mask(self) -> BoolArray:
        """The entries that are valid under both decimal marks and give different values."""
        return np.abs(self.values_by_decimal_mark["."] - self.values_by_decimal_mark[","]) > 0


def detect_decimal_marks(cells: RawCells) -> set[str]:
    """Return each decimal mark that at least one number stored as text requires.

    The set is empty if more than 20% of the filled rows contain digits but are not numbers.
    """
    if not cells.has_matching_share(
        lambda shape: detect_number_format(shape) or not re.search("[01]", shape), 0.8
    ):
        return set()
    text_shape_codes = np.unique(cells.shape_codes[np.isnan(cells.native_numbers)]).tolist()
    # A term such as 2020.1 is written alike in every locale, so it is no evidence of the mark.
    shapes = [cells.shapes[code] for code in text_shape_codes]
    number_formats = [
        detect_number_format(shape) for shape in shapes if shape not in ("1111.1", "1111,1")
    ]
    return {
        number_format.decimal_marks[0]
        for number_format in number_formats
        if number_format and len(number_format.decimal_marks) == 1
    }


def format_plain_number(value: float) -> str:
    """Return the shortest text that round-trips to `value`, without a trailing ".0"."""
    return repr(value).removesuffix(".0")
