"""Converts a whole study: its document, description and runs."""

from engine.analysis.results import Analysis, ModelComparison
from engine.config.document import StudyDocument
from engine.config.scoring import FollowUpConfig, ScoringConfig
from engine.config.study import StudyConfig
from engine.models.library_versions import get_library_versions
from engine.storage.codec.common import Decoder, Encoder
from engine.storage.codec.final_model import decode_final_model, encode_final_model
from engine.storage.codec.preparation import decode_prepared_data, encode_prepared_data
from engine.storage.codec.validation import decode_benchmark, encode_benchmark
from engine.storage.saved_study import DescriptionRecord, RunRecord, SavedStudy
from engine.storage.schema.base import PartReader, PartWriter
from engine.storage.schema.study import FORMAT_VERSION, StoredDescription, StoredRun, StoredStudy


def encode_manifest(study: SavedStudy, parts: PartWriter) -> StoredStudy:
    """Return the manifest of `study`, and add its arrays and long lists to `parts`."""
    encoder = Encoder(parts)
    scoring, follow_up = study.document.scoring, study.document.follow_up
    # These fill `encoder.templates`.
    description = (
        None if study.description is None else _encode_description(study.description, encoder)
    )
    runs = tuple(_encode_run(number, run, encoder) for number, run in study.runs.items())
    return StoredStudy(
        format=FORMAT_VERSION,
        library_versions=get_library_versions(),
        config=study.document.config.model_dump(mode="json"),
        scoring=None if scoring is None else scoring.model_dump(mode="json"),
        follow_up=None if follow_up is None else follow_up.model_dump(mode="json"),
        scoring_digests=dict(study.scoring_digests),
        description=description,
        runs=runs,
        templates=tuple(encoder.templates),
    )


def decode_manifest(stored: StoredStudy, parts: PartReader) -> SavedStudy:
    decoder = Decoder(parts, stored.templates)
    scoring, follow_up = stored.scoring, stored.follow_up
    return SavedStudy(
        document=StudyDocument(
            config=StudyConfig.model_validate(stored.config),
            scoring=None if scoring is None else ScoringConfig.model_validate(scoring),
            follow_up=None if follow_up is None else FollowUpConfig.model_validate(follow_up),
        ),
        runs={run.number: _decode_run(run, decoder) for run in stored.runs},
        description=None
        if stored.description is None
        else _decode_description(stored.description, decoder),
        scoring_digests=stored.scoring_digests,
    )


def _encode_description(description: DescriptionRecord, encoder: Encoder) -> StoredDescription:
    return StoredDescription(
        prepared_data=encode_prepared_data(description.prepared_data, encoder),
        source_digests=dict(description.source_digests),
    )


def _decode_description(stored: StoredDescription, decoder: Decoder) -> DescriptionRecord:
    return DescriptionRecord(
        prepared_data=decode_prepared_data(stored.prepared_data, decoder),
        source_digests=stored.source_digests,
    )


def _encode_run(number: int, run: RunRecord, encoder: Encoder) -> StoredRun:
    return StoredRun(
        number=number,
        library_versions=dict(run.library_versions),
        source_digests=dict(run.source_digests),
        prepared_data=encode_prepared_data(run.analysis.prepared_data, encoder),
        benchmark=encode_benchmark(run.analysis.benchmark, encoder),
        final_models={
            name: encode_final_model(model, encoder.parts)
            for name, model in run.final_models.items()
        },
        reference_scores={
            name: encoder.encode_array(scores) for name, scores in run.reference_scores.items()
        },
    )


def _decode_run(stored: StoredRun, decoder: Decoder) -> RunRecord:
    benchmark = decode_benchmark(stored.benchmark, decoder)
    final_models = {
        name: decode_final_model(model, decoder.parts)
        for name, model in stored.final_models.items()
    }
    feature_count = len(benchmark.plan.dataset.features)
    if any(model.encoder.feature_count != feature_count for model in final_models.values()):
        raise ValueError("a final model's feature_count differs from the dataset's")
    return RunRecord(
        analysis=Analysis(
            prepared_data=decode_prepared_data(stored.prepared_data, decoder),
            model_comparison=ModelComparison(benchmark=benchmark),
        ),
        library_versions=stored.library_versions,
        source_digests=stored.source_digests,
        final_models=final_models,
        reference_scores={
            name: decoder.decode_array(part) for name, part in stored.reference_scores.items()
        },
    )
