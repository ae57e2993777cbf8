"""The method section: what was run, with references to the other sections."""

from collections.abc import Sequence

from engine.analysis.disclosure_control import DisclosureControl
from engine.analysis.metrics import METRIC_SPECS
from engine.analysis.results import Analysis
from engine.api.check_table import build_check_table
from engine.api.report_model import (
    CellFormat,
    ReportBlock,
    ReportCell,
    ReportColumn,
    ReportTable,
    Section,
    TextBlock,
)
from engine.config.hyperparameters import HYPERPARAMETER_SPECS
from engine.config.study import ColumnRole
from engine.config.titles import ROLE_TITLES
from engine.core.messages import Message, Text, _, join_sentences, ngettext
from engine.models.library_versions import get_library_versions
from engine.models.registry import MODEL_FAMILIES, BlendSpec, ModelSpec
from engine.outcomes.outcome import UNKNOWN
from engine.pipeline.prepared_data import PreparedData
from engine.reports.list_format import join_with_semicolons
from engine.reports.plan_description import describe_plan
from engine.reports.sections.choices import build_override_blocks
from engine.reports.sections.decisions import build_label_override_blocks
from engine.reports.sections.models import MODEL_COLUMN
from engine.reports.sections.safeguards import build_safeguard_blocks
from engine.reports.sections.tripod import build_tripod_table
from engine.reports.sections.verdict import describe_verdict

_METHOD_TITLE = _("Method")


def build_method_section(
    analysis: Analysis, disclosure: DisclosureControl, body_sections: Sequence[Section] = ()
) -> Section:
    """Build the method section. It refers to, and claims TRIPOD items for, only `body_sections`."""
    protocol, prepared_data = analysis.plan.protocol, analysis.prepared_data
    section_titles = {section.key: section.title for section in body_sections} | {
        "method": _METHOD_TITLE
    }
    blocks: list[ReportBlock] = [
        TextBlock(
            _("Outcome and students"), _describe_population(analysis, section_titles.get("labels"))
        ),
        *build_label_override_blocks(prepared_data, disclosure),
        TextBlock(_("Predictors"), _describe_predictors(analysis)),
        *_build_excluded_column_tables(prepared_data),
        *build_override_blocks(analysis),
        build_check_table(prepared_data.check_report.check_results),
        TextBlock(_("How the models were tested"), describe_plan(analysis.plan)),
        _build_search_space_table(analysis),
        TextBlock(_("Intended use"), describe_verdict(analysis)),
        *build_safeguard_blocks(analysis.config.smallest_group),
        TextBlock(_("Software and seed"), _describe_software(protocol.seed)),
        build_tripod_table(analysis, section_titles),
    ]
    lead = ngettext(
        "{count} model was tested, under the protocol “{protocol}”.",
        "{count} models were tested, under the protocol “{protocol}”.",
        len(analysis.models),
        protocol=protocol.title,
    )
    return Section("method", _METHOD_TITLE, lead, blocks)


def _describe_population(analysis: Analysis, tally_section_title: Message | None) -> Message:
    prepared_data, dataset = analysis.prepared_data, analysis.plan.dataset
    sentences = [
        *prepared_data.outcome.definitions,
        _(
            "Rows with a known outcome: {known}. Rows given to the protocol: {rows}, of which "
            "{events} have the event. Rows behind the models' measures: {tested}.",
            known=int((prepared_data.outcome.labels != UNKNOWN).sum()),
            rows=len(dataset),
            events=int(dataset.labels.sum()),
            tested=len(analysis.test_dataset),
        ),
    ]
    if tally_section_title:
        sentences.append(
            _("“{section}” accounts for every row that was read.", section=tally_section_title)
        )
    return join_sentences(*sentences)


def _describe_predictors(analysis: Analysis) -> Message:
    config = analysis.config
    quoted_names = tuple(
        _("“{text}”", text=feature.name) for feature in analysis.plan.dataset.features
    )
    predictors_sentence = ngettext(
        "{count} column was used: {columns}.",
        "{count} columns were used: {columns}.",
        len(quoted_names),
        columns=quoted_names,
    )
    time_sentence = _(
        "When the scores would be used: {moment}.",
        moment=analysis.prepared_data.point_phrase,
    )
    confirmation_sentence = (
        _("The officer confirmed that every predictor is known by then.")
        if config.timing_confirmed
        else _("Nobody has confirmed that every predictor is known by then.")
    )
    return join_sentences(predictors_sentence, time_sentence, confirmation_sentence)


def _build_excluded_column_tables(prepared_data: PreparedData) -> list[ReportTable]:
    column_plans = prepared_data.check_report.column_plans.items()
    rows = [
        (name, ROLE_TITLES[plan.role], plan.exclusion_reason)
        for name, plan in column_plans
        if plan.role is not ColumnRole.PREDICTOR
    ]
    table_columns = [
        ReportColumn(_("Column")),
        ReportColumn(_("Role")),
        ReportColumn(_("Why"), CellFormat.PROSE),
    ]
    return [ReportTable(_("Columns left out of the models"), table_columns, rows)] if rows else []


def _build_search_space_table(analysis: Analysis) -> ReportTable:
    protocol = analysis.plan.protocol
    rows: list[tuple[ReportCell, ...]] = [
        (
            model.title,
            _describe_search_space(model),
            len(model.candidates) if isinstance(model, ModelSpec) else None,
        )
        for model in protocol.models
    ]
    table_columns = [
        MODEL_COLUMN,
        ReportColumn(_("Settings tried"), CellFormat.PROSE),
        ReportColumn(_("Combinations"), CellFormat.COUNT),
    ]
    note = _(
        "Settings were chosen, and models ranked, by {measure}.",
        measure=METRIC_SPECS[protocol.primary_metric_name].title,
    )
    return ReportTable(_("The models and their settings"), table_columns, rows, [note])


def _describe_search_space(spec: ModelSpec | BlendSpec) -> Text:
    if isinstance(spec, BlendSpec):
        titles = tuple(
            family.title for family in MODEL_FAMILIES if family.name in spec.member_names
        )
        return _("The mean of the probabilities of {models}.", models=titles)
    return join_with_semicolons(
        _(
            "{setting}: {value}",
            setting=HYPERPARAMETER_SPECS[key].title,
            value=tuple(map(HYPERPARAMETER_SPECS[key].format_value, values)),
        )
        for key, values in spec.grid.items()
    )


def _describe_software(seed: int) -> Message:
    return _(
        "This report was made with {versions}. The seed, which fixes every random choice, was "
        "{seed}.",
        versions=tuple(f"{name} {version}" for name, version in get_library_versions().items()),
        seed=str(seed),
    )
