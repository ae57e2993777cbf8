"""Predictor importance, and the observed rates by the most important predictors."""

from engine.analysis.disclosure_control import DisclosureControl
from engine.analysis.importance import list_important_predictors
from engine.analysis.results import Analysis
from engine.api.report_model import (
    CellFormat,
    Chart,
    ChartType,
    ReportBlock,
    ReportColumn,
    ReportTable,
    Section,
)
from engine.api.wording import OUTCOME_WORDINGS
from engine.core.messages import Message, _
from engine.reports.sections.rates import build_rate_blocks
from engine.validation.permutation_importance import PERMUTATION_COUNT

_MAX_CHARTED_COLUMN_COUNT = 15
_MAX_TOP_PREDICTOR_COUNT = 3
_PREDICTOR_COLUMN = ReportColumn(_("Column"), CellFormat.PROSE)
_ASSOCIATION_CAVEAT = _(
    "These are associations, not causes. Columns that carry the same information share their "
    "importance, so each can look smaller than it is."
)


def build_drivers_section(analysis: Analysis, disclosure: DisclosureControl) -> Section:
    drop_column = ReportColumn(
        _("Drop in ROC AUC"),
        CellFormat.SCORE,
        _("How much worse the model ranks students when this column is shuffled."),
    )
    wording = OUTCOME_WORDINGS[analysis.config.outcome_basis]
    rows = list(analysis.feature_importance.items())
    method_note = _(
        "Permutation importance: each column was shuffled {times} times in every test group. The "
        "intervals are bootstrapped over test groups, and are somewhat too narrow; a single test "
        "gives none.",
        times=PERMUTATION_COUNT,
    )
    title = _("What {model} relies on most", model=analysis.selected_model.spec.title)
    chart_table = ReportTable(
        title, [_PREDICTOR_COLUMN, drop_column], rows[:_MAX_CHARTED_COLUMN_COUNT]
    )
    blocks: list[ReportBlock] = [
        Chart(ChartType.INTERVALS, chart_table, 0.0, _("No effect")),
        ReportTable(
            _("Importance of every column"), [_PREDICTOR_COLUMN, drop_column], rows, [method_note]
        ),
    ]
    for name in _select_top_predictors(analysis):
        blocks += build_rate_blocks(name, analysis.plan.dataset, wording, disclosure)
    return Section(
        "drivers", _("Drivers"), describe_top_predictors(analysis), blocks, [_ASSOCIATION_CAVEAT]
    )


def describe_top_predictors(analysis: Analysis) -> Message:
    model_title = analysis.selected_model.spec.title
    if predictor_names := _select_top_predictors(analysis):
        quoted_names = tuple(_("“{text}”", text=name) for name in predictor_names)
        return _("{model} relies most on {columns}.", model=model_title, columns=quoted_names)
    return _("No single column clearly helps {model}.", model=model_title)


def _select_top_predictors(analysis: Analysis) -> list[str]:
    return list_important_predictors(analysis.feature_importance)[:_MAX_TOP_PREDICTOR_COUNT]
