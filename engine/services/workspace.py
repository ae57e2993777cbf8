"""The engine's state for one open study. The user's choices are not here: requests carry them."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from engine.api.progress import RunProgress
from engine.api.responses.study import StudyStatus, WorkspaceSnapshot
from engine.config.document import StudyDocument
from engine.config.study import StudyConfig
from engine.core.findings import Finding
from engine.core.stage_cache import StageCache
from engine.pipeline.data_pipeline import DataPipeline
from engine.services.run_store import RunStore
from engine.storage.autosave import Autosave
from engine.storage.saved_study import DescriptionRecord
from engine.tables.source_store import SourceStore


class Workspace:
    def __init__(
        self,
        study_id: str,
        on_progress: Callable[[RunProgress], None] = lambda progress: None,
        on_snapshot: Callable[[WorkspaceSnapshot], None] | None = None,
        autosave: Autosave | None = None,
    ) -> None:
        self.on_progress = on_progress
        self.on_snapshot = on_snapshot
        self.autosave = autosave
        self.snapshot = WorkspaceSnapshot(study_id)
        self.pipeline = DataPipeline(SourceStore())
        # Apart from the pipeline's, because a new export often overwrites the study's own file.
        self.cohort_sources = SourceStore()
        self.stage_cache = StageCache()
        self.run_store = RunStore()
        self.description: DescriptionRecord | None = None

    def publish_snapshot(self, snapshot: WorkspaceSnapshot) -> None:
        self.snapshot = snapshot
        if self.on_snapshot:
            self.on_snapshot(snapshot)

    def publish_file_digests(self) -> None:
        """Publish a snapshot if a file has been read or released since the last one."""
        snapshot = replace(
            self.snapshot,
            source_digests=self.pipeline.source_store.digests,
            cohort_digests=self.cohort_sources.digests,
        )
        if snapshot != self.snapshot:
            self.publish_snapshot(snapshot)

    def autosave_document(self, document: StudyDocument) -> tuple[Finding, ...]:
        return self.autosave.save_document(document, self.snapshot) if self.autosave else ()

    def reload_sources(self) -> None:
        self.pipeline = DataPipeline(SourceStore())
        self.cohort_sources = SourceStore()
        if not self.snapshot.has_reloaded_sources:
            self.publish_snapshot(replace(self.snapshot, has_reloaded_sources=True))

    def get_source_digests(self, config: StudyConfig) -> dict[str, str]:
        """Return, by path, the digests of the bytes that the pipeline uses for `config`."""
        return collect_digests(self.pipeline.source_store, config.file_paths)

    def is_data_current(self, config: StudyConfig, source_digests: Mapping[str, str]) -> bool:
        """Return whether results made from these digests still stand for the study's data."""
        return not self.snapshot.has_reloaded_sources or source_digests == self.get_source_digests(
            config
        )

    def find_current_run_number(self, config: StudyConfig) -> int | None:
        return self.run_store.find_run_number(
            config, lambda run: self.is_data_current(config, run.source_digests)
        )

    def get_status(self, config: StudyConfig, findings: Iterable[Finding] = ()) -> StudyStatus:
        has_results = bool(self.run_store.runs)
        return StudyStatus(has_results, self.find_current_run_number(config), tuple(findings))


def collect_digests(source_store: SourceStore, paths: Iterable[Path]) -> dict[str, str]:
    """Return the digest of each file of `paths` that can be read."""
    return {str(path): digest for path in paths if (digest := source_store.find_digest(path))}
