"""Finds a saved study's files again, by their names and digests."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import Any

from engine.config.base import ConfigModel
from engine.core.finding_codes import FindingCode
from engine.core.findings import Finding, Severity
from engine.core.messages import _
from engine.pipeline.prepared_data import PreparedData
from engine.storage.saved_study import DescriptionRecord, RunRecord, SavedStudy
from engine.tables.source_store import SourceStore


def relocate_sources(
    study: SavedStudy, study_directory: Path | None
) -> tuple[SavedStudy, list[Finding]]:
    """Point `study` at files that moved with it, and report those that changed or are missing.

    Returns `study` itself if no path changes.
    """
    document, new_paths, findings = study.document, {}, []
    records: list[RunRecord | DescriptionRecord] = [*study.runs.values()]
    records += filter(None, [study.description])
    source_digests = {path: digest for r in records for path, digest in r.source_digests.items()}
    scoring_paths = document.scoring.file_paths if document.scoring else ()
    for paths, expected_digests, create_finding in (
        (document.config.file_paths, source_digests, _create_source_finding),
        (scoring_paths, study.scoring_digests, _create_cohort_finding),
    ):
        for path in dict.fromkeys(map(str, paths)):
            # PureWindowsPath splits at either kind of slash.
            name = PureWindowsPath(path).name
            candidates = [path, str(study_directory / name)] if study_directory else [path]
            match = _find_matching_file(candidates, expected_digests.get(path))
            if match is None:
                match = _find_matching_file(candidates, None)
                findings.append(create_finding(name, match is not None))
            if match is not None and match != path:
                new_paths[path] = match
    return (_replace_study_paths(study, new_paths) if new_paths else study), findings


def _find_matching_file(candidates: list[str], expected_digest: str | None) -> str | None:
    """Return the first readable candidate with that digest, or with any if it is None."""
    for path in dict.fromkeys(candidates):
        digest = SourceStore().find_digest(path)
        if digest and expected_digest in (digest, None):
            return path
    return None


def _create_source_finding(name: str, exists: bool) -> Finding:
    if exists:
        message = _(
            "“{name}” has changed since the study was made. The results are as they were "
            "saved; the earlier steps show the file as it is now.",
            name=name,
        )
        return Finding(FindingCode.SOURCE_CHANGED, Severity.WARNING, message)
    message = _(
        "“{name}” is not where it was. The results, exports and scoring work without it. "
        "To change the study, put the file beside the study and open that again.",
        name=name,
    )
    return Finding(FindingCode.SOURCE_MISSING, Severity.INFO, message)


def _create_cohort_finding(name: str, exists: bool) -> Finding:
    if exists:
        message = _(
            "“{name}” has changed since it was scored. The list is made from the file as it is "
            "now, and may differ from the one that was handed out.",
            name=name,
        )
        return Finding(FindingCode.SOURCE_CHANGED, Severity.WARNING, message)
    message = _(
        "“{name}”, which was scored, is not where it was. To see its list, put it beside the "
        "study and open that again.",
        name=name,
    )
    return Finding(FindingCode.SOURCE_MISSING, Severity.INFO, message)


def _replace_study_paths(study: SavedStudy, new_paths: Mapping[str, str]) -> SavedStudy:
    def move_digests(digests: Mapping[str, str]) -> dict[str, str]:
        return {new_paths.get(path, path): digest for path, digest in digests.items()}

    def move_data(data: PreparedData) -> PreparedData:
        return replace(
            data,
            config=_replace_config_paths(data.config, new_paths),
            resolved_config=_replace_config_paths(data.resolved_config, new_paths),
        )

    runs = {
        number: replace(
            run,
            analysis=replace(run.analysis, prepared_data=move_data(run.analysis.prepared_data)),
            source_digests=move_digests(run.source_digests),
        )
        for number, run in study.runs.items()
    }
    description = study.description and DescriptionRecord(
        move_data(study.description.prepared_data), move_digests(study.description.source_digests)
    )
    document = _replace_config_paths(study.document, new_paths)
    return SavedStudy(document, runs, description, move_digests(study.scoring_digests))


def _replace_config_paths[Config: ConfigModel](
    config: Config, new_paths: Mapping[str, str]
) -> Config:
    def move_value(value: Any, key: str = "") -> Any:
        if isinstance(value, str):
            return new_paths.get(value, value) if key in ("path", "codebook") else value
        if isinstance(value, tuple):
            return list(map(move_value, value))
        if key == "other_files":
            return {move_value(old, "path"): move_value(new, "path") for old, new in value.items()}
        if isinstance(value, dict):
            return {name: move_value(item, name) for name, item in value.items()}
        return value

    return config.model_validate(move_value(config.model_dump()))
