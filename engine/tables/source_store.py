"""Reads each source file once, so that its rows and its digest come from the same bytes."""

import errno
import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from weakref import WeakKeyDictionary

from engine.core.errors import InputError, create_input_error
from engine.core.finding_codes import FindingCode
from engine.core.messages import _
from engine.tables.readers import limits


@dataclass(frozen=True)
class SourceFile:
    """A file's bytes. Instances are compared by `path` and SHA-256 `digest`."""

    path: Path
    digest: str
    content: bytes = field(compare=False, repr=False)


class SourceStore:
    """Holds the bytes of each source file from its first read until it is released."""

    def __init__(self) -> None:
        self._files: dict[Path, SourceFile] = {}
        self._pinned_paths: WeakKeyDictionary[object, set[Path]] = WeakKeyDictionary()

    @property
    def digests(self) -> dict[Path, str]:
        """The digest of each file that is held."""
        return {path: file.digest for path, file in self._files.items()}

    def read_file(self, path: str | Path) -> SourceFile:
        """Return the file as it was first read, even if it has changed or gone since."""
        if (path := Path(path)) not in self._files:
            content = _read_file_bytes(path)
            self._files[path] = SourceFile(path, hashlib.sha256(content).hexdigest(), content)
        return self._files[path]

    def find_digest(self, path: str | Path) -> str | None:
        """Return the digest of `read_file(path)`, or None if the file cannot be read."""
        try:
            return self.read_file(path).digest
        except InputError:
            return None

    def release_file(self, path: str | Path) -> None:
        """Make the next `read_file(path)` read from disk."""
        self._files.pop(Path(path), None)

    def pin_files(self, owner: object, paths: Iterable[str | Path]) -> None:
        """Replace the paths that `owner` protects from `release_unpinned_file` while it exists."""
        self._pinned_paths[owner] = set(map(Path, paths))

    def release_unpinned_file(self, path: str | Path) -> None:
        """Call `release_file(path)` unless some owner has pinned `path`."""
        if all(Path(path) not in paths for paths in self._pinned_paths.values()):
            self.release_file(path)


def _read_file_bytes(path: Path) -> bytes:
    try:
        if not path.is_file():
            message = _(
                "There is no file at “{path}”. Check its name, and whether it has been moved.",
                path=str(path),
            )
            raise create_input_error(FindingCode.FILE_NOT_FOUND, message)
        if path.name.startswith("~$"):
            message = _(
                "“{file}” is Excel's note that a workbook is open. Choose “{workbook}” instead.",
                file=path.name,
                workbook=path.name[2:],
            )
            raise create_input_error(FindingCode.WRONG_KIND_OF_FILE, message)
        limits.check_file_size(path.name, disk_bytes=path.stat().st_size)
        return path.read_bytes()
    except OSError as error:
        if error.errno == errno.ENOMEM:
            raise MemoryError from error
        message = _(
            "“{file}” could not be opened. Close any program that is using it, and check that you "
            "have permission to read it.",
            file=path.name,
        )
        raise create_input_error(FindingCode.FILE_UNREADABLE, message) from error
