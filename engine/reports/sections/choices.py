"""The user's overrides of the suggested column settings and of the protocol."""

from collections.abc import Callable, Iterator

from engine.analysis.results import Analysis
from engine.api.report_model import CellFormat, ReportBlock, ReportColumn, ReportTable, TextBlock
from engine.config.inclusion import TermConfig
from engine.config.protocol import RESAMPLING_TITLES, VALIDATION_TITLES
from engine.config.study import ColumnConfig, ColumnRole
from engine.config.titles import AVAILABILITY_TITLES, COLUMN_TYPE_TITLES, ROLE_TITLES
from engine.core.messages import Message, Text, _
from engine.pipeline.prepared_data import PreparedData
from engine.reports.plan_description import describe_threshold
from engine.validation.protocols import get_protocols

OverrideRow = tuple[Message, Text]
_OVERRIDES_TITLE = _("The officer's changes")
# The values are not reported, because a rare one can identify a student.
_PARSING_OVERRIDE_PREDICATES: dict[Message, Callable[[ColumnConfig], object]] = {
    _("Decimal mark or date order chosen"): lambda c: c.decimal_mark or c.date_order,
    _("Values put in order"): lambda c: c.order,
    _("Spellings merged"): lambda c: c.merges,
    _("Marks for missing values changed"): lambda c: c.missing or c.not_missing,
    _("Read as ticked options, or not"): lambda c: c.tick_all is not None,
}


def build_override_blocks(analysis: Analysis) -> list[ReportBlock]:
    rows = [
        *_iter_data_overrides(analysis),
        *_iter_column_overrides(analysis.prepared_data),
        *_iter_protocol_overrides(analysis),
    ]
    if not rows:
        return [
            TextBlock(_OVERRIDES_TITLE, _("The suggested columns and the protocol were unchanged."))
        ]
    return [
        ReportTable(
            _OVERRIDES_TITLE,
            [ReportColumn(_("Change")), ReportColumn(_("Detail"), CellFormat.PROSE)],
            rows,
        )
    ]


def _iter_data_overrides(analysis: Analysis) -> Iterator[OverrideRow]:
    config = analysis.config
    if config.drop_duplicates:
        yield _("Duplicate rows"), _("Only one of each was kept.")
    if analysis.prepared_data.outcome.includes_unfinished_terms:
        yield _("Unfinished terms"), _("They were kept.")
    if config.terms != TermConfig():
        yield (
            _("Terms"),
            _("Their order, their dates or which of them count was set by the officer."),
        )
    if not config.suggest_predictors:
        yield _("Predictors"), _("Only the columns that the officer named were used.")


def _iter_column_overrides(prepared_data: PreparedData) -> Iterator[OverrideRow]:
    names_by_change: dict[Message, list[str]] = {}
    for name, plan in prepared_data.check_report.column_plans.items():
        column_config, changes = prepared_data.config.get_column_config(name), []
        if plan.role is ColumnRole.PREDICTOR and plan.is_suspected_leak:
            changes.append(
                _("Suspected of giving the outcome away, but confirmed as known in time")
            )
        if plan.role is ColumnRole.PREDICTOR and plan.is_sensitive:
            changes.append(_("Sensitive, and chosen as a predictor"))
        elif column_config.role is plan.role:
            changes.append(_("Role chosen: {role}", role=ROLE_TITLES[plan.role]))
        if column_config.kind:
            changes.append(_("Type chosen: {kind}", kind=COLUMN_TYPE_TITLES[column_config.kind]))
        if column_config.known:
            changes.append(
                _("Marked as known: {moment}", moment=AVAILABILITY_TITLES[column_config.known])
            )
        changes += [
            title
            for title, is_overridden in _PARSING_OVERRIDE_PREDICATES.items()
            if is_overridden(column_config)
        ]
        for change in changes:
            names_by_change.setdefault(change, []).append(name)
    for change, names in names_by_change.items():
        yield change, _("{value}", value=tuple(_("“{text}”", text=name) for name in names))


def _iter_protocol_overrides(analysis: Analysis) -> Iterator[OverrideRow]:
    protocol, protocol_config = analysis.plan.protocol, analysis.config.protocol
    default = get_protocols(analysis.plan.dataset.terms.is_per_term)[protocol.name]
    default_model_names = {model.name for model in default.models}
    if {model.name for model in protocol.models} != default_model_names:
        yield _("Models"), _("{value}", value=tuple(model.title for model in protocol.models))
    if tuned_titles := tuple(
        spec.title for spec in protocol.model_specs if protocol_config.grids.get(spec.name)
    ):
        yield _("Settings tried"), _("{value}", value=tuned_titles)
    if protocol.validation and protocol.validation is not default.validation:
        yield _("Way of testing"), VALIDATION_TITLES[protocol.validation]
    if protocol.fold_count != default.fold_count:
        yield _("Test groups"), _("{value}", value=protocol.fold_count)
    if protocol.repeat_count and protocol.repeat_count != default.repeat_count:
        yield _("Repeats"), _("{value}", value=protocol.repeat_count)
    if protocol.preprocessing.resampling is not default.preprocessing.resampling:
        yield _("Resampling"), RESAMPLING_TITLES[protocol.preprocessing.resampling]
    if protocol.threshold_rule != default.threshold_rule:
        yield _("Threshold"), describe_threshold(protocol.threshold_rule)
    if capacity := analysis.config.capacity:
        yield _("Capacity"), _("Advisers can invite {share:.0%} of students.", share=capacity)
    if analysis.selected_model is not analysis.model_comparison.preferred_model:
        message = _(
            "{model} was chosen over {other}.",
            model=analysis.selected_model.spec.title,
            other=analysis.model_comparison.preferred_model.spec.title,
        )
        yield _("Model shown"), message
