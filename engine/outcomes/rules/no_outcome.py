"""The rule for a study without an outcome: a file of only leavers, or a descriptive survey."""

import numpy as np

from engine.config.rules import NoOutcomeRule
from engine.core.messages import _
from engine.outcomes.outcome import EVENT, NON_EVENT, LabelVariant, RowGrouping, RuleResult
from engine.tables.table import Table

ONLY_LEAVERS_DEFINITION = _("Everyone in the file left, so it gives counts and no rates.")


def apply_no_outcome_rule(table: Table, rule: NoOutcomeRule) -> RuleResult:
    """Label every row EVENT if `rule.leavers` is set, and otherwise NON_EVENT."""
    labels = np.full(len(table), EVENT if rule.leavers else NON_EVENT, np.int8)
    no_outcome_message = _("The study has no outcome, so it gives counts and no rates.")
    return RuleResult(
        column_name="",
        definition=ONLY_LEAVERS_DEFINITION if rule.leavers else no_outcome_message,
        variants={"audited": LabelVariant(_("As in the file"), labels)},
        variant_key="audited",
        disputed_mask=np.zeros(len(table), bool),
        audit_reasons=RowGrouping(
            _("Why"), (_("There is nothing to read"),), np.zeros(len(table), int)
        ),
        groupings=(),
        unknown_reason=no_outcome_message,
    )
