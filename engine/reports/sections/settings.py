"""The thresholds and hyperparameters that tuning selected."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from engine.analysis.disclosure_control import DisclosureControl
from engine.analysis.results import Analysis
from engine.api.report_model import CellFormat, ReportColumn, ReportTable, Section
from engine.config.hyperparameters import HYPERPARAMETER_SPECS
from engine.core.messages import Message, _
from engine.reports.plan_description import describe_threshold
from engine.reports.sections.models import MODEL_COLUMN


def build_hyperparameters_section(analysis: Analysis, disclosure: DisclosureControl) -> Section:
    statistic_titles = _("Mean"), _("SD"), _("Lowest"), _("Highest")
    threshold_table = ReportTable(
        _("Thresholds"),
        [MODEL_COLUMN, *(ReportColumn(title, CellFormat.SCORE) for title in statistic_titles)],
        [
            (
                model.spec.title,
                float(values.mean()),
                float(values.std(ddof=1)) if len(values) > 1 else None,
                float(values.min()),
                float(values.max()),
            )
            for model in analysis.models
            for values in [model.thresholds]
        ],
        [
            describe_threshold(analysis.plan.protocol.threshold_rule),
            _("A threshold that varies widely may not carry over to another cohort."),
        ],
    )
    settings_table = ReportTable(
        _("Chosen settings"),
        [
            MODEL_COLUMN,
            ReportColumn(_("Settings"), CellFormat.PROSE),
            ReportColumn(_("Times chosen"), CellFormat.COUNT),
        ],
        [
            (model.spec.title, _format_hyperparameters(settings), selection_count)
            for model in analysis.models
            for settings, selection_count in Counter(
                tuple(result.hyperparameters.items())
                for result in model.results
                if result.hyperparameters
            ).most_common()
        ],
        [_("Settings were chosen afresh for each test, from training students only.")],
    )
    lead = _(
        "{model} flags a student whose score is at least {threshold:.3f}, on average.",
        model=analysis.selected_model.spec.title,
        threshold=float(analysis.selected_model.thresholds.mean()),
    )
    return Section("settings", _("Settings"), lead, [threshold_table, settings_table])


def _format_hyperparameters(hyperparameters: Iterable[tuple[str, Any]]) -> Message:
    parts = tuple(
        _(
            "{setting}: {value}",
            setting=HYPERPARAMETER_SPECS[key].title,
            value=HYPERPARAMETER_SPECS[key].format_value(value),
        )
        for key, value in hyperparameters
    )
    return _("{value}", value=parts)
