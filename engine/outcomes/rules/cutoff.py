"""The cut-off rule: a number compared with a limit."""

import numpy as np

from engine.config.patches import build_column_patch, create_fix
from engine.config.rules import CutoffOperator, CutoffRule
from engine.config.study import ColumnType
from engine.config.titles import CUTOFF_OPERATOR_TITLES
from engine.core.errors import InputError
from engine.core.finding_codes import FindingCode
from engine.core.findings import Finding, Severity
from engine.core.messages import _
from engine.outcomes.outcome import UNKNOWN, LabelVariant, RuleResult, group_by_first_match
from engine.tables.table import Table

_COMPARATORS = {
    CutoffOperator.AT_LEAST: np.greater_equal,
    CutoffOperator.OVER: np.greater,
    CutoffOperator.AT_MOST: np.less_equal,
    CutoffOperator.UNDER: np.less,
}


def apply_cutoff_rule(table: Table, rule: CutoffRule) -> RuleResult:
    """Label each row by comparing its number with `rule.limit`; a missing number is UNKNOWN.

    Raises `InputError` if the column is not numeric.
    """
    column = table.get_column(rule.column)
    if column.column_type is not ColumnType.NUMBER or column.numbers is None:
        message = _("“{column}” is not read as numbers, so it has no cut-off.", column=column.name)
        fix = create_fix(
            _("Read it as numbers"), build_column_patch(column.name, kind=ColumnType.NUMBER)
        )
        raise InputError(Finding(FindingCode.NOT_NUMBERS, Severity.ERROR, message, fixes=(fix,)))
    comparator = _COMPARATORS[rule.side]
    naive_labels = comparator(np.nan_to_num(column.numbers), rule.limit).astype(np.int8)
    cases = (
        (_("The cell is blank"), column.raw_values.codes < 0),
        (_("The cell holds no number, or one that means missing"), column.missing_mask),
        (_("The readings agree"), ~column.missing_mask),
    )
    return RuleResult(
        column_name=column.name,
        definition=_(
            "The event is a value of “{column}” that is {side} {limit}.",
            column=column.name,
            side=CUTOFF_OPERATOR_TITLES[rule.side],
            limit=rule.limit,
        ),
        variants={
            "literal": LabelVariant(_("Blanks and text as zero"), naive_labels),
            "audited": LabelVariant(
                _("Audited reading"), np.where(column.missing_mask, UNKNOWN, naive_labels)
            ),
        },
        variant_key="audited",
        disputed_mask=column.missing_mask,
        audit_reasons=group_by_first_match(_("Why"), cases),
        groupings=(),
        unknown_reason=_("The number is blank or cannot be read."),
    )
