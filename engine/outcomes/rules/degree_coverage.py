"""Finds the programmes of a history whose degrees seem to be missing from the source."""

from dataclasses import replace

import numpy as np

from engine.config.patches import create_fix
from engine.core.finding_codes import FindingCode
from engine.core.findings import Finding, Severity
from engine.core.messages import _
from engine.outcomes.population.units import get_programme_column
from engine.outcomes.rules.timeline_input import TimelineInput
from engine.outcomes.rules.values import match_rows, quote_values
from engine.tables.cells import MAX_LISTED_ITEMS
from engine.tables.table import MISSING_CODE
from engine.timeline.states import Timeline

_MIN_STUDENT_COUNT = 20
# A programme is suspect if its share with a degree is under this fraction of all programmes'.
_MAX_GRADUATION_RATIO = 1 / 3
# The quantile of the graduates' terms of study from which a student may be graduating.
_LENGTH_QUANTILE = 0.25


def apply_degree_coverage(
    timeline_input: TimelineInput, timeline: Timeline
) -> tuple[Timeline, list[Finding]]:
    """Report programmes whose students study to the end and have no degree.

    In the programmes of `StudyConfig.degrees_missing`, the last terms get no outcome instead.
    """
    config = timeline_input.config
    programme_column = get_programme_column(timeline_input.records, config)
    graduate_mask = np.isfinite(timeline.degree_indices)
    if programme_column is None or graduate_mask.sum() < _MIN_STUDENT_COUNT:
        return timeline, []
    term_counts, last_indices = timeline.term_numbers[:, -1], timeline.last_enrolled_indices[:, -1]
    usual_length = int(np.quantile(term_counts[graduate_mask], _LENGTH_QUANTILE))
    if config.degrees_missing:
        missing_mask = match_rows(programme_column, config.degrees_missing, strict=False)
        lengths = np.where(missing_mask, usual_length, timeline.current_index + 2)
        timeline = replace(timeline, programme_lengths=lengths)
    last_records = timeline.record_indices[np.arange(len(last_indices)), last_indices]
    codes, levels = programme_column.values.codes[last_records], programme_column.values.levels
    finished_mask = (
        (term_counts >= max(2, usual_length))
        & (last_indices + timeline.absent_term_count <= timeline.current_index)
        & (codes != MISSING_CODE)
    )
    student_counts = np.bincount(codes[finished_mask], minlength=len(levels))
    graduate_counts = np.bincount(codes[finished_mask & graduate_mask], minlength=len(levels))
    max_share = _MAX_GRADUATION_RATIO * graduate_counts.sum() / max(1, int(student_counts.sum()))
    suspect_mask = (student_counts >= _MIN_STUDENT_COUNT) & (
        graduate_counts < max_share * student_counts
    )
    names = [
        levels[index]
        for index in np.argsort(-student_counts, kind="stable").tolist()
        if suspect_mask[index] and levels[index] not in config.degrees_missing
    ]
    if not names:
        return timeline, []
    message = _(
        "Hardly anybody who studies {terms} terms or more has a degree in these programmes: "
        "{programmes}. If their degrees are missing, their graduates count as leavers, and their "
        "final-year students will head the list.",
        terms=usual_length,
        programmes=quote_values(names[:MAX_LISTED_ITEMS]),
    )
    patch_names = (*config.degrees_missing, *names)
    fix = create_fix(_("Their degrees are missing"), {"degrees_missing": patch_names})
    finding = Finding(
        FindingCode.DEGREES_MISSING, Severity.WARNING, message, (programme_column.name,), (), (fix,)
    )
    return timeline, [finding]
