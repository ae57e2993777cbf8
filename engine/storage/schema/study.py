"""The manifest of a study file.

A change to any stored record changes the format. A new field needs a default, or a migration. To
rename or remove one, raise `FORMAT_VERSION`, add a migration and add a fixture of the old format.
"""

from typing import Final, Literal

from engine.storage.schema.base import ArrayPart, StoredRecord
from engine.storage.schema.common import (
    FollowUpConfigJson,
    ScoringConfigJson,
    StoredTemplate,
    StudyConfigJson,
)
from engine.storage.schema.final_model import StoredFinalModel
from engine.storage.schema.preparation import StoredPreparedData
from engine.storage.schema.validation import StoredBenchmark

FORMAT_VERSION: Final = 2


class StoredRun(StoredRecord):
    number: int
    library_versions: dict[str, str]
    # By path, the SHA-256 digest of each source file.
    source_digests: dict[str, str]
    prepared_data: StoredPreparedData
    benchmark: StoredBenchmark
    # By model name. Each is stored once it has been fitted.
    final_models: dict[str, StoredFinalModel]
    # By model name, the scores that a refit must repeat. Only for runs made in format 1.
    reference_scores: dict[str, ArrayPart]


class StoredDescription(StoredRecord):
    prepared_data: StoredPreparedData
    source_digests: dict[str, str]


class StoredStudy(StoredRecord):
    # Every release reads this key to recognise a newer file, so it is never renamed.
    format: Literal[2]
    # Those of the program that saved the file.
    library_versions: dict[str, str]
    config: StudyConfigJson
    scoring: ScoringConfigJson | None
    follow_up: FollowUpConfigJson | None
    scoring_digests: dict[str, str]
    description: StoredDescription | None
    runs: tuple[StoredRun, ...]
    templates: tuple[StoredTemplate, ...]
