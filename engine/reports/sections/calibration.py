"""Calibration of predicted probabilities against observed rates."""

from collections.abc import Sequence

import numpy as np

from engine.analysis.disclosure_control import DisclosureControl
from engine.analysis.evaluation import Evaluation
from engine.analysis.groups import RowPartition
from engine.api.report_model import (
    CellFormat,
    Chart,
    ChartType,
    ReportCell,
    ReportColumn,
    ReportTable,
)
from engine.api.wording import OutcomeWording
from engine.core.estimates import DisclosureBounds
from engine.core.messages import Message, _
from engine.models.calibration import Calibration
from engine.reports.sections.models import MODEL_COLUMN
from engine.tables.arrays import FloatArray

_MAX_BIN_COUNT = 10
_ROWS_PER_BIN = 60


def build_calibration_chart(
    evaluation: Evaluation,
    model_title: Message,
    wording: OutcomeWording,
    disclosure: DisclosureControl,
    *,
    is_calibrated: bool,
) -> Chart:
    """Build the reliability diagram. Unless `is_calibrated`, the raw scores are a second series."""
    series = {_("Calibrated, as in the bands"): evaluation.calibrated_probabilities}
    if not is_calibrated:
        series[_("The model's own scores")] = evaluation.scores
    table_columns = [
        MODEL_COLUMN,
        ReportColumn(_("Probability given"), CellFormat.PERCENT),
        ReportColumn(wording.rate_title, CellFormat.PERCENT),
    ]
    table = ReportTable(
        _("Calibration of {model}", model=model_title),
        table_columns,
        [
            (name, *point)
            for name, scores in series.items()
            for point in _compute_calibration_points(evaluation, scores, disclosure)
        ],
        [_("On the diagonal, 30 in 100 students given a probability of 30% had the event.")],
    )
    return Chart(ChartType.CURVES, table, None, _("Ideal"), 0)


def build_calibration_table(
    title: Message, calibration_lines: Sequence[tuple[Message, Calibration]]
) -> ReportTable:
    """Build a row for each pair of model title and calibration line."""
    slope_description = _("1 is ideal. Under 1 the scores are too extreme; over 1, too timid.")
    intercept_description = _(
        "0 is ideal. Below 0 the scores overstate the event; above 0 they understate it."
    )
    return ReportTable(
        title,
        [
            MODEL_COLUMN,
            ReportColumn(_("Slope"), CellFormat.SCORE, slope_description),
            ReportColumn(_("Intercept"), CellFormat.SCORE, intercept_description),
        ],
        [(name, line.slope, line.intercept) for name, line in calibration_lines],
    )


def _compute_calibration_points(
    evaluation: Evaluation, scores: FloatArray, disclosure: DisclosureControl
) -> list[tuple[ReportCell, ReportCell]]:
    """Return (mean score, event rate) for each quantile bin. Bounds give their midpoint."""
    bin_count = int(np.clip(len(scores) // _ROWS_PER_BIN, 2, _MAX_BIN_COUNT))
    bin_codes = np.searchsorted(np.quantile(scores, np.arange(1, bin_count) / bin_count), scores)
    rates = disclosure.compute_group_rates(
        RowPartition([""] * bin_count, bin_codes, is_ordered=True),
        evaluation.labels,
        evaluation.student_codes,
    )
    return [
        (
            float(scores[rate.group.row_indices].mean()),
            (rate.proportion.low + rate.proportion.high) / 2
            if isinstance(rate.proportion, DisclosureBounds)
            else rate.proportion,
        )
        for rate in rates
        if rate.row_count
    ]
