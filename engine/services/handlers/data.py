"""Handles the queries about tables, outcomes, labels and columns."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from engine.api.requests import data as requests
from engine.api.responses.preparation import (
    AggregationSuggestion,
    ColumnLevels,
    ColumnRolesSummary,
    ImportSummary,
    JoinSuggestion,
    LabelAuditSummary,
    OutcomeSummary,
    TermCalendarSummary,
    TextRows,
)
from engine.checks.review import find_student_column
from engine.config.patches import TIMING_RESET_PATCH
from engine.config.rules import HistoryRule, OutcomeRule, TimedRule
from engine.config.study import LabelOverride, SourceConfig, StudyConfig
from engine.core.errors import InputError
from engine.core.finding_codes import FindingCode
from engine.core.findings import Finding, Severity
from engine.core.messages import _
from engine.outcomes.suggestions.column_rules import suggest_rule_for_column
from engine.outcomes.suggestions.timed_rules import populate_status_lists
from engine.pipeline.config_transfer import compare_tables, transfer_config
from engine.pipeline.data_pipeline import DataPipeline
from engine.services.dispatcher import register_handler
from engine.services.views import import_summary, suggestions
from engine.services.views.columns import build_column_roles_summary
from engine.services.views.label_audit import LabelAudit
from engine.services.views.outcome import build_outcome_summary, build_term_calendar_summary
from engine.services.workspace import Workspace
from engine.tables.source_store import SourceStore
from engine.tables.table import Table


@register_handler(requests.GetSheetNames)
def get_sheet_names(workspace: Workspace, request: requests.GetSheetNames) -> tuple[str, ...]:
    return workspace.pipeline.get_sheet_names(request.path)


@register_handler(requests.GetImportSummary)
def get_import_summary(workspace: Workspace, request: requests.GetImportSummary) -> ImportSummary:
    config, pipeline = request.document.config, workspace.pipeline
    table = pipeline.load_main_table(config)
    return import_summary.build_import_summary(table, pipeline.collect_import_findings(config))


@register_handler(requests.GetPreviewRows)
def get_preview_rows(workspace: Workspace, request: requests.GetPreviewRows) -> TextRows:
    table = workspace.pipeline.load_main_table(request.document.config)
    return import_summary.get_preview_rows(
        table, request.start_index, request.row_count, request.is_raw
    )


@register_handler(requests.GetColumnLevels)
def get_column_levels(workspace: Workspace, request: requests.GetColumnLevels) -> ColumnLevels:
    column = workspace.pipeline.find_column(request.document.config, request.column_name)
    return import_summary.count_levels(column)


@register_handler(requests.ResolveColumnName)
def resolve_column_name(workspace: Workspace, request: requests.ResolveColumnName) -> str:
    return workspace.pipeline.find_column(request.document.config, request.text).name


@register_handler(requests.SuggestJoin)
def suggest_join(workspace: Workspace, request: requests.SuggestJoin) -> JoinSuggestion:
    config, pipeline = request.document.config, workspace.pipeline
    main_table = pipeline.load_main_table(config)
    return suggestions.suggest_join(main_table, pipeline.load_detail_table(config, request.source))


@register_handler(requests.SuggestJoinKeys)
def suggest_join_keys(
    workspace: Workspace, request: requests.SuggestJoinKeys
) -> tuple[tuple[str, str], ...]:
    key_pairs = workspace.pipeline.suggest_join_keys(request.document.config, request.source)
    return suggestions.require_join_keys(key_pairs, Path(request.source.path).name)


@register_handler(requests.SuggestAggregation)
def suggest_aggregation(
    workspace: Workspace, request: requests.SuggestAggregation
) -> AggregationSuggestion:
    config, pipeline = request.document.config, workspace.pipeline
    detail_table = pipeline.load_detail_table(config, request.source)
    table = pipeline.load_main_table(config)
    suggestion = suggestions.suggest_aggregation(table, detail_table, config)
    if request.source is None and config.is_per_term:
        # Start from the history predictors that the study already has, so that they can be edited.
        for inferred in pipeline.resolve_config(config).details[len(config.details) :]:
            return replace(suggestion, aggregates=inferred.summaries, points=inferred.points)
    return suggestion


@register_handler(requests.SuggestRuleForColumn)
def suggest_column_rule(
    workspace: Workspace, request: requests.SuggestRuleForColumn
) -> OutcomeRule | None:
    table = workspace.pipeline.load_main_table(request.document.config)
    return suggest_rule_for_column(table.get_column(request.column_name))


@register_handler(requests.SuggestRuleOfType)
def suggest_rule_of_type(workspace: Workspace, request: requests.SuggestRuleOfType) -> OutcomeRule:
    config, pipeline = request.document.config, workspace.pipeline
    is_new_history = request.rule_type == "history" and not isinstance(config.outcome, HistoryRule)
    # A history rule reads a column for each term as rows, so suggest its columns from that shape.
    table = pipeline.load_main_table(
        config.apply_patch({"outcome": HistoryRule()}) if is_new_history else config
    )
    return suggestions.suggest_rule_of_type(table, config, request.rule_type)


@register_handler(requests.SuggestStatusLists)
def suggest_status_lists(
    workspace: Workspace, request: requests.SuggestStatusLists
) -> OutcomeRule | None:
    config, pipeline = request.document.config, workspace.pipeline
    rule = config.apply_patch({"outcome": {"status": request.column_name}}).outcome
    table = pipeline.load_main_table(config)
    return populate_status_lists(rule, table) if isinstance(rule, TimedRule) else rule


@register_handler(requests.GetOutcomeSummary)
def get_outcome_summary(
    workspace: Workspace, request: requests.GetOutcomeSummary
) -> tuple[OutcomeRule | None, OutcomeSummary]:
    config, pipeline = request.document.config, workspace.pipeline
    rule = suggestions.resolve_outcome_rule(pipeline.load_main_table(config), config)
    config = config.apply_patch({"outcome": rule})
    table = pipeline.load_main_table(config)
    return rule, build_outcome_summary(table, config, lambda: pipeline.get_labels(config))


@register_handler(requests.GetTermCalendar)
def get_term_calendar(
    workspace: Workspace, request: requests.GetTermCalendar
) -> TermCalendarSummary:
    config, pipeline = request.document.config, workspace.pipeline
    table = pipeline.load_main_table(config)
    return build_term_calendar_summary(table, config, lambda: pipeline.get_population(config))


@register_handler(requests.GetLabelAudit)
def get_label_audit(workspace: Workspace, request: requests.GetLabelAudit) -> LabelAuditSummary:
    return _create_label_audit(workspace, request.document.config).build_summary()


@register_handler(requests.GetAuditRows)
def get_audit_rows(workspace: Workspace, request: requests.GetAuditRows) -> TextRows:
    audit = _create_label_audit(workspace, request.document.config)
    return audit.get_rows(request.filter_key, request.start_index, request.row_count)


@register_handler(requests.BuildLabelOverride)
def build_label_override(
    workspace: Workspace, request: requests.BuildLabelOverride
) -> LabelOverride:
    audit = _create_label_audit(workspace, request.document.config)
    return audit.create_label_override(
        request.filter_key, request.row_ranges, request.label, request.reason
    )


@register_handler(requests.GetColumnRoles)
def get_column_roles(workspace: Workspace, request: requests.GetColumnRoles) -> ColumnRolesSummary:
    return build_column_roles_summary(workspace.pipeline.prepare_data(request.document.config))


@register_handler(requests.TransferConfig)
def transfer_study_config(
    workspace: Workspace, request: requests.TransferConfig
) -> tuple[StudyConfig, tuple[Finding, ...]]:
    config = request.document.config
    old_table = _find_previous_table(workspace, config)
    # A store of its own, because the later export may have replaced the study's file.
    pipeline = DataPipeline(SourceStore())
    new_config = transfer_config(config, SourceConfig(path=request.path), {}, pipeline)
    findings = []
    if old_table is not None:
        old_names = {name for layout in old_table.layouts for name in layout.column_names}
        old_names |= {column.name for column in old_table.columns}
        new_table = pipeline.load_main_table(new_config)
        findings = list(compare_tables(old_table, old_names, new_table, new_config))
    if config.decisions or config.stacked or config.filters or len(set(new_config.file_paths)) > 1:
        message = _(
            "Label decisions and stacked tables were left behind with the old file. Filters "
            "and other files are as they were: check that they still apply."
        )
        findings.append(Finding(FindingCode.CARRIED_OVER, Severity.INFO, message))
    if not findings:
        message = _("The new file has the same columns as the old one.")
        findings.append(Finding(FindingCode.ALL_MATCHES, Severity.INFO, message))
    return new_config.apply_patch(TIMING_RESET_PATCH), tuple(findings)


def _create_label_audit(workspace: Workspace, config: StudyConfig) -> LabelAudit:
    population, outcome = workspace.pipeline.get_labels(config)
    return LabelAudit(population, outcome, find_student_column(population.table, config), config)


def _find_previous_table(workspace: Workspace, config: StudyConfig) -> Table | None:
    """Return the main table or, where its file has changed or gone, the latest run's table."""
    run = next(reversed(list(workspace.run_store.runs.values())), None)
    if run is None or run.source_digests == workspace.get_source_digests(config):
        with suppress(InputError):
            return workspace.pipeline.load_main_table(config)
    return run.analysis.prepared_data.table if run else None
