"""Parsers for category, text and identifier columns."""

import re
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from engine.core.finding_codes import FindingCode
from engine.core.findings import Severity
from engine.core.messages import _, ngettext
from engine.core.text_normalization import normalize_text
from engine.tables.cells import MAX_LISTED_ITEMS, RawCells, quote_texts
from engine.tables.inference.column_parsing import ColumnParseContext, ParsedValues
from engine.tables.inference.levels import (
    apply_level_merges,
    apply_level_order,
    group_into_levels,
    sort_levels,
)
from engine.tables.inference.misspellings import find_misspellings
from engine.tables.parsing.keys import (
    SCIENTIFIC_NOTATION_PATTERN,
    expand_scientific_notation,
    normalize_key,
)
from engine.tables.parsing.markers import parse_boolean_values
from engine.tables.parsing.scales import (
    infer_ordinal_sort_keys,
    parse_range,
    recover_range_from_date,
)
from engine.tables.table import CategoricalArray

_INTEGER_SHAPE = re.compile(r"\s*'?-?[01]+(?:[.,]1)?\s*")


def parse_text_column(context: ColumnParseContext) -> ParsedValues:
    """Group the cells into sorted levels by `normalize_text`."""
    return ParsedValues(_build_sorted_levels(context.cells, normalize_text))


def parse_identifier_column(context: ColumnParseContext) -> ParsedValues:
    """Group the cells into sorted levels by `normalize_key`.

    An identifier that lost digits to scientific notation is missing, so it matches no other row.
    """
    cells = context.cells
    rounded_mask = cells.match_shapes(SCIENTIFIC_NOTATION_PATTERN.fullmatch)
    if rounded_mask.any():
        expanded_texts = list(map(expand_scientific_notation, cells.texts.tolist()))
        rounded_mask = np.array([text is None for text in expanded_texts])
        cells = cells.replace_texts([text or "" for text in expanded_texts])
    if rounded_mask.any():
        message = _(
            "Excel has rounded long numbers in “{column}”, such as {examples}, so different "
            "students may now look the same. Those cells count as missing and match no other row. "
            "Export the column again as text.",
            column=context.column_name,
            examples=context.cells.quote_examples(rounded_mask),
        )
        context.add_finding(
            FindingCode.ROUNDED_IDENTIFIERS, Severity.WARNING, message, rounded_mask
        )
    return ParsedValues(_build_sorted_levels(cells.clear_entries(rounded_mask), normalize_key))


def parse_category_column(
    context: ColumnParseContext, codebook_labels: Mapping[str, str]
) -> ParsedValues:
    """Group the cells into levels, ordered as configured, by an ordinal scale or alphabetically.

    `codebook_labels` maps `normalize_key(code)` to a label, and is empty if the column has none.
    """
    cells = context.cells
    has_integer_codes = not codebook_labels and cells.has_matching_share(
        _INTEGER_SHAPE.fullmatch, 0.8
    )
    if codebook_labels:
        cells = _apply_codebook_labels(context, codebook_labels)
    key_function = _create_level_key_function(cells, has_integer_codes)
    cells = apply_level_merges(cells, context.column_config.merges, key_function)
    values, _keys = group_into_levels(cells, [key_function(text) for text in cells.texts.tolist()])
    values = sort_levels(values, [normalize_text(level) for level in values.levels])
    if context.column_config.order:
        values = apply_level_order(values, context.column_config.order, key_function)
        is_ordered = True
        _report_incomplete_order(context, values, key_function)
    elif is_ordered := bool(sort_keys := infer_ordinal_sort_keys(values.levels)):
        values = sort_levels(values, sort_keys or ())
    _report_date_converted_ranges(context, values.levels)
    if not codebook_labels:
        _report_misspellings(context, values)
    return ParsedValues(values, is_ordered=is_ordered, has_integer_codes=has_integer_codes)


def _build_sorted_levels(cells: RawCells, key_function: Callable[[str], str]) -> CategoricalArray:
    return sort_levels(
        *group_into_levels(
            cells, list(map(key_function, cells.texts.tolist())), collapse_whitespace=False
        )
    )


def _create_level_key_function(cells: RawCells, has_integer_codes: bool) -> Callable[[str], str]:
    """Return a function that maps all spellings of a level ("Sí", "yes") to one key."""
    if has_integer_codes:
        return normalize_key
    boolean_by_text = parse_boolean_values(set(map(normalize_text, cells.texts.tolist())))

    def compute_level_key(text: str) -> str:
        normalized_text = normalize_text(text)
        boolean_value = boolean_by_text.get(
            normalized_text, parse_boolean_values({normalized_text, ""}).get(normalized_text)
        )
        return normalized_text if boolean_value is None else "yes" if boolean_value else "no"

    return compute_level_key


def _apply_codebook_labels(
    context: ColumnParseContext, codebook_labels: Mapping[str, str]
) -> RawCells:
    """Return the cells with codes replaced by labels, and warn of codes that have no label."""
    cells = context.cells
    normalized_labels = set(map(normalize_text, codebook_labels.values()))
    texts = [codebook_labels.get(normalize_key(text), text) for text in cells.texts.tolist()]
    if (
        unlabelled_mask := np.array(
            [normalize_text(text) not in normalized_labels for text in texts], bool
        )
    ).any():
        message = _(
            "The codebook has no label for some codes in “{column}”, such as {examples}. They are "
            "shown as they are.",
            column=context.column_name,
            examples=cells.quote_examples(unlabelled_mask),
        )
        context.add_finding(
            FindingCode.UNLABELLED_CODES, Severity.WARNING, message, unlabelled_mask
        )
    return cells.replace_texts(texts)


def _report_incomplete_order(
    context: ColumnParseContext, values: CategoricalArray, key_function: Callable[[str], str]
) -> None:
    configured_keys = set(map(key_function, context.column_config.order or ()))
    if omitted_levels := [
        level for level in values.levels if key_function(level) not in configured_keys
    ]:
        message = _(
            "The order given for “{column}” leaves out {levels}, now placed last.",
            column=context.column_name,
            levels=quote_texts(omitted_levels[:MAX_LISTED_ITEMS]),
        )
        context.add_finding(FindingCode.INCOMPLETE_ORDER, Severity.WARNING, message)


def _report_date_converted_ranges(context: ColumnParseContext, levels: Sequence[str]) -> None:
    if len(levels) > 40 or not any(map(parse_range, levels)):
        return
    for level in levels:
        if original_range := recover_range_from_date(level):
            message = _(
                "In “{column}”, “{value}” looks like the range {range} turned into a date by "
                "Excel.",
                column=context.column_name,
                value=level,
                range=original_range,
            )
            label = _("Read it as “{range}”", range=original_range)
            fix = context.raw_column.create_fix(label, merges={level: original_range})
            entry_mask = np.array(
                [normalize_text(text) == normalize_text(level) for text in context.cells.texts]
            )
            context.add_finding(
                FindingCode.RANGE_BECAME_DATE, Severity.WARNING, message, entry_mask, fix
            )


def _report_misspellings(context: ColumnParseContext, values: CategoricalArray) -> None:
    merges = find_misspellings(values.levels, values.count_rows_per_level().tolist())
    if not merges:
        return
    pair_descriptions = tuple(
        _("“{spelling}” for “{level}”", spelling=spelling, level=level)
        for spelling, level in list(merges.items())[:MAX_LISTED_ITEMS]
    )
    message = ngettext(
        "“{column}” has {count} value that may be a misspelling: {pairs}. It stays separate unless "
        "you merge it.",
        "“{column}” has {count} values that may be misspellings: {pairs}. They stay separate "
        "unless you merge them.",
        len(pair_descriptions),
        column=context.column_name,
        pairs=pair_descriptions,
    )
    merges = dict(list(merges.items())[:MAX_LISTED_ITEMS])
    fix = context.raw_column.create_fix(_("Merge these spellings"), merges=merges)
    row_mask = np.isin(values.codes, [values.levels.index(spelling) for spelling in merges])
    context.findings.append(
        context.raw_column.create_finding(
            FindingCode.SPELLING_VARIANTS, Severity.WARNING, message, row_mask, fix
        )
    )
