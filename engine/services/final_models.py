"""Provides the model that scores new students, and only if it is the one that was tested."""

from engine.checks.availability_hints import is_available_after
from engine.config.study import AvailabilityTime, ColumnRole, OutcomeBasis, StudyConfig
from engine.core.errors import StaleRunError, create_error
from engine.core.finding_codes import FindingCode
from engine.core.messages import _
from engine.models.library_versions import get_library_versions
from engine.models.registry import BlendSpec, ModelSpec
from engine.outcomes.current_status import compute_follow_up_terms
from engine.outcomes.population.aggregates import AggregateColumn
from engine.pipeline.prepared_data import PreparedData
from engine.scoring.final_model import (
    FinalModel,
    compute_reference_scores,
    fit_final_model,
    matches_reference,
    reproduces_test,
)
from engine.services.presentation import get_current_analysis, require_current_run
from engine.services.workspace import Workspace
from engine.storage.saved_study import RunRecord


def find_final_model(workspace: Workspace, config: StudyConfig) -> FinalModel | None:
    """Return the selected model as stored, or fit and store it. None if it needs validation."""
    run_number = require_current_run(workspace, config)
    run = workspace.run_store.runs[run_number]
    spec = get_current_analysis(workspace, config).selected_model.spec
    if has_outdated_population(run.analysis.prepared_data):
        return None
    if spec.name in run.final_models:
        return run.final_models[spec.name]
    if model := workspace.stage_cache.compute(_refit_tested_model, run, spec):
        workspace.run_store.add_final_model(run_number, spec.name, model)
    return model


def require_final_model(workspace: Workspace, config: StudyConfig) -> FinalModel:
    if (model := find_final_model(workspace, config)) is None:
        message = _(
            "This study was tested with an earlier version of the software, and its model "
            "now comes out differently. Validate it again before it scores anyone. The "
            "earlier results are kept."
        )
        raise create_error(StaleRunError, FindingCode.NEEDS_VALIDATION, message)
    return model


def require_valid_population(prepared_data: PreparedData) -> None:
    if has_outdated_population(prepared_data):
        message = _(
            "This study was made with an earlier version of the software, which could learn from "
            "students who had already gone. Validate it again before it scores anyone. The "
            "earlier results are kept."
        )
        raise create_error(StaleRunError, FindingCode.NEEDS_VALIDATION, message)


def has_outdated_population(prepared_data: PreparedData) -> bool:
    """Return whether a run was saved without a risk set, and one might have changed its rows."""
    config, outcome, report = (
        prepared_data.config,
        prepared_data.outcome,
        prepared_data.check_report,
    )
    if outcome.risk_set is not None or config.outcome is None:
        return False
    predictor_times = [
        plan.availability_time
        for plan in report.column_plans.values()
        if plan.role is ColumnRole.PREDICTOR
    ]
    if config.counts_terms:
        return config.outcome.has_term_records or any(
            is_available_after(time, AvailabilityTime.ENTRY)
            for time in (config.used_at, *predictor_times)
        )
    if config.outcome_basis is not OutcomeBasis.OBSERVED:
        return False
    table = prepared_data.table
    if any(
        isinstance(table.get_column(name), AggregateColumn)
        for name in report.get_column_names(ColumnRole.PREDICTOR)
    ):
        return True
    return any(
        compute_follow_up_terms(table, config, term_column, outcome.labels) is not None
        for term_column in map(table.get_column, report.get_column_names(ColumnRole.TERM))
    )


def _refit_tested_model(run: RunRecord, spec: ModelSpec | BlendSpec) -> FinalModel | None:
    benchmark = run.analysis.benchmark
    if run.library_versions != get_library_versions() and not reproduces_test(benchmark, spec):
        return None
    model = fit_final_model(benchmark, spec)
    expected_scores = run.reference_scores.get(spec.name)
    if expected_scores is None:
        return model
    is_same = matches_reference(expected_scores, compute_reference_scores(benchmark, model))
    return model if is_same else None
