"""The values rule: each distinct value of a column is an event, a non-event or unknown."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal

import numpy as np

from engine.config.rules import ValuesRule
from engine.config.study import ColumnType
from engine.core.errors import InputError
from engine.core.finding_codes import FindingCode
from engine.core.findings import Finding, Severity
from engine.core.messages import Message, _
from engine.core.text_normalization import normalize_text
from engine.outcomes.exit_types import group_by_value
from engine.outcomes.outcome import (
    EVENT,
    NON_EVENT,
    UNKNOWN,
    LabelVariant,
    RuleResult,
    create_grouping,
)
from engine.tables.arrays import BoolArray, IntArray
from engine.tables.inference.misspellings import find_misspellings
from engine.tables.table import MISSING_CODE, Column, Table

_MAX_LISTED_VALUES = 20
_NUMBER_PATTERN = re.compile(r"[-+]?\d+([.,]\d+)?")
_AUDIT_REASONS = (
    _("The readings agree"),
    _("The value is spelt differently"),
    _("The cell is blank"),
    _("The cell says that the value is missing"),
    _("The value looks like a misspelling of one with another outcome"),
)


def apply_values_rule(table: Table, rule: ValuesRule) -> RuleResult:
    """Label each row of `table` by its value in `rule.column`.

    Raises `InputError` if a listed value is in no row, or is listed as both event and unknown.
    """
    column = table.get_column(rule.column)
    matcher = _ValueMatcher(column)
    audited_labels, literal_labels = matcher.compute_labels(rule)
    raw_codes = column.raw_values.codes
    # For each of `matcher.raw_texts`, an index into `_AUDIT_REASONS`.
    reason_codes = np.where(matcher.level_codes == MISSING_CODE, 3, 1)
    reason_codes[-1] = 2
    reason_codes[audited_labels == literal_labels] = 0
    reason_codes[np.isin(matcher.level_codes, _find_misspelt_levels(column, rule))] = 4
    return RuleResult(
        column_name=column.name,
        definition=_describe_rule(column.name, rule),
        variants={
            "literal": LabelVariant(
                _("Exact text, blanks as non-events"), literal_labels[raw_codes]
            ),
            "audited": LabelVariant(_("Audited reading"), audited_labels[raw_codes]),
        },
        variant_key="audited",
        disputed_mask=(reason_codes != 0)[raw_codes],
        audit_reasons=create_grouping(_("Why"), _AUDIT_REASONS, reason_codes[raw_codes]),
        groupings=(replace(group_by_value(column, np.arange(len(table))), title=_("Values")),),
        unknown_reason=_("The outcome is blank or marked as unknown."),
    )


def compute_level_labels(column: Column, rule: ValuesRule) -> IntArray:
    """Return the audited label of each of `column.values.levels`."""
    matcher = _ValueMatcher(column)
    present_mask = matcher.level_codes != MISSING_CODE
    labels = np.full(len(column.values.levels), NON_EVENT, np.int8)
    labels[matcher.level_codes[present_mask]] = matcher.compute_labels(rule)[0][present_mask]
    return labels


def match_rows(column: Column, values: Sequence[str], strict: bool = True) -> BoolArray:
    """Return the mask of rows that hold one of `values`.

    If `strict`, raises `InputError` for a non-empty value that is in no row.
    """
    matcher = _ValueMatcher(column)
    match_mask = np.zeros(len(matcher.raw_texts), bool)
    for value in values:
        # An empty string matches blank cells and every missing-value marker.
        match_mask |= (
            matcher.match_value(value, strict) if value else matcher.level_codes == MISSING_CODE
        )
    return match_mask[column.raw_values.codes]


def _find_misspelt_levels(column: Column, rule: ValuesRule) -> list[int]:
    """Return the indices of levels whose label differs from that of the level they misspell."""
    if column.column_type is not ColumnType.CATEGORY:
        return []
    levels = column.values.levels
    labels = compute_level_labels(column, rule)
    index_by_level = {level: index for index, level in enumerate(levels)}
    merges = find_misspellings(levels, column.values.count_rows_per_level().tolist())
    return [
        index_by_level[misspelling]
        for misspelling, target in merges.items()
        if labels[index_by_level[misspelling]] != labels[index_by_level[target]]
    ]


class _ValueMatcher:
    """Matches listed values to a column's raw texts.

    Its arrays align with `raw_texts`: the distinct cell texts, then the blank. `level_codes` holds
    the level that each text was parsed as.
    """

    def __init__(self, column: Column) -> None:
        self.column = column
        self.raw_texts = (*column.raw_values.levels, "")
        self.level_codes = np.full(len(self.raw_texts), MISSING_CODE)
        self.level_codes[column.raw_values.codes] = column.values.codes
        blank_count = np.sum(column.raw_values.codes == MISSING_CODE)
        self.row_counts = np.concatenate((column.raw_values.count_rows_per_level(), [blank_count]))
        self._level_indices_by_key = _build_lookup_index(column.values.levels)
        self._raw_indices_by_key = _build_lookup_index(self.raw_texts)

    def compute_labels(self, rule: ValuesRule) -> tuple[IntArray, IntArray]:
        """Return each raw text's audited label, and the label from a spreadsheet's exact match."""
        audited_labels = np.where(self.level_codes == MISSING_CODE, UNKNOWN, NON_EVENT).astype(
            np.int8
        )
        literal_labels = np.full(len(self.raw_texts), NON_EVENT, np.int8)
        for label, listed_values in ((EVENT, rule.positive), (UNKNOWN, rule.unknown)):
            for value in listed_values:
                match_mask = self.match_value(value)
                if label == UNKNOWN and np.any(audited_labels[match_mask] == EVENT):
                    raise self._create_value_error(FindingCode.VALUE_LISTED_TWICE, value)
                audited_labels[match_mask] = label
                literal_labels[self._find_literal_index(value, match_mask)] = label
        return audited_labels, literal_labels

    def match_value(self, value: str, strict: bool = True) -> BoolArray:
        """Return the mask of raw texts that equal `value` or share its level. See `match_rows`."""
        for key in _build_lookup_keys(value):
            match_mask = np.zeros(len(self.raw_texts), bool)
            level_indices = self._level_indices_by_key.get(key)
            if level_indices is None:
                match_mask[self._raw_indices_by_key.get(key, [])] = True
                level_indices = [
                    code for code in self.level_codes[match_mask] if code != MISSING_CODE
                ]
            match_mask = (match_mask | np.isin(self.level_codes, level_indices)) & (
                self.row_counts > 0
            )
            if match_mask.any():
                return match_mask
        if strict:
            raise self._create_value_error(FindingCode.UNMATCHED_VALUE, value)
        return match_mask

    def _find_literal_index(self, value: str, match_mask: BoolArray) -> int:
        """Return the index of the raw text equal to `value`, or else of the most frequent match.

        A codebook's label is in no cell, so a formula would use its most frequent spelling.
        """
        exact_indices = [
            index for index in np.flatnonzero(match_mask) if self.raw_texts[index] == value
        ]
        return int(exact_indices[0] if exact_indices else np.argmax(self.row_counts * match_mask))

    def _create_value_error(self, code: FindingCode, value: str) -> InputError:
        column_name = self.column.name
        values = self.column.values
        row_counts = values.count_rows_per_level()
        frequent_indices = np.argsort(-row_counts, kind="stable")[:_MAX_LISTED_VALUES]
        quoted_values = quote_values([values.levels[index] for index in frequent_indices])
        if code == "value_listed_twice":
            message = _(
                "“{value}” is listed both as the event and as unknown. Keep it in one list. "
                "The values of “{column}” include {values}.",
                value=value,
                column=column_name,
                values=quoted_values,
            )
        elif quoted_values:
            message = _(
                "No row has “{value}” in “{column}”. Its values include {values}.",
                value=value,
                column=column_name,
                values=quoted_values,
            )
        else:
            message = _("“{column}” is empty. Choose another column.", column=column_name)
        return InputError(Finding(code, Severity.ERROR, message, (column_name,)))


def _build_lookup_keys(text: str) -> list[str | Decimal]:
    """Return the normalized text, then its number if any, so code 01 matches 01 before 1."""
    normalized_text = normalize_text(text)
    if _NUMBER_PATTERN.fullmatch(normalized_text):
        return [normalized_text, Decimal(normalized_text.replace(",", "."))]
    return [normalized_text]


def _build_lookup_index(texts: Sequence[str]) -> dict[str | Decimal, list[int]]:
    """Map each look-up key to the indices of the `texts` that have it."""
    indices_by_key = defaultdict(list)
    for index, text in enumerate(texts):
        for key in _build_lookup_keys(text):
            indices_by_key[key].append(index)
    return dict(indices_by_key)


def quote_values(values: Sequence[str]) -> tuple[Message, ...]:
    """Return each value in quotation marks, or "a blank" for an empty one."""
    return tuple(_("“{value}”", value=value) if value.strip() else _("a blank") for value in values)


def _describe_rule(column_name: str, rule: ValuesRule) -> Message:
    if not rule.positive:
        return _("No value of “{column}” has been chosen as the event yet.", column=column_name)
    if not rule.unknown:
        return _(
            "In “{column}”, the event is marked by {positive}.",
            column=column_name,
            positive=quote_values(rule.positive),
        )
    return _(
        "In “{column}”, the event is marked by {positive}, and an unknown outcome by {unknown}.",
        column=column_name,
        positive=quote_values(rule.positive),
        unknown=quote_values(rule.unknown),
    )
