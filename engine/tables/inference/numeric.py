"""Parser for number columns, which resolves the decimal mark, the unit and the percentage scale."""

from collections import Counter
from functools import partial

import numpy as np

from engine.config.study import ColumnType
from engine.core.finding_codes import FindingCode
from engine.core.findings import Severity
from engine.core.messages import _, ngettext
from engine.tables.arrays import BoolArray, FloatArray
from engine.tables.inference.column_parsing import (
    ColumnParseContext,
    ParsedValues,
    resolve_convention,
)
from engine.tables.inference.levels import build_numeric_levels
from engine.tables.parsing.numbers import (
    DECIMAL_MARKS,
    NumberCandidates,
    detect_number_format,
    format_plain_number,
)

_MISSING_VALUE_CODES = (-9999, -999, -99, -9, 99, 999, 9999, 99999)


def parse_number_column(context: ColumnParseContext) -> ParsedValues:
    """Parse the cells as numbers. Unparsable cells are reported and become missing."""
    cells = context.cells
    candidates = cells.parse_cached(NumberCandidates)
    infer_mark = partial(_infer_decimal_mark, context, candidates)
    resolution = resolve_convention(
        cells, candidates.values_by_decimal_mark, context.column_config.decimal_mark, infer_mark
    )
    if resolution.unresolved_mask.any():
        _report_ambiguous_numbers(context, candidates, resolution.unresolved_mask)
    elif resolution.conflicting_mask.any():
        message = _(
            "“{column}” mixes decimal points and decimal commas. Each of these cells could be read "
            "in only one way: {examples}.",
            column=context.column_name,
            examples=cells.quote_examples(resolution.conflicting_mask),
        )
        context.add_finding(
            FindingCode.MIXED_DECIMAL_MARKS, Severity.WARNING, message, resolution.conflicting_mask
        )
    numbers = resolution.values
    unit = _enforce_dominant_unit(context, candidates, numbers)
    if unit == "%":
        unit = _scale_percentages(context, candidates, numbers)
    if (unparsable_mask := np.isnan(numbers)).any():
        message = ngettext(
            "{count} cell in “{column}” is not a number like the others and counts as missing: "
            "{examples}.",
            "{count} cells in “{column}” are not numbers like the others and count as missing. "
            "They include {examples}.",
            context.count_rows(unparsable_mask),
            column=context.column_name,
            examples=cells.quote_examples(unparsable_mask),
        )
        fix = context.raw_column.create_fix(
            _("Read the column as categories"), kind=ColumnType.CATEGORY
        )
        context.add_finding(
            FindingCode.UNREADABLE_NUMBERS, Severity.WARNING, message, unparsable_mask, fix
        )
    _report_missing_codes(context, numbers)
    return ParsedValues(*build_numeric_levels(cells, numbers, format_plain_number), unit=unit)


def _infer_decimal_mark(
    context: ColumnParseContext,
    candidates: NumberCandidates,
    source_index: int,
    ambiguous_mask: BoolArray,
) -> str | None:
    """Infer the decimal mark of entries such as 1.234 when no other text in their source decides.

    The evidence is the magnitude of the unambiguous numbers, a currency symbol, the marks of the
    source's other columns, and its field separator. Return None if it is inconclusive.
    """
    cells = context.cells
    unambiguous_magnitudes = np.abs(
        np.fmax(*candidates.values_by_decimal_mark.values())[~candidates.ambiguous_mask]
    )
    # The two candidates differ by a factor of 1000, so at most one is near the other numbers.
    plausible_marks = [
        mark
        for mark in DECIMAL_MARKS
        if (unambiguous_magnitudes > 0).any()
        and 1 / 8
        < np.median(np.abs(candidates.values_by_decimal_mark[mark][ambiguous_mask]))
        / np.median(unambiguous_magnitudes[unambiguous_magnitudes > 0])
        < 8
    ]
    reference_mask = (
        ~np.isnan(cells.native_numbers) | (cells.source_indices != source_index)
    ) & ~candidates.ambiguous_mask
    if plausible_marks and reference_mask.any():
        return plausible_marks[0]
    shapes = [cells.shapes[code] for code in np.unique(cells.shape_codes[ambiguous_mask]).tolist()]
    used_marks = {mark for mark in DECIMAL_MARKS for shape in shapes if f"1{mark}111" in shape}
    if len(used_marks) == 1 and all(
        (number_format := detect_number_format(shape)) and number_format.is_currency
        for shape in shapes
    ):
        return "," if used_marks == {"."} else "."  # currency amounts have no third decimal
    region = context.raw_column.provenance.regions[source_index]
    if len(region.decimal_marks) == 1:
        return next(iter(region.decimal_marks))
    if region.layout.separator == "," and used_marks == {"."}:
        return "."
    return plausible_marks[0] if plausible_marks else None


def _report_ambiguous_numbers(
    context: ColumnParseContext, candidates: NumberCandidates, unresolved_mask: BoolArray
) -> None:
    entry_index = int(np.argmax(unresolved_mask))
    point_text, comma_text = (
        format_plain_number(float(candidates.values_by_decimal_mark[mark][entry_index]))
        for mark in DECIMAL_MARKS
    )
    example = str(context.cells.texts[entry_index]).strip()
    message = _(
        "In “{column}”, “{example}” could mean {one} or {other}, and the file does not settle "
        "which. Say whether the column's decimal mark is a point or a comma.",
        column=context.column_name,
        example=example,
        one=float(point_text),
        other=float(comma_text),
    )
    context.add_finding(
        FindingCode.AMBIGUOUS_NUMBERS,
        Severity.QUESTION,
        message,
        unresolved_mask,
        context.raw_column.create_fix(_("The decimal mark is a point"), decimal_mark="."),
        context.raw_column.create_fix(_("The decimal mark is a comma"), decimal_mark=","),
    )


def _enforce_dominant_unit(
    context: ColumnParseContext, candidates: NumberCandidates, numbers: FloatArray
) -> str:
    """Set `numbers` to NaN, in place, for entries with a unit other than the most frequent one.

    Units are not converted, and 6 months must not be read as 6 years. Return the most frequent
    spelling of the dominant unit, or "" if there is none or it is an ordinal suffix.
    """
    if not candidates.unit_groups:
        return ""
    unit_counts = Counter[str]()
    spelling_counts = Counter[tuple[str, str]]()
    for number_format, entry_indices in candidates.unit_groups:
        row_count = int(context.cells.entry_row_counts[entry_indices].sum())
        unit_counts[number_format.canonical_unit] += row_count
        spelling_counts[number_format.canonical_unit, number_format.unit] += row_count
    dominant_unit = max(sorted(unit_counts), key=unit_counts.__getitem__)
    for number_format, entry_indices in candidates.unit_groups:
        if number_format.canonical_unit != dominant_unit:
            numbers[entry_indices] = np.nan
    unit = max(
        sorted(pair for pair in spelling_counts if pair[0] == dominant_unit),
        key=spelling_counts.__getitem__,
    )[1]
    if dominant_unit != "%" and unit_counts[dominant_unit] < context.cells.filled_count / 2:
        unit_mask = np.zeros(len(numbers), bool)
        for _number_format, entry_indices in candidates.unit_groups:
            unit_mask[entry_indices] = ~np.isnan(numbers[entry_indices])
        message = _(
            "Only some cells in “{column}” give a unit, such as {examples}. They were read as "
            "plain numbers, in the same unit as the rest.",
            column=context.column_name,
            examples=context.cells.quote_examples(unit_mask),
        )
        context.add_finding(FindingCode.OCCASIONAL_UNIT, Severity.INFO, message, unit_mask)
    return "" if dominant_unit == "o" else unit


def _scale_percentages(
    context: ColumnParseContext, candidates: NumberCandidates, numbers: FloatArray
) -> str:
    """Put percentages on the scale of the unitless `numbers`, in place, and return the unit.

    95% becomes 0.95, as in a workbook, and the unit is "". If more unitless numbers are above 1
    than between 0 and 1, it stays 95 and the unit is "%".
    """
    percent_mask = np.zeros(len(numbers), bool)
    for number_format, entry_indices in candidates.unit_groups:
        percent_mask[entry_indices] = number_format.unit == "%"
    unitless_magnitudes = np.abs(numbers[~percent_mask])
    if (unitless_magnitudes > 1).sum() <= (
        (unitless_magnitudes > 0) & (unitless_magnitudes < 1)
    ).sum():
        numbers[percent_mask] = [
            float(f"{number / 100:.15g}") for number in numbers[percent_mask].tolist()
        ]
        return ""
    if (fraction_mask := ~percent_mask & (numbers > 0) & (numbers < 1)).any():
        message = _(
            "“{column}” was read as percentages from 0 to 100, but some cells may be fractions of "
            "1, such as {examples}. Write them all in the same way.",
            column=context.column_name,
            examples=context.cells.quote_examples(fraction_mask),
        )
        context.add_finding(FindingCode.MIXED_PERCENTAGES, Severity.WARNING, message, fraction_mask)
    return "%"


def _report_missing_codes(context: ColumnParseContext, numbers: FloatArray) -> None:
    """Warn of sentinel values such as 999 or -9 that lie far from the other `numbers`."""
    code_mask = np.isin(numbers, _MISSING_VALUE_CODES)
    other_numbers = numbers[~code_mask & ~np.isnan(numbers)]
    if not code_mask.any() or len(other_numbers) < 3:
        return
    minimum, maximum = other_numbers.min(), other_numbers.max()
    outlier_mask = code_mask & (
        (numbers > 3 * maximum - 2 * minimum) | ((numbers < 0) & (minimum >= 0))
    )
    texts = [
        text
        for text in context.cells.texts[outlier_mask]
        if text not in context.column_config.not_missing
    ]
    if texts:
        message = _(
            "“{column}” holds {examples}, far from its other numbers. That is often a code for "
            "“no value”.",
            column=context.column_name,
            examples=context.cells.quote_examples(outlier_mask),
        )
        fix = context.raw_column.create_fix(
            _("Count as missing"), missing=[*context.column_config.missing, *texts]
        )
        context.add_finding(
            FindingCode.POSSIBLE_MISSING_CODE, Severity.WARNING, message, outlier_mask, fix
        )
