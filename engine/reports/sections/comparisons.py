"""Significance tests of the leading model against the others."""

from engine.analysis.disclosure_control import DisclosureControl
from engine.analysis.metrics import METRIC_SPECS
from engine.analysis.preference import TIE_BREAKER_METRICS
from engine.analysis.results import Analysis
from engine.api.cell_format import format_cell
from engine.api.report_model import (
    CellFormat,
    Chart,
    ChartType,
    ReportBlock,
    ReportColumn,
    ReportTable,
    Section,
    TextBlock,
)
from engine.config.protocol import ValidationScheme
from engine.core.messages import Message, _
from engine.reports.sections.models import MODEL_COLUMN, build_metric_column, filter_metric_keys

P_VALUE_DESCRIPTION = _(
    "The chance of a gap this large between equal models. Under 0.05 is significant."
)


def build_comparisons_section(analysis: Analysis, disclosure: DisclosureControl) -> Section | None:
    if not analysis.model_comparison.comparisons:
        return None
    metric_title = METRIC_SPECS[analysis.plan.protocol.primary_metric_name].title
    difference_column = ReportColumn(
        _("Leader's advantage in {measure}", measure=metric_title), CellFormat.SCORE
    )
    chart_table = ReportTable(
        _("How far each model is behind {leader}", leader=analysis.leader.spec.title),
        [MODEL_COLUMN, difference_column],
        [
            (comparison.other_model.spec.title, comparison.difference)
            for comparison in analysis.model_comparison.comparisons
        ],
    )
    selection_note = _(
        "The best of several models looks better than it is. Choosing the model from training "
        "students alone, afresh for each test, gives a {measure} of {value}.",
        measure=metric_title,
        value=format_cell(analysis.model_comparison.model_selection_estimate, CellFormat.SCORE),
    )
    blocks: list[ReportBlock] = [
        Chart(ChartType.INTERVALS, chart_table, 0.0, _("No difference")),
        _build_paired_tests_table(analysis, difference_column),
        _build_top_tier_table(analysis),
        TextBlock(_("Allowing for having picked a winner"), selection_note),
    ]
    return Section("comparisons", _("Comparisons"), describe_top_tier(analysis), blocks)


def describe_top_tier(analysis: Analysis) -> Message:
    """Name the leader and the models that are not significantly worse."""
    leader_title, *other_titles = (
        model.spec.title for model in analysis.model_comparison.top_tier_models
    )
    if not analysis.model_comparison.comparisons:
        return _("{leader} is the only model, so there is nothing to compare.", leader=leader_title)
    if not other_titles:
        return _("{leader} is better than every other model tested.", leader=leader_title)
    if len(other_titles) == len(analysis.model_comparison.comparisons):
        return _(
            "{leader} leads, but cannot be told apart from any other model.", leader=leader_title
        )
    return _(
        "{leader} leads, but cannot be told apart from {others}.",
        leader=leader_title,
        others=tuple(other_titles),
    )


def _build_paired_tests_table(analysis: Analysis, difference_column: ReportColumn) -> ReportTable:
    has_folds = analysis.plan.validation is ValidationScheme.FOLDS
    test_titles = [_("Corrected p"), _("Wilcoxon p")] if has_folds else [_("Adjusted p")]
    if has_folds:
        note = _(
            "The conclusion follows the corrected t-test, which allows for shared training "
            "students. Wilcoxon's signed-rank test is the published method (two-sided, exact, "
            "zeros ranked as by Pratt) and finds differences too readily. Both p-values are "
            "Holm-adjusted; the intervals are not."
        )
    else:
        note = _(
            "Every model is measured on the same resampled students. The p-values are "
            "Holm-adjusted; the intervals are not."
        )
    return ReportTable(
        _("Paired comparisons with {leader}", leader=analysis.leader.spec.title),
        [
            MODEL_COLUMN,
            difference_column,
            *(
                ReportColumn(title, CellFormat.P_VALUE, P_VALUE_DESCRIPTION)
                for title in test_titles
            ),
            ReportColumn(_("Conclusion")),
        ],
        [
            (
                comparison.other_model.spec.title,
                comparison.difference,
                *(comparison.corrected_p_value, comparison.wilcoxon_p_value)[: len(test_titles)],
                _("Worse") if comparison.is_leader_better else _("Too close to tell"),
            )
            for comparison in analysis.model_comparison.comparisons
        ],
        [note],
    )


def _build_top_tier_table(analysis: Analysis) -> ReportTable:
    simplicity_column = ReportColumn(
        _("Simplicity"), CellFormat.COUNT, _("1 is the easiest model to explain.")
    )
    metric_keys = filter_metric_keys(analysis, *TIE_BREAKER_METRICS)
    models_by_complexity = sorted(analysis.models, key=lambda model: model.spec.complexity_rank)
    return ReportTable(
        _("The leading group on other measures"),
        [MODEL_COLUMN, *map(build_metric_column, metric_keys), simplicity_column],
        [
            (
                model.spec.title,
                *(model.estimates[key].value for key in metric_keys),
                models_by_complexity.index(model) + 1,
            )
            for model in analysis.model_comparison.top_tier_models
        ],
    )
