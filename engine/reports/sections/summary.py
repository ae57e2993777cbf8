"""The first page of the report: the verdict and the main results in plain language."""

from collections.abc import Sequence

from engine.analysis.disclosure_control import NO_DISCLOSURE_CONTROL, DisclosureControl
from engine.analysis.results import Analysis
from engine.analysis.verdict import PermittedUse
from engine.api.cell_format import format_cell
from engine.api.report_model import (
    SUMMARY_SECTION_KEY,
    CellFormat,
    Chart,
    ReportBlock,
    ReportCell,
    ReportColumn,
    ReportTable,
    Section,
    TextBlock,
)
from engine.api.wording import OUTCOME_WORDINGS, STANDARD_CAVEATS
from engine.config.study import ColumnRole, OutcomeBasis
from engine.core.messages import Message, _, join_sentences, ngettext
from engine.reports.sections.bands import build_bands_chart, compute_band_rates
from engine.reports.sections.capacity import (
    build_gains_chart,
    describe_capacity,
)
from engine.reports.sections.comparisons import describe_top_tier
from engine.reports.sections.drivers import describe_top_predictors
from engine.reports.sections.invitations import compute_invited_rate, compute_recall
from engine.reports.sections.models import build_interval_chart, build_metric_column
from engine.reports.sections.rates import describe_rate_ranges
from engine.reports.sections.simple_rule import compare_with_simple_rule
from engine.reports.sections.verdict import describe_verdict

# The most series that fit in half a page's width.
_MAX_SERIES_COUNT = 9


def build_summary_section(
    analysis: Analysis, disclosure: DisclosureControl, body_sections: Sequence[Section] = ()
) -> Section:
    """Build the summary. Its retention text and chart are taken from `body_sections`."""
    verdict = analysis.verdict
    is_usable = analysis.verdict.permitted_use is not PermittedUse.NOT_USABLE
    retention_section = next(
        (section for section in body_sections if section.key == "retention"), None
    )
    retention_charts = [
        block
        for block in (retention_section.blocks if retention_section else ())
        if isinstance(block, Chart)
    ]
    blocks: list[ReportBlock] = [
        _build_key_metrics_table(analysis, disclosure),
        TextBlock(_("The question"), _describe_study_question(analysis)),
        TextBlock(_("The data"), _describe_dataset(analysis)),
    ]
    if retention_section:
        blocks.append(
            TextBlock(
                _("The picture"),
                join_sentences(
                    retention_section.lead_text, *describe_rate_ranges(retention_charts)
                ),
            )
        )
    performance_text = join_sentences(
        _describe_model_performance(analysis), *_describe_model_selection(analysis)
    )
    blocks += [
        TextBlock(_("Why this verdict?"), join_sentences(*verdict.reasons)),
        TextBlock(_("How good is the model?"), performance_text),
    ]
    if is_usable:
        capacity_text = join_sentences(
            describe_capacity(analysis, disclosure, analysis.capacity),
            *compare_with_simple_rule(analysis, disclosure),
        )
        blocks += [
            TextBlock(_("How many would we reach?"), capacity_text),
            TextBlock(_("What matters most?"), describe_top_predictors(analysis)),
            TextBlock(_("Who might be treated unfairly?"), analysis.fairness_audit.summary_message),
        ]
    blocks.append(TextBlock(_("What next?"), join_sentences(*verdict.next_steps)))
    charts = [chart for chart in retention_charts if len(chart.series) <= _MAX_SERIES_COUNT][:1]
    if not (charts and is_usable):
        charts.append(build_interval_chart(analysis))
    wording = OUTCOME_WORDINGS[analysis.config.outcome_basis]
    if is_usable:
        rates = compute_band_rates(analysis.verdict_evaluation, disclosure)
        # With a rare event, nearly every student is in the lowest band.
        has_several_bands = sum(rate.row_count > 0 for rate in rates) > 1
        charts.append(
            build_bands_chart(analysis.verdict_evaluation, rates, wording)
            if has_several_bands and analysis.prepared_data.has_probabilities
            else build_gains_chart(analysis, disclosure)
        )
    caveats = [wording.outcome_caveat, *_build_leakage_caveats(analysis), *STANDARD_CAVEATS]
    lead = describe_verdict(analysis)
    return Section(SUMMARY_SECTION_KEY, _("Summary"), lead, [*blocks, *charts], caveats)


def build_headline(analysis: Analysis) -> Message:
    """Describe the selected model's AUC, its gain and the verdict, for the officer alone."""
    return join_sentences(
        _describe_model_performance(analysis),
        *compare_with_simple_rule(analysis, NO_DISCLOSURE_CONTROL),
        describe_verdict(analysis),
        *analysis.verdict.reasons,
    )


def _build_key_metrics_table(analysis: Analysis, disclosure: DisclosureControl) -> ReportTable:
    dataset = analysis.plan.dataset
    rate_title = OUTCOME_WORDINGS[analysis.config.outcome_basis].rate_title
    columns_with_values: list[tuple[ReportColumn, ReportCell]] = [
        (ReportColumn(_("Rows analysed"), CellFormat.COUNT), len(dataset)),
        (ReportColumn(rate_title, CellFormat.PERCENT), float(dataset.labels.mean())),
        (build_metric_column("roc_auc"), analysis.verdict_auc),
    ]
    invited_rate = compute_invited_rate(analysis, disclosure, analysis.capacity)
    if invited_rate and analysis.verdict.permitted_use is not PermittedUse.NOT_USABLE:
        title = _("Reached by inviting {share:.0%}", share=analysis.capacity)
        description = _("Of the students with the event, the share among those invited.")
        recall = compute_recall(analysis, invited_rate)
        columns_with_values.append((ReportColumn(title, CellFormat.PERCENT, description), recall))
    table_columns, row = zip(*columns_with_values, strict=True)
    return ReportTable(_("Key numbers"), table_columns, [row])


def _describe_study_question(analysis: Analysis) -> Message:
    time_phrase = analysis.prepared_data.point_phrase
    if analysis.config.outcome_basis is OutcomeBasis.OBSERVED:
        return _("Can what is known about students {when} tell who will leave?", when=time_phrase)
    return _("Can what is known about students {when} tell who has the profile?", when=time_phrase)


def _describe_dataset(analysis: Analysis) -> Message:
    dataset = analysis.plan.dataset
    size_sentence = ngettext(
        "{rows} rows were analysed, with {count} column to predict from.",
        "{rows} rows were analysed, with {count} columns to predict from.",
        len(dataset.features),
        rows=len(dataset),
    )
    test_sentence = _(
        "The models were tested on {rows} of those rows.", rows=len(analysis.test_dataset)
    )
    sentences = (
        [size_sentence, test_sentence]
        if len(analysis.test_dataset) < len(dataset)
        else [size_sentence]
    )
    return join_sentences(*sentences, *analysis.prepared_data.outcome.definitions)


def _describe_model_performance(analysis: Analysis) -> Message:
    title, share = analysis.selected_model.spec.title, analysis.verdict_auc.value
    auc = format_cell(analysis.verdict_auc, CellFormat.SCORE)
    if analysis.config.outcome_basis is OutcomeBasis.OBSERVED:
        return _(
            "Given one student who left and one who stayed, {model} ranks the leaver higher "
            "{share:.0%} of the time: a ROC AUC of {auc}.",
            model=title,
            share=share,
            auc=auc,
        )
    return _(
        "Given one student with the profile and one without, {model} ranks the first higher "
        "{share:.0%} of the time: a ROC AUC of {auc}.",
        model=title,
        share=share,
        auc=auc,
    )


def _describe_model_selection(analysis: Analysis) -> list[Message]:
    sentences = [describe_top_tier(analysis)] if len(analysis.models) > 1 else []
    model_title, preference = analysis.selected_model.spec.title, analysis.config.preference
    if preference and analysis.selected_model is not analysis.model_comparison.preferred_model:
        # Unlike a label override's reason, this one is about a model and is meant for the
        # committee.
        reason = preference.reason
        sentences.append(
            _(
                "The officer chose {model}, for this reason: “{reason}”",
                model=model_title,
                reason=reason,
            )
        )
    elif analysis.selected_model is not analysis.leader:
        sentences.append(analysis.model_comparison.preference.reason)
    return sentences


def _build_leakage_caveats(analysis: Analysis) -> list[Message]:
    column_plans = analysis.prepared_data.check_report.column_plans.items()
    leak_names = tuple(
        name
        for name, plan in column_plans
        if plan.is_suspected_leak and plan.role is ColumnRole.PREDICTOR
    )
    message = _(
        "These predictors look as if they give the outcome away, and were kept on the officer's "
        "word: {columns}.",
        columns=leak_names,
    )
    return [message] if leak_names else []
