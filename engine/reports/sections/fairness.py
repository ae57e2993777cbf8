"""Error rates for each group of the audited columns."""

from collections.abc import Mapping, Sequence

import numpy as np

from engine.analysis.disclosure_control import DisclosureControl, PooledGroup, ProtectedCount
from engine.analysis.fairness import (
    DisparityConclusion,
    FairnessAudit,
    count_untested_rows,
)
from engine.analysis.intervals import compute_wilson_interval
from engine.analysis.results import Analysis
from engine.api.report_model import (
    CellFormat,
    ReportBlock,
    ReportCell,
    ReportColumn,
    ReportTable,
    Section,
)
from engine.api.wording import DISCLOSURE_NOTE, OUTCOME_WORDINGS, OutcomeWording
from engine.core.estimates import DisclosureBounds, Estimate
from engine.core.messages import Message, _, join_sentences
from engine.tables.arrays import BoolArray

_CONCLUSION_TITLES = {
    DisparityConclusion.MISSED_MORE: _("Missed more often"),
    DisparityConclusion.MISSED_LESS: _("Missed less often"),
    DisparityConclusion.POSSIBLE_GAP: _("Possible gap"),
    DisparityConclusion.TOO_FEW_TO_TELL: _("Too few to tell"),
    DisparityConclusion.NO_NOTABLE_GAP: _("No notable gap"),
}
_GROUP_COLUMNS = ReportColumn(_("Column"), CellFormat.PROSE), ReportColumn(_("Group"))
_MISS_RATE_COLUMN = ReportColumn(
    _("Events missed"),
    CellFormat.PERCENT,
    _("Of the group's students with the event, the share not flagged."),
)
_MISS_RATE_GAP_COLUMN = ReportColumn(
    _("Gap to the rest"),
    CellFormat.PERCENT,
    _("The group's share of events missed, less everyone else's."),
)
_FALSE_POSITIVE_RATE_COLUMN = ReportColumn(
    _("False alarms"),
    CellFormat.PERCENT,
    _("Of the group's students without the event, the share flagged."),
)


def build_fairness_section(analysis: Analysis, disclosure: DisclosureControl) -> Section:
    audit = analysis.fairness_audit
    untested_counts = {
        column_name: count_untested_rows(analysis, column_name, groups)
        for column_name, groups in audit.groups_by_column.items()
    }
    wording = OUTCOME_WORDINGS[analysis.config.outcome_basis]
    flag_definition = _(
        "Flagged means among the {share:.0%} invited in each term.", share=analysis.capacity
    )
    return build_audit_section(audit, wording, disclosure, untested_counts, flag_definition)


def build_audit_section(
    audit: FairnessAudit,
    wording: OutcomeWording,
    disclosure: DisclosureControl,
    untested_counts: Mapping[str, Sequence[int]],
    flag_definition: Message,
) -> Section:
    """Build the fairness section of a study or of a follow-up.

    `untested_counts` gives, by column and group, the rows that other sections count and `audit`
    does not. A column that is absent from it has none.
    """
    blocks: list[ReportBlock] = []
    if audit.groups_by_column:
        blocks = _build_fairness_tables(audit, wording, disclosure, untested_counts)
    caveats = [
        _(
            "A gap is reported when it is at least 10 points, or one side is reached at most half "
            "as often as the other, and it is significant after allowing for the number of "
            "comparisons (Fisher's exact test, Holm-adjusted)."
        ),
        _("Groups with a lower event rate are flagged less, and so are often missed more."),
        _("Only the columns shown here were examined. An empty cell rests on too few students."),
    ]
    if disclosure.is_small_count(1):
        caveats.append(DISCLOSURE_NOTE)
    lead = (
        join_sentences(audit.summary_message, flag_definition) if blocks else audit.summary_message
    )
    return Section("fairness", _("Fairness"), lead, blocks, caveats if blocks else ())


def _build_fairness_tables(
    audit: FairnessAudit,
    wording: OutcomeWording,
    disclosure: DisclosureControl,
    untested_counts: Mapping[str, Sequence[int]],
) -> list[ReportBlock]:
    evaluation = audit.evaluation
    flagged_mask, event_mask = evaluation.flagged_mask, evaluation.labels == 1
    all_mask = np.ones(len(evaluation), dtype=bool)
    # Numerator and denominator of the miss, flag, false positive and event rates.
    mask_pairs = (
        (~flagged_mask, event_mask),
        (flagged_mask, all_mask),
        (flagged_mask, ~event_mask),
        (event_mask, all_mask),
    )
    miss_rows: list[tuple[ReportCell, ...]] = []
    flag_rows: list[tuple[ReportCell, ...]] = []
    rate_rows: list[tuple[ReportCell, ...]] = []
    for column_name, groups in audit.groups_by_column.items():
        fractions_by_rate = (
            _count_fractions_by_group(groups, *masks, disclosure) for masks in mask_pairs
        )
        fractions_by_group = list(zip(*fractions_by_rate, strict=True))
        sizes = disclosure.protect_group_sizes(
            [len(group.row_indices) for group in groups],
            untested_counts.get(column_name, [0] * len(groups)),
        )
        # Any three of a group's rates determine the fourth, so they are coarsened together.
        # One group's gap determines the other groups' rate, so all gaps are suppressed together.
        coarsened_flags = [
            isinstance(size, DisclosureBounds)
            or any(isinstance(count, DisclosureBounds) for count, _denominator in fractions)
            for size, fractions in zip(sizes, fractions_by_group, strict=True)
        ]
        disparities = audit.disparities_by_column[column_name]
        for group, size, fractions, is_coarsened, disparity in zip(
            groups, sizes, fractions_by_group, coarsened_flags, disparities, strict=True
        ):
            miss_rate, flag_rate, false_positive_rate = (
                _compute_proportion_cell(fraction, disclosure, is_coarsened)
                for fraction in fractions[:3]
            )
            gap = None
            if miss_rate is not None and not any(coarsened_flags):
                gap = _round_estimate(disparity.miss_rate_difference)
            expected_rate = evaluation.compute_expected_rate(group.row_indices)
            observed_rate = _compute_proportion_cell(
                fractions[3], disclosure, is_coarsened=isinstance(size, DisclosureBounds)
            )
            conclusion = _CONCLUSION_TITLES[disparity.conclusion]
            miss_rows.append((column_name, group.name, miss_rate, gap, conclusion))
            flag_rows.append((column_name, group.name, size, flag_rate, false_positive_rate))
            rate_rows.append((column_name, group.name, expected_rate, observed_rate))
    size_column = ReportColumn(_("Students"), CellFormat.COUNT)
    flag_rate_column = ReportColumn(_("Flagged"), CellFormat.PERCENT)
    rate_column = ReportColumn(wording.rate_title, CellFormat.PERCENT)
    tables: list[ReportBlock] = [
        ReportTable(
            _("Who is missed"),
            [
                *_GROUP_COLUMNS,
                _MISS_RATE_COLUMN,
                _MISS_RATE_GAP_COLUMN,
                ReportColumn(_("Conclusion")),
            ],
            miss_rows,
        ),
        ReportTable(
            _("Who is flagged"),
            [*_GROUP_COLUMNS, size_column, flag_rate_column, _FALSE_POSITIVE_RATE_COLUMN],
            flag_rows,
        ),
    ]
    if evaluation.has_probabilities:
        table_columns = [
            *_GROUP_COLUMNS,
            ReportColumn(_("Expected"), CellFormat.PERCENT),
            rate_column,
        ]
        tables.append(ReportTable(_("Expected against observed"), table_columns, rate_rows))
    return tables


def _count_fractions_by_group(
    groups: list[PooledGroup],
    numerator_mask: BoolArray,
    denominator_mask: BoolArray,
    disclosure: DisclosureControl,
) -> list[tuple[ProtectedCount, int]]:
    """Return each group's protected count of rows in both masks, and in `denominator_mask`."""
    joint_mask = numerator_mask & denominator_mask
    numerators, denominators = (
        [int(row_mask[group.row_indices].sum()) for group in groups]
        for row_mask in (joint_mask, denominator_mask)
    )
    return list(
        zip(disclosure.protect_event_counts(numerators, denominators), denominators, strict=True)
    )


def _compute_proportion_cell(
    fraction: tuple[ProtectedCount, int], disclosure: DisclosureControl, is_coarsened: bool
) -> ReportCell:
    """Return bounds or a Wilson interval, or None if the denominator is zero or small."""
    numerator, denominator = fraction
    if not denominator or disclosure.is_small_count(denominator):
        return None
    if is_coarsened:
        return disclosure.coarsen_proportion(numerator, denominator)
    if isinstance(numerator, DisclosureBounds):
        return DisclosureBounds(numerator.low / denominator, numerator.high / denominator)
    return _round_estimate(compute_wilson_interval(numerator, denominator))


def _round_estimate(estimate: Estimate) -> Estimate:
    """Round to three decimals, because an exact fraction would reveal its denominator."""
    return Estimate(*(round(number, 3) for number in (estimate.value, estimate.low, estimate.high)))
