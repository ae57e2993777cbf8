"""Aggregation of the labels of a person's rows into one label."""

from dataclasses import replace

import numpy as np

from engine.core.messages import _
from engine.outcomes.outcome import (
    EVENT,
    NON_EVENT,
    UNKNOWN,
    LabelVariant,
    RuleResult,
    create_grouping,
)
from engine.tables.arrays import IntArray


def aggregate_labels_by_person(result: RuleResult, person_codes: IntArray) -> RuleResult:
    """Add and select a variant in which all rows with the same person code share one label.

    The label is NON_EVENT if any of the rows is, else UNKNOWN if any is, else EVENT.
    """
    row_labels = result.variants[result.variant_key].labels
    stayed_mask, unknown_mask = (
        np.bincount(person_codes, row_labels == code)[person_codes] > 0
        for code in (NON_EVENT, UNKNOWN)
    )
    labels = np.select([stayed_mask, unknown_mask], [NON_EVENT, UNKNOWN], EVENT).astype(np.int8)
    reasons = result.audit_reasons
    changed_mask = labels != row_labels
    reason_names = (
        *reasons.group_names,
        _("Another of the person’s rows stayed"),
        _("Another of the person’s rows is unknown"),
    )
    reason_codes = np.where(changed_mask, len(reasons.group_names) + ~stayed_mask, reasons.codes)
    return replace(
        result,
        definition=_(
            "{definition} A person has the event only if all their rows do.",
            definition=result.definition,
        ),
        variants={**result.variants, "person": LabelVariant(_("All the person’s rows"), labels)},
        variant_key="person",
        disputed_mask=result.disputed_mask | changed_mask,
        audit_reasons=create_grouping(reasons.title, reason_names, reason_codes),
    )
