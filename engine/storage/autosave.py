"""Writes unsaved work to the state directory, for recovery after the program is killed."""

from engine.api.autosave_directory import AutosaveDirectory, encode_autosave_document
from engine.api.responses.study import WorkspaceSnapshot
from engine.config.document import StudyDocument
from engine.core.errors import StorageError
from engine.core.finding_codes import FindingCode
from engine.core.findings import Finding, Severity
from engine.core.messages import _
from engine.storage.private_files import write_private_file


class Autosave:
    def __init__(self, directory: AutosaveDirectory) -> None:
        self.directory = directory
        self._written_content: bytes | None = None
        self._has_failed = False

    def save_document(
        self, document: StudyDocument, snapshot: WorkspaceSnapshot
    ) -> tuple[Finding, ...]:
        """Write the document and any new runs. The first failure returns a warning."""
        try:
            if snapshot.content and snapshot.content is not self._written_content:
                write_private_file(self.directory.study_path, snapshot.content)
                self._written_content = snapshot.content
            content = encode_autosave_document(document, snapshot.file_version)
            write_private_file(self.directory.document_path, content)
        except StorageError:
            if not self._has_failed:
                self._has_failed = True
                message = _(
                    "Unsaved work cannot be kept in “{folder}”, so it would be lost if Permanencia "
                    "closed unexpectedly. Save the study often.",
                    folder=str(self.directory.path.parent),
                )
                return (Finding(FindingCode.AUTOSAVE_FAILED, Severity.WARNING, message),)
        return ()

    def delete_files(self) -> None:
        self.directory.delete_files()
        self._written_content = None
