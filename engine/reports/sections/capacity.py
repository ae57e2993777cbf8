"""The events reached by inviting a limited share of students."""

import numpy as np

from engine.analysis.disclosure_control import DisclosureControl, GroupRate
from engine.analysis.intervals import compute_wilson_interval
from engine.analysis.results import Analysis
from engine.api.cell_format import format_cell
from engine.api.report_model import (
    CellFormat,
    Chart,
    ChartType,
    ReportBlock,
    ReportCell,
    ReportColumn,
    ReportTable,
    Section,
    SliderBlock,
)
from engine.config.study import OutcomeBasis
from engine.core.messages import Message, MessageParameter, _, join_sentences
from engine.reports.sections.bands import build_usage_caveats
from engine.reports.sections.invitations import (
    compute_invited_rate,
    compute_recall,
    compute_term_scale,
    scale_count,
)
from engine.reports.sections.simple_rule import build_simple_rule_table
from engine.reports.sections.verdict import describe_latest_terms

_TABULATED_CAPACITIES = (0.05, 0.1, 0.2, 0.3, 0.5)
# Above this capacity, inviting every student costs about the same.
_MAX_CAPACITY_PERCENT = 90
_INVITED_COLUMN = ReportColumn(_("Share of students invited"), CellFormat.PERCENT)
_REACHED_COLUMN = ReportColumn(_("Share of events reached"), CellFormat.PERCENT)


def build_capacity_section(analysis: Analysis, disclosure: DisclosureControl) -> Section:
    term_scale = compute_term_scale(analysis)
    scale = term_scale or 1
    lead = _describe_capacity(analysis, disclosure, analysis.capacity, term_scale)
    invited_count = int(analysis.verdict_evaluation.flagged_mask.sum())
    rows: list[tuple[ReportCell, ...]] = [
        (
            capacity,
            scale_count(rate.row_count, scale),
            scale_count(rate.event_count, scale),
            compute_recall(analysis, rate),
            round(scale * _compute_random_baseline(analysis, rate)),
        )
        for capacity in _TABULATED_CAPACITIES
        if (rate := compute_invited_rate(analysis, disclosure, capacity))
        # Differencing against the lead's capacity must not isolate a few students.
        and not disclosure.is_small_count(abs(rate.row_count - invited_count))
    ]
    count_columns = [
        ReportColumn(title, CellFormat.COUNT)
        for title in (_("Invited"), _("Reached"), _("At random"))
    ]
    table = ReportTable(
        _("At other capacities"),
        [_INVITED_COLUMN, *count_columns[:2], _REACHED_COLUMN, count_columns[2]],
        rows,
        [
            _("The counts are for one term of average size.")
            if term_scale
            else _(
                "No column gives the term, so the counts are for all the tested students. If they "
                "entered over several terms, plan by the shares."
            )
        ],
    )
    blocks: list[ReportBlock] = [
        build_gains_chart(analysis, disclosure),
        build_simple_rule_table(analysis, disclosure),
        table,
    ]
    if not disclosure.is_small_count(1):
        # Only without disclosure control: adjacent slider positions differ by a few students.
        capacities = [percent / 100 for percent in range(1, _MAX_CAPACITY_PERCENT + 1)]
        sentences = {
            capacity: _describe_capacity(analysis, disclosure, capacity, term_scale)
            for capacity in capacities
        }
        blocks.insert(
            0,
            SliderBlock(
                _("Share of students that advisers can invite"), analysis.capacity, sentences
            ),
        )
    return Section("capacity", _("Capacity"), lead, blocks, build_usage_caveats(analysis))


def build_gains_chart(analysis: Analysis, disclosure: DisclosureControl) -> Chart:
    """Build the cumulative gains chart: the share of events reached by the share invited."""
    evaluation = analysis.verdict_evaluation
    event_count = int(evaluation.labels.sum())
    curve = disclosure.compute_protected_curve(
        evaluation.labels, -evaluation.rank_quantiles, evaluation.student_codes
    )
    invited_counts = curve.sensitivity * event_count + curve.false_positive_rate * (
        len(evaluation) - event_count
    )
    points = [(0.0, 0.0), *np.c_[invited_counts / len(evaluation), curve.sensitivity].tolist()]
    table = ReportTable(
        _("What more invitations would gain"),
        [ReportColumn(_("Model")), _INVITED_COLUMN, _REACHED_COLUMN],
        [(analysis.selected_model.spec.title, *point) for point in points],
        [_("Those with the highest probabilities are invited first, within each term.")],
    )
    return Chart(ChartType.CURVES, table, None, _("At random"), 0)


def describe_capacity(
    analysis: Analysis, disclosure: DisclosureControl, capacity: float
) -> Message:
    """Compare the events reached in one term at `capacity` with those reached at random."""
    return _describe_capacity(analysis, disclosure, capacity, compute_term_scale(analysis))


def _describe_capacity(
    analysis: Analysis, disclosure: DisclosureControl, capacity: float, term_scale: float | None
) -> Message:
    rate = compute_invited_rate(analysis, disclosure, capacity)
    if rate is None:
        return _("{share:.0%} of these students is too few to report on.", share=capacity)
    sentences = [_describe_reach(analysis, rate, term_scale or 1)]
    if term_scale:
        sentences.append(_("The counts are for one term of average size."))
    if analysis.decline:
        sentences.append(describe_latest_terms(analysis.decline))
    return join_sentences(*sentences)


def _describe_reach(analysis: Analysis, rate: GroupRate, scale: float) -> Message:
    """Describe the invited group `rate`, with every count multiplied by `scale`."""
    evaluation = analysis.verdict_evaluation
    event_count, invited_count = int(evaluation.labels.sum()), round(scale * rate.row_count)
    reached_text = format_cell(scale_count(rate.event_count, scale), CellFormat.COUNT)
    if isinstance(rate.event_count, int):
        interval = compute_wilson_interval(rate.event_count, event_count)
        reached_text = _(
            "about {count} (probably {low} to {high})",
            count=round(scale * rate.event_count),
            low=round(scale * interval.low * event_count),
            high=min(invited_count, round(scale * interval.high * event_count)),
        )
    parameters: dict[str, MessageParameter] = {
        "invited": invited_count,
        "students": round(scale * len(evaluation)),
        "found": reached_text,
        "events": round(scale * event_count),
        "random": round(scale * _compute_random_baseline(analysis, rate)),
    }
    if analysis.config.outcome_basis is OutcomeBasis.OBSERVED:
        return _(
            "Inviting {invited} of {students} students would reach {found} of the {events} who "
            "leave; inviting at random would reach {random}.",
            **parameters,
        )
    return _(
        "Inviting {invited} of {students} students would reach {found} of the {events} with the "
        "profile; inviting at random would reach {random}.",
        **parameters,
    )


def _compute_random_baseline(analysis: Analysis, rate: GroupRate) -> float:
    return rate.row_count * analysis.verdict_evaluation.event_rate
