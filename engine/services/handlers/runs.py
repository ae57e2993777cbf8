"""Plans and runs benchmarks."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from engine.analysis.results import Analysis, ModelComparison
from engine.api.progress import RunProgress
from engine.api.report_model import ReportTable
from engine.api.requests import runs as requests
from engine.api.responses.runs import ProtocolSummary, TimingQuestion
from engine.api.responses.study import StudyStatus
from engine.config.document import StudyDocument
from engine.config.study import AvailabilityTime, ColumnRole, StudyConfig
from engine.core.errors import create_input_error
from engine.core.finding_codes import FindingCode
from engine.core.findings import Finding, Severity
from engine.core.messages import _
from engine.models.library_versions import get_library_versions
from engine.pipeline.data_pipeline import DataPipeline
from engine.pipeline.dataset import Dataset
from engine.services.dispatcher import register_handler
from engine.services.final_models import has_outdated_population
from engine.services.presentation import get_current_analysis, require_current_run
from engine.services.study_encoding import encode_workspace
from engine.services.views.columns import require_runnable
from engine.services.views.naive_effect import build_naive_effect_table
from engine.services.views.protocol import build_protocol_summary, build_run_dataset
from engine.services.views.timing import get_selected_time, get_time_options
from engine.services.views.timing_questions import build_timing_questions
from engine.services.workspace import Workspace
from engine.storage.checkpoints import CheckpointStore
from engine.storage.saved_study import RunRecord
from engine.tables.source_store import SourceStore
from engine.validation.overrides import configure_protocol
from engine.validation.plan import build_validation_plan
from engine.validation.runner import run_benchmark, run_plan


@register_handler(requests.GetProtocolSummary)
def get_protocol_summary(
    workspace: Workspace, request: requests.GetProtocolSummary
) -> ProtocolSummary:
    config, pipeline = request.document.config, workspace.pipeline
    prediction_times = tuple(_build_configs_by_time(pipeline, config))
    data = pipeline.prepare_data(config)
    require_runnable(data)
    return build_protocol_summary(data, prediction_times)


@register_handler(requests.GetTimingQuestions)
def get_timing_questions(
    workspace: Workspace, request: requests.GetTimingQuestions
) -> tuple[TimingQuestion, ...]:
    data = workspace.pipeline.prepare_data(request.document.config)
    return build_timing_questions(data, workspace.stage_cache)


@register_handler(requests.ValidateRun)
def validate_run(workspace: Workspace, request: requests.ValidateRun) -> None:
    require_runnable(workspace.pipeline.prepare_data(request.document.config))
    configure_protocol(request.document.config.protocol, request.document.config.is_per_term)


@register_handler(requests.GetNaiveEffect)
def get_naive_effect(workspace: Workspace, request: requests.GetNaiveEffect) -> ReportTable:
    config = request.document.config.apply_patch({"describe_only": False})
    return build_naive_effect_table(workspace.pipeline.prepare_data(config))


@register_handler(requests.RunStudy)
def run_study(workspace: Workspace, request: requests.RunStudy) -> StudyStatus:
    config, pipeline = request.document.config, workspace.pipeline
    protocol, run_configs = configure_protocol(config.protocol, config.is_per_term), [config]
    if config.protocol.compare_moments:
        run_configs = list(_build_configs_by_time(pipeline, config).values())
    analyses = []
    for run_index, run_config in enumerate(run_configs):
        data = pipeline.prepare_data(run_config)
        require_runnable(data)
        dataset = build_run_dataset(data)
        on_progress = partial(_report_progress, workspace.on_progress, run_index, len(run_configs))
        checkpoints = _create_checkpoint_store(workspace, dataset, request.checkpoint_directory)
        benchmark = run_benchmark(dataset, protocol, request.worker_count, on_progress, checkpoints)
        analyses.append(Analysis(data, ModelComparison(benchmark)))
    source_digests = workspace.get_source_digests(config)
    for analysis in analyses:
        workspace.run_store.add_run(RunRecord(analysis, get_library_versions(), source_digests))
    findings = (
        *_check_sources_unchanged(source_digests),
        *_preserve_runs(workspace, request.document),
        *(leak.finding for leak in get_current_analysis(workspace, config).leaks),
    )
    return workspace.get_status(config, findings)


@register_handler(requests.RevalidateRun)
def revalidate_run(workspace: Workspace, request: requests.RevalidateRun) -> StudyStatus:
    config = request.document.config
    old_run = workspace.run_store.runs[require_current_run(workspace, config)]
    old_analysis = get_current_analysis(workspace, config)
    data, plan = old_analysis.prepared_data, old_analysis.plan
    if has_outdated_population(data):
        _require_same_sources(workspace, config, old_run.source_digests)
        data = workspace.pipeline.prepare_data(config)
        require_runnable(data)
        protocol = configure_protocol(config.protocol, config.is_per_term)
        plan = build_validation_plan(build_run_dataset(data), protocol)
    checkpoints = _create_checkpoint_store(workspace, plan.dataset, None)
    benchmark = run_plan(plan, None, workspace.on_progress, checkpoints)
    analysis = Analysis(data, ModelComparison(benchmark))
    workspace.run_store.append_run(
        RunRecord(analysis, get_library_versions(), old_run.source_digests)
    )
    message = _(
        "The study has been validated again, and its results may have changed. Read them, save "
        "the study, and export the committee's files again."
    )
    notice = Finding(FindingCode.VALIDATED_AGAIN, Severity.WARNING, message)
    return workspace.get_status(config, (notice, *_preserve_runs(workspace, request.document)))


def _require_same_sources(
    workspace: Workspace, config: StudyConfig, source_digests: Mapping[str, str]
) -> None:
    """Raise `InputError` unless each of the study's files is as the run read it."""
    current_digests = workspace.get_source_digests(config)
    for path in map(str, config.file_paths):
        if path not in current_digests or current_digests[path] != source_digests.get(path):
            message = _(
                "To be validated again, the study needs “{name}” as it was when the study was "
                "made. Put that file beside the study and open it again, or run the study anew "
                "on today's export.",
                name=Path(path).name,
            )
            raise create_input_error(FindingCode.SOURCE_MISSING, message)


def _create_checkpoint_store(
    workspace: Workspace, dataset: Dataset, directory: Path | None
) -> CheckpointStore | None:
    if directory is None and workspace.autosave:
        directory = workspace.autosave.directory.checkpoint_directory
    return CheckpointStore(directory, dataset) if directory else None


def _preserve_runs(workspace: Workspace, document: StudyDocument) -> tuple[Finding, ...]:
    """Copy the runs out of this process, if anything could restore them."""
    if not (workspace.on_snapshot or workspace.autosave):
        return ()
    content = encode_workspace(workspace, document)
    workspace.publish_snapshot(replace(workspace.snapshot, content=content))
    return workspace.autosave_document(document)


def _check_sources_unchanged(source_digests: Mapping[str, str]) -> Iterator[Finding]:
    for path, digest in source_digests.items():
        if SourceStore().find_digest(path) not in (digest, None):
            message = _(
                "“{name}” has changed since it was read. These results are for the rows that "
                "Import shows. To use the new ones, choose File, Read the files again, and run "
                "the study again.",
                name=Path(path).name,
            )
            yield Finding(FindingCode.SOURCE_CHANGED, Severity.WARNING, message)


def _build_configs_by_time(
    pipeline: DataPipeline, config: StudyConfig
) -> dict[AvailabilityTime, StudyConfig]:
    """Return `config` at each prediction time that has predictors of its own, earliest first."""
    data = pipeline.prepare_data(config)
    check_report, selected_time = data.check_report, get_selected_time(data)
    if config.prediction_day is not None:
        return {selected_time: config}
    plans = check_report.column_plans.values()
    column_times = {
        plan.availability_time.completed_term_count for plan in plans if plan.availability_time
    }
    # A confirmation holds at another time only if no predictor's availability is assumed.
    is_confirmed = config.timing_confirmed and all(
        plan.availability_time for plan in plans if plan.role is ColumnRole.PREDICTOR
    )
    by_predictors: dict[tuple[str, ...], tuple[AvailabilityTime, StudyConfig]] = {}
    for time in dict.fromkeys((*get_time_options(config), selected_time)):
        if time is selected_time:
            by_predictors[check_report.get_column_names(ColumnRole.PREDICTOR)] = time, config
        elif column_times and time.completed_term_count in {0, *column_times}:
            time_config = config.apply_patch({"used_at": time, "timing_confirmed": is_confirmed})
            time_report = pipeline.prepare_data(time_config).check_report
            if predictors := time_report.get_column_names(ColumnRole.PREDICTOR):
                by_predictors.setdefault(predictors, (time, time_config))
    return dict(by_predictors.values())


def _report_progress(
    on_progress: Callable[[RunProgress], None],
    run_index: int,
    run_count: int,
    progress: RunProgress,
) -> None:
    """Scale one run's progress to the whole job, assuming that later runs take as long."""
    run_seconds = progress.remaining_seconds + progress.elapsed_seconds
    later_seconds = run_seconds * (run_count - run_index - 1)
    on_progress(
        replace(
            progress,
            completed_fraction=(run_index + progress.completed_fraction) / run_count,
            remaining_seconds=progress.remaining_seconds + later_seconds,
            run_number_and_count=(run_index + 1, run_count),
        )
    )
