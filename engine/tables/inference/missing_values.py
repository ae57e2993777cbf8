"""Handling of missing values: blanks, Excel errors and markers such as N/A."""

import numpy as np

from engine.core.finding_codes import FindingCode
from engine.core.findings import Severity
from engine.core.messages import _, ngettext
from engine.core.text_normalization import normalize_text
from engine.tables.arrays import BoolArray
from engine.tables.inference.column_parsing import ColumnParseContext
from engine.tables.parsing.keys import normalize_key
from engine.tables.parsing.markers import is_excel_error, is_missing_marker
from engine.tables.table import MISSING_CODE

_CHECK_MARKS = {"x", "✓", "✔", "√", "☑"}
_YES_WORDS = {"yes", "y", "si", "sim"}


def resolve_missing_values(context: ColumnParseContext) -> None:
    """Fill the blanks that have a meaning, and clear errors and markers, in `context.cells`."""
    _fill_blanks(context)
    _remove_excel_errors(context)
    _remove_missing_markers(context)


def _fill_blanks(context: ColumnParseContext) -> None:
    """Fill blanks with `merges[""]` if configured, or with "no" in a column of check marks.

    A column that holds only "yes" and blanks is reported but not filled.
    """
    raw_column, cells = context.raw_column, context.cells
    configured_text = context.column_config.merges.get("")
    fill_text = None if configured_text is None else configured_text.strip()
    distinct_texts = set(map(normalize_text, cells.texts)) if len(cells.texts) <= 4 else set()
    has_only_check_marks = distinct_texts and distinct_texts <= _CHECK_MARKS
    has_only_yes = distinct_texts and distinct_texts <= _YES_WORDS
    if not (fill_text or (fill_text is None and (has_only_check_marks or has_only_yes))):
        return
    # Do not fill a row whose sheet lacks this column, or that had no match in a join.
    source_has_column_mask = np.array(
        [column_index is not None for column_index in raw_column.column_indices] or [True]
    )
    present_mask = source_has_column_mask.take(
        raw_column.provenance.source_indices, mode="clip"
    ) & (raw_column.provenance.row_numbers > 0)
    blank_mask = (raw_column.cells.codes == MISSING_CODE) & present_mask
    if not blank_mask.any():
        return
    if fill_text is None and has_only_check_marks:
        fill_text = "no"
        message = _(
            "“{column}” holds only ticks, so its blanks were read as “no”.", column=raw_column.name
        )
        fix = raw_column.create_fix(_("Count blanks as missing"), merges={"": ""})
        context.findings.append(
            raw_column.create_finding(
                FindingCode.BLANKS_READ_AS_NO, Severity.INFO, message, None, fix
            )
        )
    if fill_text:
        context.cells = cells.fill_rows(fill_text, blank_mask)
    elif not raw_column.derived_from:
        message = _(
            "“{column}” holds only “yes” and blanks. Blanks count as missing, but may mean “no”.",
            column=raw_column.name,
        )
        fix = raw_column.create_fix(_("Read blanks as “no”"), merges={"": "no"})
        context.findings.append(
            raw_column.create_finding(FindingCode.ONLY_YES, Severity.INFO, message, blank_mask, fix)
        )


def _remove_excel_errors(context: ColumnParseContext) -> None:
    cells = context.cells
    error_mask = cells.match_shapes(lambda shape: shape.startswith(("#", "Err:")))
    error_mask[error_mask] = [
        is_excel_error(text) and text not in context.column_config.not_missing
        for text in cells.texts[error_mask]
    ]
    if error_mask.any():
        message = ngettext(
            "{count} cell in “{column}” holds an Excel error and counts as missing: {examples}.",
            "{count} cells in “{column}” hold Excel errors and count as missing: {examples}.",
            context.count_rows(error_mask),
            column=context.column_name,
            examples=cells.quote_examples(error_mask),
        )
        context.add_finding(FindingCode.ERROR_CELLS, Severity.WARNING, message, error_mask)
        context.cells = cells.clear_entries(error_mask)


def _remove_missing_markers(context: ColumnParseContext) -> None:
    """Clear the standard missing markers and the values in `ColumnConfig.missing`."""
    cells, column_config = context.cells, context.column_config
    marker_mask = cells.match_shapes(is_missing_marker)
    valid_texts = set(map(normalize_text, column_config.not_missing))
    # In a column of country or state codes, NA is Namibia and ND is North Dakota.
    if (
        marker_mask.any()
        and cells.match_shapes(lambda shape: len(shape) == 2 and shape.isalpha())[
            ~marker_mask
        ].sum()
        >= 8
    ):
        valid_texts |= {"na", "nd"}
    marker_mask[marker_mask] = [
        normalize_text(text) not in valid_texts for text in cells.texts[marker_mask]
    ]
    report_missing_markers(context, marker_mask)
    if column_config.missing:
        missing_keys = set(map(normalize_key, column_config.missing))
        marker_mask |= np.array(
            [normalize_key(text) in missing_keys for text in cells.texts.tolist()], bool
        )
    context.cells = cells.clear_entries(marker_mask)


def report_missing_markers(context: ColumnParseContext, marker_mask: BoolArray) -> None:
    """Note that the entries of `context.cells` in `marker_mask`, if any, count as missing."""
    if not marker_mask.any():
        return
    cells = context.cells
    message = ngettext(
        "In “{column}”, {count} cell that says {examples} counts as missing.",
        "In “{column}”, {count} cells that say things such as {examples} count as missing.",
        context.count_rows(marker_mask),
        column=context.column_name,
        examples=cells.quote_examples(marker_mask),
    )
    kept_texts = [*context.column_config.not_missing, *dict.fromkeys(cells.texts[marker_mask])]
    fix = context.raw_column.create_fix(_("Keep them as values"), not_missing=kept_texts)
    context.add_finding(FindingCode.MISSING_MARKERS, Severity.INFO, message, marker_mask, fix)
