"""Stores each finished `TaskResult` under a digest of its inputs, so an interrupted run resumes."""

import hashlib
import json
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from engine.core.errors import StorageError
from engine.models.library_versions import get_library_versions
from engine.pipeline.dataset import Dataset
from engine.storage.codec.common import Decoder, Encoder
from engine.storage.codec.protocol import encode_protocol
from engine.storage.codec.validation import (
    decode_task_result,
    encode_dataset,
    encode_feature_set,
    encode_split,
    encode_task_result,
)
from engine.storage.container import DAMAGE_ERRORS, ContainerReader, ContainerWriter
from engine.storage.private_files import write_private_file
from engine.storage.schema.study import FORMAT_VERSION
from engine.storage.schema.validation import StoredTaskResult
from engine.validation.task import TaskResult, ValidationTask

_MEMORY_ADDRESS_PATTERN = re.compile(r" at 0x[0-9a-fA-F]+")


class CheckpointStore:
    """The checkpoints of tasks on `dataset`, as `directory/*.zip`."""

    def __init__(self, directory: Path, dataset: Dataset) -> None:
        self._directory = directory
        # A stored record names each array by its digest, so its JSON identifies the contents.
        dataset_json = encode_dataset(dataset, Encoder(ContainerWriter())).model_dump_json()
        self._context_digest = _compute_digest(FORMAT_VERSION, get_library_versions(), dataset_json)

    def load_checkpoint(self, task: ValidationTask) -> TaskResult | None:
        """Return the stored result of `task`, or None if it is absent, unreadable or damaged."""
        path = self._get_path(task)
        try:
            reader = ContainerReader(path.read_bytes())
            stored = StoredTaskResult.model_validate(reader.read_manifest())
            return decode_task_result(stored, Decoder(reader))
        except (OSError, *DAMAGE_ERRORS):
            return None

    def save_checkpoint(self, task: ValidationTask, result: TaskResult) -> None:
        """Store `result`. A failed write is ignored: a full disk must not stop the run."""
        writer = ContainerWriter()
        content = writer.build_archive(encode_task_result(result, Encoder(writer)))
        with suppress(StorageError, OSError):
            write_private_file(self._get_path(task), content)

    def _get_path(self, task: ValidationTask) -> Path:
        # The protocol's other models are omitted, so that adding one reuses the finished tasks.
        protocol = encode_protocol(replace(task.protocol, model_specs=(task.spec,)))
        digest = _compute_digest(
            self._context_digest,
            protocol.model_dump_json(),
            # These three are not in a stored protocol, which takes them from the registry.
            _MEMORY_ADDRESS_PATTERN.sub("", repr(task.spec.learner)),
            task.spec.resampling,
            task.spec.shared_fit_parameters,
            encode_split(task.split, Encoder(ContainerWriter())).model_dump_json(),
            encode_feature_set(task.selected_features),
        )
        return self._directory / f"{digest}.zip"


def _compute_digest(*json_values: object) -> str:
    return hashlib.sha256(json.dumps(json_values).encode()).hexdigest()[:32]
