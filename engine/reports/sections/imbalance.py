"""The imbalance protocol's tables: per-class metrics, resampling and test slices."""

import numpy as np

from engine.analysis.disclosure_control import DisclosureControl
from engine.analysis.groups import RowPartition
from engine.analysis.imbalance import (
    check_accuracy_paradox,
    compute_kruskal_p_value,
    compute_metrics_by_slice,
)
from engine.analysis.metrics import METRIC_SPECS, compute_metrics
from engine.analysis.results import Analysis
from engine.analysis.significance import apply_holm_correction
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
from engine.api.wording import OUTCOME_WORDINGS
from engine.core.messages import _
from engine.reports.sections.comparisons import P_VALUE_DESCRIPTION
from engine.reports.sections.models import (
    MODEL_COLUMN,
    build_interval_chart,
    build_metric_column,
)

_PER_CLASS_METRICS = ("precision", "sensitivity", "f1")
_PER_SLICE_METRICS = ("g_mean", "balanced_accuracy")


def build_imbalance_section(analysis: Analysis, disclosure: DisclosureControl) -> Section | None:
    if analysis.plan.protocol.name != "imbalance":
        return None
    blocks: list[ReportBlock] = [
        build_interval_chart(analysis, "g_mean"),
        _build_confusion_table(analysis, disclosure),
        _build_per_class_table(analysis),
        _build_resampling_table(analysis),
        *_build_slice_blocks(analysis),
    ]
    lead = _("When one class is small, a model can be accurate and still miss most of it.")
    caveats = [finding.message for finding in check_accuracy_paradox(analysis)]
    return Section("imbalance", _("Imbalance"), lead, blocks, caveats)


def _build_confusion_table(analysis: Analysis, disclosure: DisclosureControl) -> ReportTable:
    test_dataset, rows = analysis.test_dataset, []
    class_partition = RowPartition(("", ""), test_dataset.labels, is_ordered=True)
    unpooled_disclosure = DisclosureControl(1, disclosure.min_outcome_count)
    for model in analysis.models:
        non_event_flags, event_flags = unpooled_disclosure.compute_group_rates(
            class_partition, model.flagged_mask.astype(np.int64), test_dataset.student_codes
        )
        rows.append(
            (
                model.spec.title,
                event_flags.event_count,
                event_flags.non_event_count,
                non_event_flags.event_count,
                non_event_flags.non_event_count,
            )
        )
    table_columns = [
        ReportColumn(_("Found"), CellFormat.COUNT, _("Students with the event who were flagged.")),
        ReportColumn(
            _("Missed"), CellFormat.COUNT, _("Students with the event who were not flagged.")
        ),
        ReportColumn(
            _("Wrongly flagged"),
            CellFormat.COUNT,
            _("Students without the event who were flagged."),
        ),
        ReportColumn(
            _("Rightly cleared"),
            CellFormat.COUNT,
            _("Students without the event who were not flagged."),
        ),
    ]
    return ReportTable(_("Confusion matrices"), [MODEL_COLUMN, *table_columns], rows)


def _build_per_class_table(analysis: Analysis) -> ReportTable:
    wording, labels = OUTCOME_WORDINGS[analysis.config.outcome_basis], analysis.test_dataset.labels
    rows: list[tuple[ReportCell, ...]] = [
        (model.spec.title, name, *(metrics[key] for key in _PER_CLASS_METRICS))
        for model in analysis.models
        for name, metrics in (
            (wording.event_label, compute_metrics(labels, model.probabilities, model.flagged_mask)),
            (
                wording.non_event_label,
                compute_metrics(1 - labels, 1 - model.probabilities, ~model.flagged_mask),
            ),
        )
    ]
    recall_column = ReportColumn(
        _("Recall"), CellFormat.SCORE, _("Of the class's students, the share put in it.")
    )
    table_columns = [
        MODEL_COLUMN,
        ReportColumn(_("Class")),
        build_metric_column("precision"),
        recall_column,
        build_metric_column("f1"),
    ]
    note = _("Precision is undefined where a model puts nobody in the class.")
    return ReportTable(_("Each class in turn"), table_columns, rows, [note])


def _build_resampling_table(analysis: Analysis) -> ReportTable:
    titles = _("Events before"), _("Others before"), _("Events after"), _("Others after")
    return ReportTable(
        _("Training rows before and after resampling"),
        [MODEL_COLUMN, *(ReportColumn(title, CellFormat.COUNT) for title in titles)],
        [
            (
                model.spec.title,
                *record.original_class_counts[::-1],
                *record.resampled_class_counts[::-1],
            )
            for model in analysis.models
            if (record := model.results[0].preprocessing_record)
        ],
        [_("Balanced Bagging undersamples for each tree. Tested rows are never resampled.")],
    )


def _build_slice_blocks(analysis: Analysis) -> list[ReportBlock]:
    metrics_by_model = [compute_metrics_by_slice(model) for model in analysis.models]
    titles = [model.spec.title for model in analysis.models]
    blocks: list[ReportBlock] = []
    for key in _PER_SLICE_METRICS:
        rows = [
            (title, value)
            for title, metrics in zip(titles, metrics_by_model, strict=True)
            for value in metrics[key].tolist()
        ]
        notes = []
        if len(metrics_by_model) > 1:
            overall_p_value = format_cell(
                compute_kruskal_p_value([metrics[key] for metrics in metrics_by_model]),
                CellFormat.P_VALUE,
            )
            notes.append(
                _("Kruskal-Wallis test over all the models: p-value {p}.", p=overall_p_value)
            )
        title = _(
            "{measure} in {count} slices of the tested students",
            measure=METRIC_SPECS[key].title,
            count=len(metrics_by_model[0][key]),
        )
        blocks.append(
            Chart(
                ChartType.BOXES,
                ReportTable(title, [MODEL_COLUMN, build_metric_column(key)], rows, notes),
            )
        )
    if len(metrics_by_model) == 1:
        return blocks
    leader_metrics, *other_metrics = metrics_by_model
    table_columns, p_value_columns = [MODEL_COLUMN], []
    for key in _PER_SLICE_METRICS:
        p_values = [
            compute_kruskal_p_value([leader_metrics[key], metrics[key]])
            for metrics in other_metrics
        ]
        p_value_columns += [p_values, apply_holm_correction(p_values)]
        table_columns += [
            ReportColumn(
                _("{measure}: p", measure=METRIC_SPECS[key].title),
                CellFormat.P_VALUE,
                P_VALUE_DESCRIPTION,
            ),
            ReportColumn(_("Adjusted p"), CellFormat.P_VALUE, P_VALUE_DESCRIPTION),
        ]
    note = _(
        "The published method. It treats the models' slices as independent, which they are not; "
        "the paired comparisons decide which model is better."
    )
    title = _("Kruskal-Wallis tests against {leader}", leader=titles[0])
    return [
        *blocks,
        ReportTable(
            title, table_columns, list(zip(titles[1:], *p_value_columns, strict=True)), [note]
        ),
    ]
