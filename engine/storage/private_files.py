"""Writes the files that hold a study's data: studies, autosaves and checkpoints."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from engine.core.atomic_write import write_output_file


def write_private_file(path: Path, content: bytes) -> None:
    """Write `path` for its owner alone, creating its directories likewise. Raises StorageError."""
    # If a directory cannot be created, the write reports the cause.
    with suppress(OSError):
        missing_directories = list(takewhile(lambda parent: not parent.exists(), path.parents))
        for directory in reversed(missing_directories):
            directory.mkdir(mode=0o700, exist_ok=True)
    write_study_file((), path, content)


def write_study_file(
    source_paths: Iterable[Path],
    path: Path,
    content: bytes,
    before_replace: Callable[[], None] | None = None,
) -> None:
    """Write an encoded study atomically, unless `path` is one of `source_paths`."""
    write_output_file(source_paths, path, content, is_private=True, before_replace=before_replace)
