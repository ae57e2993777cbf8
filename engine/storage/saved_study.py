"""A study in memory: what the codec writes to a file and reads back."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from engine.config.document import StudyDocument

if TYPE_CHECKING:
    from engine.analysis.results import Analysis
    from engine.pipeline.prepared_data import PreparedData
    from engine.scoring.final_model import FinalModel
    from engine.tables.arrays import FloatArray


@dataclass(frozen=True, eq=False)
class RunRecord:
    """A finished run. `analysis` has the configuration that was run, and is never changed."""

    analysis: Analysis
    library_versions: Mapping[str, str]
    # By path, the SHA-256 digest of the bytes that were analysed.
    source_digests: Mapping[str, str]
    # By model name, the models that score new students. Each is fitted when first needed.
    final_models: Mapping[str, FinalModel] = field(default_factory=dict)
    # Format 1 stored no model. By model name, these are the scores that a refit must repeat.
    reference_scores: Mapping[str, FloatArray] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class DescriptionRecord:
    """The data of a study that has no model."""

    prepared_data: PreparedData
    # Empty for format 1, which did not record them.
    source_digests: Mapping[str, str]


@dataclass(frozen=True, eq=False)
class SavedStudy:
    document: StudyDocument
    runs: Mapping[int, RunRecord] = field(default_factory=dict)
    description: DescriptionRecord | None = None
    # By path, the digests of the files in `document.scoring`.
    scoring_digests: Mapping[str, str] = field(default_factory=dict)
