"""Compares the term of each degree with the graduate's last term in a history."""

import numpy as np

from engine.config.patches import create_fix
from engine.core.finding_codes import FindingCode
from engine.core.findings import Finding, Severity
from engine.core.messages import _, ngettext
from engine.outcomes.rules.timeline_input import TimelineInput
from engine.tables.arrays import FloatArray, IntArray
from engine.timeline.term_keys import get_epoch_days

_MIN_GRADUATE_COUNT = 20
# With this fraction of late degrees, late conferral is the institution's practice.
_MIN_USUAL_LATE_FRACTION = 0.25


def align_degree_dates(
    timeline_input: TimelineInput, degree_indices: FloatArray, last_indices: IntArray
) -> FloatArray:
    """Return `degree_indices`, shifted if dates put most degrees before the last term enrolled.

    A term code does not say when the term begins: Banner's 202010 is the autumn of 2019.
    """
    degree_config, table = timeline_input.config.degrees, timeline_input.degree_table
    if not (degree_config and degree_config.term and table is not None):
        return degree_indices
    graduate_mask = np.isfinite(degree_indices)
    is_date_column = get_epoch_days(table.get_column(degree_config.term)) is not None
    if not is_date_column or graduate_mask.sum() < _MIN_GRADUATE_COUNT:
        return degree_indices
    offsets = (last_indices - degree_indices)[graduate_mask]
    return degree_indices + max(0, int(np.quantile(offsets, 0.5, method="lower")))


def resolve_late_degrees(
    timeline_input: TimelineInput,
    degree_indices: FloatArray,
    last_indices: IntArray,
    absent_term_count: int,
) -> tuple[FloatArray, tuple[Finding, ...]]:
    """Handle degrees that come over `absent_term_count` terms after the last term enrolled.

    If they count, they are moved to that last term. Otherwise those students are leavers.
    """
    graduate_mask = np.isfinite(degree_indices)
    late_mask = graduate_mask & (degree_indices > last_indices + absent_term_count)
    if not (late_count := int(late_mask.sum())):
        return degree_indices, ()
    is_counted = timeline_input.config.late_degrees
    if is_counted is None:
        graduate_count = max(_MIN_GRADUATE_COUNT, int(graduate_mask.sum()))
        is_counted = late_count >= _MIN_USUAL_LATE_FRACTION * graduate_count
    if is_counted:
        degree_indices = np.where(late_mask, last_indices, degree_indices)
        message = ngettext(
            "{count} student got a degree long after their last term, and counts as a graduate. "
            "Those still waiting for theirs count as leavers, so the latest rates may be too high.",
            "{count} students got a degree long after their last term, and count as graduates. "
            "Those still waiting for theirs count as leavers, so the latest rates may be too high.",
            late_count,
        )
        fix_title = _("They left, and finished later")
    else:
        message = ngettext(
            "{count} student got a degree long after their last term, and counts as a leaver.",
            "{count} students got a degree long after their last term, and count as leavers.",
            late_count,
        )
        fix_title = _("They had finished their studies")
    fix = create_fix(fix_title, {"late_degrees": not is_counted})
    return degree_indices, (
        Finding(FindingCode.LATE_DEGREES, Severity.WARNING, message, fixes=(fix,)),
    )
