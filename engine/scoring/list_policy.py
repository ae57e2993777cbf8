"""The conditions under which a list of students may be issued."""

from engine.analysis.verdict import PermittedUse
from engine.config.scoring import ScoringConfig
from engine.core.finding_codes import FindingCode
from engine.core.findings import Finding, Severity
from engine.core.messages import join_sentences
from engine.scoring.cohort_scores import CohortScores


def find_list_blocker(cohort_scores: CohortScores, scoring_config: ScoringConfig) -> Finding | None:
    """Return the finding that forbids the list, or None if it may be issued.

    `scoring_config.override` lifts only a GROUPS_ONLY verdict.
    """
    verdict, decline = cohort_scores.analysis.verdict, cohort_scores.analysis.decline
    message = join_sentences(
        verdict.summary, *([decline.message] if decline else []), *verdict.reasons
    )
    if verdict.permitted_use is PermittedUse.NOT_USABLE:
        return Finding(FindingCode.NOT_USABLE, Severity.ERROR, message)
    if blocking_findings := [finding for finding in cohort_scores.findings if finding.is_blocking]:
        return blocking_findings[0]
    if verdict.permitted_use is PermittedUse.GROUPS_ONLY and scoring_config.override is None:
        return Finding(FindingCode.OVERRIDE_NEEDED, Severity.ERROR, message)
    return None
