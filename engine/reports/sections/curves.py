"""ROC and precision-recall curves, by model or, under term-based validation, by term."""

import numpy as np

from engine.analysis.curves import RankingCurve
from engine.analysis.disclosure_control import DisclosureControl
from engine.analysis.metrics import METRIC_SPECS
from engine.analysis.results import Analysis
from engine.api.report_model import (
    CellFormat,
    Chart,
    ChartType,
    ReportCell,
    ReportColumn,
    ReportTable,
    Section,
)
from engine.core.messages import Message, Text, _


def build_curves_section(analysis: Analysis, disclosure: DisclosureControl) -> Section:
    is_by_term = analysis.plan.validation.is_term_based
    compute_curves = _compute_curves_by_term if is_by_term else _compute_curves_by_model
    curves, note = compute_curves(analysis, disclosure)
    roc_rows: list[tuple[ReportCell, ...]] = []
    precision_rows: list[tuple[ReportCell, ...]] = []
    for name, curve in curves:
        roc_rows.append((name, 0.0, 0.0))
        roc_rows += [
            (name, *point) for point in np.c_[curve.false_positive_rate, curve.sensitivity].tolist()
        ]
        precision_rows += [
            (name, *point) for point in np.c_[curve.sensitivity, curve.precision].tolist()
        ]
    series_column = ReportColumn(_("Term") if is_by_term else _("Model"))
    sensitivity_column = ReportColumn(METRIC_SPECS["sensitivity"].title, CellFormat.PERCENT)
    roc_table = ReportTable(
        _("ROC curves"),
        [
            series_column,
            ReportColumn(_("False alarms (1 − specificity)"), CellFormat.PERCENT),
            sensitivity_column,
        ],
        roc_rows,
        [_("The nearer a curve runs to the top left corner, the better the model ranks.")],
    )
    precision_column = ReportColumn(METRIC_SPECS["precision"].title, CellFormat.PERCENT)
    precision_table = ReportTable(
        _("Precision-recall curves"),
        [series_column, sensitivity_column, precision_column],
        precision_rows,
        [note],
    )
    highlight_index = None if is_by_term else analysis.models.index(analysis.selected_model)
    event_rate = float(analysis.test_dataset.labels.mean())
    return Section(
        "curves",
        _("Curves"),
        _("Finding more students with the event costs more false alarms: these show how many."),
        [
            Chart(ChartType.CURVES, roc_table, None, _("Coin toss"), highlight_index),
            Chart(ChartType.CURVES, precision_table, event_rate, _("Coin toss"), highlight_index),
        ],
    )


def _compute_curves_by_model(
    analysis: Analysis, disclosure: DisclosureControl
) -> tuple[list[tuple[Text, RankingCurve]], Message]:
    test_dataset = analysis.test_dataset
    note = _(
        "Both charts use each student's mean held-out score, so they can differ a little from "
        "the tables, which average over test groups."
    )
    return [
        (
            model.spec.title,
            disclosure.compute_protected_curve(
                test_dataset.labels, model.probabilities, test_dataset.student_codes
            ),
        )
        for model in analysis.models
    ], note


def _compute_curves_by_term(
    analysis: Analysis, disclosure: DisclosureControl
) -> tuple[list[tuple[Text, RankingCurve]], Message]:
    dataset, model = analysis.plan.dataset, analysis.selected_model
    note = _("Both charts show {model}, with a curve for each term.", model=model.spec.title)
    return [
        (
            split.name,
            disclosure.compute_protected_curve(
                dataset.labels[split.test_indices],
                result.probabilities,
                dataset.student_codes[split.test_indices],
            ),
        )
        for split, result in zip(analysis.plan.splits, model.results, strict=True)
    ], note
