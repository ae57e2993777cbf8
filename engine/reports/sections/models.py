"""Each model's performance metrics."""

from dataclasses import replace

import numpy as np

from engine.analysis.disclosure_control import DisclosureControl
from engine.analysis.imbalance import check_accuracy_paradox
from engine.analysis.intervals import compute_bootstrap_interval
from engine.analysis.metrics import METRIC_SPECS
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
)
from engine.config.protocol import ValidationScheme
from engine.core.messages import Message, _, join_sentences

MODEL_COLUMN = ReportColumn(_("Model"))
_INTERVAL_NOTES = {
    ValidationScheme.FOLDS: _(
        "Each value is a mean over the test groups, with a 95% interval that allows for the "
        "groups sharing training students (Nadeau and Bengio)."
    ),
    ValidationScheme.HOLDOUT: _("The 95% intervals come from resampling the tested students."),
    ValidationScheme.FORWARD: _(
        "Each value is a mean over terms, weighted by their size. The 95% intervals come from "
        "resampling students within each term, and do not cover changes in a future term."
    ),
    ValidationScheme.TERM_LEFT_OUT: _(
        "Each value is a mean over terms, weighted by their size. The 95% intervals come from "
        "resampling students within each term, widened because the terms train each other."
    ),
}


def build_models_section(analysis: Analysis, disclosure: DisclosureControl) -> Section:
    event_rate, protocol = float(analysis.test_dataset.labels.mean()), analysis.plan.protocol
    notes = [
        _INTERVAL_NOTES[analysis.plan.validation],
        _(
            "Guessing would give a ROC AUC of 0.5, a PR AUC of {share:.3f} and a Brier score of "
            "{brier:.3f}.",
            share=event_rate,
            brier=event_rate * (1 - event_rate),
        )
        if analysis.prepared_data.has_probabilities
        else _(
            "Guessing would give a ROC AUC of 0.5 and a PR AUC of {share:.3f}.", share=event_rate
        ),
    ]
    if not protocol.is_calibrated:
        notes.append(_("These measures use each model's own scores, uncalibrated."))
    ranking_table = build_metrics_table(
        _("Ranking students"), analysis, *filter_metric_keys(analysis, "roc_auc", "pr_auc", "brier")
    )
    blocks: list[ReportBlock] = [
        build_interval_chart(analysis),
        replace(ranking_table, notes=notes),
        *_build_failure_tables(analysis),
        _build_accuracy_f1_chart(analysis),
        build_metrics_table(_("Flagging students"), analysis, "balanced_accuracy", "g_mean", "f1"),
        build_metrics_table(
            _("Who is found and who is missed"), analysis, "sensitivity", "specificity", "precision"
        ),
        build_metrics_table(_("Overall agreement"), analysis, "mcc", "accuracy", "hamming_loss"),
    ]
    if protocol.name == "nested" and analysis.plan.validation is ValidationScheme.FOLDS:
        blocks.append(_build_published_method_table(analysis))
    lead = _(
        "{model} leads, with a {measure} of {value}; a coin toss gives 0.5.",
        model=analysis.leader.spec.title,
        measure=METRIC_SPECS[protocol.primary_metric_name].title,
        value=format_cell(
            analysis.leader.estimates[protocol.primary_metric_name], CellFormat.SCORE
        ),
    )
    caveats = [finding.message for finding in check_accuracy_paradox(analysis)]
    if analysis.decline:
        lead = join_sentences(lead, analysis.decline.message)
    return Section("models", _("Models"), lead, blocks, caveats)


def filter_metric_keys(analysis: Analysis, *metric_keys: str) -> list[str]:
    """Return `metric_keys`, without the Brier score if the scores only rank students."""
    return [
        key for key in metric_keys if key != "brier" or analysis.prepared_data.has_probabilities
    ]


def build_metric_column(metric_key: str) -> ReportColumn:
    return ReportColumn(
        METRIC_SPECS[metric_key].title, CellFormat.SCORE, METRIC_SPECS[metric_key].description
    )


def build_interval_chart(analysis: Analysis, metric_key: str = "roc_auc") -> Chart:
    """Chart each model's interval for `metric_key`, highlighting the selected model."""
    title = _("{measure} with its 95% interval", measure=METRIC_SPECS[metric_key].title)
    highlight_index = analysis.models.index(analysis.selected_model)
    return Chart(
        ChartType.INTERVALS,
        build_metrics_table(title, analysis, metric_key),
        0.5,
        _("Coin toss"),
        highlight_index,
    )


def build_metrics_table(title: Message, analysis: Analysis, *metric_keys: str) -> ReportTable:
    """Tabulate `metric_keys` by model, noting each metric that is undefined in some split."""
    rows: list[list[ReportCell]] = [
        [model.spec.title, *(model.estimates[key] for key in metric_keys)]
        for model in analysis.models
    ]
    notes = [
        _(
            "{model}: {measure} is undefined in {undefined} of {splits} test groups, because "
            "there {reason}. Those groups are left out of its mean.",
            model=model.spec.title,
            measure=METRIC_SPECS[key].title,
            undefined=undefined_count,
            splits=len(model.results),
            reason=reason,
        )
        for model in analysis.models
        for key in metric_keys
        if (undefined_count := int(np.isnan(model.metrics_by_split[key]).sum()))
        and (reason := METRIC_SPECS[key].undefined_reason)
    ]
    return ReportTable(title, [MODEL_COLUMN, *map(build_metric_column, metric_keys)], rows, notes)


def _build_accuracy_f1_chart(analysis: Analysis) -> Chart:
    metric_keys = "balanced_accuracy", "f1"
    rows: list[list[ReportCell]] = [
        [model.spec.title, *(model.estimates[key].value for key in metric_keys)]
        for model in analysis.models
    ]
    note = _("Higher and further right is better. A high F1 alone can hide a neglected class.")
    table_columns = [MODEL_COLUMN, *map(build_metric_column, metric_keys)]
    return Chart(
        ChartType.POINTS,
        ReportTable(_("Balanced accuracy against F1"), table_columns, rows, [note]),
    )


def _build_failure_tables(analysis: Analysis) -> list[ReportTable]:
    # The cause appears only on the Run page, because a library's error may quote the data.
    failed_specs = [
        spec for spec in analysis.plan.protocol.models if spec.name in analysis.benchmark.failures
    ]
    rows = [(spec.title,) for spec in failed_specs]
    return (
        [ReportTable(_("Models that failed and are left out"), [MODEL_COLUMN], rows)]
        if failed_specs
        else []
    )


def _build_published_method_table(analysis: Analysis) -> ReportTable:
    rows: list[list[ReportCell]] = []
    for key in filter_metric_keys(analysis, *METRIC_SPECS):
        for model in analysis.models:
            values = model.metrics_by_split[key][~np.isnan(model.metrics_by_split[key])]
            standard_deviation = float(values.std(ddof=1)) if len(values) > 1 else np.nan
            interval = compute_bootstrap_interval(values, analysis.plan.protocol.seed)
            rows.append([METRIC_SPECS[key].title, model.spec.title, interval, standard_deviation])
    table_columns = [
        ReportColumn(_("Measure")),
        MODEL_COLUMN,
        ReportColumn(_("Mean"), CellFormat.SCORE),
        ReportColumn(_("SD"), CellFormat.SCORE, _("The standard deviation over the test groups.")),
    ]
    note = _(
        "For comparison with the published study. Its bootstrap intervals treat the test groups "
        "as independent, and so are too narrow to decide on."
    )
    return ReportTable(
        _("Every measure with the published method's interval"), table_columns, rows, [note]
    )
