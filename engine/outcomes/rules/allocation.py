"""The allocation rule: free text gives weights to domains. The event is every weight above 0."""

from collections.abc import Sequence

import numpy as np

from engine.config.rules import AllocationParseMode, AllocationRule
from engine.core.errors import create_input_error
from engine.core.finding_codes import FindingCode
from engine.core.findings import Finding, Severity
from engine.core.messages import Message, _, ngettext
from engine.core.text_normalization import normalize_text
from engine.outcomes.outcome import UNKNOWN, LabelVariant, RowGrouping, RuleResult, create_grouping
from engine.outcomes.rules.allocation_domains import infer_default_domains
from engine.outcomes.rules.allocation_parser import (
    TOTAL_WEIGHT,
    AllocationAnomaly,
    AllocationParser,
    ParsedAllocation,
)
from engine.tables.arrays import BoolArray, FloatArray, IntArray
from engine.tables.table import Column, Table

_VARIANT_TITLES = {
    AllocationParseMode.LITERAL: _("Exact names and whole numbers"),
    AllocationParseMode.POSITIONAL: _("First numbers in order"),
    AllocationParseMode.AUDITED: _("Audited reading"),
}
_ANOMALY_MESSAGES = {
    AllocationAnomaly.UNREADABLE: _("The answer cannot be read with confidence"),
    AllocationAnomaly.INCOMPLETE: _(
        "Some domain has no weight, but the answer does not give every weight"
    ),
    AllocationAnomaly.LIST_MARKERS: _("The weights are in a numbered list"),
    AllocationAnomaly.REORDERED: _("The domains are in another order"),
    AllocationAnomaly.OMITTED: _("A domain is left out and the others add up to 100"),
    AllocationAnomaly.SEPARATORS: _("Commas or other marks separate the weights"),
    AllocationAnomaly.IN_WORDS: _("A weight is written in words"),
    AllocationAnomaly.FRACTIONS: _("The weights are fractions that add up to 1"),
    AllocationAnomaly.DECIMALS: _("A weight has decimals"),
    AllocationAnomaly.NO_NAMES: _("The weights come without their domains’ names"),
    AllocationAnomaly.SPELLING: _("A domain’s name is spelt differently"),
    AllocationAnomaly.LAYOUT: _("The names and weights are laid out differently"),
}
_TOTAL_MESSAGES = (
    _("The weights add up to 100"),
    _("The weights add up to zero"),
    _("The weights add up to neither 100 nor zero"),
    _("The weights could not all be read"),
)
_TOTAL_HUNDRED, _TOTAL_ZERO, _TOTAL_OTHER, _TOTAL_UNPARSED = range(4)
# Accepts rounded weights, such as three times 33.3, as a total of 100.
_TOTAL_TOLERANCE = 0.5


def apply_allocation_rule(table: Table, rule: AllocationRule) -> RuleResult:
    """Label the rows of `table` in each parse mode, and select the variant `rule.reading`."""
    column = table.get_column(rule.column)
    domains = resolve_domains(column, rule)
    parser = AllocationParser(domains)
    # The blank is last, so that MISSING_CODE (-1) indexes it.
    texts = (*column.raw_values.levels, "")
    answer_codes = column.raw_values.codes
    answers = {
        AllocationParseMode.LITERAL: [parser.parse_literal(text) for text in texts],
        AllocationParseMode.POSITIONAL: [parser.parse_positional(text) for text in texts],
        AllocationParseMode.AUDITED: [parser.parse_audited(text) for text in texts],
    }
    labels = {
        mode: np.array([answer.label for answer in parsed_answers], np.int8)
        for mode, parsed_answers in answers.items()
    }
    weights = {
        mode: np.array([answer.weights for answer in parsed_answers])
        for mode, parsed_answers in answers.items()
    }
    audited_labels = labels[AllocationParseMode.AUDITED]
    disagreement_mask = audited_labels != labels[AllocationParseMode.LITERAL]
    disagreement_mask |= audited_labels != labels[AllocationParseMode.POSITIONAL]
    audited_totals = _classify_totals(weights[AllocationParseMode.AUDITED])
    return RuleResult(
        column_name=column.name,
        definition=_(
            "The event is an answer to “{column}” that gives some weight to each of {domains}.",
            column=column.name,
            domains=domains,
        ),
        variants={
            mode: LabelVariant(
                _VARIANT_TITLES[mode], labels[mode][answer_codes], weights[mode][answer_codes]
            )
            for mode in answers
        },
        variant_key=rule.reading,
        disputed_mask=(disagreement_mask | (audited_totals != _TOTAL_HUNDRED))[answer_codes],
        audit_reasons=_build_audit_reasons(
            answers[AllocationParseMode.AUDITED], disagreement_mask, audited_totals, answer_codes
        ),
        groupings=(
            create_grouping(
                _("Totals"), _TOTAL_MESSAGES, _classify_totals(weights[rule.reading])[answer_codes]
            ),
            _group_by_weighted_domains(weights[rule.reading], domains, answer_codes),
        ),
        unknown_reason=_("The answer is blank or cannot be read."),
        domains=domains,
        findings=_check_unparsed_answers(column, (labels[rule.reading] == UNKNOWN)[:-1]),
    )


def resolve_domains(column: Column, rule: AllocationRule) -> tuple[str, ...]:
    """Return `rule.domains`, or by default the standard domains in the language of `column`.

    Raises `InputError` if two domain names are equal after normalization.
    """
    if rule.domains is None:
        answer_counts = zip(
            column.raw_values.levels, column.raw_values.count_rows_per_level().tolist(), strict=True
        )
        return infer_default_domains(column.name, answer_counts)
    if len({normalize_text(name) for name in rule.domains} - {""}) < len(rule.domains):
        message = _("Two of the domains have the same name. Give each domain a name of its own.")
        raise create_input_error(FindingCode.REPEATED_DOMAIN, message)
    return rule.domains


def _classify_totals(weights: FloatArray) -> IntArray:
    """Return an index into `_TOTAL_MESSAGES` for each row of `weights` (answers, domains)."""
    totals = weights.sum(axis=1)
    conditions = [np.isnan(totals), totals == 0, np.abs(totals - TOTAL_WEIGHT) <= _TOTAL_TOLERANCE]
    return np.select(conditions, [_TOTAL_UNPARSED, _TOTAL_ZERO, _TOTAL_HUNDRED], _TOTAL_OTHER)


def _build_audit_reasons(
    answers: Sequence[ParsedAllocation],
    disagreement_mask: BoolArray,
    total_codes: IntArray,
    answer_codes: IntArray,
) -> RowGrouping:
    """Group the rows by anomaly if their answer is disputed or unparsed, and else by total.

    `answer_codes` indexes the other arguments, which have one item per distinct answer, blank last.
    """
    names = (
        *_ANOMALY_MESSAGES.values(),
        _("The readings agree"),
        *_TOTAL_MESSAGES[1:3],
        _("The answer is blank"),
    )
    index_by_anomaly = {anomaly: index for index, anomaly in enumerate(_ANOMALY_MESSAGES)}
    anomaly_codes = np.array([index_by_anomaly[answer.anomaly] for answer in answers])
    codes = np.where(
        disagreement_mask | (total_codes == _TOTAL_UNPARSED),
        anomaly_codes,
        len(_ANOMALY_MESSAGES) + total_codes,
    )
    codes[-1] = len(names) - 1
    return create_grouping(_("Why"), names, codes[answer_codes])


def _group_by_weighted_domains(
    weights: FloatArray, domains: tuple[str, ...], answer_codes: IntArray
) -> RowGrouping:
    """Group the rows by which domains have weight.

    Each domain without weight sets one bit of the group code, so the event (code 0) comes first.
    """
    bits = 1 << np.arange(len(domains))[::-1]
    names: list[Message] = []
    for bit_pattern in range(1 << len(domains)):
        weighted_domains = tuple(
            name for name, bit in zip(domains, bits, strict=True) if not bit_pattern & bit
        )
        if bit_pattern == 0:
            names.append(_("Every domain"))
        else:
            names.append(
                _("Only {domains}", domains=weighted_domains)
                if weighted_domains
                else _("No domain")
            )
    codes = np.where(np.isnan(weights).any(axis=1), len(names), (weights <= 0) @ bits)
    return create_grouping(
        _("Domains with weight"), (*names, _TOTAL_MESSAGES[_TOTAL_UNPARSED]), codes[answer_codes]
    )


def _check_unparsed_answers(column: Column, unparsed_level_mask: BoolArray) -> tuple[Finding, ...]:
    """Warn if most answers are unparsed, which suggests the wrong column or domains."""
    row_counts = column.raw_values.count_rows_per_level()
    unparsed_count = int(row_counts[unparsed_level_mask].sum())
    if 2 * unparsed_count <= row_counts.sum():
        return ()
    message = ngettext(
        "{count} answer in “{column}” cannot be read as weights. "
        "Check the column and the names of the domains.",
        "{count} answers in “{column}” cannot be read as weights. "
        "Check the column and the names of the domains.",
        unparsed_count,
        column=column.name,
    )
    return (Finding(FindingCode.UNREADABLE_ANSWERS, Severity.WARNING, message, (column.name,)),)
