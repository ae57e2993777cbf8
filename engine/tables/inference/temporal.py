"""Parsers for date and term columns."""

import re
from datetime import date, timedelta
from functools import partial

import numpy as np

from engine.config.study import ColumnType
from engine.core.finding_codes import FindingCode
from engine.core.findings import Severity
from engine.core.messages import _, ngettext
from engine.core.text_normalization import normalize_text
from engine.tables.arrays import BoolArray, FloatArray
from engine.tables.cells import MAX_LISTED_ITEMS
from engine.tables.inference.column_parsing import (
    ColumnParseContext,
    ParsedValues,
    resolve_convention,
)
from engine.tables.inference.levels import (
    apply_level_order,
    build_numeric_levels,
    group_into_levels,
    sort_levels,
)
from engine.tables.inference.missing_values import report_missing_markers
from engine.tables.inference.name_hints import NameHints
from engine.tables.parsing.dates import (
    PLACEHOLDER_CODES,
    DateCandidates,
    convert_numbers_to_epoch_days,
    detect_date_format,
    is_placeholder_date,
)
from engine.tables.parsing.numbers import NumberCandidates
from engine.tables.parsing.terms import parse_terms
from engine.tables.table import CategoricalArray

_UNIX_EPOCH = date(1970, 1, 1)


def remove_placeholder_dates(context: ColumnParseContext) -> None:
    """Clear the dates and term codes that mean "none", such as 9999-12-31, in `context.cells`."""
    cells, column_config = context.cells, context.column_config
    placeholder_mask = cells.match_shapes(detect_date_format)
    placeholder_mask[placeholder_mask] = list(
        map(is_placeholder_date, cells.texts[placeholder_mask].tolist())
    )
    hints = NameHints(context.column_name)
    if hints.is_date or hints.is_term or column_config.kind in (ColumnType.DATE, ColumnType.TERM):
        placeholder_mask |= np.array(
            [text.strip() in PLACEHOLDER_CODES for text in cells.texts.tolist()], bool
        )
    placeholder_mask[placeholder_mask] = [
        text not in column_config.not_missing for text in cells.texts[placeholder_mask]
    ]
    if placeholder_mask.any():
        report_missing_markers(context, placeholder_mask)
        context.cells = cells.clear_entries(placeholder_mask)


def parse_date_column(context: ColumnParseContext) -> ParsedValues:
    """Parse the cells as days since 1970-01-01. Unparsable cells become missing."""
    return ParsedValues(
        *build_numeric_levels(context.cells, _parse_epoch_days(context), _format_iso_date)
    )


def parse_term_column(context: ColumnParseContext) -> ParsedValues:
    """Parse the cells as terms, in chronological order unless an order is configured.

    If at least half of the filled rows are terms, other texts become missing unless the configured
    order lists them. Otherwise the column is parsed as dates if at least half are dates, or else
    its other texts follow the terms in natural sort order.
    """
    cells = context.cells
    configured_order = context.column_config.order or ()
    texts = cells.texts.tolist()
    terms = parse_terms([*texts, *configured_order])
    parsed_mask = np.array([term is not None for term in terms[: len(texts)]], bool)
    if cells.compute_row_share(parsed_mask) < 0.5 and cells.has_matching_share(
        detect_date_format, 0.5
    ):
        values = parse_date_column(context).values
        return ParsedValues(
            apply_level_order(values, configured_order, normalize_text), is_ordered=True
        )
    key_by_text = {
        text: term or normalize_text(text)
        for text, term in zip([*texts, *configured_order], terms, strict=True)
    }
    if cells.compute_row_share(parsed_mask) >= 0.5:
        configured_keys = {key_by_text[text] for text in configured_order}
        unparsable_mask = ~parsed_mask & np.array(
            [key_by_text[text] not in configured_keys for text in texts], bool
        )
        _report_unparsable_terms(context, unparsable_mask)
        cells = cells.clear_entries(unparsable_mask)
    values, level_keys = group_into_levels(
        cells, [key_by_text[text] for text in cells.texts.tolist()]
    )
    sort_keys = [
        (1, compute_natural_sort_key(key)) if isinstance(key, str) else (0, key)
        for key in level_keys
    ]
    key_by_text |= dict(zip(values.levels, level_keys, strict=True))
    values = apply_level_order(
        sort_levels(values, sort_keys), configured_order, key_by_text.__getitem__
    )
    schemes = {
        "words" if isinstance(key, str) else key.scheme
        for key in level_keys
        if isinstance(key, str) or not key.is_module
    }
    if not configured_order and (len(schemes) > 1 or schemes & {"season", "words"}):
        _report_term_order(context, values, Severity.WARNING if len(schemes) > 1 else Severity.INFO)
    return ParsedValues(values, is_ordered=True)


def _parse_epoch_days(context: ColumnParseContext) -> FloatArray:
    """Return days since 1970-01-01 for each entry (NaN if unparsable), and add the findings."""
    cells = context.cells
    candidates = cells.parse_cached(DateCandidates)
    infer_order = partial(_infer_date_order, context, candidates)
    resolution = resolve_convention(
        cells, candidates.days_by_date_order, context.column_config.date_order, infer_order
    )
    epoch_days = resolution.values
    if (non_date_mask := np.isnan(epoch_days)).any():
        epoch_days[non_date_mask] = convert_numbers_to_epoch_days(
            cells.parse_cached(NumberCandidates).values_by_decimal_mark["."][non_date_mask]
        )
        _report_numbers_as_dates(context, non_date_mask & ~np.isnan(epoch_days), epoch_days)
    if resolution.unresolved_mask.any():
        message = _(
            "In “{column}”, “{example}” could have the day or the month first, and the file does "
            "not settle which. Say which comes first.",
            column=context.column_name,
            example=str(cells.texts[resolution.unresolved_mask][0]).strip(),
        )
        context.add_finding(
            FindingCode.AMBIGUOUS_DATES,
            Severity.QUESTION,
            message,
            resolution.unresolved_mask,
            context.raw_column.create_fix(_("The day comes first"), date_order="day_first"),
            context.raw_column.create_fix(_("The month comes first"), date_order="month_first"),
        )
    if resolution.conflicting_mask.any():
        message = _(
            "“{column}” mixes dates that have the day first with dates that have the month first, "
            "such as {examples}. Check them in the file.",
            column=context.column_name,
            examples=cells.quote_examples(resolution.conflicting_mask),
        )
        context.add_finding(
            FindingCode.MIXED_DATE_ORDERS, Severity.WARNING, message, resolution.conflicting_mask
        )
    if (unparsable_mask := np.isnan(epoch_days)).any():
        message = ngettext(
            "{count} cell in “{column}” is not a date and counts as missing: {examples}.",
            "{count} cells in “{column}” are not dates and count as missing. They include "
            "{examples}.",
            context.count_rows(unparsable_mask),
            column=context.column_name,
            examples=cells.quote_examples(unparsable_mask),
        )
        context.add_finding(
            FindingCode.UNREADABLE_DATES, Severity.WARNING, message, unparsable_mask
        )
    _report_swapped_dates(context, candidates, epoch_days)
    return epoch_days


def _infer_date_order(
    context: ColumnParseContext,
    candidates: DateCandidates,
    source_index: int,
    ambiguous_mask: BoolArray,
) -> str | None:
    """Infer the date order from the source's other columns or the separator; None if undecided."""
    region_date_orders = context.raw_column.provenance.regions[source_index].date_orders
    if len(region_date_orders) == 1:
        return next(iter(region_date_orders))
    # No locale puts the month first in a dot-separated date.
    return "day_first" if candidates.dot_separated_mask[ambiguous_mask].all() else None


def _report_numbers_as_dates(
    context: ColumnParseContext, entry_mask: BoolArray, epoch_days: FloatArray
) -> None:
    if entry_mask.any():
        message = _(
            "Numbers in “{column}” were read as dates that have lost their format: “{example}” is "
            "{date}.",
            column=context.column_name,
            example=str(context.cells.texts[entry_mask][0]),
            date=_format_iso_date(float(epoch_days[entry_mask][0])),
        )
        fix = context.raw_column.create_fix(_("Read the column as numbers"), kind=ColumnType.NUMBER)
        context.add_finding(FindingCode.NUMBERS_AS_DATES, Severity.INFO, message, entry_mask, fix)


def _report_swapped_dates(
    context: ColumnParseContext, candidates: DateCandidates, epoch_days: FloatArray
) -> None:
    """Warn if Excel probably swapped the day and month of the dates that it converted.

    Under a locale with the opposite date order, Excel converts only the dates whose day is at most
    12, with the fields swapped, and leaves the others as text.
    """
    converted_mask = ~candidates.swappable_mask & ~np.isnan(epoch_days)
    if (
        min(converted_mask.sum(), candidates.swappable_mask.sum()) < 5
        or candidates.ambiguous_mask.any()
    ):
        return
    converted_dates = epoch_days[converted_mask].astype(np.int64).astype("datetime64[D]")
    if ((converted_dates - converted_dates.astype("datetime64[M]")).astype(int) < 12).all():
        message = _(
            "In “{column}”, only dates up to the 12th of a month are stored as dates; the rest are "
            "text. Excel has probably swapped the day and month of the first kind. Export the file "
            "again, or compare these cells with the original.",
            column=context.column_name,
        )
        context.add_finding(FindingCode.SWAPPED_DATES, Severity.WARNING, message, converted_mask)


def _report_unparsable_terms(context: ColumnParseContext, unparsable_mask: BoolArray) -> None:
    if unparsable_mask.any():
        message = ngettext(
            "{count} cell in “{column}” is not a term and counts as missing: {examples}.",
            "{count} cells in “{column}” are not terms and count as missing. They include "
            "{examples}.",
            context.count_rows(unparsable_mask),
            column=context.column_name,
            examples=context.cells.quote_examples(unparsable_mask),
        )
        fix = context.raw_column.create_fix(
            _("Read the column as categories"), kind=ColumnType.CATEGORY
        )
        context.add_finding(
            FindingCode.UNREADABLE_TERMS, Severity.WARNING, message, unparsable_mask, fix
        )


def _report_term_order(
    context: ColumnParseContext, values: CategoricalArray, severity: Severity
) -> None:
    message = _(
        "The terms in “{column}” were put in this order, earliest first: {terms}. Change the order "
        "if your calendar differs.",
        column=context.column_name,
        terms=tuple(values.levels[:MAX_LISTED_ITEMS]),
    )
    context.add_finding(FindingCode.TERM_ORDER, severity, message)


def compute_natural_sort_key(text: str) -> list[tuple[int, str]]:
    """Return a key that compares digit sequences numerically, so that "T2" sorts before "T10"."""
    return [
        (len(token) if token.isdigit() else 0, token) for token in re.split(r"0*([0-9]+)", text)
    ]


def _format_iso_date(epoch_days: float) -> str:
    return (_UNIX_EPOCH + timedelta(epoch_days)).isoformat()
