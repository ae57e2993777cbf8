"""Formatting of report cells as text."""

import math
import re

from engine.api.report_model import CellFormat, ReportCell
from engine.core.estimates import DisclosureBounds, Estimate
from engine.core.messages import Language, Message, Text, _, render_text

MIN_DISPLAYED_P_VALUE = 0.001
SYNTHETIC_NOTICE = _("Synthetic sample: these are invented students, not real ones.")
# Characters that are invalid in XML. A single one makes the exported file unreadable.
_INVALID_XML_PATTERN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def render_cell(
    cell: ReportCell, language: Language, cell_format: CellFormat = CellFormat.TEXT
) -> str:
    """Return `cell` as text for a file or figure, with XML-invalid characters as U+FFFD."""
    return _INVALID_XML_PATTERN.sub("\ufffd", render_text(format_cell(cell, cell_format), language))


def format_cell(cell: ReportCell, cell_format: CellFormat) -> Text:
    """Return `cell` as translatable text. None becomes empty, and NaN becomes "undefined"."""
    if cell is None:
        return ""
    if isinstance(cell, Message | str):
        return cell
    if isinstance(cell, Estimate):
        if math.isnan(cell.low):
            return format_cell(cell.value, cell_format)
        value, low, high = (
            format_cell(number, cell_format) for number in (cell.value, cell.low, cell.high)
        )
        return _("{value} ({low} to {high})", value=value, low=low, high=high)
    if isinstance(cell, DisclosureBounds):
        return _format_bounds(cell, cell_format)
    if math.isnan(cell):
        return _("undefined")
    if cell_format is CellFormat.P_VALUE and cell < MIN_DISPLAYED_P_VALUE:
        return _("< {value:.3f}", value=MIN_DISPLAYED_P_VALUE)
    if cell_format is CellFormat.PERCENT:
        return _("{value:.1%}", value=cell)
    if cell_format in (CellFormat.SCORE, CellFormat.P_VALUE):
        return _("{value:.3f}", value=cell)
    return _("{value}", value=cell)


def get_sort_value(cell: ReportCell) -> float | None:
    """Return the numeric sort key of `cell` (-inf for NaN), or None if it sorts as text."""
    if isinstance(cell, Estimate):
        return get_sort_value(cell.value)
    if isinstance(cell, DisclosureBounds):
        return cell.low
    if isinstance(cell, int | float):
        return -math.inf if math.isnan(cell) else cell
    return None


def _format_bounds(bounds: DisclosureBounds, cell_format: CellFormat) -> Message:
    low, high = bounds.low, bounds.high
    if cell_format is CellFormat.PERCENT:
        # Round outwards to 0.1%, so that the displayed range still contains the value.
        low, high = math.floor(round(low * 1000, 6)) / 1000, math.ceil(round(high * 1000, 6)) / 1000
        if high == 1:
            return _("at least {low}", low=format_cell(low, cell_format))
    if low == 0:
        return _("at most {high}", high=format_cell(high, cell_format))
    return _(
        "{low} to {high}", low=format_cell(low, cell_format), high=format_cell(high, cell_format)
    )
