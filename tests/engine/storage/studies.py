"""Builds, edits and compares studies for the storage tests."""

import io
import json
import math
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import fields, is_dataclass, replace

import numpy as np

from engine.analysis.results import Analysis, ModelComparison
from engine.config.document import StudyDocument
from engine.config.study import ColumnRole
from engine.core.findings import Finding
from engine.pipeline.data_pipeline import DataPipeline
from engine.pipeline.dataset import attach_terms
from engine.storage.saved_study import DescriptionRecord, RunRecord, SavedStudy
from engine.storage.study_file import decode_study, encode_study
from engine.tables.source_store import SourceStore
from engine.validation.overrides import configure_protocol
from engine.validation.runner import run_benchmark
from tests.files import FORMAT_1_DIRECTORY, FORMAT_1_STUDY_PATH

FORMAT_1_PATHS = {
    "two_runs": FORMAT_1_STUDY_PATH,
    **{path.name: path / "study.permanencia" for path in sorted(FORMAT_1_DIRECTORY.iterdir())},
}


def decode_fixture(name):
    return decode_study(FORMAT_1_PATHS[name].read_bytes(), name)


def round_trip_study(study):
    return decode_study(encode_study(study), "study.permanencia")


def prepare_data(config):
    return DataPipeline(SourceStore()).prepare_data(config)


def create_descriptive_study(prepared_data):
    description = DescriptionRecord(prepared_data, {"students.csv": "ab" * 32})
    return SavedStudy(StudyDocument(config=prepared_data.config), description=description)


def run_study(config):
    prepared_data = prepare_data(config)
    dataset = prepared_data.dataset
    for name in prepared_data.check_report.get_column_names(ColumnRole.TERM):
        dataset = attach_terms(dataset, prepared_data.table.get_column(name), prepared_data.outcome)
    benchmark = run_benchmark(dataset, configure_protocol(config.protocol), 1)
    analysis = Analysis(prepared_data, ModelComparison(benchmark))
    run = RunRecord(analysis, {"NumPy": "1.2.3"}, {config.source.path: "cd" * 32})
    return SavedStudy(StudyDocument(config=config), {3: run})


def replace_benchmark(study, **changes):
    """Return `study` with `changes` applied to the benchmark of its only run."""
    ((number, run),) = study.runs.items()
    comparison = ModelComparison(replace(run.analysis.benchmark, **changes))
    analysis = replace(run.analysis, model_comparison=comparison)
    return replace(study, runs={number: replace(run, analysis=analysis)})


def read_members(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def read_manifest(content):
    return json.loads(read_members(content)["study.json"])


def write_members(members, compression=zipfile.ZIP_STORED):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stream.getvalue()


def replace_manifest(content, manifest):
    return write_members(read_members(content) | {"study.json": json.dumps(manifest)})


def convert_to_comparable(value):
    """Return nested built-in values that are equal only if types, order and contents are."""
    if isinstance(value, np.ndarray):
        return (value.dtype.str, value.shape, value.tobytes())
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, Finding):
        value = value.drop_fixes()
    if is_dataclass(value) and not isinstance(value, type):
        names = [field.name for field in fields(value) if field.init and field.compare]
        return (type(value), {name: convert_to_comparable(getattr(value, name)) for name in names})
    if isinstance(value, str):
        return str(value)
    if isinstance(value, Mapping):
        return [(key, convert_to_comparable(item)) for key, item in value.items()]
    if isinstance(value, Sequence):
        return [convert_to_comparable(item) for item in value]
    return (type(value), "nan" if isinstance(value, float) and math.isnan(value) else value)
