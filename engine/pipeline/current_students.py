"""Findings about which of today's students a list covers, and why it may be empty."""

from collections.abc import Iterator

import numpy as np

from engine.config.patches import TIMING_RESET_PATCH, StudyPatch, create_fix
from engine.config.prediction_point import PredictionPoint, TermPhase
from engine.core.finding_codes import FindingCode
from engine.core.findings import Finding, Severity, SuggestedFix
from engine.core.messages import _, join_sentences, ngettext
from engine.outcomes.population.population import Population
from engine.tables.arrays import BoolArray

# As an error, each of these means that there is nobody to list.
EMPTY_LIST_CODES = (FindingCode.NOBODY_TO_SCORE, FindingCode.NOT_AT_POINT)


def check_current_students(
    population: Population, point: PredictionPoint | None, current_mask: BoolArray
) -> Iterator[Finding]:
    """Report the enrolled students outside `current_mask`; as an error if that is empty."""
    rule_timeline = population.rule_timeline
    if rule_timeline is None or point is None:
        if not current_mask.any():
            message = _(
                "Nobody in the file has an outcome that is still to come, so there is nobody to "
                "list. Use a file with the students who are enrolled now."
            )
            yield Finding(FindingCode.NOBODY_TO_SCORE, Severity.ERROR, message)
        return
    timeline, term_name = rule_timeline.timeline, rule_timeline.current_term_name
    if timeline.uncovered_mask is not None and timeline.uncovered_mask[:, -1].any():
        message = _(
            "The export of {term} looks incomplete. Students who are missing from it are not "
            "listed.",
            term=term_name,
        )
        yield Finding(FindingCode.INCOMPLETE_TERM, Severity.WARNING, message)
    for finding in rule_timeline.findings:
        if finding.code is FindingCode.DEGREES_MISSING:
            yield finding.drop_fixes()
    row_mask = timeline.present_mask[population.row_unit_codes]
    if point.term_number is None:
        row_mask &= population.row_term_indices == timeline.current_index
    listed_count = int(np.count_nonzero(current_mask))
    unlisted_count = int(np.count_nonzero(row_mask & ~current_mask))
    if not (listed_count or unlisted_count):
        message = _(
            "Nobody in the file is still enrolled in {term}, so there is nobody to list.",
            term=term_name,
        )
        yield Finding(FindingCode.NOBODY_TO_SCORE, Severity.ERROR, message)
    elif unlisted_count:
        yield _create_unlisted_finding(point, term_name, listed_count, unlisted_count)


def _create_unlisted_finding(
    point: PredictionPoint, term_name: str, listed_count: int, unlisted_count: int
) -> Finding:
    count_sentence = ngettext(
        "{count} student who is enrolled in {term} is not listed.",
        "{count} students who are enrolled in {term} are not listed.",
        unlisted_count,
        term=term_name,
    )
    if point.term_number is not None:
        reason = _(
            "This model is used {when}, and they are not at that point. The every-term study "
            "covers all enrolled students.",
            when=point.phrase,
        )
    elif point.phase is TermPhase.END:
        reason = _("This model needs the term's results, and they have none above zero.")
    else:
        reason = _("They may be about to graduate, and the data records no degrees.")
    severity = Severity.WARNING if listed_count else Severity.ERROR
    return Finding(FindingCode.NOT_AT_POINT, severity, join_sentences(count_sentence, reason))


def suggest_other_point(point: PredictionPoint) -> tuple[SuggestedFix, ...]:
    """Return the change of study, if any, that would cover the students who are not at `point`."""
    patch: StudyPatch = TIMING_RESET_PATCH | {"used_at": None}
    if point.term_number is not None:
        return (create_fix(_("Predict in every term"), patch | {"outcome": {"each_term": True}}),)
    if point.phase is TermPhase.END:
        return (create_fix(_("Predict during the term"), patch),)
    return ()
