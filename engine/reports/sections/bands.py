"""The five risk bands and their observed event rates."""

from collections.abc import Sequence

from engine.analysis.disclosure_control import DisclosureControl, GroupRate
from engine.analysis.evaluation import Evaluation
from engine.analysis.groups import BAND_EDGES, partition_by_rank, partition_by_risk_band
from engine.analysis.results import Analysis
from engine.analysis.verdict import PermittedUse
from engine.api.cell_format import format_cell
from engine.api.report_model import (
    CellFormat,
    Chart,
    ReportBlock,
    ReportCell,
    ReportColumn,
    ReportTable,
    Section,
)
from engine.api.wording import OUTCOME_WORDINGS, STANDARD_CAVEATS, OutcomeWording
from engine.core.messages import Message, _, join_sentences
from engine.pipeline.risk_stage import RANKS_ONLY_FINDING
from engine.reports.sections.calibration import build_calibration_chart, build_calibration_table
from engine.reports.sections.rates import (
    build_disclosure_notes,
    build_rate_cells,
    build_rate_chart,
    build_rate_columns,
)
from engine.reports.sections.verdict import describe_latest_terms, describe_verdict


def build_bands_section(analysis: Analysis, disclosure: DisclosureControl) -> Section:
    wording = OUTCOME_WORDINGS[analysis.config.outcome_basis]
    evaluation, model_title = analysis.verdict_evaluation, analysis.selected_model.spec.title
    if not evaluation.has_probabilities:
        return build_rank_section(evaluation, wording, disclosure, build_usage_caveats(analysis))
    rates = compute_band_rates(evaluation, disclosure)
    is_calibrated = analysis.plan.protocol.is_calibrated
    calibration_lines = [(model.spec.title, model.calibration_line) for model in analysis.models]
    blocks = [
        *build_band_blocks(evaluation, rates, model_title, wording),
        build_calibration_chart(
            evaluation, model_title, wording, disclosure, is_calibrated=is_calibrated
        ),
        build_calibration_table(
            _("Calibration of every model")
            if is_calibrated
            else _("Calibration of the models' own scores"),
            calibration_lines,
        ),
    ]
    lead = _describe_band_rates(rates, wording)
    if analysis.decline:
        lead = join_sentences(lead, describe_latest_terms(analysis.decline))
    if analysis.verdict.permitted_use is PermittedUse.NOT_USABLE:
        lead = join_sentences(analysis.verdict.summary, lead)
    return Section("bands", wording.bands_title, lead, blocks, build_usage_caveats(analysis))


def build_rank_section(
    evaluation: Evaluation,
    wording: OutcomeWording,
    disclosure: DisclosureControl,
    caveats: Sequence[Message],
) -> Section:
    """Build the observed rate in each fifth of the ranking, for scores that only rank students."""
    rates = disclosure.compute_group_rates(
        partition_by_rank(evaluation.rank_quantiles), evaluation.labels, evaluation.student_codes
    )
    title = _("What happened in each fifth of the ranking")
    blocks: list[ReportBlock] = [
        build_rate_chart(title, rates, wording, evaluation.event_rate),
        ReportTable(
            _("Students in each fifth of the ranking"),
            [ReportColumn(_("Group")), *build_rate_columns(wording)],
            [[rate.group.name, *build_rate_cells(rate)] for rate in rates],
            build_disclosure_notes(rates),
        ),
    ]
    return Section("bands", _("Ranks"), RANKS_ONLY_FINDING.message, blocks, caveats)


def build_band_blocks(
    evaluation: Evaluation, rates: list[GroupRate], model_title: Message, wording: OutcomeWording
) -> list[ReportBlock]:
    """Build the chart and the table of `rates`, which come from `compute_band_rates`."""
    edges = (0.0, *BAND_EDGES, 1.0)
    rows: list[list[ReportCell]] = [
        [
            rate.group.name,
            _(
                "{low:.0%} to {high:.0%}",
                low=edges[rate.group.member_codes[0]],
                high=edges[rate.group.member_codes[-1] + 1],
            ),
            evaluation.compute_expected_rate(rate.group.row_indices),
            *build_rate_cells(rate),
        ]
        for rate in rates
    ]
    expected_description = _("The mean probability that the model gave to the band's students.")
    table_columns = [
        ReportColumn(_("Band")),
        ReportColumn(_("Probability")),
        ReportColumn(_("Expected"), CellFormat.PERCENT, expected_description),
        *build_rate_columns(wording),
    ]
    method_note = _(
        "Each student was scored by {model} without it having seen their outcome. The "
        "probabilities were calibrated on training students only. A probability on a boundary "
        "belongs to the higher band.",
        model=model_title,
    )
    table = ReportTable(
        _("Students in each band"),
        table_columns,
        rows,
        [method_note, *build_disclosure_notes(rates)],
    )
    return [build_bands_chart(evaluation, rates, wording), table]


def build_usage_caveats(analysis: Analysis, capacity: float | None = None) -> list[Message]:
    """Return the caveats for any view that could be used to select individual students.

    Fairness is judged at `capacity`, the share invited. None is the study's.
    """
    return [
        describe_verdict(analysis, capacity),
        *(leak.message for leak in analysis.leaks),
        OUTCOME_WORDINGS[analysis.config.outcome_basis].outcome_caveat,
        *STANDARD_CAVEATS,
    ]


def compute_band_rates(evaluation: Evaluation, disclosure: DisclosureControl) -> list[GroupRate]:
    partition = partition_by_risk_band(evaluation.calibrated_probabilities)
    return disclosure.compute_group_rates(partition, evaluation.labels, evaluation.student_codes)


def build_bands_chart(
    evaluation: Evaluation, rates: list[GroupRate], wording: OutcomeWording
) -> Chart:
    return build_rate_chart(_("What happened in each band"), rates, wording, evaluation.event_rate)


def _describe_band_rates(rates: list[GroupRate], wording: OutcomeWording) -> Message:
    populated_rates = [rate for rate in rates if rate.row_count]
    if len(populated_rates) == 1:
        return _(
            "All students fall in one group ({band}), so the bands do not tell them apart.",
            band=populated_rates[0].group.name,
        )
    return _(
        "{rate}: {top_share} of the {top_size} students in the top band ({top}), against "
        "{bottom_share} of the {bottom_size} in the bottom band ({bottom}).",
        rate=wording.rate_title,
        top=populated_rates[-1].group.name,
        top_size=populated_rates[-1].row_count,
        top_share=format_cell(populated_rates[-1].proportion, CellFormat.PERCENT),
        bottom=populated_rates[0].group.name,
        bottom_size=populated_rates[0].row_count,
        bottom_share=format_cell(populated_rates[0].proportion, CellFormat.PERCENT),
    )
