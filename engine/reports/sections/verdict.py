"""The verdict together with the warnings that must accompany it."""

from engine.analysis.decline import Decline
from engine.analysis.fairness import audit_fairness
from engine.analysis.preference import is_worse_than_base_rate
from engine.analysis.results import Analysis
from engine.analysis.verdict import PermittedUse
from engine.core.finding_codes import FindingCode
from engine.core.messages import Message, _, join_sentences


def describe_verdict(analysis: Analysis, capacity: float | None = None) -> Message:
    """Return the verdict's summary followed by `list_verdict_warnings`."""
    return join_sentences(analysis.verdict.summary, *list_verdict_warnings(analysis, capacity))


def list_verdict_warnings(analysis: Analysis, capacity: float | None = None) -> list[Message]:
    """Return any decline, poor calibration, and fairness gap at `capacity` (None: the study's)."""
    warnings = [analysis.decline.message] if analysis.decline else []
    if analysis.verdict.permitted_use is PermittedUse.NOT_USABLE:
        return warnings
    if (
        analysis.prepared_data.has_probabilities
        and analysis.plan.protocol.is_calibrated
        and is_worse_than_base_rate(analysis.selected_model)
    ):
        warnings.append(
            _(
                "Its probabilities were less accurate than giving every student the overall rate. "
                "Go by the ranks."
            )
        )
    if analysis.prepared_data.has_finding(FindingCode.DEGREES_MISSING):
        warnings.append(
            _(
                "Some programmes seem to lack their degrees. Their graduates then count as "
                "leavers, and the model looks better than it is."
            )
        )
    audit = analysis.fairness_audit if capacity is None else audit_fairness(analysis, capacity)
    return [*warnings, audit.gap_message] if audit.gap_message else warnings


def describe_latest_terms(decline: Decline) -> Message:
    return _("These figures are for {terms} alone.", terms=decline.title)
