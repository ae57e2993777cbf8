"""Selects the stored results that a configuration refers to, under its presentation settings."""

from dataclasses import replace

from engine.analysis.results import Analysis
from engine.checks.review import run_checks
from engine.config.study import StudyConfig
from engine.core.errors import StaleRunError, create_error
from engine.core.finding_codes import FindingCode
from engine.core.messages import _
from engine.services.workspace import Workspace


def require_current_run(workspace: Workspace, config: StudyConfig) -> int:
    """Return the number of the run that matches `config`, or raise StaleRunError."""
    if (run_number := workspace.find_current_run_number(config)) is None:
        message = _("This study has no results for its present choices. Run it, and save it again.")
        raise create_error(StaleRunError, FindingCode.NO_RESULTS, message)
    return run_number


def get_current_analysis(workspace: Workspace, config: StudyConfig) -> Analysis:
    run = workspace.run_store.runs[require_current_run(workspace, config)]
    return workspace.stage_cache.compute(_apply_presentation, run.analysis, config)


def get_all_analyses(workspace: Workspace, config: StudyConfig) -> dict[int, Analysis]:
    """Return every run by number: the current one under `config`, the rest as they were run."""
    analyses = {number: run.analysis for number, run in workspace.run_store.runs.items()}
    if run_number := workspace.find_current_run_number(config):
        analyses[run_number] = get_current_analysis(workspace, config)
    return analyses


def _apply_presentation(analysis: Analysis, config: StudyConfig) -> Analysis:
    if config == analysis.config:
        return analysis
    data, check_report = analysis.prepared_data, analysis.prepared_data.check_report
    if config.timing_confirmed != data.config.timing_confirmed:
        # Only this check is repeated, because a saved study lacks the columns that it ignored.
        new_checks = run_checks(
            data.table,
            data.outcome,
            data.resolved_config.model_copy(update={"timing_confirmed": config.timing_confirmed}),
        ).check_results
        timing_check = next(check for check in new_checks if check.code == "timing")
        checks = (timing_check if c.code == "timing" else c for c in check_report.check_results)
        check_report = replace(check_report, check_results=tuple(checks))
    return replace(analysis, prepared_data=replace(data, config=config, check_report=check_report))
