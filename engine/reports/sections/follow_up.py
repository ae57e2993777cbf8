"""The follow-up report: a scored cohort's outcomes against the study's estimates."""

import numpy as np

from engine.analysis.disclosure_control import DisclosureControl
from engine.analysis.groups import RowPartition
from engine.analysis.metrics import METRIC_SPECS
from engine.api.cell_format import format_cell
from engine.api.report_model import (
    CellFormat,
    Report,
    ReportBlock,
    ReportCell,
    ReportColumn,
    ReportTable,
    Section,
)
from engine.api.wording import OUTCOME_WORDINGS, STANDARD_CAVEATS, OutcomeWording
from engine.core.messages import Message, _, join_sentences
from engine.reports.sections.bands import build_band_blocks, build_rank_section, compute_band_rates
from engine.reports.sections.calibration import build_calibration_chart, build_calibration_table
from engine.reports.sections.fairness import build_audit_section
from engine.reports.sections.rates import (
    build_disclosure_notes,
    build_rate_cells,
    build_rate_columns,
)
from engine.scoring.follow_up import FollowUpEvaluation


def build_follow_up_report(
    followed_cohort: FollowUpEvaluation, disclosure: DisclosureControl
) -> Report:
    """Build the summary, risk band and fairness sections of a follow-up."""
    study = followed_cohort.study_analysis
    wording = OUTCOME_WORDINGS[study.config.outcome_basis]
    blocks: list[ReportBlock] = [
        _build_performance_table(followed_cohort, disclosure),
        _build_contact_table(followed_cohort, wording, disclosure),
    ]
    lead = followed_cohort.advice_message
    if gap_message := followed_cohort.fairness_audit.gap_message:
        lead = join_sentences(lead, gap_message)
    sections = (
        Section("follow_up", _("Follow-up"), lead, blocks, STANDARD_CAVEATS),
        _build_cohort_bands_section(followed_cohort, wording, disclosure),
        build_audit_section(
            followed_cohort.fairness_audit,
            wording,
            disclosure,
            untested_counts={},
            flag_definition=_describe_invited_students(followed_cohort),
        ),
    )
    return Report(sections, study.prepared_data.table.is_synthetic)


def _describe_invited_students(follow_up: FollowUpEvaluation) -> Message:
    if follow_up.contacted_mask is not None:
        return _("Flagged means marked as invited on the advisers' list.")
    return _(
        "Flagged means among the {share:.0%} invited in each term.",
        share=follow_up.evaluation.capacity,
    )


def _build_cohort_bands_section(
    follow_up: FollowUpEvaluation, wording: OutcomeWording, disclosure: DisclosureControl
) -> Section:
    study, evaluation = follow_up.study_analysis, follow_up.evaluation
    if not evaluation.has_probabilities:
        return build_rank_section(evaluation, wording, disclosure, STANDARD_CAVEATS)
    model_title = study.selected_model.spec.title
    rates = compute_band_rates(evaluation, disclosure)
    blocks = [
        *build_band_blocks(evaluation, rates, model_title, wording),
        # A list's probabilities are calibrated under every protocol.
        build_calibration_chart(evaluation, model_title, wording, disclosure, is_calibrated=True),
        build_calibration_table(
            _("Calibration of the list's probabilities"),
            [(model_title, follow_up.calibration_line)],
        ),
    ]
    lead = _("What happened to this cohort's students in each band.")
    return Section("bands", wording.bands_title, lead, blocks, STANDARD_CAVEATS)


def _build_performance_table(
    follow_up: FollowUpEvaluation, disclosure: DisclosureControl
) -> ReportTable:
    study = follow_up.study_analysis
    rows: list[tuple[ReportCell, ...]] = [
        (METRIC_SPECS["roc_auc"].title, study.verdict_auc, follow_up.estimates["roc_auc"])
    ]
    if follow_up.evaluation.has_probabilities:
        # The study's calibrated probabilities, like the list's, whatever its protocol measured.
        promised = study.verdict_evaluation
        rows += [
            (
                METRIC_SPECS["brier"].title,
                promised.compute_brier_score(),
                follow_up.estimates["brier"],
            ),
            (
                _("Calibration slope"),
                promised.fit_calibration_line().slope,
                follow_up.calibration_line.slope,
            ),
        ]
    table_columns = [
        ReportColumn(_("Measure")),
        ReportColumn(_("Promised"), CellFormat.SCORE),
        ReportColumn(_("This cohort"), CellFormat.SCORE),
    ]
    note = _(
        "Students followed up: {followed}. Left out for want of an outcome: {unknown}. Left out "
        "because the model learned from them: {trained}.",
        followed=len(follow_up.evaluation),
        unknown=format_cell(
            disclosure.protect_count(follow_up.unknown_outcome_count), CellFormat.COUNT
        ),
        trained=format_cell(
            disclosure.protect_count(follow_up.training_overlap_count), CellFormat.COUNT
        ),
    )
    return ReportTable(_("Against what was promised"), table_columns, rows, [note])


def _build_contact_table(
    follow_up: FollowUpEvaluation, wording: OutcomeWording, disclosure: DisclosureControl
) -> ReportTable:
    evaluation, contacted_mask = follow_up.evaluation, follow_up.contacted_mask
    if contacted_mask is None:
        partition = RowPartition(
            [_("All students")], np.zeros(len(evaluation), dtype=np.int64), True
        )
        note = _(
            "Without the advisers' list, support that worked can look like a model that failed."
        )
    else:
        partition = RowPartition(
            [_("Contacted"), _("Not contacted")], (~contacted_mask).astype(np.int64), True
        )
        note = _(
            "If the contacted have fewer events than expected, support may have helped. That would "
            "be no proof: those who answer an invitation may differ from those who do not."
        )
    rates = disclosure.compute_group_rates(partition, evaluation.labels, evaluation.student_codes)
    if not evaluation.has_probabilities:
        return ReportTable(
            _("What happened"),
            [ReportColumn(_("Group")), *build_rate_columns(wording)],
            [[rate.group.name, *build_rate_cells(rate)] for rate in rates],
            build_disclosure_notes(rates),
        )
    rows: list[list[ReportCell]] = [
        [
            rate.group.name,
            evaluation.compute_expected_rate(rate.group.row_indices),
            *build_rate_cells(rate),
        ]
        for rate in rates
    ]
    table_columns = [
        ReportColumn(_("Group")),
        ReportColumn(_("Expected"), CellFormat.PERCENT),
        *build_rate_columns(wording),
    ]
    notes = [note, *build_disclosure_notes(rates)]
    return ReportTable(_("Expected against observed"), table_columns, rows, notes)
