"""Date parsing, with month names in English, Spanish and Portuguese."""

import re
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from engine.core.text_normalization import normalize_text
from engine.tables.arrays import BoolArray, FloatArray, IntArray
from engine.tables.cells import RawCells, TextArray

DATE_ORDERS = ("day_first", "month_first")
MONTH_NUMBER_BY_NAME = {
    spelling: number
    for number, names in enumerate(
        (
            "january enero janeiro",
            "february febrero fevereiro",
            "march marzo marco",
            "april abril",
            "may mayo maio",
            "june junio junho",
            "july julio julho",
            "august agosto",
            "september septiembre setiembre setembro sept",
            "october octubre outubro",
            "november noviembre novembro",
            "december diciembre dezembro",
        ),
        1,
    )
    for name in names.split()
    for spelling in (name, name[:3])
}
_TIME_REGEX = (
    r"(?:(?:,?\s+|T)\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?\s*(?:[ap]\.?\s?m\.?)?"
    r"\s*(?:Z|UTC|GMT)?\s*(?:[-+]\d\d?(?::?\d\d)?)?)?"
)
_SEPARATOR_REGEX = r"(?:[-/.,\s]+(?:del?\s+|of\s+)?)"
_DAY_REGEX = r"(?P<day>[0-9]{1,2})(?:st|nd|rd|th|º)?"
_MONTH_NAME_REGEX = r"(?P<name>[^\W\d_]{3,10})"
_YEAR_REGEX = r"(?P<year>[0-9]{4}|[0-9]{2})"
_FULL_YEAR_REGEX = r"(?P<year>[0-9]{4})"
_MONTH_NUMBER_REGEX = r"(?P<month>[0-9]{1,2})"
_WEEKDAY_REGEX = r"(?:[^\W\d_]{3,}(?:-feira)?[.,]*\s+)?"
_DATE_PATTERNS = [
    re.compile(rf"\s*'?{pattern}{_TIME_REGEX}\s*", re.IGNORECASE)
    for pattern in (
        rf"{_FULL_YEAR_REGEX}[-/.]{_MONTH_NUMBER_REGEX}[-/.]{_DAY_REGEX}",
        rf"{_DAY_REGEX}(?P<mark>[-/.]) ?{_MONTH_NUMBER_REGEX}(?P=mark) ?{_YEAR_REGEX}",
        rf"{_WEEKDAY_REGEX}{_DAY_REGEX}{_SEPARATOR_REGEX}?{_MONTH_NAME_REGEX}{_SEPARATOR_REGEX}?{_YEAR_REGEX}",
        rf"{_WEEKDAY_REGEX}{_MONTH_NAME_REGEX}{_SEPARATOR_REGEX}{_DAY_REGEX}{_SEPARATOR_REGEX}{_YEAR_REGEX}",
        rf"{_FULL_YEAR_REGEX}{_SEPARATOR_REGEX}{_MONTH_NAME_REGEX}{_SEPARATOR_REGEX}{_DAY_REGEX}",
        rf"{_MONTH_NAME_REGEX}{_SEPARATOR_REGEX}{_FULL_YEAR_REGEX}",
        rf"{_FULL_YEAR_REGEX}[-/]{_MONTH_NUMBER_REGEX}",
        rf"{_MONTH_NUMBER_REGEX}[-/]{_FULL_YEAR_REGEX}",
    )
]
# Dates that databases store for "no date": the usual far years, year 0 or 1, and the zero or
# minimum dates of Excel and SQL Server.
_PLACEHOLDER_DATE_PATTERN = re.compile(
    r"(?<![0-9.,:+])(?:2099|2999|3000|4000|4712|9999|000[01])(?=[-/.][0-9]+[-/.])"
    r"|(?<=[-/. ])(?<!:[0-9]{2}[. -])(?:2099|2999|3000|4000|4712|9999|000[01])(?![0-9])"
    r"|(?:1900|1753)[-/.]0?1[-/.]0?[01](?![0-9])|(?<![0-9])0?[01][-/.]0?[01][-/.](?:1900|1753)"
    r"|1899[-/.]12[-/.]3[01]|(?:3[01][-/.]12|12[-/.]3[01])[-/.]1899"
)
# A faster test that every match of `_PLACEHOLDER_DATE_PATTERN` passes.
_PLACEHOLDER_YEAR_PATTERN = re.compile(r"099|000|999|4712|1900|1753|1899")
# Placeholder dates as YYYYMMDD or Excel serials, and the null terms of Banner and PeopleSoft.
PLACEHOLDER_CODES = ("99991231", "2958465", "00000000", "999999", "000000", "9999", "0000")
# A two-digit year below this value is in the 2000s; any other is in the 1900s.
_TWO_DIGIT_YEAR_PIVOT = 45
_UNIX_EPOCH_EXCEL_SERIAL = 25_569
_EXCEL_SERIAL_RANGE = (7_000, 73_000)  # 1919 to 2099


@dataclass(frozen=True)
class DetectedDateFormat:
    """The character positions of the year, month and day in texts of one shape."""

    year_slice: slice
    # The month number itself if the shape contains a month name.
    month_slice_or_number: slice | int
    # None if the format has no day; the first day of the month is then used.
    day_slice: slice | None
    # Whether the day and month fields are also valid in the opposite order.
    can_swap_day_month: bool
    is_dot_separated: bool


@lru_cache(maxsize=4096)
def detect_date_format(shape: str) -> DetectedDateFormat | None:
    """Return the date format of `shape` (a text or its `RawCells` shape), or None."""
    for pattern in _DATE_PATTERNS if 5 < len(shape) < 60 else ():
        if match := pattern.fullmatch(shape):
            groups = match.groupdict()
            spans = {name: slice(*match.span(name)) for name in groups}
            month = (
                MONTH_NUMBER_BY_NAME.get(normalize_text(groups["name"]))
                if "name" in groups
                else spans["month"]
            )
            if month:
                separator = groups.get("mark")
                return DetectedDateFormat(
                    spans["year"], month, spans.get("day"), bool(separator), separator == "."
                )
    return None


def is_placeholder_date(text: str) -> bool:
    """Return whether `text` is a date that stands for no date, such as 9999-12-31."""
    return bool(
        _PLACEHOLDER_YEAR_PATTERN.search(text)
        and _PLACEHOLDER_DATE_PATTERN.search(text)
        and detect_date_format(text)
    )


class DateCandidates:
    """The entries of a column as days since 1970-01-01, under each of `DATE_ORDERS`.

    Every array has one item per entry. NaN marks an entry that is not a date under that order.
    """

    def __init__(self, cells: RawCells) -> None:
        self.days_by_date_order = {
            order: np.full(len(cells.texts), np.nan) for order in DATE_ORDERS
        }
        self.swappable_mask = np.zeros(len(cells.texts), bool)
        self.dot_separated_mask = np.zeros(len(cells.texts), bool)
        for shape, entry_indices in cells.group_by_shape():
            if (date_format := detect_date_format(shape)) is None:
                continue
            year, month, day = _extract_date_fields(cells.texts[entry_indices], date_format)
            days = compute_epoch_days(year, month, day)
            self.days_by_date_order["day_first"][entry_indices] = days
            swapped_days = (
                compute_epoch_days(year, day, month) if date_format.can_swap_day_month else days
            )
            self.days_by_date_order["month_first"][entry_indices] = swapped_days
            self.swappable_mask[entry_indices] = date_format.can_swap_day_month
            self.dot_separated_mask[entry_indices] = date_format.is_dot_separated

    @property
    def ambiguous_mask(self) -> BoolArray:
        """The entries that are valid under both orders and give different dates."""
        days_by_order = self.days_by_date_order
        mask: BoolArray = np.abs(days_by_order["day_first"] - days_by_order["month_first"]) > 0
        return mask

    def find_entries_requiring(self, date_order: str) -> BoolArray:
        """Return a mask of the entries that are valid dates only under `date_order`."""
        days = self.days_by_date_order[date_order]
        other_order_days = self.days_by_date_order[DATE_ORDERS[date_order == DATE_ORDERS[0]]]
        entry_mask: BoolArray = ~np.isnan(days) & np.isnan(other_order_days)
        return entry_mask


def detect_date_orders(cells: RawCells) -> set[str]:
    """Return each date order that at least one entry requires.

    The set is empty unless at least half of the filled rows have a date format.
    """
    if not cells.has_matching_share(detect_date_format, 0.5):
        return set()
    candidates = cells.parse_cached(DateCandidates)
    return {order for order in DATE_ORDERS if candidates.find_entries_requiring(order).any()}


def compute_epoch_days(year: IntArray, month: IntArray, day: IntArray) -> FloatArray:
    """Return days since 1970-01-01, with NaN for invalid dates and years outside 1900 to 2100."""
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    dates = months.astype("datetime64[D]") + (day - 1).astype("timedelta64[D]")
    valid_mask = (month >= 1) & (month <= 12) & (dates.astype("datetime64[M]") == months)
    valid_days: FloatArray = np.where(
        valid_mask & (year >= 1900) & (year <= 2100), dates.astype(float), np.nan
    )
    return valid_days


def convert_numbers_to_epoch_days(numbers: FloatArray) -> FloatArray:
    """Convert Excel serials (45000) and YYYYMMDD numbers (20230315) to days since 1970-01-01.

    Both occur when a date column loses its format. Any other number gives NaN.
    """
    integers = np.where((numbers > 0) & (numbers < 1e8), numbers, 0).astype(np.int64)
    yyyymmdd_days = compute_epoch_days(integers // 10_000, integers // 100 % 100, integers % 100)
    return np.where(
        (integers >= _EXCEL_SERIAL_RANGE[0]) & (integers <= _EXCEL_SERIAL_RANGE[1]),
        integers - _UNIX_EPOCH_EXCEL_SERIAL,
        yyyymmdd_days,
    )


def _extract_date_fields(
    texts: TextArray, date_format: DetectedDateFormat
) -> tuple[IntArray, IntArray, IntArray]:
    """Return the year, month and day arrays of `texts`, which must all have the same shape."""
    code_points = texts.astype(str).view(np.uint32).reshape(len(texts), -1)

    def parse_field(field: slice | int) -> IntArray:
        if isinstance(field, int):
            return np.full(len(texts), field)
        digits = code_points[:, field].astype(np.int64) - ord("0")
        return np.asarray(digits @ 10 ** np.arange(digits.shape[1])[::-1])

    year = parse_field(date_format.year_slice)
    if date_format.year_slice.stop - date_format.year_slice.start == 2:
        year = year + np.where(year < _TWO_DIGIT_YEAR_PIVOT, 2000, 1900)
    month = parse_field(date_format.month_slice_or_number)
    day = parse_field(date_format.day_slice or 1)
    return year, month, day
