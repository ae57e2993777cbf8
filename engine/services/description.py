"""Selects the data that a report with no model describes."""

from dataclasses import replace

from engine.config.study import StudyConfig
from engine.services.workspace import Workspace
from engine.storage.saved_study import DescriptionRecord


def get_description(workspace: Workspace, config: StudyConfig) -> DescriptionRecord:
    """Return the data of `config`: as saved if its files have since changed or gone, else live."""
    live_digests = workspace.get_source_digests(config)
    record = _find_saved_data(workspace, config) if config.is_descriptive else None
    # Equal digests that are both empty mean that none was recorded, and the files have gone.
    if record and (record.source_digests != live_digests or not live_digests):
        return replace(record, prepared_data=replace(record.prepared_data, config=config))
    return DescriptionRecord(workspace.pipeline.prepare_data(config), live_digests)


def _find_saved_data(workspace: Workspace, config: StudyConfig) -> DescriptionRecord | None:
    """Return the stored description or else the latest run of the same choices and data."""
    records = [
        DescriptionRecord(run.analysis.prepared_data, run.source_digests)
        for run in workspace.run_store.runs.values()
    ]
    for record in reversed([*records, *filter(None, [workspace.description])]):
        saved_config = record.prepared_data.config.apply_patch(
            {"describe_only": config.describe_only}
        )
        if config.has_same_run_settings(saved_config) and workspace.is_data_current(
            config, record.source_digests
        ):
            return record
    return None
