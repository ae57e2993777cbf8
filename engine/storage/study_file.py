"""The .permanencia file. docs/study-file.md describes it."""

from pathlib import Path

from engine.core.errors import InputError, create_input_error
from engine.core.finding_codes import FindingCode
from engine.core.messages import _
from engine.storage import container
from engine.storage.codec.study import decode_manifest, encode_manifest
from engine.storage.migrations.chain import migrate_manifest
from engine.storage.saved_study import SavedStudy
from engine.storage.schema.study import FORMAT_VERSION, StoredStudy

__all__ = ["FORMAT_VERSION", "decode_study", "encode_study", "read_study_bytes"]


def encode_study(study: SavedStudy) -> bytes:
    """Return the content of a study file. The same study always gives the same bytes."""
    writer = container.ContainerWriter()
    return writer.build_archive(encode_manifest(study, writer))


def decode_study(content: bytes, file_name: str) -> SavedStudy:
    """Return the study in `content`, which may be of any format up to `FORMAT_VERSION`.

    Raise InputError, naming `file_name`, with the code DAMAGED_STUDY, NEWER_STUDY or
    FILE_TOO_LARGE. A MemoryError propagates.
    """
    try:
        reader = container.ContainerReader(content)
        manifest = reader.read_manifest()
        if manifest["format"] > FORMAT_VERSION:
            message = _(
                "“{name}” was saved by a newer Permanencia. Update this one to open it.",
                name=file_name,
            )
            raise create_input_error(FindingCode.NEWER_STUDY, message)
        stored = StoredStudy.model_validate(migrate_manifest(manifest, reader.read_json))
        return decode_manifest(stored, reader)
    except container.ContainerTooLargeError as error:
        raise _create_too_large_error(file_name) from error
    except container.DAMAGE_ERRORS as error:
        message = _(
            "“{name}” is damaged, or is not a Permanencia study. Try an earlier copy of it.",
            name=file_name,
        )
        raise create_input_error(FindingCode.DAMAGED_STUDY, message) from error


def read_study_bytes(path: Path) -> bytes:
    """Return the file's content.

    Raise InputError with the code FILE_UNREADABLE, or with FILE_TOO_LARGE before any is read.
    """
    try:
        if path.stat().st_size > container.MAX_UNPACKED_BYTES:
            raise _create_too_large_error(path.name)
        return path.read_bytes()
    except OSError as error:
        message = _(
            "“{name}” cannot be opened ({cause}).", name=path.name, cause=error.strerror or ""
        )
        raise create_input_error(FindingCode.FILE_UNREADABLE, message) from error


def _create_too_large_error(file_name: str) -> InputError:
    message = _("“{name}” unpacks to more than the 8 GB that a study may hold.", name=file_name)
    return create_input_error(FindingCode.FILE_TOO_LARGE, message)
